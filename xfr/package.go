// Package xfr is how components use transforms: load a package, compile its
// functions for the formats at hand, and run them over batches.
package xfr

import (
	"cmp"
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/compile"
	"github.com/weir/weir/xfr/vm"
)

// Env is what a transform can reach outside its own text. Any field may be nil.
type Env struct {
	Include dml.Includer
	Lookup  func(name string) (vm.Lookup, error)
	// Aggregate gives the type of an aggregate's result, if the component has that aggregate.
	Aggregate func(name string, args []*dml.Type) (result *dml.Type, ok bool, err error)
	// Trace makes Function.Trace name the rules. Such code is not for running.
	Trace bool
}

// Param describes an argument that a component passes.
type Param = compile.Param

// Aggregate is a call such as sum(x) in a template. A condition, if there is one, is its last argument.
type Aggregate = compile.Aggregate

// Package is a transform file with its includes. Compile from one goroutine at a time.
type Package struct {
	source  *diag.Source
	scope   *dml.Scope
	library *compile.Library
	startup *vm.Program
}

// Load parses a transform. With no source the package is empty, and serves for expressions.
func Load(src *diag.Source, env Env) (*Package, error) {
	scope := &dml.Scope{}
	if src != nil {
		var err error
		if scope, err = dml.Load(src, env.Include); err != nil {
			return nil, err
		}
	}
	p := newPackage(scope, env)
	p.source = src
	return p, nil
}

func newPackage(scope *dml.Scope, env Env) *Package {
	scope = cmp.Or(scope, &dml.Scope{})
	return &Package{scope: scope, library: compile.NewLibrary(scope, compile.Env{Lookup: env.Lookup, Aggregate: env.Aggregate, Formats: Formats{}, Trace: env.Trace})}
}

// Check reports the faults that do not depend on any port's format.
func (p *Package) Check() error { return p.library.Check() }

// Has reports whether the package defines a function.
func (p *Package) Has(function string) bool { return compile.FindFunction(p.scope, function) != nil }

// Type returns a named type, or nil.
func (p *Package) Type(name string) *dml.Type { return p.scope.Types[name] }

// hooks are the functions that components call by name, besides their main one.
var hooks = append([]string{
	compile.StartupHook, "output_for_error", "make_error", "log_error", "final_log_output", "output_at_event",
	"output_index", "output_indexes", "output_without_input", "initialize", "finalize", "length",
}, compile.ConditionHooks...)

// Main returns the function that a component should call: the preferred one
// if it is there, and else the last that is no hook and that no other calls.
func (p *Package) Main(preferred string) (string, bool) {
	if p.Has(preferred) {
		return preferred, true
	}
	for _, fn := range slices.Backward(p.scope.Functions) {
		calls := func(other *syntax.Function) bool { return other != fn && p.library.Calls(other, fn.Name) }
		if !slices.Contains(hooks, fn.Name) && !slices.ContainsFunc(p.scope.Functions, calls) {
			return fn.Name, true
		}
	}
	return "", false
}

func (p *Package) find(function string) (*syntax.Function, error) {
	if fn := compile.FindFunction(p.scope, function); fn != nil {
		return fn, nil
	}
	return nil, diag.Errorf(diag.Pos{Source: p.source}, "this transform has no function %s", function)
}

// Compile compiles a function for the given arguments. With no result type it
// infers one. A result of dml.Int64 can be read from Ints. It is rounded, except
// that a hook such as select gives 1 for any number but 0.
func (p *Package) Compile(function string, params []Param, result *dml.Type) (*Function, error) {
	fn, err := p.find(function)
	if err != nil {
		return nil, err
	}
	return p.function(p.library.Function(fn, params, result))
}

// CompileExpr compiles an expression that names a record's fields bare or as
// `in.field`. With no record it takes no argument.
func (p *Package) CompileExpr(src *diag.Source, record, result *dml.Type) (*Function, error) {
	e, err := syntax.ParseExpr(src)
	if err != nil {
		return nil, err
	}
	return p.function(p.library.Expr(e, record, result))
}

// CompileCondition is CompileExpr for a result of 0, 1 or NULL.
func (p *Package) CompileCondition(src *diag.Source, record *dml.Type) (*Function, error) {
	e, err := syntax.ParseExpr(src)
	if err != nil {
		return nil, err
	}
	return p.function(p.library.Condition(e, record))
}

// Assign compiles the assignment of one record to another, by field name and with defaults.
func Assign(pos diag.Pos, from, to *dml.Type) (*Function, error) {
	p := newPackage(nil, Env{})
	return p.function(p.library.Assign(pos, from, to))
}

// Template is a function that calls aggregates, in two parts.
type Template struct {
	// Arguments takes a record, and gives a record with a field for each argument of an aggregate.
	Arguments  *Function
	Aggregates []Aggregate
	// Finish takes a record, and a record with a nullable field for each aggregate. It gives the output.
	Finish *Function
}

// CompileTemplate compiles the function of a rollup or scan that has no temporary type.
func (p *Package) CompileTemplate(function string, in, result *dml.Type) (*Template, error) {
	fn, err := p.find(function)
	if err != nil {
		return nil, err
	}
	arguments, aggregates, finish, err := p.library.Template(fn, in, result)
	t := &Template{Aggregates: aggregates}
	if t.Arguments, err = p.function(arguments, err); err != nil {
		return nil, err
	}
	if t.Finish, err = p.function(finish, nil); err == nil {
		t.Finish.template = t
	}
	return t, err
}

func (p *Package) function(unit *compile.Unit, err error) (*Function, error) {
	if hook := compile.FindFunction(p.scope, compile.StartupHook); err == nil && hook != nil && p.startup == nil {
		p.startup, err = p.library.Startup(hook)
	}
	if err != nil {
		return nil, err
	}
	return &Function{Result: unit.Result, Serial: unit.Serial, unit: unit, startup: p.startup}, nil
}
