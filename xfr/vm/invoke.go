package vm

import "github.com/weir/weir/dml/batch"

// MaxDepth bounds recursion.
const MaxDepth = 1000

// frames holds a machine for each recursive function at each depth that it has reached.
type frames map[frameKey]*frame

type frameKey struct {
	program *Program
	depth   int
}

type frame struct {
	machine *Machine
	args    []*batch.Column
	rows    []int32
}

// Invoke returns the operation that runs a program in a frame of its own.
// The rows are packed together first, so that deep frames stay small.
func Invoke(p *Program) *Func {
	return &Func{Name: "invoke " + p.Name, Lenient: true, Fallible: true, Volatile: true, Spelling: true, New: func() Kernel {
		return func(c *Call) { c.machine.invoke(p, c) }
	}}
}

func (m *Machine) invoke(p *Program, c *Call) {
	if m.depth == MaxDepth {
		for _, row := range c.Sel {
			c.Failf(row, "%s has called itself %d deep, which is the limit", p.Name, MaxDepth)
		}
		return
	}
	m.checkCanceled()
	f, n := m.frame(p, c.Args), len(c.Sel)
	for i, arg := range f.args {
		arg.Gather(n, batch.All(n), c.Args[i], c.Sel)
	}
	result, kept, failures, err := f.machine.Run(n, batch.All(n), f.args)
	m.abort(err)
	for _, failure := range failures {
		failure.Row, failure.Field = c.Sel[failure.Row], m.current.Field
		m.fail(failure)
	}
	f.rows = f.rows[:0]
	for _, row := range kept {
		f.rows = append(f.rows, c.Sel[row])
	}
	if len(kept) > 0 {
		c.Out.Gather(c.N, f.rows, result, kept)
	}
}

func (m *Machine) frame(p *Program, args []*batch.Column) *frame {
	if m.frames == nil {
		m.frames = &frames{}
	}
	key := frameKey{p, m.depth}
	f := (*m.frames)[key]
	if f == nil {
		f = &frame{machine: NewMachine(p, m.state, m.host, m.arena)}
		f.machine.frames, f.machine.depth = m.frames, m.depth+1
		for _, arg := range args {
			f.args = append(f.args, batch.NewColumn(arg.Type))
		}
		(*m.frames)[key] = f
	}
	return f
}
