package exec

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/graph/plan"
)

// partitionCounts holds the records of a flow, by partition.
type partitionCounts []atomic.Int64

// add counts a batch. The tally is the worker's own, and is all zeros between calls.
func (counts partitionCounts) add(b *batch.Batch, tally []int64) {
	partitions, sel := b.Partition.Ints, b.Sel
	// A reader's batch lies in one partition, and comparing is quicker than counting.
	first, alike := partitions[sel[0]], 1
	for alike < len(sel) && partitions[sel[alike]] == first {
		alike++
	}
	depth := uint(len(tally))
	if counts[uint(first)%depth].Add(int64(alike)); alike == len(sel) {
		return
	}
	for _, row := range sel[alike:] {
		partition := uint(partitions[row])
		if partition >= depth { // the input is deeper than when it was planned
			partition %= depth
		}
		tally[partition]++
	}
	for partition, n := range tally {
		if n > 0 {
			counts[partition].Add(n)
			tally[partition] = 0
		}
	}
}

// read returns the counts and their skew: by what share of the largest it exceeds the mean.
func (counts partitionCounts) read() (records []int64, skew *float64) {
	if counts == nil {
		return nil, nil
	}
	records, skew = make([]int64, len(counts)), new(float64)
	var total float64
	for i := range counts {
		records[i] = counts[i].Load()
		total += float64(records[i])
	}
	if largest := float64(slices.Max(records)); largest > 0 {
		*skew = math.Round(1e4*(largest-total/float64(len(records)))/largest) / 1e4
	}
	return records, skew
}

// PartitionShare is one partition's part in a component's work. Its records are counted. A batch or a spill file
// mixes partitions, so time and spill cannot be, and the component's are shared out in proportion to the records.
type PartitionShare struct {
	Records    int64   `json:"records"`
	CPUSeconds float64 `json:"cpu_seconds_estimate"`
	Spilled    int64   `json:"spilled_bytes_estimate"`
}

// recordsByPartition counts what has entered a component or, for a reader, left it. It returns nil
// unless all those flows were counted in the same number of partitions. The flows are in the plan's order.
func (t *Tracker) recordsByPartition(n *plan.Node, flows []FlowCount) (records []int64) {
	for i, f := range t.plan.Flows {
		counted := flows[i].Partitions
		switch {
		case len(n.In) == 0 && f.Edge.From == n && counted != nil:
			return counted
		case f.Consumer != n:
			continue
		case counted == nil || records != nil && len(records) != len(counted):
			return nil
		case f.Edge.To != n && slices.ContainsFunc(n.In, func(e *plan.Edge) bool { return e.Flow.Depth != len(counted) }):
			return nil // the planner has dealt the records out again
		case records == nil:
			records = make([]int64, len(counted))
		}
		for partition, count := range counted {
			records[partition] += count
		}
	}
	return records
}

func (c ComponentCount) shareOut(records []int64) (shares []PartitionShare) {
	var total int64
	for _, n := range records {
		total += n
	}
	for _, n := range records {
		share := float64(n) / float64(max(total, 1))
		shares = append(shares, PartitionShare{n, math.Round(1e6*share*c.CPUSeconds) / 1e6, int64(math.Round(share * float64(c.Spilled)))})
	}
	return shares
}
