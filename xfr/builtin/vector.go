package builtin

import (
	"errors"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr/vm"
)

func vectorFunctions() []*Function {
	choose := define(`vector vector_select(vector v, vector indexes)`, "The elements at the given indexes, in their order. An index outside the vector is an error.",
		bindSelect, `vector_select([vector "a", "b", "c"], [vector 2, 0])`, `[vector "c", "a"]`).fallible()
	return []*Function{
		define(`vector vector_append(vector v, element x)`, "A new vector with one more element. A vector cannot hold NULL, so a NULL element is an error.",
			likeVector(appendElement), `vector_append([vector 1, 2], 3)`, `[vector 1, 2, 3]`).fallible().lenient(),
		define(`vector vector_concat(same a, same b)`, "The elements of `a` and then those of `b`.",
			likeVector(func(r *row) batch.Vector { return r.concat(r.vector(0), r.vector(1)) }), `vector_concat([vector 1], [vector 2, 3])`, `[vector 1, 2, 3]`).fallible(),
		define(`vector make_constant_vector(int n, any x)`, "A vector of `n` copies of a value.",
			func(args []Arg) (*dml.Type, func() vm.Kernel, error) {
				return each(dml.VectorOf(args[1].Type), constantVector)(args)
			},
			`make_constant_vector(2, "x")`, `[vector "x", "x"]`).fallible(),
		define(`vector vector_slice(vector v, int from, int to)`, "The elements from one index to another, both included. What lies outside the vector is left out.",
			likeVector(slice), `vector_slice([vector 5, 6, 7], 1, 9)`, `[vector 6, 7]`),
		choose, choose.alias("permute"),
	}
}

var errNotVector = errors.New("the first argument must be a vector")

// likeVector binds a function that returns a vector of its first argument's elements.
func likeVector(f func(*row) batch.Vector) binder {
	return func(args []Arg) (*dml.Type, func() vm.Kernel, error) {
		if args[0].Type.Kind != dml.Vector {
			return nil, nil, errNotVector
		}
		return each(dml.VectorOf(args[0].Type.Elem), f)(args)
	}
}

// copyElements fills dst, from an index on, with the given rows of src.
func copyElements(dst batch.Vector, index int32, src *batch.Column, from []int32) {
	if len(from) > 0 {
		dst.Elems.Merge(dst.Rows()[index:][:len(from)], src, from)
	}
}

// pick returns a vector of the given rows of elems.
func (r *row) pick(elems *batch.Column, from []int32) batch.Vector {
	v, ok := r.newVector(int64(len(from)))
	if ok {
		copyElements(v, 0, elems, from)
	}
	return v
}

func (r *row) concat(a, b batch.Vector) batch.Vector {
	v, ok := r.newVector(int64(a.Len) + int64(b.Len))
	if ok {
		copyElements(v, 0, a.Elems, a.Rows())
		copyElements(v, a.Len, b.Elems, b.Rows())
	}
	return v
}

func appendElement(r *row) batch.Vector {
	if r.Args[0].IsNull(r.at) {
		r.null()
		return batch.Vector{}
	}
	if r.Args[1].IsNull(r.at) {
		r.fail("a vector cannot hold NULL")
	}
	return r.concat(r.vector(0), batch.Vector{Elems: r.Args[1], Start: r.at, Len: 1})
}

func constantVector(r *row) batch.Vector {
	v, _ := r.newVector(r.int(0))
	from := r.picks
	for range v.Len {
		from = append(from, r.at)
	}
	r.picks = from[:0]
	copyElements(v, 0, r.Args[1], from)
	return v
}

func slice(r *row) batch.Vector {
	v := r.vector(0)
	from, to := clamp(r.int(1), int(v.Len)), clamp(min(r.int(2), int64(v.Len))+1, int(v.Len))
	// The slice shares the elements, so their holder may no longer change them in place.
	if v.Cap != 0 {
		r.Args[0].Vectors[r.at].Cap = 0
	}
	return batch.Vector{Elems: v.Elems, Start: v.Start + int32(from), Len: int32(max(to-from, 0))}
}

func bindSelect(args []Arg) (*dml.Type, func() vm.Kernel, error) {
	if kind := args[1].Type.Elem.Kind; kind != dml.Integer && kind != dml.Decimal {
		return nil, nil, errors.New("the indexes must be integers")
	}
	return likeVector(func(r *row) batch.Vector {
		v, indexes, from := r.vector(0), r.vector(1), r.picks
		for _, at := range indexes.Rows() {
			if !r.isValid(indexes.Elems, at) {
				break
			}
			index, ok := indexes.Elems.Decimal(at).Int64()
			if !ok || !within(index, 0, int64(v.Len)-1) {
				r.fail("the index %s is outside a vector of %d elements", indexes.Elems.Decimal(at).String(), v.Len)
				break
			}
			from = append(from, v.Start+int32(index))
		}
		r.picks = from[:0]
		return r.pick(v.Elems, from)
	})(args)
}
