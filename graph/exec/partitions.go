package exec

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/weir/weir/dml/batch"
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
