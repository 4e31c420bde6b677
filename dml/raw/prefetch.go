package raw

import "unsafe"

// CachedBytes is about how much of a table stays in one core's cache. A smaller one needs no prefetching.
const CachedBytes = 256 << 10

// Prefetch starts loading table[indexes[row]] for each selected row. The loads overlap
// about twice as well as those of a loop that uses the values. Any index is harmless.
func Prefetch[T any](table []T, indexes, sel []int32) {
	var zero T
	if size := int(unsafe.Sizeof(zero)); Assembly && len(table)*size > CachedBytes && len(sel) > 0 {
		prefetchElements(unsafe.Pointer(unsafe.SliceData(table)), size, indexes, sel)
	}
}

// PrefetchCells starts loading the first hundred bytes or so of each selected cell.
func PrefetchCells(cells []string, sel []int32) {
	if Assembly && len(sel) > 0 {
		prefetchCells(cells, sel)
	}
}
