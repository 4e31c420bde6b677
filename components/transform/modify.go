package transform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/syntax"
)

// Modify changes some fields and passes the rest.
var Modify = &components.Descriptor{
	Kind:    "modify",
	Summary: "Keeps, drops, renames or retypes some fields, and passes the others as they are.",
	Help: "`keep`, `drop` and the right side of a rename use the input's names; `retype` and `if_null` use the output's. " +
		"Fields stay in their order, and a format of lines stays one.",
	Example: modifyExample,
	Settings: []components.Setting{
		{Name: "keep", Help: "The only fields to pass."},
		{Name: "drop", Help: "The fields to leave out."},
		{Name: "rename", Help: "A list such as `[\"new = old\"]`."},
		{Name: "retype", Help: "A record that declares some fields anew. A delimited field keeps the delimiter that it had."},
		{Name: "if_null", Help: "A list such as `[\"qty = 0\", \"city = unknown\"]`: the value that stands in for NULL."},
	},
	Inputs:  []components.Port{components.In},
	Outputs: []components.Port{components.Out},
	Rejects: true,
	Bind:    bindModify,
}

func bindModify(b *components.Binding) components.Component {
	in := b.In()
	keep, drop := b.FieldList("keep", in.Type), b.FieldList("drop", in.Type)
	if b.Has("keep") && b.Has("drop") {
		b.Faultf("drop", "give either keep or drop")
	}
	names := in.Type.FieldNames()
	for _, pair := range pairs(b, "rename") {
		if field := b.Field("rename", pair[1], in.Type); field >= 0 && names[field] != pair[1] {
			b.Faultf("rename", "%s is renamed twice", pair[1])
		} else if field >= 0 {
			names[field] = pair[0]
		}
	}
	out, rules := *in.Type, "out :: modify(in) = begin\n"
	out.Fields, out.Functions = nil, nil
	for i, f := range in.Type.Fields {
		if slices.Contains(drop, i) || b.Has("keep") && !slices.Contains(keep, i) && !f.IsNewline() {
			continue
		}
		b.CheckNewName("rename", names[i], out.Fields)
		field := *f
		field.Name, out.Fields = names[i], append(out.Fields, &field)
		rules += fmt.Sprintf("out.%s :1: in.%s;\n", field.Name, f.Name)
	}
	if len(out.Fields) == 0 {
		b.Faults.Addf(b.Pos, "%s leaves no field", b.Name)
	}
	retype(b, &out)
	for _, pair := range pairs(b, "if_null") {
		if field := b.Field("if_null", pair[0], &out); field >= 0 {
			// With no marker, a value that looks like one is not read back as NULL.
			out.Fields[field].Marker, out.Fields[field].Flagged = nil, false
			rules += fmt.Sprintf("out.%s :: %s;\n", pair[0], syntax.Quote(pair[1]))
		}
	}
	if b.Failed() {
		return nil
	}
	if in.Type.IsLine() && !out.IsLine() {
		endLine(&out, in.Type.Fields[len(in.Type.Fields)-1])
	}
	// Conditions and lengths name fields, so must be resolved again.
	result, err := dml.ParseFormat(dml.Print(&out))
	if err != nil {
		b.Faults.Addf(b.Pos, "the fields that %s leaves do not make a format: %v", b.Name, err)
		return nil
	}
	code := b.Generated(rules + "end;")
	if code == nil {
		return nil
	}
	f := b.Main("retype", code, "modify", components.Params(in.Type), result)
	if f == nil {
		return nil
	}
	flow := in.Through(f, 0)
	flow.Verbatim = f.Verbatim([]batch.Verbatim{in.Verbatim})
	b.Outputs["out"] = flow
	return &reformat{outputs: []reformatOutput{{Function: f, port: "out"}}}
}

// pairs reads a list of "left = right".
func pairs(b *components.Binding, setting string) (list [][2]string) {
	for _, text := range b.Texts(setting) {
		if left, right, ok := strings.Cut(text, "="); ok {
			list = append(list, [2]string{strings.TrimSpace(left), strings.TrimSpace(right)})
		} else {
			b.Faultf(setting, "%q has no =", text)
		}
	}
	return list
}

func retype(b *components.Binding, out *dml.Type) {
	declared := b.Format("retype")
	if declared == nil {
		return
	}
	if declared.Kind != dml.Record {
		b.Faultf("retype", "retype must be a record")
	}
	for _, f := range declared.Fields {
		at := b.Field("retype", f.Name, out)
		if at < 0 {
			continue
		}
		field, old := *f, out.Fields[at]
		if field.When = old.When; old.Type.Extent.Delimiter != "" && f.Type.Extent.Delimiter != "" {
			field.Type = withDelimiter(f.Type, old.Type.Extent.Delimiter)
		}
		out.Fields[at] = &field
	}
}

func withDelimiter(t *dml.Type, delimiter string) *dml.Type {
	changed := *t
	changed.Extent.Delimiter = delimiter
	return &changed
}

// endLine gives a record the line end that went with the input's last field, if that makes it a line.
func endLine(out *dml.Type, was *dml.Field) {
	end := "\n"
	if was.Type.Extent.Delimiter != "" {
		end = was.Type.Extent.Delimiter
	}
	line, last := *out, *out.Fields[len(out.Fields)-1]
	if line.Fields = slices.Clone(out.Fields); last.Type.Extent.Delimiter != "" && len(last.When) == 0 {
		last.Type = withDelimiter(last.Type, end)
		line.Fields[len(line.Fields)-1] = &last
	} else {
		newline := &dml.Type{Kind: dml.String, Extent: dml.Extent{Fixed: 1}, Charset: was.Type.Charset}
		line.Fields = append(line.Fields, &dml.Field{Name: "newline", Type: newline})
	}
	if line.IsLine() {
		*out = line
	}
}
