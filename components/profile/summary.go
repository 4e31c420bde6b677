package profile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/dml"
)

// counted is a value and how often it occurs.
type counted struct {
	value string
	// number orders the values that are not text.
	number float64
	count  int64
}

func commonerFirst(a, b counted) int {
	if a.count != b.count {
		return cmp.Compare(b.count, a.count)
	}
	if a.number != b.number {
		if order := cmp.Compare(a.number, b.number); order != 0 {
			return order
		}
	}
	return strings.Compare(a.value, b.value)
}

// ranking is the total of a tally, and its commonest values.
type ranking struct {
	count, distinct int64
	top             []counted
}

func (r *ranking) offer(c counted, limit int) {
	if limit == 0 || len(r.top) == limit && commonerFirst(c, r.top[limit-1]) > 0 {
		return
	}
	at, _ := slices.BinarySearchFunc(r.top, c, commonerFirst)
	c.value = strings.Clone(c.value)
	r.top = slices.Insert(r.top, at, c)
	r.top = r.top[:min(limit, len(r.top))]
}

// summary holds a field's figures for some of its distinct values. Summaries of other values can be added to it.
type summary struct {
	tallies     [talliesPerField]ranking
	blank       int64
	least, most *counted
	histogram   [mostBins + 2]int64
}

func (s *summary) take(f *field, tally int, values *counter, top int) {
	r := &s.tallies[tally]
	r.distinct += int64(values.Len())
	for id, count := range values.counts {
		c := counted{value: values.Key(int32(id)), count: count}
		if r.count += count; tally == valueTally {
			x := measure(f.typ, c.value)
			if x-x == 0 {
				s.histogram[f.bins.find(x)] += count
			}
			if !isText(f.typ) {
				c.number = x
			} else if c.value == "" {
				s.blank += count
			}
			s.widen(f.typ, c)
		}
		r.offer(c, top)
	}
}

// widen makes the range hold a value.
func (s *summary) widen(t *dml.Type, c counted) {
	if math.IsNaN(c.number) {
		return
	}
	if s.least == nil || compareValues(t, &c, s.least) < 0 {
		s.least = &counted{value: strings.Clone(c.value), number: c.number}
	}
	if s.most == nil || compareValues(t, &c, s.most) > 0 {
		s.most = &counted{value: strings.Clone(c.value), number: c.number}
	}
}

func compareValues(t *dml.Type, a, b *counted) int {
	switch {
	case isText(t):
		return strings.Compare(a.value, b.value)
	case a.number != b.number || t.Kind == dml.Real:
		return cmp.Compare(a.number, b.number)
	}
	return decimalOf(a.value).Cmp(decimalOf(b.value))
}

func (s *summary) add(t *dml.Type, other *summary, top int) {
	for i, r := range other.tallies {
		s.tallies[i].count += r.count
		s.tallies[i].distinct += r.distinct
		for _, c := range r.top {
			s.tallies[i].offer(c, top)
		}
	}
	for i, count := range other.histogram {
		s.histogram[i] += count
	}
	if s.blank += other.blank; other.least != nil {
		s.widen(t, *other.least)
		s.widen(t, *other.most)
	}
}

// mostBins bounds the steps in a range. Rounding its ends outwards may add two.
const mostBins = 24

// bins holds the lowest value of each bar of a histogram.
type bins struct {
	edges []float64
	step  float64
}

// newBins cuts a range at round numbers.
func newBins(t *dml.Type, least, most float64) bins {
	if least > most {
		return bins{}
	}
	unit := 1.0
	if t.Kind == dml.Datetime {
		for _, seconds := range []float64{1, 60, 3600, 86400} {
			if most-least >= 6*seconds*1e6 {
				unit = seconds * 1e6
			}
		}
	}
	// Bars narrower than a real can tell apart would be meaningless.
	width := max(most/mostBins-least/mostBins, max(-least, most)*1e-13, 1e-300) / unit
	if t.Kind == dml.Decimal && t.HasScale {
		width = max(width, math.Pow10(-t.Scale))
	} else if t.Kind != dml.Real && t.Kind != dml.Decimal || least == most || least == math.Trunc(least) && most == math.Trunc(most) && most-least > 2 {
		width = max(width, 1)
	}
	exponent := int(math.Floor(math.Log10(width)))
	// Parsing gives the real nearest to a round number, as measure does.
	round := func(digits int64) float64 {
		x, _ := strconv.ParseFloat(fmt.Sprintf("%de%d", digits, exponent), 64)
		return x * unit
	}
	multiples := []int64{1, 2, 5, 10, 20}
	multiple := multiples[slices.IndexFunc(multiples, func(m int64) bool { return round(m) >= width*unit })]
	b := bins{step: round(multiple)}
	i := int64(math.Floor(least/b.step)) - 1
	for round((i+1)*multiple) <= least {
		i++
	}
	for ; round(i*multiple) <= most && len(b.edges) < mostBins+2; i++ {
		b.edges = append(b.edges, round(i*multiple))
	}
	return b
}

func (b bins) find(x float64) int {
	i := min(len(b.edges)-1, max(0, int(x/b.step-b.edges[0]/b.step)))
	for i > 0 && x < b.edges[i] {
		i--
	}
	for i+1 < len(b.edges) && x >= b.edges[i+1] {
		i++
	}
	return i
}
