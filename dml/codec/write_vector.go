package codec

import (
	"fmt"
	"strings"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/dml/render"
)

// writeVector writes the elements of all the rows as one column, and then cuts the bytes into rows.
func (w *writer) writeVector(dst []raw.Piece, n *node, col *batch.Column, rows int, sel []int32) []raw.Piece {
	f, since := &w.fields[n.id], len(w.failures)
	count := func(row int32) int { return int(col.Vectors[row].Len) }
	for _, row := range sel {
		if n.t.Extent.IsFixed() && count(row) != n.t.Extent.Fixed {
			w.fail(row, n, fmt.Sprintf("it has %s, not %d", render.Counted(count(row), "element"), n.t.Extent.Fixed))
		} else if why := n.checkCount(int64(count(row))); why != "" {
			w.fail(row, n, why)
		}
	}
	dst = w.writeCount(dst, n, rows, w.survivors(sel, since), "element", count)
	sel = w.survivors(sel, since)

	f.flatten(col, sel)
	total, before := len(f.owners), len(w.failures)
	w.owners = append(w.owners, f.owners)
	f.joined.pieces = w.write(f.joined.pieces[:0], n.elem, f.elems, total, batch.All(total))
	w.owners = w.owners[:len(w.owners)-1]
	f.joined.reset(total)
	sound := w.survivors(batch.All(total), before)
	f.joined.add(sound)
	if n.sought != "" {
		w.checkElements(n, sound)
	}
	for i := range w.failures[before:] {
		failure := &w.failures[before+i]
		row, index := f.owners[failure.Row], 0
		for index < int(failure.Row) && f.owners[int(failure.Row)-index-1] == row {
			index++
		}
		failure.Row, failure.Field = row, elementPath(n, failure.Field, index)
	}
	kept := w.survivors(sel, before)

	f.cells = batch.Sized(f.cells, rows)
	all, first := raw.String(f.joined.bytes), 0
	for _, row := range sel {
		next := first + count(row)
		if f.cells[row] = ""; len(kept) > 0 && kept[0] == row {
			if kept = kept[1:]; next > first {
				f.cells[row] = all[int(f.joined.ends[first])-len(f.joined.cells[first]) : f.joined.ends[next-1]]
			}
		}
		first = next
	}
	dst = append(dst, raw.Piece{Cells: f.cells, Suffix: n.delimiter})
	if !n.t.Extent.Reserved {
		return dst
	}
	return append(dst, w.pad(f, rows, sel, func(row int32) int { return (n.t.Extent.Max - count(row)) * n.elem.size }))
}

// checkElements fails the elements that would be taken for their vector's delimiter.
func (w *writer) checkElements(n *node, sel []int32) {
	cells := w.fields[n.id].joined.cells
	for _, element := range sel {
		if cell := cells[element]; strings.HasPrefix(cell, n.sought) || strings.HasPrefix(n.sought, cell) {
			w.fail(element, n, fmt.Sprintf("it starts like the vector's delimiter %q", n.t.Extent.Delimiter))
		}
	}
}

// flatten gathers the elements of the selected rows, and notes each one's row.
func (f *fieldWriter) flatten(col *batch.Column, sel []int32) {
	f.owners, f.elements = f.owners[:0], f.elements[:0]
	f.elems.Clear(0)
	var source *batch.Column
	gather := func() {
		if total := len(f.owners); len(f.elements) == total && total > 0 {
			f.elems.Gather(total, batch.All(total), source, f.elements)
		} else if len(f.elements) > 0 {
			f.elems.Grow(total)
			f.elems.Merge(batch.All(total)[total-len(f.elements):], source, f.elements)
		}
		f.elements = f.elements[:0]
	}
	for _, row := range sel {
		vector := col.Vectors[row]
		if vector.Len > 0 && vector.Elems != source {
			gather()
			source = vector.Elems
		}
		for i := range vector.Len {
			f.owners, f.elements = append(f.owners, row), append(f.elements, vector.Start+i)
		}
	}
	gather()
}
