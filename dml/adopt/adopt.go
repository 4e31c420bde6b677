// Package adopt brings values from files that have types of their own, such
// as Parquet and JSON, into the fields of a format. It is reading, not
// assignment: a value that would have to be rounded or cut is a failure.
package adopt

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/dml/scalar"
)

// Scalar fills columns of one scalar type. Each worker needs its own.
// Its methods append failures in no particular order.
type Scalar struct {
	to *dml.Type
	// parsed holds values of the same family as the type, with no width or scale.
	parsed    *batch.Column
	reader    *scalar.Reader
	cells     []string
	bad, good []int32
}

// NewScalar returns a Scalar for a type.
func NewScalar(to *dml.Type) *Scalar {
	loose := &dml.Type{Kind: family(to), Extent: dml.AnyString.Extent, Charset: charset.UTF8}
	switch loose.Kind {
	case dml.Decimal:
		loose.AllowExponent = true
	case dml.Date:
		loose.Kind, loose.Pattern = dml.Datetime, to.Pattern
		if to.Kind == dml.Date {
			loose.Kind = dml.Date
		}
	case dml.Real:
		loose = dml.Real64
	}
	return &Scalar{to: to, parsed: batch.NewColumn(loose), reader: scalar.NewReader(&dml.Field{Type: loose})}
}

// family returns one kind for all those that scalar.Fit converts between.
func family(t *dml.Type) dml.Kind {
	switch t.Kind {
	case dml.Void:
		return dml.String
	case dml.Integer:
		return dml.Decimal
	case dml.Datetime:
		return dml.Date
	}
	return t.Kind
}

// Possible reports whether any value of one scalar type could suit another.
func Possible(from, to *dml.Type) bool {
	return from.Kind == dml.Void && family(to) == dml.String ||
		from.Kind != dml.Void && (family(to) != dml.Date || from.Kind != dml.Real) && (family(from) != dml.Date || to.Kind != dml.Real)
}

// Unchanged reports whether every value of one scalar type is, as it stands in a column, a value of another.
func Unchanged(from, to *dml.Type) bool {
	open := to.Storage == dml.Text && to.Extent.Delimiter != "" && to.MaxLength == 0
	switch {
	case from.Kind == dml.Integer && to.Kind == dml.Integer:
		return from.Unsigned == to.Unsigned && from.Extent.Fixed <= to.Extent.Fixed
	case from.Kind == dml.Real:
		return to.Kind == dml.Real && to.Storage == dml.Binary && from.Extent.Fixed <= to.Extent.Fixed
	case family(from) == dml.Decimal:
		scaled := !to.HasScale || (from.HasScale || from.Kind == dml.Integer) && from.Scale == to.Scale
		return to.Kind == dml.Decimal && open && !to.Unsigned && to.Picture == "" && scaled
	case family(from) == dml.Date:
		return from.Kind == to.Kind && from.Pattern.String() == to.Pattern.String()
	}
	return from.Kind == to.Kind && (open && to.Charset == charset.UTF8 || dml.Equal(from, to))
}

// FromColumn resets dst to n rows, and fills the selected ones from src, where they are all Present.
func (s *Scalar) FromColumn(dst, src *batch.Column, n int, sel []int32, arena *batch.Arena, failures []batch.Failure) []batch.Failure {
	if family(src.Type) == family(s.to) {
		return s.fit(dst, src, n, sel, arena, failures)
	}
	cells := src.Strs
	if !src.IsText() {
		s.cells = batch.Sized(s.cells, n)
		for _, row := range sel {
			s.cells[row] = arena.Keep(render.Bare(arena.Room(64), src, row))
		}
		cells = s.cells
	}
	return s.FromText(dst, cells, n, sel, arena, failures)
}

// FromText is FromColumn for UTF-8 text: plain numbers, and dates in the type's own pattern or as in ISO 8601.
func (s *Scalar) FromText(dst *batch.Column, cells []string, n int, sel []int32, arena *batch.Arena, failures []batch.Failure) []batch.Failure {
	first := len(failures)
	fail := func(row int32, why string) { failures = append(failures, batch.Failure{Row: row, Message: why}) }
	if s.to.Kind == dml.Real {
		s.parsed.Reset(n)
		for _, row := range sel {
			var err error
			if s.parsed.Reals[row], err = strconv.ParseFloat(cells[row], 64); err != nil || strings.ContainsAny(cells[row], "xX_") {
				fail(row, fmt.Sprintf("%.60q is not a valid %v", cells[row], s.to))
			}
		}
	} else {
		s.bad = s.reader.Read(s.parsed, n, sel, cells, scalar.ReadOptions{Use: batch.Value, KnownUTF8: true}, arena, s.bad[:0])
		for _, row := range s.bad {
			if family(s.to) != dml.Date || !s.readISO(row, cells[row]) {
				fail(row, strings.Replace(s.reader.Explain(cells[row]), s.parsed.Type.String(), s.to.String(), 1))
			}
		}
	}
	if len(failures) > first {
		s.good = batch.Without(s.good[:0], sel, failures[first:])
		sel = s.good
	}
	return s.fit(dst, s.parsed, n, sel, arena, failures)
}

func (s *Scalar) readISO(row int32, text string) bool {
	micros, ok := ParseISO(text)
	if s.to.Kind == dml.Date {
		micros, ok = micros/datetime.MicrosPerDay, ok && micros%datetime.MicrosPerDay == 0
	}
	s.parsed.Ints[row] = micros
	return ok
}

func (s *Scalar) fit(dst, src *batch.Column, n int, sel []int32, arena *batch.Arena, failures []batch.Failure) []batch.Failure {
	first := len(failures)
	failures = scalar.Fit(dst, src, n, sel, false, arena, failures)
	if len(failures) > first {
		sel = batch.Without(nil, sel, failures[first:])
	}
	lost := func(row int32, what string) {
		value := raw.String(render.Text(nil, src, row))
		failures = append(failures, batch.Failure{Row: row, Message: fmt.Sprintf("%s does not fit %v: %s", value, s.to, what)})
	}
	switch {
	case dst.IsNumber() && (src.Wide || dst.Wide || src.Scale > dst.Scale || s.to.Scale < 0):
		for _, row := range sel {
			if !sameNumber(dst, src, row) {
				lost(row, "it has more decimal places")
			}
		}
	case family(s.to) == dml.Date:
		from, to := scalar.MicrosPerUnit(src.Type), scalar.MicrosPerUnit(s.to)
		for _, row := range sel {
			if src.Ints[row]*from != dst.Ints[row]*to {
				lost(row, "the pattern has no place for part of it")
			}
		}
	}
	return failures
}

func sameNumber(dst, src *batch.Column, row int32) bool {
	if !src.Wide && !dst.Wide && src.Scale > dst.Scale && dst.Type.Scale >= 0 {
		return dst.Ints[row]*decimal.Pow10[src.Scale-dst.Scale] == src.Ints[row]
	}
	return dst.Decimal(row).Cmp(src.Decimal(row)) == 0
}
