package group

import (
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// collector strings together the values of adjacent groups: as elements, as the elements of vectors, or as text.
type collector struct {
	measure measure
	elems   *batch.Column
	text    []byte
	spans   []span // by group
}

type span struct{ start, end int }

func (c *collector) reset() {
	if c.text, c.spans = c.text[:0], c.spans[:0]; c.elems != nil {
		c.elems.Clear(0)
	}
}

func (c *collector) size() int {
	if c.elems != nil {
		return c.elems.Rows()
	}
	return len(c.text)
}

func (c *collector) add(u *update) { c.running(u, u.sel, nil) }

func (c *collector) running(u *update, all []int32, out *batch.Column) bool {
	counted := u.sel
	for _, row := range all {
		id := u.ids[row]
		c.reach(int(id) + 1)
		if len(counted) > 0 && counted[0] == row {
			c.append(u, counted[:1])
			c.spans[id].end, counted = c.size(), counted[1:]
		}
		if out != nil {
			c.set(out, row, id)
		}
	}
	c.reach(u.groups)
	return true
}

func (c *collector) reach(groups int) {
	for len(c.spans) < groups {
		c.spans = append(c.spans, span{c.size(), c.size()})
	}
}

func (c *collector) append(u *update, row []int32) {
	source, from := u.values, row
	switch c.measure {
	case measureText:
		c.text = append(c.text, source.Strs[row[0]]...)
		return
	case measureVectors:
		source, from = source.Vectors[row[0]].Elems, source.Vectors[row[0]].Rows()
	}
	if start := c.elems.Rows(); len(from) > 0 {
		c.elems.Grow(start + len(from))
		rows := batch.All(start + len(from))[start:]
		c.elems.Merge(rows, source, from)
		c.elems.Own(rows, u.arena)
	}
}

func (c *collector) set(out *batch.Column, row, id int32) {
	if s := c.spans[id]; c.elems == nil {
		out.Strs[row] = raw.String(c.text[s.start:s.end])
	} else {
		out.Vectors[row] = batch.Vector{Elems: c.elems, Start: int32(s.start), Len: int32(s.end - s.start)}
	}
}

func (c *collector) read(out *batch.Column, n int, rows, ids []int32) []batch.Failure {
	out.Reset(n)
	for k, row := range rows {
		c.set(out, row, ids[k])
	}
	return nil
}
