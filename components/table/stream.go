package table

import (
	"math"
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// bulkInserter is an inserter whose statement costs much to start, so should take many batches at once.
type bulkInserter interface {
	// encoded returns the rows last encoded, one after another, and for each the position after it.
	encoded() (form bulkForm, data []byte, ends []int32)
}

// bulkForm is a bulk statement, and what stands before and after the rows of its input.
type bulkForm struct{ sql, head, tail string }

func (f bulkForm) step(rows []byte) []step {
	return []step{{SQL: f.sql, Data: slices.Concat(raw.Bytes(f.head), rows, raw.Bytes(f.tail))}}
}

// largestShipment is enough for the start of a statement to be lost in its rows.
const largestShipment = 8 << 20

// shipment is the rows of several batches, for one bulk statement.
type shipment struct {
	form bulkForm
	// data starts with the form's head. Row i is from bounds[i] to bounds[i+1].
	data    []byte
	bounds  []int
	batches []*shipped
	held    int
	search
	done chan error
}

// shipped is what is kept of a batch until the database has answered.
type shipped struct {
	// records has all the batch's records, with as much of them as a reject needs.
	records  *batch.Batch
	arena    batch.Arena
	sent     []int32
	failures components.Failures
}

// stream fills one shipment while the database takes the one before. Only the worker whose turn it is uses it.
type stream struct {
	*loader
	filling, sailing *shipment
	size             int
	records          int64
	spare            chan *shipped
}

func newStream(l *loader) *stream {
	s := &stream{loader: l, filling: &shipment{}, size: int(min(largestShipment, l.env.Memory.Limit()/32)), spare: make(chan *shipped, 256)}
	l.env.Memory.Claim(s.claim())
	return s
}

// claim covers two shipments, and the room that they grow into.
func (s *stream) claim() int64 { return 3 * int64(s.size) }

// keep copies what rejecting the records of a batch would need, and numbers them afresh.
func (s *stream) keep(b *batch.Batch, sent []int32, failures []batch.Failure) (kept *shipped) {
	select {
	case kept = <-s.spare:
	default:
		kept = &shipped{records: batch.New(b.Type, s.rejectNeed)}
	}
	kept.arena.Reset()
	kept.records.Gather(b, b.Sel)
	kept.records.Own(&kept.arena)
	for _, f := range failures {
		at, _ := slices.BinarySearch(b.Sel, f.Row)
		f.Row = int32(at)
		kept.failures = append(kept.failures, f)
	}
	if kept.sent = kept.records.Sel; len(sent) < len(b.Sel) {
		kept.sent = batch.Without(nil, kept.sent, kept.failures)
	}
	return kept
}

func (s *stream) push(w *components.Worker, k *loadWorker, b *batch.Batch, sel []int32) error {
	kept := s.keep(b, sel, k.failures.Take())
	form, data, ends := k.inserter.(bulkInserter).encoded()
	if _, err := s.turn.Wait(w); err != nil {
		return err
	}
	if p := s.filling; p.batches != nil && (p.form != form || len(p.data)+p.held >= s.size) {
		if err := s.launch(w); err != nil {
			return err
		}
	}
	p := s.filling
	if p.batches == nil {
		p.form, p.data, p.bounds = form, append(p.data[:0], form.head...), append(p.bounds[:0], len(form.head))
	}
	for _, row := range sel {
		p.bounds = append(p.bounds, len(p.data)+int(ends[row]))
	}
	const valueSize = 24
	p.data, p.batches = append(p.data, data...), append(p.batches, kept)
	p.held += kept.arena.Size() + len(b.Sel)*(8+valueSize*(len(s.rejectNeed.Fields)+len(s.rejectNeed.Runs)))
	s.records += int64(len(b.Sel))
	s.turn.PassIfLast(w, b)
	return nil
}

// launch sends the shipment that is filling, if it has anything, and passes on the rejects of the one before.
func (s *stream) launch(w *components.Worker) error {
	landed := s.sailing
	if s.sailing = nil; landed == nil {
		landed = &shipment{}
	} else if err := <-landed.done; err != nil {
		return err
	}
	if p := s.filling; p.batches != nil {
		p.part = func(from, to int) []step { return p.form.step(p.data[p.bounds[from]:p.bounds[to]]) }
		p.tolerated = float64(s.threshold.Limit) + s.threshold.Ramp*float64(s.records)
		if s.threshold.Never {
			p.tolerated = math.Inf(1)
		}
		s.sailing, p.done = p, make(chan error, 1)
		go func() {
			p.done <- s.session.do(s.env.Name, func() error {
				if len(p.bounds) == 1 {
					return nil
				}
				p.data = append(p.data, p.form.tail...)
				return p.send(s.session, 0, len(p.bounds)-1, []step{{SQL: p.form.sql, Data: p.data}})
			})
		}()
	}
	s.filling = landed
	return s.sieve(w, landed)
}

// sieve empties a shipment that the database has answered.
func (s *stream) sieve(w *components.Worker, p *shipment) error {
	first, refusals := 0, p.refusals
	for _, kept := range p.batches {
		for ; len(refusals) > 0 && refusals[0].row < first+len(kept.sent); refusals = refusals[1:] {
			kept.failures = append(kept.failures, batch.Failure{Row: kept.sent[refusals[0].row-first], Message: refusals[0].message})
		}
		first += len(kept.sent)
		if err := s.env.Rejects.Sieve(w, kept.records, kept.failures.Take()); err != nil {
			return err
		}
		select {
		case s.spare <- kept:
		default:
		}
	}
	p.batches, p.refusals, p.held = nil, nil, 0
	return nil
}

// finish is the morsel that sends the last rows, and waits for them.
func (s *stream) finish(w *components.Worker, _ int) error {
	if err := s.launch(w); err != nil {
		return err
	}
	return s.launch(w)
}

func (s *stream) close() {
	if s.sailing != nil {
		<-s.sailing.done // the job has failed already
	}
	s.env.Memory.Release(s.claim())
}
