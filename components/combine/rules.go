package combine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr"
)

// precedence says where a field comes from when there is no transform and several inputs have it.
type precedence uint8

const (
	firstWithValue precedence = iota
	firstWithField
)

// bindCombining compiles the function that makes a record from several. It is nil after a fault.
func bindCombining(b *components.Binding, code *xfr.Package, params []xfr.Param, from precedence) *xfr.Function {
	result := b.OutputFormat("format", "out")
	if b.Failed() {
		return nil
	}
	if !b.Has("transform") {
		var names []string
		var rules strings.Builder
		// The field that ends a line would land in the middle of an inferred format. A declared one has its default.
		filter := `name != "newline"`
		if result != nil {
			filter = "1"
		}
		for i, p := range params {
			names = append(names, components.Numbered("in", i))
			fmt.Fprintf(&rules, "out.(*, %s) :%d: in%d.*; ", filter, i+1, i)
			for _, name := range p.Type.FieldNames() {
				if from == firstWithField && slices.ContainsFunc(params[i+1:], func(later xfr.Param) bool { return later.Type.FieldIndex(name) >= 0 }) {
					filter += " && name != " + syntax.Quote(name)
				}
			}
		}
		if code = b.Generated(fmt.Sprintf("out :: join(%s) = begin %s end;", strings.Join(names, ", "), &rules)); code == nil {
			return nil
		}
	}
	return b.Main("transform", code, "join", params, result)
}
