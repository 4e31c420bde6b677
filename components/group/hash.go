package group

import (
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/entry"
	"github.com/weir/weir/components/internal/extsort"
	"github.com/weir/weir/components/internal/hashtable"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/dml/packed"
	"github.com/weir/weir/dml/raw"
)

// hashRollup is a template rollup that needs no sort. Each worker accumulates
// the groups that it sees, and the parts of each group are combined at the end.
// A worker that runs out of memory hands its parts to a sorter and starts afresh.
type hashRollup struct {
	*template
	repeatable bool
}

func (h *hashRollup) Plan(outputs components.Demands) components.Plan {
	h.repeatable = outputs["out"].Repeatable
	return components.Plan{
		Inputs: components.Demands{"in": h.demand(outputs["out"])},
		Holds:  []string{"in"}, Stores: true, Note: "hash table on " + h.Key.String(),
	}
}

// table is groups and their states.
type table struct {
	keys   hashtable.Table
	states *states
}

func (t *table) reset() {
	t.keys.Reset()
	t.states.reset()
}

type hashWorker struct {
	*templateWorker
	selector *components.Runner
	encoder  *key.Encoder
	probe    hashtable.Probe
	failures components.Failures
	// partial accumulates input, and combined the parts of groups.
	partial, combined table
	reserved          int64

	parts    *batch.Batch
	packer   *packed.Packer
	unpacker *packed.Unpacker
	arena    batch.Arena
	keys     []string
	rows     []string
	numbers  []int32
}

type hashOperator struct {
	components.Streaming
	*hashRollup
	env     *components.Env
	sorter  *extsort.Sorter
	spilled atomic.Bool
	workers *components.PerWorker[hashWorker]
}

func (h *hashRollup) Start(env *components.Env) (components.Operator, error) {
	session, partial := env.NewSession(), partialType(h.cells)
	layout := packed.NewLayout(partial, batch.NeedAll(partial, batch.Value))
	if h.keepsSpelling {
		layout = packed.NewLayout(partial, batch.NeedAll(partial, batch.Spelling))
	}
	return &hashOperator{hashRollup: h, env: env, sorter: extsort.New(env, 0), workers: components.NewPerWorker(env, func() *hashWorker {
		return &hashWorker{
			templateWorker: h.newWorker(env, session), selector: session.NewRunner(h.Select), encoder: key.NewEncoder(h.Key),
			partial: table{states: newStates(h.cells)}, combined: table{states: newStates(h.cells)},
			parts: batch.New(partial, layout.Need), packer: packed.NewPacker(layout), unpacker: packed.NewUnpacker(layout),
		}
	})}, nil
}

func (o *hashOperator) Push(w *components.Worker, _ string, all *batch.Batch) (err error) {
	k, b := o.workers.Get(w), *all
	if b.Sel, err = k.selector.Choose(w, &k.failures, &b, &k.choice); err != nil {
		return err
	}
	keys, invalid := k.encoder.Keys(&b)
	if k.failures.Add(invalid); len(invalid) > 0 {
		b.Sel = batch.Without(nil, b.Sel, invalid)
	}
	sel, err := k.Prepare(w, &b, &k.failures)
	if err == nil {
		err = o.env.Rejects.Sieve(w, all, k.failures.Take())
	}
	if err != nil {
		return err
	}
	k.accumulate(&k.partial, keys, b.N, sel)

	// Tables double as they grow, and the old one is in memory until it is collected.
	const growth, always = 2, 64 << 10
	if more := growth*(k.partial.keys.Size()+k.partial.states.size()) - always - k.reserved; more > 0 {
		if k.reserved+more > o.env.Memory.Limit()/2/int64(o.env.Workers) || !o.env.Memory.Reserve(more) {
			return o.spill(w, k)
		}
		k.reserved += more
	}
	return nil
}

func (k *hashWorker) accumulate(t *table, keys []string, n int, sel []int32) {
	k.ids = batch.Sized(k.ids, n)
	t.keys.Insert(&k.probe, keys, sel, k.ids)
	t.states.add(step{sel: sel, ids: k.ids, fresh: k.probe.Fresh, ordinals: k.ordinals}, k.inputs)
}

// export fills k.parts and k.keys with some of a table's groups.
func (k *hashWorker) export(t *table, ids []int32) {
	k.arena.Reset()
	t.states.export(k.parts, ids, &k.arena)
	k.keys = batch.Sized(k.keys, len(ids))
	for i, id := range ids {
		k.keys[i] = t.keys.Key(id)
	}
}

// spill moves a worker's groups to the sorter.
func (o *hashOperator) spill(w *components.Worker, k *hashWorker) error {
	o.spilled.Store(true)
	for ids := range slices.Chunk(batch.All(k.partial.keys.Len()), o.env.BatchSize) {
		k.export(&k.partial, ids)
		if err := o.sorter.Add(w, k.parts.N, k.parts.Sel, []raw.Piece{{Cells: k.keys}}, k.packer.Pieces(k.parts)); err != nil {
			return err
		}
	}
	k.partial.reset()
	return nil
}

// combine adds parts of groups, whose keys are in k.keys.
func (k *hashWorker) combine(parts *batch.Batch) {
	for i := range k.inputs {
		values, s := parts.Fields[2*i], &k.feeder.scratch[i]
		if k.inputs[i] = (input{values: values, extra: parts.Fields[2*i+1]}); values.Marked {
			s.counts = batch.Sized(s.counts, parts.N)
			for row := range s.counts {
				s.counts[row] = values.Marks[row] == batch.Present
			}
			k.inputs[i].counts = s.counts
		}
	}
	k.accumulate(&k.combined, k.keys, parts.N, parts.Sel)
}

func (o *hashOperator) Drain() (components.Source, error) {
	loaded, most := o.workers.All(), 0
	for _, k := range loaded {
		most = max(most, k.partial.keys.Len())
	}
	// Each part's table should fit in the cache.
	const groupsPerPart = 16 << 10
	width := bits.Len(uint(most / groupsPerPart))
	if o.spilled.Load() || o.repeatable && width > 0 {
		return o.drainSorted(loaded)
	}
	return components.Numbers(1<<width, func(w *components.Worker, part int) error {
		k := o.workers.Get(w)
		k.combined.reset()
		for _, from := range loaded {
			k.numbers = from.partial.keys.Part(k.numbers[:0], part, width)
			for ids := range slices.Chunk(k.numbers, o.env.BatchSize) {
				k.export(&from.partial, ids)
				k.combine(k.parts)
			}
		}
		k.numbers = append(k.numbers[:0], batch.All(k.combined.keys.Len())...)
		if width == 0 {
			// A small result costs little to put in key order, which is also the repeatable one.
			slices.SortFunc(k.numbers, func(a, b int32) int { return strings.Compare(k.combined.keys.Key(a), k.combined.keys.Key(b)) })
		}
		return k.emitStates(w, k.combined.states, k.numbers)
	}), nil
}

func (o *hashOperator) drainSorted(loaded []*hashWorker) (components.Source, error) {
	err := o.env.Parallel(components.Numbers(len(loaded), func(w *components.Worker, i int) error {
		defer o.release(loaded[i])
		return o.spill(w, loaded[i])
	}))
	if err != nil {
		return nil, err
	}
	groupSize := func(key string) int { return len(key) - entry.OrdinalSize }
	return o.sorter.Sorted(groupSize, func(w *components.Worker, entries []string, last bool) error {
		k := o.workers.Get(w)
		err := extsort.Batches(o.env, entries, func(entries []string, sel []int32, _ bool) error {
			k.keys, k.rows = batch.Sized(k.keys, len(entries)), entry.Payloads(k.rows, entries)
			for i, e := range entries {
				k.keys[i] = entry.Key(e)[:groupSize(entry.Key(e))]
			}
			k.combine(k.unpacker.Unpack(k.rows, sel))
			return nil
		})
		if err != nil || !last {
			return err
		}
		defer k.combined.reset()
		return k.emitStates(w, k.combined.states, batch.All(k.combined.keys.Len()))
	})
}

func (o *hashOperator) release(k *hashWorker) {
	o.env.Memory.Release(k.reserved)
	k.partial, k.reserved = table{}, 0
}

func (o *hashOperator) Close() error {
	for _, k := range o.workers.All() {
		o.release(k)
	}
	return o.sorter.Close()
}
