package compile

import (
	"slices"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/xfr/ops"
	"github.com/weir/weir/xfr/vm"
)

// family groups the kinds that share a representation, and so need no more than ops.Fit between them.
type family uint8

const (
	texts family = iota
	numbers
	reals
	moments
	records
	vectors
)

func familyOf(t *dml.Type) family {
	return [...]family{
		dml.String: texts, dml.Void: texts, dml.Decimal: numbers, dml.Integer: numbers, dml.Real: reals,
		dml.Date: moments, dml.Datetime: moments, dml.Record: records, dml.Vector: vectors,
	}[t.Kind]
}

// describe names a type for a message.
func describe(t *dml.Type) string {
	switch {
	case t == nullType:
		return "NULL"
	case t.Kind == dml.Integer:
		return "an integer"
	}
	return "a " + vm.KindName(t.Kind)
}

// convertible reports whether values of one type can be assigned to another, as far as their kinds go.
func convertible(from, to *dml.Type) bool {
	a, b := familyOf(from), familyOf(to)
	switch {
	case from == nullType || a == b:
		return true
	case a >= records || b >= records || from.Kind == dml.Void || to.Kind == dml.Void:
		return false
	case a == moments && b != texts:
		return isNumeric(from, to)
	case b == moments && a != texts:
		return isNumeric(to, from)
	}
	return true
}

// isNumeric reports whether a date stands for a number: an integer counts days, and a decimal holds the date's digits.
func isNumeric(date, number *dml.Type) bool {
	if number.Kind == dml.Integer {
		return date.Kind == dml.Date
	}
	pattern := date.Pattern.String()
	return number.Kind == dml.Decimal && strings.Trim(pattern, "YMDH24ISN") == "" && !strings.Contains(pattern, "MMM")
}

// convert is assignment: the result has the given type and fits it. NULL stays NULL.
func (c *compiler) convert(v value, t *dml.Type) value { return c.assign(v, t, false) }

// assign is convert that, with cut, shortens text as an explicit cast does.
func (c *compiler) assign(v value, t *dml.Type, cut bool) value {
	switch {
	case v.unknown() || t == nil:
		return unknown
	case v.typ == nullType:
		null := c.null(t)
		null.null = v.null
		return null
	case !convertible(v.typ, t):
		c.cannotConvert(v.typ, t)
		return unknown
	case t.Kind == dml.Record:
		return c.toRecord(v, t)
	case t.Kind == dml.Vector:
		return c.toVector(v, t, cut)
	case v.typ == t || v.typ != ops.AnyInteger && dml.SameBytes(v.typ, t):
		v.typ = t
		return v
	}
	literal := v.literal
	if v = c.toFamily(v, t); holdsAll(t, v.typ) || v.boolean && t.Kind == dml.Integer && !t.HasScale {
		v = c.computed(v)
		v.typ = t
		return v
	}
	if v.typ.Kind != t.Kind && familyOf(t) == texts {
		v.reg = c.pack(v) // the string's character set counts
	}
	if t.HasScale || t.Kind == dml.Integer {
		v = c.forRounding(v, t.Scale)
	}
	v.literal = literal
	return c.conversion(ops.Fit(t, cut), t, v)
}

func (c *compiler) cannotConvert(from, to *dml.Type) {
	d := c.errorf(c.pos, "cannot convert %s to %s", describe(from), describe(to))
	if c.target != "" {
		d.Message += " for " + c.target
	}
	switch {
	case from.Kind == dml.Void || to.Kind == dml.Void:
		d.Hint = "use reinterpret_as to read bytes as another type"
	case familyOf(from) == moments && familyOf(to) == numbers || familyOf(from) == numbers && familyOf(to) == moments:
		d.Hint = `an integer counts a date's days since 1900, and a decimal holds the digits of a pattern such as date("YYYYMMDD")`
	}
}

// conversion applies an operation to one value. If that is a literal, a failure is a fault in the source.
func (c *compiler) conversion(f *vm.Func, t *dml.Type, v value) value {
	if v.literal && c.attempts == 0 {
		if _, failure := c.fold(f, t, []vm.Reg{v.reg}); failure != "" {
			c.errorf(c.pos, "%s", failure)
			return unknown
		}
	}
	return c.apply(f, t, v)
}

// holdsAll reports whether every value of one scalar type is, unchanged, a value of t.
func holdsAll(t, from *dml.Type) bool {
	if from == nil {
		return true
	}
	switch t.Kind {
	case dml.String:
		return from.Kind == dml.String && ops.IsUnbounded(t) && t.Charset == charset.UTF8
	case dml.Void:
		return from.Kind == dml.Void && t == dml.AnyVoid
	case dml.Decimal:
		places, known := from.Scale, from.HasScale || from.Kind == dml.Integer
		return familyOf(from) == numbers && ops.IsUnbounded(t) && (!t.HasScale || known && places <= t.Scale)
	case dml.Integer:
		return from.Kind == dml.Integer && t == ops.AnyInteger
	case dml.Real:
		return from.Kind == dml.Real && t.Extent.Fixed == 8 && t.Storage == dml.Binary
	case dml.Date:
		return from.Kind == dml.Date && holdsAnyDay(t)
	}
	return from.Kind == dml.Datetime && t == dml.ISOTime
}

func holdsAnyDay(t *dml.Type) bool {
	return t.Pattern.HasWholeDate() && strings.Contains(t.Pattern.String(), "YYYY")
}

// toFamily converts a scalar to the family of a convertible type, with no regard to that type's width or scale.
func (c *compiler) toFamily(v value, t *dml.Type) value {
	if v.unknown() {
		return v
	}
	from, to := familyOf(v.typ), familyOf(t)
	switch {
	case v.typ == nullType:
		return c.convert(v, t)
	case from == to:
		return v
	case to == texts:
		return c.apply(ops.Format(v.typ), dml.AnyString, v)
	case from == texts && to == reals:
		return c.conversion(ops.ParseReal(), dml.Real64, v)
	case from == texts && to == numbers:
		return c.conversion(ops.Parse(dml.AnyDecimal), dml.AnyDecimal, v)
	case from == texts:
		text := &dml.Type{Kind: t.Kind, Extent: dml.AnyString.Extent, Pattern: t.Pattern, Charset: charset.UTF8}
		return c.conversion(ops.Parse(text), text, v)
	case to == reals:
		return c.apply(ops.NumberToReal(), dml.Real64, v)
	case from == reals:
		return c.conversion(ops.RealToNumber(v.typ), dml.AnyDecimal, v)
	case t.Kind == dml.Integer:
		return c.days(v)
	case v.typ.Kind == dml.Integer:
		return c.dateOf(v)
	case from == numbers:
		return c.toFamily(c.apply(ops.Digits(t.Pattern.Width()), dml.AnyString, v), t)
	}
	return c.toFamily(c.toFamily(v, dml.AnyString), t)
}

// foundText converts a number or date that a file stores as characters to its text,
// whether it is valid or not. It returns any other value as it is.
func (c *compiler) foundText(v value) value {
	if !v.stored || !v.is(dml.Decimal, dml.Date, dml.Datetime) || v.typ.Storage != dml.Text && v.typ.Storage != dml.Zoned {
		return v
	}
	return c.apply(ops.FormatOrFound(v.typ), dml.AnyString, v)
}

// dateOf gives the date that an integer stands for.
func (c *compiler) dateOf(days value) value {
	epoch := value{typ: dml.ISODate, reg: c.constant(oneRow(dml.ISODate))}
	date := c.apply(ops.AddDays(dml.Date, 1), dml.ISODate, epoch, c.whole(days))
	if days.literal && c.attempts == 0 && c.constantOf(date) == nil {
		c.errorf(c.pos, "an integer counts days since 1900, and this many is outside the years 1 to 9999").Hint = "write the date in quotes"
		return unknown
	}
	return date
}

// days gives a date as the integer that stands for it.
func (c *compiler) days(date value) value {
	date = c.computed(date)
	return value{typ: dml.Int64, reg: c.view(vm.OpView, dml.Int64, date.reg), null: date.null}
}

// loosely converts a value to the family of a scalar type, and to its kind if that is a date or datetime.
func (c *compiler) loosely(v value, t *dml.Type) value {
	if !v.unknown() && !convertible(v.typ, t) {
		c.cannotConvert(v.typ, t)
		return unknown
	}
	if v = c.toFamily(v, t); !v.unknown() && v.typ.Kind != t.Kind && familyOf(t) != numbers {
		return c.convert(v, loosened(t))
	}
	return v
}

// whole converts a value to an integer that kernels can read from Ints.
func (c *compiler) whole(v value) value {
	if v = c.loosely(v, dml.Int64); v.unknown() || v.boolean {
		return v
	}
	return c.conversion(ops.Whole(), dml.Int64, v)
}

// loosened returns the type that holds every value of a kind.
func loosened(t *dml.Type) *dml.Type {
	switch t.Kind {
	case dml.Record:
		return t
	case dml.Vector:
		if t.Elem.Kind == dml.String && t.Elem != nullType {
			return dml.VectorOf(dml.AnyString)
		}
		return dml.VectorOf(t.Elem)
	case dml.Date:
		if holdsAnyDay(t) {
			return t
		}
	}
	return [...]*dml.Type{
		dml.String: dml.AnyString, dml.Void: dml.AnyVoid, dml.Decimal: dml.AnyDecimal, dml.Integer: ops.AnyInteger,
		dml.Real: dml.Real64, dml.Date: dml.ISODate, dml.Datetime: dml.ISOTime,
	}[t.Kind]
}

// storable gives a value a type that can be part of a record or a vector.
func (c *compiler) storable(v value) value {
	if v.typ == ops.AnyInteger {
		return c.convert(v, dml.Int64)
	}
	return v
}

func (c *compiler) toRecord(v value, t *dml.Type) value {
	if dml.SameBytes(v.typ, t) && nullsSuit(v, t) {
		v.typ = t
		return v
	}
	byName := func() value {
		present := c.record(v.typ, v.fields)
		return c.recordOf(t, []source{{pos: c.pos, value: func(*dml.Type) value { return present }}})
	}
	return c.whereDefined(v, t, byName)
}

// nullsSuit reports whether a record is NULL only in fields that can be.
func nullsSuit(v value, t *dml.Type) bool {
	for i, f := range t.Fields {
		field := v.fields[i]
		if field.null != never && nullnessOf(t, f) == never || f.Type.Kind == dml.Record && !nullsSuit(field, f.Type) {
			return false
		}
	}
	return true
}

func (c *compiler) toVector(v value, t *dml.Type, cut bool) value {
	if t.Extent.IsFixed() && (!v.typ.Extent.IsFixed() || v.typ.Extent.Fixed != t.Extent.Fixed) {
		c.check(ops.RequireLength(t.Extent.Fixed), v.reg)
	}
	from, to := v.typ.Elem, t.Elem
	switch {
	case from == nullType && to != nullType:
		return c.whereDefined(v, t, func() value { return c.emptyVector(t) })
	case dml.SameBytes(from, to):
	case familyOf(to) < records && holdsAll(to, from) && (!v.stored || to.Kind == dml.String):
	default:
		return c.whereDefined(v, t, func() value {
			return c.collect(t, func(add func(value)) {
				c.eachElement(v, func(elem value) { add(c.assign(elem, to, cut)) })
			})
		})
	}
	v.typ = t
	return v
}

// whereDefined computes a value for the rows where v is not NULL, and gives NULL for the rest.
func (c *compiler) whereDefined(v value, t *dml.Type, compute func() value) value {
	if v.null == never {
		return compute()
	}
	present, null := c.splitNull(v)
	return c.merge(t, c.arm(present, compute), arm{null, c.absent(v.null)})
}

// common returns a type that suits all the values, or nil.
func (c *compiler) common(values ...value) *dml.Type {
	if anyUnknown(values...) {
		return nil
	}
	t := nullType
	for _, v := range values {
		both := commonType(t, v.typ)
		if both == nil {
			c.errorf(c.pos, "%s and %s have no type in common", describe(t), describe(v.typ)).Hint = "cast one of them"
			return nil
		}
		t = both
	}
	return t
}

func commonType(a, b *dml.Type) *dml.Type {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a == nullType:
		return b
	case b == nullType || a == b:
		return a
	case a.Kind == dml.Vector:
		if elem := commonType(a.Elem, b.Elem); elem != nil {
			return dml.VectorOf(elem)
		}
		return nil
	case b != ops.AnyInteger && dml.SameBytes(a, b):
		return a
	case !convertible(a, b):
		return nil
	case a.Kind == dml.Record:
		return commonRecord(a, b)
	case familyOf(a) == numbers && familyOf(b) == numbers:
		return loosened(a)
	case a.Kind != b.Kind && familyOf(a) != moments && familyOf(b) == moments:
		return b // text and digits are read by the date's own pattern
	case a.Kind == dml.String && b.Kind == dml.Integer:
		return dml.AnyDecimal
	}
	return loosened(b)
}

func commonRecord(a, b *dml.Type) *dml.Type {
	if !slices.Equal(slices.Sorted(slices.Values(a.FieldNames())), slices.Sorted(slices.Values(b.FieldNames()))) {
		return nil
	}
	both := &dml.Type{Kind: dml.Record}
	for _, f := range a.Fields {
		other := b.Fields[b.FieldIndex(f.Name)]
		t := commonType(f.Type, other.Type)
		if t == nil {
			return nil
		}
		both.Fields = append(both.Fields, &dml.Field{Name: f.Name, Type: t, Flagged: f.Nullable() || other.Nullable()})
	}
	return both
}
