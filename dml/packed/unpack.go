package packed

import (
	"math"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
)

// Unpacker turns rows back into a batch, for one worker.
type Unpacker struct {
	layout  *Layout
	batch   *batch.Batch
	columns []*batch.Column

	rows  []string
	sel   []int32
	tails []int32 // by row, where the next tail starts
	elems map[*slot]*elements
}

// elements unpacks the elements of all the vectors in a column at once.
type elements struct {
	Unpacker
	column *batch.Column
}

// NewUnpacker returns an unpacker for a layout.
func NewUnpacker(l *Layout) *Unpacker {
	u := &Unpacker{layout: l, batch: batch.New(l.Record, l.Need)}
	u.columns = l.Need.Columns(nil, u.batch)
	return u
}

// Unpack returns a batch of len(rows) rows, of which those in sel are read.
// Its strings point into the rows, and it lasts until the next call.
func (u *Unpacker) Unpack(rows []string, sel []int32) *batch.Batch {
	b := u.batch
	b.N, b.Sel, b.Last, b.Origin = len(rows), sel, false, nil
	b.Reset(b.N)
	u.unpack(rows, sel)
	return b
}

// SetNull makes rows of the last batch NULL records.
func (u *Unpacker) SetNull(rows []int32) {
	for _, row := range rows {
		u.batch.SetNull(row)
		for _, run := range u.batch.Runs {
			run.Strs[row] = ""
		}
	}
}

func (u *Unpacker) unpack(rows []string, sel []int32) {
	u.rows, u.sel, u.tails = rows, sel, batch.Sized(u.tails, len(rows))
	tails, head := u.tails, int32(u.layout.head)
	for _, row := range sel {
		tails[row] = head
	}
	for i, c := range u.columns {
		c.Reset(len(rows))
		u.column(&u.layout.slots[i], c)
	}
}

func (u *Unpacker) column(s *slot, c *batch.Column) {
	switch {
	case c.IsText():
		u.texts(s.offset, c)
	case c.Type.Kind == dml.Record:
		for _, row := range u.sel {
			if mark := batch.Mark(u.rows[row][s.offset]); mark != batch.Present {
				c.UseMarks()
				c.Marks[row] = mark
			}
		}
		for i := range s.fields {
			u.column(&s.fields[i], c.Fields[i])
		}
	case c.Type.Kind == dml.Real || c.Type.Kind == dml.Vector || !u.narrowValues(s.offset, c):
		u.anyValues(s, c)
	}
	if s.spelled {
		c.Spelled, c.Strs = true, batch.Sized(c.Strs, len(u.rows))
		u.texts(s.offset+valueSlot, c)
	}
}

func (u *Unpacker) texts(at int, c *batch.Column) {
	rows, tails, strs := u.rows, u.tails, c.Strs
	var seen uint32
	for _, row := range u.sel {
		slot, start := uint32At(rows[row], at), tails[row]
		end := start + int32(slot>>2)
		strs[row], tails[row] = rows[row][start:end], end
		seen |= slot
	}
	if seen&3 != 0 {
		c.UseMarks()
		for _, row := range u.sel {
			c.Marks[row] = batch.Mark(rows[row][at] & 3)
		}
	}
}

// narrowValues reads a column whose values all have one scale, and reports whether it was one.
func (u *Unpacker) narrowValues(at int, c *batch.Column) bool {
	rows, ints := u.rows, c.Ints
	var anyBits, allBits byte = 0, 0xFF
	for _, row := range u.sel {
		slot := rows[row][at : at+valueSlot]
		ints[row] = int64(raw.Word(slot, 1))
		if slot[0] == tagNull {
			c.SetNull(row)
			continue
		}
		anyBits, allBits = anyBits|slot[0], allBits&slot[0]
	}
	c.Scale = int(anyBits)
	return anyBits == 0 || anyBits == allBits && anyBits < tagNull
}

func (u *Unpacker) anyValues(s *slot, c *batch.Column) {
	var elems *elements
	if c.IsNumber() {
		c.ResetWide(len(u.rows))
	} else if c.Scale = 0; c.Type.Kind == dml.Vector {
		elems = u.elementsOf(s, c.Type.Elem)
	}
	for _, row := range u.sel {
		slot := u.rows[row][s.offset : s.offset+valueSlot]
		tag, value, tail := slot[0], raw.Word(slot, 1), ""
		if tag > tagNull {
			tail = u.rows[row][u.tails[row]:][:value]
			u.tails[row] += int32(value)
		}
		switch {
		case tag == tagNull:
			c.SetNull(row)
		case tag == tagInvalid:
			c.SetInvalid(row, tail)
		case tag == tagWide:
			c.Decimals[row] = decimal.FromParts(tail[0] == 1, raw.Word(tail, 1), raw.Word(tail, 9), int(int16(le.Uint16(raw.Bytes(tail[17:])))))
		case tag == tagVector:
			start := len(elems.rows)
			elems.rows = SplitRows(elems.rows, tail)
			c.Vectors[row] = batch.Vector{Elems: elems.column, Start: int32(start), Len: int32(len(elems.rows) - start)}
		case c.Wide:
			c.Decimals[row] = decimal.New(int64(value), int(tag))
		case c.Type.Kind == dml.Real:
			c.Reals[row] = math.Float64frombits(value)
		default:
			c.Ints[row] = int64(value)
		}
	}
	c.Narrow(u.sel)
	if elems != nil {
		elems.unpack(elems.rows, batch.All(len(elems.rows)))
	}
}

func (u *Unpacker) elementsOf(s *slot, t *dml.Type) *elements {
	e := u.elems[s]
	if e == nil {
		if u.elems == nil {
			u.elems = map[*slot]*elements{}
		}
		e = &elements{column: batch.NewColumn(t)}
		e.layout, e.columns = s.elems, []*batch.Column{e.column}
		u.elems[s] = e
	}
	e.rows = e.rows[:0]
	return e
}
