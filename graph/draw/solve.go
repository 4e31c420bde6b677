package draw

import "slices"

// system finds whole numbers that keep given distances, and makes the weighted
// sum of those distances least. It chooses both the columns and the heights.
type system struct {
	// variables counts them. They are numbered from 1, and 0 is the origin, which none is below.
	variables int
	bounds    []bound
}

// bound says that high is at least gap above low. Bounds must form no cycle.
type bound struct{ low, high, gap, weight int }

func (s *system) variable() int {
	s.variables++
	s.keep(0, s.variables, 0, 0)
	return s.variables
}

func (s *system) keep(low, high, gap, weight int) {
	s.bounds = append(s.bounds, bound{low, high, gap, weight})
}

// align pulls a+aOffset and b+bOffset together.
func (s *system) align(a, aOffset, b, bOffset, weight int) {
	lesser := s.variable()
	s.keep(lesser, a, -aOffset, weight)
	s.keep(lesser, b, -bOffset, weight)
}

// mostSteps bounds the work. Every step keeps all the bounds, so stopping early costs only beauty.
const mostSteps = 100_000_000

// solve is the network simplex method. A tree of tight bounds fixes every
// variable, and a branch is moved whenever that lowers the sum.
func (s *system) solve() []int {
	t := s.lowest()
	next := 0
	for range min(20*s.variables, mostSteps/len(s.bounds)) {
		t.survey()
		branch := t.pulledBranch(next)
		if branch == 0 {
			break
		}
		t.move(branch)
		next = branch
	}
	return t.value
}

type tree struct {
	*system
	value []int
	// tight lists the bounds of the tree at each variable, and stem is the one towards the origin.
	tight [][]int
	stem  []int
	// pull is how much the sum falls if a variable rises by one, and branchPull the same for its whole branch.
	pull, branchPull []int
	// A branch's variables have the visits from enter up to leave.
	enter, leave []int
}

// lowest starts every variable as low as it can be.
func (s *system) lowest() *tree {
	n := s.variables + 1
	ints := func() []int { return make([]int, n) }
	t := &tree{s, ints(), make([][]int, n), ints(), ints(), ints(), ints(), ints()}
	below := make([][]int, n)
	for i, b := range s.bounds {
		below[b.high] = append(below[b.high], i)
		t.pull[b.low] += b.weight
		t.pull[b.high] -= b.weight
	}
	settled := make([]bool, n)
	var settle func(v int) int
	settle = func(v int) int {
		if v != 0 && !settled[v] {
			settled[v] = true
			holder := 0
			for _, i := range below[v] {
				if least := settle(s.bounds[i].low) + s.bounds[i].gap; least >= t.value[v] {
					t.value[v], holder = least, i
				}
			}
			t.attach(holder)
		}
		return t.value[v]
	}
	for v := range n {
		settle(v)
	}
	return t
}

func (t *tree) attach(i int) {
	b := t.bounds[i]
	t.tight[b.low], t.tight[b.high] = append(t.tight[b.low], i), append(t.tight[b.high], i)
}

func (t *tree) detach(i int) {
	for _, v := range []int{t.bounds[i].low, t.bounds[i].high} {
		t.tight[v] = slices.DeleteFunc(t.tight[v], func(other int) bool { return other == i })
	}
}

func (t *tree) survey() {
	visits := 0
	var visit func(v, stem int) int
	visit = func(v, stem int) int {
		t.stem[v], t.enter[v], t.branchPull[v] = stem, visits, t.pull[v]
		visits++
		for _, i := range t.tight[v] {
			if i != stem {
				t.branchPull[v] += visit(t.bounds[i].low+t.bounds[i].high-v, i)
			}
		}
		t.leave[v] = visits
		return t.branchPull[v]
	}
	visit(0, -1)
}

// away is the direction, 1 or -1, in which a branch's stem lets it move.
func (t *tree) away(branch int) int {
	if t.bounds[t.stem[branch]].high == branch {
		return 1
	}
	return -1
}

// pulledBranch returns the next branch that gains by moving, or 0.
func (t *tree) pulledBranch(after int) int {
	for i := range t.variables {
		if v := (after+i)%t.variables + 1; t.branchPull[v]*t.away(v) > 0 {
			return v
		}
	}
	return 0
}

// move shifts a branch until another bound stops it, which becomes its stem.
func (t *tree) move(branch int) {
	inside := func(v int) bool { return t.enter[branch] <= t.enter[v] && t.enter[v] < t.leave[branch] }
	direction, stop, room := t.away(branch), -1, 0
	for i, b := range t.bounds {
		if inside(b.low) == (direction > 0) && inside(b.high) == (direction < 0) {
			if slack := t.value[b.high] - t.value[b.low] - b.gap; stop < 0 || slack < room {
				stop, room = i, slack
			}
		}
	}
	for v := range t.value {
		if inside(v) {
			t.value[v] += direction * room
		}
	}
	t.detach(t.stem[branch])
	t.attach(stop)
}
