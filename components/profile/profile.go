// Package profile holds the components behind `weir profile`. They count every
// distinct value of every field exactly, spilling if they must, and all the
// other figures come from those counts.
package profile

import (
	"math"
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// field is a scalar, or the length of a vector.
type field struct {
	name string
	typ  *dml.Type
	// path locates it in the record, or in the element of the nearest vector.
	path     []int
	number   int
	inVector bool
	elements []*field
	bins     bins
}

// The tallies of each field.
const (
	valueTally = iota
	patternTally
	invalidTally
	talliesPerField
)

// Profile is a component that describes the records on its port named in.
type Profile struct {
	components.Streaming
	record      *dml.Type
	top         int
	outer, all  []*field
	env         *components.Env
	shards      *shards
	workers     *components.PerWorker[worker]
	mostInTable int
}

// New returns a profile that keeps the given number of commonest values.
func New(record *dml.Type, top int) *Profile {
	p := &Profile{record: record, top: top}
	p.outer = p.fieldsOf(record, field{})
	return p
}

func (p *Profile) fieldsOf(t *dml.Type, at field) (fields []*field) {
	if t.Kind != dml.Record {
		at.typ, at.number = t, len(p.all)
		if p.all = append(p.all, &at); t.Kind == dml.Vector {
			at.elements = p.fieldsOf(t.Elem, field{name: at.name + "[]", inVector: true})
		}
		return []*field{&at}
	}
	if at.name != "" {
		at.name += "."
	}
	for i, f := range t.Fields {
		if !f.IsNewline() {
			fields = append(fields, p.fieldsOf(f.Type, field{name: at.name + f.Name, path: append(slices.Clone(at.path), i), inVector: at.inVector})...)
		}
	}
	return fields
}

// Plan asks for every field.
func (p *Profile) Plan(components.Demands) components.Plan {
	return components.Plan{Inputs: components.Demands{"in": {Need: batch.NeedAll(p.record, batch.Value)}}, Holds: []string{"in"}, Stores: true}
}

type worker struct {
	room
	encoder
	records  int64
	fields   []fieldState
	total    counter
	patterns []byte
}

// fieldState is what one worker knows of a field.
type fieldState struct {
	counters [talliesPerField]counter
	// held is roughly the bytes of the values counted since they were last dealt out.
	held        int
	nulls       int64
	least, most float64
	summary     summary
}

// Start implements components.Component.
func (p *Profile) Start(env *components.Env) (components.Operator, error) {
	p.env, p.shards, p.mostInTable = env, newShards(env), tableLimit(env, len(p.all))
	p.workers = components.NewPerWorker(env, func() *worker {
		return &worker{fields: slices.Repeat([]fieldState{{least: math.Inf(1), most: math.Inf(-1)}}, len(p.all))}
	})
	return p, nil
}

// bytesPerValue is about what a table spends on a value, besides its own bytes.
const bytesPerValue = 48

// tableLimit returns the bytes at which one of a worker's tables is dealt out.
func tableLimit(env *components.Env, tables int) int {
	const least, most = 16 << 10, 1 << 20
	return int(min(most, max(least, env.Share/int64(2*env.Workers*max(1, tables)))))
}

// addAndWeigh counts values, and returns the bytes that the new ones take.
func (c *counter) addAndWeigh(r *room, values []string) (bytes int) {
	if len(values) == 0 {
		return 0
	}
	c.add(r, values, nil)
	for _, i := range r.probe.Fresh {
		bytes += bytesPerValue + len(values[i])
	}
	return bytes
}

// Push counts a batch.
func (p *Profile) Push(w *components.Worker, _ string, b *batch.Batch) error {
	k := p.workers.Get(w)
	k.records += int64(len(b.Sel))
	return p.count(k, p.outer, b.Column, b.Sel)
}

func (p *Profile) count(k *worker, fields []*field, record *batch.Column, rows []int32) error {
	for _, f := range fields {
		c, state := record, &k.fields[f.number]
		for _, i := range f.path {
			c = c.Fields[i]
		}
		state.nulls += k.encode(c, rows)
		state.held += state.counters[valueTally].addAndWeigh(&k.room, k.values) + state.counters[invalidTally].addAndWeigh(&k.room, k.invalid)
		if state.held > p.mostInTable {
			if err := p.deal(k, f); err != nil {
				return err
			}
		}
		if f.elements != nil {
			if err := p.countElements(k, f, c, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// countElements takes together the vectors that lie in one column.
func (p *Profile) countElements(k *worker, f *field, c *batch.Column, rows []int32) error {
	var elems *batch.Column
	var gathered []int32
	for _, row := range c.Present(nil, rows) {
		v := c.Vectors[row]
		if v.Len == 0 {
			continue
		}
		if elems != nil && (v.Elems != elems || len(gathered) >= p.env.BatchSize) {
			if err := p.count(k, f.elements, elems, gathered); err != nil {
				return err
			}
			gathered = gathered[:0]
		}
		elems, gathered = v.Elems, append(gathered, v.Rows()...)
	}
	if elems == nil {
		return nil
	}
	return p.count(k, f.elements, elems, gathered)
}

// deal empties a field's tables. Its range and patterns are found here, once for each distinct value.
func (p *Profile) deal(k *worker, f *field) error {
	state := &k.fields[f.number]
	values := &state.counters[valueTally]
	k.keys, k.patterns, state.held = k.keys[:0], k.patterns[:0], 0
	for id := range int32(values.Len()) {
		value := values.Key(id)
		if x := measure(f.typ, value); x-x == 0 {
			state.least, state.most = min(state.least, x), max(state.most, x)
		}
		if f.typ.Kind == dml.String {
			start := len(k.patterns)
			k.patterns = appendPattern(k.patterns, value)
			k.keys = append(k.keys, raw.String(k.patterns[start:]))
		}
	}
	state.counters[patternTally].add(&k.room, k.keys, values.counts)
	for tally := range state.counters {
		if err := p.shards.deal(&k.room, f.number*talliesPerField+tally, &state.counters[tally]); err != nil {
			return err
		}
	}
	return nil
}

// Drain adds up the shards.
func (p *Profile) Drain() (components.Source, error) {
	workers := p.workers.All()
	err := p.env.Parallel(components.Numbers(len(workers), func(_ *components.Worker, i int) error {
		for _, f := range p.all {
			if err := p.deal(workers[i], f); err != nil {
				return err
			}
			workers[i].fields[f.number].counters = [talliesPerField]counter{}
		}
		return nil
	}))
	if err != nil {
		return nil, err
	}
	for i, f := range p.all {
		least, most := math.Inf(1), math.Inf(-1)
		for _, k := range workers {
			least, most = min(least, k.fields[i].least), max(most, k.fields[i].most)
		}
		f.bins = newBins(f.typ, least, most)
	}
	return nil, p.env.Parallel(components.Numbers(shardCount, func(w *components.Worker, shard int) error {
		k := p.workers.Get(w)
		return p.shards.total(&k.room, &k.total, shard, func(tally int, c *counter) {
			number := tally / talliesPerField
			k.fields[number].summary.take(p.all[number], tally%talliesPerField, c, p.top)
		})
	}))
}

// Close frees the shards.
func (p *Profile) Close() error { return p.shards.close() }
