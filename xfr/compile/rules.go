package compile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
)

// standing orders the sources of a field before their priorities do.
type standing uint8

const (
	named  standing = iota
	spread          // from a wildcard, or from a rule for a whole record
	kept            // from a variable with the result's name
)

// source is one way for a result, or a part of it, to get a value.
type source struct {
	pos diag.Pos
	// path leads from the value being resolved to the part that the source sets.
	path     []string
	standing standing
	priority int
	// guard is 1 for the rows that reached a rule inside a branch.
	guard *value

	// A source has either a value, and perhaps the expression for it, or a wildcard.
	value    func(want *dml.Type) value
	expr     syntax.Expr
	wildcard *wildcard
}

// isFinal reports whether a rule has the last word on its field, so that
// `out.phone :: NULL` does not let a wildcard copy the number.
func (s source) isFinal() bool {
	for cond, ok := s.expr.(*syntax.Cond); ok; cond, ok = cond.Else.(*syntax.Cond) {
		if cond.Else == nil {
			return false
		}
	}
	return s.guard == nil && s.expr != nil && s.standing == named && s.priority == 0
}

func bySource(a, b source) int {
	// Priority 0 stands for none, and comes last.
	return cmp.Or(cmp.Compare(a.standing, b.standing), cmp.Compare(uint(a.priority-1), uint(b.priority-1)))
}

// rule notes a rule. Rules are compiled once the function's statements have been.
func (c *compiler) rule(r *syntax.Rule) {
	f := c.frame
	s := source{pos: r.Pos, priority: r.Priority, expr: r.Value}
	target := r.Target
	star, isWildcard := target.(*syntax.Wildcard)
	if isWildcard {
		target = star.X
	}
	root, steps := splitTarget(target)
	g, gathers := f.gatherings[r]
	s.path, steps = cutAtIndex(steps)
	switch {
	case f.inExpression:
		c.errorf(r.Pos, "a rule cannot stand inside an expression").Hint = "assign to a variable here, and write the rule after it"
		f.faulty = true
		return
	case isWildcard && (f.inLoop || steps != nil):
		c.errorf(r.Pos, "a wildcard rule cannot stand inside a loop, or set one element of a vector").Hint = "assign to a variable here, and write the rule after it"
		f.faulty = true
		return
	case root == nil || root.Name != f.result:
		d := c.errorf(target.Place(), "a rule must set the function's result, or a field of it")
		if f.faulty = true; f.result != "" {
			d.Hint = "the result is named " + f.result + "; assign to a variable with ="
		}
		return
	}
	if field, ok := target.(*syntax.Field); ok {
		s.pos = field.Pos
	}
	scope := f.block
	if c.sel != f.sel {
		guard := f.guards[r]
		s.guard, scope = &guard, c.snapshot(r)
		c.move(guard, c.boolean(1))
	}
	within := func(body func()) {
		inner, outer := c.frame, f.block
		c.frame, f.block = f, scope
		body()
		c.frame, f.block = inner, outer
	}
	switch {
	case isWildcard:
		s.wildcard = &wildcard{target: star, within: within}
	case gathers:
		c.gather(r, g)
		f.faulty = f.faulty || g.unknown()
		s.expr, s.value = nil, func(*dml.Type) value { return g.value }
	default:
		s.value = func(want *dml.Type) (v value) {
			within(func() { v = c.expr(r.Value, want) })
			return v
		}
	}
	f.sources = append(f.sources, s)
}

// snapshot keeps the variables that a rule names as they are now.
func (c *compiler) snapshot(r *syntax.Rule) *block {
	b := &block{map[string]*variable{}, c.frame.block}
	for _, name := range slices.Sorted(maps.Keys(namesIn(r.Value))) {
		if v := c.variable(name); v != nil {
			b.variables[name] = &variable{value: c.read(v), constant: true}
		}
	}
	return b
}

// guarded computes a source's value for the rows that reached its rule, and NULL for the others.
func (c *compiler) guarded(s source, t *dml.Type, compute func() value) value {
	if s.guard == nil {
		return compute()
	}
	return c.choose(*s.guard, t, compute, c.later(nil, nil))
}

// resolveSources gives the value that some sources set, which is NULL if none does. Its type is inferred if t is nil.
func (c *compiler) resolveSources(t *dml.Type, sources []source, last func() value) value {
	inParts := slices.IndexFunc(sources, func(s source) bool { return len(s.path) > 0 || s.wildcard != nil })
	if inParts >= 0 {
		if t != nil && t.Kind != dml.Record {
			c.errorf(sources[inParts].pos, "%s is %s, which has no fields", cmp.Or(c.target, "the result"), describe(t))
			return unknown
		}
		return c.recordOf(t, sources)
	}
	slices.SortStableFunc(sources, bySource)
	if slices.ContainsFunc(sources, func(s source) bool { return s.guard == nil && s.standing != kept }) {
		sources = slices.DeleteFunc(sources, func(s source) bool { return s.standing == kept })
	}
	if slices.ContainsFunc(sources, source.isFinal) {
		sources = slices.DeleteFunc(sources, func(s source) bool { return s.standing == spread })
	}
	var choices []func() value
	pos, tried := c.pos, 0
	for i, s := range sources {
		choices = append(choices, func() value {
			tried++
			pos = s.pos
			return c.guarded(s, t, func() value {
				v := s.value(t)
				if c.pos = s.pos; t == nil {
					return v
				}
				if s.standing != named && i > 0 && !v.unknown() && !convertible(v.typ, t) {
					return c.absent(maybe) // it only shares its name with a field that another rule sets
				}
				return c.convert(v, t)
			})
		})
	}
	if last != nil {
		choices = append(choices, last)
	}
	v := c.firstDefined(t, choices)
	for i := tried; i < len(sources) && sources[i].standing == named; i++ {
		c.discard(func() { choices[i]() })
	}
	c.pos = pos
	return v
}

// firstDefined tries each choice on the rows for which the earlier ones gave NULL.
func (c *compiler) firstDefined(t *dml.Type, choices []func() value) value {
	var arms []arm
	rest := c.sel
	for i, choice := range choices {
		a := c.arm(rest, choice)
		if i == len(choices)-1 || a.null == never && !a.unknown() {
			if arms = append(arms, a); i == 0 {
				return a.value
			}
			break
		}
		c.under(rest, func() { a.sel, rest = c.splitNull(a.value) })
		a.null = never
		arms = append(arms, a)
	}
	return c.merge(t, arms...)
}

// recordOf builds a record field by field.
func (c *compiler) recordOf(t *dml.Type, sources []source) value {
	pos, path := c.pos, c.target
	defer func() { c.pos, c.target = pos, path }()
	byField, order, known := c.distribute(t, sources)
	inferred := t == nil
	if inferred {
		t = &dml.Type{Kind: dml.Record}
		c.madeTypes[t] = true
		for _, name := range order {
			t.Fields = append(t.Fields, &dml.Field{Name: name})
		}
	}
	// Rules run in the order written, in case they have effects, and defaults follow.
	values := map[string]value{}
	fields := make(map[string]*dml.Field, len(t.Fields))
	for _, f := range t.Fields {
		fields[f.Name] = f
	}
	for _, name := range append(order, t.FieldNames()...) {
		if _, done := values[name]; done {
			continue
		}
		if c.pos, c.target = pos, name; path != "" {
			c.target = path + "." + name
		}
		switch f := fields[name]; {
		case inferred:
			values[name] = c.inferredField(f, byField[name])
		case known || len(byField[name]) > 0:
			values[name] = c.declaredField(t, f, byField[name])
		}
	}
	list := make([]value, len(t.Fields))
	for i, f := range t.Fields {
		list[i] = values[f.Name]
	}
	if !known {
		return unknown
	}
	return c.record(t, list)
}

// distribute hands each source of a record to the fields that it sets. It lists
// those in the order first met, and reports whether it could tell them all.
func (c *compiler) distribute(t *dml.Type, sources []source) (byField map[string][]source, order []string, known bool) {
	byField, known = map[string][]source{}, true
	give := func(name string, s source) {
		if byField[name] == nil {
			order = append(order, name)
		}
		byField[name] = append(byField[name], s)
	}
	for _, s := range sources {
		if len(s.path) == 0 {
			known = c.spreadOver(t, s, give) && known
			continue
		}
		name := s.path[0]
		if t != nil && t.FieldIndex(name) < 0 {
			c.errorf(s.pos, "%s has no field %s", cmp.Or(c.target, "the output"), name).Hint = diag.Suggest(name, t.FieldNames())
			known = false
			continue
		}
		s.path = s.path[1:]
		give(name, s)
	}
	return byField, order, known
}

func (c *compiler) inferredField(f *dml.Field, sources []source) value {
	v := c.storable(c.resolveSources(nil, sources, nil))
	if from := v.declared; from != nil && from.Type == v.typ {
		f.Default, f.Marker = from.Default, from.Marker
	}
	f.Type, f.Pos, f.Flagged = v.typ, sources[0].pos, v.null == maybe && f.Marker == nil
	return v
}

func (c *compiler) declaredField(record *dml.Type, f *dml.Field, sources []source) value {
	var byDefault func() value
	if f.Default != nil && !record.Union {
		byDefault = func() value { return c.defaultOf(f) }
	}
	nullable := nullnessOf(record, f) != never
	switch {
	case len(sources) > 0 || byDefault != nil:
	case nullable:
		return c.null(f.Type)
	case f.Type.Kind == dml.Record:
		return c.recordOf(f.Type, nil)
	default:
		c.errorf(c.pos, "nothing sets the output field %s, which has no default", c.target).
			Hint = "write a rule for it, or give it a default in the format"
		return unknown
	}
	v := c.resolveSources(f.Type, sources, byDefault)
	if nullable {
		return v
	}
	return c.required(v, "the rules give NULL for "+c.target+", which cannot be NULL and has no default")
}

func (c *compiler) defaultOf(f *dml.Field) (v value) {
	c.inFrame(newFrame(f.Default.Scope, c.frame), func() { v = c.exprAs(f.Default.Syntax, f.Type) })
	return v
}
