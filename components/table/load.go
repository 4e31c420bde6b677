package table

import (
	"math"
	"sync"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr"
)

// load is what the components that send records to a database have in common.
type load struct {
	*address
	// record is the format that assign, which may be nil, gives the flow.
	record *dml.Type
	assign *xfr.Function
	fields []int
	// inOrder is set if the outcome depends on the order of the records.
	inOrder   bool
	note      string
	threshold components.Threshold
	// rejectNeed is what a reject takes of a record.
	rejectNeed batch.Need
}

func newLoad(b *components.Binding) load {
	b.Outside = true
	in := b.In()
	l := load{address: addressIn(b.Settings), record: in.Type, inOrder: b.KeepsRejects(), threshold: b.Threshold}
	if in.Type != nil {
		// A reject may leave in a later morsel than its record came in.
		l.rejectNeed, in.Whole = b.RejectNeed(in.Type), nil
		b.Outputs["reject"] = in
	}
	return l
}

func (l *load) Plan(outputs components.Demands) components.Plan {
	l.rejectNeed = batch.Union(l.rejectNeed, outputs["reject"].Need)
	need := needOf(l.fields)
	if l.assign != nil {
		need = l.assign.Needs(need)[0]
	}
	return components.Plan{Inputs: components.Demands{"in": {Need: need, Repeatable: l.inOrder}}, Holds: []string{"in"}, Note: l.note}
}

// route is how records get into the database.
type route struct {
	newInserter func() inserter
	// streams is set if many batches can go at once, in the background.
	streams bool
}

// loader encodes batches on all workers, and sends them in order.
type loader struct {
	components.Streaming
	*load
	env     *components.Env
	session *session
	turn    *components.Turn
	workers *components.PerWorker[loadWorker]
	// open does its work once, and sets stream if the route streams.
	open   func() (route, error)
	stream *stream
}

type loadWorker struct {
	records  *records
	assign   *xfr.Runner
	inserter inserter
	failures components.Failures
}

// start takes what comes before any load of the phase, and what comes before this one's first row.
func (l *load) start(env *components.Env, prepare func(*session) error, open func(*session) (route, error)) *loader {
	running := &loader{load: l, env: env, session: joinAsWriter(env, l.address, prepare), turn: env.NewTurn()}
	running.session.loading++
	running.open = sync.OnceValues(func() (r route, err error) {
		err = running.session.do(env.Name, func() error {
			r, err = open(running.session)
			return err
		})
		if r.streams {
			running.stream = newStream(running)
		}
		return r, err
	})
	running.workers = components.NewPerWorker(env, func() *loadWorker {
		k := &loadWorker{records: newRecords(l.record, l.fields)}
		if l.assign != nil {
			k.assign = l.assign.NewRunner(nil, nil)
		}
		return k
	})
	return running
}

func (l *loader) Push(w *components.Worker, _ string, b *batch.Batch) error {
	k, records := l.workers.Get(w), b
	if k.inserter == nil {
		route, err := l.open()
		if err != nil {
			return err
		}
		k.inserter = route.newInserter()
	}
	if k.assign != nil {
		assigned, failures, err := k.assign.Run(b.N, b.Sel, b)
		if err != nil {
			return err
		}
		records = assigned
		k.failures.Add(failures)
	}
	sel := k.records.take(records, &k.failures)
	if k.inserter.encode(k.records, sel); l.stream != nil {
		return l.stream.push(w, k, b, sel)
	}
	if len(sel) > 0 {
		steps := k.inserter.steps(sel)
		if _, err := l.turn.Wait(w); err != nil {
			return err
		}
		search := search{part: func(from, to int) []step { return k.inserter.steps(sel[from:to]) }, tolerated: math.Inf(1)}
		if err := l.session.do(l.env.Name, func() error { return search.send(l.session, 0, len(sel), steps) }); err != nil {
			return err
		}
		for _, r := range search.refusals {
			k.failures = append(k.failures, batch.Failure{Row: sel[r.row], Message: r.message})
		}
	}
	l.turn.PassIfLast(w, b)
	return l.env.Rejects.Sieve(w, b, k.failures.Take())
}

// Drain sees to it that a table is made, emptied or checked even if no record came.
func (l *loader) Drain() (components.Source, error) {
	if _, err := l.open(); err != nil || l.stream == nil {
		return nil, err
	}
	return components.Numbers(1, l.stream.finish), nil
}

func (l *loader) Close() error {
	if l.stream != nil {
		l.stream.close()
	}
	l.session.loading--
	return nil
}

// search finds the rows that the database refuses by halving, which costs a clean load nothing.
type search struct {
	// part returns the steps for some of the rows.
	part func(from, to int) []step
	// Past tolerated refusals the job is sure to fail, so the search gives up.
	tolerated float64
	refusals  []refusal
}

type refusal struct {
	row     int
	message string
}

// send makes the steps for some rows, less any that are refused.
func (h *search) send(s *session, from, to int, steps []step) error {
	message, err := s.attempt(steps)
	switch {
	case message == "":
		return err
	case to == from+1:
		h.refusals = append(h.refusals, refusal{from, message})
		return nil
	}
	for _, half := range [][2]int{{from, (from + to) / 2}, {(from + to) / 2, to}} {
		if err == nil && float64(len(h.refusals)) <= h.tolerated {
			err = h.send(s, half[0], half[1], h.part(half[0], half[1]))
		}
	}
	return err
}
