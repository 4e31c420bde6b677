package vm

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/scalar"
)

// Machine runs one program for one worker.
type Machine struct {
	program *Program
	state   *State
	host    Host
	arena   *batch.Arena

	steps []step
	regs  []*batch.Column
	homes []Sel // for each cell, the selection that it was made under
	sels  []selection

	n         int
	constRows int // how many rows the constants have been repeated for
	current   *step

	failed   []bool
	failures []batch.Failure
	epoch    int // counts failures, so that a selection can tell when to drop rows
	aborted  error

	entered bool
	queue   []int32 // the rows still to run one at a time, the current one first
	cells   []*batch.Column

	present, nulls []int32 // scratch for screen
	frames         *frames
	depth          int
}

// step is an instruction with what one worker keeps for it.
type step struct {
	*Instr
	dst    *batch.Column
	call   Call
	kernel Kernel
	fields []*batch.Column // of an OpRecord
	place  string
	// ending is OpCatch or OpEscalate for a step inside an attempt: that of the innermost one.
	ending Op
}

// NewMachine readies a program. Strings and vectors that it makes go in the
// arena, which the caller resets. The host may be nil.
func NewMachine(p *Program, state *State, host Host, arena *batch.Arena) *Machine {
	if host == nil {
		host = noHost{}
	}
	m := &Machine{
		program: p, state: state, host: host, arena: arena,
		steps: make([]step, len(p.Code)),
		regs:  make([]*batch.Column, len(p.Registers)),
		homes: make([]Sel, len(p.Registers)),
		sels:  make([]selection, max(1, p.Selections)),
	}
	for r, register := range p.Registers {
		if register.Type != nil {
			m.regs[r] = batch.NewColumn(register.Type)
			for _, field := range register.Unread {
				m.regs[r].Fields[field] = nil
			}
		}
	}
	for pc := range p.Code {
		m.prepare(&m.steps[pc], &p.Code[pc])
	}
	m.markAttempts()
	for _, g := range p.Globals {
		for _, r := range g.Cells {
			m.cells = append(m.cells, m.regs[r])
		}
	}
	return m
}

func (m *Machine) prepare(s *step, in *Instr) {
	s.Instr, s.dst = in, m.regs[in.Dst]
	s.call = Call{Out: s.dst, Arena: m.arena, Host: m.host, machine: m}
	for _, r := range in.Args {
		s.call.Args = append(s.call.Args, m.regs[r])
	}
	if in.Func != nil {
		s.kernel = in.Func.New()
		if in.Func.Passes != nil {
			// Dst may share its slices with the argument, so the kernel must not write to it.
			s.call.Out = batch.NewColumn(s.dst.Type)
		}
	}
	if in.Op == OpRecord {
		s.fields = s.dst.Fields
		for i, r := range in.Args[1:] {
			if r == None {
				s.fields[i] = nil
			}
		}
	}
}

// Run executes the program on the selected rows of n. It returns the result,
// the rows that did not fail and, by ascending row, why the others did. All
// three are good until the next Run.
func (m *Machine) Run(n int, sel []int32, args []*batch.Column) (*batch.Column, []int32, []batch.Failure, error) {
	for _, f := range m.failures {
		m.failed[f.Row] = false
	}
	m.n, m.failures, m.aborted = n, m.failures[:0], nil
	if n > m.constRows {
		m.grow(n)
	}
	for i, r := range m.program.Params {
		if m.regs[r] != nil {
			*m.regs[r] = *args[i]
		}
	}
	m.sels[0].rows, m.sels[0].epoch = sel, m.epoch
	m.execute()
	if m.entered {
		m.leave()
	}
	if m.aborted != nil {
		return nil, nil, nil, m.aborted
	}
	slices.SortFunc(m.failures, byRow)
	return m.regs[m.program.Result], m.rows(&m.sels[0]), m.failures, nil
}

func (m *Machine) grow(n int) {
	m.constRows, m.failed = n, make([]bool, n)
	first := make([]int32, n)
	for r, register := range m.program.Registers {
		if register.Const != nil {
			m.regs[r].Gather(n, batch.All(n), register.Const, first)
			m.regs[r].Const = true
		}
	}
}

func (m *Machine) execute() {
	for pc := 0; pc < len(m.steps) && m.aborted == nil; {
		s := &m.steps[pc]
		pc++
		m.current = s
		if s.Op == OpNextRow {
			if m.nextRow(s) {
				pc = s.Index
			}
			continue
		}
		rows := m.rows(&m.sels[s.Sel])
		if len(rows) == 0 && s.Op <= OpMove {
			continue
		}
		switch s.Op {
		case OpCall:
			m.call(s, rows)
		case OpUpdate:
			s.call.N, s.call.Sel = m.n, rows
			s.kernel(&s.call)
		case OpField:
			*s.dst = *s.call.Args[0].Fields[s.Index]
		case OpRecord:
			m.record(s)
		case OpView:
			view(s.dst, s.call.Args[0])
		case OpValue:
			if s.call.Args[0].Marked {
				m.screen(s, rows)
			}
			view(s.dst, s.call.Args[0])
			s.dst.Spelled = false
		case OpClear:
			m.homes[s.Dst] = s.Sel
			clearRows(s.dst, m.n, rows)
		case OpCopy:
			m.homes[s.Dst] = s.Sel
			s.dst.Gather(m.n, rows, s.call.Args[0], rows)
		case OpMove:
			move(s.dst, s.call.Args[0], rows, m.sels[m.homes[s.Dst]].rows)
		case OpSplit:
			m.split(s, rows)
		case OpSplitNull:
			m.splitNull(s, rows)
		case OpSelect:
			yes := &m.sels[s.Yes]
			m.hold(yes, rows)
			yes.passes, yes.failures = 0, len(m.failures)
		case OpDrop:
			m.drop(&m.sels[s.Yes], rows)
		case OpLoop:
			if m.loop(s, rows) {
				pc = s.Index
			}
		case OpCatch:
			m.catch(s)
		case OpEscalate:
			m.escalate(s)
		case OpSkip:
			if len(rows) == 0 {
				for _, empty := range s.Empties {
					m.sels[empty].rows = nil
				}
				pc = s.Index
			}
		case OpEnter:
			m.aborted = m.host.Enter()
			m.entered = m.aborted == nil
		case OpLeave:
			m.leave()
		case OpFirstRow:
			if !m.firstRow(s, rows) {
				pc = s.Index
			}
		}
	}
}

func (m *Machine) leave() {
	m.entered = false
	m.host.Leave()
}

func (m *Machine) call(s *step, rows []int32) {
	c := &s.call
	var nulls []int32
	if !s.Func.Lenient {
		for _, arg := range c.Args {
			if arg.Marked {
				rows, nulls = m.screen(s, rows)
				break
			}
		}
	}
	passes := s.Func.Passes
	if passes != nil && passes(c.Args[0], rows) {
		view(s.dst, c.Args[0])
		s.dst.Spelled = false
		return
	}
	if c.Out != nil {
		c.Out.Reset(m.n)
	}
	if len(rows) > 0 {
		c.N, c.Sel = m.n, rows
		s.kernel(c)
	}
	if c.Out == nil {
		return
	}
	if len(nulls) > 0 {
		setNulls(c.Out, nulls)
	}
	if passes != nil {
		*s.dst = *c.Out
	}
}

func setNulls(c *batch.Column, rows []int32) {
	c.UseMarks()
	for _, row := range rows {
		c.Marks[row] = batch.Null
	}
	for _, field := range c.Fields {
		if field != nil {
			setNulls(field, rows)
		}
	}
}

// screen fails the rows that have an invalid argument, and parts the rest into
// those with every argument present and those with a NULL.
func (m *Machine) screen(s *step, rows []int32) (present, nulls []int32) {
	m.present, m.nulls = batch.Sized(m.present, len(rows)), batch.Sized(m.nulls, len(rows))
	present, nulls = rows, m.nulls[:0]
	for i, arg := range s.call.Args {
		if !arg.Marked {
			continue
		}
		absent := m.nulls[len(nulls):]
		kept, seen := partByMark(m.present, absent, present, arg.Marks, batch.Null|batch.Invalid)
		absent, present = absent[:len(present)-kept], m.present[:kept]
		if seen&batch.Invalid != 0 {
			absent = slices.DeleteFunc(absent, func(row int32) bool {
				if !arg.IsNull(row) {
					m.failInvalid(row, arg, m.program.Registers[s.Args[i]].Name)
				}
				return !arg.IsNull(row)
			})
		}
		nulls = nulls[:len(nulls)+len(absent)]
	}
	return present, nulls
}

func (m *Machine) failInvalid(row int32, c *batch.Column, name string) {
	if m.current.ending == OpCatch {
		m.failf(row, "")
		return
	}
	if name == "" {
		name = "a value"
	}
	m.failf(row, "%s is not valid: %s", name, scalar.NewReader(&dml.Field{Type: c.Type}).Explain(c.Strs[row]))
}

func (m *Machine) record(s *step) {
	// Reset would reach into the fields, which other registers own.
	s.dst.Fields = nil
	s.dst.Reset(m.n)
	s.dst.Fields = s.fields
	if presence := s.call.Args[0]; presence != nil {
		s.dst.Marked, s.dst.Marks = presence.Marked, presence.Marks
	}
	for i, field := range s.fields {
		if field != nil {
			view(field, s.call.Args[i+1])
		}
	}
}

func view(dst, src *batch.Column) {
	t := dst.Type
	*dst = *src
	dst.Type = t
}

func (m *Machine) failf(row int32, format string, args ...any) {
	if m.failed[row] {
		return
	}
	s := m.current
	if s.ending == OpCatch {
		m.fail(batch.Failure{Row: row})
		return
	}
	if s.place == "" && s.Pos.Source != nil {
		s.place = s.Pos.String() + ": "
	}
	m.fail(batch.Failure{Row: row, Field: s.Field, Message: s.place + fmt.Sprintf(format, args...)})
}

func (m *Machine) fail(f batch.Failure) {
	m.failed[f.Row] = true
	m.failures = append(m.failures, f)
	m.epoch++
}

func (m *Machine) abort(err error) {
	if m.aborted == nil {
		m.aborted = err
	}
}

func (m *Machine) abortf(format string, args ...any) {
	m.abort(diag.Errorf(m.current.Pos, format, args...))
}

// noHost serves a transform that runs outside any component.
type noHost struct{}

func (noHost) Enter() error      { return nil }
func (noHost) Leave()            {}
func (noHost) Log(_, _ string)   {}
func (noHost) Component() string { return "" }
func (noHost) Partitions() int   { return 1 }
func (noHost) Began() time.Time  { return firstAsked() }

var firstAsked = sync.OnceValue(time.Now)
