package ops

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/xfr/vm"
)

// Encode returns the operation that gives the bytes of a value of type t.
func Encode(t *dml.Type, newCodec func() *codec.ValueCodec) *vm.Func {
	// It is lenient so that an invalid value gives the bytes that it was read from.
	return &vm.Func{Name: "encode " + t.String(), Lenient: true, Fallible: true, Spelling: true, New: func() vm.Kernel {
		values := newCodec()
		return func(c *vm.Call) {
			bytes, failures := values.Encode(c.Args[0], c.N, c.Sel, c.Arena)
			c.FailAll(failures)
			for _, row := range c.Sel {
				c.Out.Strs[row] = bytes[row]
			}
		}
	}}
}

// Decode returns the operation that reads a value of type t from bytes.
func Decode(t *dml.Type, newCodec func() *codec.ValueCodec) *vm.Func {
	return &vm.Func{Name: "decode " + t.String(), Fallible: true, New: func() vm.Kernel {
		values := newCodec()
		return func(c *vm.Call) { c.FailAll(values.Decode(c.Out, c.N, c.Sel, c.Args[0].Strs, c.Arena)) }
	}}
}

// Size returns the operation that counts bytes.
func Size() *vm.Func {
	return stateless("size", func(c *vm.Call) {
		for _, row := range c.Sel {
			c.Out.Ints[row] = int64(len(c.Args[0].Strs[row]))
		}
	})
}
