package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/adopt"
	"github.com/weir/weir/dml/charset"
)

// deepest bounds the nesting of a schema, so that a level fits a byte.
const deepest = 100

// levels is a place in a schema: how many of the steps to it are optional or repeated, and how many repeated.
type levels struct{ def, rep uint8 }

// node is a record, a list or a column of a file's schema, without the groups that only wrap a list.
type node struct {
	name, path string
	// t is the type of the values as they are stored. It is nil if unsupported says why there is none.
	t           *dml.Type
	unsupported error
	optional    bool
	// The node has a value, or a NULL, for each entry of a column below it that
	// reaches within.def and repeats no deeper than within.rep. It is NULL below def.
	within levels
	def    uint8

	fields []*node
	elem   *node

	leaf
	// column is a leaf's number, and pages recycles its buffers.
	column int
	pages  sync.Pool
}

func (n *node) isLeaf() bool { return n.fields == nil && n.elem == nil }

// element is a schema element with its children.
type element struct {
	*format.SchemaElement
	children []element
}

func (e element) is(repetition format.FieldRepetitionType) bool {
	return e.RepetitionType.Valid && e.RepetitionType.V == repetition
}

func (e element) converted(to deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == to
}

func nest(flat []format.SchemaElement, depth int) (e element, rest []format.SchemaElement, err error) {
	if len(flat) == 0 {
		return e, nil, damaged("its schema is incomplete")
	} else if depth > deepest {
		return e, nil, fmt.Errorf("its schema is nested more than %d deep", deepest)
	}
	e, rest = element{SchemaElement: &flat[0]}, flat[1:]
	for range e.NumChildren.V {
		var child element
		if child, rest, err = nest(rest, depth+1); err != nil {
			return e, nil, err
		}
		e.children = append(e.children, child)
	}
	return e, rest, nil
}

type schemaReader struct{ leaves []*node }

func readSchema(flat []format.SchemaElement) (root *node, leaves []*node, err error) {
	top, rest, err := nest(flat, 0)
	switch {
	case err != nil:
		return nil, nil, err
	case len(rest) > 0:
		return nil, nil, damaged("its schema has columns outside the root")
	case len(top.children) == 0:
		return nil, nil, errors.New("the file has no columns")
	}
	r := &schemaReader{}
	root = &node{}
	r.record(root, top, levels{})
	return root, r.leaves, nil
}

// member reads an element whose parent is at some levels.
func (r *schemaReader) member(e element, path string, within, at levels) *node {
	n := &node{name: e.Name, path: path, within: within, optional: e.is(format.Optional)}
	if n.optional {
		at.def++
	}
	if n.def = at.def; e.is(format.Repeated) {
		r.list(n, e, false, at)
	} else {
		r.value(n, e, at)
	}
	return n
}

// value reads what an element holds, whatever its repetition.
func (r *schemaReader) value(n *node, e element, at levels) {
	_, isList := e.LogicalType.Value.(*format.ListType)
	_, isMap := e.LogicalType.Value.(*format.MapType)
	isList, isMap = isList || e.converted(deprecated.List), isMap || e.converted(deprecated.Map) || e.converted(deprecated.MapKeyValue)
	switch {
	case len(e.children) == 0 && !e.Type.Valid:
		n.unsupported = errors.New("it is a group with no columns")
	case len(e.children) == 0:
		n.column, r.leaves = len(r.leaves), append(r.leaves, n)
		n.leaf, n.t, n.unsupported = readLeaf(e)
	case (isList || isMap) && len(e.children) == 1 && e.children[0].is(format.Repeated):
		// Old writers left out the group that wraps each element; the specification tells them by these signs.
		inner := e.children[0]
		wraps := isList && len(inner.children) == 1 && !inner.children[0].is(format.Repeated) && inner.Name != "array" && inner.Name != e.Name+"_tuple"
		r.list(n, inner, wraps, at)
	default:
		r.record(n, e, at)
	}
}

func (r *schemaReader) list(n *node, repeated element, wraps bool, at levels) {
	at = levels{at.def + 1, at.rep + 1}
	if wraps {
		n.elem = r.member(repeated.children[0], n.path, at, at)
	} else {
		n.elem = &node{path: n.path, within: at, def: at.def}
		r.value(n.elem, repeated, at)
	}
	if n.elem.t != nil {
		n.t = dml.VectorOf(n.elem.t)
	}
}

func (r *schemaReader) record(n *node, e element, at levels) {
	var given []string
	for _, child := range e.children {
		given = append(given, child.Name)
		n.fields = append(n.fields, r.member(child, strings.TrimPrefix(n.path+"."+child.Name, "."), n.within, at))
	}
	n.t = &dml.Type{Kind: dml.Record}
	for i, name := range adopt.FieldNames(given) {
		n.t.Fields = append(n.t.Fields, &dml.Field{Name: name, Type: n.fields[i].t, Flagged: n.fields[i].optional})
	}
}

// check reports the first part of a node that has no type.
func (n *node) check() error {
	if n.unsupported != nil {
		return fmt.Errorf("column %s cannot be read: %w", n.path, n.unsupported)
	} else if n.elem != nil {
		return n.elem.check()
	}
	var err error
	for _, f := range n.fields {
		err = cmp.Or(err, f.check())
	}
	return err
}

// Format returns the format that the file gives itself.
func (f *File) Format() (*dml.Type, error) {
	if err := f.root.check(); err != nil {
		return nil, err
	}
	t := ownFormat(f.root.t, "\n")
	t.Inferred = true
	return t, nil
}

// ownFormat gives stored types delimiters, so that their records can go to any file.
// Integers and reals stay binary, so that they are the same in the next Parquet file or table.
func ownFormat(stored *dml.Type, delimiter string) *dml.Type {
	t := *stored
	switch t.Kind {
	case dml.Integer, dml.Real, dml.Void:
	case dml.Vector:
		t.Elem, t.Extent.Prefix = ownFormat(t.Elem, "|"), &dml.Type{Kind: dml.Decimal, Extent: dml.Extent{Delimiter: "|"}, Charset: charset.UTF8}
	case dml.Record:
		t.Fields = nil
		for i, f := range stored.Fields {
			own := &dml.Field{Name: f.Name, Type: ownFormat(f.Type, "|")}
			if i == len(stored.Fields)-1 {
				own.Type = ownFormat(f.Type, delimiter)
			}
			if f.Flagged && own.Type.Extent.Delimiter != "" {
				own.Marker = &dml.Marker{}
			} else {
				own.Flagged = f.Flagged
			}
			t.Fields = append(t.Fields, own)
		}
	default:
		t.Extent.Delimiter = delimiter
	}
	return &t
}
