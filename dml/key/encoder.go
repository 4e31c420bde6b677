package key

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
)

// Encoder encodes keys for one worker.
type Encoder struct {
	key      *Key
	parts    []partBuffer
	pieces   []raw.Piece
	joined   []byte
	ends     []int32
	keys     []string
	failures []batch.Failure

	folded, recoded []byte
}

// partBuffer holds one part's bytes for every row.
type partBuffer struct {
	bytes []byte
	cells []string
	// others lists the rows that the column's quick loop left to appendValue.
	others []int32
}

// NewEncoder returns an encoder for a key.
func NewEncoder(k *Key) *Encoder {
	return &Encoder{key: k, parts: make([]partBuffer, len(k.Parts)), pieces: make([]raw.Piece, len(k.Parts))}
}

// Encode returns, by row, bytes that compare as the keys do. They last until
// the next call. A row fails if its key holds a value that was left unchecked and is invalid.
func (e *Encoder) Encode(record *batch.Column, n int, sel []int32) ([]string, []batch.Failure) {
	return e.Keys(&batch.Batch{Column: record, N: n, Sel: sel})
}

// Keys is Encode for a batch.
func (e *Encoder) Keys(b *batch.Batch) ([]string, []batch.Failure) {
	n, sel := b.N, b.Sel
	pieces, failures := e.Pieces(b)
	if len(pieces) == 1 {
		return pieces[0].Cells, failures
	}
	e.keys, e.ends = batch.Sized(e.keys, n), batch.Sized(e.ends, n)
	e.joined = raw.Join(e.joined[:0], pieces, sel, e.ends)
	keys, ends, joined, start := e.keys, e.ends, raw.String(e.joined), int32(0)
	for _, row := range sel {
		keys[row], start = joined[start:ends[row]], ends[row]
	}
	return keys, failures
}

// Pieces is Keys that leaves the parts for the caller to join.
func (e *Encoder) Pieces(b *batch.Batch) ([]raw.Piece, []batch.Failure) {
	e.failures = e.failures[:0]
	for i := range e.parts {
		e.pieces[i].Cells = e.encodePart(i, e.key.Parts[i].Column(b), b.N, b.Sel)
	}
	if len(e.failures) > 1 {
		slices.SortStableFunc(e.failures, func(a, b batch.Failure) int { return int(a.Row - b.Row) })
		e.failures = slices.CompactFunc(e.failures, func(a, b batch.Failure) bool { return a.Row == b.Row })
	}
	return e.pieces, e.failures
}

// quickRoom is the most that a quick loop writes for one row.
const quickRoom = 40

func (e *Encoder) encodePart(i int, c *batch.Column, n int, sel []int32) []string {
	part, p := &e.key.Parts[i], &e.parts[i]
	p.cells, p.others = batch.Sized(p.cells, n), p.others[:0]
	p.bytes = batch.Sized(p.bytes, len(sel)*quickRoom)
	used := 0
	switch {
	case c.Type.Kind == dml.String && part.Charset == nil && !part.FoldCase:
		used = p.shortTexts(c, sel)
	case c.IsNumber() && !c.Wide:
		used = p.narrowNumbers(c, sel)
	case c.Type.Kind == dml.Date || c.Type.Kind == dml.Datetime:
		used = p.moments(c, sel)
	default:
		p.others = append(p.others, sel...)
	}
	// Cells point into the buffer as it is now; if it moves, they keep the old one alive.
	p.bytes = p.bytes[:used]
	for _, row := range p.others {
		start, valid := len(p.bytes), false
		if p.bytes, valid = e.appendValue(p.bytes, c, row, part); !valid {
			message := "the key holds a value that does not suit its type"
			if c.Mark(row) == batch.Invalid {
				message = fmt.Sprintf("the key %q is not a valid %s", c.Strs[row], c.Type)
			}
			e.failures = append(e.failures, batch.Failure{Row: row, Field: e.key.Name(i), Message: message})
		}
		p.cells[row] = raw.String(p.bytes[start:])
	}
	if part.Descending {
		for _, row := range sel {
			invert(raw.Bytes(p.cells[row]))
		}
	}
	return p.cells
}

func (p *partBuffer) shortTexts(c *batch.Column, sel []int32) int {
	dst, cells, at := p.bytes, p.cells, 0
	for _, row := range sel {
		if c.Mark(row) != batch.Present {
			p.others = append(p.others, row)
			continue
		}
		text := c.Strs[row]
		for len(text) > 0 && text[len(text)-1] == ' ' {
			text = text[:len(text)-1]
		}
		plain := raw.CanLoad(text, raw.Slack)
		for i := 0; plain && i < len(text); i += 8 {
			word := raw.Word(text, i)
			binary.LittleEndian.PutUint64(dst[at+i:], word)
			plain = !needsEscape(word | ^uint64(0)<<(8*uint(len(text)-i)))
		}
		if !plain {
			p.others = append(p.others, row)
			continue
		}
		next := at + len(text) + 1
		dst[next-1] = end
		cells[row], at = raw.String(dst[at:next]), next
	}
	return at
}

func (p *partBuffer) narrowNumbers(c *batch.Column, sel []int32) int {
	dst, cells, at := p.bytes, p.cells, 0
	unit := uint64(decimal.Pow10[c.Scale])
	for _, row := range sel {
		v := c.Ints[row]
		whole, fraction := uint64(max(v, -v)), uint64(0)
		if c.Mark(row) != batch.Present || whole >= 1e18 {
			p.others = append(p.others, row)
			continue
		}
		if unit > 1 {
			whole, fraction = whole/unit, whole%unit
		}
		next := putWhole(dst, at, whole<<1|min(fraction, 1))
		for places := c.Scale; fraction != 0; places -= 2 {
			pair := fraction * 10
			if places == 1 {
				fraction = 0
			} else {
				rest := uint64(decimal.Pow10[places-2])
				pair, fraction = fraction/rest, fraction%rest
			}
			dst[next] = byte(pair<<1 | min(fraction, 1))
			next++
		}
		if v < 0 {
			invert(dst[at:next])
		}
		cells[row], at = raw.String(dst[at:next]), next
	}
	return at
}

func (p *partBuffer) moments(c *batch.Column, sel []int32) int {
	dst, cells, at := p.bytes, p.cells, 0
	isDate := c.Type.Kind == dml.Date
	for _, row := range sel {
		if c.Mark(row) != batch.Present {
			p.others = append(p.others, row)
			continue
		}
		next := at + dateSize
		if isDate {
			binary.BigEndian.PutUint32(dst[at:], dateBits(c.Ints[row]))
		} else {
			binary.BigEndian.PutUint64(dst[at:], timeBits(c.Ints[row]))
			next = at + 8
		}
		cells[row], at = raw.String(dst[at:next]), next
	}
	return at
}

// MayHaveNulls reports whether HasNull can be true for any row of a batch.
func (k *Key) MayHaveNulls(b *batch.Batch) bool {
	return slices.ContainsFunc(k.Parts, func(p Part) bool { return p.Column(b).Marked })
}

// HasNull reports whether any part of a row's key is NULL.
func (k *Key) HasNull(b *batch.Batch, row int32) bool {
	for i := range k.Parts {
		if k.Parts[i].Column(b).IsNull(row) {
			return true
		}
	}
	return false
}
