package compile

import (
	"maps"
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/ops"
	"github.com/weir/weir/xfr/vm"
)

// variable is a name for a value. In straight-line code an assignment just
// rebinds it. Around a branch or loop that assigns to it, it is open: it lives
// in cells, which assignments move into and reads copy from.
type variable struct {
	value
	sel      vm.Sel // where it was declared
	open     bool
	cells    map[vm.Reg]bool // the registers of the value that can change while it is open
	loops    int             // how many loops were around it when it was opened; -1 for a global
	untyped  bool
	constant bool
}

// block holds the variables declared between a begin and its end.
type block struct {
	variables map[string]*variable
	outer     *block
}

func (b *block) find(name string) *variable {
	for ; b != nil; b = b.outer {
		if v := b.variables[name]; v != nil {
			return v
		}
	}
	return nil
}

func (c *compiler) scoped(body func()) {
	f := c.frame
	outer := f.block
	f.block = &block{map[string]*variable{}, outer}
	body()
	f.block = outer
}

func (c *compiler) declare(name string, v value) *variable {
	v.literal = false
	declared := &variable{value: v, sel: c.sel}
	c.frame.block.variables[name] = declared
	return declared
}

// declareUntyped declares a variable of its first value's kind. If it is assigned to later, it has no width.
func (c *compiler) declareUntyped(name string, v value) *variable {
	if !v.unknown() && v.typ != nullType && c.frame.assigned[name] {
		v = c.convert(v, loosened(v.typ))
	}
	declared := c.declare(name, v)
	declared.untyped = true
	return declared
}

func (c *compiler) let(s *syntax.Let) {
	if v := c.firstValue(s); s.Type == nil {
		c.declareUntyped(s.Name, v).constant = s.Constant
	} else {
		c.declare(s.Name, v).constant = s.Constant
	}
}

// firstValue compiles the right side of a let. Without one, a scalar is NULL and a record or vector is allocated.
func (c *compiler) firstValue(s *syntax.Let) value {
	if s.Type == nil {
		return c.later(s.Value, nil)()
	}
	t := c.resolve(s.Type)
	switch {
	case t == nil:
		return unknown
	case s.Value != nil:
		return c.exprAs(s.Value, t)
	case familyOf(t) >= records:
		return c.allocate(t, withDefaults)
	}
	return c.null(t)
}

// variable returns the local or global of a name, or nil.
func (c *compiler) variable(name string) *variable {
	if v := c.frame.block.find(name); v != nil {
		return v
	}
	return c.global(name)
}

func (c *compiler) ident(e *syntax.Ident) value {
	f := c.frame
	if f.block.find(e.Name) == nil && f.record.is(dml.Record) {
		if f.record.typ.FieldPath(e.Name) != nil {
			return c.fieldNamed(f.record, e.Name, e.Pos, e)
		}
		if e.Name == "this_record" || e.Name == "in" {
			return f.record
		}
	}
	if v := c.variable(e.Name); v != nil {
		return c.read(v)
	}
	c.unknownName(e)
	return unknown
}

func (c *compiler) unknownName(e *syntax.Ident) {
	f := c.frame
	d := c.errorf(e.Pos, "nothing here is named %s", e.Name)
	var names []string
	if f.record.is(dml.Record) {
		names = f.record.typ.FieldNames()
	}
	for b := f.block; b != nil; b = b.outer {
		for _, name := range slices.Sorted(maps.Keys(b.variables)) {
			if v := b.variables[name]; v.is(dml.Record) && v.typ.FieldIndex(e.Name) >= 0 {
				d.Hint = "did you mean " + name + "." + e.Name + "?"
				return
			}
			names = append(names, name)
		}
	}
	for _, g := range f.scope.Globals {
		names = append(names, g.Name)
	}
	if d.Hint = diag.Suggest(e.Name, names); e.Name == f.result {
		d.Message, d.Hint = "the result, "+e.Name+", cannot be read", "put the value in a variable with let, and use that in both places"
	}
}

func (c *compiler) read(v *variable) value { return c.readPart(v, v.value) }

// readPart reads some of a variable, copying what later assignments could change.
func (c *compiler) readPart(v *variable, part value) value {
	if !v.open || part.unknown() {
		return part
	}
	return part.mapParts(func(part value) value {
		if !v.cells[part.reg] {
			return part
		}
		if part = c.copyOf(part); v.loops != c.loops {
			// The variable may hold what a later statement assigned on an earlier pass.
			part.null, part.stored = max(part.null, unlikely), true
		}
		return part
	})
}

// fieldExpr compiles `x.name`. If x is an open variable, its other fields are not read.
func (c *compiler) fieldExpr(e *syntax.Field) value {
	if name, ok := e.X.(*syntax.Ident); ok && c.frame.record.unknown() {
		if v := c.variable(name.Name); v != nil && v.open {
			return c.readPart(v, c.fieldNamed(v.value, e.Name, e.Pos, e.X))
		}
	}
	return c.fieldNamed(c.expr(e.X, nil), e.Name, e.Pos, e.X)
}

// opened compiles a statement that branches or loops, with the variables that it assigns to open.
func (c *compiler) opened(s syntax.Stmt, body func()) {
	var opened []*variable
	outline := c.lib.outline(s)
	for _, name := range slices.Sorted(maps.Keys(outline.assigned)) {
		v := c.frame.block.find(name)
		if v == nil || v.open {
			continue
		}
		if opened = append(opened, v); v.is(dml.Record) && !outline.targets[target{name, ""}] {
			c.openFields(v, func(field string) bool { return outline.targets[target{name, field}] })
		} else {
			c.open(v)
		}
	}
	body()
	for _, v := range opened {
		v.open = false
	}
}

func (c *compiler) open(v *variable) {
	if v.open, v.loops, v.cells = true, c.loops, map[vm.Reg]bool{}; !v.unknown() {
		v.value = v.hold(c.copyOf(v.value))
	}
}

// openFields opens a record, with cells for only the fields that are assigned to.
func (c *compiler) openFields(v *variable, assigned func(field string) bool) {
	v.open, v.loops, v.cells = true, c.loops, map[vm.Reg]bool{}
	v.fields, v.declared, v.origin = slices.Clone(v.fields), nil, nil
	for i, f := range v.typ.Fields {
		if assigned(f.Name) {
			v.fields[i] = v.hold(c.copyOf(v.fields[i]))
		}
	}
}

// hold notes that some cells are the variable's.
func (v *variable) hold(cells value) value {
	for _, part := range cells.parts() {
		v.cells[part.reg] = true
	}
	return cells
}

// splitTarget takes `x.f[i]` apart into x and the steps from it. The root is nil if it is not a name.
func splitTarget(e syntax.Expr) (root *syntax.Ident, steps []syntax.Expr) {
	switch e := e.(type) {
	case *syntax.Ident:
		return e, nil
	case *syntax.Field:
		root, steps = splitTarget(e.X)
	case *syntax.Index:
		root, steps = splitTarget(e.X)
	}
	return root, append(steps, e)
}

func (c *compiler) assignment(s *syntax.Assign) {
	root, steps := splitTarget(s.Target)
	if root == nil {
		c.errorf(s.Pos, "only a variable, or a part of one, can be assigned to")
		return
	}
	v := c.variable(root.Name)
	switch {
	case v == nil:
		c.unknownName(root)
	case v.constant:
		c.errorf(root.Pos, "%s is a constant", root.Name)
	case v.unknown():
	case v.typ == nullType || v.typ.Elem == nullType:
		c.errorf(root.Pos, "the first value of %s does not tell its type", root.Name).Hint = "declare one, as in `let decimal(\"\") " + root.Name + "`"
	case !v.open && v.sel != c.sel:
		c.errorf(root.Pos, "%s cannot be assigned to inside this expression", root.Name).Hint = "use a statement"
	default:
		if updated := (&store{c, s, v, root.Name}).into(v.value, v.open, steps); !updated.unknown() {
			updated.literal = false
			v.value = updated
		}
		return
	}
	c.expr(s.Value, targetFor(s.Value, dml.Int64))
}

// store is an assignment being compiled.
type store struct {
	*compiler
	statement *syntax.Assign
	root      *variable
	name      string
}

// into returns what a value is once the part that the steps lead to is replaced. If it is in cells, they are changed.
func (s *store) into(place value, inCells bool, steps []syntax.Expr) value {
	if len(steps) == 0 {
		return s.replace(place, inCells)
	}
	if step, ok := steps[0].(*syntax.Field); ok {
		i := s.fieldIndex(place, step.Name, step.Pos, step.X)
		if i < 0 {
			return unknown
		}
		s.requirePlace(place, inCells, step.X)
		place.fields, place.declared, place.origin = slices.Clone(place.fields), nil, nil
		if place.fields[i] = s.into(place.fields[i], inCells, steps[1:]); place.fields[i].unknown() {
			return unknown
		}
		return place
	}
	step := steps[0].(*syntax.Index)
	index := s.required(s.whole(s.expr(step.Index, nil)), "the index is NULL")
	if s.pos = step.Pos; !s.isVector(place) || index.unknown() {
		return unknown
	}
	s.requirePlace(place, inCells, step.X)
	elem := value{typ: place.typ.Elem}
	if len(steps) > 1 {
		elem = s.element(s.copyOf(place), index)
	}
	return s.update(ops.Store(), place, inCells, s.into(elem, false, steps[1:]), index.reg)
}

func (s *store) requirePlace(place value, inCells bool, e syntax.Expr) {
	if inCells {
		place.null = max(place.null, unlikely)
	}
	s.required(place, "cannot assign to a part of "+syntax.FormatExpr(e)+", which is NULL")
}

func (s *store) replace(place value, inCells bool) value {
	if elem := s.appended(place); elem != nil {
		return s.update(ops.Append(), place, inCells, s.converted(elem, place.typ.Elem))
	}
	v := s.converted(s.statement.Value, place.typ)
	if inCells && !v.unknown() {
		return s.move(place, v)
	}
	return v
}

func (s *store) converted(e syntax.Expr, t *dml.Type) value {
	if !s.root.untyped || t.Kind != dml.Integer {
		return s.exprAs(e, t)
	}
	v := s.expr(e, nil)
	if s.pos = s.statement.Pos; v.is(dml.Decimal, dml.Real) {
		s.errorf(s.pos, "%s is an integer, like its first value, and would round %s", s.name, describe(v.typ)).
			Hint = "declare its type, as in `let decimal(\"\") " + s.name + "`"
	}
	return s.convert(v, t)
}

// appended returns x if the statement is `v = vector_append(v, x)`, which then need not copy the vector.
func (s *store) appended(place value) syntax.Expr {
	call, ok := s.statement.Value.(*syntax.Call)
	if !ok || call.Name != "vector_append" || call.Receiver != nil || s.function(call.Name) != nil || len(call.Args) != 2 ||
		call.Args[0].Name != "" || !place.is(dml.Vector) || place.typ.Extent.IsFixed() || place.reg == vm.None ||
		syntax.FormatExpr(call.Args[0].Value) != syntax.FormatExpr(s.statement.Target) {
		return nil
	}
	return call.Args[1].Value
}

// update puts an element in a vector, which is copied first unless it is in a cell.
func (c *compiler) update(f *vm.Func, vector value, inCell bool, elem value, more ...vm.Reg) value {
	if elem.unknown() {
		return unknown
	}
	args := append([]vm.Reg{c.pack(c.required(elem, nullElement))}, more...)
	if !inCell {
		vector = c.copyOf(vector)
	}
	c.emit(vm.Instr{Op: vm.OpUpdate, Func: f, Dst: vector.reg, Args: args})
	vector.stored = vector.stored || isStored(elem)
	return vector
}
