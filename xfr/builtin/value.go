package builtin

import (
	"errors"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/xfr/vm"
)

func valueFunctions() []*Function {
	return []*Function{
		define(`int length_of(any x)`, "The elements of a vector, the characters of a string or the bytes of a void.", bindLength, `length_of([vector 4, 5])`, `2`),
		define(`int compare(same a, same b, [key key])`, "-1, 0 or 1 as `a` sorts before, with or after `b`. Records compare field by field, or by a key.",
			bindCompare, `compare(10, 9.5)`, `1`).fallible(),
		define(`int hash_value(any x, [key key])`, "A number from 0 to 2^32 - 1 that is the same for equal keys, however they are stored. It differs from Ab Initio's.",
			bindHash, `hash_value("ab ") == hash_value("ab")`, `1`).fallible().lenient(),
		define(`string string_representation(any x)`, "Any value, NULL too, as `m_eval` prints it.",
			toText(func(r *row) string { return r.keepLimited(render.Text(r.buf, r.Args[0], r.at)) }), `string_representation([vector 1, 2])`, `"[vector 1, 2]"`).fallible().lenient(),
		define(`string get_character_set(any x)`, "The name of the character set of a value's type.", bindCharset, `get_character_set("a") == get_character_set((ebcdic string(1))"a")`, `0`),
		define(`int assert(int condition, string message = "assertion failed")`, "Rejects the record with the message if the condition is 0 or NULL. Otherwise it gives 1.",
			toInt(assert), `assert(2 > 1)`, `1`).fallible().lenient().volatile(),
	}
}

func bindLength(args []Arg) (*dml.Type, func() vm.Kernel, error) {
	switch args[0].Type.Kind {
	case dml.Vector:
		return toInt(func(r *row) int64 { return int64(r.vector(0).Len) })(args)
	case dml.String:
		return loop(dml.Int64, stringLength)(args)
	case dml.Void:
		return toInt(func(r *row) int64 { return int64(len(r.text(0))) })(args)
	}
	return nil, nil, errors.New("the argument must be a vector, string or void; size_of counts the bytes of any value")
}

func bindCompare(args []Arg) (*dml.Type, func() vm.Kernel, error) {
	k := keyOf(args, args[0].Type)
	return dml.Int64, func() vm.Kernel {
		first, second := key.NewEncoder(k), key.NewEncoder(k)
		var sel []int32
		return func(c *vm.Call) {
			a, failures := first.Encode(c.Args[0], c.N, c.Sel)
			c.FailAll(failures)
			sel = batch.Without(sel[:0], c.Sel, failures)
			b, failures := second.Encode(c.Args[1], c.N, sel)
			c.FailAll(failures)
			for _, at := range sel {
				c.Out.Ints[at] = int64(strings.Compare(a[at], b[at]))
			}
		}
	}, nil
}

func bindHash(args []Arg) (*dml.Type, func() vm.Kernel, error) {
	k := keyOf(args, args[0].Type)
	return dml.Int64, func() vm.Kernel {
		encoder := key.NewEncoder(k)
		return func(c *vm.Call) {
			keys, failures := encoder.Encode(c.Args[0], c.N, c.Sel)
			c.FailAll(failures)
			for _, at := range c.Sel {
				c.Out.Ints[at] = int64(xxhash.Sum64String(keys[at]) >> 32)
			}
		}
	}, nil
}

func bindCharset(args []Arg) (*dml.Type, func() vm.Kernel, error) {
	t := args[0].Type
	if t.Kind == dml.Record || t.Kind == dml.Vector {
		return nil, nil, errors.New("a record or vector has no character set")
	}
	return toText(func(*row) string { return t.Charset.Name() })(args)
}

func assert(r *row) int64 {
	if r.Args[0].Mark(r.at) != batch.Present || r.int(0) == 0 {
		message := "assertion failed"
		if r.Args[1].Mark(r.at) == batch.Present {
			message = r.text(1)
		}
		r.fail("%s", message)
	}
	return 1
}
