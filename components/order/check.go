package order

import (
	"fmt"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/groups"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
)

// CheckOrder rejects records that are out of order.
var CheckOrder = &components.Descriptor{
	Kind:     "check_order",
	Summary:  "Rejects each record whose key is below that of the last record it passed.",
	Help:     "The planner then knows the order, so components downstream need no sort.",
	Example:  checkExample,
	Settings: []components.Setting{sortKey, {Name: components.PerPartition.Name, Help: "If true, checks each partition by itself."}},
	Inputs:   []components.Port{components.In},
	Outputs:  []components.Port{components.OutSame},
	Rejects:  true,
	Bind: func(b *components.Binding) components.Component {
		flow := b.In()
		c := &checking{key: b.PlainKey("key", flow.Type), perPartition: b.Bool(components.PerPartition.Name, false) && flow.Depth > 1}
		if c.key == nil {
			return nil
		}
		if !c.perPartition && !flow.Order.Sorts(c.key) {
			flow.Order = c.key
		}
		b.Outputs["out"] = flow
		return c
	},
}

type checking struct {
	key          *key.Key
	perPartition bool
}

func (c *checking) Plan(outputs components.Demands) components.Plan {
	own := components.Demand{Need: c.key.Need(), Repeatable: true}
	own.Partition = own.Partition || c.perPartition
	return components.Plan{Inputs: components.Demands{"in": components.Joint(outputs["out"], own)}, Note: "by " + c.key.String()}
}

func (c *checking) Start(env *components.Env) (components.Operator, error) {
	encoders := components.NewPerWorker(env, func() *key.Encoder { return key.NewEncoder(c.key) })
	return &checker{checking: c, env: env, turn: env.NewTurn(), encoders: encoders, highest: make([][]byte, env.Depth)}, nil
}

type checker struct {
	components.Streaming
	*checking
	env      *components.Env
	turn     *components.Turn
	encoders *components.PerWorker[key.Encoder]
	highest  [][]byte // by partition, the last key passed
}

func (c *checker) Push(w *components.Worker, _ string, b *batch.Batch) error {
	keys, invalid := c.encoders.Get(w).Keys(b)
	var failures components.Failures
	sel := failures.Drop(b.Sel, invalid)
	// A batch that is in order within itself needs only its ends checked in turn.
	ascending := !c.perPartition && len(invalid) == 0
	for i := 1; ascending && i < len(sel); i++ {
		ascending = keys[sel[i-1]] <= keys[sel[i]]
	}
	if _, err := c.turn.Wait(w); err != nil {
		return err
	}
	if ascending && string(c.highest[0]) <= keys[sel[0]] {
		sel = sel[len(sel)-1:]
	}
	for _, row := range sel {
		highest := &c.highest[0]
		if c.perPartition {
			highest = &c.highest[b.Partition.Ints[row]]
		}
		if string(*highest) <= keys[row] {
			*highest = append((*highest)[:0], keys[row]...)
			continue
		}
		failures = append(failures, batch.Failure{Row: row, Message: fmt.Sprintf(
			"the input is not sorted by %s: the key %s is below the one before it", c.key, groups.KeyText(c.key, b, row))})
	}
	c.turn.PassIfLast(w, b)
	failed := failures.Take()
	if err := c.env.Rejects.Sieve(w, b, failed); err != nil {
		return err
	}
	if len(failed) > 0 {
		return c.env.Out("out").PushRows(w, b, batch.Without(nil, b.Sel, failed))
	}
	return c.env.Out("out").Push(w, b)
}
