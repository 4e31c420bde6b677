package compile

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/ops"
)

// typeArgument reports whether an argument is a type. The type is nil if it has a fault.
func (c *compiler) typeArgument(e syntax.Expr) (*dml.Type, bool) {
	switch e := e.(type) {
	case *syntax.TypeExpr:
		return c.resolve(e.Type), true
	case *syntax.Ident:
		if t := c.frame.scope.Types[e.Name]; t != nil && c.frame.block.find(e.Name) == nil {
			return t, true
		}
	}
	return nil, false
}

func (c *compiler) codecFor(t *dml.Type) func() *codec.ValueCodec {
	newCodec, err := codec.NewValueCodec(t, c.lib.env.Formats)
	c.faults.Add(c.pos, err)
	return newCodec
}

// bytesOf gives the bytes that a value takes in its format. A void, and a string("") such as any computed one, give only their content.
func (c *compiler) bytesOf(v value) value {
	if v.unknown() || v.is(dml.Void) || v.typ.Kind == dml.String && v.typ.Extent == dml.AnyString.Extent && v.typ.Charset == charset.UTF8 {
		return v
	}
	newCodec := c.codecFor(v.typ)
	if newCodec == nil {
		return unknown
	}
	return c.whereDefined(v, dml.AnyVoid, func() value {
		return value{typ: dml.AnyVoid, reg: c.call(ops.Encode(v.typ, newCodec), dml.AnyVoid, c.pack(v))}
	})
}

func (c *compiler) reinterpret(call *syntax.Call, as, e syntax.Expr) value {
	t, ok := c.typeArgument(as)
	if !ok {
		c.errorf(as.Place(), "the first argument of %s must be a type", call.Name)
	}
	v := c.expr(e, nil)
	c.pos = call.Pos
	bytes := c.bytesOf(v)
	if t == nil || bytes.unknown() {
		return unknown
	}
	newCodec := c.codecFor(t)
	if newCodec == nil {
		return unknown
	}
	decoded := c.apply(ops.Decode(t, newCodec), t, bytes)
	return c.unpack(decoded.reg, t, decoded.null, true)
}

func (c *compiler) sizeOf(call *syntax.Call, e syntax.Expr) value {
	t, isType := c.typeArgument(e)
	if !isType {
		v := c.expr(e, nil)
		c.pos = call.Pos
		return c.apply(ops.Size(), dml.Int64, c.bytesOf(v))
	}
	if t == nil {
		return unknown
	}
	size, fixed := t.FixedSize()
	if !fixed {
		c.errorf(e.Place(), "the values of this type differ in size")
		return unknown
	}
	return c.integer(int64(size))
}
