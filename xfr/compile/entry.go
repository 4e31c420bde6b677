package compile

import (
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/vm"
)

// Param describes an argument that a component passes.
type Param struct {
	Type *dml.Type
	// Optional is set if the record may be NULL, as in an outer join.
	Optional bool
}

// ConditionHooks are the functions whose result is true or false. Any number but 0 is true, so it is not rounded.
var ConditionHooks = []string{"select", "input_select", "output_select", "key_change", "finished"}

// Function compiles a function for a component. With no result type it infers one.
func (l *Library) Function(fn *syntax.Function, params []Param, result *dml.Type) (*Unit, error) {
	if err := checkParams(fn, len(params)); err != nil {
		return nil, err
	}
	c := l.newCompiler(forRecords, l.scope)
	args := make([]value, len(params))
	for i, p := range params {
		args[i] = c.input(fn.Params[i].Name, p)
	}
	if n := len(args); n >= 2 && params[n-1].Type == dml.Int64 {
		c.expansion = &expansion{record: args[n-2], index: args[n-1]}
	}
	if result == dml.Int64 && slices.Contains(ConditionHooks, fn.Name) && len(fn.Results) > 0 {
		c.pos = fn.Pos
		verdict := c.inline(c.frameFor(fn, l.scope), fn.Body, c.withDefaults(fn, args...), dml.AnyDecimal)
		return c.unit(fn.Name, c.finish(c.truth(verdict), result))
	}
	return c.entry(fn, fn.Body, args, result)
}

func checkParams(fn *syntax.Function, given int) error {
	if len(fn.Params) < given || len(fn.Params) > given && fn.Params[given].Default == nil {
		return diag.Errorf(fn.Pos, "%s has %d parameters, and is called here with %d", fn.Name, len(fn.Params), given)
	}
	return nil
}

func (c *compiler) withDefaults(fn *syntax.Function, args ...value) []value {
	for _, p := range fn.Params[len(args):] {
		args = append(args, c.later(p.Default, c.typeOf(p))())
	}
	return args
}

func (c *compiler) entry(fn *syntax.Function, body []syntax.Stmt, args []value, result *dml.Type) (*Unit, error) {
	c.pos = fn.Pos
	v := c.inline(c.frameFor(fn, c.lib.scope), body, c.withDefaults(fn, args...), result)
	switch {
	case len(fn.Results) == 0 && result != nil:
		c.errorf(fn.Pos, "%s must have a result", fn.Name)
	case len(fn.Results) == 0:
		v = c.integer(0)
	case result == nil && c.madeTypes[v.typ]:
		result = dml.Delimited(v.typ.Fields)
	}
	if v = c.finish(v, result); v.is(dml.Record) {
		v = c.required(v, fn.Name+" gives NULL instead of a record")
	}
	return c.unit(fn.Name, v)
}

// finish converts a unit's result.
func (c *compiler) finish(v value, t *dml.Type) value {
	switch {
	case t == dml.Int64:
		v = c.whole(v)
	case t == nil:
		t = v.typ
	}
	return c.convert(v, t)
}

// Startup compiles the hook that runs before the first record. Its argument, if it has one, is 0.
func (l *Library) Startup(fn *syntax.Function) (*vm.Program, error) {
	c := l.newCompiler(forStartup, l.scope)
	args := make([]value, len(fn.Params))
	for i := range args {
		args[i] = c.integer(0)
	}
	c.inline(c.frameFor(fn, l.scope), fn.Body, args, nil)
	return c.program(fn.Name, c.integer(0))
}

// Expr compiles an expression over the fields of a record, which may be nil.
func (l *Library) Expr(e syntax.Expr, record, result *dml.Type) (*Unit, error) {
	c := l.exprCompiler(e, record)
	want := result
	if result == dml.Int64 {
		want = nil
	}
	v := c.expr(e, want)
	c.pos = e.Place()
	return c.unit("expression", c.finish(v, result))
}

// Condition is Expr for a result of 0, 1 or NULL.
func (l *Library) Condition(e syntax.Expr, record *dml.Type) (*Unit, error) {
	c := l.exprCompiler(e, record)
	return c.unit("condition", c.finish(c.condition(e), dml.Int64))
}

// FormatExpr compiles a condition, width or count in a record format.
func (l *Library) FormatExpr(e syntax.Expr, record *dml.Type) (*Unit, error) {
	u, err := l.Expr(e, record, dml.Int64)
	if err == nil && (u.Serial || u.partition != vm.None) {
		// Workers read their parts of a file at once, and may read a record twice.
		return nil, diag.Errorf(e.Place(), "an expression in a format cannot use a sequence, the partition or a global that changes")
	}
	return u, err
}

func (l *Library) exprCompiler(e syntax.Expr, record *dml.Type) *compiler {
	c := l.newCompiler(forRecords, l.scope)
	c.frame.assigned = l.assignedIn(e)
	c.note(e, Step{Pos: diag.Pos{Source: e.Place().Source}})
	if record != nil {
		c.frame.record = c.input("in", Param{Type: record})
	}
	return c
}

// Assign compiles the assignment of one record to another, by field name.
func (l *Library) Assign(pos diag.Pos, from, to *dml.Type) (*Unit, error) {
	c := l.newCompiler(forRecords, l.scope)
	c.pos = pos
	return c.unit("assign", c.convert(c.input("in", Param{Type: from}), to))
}

// Check finds the faults that do not depend on the formats of a component's ports.
func (l *Library) Check() error {
	l = NewLibrary(l.scope, l.env) // globals compiled here may be unknown
	var faults diag.List
	c := l.newCompiler(forChecking, l.scope)
	for _, g := range l.scope.Globals {
		c.global(g.Name)
	}
	faults.Add(diag.Pos{}, c.faults.Err())
	for _, fn := range l.scope.Functions {
		c := l.newCompiler(forChecking, l.scope)
		args := make([]value, len(fn.Params))
		for i, p := range fn.Params {
			if t := c.typeOf(p); t != nil {
				args[i] = c.param(p.Name, t, never)
			}
		}
		c.inline(c.frameFor(fn, l.scope), fn.Body, args, nil)
		faults.Add(fn.Pos, c.faults.Err())
	}
	return faults.Err()
}

func (c *compiler) param(name string, t *dml.Type, null nullness) value {
	r := c.newReg(t)
	c.registers[r].Name = name
	c.params = append(c.params, r)
	return c.unpack(r, t, null, true)
}

// input declares a parameter that a component passes.
func (c *compiler) input(name string, p Param) value {
	if p.Optional {
		return c.param(name, p.Type, maybe)
	}
	v := c.param(name, p.Type, never)
	for i := range v.fields {
		v.fields[i].origin = &Origin{len(c.params) - 1, i}
	}
	return v
}

// program links code whose whole result is needed, and that no component calls.
func (c *compiler) program(name string, result value) (*vm.Program, error) {
	u, err := c.unit(name, result)
	if err != nil {
		return nil, err
	}
	return u.Link(batch.NeedAll(u.Result, batch.Spelling), false).Program, nil
}
