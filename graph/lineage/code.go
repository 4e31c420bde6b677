package lineage

import (
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/xfr"
	"github.com/weir/weir/xfr/compile"
)

// code is a component's compiled functions.
type code struct {
	*component
	functions []*function
}

type function struct {
	*xfr.Function
	compile.Trace
}

func newCode(c *component) *code {
	k := &code{component: c}
	for _, f := range c.Binding.Functions {
		k.functions = append(k.functions, &function{f, f.Trace()})
	}
	return k
}

func stepAt(pos diag.Pos) []compile.Step { return []compile.Step{{Pos: pos}} }

const errorHook = "output_for_error"

// makers returns the functions that make a port's records.
func (k *code) makers(p *port) (makers []*function) {
	var own []*function
	for _, f := range k.functions {
		isHook := slices.Contains([]string{errorHook, "make_error", "log_error", "final_log_output"}, f.Name())
		if f.Result.Kind == dml.Record && !isHook {
			own = append(own, f)
		} else if f.Name() == errorHook && k.Binding.Hooks.Port == p.name {
			makers = append(makers, f)
		}
	}
	if k.Kind == "reformat" && isMain(p.name) {
		// It compiles one for each output, in the order of their numbers.
		numbers := k.Binding.ConnectedNumbers("out")
		if k.Binding.Connected("out") {
			numbers = append([]int{0}, numbers...)
		}
		number, _ := components.Matches("out#", p.name)
		return append(makers, own[slices.Index(numbers, number)])
	}
	isStaged := slices.ContainsFunc(own, func(f *function) bool { return f.Name() == "finalize" && len(f.Params()) == 2 })
	for _, f := range own {
		if dml.Equal(f.Result, p.typ) && (!isStaged || f.Name() == "finalize" || len(f.Params()) == 0) && !strings.HasSuffix(f.Name(), " arguments") {
			makers = append(makers, f)
		}
	}
	return makers
}

func (k *code) linkResults(p *port, makers []*function) {
	for _, out := range p.fields {
		w := k.walker(out)
		for _, f := range makers {
			w.follow(f, f.Results[out.path], Value, nil)
		}
		for _, f := range makers {
			if at := f.Result.FieldIndex(out.path); at >= 0 && len(makers) == 1 && len(out.from) == 1 {
				param, _, copies := f.Copies(at)
				// The other parameter of a rollup or scan holds aggregates, and that of one field is no copy of it.
				aggregates := slices.Contains([]string{"rollup", "scan"}, k.Kind) && copies && f.Params()[param] != k.In[0].Flow.Type
				out.from[0].copies = copies && !aggregates
			}
		}
	}
}

// linkAssignment links a writer's fields as assigning its input to its format does.
func (k *code) linkAssignment(p *port) {
	assign, err := xfr.Assign(k.Binding.Pos, k.In[0].Flow.Type, p.typ)
	if err != nil {
		k.dependOnEverything(p.fields...) // it converts in some way of its own
		return
	}
	k.linkResults(p, []*function{{assign, assign.Trace()}})
}

// linkConditions makes a port's records depend on the functions that select, route or reject them.
func (k *code) linkConditions(p *port) {
	for _, f := range k.functions {
		if f.Result.Kind != dml.Record {
			k.walker(p.records).follow(f, f.Results[""], ChoosesRecords, nil)
		}
		if k.Binding.KeepsRejects() {
			w := k.walker(p.records)
			w.note = "a record is rejected if this fails"
			w.follow(f, f.Failure, ChoosesRecords, nil)
		}
	}
}

// walker follows one field through a component's functions, their temporaries and their globals.
type walker struct {
	*code
	target *field
	note   string
	seen   map[walked]bool
}

type walked struct {
	*function
	compile.Source
	Influence
}

func (k *code) walker(target *field) *walker {
	return &walker{code: k, target: target, seen: map[walked]bool{}}
}

func (w *walker) follow(f *function, d compile.Derivation, influence Influence, steps []compile.Step) {
	if influence == Value {
		w.target.steps = compile.WithSteps(w.target.steps, d.Steps...)
	}
	for _, dep := range d.Dependencies {
		l := link{influence: influence, steps: compile.WithSteps(steps, dep.Steps...), note: w.note}
		if dep.Chooses {
			l.influence = max(influence, ChoosesRule)
		}
		if l.influence == Value {
			w.target.steps = compile.WithSteps(w.target.steps, l.steps...)
		}
		at := walked{f, dep.Source, l.influence}
		if w.seen[at] {
			continue
		}
		switch w.seen[at] = true; {
		case dep.Global != "":
			for _, writer := range w.functions {
				w.follow(writer, writer.Globals[dep.Global], l.influence, l.steps)
			}
		case dep.Lookup != "":
			w.followLookup(dep.Source, l)
		default:
			w.followParam(f, dep.Source, l)
		}
	}
}

func (w *walker) followLookup(s compile.Source, l link) {
	tables := w.lookups()
	// A lookup's name is that in the nearest subgraph, and the planner copies it for each phase.
	named := slices.DeleteFunc(slices.Clone(tables), func(p *port) bool {
		name := p.Name
		if p.Why != "" {
			name = name[:strings.LastIndexByte(name, '.')]
		}
		return !strings.HasSuffix("."+name, "."+s.Lookup)
	})
	if len(named) == 0 {
		l.note = "recursive functions and the first values of globals are not followed, so every lookup is shown"
		w.target.dependOnAll(fieldsOf(tables, ""), l)
	} else if tables = named; s.Path != "" {
		w.target.dependOnAll(fieldsOf(tables, s.Path), l)
		return
	}
	l.influence = max(l.influence, ChoosesRule)
	for _, table := range tables {
		w.target.dependOn(table.records, l)
	}
}

func (w *walker) followParam(f *function, s compile.Source, l link) {
	t := f.Params()[s.Param]
	if ports := w.passed(f, s.Param); ports != nil {
		w.target.dependOnAll(fieldsOf(ports, s.Path), l)
		return
	}
	// It is a temporary, an output record or an index, which other functions make.
	found := t.Kind != dml.Record && w.Kind != "difference"
	for _, maker := range w.functions {
		switch {
		case t.Kind == dml.Record && maker.Result == t:
			for _, path := range xfr.Leaves(t, "") {
				if strings.HasPrefix(path+".", s.Path+".") || s.Path == "" {
					found = true
					w.follow(maker, maker.Results[path], l.influence, l.steps)
				}
			}
		case t.Kind != dml.Record && (maker.Name() == "length" || maker.Name() == "finished"):
			w.follow(maker, maker.Results[""], max(l.influence, ChoosesRule), l.steps)
		}
	}
	if !found {
		l.note = w.Kind + cannotSay
		w.target.dependOnAll(fieldsOf(w.inputs(""), ""), l)
	}
}

// passed returns the ports whose records are a function's parameter, or nil if it is something else.
func (w *walker) passed(f *function, param int) []*port {
	t := f.Params()[param]
	if f.Name() == errorHook {
		param-- // the error comes first
	}
	number, isSelect := components.Matches("select#", f.Setting)
	switch {
	case param < 0 || t.Kind != dml.Record || f.Name() == "output_select":
		return nil
	case w.inputs("in0") != nil && isSelect:
		return w.inputs(components.Numbered("in", number))
	case w.inputs("in0") != nil && conductOf(w.Kind) == computes:
		return w.inputs(components.Numbered("in", param))
	case w.Kind == "difference" && f.Name() != errorHook:
		return w.inputs([]string{"before", "after"}[param])
	case w.Kind == "lookup" && param == 1:
		return w.lookups()[:1]
	case param == 0 && len(f.Params()) > 1 && slices.ContainsFunc(w.functions, func(g *function) bool { return g.Name() == "initialize" && g.Result == t }):
		return nil
	}
	if ports := slices.DeleteFunc(w.inputs(""), func(p *port) bool { return !dml.Equal(p.typ, t) }); len(ports) > 0 {
		return ports
	}
	return nil
}
