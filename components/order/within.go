package order

import (
	"encoding/binary"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/dml/raw"
)

// SortWithinGroups refines an order.
var SortWithinGroups = &components.Descriptor{
	Kind:    "sort_within_groups",
	Aliases: []string{"sort_groups"},
	Summary: "Takes a flow that is in the order of a major key, and puts the records of each such key in the order of a minor one.",
	Help:    "Records with equal keys keep their order. Like `sort`, it holds the whole flow, and spills what does not fit in memory.",
	Example: withinExample,
	Settings: []components.Setting{
		{Name: "major_key", Required: true, Help: "The order that the input is in. A record out of that order stops the job."},
		{Name: "minor_key", Required: true, Help: "The order within each group."},
		{Name: "allow_unsorted", Help: "If true, the input may be in any order. Each stretch of records with one major key is then a group, and stays in its place."},
		maxCore,
		{Name: components.PerPartition.Name, Help: "If true, no group crosses partitions, and the output comes partition by partition."},
	},
	Inputs:  []components.Port{components.In},
	Outputs: []components.Port{components.OutSame},
	Bind: func(b *components.Binding) components.Component {
		flow := b.In()
		major, minor, anyOrder := b.GroupKey("major_key", flow), b.PlainKey("minor_key", flow.Type), b.Bool("allow_unsorted", false)
		switch {
		case b.Failed():
			return nil
		case !anyOrder:
			return bindSort(b, b.RequireChecked("in", major), major.Then(minor))
		case major.IsPerPartition():
			flow, _ = b.RequireSorted("in", major.Slice(0, 1), "to bring each partition together")
		}
		flow.Order, flow.Whole = nil, nil
		b.Outputs["out"] = flow
		return &sorting{record: flow.Type, key: minor, stretches: major, maxCore: b.Size(maxCore.Name, 0)}
	},
}

// stretchCounter numbers the stretches of adjacent records that share a key.
type stretchCounter struct {
	turn    *components.Turn // its total is the changes of key so far
	last    []byte
	workers *components.PerWorker[stretchWorker]
}

type stretchWorker struct {
	encoder *key.Encoder
	numbers []int64
	bytes   []byte
	cells   []string
}

func newStretchCounter(env *components.Env, by *key.Key) *stretchCounter {
	return &stretchCounter{turn: env.NewTurn(), workers: components.NewPerWorker(env, func() *stretchWorker { return &stretchWorker{encoder: key.NewEncoder(by)} })}
}

// number returns each row's stretch as the start of a sort key.
func (c *stretchCounter) number(w *components.Worker, b *batch.Batch, failures *components.Failures) (raw.Piece, error) {
	k := c.workers.Get(w)
	keys, invalid := k.encoder.Keys(b)
	failures.Add(invalid)
	k.numbers = append(k.numbers[:0], 0)
	for i, row := range b.Sel[1:] {
		if k.numbers = append(k.numbers, k.numbers[i]); keys[row] != keys[b.Sel[i]] {
			k.numbers[i+1]++
		}
	}

	first, err := c.turn.Wait(w)
	if err != nil {
		return raw.Piece{}, err
	}
	if string(c.last) != keys[b.Sel[0]] {
		first++
		c.turn.Add(w, 1)
	}
	end := len(b.Sel) - 1
	c.last = append(c.last[:0], keys[b.Sel[end]]...)
	c.turn.Add(w, k.numbers[end])
	c.turn.PassIfLast(w, b)

	const size = 8
	k.bytes, k.cells = batch.Sized(k.bytes, size*len(b.Sel)), batch.Sized(k.cells, b.N)
	for i, row := range b.Sel {
		cell := k.bytes[size*i:][:size]
		binary.BigEndian.PutUint64(cell, uint64(first+k.numbers[i]))
		k.cells[row] = raw.String(cell)
	}
	return raw.Piece{Cells: k.cells}, nil
}
