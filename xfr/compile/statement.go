package compile

import (
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/ops"
	"github.com/weir/weir/xfr/vm"
)

// label is a block that exit can leave.
type label struct {
	name string
	sel  vm.Sel
}

func (c *compiler) statements(list []syntax.Stmt) {
	for _, s := range list {
		c.statement(s)
	}
}

func (c *compiler) statement(s syntax.Stmt) {
	c.pos = s.Place()
	c.noteStep(s)
	switch s := s.(type) {
	case *syntax.Let:
		c.let(s)
	case *syntax.Assign:
		c.assignment(s)
	case *syntax.Rule:
		c.rule(s)
	case *syntax.ExprStmt:
		if call, ok := s.X.(*syntax.Call); ok {
			c.callStatement(call)
		} else {
			c.expr(s.X, nil)
		}
	case *syntax.If:
		c.opened(s, func() {
			c.branch(c.condition(s.Cond), func() { c.nested(s.Then) }, func() { c.nested(s.Else) })
		})
	case *syntax.Switch:
		c.opened(s, func() { c.switchStatement(c.expr(s.Subject, nil), s.Cases) })
	case *syntax.While:
		c.opened(s, func() { c.loop(func() value { return c.condition(s.Cond) }, func() { c.nested(s.Body) }) })
	case *syntax.For:
		c.opened(s, func() { c.forLoop(&s.Loop, !s.Declares, func() { c.nested(s.Body) }) })
	case *syntax.Block:
		c.block(s)
	case *syntax.Exit:
		c.exit(s)
	}
}

// nested compiles statements in a scope of their own.
func (c *compiler) nested(list ...syntax.Stmt) {
	c.scoped(func() {
		for _, s := range list {
			if s != nil {
				c.statement(s)
			}
		}
	})
}

const nullCondition = "the condition is NULL; test for that with is_null, or use first_defined"

func (c *compiler) branch(cond value, then, otherwise func()) {
	yes, no := c.split(c.required(cond, nullCondition))
	c.under(yes, then)
	c.under(no, otherwise)
}

func (c *compiler) switchStatement(subject value, cases []*syntax.Case) {
	switch first, rest := nextCase(cases); {
	case first == nil:
	case len(first.Values) == 0:
		c.nested(first.Body...)
	default:
		c.branch(c.matches(subject, first.Values), func() { c.nested(first.Body...) }, func() { c.switchStatement(subject, rest) })
	}
}

func (c *compiler) block(s *syntax.Block) {
	if s.Label == "" {
		c.nested(s.Body...)
		return
	}
	c.opened(s, func() {
		f := c.frame
		f.labels = append(f.labels, label{s.Label, c.subset()})
		c.under(f.labels[len(f.labels)-1].sel, func() { c.nested(s.Body...) })
		f.labels = f.labels[:len(f.labels)-1]
	})
}

// exit takes the current rows out of every selection up to the block's own.
func (c *compiler) exit(s *syntax.Exit) {
	for _, l := range slices.Backward(c.frame.labels) {
		if l.name != s.Label {
			continue
		}
		for outer := c.sel; outer != l.sel; {
			outer = c.parents[outer]
			c.emit(vm.Instr{Op: vm.OpDrop, Yes: outer})
		}
		c.emit(vm.Instr{Op: vm.OpDrop, Yes: c.sel})
		return
	}
	c.errorf(s.Pos, "this exit is not inside a block named %s", s.Label)
}

// loop runs a body, on fewer and fewer rows, until the condition holds for none.
func (c *compiler) loop(cond func() value, body func()) {
	f, pos, running := c.frame, c.pos, c.subset()
	outer := f.inLoop
	f.inLoop = true
	c.loops++
	c.under(running, func() {
		c.branch(cond(), func() {
			body()
			c.pos = pos
			c.emit(vm.Instr{Op: vm.OpLoop, Yes: running})
		}, func() {})
	})
	c.loops--
	f.inLoop = outer
}

// count runs a loop in which a variable, which is open, goes up by one after each pass.
func (c *compiler) count(counter *variable, cond func() value, body func()) {
	pos := c.pos
	c.loop(cond, func() {
		body()
		c.pos = pos
		c.set(counter, c.arithmetic("+", c.read(counter), c.integer(1)))
	})
}

// set assigns to the whole of a variable that is open.
func (c *compiler) set(v *variable, to value) {
	if to = c.convert(to, v.typ); !to.unknown() {
		v.value = c.move(v.value, to)
	}
}

// forLoop compiles a for header. With reuse, a variable of the counter's name serves as the counter.
func (c *compiler) forLoop(header *syntax.Loop, reuse bool, body func()) {
	pos := c.pos
	var t *dml.Type
	if header.Type != nil {
		t = c.resolve(header.Type)
	}
	c.scoped(func() {
		if header.In != nil {
			c.eachElement(c.required(c.expr(header.In, nil), "the vector to go through is NULL"), func(elem value) {
				if t != nil {
					elem = c.convert(elem, t)
				}
				c.declare(header.Var, elem)
				body()
			})
			return
		}
		start := c.integer(0)
		if header.Start != nil {
			start = c.expr(header.Start, nil)
		}
		c.pos = pos
		var counter *variable
		if reuse {
			counter = c.variable(header.Var)
		}
		if counter != nil && counter.open {
			c.set(counter, start)
		} else {
			if t == nil && !start.unknown() {
				t = loosened(start.typ)
			}
			counter = c.declare(header.Var, c.convert(start, t))
			c.open(counter)
		}
		c.count(counter, func() value { return c.condition(header.Cond) }, body)
	})
}

// eachElement runs a body for each element of a vector that is not NULL.
func (c *compiler) eachElement(vector value, body func(elem value)) {
	if !c.isVector(vector) {
		vector = unknown
	}
	vector.null = never
	length := c.apply(ops.Length(), dml.Int64, vector)
	index := &variable{value: c.convert(c.integer(0), ops.AnyInteger)}
	c.open(index)
	c.count(index, func() value { return c.compare("<", c.read(index), length) }, func() {
		at := c.read(index)
		at.null = never
		body(c.element(vector, at))
	})
}

// collect makes a vector of the values that some code adds. With no type given, the first value gives it one.
func (c *compiler) collect(t *dml.Type, code func(add func(value))) value {
	empty := c.newReg(t)
	vector := value{typ: t, reg: c.define(vm.OpCopy, t, empty)}
	cell := vector.reg
	code(func(elem value) {
		if elem = c.storable(elem); t == nil && !elem.unknown() {
			t = dml.VectorOf(elem.typ)
		}
		vector.typ = t
		vector = c.update(ops.Append(), vector, true, elem)
	})
	if t != nil {
		c.registers[empty], c.registers[cell].Type = vm.Register{Type: t, Const: oneRow(t)}, t
	}
	return vector
}

func (c *compiler) forExpr(e *syntax.ForExpr, want *dml.Type) value {
	var t *dml.Type
	elem := elementOf(want)
	if elem != nil {
		t = dml.VectorOf(elem)
	}
	return c.collect(t, func(add func(value)) {
		c.forLoop(&e.Loop, false, func() {
			if filter, ok := e.Body.(*syntax.Cond); ok && filter.Else == nil {
				yes, _ := c.split(c.condition(filter.Cond))
				c.under(yes, func() { add(c.exprAs(filter.Then, elem)) })
			} else {
				add(c.exprAs(e.Body, elem))
			}
		})
	})
}
