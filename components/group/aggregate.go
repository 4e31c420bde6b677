package group

import (
	"fmt"
	"math"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/decimal"
)

// measure is one thing that is accumulated for each group. An aggregate is a formula over a few of them.
type measure uint8

const (
	measureCount measure = iota
	measureSum
	measureSquares // the sum of the squares
	measureWeighted
	measureWeights
	measureMin
	measureMax
	measureLowestEntry // of whole records, for dedup
	measureHighestEntry
	measureShortest // of the spellings of a text key
	measureFirst
	measureLast
	// The rest depend on seeing a group's records together, in order.
	measurePrevious
	measureProduct
	measureDistinct
	measureElements
	measureVectors
	measureText
)

func (m measure) combines() bool { return m < measurePrevious }

func (m measure) dependsOnOrder() bool { return m >= measureFirst && m != measureDistinct }

// argumentClass is what an aggregate takes.
type argumentClass uint8

const (
	anyValue argumentClass = iota
	anyScalar
	number
	text
	vector
)

// aggregate describes an aggregate function.
type aggregate struct {
	takes    argumentClass
	values   int // arguments before the optional condition
	measures []measure
	// result is nil where the result has the argument's type.
	result func(argument *dml.Type) *dml.Type
	// formula is nil where the one measure is the result. It returns false for NULL.
	formula func(f *formula, m []decimal.Decimal) (decimal.Decimal, bool)
}

var moments = []measure{measureCount, measureSum, measureSquares}

var aggregates = map[string]aggregate{
	"count":          {anyValue, 1, []measure{measureCount}, always(dml.Int64), nil},
	"count_distinct": {anyValue, 1, []measure{measureDistinct}, always(dml.Int64), nil},
	"sum":            {number, 1, []measure{measureSum}, sameScale, nil},
	"product":        {number, 1, []measure{measureProduct}, anyScale, nil},
	"min":            {anyScalar, 1, []measure{measureMin}, nil, nil},
	"max":            {anyScalar, 1, []measure{measureMax}, nil, nil},
	"first":          {anyValue, 1, []measure{measureFirst}, nil, nil},
	"last":           {anyValue, 1, []measure{measureLast}, nil, nil},
	"previous":       {anyValue, 1, []measure{measurePrevious}, nil, nil},
	"avg":            {number, 1, []measure{measureSum, measureCount}, anyScale, ratio},
	"weighted_avg":   {number, 2, []measure{measureWeighted, measureWeights}, anyScale, ratio},
	"variance":       {number, 1, moments, anyScale, variance},
	"stdev": {number, 1, moments, always(dml.Real64), func(f *formula, m []decimal.Decimal) (decimal.Decimal, bool) {
		v, ok := variance(f, m)
		return f.root(v), ok
	}},
	"standard_error": {number, 1, moments, always(dml.Real64), func(f *formula, m []decimal.Decimal) (decimal.Decimal, bool) {
		v, ok := variance(f, m)
		return f.root(f.of(v.Quo(m[0]))), ok
	}},
	"range": {number, 1, []measure{measureMax, measureMin}, sameScale, func(f *formula, m []decimal.Decimal) (decimal.Decimal, bool) {
		return f.of(m[0].Sub(m[1])), true
	}},
	"accumulation":         {anyValue, 1, []measure{measureElements}, dml.VectorOf, nil},
	"vector_concatenation": {vector, 1, []measure{measureVectors}, func(t *dml.Type) *dml.Type { return dml.VectorOf(t.Elem) }, nil},
	"concatenation":        {text, 1, []measure{measureText}, always(dml.AnyString), nil},
}

func always(t *dml.Type) func(*dml.Type) *dml.Type { return func(*dml.Type) *dml.Type { return t } }

func anyScale(t *dml.Type) *dml.Type {
	if t.Kind == dml.Real {
		return dml.Real64
	}
	return dml.AnyDecimal
}

func sameScale(t *dml.Type) *dml.Type {
	if t.Kind != dml.Decimal || !t.HasScale || t.Scale <= 0 {
		return anyScale(t)
	}
	scaled := *dml.AnyDecimal
	scaled.Scale, scaled.HasScale = t.Scale, true
	return &scaled
}

// formula remembers the first error in a calculation.
type formula struct{ err error }

func (f *formula) of(d decimal.Decimal, err error) decimal.Decimal {
	if f.err == nil {
		f.err = err
	}
	return d
}

func (f *formula) root(d decimal.Decimal) decimal.Decimal {
	return f.of(decimal.FromFloat(math.Sqrt(max(0, d.Float64()))))
}

func ratio(f *formula, m []decimal.Decimal) (decimal.Decimal, bool) {
	return f.of(m[0].Quo(m[1])), !m[1].IsZero()
}

// variance is that of a sample, so NULL for fewer than two values.
func variance(f *formula, m []decimal.Decimal) (decimal.Decimal, bool) {
	n, sum, squares := m[0], m[1], m[2]
	pairs := f.of(n.Mul(f.of(n.Sub(decimal.New(1, 0)))))
	return f.of(f.of(f.of(n.Mul(squares)).Sub(f.of(sum.Mul(sum)))).Quo(pairs)), !pairs.IsZero()
}

func isNumeric(t *dml.Type) bool {
	return t.Kind == dml.Decimal || t.Kind == dml.Integer || t.Kind == dml.Real
}

// AggregateType tells the compiler which calls are aggregates, and their types.
func AggregateType(name string, args []*dml.Type) (*dml.Type, bool, error) {
	a, ok := aggregates[name]
	if !ok {
		return nil, false, nil
	}
	if len(args) < a.values || len(args) > a.values+1 {
		return nil, true, fmt.Errorf("%s takes %d or, with a condition, %d arguments", name, a.values, a.values+1)
	}
	if len(args) > a.values && !isNumeric(args[a.values]) {
		return nil, true, fmt.Errorf("the last argument of %s must be a condition", name)
	}
	for _, t := range args[:a.values] {
		switch {
		case a.takes == number && !isNumeric(t):
			return nil, true, fmt.Errorf("%s takes a number, not %s; cast it with (decimal(\"\"))", name, t)
		case a.takes == anyScalar && (t.Kind == dml.Record || t.Kind == dml.Vector):
			return nil, true, fmt.Errorf("%s takes a number, string or date", name)
		case a.takes == text && t.Kind != dml.String:
			return nil, true, fmt.Errorf("%s takes a string, not %s", name, t)
		case a.takes == vector && t.Kind != dml.Vector:
			return nil, true, fmt.Errorf("%s takes a vector, not %s", name, t)
		}
	}
	if a.result == nil {
		return args[0], true, nil
	}
	return a.result(args[0]), true, nil
}
