package glue

import (
	"fmt"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/render"
)

// Peek shows some records and passes all.
var Peek = &components.Descriptor{
	Kind:    "peek",
	Summary: "Shows the first records in the run's summary, and passes every record on.",
	Help:    "The summary has the first 100 that are shown; the component's file in the run's log has them all.",
	Example: peekExample,
	Settings: []components.Setting{
		{Name: "count", Help: "How many records to show: 10 by default. -1 shows all."},
		{Name: "fields", Help: "The fields to show. By default, all."},
		perPartition,
	},
	Inputs:  []components.Port{components.In},
	Outputs: []components.Port{{Name: "out", Passes: true, Optional: true}},
	Bind: func(b *components.Binding) components.Component {
		p := &peek{record: b.In().Type, count: b.Int("count", 10, -1), fields: b.FieldList("fields", b.In().Type), perPartition: countsPartitions(b)}
		for i, f := range p.record.Fields {
			if !b.Has("fields") && !f.IsNewline() {
				p.fields = append(p.fields, i)
			}
		}
		return p
	},
}

type peek struct {
	record       *dml.Type
	count        int64
	fields       []int
	perPartition bool
}

func (p *peek) Plan(outputs components.Demands) components.Plan {
	need := batch.Need{Partition: p.perPartition}
	for _, field := range p.fields {
		need = need.With(field, batch.Value)
	}
	return components.Plan{Inputs: components.Demands{"in": components.Joint(outputs["out"], components.Demand{Need: need, Repeatable: true})}}
}

func (p *peek) Start(env *components.Env) (components.Operator, error) {
	return &peeker{peek: p, env: env, counter: newCounter(env, p.perPartition)}, nil
}

type peeker struct {
	components.Streaming
	*peek
	env     *components.Env
	counter *counter
	// Only the worker whose turn it is uses this.
	shown int
}

func (p *peeker) Push(w *components.Worker, _ string, b *batch.Batch) error {
	// The turn's total is that of the morsels which have passed it, so once it is enough nobody need wait.
	if p.perPartition || p.count < 0 || p.counter.turn.Total() < p.count {
		if err := p.show(w, b); err != nil {
			return err
		}
	}
	return p.env.Out("out").Push(w, b)
}

func (p *peeker) show(w *components.Worker, b *batch.Batch) error {
	const mostInSummary = 100
	positions, err := p.counter.number(w, b, nil)
	if err != nil {
		return err
	}
	defer p.counter.turn.PassIfLast(w, b)
	p.counter.turn.Add(w, int64(len(b.Sel)))
	var text []byte
	for i, row := range b.Sel {
		if p.count >= 0 && positions[i] >= p.count {
			continue
		}
		start := len(text)
		if p.perPartition {
			text = fmt.Appendf(text, "partition %d, ", b.Partition.Ints[row])
		}
		text = fmt.Appendf(text, "record %d:", positions[i]+1)
		for _, field := range p.fields {
			text = render.Text(fmt.Appendf(text, " %s:", p.record.Fields[field].Name), b.Fields[field], row)
		}
		if p.shown++; p.shown <= mostInSummary {
			p.env.Stats.Notef("%s", text[start:])
		}
		text = append(text, '\n')
	}
	if len(text) == 0 {
		return nil
	}
	return p.env.LogFile(p.env.Name+".log", text)
}
