package compile

import (
	"strconv"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/ops"
)

// exprAs compiles an expression and converts it to a type, if one is given.
func (c *compiler) exprAs(e syntax.Expr, t *dml.Type) value {
	v := c.expr(e, t)
	if t == nil {
		return v
	}
	c.pos = e.Place()
	return c.convert(v, t)
}

// expr compiles an expression. If want is set, the result is about to be
// assigned to that type, which literals, choices and calls may then take on.
func (c *compiler) expr(e syntax.Expr, want *dml.Type) value {
	v := c.evaluate(e, want)
	if step := c.steps[e]; step != nil {
		return c.through(step, v)
	}
	return v
}

func (c *compiler) evaluate(e syntax.Expr, want *dml.Type) value {
	if c.pos = e.Place(); c.spent >= MaxCode {
		return unknown
	}
	switch e := e.(type) {
	case *syntax.Number:
		return written(c.number(e))
	case *syntax.String:
		return written(c.text(e.Value))
	case *syntax.Null:
		return c.absent(maybe)
	case *syntax.Ident:
		return c.ident(e)
	case *syntax.Field:
		return c.fieldExpr(e)
	case *syntax.Wildcard:
		if c.frame.wildcard == "" {
			c.errorf(e.Pos, "a wildcard can stand only in a rule whose target is one, as in `out.* :: in.*`")
			return unknown
		}
		return c.fieldNamed(c.expr(e.X, nil), c.frame.wildcard, e.Pos, e.X)
	case *syntax.Index:
		vector, index := c.expr(e.X, nil), c.expr(e.Index, nil)
		c.pos = e.Pos
		return c.element(vector, c.whole(index))
	case *syntax.Call:
		return c.callExpr(e, want)
	case *syntax.Unary:
		return c.unary(e)
	case *syntax.Binary:
		return c.binary(e)
	case *syntax.Cond:
		return c.choose(c.condition(e.Cond), want, c.later(e.Then, want), c.later(e.Else, want))
	case *syntax.SwitchExpr:
		return c.switchExpr(c.expr(e.Subject, nil), e.Cases, want)
	case *syntax.Cast:
		return c.cast(e)
	case *syntax.VectorLit:
		return c.vectorLiteral(e, want)
	case *syntax.RecordLit:
		return c.recordLiteral(e, want)
	case *syntax.ForExpr:
		return c.forExpr(e, want)
	case *syntax.BlockExpr:
		return c.blockExpr(e, want)
	case *syntax.Key:
		c.errorf(e.Pos, "a key can stand only as the argument of a function that takes one")
	default:
		c.errorf(e.Place(), "a type is not a value")
	}
	return unknown
}

// later returns a function that compiles an expression. One that is left out is NULL.
func (c *compiler) later(e syntax.Expr, want *dml.Type) func() value {
	return func() value {
		if e == nil {
			return c.absent(maybe)
		}
		return c.exprAs(e, want)
	}
}

func written(v value) value {
	v.literal = true
	return v
}

func (c *compiler) number(e *syntax.Number) value {
	if e.Real {
		x, err := strconv.ParseFloat(e.Text, 64)
		if err != nil {
			c.errorf(e.Pos, "%s is too large for a real", e.Text)
			return unknown
		}
		return c.intern("r"+e.Text, dml.Real64, func(column *batch.Column) { column.Reals[0] = x })
	}
	if n, err := strconv.ParseInt(e.Text, 10, 64); err == nil {
		return c.integer(n)
	}
	d, err := decimal.Parse(e.Text)
	if err != nil {
		c.errorf(e.Pos, "cannot hold the number %s: %v", e.Text, err)
		return unknown
	}
	return c.decimal(d)
}

// fieldNamed takes a field of the value of an expression.
func (c *compiler) fieldNamed(record value, name string, pos diag.Pos, of syntax.Expr) value {
	if record.is(dml.Record) {
		if path := record.typ.FieldPath(name); len(path) > 1 {
			record = record.field(path[0])
		}
	}
	i := c.fieldIndex(record, name, pos, of)
	if i < 0 {
		return unknown
	}
	return record.field(i)
}

func (c *compiler) fieldIndex(record value, name string, pos diag.Pos, of syntax.Expr) int {
	if record.unknown() {
		return -1
	}
	if !record.is(dml.Record) {
		c.errorf(pos, "%s is %s, which has no fields", syntax.FormatExpr(of), describe(record.typ))
		return -1
	}
	i := record.typ.FieldIndex(name)
	if i < 0 {
		d := c.errorf(pos, "%s has no field %s", syntax.FormatExpr(of), name)
		if d.Hint = diag.Suggest(name, record.typ.FieldNames()); functionField(record, name) != nil {
			d.Hint = "it is a function field: write " + name + "()"
		}
	}
	return i
}

// resolve returns the type that is written, or nil.
func (c *compiler) resolve(t *syntax.Type) *dml.Type {
	resolved, ok := c.lib.types[t]
	if !ok {
		var err error
		if resolved, err = c.frame.scope.Resolve(t); err != nil {
			c.faults.Add(t.Pos, err)
			return nil
		}
		c.lib.types[t] = resolved
	}
	return resolved
}

func (c *compiler) cast(e *syntax.Cast) value {
	t := c.resolve(e.Type)
	want := targetFor(e.X, t)
	if t != nil && t.Kind == dml.Record {
		want = t
	}
	v := c.expr(e.X, want)
	if c.pos = e.Pos; t != nil && t.Kind == dml.String {
		v = c.foundText(v)
	}
	v = c.assign(v, t, true)
	v.literal = false
	return v
}

// targetFor returns t if the expression has no type but that of its target, and else nil.
func targetFor(e syntax.Expr, t *dml.Type) *dml.Type {
	if call, ok := e.(*syntax.Call); ok && (strings.HasPrefix(call.Name, "allocate") || call.Name == "random_value") {
		return t
	}
	return nil
}

// choose gives one value where a condition is true, another where it is false, and NULL where it is NULL.
func (c *compiler) choose(cond value, t *dml.Type, then, otherwise func() value) value {
	pos := c.pos
	yes, no := c.split(cond)
	arms := []arm{c.arm(yes, then), c.arm(no, otherwise)}
	if cond.null != never {
		_, null := c.splitNull(cond)
		arms = append(arms, arm{null, c.absent(cond.null)})
	}
	c.pos = pos
	return c.merge(t, arms...)
}

// matches compares the subject of a switch with the values of one case.
func (c *compiler) matches(subject value, values []syntax.Expr) value {
	v := c.expr(values[0], nil)
	same := c.compare("==", subject, v)
	if len(values) == 1 {
		return same
	}
	return c.logical("||", same, func() value { return c.matches(subject, values[1:]) })
}

// nextCase returns the first case that has values, and the others. With none it returns the default, or nil.
func nextCase(cases []*syntax.Case) (*syntax.Case, []*syntax.Case) {
	switch {
	case len(cases) == 0:
		return nil, nil
	case len(cases) > 1 && len(cases[0].Values) == 0 && len(cases[1].Values) > 0:
		return cases[1], append([]*syntax.Case{cases[0]}, cases[2:]...)
	}
	return cases[0], cases[1:]
}

func (c *compiler) switchExpr(subject value, cases []*syntax.Case, want *dml.Type) value {
	first, rest := nextCase(cases)
	switch {
	case first == nil:
		return c.absent(maybe)
	case len(first.Values) == 0:
		return c.exprAs(first.Result, want)
	}
	return c.choose(c.matches(subject, first.Values), want, c.later(first.Result, want),
		func() value { return c.switchExpr(subject, rest, want) })
}

func (c *compiler) blockExpr(e *syntax.BlockExpr, want *dml.Type) (v value) {
	f := c.frame
	labels, outer := f.labels, f.inExpression
	f.labels, f.inExpression = nil, true
	c.scoped(func() {
		c.statements(e.Body)
		v = c.later(e.Value, want)()
	})
	f.labels, f.inExpression = labels, outer
	return v
}

func (c *compiler) recordLiteral(e *syntax.RecordLit, want *dml.Type) value {
	var sources []source
	for _, f := range e.Fields {
		sources = append(sources, source{pos: f.Pos, path: []string{f.Name}, expr: f.Value,
			value: func(t *dml.Type) value { return c.expr(f.Value, t) }})
	}
	if want != nil && want.Kind != dml.Record {
		want = nil
	}
	return c.recordOf(want, sources)
}

const nullElement = "a vector cannot hold NULL"

func elementOf(want *dml.Type) *dml.Type {
	if want == nil {
		return nil
	}
	return want.Elem
}

func (c *compiler) emptyVector(t *dml.Type) value {
	return value{typ: t, reg: c.constant(oneRow(t))}
}

func (c *compiler) vectorLiteral(e *syntax.VectorLit, want *dml.Type) value {
	elem := elementOf(want)
	elems := make([]value, len(e.Elems))
	for i, x := range e.Elems {
		elems[i] = c.storable(c.exprAs(x, elem))
	}
	if c.pos = e.Pos; elem == nil {
		elem = c.common(elems...)
	}
	return c.vectorOf(elem, 1, elems...)
}

// vectorOf makes a vector of values, each repeated.
func (c *compiler) vectorOf(elem *dml.Type, copies int, elems ...value) value {
	if elem == nil {
		return unknown
	}
	if elem == ops.AnyInteger {
		elem = dml.Int64
	}
	if len(elems)*copies == 0 {
		return c.emptyVector(dml.VectorOf(elem))
	}
	stored := false
	for i, v := range elems {
		if v = c.required(c.convert(v, elem), nullElement); v.unknown() {
			return unknown
		}
		elems[i], stored = value{typ: elem, reg: c.pack(v)}, stored || isStored(v)
	}
	vector := c.apply(ops.MakeVector(copies), dml.VectorOf(elem), elems...)
	vector.stored = stored
	return vector
}

func isStored(v value) bool {
	for _, part := range v.parts() {
		if part.stored {
			return true
		}
	}
	return false
}

// isVector reports a fault unless a value is a vector or unknown.
func (c *compiler) isVector(v value) bool {
	if !v.unknown() && !v.is(dml.Vector) {
		c.errorf(c.pos, "expected a vector, found %s", describe(v.typ))
	}
	return v.is(dml.Vector)
}

func (c *compiler) element(vector, index value) value {
	if !c.isVector(vector) || index.unknown() {
		return unknown
	}
	elem := c.apply(ops.Index(), vector.typ.Elem, vector, index)
	// Some built-in functions do put NULL in a vector.
	return c.unpack(elem.reg, elem.typ, max(elem.null, unlikely), vector.stored)
}
