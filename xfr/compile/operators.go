package compile

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/ops"
	"github.com/weir/weir/xfr/vm"
)

func (c *compiler) unary(e *syntax.Unary) value {
	x := c.expr(e.X, nil)
	c.pos = e.Pos
	switch e.Op {
	case "!":
		return c.not(c.truth(x))
	case "~":
		return c.apply(ops.Bitwise("^"), dml.Int64, c.whole(x), c.integer(-1))
	}
	sign := int64(1)
	if e.Op == "-" {
		sign = -1
	}
	v := c.arithmetic("*", x, c.integer(sign))
	v.literal = x.literal
	return v
}

func (c *compiler) binary(e *syntax.Binary) value {
	if e.Op == "&&" || e.Op == "||" {
		return c.logical(e.Op, c.condition(e.X), func() value { return c.condition(e.Y) })
	}
	x := c.expr(e.X, nil)
	y := c.expr(e.Y, c.membersFor(e, x))
	c.pos = e.Pos
	switch e.Op {
	case "member":
		return c.member(x, y)
	case "&", "|", "^", "<<", ">>":
		return c.apply(ops.Bitwise(e.Op), dml.Int64, c.whole(x), c.whole(y))
	case "+", "-", "*", "/", "%":
		return c.arithmetic(e.Op, x, y)
	}
	return c.compare(e.Op, x, y)
}

// condition compiles an expression to 0, 1 or NULL.
func (c *compiler) condition(e syntax.Expr) value {
	v := c.expr(e, nil)
	c.pos = e.Place()
	return c.truth(v)
}

func (c *compiler) truth(v value) value {
	switch {
	case v.unknown() || v.boolean:
		return v
	case v.typ == nullType:
		return c.convert(v, dml.Int64)
	case !v.is(dml.Integer, dml.Decimal, dml.Real):
		c.errorf(c.pos, "a condition must be a number, and this is %s", describe(v.typ)).Hint = "compare it with something"
		return unknown
	}
	return c.compare("!=", v, c.integer(0))
}

func (c *compiler) not(cond value) value { return c.compare("==", cond, c.integer(0)) }

// logical compiles && or ||. The second condition runs only on the rows that the first leaves open.
func (c *compiler) logical(op string, first value, second func() value) value {
	if known := c.constantOf(first); known != nil {
		if !known.IsNull(0) && (known.Ints[0] == 1) == (op == "&&") {
			return second()
		}
		c.discard(func() { second() })
		return first
	}
	open, other := c.split(first)
	if op == "||" {
		open = other
	}
	rest := c.arm(open, second)
	if anyUnknown(first, rest.value) {
		return unknown
	}
	result := c.copyOf(first)
	c.under(open, func() { result = c.move(result, rest.value) })
	result.typ, result.boolean = dml.Int64, true
	return result
}

func (c *compiler) compare(op string, x, y value) value {
	if anyUnknown(x, y) {
		return unknown
	}
	t := commonType(x.typ, y.typ)
	switch {
	case t == nil:
		c.errorf(c.pos, "cannot compare %s with %s", describe(x.typ), describe(y.typ))
		return unknown
	case x.typ == nullType && x.null == maybe || y.typ == nullType && y.null == maybe:
		return c.null(dml.Int64)
	}
	v := c.apply(ops.Compare(op, t.Kind), dml.Int64, c.comparable(x, t), c.comparable(y, t))
	v.boolean = true
	return v
}

// comparable converts a value, without loss, so that it can be compared with one of a type.
func (c *compiler) comparable(v value, t *dml.Type) value {
	if familyOf(t) < records {
		return c.loosely(v, t)
	}
	if v = c.convert(v, t); v.unknown() {
		return v
	}
	return value{typ: t, reg: c.pack(v), null: v.null}
}

// membersFor returns the type for a list of literals that x is sought in, so that they are converted only once.
func (c *compiler) membersFor(e *syntax.Binary, x value) *dml.Type {
	if _, listed := e.Y.(*syntax.VectorLit); e.Op == "member" && listed && x.is(dml.Date, dml.Datetime) {
		return dml.VectorOf(x.typ)
	}
	return nil
}

func (c *compiler) member(x, vector value) value {
	if !c.isVector(vector) || x.unknown() {
		return unknown
	}
	elem := vector.typ.Elem
	t := commonType(x.typ, elem)
	if t == nil {
		c.errorf(c.pos, "cannot look for %s in a vector whose elements are each %s", describe(x.typ), describe(elem))
		return unknown
	}
	if elem == nullType || elem.Kind != t.Kind && (familyOf(t) != numbers || familyOf(elem) != numbers) || familyOf(t) >= records {
		vector = c.convert(vector, dml.VectorOf(t))
	}
	v := c.apply(ops.Member(), dml.Int64, c.comparable(x, t), vector)
	v.boolean = true
	return v
}

func (c *compiler) arithmetic(op string, x, y value) value {
	switch {
	case anyUnknown(x, y):
		return unknown
	case x.typ == nullType || y.typ == nullType:
		return c.absent(max(x.null, y.null))
	case x.is(dml.Date, dml.Datetime) || y.is(dml.Date, dml.Datetime):
		return c.dateArithmetic(op, x, y)
	case op == "+" && x.is(dml.String) && y.is(dml.String):
		return c.apply(ops.Concat(), dml.AnyString, x, y)
	case op == "+" && (x.is(dml.String) || y.is(dml.String)):
		c.cannotCompute(op, x, y, `cast one side: (string("")) to join them, or (decimal("")) to add them`)
		return unknown
	case x.is(dml.Void, dml.Record, dml.Vector) || y.is(dml.Void, dml.Record, dml.Vector):
		c.cannotCompute(op, x, y, "")
		return unknown
	case x.is(dml.Real) || y.is(dml.Real):
		return c.apply(ops.Floating(op), dml.Real64, c.toFamily(x, dml.Real64), c.toFamily(y, dml.Real64))
	case x.is(dml.Integer) && y.is(dml.Integer) && op == "/":
		return c.apply(ops.Quotient(), ops.AnyInteger, x, y)
	case x.is(dml.Integer) && y.is(dml.Integer):
		return c.apply(ops.Exact(op), ops.AnyInteger, x, y)
	}
	x, y = c.toFamily(x, dml.AnyDecimal), c.toFamily(y, dml.AnyDecimal)
	if op == "/" && !anyUnknown(x, y) {
		return c.divide(x, y)
	}
	return c.apply(ops.Exact(op), dml.AnyDecimal, x, y)
}

func (c *compiler) divide(x, y value) value {
	if inverse, ok := c.exactInverse(y); ok {
		return c.apply(ops.Exact("*"), dml.AnyDecimal, x, inverse)
	}
	c.check(ops.Divisible(), x.reg, y.reg)
	quotient := c.apply(ops.Exact("/"), dml.AnyDecimal, x, y)
	c.quotients[quotient.reg] = [2]vm.Reg{x.reg, y.reg}
	return quotient
}

// forRounding prepares a number that is about to be rounded. A quotient is then computed to those places only.
func (c *compiler) forRounding(v value, places int) value {
	operands, ok := c.quotients[v.reg]
	if !ok || places < 0 || places > decimal.MaxNarrowScale {
		return v
	}
	v.reg = c.call(ops.RoundedQuotient(places), dml.AnyDecimal, operands[:]...)
	return v
}

// exactInverse returns 1/v for a constant such as 2 or 100, since multiplying is far quicker than dividing.
func (c *compiler) exactInverse(v value) (value, bool) {
	const fewPlaces = 9
	divisor := c.constantOf(v)
	if divisor == nil || divisor.IsNull(0) {
		return unknown, false
	}
	one := decimal.New(1, 0)
	inverse, err := one.Quo(divisor.Decimal(0))
	if err != nil || inverse.Places() > fewPlaces || inverse.IntegerDigits() > fewPlaces || divisor.Decimal(0).Places() > fewPlaces {
		return unknown, false
	}
	product, err := inverse.Mul(divisor.Decimal(0))
	return c.decimal(inverse), err == nil && product.Cmp(one) == 0
}

func (c *compiler) cannotCompute(op string, x, y value, hint string) {
	c.errorf(c.pos, "cannot compute %s %s %s", describe(x.typ), op, describe(y.typ)).Hint = hint
}

func (c *compiler) dateArithmetic(op string, x, y value) value {
	if op == "+" && x.is(dml.Integer, dml.Decimal) {
		x, y = y, x
	}
	switch {
	case (op == "+" || op == "-") && x.is(dml.Date, dml.Datetime) && y.is(dml.Integer, dml.Decimal):
		sign, t := int64(1), x.typ
		if op == "-" {
			sign = -1
		}
		if !holdsAnyDay(t) {
			t = loosened(t)
		}
		return c.apply(ops.AddDays(t.Kind, sign), t, x, c.whole(y))
	case op == "-" && x.is(dml.Date) && y.is(dml.Date, dml.String):
		return c.apply(ops.Exact(op), dml.Int64, x, c.toFamily(y, x.typ))
	case op == "-" && x.is(dml.Integer, dml.String) && y.is(dml.Date):
		return c.apply(ops.Exact(op), dml.Int64, c.toFamily(x, y.typ), y)
	case op == "-" && (x.is(dml.Datetime) || y.is(dml.Datetime)):
		c.cannotCompute(op, x, y, "use datetime_difference_days, or another of its family, to say in what unit")
	default:
		c.cannotCompute(op, x, y, "a date takes + and - a number of days, and - another date")
	}
	return unknown
}
