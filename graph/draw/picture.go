// Package draw lays a graph out from left to right, and writes it as SVG or DOT.
//
// Components go into columns, with a slot of its own for every flow that passes
// a column, so no flow runs through a box. The slots of each column are ordered
// to cross few flows, and then placed to keep the flows straight.
package draw

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/plan"
)

// The limits of a picture. A flow needs a slot in every column that it passes.
const (
	mostBoxes = 2000
	mostFlows = 10_000
	mostSlots = 100_000
)

// Picture is a graph, laid out.
type Picture struct {
	// Boxes and Flows are in the order of the graph's components and flows.
	Boxes []*Box
	Flows []*Flow

	graph *graph.Graph
	// lookups lead from each lookup to the components that search it.
	lookups []*Flow
	// groups[0] is the whole graph. A group comes before those inside it.
	groups  []*group
	columns []*column
	// phaseStarts holds the first column of each phase, then the number of columns.
	phaseStarts   []int
	width, height int
}

// Box is a component.
type Box struct {
	Name, Kind string
	// Key is the component's key, or "".
	Key string
	// Depth is the number of partitions, or 0 if the graph has no plan.
	Depth int

	slot
	phase    int
	isLookup bool
	in, out  []string
}

// End is a port of a box.
type End struct {
	Box  *Box
	Port string
}

func (e End) String() string { return e.Box.Name + "." + e.Port }

// Flow is a line between two ports.
type Flow struct {
	From, To End
	depth    int
	// segments is empty for a flow that closes a cycle, which only a faulty graph has.
	segments []*segment
}

// group is a use of a subgraph.
type group struct {
	name        string
	parent      *group
	children    []*group
	first, last int // columns
	// level orders the group among its siblings, the same way in every column.
	level float64
	// nesting counts the group and the levels of groups inside it.
	nesting     int
	top, bottom int
}

func (g *group) spans(column int) bool { return g.first <= column && column <= g.last }

// lookupPort is where the line from a lookup ends: above the real ports, none of which can have its name.
const lookupPort = "(lookup)"

// New lays a graph out. Without a plan, which may be nil, it shows no layouts and no use of lookups.
func New(g *graph.Graph, planned *plan.Plan) (*Picture, error) {
	if len(g.Components) > mostBoxes || len(g.Flows) > mostFlows {
		return nil, fmt.Errorf("%s has %d components and %d flows, and a picture holds at most %d and %d", g.Name, len(g.Components), len(g.Flows), mostBoxes, mostFlows)
	}
	p := &Picture{graph: g, groups: []*group{{}}}
	boxes, groups := map[string]*Box{}, map[string]*group{"": p.groups[0]}
	for _, c := range g.Components {
		b := &Box{Name: c.Name, Kind: c.Kind, phase: c.Phase}
		b.box, b.group = b, p.groupOf(c.Name, groups)
		for _, s := range c.Settings {
			if s.Name == "key" {
				b.Key = strings.Join(strings.Fields(s.Value.Text), " ")
			}
		}
		p.Boxes, boxes[c.Name] = append(p.Boxes, b), b
	}
	for _, f := range g.Flows {
		from, to := End{boxes[f.From.Component.Name], cmp.Or(f.From.Port, "out")}, End{boxes[f.To.Component.Name], cmp.Or(f.To.Port, "in")}
		p.Flows = append(p.Flows, &Flow{From: from, To: to})
	}
	if planned != nil {
		p.addPlan(planned, boxes)
	}
	for _, f := range p.lines() {
		if f.From.Box.out = append(f.From.Box.out, f.From.Port); f.To.Port != lookupPort {
			f.To.Box.in = append(f.To.Box.in, f.To.Port)
		}
	}
	for _, b := range p.Boxes {
		b.in, b.out = sortedPorts(b.in), sortedPorts(b.out)
		b.height = b.measureHeight()
	}
	if err := p.fillColumns(); err != nil {
		return nil, err
	}
	p.untangle()
	p.place()
	return p, nil
}

func (p *Picture) lines() []*Flow { return slices.Concat(p.Flows, p.lookups) }

// splitName parts a dotted name into the use of a subgraph, or "", and the name within it.
func splitName(name string) (outer, own string) {
	at := strings.LastIndexByte(name, '.')
	return name[:max(at, 0)], name[at+1:]
}

func (p *Picture) groupOf(member string, known map[string]*group) *group {
	name, _ := splitName(member)
	if known[name] == nil {
		g := &group{name: name, parent: p.groupOf(name, known)}
		known[name], p.groups, g.parent.children = g, append(p.groups, g), append(g.parent.children, g)
	}
	return known[name]
}

func (p *Picture) addPlan(planned *plan.Plan, boxes map[string]*Box) {
	for i, f := range planned.Flows {
		p.Flows[i].depth = f.Edge.Flow.Depth
	}
	for _, phase := range planned.Phases {
		for _, n := range phase.Nodes {
			b := boxes[n.Name]
			if b == nil {
				continue
			}
			for _, e := range slices.Concat(n.In, n.Out) {
				if b.Depth == 0 || e.From == n && !e.IsDiagnostic() {
					b.Depth = e.Flow.Depth
				}
			}
			// A file has its own layout, whatever that of the flow into it.
			if own := *n.Binding.Settings; len(n.Binding.Writes) > 0 && len(n.Out) == 0 && own.Descriptor.Depth != nil {
				b.Depth = max(1, own.Descriptor.Depth(&own))
			}
			for _, lookup := range n.Lookups {
				source := boxes[lookup.Name]
				if source == nil {
					// The planner names a lookup's copy in another phase after the original.
					original, _ := splitName(lookup.Name)
					source = boxes[original]
				}
				if source != nil && source.phase <= b.phase {
					source.isLookup, p.lookups = true, append(p.lookups, &Flow{From: End{source, "out"}, To: End{b, lookupPort}})
				}
			}
		}
	}
}

func isDefault(port string) bool { return port == "in" || port == "out" }

func isDiagnostic(port string) bool { return port == "reject" || port == "error" || port == "log" }

// sortedPorts puts the main ports at the top, and numbered ones in the order of their numbers.
func sortedPorts(ports []string) []string {
	stem := func(port string) string { return strings.TrimRight(port, "0123456789") }
	tier := func(port string) int {
		switch {
		case isDefault(stem(port)), port == "before":
			return 0
		case isDiagnostic(port):
			return 2
		}
		return 1
	}
	slices.SortFunc(ports, func(a, b string) int {
		return cmp.Or(tier(a)-tier(b), cmp.Compare(stem(a), stem(b)), len(a)-len(b), cmp.Compare(a, b))
	})
	return slices.Compact(ports)
}

// role is the class that colours a box.
func (b *Box) role() string {
	switch {
	case b.isLookup:
		return "table"
	case len(b.in) == 0:
		return "source"
	case b.Kind == "trash":
		return "trash"
	case !slices.ContainsFunc(b.out, func(port string) bool { return !isDiagnostic(port) }):
		return "target"
	}
	return "step"
}

func (p *Picture) phaseTitle(number int) string {
	switch {
	case number == len(p.graph.Phases)-1:
		return fmt.Sprintf("phase %d, then commit", number)
	case p.graph.Phases[number].Checkpoint:
		return fmt.Sprintf("phase %d, then checkpoint", number)
	}
	return fmt.Sprintf("phase %d", number)
}
