package vm

import (
	"fmt"
	"sync"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
)

// Global is a variable that outlasts a record. Its value is a record with a
// field for each scalar or vector in it, and Init gives the first one.
type Global struct {
	Name string
	Init *Program
}

// GlobalCells ties a global to the cells that hold it while a program runs.
type GlobalCells struct {
	*Global
	Cells []Reg
}

// State holds the globals and counters of one component.
type State struct {
	mutex    sync.Mutex
	globals  map[*Global]*slot
	counters map[any]*int64
}

type slot struct {
	once sync.Once
	err  error
	// initial never changes once records flow. current belongs to the batch whose turn it is.
	initial, current *batch.Column
	arena            batch.Arena
}

var rowZero = []int32{0}

func (s *State) counter(key any) *int64 { return entry(s, &s.counters, key) }

func entry[K comparable, V any](s *State, table *map[K]*V, key K) *V {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if *table == nil {
		*table = map[K]*V{}
	}
	if (*table)[key] == nil {
		(*table)[key] = new(V)
	}
	return (*table)[key]
}

// Settle makes the values that a program has left in its globals their initial ones. Call it before records reach them.
func (s *State) Settle(p *Program) {
	for _, g := range p.Globals {
		if slot := entry(s, &s.globals, g.Global); slot.current != nil {
			slot.initial = clone(slot.current, new(batch.Arena))
		}
	}
}

func clone(c *batch.Column, arena *batch.Arena) *batch.Column {
	copied := batch.NewColumn(c.Type)
	copied.Gather(1, rowZero, c, rowZero)
	copied.Own(rowZero, arena)
	return copied
}

// slot returns a global's storage, or aborts and returns nil if it has no first value.
func (m *Machine) slot(g *Global) *slot {
	s := entry(m.state, &m.state.globals, g)
	s.once.Do(func() {
		value, _, failures, err := NewMachine(g.Init, m.state, m.host, new(batch.Arena)).Run(1, rowZero, nil)
		if s.err = err; len(failures) > 0 {
			s.err = fmt.Errorf("cannot give %s its first value: %s", g.Name, failures[0].Message)
		}
		if s.err == nil {
			s.initial, s.current = clone(value, new(batch.Arena)), clone(value, &s.arena)
		}
	})
	if s.err != nil {
		m.abort(s.err)
		return nil
	}
	return s
}

// Initial returns the operation that gives a global's first value.
func Initial(g *Global) *Func {
	return &Func{Name: "initial " + g.Name, New: func() Kernel {
		var s *slot
		var first []int32
		return func(c *Call) {
			if s == nil {
				if s = c.machine.slot(g); s == nil {
					return
				}
			}
			first = batch.Sized(first, len(c.Sel))
			c.Out.Gather(c.N, c.Sel, s.initial, first)
		}
	}}
}

// firstRow starts the code that runs a record at a time. The globals move to
// the machine's own arena, so that results can point into them after its turn.
func (m *Machine) firstRow(s *step, rows []int32) bool {
	if len(rows) == 0 {
		return false
	}
	for _, g := range m.program.Globals {
		slot := m.slot(g.Global)
		if slot == nil {
			return false
		}
		for i, r := range g.Cells {
			cell := m.regs[r]
			m.homes[r] = s.Sel
			clearRows(cell, m.n, rows)
			cell.Gather(m.n, rows[:1], slot.current.Fields[i], rowZero)
			cell.Own(rows[:1], m.arena)
		}
	}
	m.queue = rows
	m.sels[s.Yes].rows, m.sels[s.Yes].epoch = rows[:1], m.epoch
	return true
}

// nextRow reports whether there is another row. Each row keeps the values that the globals had at its end.
func (m *Machine) nextRow(s *step) bool {
	if len(m.queue) == 1 {
		m.storeGlobals()
		return false
	}
	from, to := m.queue[0], m.queue[1]
	for _, c := range m.cells {
		carry(c, from, to)
	}
	m.queue = m.queue[1:]
	m.sels[s.Yes].rows, m.sels[s.Yes].epoch = m.queue[:1], m.epoch
	return true
}

func carry(c *batch.Column, from, to int32) {
	if c.Marked {
		c.Marks[to] = c.Marks[from]
	}
	if c.Spelled {
		c.Strs[to] = c.Strs[from]
	}
	switch kind := c.Type.Kind; {
	case c.Wide:
		c.Decimals[to] = c.Decimals[from]
	case kind == dml.String || kind == dml.Void:
		c.Strs[to] = c.Strs[from]
	case kind == dml.Real:
		c.Reals[to] = c.Reals[from]
	case kind == dml.Vector:
		c.Vectors[to] = c.Vectors[from]
	default:
		c.Ints[to] = c.Ints[from]
	}
}

func (m *Machine) storeGlobals() {
	for _, g := range m.program.Globals {
		slot := m.slot(g.Global)
		for i, r := range g.Cells {
			part := slot.current.Fields[i]
			part.Gather(1, rowZero, m.regs[r], m.queue)
			part.Narrow(rowZero)
			part.Marked = part.Mark(0) != batch.Present
		}
		slot.arena.Reset()
		slot.current.Own(rowZero, &slot.arena)
	}
}
