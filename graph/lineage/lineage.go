// Package lineage works out which fields each field of a graph depends on. It
// reads the bound graph and its compiled transforms, and no data. Where a
// component cannot say, its output depends on all its input.
package lineage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/graph/plan"
	"github.com/weir/weir/xfr"
	"github.com/weir/weir/xfr/compile"
)

// Influence is how one field bears on another. That of a chain is the greatest of its links'.
type Influence uint8

// The influences.
const (
	Value Influence = iota
	ChoosesRule
	ChoosesRecords
)

// Map holds the fields of some graphs, and the links between them.
type Map struct {
	graphs []*Graph
}

// Graph is one graph of a map.
type Graph struct {
	Path, Name string
	components []*component
	byNode     map[*plan.Node]*component
}

type component struct {
	*plan.Node
	graph *Graph
	ports []*port
	// reads and writes are the files and tables that it names.
	reads, writes []dataset
	// fed is set if all that it reads is written earlier by the graphs of the map.
	fed bool
}

// stored names the port that stands for what a component writes or holds.
const stored = ""

// port is the records at an output.
type port struct {
	*component
	name   string
	typ    *dml.Type
	fields []*field
	byName map[string]*field
	// records stands for which records there are, and their order.
	records *field
}

// field is a scalar or a whole vector.
type field struct {
	port *port
	path string
	// steps are the rules that make its value.
	steps    []compile.Step
	from, to []*link
}

type link struct {
	from, to  *field
	influence Influence
	steps     []compile.Step
	// note explains a link that no rule does.
	note string
	// copies is set if the value only passes on.
	copies bool
}

func (f *field) dependOn(from *field, l link) {
	l.from, l.to = from, f
	f.from, from.to = append(f.from, &l), append(from.to, &l)
}

func (f *field) dependOnAll(from []*field, l link) {
	for _, source := range from {
		f.dependOn(source, l)
	}
}

func (c *component) addPort(name string, t *dml.Type) *port {
	p := &port{component: c, name: name, typ: t, byName: map[string]*field{}}
	p.records, c.ports = &field{port: p}, append(c.ports, p)
	for _, f := range t.Fields {
		for _, path := range xfr.Leaves(f.Type, f.Name) {
			if !f.IsNewline() {
				p.byName[path] = &field{port: p, path: path}
				p.fields = append(p.fields, p.byName[path])
			}
		}
	}
	return p
}

func (c *component) port(name string) *port {
	if at := slices.IndexFunc(c.ports, func(p *port) bool { return p.name == name }); at >= 0 {
		return c.ports[at]
	}
	return nil
}

// under returns the field of a name, or the fields of a subrecord. The name "" is the whole record.
func (p *port) under(path string) (fields []*field) {
	if f := p.byName[path]; f != nil {
		return []*field{f}
	}
	for _, f := range p.fields {
		if path == "" || strings.HasPrefix(f.path, path+".") {
			fields = append(fields, f)
		}
	}
	return fields
}

func (p *port) String() string {
	// A reader that the planner inserted goes by the name of the component that the user drew.
	if p.Why != "" && len(p.In) == 0 {
		return p.Out[0].To.Name
	}
	if p.name == stored || p.name == "out" {
		return p.Name
	}
	return p.Name + "." + p.name
}

func (f *field) String() string {
	if f == f.port.records {
		return "the records of " + f.port.String()
	}
	return f.port.String() + "." + f.path
}

// isSource reports whether a field comes from outside the map.
func (f *field) isSource() bool {
	p := f.port
	return len(p.reads) > 0 && !p.fed && f != p.records && (p.name != stored || len(p.In) == 0)
}

// isOutput reports whether a field is written somewhere.
func (f *field) isOutput() bool { return len(f.port.writes) > 0 && f.port.name == stored }

// Add adds a graph that was planned with the option Trace.
func (m *Map) Add(path string, p *plan.Plan) *Graph {
	g := &Graph{Path: path, Name: p.Graph.Name, byNode: map[*plan.Node]*component{}}
	for _, n := range p.Phases[0].Nodes {
		c := &component{Node: n, graph: g}
		g.components, g.byNode[n] = append(g.components, c), c
		c.describe()
	}
	m.graphs = append(m.graphs, g)
	return g
}

// find returns the fields that COMPONENT[.PORT][.FIELD] names, or with "" those of every output.
func (g *Graph) find(name string) (fields []*field, err error) {
	var known []string
	for _, c := range slices.Backward(g.components) {
		for _, p := range slices.Backward(c.ports) {
			isUsual := p == c.ports[0] && c.Why == ""
			if name == "" && p.name == stored && len(c.writes) > 0 {
				fields = append(slices.Clone(p.fields), fields...)
			}
			for _, prefix := range []string{c.Name, c.Name + "." + p.name} {
				rest, ok := strings.CutPrefix(name+".", prefix+".")
				if !ok || prefix == c.Name && !isUsual {
					continue
				}
				if found := p.under(strings.TrimSuffix(rest, ".")); found != nil {
					return found, nil
				}
				known = nil
				for _, f := range p.fields {
					known = append(known, f.path)
				}
				err = &diag.Diagnostic{Message: fmt.Sprintf("%s has no field named %s", prefix, strings.TrimSuffix(rest, ".")), Hint: diag.Suggest(strings.TrimSuffix(rest, "."), known)}
			}
		}
	}
	if name == "" || err != nil {
		return fields, err
	}
	for _, c := range g.components {
		if c.Why == "" {
			known = append(known, c.Name)
		}
	}
	first, _, _ := strings.Cut(name, ".")
	return nil, &diag.Diagnostic{Message: fmt.Sprintf("%s has no component named %s", g.Path, first), Hint: diag.Suggest(first, known)}
}
