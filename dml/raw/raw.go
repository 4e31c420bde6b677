// Package raw holds Weir's unsafe code and assembly: zero-copy strings, word
// loads that look past a string's end, and the delimiter scan.
//
// A load past the end is safe when it stays on the memory page of the
// string's first byte, which CanLoad checks. Callers ignore the extra bytes.
package raw

import (
	"encoding/binary"
	"runtime"
	"unsafe"
)

const pageSize = 4096

// String views b as a string. The string changes when b does.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes views s as bytes, which must not be written.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// CanLoad reports whether s holds 1 to n bytes and n bytes can be read from its start.
func CanLoad(s string, n int) bool {
	return uint(len(s)-1) < uint(n) && uintptr(unsafe.Pointer(unsafe.StringData(s)))%pageSize <= uintptr(pageSize-n)
}

// Word returns the eight bytes at s[at:], first byte lowest. They must lie
// inside s, or inside a length that CanLoad allowed.
//
//go:nocheckptr
func Word(s string, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), at))[:])
}

// Slack is the room that Put needs after the bytes it is asked to write.
const Slack = 32

// Put copies s to dst[at:] and returns the next position. It may overwrite up
// to Slack bytes beyond that, so fill a buffer from front to back.
//
//go:nocheckptr
func Put(dst []byte, at int, s string) int {
	if CanLoad(s, Slack) {
		*(*[Slack]byte)(dst[at:]) = *(*[Slack]byte)(unsafe.Pointer(unsafe.StringData(s)))
	} else {
		copy(dst[at:], s)
	}
	return at + len(s)
}

// Slice views bytes as values of a type that holds no pointers.
func Slice[T any](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b))/unsafe.Sizeof(zero))
}

// BytesOf is the reverse of Slice.
func BytesOf[T any](s []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(zero))
}

// Cut sets cell i to data[starts[i*stride]+1 : ends[i*stride]-trim]. It costs a third of what slicing
// does, by checking bounds once and by skipping the collector's write barrier. So the
// caller must hold data for as long as the cells are used, and no old cell may be in use.
func Cut(cells []string, data string, starts, ends []uint32, stride int, trim uint32) {
	if len(cells) == 0 {
		return
	}
	_, _ = starts[(len(cells)-1)*stride], ends[(len(cells)-1)*stride]
	type header struct{ data, length uintptr }
	headers := unsafe.Slice((*header)(unsafe.Pointer(&cells[0])), len(cells))
	base, from, to := uintptr(unsafe.Pointer(unsafe.StringData(data))), unsafe.Pointer(&starts[0]), unsafe.Pointer(&ends[0])
	var negative int
	for i, at := 0, 0; i < len(headers); i, at = i+1, at+4*stride {
		start, end := int(*(*uint32)(unsafe.Add(from, at))+1), int(*(*uint32)(unsafe.Add(to, at))-trim)
		negative |= (end - start) | (len(data) - end)
		// An empty cell at the very end must not point past the data.
		headers[i] = header{base + uintptr(min(start, len(data)-1)), uintptr(end - start)}
	}
	if runtime.KeepAlive(data); negative < 0 {
		clear(cells)
		panic("raw.Cut: a cell is out of range")
	}
}

// Equal is == that is quicker for strings of 8 to 16 bytes.
func Equal(a, b string) bool {
	if n := len(a); n == len(b) && uint(n-8) <= 8 {
		return Word(a, 0) == Word(b, 0) && Word(a, n-8) == Word(b, n-8)
	}
	return a == b
}
