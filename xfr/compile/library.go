package compile

import (
	"maps"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/vm"
)

// StartupHook names the function that runs once, before the first record.
const StartupHook = "on_startup"

// Env is what a transform can reach outside its own text. Lookup and Aggregate may be nil.
type Env struct {
	Lookup    func(name string) (vm.Lookup, error)
	Aggregate func(name string, args []*dml.Type) (result *dml.Type, ok bool, err error)
	// Formats compiles the expressions in the types that reinterpret_as and size_of take.
	Formats codec.Compiler
	// Trace compiles for Unit.Trace, not for running.
	Trace bool
}

// Library compiles the functions of one file, which share its globals. It is not safe for concurrent use.
type Library struct {
	scope *dml.Scope
	env   Env

	types     map[*syntax.Type]*dml.Type
	globals   map[*syntax.Let]*global
	recursive map[*syntax.Function]*vm.Program
	outlines  map[any]*outline
}

// NewLibrary returns a library for a file.
func NewLibrary(scope *dml.Scope, env Env) *Library {
	return &Library{
		scope: scope, env: env, types: map[*syntax.Type]*dml.Type{}, globals: map[*syntax.Let]*global{},
		recursive: map[*syntax.Function]*vm.Program{}, outlines: map[any]*outline{},
	}
}

// outline is what a function or statement holds, found without compiling it.
type outline struct {
	assigned map[string]bool
	targets  map[target]bool
	called   map[string]bool
	rules    []*syntax.Rule
	looped   map[*syntax.Rule]bool // the rules that stand in a loop
}

// target is a variable that is assigned to, and the field if it is only that.
type target struct{ variable, field string }

func (l *Library) outline(root any) *outline {
	if o := l.outlines[root]; o != nil {
		return o
	}
	o := &outline{assigned: map[string]bool{}, targets: map[target]bool{}, called: map[string]bool{}, looped: map[*syntax.Rule]bool{}}
	l.outlines[root] = o
	syntax.Inspect(root, func(n any) bool {
		switch n := n.(type) {
		case *syntax.If:
			if n != root {
				// Each link of an else-if chain asks in turn, so none is walked twice.
				o.add(l.outline(n))
				return false
			}
		case *syntax.Assign:
			o.assign(splitTarget(n.Target))
		case *syntax.While:
			o.loop(l.outline(n.Body))
		case *syntax.For:
			o.loop(l.outline(n.Body))
			if !n.Declares && n.In == nil {
				o.assign(&syntax.Ident{Name: n.Var}, nil)
			}
		case *syntax.Rule:
			o.rules = append(o.rules, n)
		case *syntax.Call:
			o.called[n.Name] = true
		}
		return true
	})
	return o
}

func (o *outline) assign(root *syntax.Ident, steps []syntax.Expr) {
	if root == nil {
		return
	}
	t := target{variable: root.Name}
	if len(steps) > 0 {
		if field, ok := steps[0].(*syntax.Field); ok {
			t.field = field.Name
		}
	}
	o.assigned[root.Name], o.targets[t] = true, true
}

func (o *outline) loop(body *outline) {
	for _, r := range body.rules {
		o.looped[r] = true
	}
}

func (o *outline) add(inner *outline) {
	maps.Copy(o.looped, inner.looped)
	maps.Copy(o.targets, inner.targets)
	maps.Copy(o.assigned, inner.assigned)
	maps.Copy(o.called, inner.called)
	o.rules = append(o.rules, inner.rules...)
}

func (l *Library) assignedIn(root any) map[string]bool { return l.outline(root).assigned }

func (l *Library) rulesIn(s syntax.Stmt) []*syntax.Rule { return l.outline(s).rules }

// Calls reports whether a function calls another by name.
func (l *Library) Calls(fn *syntax.Function, name string) bool { return l.outline(fn).called[name] }

// changes reports whether a global is assigned to by the startup hook, and by any other function.
func (l *Library) changes(scope *dml.Scope, name string) (byRecords, atStartup bool) {
	for _, fn := range scope.Functions {
		if l.assignedIn(fn)[name] {
			atStartup = atStartup || fn.Name == StartupHook
			byRecords = byRecords || fn.Name != StartupHook
		}
	}
	return byRecords, atStartup
}

// namesIn returns the bare names that some code uses.
func namesIn(root any) map[string]bool {
	names := map[string]bool{}
	syntax.Inspect(root, func(n any) bool {
		if ident, ok := n.(*syntax.Ident); ok {
			names[ident.Name] = true
		}
		return true
	})
	return names
}
