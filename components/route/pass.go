// Package route holds the components that direct records without changing them.
package route

import (
	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
)

// Replicate copies a flow.
var Replicate = &components.Descriptor{
	Kind:    "replicate",
	Aliases: []string{"copy"},
	Summary: "Sends every record down each flow that leaves it.",
	Help:    "Any port does the same when several flows leave it, so this component only makes the drawing clearer.",
	Inputs:  []components.Port{components.In},
	Outputs: []components.Port{components.OutSame},
	Bind:    func(*components.Binding) components.Component { return pass{} },
}

// Trash ends a flow.
var Trash = &components.Descriptor{
	Kind:    "trash",
	Summary: "Drops its records. They are still counted in the summary.",
	Inputs:  []components.Port{components.In},
	Bind:    func(*components.Binding) components.Component { return pass{} },
}

// Gather joins flows and partitions into one.
var Gather = &components.Descriptor{
	Kind:    "gather",
	Aliases: []string{"funnel", "collect"},
	Summary: "Makes one flow, of one partition, from several.",
	Help:    "The order of the output is not promised. Where later values depend on it, the flows are taken in the order in which they are declared.",
	Inputs:  []components.Port{components.In},
	Outputs: []components.Port{components.OutSame},
	Bind: func(b *components.Binding) components.Component {
		b.Outputs["out"] = b.In().Repartitioned(1, nil)
		return pass{}
	},
}

// pass hands each batch on as it is.
type pass struct{}

func (pass) Plan(outputs components.Demands) components.Plan {
	return components.Plan{Inputs: components.Demands{"in": outputs["out"]}}
}

func (pass) Start(env *components.Env) (components.Operator, error) {
	return passer{out: env.Out("out")}, nil
}

type passer struct {
	components.Streaming
	out *components.Outlet
}

func (p passer) Push(w *components.Worker, _ string, b *batch.Batch) error { return p.out.Push(w, b) }
