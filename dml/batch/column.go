// Package batch holds records in memory, a column at a time.
//
// Rows never move inside a batch. A selection, an ascending list of row
// numbers, says which rows count; the others hold garbage that nothing may
// look into. Strings point into the input or an Arena and last only until the
// batch's producer makes its next one: whatever keeps a value copies it.
package batch

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
)

// Mark says whether a row holds a value.
type Mark uint8

// The marks. Invalid is a value whose check was put off until it is used: its
// bytes are in Strs.
const (
	Present Mark = iota
	Null
	Invalid
)

// Column holds one value for each row. Its type's kind picks the slice:
//
//	String            Strs, as UTF-8, with any padding
//	Void              Strs, as bytes
//	Decimal, Integer  Ints, in units of 10^-Scale; or Decimals, if Wide
//	Real              Reals
//	Date              Ints: days since 1900-01-01
//	Datetime          Ints: microseconds since then
//	Record            Fields; where a record is NULL, so are its fields
//	Vector            Vectors
//
// Scale and Wide describe this batch only, and no result may depend on them.
type Column struct {
	Type *dml.Type

	Ints     []int64
	Scale    int // 0 to decimal.MaxNarrowScale
	Wide     bool
	Decimals []decimal.Decimal
	Reals    []float64
	Strs     []string
	Fields   []*Column // nil for a field that nothing downstream needs
	Vectors  []Vector

	// Spelled is set when Strs holds the bytes that a number or date had in
	// its file, less the delimiter. An empty string there means a computed value.
	Spelled bool
	// Marked is set when Marks counts. Otherwise every row is Present.
	Marked bool
	Marks  []Mark
	// Const is set when every row holds the same value, in every batch.
	Const bool

	rows int
}

// Vector is a range of rows in a column of elements.
type Vector struct {
	Elems      *Column
	Start, Len int32
	// Cap is the room reserved at Start. It is not zero only while a single
	// variable holds the vector, which may then change it in place.
	Cap int32
}

// NewColumn returns an empty column, with a column for each field of a record.
func NewColumn(t *dml.Type) *Column {
	c := &Column{Type: t}
	for _, f := range t.Fields {
		c.Fields = append(c.Fields, NewColumn(f.Type))
	}
	return c
}

// Rows returns the number of rows that the column has room for.
func (c *Column) Rows() int { return c.rows }

// IsNumber reports whether the column holds decimals or integers.
func (c *Column) IsNumber() bool { return c.Type.Kind == dml.Decimal || c.Type.Kind == dml.Integer }

// IsText reports whether Strs holds the column's values.
func (c *Column) IsText() bool { return c.Type.Kind == dml.String || c.Type.Kind == dml.Void }

// Reset readies n rows for a routine that then writes every row it selects.
// The column becomes narrow, of scale 0, unmarked and unspelled.
func (c *Column) Reset(n int) {
	c.Scale, c.Wide, c.Spelled, c.Marked = 0, false, false, false
	if n != c.rows {
		c.resize(n)
	}
	for _, f := range c.Fields {
		if f != nil {
			f.Reset(n)
		}
	}
}

// Clear is Reset for a column that is filled in several steps. It also sets
// every row to zero, so that garbage does not force a wide column on rescaling.
func (c *Column) Clear(n int) {
	c.rows = 0
	c.Scale, c.Wide, c.Spelled, c.Marked = 0, false, false, false
	for _, f := range c.Fields {
		if f != nil {
			f.Clear(0)
		}
	}
	c.resize(0)
	c.Grow(n)
}

// Grow extends the column to at least n rows. New rows are Present and zero.
func (c *Column) Grow(n int) {
	old := c.rows
	if n <= old {
		return
	}
	c.resize(n)
	clearFrom(c.Ints, old)
	clearFrom(c.Reals, old)
	clearFrom(c.Vectors, old)
	clearFrom(c.Strs, old)
	clearFrom(c.Decimals, old)
	clearFrom(c.Marks, old)
	for _, f := range c.Fields {
		if f != nil {
			f.Grow(n)
		}
	}
}

func clearFrom[T any](s []T, from int) { clear(s[min(from, len(s)):]) }

func (c *Column) resize(n int) {
	c.rows = n
	switch c.Type.Kind {
	case dml.String, dml.Void:
		c.Strs = Sized(c.Strs, n)
	case dml.Real:
		c.Reals = Sized(c.Reals, n)
	case dml.Vector:
		c.Vectors = Sized(c.Vectors, n)
	case dml.Record:
	default:
		c.Ints = Sized(c.Ints, n)
	}
	if c.Spelled {
		c.Strs = Sized(c.Strs, n)
	}
	if c.Wide {
		c.Decimals = Sized(c.Decimals, n)
	}
	if c.Marked {
		c.Marks = Sized(c.Marks, n)
	}
}

// Sized returns s with length n, keeping its contents and reusing its room.
func Sized[T any](s []T, n int) []T {
	if n > cap(s) {
		grown := raw.Make[T](n, max(n, 2*cap(s)))
		copy(grown, s[:cap(s)])
		return grown
	}
	return s[:n]
}

// Mark returns a row's mark.
func (c *Column) Mark(row int32) Mark {
	if c.Marked {
		return c.Marks[row]
	}
	return Present
}

// IsNull reports whether a row is NULL.
func (c *Column) IsNull(row int32) bool { return c.Marked && c.Marks[row] == Null }

// UseMarks makes Marks count, with every row Present if it did not before.
func (c *Column) UseMarks() {
	if !c.Marked {
		c.Marked, c.Marks = true, Sized(c.Marks, c.rows)
		clear(c.Marks)
	}
}

// UseSpellings makes Strs count, with no row spelled if it did not before.
func (c *Column) UseSpellings() {
	if !c.Spelled && !c.IsText() {
		c.Spelled, c.Strs = true, Sized(c.Strs, c.rows)
		clear(c.Strs)
	}
}

// SetNull makes a row NULL, and with it every field of a record.
func (c *Column) SetNull(row int32) {
	c.UseMarks()
	c.Marks[row] = Null
	for _, f := range c.Fields {
		if f != nil {
			f.SetNull(row)
		}
	}
}

// SetInvalid records the bytes of a scalar that does not suit its type.
func (c *Column) SetInvalid(row int32, bytes string) {
	c.UseMarks()
	c.UseSpellings()
	c.Marks[row], c.Strs[row] = Invalid, bytes
}

// Present appends to dst the selected rows that hold a value. With no marks it returns sel itself.
func (c *Column) Present(dst, sel []int32) []int32 {
	if !c.Marked {
		return sel
	}
	n := len(dst)
	dst = Sized(dst, n+len(sel))
	for _, row := range sel {
		dst[n] = row
		if c.Marks[row] == Present {
			n++
		}
	}
	return dst[:n]
}
