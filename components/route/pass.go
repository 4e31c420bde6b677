// Package route holds the components that direct records without changing them.
package route

import (
	"github.com/weir/weir/components"
)

// Replicate copies a flow.
var Replicate = &components.Descriptor{
	Kind:        "replicate",
	Aliases:     []string{"copy"},
	Summary:     "Sends every record down each flow that leaves it.",
	Help:        "Any port does the same when several flows leave it, so this component only makes the drawing clearer.",
	Example:     replicateExample,
	KeepsCopies: true,
	Inputs:      []components.Port{components.In},
	Outputs:     []components.Port{components.OutSame},
	Bind:        func(*components.Binding) components.Component { return pass{} },
}

// Trash ends a flow.
var Trash = &components.Descriptor{
	Kind:    "trash",
	Summary: "Drops its records. They are still counted in the summary.",
	Example: trashExample,
	Inputs:  []components.Port{components.In},
	Bind:    func(*components.Binding) components.Component { return pass{} },
}

// Gather joins flows and partitions into one.
var Gather = &components.Descriptor{
	Kind:    "gather",
	Aliases: []string{"funnel", "collect"},
	Summary: "Makes one flow, of one partition, from several.",
	Help:    "The order of the output is not promised. Where later values depend on it, the flows are taken in the order in which they are declared.",
	Example: gatherExample,
	Inputs:  []components.Port{components.In},
	Outputs: []components.Port{components.OutSame},
	Bind: func(b *components.Binding) components.Component {
		b.Outputs["out"] = b.In().Repartitioned(1, nil)
		return pass{}
	},
}

type pass = components.Pass
