package route

import (
	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/extsort"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/packed"
	"github.com/weir/weir/dml/raw"
)

// reordering is a component that holds its input, and gives it out in the order of keys that it makes itself.
type reordering struct {
	record *dml.Type
	layout *packed.Layout
}

func (r *reordering) plan(out, own components.Demand, note string) components.Plan {
	r.layout = packed.NewLayout(r.record, out.Need)
	return components.Plan{Inputs: components.Demands{"in": components.Joint(out, own)}, Holds: []string{"in"}, Stores: true, Note: note}
}

// picker chooses which of a range of sorted entries to give out.
type picker func(w *components.Worker, entries []string) ([]string, error)

type reorderer struct {
	components.Streaming
	env     *components.Env
	sorter  *extsort.Sorter
	pick    picker // nil for all
	workers *components.PerWorker[reorderWorker]
}

type reorderWorker struct {
	packer *packed.Packer
	replay *extsort.Replay
}

func (r *reordering) start(env *components.Env, pick picker) *reorderer {
	return &reorderer{env: env, sorter: extsort.New(env, 0), pick: pick, workers: components.NewPerWorker(env, func() *reorderWorker {
		return &reorderWorker{packer: packed.NewPacker(r.layout), replay: extsort.NewReplay(r.layout)}
	})}
}

func (r *reorderer) add(w *components.Worker, b *batch.Batch, key []raw.Piece) error {
	return r.sorter.Add(w, b.N, b.Sel, key, r.workers.Get(w).packer.Pieces(b))
}

func (r *reorderer) Drain() (components.Source, error) {
	return r.sorter.Sorted(nil, func(w *components.Worker, entries []string, lastRange bool) (err error) {
		if r.pick != nil {
			if entries, err = r.pick(w, entries); err != nil {
				return err
			}
		}
		return r.workers.Get(w).replay.Push(r.env, w, entries, lastRange)
	})
}

func (r *reorderer) Close() error { return r.sorter.Close() }
