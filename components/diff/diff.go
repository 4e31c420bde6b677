// Package diff holds the component behind `weir diff`: it matches two flows by
// key, compares them field by field, and counts and lists what differs.
package diff

import (
	"errors"
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/match"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/dml/syntax"
)

// Options say what counts as a difference.
type Options struct {
	// Ignore holds the dotted names of fields and subrecords.
	Ignore     []string
	Tolerances []Tolerance
	// Limit is the most records to list.
	Limit int
}

// Step is one way to match records.
type Step string

// A comparison is either Unique alone, or Identical followed by InOrder.
const (
	// Unique needs no sort, and fails with ErrRepeatedKey.
	Unique Step = "match_unique"
	// Identical matches the records of a key that are the same, and passes the others on.
	Identical Step = "match_identical"
	// InOrder matches the records of a key by their rank.
	InOrder Step = "match_in_order"
)

// ErrRepeatedKey says that both sides have a key, and one has it more than once.
var ErrRepeatedKey = errors.New("a key is repeated")

// Ports names the inputs of each step, and the outputs of Identical.
var Ports = []string{"a", "b"}

// Comparison gathers the results of one run.
type Comparison struct {
	Options
	fields  []*field
	only    [2][]string
	workers []*components.PerWorker[worker]
}

// Descriptor returns the component for a step. Its settings are key and key_b.
func (c *Comparison) Descriptor(step Step) *components.Descriptor {
	d := &components.Descriptor{
		Kind: string(step), Settings: []components.Setting{{Name: "key"}, {Name: "key_b"}},
		Inputs: []components.Port{{Name: Ports[0]}, {Name: Ports[1]}},
		Bind:   func(b *components.Binding) components.Component { return c.bind(b, step) },
	}
	if step == Identical {
		d.Outputs = d.Inputs
	}
	return d
}

type matcher struct {
	match.Spec
	*Comparison
	step Step
	// keys are the user's, which Identical widens for the match.
	keys    [2]*key.Key
	env     *components.Env
	workers *components.PerWorker[worker]
}

func (c *Comparison) bind(b *components.Binding, step Step) components.Component {
	m := &matcher{Comparison: c, step: step, Spec: match.Spec{MatchNulls: true, Paired: step != Unique, Repeatable: step != Unique}}
	if !m.Bind(b, Ports, []string{"key", "key_b"}) {
		return nil
	}
	m.keys = [2]*key.Key{m.Inputs[0].Key, m.Inputs[1].Key}
	p := pairing{Options: &c.Options, keys: m.keys}
	c.fields = p.pairRecords(m.Inputs[0].Flow.Type, m.Inputs[1].Flow.Type)
	c.only, b.Faults = p.only, append(b.Faults, p.faults...)
	m.Repeated = func(int, *key.Key, *batch.Batch, int32) error { return ErrRepeatedKey }
	for side := range m.Inputs {
		in := &m.Inputs[side]
		for _, f := range c.fields {
			in.Need = in.Need.With(f.parts[side].Path[0], batch.Value)
		}
		if in.Need = batch.Union(in.Need, in.Key.Need()); step == Identical {
			in.Key = in.Key.Then(c.valuesKey(side))
			b.Outputs[in.Port] = components.Flow{Type: in.Flow.Type, Bytes: in.Flow.Bytes}
		}
	}
	return m
}

// valuesKey returns the compared fields as a key, less any that the two sides would encode differently.
func (c *Comparison) valuesKey(side int) *key.Key {
	k := &key.Key{Syntax: &syntax.Key{}}
	for _, f := range c.fields {
		if key.Comparable(f.parts[0].Type, f.parts[1].Type) {
			k.Parts, k.Syntax.Parts = append(k.Parts, f.parts[side]), append(k.Syntax.Parts, &syntax.KeyPart{Path: f.names[side]})
		}
	}
	return k
}

func (m *matcher) Plan(components.Demands) components.Plan { return m.Spec.Plan() }

type worker struct {
	counts   Counts
	byField  [][different + 1]int64
	listed   listing
	encoders [2]*key.Encoder

	verdicts                []verdict // by row
	both, suspects, changed []int32
	alone                   [2][]int32
}

func (m *matcher) Start(env *components.Env) (components.Operator, error) {
	m.env, m.workers = env, components.NewPerWorker(env, func() *worker {
		return &worker{
			byField: make([][different + 1]int64, len(m.fields)), listed: listing{limit: m.Limit},
			encoders: [2]*key.Encoder{key.NewEncoder(m.keys[0]), key.NewEncoder(m.keys[1])},
		}
	})
	m.Comparison.workers = append(m.Comparison.workers, m.workers)
	return m.Spec.Start(env, m), nil
}

// Unused is never called, since neither input is required.
func (*matcher) Unused(*components.Worker, int, *batch.Batch) error { return nil }

func (m *matcher) Matched(w *components.Worker, inputs []*batch.Batch) error {
	k, a, b := m.workers.Get(w), inputs[0], inputs[1]
	k.both, k.alone[0], k.alone[1] = k.both[:0], k.alone[0][:0], k.alone[1][:0]
	for _, row := range a.Sel {
		switch {
		case b.IsNull(row):
			k.alone[0] = append(k.alone[0], row)
		case a.IsNull(row):
			k.alone[1] = append(k.alone[1], row)
		default:
			k.both = append(k.both, row)
		}
	}
	if len(k.both) > 0 {
		m.compare(k, a, b)
	}
	for side, in := range inputs {
		k.counts.NullKeys[side] += m.nullKeys(side, in, k.both)
		if m.step == Identical {
			if err := m.env.Out(Ports[side]).PushRows(w, in, k.alone[side]); err != nil {
				return err
			}
			continue
		}
		k.counts.NullKeys[side] += m.nullKeys(side, in, k.alone[side])
		k.counts.Only[side] += int64(len(k.alone[side]))
		m.list(k, side, in, k.alone[side], func(row int32) Difference {
			return Difference{Kind: [2]Kind{OnlyInA, OnlyInB}[side]}
		})
	}
	return nil
}

func (m *matcher) nullKeys(side int, b *batch.Batch, rows []int32) (count int64) {
	if len(rows) == 0 || !m.keys[side].MayHaveNulls(b) {
		return 0
	}
	for _, row := range rows {
		if m.keys[side].HasNull(b, row) {
			count++
		}
	}
	return count
}

// compare judges the rows that both sides have, a field at a time.
func (m *matcher) compare(k *worker, a, b *batch.Batch) {
	k.verdicts = batch.Sized(k.verdicts, a.N)
	clear(k.verdicts)
	for i, f := range m.fields {
		as, bs := f.columns(a.Column, b.Column)
		k.suspects = suspects(k.suspects[:0], as, bs, k.both)
		for _, row := range k.suspects {
			v := f.compare(as, row, bs, row)
			k.byField[i][v]++
			k.verdicts[row] = max(k.verdicts[row], v)
		}
	}
	k.changed = k.changed[:0]
	for _, row := range k.both {
		switch k.verdicts[row] {
		case different:
			k.changed = append(k.changed, row)
		case tolerated:
			k.counts.Tolerated++
		}
	}
	k.counts.Changed += int64(len(k.changed))
	k.counts.Same += int64(len(k.both) - len(k.changed))
	m.list(k, 0, a, k.changed, func(row int32) Difference {
		d := Difference{Kind: Changed}
		for _, f := range m.fields {
			if as, bs := f.columns(a.Column, b.Column); f.compare(as, row, bs, row) == different {
				d.Fields = append(d.Fields, Change{f.name, valueAt(as, row), valueAt(bs, row)})
			}
		}
		return d
	})
}

// list describes those of the rows whose keys may be among the lowest.
func (m *matcher) list(k *worker, side int, b *batch.Batch, rows []int32, describe func(row int32) Difference) {
	if len(rows) == 0 || m.Limit == 0 {
		return
	}
	keys, _ := k.encoders[side].Encode(b.Column, b.N, rows) // the match has refused invalid keys
	for _, row := range rows {
		if !k.listed.wants(keys[row]) {
			continue
		}
		d := describe(row)
		for i, part := range m.keys[side].Parts {
			d.Key = append(d.Key, Named{m.keys[0].Name(i), valueAt(part.Column(b), row)})
		}
		if d.Kind != Changed {
			d.Record = m.record(side, b, row)
		}
		k.listed.add(keys[row], d)
	}
}

// record returns a side's compared fields.
func (m *matcher) record(side int, b *batch.Batch, row int32) Record {
	record := slices.Grow(Record(nil), len(m.fields))
	for _, f := range m.fields {
		record = append(record, Named{f.name, valueAt(f.parts[side].Column(b), row)})
	}
	return record
}
