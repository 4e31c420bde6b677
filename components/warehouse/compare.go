package warehouse

import (
	_ "embed"
	"fmt"
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/groups"
	"github.com/weir/weir/components/internal/match"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/xfr"
)

//go:embed examples/compare_records.txtar
var compareExample string

// CompareRecords compares two flows by position.
var CompareRecords = &components.Descriptor{
	Kind:    "compare_records",
	Aliases: []string{"compare"},
	Summary: "Compares the first record of one flow with the first of another, then the second, and so on.",
	Help: "The result is 0 if the two are equal, 1 if the first is greater, -1 if it is less, -2 if `first` has run out and 2 if `second` has. " +
		"With no transform the output is `result`, then each field of the two, named `first_FIELD` and `second_FIELD`. " +
		"With no flow on `out`, the first difference fails the job.",
	Example: compareExample,
	Settings: slices.Concat(valueSettings, []components.Setting{
		{Name: "keep_copies", Help: "If false, equal pairs are left out."},
		{Name: "transform", Help: "`out :: compare_records(first, second, result)`. A side that has run out is NULL."},
		{Name: "format", Help: "The output's format."},
	}),
	Inputs:  []components.Port{{Name: "first"}, {Name: "second"}},
	Outputs: []components.Port{{Name: "out", Optional: true}},
	Rejects: true,
	Bind:    bindCompare,
}

const (
	firstRanOut  = -2
	secondRanOut = 2
)

type comparison struct {
	pair
	values     values
	keepCopies bool
	transform  *xfr.Function // nil if a difference fails the job
}

func bindCompare(b *components.Binding) components.Component {
	c := &comparison{keepCopies: b.Bool("keep_copies", true)}
	rules := "out.result :: result; "
	var params []xfr.Param
	for _, port := range []string{"first", "second"} {
		flow, _ := b.Input(port)
		// The match sees each record's position where its partition would be.
		c.Inputs = append(c.Inputs, match.Input{Port: port, Flow: flow, Key: key.None().PerPartition()})
		params = append(params, xfr.Param{Type: flow.Type, Optional: true})
		for _, f := range flow.Type.Fields {
			if !f.IsNewline() {
				rules += fmt.Sprintf("out.%[1]s_%[2]s :: %[1]s.%[2]s; ", port, f.Name)
			}
		}
	}
	c.keepRejects(b)
	c.Repeatable, c.values = true, bindValues(b, params[0].Type, params[1].Type, nil)
	if len(c.values[0].Parts) == 0 && !b.Failed() {
		b.Faultf("values", "there are no fields to compare")
	}
	if b.Connected("out") {
		if c.transform = sideBySide(b, "compare_records", "first, second, result", append(params, xfr.Param{Type: dml.Int64}), rules); c.transform == nil {
			return nil
		}
		b.Outputs["out"] = components.Flow{Type: c.transform.Result, Bytes: c.Inputs[0].Flow.Bytes + c.Inputs[1].Flow.Bytes}
	}
	return c
}

func (c *comparison) Plan(outputs components.Demands) components.Plan {
	needs := make([]batch.Need, 2)
	if c.transform != nil {
		needs = c.transform.Needs(outputs["out"].Need)
	}
	plan := c.plan(outputs, batch.Union(needs[0], c.values[0].Need()), batch.Union(needs[1], c.values[1].Need()))
	for port, demand := range plan.Inputs {
		demand.Partition = false
		plan.Inputs[port] = demand
	}
	plan.Note = "holds second, by position"
	return plan
}

type comparing struct {
	noUnused
	*match.Matcher
	spec      *comparison
	env       *components.Env
	positions [2]*components.Turn
	workers   *components.PerWorker[compareWorker]
}

type compareWorker struct {
	*comparer
	transform          *components.Runner
	positions, results scalars
	shared, kept       []int32
	failures           components.Failures
}

func (c *comparison) Start(env *components.Env) (components.Operator, error) {
	session := env.NewSession()
	o := &comparing{spec: c, env: env, positions: [2]*components.Turn{env.NewTurn(), env.NewTurn()}}
	o.workers = components.NewPerWorker(env, func() *compareWorker {
		return &compareWorker{comparer: c.values.newComparer(), transform: session.NewRunner(c.transform)}
	})
	o.Matcher = c.Spec.Start(env, o)
	return o, nil
}

func (o *comparing) Push(w *components.Worker, port string, b *batch.Batch) error {
	before, err := o.positions[o.InputOf(port)].Count(w, b)
	if err != nil {
		return err
	}
	numbered := *b
	numbered.Partition = o.workers.Get(w).positions.reset(dml.Int64, b.N).Column
	for i, row := range b.Sel {
		numbered.Partition.Ints[row] = before + int64(i) + 1
	}
	return o.Matcher.Push(w, port, &numbered)
}

func (o *comparing) Matched(w *components.Worker, inputs []*batch.Batch) error {
	k, first, second := o.workers.Get(w), inputs[0], inputs[1]
	k.shared, k.kept = inBoth(k.shared[:0], first, second, first.Sel), k.kept[:0]
	order, valid := k.compare(first, second, k.shared, &k.failures)
	results := k.results.reset(dml.Int64, first.N)
	for _, row := range first.Sel {
		switch {
		case len(valid) > 0 && valid[0] == row:
			valid, results.Ints[row] = valid[1:], int64(order[row])
		case first.IsNull(row):
			results.Ints[row] = firstRanOut
		case second.IsNull(row):
			results.Ints[row] = secondRanOut
		default:
			continue // it has failed
		}
		if results.Ints[row] != 0 && k.transform == nil {
			return o.difference(first, second, row, results.Ints[row])
		}
		if results.Ints[row] != 0 || o.spec.keepCopies {
			k.kept = append(k.kept, row)
		}
	}
	out := &batch.Batch{}
	var err error
	if k.transform != nil {
		out, err = k.transform.Apply(w, &k.failures, k.kept, first, second, results)
	}
	if err == nil {
		err = o.env.Rejects.SieveAll(w, inputs, k.failures.Take())
	}
	if err != nil {
		return err
	}
	return o.env.Out("out").Push(w, out)
}

func (o *comparing) difference(first, second *batch.Batch, row int32, result int64) error {
	switch v := o.spec.values; result {
	case firstRanOut:
		return fmt.Errorf("first has only %d records, and second has more", second.Partition.Ints[row]-1)
	case secondRanOut:
		return fmt.Errorf("second has only %d records, and first has more", first.Partition.Ints[row]-1)
	default:
		return fmt.Errorf("the flows differ at record %d\n  first:  %s\n  second: %s", first.Partition.Ints[row], groups.KeyText(v[0], first, row), groups.KeyText(v[1], second, row))
	}
}
