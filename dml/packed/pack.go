package packed

import (
	"math"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// Packer packs batches for one worker.
type Packer struct {
	layout  *Layout
	columns []*batch.Column
	n       int
	sel     []int32

	heads  []byte // one head for each selected row
	pieces []raw.Piece
	spare  [][]string // cells for the pieces that no column holds
	taken  int
	arena  batch.Arena
	elems  map[*Layout]*Packer

	framed []raw.Piece
	ends   []int32
}

// NewPacker returns a packer for a layout.
func NewPacker(l *Layout) *Packer { return &Packer{layout: l} }

// Pieces returns the selected rows as pieces for raw.Join. They last until the next call.
func (p *Packer) Pieces(b *batch.Batch) []raw.Piece {
	p.columns = p.layout.Need.Columns(p.columns[:0], b)
	return p.pack(b.N, b.Sel)
}

// Append appends the selected rows, each after its length.
func (p *Packer) Append(dst []byte, b *batch.Batch) []byte {
	return p.frame(dst, p.Pieces(b))
}

func (p *Packer) frame(dst []byte, pieces []raw.Piece) []byte {
	p.framed = append(append(p.framed[:0], raw.Piece{Suffix: "\x00\x00\x00\x00"}), pieces...)
	p.ends = batch.Sized(p.ends, p.n)
	start := int32(len(dst))
	dst = raw.Join(dst, p.framed, p.sel, p.ends)
	for _, row := range p.sel {
		le.PutUint32(dst[start:], uint32(p.ends[row]-start-4))
		start = p.ends[row]
	}
	return dst
}

func (p *Packer) pack(n int, sel []int32) []raw.Piece {
	p.n, p.sel, p.taken = n, sel, 0
	p.arena.Reset()
	size := p.layout.head
	p.heads = batch.Sized(p.heads, len(sel)*size)
	p.pieces = p.pieces[:0]
	cells, heads := p.newTail(), raw.String(p.heads)
	for k, row := range sel {
		cells[row] = heads[k*size : (k+1)*size]
	}
	for i, c := range p.columns {
		p.column(&p.layout.slots[i], c)
	}
	return p.pieces
}

// newTail adds a piece, whose selected cells the caller sets.
func (p *Packer) newTail() []string {
	if p.taken == len(p.spare) {
		p.spare = append(p.spare, nil)
	}
	cells := batch.Sized(p.spare[p.taken], p.n)
	p.spare[p.taken] = cells
	p.taken++
	p.pieces = append(p.pieces, raw.Piece{Cells: cells})
	return cells
}

func (p *Packer) column(s *slot, c *batch.Column) {
	switch {
	case c.IsText():
		p.texts(s.offset, c, true)
	case c.Type.Kind == dml.Record:
		for k, row := range p.sel {
			p.heads[k*p.layout.head+s.offset] = byte(c.Mark(row))
		}
		for i := range s.fields {
			p.column(&s.fields[i], c.Fields[i])
		}
	case c.Marked || c.Wide || c.Type.Kind == dml.Real || c.Type.Kind == dml.Vector:
		p.anyValues(s, c)
	default:
		heads, at, size, ints, tag := p.heads, s.offset, p.layout.head, c.Ints, byte(c.Scale)
		for _, row := range p.sel {
			slot := heads[at : at+valueSlot]
			slot[0] = tag
			le.PutUint64(slot[1:], uint64(ints[row]))
			at += size
		}
	}
	if s.spelled {
		p.texts(s.offset+valueSlot, c, c.Spelled)
	}
}

func (p *Packer) texts(at int, c *batch.Column, hasText bool) {
	heads, size, strs := p.heads, p.layout.head, c.Strs
	if hasText && !c.Marked {
		for _, row := range p.sel {
			le.PutUint32(heads[at:], uint32(len(strs[row]))<<2)
			at += size
		}
		p.pieces = append(p.pieces, raw.Piece{Cells: strs})
		return
	}
	tails := p.newTail()
	for _, row := range p.sel {
		tails[row] = ""
		if hasText && !c.IsNull(row) {
			tails[row] = strs[row]
		}
		le.PutUint32(heads[at:], uint32(len(tails[row]))<<2|uint32(c.Mark(row)))
		at += size
	}
}

func (p *Packer) anyValues(s *slot, c *batch.Column) {
	tails := p.newTail()
	for k, row := range p.sel {
		tag, value, tail := byte(0), uint64(0), ""
		switch {
		case c.Mark(row) == batch.Null:
			tag = tagNull
		case c.Mark(row) == batch.Invalid:
			tag = tagInvalid
			if c.Spelled {
				tail = c.Strs[row]
			}
		case c.Wide:
			negative, hi, lo, exponent := c.Decimals[row].Parts()
			b := append(p.arena.Room(wideSize), 0)
			if negative {
				b[0] = 1
			}
			tag, tail = tagWide, p.arena.Keep(le.AppendUint16(le.AppendUint64(le.AppendUint64(b, hi), lo), uint16(exponent)))
		case c.Type.Kind == dml.Real:
			value = math.Float64bits(c.Reals[row])
		case c.Type.Kind == dml.Vector:
			tag, tail = tagVector, p.vector(s.elems, c.Vectors[row])
		default:
			tag, value = byte(c.Scale), uint64(c.Ints[row])
		}
		slot := p.heads[k*p.layout.head+s.offset:]
		slot[0], tails[row] = tag, tail
		le.PutUint64(slot[1:], value|uint64(len(tail)))
	}
}

func (p *Packer) vector(l *Layout, v batch.Vector) string {
	if v.Len == 0 {
		return ""
	}
	inner := p.elems[l]
	if inner == nil {
		if p.elems == nil {
			p.elems = map[*Layout]*Packer{}
		}
		inner = NewPacker(l)
		p.elems[l] = inner
	}
	inner.columns = append(inner.columns[:0], v.Elems)
	pieces := inner.pack(int(v.Start+v.Len), v.Rows())
	const usualRoom = 1024
	return p.arena.Keep(inner.frame(p.arena.Room(usualRoom), pieces))
}
