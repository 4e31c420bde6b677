package warehouse

import (
	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr"
)

// stamper is a component that passes each record on with one field set.
type stamper struct {
	function *xfr.Function
	value    *dml.Type
}

// bind takes the type of the values, and the width to give the field if it has to be added to a fixed format.
func (s *stamper) bind(b *components.Binding, field string, value *dml.Type, width int) bool {
	in, kind := b.In(), value.Kind
	if kind == dml.Integer {
		kind = dml.Decimal
	}
	if s.value, s.function = value, stamp(b, in.Type, value, widened(b, in.Type, field, kind, width), field); s.function == nil {
		return false
	}
	b.Outputs["out"] = through(in, s.function)
	return true
}

func (s *stamper) plan(outputs components.Demands, own components.Demand) components.Plan {
	return components.Plan{Inputs: components.Demands{"in": components.Joint(outputs["out"].Through(s.function), own)}}
}

// valuer sets the values for a batch, and returns the rows that have one.
type valuer func(w *components.Worker, b *batch.Batch, values *batch.Column, failures *components.Failures) ([]int32, error)

type stamping struct {
	components.Streaming
	*stamper
	env     *components.Env
	compute valuer
	workers *components.PerWorker[stampWorker]
}

type stampWorker struct {
	runner   *components.Runner
	values   scalars
	failures components.Failures
}

func (s *stamper) start(env *components.Env, compute valuer) *stamping {
	session := env.NewSession()
	workers := components.NewPerWorker(env, func() *stampWorker { return &stampWorker{runner: session.NewRunner(s.function)} })
	return &stamping{stamper: s, env: env, compute: compute, workers: workers}
}

func (s *stamping) Push(w *components.Worker, _ string, b *batch.Batch) error {
	k := s.workers.Get(w)
	values := k.values.reset(s.value, b.N)
	sel, err := s.compute(w, b, values.Column, &k.failures)
	if err != nil {
		return err
	}
	out, err := k.runner.Apply(w, &k.failures, sel, b, values)
	if err == nil {
		err = s.env.Rejects.Sieve(w, b, k.failures.Take())
	}
	if err != nil {
		return err
	}
	return s.env.Out("out").Push(w, out)
}
