package reshape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/syntax"
)

// Pivot turns fields into records. It is a normalize whose transform is written from the settings.
var Pivot = &components.Descriptor{
	Kind:    "pivot",
	Aliases: []string{"meta_pivot", "horizontal_pivot", "unpivot"},
	Summary: "Makes a record for each of some fields, and repeats the other fields in it.",
	Help: "The output has the other fields, then the index, the name and the values. Values of different kinds become text. " +
		"Several lists can be pivoted side by side, and a shorter one gives NULL at its end.",
	Example: pivotExample,
	Settings: []components.Setting{
		{Name: "fields", Required: true, Help: "The fields to pivot."},
		{Name: "value_field", Help: "The name of the field that takes their values: `value` by default."},
		{Name: "name_field", Help: "The name of a field to add, which holds the pivoted field's name."},
		{Name: "index_field", Help: "The name of a field to add, which counts from 0."},
		{Name: "fields#", Help: "A further list of fields."},
		{Name: "value_field#", Help: "The field that takes the values of that list."},
		{Name: "skip_nulls", Help: "If true, leaves out a record whose values are all NULL."},
	},
	Inputs:  []components.Port{components.In},
	Outputs: []components.Port{components.Out},
	Rejects: true,
	Bind:    bindPivot,
}

func bindPivot(b *components.Binding) components.Component {
	in := b.In().Type
	var lists [][]int
	var suffixes []string
	length := 0
	for _, a := range b.Given {
		if suffix, ok := strings.CutPrefix(a.Name, "fields"); ok {
			list := b.FieldList(a.Name, in)
			if len(b.Texts(a.Name)) == 0 {
				b.Faultf(a.Name, "%s lists no field", a.Name)
			}
			lists, suffixes, length = append(lists, list), append(suffixes, suffix), max(length, len(list))
		} else if suffix, ok := strings.CutPrefix(a.Name, "value_field"); ok && !b.Has("fields"+suffix) {
			b.Faultf(a.Name, "%s needs the setting fields%s", a.Name, suffix)
		}
	}
	if b.Failed() {
		return nil
	}
	var fields []*dml.Field
	var rules strings.Builder
	add := func(setting, name, value string) {
		b.CheckNewName(setting, name, fields)
		fields = append(fields, &dml.Field{Name: name})
		fmt.Fprintf(&rules, "out.%s :: %s;\n", name, value)
	}
	pivoted := slices.Concat(lists...)
	for i, f := range in.Fields {
		if !slices.Contains(pivoted, i) && !f.IsNewline() {
			add("fields", f.Name, "in."+f.Name)
		}
	}
	if b.Has("index_field") {
		add("index_field", b.Text("index_field"), "index")
	}
	if names := b.Texts("fields"); b.Has("name_field") {
		add("name_field", b.Text("name_field"), byIndex(0, len(names), length, func(i int) string { return syntax.Quote(names[i]) }))
	}
	var defined []string
	for i, list := range lists {
		setting, name := "value_field"+suffixes[i], "value"+suffixes[i]
		if b.Has(setting) {
			name = b.Text(setting)
		}
		cast, first := "", in.Fields[list[0]].Type
		if slices.ContainsFunc(list, func(field int) bool { return !sameFamily(in.Fields[field].Type, first) }) {
			cast = `(string(""))`
		}
		add(setting, name, byIndex(0, len(list), length, func(i int) string { return cast + "in." + in.Fields[list[i]].Name }))
		defined = append(defined, "is_defined(made."+name+")")
	}
	text := fmt.Sprintf("out :: length(in) = begin out :: %d; end;\nout :: normalize(in, index) = begin\n%send;\n", length, &rules)
	if b.Bool("skip_nulls", false) {
		text += fmt.Sprintf("out :: output_select(made) = begin out :: %s; end;", strings.Join(defined, " || "))
	}
	if b.Failed() {
		return nil
	}
	return bindNormalize(b, b.Generated(text), nil)
}

func sameFamily(a, b *dml.Type) bool {
	isNumber := func(t *dml.Type) bool { return t.Kind == dml.Decimal || t.Kind == dml.Integer }
	return a.Kind == b.Kind || isNumber(a) && isNumber(b)
}

// byIndex returns an expression that picks among the values from one up to another by halving, and is NULL from there up to length.
func byIndex(from, to, length int, value func(int) string) string {
	switch middle := (from + to) / 2; {
	case to < length:
		return fmt.Sprintf("(if (index < %d) %s)", to, byIndex(from, to, to, value))
	case to-from == 1:
		return value(from)
	default:
		return fmt.Sprintf("(if (index < %d) %s else %s)", middle, byIndex(from, middle, middle, value), byIndex(middle, to, to, value))
	}
}
