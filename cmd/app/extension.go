package app

import (
	"fmt"
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/xfr/builtin"
)

// Extension is what a program adds to Weir. Graphs and transforms use it as they use what is built in.
type Extension struct {
	Components []*components.Descriptor
	Functions  []*builtin.Function
}

// extend registers the extensions' functions, and returns the catalog with their components.
func extend(catalog []*components.Descriptor, extensions []Extension) ([]*components.Descriptor, error) {
	for _, e := range extensions {
		for _, d := range e.Components {
			if why := whyUnfit(d, catalog); why != "" {
				return nil, fmt.Errorf("cannot add the component %q: %s", d.Kind, why)
			}
			catalog = append(catalog, d)
		}
		for _, f := range e.Functions {
			if err := builtin.Register(f); err != nil {
				return nil, err
			}
		}
	}
	return catalog, nil
}

func whyUnfit(d *components.Descriptor, catalog []*components.Descriptor) string {
	switch {
	case d.Kind == "" || syntax.NameLength(d.Kind) != len(d.Kind):
		return "its Kind must be a name, of letters, digits and underscores"
	case d.Kind == "subgraph", slices.ContainsFunc(catalog, func(other *components.Descriptor) bool { return other.Kind == d.Kind }):
		return "that kind already exists"
	case d.Bind == nil:
		return "it has no Bind"
	}
	for _, s := range d.Settings {
		if graph.IsSwitch(s.Name) {
			return "every component already has the setting " + s.Name
		}
	}
	return ""
}
