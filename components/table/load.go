package table

import (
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
	inOrder bool
	note    string
}

func newLoad(b *components.Binding) load {
	b.Outside = true
	return load{address: addressIn(b.Settings), record: b.In().Type, inOrder: b.KeepsRejects()}
}

func (l *load) Plan(components.Demands) components.Plan {
	need := needOf(l.fields)
	if l.assign != nil {
		need = l.assign.Needs(need)[0]
	}
	return components.Plan{Inputs: components.Demands{"in": {Need: need, Repeatable: l.inOrder}}, Holds: []string{"in"}, Note: l.note}
}

// loader encodes batches on all workers, and sends them in order.
type loader struct {
	components.Streaming
	env     *components.Env
	session *session
	turn    *components.Turn
	workers *components.PerWorker[loadWorker]
	// open returns what makes a worker's inserter. It does its work once.
	open func() (func() inserter, error)
}

type loadWorker struct {
	records  *records
	assign   *xfr.Runner
	inserter inserter
	failures components.Failures
}

// start takes what comes before any load of the phase, and what comes before this one's first row.
func (l *load) start(env *components.Env, prepare func(*session) error, open func(*session) (func() inserter, error)) *loader {
	s := joinAsWriter(env, l.address, prepare)
	return &loader{
		env: env, session: s, turn: env.NewTurn(),
		open: sync.OnceValues(func() (newInserter func() inserter, err error) {
			err = s.do(env.Name, func() error {
				newInserter, err = open(s)
				return err
			})
			return newInserter, err
		}),
		workers: components.NewPerWorker(env, func() *loadWorker {
			k := &loadWorker{records: newRecords(l.record, l.fields)}
			if l.assign != nil {
				k.assign = l.assign.NewRunner(nil, nil)
			}
			return k
		}),
	}
}

func (l *loader) Push(w *components.Worker, _ string, b *batch.Batch) error {
	k, records := l.workers.Get(w), b
	if k.inserter == nil {
		newInserter, err := l.open()
		if err != nil {
			return err
		}
		k.inserter = newInserter()
	}
	if k.assign != nil {
		assigned, failures, err := k.assign.Run(b.N, b.Sel, b)
		if err != nil {
			return err
		}
		records = assigned
		k.failures.Add(failures)
	}
	if sel := k.records.take(records, &k.failures); len(sel) > 0 {
		k.inserter.encode(k.records, sel)
		steps := k.inserter.steps(sel)
		if _, err := l.turn.Wait(w); err != nil {
			return err
		}
		if err := l.session.do(l.env.Name, func() error { return l.send(k, sel, steps) }); err != nil {
			return err
		}
	}
	l.turn.PassIfLast(w, b)
	return l.env.Rejects.Sieve(w, b, k.failures.Take())
}

// send finds the rows that the database refuses by halving, which costs a clean load nothing.
func (l *loader) send(k *loadWorker, sel []int32, steps []step) error {
	refusal, err := l.session.attempt(steps)
	switch {
	case refusal == "":
		return err
	case len(sel) == 1:
		k.failures = append(k.failures, batch.Failure{Row: sel[0], Message: refusal})
		return nil
	}
	first, second := sel[:len(sel)/2], sel[len(sel)/2:]
	if err := l.send(k, first, k.inserter.steps(first)); err != nil {
		return err
	}
	return l.send(k, second, k.inserter.steps(second))
}

// Drain sees to it that a table is made, emptied or checked even if no record came.
func (l *loader) Drain() (components.Source, error) {
	_, err := l.open()
	return nil, err
}
