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

// Reserve takes n bytes if a quarter of the budget is then still free. That
// quarter is for Claim, so that a component can always spill what it holds.
func (b *Budget) Reserve(n int64) bool {
	if b.used.Add(n) <= b.limit-b.limit/4 {
		return true
	}
	b.used.Add(-n)
	return false
}

// Claim takes n bytes of working space that a component cannot do without.
func (b *Budget) Claim(n int64) { b.used.Add(n) }

// Release gives bytes back.
func (b *Budget) Release(n int64) { b.used.Add(-n) }
