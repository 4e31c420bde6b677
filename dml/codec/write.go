package codec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/dml/scalar"
	"github.com/weir/weir/dml/syntax"
)

// writer turns columns into pieces, which raw.Join makes into rows. It fails
// the rows that a reader would not read back as they are.
type writer struct {
	pass
	lines    *lineEnds
	fields   []fieldWriter // by node
	branches []joined      // by formula
	arena    *batch.Arena
	// input holds the runs.
	input *batch.Batch
	// owners gives, for each vector that is being written, each element's row.
	owners [][]int32

	// While postpones is set, cells are not searched for delimiters but added to unchecked.
	postpones bool
	unchecked []cellsOf
	scratch   []byte
}

// cellsOf holds a scalar's bytes, or with isRun those of a run that ends with it.
type cellsOf struct {
	*node
	cells []string
	isRun bool
}

type fieldWriter struct {
	col    *batch.Column
	scalar *scalar.Writer
	// blank pads the node.
	blank string
	// inRun is set if the field's bytes come from a run, and run on the last such field.
	inRun bool
	run   *batch.Span

	// Scratch space.
	cells, padding, flags []string
	joined, optional      joined
	sel, elements, from   []int32
	owners                []int32
	counts, stored, elems *batch.Column
	members               []*node
	gathered              *batch.Column
}

// joined makes a single cell for each row out of several pieces.
type joined struct {
	pieces []raw.Piece
	cells  []string
	ends   []int32
	bytes  []byte
}

func (j *joined) reset(rows int) {
	j.cells, j.ends, j.bytes = batch.Sized(j.cells, rows), batch.Sized(j.ends, rows), j.bytes[:0]
}

// add sets the cells of some rows from the pieces.
func (j *joined) add(sel []int32) {
	from := int32(len(j.bytes))
	j.bytes = raw.Join(j.bytes, j.pieces, sel, j.ends)
	all := raw.String(j.bytes)
	for _, row := range sel {
		j.cells[row], from = all[from:j.ends[row]], j.ends[row]
	}
}

func newWriter(t *tree, lines *lineEnds, arena *batch.Arena) *writer {
	w := &writer{pass: newPass(t), lines: lines, arena: arena,
		fields: make([]fieldWriter, len(t.nodes)), branches: make([]joined, len(t.formulas))}
	for _, n := range slices.Backward(t.nodes) {
		f := &w.fields[n.id]
		if f.blank = "\x00"; n.isScalar() {
			f.scalar = scalar.NewWriter(n.field)
			if blank, _ := encodeText(n.t.Charset, " "); len(blank) == 1 {
				f.blank = blank
			}
		} else if n.lastID > n.id {
			f.blank = w.fields[n.id+1].blank
		}
		if n.prefix != nil {
			f.counts, f.stored = batch.NewColumn(dml.Int64), batch.NewColumn(n.prefix.t)
		}
		if n.elem != nil {
			f.elems = batch.NewColumn(n.elem.t)
		}
		if n.t.Union {
			// The longest member holds the most of the bytes. One whose size varies counts as longest.
			f.members = slices.Clone(n.fields)
			slices.SortStableFunc(f.members, func(a, b *node) int { return cmp.Compare(uint(b.size), uint(a.size)) })
		}
	}
	return w
}

// write appends the pieces of a node. They hold nothing for the rows that fail.
func (w *writer) write(dst []raw.Piece, n *node, col *batch.Column, rows int, sel []int32) []raw.Piece {
	w.fields[n.id].col = col
	if n.isScalar() {
		return w.writeScalar(dst, n, col, rows, sel)
	}
	if since := len(w.failures); col.Marked && n.t.Kind == dml.Vector {
		for _, row := range sel {
			if col.IsNull(row) {
				w.fail(row, n, "it is NULL, and the format has no way to write that")
			}
		}
		sel = w.survivors(sel, since)
	}
	switch {
	case n.t.Union:
		return w.writeUnion(dst, n, col, rows, sel)
	case n.elem != nil:
		return w.writeVector(dst, n, col, rows, sel)
	}
	return w.writeRecord(dst, n, col, rows, sel)
}

func (w *writer) writeScalar(dst []raw.Piece, n *node, col *batch.Column, rows int, sel []int32) []raw.Piece {
	if n.isNewline {
		return append(dst, raw.Piece{Suffix: w.lines.newline})
	}
	f, since := &w.fields[n.id], len(w.failures)
	f.cells, w.failures = f.scalar.Write(f.cells, col, sel, w.arena, w.failures)
	cells := f.cells
	for i := range w.failures[since:] {
		w.failures[since+i].Field = n.path
	}
	sel = w.survivors(sel, since)
	w.guard(cellsOf{node: n, cells: cells}, sel)
	dst = w.writeCount(dst, n, rows, w.survivors(sel, since), "byte", func(row int32) int { return len(cells[row]) })
	return append(dst, raw.Piece{Cells: cells, Suffix: n.delimiter})
}

func (w *writer) guard(c cellsOf, sel []int32) {
	if w.postpones {
		w.unchecked = append(w.unchecked, c)
	} else {
		w.checkCells(c, sel)
	}
}

// checkCells fails the rows whose cell would end its field or its line too soon.
func (w *writer) checkCells(c cellsOf, sel []int32) {
	searches := c.forbidden != "" && !c.isRun
	if !searches && w.lines == nil {
		return
	}
	for _, row := range sel {
		switch cell := c.cells[row]; {
		case w.lines != nil && w.lines.find(cell) >= 0:
			w.fail(row, c.node, fmt.Sprintf("%s holds a line break, and the format has no quoting", excerpt(c.node, cell)))
		case searches && w.runsInto(c.node, cell, c.forbidden):
			w.fail(row, c.node, fmt.Sprintf("%s holds the field's delimiter %q, or ends in part of it, and the format has no quoting",
				excerpt(c.node, cell), c.t.Extent.Delimiter))
		}
	}
}

// runsInto reports whether a delimiter after a cell would be found before the cell's end.
func (w *writer) runsInto(n *node, cell, delimiter string) bool {
	if len(delimiter) == 1 {
		return n.find(cell, delimiter) >= 0
	}
	w.scratch = append(append(w.scratch[:0], cell...), delimiter...)
	return n.find(raw.String(w.scratch), delimiter) < len(cell)
}

// writeCount appends the piece for a length prefix, or checks a length against the formula that gives it.
func (w *writer) writeCount(dst []raw.Piece, n *node, rows int, sel []int32, unit string, count func(row int32) int) []raw.Piece {
	f, since := &w.fields[n.id], len(w.failures)
	if n.length != nil {
		w.bind(n.length, rows, sel)
		values, sel := w.evaluate(n.length, n, rows, sel)
		for _, row := range sel {
			if given, ok := values.Int(row); !ok {
				w.fail(row, n, notWhole)
			} else if given != int64(count(row)) {
				w.fail(row, n, fmt.Sprintf("it has %s, and `%s` is %d", render.Counted(count(row), unit), n.length, given))
			}
		}
	}
	if n.prefix == nil {
		return dst
	}
	f.counts.Reset(rows)
	for _, row := range sel {
		f.counts.Ints[row] = int64(count(row))
	}
	w.failures = scalar.Fit(f.stored, f.counts, rows, sel, false, w.arena, w.failures)
	for i := range w.failures[since:] {
		failure := &w.failures[since+i]
		failure.Field, failure.Message = n.path, fmt.Sprintf("its length prefix cannot count %s", render.Counted(count(failure.Row), unit))
	}
	return w.write(dst, n.prefix, f.stored, rows, w.survivors(sel, since))
}

// bind puts a formula's fields in place. One from outside a vector is repeated for each element.
func (w *writer) bind(formula *formula, rows int, sel []int32) {
	for i, root := range formula.roots {
		f := &w.fields[root.id]
		col := f.col
		if root.depth < formula.depth {
			f.from = append(f.from[:0], sel...)
			for _, owners := range slices.Backward(w.owners[root.depth:formula.depth]) {
				for k, row := range f.from {
					f.from[k] = owners[row]
				}
			}
			if f.gathered == nil {
				f.gathered = batch.NewColumn(root.t)
			}
			f.gathered.Gather(rows, sel, col, f.from)
			col = f.gathered
		}
		w.evaluations[formula.id].visible.Fields[i] = col
	}
}

func (w *writer) writeRecord(dst []raw.Piece, n *node, col *batch.Column, rows int, sel []int32) []raw.Piece {
	f, first, since := &w.fields[n.id], len(dst), len(w.failures)
	for i, field := range n.fields {
		w.fields[field.id].col = col.Fields[i]
	}
	if n.flagBytes > 0 {
		dst = append(dst, raw.Piece{Cells: w.nullFlags(n, rows, sel)})
	}
	dst = w.writeSteps(dst, n.steps, rows, sel)
	// A frame says where its record ends, so that needs no padding.
	if n.t.PadTo == 0 || n.last {
		return dst
	}
	pieces := dst[first:]
	return append(dst, w.pad(f, rows, w.survivors(sel, since), func(row int32) int {
		missing := n.t.PadTo
		for _, piece := range pieces {
			if missing -= len(piece.Suffix); piece.Cells != nil {
				missing -= len(piece.Cells[row])
			}
		}
		if missing < 0 {
			w.fail(row, n, fmt.Sprintf("it is longer than the %d bytes that it is padded to", n.t.PadTo))
		}
		return missing
	}))
}

// pad returns a piece with as many blanks as each row is missing.
func (w *writer) pad(f *fieldWriter, rows int, sel []int32, missing func(row int32) int) raw.Piece {
	f.padding = batch.Sized(f.padding, rows)
	for _, row := range sel {
		count := max(0, missing(row))
		if count > len(f.blank) {
			f.blank = strings.Repeat(f.blank[:1], 2*count)
		}
		f.padding[row] = f.blank[:count]
	}
	return raw.Piece{Cells: f.padding}
}

// nullFlags returns each row's hidden bytes: a bit for each flagged field, lowest first, set for NULL.
func (w *writer) nullFlags(n *node, rows int, sel []int32) []string {
	f := &w.fields[n.id]
	f.flags = batch.Sized(f.flags, rows)
	for _, row := range sel {
		flags := append(w.arena.Room(n.flagBytes), make([]byte, n.flagBytes)...)
		for _, field := range n.fields {
			if field.field.Flagged && w.fields[field.id].col.IsNull(row) {
				flags[field.flag/8] |= 1 << (field.flag % 8)
			}
		}
		f.flags[row] = w.arena.Keep(flags)
	}
	return f.flags
}

func (w *writer) writeSteps(dst []raw.Piece, steps []*step, rows int, sel []int32) []raw.Piece {
	for _, s := range steps {
		since := len(w.failures)
		if s.test != nil {
			dst = append(dst, w.writeBranch(s, rows, sel))
			sel = w.survivors(sel, since)
			continue
		}
		for _, field := range s.fields {
			since = len(w.failures)
			dst = w.writeField(dst, field, rows, sel)
			sel = w.survivors(sel, since)
		}
	}
	return dst
}

func (w *writer) writeField(dst []raw.Piece, field *node, rows int, sel []int32) []raw.Piece {
	f := &w.fields[field.id]
	switch {
	case f.inRun && f.run == nil:
		return dst
	case f.inRun:
		cells := w.input.Run(*f.run).Strs
		w.guard(cellsOf{field, cells, true}, sel)
		return append(dst, raw.Piece{Cells: cells, Suffix: field.delimiter})
	case !field.field.Flagged:
		return w.write(dst, field, f.col, rows, sel)
	}
	since := len(w.failures)
	f.sel = filter(f.sel[:0], sel, f.col.IsNull, false)
	f.optional.reset(rows)
	f.optional.pieces = w.write(f.optional.pieces[:0], field, f.col, rows, f.sel)
	f.optional.add(w.survivors(f.sel, since))
	f.optional.pieces = append(f.optional.pieces[:0], raw.Piece{Suffix: strings.Repeat("\x00", max(0, field.size))})
	f.optional.add(filter(f.sel[:0], sel, f.col.IsNull, true))
	return append(dst, raw.Piece{Cells: f.optional.cells})
}

func (w *writer) writeBranch(s *step, rows int, sel []int32) raw.Piece {
	w.bind(s.test, rows, sel)
	chosen := w.choose(s, rows, sel)
	j := &w.branches[s.test.id]
	j.reset(rows)
	for arm, steps := range s.arms {
		since := len(w.failures)
		j.pieces = w.writeSteps(j.pieces[:0], steps, rows, chosen[arm])
		j.add(w.survivors(chosen[arm], since))
		for _, inner := range steps {
			for _, field := range inner.fields {
				w.checkAbsent(s, field, chosen[1-arm])
			}
		}
	}
	return raw.Piece{Cells: j.cells}
}

// checkAbsent fails the rows with a value in a field that its condition leaves out.
func (w *writer) checkAbsent(s *step, field *node, sel []int32) {
	col := w.fields[field.id].col
	for _, row := range sel {
		if !col.IsNull(row) && !field.isNewline && !holdsDefault(field, col, row) {
			w.fail(row, field, fmt.Sprintf("it has a value, which would be lost: the condition `%s` leaves the field out", s.test))
		}
	}
}

// holdsDefault reports whether a value says nothing: it is the field's literal default, or a record of such values and NULLs.
func holdsDefault(n *node, col *batch.Column, row int32) bool {
	if n.t.Kind == dml.Record {
		for i, field := range n.fields {
			if !col.Fields[i].IsNull(row) && !holdsDefault(field, col.Fields[i], row) {
				return false
			}
		}
		return true
	}
	if n.field.Default == nil || col.Mark(row) != batch.Present {
		return false
	}
	switch literal := n.field.Default.Syntax.(type) {
	case *syntax.String:
		return col.IsText() && strings.TrimRight(col.Strs[row], " ") == strings.TrimRight(literal.Value, " ")
	case *syntax.Number:
		value, err := decimal.Parse(literal.Text)
		return err == nil && col.IsNumber() && col.Decimal(row).Cmp(value) == 0
	}
	return false
}

// writeUnion writes, for each row, the longest member that has a value and can be written.
func (w *writer) writeUnion(dst []raw.Piece, n *node, col *batch.Column, rows int, sel []int32) []raw.Piece {
	f, since := &w.fields[n.id], len(w.failures)
	f.joined.reset(rows)
	left := append(f.elements[:0], sel...)
	var refusals []batch.Failure
	// On the second round a NULL member will do, if it has a marker.
	for _, null := range []bool{false, true} {
		for _, member := range f.members {
			values := col.Fields[slices.Index(n.fields, member)]
			if f.sel = filter(f.sel[:0], left, values.IsNull, null); len(f.sel) == 0 {
				continue
			}
			f.joined.pieces = w.write(f.joined.pieces[:0], member, values, rows, f.sel)
			written := w.survivors(f.sel, since)
			f.joined.add(written)
			refusals, w.failures = append(refusals, w.failures[since:]...), w.failures[:since]
			left = filter(left[:0], left, func(row int32) bool { _, found := slices.BinarySearch(written, row); return found }, false)
		}
	}
	f.elements = left
	for _, failure := range refusals {
		if _, found := slices.BinarySearch(left, failure.Row); found {
			w.failures = append(w.failures, failure)
		}
	}
	cells, size := f.joined.cells, max(n.size, n.t.PadTo)
	if n.open {
		size = 0
	}
	return append(dst, raw.Piece{Cells: cells}, w.pad(f, rows, w.survivors(sel, since), func(row int32) int { return size - len(cells[row]) }))
}
