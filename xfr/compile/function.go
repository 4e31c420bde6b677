package compile

import (
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/builtin"
	"github.com/weir/weir/xfr/vm"
)

// maxCallDepth bounds a chain of calls that are compiled in line.
const maxCallDepth = 500

// frame is a function, or a lone expression, being compiled.
type frame struct {
	caller *frame
	depth  int
	fn     *syntax.Function
	scope  *dml.Scope
	sel    vm.Sel
	block  *block
	labels []label
	// record lends its fields' names to an expression or a function field.
	record value
	// wildcard is the field that `x.*` now stands for.
	wildcard string
	assigned map[string]bool
	// site is set for a function that a template calls, if it holds aggregates.
	site string

	result     string
	sources    []source
	guards     map[*syntax.Rule]value
	gatherings map[*syntax.Rule]gathering
	// inExpression and inLoop say what the statement being compiled stands in.
	inExpression, inLoop bool
	// faulty is set if a rule was dropped for a fault, so that the result is not known.
	faulty bool
}

func newFrame(scope *dml.Scope, caller *frame) *frame {
	if scope == nil {
		scope = &dml.Scope{}
	}
	f := &frame{caller: caller, scope: scope, block: &block{variables: map[string]*variable{}}}
	if caller != nil {
		f.depth = caller.depth + 1
	}
	return f
}

func (c *compiler) inFrame(f *frame, body func()) {
	outer, pos := c.frame, c.pos
	c.frame, f.sel = f, c.sel
	body()
	c.frame, c.pos = outer, pos
}

// function returns the function that the user has defined under a name, or nil.
func (c *compiler) function(name string) *syntax.Function { return FindFunction(c.frame.scope, name) }

// FindFunction returns a scope's function of a name, or nil.
func FindFunction(scope *dml.Scope, name string) *syntax.Function {
	for _, fn := range slices.Backward(scope.Functions) {
		if fn.Name == name {
			return fn
		}
	}
	return nil
}

func functionField(record value, name string) *dml.FunctionField {
	if record.is(dml.Record) {
		for _, f := range record.typ.Functions {
			if f.Name == name {
				return f
			}
		}
	}
	return nil
}

// callStatement compiles a call whose result, if it has one, is not used.
func (c *compiler) callStatement(call *syntax.Call) {
	if fn := c.function(call.Name); fn != nil && call.Receiver == nil {
		c.callFunction(call, fn, nil)
	} else {
		c.callExpr(call, nil)
	}
}

func (c *compiler) callExpr(call *syntax.Call, want *dml.Type) value {
	if call.Receiver != nil {
		return c.callField(call, c.expr(call.Receiver, nil))
	}
	if functionField(c.frame.record, call.Name) != nil {
		return c.callField(call, c.frame.record)
	}
	if fn := c.function(call.Name); fn != nil {
		if len(fn.Results) == 0 {
			c.errorf(call.Pos, "%s has no result, so it can be called only as a statement", fn.Name)
			return unknown
		}
		return c.callFunction(call, fn, want)
	}
	f, ok := builtin.Find(call.Name)
	switch {
	case !ok:
		c.unknownFunction(call)
	case f.Family == aggregateFamily:
		return c.aggregate(call)
	case f.Bind == nil:
		return c.expand(call, f, want)
	default:
		return c.callBuiltin(call, f)
	}
	return unknown
}

func (c *compiler) unknownFunction(call *syntax.Call) {
	if instead, ok := builtin.NotBuilt[call.Name]; ok {
		c.errorf(call.Pos, "Weir does not have the function %s", call.Name).Hint = instead
		return
	}
	var names []string
	for _, fn := range c.frame.scope.Functions {
		names = append(names, fn.Name)
	}
	for _, f := range builtin.All() {
		names = append(names, f.Name)
	}
	c.errorf(call.Pos, "there is no function %s", call.Name).Hint = diag.Suggest(call.Name, names)
}

// signature is what arrange needs to know of a function's parameters.
type signature struct {
	names    []string
	optional []bool
	variadic bool
}

// arrange puts a call's arguments in the order of the parameters, with nil for those left out.
func (c *compiler) arrange(call *syntax.Call, s signature) ([]syntax.Expr, bool) {
	args := make([]syntax.Expr, len(s.names))
	for i, arg := range call.Args {
		if arg.Name != "" {
			i = slices.Index(s.names, arg.Name)
		}
		switch {
		case i < 0:
			c.errorf(arg.Pos, "%s has no parameter %s", call.Name, arg.Name).Hint = diag.Suggest(arg.Name, s.names)
			return nil, false
		case i >= len(s.names) && s.variadic:
			args = append(args, arg.Value)
		case i >= len(s.names):
			c.errorf(arg.Value.Place(), "%s takes at most %d arguments, and this call has %d", call.Name, len(s.names), len(call.Args))
			return nil, false
		case args[i] != nil:
			c.errorf(arg.Value.Place(), "this call gives %s twice", s.names[i])
			return nil, false
		default:
			args[i] = arg.Value
		}
	}
	for i, name := range s.names {
		if args[i] == nil && !s.optional[i] {
			c.errorf(call.Pos, "this call of %s lacks the argument %s", call.Name, name)
			return nil, false
		}
	}
	return args, true
}

// arguments compiles the arguments of a user's function, which is declared in the given frame's scope.
func (c *compiler) arguments(call *syntax.Call, callee *frame) ([]value, bool) {
	var s signature
	for _, p := range callee.fn.Params {
		s.names, s.optional = append(s.names, p.Name), append(s.optional, p.Default != nil)
	}
	exprs, ok := c.arrange(call, s)
	args := make([]value, len(exprs))
	for i, e := range exprs {
		var t *dml.Type
		c.inFrame(callee, func() {
			if t = c.typeOf(callee.fn.Params[i]); e == nil {
				args[i] = c.exprAs(callee.fn.Params[i].Default, t)
			}
		})
		if e != nil {
			args[i] = c.exprAs(e, t)
		}
	}
	c.pos = call.Pos
	return args, ok
}

func (c *compiler) typeOf(p *syntax.Param) *dml.Type {
	if p.Type == nil {
		return nil
	}
	return c.resolve(p.Type)
}

func (c *compiler) frameFor(fn *syntax.Function, scope *dml.Scope) *frame {
	f := newFrame(scope, c.frame)
	f.fn, f.assigned = fn, c.lib.assignedIn(fn)
	return f
}

func (c *compiler) isRunning(fn *syntax.Function) bool {
	for f := c.frame; f != nil; f = f.caller {
		if f.fn == fn {
			return true
		}
	}
	return false
}

func (c *compiler) callFunction(call *syntax.Call, fn *syntax.Function, want *dml.Type) value {
	callee := c.frameFor(fn, c.frame.scope)
	args, ok := c.arguments(call, callee)
	switch {
	case !ok:
		return unknown
	case c.isRunning(fn):
		return c.recurse(fn, args)
	case c.aggregates != nil && c.frame.takesAggregates() && c.lib.callsAggregates(fn.Name, map[string]bool{}):
		callee.site = c.frame.siteOf(call)
		return c.inline(callee, c.lib.cutTemplate(fn).perGroup, args, want)
	}
	return c.inline(callee, fn.Body, args, want)
}

func (c *compiler) callField(call *syntax.Call, record value) value {
	if record.unknown() {
		return unknown
	}
	field := functionField(record, call.Name)
	if field == nil {
		var names []string
		for _, f := range record.typ.Functions {
			names = append(names, f.Name)
		}
		c.errorf(call.Pos, "%s has no function field %s", syntax.FormatExpr(call.Receiver), call.Name).Hint = diag.Suggest(call.Name, names)
		return unknown
	}
	if c.isRunning(field.Function) {
		c.errorf(call.Pos, "the function field %s cannot call itself", call.Name)
		return unknown
	}
	callee := c.frameFor(field.Function, field.Scope)
	args, ok := c.arguments(call, callee)
	if callee.record = record; !ok {
		return unknown
	}
	return c.convert(c.inline(callee, field.Body, args, field.Type), field.Type)
}

// inline compiles a function's statements and then its rules.
func (c *compiler) inline(f *frame, body []syntax.Stmt, args []value, want *dml.Type) (result value) {
	fn := f.fn
	switch {
	case !c.spend():
		return unknown
	case f.depth > maxCallDepth:
		c.errorf(c.pos, "calls are nested more than %d deep, which is the limit", maxCallDepth)
		return unknown
	case len(fn.Results) > 1:
		c.errorf(fn.Pos, "%s has several results, and Weir's functions have one", fn.Name).Hint = "return a record"
		return unknown
	}
	c.inFrame(f, func() {
		c.bind(args)
		if len(fn.Results) == 0 {
			c.statements(body)
			return
		}
		if declared := fn.Results[0]; declared.Type != nil {
			want = c.typeOf(declared)
		}
		f.result = fn.Results[0].Name
		c.prepareResult(body, want)
		c.statements(body)
		result = c.result(want)
	})
	result.literal = false
	return result
}

func (c *compiler) bind(args []value) {
	for i, p := range c.frame.fn.Params {
		if c.pos = p.Pos; p.Type == nil {
			c.declareUntyped(p.Name, args[i])
		} else {
			c.declare(p.Name, c.convert(args[i], c.typeOf(p)))
		}
	}
}

// prepareResult makes a guard for each rule that may lie in a branch, and a
// variable for the result if statements assign to it.
func (c *compiler) prepareResult(body []syntax.Stmt, t *dml.Type) {
	f := c.frame
	f.guards = map[*syntax.Rule]value{}
	for _, s := range body {
		if _, unconditional := s.(*syntax.Rule); !unconditional {
			for _, r := range c.lib.rulesIn(s) {
				f.guards[r] = c.copyOf(c.integer(0))
			}
		}
	}
	c.prepareGatherings(body, t)
	if !f.assigned[f.result] || f.block.find(f.result) != nil {
		return
	}
	if t == nil {
		if c.declare(f.result, unknown); c.purpose != forChecking {
			c.errorf(f.fn.Pos, "%s assigns to %s with =, so the result's type must be known", f.fn.Name, f.result).
				Hint = "declare it, or set the result with :: rules"
		}
		return
	}
	c.declare(f.result, c.unset(t))
}

// unset returns NULL, or for a record one whose fields are all unset.
func (c *compiler) unset(t *dml.Type) value {
	if t.Kind != dml.Record {
		return c.null(t)
	}
	fields := make([]value, len(t.Fields))
	for i, f := range t.Fields {
		fields[i] = c.unset(f.Type)
	}
	return c.record(t, fields)
}

func (c *compiler) result(t *dml.Type) value {
	f := c.frame
	c.pos = f.fn.Pos
	if v := f.block.find(f.result); v != nil {
		f.sources = append(f.sources, source{pos: c.pos, standing: kept, value: func(*dml.Type) value { return v.value }})
	}
	switch {
	case f.faulty:
		return unknown
	case len(f.sources) > 0:
		return c.resolveSources(t, f.sources, nil)
	case t != nil && t.Kind == dml.Record:
		return c.recordOf(t, nil)
	case c.purpose != forChecking:
		c.errorf(c.pos, "no rule sets %s, the result of %s", f.result, f.fn.Name)
	}
	return unknown
}

// recurse calls a function that is already running, in a frame of its own.
func (c *compiler) recurse(fn *syntax.Function, args []value) value {
	untyped := func(p *syntax.Param) bool { return p.Type == nil }
	if len(fn.Results) == 0 || slices.ContainsFunc(fn.Results, untyped) || slices.ContainsFunc(fn.Params, untyped) {
		c.errorf(c.pos, "%s calls itself, so its result and parameters need declared types", fn.Name)
		return unknown
	}
	t := c.typeOf(fn.Results[0])
	if t == nil || anyUnknown(args...) || c.purpose == forChecking {
		return unknown
	}
	program := c.lib.recursive[fn]
	if program == nil {
		program = &vm.Program{Name: fn.Name}
		c.lib.recursive[fn] = program
		c.compileRecursive(program, fn, args, t)
	}
	regs := make([]vm.Reg, len(args))
	for i, arg := range args {
		regs[i] = c.pack(arg)
	}
	return c.unpack(c.run(vm.Invoke(program), t, regs...), t, unlikely, true)
}

func (c *compiler) compileRecursive(program *vm.Program, fn *syntax.Function, args []value, t *dml.Type) {
	sub := c.lib.newCompiler(forRecursion, c.frame.scope)
	params := make([]value, len(args))
	for i, arg := range args {
		params[i] = sub.param(fn.Params[i].Name, arg.typ, unlikely)
	}
	result := sub.inline(sub.frameFor(fn, c.frame.scope), fn.Body, params, t)
	linked, err := sub.program(fn.Name, result)
	if c.faults.Add(fn.Pos, err); err != nil {
		delete(c.lib.recursive, fn)
		return
	}
	*program = *linked
}
