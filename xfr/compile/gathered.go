package compile

import (
	"slices"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/ops"
)

// gathering holds what a rule in a loop, or the rules for the elements of one
// vector, have set so far. Such rules cannot wait until the statements have run.
type gathering struct {
	*variable
	// steps lead from the variable to the part that the rule sets. The first, if there is one, is an index.
	steps []syntax.Expr
}

// cutAtIndex parts the steps of a rule's target into the fields before the first index, and the rest.
func cutAtIndex(steps []syntax.Expr) (path []string, rest []syntax.Expr) {
	for i, step := range steps {
		field, ok := step.(*syntax.Field)
		if !ok {
			return path, steps[i:]
		}
		path = append(path, field.Name)
	}
	return path, nil
}

// prepareGatherings makes the variables for a function's rules that need one. The result's type may be nil.
func (c *compiler) prepareGatherings(body []syntax.Stmt, result *dml.Type) {
	f := c.frame
	f.gatherings = map[*syntax.Rule]gathering{}
	vectors := map[string]*variable{}
	for _, s := range body {
		outline := c.lib.outline(s)
		for _, r := range outline.rules {
			root, steps := splitTarget(r.Target)
			path, rest := cutAtIndex(steps)
			if root == nil || root.Name != f.result || rest == nil && !outline.looped[r] {
				continue
			}
			c.pos = r.Pos
			name := strings.Join(path, ".")
			v := vectors[name]
			if v == nil || rest == nil {
				v = &variable{}
				if t := c.typeAt(result, path); t != nil && rest == nil {
					v.value = c.null(t)
				} else if t != nil {
					v.value, vectors[name] = c.firstElements(t, r, path), v
				}
				c.open(v)
			}
			f.gatherings[r] = gathering{v, rest}
		}
	}
}

// firstElements returns a vector as it is before any rule sets an element.
func (c *compiler) firstElements(t *dml.Type, r *syntax.Rule, path []string) value {
	f := c.frame
	if param := f.block.find(f.result); param != nil {
		v := param.value
		for _, name := range path {
			v = c.fieldNamed(v, name, r.Pos, r.Target)
		}
		return c.convert(v, t)
	}
	v := c.allocate(t, withDefaults)
	if !t.Extent.IsFixed() && !f.assigned[f.result] {
		// A loop that makes no pass leaves the vector empty.
		f.sources = append(f.sources, source{pos: r.Pos, path: path, standing: kept, value: func(*dml.Type) value { return v }})
	}
	return v
}

// typeAt returns the type of a part of the result, or nil after a fault.
func (c *compiler) typeAt(t *dml.Type, path []string) *dml.Type {
	if t == nil {
		if c.purpose != forChecking {
			c.errorf(c.pos, "a rule in a loop, or for one element, needs the type of the result").Hint = "declare it, or give the output a format"
		}
		return nil
	}
	for _, name := range path {
		i := t.FieldIndex(name)
		if i < 0 {
			c.errorf(c.pos, "the output has no field %s", name).Hint = diag.Suggest(name, t.FieldNames())
			return nil
		}
		t = t.Fields[i].Type
	}
	return t
}

// gather runs a rule where it stands.
func (c *compiler) gather(r *syntax.Rule, g gathering) {
	statement := &syntax.Assign{Target: r.Target, Value: r.Value}
	statement.Pos = r.Pos
	assign := func(steps []syntax.Expr) {
		s := &store{c, statement, g.variable, c.frame.result}
		if updated := s.into(g.value, true, steps); !updated.unknown() {
			g.value = updated
		}
	}
	switch {
	case g.unknown():
		c.expr(r.Value, nil)
	case g.steps == nil:
		_, unset := c.splitNull(c.read(g.variable))
		c.under(unset, func() { assign(nil) })
	case r.Priority != 0:
		c.errorf(r.Pos, "a rule for one element cannot have a priority").Hint = "use first_defined"
	default:
		c.scoped(func() {
			// The index is computed once, under a name that no variable can have.
			const name = "[]"
			step := *g.steps[0].(*syntax.Index)
			index := c.declare(name, c.required(c.whole(c.expr(step.Index, nil)), "the index is NULL"))
			c.growTo(g.variable, index.value)
			step.Index = &syntax.Ident{Name: name}
			assign(slices.Concat([]syntax.Expr{&step}, g.steps[1:]))
		})
	}
}

// growTo adds an element to a vector of no fixed length, where an index is just past its end.
func (c *compiler) growTo(v *variable, index value) {
	if !v.is(dml.Vector) || v.typ.Extent.IsFixed() {
		return
	}
	atEnd, _ := c.split(c.compare("==", index, c.apply(ops.Length(), dml.Int64, c.read(v))))
	c.under(atEnd, func() { c.update(ops.Append(), v.value, true, c.allocate(v.typ.Elem, withDefaults)) })
}
