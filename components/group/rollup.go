// Package group holds the components that work on the records of a key together.
package group

import (
	"fmt"
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/groups"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr"
)

var summarySettings = slices.Concat(groups.Settings, []components.Setting{
	{Name: "transform", Required: true, Help: "A template with aggregates, or the staged functions."},
	{Name: "format", Help: "The output's format. By default, the one declared downstream, else inferred from the rules."},
	{Name: "select", Help: "A condition. Records for which it is false are in no group."},
})

const stagedHelp = "A staged transform declares `type temporary_type` and has `temp :: initialize(in)`, which runs for a group's first record, " +
	"`temp :: %[1]s(temp, in)`, which runs for every record, and `out :: finalize(temp, in)`. Either form may have " +
	"`input_select(in)`, `output_select(out)` and, in place of a key, `key_change(previous, current)`."

// Rollup makes a record for each group.
var Rollup = &components.Descriptor{
	Kind:    "rollup",
	Aliases: []string{"aggregate", "aggregator", "hash_rollup", "group"},
	Summary: "Makes one record for each key.",
	Help: "A template, `out :: rollup(in)`, uses aggregates such as `sum(in.amount)`. Outside them, a key field has its value from the " +
		"group's first record and any other field from its last. No input gives no output, even with the key `{}`. " + fmt.Sprintf(stagedHelp, "rollup"),
	Settings: summarySettings,
	Inputs:   []components.Port{components.In},
	Outputs:  []components.Port{components.Out},
	Rejects:  true,
	Groups:   true,
	Bind:     func(b *components.Binding) components.Component { return bindSummary(b, "rollup") },
}

// Scan makes a running summary.
var Scan = &components.Descriptor{
	Kind:     "scan",
	Aliases:  []string{"hash_scan"},
	Summary:  "Makes a record for each input record, from the records of its key so far.",
	Help:     "A template, `out :: scan(in)`, uses aggregates, which run up to and including the current record. " + fmt.Sprintf(stagedHelp, "scan"),
	Settings: summarySettings,
	Inputs:   []components.Port{components.In},
	Outputs:  []components.Port{components.Out},
	Rejects:  true,
	Groups:   true,
	Bind:     func(b *components.Binding) components.Component { return bindSummary(b, "scan") },
}

// summary is what the template and staged forms of rollup and scan share.
type summary struct {
	*groups.Spec
	isScan bool
	// finish makes an output record; record is which of its parameters is the input record.
	finish       *xfr.Function
	record       int
	outputSelect *xfr.Function
	rejectNeed   batch.Need
	// finishNeed is what finishing needs of the input record.
	finishNeed batch.Need
}

func bindSummary(b *components.Binding, function string) components.Component {
	code := b.PackageWith("transform", xfr.Env{Aggregate: AggregateType})
	if code == nil {
		return nil
	}
	s := &summary{Spec: groups.Bind(b, code), isScan: function == "scan", rejectNeed: b.RejectNeed(b.In().Type)}
	result := b.OutputFormat("format", "out")
	if b.Has("format") && result == nil {
		return nil
	}
	var c components.Component
	var steps []*xfr.Function
	var combinable bool
	if temp := code.Type("temporary_type"); temp != nil {
		staged := bindStaged(b, s, code, function, temp, result)
		c, steps = staged, []*xfr.Function{staged.initialize, staged.step}
	} else if template := bindTemplate(b, s, code, function, result); template != nil {
		c, steps, combinable = template, []*xfr.Function{template.arguments}, template.combinable()
	}
	if s.finish != nil && code.Has("output_select") {
		s.outputSelect = b.Compiled("transform")(code.Compile("output_select", components.Params(s.finish.Result), dml.Int64))
	}
	if b.Failed() {
		return nil
	}

	early := components.SerialCount(append(steps, s.Select, s.Change)...)
	late := components.SerialCount(s.finish, s.outputSelect)
	s.InTurn, s.ByRow = early+late > 0, early > 0 || late > 1
	s.finish.NoSpelling = !s.isScan
	if combinable && !s.isScan && !s.InTurn && s.Order == nil && s.Change == nil && (!s.Adjacent() || len(s.Key.Parts) == 0) {
		c = &hashRollup{template: c.(*template)}
		s.In.Order, s.In.Whole = nil, nil
	} else {
		s.Arrange(b)
	}
	b.Outputs["out"] = s.output()
	return c
}

func (s *summary) output() components.Flow {
	in := s.Output(s.In)
	if s.isScan {
		verbatim := make([]batch.Verbatim, 2)
		verbatim[s.record] = in.Verbatim
		out := in.Through(s.finish, s.record)
		out.Verbatim = s.finish.Verbatim(verbatim)
		return out
	}
	if in.Order != nil {
		in.Order = in.Order.Slice(0, min(len(in.Order.Parts), len(s.Key.Parts)))
	}
	if !in.Spread.Within(s.Key) && !s.Key.IsPerPartition() {
		// A group may come from several partitions, so has none. If it is to have one, its key chooses.
		in.Depth, in.Spread = 1, s.Key
	}
	const usualReduction = 4
	in.Bytes /= usualReduction
	return in.Through(s.finish, s.record)
}

// planFinish returns what finishing needs of each parameter.
func (s *summary) planFinish(out components.Demand) []batch.Need {
	needs := s.finish.Needs(batch.Union(out.Need, components.Reads(s.outputSelect)))
	s.finishNeed = batch.Union(needs[s.record], batch.Need{Partition: out.Partition})
	if !s.isScan {
		s.finishNeed = batch.Union(s.finishNeed, s.Key.Need())
		if s.finish.CanFail() || s.outputSelect != nil {
			s.finishNeed = batch.Union(s.finishNeed, s.rejectNeed)
		}
	}
	return needs
}

// finisher makes output records for one worker.
type finisher struct {
	*summary
	env                  *components.Env
	runner, outputChoice *components.Runner
	choice               components.Choice
	groupFailures        components.Failures
}

func (s *summary) newFinisher(env *components.Env, session *components.Session) finisher {
	return finisher{summary: s, env: env, runner: session.NewRunner(s.finish), outputChoice: session.NewRunner(s.outputSelect)}
}

// emit finishes the selected rows of record, whose summaries are in the same rows of state.
func (f *finisher) emit(w *components.Worker, record, state *batch.Batch, sel []int32, failures *components.Failures) error {
	args := [2]*batch.Batch{state, state}
	args[f.record], state.N, state.Partition, state.Origin = record, record.N, record.Partition, record.Origin
	out, err := f.runner.Apply(w, failures, sel, args[:]...)
	if err == nil {
		sel, err = f.outputChoice.Choose(w, failures, out, &f.choice)
	}
	if err != nil {
		return err
	}
	return f.env.Out("out").PushRows(w, out, sel)
}

// emitGroups is emit for records that each stand for a whole group.
func (f *finisher) emitGroups(w *components.Worker, record, state *batch.Batch, sel []int32) error {
	placeless := *record
	placeless.Origin = nil
	if err := f.emit(w, &placeless, state, sel, &f.groupFailures); err != nil {
		return err
	}
	failures := f.groupFailures.Take()
	for i := range failures {
		failures[i].Message += ", for the group " + groups.KeyText(f.Key, record, failures[i].Row)
	}
	return f.env.Rejects.Refuse(w, 0, &placeless, failures)
}

// waves calls step with the first row of every group, then the second, and so on. No
// group appears twice in a wave, so its rows can be worked on together.
type waves struct{ rows, groups []int32 }

func (v *waves) each(sel []int32, runs groups.Runs, step func(rows, groups []int32) error) error {
	v.groups = append(v.groups[:0], batch.All(runs.Count())...)
	for rank := int32(0); ; rank++ {
		active := v.groups[:0]
		v.rows = v.rows[:0]
		for _, g := range v.groups {
			if at := runs[g] + rank; at < runs[g+1] {
				active, v.rows = append(active, g), append(v.rows, sel[at])
			}
		}
		if v.groups = active; len(active) == 0 {
			return nil
		}
		if err := step(v.rows, active); err != nil {
			return err
		}
	}
}
