// Package compile turns XFR into bytecode. It types and generates code in one
// pass, because a function takes its caller's types and so is compiled once for
// each call, in line.
//
// The compiler holds a record as a tree of registers, one for each scalar or
// vector, so taking a field or building a record costs nothing at run time.
// Registers are written once, except for cells, which gather a value from
// several selections. Linking then drops the code that nothing needs, and
// fences off the part that must run a record at a time.
package compile

import (
	"fmt"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/vm"
)

// MaxCode bounds a function's instructions and calls, once every call is in line.
const MaxCode = 200_000

// node is an instruction before linking.
type node struct {
	vm.Instr
	// keep is set inside an attempt, where even a failure on invalid input is a result.
	keep bool
	// used, if set, is told how much of Dst is needed.
	used func(batch.Use)
	// step is the statement whose value Dst is, under Env.Trace.
	step *Step
}

// purpose is what a compiler's code is for, where that limits what it may do.
type purpose uint8

const (
	forRecords purpose = iota
	forStartup
	forFirstValue // of a global
	forRecursion
	forChecking // the types of untyped parameters are unknown, and no code is kept
)

type compiler struct {
	lib     *Library
	purpose purpose
	faults  diag.List

	prologue, code []node
	registers      []vm.Register
	parents        []vm.Sel // of each selection
	spent          int      // against MaxCode
	shared         map[string]sharedCall
	literals       map[string]value
	quotients      map[vm.Reg][2]vm.Reg // the dividend and divisor of each
	arena          batch.Arena          // holds the constants

	// Where the next instruction goes, and what it is for.
	sel      vm.Sel
	pos      diag.Pos
	target   string
	frame    *frame
	attempts int
	loops    int

	params     []vm.Reg
	partition  vm.Reg
	globals    []globalUse
	cursors    map[string]*cursor
	expansion  *expansion // or nil
	aggregates map[string]value
	steps      map[syntax.Expr]*Step
	madeTypes  map[*dml.Type]bool // the record types that no one declared
}

// sharedCall is a result that a later call with the same arguments can reuse.
type sharedCall struct {
	reg vm.Reg
	sel vm.Sel
}

func (l *Library) newCompiler(p purpose, scope *dml.Scope) *compiler {
	return &compiler{
		lib: l, purpose: p, frame: newFrame(scope, nil),
		registers: make([]vm.Register, 1), parents: make([]vm.Sel, 1),
		shared: map[string]sharedCall{}, literals: map[string]value{}, quotients: map[vm.Reg][2]vm.Reg{},
		cursors: map[string]*cursor{}, madeTypes: map[*dml.Type]bool{},
	}
}

// errorf reports a fault. Code that meets one goes on with the unknown value, about which nothing more is said.
func (c *compiler) errorf(pos diag.Pos, format string, args ...any) *diag.Diagnostic {
	return c.faults.Addf(pos, format, args...)
}

// spend counts against MaxCode, and reports whether there is room left.
func (c *compiler) spend() bool {
	if c.spent++; c.spent == MaxCode {
		c.errorf(c.pos, "this transform is too large: with every call expanded it passes the limit of %d instructions", MaxCode)
	}
	return c.spent < MaxCode
}

func (c *compiler) newReg(t *dml.Type) vm.Reg {
	c.registers = append(c.registers, vm.Register{Type: t})
	return vm.Reg(len(c.registers) - 1)
}

// newSel returns a selection that will hold some of the current one's rows.
func (c *compiler) newSel() vm.Sel {
	c.parents = append(c.parents, c.sel)
	return vm.Sel(len(c.parents) - 1)
}

// inside reports whether the current selection is a part of another.
func (c *compiler) inside(outer vm.Sel) bool {
	s := c.sel
	for s > outer {
		s = c.parents[s]
	}
	return s == outer
}

func (c *compiler) emit(in vm.Instr) {
	in.Sel, in.Pos, in.Field = c.sel, c.pos, c.target
	c.spend()
	c.code = append(c.code, node{Instr: in, keep: c.attempts > 0 && (in.Op == vm.OpCall || in.Op == vm.OpValue)})
}

// define emits an instruction that makes a new register from one other.
func (c *compiler) define(op vm.Op, t *dml.Type, from vm.Reg) vm.Reg {
	dst := c.newReg(t)
	c.emit(vm.Instr{Op: op, Dst: dst, Args: []vm.Reg{from}})
	return dst
}

// under compiles code for the rows of a selection.
func (c *compiler) under(sel vm.Sel, body func()) {
	outer := c.sel
	c.sel = sel
	body()
	c.sel = outer
}

// atStart compiles code that runs before everything else, for all rows.
func (c *compiler) atStart(body func()) {
	code := c.code
	c.code = c.prologue
	c.under(0, body)
	c.prologue, c.code = c.code, code
}

// discard compiles code only for its faults and its type.
func (c *compiler) discard(body func()) {
	length := len(c.code)
	c.under(c.newSel(), body)
	c.code = c.code[:length]
}

// apply calls a strict operation, at compile time if its arguments are constants.
func (c *compiler) apply(f *vm.Func, t *dml.Type, args ...value) value {
	result := value{typ: t}
	regs := make([]vm.Reg, len(args))
	for i, arg := range args {
		if arg.unknown() {
			return unknown
		}
		regs[i], result.null = arg.reg, max(result.null, arg.null)
	}
	result.reg = c.call(f, t, regs...)
	return result
}

func (c *compiler) call(f *vm.Func, t *dml.Type, args ...vm.Reg) vm.Reg {
	if column, _ := c.fold(f, t, args); column != nil {
		return c.constant(column)
	}
	return c.run(f, t, args...)
}

// run emits a call, unless the same one has already run on these rows.
func (c *compiler) run(f *vm.Func, t *dml.Type, args ...vm.Reg) vm.Reg {
	key := fmt.Sprint(f.Name, t.Kind, args)
	if earlier, ok := c.shared[key]; ok && !f.Volatile && c.inside(earlier.sel) {
		return earlier.reg
	}
	dst := c.newReg(t)
	c.emit(vm.Instr{Op: vm.OpCall, Func: f, Dst: dst, Args: args})
	c.shared[key] = sharedCall{dst, c.sel}
	return dst
}

// check emits an operation that has no result, unless it is sure to do nothing.
func (c *compiler) check(f *vm.Func, args ...vm.Reg) {
	if passed, _ := c.fold(f, dml.Int64, args); passed == nil {
		c.emit(vm.Instr{Op: vm.OpCall, Func: f, Args: args})
	}
}

// fold runs an operation on constants. It returns the result, or why the
// operation failed, or neither if it has to wait for run time.
func (c *compiler) fold(f *vm.Func, t *dml.Type, args []vm.Reg) (result *batch.Column, failure string) {
	if f.Volatile || len(args) == 0 {
		return nil, ""
	}
	call := vm.Instr{Op: vm.OpCall, Func: f, Dst: 1}
	program := vm.Program{Registers: []vm.Register{{}, {Type: t}}, Result: 1}
	for _, arg := range args {
		if c.registers[arg].Const == nil {
			return nil, ""
		}
		call.Args = append(call.Args, vm.Reg(len(program.Registers)))
		program.Registers = append(program.Registers, c.registers[arg])
	}
	program.Code = []vm.Instr{call}
	result, _, failures, err := vm.NewMachine(&program, nil, nil, &c.arena).Run(1, batch.All(1), nil)
	if err != nil {
		return nil, ""
	}
	if len(failures) > 0 {
		return nil, failures[0].Message
	}
	return result, ""
}

// split parts the current rows by a condition. Those where it is NULL are on neither side.
func (c *compiler) split(cond value) (yes, no vm.Sel) { return c.splitBy(vm.OpSplit, cond) }

func (c *compiler) splitNull(v value) (present, null vm.Sel) { return c.splitBy(vm.OpSplitNull, v) }

func (c *compiler) splitBy(op vm.Op, v value) (yes, no vm.Sel) {
	yes, no = c.newSel(), c.newSel()
	c.emit(vm.Instr{Op: op, Args: []vm.Reg{v.reg}, Yes: yes, No: no})
	return yes, no
}

// subset starts a selection with all the current rows.
func (c *compiler) subset() vm.Sel {
	sel := c.newSel()
	c.emit(vm.Instr{Op: vm.OpSelect, Yes: sel})
	return sel
}
