package dataset

import (
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/diag"
)

// IntermediateFile returns the descriptor of intermediate_file, which writes its url with the given writer.
func IntermediateFile(writer *components.Descriptor) *components.Descriptor {
	settings := slices.Clone(writer.Settings)
	for i, s := range settings {
		if s.Name == "mode" {
			// After an append the file would hold records that the flow does not.
			settings[i].Choices = slices.DeleteFunc(slices.Clone(s.Choices), func(mode string) bool { return mode == "append" })
		}
	}
	return &components.Descriptor{
		Kind:    "intermediate_file",
		Summary: "Keeps a flow in a file or data set, and passes it on.",
		Help: "The file is written as " + writer.Kind + " writes it, and is still there after the job. The flows that leave it, in this phase " +
			"or a later one, get just the file's records, in its format and in the order in which they came. So that the two always agree, " +
			"a record that cannot be written stops the job.",
		Example: `exec weir run total.graph
cmp large.dat want-large.dat
cmp total.dat want-total.dat

-- total.graph --
input_file sales { url: "sales.dat"; format: ` + "`" + `record string("|") shop; decimal("\n") amount; end` + "`" + `; }
filter_by_expression choose { select_expr: ` + "`" + `amount >= 10` + "`" + `; }
intermediate_file large { url: "large.dat"; }
checkpoint;
rollup add { key: {}; transform: ` + "`" + `out :: rollup(in) = begin out.total :: sum(in.amount); end;` + "`" + `; }
output_file total { url: "total.dat"; }
sales -> choose -> large -> add -> total;
-- sales.dat --
north|10
south|4
west|25
-- want-large.dat --
north|10
west|25
-- want-total.dat --
35
`,
		Settings:       settings,
		Inputs:         []components.Port{components.In},
		Outputs:        []components.Port{{Name: "out", Optional: true, Passes: true}},
		DeclaresFormat: true,
		Depth:          writer.Depth,
		Bind:           func(b *components.Binding) components.Component { return bindIntermediate(b, writer) },
	}
}

func bindIntermediate(b *components.Binding, writer *components.Descriptor) components.Component {
	if format := b.Format("format"); format != nil && !dml.Equal(format, b.In().Type) {
		v, _ := b.Value("format")
		inline := components.Value{Pos: v.Pos, Form: components.Code, Source: &diag.Source{Name: b.Name + " format", Text: dml.Print(format)}}
		b.Insert("in", "reformat", b.Name+" has its own format", components.Assignment{Name: "format", Value: inline})
	}
	if b.Failed() {
		return nil
	}
	if c := writer.Bind(b); c != nil {
		return tee{c}
	}
	return nil
}

// tee is a writer whose input goes on to its output too.
type tee struct{ components.Component }

// Writer lets the readers of other kinds of file see what an earlier phase will write.
func (t tee) Writer() components.Component { return t.Component }

func (t tee) Plan(outputs components.Demands) components.Plan {
	plan := t.Component.Plan(outputs)
	plan.Inputs["in"], plan.Holds = components.Joint(plan.Inputs["in"], outputs["out"]), nil
	return plan
}

func (t tee) Start(env *components.Env) (components.Operator, error) {
	writer, err := t.Component.Start(env)
	return teeing{writer, env.Out("out")}, err
}

type teeing struct {
	components.Operator
	out *components.Outlet
}

func (t teeing) Push(w *components.Worker, port string, b *batch.Batch) error {
	if err := t.Operator.Push(w, port, b); err != nil {
		return err
	}
	return t.out.Push(w, b)
}
