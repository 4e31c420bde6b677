package harness

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/mfs"
)

// The kinds that a rig adds to a graph.
const (
	fileReader  = "input_file"
	sourceKind  = "test source"
	sinkKind    = "test sink"
	captureKind = "test capture"
)

// isOutside reports whether a component reaches a database or a program, which binding it might already do.
func isOutside(kind string, settings []components.Assignment) bool {
	return kind == "run_program" || len(only(settings, "db")) > 0
}

// catalog returns the kinds of component, each of which binds a stand-in where one is called for.
func (r *Rig) catalog() []*components.Descriptor {
	formats, in := []components.Setting{{Name: "format"}, {Name: "charset"}}, []components.Port{components.In}
	all := []*components.Descriptor{
		{Kind: sourceKind, Settings: formats, Outputs: []components.Port{components.Out}, Bind: r.bindByFormat},
		{Kind: sinkKind, Settings: formats, Inputs: in, DeclaresFormat: true, Bind: r.bindByFormat},
		{Kind: captureKind, Settings: formats, Inputs: in, Bind: func(b *components.Binding) components.Component { return r.captures[b.Name].bind(b) }},
	}
	for _, real := range r.opts.Catalog {
		d := *real
		d.Bind = func(b *components.Binding) components.Component { return r.bind(real, b) }
		all = append(all, &d)
	}
	return all
}

func (r *Rig) bind(real *components.Descriptor, b *components.Binding) components.Component {
	if real.IsLookup {
		return real.Bind(b) // it is the reader that it inserts which gets a stand-in
	}
	if isOutside(real.Kind, b.Given) {
		if b.Connected("out") && r.given[r.drawnName(b)] == nil && r.mustBeGiven {
			b.Faults.Addf(b.Pos, "%s is not run here, since it reaches a database or a program", r.drawnName(b)).Hint = "in a test, give it the records that it would produce"
			return nil
		}
		return r.bindByFormat(b)
	}
	c := real.Bind(b)
	switch {
	case c == nil:
	case r.given[r.drawnName(b)] != nil:
		b.Reads = nil
		return r.bindGiven(b)
	case b.Outside:
		b.Faults.Addf(b.Pos, "%s cannot be run here: what it changes cannot be kept in scratch space", b.Name)
	case r.mustBeGiven && slices.Contains(b.Reads, mfs.Standard):
		b.Faults.Addf(b.Pos, "%s reads standard input, so the test must give it records", b.Name)
	}
	return c
}

// drawnName returns a component's name or, for the reader that the planner put before a lookup, the lookup's.
func (r *Rig) drawnName(b *components.Binding) string {
	for _, c := range r.graph.Components {
		if owner, inserted := strings.CutSuffix(b.Name, "."+b.Descriptor.Kind); inserted && len(b.Descriptor.Inputs) == 0 && r.descriptor(c).IsLookup && serves(owner, c) {
			return c.Name
		}
	}
	return b.Name
}

// serves reports whether a node of a plan is a lookup, or the copy of it that another phase loads.
func serves(node string, lookup *graph.Component) bool {
	return node == lookup.Name || strings.HasPrefix(node, lookup.Name+".phase")
}

func (r *Rig) bindByFormat(b *components.Binding) components.Component {
	if b.Connected("out") {
		format := b.OutputFormat("format", "out")
		if in, fed := b.Input("in"); format == nil && fed {
			format = in.Type
		}
		if format == nil {
			if !b.Failed() {
				b.Faults.Addf(b.Pos, "the format of %s is not known, since a test asks no database or program", r.drawnName(b)).Hint = `add to the test: format ` + r.drawnName(b) + ` "FILE.dml"`
			}
			return nil
		}
		b.Outputs["out"] = components.Flow{Type: format}
	}
	if _, fed := b.Input("in"); !fed && b.Descriptor.Rejects {
		b.Outputs["reject"] = components.Flow{Type: cmp.Or(b.Outputs["out"].Type, codec.Raw)}
	}
	return r.bindGiven(b)
}

// bindGiven keeps the formats of the outputs, and no claim about their records.
func (r *Rig) bindGiven(b *components.Binding) components.Component {
	for port, flow := range b.Outputs {
		b.Outputs[port] = components.Flow{Type: flow.Type}
	}
	s := standIn{records: map[string][]*batch.Column{}}
	for _, port := range b.Descriptor.Inputs {
		s.holds = append(s.holds, port.Name)
	}
	for port, table := range r.given[r.drawnName(b)] {
		if b.Outputs[port].Type == nil {
			b.Faults.Addf(table.Pos, "%s has no output port named %s that can be given records", b.Name, port)
			continue
		}
		var err error
		s.records[port], err = table.records(b.Outputs[port].Type, true)
		b.Faults.Add(table.Pos, err)
	}
	return s
}

// standIn drops what enters it, and then sends the records that it was given.
type standIn struct {
	components.Streaming
	holds []string
	// records has, for each port, a column of one row for each record.
	records map[string][]*batch.Column
	env     *components.Env
}

func (s standIn) Plan(components.Demands) components.Plan { return components.Plan{Holds: s.holds} }

func (s standIn) Start(env *components.Env) (components.Operator, error) {
	s.env = env
	return s, nil
}

func (standIn) Push(*components.Worker, string, *batch.Batch) error { return nil }

func (s standIn) Drain() (components.Source, error) {
	return components.Numbers(1, func(w *components.Worker, _ int) error {
		for _, port := range slices.Sorted(maps.Keys(s.records)) {
			for _, record := range s.records[port] {
				if err := s.env.Out(port).Push(w, &batch.Batch{Column: record, N: 1, Sel: batch.All(1)}); err != nil {
					return err
				}
			}
		}
		return nil
	}), nil
}
