package glue

import (
	"math"
	"strconv"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
)

var perPartition = components.Setting{Name: components.PerPartition.Name, Help: "If true, each partition is counted by itself."}

// Head passes records by their positions.
var Head = &components.Descriptor{
	Kind:    "head",
	Summary: "Passes the first records, or every nth, after skipping some.",
	Help:    "The rest of the input is still read and checked.",
	Example: headExample,
	Settings: []components.Setting{
		{Name: "count", Help: "How many records to pass: 10 by default. -1 sets no limit."},
		{Name: "skip", Help: "How many to pass over first."},
		{Name: "period", Help: "Passes one record in this many, starting with the first."},
		perPartition,
	},
	Inputs:  []components.Port{components.In},
	Outputs: []components.Port{components.OutSame, deselect},
	Bind: func(b *components.Binding) components.Component {
		count, skip, period := b.Int("count", 10, -1), b.Int("skip", 0, 0), b.Int("period", 1, 1)
		return newPicker(b, []string{"out"}, func(_, position int64) int {
			if position -= skip; position < 0 || position%period != 0 || count >= 0 && position/period >= count {
				return 1
			}
			return 0
		})
	},
}

var deselect = components.Port{Name: "deselect", Passes: true, Optional: true, Help: "The other records."}

// Sample passes records at random.
var Sample = &components.Descriptor{
	Kind:    "sample",
	Summary: "Passes a share of the records, chosen at random but the same in every run.",
	Help:    "The choice depends only on the seed and a record's position. Several shares never overlap. For every nth record, use head.",
	Example: sampleExample,
	Settings: []components.Setting{
		{Name: "percent", Required: true, Help: "Each record's chance of going to out; or a list, for out0, out1 and so on."},
		seedSetting, perPartition,
	},
	Inputs:  []components.Port{components.In},
	Outputs: []components.Port{{Name: "out", Passes: true, Optional: true}, {Name: "out#", Passes: true, Optional: true}, deselect},
	Bind:    bindSample,
}

func bindSample(b *components.Binding) components.Component {
	var ports []string
	var bounds []float64
	total, texts := 0.0, b.Texts("percent")
	for i, text := range texts {
		const slack = 1e-9 // for the rounding in a sum such as 33.3 + 33.3 + 33.4
		share, err := strconv.ParseFloat(text, 64)
		if total += share; err != nil || !(share >= 0 && total <= 100+slack) {
			b.Faultf("percent", "percentages must be numbers that add up to at most 100")
		}
		port := components.Numbered("out", i)
		if len(texts) == 1 && !b.Connected(port) {
			port = "out"
		}
		if ports, bounds = append(ports, port), append(bounds, total/100); !b.Connected(port) {
			b.Faults.Addf(b.Pos, "no flow leaves %s.%s", b.Name, port)
		}
	}
	flows := len(b.ConnectedNumbers("out"))
	if b.Connected("out") {
		flows++
	}
	if flows != len(ports) && !b.Failed() {
		b.Faultf("percent", "percent must have a share for each output")
	}
	seed := uint64(b.Int("seed", 0, math.MinInt64))
	return newPicker(b, ports, func(partition, position int64) int {
		chance, port := float64(random(random(seed, partition), position)>>11)/(1<<53), 0
		for port < len(bounds) && chance >= bounds[port] {
			port++
		}
		return port
	})
}

// picker sends each record to a port that its position decides.
type picker struct {
	// ports ends with deselect.
	ports        []string
	choose       func(partition, position int64) int
	perPartition bool
}

func newPicker(b *components.Binding, ports []string, choose func(partition, position int64) int) *picker {
	return &picker{append(ports, deselect.Name), choose, countsPartitions(b)}
}

func countsPartitions(b *components.Binding) bool {
	return b.Bool(perPartition.Name, false) && b.In().Depth > 1
}

func (p *picker) Plan(outputs components.Demands) components.Plan {
	demand := components.Demand{Need: batch.Need{Partition: p.perPartition}, Repeatable: true}
	for _, port := range p.ports {
		demand = components.Joint(demand, outputs[port])
	}
	return components.Plan{Inputs: components.Demands{"in": demand}}
}

func (p *picker) Start(env *components.Env) (components.Operator, error) {
	return &picking{picker: p, env: env, counter: newCounter(env, p.perPartition), workers: components.NewPerWorker(env, func() *pickWorker {
		return &pickWorker{routed: make([][]int32, len(p.ports))}
	})}, nil
}

type picking struct {
	components.Streaming
	*picker
	env     *components.Env
	counter *counter
	workers *components.PerWorker[pickWorker]
}

type pickWorker struct {
	positions []int64
	routed    [][]int32
}

func (p *picking) Push(w *components.Worker, _ string, b *batch.Batch) (err error) {
	k := p.workers.Get(w)
	if k.positions, err = p.counter.number(w, b, k.positions); err != nil {
		return err
	}
	p.counter.turn.PassIfLast(w, b)
	for i := range k.routed {
		k.routed[i] = k.routed[i][:0]
	}
	for i, row := range b.Sel {
		port := p.choose(partitionOf(b, row, p.perPartition), k.positions[i])
		k.routed[port] = append(k.routed[port], row)
	}
	for i := 0; err == nil && i < len(p.ports); i++ {
		err = p.env.Out(p.ports[i]).PushRows(w, b, k.routed[i])
	}
	return err
}

// counter numbers records from 0 in input order, over the flow or in each partition.
type counter struct {
	turn         *components.Turn
	perPartition bool
	next         []int64
}

func newCounter(env *components.Env, perPartition bool) *counter {
	return &counter{env.NewTurn(), perPartition, make([]int64, env.Depth)}
}

// number returns the position of each of a batch's records, in the room of positions. It keeps the turn.
func (c *counter) number(w *components.Worker, b *batch.Batch, positions []int64) ([]int64, error) {
	if _, err := c.turn.Wait(w); err != nil {
		return nil, err
	}
	positions = batch.Sized(positions, len(b.Sel))
	if !c.perPartition {
		first := c.next[0]
		for i := range positions {
			positions[i] = first + int64(i)
		}
		c.next[0] += int64(len(positions))
		return positions, nil
	}
	for i, row := range b.Sel {
		next := &c.next[b.Partition.Ints[row]%int64(len(c.next))]
		positions[i], *next = *next, *next+1
	}
	return positions, nil
}

func partitionOf(b *batch.Batch, row int32, perPartition bool) int64 {
	if perPartition {
		return b.Partition.Ints[row]
	}
	return 0
}
