package graph

import (
	"maps"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/weir/weir/dml/diag"
)

// drawing is a graph or subgraph as written: its names are checked, but no parameter is filled in.
type drawing struct {
	src        *diag.Source
	statements []*statementNode
	// name, params and the ports are a subgraph's.
	name            lexer.Token
	params          map[string]*paramNode
	inputs, outputs []*portNode

	members []*member
	byName  map[string]*member
	flows   [][2]end
	phases  []Phase
}

// member is a component, or a use of a subgraph.
type member struct {
	*componentNode
	subgraph *drawing
	phase    int
}

// end is a member's port or, with no member, a port of the subgraph itself.
type end struct {
	token  lexer.Token
	member *member
	port   string
}

func (d *drawing) at(t lexer.Token) diag.Pos { return diag.Pos{Source: d.src, Offset: t.Pos.Offset} }

func (d *drawing) isSubgraph() bool { return d.name.Value != "" }

func (d *drawing) ports() []*portNode { return slices.Concat(d.inputs, d.outputs) }

func portNames(ports []*portNode) []string {
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = p.Name.Value
	}
	return names
}

func hasPort(ports []*portNode, name string) bool {
	return slices.ContainsFunc(ports, func(p *portNode) bool { return p.Name.Value == name })
}

// draw checks a drawing's members and flows. Every subgraph has been declared.
func (b *builder) draw(d *drawing) {
	d.byName = map[string]*member{}
	phaseOpen := false
	for _, s := range d.statements {
		switch {
		case s.Component != nil:
			if !phaseOpen {
				d.phases, phaseOpen = append(d.phases, Phase{}), true
			}
			b.addMember(d, s.Component)
		case s.Break != "" && len(d.phases) > 0:
			last := &d.phases[len(d.phases)-1]
			last.Checkpoint, phaseOpen = last.Checkpoint || s.Break == "checkpoint", false
		}
	}
	faults := len(b.faults)
	for _, s := range d.statements {
		if s.Flow != nil {
			b.addFlows(d, s.Flow)
		}
	}
	// A misspelt port is most likely the one with no flow.
	if len(b.faults) == faults {
		b.checkConnected(d)
	}
}

func (b *builder) addMember(d *drawing, n *componentNode) {
	m, name := &member{n, b.subgraphs[n.Kind.Value], len(d.phases) - 1}, n.Name.Value
	if earlier := d.byName[name]; earlier != nil {
		line, _, _ := d.at(earlier.Name).Line()
		b.faults.Addf(d.at(n.Name), "a component on line %d is already named %s", line, name)
	} else if hasPort(d.inputs, name) || hasPort(d.outputs, name) {
		b.faults.Addf(d.at(n.Name), "a port of %s is already named %s", d.name.Value, name)
	}
	given := map[string]bool{}
	for _, setting := range n.Settings {
		if given[setting.Name.Value] {
			b.faults.Addf(d.at(setting.Name), "%s is set twice", setting.Name.Value)
		}
		given[setting.Name.Value] = true
	}
	if m.subgraph != nil {
		b.checkArguments(d, m, given)
	}
	d.byName[name], d.members = m, append(d.members, m)
}

func (b *builder) checkArguments(d *drawing, m *member, given map[string]bool) {
	names, faults := slices.Sorted(maps.Keys(m.subgraph.params)), len(b.faults)
	for _, setting := range m.Settings {
		if name := setting.Name.Value; m.subgraph.params[name] == nil && !IsSwitch(name) {
			b.faults.Addf(d.at(setting.Name), "the subgraph %s has no parameter named %s", m.Kind.Value, name).Hint = diag.Suggest(name, names)
		}
	}
	if len(b.faults) > faults {
		return // a misspelt parameter is most likely the missing one
	}
	for _, name := range names {
		if p := m.subgraph.params[name]; p.Default == nil && !given[name] && len(b.faults) < mostSuggestions {
			b.faults.Addf(d.at(m.Name), "%s needs the setting %s", m.Name.Value, name).Hint = "it is declared at " + m.subgraph.at(p.Name).String()
		}
	}
}

// mostSuggestions bounds the faults that get a search for a near name.
const mostSuggestions = 50

func (b *builder) addFlows(d *drawing, n *flowNode) {
	for i := range len(n.Endpoints) - 1 {
		from, to := d.endOf(n.Endpoints[i]), d.endOf(n.Endpoints[i+1])
		if i > 0 && from.isInput() {
			from.port = ""
		}
		if i+2 < len(n.Endpoints) && !to.isInput() {
			to.port = ""
		}
		fromOK, toOK := b.checkEnd(d, &from, "output"), b.checkEnd(d, &to, "input")
		if !fromOK || !toOK {
			continue
		}
		if !d.isSubgraph() && to.member.phase < from.member.phase {
			b.faults.Addf(d.at(to.token), "this flow leads back from %s to an earlier phase", from.token.Value).Hint =
				"a component belongs to the phase in which it is declared"
		}
		d.flows = append(d.flows, [2]end{from, to})
	}
}

func (d *drawing) endOf(n *endpointNode) end {
	return end{n.Component, d.byName[n.Component.Value], n.Port.Value}
}

// inputNames are those that components give their inputs, less any number.
var inputNames = []string{"in", "before", "after", "changes", "control", "dimension", "key", "second", "split"}

// isInput tells which side a port is on, when it is named in the middle of a chain.
func (e end) isInput() bool {
	if e.member != nil && e.member.subgraph != nil {
		return hasPort(e.member.subgraph.inputs, e.port)
	}
	if e.member != nil && e.port == "first" {
		return e.member.Kind.Value == "compare_records" // elsewhere it is an output
	}
	return slices.Contains(inputNames, strings.TrimRight(e.port, "0123456789"))
}

// checkEnd checks the end of a flow that should be on the given side of a member, and
// names the port if it is a subgraph's. The planner checks the ports of components.
func (b *builder) checkEnd(d *drawing, e *end, side string) bool {
	pos, name := d.at(e.token), e.token.Value
	if e.member != nil {
		return e.member.subgraph == nil || b.checkPortOfUse(pos, e, side)
	}
	switch isInput := hasPort(d.inputs, name); {
	case !isInput && !hasPort(d.outputs, name):
		if len(b.faults) < mostSuggestions {
			b.faults.Addf(pos, "no component is named %s", name).Hint =
				diag.Suggest(name, append(slices.Sorted(maps.Keys(d.byName)), portNames(d.ports())...))
		}
	case e.port != "":
		b.faults.Addf(pos, "%s is a port of %s, and has no ports of its own", name, d.name.Value)
	case isInput && side == "input":
		b.faults.Addf(pos, "%s is an input of %s, so inside it flows can only start there", name, d.name.Value)
	case !isInput && side == "output":
		b.faults.Addf(pos, "%s is an output of %s, so inside it flows can only end there", name, d.name.Value)
	default:
		e.port = name
		return true
	}
	return false
}

func (b *builder) checkPortOfUse(pos diag.Pos, e *end, side string) bool {
	name, ports := e.token.Value, e.member.subgraph.inputs
	if side == "output" {
		ports = e.member.subgraph.outputs
	}
	switch {
	case len(ports) == 0:
		b.faults.Addf(pos, "%s has no %s: the subgraph %s declares none", name, side, e.member.Kind.Value)
		return false
	case e.port == "":
		e.port = ports[0].Name.Value
	case !hasPort(ports, e.port):
		b.faults.Addf(pos, "%s has no %s port named %s", name, side, e.port).Hint = diag.Suggest(e.port, portNames(ports))
		return false
	}
	return true
}

// checkConnected looks for ports with no flow, both the drawing's own and those of the subgraphs that it uses.
func (b *builder) checkConnected(d *drawing) {
	connected := map[end]bool{}
	for _, f := range d.flows {
		for _, e := range f {
			connected[end{member: e.member, port: e.port}] = true
		}
	}
	for _, p := range d.ports() {
		if !connected[end{port: p.Name.Value}] {
			b.faults.Addf(d.at(p.Name), "no flow inside %s joins its %s %s", d.name.Value, p.Side, p.Name.Value)
		}
	}
	for _, m := range d.members {
		if m.subgraph == nil {
			continue
		}
		for _, p := range m.subgraph.ports() {
			switch {
			case p.Optional || connected[end{member: m, port: p.Name.Value}]:
			case p.Side == "input":
				b.faults.Addf(d.at(m.Name), "no flow enters %s.%s", m.Name.Value, p.Name.Value)
			default:
				b.faults.Addf(d.at(m.Name), "no flow leaves %s.%s", m.Name.Value, p.Name.Value).Hint =
					"to drop those records on purpose, send them to a trash component"
			}
		}
	}
}
