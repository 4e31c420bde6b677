package compile

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/ops"
)

// filling is what goes in an allocated value.
type filling string

// The fillings, by the names of their functions.
const (
	withDefaults filling = "allocate_with_defaults"
	withNulls    filling = "allocate_with_nulls"
	atRandom     filling = "random_value"
)

func (c *compiler) allocateCall(call *syntax.Call, want *dml.Type) value {
	if want != nil {
		return c.allocate(want, filling(call.Name))
	}
	if c.purpose != forChecking {
		c.errorf(call.Pos, "%s takes the type of its target, and there is none here", call.Name).Hint = "put a cast before it"
	}
	return unknown
}

func (c *compiler) allocate(t *dml.Type, fill filling) value {
	switch {
	case t.Kind == dml.Record:
		fields := make([]value, len(t.Fields))
		for i, f := range t.Fields {
			switch {
			case t.Union && i > 0, fill == withNulls && f.Nullable(), fill == withDefaults && f.Default == nil && (f.Flagged || f.Marker != nil):
				fields[i] = c.null(f.Type)
			case f.Default != nil && (fill == withDefaults || f.IsNewline()):
				fields[i] = c.defaultOf(f)
			default:
				fields[i] = c.allocate(f.Type, fill)
			}
		}
		return c.record(t, fields)
	case t.Kind == dml.Vector && t.Extent.IsFixed():
		if t.Extent.Fixed > ops.MaxVectorLength {
			c.errorf(c.pos, "a vector of %d elements passes the limit of %d", t.Extent.Fixed, ops.MaxVectorLength)
			return unknown
		}
		return c.convert(c.vectorOf(t.Elem, t.Extent.Fixed, c.allocate(t.Elem, fill)), t)
	case t.Kind == dml.Vector:
		return c.emptyVector(t)
	case fill == atRandom:
		return c.random(t)
	}
	zero := oneRow(loosened(t))
	if familyOf(t) == moments && t.Pattern.Century() != 0 {
		if zero.Ints[0] = datetime.Days(t.Pattern.Century(), 1, 1); t.Kind == dml.Datetime {
			zero.Ints[0] *= datetime.MicrosPerDay
		}
	}
	if t.Kind == dml.Void && t.Extent.IsFixed() {
		zero.Strs[0] = string(make([]byte, t.Extent.Fixed))
	}
	return c.convert(value{typ: zero.Type, reg: c.constant(zero)}, t)
}

// random returns a scalar that is small enough for its type.
func (c *compiler) random(t *dml.Type) value {
	const letters, mostDigits, days = 8, 9, 36500
	draw := func(as *dml.Type, limit int64) value { return value{typ: as, reg: c.run(ops.Random(limit), as)} }
	switch familyOf(t) {
	case texts:
		return c.assign(draw(dml.AnyString, int64(max(letters, t.Extent.Fixed))), t, true)
	case moments:
		return c.convert(c.arithmetic("+", c.allocate(t, withDefaults), draw(dml.Int64, days/2)), t)
	}
	digits := mostDigits
	switch {
	case t.Kind == dml.Integer:
		digits = 2 * t.Extent.Fixed
	case t.Digits > 0:
		digits = t.Digits - t.Scale
	case t.Extent.IsFixed() && t.Kind == dml.Decimal:
		digits = t.Extent.Fixed - t.Scale - len("-.")
	case t.MaxLength > 0:
		digits = t.MaxLength - t.Scale - len("-.")
	}
	limit := int64(1)
	for range min(digits, mostDigits) {
		limit *= 10
	}
	return c.convert(draw(dml.Int64, limit), t)
}
