package components

import "sync/atomic"

// Budget is the memory that a job's components may fill with records. What does not fit spills.
type Budget struct {
	limit int64
	used  atomic.Int64
}

// NewBudget returns a budget of so many bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Limit returns the size of the whole budget.
func (b *Budget) Limit() int64 { return b.limit }

// unaccounted is about what a job takes for its batches and its files' buffers.
const unaccounted = 24 << 20

// Reserve takes n bytes if enough of the budget is then still free: for what is
// unaccounted, and a quarter for Claim, so that a component can always spill what it holds.
func (b *Budget) Reserve(n int64) bool {
	if b.used.Add(n) <= b.limit-b.limit/4-min(b.limit/2, unaccounted) {
		return true
	}
	b.used.Add(-n)
	return false
}

// Used returns the bytes that are taken.
func (b *Budget) Used() int64 { return b.used.Load() }

// Claim takes n bytes of working space that a component cannot do without.
func (b *Budget) Claim(n int64) { b.used.Add(n) }

// Release gives bytes back.
func (b *Budget) Release(n int64) { b.used.Add(-n) }
