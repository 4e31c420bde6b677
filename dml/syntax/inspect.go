package syntax

import "reflect"

// Inspect calls visit for a node and, if that returns true, for each node
// inside it. node may also be a slice of nodes. A type that several fields
// share is visited once.
func Inspect(node any, visit func(any) bool) {
	inspector{visit, map[*Type]bool{}}.walk(reflect.ValueOf(node))
}

type inspector struct {
	visit func(any) bool
	seen  map[*Type]bool
}

func (in inspector) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		in.walk(v.Elem())
	case reflect.Pointer:
		if v.IsNil() {
			return
		}
		node := v.Interface()
		if t, ok := node.(*Type); ok {
			if in.seen[t] {
				return
			}
			in.seen[t] = true
		}
		if in.visit(node) {
			in.walk(v.Elem())
		}
	case reflect.Slice:
		for i := range v.Len() {
			in.walk(v.Index(i))
		}
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[At]() {
			return
		}
		for i := range v.NumField() {
			in.walk(v.Field(i))
		}
	}
}
