package group

import (
	"cmp"
	"math"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
)

// update is a step's worth of values for one accumulator.
type update struct {
	groups int     // how many there are now
	sel    []int32 // the rows that count
	ids    []int32 // by row, its group
	// firsts lists the rows that bring their groups' first values, and firstIDs those groups.
	firsts, firstIDs []int32
	ordinals         []int64 // by row, its place in the input
	values           *batch.Column
	// extra is set when the values are other accumulators' results, and holds their second column.
	extra *batch.Column
	arena *batch.Arena
	// inOrder says that these rows come after all that the accumulator has had.
	inOrder bool
}

// accumulator holds one measure for every group.
type accumulator interface {
	reset()
	add(u *update)
	// read overwrites out with n rows, where rows[k] is the result for group ids[k], and
	// returns those whose result is too large. Workers may call it at once.
	read(out *batch.Column, n int, rows, ids []int32) []batch.Failure
}

// combiner is an accumulator whose results for parts of a group can be added to another's.
type combiner interface {
	accumulator
	// export is read that loses nothing, with the help of a second column.
	export(out, extra *batch.Column, ids []int32, arena *batch.Arena)
	// held returns the column whose strings lie in the arena, or nil.
	held() *batch.Column
}

// runner is an accumulator with a quick way to give the result after each row. It returns false, having done nothing, to decline.
type runner interface {
	running(u *update, all []int32, out *batch.Column) bool
}

type counter struct{ counts *batch.Column }

func (c *counter) reset() { c.counts.Clear(0) }

func (c *counter) add(u *update) {
	c.counts.Grow(u.groups)
	counts, ids := c.counts.Ints, u.ids
	raw.Prefetch(counts, ids, u.sel)
	if u.extra != nil {
		for _, row := range u.sel {
			counts[ids[row]] += u.values.Ints[row]
		}
		return
	}
	for _, row := range u.sel {
		counts[ids[row]]++
	}
}

func (c *counter) running(u *update, all []int32, out *batch.Column) bool {
	return runningTotals(c.counts, u, all, out, nil)
}

// runningTotals adds values, or ones if there are none, and notes each group's total after every row.
func runningTotals(state *batch.Column, u *update, all []int32, out *batch.Column, values []int64) bool {
	state.Grow(u.groups)
	totals, counted := state.Ints, u.sel
	for _, row := range all {
		total := &totals[u.ids[row]]
		if len(counted) > 0 && counted[0] == row {
			if counted = counted[1:]; values == nil {
				*total++
			} else {
				*total += values[row]
			}
		}
		out.Ints[row] = *total
	}
	out.Scale = state.Scale
	return true
}

func (c *counter) read(out *batch.Column, n int, rows, ids []int32) []batch.Failure {
	out.Gather(n, rows, c.counts, ids)
	return nil
}

func (c *counter) export(out, extra *batch.Column, ids []int32, _ *batch.Arena) {
	out.Gather(len(ids), batch.All(len(ids)), c.counts, ids)
	extra.Clear(len(ids))
}

func (c *counter) held() *batch.Column { return nil }

// summer adds in 64 bits while it can. What does not fit goes to an exact
// total for that group, so that the result never depends on the order of adding.
type summer struct {
	totals *batch.Column // always narrow
	exact  []*decimal.Sum
	// anyExact is set once an exact total is in use.
	anyExact bool
}

const narrowLimit = 1e18

func (s *summer) reset() {
	s.totals.Clear(0)
	for i := 0; s.anyExact && i < len(s.exact); i++ {
		if s.exact[i] != nil {
			s.exact[i].Reset()
		}
	}
	s.anyExact = false
}

func (s *summer) exactTotal(id int32) *decimal.Sum {
	if int(id) >= len(s.exact) {
		s.exact = batch.Sized(s.exact, s.totals.Rows())
	}
	if s.exact[id] == nil {
		s.exact[id] = &decimal.Sum{}
	}
	s.anyExact = true
	return s.exact[id]
}

// aligned raises the totals to the values' scale, and reports whether they now have the same one.
func (s *summer) aligned(u *update) bool {
	s.totals.Grow(u.groups)
	if !u.values.Wide && u.values.Scale > s.totals.Scale {
		s.totals.Rescale(u.values.Scale)
	}
	return !u.values.Wide && u.values.Scale == s.totals.Scale
}

func (s *summer) add(u *update) {
	aligned := s.aligned(u)
	totals, ids, values := s.totals.Ints, u.ids, u.values.Ints
	raw.Prefetch(totals, ids, u.sel)
	for _, row := range u.sel {
		v, fits := values[row], true
		if !aligned {
			v, fits = u.values.Decimal(row).Units(s.totals.Scale)
		}
		total := &totals[ids[row]]
		if sum := *total + v; fits && uint64(sum+narrowLimit-1) < 2*narrowLimit-1 {
			*total = sum
		} else {
			s.exactTotal(ids[row]).Add(u.values.Decimal(row))
		}
	}
	for i := 0; u.extra != nil && i < len(u.sel); i++ {
		if rest := u.extra.Strs[u.sel[i]]; rest != "" {
			s.exactTotal(ids[u.sel[i]]).AddBinary(rest)
		}
	}
}

func (s *summer) running(u *update, all []int32, out *batch.Column) bool {
	if !s.aligned(u) || s.anyExact {
		return false
	}
	var largest int64
	for _, row := range u.sel {
		v := u.values.Ints[row]
		largest |= v ^ v>>63
	}
	// Only group 0 can have a total already.
	room := narrowLimit - max(s.totals.Ints[0], -s.totals.Ints[0])
	return largest < room/int64(len(all))-1 && runningTotals(s.totals, u, all, out, u.values.Ints)
}

func (s *summer) read(out *batch.Column, n int, rows, ids []int32) []batch.Failure {
	if !s.anyExact {
		out.Gather(n, rows, s.totals, ids)
		return nil
	}
	out.ResetWide(n)
	var total decimal.Sum
	var failed []batch.Failure
	for k, row := range rows {
		total.Reset()
		total.Add(s.totals.Decimal(ids[k]))
		if id := int(ids[k]); id < len(s.exact) && s.exact[id] != nil {
			total.AddSum(s.exact[id])
		}
		var err error
		if out.Decimals[row], err = total.Decimal(); err != nil {
			failed = append(failed, batch.Failure{Row: row, Message: "sum: " + err.Error()})
		}
	}
	out.Narrow(rows)
	return failed
}

func (s *summer) export(out, extra *batch.Column, ids []int32, arena *batch.Arena) {
	out.Gather(len(ids), batch.All(len(ids)), s.totals, ids)
	extra.Clear(len(ids))
	for k := 0; s.anyExact && k < len(ids); k++ {
		if id := int(ids[k]); id < len(s.exact) && s.exact[id] != nil {
			extra.Strs[k] = arena.Keep(s.exact[id].AppendBinary(arena.Room(64)))
		}
	}
}

func (s *summer) held() *batch.Column { return nil }

// chosen holds one of each group's values.
type chosen struct {
	values *batch.Column
	// rows and ids list the values to take in this step.
	rows, ids []int32
}

func (c *chosen) reset() { c.values.Clear(0) }

func (c *chosen) take(u *update, rows, ids []int32) {
	if len(rows) > 0 {
		c.values.Merge(ids, u.values, rows)
		c.values.Own(ids, u.arena)
	}
}

func (c *chosen) read(out *batch.Column, n int, rows, ids []int32) []batch.Failure {
	out.Gather(n, rows, c.values, ids)
	return nil
}

func (c *chosen) export(out, extra *batch.Column, ids []int32, _ *batch.Arena) {
	out.Gather(len(ids), batch.All(len(ids)), c.values, ids)
	extra.Clear(len(ids))
}

func (c *chosen) held() *batch.Column { return c.values }

// extreme keeps the least value or, with sign -1, the greatest.
type extreme struct {
	chosen
	sign int
}

func (e *extreme) add(u *update) {
	best, v, ids := e.values, u.values, u.ids
	best.Grow(u.groups)
	e.take(u, u.firsts, u.firstIDs)
	if best.IsText() || best.Type.Kind == dml.Real || best.Wide || v.Wide || best.Scale != v.Scale {
		for i, row := range u.sel {
			if compare(v, row, best, ids[row])*e.sign < 0 {
				e.take(u, u.sel[i:i+1], ids[row:row+1])
			}
		}
		return
	}
	bests, values := best.Ints, v.Ints
	raw.Prefetch(bests, ids, u.sel)
	if e.sign > 0 {
		for _, row := range u.sel {
			bests[ids[row]] = min(bests[ids[row]], values[row])
		}
		return
	}
	for _, row := range u.sel {
		bests[ids[row]] = max(bests[ids[row]], values[row])
	}
}

// compare orders values as keys do. It also tells apart those that keys hold
// equal, such as "a" and "a ", so that the winner does not depend on their order.
func compare(a *batch.Column, i int32, b *batch.Column, j int32) int {
	switch {
	case a.Type.Kind == dml.String:
		return cmp.Or(cmp.Compare(strings.TrimRight(a.Strs[i], " "), strings.TrimRight(b.Strs[j], " ")), len(a.Strs[i])-len(b.Strs[j]))
	case a.IsText():
		return cmp.Compare(a.Strs[i], b.Strs[j])
	case a.Type.Kind == dml.Real:
		return cmp.Or(cmp.Compare(a.Reals[i], b.Reals[j]), cmp.Compare(math.Float64bits(b.Reals[j]), math.Float64bits(a.Reals[i])))
	}
	return a.Decimal(i).Cmp(b.Decimal(j))
}

// shortest keeps the spelling of a text key that has the fewest trailing blanks. Unlike
// the first spelling, that is the same in any order. The text is a record's only field.
type shortest struct {
	chosen
	// padded is set once a kept spelling has a trailing blank, and so could be shorter.
	padded bool
}

func (s *shortest) add(u *update) {
	s.values.Grow(u.groups)
	s.take(u, u.firsts, u.firstIDs)
	kept, texts, ids := s.values.Fields[0].Strs, u.values.Fields[0].Strs, u.ids
	for _, row := range u.firsts {
		s.padded = s.padded || !u.values.Fields[0].IsNull(row) && strings.HasSuffix(texts[row], " ")
	}
	if !s.padded {
		return
	}
	raw.Prefetch(kept, ids, u.sel)
	for i, row := range u.sel {
		if len(texts[row]) < len(kept[ids[row]]) {
			s.take(u, u.sel[i:i+1], ids[row:row+1])
		}
	}
}

// picker keeps the value that came first in the input, or last.
type picker struct {
	chosen
	last bool
	// alike is set if all a group's values are the same, so any will do.
	alike    bool
	ordinals *batch.Column
}

func (p *picker) reset() {
	p.chosen.reset()
	p.ordinals.Clear(0)
}

func (p *picker) add(u *update) {
	if p.values.Grow(u.groups); p.alike {
		p.take(u, u.firsts, u.firstIDs)
		return
	}
	p.ordinals.Grow(u.groups)
	best, ordinals, ids := p.ordinals.Ints, u.ordinals, u.ids
	if u.extra != nil {
		ordinals = u.extra.Ints
	}
	for k, row := range u.firsts {
		best[u.firstIDs[k]] = ordinals[row]
	}
	if !p.last && u.inOrder {
		p.take(u, u.firsts, u.firstIDs)
		return
	}
	raw.Prefetch(best, ids, u.sel)
	for _, row := range u.sel {
		if id := ids[row]; p.last {
			best[id] = max(best[id], ordinals[row])
		} else {
			best[id] = min(best[id], ordinals[row])
		}
	}
	p.rows, p.ids = p.rows[:0], p.ids[:0]
	for _, row := range u.sel {
		if best[ids[row]] == ordinals[row] {
			p.rows, p.ids = append(p.rows, row), append(p.ids, ids[row])
		}
	}
	p.take(u, p.rows, p.ids)
}

func (p *picker) export(out, extra *batch.Column, ids []int32, arena *batch.Arena) {
	if p.chosen.export(out, extra, ids, arena); !p.alike {
		extra.Gather(len(ids), batch.All(len(ids)), p.ordinals, ids)
	}
}

// multiplier keeps a product. One that overflows stays so.
type multiplier struct {
	products []decimal.Decimal
	errs     []error
}

func (m *multiplier) reset() { m.products, m.errs = m.products[:0], m.errs[:0] }

func (m *multiplier) add(u *update) {
	for len(m.products) < u.groups {
		m.products, m.errs = append(m.products, decimal.New(1, 0)), append(m.errs, nil)
	}
	for _, row := range u.sel {
		if id := u.ids[row]; m.errs[id] == nil {
			m.products[id], m.errs[id] = m.products[id].Mul(u.values.Decimal(row))
		}
	}
}

func (m *multiplier) read(out *batch.Column, n int, rows, ids []int32) []batch.Failure {
	out.ResetWide(n)
	var failed []batch.Failure
	for k, row := range rows {
		if out.Decimals[row] = m.products[ids[k]]; m.errs[ids[k]] != nil {
			failed = append(failed, batch.Failure{Row: row, Message: "product: " + m.errs[ids[k]].Error()})
		}
	}
	out.Narrow(rows)
	return failed
}

// collector strings together the values of adjacent groups: as elements, as the elements of vectors, or as text.
type collector struct {
	measure measure
	elems   *batch.Column
	text    []byte
	spans   []span // by group
}

type span struct{ start, end int }

func (c *collector) reset() {
	if c.text, c.spans = c.text[:0], c.spans[:0]; c.elems != nil {
		c.elems.Clear(0)
	}
}

func (c *collector) size() int {
	if c.elems != nil {
		return c.elems.Rows()
	}
	return len(c.text)
}

func (c *collector) add(u *update) { c.running(u, u.sel, nil) }

func (c *collector) running(u *update, all []int32, out *batch.Column) bool {
	counted := u.sel
	for _, row := range all {
		id := u.ids[row]
		c.reach(int(id) + 1)
		if len(counted) > 0 && counted[0] == row {
			c.append(u, counted[:1])
			c.spans[id].end, counted = c.size(), counted[1:]
		}
		if out != nil {
			c.set(out, row, id)
		}
	}
	c.reach(u.groups)
	return true
}

func (c *collector) reach(groups int) {
	for len(c.spans) < groups {
		c.spans = append(c.spans, span{c.size(), c.size()})
	}
}

func (c *collector) append(u *update, row []int32) {
	source, from := u.values, row
	switch c.measure {
	case measureText:
		c.text = append(c.text, source.Strs[row[0]]...)
		return
	case measureVectors:
		source, from = source.Vectors[row[0]].Elems, source.Vectors[row[0]].Rows()
	}
	if start := c.elems.Rows(); len(from) > 0 {
		c.elems.Grow(start + len(from))
		rows := batch.All(start + len(from))[start:]
		c.elems.Merge(rows, source, from)
		c.elems.Own(rows, u.arena)
	}
}

func (c *collector) set(out *batch.Column, row, id int32) {
	if s := c.spans[id]; c.elems == nil {
		out.Strs[row] = raw.String(c.text[s.start:s.end])
	} else {
		out.Vectors[row] = batch.Vector{Elems: c.elems, Start: int32(s.start), Len: int32(s.end - s.start)}
	}
}

func (c *collector) read(out *batch.Column, n int, rows, ids []int32) []batch.Failure {
	out.Reset(n)
	for k, row := range rows {
		c.set(out, row, ids[k])
	}
	return nil
}
