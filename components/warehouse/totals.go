package warehouse

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/xfr"
)

//go:embed examples/assert_totals.txtar
var totalsExample string

// AssertTotals checks control totals.
var AssertTotals = &components.Descriptor{
	Kind:    "assert_totals",
	Summary: "Checks a flow's count and sums against a trailer, a control file or another flow.",
	Help: "Each expression is added up, exactly, over all the records of its port, so the trailers of several files make one total. NULL adds nothing. " +
		"If a total does not balance, the job fails and says by how much, and nothing since the last checkpoint is published. " +
		"With no settings, the two flows must have the same number of records.",
	Example: totalsExample,
	Settings: []components.Setting{
		{Name: "count", Help: "An expression over `control` for the number of records on `in`: a trailer's field, or 1 to count another flow."},
		{Name: "sum", Help: "An expression over `in`."},
		{Name: "total", Help: "An expression over `control`, which sum must match. By default, the same as sum."},
		{Name: "sum#", Help: "Further sums."},
		{Name: "total#", Help: "What they must match."},
	},
	Inputs:  []components.Port{components.In, {Name: "control", Help: "The records that hold the totals."}},
	Outputs: []components.Port{{Name: "out", Passes: true, Optional: true}},
	Bind:    bindTotals,
}

// balance is one total that two ports must agree on.
type balance struct {
	label string
	// terms holds the expression for in and for control. A nil one counts records.
	terms [2]*xfr.Function
}

type totals []balance

var totalsPorts = [2]string{"in", "control"}

func bindTotals(b *components.Binding) components.Component {
	var t totals
	code := b.Generated("")
	term := func(setting string, side int) *xfr.Function {
		flow, _ := b.Input(totalsPorts[side])
		src := b.Expression(setting)
		if src == nil {
			return nil
		}
		f := b.Compiled(setting)(code.CompileExpr(src, flow.Type, dml.AnyDecimal))
		if components.SerialCount(f) > 0 {
			b.Faultf(setting, "a total cannot depend on the order of the records")
		}
		return f
	}
	for _, a := range b.Given {
		if number, isTotal := strings.CutPrefix(a.Name, "total"); isTotal && !b.Has("sum"+number) {
			b.Faults.Addf(a.Pos, "%s is set, but sum%s is not", a.Name, number)
		} else if number, isSum := strings.CutPrefix(a.Name, "sum"); isSum {
			expected := "total" + number
			if !b.Has(expected) {
				expected = a.Name
			}
			if src := b.Expression(a.Name); src != nil {
				t = append(t, balance{"the sum of " + strings.TrimSpace(src.Text), [2]*xfr.Function{term(a.Name, 0), term(expected, 1)}})
			}
		}
	}
	if b.Has("count") || len(t) == 0 {
		t = append(totals{{"the count of records", [2]*xfr.Function{nil, term("count", 1)}}}, t...)
	}
	return t
}

func (t totals) Plan(outputs components.Demands) components.Plan {
	demands := components.Demands{"in": outputs["out"]}
	for _, balance := range t {
		for side, f := range balance.terms {
			demands[totalsPorts[side]] = components.Joint(demands[totalsPorts[side]], components.Demand{Need: components.Reads(f)})
		}
	}
	return components.Plan{Inputs: demands, Holds: []string{"control"}}
}

type totaller struct {
	components.Streaming
	totals
	env     *components.Env
	workers *components.PerWorker[totalsWorker]
}

type totalsWorker struct {
	runners  [][2]*components.Runner
	sums     [][2]decimal.Sum
	records  [2]int
	present  []int32
	failures components.Failures
}

func (t totals) Start(env *components.Env) (components.Operator, error) {
	session := env.NewSession()
	return &totaller{totals: t, env: env, workers: components.NewPerWorker(env, func() *totalsWorker {
		k := &totalsWorker{sums: make([][2]decimal.Sum, len(t))}
		for _, balance := range t {
			k.runners = append(k.runners, [2]*components.Runner{session.NewRunner(balance.terms[0]), session.NewRunner(balance.terms[1])})
		}
		return k
	})}, nil
}

func (t *totaller) Push(w *components.Worker, port string, b *batch.Batch) error {
	k, side := t.workers.Get(w), 0
	if port == "control" {
		side = 1
	}
	k.records[side] += len(b.Sel)
	for i, runners := range k.runners {
		if runners[side] == nil {
			k.sums[i][side].Add(decimal.New(int64(len(b.Sel)), 0))
			continue
		}
		terms, err := runners[side].Apply(w, &k.failures, b.Sel, b)
		if err != nil {
			return err
		}
		k.present = batch.Sized(k.present, len(terms.Sel))
		addUp(&k.sums[i][side], terms.Column, terms.Present(k.present[:0], terms.Sel))
	}
	if err := t.env.Rejects.Refuse(w, side, b, k.failures.Take()); err != nil || side == 1 {
		return err
	}
	return t.env.Out("out").Push(w, b)
}

func addUp(sum *decimal.Sum, c *batch.Column, sel []int32) {
	const safe = 1 << 61 // two such numbers cannot overflow
	var units int64
	for _, row := range sel {
		if c.Wide || c.Ints[row] > safe || c.Ints[row] < -safe {
			sum.Add(c.Decimal(row))
		} else if units += c.Ints[row]; units > safe || units < -safe {
			sum.Add(decimal.New(units, c.Scale))
			units = 0
		}
	}
	if units != 0 {
		sum.Add(decimal.New(units, c.Scale))
	}
}

func (t *totaller) Drain() (components.Source, error) {
	var report strings.Builder
	for i, balance := range t.totals {
		var sums [2]decimal.Sum
		for _, k := range t.workers.All() {
			sums[0].AddSum(&k.sums[i][0])
			sums[1].AddSum(&k.sums[i][1])
		}
		found, foundErr := sums[0].Decimal()
		expected, expectedErr := sums[1].Decimal()
		gap, gapErr := found.Sub(expected)
		if err := errors.Join(foundErr, expectedErr, gapErr); err != nil {
			return nil, fmt.Errorf("%s: %w", balance.label, err)
		}
		if gap.IsZero() {
			t.env.Stats.Notef("%s is %s, which balances", balance.label, found)
			continue
		}
		direction := "over"
		if gap.Sign() < 0 {
			direction = "short"
		}
		fmt.Fprintf(&report, "\n  %s is %s, but control says %s: %s %s", balance.label, found, expected, gap.Abs(), direction)
	}
	if report.Len() == 0 {
		return nil, nil
	}
	controls := 0
	for _, k := range t.workers.All() {
		controls += k.records[1]
	}
	if controls == 0 {
		report.WriteString("\n  no record came in on control")
	}
	return nil, errors.New("the totals do not balance" + report.String())
}
