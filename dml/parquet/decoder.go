package parquet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/adopt"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/render"
)

// Decoder turns slices of row groups into batches. Each worker has its own. The zero Decoder is ready for use.
type Decoder struct {
	unpacker
	group   *Group
	root    *builder
	cursors []*cursor
	arena   batch.Arena
}

// cursor reads one column of a slice.
type cursor struct {
	chunk *chunkReader
	// held is the slice, and spans what is left of it.
	held, spans []span
	// The levels of the batch's entries. With no defs, each is a value.
	entries    int
	defs, reps []uint8
	parts      []span
}

// builder makes the columns of one part of a format: as the file has them, and as the format does.
type builder struct {
	*match
	parts []*builder
	// lead is the first column below, whose levels tell this part's NULLs and lengths.
	lead        *cursor
	stored, out *batch.Column
	scalar      *adopt.Scalar // nil if the values need no change
	present     []int32
}

func (d *Decoder) newBuilder(m *match, reads []bool) *builder {
	b := &builder{match: m, out: &batch.Column{Type: m.to}}
	if m.from == nil {
		return b
	}
	first := len(d.cursors)
	if m.from.isLeaf() {
		b.stored, d.cursors = batch.NewColumn(m.from.t), append(d.cursors, &cursor{})
		if !adopt.Unchanged(m.from.t, m.to) {
			b.scalar = adopt.NewScalar(m.to)
		}
	} else {
		b.stored = &batch.Column{Type: m.to}
	}
	for i, part := range m.parts {
		var built *builder
		if reads == nil || reads[i] {
			built = d.newBuilder(part, nil)
		}
		b.parts = append(b.parts, built)
	}
	if first < len(d.cursors) {
		b.lead = d.cursors[first]
	}
	return b
}

// Start unpacks a slice, and returns the number of its rows. Finish must follow.
func (d *Decoder) Start(g *Group, slice int) (rows int, err error) {
	if d.group == nil || d.group.projection != g.projection || !slices.Equal(d.group.reads, g.reads) {
		d.cursors = nil
		d.root = d.newBuilder(g.projection.root, g.reads)
	}
	d.group = g
	// Columns that another worker is unpacking are left until last. The error is still that of the first column.
	var busy []int
	failed := len(g.chunks)
	take := func(i int) {
		c := d.cursors[i]
		c.chunk = g.chunks[i]
		defer c.chunk.mu.Unlock()
		var fault error
		if c.held, fault = c.chunk.take(g, slice, &d.unpacker); fault != nil && i < failed {
			failed, err = i, fault
		}
		c.spans = append(c.spans[:0], c.held...)
	}
	for i, chunk := range g.chunks {
		if chunk.mu.TryLock() {
			take(i)
		} else {
			busy = append(busy, i)
		}
	}
	for _, i := range busy {
		g.chunks[i].mu.Lock()
		take(i)
	}
	return g.sliceRows(slice), err
}

// Finish lets go of the slice's pages.
func (d *Decoder) Finish() {
	for _, c := range d.cursors {
		for _, s := range c.held {
			c.chunk.release(s.page)
		}
		c.held = nil
	}
}

// Decode returns the slice's next n records, and the failures of those that do not suit
// the format, in no order. Both last until the next call. Fields that were not read are nil.
func (d *Decoder) Decode(n int) (*batch.Column, []batch.Failure, error) {
	d.arena.Reset()
	for _, c := range d.cursors {
		c.advance(n)
	}
	failures, err := d.root.build(n, &d.arena)
	if err != nil {
		err = fmt.Errorf("row group %d: %w", d.group.number+1, err)
	}
	return d.root.out, failures, err
}

// AppendStored appends a row of the last batch as a line of JSON, with the values that the file has.
func (d *Decoder) AppendStored(dst []byte, row int32) []byte {
	return append(render.JSON(dst, d.root.stored, row), '\n')
}

// advance takes the entries of the next rows.
func (c *cursor) advance(rows int) {
	c.parts, c.entries, c.defs, c.reps = c.parts[:0], 0, c.defs[:0], c.reps[:0]
	hasDefs := c.chunk.within.rep > 0
	for len(c.spans) > 0 {
		s, rest := c.spans[0], &c.spans[0]
		if s.to, rows = s.rowsEnd(rows); s.to > s.from {
			c.parts, c.entries, hasDefs = append(c.parts, s), c.entries+s.to-s.from, hasDefs || len(s.defs) > 0
		}
		if rest.from, rest.value = s.to, s.value+s.values(c.chunk.def); rest.from < rest.to {
			break
		}
		c.spans = c.spans[1:]
	}
	for i := 0; hasDefs && i < len(c.parts); i++ {
		s, at := c.parts[i], len(c.defs)
		if len(s.defs) > 0 {
			c.defs = append(c.defs, s.defs[s.from:s.to]...)
		} else {
			c.defs = batch.Sized(c.defs, at+s.to-s.from)
			fill(c.defs[at:], c.chunk.def)
		}
		if len(s.reps) > 0 {
			c.reps = append(c.reps, s.reps[s.from:s.to]...)
		}
	}
}

var errLevels = damaged("the columns of a record or list do not agree")

// findPresent returns which of the part's n rows are not NULL.
func (b *builder) findPresent(n int) ([]int32, error) {
	c, within, def := b.lead, b.from.within, b.from.def
	if c == nil || len(c.defs) == 0 {
		if c != nil && c.entries != n {
			return nil, errLevels
		}
		return batch.All(n), nil
	}
	b.present = batch.Sized(b.present, len(c.defs))
	present, count, row := b.present, 0, int32(0)
	for i, level := range c.defs {
		if len(c.reps) > 0 && (level < within.def || c.reps[i] > within.rep) {
			continue
		}
		if present[count] = row; level >= def {
			count++
		}
		row++
	}
	if int(row) != n {
		return nil, errLevels
	}
	return present[:count], nil
}

func markNulls(c *batch.Column, n int, present []int32) {
	if c.Marked = len(present) < n; c.Marked {
		c.Marks = batch.Sized(c.Marks, n)
		fill(c.Marks, batch.Null)
		for _, row := range present {
			c.Marks[row] = batch.Present
		}
	}
}

// build fills n rows of the part's columns.
func (b *builder) build(n int, arena *batch.Arena) (failures []batch.Failure, err error) {
	if b.from == nil {
		b.out.Reset(n)
		fill(b.out.Strs, "\n")
		return nil, nil
	}
	present, err := b.findPresent(n)
	switch {
	case err != nil:
	case b.from.isLeaf():
		failures, err = b.buildLeaf(n, present, arena)
	case b.from.elem != nil:
		failures, err = b.buildList(n, present, arena)
	default:
		failures, err = b.buildRecord(n, present, arena)
	}
	if err == nil {
		markNulls(b.stored, n, present)
		markNulls(b.out, n, present)
	}
	return failures, err
}

func (b *builder) buildRecord(n int, present []int32, arena *batch.Arena) (failures []batch.Failure, err error) {
	for _, c := range []*batch.Column{b.stored, b.out} {
		c.Fields = batch.Sized(c.Fields, len(b.parts))
		clear(c.Fields)
		c.Reset(n)
	}
	for i, part := range b.parts {
		if part == nil {
			continue
		}
		failed, err := part.build(n, arena)
		if err != nil {
			return nil, err
		}
		b.stored.Fields[i], b.out.Fields[i], failures = part.stored, part.out, append(failures, failed...)
		if part.from == nil {
			markNulls(part.out, n, present)
		}
		for k := 0; part.refusesNull && part.out.Marked && k < len(present); k++ {
			if part.out.IsNull(present[k]) {
				failures = append(failures, batch.Failure{Row: present[k], Field: part.path, Message: adopt.NullRefused})
			}
		}
	}
	return failures, nil
}

func (b *builder) buildList(n int, present []int32, arena *batch.Arena) ([]batch.Failure, error) {
	b.stored.Reset(n)
	b.out.Reset(n)
	elem, c, outer, inner := b.parts[0], b.lead, b.from.within, b.from.elem.within
	vectors, row, count := b.out.Vectors, -1, int32(0)
	for i, def := range c.defs {
		if c.reps[i] <= outer.rep && def >= outer.def {
			row++
			vectors[row] = batch.Vector{Elems: elem.out, Start: count}
		}
		if c.reps[i] <= inner.rep && def >= inner.def {
			if row < 0 {
				return nil, errLevels
			}
			vectors[row].Len++
			count++
		}
	}
	for row, v := range vectors {
		b.stored.Vectors[row] = batch.Vector{Elems: elem.stored, Start: v.Start, Len: v.Len}
	}
	failures, err := elem.build(int(count), arena)
	return adopt.VectorFailures(b.out, present, b.path, failures), err
}

func (b *builder) buildLeaf(n int, present []int32, arena *batch.Arena) (failures []batch.Failure, err error) {
	from, stored, at := b.from, b.stored, 0
	from.resetValues(stored, n)
	for _, s := range b.lead.parts {
		count := s.values(from.def)
		if at+count > len(present) {
			return nil, errLevels
		} else if s.indexed {
			gather(stored, at, b.lead.chunk.dictionary, s.indexes[s.value:][:count])
		} else {
			err = cmp.Or(err, from.convert(stored, at, s.page, s.value, count, arena))
		}
		at += count
	}
	if at != len(present) || err != nil {
		return nil, cmp.Or(err, errLevels)
	}
	if at < n {
		spread(stored, present)
	}
	if from.t.Kind == dml.Decimal && !from.t.HasScale {
		dropZeros(stored, present)
	}
	for k := 0; from.t.Pattern != nil && k < len(present); k++ {
		if row := present[k]; !inCalendar(from.t, stored.Ints[row]) {
			failures = append(failures, batch.Failure{Row: row, Message: "the date is outside the years 1 to 9999"})
		}
	}
	if len(failures) > 0 {
		present = batch.Without(nil, present, failures)
	}
	if b.scalar == nil {
		*b.out = *stored
		b.out.Type = b.to
	} else {
		stored.Marked = false
		failures = b.scalar.FromColumn(b.out, stored, n, present, arena, failures)
	}
	for i := range failures {
		failures[i].Field = b.path
	}
	return failures, nil
}
