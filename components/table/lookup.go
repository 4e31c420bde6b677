package table

import (
	"slices"

	"github.com/weir/weir/components"
)

// Lookup returns the descriptor of lookup_table, given what binds a lookup to the flow into it.
func Lookup(bind func(*components.Binding) components.Component) *components.Descriptor {
	isKey := func(s components.Setting) bool { return s.Name == "key" }
	return &components.Descriptor{
		Kind:    "lookup_table",
		Summary: "Holds a table, or the result of a query, for transforms to find by key.",
		Help:    "It reads as input_table does, once, and is then searched as lookup_file is.",
		Example: lookupExample,
		Settings: append(slices.DeleteFunc(Input.AllSettings(), isKey),
			components.Setting{Name: "key", Required: true, Help: "The fields that `lookup(\"name\", ...)` takes, in order."}),
		IsLookup: true,
		Bind: func(b *components.Binding) components.Component {
			isKey := func(a components.Assignment) bool { return a.Name == "key" }
			if b.Insert("in", Input.Kind, "it fills "+b.Name, slices.DeleteFunc(slices.Clone(b.Given), isKey)...).Type == nil {
				return nil
			}
			return bind(b)
		},
	}
}
