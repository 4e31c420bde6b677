package draw

import (
	"fmt"
	"slices"
)

// column is the slots that stand above one another.
type column struct {
	slots []*slot
	// The boxes span x to x+width. The frames of groups take the margins on either side.
	x, width, leftMargin, rightMargin int
}

// slot is the room in a column for a box, a passing flow, or the top or bottom edge of a group.
type slot struct {
	box           *Box
	opens, closes bool
	group         *group
	column        int
	left, right   []*segment

	position  int // from the top of the column
	y, height int
	variable  int
}

func (s *slot) isEdge() bool { return s.opens || s.closes }

// segment is the part of a flow between two neighbouring columns. Its offsets count from the slots' tops.
type segment struct {
	from, to             *slot
	fromOffset, toOffset int
	weight               int
}

// weight says how much it matters that a flow is short and straight.
func (f *Flow) weight() int {
	switch {
	case isDiagnostic(f.From.Port) || f.To.Port == lookupPort:
		return 1
	case f.From.Port == "out":
		return 4
	}
	return 2
}

// forwardLines leaves out the flows that close a cycle.
func (p *Picture) forwardLines() []*Flow {
	leaving := map[*Box][]*Flow{}
	for _, f := range p.lines() {
		leaving[f.From.Box] = append(leaving[f.From.Box], f)
	}
	var forward []*Flow
	seen, open := map[*Box]bool{}, map[*Box]bool{}
	var visit func(b *Box)
	visit = func(b *Box) {
		if seen[b] {
			return
		}
		seen[b], open[b] = true, true
		for _, f := range leaving[b] {
			if !open[f.To.Box] && f.To.Box.phase >= b.phase {
				forward = append(forward, f)
				visit(f.To.Box)
			}
		}
		open[b] = false
	}
	for _, b := range p.Boxes {
		visit(b)
	}
	return forward
}

// chooseColumns keeps flows short, groups narrow, and each phase to the right of the one before.
func (p *Picture) chooseColumns(lines []*Flow) {
	const phaseWeight, groupWeight = 1000, 8
	var s system
	starts := []int{s.variable()}
	for i := range p.graph.Phases {
		starts = append(starts, s.variable())
		s.keep(starts[i], starts[i+1], 1, phaseWeight)
	}
	sides := map[*group][2]int{}
	for _, g := range p.groups[1:] {
		sides[g] = [2]int{s.variable(), s.variable()}
		s.keep(sides[g][0], sides[g][1], 0, groupWeight)
	}
	for _, b := range p.Boxes {
		b.variable = s.variable()
		s.keep(starts[b.phase], b.variable, 0, 0)
		s.keep(b.variable, starts[b.phase+1], 1, 0)
		for g := b.group; g.parent != nil; g = g.parent {
			s.keep(sides[g][0], b.variable, 0, 0)
			s.keep(b.variable, sides[g][1], 0, 0)
		}
	}
	for _, f := range lines {
		s.keep(f.From.Box.variable, f.To.Box.variable, 1, f.weight())
	}
	values := s.solve()
	for _, v := range starts {
		p.phaseStarts = append(p.phaseStarts, values[v]-values[starts[0]])
	}
	for _, b := range p.Boxes {
		b.column = values[b.variable] - values[starts[0]]
		for g, nesting := b.group, 1; g != nil; g, nesting = g.parent, nesting+1 {
			if g.nesting == 0 {
				g.first = b.column
			}
			g.first, g.last, g.nesting = min(g.first, b.column), max(g.last, b.column), max(g.nesting, nesting)
		}
	}
}

// fillColumns gives every box and passing flow a slot, in the order in which the flows lead to them.
func (p *Picture) fillColumns() error {
	lines := p.forwardLines()
	p.chooseColumns(lines)
	for range p.phaseStarts[len(p.phaseStarts)-1] {
		p.columns = append(p.columns, &column{})
	}
	added := map[*slot]bool{}
	add := func(s *slot) {
		if c := p.columns[s.column]; !added[s] {
			added[s], s.position, c.slots = true, len(c.slots), append(c.slots, s)
		}
	}
	for _, f := range lines {
		from, to := f.From.Box, f.To.Box
		if len(added)+to.column-from.column > mostSlots {
			return fmt.Errorf("the flows of %s pass more than %d columns in all, which is the limit of a picture", p.graph.Name, mostSlots)
		}
		last, offset := &from.slot, portOffset(from.out, f.From.Port)
		for add(last); last != &to.slot; {
			s := &segment{last, &to.slot, offset, portOffset(to.in, f.To.Port), f.weight()}
			if next := last.column + 1; next < to.column {
				s.to, s.toOffset = &slot{column: next, group: f.groupAt(next)}, 0
			}
			last.right, s.to.left, f.segments = append(last.right, s), append(s.to.left, s), append(f.segments, s)
			last, offset = s.to, 0
			add(last)
		}
	}
	for _, b := range p.Boxes {
		add(&b.slot)
	}
	return nil
}

// groupAt returns the innermost group, of those around the flow's ends, that reaches a column.
func (f *Flow) groupAt(column int) *group {
	var found []*group
	for _, g := range []*group{f.From.Box.group, f.To.Box.group} {
		for g.parent != nil && !g.spans(column) {
			g = g.parent
		}
		found = append(found, g)
	}
	return slices.MaxFunc(found, func(a, b *group) int { return len(a.name) - len(b.name) })
}
