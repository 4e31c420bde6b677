package components

import (
	"fmt"
	"sync"
	"sync/atomic"
)

// Stats is what a component reports of its run.
type Stats struct {
	// Bytes counts what a reader or writer has moved, and Total what a reader expects to.
	Bytes, Total atomic.Int64
	// Saved counts the rejects that no flow took, which went to the log.
	Rejected, Saved atomic.Int64
	Spilled         atomic.Int64

	mu    sync.Mutex
	notes []string
}

// Notef adds a line to the closing summary, such as a count of skipped title lines.
func (s *Stats) Notef(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// Notes returns the lines added so far.
func (s *Stats) Notes() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.notes[:len(s.notes):len(s.notes)]
}
