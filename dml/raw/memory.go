package raw

import (
	"fmt"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

const hugePage = 2 << 20

// Alloc returns n zeroed, page-aligned bytes outside the Go heap, which Free
// gives straight back to the system. Pages cost nothing until they are touched.
func Alloc(n int) ([]byte, error) {
	// COPY makes the mapping private, and only private ones get huge pages.
	b, err := mmap.MapRegion(nil, max(n, 1), mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot get %d bytes of memory: %w", n, err)
	}
	if n >= hugePage {
		start := uintptr(unsafe.Pointer(&b[0]))
		adviseHuge(start, start+uintptr(n))
	}
	return b[:n], nil
}

// Free releases what Alloc returned. The slice may have been shortened at its end.
func Free(b []byte) {
	if whole := mmap.MMap(b[:cap(b)]); len(whole) > 0 {
		_ = whole.Unmap() // fails only for memory that Alloc did not give
	}
}

// Make is make for tables that are read at random: a large one asks for huge
// pages, which spares most misses in the address translation cache.
func Make[T any](length, capacity int) []T {
	s := make([]T, length, capacity)
	var zero T
	if size := capacity * int(unsafe.Sizeof(zero)); size >= hugePage/4 {
		// The advice takes in the neighbours on the same huge pages, which are mostly tables too.
		start := uintptr(unsafe.Pointer(unsafe.SliceData(s)))
		adviseHuge(start&^(hugePage-1), (start+uintptr(size)+hugePage-1)&^(hugePage-1))
	}
	return s
}
