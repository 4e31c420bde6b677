package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack"
)

// Levels and dictionary indexes are stored in a hybrid of repeated values and bit-packed groups of eight.

// padding is the room that bitpack needs in the capacity of a buffer, after its data.
const padding = 64

// unpackHybrid returns n values, in the room of dst. It grows only as the data bears n out.
func unpackHybrid(dst []int32, src []byte, width uint, n int) ([]int32, error) {
	for dst = dst[:0]; len(dst) < n; {
		header, size := binary.Uvarint(src)
		if size <= 0 || width > 32 || header>>1 > 1<<32 {
			return dst, damaged("a run of values cannot be read")
		}
		src = src[size:]
		at, isPacked := len(dst), header&1 == 1
		count, bytes := min(int(header>>1), n-at), int(width+7)/8
		if isPacked {
			count = min(8*int(header>>1), n-at)
			bytes = (count*int(width) + 7) / 8
		}
		if bytes > len(src) {
			return dst, damaged("a run of values is cut short")
		}
		dst = slices.Grow(dst, count+8)[:at+count]
		if isPacked && width > 0 {
			bitpack.Unpack(dst[at:], src, width)
		} else {
			var word [4]byte
			copy(word[:], src[:bytes])
			fill(dst[at:], int32(binary.LittleEndian.Uint32(word[:])))
		}
		src = src[bytes:]
	}
	return dst, nil
}

func fill[T any](s []T, v T) {
	for i := range s {
		s[i] = v
	}
}

func widthOf(most int) uint { return uint(bits.Len(uint(most))) }

// appendHybrid packs values of a width. Only long runs are worth storing as runs.
func appendHybrid[T uint8 | uint16](dst []byte, values []T, width uint) []byte {
	const shortestRun = 32
	start := 0
	for at := 0; at+shortestRun <= len(values); at += 8 {
		v, end := values[at], at+1
		if values[at+shortestRun-1] != v {
			continue
		}
		for end < len(values) && values[end] == v {
			end++
		}
		if end-at >= shortestRun {
			dst = binary.AppendUvarint(appendPacked(dst, values[start:at], width), uint64(end-at)<<1)
			dst = binary.LittleEndian.AppendUint16(dst, uint16(v))[:len(dst)+int(width+7)/8]
			start, at = end, end-8
		}
	}
	return appendPacked(dst, values[start:], width)
}

func appendPacked[T uint8 | uint16](dst []byte, values []T, width uint) []byte {
	if len(values) == 0 {
		return dst
	}
	groups := (len(values) + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	at := len(dst)
	dst = slices.Grow(dst, groups*int(width)+16)[:at+groups*int(width)+16]
	for ; len(values) > 0; at += int(width) {
		var v [8]T
		if len(values) >= 8 {
			v, values = [8]T(values), values[8:]
		} else {
			copy(v[:], values)
			values = nil
		}
		w := width & 31
		low := uint64(v[0]) | uint64(v[1])<<w | (uint64(v[2])|uint64(v[3])<<w)<<(2*w&63)
		high := uint64(v[4]) | uint64(v[5])<<w | (uint64(v[6])|uint64(v[7])<<w)<<(2*w&63)
		binary.LittleEndian.PutUint64(dst[at:], low|high<<(4*w))
		binary.LittleEndian.PutUint64(dst[at+8:], high>>(64-4*w))
	}
	return dst[:at]
}
