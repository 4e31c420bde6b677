package datacmd

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
)

// visitor counts records and, if it has a function, shows them to that in input order.
type visitor struct {
	components.Streaming
	visit func(*batch.Batch) error
	// need is empty with no function, so the reader converts no field.
	need batch.Need
	turn *components.Turn

	bytes int64
	sound atomic.Int64
	// Errors come in input order, from one worker at a time.
	misfits int64
	first   misfit
}

// visit runs the reading. The function may be nil.
func (r reading) visit(ctx context.Context, visit func(*batch.Batch) error) (v *visitor, err error) {
	v = &visitor{visit: visit}
	v.bytes, err = r.into(ctx, func(b *components.Binding) components.Component {
		if visit != nil {
			v.need = batch.NeedAll(b.In().Type, batch.Value)
		}
		return v
	})
	return v, err
}

func (v *visitor) Plan(components.Demands) components.Plan {
	return components.Plan{Inputs: components.Demands{"in": {Need: v.need}, "error": errorDemand()}}
}

func (v *visitor) Start(env *components.Env) (components.Operator, error) {
	v.turn = env.NewTurn()
	return v, nil
}

func (v *visitor) Push(w *components.Worker, port string, b *batch.Batch) error {
	if port == "error" {
		if v.misfits == 0 {
			v.first = misfitAt(b, b.Sel[0])
		}
		v.misfits += int64(len(b.Sel))
		return nil
	}
	if v.sound.Add(int64(len(b.Sel))); v.visit == nil {
		return nil
	}
	if _, err := v.turn.Wait(w); err != nil {
		return err
	}
	return v.visit(b)
}

func (v *visitor) records() int64 { return v.sound.Load() + v.misfits }

// fault reports the records that did not fit, if there were any.
func (v *visitor) fault(url string) error {
	if v.misfits == 0 {
		return nil
	}
	return fmt.Errorf("%s: the format does not fit %d of %d records. The first is\n  %w", url, v.misfits, v.records(), v.first)
}
