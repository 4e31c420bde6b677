package ops

import (
	"strconv"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr/vm"
)

// MaxVectorLength bounds a vector that a loop builds.
const MaxVectorLength = 1 << 22

// Length returns the operation that counts a vector's elements.
func Length() *vm.Func {
	return stateless("length", func(c *vm.Call) {
		for _, row := range c.Sel {
			c.Out.Ints[row] = int64(c.Args[0].Vectors[row].Len)
		}
	})
}

// RequireLength returns the operation that rejects vectors of any other length than n.
func RequireLength(n int) *vm.Func {
	return fallible(stateless("require_length "+strconv.Itoa(n), func(c *vm.Call) {
		for _, row := range c.Sel {
			if length := c.Args[0].Vectors[row].Len; int(length) != n {
				c.Failf(row, "a vector of %d elements does not fit a vector of %d", length, n)
			}
		}
	}))
}

// MakeVector returns the operation that makes a vector of its arguments, each repeated copies times.
func MakeVector(copies int) *vm.Func {
	return &vm.Func{Name: "vector x" + strconv.Itoa(copies), Lenient: true, New: func() vm.Kernel {
		var slots []int32
		return func(c *vm.Call) {
			length := len(c.Args) * copies
			all := c.Arena.Vector(c.Out.Type.Elem, length*len(c.Sel))
			for k, row := range c.Sel {
				c.Out.Vectors[row] = batch.Vector{Elems: all.Elems, Start: all.Start + int32(k*length), Len: int32(length)}
			}
			for i := range length {
				slots = slots[:0]
				for _, row := range c.Sel {
					slots = append(slots, c.Out.Vectors[row].Start+int32(i))
				}
				all.Elems.Merge(slots, c.Args[i/copies], c.Sel)
			}
		}
	}}
}

// Index returns the operation that takes one element of a vector.
func Index() *vm.Func {
	return &vm.Func{Name: "index", Fallible: true, Projects: true, New: func() vm.Kernel {
		var rows, slots []int32
		return func(c *vm.Call) {
			vectors, indexes := c.Args[0].Vectors, c.Args[1].Ints
			var elems *batch.Column
			started := false
			flush := func() {
				if started {
					c.Out.Merge(rows, elems, slots)
				} else {
					c.Out.Gather(c.N, rows, elems, slots)
				}
				started, rows, slots = true, rows[:0], slots[:0]
			}
			for _, row := range c.Sel {
				v := &vectors[row]
				if !inRange(c, row, indexes[row], v.Len) {
					continue
				}
				if v.Elems != elems && elems != nil {
					flush()
				}
				elems, rows, slots = v.Elems, append(rows, row), append(slots, v.Start+int32(indexes[row]))
			}
			if elems != nil {
				flush()
			}
		}
	}}
}

func inRange(c *vm.Call, row int32, index int64, length int32) bool {
	if uint64(index) < uint64(length) {
		return true
	}
	c.Failf(row, "index %d is outside a vector of %d elements; the first is 0", index, length)
	return false
}

// Append returns the update that adds its argument to the end of a vector. A NULL vector stays NULL.
func Append() *vm.Func {
	return update("append", func(c *vm.Call, row int32, v *batch.Vector) (int32, bool) {
		if v.Len >= MaxVectorLength {
			c.Failf(row, "the vector would pass the limit of %d elements", MaxVectorLength)
			return 0, false
		}
		if v.Len >= v.Cap {
			reserve(c.Arena, c.Out.Type, v, max(4, 2*v.Len))
		}
		v.Len++
		return v.Len - 1, true
	})
}

// Store returns the update that puts its first argument in a vector, at the index that is its second.
func Store() *vm.Func {
	return fallible(update("store", func(c *vm.Call, row int32, v *batch.Vector) (int32, bool) {
		index := c.Args[1].Ints[row]
		if !inRange(c, row, index, v.Len) {
			return 0, false
		}
		if v.Cap == 0 {
			reserve(c.Arena, c.Out.Type, v, v.Len)
		}
		return int32(index), true
	}))
}

// update writes an element to each vector, at the index for which place has made room.
func update(name string, place func(*vm.Call, int32, *batch.Vector) (int32, bool)) *vm.Func {
	return &vm.Func{Name: name, New: func() vm.Kernel {
		var rows, slots []int32
		return func(c *vm.Call) {
			rows, slots = rows[:0], slots[:0]
			for _, row := range c.Sel {
				if c.Out.IsNull(row) {
					continue
				}
				v := &c.Out.Vectors[row]
				if index, ok := place(c, row, v); ok {
					rows, slots = append(rows, row), append(slots, v.Start+index)
				}
			}
			if len(rows) > 0 {
				// Every vector with room of its own lies in the arena's one pool for the type.
				c.Out.Vectors[rows[0]].Elems.Merge(slots, c.Args[0], rows)
			}
		}
	}}
}

// reserve moves a vector to room that no other value shares.
func reserve(arena *batch.Arena, t *dml.Type, v *batch.Vector, room int32) {
	moved := arena.Vector(t.Elem, int(room))
	moved.Len, moved.Cap = v.Len, room
	if v.Len > 0 {
		moved.Elems.Merge(moved.Rows(), v.Elems, v.Rows())
	}
	*v = moved
}

// Unspell returns the operation that copies a vector without its spellings, and so fails the rows with an invalid element.
func Unspell() *vm.Func {
	return stateless("unspell", func(c *vm.Call) {
		for _, row := range c.Sel {
			if c.Out.Vectors[row] = c.Args[0].Vectors[row]; !unspell(c.Out, row, c.Arena) {
				c.Failf(row, "an element of %s is not valid", show(c.Args[0], row))
			}
		}
	})
}

// unspell changes a row that nothing else shares, and reports whether all of it is valid.
func unspell(c *batch.Column, row int32, arena *batch.Arena) (valid bool) {
	if mark := c.Mark(row); mark != batch.Present {
		return mark == batch.Null
	}
	valid = true
	if c.Spelled && !c.IsText() {
		c.Strs[row] = ""
	}
	for _, field := range c.Fields {
		valid = valid && unspell(field, row, arena)
	}
	if c.Type.Kind == dml.Vector {
		v := c.Vectors[row]
		reserve(arena, c.Type, &v, v.Len)
		v.Cap = 0
		for _, at := range v.Rows() {
			valid = valid && unspell(v.Elems, at, arena)
		}
		c.Vectors[row] = v
	}
	return valid
}
