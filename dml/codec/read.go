package codec

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/dml/scalar"
)

// reader reads any format a column at a time, once it is known where each
// record lies. A cursor holds, for each row, the bytes that are still unread.
// Rows that fail are added to failures, and callers drop them with survivors.
type reader struct {
	pass
	tree   *tree
	fields []fieldReader // by node
	arena  *batch.Arena
	// known holds what is known of all the text in hand.
	known    scalar.ReadOptions
	deferAll bool
	// marks, if it is not nil, notes where the root's fields start and end.
	marks *runMarks
	bad   []int32
}

type fieldReader struct {
	col    *batch.Column
	use    batch.Use
	scalar *scalar.Reader
	// anyBytes is set if no bytes can be wrong for the field.
	anyBytes bool

	// Scratch space, by row.
	cells, start, longest []string
	counts                []int64
	sel                   []int32
	vector                *vectorReader
}

// newReader makes a reader that fills the root's fields as far as need asks, and checks the others.
func newReader(t *tree, need batch.Need, deferAll bool, arena *batch.Arena) *reader {
	r := &reader{pass: newPass(t), tree: t, fields: make([]fieldReader, len(t.nodes)), arena: arena, deferAll: deferAll}
	r.prepare(t.root, batch.NewColumn(t.root.t), batch.Unused)
	for i, top := range t.root.fields {
		for id := top.id; id <= top.lastID; id++ {
			r.fields[id].use = max(r.fields[id].use, need.Use(i))
		}
	}
	for _, f := range t.formulas {
		for i, root := range f.roots {
			r.evaluations[f.id].visible.Fields[i] = r.fields[root.id].col
		}
	}
	return r
}

func (r *reader) prepare(n *node, col *batch.Column, use batch.Use) {
	f := &r.fields[n.id]
	if n.named {
		use = batch.Value
	}
	f.col, f.use = col, use
	if n.isScalar() {
		f.scalar = scalar.NewReader(n.field)
		table := n.t.Charset.Table()
		f.anyBytes = n.t.Kind == dml.Void || n.t.Kind == dml.String && table != nil && table.Total
	}
	if n.prefix != nil {
		r.prepare(n.prefix, batch.NewColumn(n.prefix.t), batch.Value)
	}
	if n.elem != nil {
		f.vector = &vectorReader{}
		r.prepare(n.elem, batch.NewColumn(n.elem.t), use)
	}
	for i, field := range n.fields {
		r.prepare(field, col.Fields[i], use)
	}
}

// skips reports whether a field is not needed and cannot be wrong.
func (r *reader) skips(n *node) bool {
	f := &r.fields[n.id]
	switch {
	case f.use != batch.Unused:
		return false
	case r.deferAll || n.soft || f.anyBytes:
		return true
	}
	return n.t.Kind == dml.String &&
		(r.known.KnownASCII && n.t.Charset.ASCIIBased() || r.known.KnownUTF8 && n.t.Charset == charset.UTF8)
}

// cellsOf returns the place for a field's bytes. A scalar's are its column's own strings.
func (r *reader) cellsOf(n *node, rows int) []string {
	f := &r.fields[n.id]
	if n.isScalar() {
		f.col.Strs = batch.Sized(f.col.Strs, rows)
		return f.col.Strs
	}
	f.cells = batch.Sized(f.cells, rows)
	return f.cells
}

// convert turns the cells of a scalar into values.
func (r *reader) convert(n *node, cells []string, sel []int32, quoted []bool) {
	f := &r.fields[n.id]
	opts := r.known
	opts.Use, opts.Quoted = f.use, quoted
	opts.Defer = r.deferAll || n.soft
	r.bad = f.scalar.Read(f.col, len(cells), sel, cells, opts, r.arena, r.bad[:0])
	for _, row := range r.bad {
		r.fail(row, n, f.scalar.Explain(cells[row]))
	}
}

// read reads a node from the front of each selected row's cursor.
func (r *reader) read(n *node, cursor []string, sel []int32) {
	switch {
	case n.t.Union:
		r.readUnion(n, cursor, sel)
	case n.t.Kind == dml.Record:
		r.readRecord(n, cursor, sel)
	case n.t.Kind == dml.Vector:
		r.readVector(n, cursor, sel)
	default:
		cells := r.cellsOf(n, len(cursor))
		if sel = r.take(n, cells, cursor, sel); !r.skips(n) {
			r.convert(n, cells, sel, nil)
		}
	}
}

// take moves a scalar's bytes from the cursor to cells, and returns the rows that had them.
func (r *reader) take(n *node, cells, cursor []string, sel []int32) []int32 {
	since := len(r.failures)
	switch {
	case n.sought != "":
		simple := len(n.sought) == 1 && n.multibyte == nil
		for _, row := range sel {
			rest, at := cursor[row], 0
			if !simple {
				at = n.find(rest, n.sought)
			} else if at = indexInWord(rest, n.sought[0]); at >= min(len(rest), 8) {
				at = strings.IndexByte(rest, n.sought[0])
			}
			if at >= 0 {
				cells[row], cursor[row] = rest[:at], rest[at+len(n.sought):]
			} else if n.last {
				cells[row], cursor[row] = rest, "" // the frame ends the value
			} else {
				r.fail(row, n, fmt.Sprintf("too few fields: no %q follows %s", n.t.Extent.Delimiter, excerpt(n, rest)))
			}
		}
	case n.t.Extent.Characters > 0:
		r.takeCharacters(n, cells, cursor, sel)
	case takesRest(n.t):
		for _, row := range sel {
			cells[row], cursor[row] = cursor[row], ""
		}
	default:
		sizes, sized := r.counts(n, cursor, sel)
		for _, row := range sized {
			if rest, size := cursor[row], int(sizes[row]); size <= len(rest) {
				cells[row], cursor[row] = rest[:size], rest[size:]
			} else {
				r.failShort(row, n, size, rest)
			}
		}
	}
	return r.survivors(sel, since)
}

// indexInWord looks for a byte in the word that starts a text, which may run past its end. It returns 8 if it cannot tell.
func indexInWord(text string, c byte) int {
	const ones = 0x0101010101010101
	if len(text) < 8 && !raw.CanLoad(text, 8) {
		return 8
	}
	w := raw.Word(text, 0) ^ ones*uint64(c)
	return bits.TrailingZeros64((w-ones)&^w&(ones<<7)) >> 3
}

func (r *reader) failShort(row int32, n *node, size int, rest string) {
	r.fail(row, n, fmt.Sprintf("the record is too short: %d bytes are needed, and what is left is %s", size, excerpt(n, rest)))
}

// excerpt shows the start of some bytes: as text if the node is text, else in hexadecimal.
func excerpt(n *node, bytes string) string {
	const most = 40
	shown, more := bytes[:min(len(bytes), most)], ""
	if len(bytes) > most {
		more = "..."
	}
	if bytes == "" {
		return "nothing"
	}
	if n.isScalar() && n.t.Storage == dml.Text {
		if text, bad := n.t.Charset.Decode(nil, shown); bad < 0 {
			return fmt.Sprintf("%q%s", text, more)
		}
	}
	return fmt.Sprintf("% X%s", shown, more)
}

// counts returns each row's count of bytes or elements, and the rows that have a sound one.
func (r *reader) counts(n *node, cursor []string, sel []int32) ([]int64, []int32) {
	f := &r.fields[n.id]
	f.counts = batch.Sized(f.counts, len(cursor))
	since := len(r.failures)
	var values *batch.Column
	switch {
	case n.prefix != nil:
		r.read(n.prefix, cursor, sel)
		values, sel = r.fields[n.prefix.id].col, r.survivors(sel, since)
	case n.length != nil:
		values, sel = r.evaluate(n.length, n, len(cursor), sel)
	default:
		for _, row := range sel {
			f.counts[row] = int64(n.t.Extent.Fixed)
		}
		return f.counts, sel
	}
	since = len(r.failures)
	for _, row := range sel {
		count, ok := values.Int(row)
		if !ok {
			r.fail(row, n, notWhole)
		} else if why := n.checkCount(count); why != "" {
			r.fail(row, n, why)
		}
		f.counts[row] = count
	}
	return f.counts, r.survivors(sel, since)
}

const notWhole = "its length is not given as a whole number"

func (r *reader) readRecord(n *node, cursor []string, sel []int32) {
	f := &r.fields[n.id]
	f.col.Reset(len(cursor))
	if n.flagBytes > 0 || n.t.PadTo > 0 {
		f.start = append(f.start[:0], cursor...)
	}
	if n.flagBytes > 0 {
		sel = r.require(&step{fields: []*node{n}, size: n.flagBytes}, cursor, sel)
		advance(cursor, sel, n.flagBytes)
	}
	sel = r.readSteps(n, n.steps, cursor, sel)
	r.skipPadding(n, cursor, sel)
}

// skipPadding passes the bytes that bring a record to its padded size. A frame may end sooner.
func (r *reader) skipPadding(n *node, cursor []string, sel []int32) {
	if n.t.PadTo == 0 {
		return
	}
	start := r.fields[n.id].start
	for _, row := range sel {
		if len(start[row]) < n.t.PadTo && !n.last {
			r.failShort(row, n, n.t.PadTo, start[row])
		} else if len(start[row])-len(cursor[row]) < n.t.PadTo {
			cursor[row] = start[row][min(n.t.PadTo, len(start[row])):]
		}
	}
}

func advance(cursor []string, sel []int32, size int) {
	for _, row := range sel {
		cursor[row] = cursor[row][size:]
	}
}

// readSteps returns the rows that did not fail.
func (r *reader) readSteps(record *node, steps []*step, cursor []string, sel []int32) []int32 {
	marks := r.marks
	if record != r.tree.root {
		marks = nil
	}
	for _, s := range steps {
		since := len(r.failures)
		switch first := s.fields[0]; {
		case s.test != nil:
			r.readBranch(record, s, cursor, sel)
		case s.size != varies:
			r.readFixed(s, cursor, sel, marks)
		case first.field.Flagged:
			r.readFlagged(record, first, cursor, sel)
		default:
			marks.start(first, cursor, sel, 0)
			r.read(first, cursor, sel)
			marks.end(first, cursor, r.survivors(sel, since), -len(first.sought))
		}
		sel = r.survivors(sel, since)
	}
	return sel
}

// require fails the rows that are too short for a step of fixed size.
func (r *reader) require(s *step, cursor []string, sel []int32) []int32 {
	since := len(r.failures)
	for _, row := range sel {
		rest := cursor[row]
		if len(rest) >= s.size {
			continue
		}
		// A line's newline is not part of any field but the last.
		short, size := s.fields[0], s.size
		if last := s.fields[len(s.fields)-1]; last.isNewline && rest != "" {
			rest = rest[:len(rest)-1]
		}
		for _, field := range s.fields {
			if field.size == varies {
				break
			}
			if short, size = field, field.size; size > len(rest) {
				break
			}
			rest = rest[size:]
		}
		r.failShort(row, short, size, rest)
	}
	return r.survivors(sel, since)
}

// readFixed slices adjacent fields of fixed size by arithmetic.
func (r *reader) readFixed(s *step, cursor []string, sel []int32, marks *runMarks) {
	sel = r.require(s, cursor, sel)
	from := 0
	for _, field := range s.fields {
		to := from + field.size
		marks.start(field, cursor, sel, from)
		marks.end(field, cursor, sel, to)
		if !r.skips(field) || !field.isScalar() && field.watched {
			cells := r.cellsOf(field, len(cursor))
			raw.CutFixed(cells, cursor, sel, from, to)
			since := len(r.failures)
			if field.isScalar() {
				r.convert(field, cells, sel, nil)
			} else {
				r.read(field, cells, sel)
			}
			sel = r.survivors(sel, since)
		}
		from = to
	}
	advance(cursor, sel, s.size)
}

func (r *reader) readBranch(record *node, s *step, cursor []string, sel []int32) {
	rows := r.choose(s, len(cursor), sel)
	for arm, steps := range s.arms {
		r.readSteps(record, steps, cursor, rows[arm])
		for _, inner := range steps {
			for _, field := range inner.fields {
				r.setNull(field, rows[1-arm])
			}
		}
	}
}

func (r *reader) readFlagged(record, field *node, cursor []string, sel []int32) {
	f, flags := &r.fields[field.id], r.fields[record.id].start
	isNull := func(row int32) bool { return flags[row][field.flag/8]>>(field.flag%8)&1 != 0 }
	f.sel = filter(f.sel[:0], sel, isNull, false)
	r.read(field, cursor, f.sel)
	f.sel = filter(f.sel[:0], sel, isNull, true)
	r.setNull(field, f.sel)
	// A NULL of fixed size keeps its place.
	if field.size != varies {
		advance(cursor, r.require(&step{fields: []*node{field}, size: field.size}, cursor, f.sel), field.size)
	}
}

// filter appends to dst the rows for which test gives want.
func filter(dst, sel []int32, test func(row int32) bool, want bool) []int32 {
	for _, row := range sel {
		if test(row) == want {
			dst = append(dst, row)
		}
	}
	return dst
}

func (r *reader) setNull(n *node, rows []int32) {
	f := &r.fields[n.id]
	if len(rows) == 0 || f.use == batch.Unused && !n.watched {
		return
	}
	f.col.UseMarks()
	for _, row := range rows {
		f.col.Marks[row] = batch.Null
	}
	for _, field := range n.fields {
		r.setNull(field, rows)
	}
}

// readUnion reads every member from the same place, and passes the longest.
// A member that the bytes do not suit is no fault until it is used.
func (r *reader) readUnion(n *node, cursor []string, sel []int32) {
	f := &r.fields[n.id]
	f.col.Reset(len(cursor))
	f.start = append(f.start[:0], cursor...)
	f.longest, f.counts = batch.Sized(f.longest, len(cursor)), batch.Sized(f.counts, len(cursor))
	fitting := f.counts
	clear(fitting)
	since := len(r.failures)
	var misfits []batch.Failure
	for _, member := range n.fields {
		f.longest = append(f.longest[:0], f.start...)
		r.read(member, f.longest, sel)
		for _, row := range r.survivors(sel, since) {
			fitting[row]++
			if len(f.longest[row]) < len(cursor[row]) {
				cursor[row] = f.longest[row]
			}
		}
		for _, failure := range r.failures[since:] {
			r.setInvalid(member, failure.Row)
		}
		misfits = append(misfits, r.failures[since:]...)
		r.failures = r.failures[:since]
	}
	for _, failure := range misfits {
		if fitting[failure.Row] == 0 {
			r.failures = append(r.failures, failure)
		}
	}
	r.skipPadding(n, cursor, r.survivors(sel, since))
}

func (r *reader) setInvalid(n *node, row int32) {
	switch f := &r.fields[n.id]; {
	case n.t.Kind == dml.Record:
		for _, field := range n.fields {
			r.setInvalid(field, row)
		}
	case n.t.Kind == dml.Vector:
		f.col.SetNull(row)
	case f.use != batch.Unused:
		f.col.SetInvalid(row, "")
	}
}

// readWhole reads the root from each row's cursor, and fails a row that has bytes left over.
func (r *reader) readWhole(cursor []string, sel []int32, newline string) []int32 {
	since := len(r.failures)
	root := r.tree.root
	r.read(root, cursor, sel)
	for _, row := range r.survivors(sel, since) {
		if rest := cursor[row]; rest != "" {
			what := "record"
			if newline != "" && strings.HasSuffix(rest, newline) {
				what = "line"
			}
			r.fail(row, root, fmt.Sprintf("the %s is too long: its last field leaves %s over", what, plural(len(rest), "byte")))
		}
	}
	return r.survivors(sel, since)
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// runMarks fills a batch's runs as the reader passes their fields. A nil one does nothing.
type runMarks struct {
	runs   []batch.Run
	fields []*node
}

// start notes that a field starts so many bytes into the cursor.
func (m *runMarks) start(field *node, cursor []string, sel []int32, offset int) {
	if m == nil {
		return
	}
	for _, run := range m.runs {
		if m.fields[run.First] == field {
			for _, row := range sel {
				run.Strs[row] = cursor[row][offset:]
			}
		}
	}
}

// end notes that a field ends at an offset from the cursor.
func (m *runMarks) end(field *node, cursor []string, sel []int32, offset int) {
	if m == nil {
		return
	}
	for _, run := range m.runs {
		if m.fields[run.Last] == field {
			for _, row := range sel {
				run.Strs[row] = run.Strs[row][:len(run.Strs[row])-len(cursor[row])+offset]
			}
		}
	}
}
