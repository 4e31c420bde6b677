package components

import (
	"slices"

	"github.com/weir/weir/dml/batch"
)

// Failures gathers the failures of the steps that one batch goes through.
type Failures []batch.Failure

// Add adds a step's failures.
func (f *Failures) Add(more []batch.Failure) { *f = append(*f, more...) }

// Drop adds a step's failures, which ascend, and returns the selection without them.
func (f *Failures) Drop(sel []int32, failed []batch.Failure) []int32 {
	if len(failed) == 0 {
		return sel
	}
	f.Add(failed)
	return batch.Without(nil, sel, failed)
}

// Take empties the list and returns it in row order, with the first failure of each row.
func (f *Failures) Take() []batch.Failure {
	all := *f
	*f = all[:0]
	slices.SortStableFunc(all, func(a, b batch.Failure) int { return int(a.Row - b.Row) })
	return slices.CompactFunc(all, func(a, b batch.Failure) bool { return a.Row == b.Row })
}
