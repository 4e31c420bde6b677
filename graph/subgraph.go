package graph

import (
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/diag"
)

// The limits on subgraphs. The size counts the components, ports, settings and flows that uses add to a graph.
const (
	deepestSubgraph = 32
	mostExpanded    = 100_000
	mostPorts       = 1000
)

// gather declares the subgraphs of a file, and of the files that it includes.
func (b *builder) gather(src *diag.Source, file *fileNode, included bool) {
	for _, s := range file.Statements {
		pos := diag.Pos{Source: src, Offset: s.Pos.Offset}
		switch {
		case s.Subgraph != nil:
			b.declareSubgraph(&drawing{src: src, name: s.Subgraph.Name, statements: s.Subgraph.Statements})
		case s.Include != nil:
			b.faults.Add(diag.Pos{Source: src, Offset: s.Include.Path.Pos.Offset}, b.include(src, s.Include))
		case included:
			b.faults.Addf(pos, "an included file may only declare subgraphs and include others").Hint = "write: subgraph NAME { ... }"
			return
		case s.Port != nil:
			b.faults.Addf(pos, "only a subgraph has ports")
		}
	}
}

// include reads a file of subgraphs, unless it has been read by this or another path.
func (b *builder) include(from *diag.Source, n *includeNode) error {
	v, err := b.params.value(from, &valueNode{Token: n.Path}, context{})
	if err != nil {
		return err
	}
	path := components.CodePath(v)
	src, err := b.params.read(path)
	if err != nil {
		return err
	}
	real, err := b.params.opts.FS.RealPath(path)
	if err != nil || b.included[real] {
		return err
	}
	b.included[real] = true
	file, err := parseFile(src)
	if err == nil {
		b.gather(src, file, true)
	}
	return err
}

func (b *builder) declareSubgraph(d *drawing) {
	if earlier := b.subgraphs[d.name.Value]; earlier != nil {
		b.faults.Addf(d.at(d.name), "a subgraph at %s is already named %s", earlier.at(earlier.name), d.name.Value)
		return
	}
	b.subgraphs[d.name.Value], d.params = d, map[string]*paramNode{}
	b.graph.Subgraphs = append(b.graph.Subgraphs, d.name.Value)
	for _, s := range d.statements {
		switch pos := (diag.Pos{Source: d.src, Offset: s.Pos.Offset}); {
		case s.Param != nil:
			b.declareParam(d, s.Param)
		case s.Port != nil:
			b.declarePort(d, s.Port)
		case s.Break != "":
			b.faults.Addf(pos, "a subgraph cannot hold a %s", s.Break).Hint = "its components run in the phase in which it is used"
		case s.Script != nil:
			b.faults.Addf(pos, "a subgraph has no settings of its own").Hint = "declare a parameter with: param NAME = value;"
		case s.Subgraph != nil, s.Include != nil:
			b.faults.Addf(pos, "subgraphs are declared and included outside other subgraphs").Hint = "any subgraph can use any other"
		}
	}
}

func (b *builder) declareParam(d *drawing, p *paramNode) {
	switch name := p.Name.Value; {
	case IsSwitch(name):
		b.faults.Addf(d.at(p.Name), "a parameter cannot be named %s: every component has that setting", name)
	case d.params[name] != nil:
		b.faults.Addf(d.at(p.Name), "the parameter %s is declared twice", name)
	default:
		d.params[name] = p
	}
}

func (b *builder) declarePort(d *drawing, p *portNode) {
	switch name := p.Name.Value; {
	case len(d.inputs)+len(d.outputs) == mostPorts:
		b.faults.Addf(d.at(d.name), "%s has more than %d ports, which is the limit", d.name.Value, mostPorts)
	case hasPort(d.inputs, name) || hasPort(d.outputs, name):
		b.faults.Addf(d.at(p.Name), "the port %s is declared twice", name)
	case p.Side == "input":
		d.inputs = append(d.inputs, p)
	default:
		d.outputs = append(d.outputs, p)
	}
}

// extent is how much a use of a drawing adds to a graph, and how deep the subgraphs in it are nested.
type extent struct{ size, depth int }

// ruler measures drawings without expanding them.
type ruler struct {
	known map[*drawing]extent
	open  []string
}

// measure returns a drawing's extent, or an error if it uses itself or is past a limit.
func (r *ruler) measure(d *drawing) (extent, error) {
	e, known := r.known[d]
	if known {
		return e, nil
	}
	if d.isSubgraph() {
		e.size = 1 + len(d.params) + len(d.inputs) + len(d.outputs) + len(d.flows)
		for _, m := range d.members {
			e.size += 1 + len(m.Settings)
		}
	}
	r.open = append(r.open, d.name.Value)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	for _, m := range d.members {
		if m.subgraph == nil {
			continue
		}
		pos, kind := d.at(m.Kind), m.Kind.Value
		if at := slices.Index(r.open, kind); at >= 0 {
			fault := diag.Errorf(pos, "the subgraph %s uses itself: %s > %[1]s", kind, strings.Join(r.open[at:], " > "))
			if at == len(r.open)-1 {
				fault.Hint = "a subgraph hides a kind of component that has its name"
			}
			return e, fault
		}
		inner := extent{depth: deepestSubgraph}
		if len(r.open) <= deepestSubgraph {
			var err error
			if inner, err = r.measure(m.subgraph); err != nil {
				return e, err
			}
		}
		if e.depth = max(e.depth, inner.depth+1); e.depth > deepestSubgraph {
			return e, diag.Errorf(pos, "subgraphs are nested more than %d deep, which is the limit", deepestSubgraph)
		}
		if e.size += inner.size; e.size > mostExpanded {
			return e, diag.Errorf(pos, "with this use, subgraphs add more than %d components, ports, settings and flows, which is the limit", mostExpanded)
		}
	}
	r.known[d] = e
	return e, nil
}
