package compile

import (
	"slices"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/vm"
)

// Dependencies are read off the code itself, so they cannot disagree with it. A plain copy
// costs no instruction, so under Env.Trace each statement's value passes through one that names it.

// Step is a rule, statement or expression that a value passes through.
type Step struct {
	Pos diag.Pos
	// Heading is set for an if, switch or loop, whose text ends with its condition.
	Heading bool
}

// Source is something outside a function that it reads.
type Source struct {
	// Lookup is a lookup's name, or AnyLookup. Global is a changing global's. With neither, Param counts.
	Lookup, Global string
	Param          int
	// Path is the dotted name of a field. For a lookup, "" stands for the search itself.
	Path string
}

// AnyLookup stands for the lookups that a recursive function or a global's first value may use.
const AnyLookup = "*"

// Dependency is one source of a value.
type Dependency struct {
	Source
	// Chooses is set if the source only decides which value is taken.
	Chooses bool
	// Steps lead from the value back to the source.
	Steps []Step
}

// Derivation says where a value comes from.
type Derivation struct {
	Dependencies []Dependency
	// Steps are those that the value itself passes through, even if it has no source.
	Steps []Step
}

// Trace says where a function's results come from.
type Trace struct {
	// Results is keyed by the dotted names of the result's scalars and vectors, or by "" if it is no record.
	Results, Globals map[string]Derivation
	// Failure says what decides whether a record is rejected.
	Failure Derivation
}

// noteStep makes the value of a statement's expression pass through it.
func (c *compiler) noteStep(s syntax.Stmt) {
	step := Step{Pos: s.Place()}
	var e syntax.Expr
	switch s := s.(type) {
	case *syntax.Let:
		e = s.Value
	case *syntax.Assign:
		e = s.Value
	case *syntax.Rule:
		if e = s.Value; isWildcard(e) {
			e = e.(*syntax.Wildcard).X
		}
	case *syntax.If:
		e, step.Heading = s.Cond, true
	case *syntax.Switch:
		e, step.Heading = s.Subject, true
	case *syntax.While:
		e, step.Heading = s.Cond, true
	}
	c.note(e, step)
}

func isWildcard(e syntax.Expr) bool {
	_, ok := e.(*syntax.Wildcard)
	return ok
}

func (c *compiler) note(e syntax.Expr, step Step) {
	if e == nil || !c.lib.env.Trace || c.purpose != forRecords {
		return
	}
	if c.steps == nil {
		c.steps = map[syntax.Expr]*Step{}
	}
	c.steps[e] = &step
}

// through returns the same value in registers of its own, which a step defines.
func (c *compiler) through(step *Step, v value) value {
	if v.is(dml.Record) {
		v.fields = slices.Clone(v.fields)
		for i, f := range v.fields {
			v.fields[i] = c.through(step, f)
		}
	} else if !v.unknown() {
		from := v.reg
		v.reg = c.define(vm.OpView, c.registers[from].Type, from)
		c.registers[v.reg], c.code[len(c.code)-1].step = c.registers[from], step
	}
	return v
}

// A vertex is a register or, if negative, a selection.
type vertex int32

func selection(s vm.Sel) vertex { return vertex(-1 - s) }

type arc struct {
	to      vertex
	chooses bool
}

// flowGraph leads from each register and selection to those that it is made from.
type flowGraph struct {
	arcs    map[vertex][]arc
	sources map[vertex]Source
	steps   map[vertex]*Step
}

// failure is the vertex for whether a record fails. No register has its number.
const failure = vertex(vm.None)

func (g *flowGraph) link(from vertex, chooses bool, to ...vm.Reg) {
	for _, r := range to {
		if r != vm.None {
			g.arcs[from] = append(g.arcs[from], arc{vertex(r), chooses})
		}
	}
}

func (g *flowGraph) under(from vertex, s vm.Sel) {
	g.arcs[from] = append(g.arcs[from], arc{selection(s), true})
}

// Trace works out the unit's dependencies. They have steps only under Env.Trace.
func (u *Unit) Trace() Trace {
	g := &flowGraph{map[vertex][]arc{}, map[vertex]Source{}, map[vertex]*Step{}}
	for i, r := range u.params {
		g.sources[vertex(r)] = Source{Param: i}
	}
	for _, global := range u.globals {
		for _, r := range global.Cells {
			g.sources[vertex(r)] = Source{Global: global.Name}
		}
	}
	for pc, n := range u.code {
		g.add(u, n)
		if n.Op == vm.OpCatch {
			g.addCatch(n, u.code[:pc])
		}
	}
	t := Trace{Results: map[string]Derivation{}, Globals: map[string]Derivation{}, Failure: g.derive(failure)}
	var results func(path string, v value)
	results = func(path string, v value) {
		if !v.is(dml.Record) {
			t.Results[path] = g.derive(vertex(v.reg))
		}
		for i, f := range v.fields {
			results(dotted(path, v.typ.Fields[i].Name), f)
		}
	}
	results("", u.result)
	for _, global := range u.globals {
		var cells []vertex
		for _, r := range global.Cells {
			cells = append(cells, vertex(r))
		}
		t.Globals[global.Name] = g.derive(cells...)
	}
	return t
}

func dotted(outer, name string) string { return strings.TrimPrefix(outer+"."+name, ".") }

func (g *flowGraph) add(u *Unit, n node) {
	for _, s := range n.shapes() {
		g.link(selection(s), true, n.Args...)
		g.under(selection(s), n.Sel)
	}
	var operation, subject string
	if n.Func != nil {
		if operation, subject, _ = strings.Cut(n.Func.Name, " "); n.Func.Fallible {
			g.link(failure, true, n.Args...)
			g.under(failure, n.Sel)
		}
	}
	dst := vertex(n.Dst)
	if n.Dst == vm.None {
		return
	}
	if n.step != nil {
		g.steps[dst] = n.step
	}
	var first Source
	var isSource bool
	if len(n.Args) > 0 {
		first, isSource = g.sources[vertex(n.Args[0])]
		isSource = isSource && first.Global == "" && first.Lookup != AnyLookup
	}
	switch {
	case n.Op == vm.OpField && isSource:
		first.Path = dotted(first.Path, u.registers[n.Args[0]].Type.Fields[n.Index].Name)
		g.sources[dst], g.arcs[dst] = first, g.arcs[vertex(n.Args[0])]
		return
	case n.used != nil:
		field, lookup, _ := strings.Cut(subject, " of ")
		g.sources[dst] = Source{Lookup: lookup, Path: field}
	case operation == "find" && subject != "":
		g.sources[dst] = Source{Lookup: subject}
	case operation == "invoke" || operation == "initial":
		g.sources[dst] = Source{Lookup: AnyLookup}
	case operation == "presence" && isSource && first == Source{Param: first.Param}:
		return // the component's key decides whether it passes a record
	case n.changesCell():
		g.under(dst, n.Sel)
	}
	g.link(dst, n.used != nil || operation == "presence", n.Args...)
}

// addCatch makes the rows that fail in an attempt depend on all that it reads.
func (g *flowGraph) addCatch(catch node, before []node) {
	for _, n := range slices.Backward(before) {
		if n.Op == vm.OpSelect && n.Yes == catch.Sel {
			return
		}
		g.link(selection(catch.No), true, n.Args...)
		g.link(selection(catch.Sel), true, n.Args...)
	}
}

// derive finds the sources of some vertices: first those that give the value, then those that only choose it.
func (g *flowGraph) derive(from ...vertex) (d Derivation) {
	type visit struct {
		vertex
		steps []Step
	}
	var queue, choosers []visit
	for _, v := range from {
		queue = append(queue, visit{vertex: v})
	}
	gives := map[Source]bool{}
	for _, chooses := range []bool{false, true} {
		seen, found := map[vertex]bool{}, map[Source]int{}
		for ; len(queue) > 0; queue = queue[1:] {
			at := queue[0]
			if step := g.steps[at.vertex]; step != nil && !seen[at.vertex] {
				if at.steps = WithSteps(at.steps, *step); !chooses {
					d.Steps = WithSteps(d.Steps, *step)
				}
			}
			// Every value chooses a little, by being NULL or not. That is worth saying only if a statement tests it.
			if source, ok := g.sources[at.vertex]; ok && (!chooses || !gives[source] || slices.ContainsFunc(at.steps, func(s Step) bool { return s.Heading })) {
				gives[source] = gives[source] || !chooses
				if i, known := found[source]; !known {
					found[source], d.Dependencies = len(d.Dependencies), append(d.Dependencies, Dependency{source, chooses, at.steps})
				} else {
					d.Dependencies[i].Steps = WithSteps(d.Dependencies[i].Steps, at.steps...)
				}
			}
			if seen[at.vertex] {
				continue
			}
			seen[at.vertex] = true
			for _, a := range g.arcs[at.vertex] {
				if a.chooses && !chooses {
					choosers = append(choosers, visit{a.to, at.steps})
				} else {
					queue = append(queue, visit{a.to, at.steps})
				}
			}
		}
		queue = choosers
	}
	return d
}

// WithSteps returns a list of steps with those added that it lacks. It does not change the list.
func WithSteps(steps []Step, more ...Step) []Step {
	steps = slices.Clip(steps)
	for _, s := range more {
		if !slices.Contains(steps, s) {
			steps = append(steps, s)
		}
	}
	return steps
}
