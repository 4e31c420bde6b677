// Package graph holds the model that every front end produces, components
// joined by flows, and reads it from .graph files.
package graph

import (
	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/diag"
)

// Graph is a job as drawn, with its parameters filled in.
type Graph struct {
	Name       string
	Source     *diag.Source
	Components []*Component
	Flows      []*Flow
	// Phases has at least one entry.
	Phases []Phase
	// Start and End are the commands of the start and end scripts, or nil.
	Start, End *components.Value
	// Subgraphs names those declared. Their uses have been expanded to components with dotted names.
	Subgraphs []string
	// Omitted lists what was drawn but does not run.
	Omitted []Omission
}

// Omission is a component, or a use of a subgraph, that is switched off or was left with nothing to do.
type Omission struct {
	*Component
	Why string
}

// Phase is a part of the job that finishes before the next begins.
type Phase struct {
	// Checkpoint is set if the phase ends in a commit. The last one always does.
	Checkpoint bool
}

// Component is one box of the drawing.
type Component struct {
	Pos, KindPos diag.Pos
	Kind, Name   string
	Settings     []components.Assignment
	Phase        int
}

// Flow joins two ports.
type Flow struct {
	From, To Endpoint
}

// Endpoint is a port of a component. Port is "" where the graph names none.
type Endpoint struct {
	Pos       diag.Pos
	Component *Component
	Port      string
}
