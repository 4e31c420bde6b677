package compile

import (
	"maps"
	"slices"
	"strconv"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/builtin"
)

const aggregateFamily = "aggregate"

// Aggregate is a call such as sum(x) in a template.
type Aggregate struct {
	Name string
	// Args are fields of the record that the template's first function gives.
	Args []int
	// Conditional is set if the last argument is a condition.
	Conditional bool
	Type        *dml.Type
	Pos         diag.Pos
}

// halves is a function that calls aggregates, cut into the part for each record and the part for each group.
type halves struct {
	perRecord, perGroup []syntax.Stmt
	// calls are those of aggregates, and of functions that call some, without repeats.
	calls []*syntax.Call
}

// template is what the aggregates of a rollup's or scan's function take from each record.
type template struct {
	sites      []string // of each aggregate, as frame.siteOf gives it
	aggregates []Aggregate
	nulls      []nullness // of each aggregate's result
	arguments  *dml.Type
	values     []value
	fields     map[string]int // of arguments, by the text of the argument and its condition
}

// Template compiles a function that calls aggregates into one unit that gives
// their arguments for each record, and one that gives the output from a record
// and the aggregates' results.
func (l *Library) Template(fn *syntax.Function, in, result *dml.Type) (arguments *Unit, aggregates []Aggregate, finish *Unit, err error) {
	if err := checkParams(fn, 1); err != nil {
		return nil, nil, nil, err
	}
	t := &template{arguments: &dml.Type{Kind: dml.Record}, fields: map[string]int{}}
	c := l.newCompiler(forRecords, l.scope)
	record := c.input(fn.Params[0].Name, Param{Type: in})
	t.addAll(c, c.frameFor(fn, l.scope), c.withDefaults(fn, record))
	arguments, err = c.unit(fn.Name+" arguments", c.record(t.arguments, t.values))

	results := &dml.Type{Kind: dml.Record}
	for i, a := range t.aggregates {
		if a.Type != nil {
			results.Fields = append(results.Fields, &dml.Field{Name: a.Name + strconv.Itoa(i), Type: a.Type, Flagged: true})
		}
	}
	c = l.newCompiler(forRecords, l.scope)
	c.faults.Add(fn.Pos, err)
	record = c.input(fn.Params[0].Name, Param{Type: in})
	totals := c.input("aggregates", Param{Type: results}).fields
	c.aggregates = map[string]value{}
	for i, site := range t.sites {
		v := unknown
		if t.aggregates[i].Type != nil {
			v, totals = totals[0], totals[1:]
			v.null, v.declared = t.nulls[i], nil
		}
		c.aggregates[site] = v
	}
	finish, err = c.entry(fn, l.cutTemplate(fn).perGroup, []value{record}, result)
	return arguments, t.aggregates, finish, err
}

// addAll compiles the part of a function that runs for each record.
func (t *template) addAll(c *compiler, f *frame, args []value) {
	if !c.spend() {
		return
	}
	h := c.lib.cutTemplate(f.fn)
	c.inFrame(f, func() {
		c.bind(args)
		c.statements(h.perRecord)
		for _, call := range h.calls {
			if helper := c.function(call.Name); helper == nil {
				t.add(c, call)
			} else if !c.isRunning(helper) {
				callee := c.frameFor(helper, f.scope)
				callee.site = f.siteOf(call)
				if args, ok := c.arguments(call, callee); ok {
					t.addAll(c, callee, args)
				}
			}
		}
	})
}

// siteOf names some code by its text and that of the calls that lead to it.
func (f *frame) siteOf(e syntax.Expr) string { return f.site + syntax.FormatExpr(e) + "\n" }

func (f *frame) takesAggregates() bool { return f.depth == 1 || f.site != "" }

func (l *Library) isAggregate(name string) bool {
	f, ok := builtin.Find(name)
	return ok && f.Family == aggregateFamily && FindFunction(l.scope, name) == nil
}

// callsAggregates reports whether a name is that of a function that calls an aggregate, at any depth.
func (l *Library) callsAggregates(name string, seen map[string]bool) bool {
	fn := FindFunction(l.scope, name)
	if fn == nil || seen[name] {
		return false
	}
	seen[name] = true
	for called := range l.outline(fn).called {
		if l.isAggregate(called) || l.callsAggregates(called, seen) {
			return true
		}
	}
	return false
}

// cutTemplate runs a statement for each record unless it holds a rule or
// depends on an aggregate, and for each group if it does or if such a one needs it.
func (l *Library) cutTemplate(fn *syntax.Function) *halves {
	t := new(halves)
	reads := make([]map[string]bool, len(fn.Body))
	sets := make([]map[string]bool, len(fn.Body))
	forGroup := make([]bool, len(fn.Body))
	grouped, seen := map[string]bool{}, map[string]bool{}
	for i, s := range fn.Body {
		reads[i], sets[i] = map[string]bool{}, maps.Clone(l.assignedIn(s))
		if let, ok := s.(*syntax.Let); ok {
			sets[i][let.Name] = true
		}
		forGroup[i] = len(l.rulesIn(s)) > 0
		syntax.Inspect(s, func(n any) bool {
			if ident, ok := n.(*syntax.Ident); ok {
				reads[i][ident.Name] = true
			}
			call, ok := n.(*syntax.Call)
			if !ok || call.Receiver != nil || !l.isAggregate(call.Name) && !l.callsAggregates(call.Name, map[string]bool{}) {
				return true
			}
			if text := syntax.FormatExpr(call); !seen[text] {
				seen[text], t.calls = true, append(t.calls, call)
			}
			forGroup[i] = true
			return !l.isAggregate(call.Name) // a helper takes its arguments for each group too
		})
		if forGroup[i] = forGroup[i] || overlap(reads[i], grouped); forGroup[i] {
			maps.Copy(grouped, sets[i])
		} else {
			t.perRecord = append(t.perRecord, s)
		}
	}
	needed := map[string]bool{}
	for i, s := range slices.Backward(fn.Body) {
		if forGroup[i] || overlap(sets[i], needed) {
			t.perGroup = append(t.perGroup, s)
			maps.Copy(needed, reads[i])
			for _, g := range l.scope.Globals {
				delete(needed, g.Name) // a global has changed once already
			}
		}
	}
	slices.Reverse(t.perGroup)
	return t
}

func overlap(a, b map[string]bool) bool {
	for name := range a {
		if b[name] {
			return true
		}
	}
	return false
}

// add compiles the arguments of an aggregate. Under a condition, the others are computed only where it holds.
func (t *template) add(c *compiler, call *syntax.Call) {
	a := Aggregate{Name: call.Name, Pos: call.Pos}
	null := unlikely
	t.sites = append(t.sites, c.frame.siteOf(call))
	defer func() { t.aggregates, t.nulls = append(t.aggregates, a), append(t.nulls, null) }()
	f, _ := builtin.Find(call.Name)
	args, ok := c.builtinArguments(call, f)
	if !ok {
		return
	}
	var cond value
	var condText string
	conditional := len(args) == len(f.Params)
	if a.Conditional = conditional; conditional {
		cond, condText = c.condition(args[len(args)-1]), syntax.FormatExpr(args[len(args)-1])
	}
	var types []*dml.Type
	for i, e := range args {
		compute := c.later(e, nil)
		text := c.frame.siteOf(e)
		if conditional && i == len(args)-1 {
			text, compute = "if "+text, func() value { return cond }
		} else if conditional {
			text, compute = text+" if "+condText, func() value { return c.choose(cond, nil, c.later(e, nil), c.later(nil, nil)) }
		}
		field := t.field(c, text, compute)
		if ok = ok && !t.values[field].unknown(); !ok {
			return
		}
		a.Args, types = append(a.Args, field), append(types, t.values[field].typ)
		null = max(null, t.values[field].null)
	}
	switch call.Name {
	case "count", "count_distinct":
		null = unlikely
	case "previous", "stdev", "variance", "standard_error", "weighted_avg":
		null = maybe
	}
	if c.lib.env.Aggregate == nil {
		c.errorf(call.Pos, "%s is an aggregate, and there are none here", call.Name)
		return
	}
	result, ok, err := c.lib.env.Aggregate(call.Name, types)
	if c.faults.Add(call.Pos, err); err == nil && !ok {
		c.errorf(call.Pos, "this component does not have the aggregate %s", call.Name)
	} else if err == nil {
		a.Type = result
	}
}

func (t *template) field(c *compiler, text string, compute func() value) int {
	i, ok := t.fields[text]
	if !ok {
		v := c.storable(c.computed(compute()))
		i, t.fields[text] = len(t.values), len(t.values)
		t.values = append(t.values, v)
		t.arguments.Fields = append(t.arguments.Fields, &dml.Field{Name: "argument" + strconv.Itoa(i), Type: v.typ, Flagged: v.null != never})
	}
	return i
}

// aggregate gives the result of an aggregate, in the part of a template that runs for each group.
func (c *compiler) aggregate(call *syntax.Call) value {
	if v, ok := c.aggregates[c.frame.siteOf(call)]; ok && c.frame.takesAggregates() {
		return v
	}
	if c.purpose == forChecking {
		for _, arg := range call.Args {
			c.expr(arg.Value, nil)
		}
		return unknown
	}
	d := c.errorf(call.Pos, "%s is an aggregate: it can stand only in the functions of a rollup or scan that has no temporary_type, and not inside another aggregate", call.Name)
	if call.Name == "min" || call.Name == "max" {
		d.Hint = "to compare two values, use math_" + call.Name
	}
	return unknown
}
