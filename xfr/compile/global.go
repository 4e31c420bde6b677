package compile

import (
	"slices"
	"strconv"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/vm"
)

// global is a variable declared at the top of a file.
type global struct {
	vm.Global
	// shape is the first value. Its registers mean nothing outside Init.
	shape value
	// parts has a field for each register of shape, and constants holds them if all are known.
	parts     *dml.Type
	constants []*batch.Column
	compiling bool
}

// globalUse is a global that the code being compiled holds in cells.
type globalUse struct {
	*global
	variable *variable
}

// global returns the variable for a name declared at the top of the current file, or nil.
func (c *compiler) global(name string) *variable {
	scope := c.frame.scope
	at := slices.IndexFunc(scope.Globals, func(let *syntax.Let) bool { return let.Name == name })
	if at < 0 {
		return nil
	}
	let := scope.Globals[at]
	byRecords, atStartup := c.lib.changes(scope, name)
	byRecords, atStartup = byRecords && !let.Constant, atStartup && !let.Constant
	g := c.compileGlobal(let, byRecords || atStartup)
	switch {
	case g.shape.unknown():
		return &variable{}
	case c.purpose == forFirstValue:
	case byRecords && c.purpose == forRecursion:
		c.errorf(c.pos, "a function that calls itself cannot use %s, a global that changes", name).Hint = "pass it as an argument"
		return &variable{}
	case byRecords || atStartup && (c.purpose == forStartup || c.purpose == forChecking):
		return c.cellsFor(g, let)
	}
	return &variable{value: c.initial(g, atStartup), constant: true}
}

func (c *compiler) compileGlobal(let *syntax.Let, changes bool) *global {
	g := c.lib.globals[let]
	if g != nil {
		if g.compiling {
			c.errorf(c.pos, "the first value of %s depends on itself", let.Name)
		}
		return g
	}
	g = &global{Global: vm.Global{Name: let.Name}, parts: &dml.Type{Kind: dml.Record}, compiling: true}
	c.lib.globals[let] = g
	sub := c.lib.newCompiler(forFirstValue, c.frame.scope)
	if c.purpose == forChecking {
		sub.purpose = forChecking
	}
	sub.pos = let.Pos
	first := sub.firstValue(let)
	if changes && let.Type == nil && !first.unknown() && first.typ != nullType {
		first = sub.convert(first, loosened(first.typ))
	}
	if !first.unknown() {
		parts := first.parts()
		for i, part := range parts {
			g.parts.Fields = append(g.parts.Fields, &dml.Field{Name: strconv.Itoa(i), Type: part.typ})
			g.constants = append(g.constants, sub.constantOf(part))
		}
		g.Init, _ = sub.program(let.Name, sub.record(g.parts, parts))
	}
	if g.compiling = false; len(sub.faults) > 0 {
		c.faults.Add(let.Pos, sub.faults)
		delete(c.lib.globals, let)
		return g
	}
	g.shape = first
	return g
}

// initial returns the value of a global that no record changes.
func (c *compiler) initial(g *global, setAtStartup bool) value {
	// Init's last instruction only gathers the parts; any before it has to run.
	isConstant := !setAtStartup && !slices.Contains(g.constants, nil) && len(g.Init.Code) == 1
	var all vm.Reg
	if !isConstant {
		all = c.run(vm.Initial(&g.Global), g.parts)
	}
	i := -1
	return g.shape.mapParts(func(part value) value {
		i++
		v := value{typ: part.typ, null: part.null, stored: part.stored}
		if setAtStartup {
			v.null, v.stored = max(v.null, unlikely), true
		}
		if isConstant {
			v.reg = c.constant(g.constants[i])
		} else {
			v.reg = c.fieldOf(all, i)
		}
		return v
	})
}

// cellsFor returns a changing global as a variable that is always open. The machine fills its cells.
func (c *compiler) cellsFor(g *global, let *syntax.Let) *variable {
	for _, use := range c.globals {
		if use.global == g {
			return use.variable
		}
	}
	cells := g.shape.mapParts(func(part value) value {
		return value{typ: part.typ, reg: c.newReg(part.typ), null: part.null}
	})
	v := &variable{open: true, loops: -1, untyped: let.Type == nil, cells: map[vm.Reg]bool{}}
	v.value = v.hold(cells)
	c.globals = append(c.globals, globalUse{g, v})
	return v
}
