package vm

import (
	"cmp"
	"errors"
	"slices"

	"github.com/weir/weir/dml/batch"
)

// The limits that end a runaway loop.
const (
	MaxLoopPasses = 10_000_000
	MaxLoopBytes  = 1 << 30 // of strings and vectors made for one batch

	passesPerCheck = 64
)

type selection struct {
	rows  []int32 // in room, or the caller's
	room  []int32
	epoch int

	passes   int // of the loop that the selection drives
	failures int // how many rows had failed when OpSelect made it
}

// rows returns a selection's rows, less those that have failed.
func (m *Machine) rows(s *selection) []int32 {
	if s.epoch != m.epoch {
		m.dropFailed(s)
	}
	return s.rows
}

func (m *Machine) dropFailed(s *selection) {
	kept := s.room[:0]
	for _, row := range s.rows {
		if !m.failed[row] {
			kept = append(kept, row)
		}
	}
	s.rows, s.room, s.epoch = kept, kept, m.epoch
}

func (m *Machine) hold(s *selection, rows []int32) {
	s.room = append(s.room[:0], rows...)
	s.rows, s.epoch = s.room, m.epoch
}

// outlets returns room for both sides of a split.
func (m *Machine) outlets(s *step, n int) (yes, no []int32) {
	y, o := &m.sels[s.Yes], &m.sels[s.No]
	if len(y.room) < n || len(o.room) < n {
		y.room, o.room = batch.Sized(y.room, n), batch.Sized(o.room, n)
	}
	y.epoch, o.epoch = m.epoch, m.epoch
	return y.room, o.room
}

func (m *Machine) split(s *step, rows []int32) {
	cond := s.call.Args[0]
	if cond.Marked {
		m.present = cond.Present(m.present[:0], rows)
		rows = m.present
	}
	yes, no := m.outlets(s, len(rows))
	truths, taken := cond.Ints, 0
	for i, row := range rows {
		yes[taken], no[i-taken] = row, row
		taken += int(truths[row])
	}
	m.sels[s.Yes].rows, m.sels[s.No].rows = yes[:taken], no[:len(rows)-taken]
}

func (m *Machine) splitNull(s *step, rows []int32) {
	c := s.call.Args[0]
	yes, no := m.outlets(s, len(rows))
	taken := 0
	if c.Marked {
		taken, _ = partByMark(yes, no, rows, c.Marks, batch.Null)
	} else {
		taken = copy(yes, rows)
	}
	m.sels[s.Yes].rows, m.sels[s.No].rows = yes[:taken], no[:len(rows)-taken]
}

// partByMark puts the rows that have one of some marks in no, and the others
// in yes, which may be rows itself. It counts those, and returns every mark that
// it met. NULLs come at random, so it takes no branch.
func partByMark(yes, no, rows []int32, marks []batch.Mark, unwanted batch.Mark) (taken int, seen batch.Mark) {
	for i, row := range rows {
		mark := marks[row]
		yes[taken], no[i-taken] = row, row
		taken += int((uint32(mark&unwanted) - 1) >> 31)
		seen |= mark
	}
	return taken, seen
}

func (m *Machine) drop(s *selection, gone []int32) {
	if len(gone) == 0 {
		return
	}
	kept := batch.Except(s.room[:0], s.rows, gone)
	s.rows, s.room = kept, kept
}

// loop reports whether there is another pass to make.
func (m *Machine) loop(s *step, rows []int32) bool {
	if len(rows) == 0 {
		return false
	}
	loop := &m.sels[s.Yes]
	m.hold(loop, rows)
	loop.passes++
	if loop.passes > MaxLoopPasses {
		m.abortf("this loop has run %d times for one record, which is the limit", MaxLoopPasses)
	}
	if m.arena.Size() > MaxLoopBytes {
		m.abortf("this loop has made more than %d MB of strings and vectors, which is the limit", MaxLoopBytes>>20)
	}
	if loop.passes%passesPerCheck == 0 {
		m.checkCanceled()
	}
	return true
}

func (m *Machine) checkCanceled() {
	if host, ok := m.host.(Canceler); ok {
		m.abort(host.Canceled())
	}
}

// markAttempts notes which steps' failures are caught, and so need no message.
func (m *Machine) markAttempts() {
	starts := make([]int, len(m.sels))
	for pc, in := range m.program.Code {
		switch in.Op {
		case OpSelect:
			starts[in.Yes] = pc
		case OpCatch, OpEscalate:
			for inside := starts[in.Sel]; inside < pc; inside++ {
				m.steps[inside].ending = cmp.Or(m.steps[inside].ending, in.Op)
			}
		}
	}
}

func (m *Machine) catch(s *step) {
	since, caught := m.sels[s.Sel].failures, &m.sels[s.No]
	rows := caught.room[:0]
	for _, f := range m.failures[since:] {
		m.failed[f.Row] = false
		rows = append(rows, f.Row)
	}
	slices.Sort(rows)
	m.failures = m.failures[:since]
	caught.rows, caught.room, caught.epoch = rows, rows, m.epoch
}

func (m *Machine) escalate(s *step) {
	if failures := m.failures[m.sels[s.Sel].failures:]; len(failures) > 0 {
		m.abort(errors.New("fail_if_error: " + slices.MinFunc(failures, byRow).Message))
	}
}

func byRow(a, b batch.Failure) int { return int(a.Row - b.Row) }
