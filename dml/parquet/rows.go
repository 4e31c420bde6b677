package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/adopt"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/dml/render"
)

// longestString keeps a page within what a reader accepts.
const longestString = largestPage / 2

// Rows is some records, shredded into columns, on their way to a row group.
type Rows struct {
	layout  *Layout
	count   int
	columns []shreds
	before  []shreds
	present []int32
}

// shreds is the entries of one column.
type shreds struct {
	defs, reps      []uint8
	entries, values int
	// Numbers are in lows. Highs is empty unless one of them needs 128 bits, and may be shorter.
	lows, highs []int64
	// text holds strings as a plain page does, each after its length.
	text []byte
}

// NewRows returns no rows.
func (l *Layout) NewRows() *Rows { return &Rows{layout: l, columns: make([]shreds, len(l.columns))} }

// Len returns the number of records.
func (r *Rows) Len() int { return r.count }

// Size returns the bytes that they take.
func (r *Rows) Size() (size int) {
	for i := range r.columns {
		c := &r.columns[i]
		size += len(c.defs) + len(c.reps) + 8*(len(c.lows)+len(c.highs)) + len(c.text)
	}
	return size
}

// Footprint returns the memory that the rows hold, which includes the room that earlier ones needed.
func (r *Rows) Footprint() (size int) {
	const perColumn = 272 // two of shreds
	for i := range r.columns {
		c := &r.columns[i]
		size += perColumn + cap(c.defs) + cap(c.reps) + 8*(cap(c.lows)+cap(c.highs)) + cap(c.text)
	}
	return size
}

// Reset drops the records and keeps their room.
func (r *Rows) Reset() {
	r.count = 0
	for i := range r.columns {
		r.columns[i].cutTo(&shreds{})
	}
}

func (c *shreds) cutTo(old *shreds) {
	*c = shreds{c.defs[:len(old.defs)], c.reps[:len(old.reps)], old.entries, old.values, c.lows[:len(old.lows)], c.highs[:len(old.highs)], c.text[:len(old.text)]}
}

// Add adds the selected records. It appends a failure for each that cannot be stored, and leaves that record out.
func (r *Rows) Add(records *batch.Column, sel []int32, failures []batch.Failure) []batch.Failure {
	r.before = append(r.before[:0], r.columns...)
	var failed []batch.Failure
	for i, s := range r.layout.root.parts {
		switch {
		case s == nil:
		case s.parts == nil:
			failed = r.addScalars(s, records.Fields[i], sel, failed)
		default:
			for _, row := range sel {
				if f := r.addNested(s, records.Fields[i], row, levels{}); f != nil {
					failed = append(failed, batch.Failure{Row: row, Field: f.Field, Message: f.Message})
				}
			}
		}
	}
	if len(failed) == 0 {
		r.count += len(sel)
		return failures
	}
	for i := range r.columns {
		r.columns[i].cutTo(&r.before[i])
	}
	slices.SortStableFunc(failed, func(a, b batch.Failure) int { return int(a.Row - b.Row) })
	return r.Add(records, batch.Without(nil, sel, failed), append(failures, failed...))
}

// refuse says why a row that is not Present cannot be stored as NULL, or returns nil.
func (s *slot) refuse(src *batch.Column, row int32) *batch.Failure {
	switch {
	case src.Marks[row] == batch.Invalid && !s.overlays:
		return &batch.Failure{Row: row, Field: s.path, Message: fmt.Sprintf("%s is not a valid %v", render.JSON(nil, src, row), s.t)}
	case !s.optional:
		return &batch.Failure{Row: row, Field: s.path, Message: adopt.NullRefused}
	}
	return nil
}

// addScalars adds a field of the outermost record.
func (r *Rows) addScalars(s *slot, src *batch.Column, sel []int32, failures []batch.Failure) []batch.Failure {
	c, present := &r.columns[s.first], sel
	if c.entries += len(sel); s.optional {
		c.defs = batch.Sized(c.defs, c.entries)
		fill(c.defs[c.entries-len(sel):], 1)
	}
	if src.Marked {
		r.present = src.Present(r.present[:0], sel)
		present = r.present
	}
	for i := 0; len(present) < len(sel) && i < len(sel); i++ {
		if src.Marks[sel[i]] == batch.Present {
			continue
		} else if f := s.refuse(src, sel[i]); f != nil {
			failures = append(failures, *f)
		} else {
			c.defs[c.entries-len(sel)+i] = 0
		}
	}
	return c.addValues(s, src, present, failures)
}

// addNested adds one value, whose parent is present at.def deep and whose first entry repeats at at.rep.
func (r *Rows) addNested(s *slot, src *batch.Column, row int32, at levels) *batch.Failure {
	if src.Mark(row) != batch.Present {
		r.addEntries(s, at)
		return s.refuse(src, row)
	}
	switch at.def = s.def; {
	case s.parts == nil:
		r.addEntries(s, at)
		if failures := r.columns[s.first].addValues(s, src, []int32{row}, nil); failures != nil {
			return &failures[0]
		}
	case s.t.Kind == dml.Record:
		for i, part := range s.parts {
			if part == nil {
				continue
			} else if f := r.addNested(part, src.Fields[i], row, at); f != nil {
				return f
			}
		}
	case src.Vectors[row].Len == 0:
		r.addEntries(s, at)
	default:
		v := src.Vectors[row]
		at.def++
		for i := range v.Len {
			if f := r.addNested(s.parts[0], v.Elems, v.Start+i, at); f != nil {
				return f
			}
			at.rep = s.rep + 1
		}
	}
	return nil
}

// addEntries adds an entry to each column below a slot.
func (r *Rows) addEntries(s *slot, at levels) {
	for i := s.first; i < s.end; i++ {
		c, column := &r.columns[i], r.layout.columns[i]
		if c.entries++; column.def > 0 {
			c.defs = append(c.defs, at.def)
		}
		if column.rep > 0 {
			c.reps = append(c.reps, at.rep)
		}
	}
}

func (c *shreds) addValues(s *slot, src *batch.Column, sel []int32, failures []batch.Failure) []batch.Failure {
	first := c.values
	if c.values += len(sel); s.width == 0 {
		return c.addStrings(s, src.Strs, sel, failures)
	}
	c.lows = slices.Grow(c.lows, len(sel))[:c.values]
	lows := c.lows[first:][:len(sel)]
	switch {
	case src.IsNumber():
		return c.addNumbers(s, src, sel, failures)
	case s.t.Kind != dml.Real:
		for i, row := range sel {
			lows[i] = src.Ints[row] - s.origin
		}
	case s.width == 4:
		for i, row := range sel {
			lows[i] = int64(math.Float32bits(float32(src.Reals[row])))
		}
	default:
		for i, row := range sel {
			lows[i] = int64(math.Float64bits(src.Reals[row]))
		}
	}
	return failures
}

func (c *shreds) addStrings(s *slot, strs []string, sel []int32, failures []batch.Failure) []batch.Failure {
	text, at := c.text[:cap(c.text)], len(c.text)
	for _, row := range sel {
		value := strs[row]
		if len(value) > longestString {
			failures = append(failures, batch.Failure{Row: row, Field: s.path, Message: fmt.Sprintf("the value takes %d bytes, and the limit is %d", len(value), longestString)})
			continue
		}
		if room := 4 + len(value) + raw.Slack; at+room > len(text) {
			text = slices.Grow(text[:at], room)
			text = text[:cap(text)]
		}
		binary.LittleEndian.PutUint32(text[at:], uint32(len(value)))
		at = raw.Put(text, at+4, value)
	}
	c.text = text[:at]
	return failures
}

// addNumbers fills the last of the lows.
func (c *shreds) addNumbers(s *slot, src *batch.Column, sel []int32, failures []batch.Failure) []batch.Failure {
	first, shift := c.values-len(sel), s.scale-src.Scale
	lows := c.lows[first:][:len(sel)]
	scales := !src.Wide && shift >= 0 && shift <= decimal.MaxNarrowScale
	if scales {
		factor, limit := decimal.Pow10[shift], int64(math.MaxInt64)
		if s.t.Kind == dml.Decimal {
			limit = (decimal.Pow10[min(s.precision, decimal.MaxNarrowScale)] - 1) / factor
		}
		var farthest uint64
		for i, row := range sel {
			v := src.Ints[row]
			lows[i], farthest = v*factor, max(farthest, uint64(v+limit))
		}
		if farthest <= 2*uint64(limit) {
			return failures
		}
	}
	for i, row := range sel {
		var hi, lo uint64
		var negative bool
		if v := src.Ints[row]; scales && s.precision == decimal.MaxDigits {
			hi, lo = bits.Mul64(uint64(max(v, -v)), uint64(decimal.Pow10[shift]))
			negative = v < 0
		} else {
			d, why, exact := src.Decimal(row), "", false
			switch hi, lo, exact = d.Magnitude(s.scale); {
			case d.Places() > s.scale:
				why = "it has more decimal places; declare the field's scale"
			case !exact || s.t.Kind == dml.Decimal && d.IntegerDigits()+s.scale > s.precision:
				why = "it has too many digits"
			}
			if negative = d.Sign() < 0; why != "" {
				failures = append(failures, batch.Failure{Row: row, Field: s.path, Message: fmt.Sprintf("%v does not fit DECIMAL(%d,%d): %s", d, s.precision, s.scale, why)})
				continue
			}
		}
		if negative {
			hi, lo = negate(hi, lo)
		}
		if lows[i] = int64(lo); s.width == 16 && int64(hi) != lows[i]>>63 {
			for len(c.highs) < first+i {
				c.highs = append(c.highs, c.lows[len(c.highs)]>>63)
			}
			c.highs = append(c.highs, int64(hi))
		}
	}
	return failures
}

// high returns the upper half of a number.
func (c *shreds) high(i int) int64 {
	if i < len(c.highs) {
		return c.highs[i]
	}
	return c.lows[i] >> 63
}

// cutString splits the first string, with its length, from some text.
func cutString(text []byte) (entry, rest []byte) {
	end := 4 + int(binary.LittleEndian.Uint32(text))
	return text[:end], text[end:]
}
