package compile

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/vm"
)

// wildcard is the target of a rule such as `out.* :: in.*`.
type wildcard struct {
	target *syntax.Wildcard
	// within compiles code with the names that the rule can see.
	within func(body func())
}

// spreadOver gives a source for a whole record to each field that it has a
// value for. It reports whether it could tell which those are.
func (c *compiler) spreadOver(t *dml.Type, s source, give func(string, source)) bool {
	if s.wildcard != nil {
		return c.spreadWildcard(t, s, give)
	}
	record := c.guarded(s, nil, func() value { return s.value(targetFor(s.expr, t)) })
	if record.typ == nullType {
		return true
	}
	if !c.isRecord(record, s) {
		return false
	}
	for i, f := range record.typ.Fields {
		if t == nil || t.FieldIndex(f.Name) >= 0 {
			give(f.Name, s.forField(func(*dml.Type) value { return record.field(i) }))
		}
	}
	return true
}

func (s source) forField(value func(*dml.Type) value) source {
	s.standing, s.value, s.expr, s.wildcard = max(s.standing, spread), value, nil, nil
	return s
}

func (c *compiler) isRecord(v value, s source) bool {
	if !v.unknown() && !v.is(dml.Record) {
		c.errorf(s.pos, "this rule needs a record, and has %s", describe(v.typ))
	}
	return v.is(dml.Record)
}

// spreadWildcard applies a rule to each field that passes its filters and that every `x.*` in its value has.
func (c *compiler) spreadWildcard(t *dml.Type, s source, give func(string, source)) bool {
	w := s.wildcard
	var stars []*syntax.Wildcard
	syntax.Inspect(s.expr, func(n any) bool {
		if star, ok := n.(*syntax.Wildcard); ok {
			stars = append(stars, star)
		}
		return true
	})
	plain := len(stars) == 1 && s.expr == syntax.Expr(stars[0])
	records := make([]value, len(stars))
	for i, star := range stars {
		evaluate := func() {
			w.within(func() { records[i] = c.guarded(s, nil, c.later(star.X, nil)) })
		}
		if plain {
			evaluate()
		} else {
			c.discard(evaluate)
		}
		if !c.isRecord(records[i], s) {
			return false
		}
	}
	if t == nil && len(stars) == 0 {
		if c.purpose != forChecking {
			c.errorf(s.pos, "this rule does not tell which fields the output has").Hint = "declare the output's format"
		}
		return false
	}
	if t == nil {
		t = records[0].typ
	}
	for _, f := range t.Fields {
		applies := c.passes(w, w.target.Filter, f)
		for i, star := range stars {
			at := records[i].typ.FieldIndex(f.Name)
			applies = applies && at >= 0 && c.passes(w, star.Filter, records[i].typ.Fields[at])
		}
		if !applies {
			continue
		}
		give(f.Name, s.forField(func(want *dml.Type) (v value) {
			if plain {
				return records[0].field(records[0].typ.FieldIndex(f.Name))
			}
			w.within(func() {
				c.frame.wildcard = f.Name
				v = c.expr(s.expr, want)
				c.frame.wildcard = ""
			})
			return v
		}))
	}
	return true
}

// passes evaluates a wildcard's filter, which sees a field's name and form.
func (c *compiler) passes(w *wildcard, filter syntax.Expr, f *dml.Field) bool {
	if filter == nil {
		return true
	}
	var cond value
	w.within(func() {
		c.scoped(func() {
			c.declare("name", c.text(f.Name))
			c.declare("form", c.text(vm.KindName(f.Type.Kind)))
			cond = c.condition(filter)
		})
	})
	known := c.constantOf(cond)
	if known == nil && !cond.unknown() {
		c.errorf(filter.Place(), "a wildcard's filter can use only name, form and constants")
	}
	return known != nil && !known.IsNull(0) && known.Ints[0] == 1
}
