package compile

import (
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/xfr/vm"
)

// Unit is a compiled function that has yet to be told how much of its result is needed.
type Unit struct {
	Result *dml.Type
	Params []*dml.Type
	// Origins holds, for each field of the result, the input field that it always equals, or nil.
	Origins []*Origin
	// Serial is set if the code depends on the order of records.
	Serial bool

	name      string
	result    value
	code      []node
	registers []vm.Register
	parents   []vm.Sel
	params    []vm.Reg
	partition vm.Reg
	globals   []vm.GlobalCells
	// The result's fields, or the result itself if it is no record, with spellings and without.
	spelled, standard []vm.Reg
	presence          vm.Reg
}

func (c *compiler) unit(name string, result value) (*Unit, error) {
	if len(c.faults) > 0 {
		return nil, c.faults
	}
	if result.unknown() {
		return nil, diag.Errorf(c.pos, "cannot work out the type of %s", name)
	}
	u := &Unit{Result: result.typ, name: name, result: result, params: c.params, partition: c.partition}
	for _, r := range c.params {
		u.Params = append(u.Params, c.registers[r].Type)
	}
	if result.typ.Kind != dml.Record {
		u.spelled, u.standard = []vm.Reg{result.reg}, []vm.Reg{c.unspelled(result).reg}
	} else if result.null != never {
		u.presence = result.reg
	}
	for i := range result.fields {
		c.target = result.typ.Fields[i].Name
		field := result.field(i)
		u.Origins = append(u.Origins, field.origin)
		u.spelled, u.standard = append(u.spelled, c.pack(field)), append(u.standard, c.pack(c.unspelled(field)))
	}
	for _, use := range c.globals {
		cells := vm.GlobalCells{Global: &use.Global}
		for _, part := range use.variable.parts() {
			cells.Cells = append(cells.Cells, part.reg)
		}
		u.globals = append(u.globals, cells)
	}
	u.code, u.registers, u.parents = slices.Concat(c.prologue, c.code), c.registers, c.parents

	// Lookups must hear of the fields that they are to keep before they load.
	l := u.newLinker(batch.NeedAll(u.Result, batch.Spelling), false)
	uses := l.prune()
	for _, n := range l.code {
		if n.used != nil {
			n.used(uses[n.Dst])
		}
		u.Serial = u.Serial || l.touchesState(n)
	}
	return u, nil
}

// Name returns the name of the function.
func (u *Unit) Name() string { return u.name }

// Linked is a unit made ready to run.
type Linked struct {
	// Program takes the unit's parameters and then, if Needs asks for it, the partition.
	Program *vm.Program
	Needs   []batch.Need
	CanFail bool
}

// Link keeps the code that some fields of the result need, and the code that
// can fail or has an effect. With standard set, the result has no spellings.
func (u *Unit) Link(out batch.Need, standard bool) Linked {
	l := u.newLinker(out, standard)
	uses := l.prune()
	linked := Linked{Needs: make([]batch.Need, len(u.params))}
	params := slices.Clone(u.params)
	if uses[u.partition] != batch.Unused {
		params, linked.Needs[0].Partition = append(params, u.partition), true
	}
	for _, n := range l.code {
		if n.Op == vm.OpField {
			if p := slices.Index(u.params, n.Args[0]); p >= 0 {
				linked.Needs[p] = linked.Needs[p].With(n.Index, uses[n.Dst])
			}
		}
		linked.CanFail = linked.CanFail || n.Op == vm.OpValue || n.Func != nil && (n.Func.Fallible || !n.Func.Lenient)
	}
	l.forwardCopies()
	l.serialize()
	l.project()
	l.addSkips()
	linked.Program = l.assemble(u.name, params)
	return linked
}

// linker rewrites a unit's code for one need.
type linker struct {
	code      []node
	registers []vm.Register
	parents   []vm.Sel
	globals   []vm.GlobalCells
	isGlobal  map[vm.Reg]bool
	result    vm.Reg
	// roots says how much is needed of each argument of the last instruction, which makes the result.
	roots []batch.Use
}

func (u *Unit) newLinker(out batch.Need, standard bool) *linker {
	l := &linker{registers: slices.Clone(u.registers), parents: slices.Clone(u.parents), globals: u.globals, isGlobal: map[vm.Reg]bool{}}
	for _, g := range u.globals {
		for _, r := range g.Cells {
			l.isGlobal[r] = true
		}
	}
	outputs := u.spelled
	if standard {
		outputs = u.standard
	}
	l.result = l.newReg(u.Result)
	last := vm.Instr{Op: vm.OpView, Dst: l.result, Args: outputs}
	l.roots = []batch.Use{batch.Spelling}
	if u.Result.Kind == dml.Record {
		last.Op, last.Args, l.roots[0] = vm.OpRecord, []vm.Reg{u.presence}, batch.Value
		for i, r := range outputs {
			if out.Use(i) == batch.Unused {
				r = vm.None
			}
			last.Args, l.roots = append(last.Args, r), append(l.roots, out.Use(i))
		}
	}
	l.code = append(slices.Clone(u.code), node{Instr: last})
	return l
}

func (l *linker) newReg(t *dml.Type) vm.Reg {
	l.registers = append(l.registers, vm.Register{Type: t})
	return vm.Reg(len(l.registers) - 1)
}

// assemble points the jumps at their targets, and forgets the registers and globals that are not used.
func (l *linker) assemble(name string, params []vm.Reg) *vm.Program {
	p := &vm.Program{Name: name, Params: params, Result: l.result, Selections: len(l.parents), Registers: make([]vm.Register, len(l.registers))}
	keep := func(regs ...vm.Reg) {
		for _, r := range regs {
			p.Registers[r] = l.registers[r]
		}
	}
	starts := map[vm.Sel]int{}
	for pc, n := range l.code {
		switch n.Op {
		case vm.OpSelect, vm.OpFirstRow:
			starts[n.Yes] = pc + 1
		case vm.OpNextRow:
			p.Code[starts[n.Yes]-1].Index = pc + 1
			fallthrough
		case vm.OpLoop:
			n.Index = starts[n.Yes]
		}
		keep(n.Dst)
		keep(n.Args...)
		p.Code = append(p.Code, n.Instr)
	}
	for _, g := range l.globals {
		if slices.ContainsFunc(g.Cells, func(r vm.Reg) bool { return p.Registers[r].Type != nil }) {
			keep(g.Cells...)
			p.Globals = append(p.Globals, g)
		}
	}
	return p
}
