package vm

import (
	"math/bits"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/decimal"
)

// NarrowBits bounds the magnitude of a narrow number: 2^59 is below 10^18.
const NarrowBits = 59

// Magnitude has as many significant bits as |x|, or one fewer, and takes no branch.
func Magnitude(x int64) uint64 { return uint64(x ^ x>>63) }

// clearRows readies a cell. Its numbers are zeroed so that any scale suits them.
func clearRows(cell *batch.Column, n int, rows []int32) {
	cell.Reset(n)
	if cell.IsNumber() {
		for _, row := range rows {
			cell.Ints[row] = 0
		}
	}
}

// move is Column.Merge at a cost that follows the rows in use, which home lists.
func move(cell, src *batch.Column, rows, home []int32) {
	if src.Marked && allPresent(src, rows) {
		// Marks would send every later instruction down its slower path.
		unmarked := *src
		unmarked.Marked = false
		move(cell, &unmarked, rows, home)
		return
	}
	plain := !(src.Marked || cell.Marked || src.Spelled || cell.Spelled || src.Wide || cell.Wide)
	switch {
	case plain && cell.Scale == src.Scale && len(cell.Ints) > 0:
		copyRows(cell.Ints, src.Ints, rows)
	case plain && cell.IsText():
		copyRows(cell.Strs, src.Strs, rows)
	case len(rows) == len(home):
		cell.Gather(cell.Rows(), rows, src, rows)
	case !cell.IsNumber() || cell.Wide || src.Wide || cell.Scale == src.Scale:
		cell.Merge(rows, src, rows)
	case cell.Scale < src.Scale && fitsScaled(cell, home, src.Scale):
		rescale(cell, home, src.Scale)
		cell.Merge(rows, src, rows)
	case cell.Scale > src.Scale && fitsScaled(src, rows, cell.Scale):
		scale := cell.Scale
		cell.Scale = src.Scale
		cell.Merge(rows, src, rows)
		rescale(cell, rows, scale)
	default:
		cell.Widen()
		cell.Merge(rows, src, rows)
	}
}

func copyRows[T any](dst, src []T, rows []int32) {
	for _, row := range rows {
		dst[row] = src[row]
	}
}

func allPresent(c *batch.Column, rows []int32) bool {
	var marks batch.Mark
	for _, row := range rows {
		marks |= c.Marks[row]
	}
	return marks == batch.Present
}

func fitsScaled(c *batch.Column, rows []int32, scale int) bool {
	var magnitudes uint64
	for _, row := range rows {
		if c.Mark(row) == batch.Present {
			magnitudes |= Magnitude(c.Ints[row])
		}
	}
	return bits.Len64(magnitudes)+bits.Len64(uint64(decimal.Pow10[scale-c.Scale])) <= NarrowBits
}

func rescale(c *batch.Column, rows []int32, scale int) {
	factor := decimal.Pow10[scale-c.Scale]
	for _, row := range rows {
		c.Ints[row] *= factor
	}
	c.Scale = scale
}
