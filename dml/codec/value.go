package codec

import (
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
)

// ValueCodec converts values of any type to and from the bytes that they have
// in a file, for reinterpret_as and size_of. Each worker has its own.
type ValueCodec struct {
	tree   *tree
	reader *reader
	writer *writer
	// arena holds what is only needed during a call.
	arena  batch.Arena
	cursor []string
	joined joined
}

// NewValueCodec compiles a type, and returns a function that makes a codec for it.
func NewValueCodec(t *dml.Type, c Compiler) (func() *ValueCodec, error) {
	tree, err := newTree(t, false, false, c)
	if err != nil {
		return nil, err
	}
	return func() *ValueCodec { return &ValueCodec{tree: tree} }, nil
}

// Decode reads a value from the front of each selected row's bytes, and
// ignores any that are left over. If a value's last delimiter is missing, the
// end of the bytes serves. The failures ascend by row.
func (v *ValueCodec) Decode(dst *batch.Column, n int, sel []int32, bytes []string, arena *batch.Arena) []batch.Failure {
	if v.reader == nil {
		v.reader = newReader(v.tree, batch.Need{}, false, &v.arena)
		for id := range v.reader.fields {
			v.reader.fields[id].use = batch.Spelling
		}
	}
	r := v.reader
	v.arena.Reset()
	r.failures = r.failures[:0]
	v.cursor = batch.Sized(v.cursor, n)
	last := v.tree.nodes[len(v.tree.nodes)-1]
	for _, row := range sel {
		if v.cursor[row] = bytes[row]; last.depth == 0 && !strings.HasSuffix(bytes[row], last.sought) {
			v.cursor[row] = v.arena.Keep(append(append(v.arena.Room(len(bytes[row])+len(last.sought)), bytes[row]...), last.sought...))
		}
	}
	r.read(v.tree.root, v.cursor, sel)
	sel = r.survivors(sel, 0)
	dst.Gather(n, sel, r.fields[0].col, sel)
	dst.Own(sel, arena)
	return r.failures
}

// Encode returns each selected row's bytes, with any prefix or delimiter. The failures ascend by row.
func (v *ValueCodec) Encode(src *batch.Column, n int, sel []int32, arena *batch.Arena) ([]string, []batch.Failure) {
	if v.writer == nil {
		v.writer = newWriter(v.tree, nil, &v.arena)
	}
	w, j := v.writer, &v.joined
	v.arena.Reset()
	w.failures = w.failures[:0]
	j.reset(n)
	j.pieces = w.write(j.pieces[:0], v.tree.root, src, n, sel)
	sel = w.survivors(sel, 0)
	j.add(sel)
	for _, row := range sel {
		j.cells[row] = arena.Clone(j.cells[row])
	}
	return j.cells, w.failures
}
