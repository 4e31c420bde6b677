package properties

import (
	"fmt"
	"slices"
	"strings"
)

// Each method here draws one component, and says in plain code what it gives.

func rules(header, body string) string {
	return fmt.Sprintf("%s = begin %s end; ", header, body)
}

func where(rows []row, keep func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !keep(r) })
}

func (d *drawing) tolerance() string {
	return pick(d.Rand, plentyOfRejects, plentyOfRejects, "reject_threshold: never;", "ramp: 1;")
}

func (d *drawing) filter(in *flow) {
	field, least := pick(d.Rand, k, v), d.IntN(3)
	name := d.balancing("filter_by_expression", fmt.Sprintf("select_expr: '%s >= %d'; %s", fieldNames[field], least, d.tolerance()), in)
	for _, port := range []string{"reject", "deselect", "out"} {
		d.follows(name+"."+port, in, func() []row {
			return where(in.rows, func(r row) bool {
				if r.cells[field] == null {
					return port == "reject"
				}
				return port == "out" == (number(r.cells[field]).Cmp(number(fmt.Sprint(least))) >= 0) && port != "reject"
			})
		})
	}
}

// transform draws a reformat. Start returns what it does to each record in turn.
func (d *drawing) transform(in *flow, globals, body string, start func() func(row) row) *flow {
	name := d.balancing("reformat", format+"transform: '"+globals+rules("out :: reformat(in)", body+" out.* :: in.*;")+"';", in)
	return d.follows(name+".out", in, func() (out []row) {
		step := start()
		for _, r := range in.rows {
			out = append(out, step(r))
		}
		return out
	})
}

func (d *drawing) reformat(in *flow) {
	body, step := "out.k :: in.id; out.id :: in.k;", func(r row) row {
		return r.with(k, r.cells[id]).with(id, r.cells[k])
	}
	if d.oneIn(2) {
		body, step = `out.v :: first_defined(in.v, 0) + 1; out.note :: "new";`, func(r row) row { return r.with(v, plus(r.cells[v], "1")).with(note, "new") }
	}
	d.transform(in, "", body, func() func(row) row { return step })
}

// project keeps one field, so that the planner prunes the others upstream.
func (d *drawing) project(in *flow) {
	kept, body := d.IntN(len(fieldNames)), ""
	for field, name := range fieldNames {
		body += when(field != kept, fmt.Sprintf(`out.%s :: "7"; `, name))
	}
	d.transform(in, "", body, func() func(row) row {
		return func(r row) row { return row{cells: [5]string{"7", "7", "7", "7", "7"}}.with(kept, r.cells[kept]) }
	})
}

func (d *drawing) sequence(in *flow) {
	body := "total = total + first_defined(in.k, 0); out.id :: next_in_sequence(); out.v :: total;"
	d.transform(in, `let decimal("") total = 0; `, body, func() func(row) row {
		count, total := 0, "0"
		return func(r row) row {
			count, total = count+1, plus(total, r.cells[k])
			return r.with(id, fmt.Sprint(count)).with(v, total)
		}
	}).promised = true
}

func (d *drawing) lookup(in *flow) {
	field, table := pick(d.Rand, k, s), d.any()
	by := key{parts: []keyPart{{field: field}}}
	name := d.component("lookup_file", by.settings(), table)
	if d.oneIn(4) {
		d.phaseBreak(nil)
	}
	body := fmt.Sprintf(`out.id :: first_defined(lookup(%q, in.%s).id, -1) + 0;`, name, fieldNames[field])
	d.transform(in, "", body, func() func(row) row {
		groups := by.groups(table.rows, key{})
		return func(r row) row {
			if found := by.find(groups, r); found != nil && !by.hasNull(r) && found[0].cells[id] != null {
				return r.with(id, restated(found[0].cells[id]))
			}
			return r.with(id, "-1")
		}
	})
}

func (d *drawing) leading(in *flow) {
	count := d.IntN(2 + in.most)
	name := d.component("leading_records", fmt.Sprintf("count: %d;", count), in)
	d.follows(name+".out", in, func() []row { return in.rows[:min(count, len(in.rows))] }).promised = true
}

func (d *drawing) sort(in *flow, by key) *flow {
	out := d.follows(d.balancing("sort", by.settings(), in)+".out", in, func() []row { return by.sorted(in.rows) })
	if !by.perPartition {
		out.sortedBy = by
	}
	return out
}

func (d *drawing) sortWithinGroups(in *flow) {
	major, minor, unsorted := randomKey(d.Rand), randomKey(d.Rand), d.oneIn(2)
	if !unsorted {
		in = d.sort(in, major)
	}
	name := d.balancing("sort_within_groups", fmt.Sprintf("major_key: %v; minor_key: %v; allow_unsorted: %v;", major, minor, unsorted), in)
	d.follows(name+".out", in, func() (out []row) {
		for rest := in.rows; len(rest) > 0; {
			n := 1
			for n < len(rest) && major.compare(rest[0], rest[n]) == 0 {
				n++
			}
			out, rest = append(out, minor.sorted(rest[:n])...), rest[n:]
		}
		return out
	})
}

func (d *drawing) checkOrder(in *flow) {
	by := randomKey(d.Rand)
	name := d.balancing("check_order", by.settings()+d.tolerance(), in)
	for _, port := range []string{"reject", "out"} {
		d.follows(name+"."+port, in, func() []row {
			var highest *row
			return where(in.rows, func(r row) bool {
				passes := highest == nil || by.compare(*highest, r) <= 0
				if passes {
					highest = &r
				}
				return passes == (port == "out")
			})
		})
	}
}

// grouping is how a keyed component is to group a flow.
type grouping struct {
	in        *flow
	by, order key
	sorted    bool
	settings  string
}

func (d *drawing) grouping(in *flow) grouping {
	g := grouping{in: in, by: d.key(), sorted: d.oneIn(3)}
	if g.settings = g.by.settings(); d.oneIn(3) {
		g.order = randomKey(d.Rand)
		g.settings += fmt.Sprintf("order: %v; ", g.order)
	}
	if g.sorted {
		g.in = d.sort(in, g.by)
		if d.oneIn(2) {
			// The planner loses sight of the order here, so has to check the claim.
			g.in = d.transform(g.in, "", "out.k :: in.k + 0;", func() func(row) row { return func(r row) row { return r.with(k, restated(r.cells[k])) } })
		}
		g.settings += "sorted_input: true; "
	}
	return g
}

// each adds a flow that is made group by group.
func (d *drawing) each(port string, g grouping, model func(group []row) []row) {
	d.add(port, flow{inOrder: g.sorted, promised: g.sorted && g.in.promised, most: g.in.most, model: func() (out []row) {
		for _, group := range g.by.groups(g.in.rows, g.order) {
			out = append(out, model(group)...)
		}
		return out
	}})
}

func (d *drawing) dedup(in *flow) {
	g, keep := d.grouping(in), pick(d.Rand, "first", "last", "unique_only")
	draw, ports := d.component, []string{"out"}
	if d.oneIn(2) {
		draw, ports = d.balancing, []string{"dup", "out"}
	}
	name := draw("dedup", g.settings+"keep: "+keep+";", g.in)
	for _, port := range ports {
		d.each(name+"."+port, g, func(group []row) (out []row) {
			for i, r := range group {
				if kept := keep == "first" && i == 0 || keep == "last" && i == len(group)-1 || len(group) == 1; kept == (port == "out") {
					out = append(out, r)
				}
			}
			return out
		})
	}
}

// aggregate is a rule, and what it makes of the records so far: start is its value before any.
type aggregate struct {
	rule, start string
	step        func(sofar string, r row) string
}

const distinctRule = "count_distinct(in.v)"

func (a aggregate) result(state string) string {
	if strings.HasSuffix(a.rule, distinctRule) {
		return fmt.Sprint(strings.Count(state, ","))
	}
	return state
}

func extreme(sign int) func(string, row) string {
	return func(best string, r row) string {
		if r.cells[v] != null && (best == null || number(r.cells[v]).Cmp(number(best)) == sign) {
			return restated(r.cells[v])
		}
		return best
	}
}

var (
	sum        = aggregate{"sum(in.v)", null, func(total string, r row) string { return plus(total, r.cells[v]) }}
	aggregates = []aggregate{
		sum, sum, {"min(in.v)", null, extreme(-1)}, {"max(in.v)", null, extreme(1)},
		{"count(in.v)", "0", func(n string, r row) string {
			return plus(n, when(r.cells[v] != null, "1")+when(r.cells[v] == null, "0"))
		}},
		{`sum(in.v, in.note == "x")`, null, func(total string, r row) string {
			if r.cells[note] != "x" {
				return total
			}
			return sum.step(total, r)
		}},
		{"first(in.v)", null, func(first string, r row) string {
			return firstDefined(first, restated(r.cells[v]))
		}},
		{"last(in.v)", null, func(last string, r row) string {
			return firstDefined(restated(r.cells[v]), last)
		}},
		// The model's state is the values so far, which result counts.
		{distinctRule, "", func(seen string, r row) string {
			if value := restated(r.cells[v]) + ","; r.cells[v] != null && !strings.Contains(","+seen, ","+value) {
				return seen + value
			}
			return seen
		}},
		{"length_of(accumulation(in.note))", "0", func(n string, _ row) string { return plus(n, "1") }},
	}
)

// summarise draws a rollup or scan that sets v and id, and copies other fields.
// If it is failing, it rejects the records whose v is NULL, and the results for exactly two records.
func (d *drawing) summarise(in *flow) {
	g, kind, staged, copyAll, failing := d.grouping(in), pick(d.Rand, "rollup", "rollup", "scan"), d.oneIn(3), d.oneIn(3), d.oneIn(4)
	forV, forID, count := pick(d.Rand, aggregates...), pick(d.Rand, aggregates...), "count(1)"
	if staged {
		forV, forID, count = aggregate{"temp.total", "0", sum.step}, aggregates[len(aggregates)-1], "temp.n"
		forID.rule = count
	}
	if failing {
		forID.rule = fmt.Sprintf(`if (%s == 2) force_error("two") else %s`, count, forID.rule)
		g.settings += "select: 'v == v'; " + d.tolerance()
	}
	body := fmt.Sprintf("out.v :: %s; out.id :: %s; ", forV.rule, forID.rule)
	for _, field := range []int{s, k, note} {
		value := "in." + fieldNames[field]
		if !copyAll && !g.by.has(field) {
			value = `"7"`
		}
		body += fmt.Sprintf("out.%s :: %s; ", fieldNames[field], value)
	}
	code := rules("out :: "+kind+"(in)", body)
	if staged {
		code = `type temporary_type = record decimal("") total; int n; end; ` +
			rules("temp :: initialize(in)", "temp.total :: 0; temp.n :: 0;") +
			rules("out :: "+kind+"(temp, in)", "out.total :: temp.total + first_defined(in.v, 0); out.n :: temp.n + 1;") +
			rules("out :: finalize(temp, in)", body)
	}
	model := func(group []row) (out, rejects []row) {
		if failing {
			rejects, group = where(group, func(r row) bool { return r.cells[v] == null }), where(group, func(r row) bool { return r.cells[v] != null })
		}
		valueV, valueID := forV.start, forID.start
		for i, r := range group {
			if valueV, valueID = forV.step(valueV, r), forID.step(valueID, r); kind == "rollup" && i < len(group)-1 {
				continue
			}
			if kind == "rollup" && !staged {
				r = g.by.representative(group)
			}
			if failing && i == 1 {
				rejects = append(rejects, r)
				continue
			}
			for _, field := range []int{s, k, note} {
				if !copyAll && !g.by.has(field) {
					r.cells[field] = "7"
				}
			}
			if kind == "rollup" {
				r.cells[k] = restated(r.cells[k])
			}
			out = append(out, r.with(v, forV.result(valueV)).with(id, forID.result(valueID)))
		}
		return out, rejects
	}
	draw := d.component
	if kind == "scan" {
		draw = d.balancing
	}
	name := draw(kind, g.settings+format+"transform: '"+code+"';", g.in)
	if failing {
		d.each(name+".reject", grouping{in: g.in, by: g.by, order: g.order}, func(group []row) []row { _, rejects := model(group); return rejects })
	}
	d.each(name+".out", g, func(group []row) []row { out, _ := model(group); return out })
}

// stretches draws a rollup whose groups are made by key_change, and numbered in sequence.
func (d *drawing) stretches(in *flow) {
	code := rules("out :: key_change(a, b)", "out :: first_defined(a.k, -1) != first_defined(b.k, -1);") +
		rules("out :: rollup(in)", "out.id :: next_in_sequence(); out.v :: sum(in.v); out.* :: in.*;")
	d.follows(d.component("rollup", format+"transform: '"+code+"';", in)+".out", in, func() (out []row) {
		value, total := func(r row) string { return restated(firstDefined(r.cells[k], "-1")) }, null
		for i, r := range in.rows {
			if total = plus(total, r.cells[v]); i+1 == len(in.rows) || value(r) != value(in.rows[i+1]) {
				out, total = append(out, r.with(id, fmt.Sprint(len(out)+1)).with(v, total).with(k, restated(r.cells[k]))), null
			}
		}
		return out
	}).promised = true
}

// representative returns the record that stands for a group in a template rollup.
func (by key) representative(group []row) row {
	r := group[len(group)-1]
	for _, p := range by.parts {
		from := group[0]
		if (p.field == s || p.field == note) && !p.ignoreCase {
			from = slices.MinFunc(group, func(a, b row) int { return len(a.cells[p.field]) - len(b.cells[p.field]) })
		}
		r.cells[p.field] = from.cells[p.field]
	}
	return r
}

func (d *drawing) join(a *flow) {
	b, by, kind := d.any(), randomKey(d.Rand), pick(d.Rand, "inner", "left", "right", "full")
	if by.perPartition = d.oneIn(6); by.perPartition {
		a, b = d.roundRobin(a, 2), d.roundRobin(b, 2)
	}
	const mostCombinations = 5000
	matchNulls, dedup, sorted := d.oneIn(4), a.most*b.most > mostCombinations, d.oneIn(4)
	if sorted {
		a, b = d.sort(a, by), d.sort(b, by)
	}
	name := d.component("join", when(sorted && d.oneIn(2), "sorted_input: true; ")+fmt.Sprintf("%s type: %s; dedup1: %v; %s %s transform: '%s';", by.settings(), kind, dedup, when(matchNulls, "null_keys: match;"), format,
		rules("out :: join(a, b)", `out.id :: a.id; out.v :: b.v; out.s :1: a.s; out.s :2: b.s; out.k :1: a.k; out.k :2: b.k; out.note :: "joined";`)), a, b)
	model := func(port string) (out []row) {
		emit := func(to string, r row) {
			if to == port {
				out = append(out, r)
			}
		}
		absent := row{cells: [5]string{null, null, null, null}}
		combine := func(x, y row) {
			for _, field := range []int{s, k} {
				x.cells[field] = firstDefined(x.cells[field], y.cells[field])
			}
			emit("out", x.with(v, y.cells[v]).with(note, "joined"))
		}
		lefts, rights := by.groups(a.rows, key{}), by.groups(b.rows, key{})
		matchable := func(r row) bool { return matchNulls || !by.hasNull(r) }
		for _, x := range a.rows {
			switch partners := by.find(rights, x); {
			case partners != nil && matchable(x) && dedup:
				combine(x, partners[0])
			case partners != nil && matchable(x):
				for _, y := range partners {
					combine(x, y)
				}
			case kind == "left" || kind == "full":
				combine(x, absent)
			default:
				emit("unused0", x)
			}
		}
		for _, group := range rights {
			for i, y := range group {
				matched := matchable(y) && by.find(lefts, y) != nil
				if dedup && i > 0 && matchable(y) || !matched && (kind == "inner" || kind == "left") {
					emit("unused1", y)
				} else if !matched {
					combine(absent, y)
				}
			}
		}
		return out
	}
	for _, port := range strings.Fields(pick(d.Rand, "out", "out", "unused0 out", "unused1 out", "unused0 unused1 out")) {
		most := a.most + b.most
		if port == "out" && !dedup {
			most += a.most * b.most
		}
		d.add(name+"."+port, flow{model: func() []row { return model(port) }, most: most})
	}
}
