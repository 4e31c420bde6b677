package compile

import (
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/builtin"
	"github.com/weir/weir/xfr/ops"
	"github.com/weir/weir/xfr/vm"
)

// builtinArguments returns an expression for each argument, with defaults filled in.
func (c *compiler) builtinArguments(call *syntax.Call, f *builtin.Function) ([]syntax.Expr, bool) {
	s := signature{variadic: f.Variadic}
	for _, p := range f.Params {
		s.names, s.optional = append(s.names, p.Name), append(s.optional, p.Optional || p.Default != "")
	}
	args, ok := c.arrange(call, s)
	if !ok {
		return nil, false
	}
	for i, p := range f.Params {
		if args[i] == nil && p.Default != "" {
			var err error
			args[i], err = syntax.ParseExpr(&diag.Source{Name: f.Name, Text: p.Default})
			c.faults.Add(call.Pos, err)
		}
	}
	for len(args) > 0 && args[len(args)-1] == nil {
		args = args[:len(args)-1]
	}
	if gap := slices.Index(args, nil); gap >= 0 {
		c.errorf(call.Pos, "this call of %s lacks the argument %s", call.Name, f.Params[gap].Name)
		return nil, false
	}
	return args, true
}

// operand is an argument of a built-in function.
type operand struct {
	value
	class builtin.Class
	expr  syntax.Expr
}

func (c *compiler) callBuiltin(call *syntax.Call, f *builtin.Function) value {
	exprs, ok := c.builtinArguments(call, f)
	operands := make([]operand, len(exprs))
	for i, e := range exprs {
		o := operand{class: f.Params[min(i, len(f.Params)-1)].Class, expr: e}
		if o.class != builtin.KeySpec {
			v := c.expr(e, nil)
			c.pos = e.Place()
			o.value = c.toClass(v, o.class)
			ok = ok && !o.unknown()
		}
		operands[i] = o
	}
	if c.pos = call.Pos; !ok || !c.unifySame(operands) || !c.unifyElements(operands) {
		return unknown
	}
	if f.Name == "decimal_round" {
		if places := c.constantOf(operands[1].value); places != nil && !places.IsNull(0) {
			operands[0].value = c.forRounding(operands[0].value, int(places.Ints[0]))
		}
	}
	name, null, stored := f.Name, never, false
	args := make([]builtin.Arg, len(operands))
	var regs []vm.Reg
	for i, o := range operands {
		if o.class == builtin.KeySpec {
			if args[i].Key = c.keyOver(operands[0].typ, o.expr); args[i].Key == nil {
				return unknown
			}
			name += " " + syntax.FormatExpr(o.expr)
			continue
		}
		r := c.pack(o.value)
		args[i] = builtin.Arg{Type: o.typ, Const: c.registers[r].Const}
		regs, null, stored = append(regs, r), max(null, o.null), stored || isStored(o.value)
	}
	t, kernel, err := f.Bind(args)
	if err != nil {
		c.errorf(call.Pos, "%s: %v", f.Name, err)
		return unknown
	}
	if f.Nullable {
		null = maybe
	}
	operation := &vm.Func{Name: name, New: kernel, Lenient: f.Lenient, Fallible: f.Fallible, Volatile: f.Volatile}
	// Only a function that takes values as they are can hand their spellings on.
	stored = stored && slices.ContainsFunc(operands, func(o operand) bool { return o.class == builtin.Any || o.class >= builtin.Vector || o.typ == t })
	return c.computed(c.unpack(c.call(operation, t, regs...), t, null, stored))
}

func (c *compiler) toClass(v value, class builtin.Class) value {
	switch class {
	case builtin.Bytes:
		if v.is(dml.Void) {
			return v
		}
		fallthrough
	case builtin.Text:
		return c.loosely(c.foundText(v), dml.AnyString)
	case builtin.Int:
		return c.whole(v)
	case builtin.Numeric:
		if v.is(dml.Real) {
			return v
		}
		fallthrough
	case builtin.Number:
		return c.loosely(v, dml.AnyDecimal)
	case builtin.Real:
		return c.loosely(v, dml.Real64)
	case builtin.Moment:
		if v.is(dml.Datetime) {
			return v
		}
		fallthrough
	case builtin.Date:
		return c.loosely(v, dml.ISODate)
	case builtin.Datetime:
		return c.loosely(v, dml.ISOTime)
	case builtin.Vector:
		if v.typ == nullType {
			return c.convert(v, dml.VectorOf(nullType))
		}
		if !c.isVector(v) {
			return unknown
		}
	case builtin.Texts:
		return c.convert(v, dml.VectorOf(dml.AnyString))
	}
	return v
}

// unifySame converts the arguments of the class Same to their common type.
func (c *compiler) unifySame(operands []operand) bool {
	var same []value
	for _, o := range operands {
		if o.class == builtin.Same {
			same = append(same, o.value)
		}
	}
	t := c.common(same...)
	for i, o := range operands {
		if o.class == builtin.Same {
			if operands[i].value = c.convert(o.value, t); operands[i].unknown() {
				return false
			}
		}
	}
	return true
}

// unifyElements gives the first vector and the arguments of the class Element
// a type that loses nothing of either.
func (c *compiler) unifyElements(operands []operand) bool {
	first := slices.IndexFunc(operands, func(o operand) bool { return o.class == builtin.Vector })
	for i := range operands {
		if operands[i].class != builtin.Element {
			continue
		}
		vector, elem := &operands[first], &operands[i]
		t := c.common(value{typ: vector.typ.Elem}, elem.value)
		if t == ops.AnyInteger {
			t = dml.Int64
		}
		if t == nil {
			return false
		}
		vector.value, elem.value = c.convert(vector.value, dml.VectorOf(t)), c.convert(elem.value, t)
		if anyUnknown(vector.value, elem.value) {
			return false
		}
	}
	return true
}

// keyOver resolves a key literal against a record, or the elements of a vector.
func (c *compiler) keyOver(t *dml.Type, e syntax.Expr) *key.Key {
	written, ok := e.(*syntax.Key)
	if !ok {
		c.errorf(e.Place(), "expected a key, such as {name; amount descending}")
		return nil
	}
	if t.Kind == dml.Vector {
		t = t.Elem
	}
	if t.Kind != dml.Record {
		c.errorf(e.Place(), "a key names fields, and %s has none", describe(t))
		return nil
	}
	k, err := key.Resolve(written, t)
	if c.faults.Add(e.Place(), err); err != nil {
		return nil
	}
	return k
}
