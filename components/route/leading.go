package route

import (
	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
)

// LeadingRecords passes the start of a flow.
var LeadingRecords = &components.Descriptor{
	Kind:    "leading_records",
	Summary: "Passes the first records of the whole flow.",
	Help:    "The rest of the input is still read and checked.",
	Example: leadingExample,
	Settings: []components.Setting{
		{Name: "count", Required: true, Help: "How many records to pass. -1 passes all."},
		{Name: components.PerPartition.Name, Help: "If true, passes that many from each partition."},
	},
	Inputs:  []components.Port{components.In},
	Outputs: []components.Port{components.OutSame},
	Bind: func(b *components.Binding) components.Component {
		l := &leading{count: b.Int("count", -1, -1), perPartition: b.Bool(components.PerPartition.Name, false) && b.In().Depth > 1}
		if l.count < 0 {
			return pass{}
		}
		return l
	},
}

type leading struct {
	count        int64
	perPartition bool
}

func (l *leading) Plan(outputs components.Demands) components.Plan {
	own := components.Demand{Need: batch.Need{Partition: l.perPartition}, Repeatable: true}
	return components.Plan{Inputs: components.Demands{"in": components.Joint(outputs["out"], own)}}
}

func (l *leading) Start(env *components.Env) (components.Operator, error) {
	return &leader{leading: l, out: env.Out("out"), turn: env.NewTurn(), passed: make([]int64, env.Depth)}, nil
}

type leader struct {
	components.Streaming
	*leading
	out    *components.Outlet
	turn   *components.Turn
	passed []int64 // by partition
}

func (l *leader) Push(w *components.Worker, _ string, b *batch.Batch) error {
	if !l.perPartition {
		if l.turn.Total() >= l.count {
			return nil
		}
		before, err := l.turn.Count(w, b)
		if err != nil {
			return err
		}
		return l.out.PushRows(w, b, b.Sel[:min(int64(len(b.Sel)), max(0, l.count-before))])
	}
	if _, err := l.turn.Wait(w); err != nil {
		return err
	}
	var sel []int32
	for _, row := range b.Sel {
		if passed := &l.passed[b.Partition.Ints[row]]; *passed < l.count {
			*passed, sel = *passed+1, append(sel, row)
		}
	}
	l.turn.PassIfLast(w, b)
	return l.out.PushRows(w, b, sel)
}
