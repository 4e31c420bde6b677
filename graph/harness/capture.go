package harness

import (
	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/xfr"
)

// Capture is the records that came along a flow.
type Capture struct {
	Type *dml.Type
	// Rows has a cell for each field of each record, written as in a Table.
	Rows [][]string
	// assign converts to a writer's own format, and is nil if there is no need.
	assign *xfr.Function
}

func (c *Capture) bind(b *components.Binding) components.Component {
	c.Type = b.In().Type
	if format := b.Format("format"); format != nil && !dml.Equal(format, c.Type) && !codec.IsRaw(c.Type) {
		c.assign, c.Type = b.Compiled("format")(xfr.Assign(b.Pos, c.Type, format)), format
	}
	return capturing{Capture: c}
}

type capturing struct {
	components.Streaming
	*Capture
	turn   *components.Turn
	runner *components.Runner
}

func (c capturing) Plan(components.Demands) components.Plan {
	demand := components.Demand{Need: batch.NeedAll(c.Type, batch.Value), Repeatable: true}
	if c.assign != nil {
		demand = demand.Through(c.assign)
	}
	return components.Plan{Inputs: components.Demands{"in": demand}}
}

func (c capturing) Start(env *components.Env) (components.Operator, error) {
	c.turn, c.runner = env.NewTurn(), env.NewSession().NewRunner(c.assign)
	return c, nil
}

func (c capturing) Push(w *components.Worker, _ string, b *batch.Batch) error {
	_, err := c.turn.Wait(w)
	if err == nil && c.runner != nil {
		// The writer itself rejects the records that do not fit.
		b, err = c.runner.Apply(w, &components.Failures{}, b.Sel, b)
	}
	if err != nil {
		return err
	}
	for _, row := range b.Sel {
		c.Rows = append(c.Rows, cells(b.Column, row))
	}
	return nil
}
