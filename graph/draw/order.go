package draw

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// untangle orders the columns so that few flows cross. It sweeps to and fro
// from several starts, and keeps the best order that it meets.
func (p *Picture) untangle() {
	const sweeps, mostStarts, budget = 8, 24, 30_000_000
	cost := 1
	for _, c := range p.columns {
		size := len(c.slots) + len(c.leaving())
		cost += sweeps * size * (size + 100)
	}
	random := rand.New(rand.NewPCG(1, 1))
	var best [][]*slot
	fewest := 0
	for start := 0; start < min(mostStarts, 1+budget/cost) && (best == nil || fewest > 0); start++ {
		for _, c := range p.columns {
			if start > 0 {
				random.Shuffle(len(c.slots), func(i, j int) { c.slots[i], c.slots[j] = c.slots[j], c.slots[i] })
				c.renumber()
			}
		}
		for i := range min(sweeps, 2+budget/cost) {
			p.sweep(i%2 == 0)
			if count := p.crossings(); best == nil || count < fewest {
				best, fewest = nil, count
				for _, c := range p.columns {
					best = append(best, slices.Clone(c.slots))
				}
			}
		}
	}
	for i, c := range p.columns {
		c.slots = best[i]
		c.renumber()
	}
}

func (c *column) renumber() {
	for i, s := range c.slots {
		s.position = i
	}
}

func (c *column) leaving() (segments []*segment) {
	for _, s := range c.slots {
		segments = append(segments, s.right...)
	}
	return segments
}

// start and end order segments by their slots, and within a slot by their ports.
func (s *segment) start() float64 { return s.from.level(s.fromOffset) }
func (s *segment) end() float64   { return s.to.level(s.toOffset) }

func (s *slot) level(offset int) float64 {
	return float64(s.position) + float64(offset)/float64(s.height+1)
}

// crossed counts the pairs that cross, of one segment from each list.
func crossed(some, others []*segment) (count int) {
	for _, a := range some {
		for _, b := range others {
			if (a.start()-b.start())*(a.end()-b.end()) < 0 {
				count++
			}
		}
	}
	return count
}

func (p *Picture) crossings() (count int) {
	for _, c := range p.columns {
		segments := c.leaving()
		count += crossed(segments, segments) / 2
	}
	return count
}

// sweep moves each slot to the mean level of its neighbours in the column just ordered.
func (p *Picture) sweep(rightwards bool) {
	p.levelGroups()
	for i := range p.columns {
		if !rightwards {
			i = len(p.columns) - 1 - i
		}
		members, level := map[*group][]run{}, 0.0
		for _, s := range p.columns[i].slots {
			segments, far := s.left, (*segment).start
			if !rightwards {
				segments, far = s.right, (*segment).end
			}
			// A slot with no neighbour on that side follows the slot above it.
			if len(segments) > 0 {
				level = 0
				for _, segment := range segments {
					level += far(segment) / float64(len(segments))
				}
			}
			if !s.isEdge() {
				members[s.group] = append(members[s.group], run{slots: []*slot{s}, level: level})
			}
		}
		p.columns[i].slots = p.groups[0].arrange(i, members).slots
		p.columns[i].renumber()
	}
	for _, c := range p.columns {
		c.swapNeighbours()
	}
}

func (p *Picture) levelGroups() {
	sum, count := map[*group]float64{}, map[*group]float64{}
	for _, b := range p.Boxes {
		for g := b.group; g != nil; g = g.parent {
			sum[g] += (float64(b.position) + 0.5) / float64(len(p.columns[b.column].slots))
			count[g]++
		}
	}
	for _, g := range slices.Backward(p.groups) {
		g.level = sum[g] / max(1, count[g])
		slices.SortStableFunc(g.children, func(a, b *group) int { return cmp.Compare(a.level, b.level) })
	}
}

// run is slots that stay together: a single one, or all of a group's.
type run struct {
	slots []*slot
	level float64
}

// arrange orders a group's part of a column. Groups keep one order in all columns, or their frames would overlap.
func (g *group) arrange(column int, members map[*group][]run) run {
	var inner []run
	for _, child := range g.children {
		if child.spans(column) {
			r := child.arrange(column, members)
			r.slots = slices.Concat([]*slot{{opens: true, group: child}}, r.slots, []*slot{{closes: true, group: child}})
			inner = append(inner, r)
		}
	}
	runs := slices.Concat(members[g], inner)
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.level, b.level) })
	var all run
	for _, r := range runs {
		if all.level += r.level / float64(len(runs)); r.slots[0].opens {
			r, inner = inner[0], inner[1:]
		}
		all.slots = append(all.slots, r.slots...)
	}
	return all
}

// swapNeighbours exchanges slots wherever that undoes a crossing.
func (c *column) swapNeighbours() {
	const mostPasses = 8
	for pass, improved := 0, true; improved && pass < mostPasses; pass++ {
		improved = false
		for i := 1; i < len(c.slots); i++ {
			a, b := c.slots[i-1], c.slots[i]
			if a.isEdge() || b.isEdge() {
				continue
			}
			count := func() int { return crossed(a.left, b.left) + crossed(a.right, b.right) }
			before := count()
			if a.position, b.position = i, i-1; count() < before {
				c.slots[i-1], c.slots[i], improved = b, a, true
			} else {
				a.position, b.position = i-1, i
			}
		}
	}
}
