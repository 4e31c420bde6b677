package profile

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/dml/syntax"
)

// mostPairs bounds the pairs of fields that are tried as keys.
const mostPairs = 32

// ErrNoKey ends a search once every pair has been seen to repeat.
var ErrNoKey = errors.New("no pair of fields is a key")

// KeySearch is a component that finds which of some pairs of fields identify the records.
type KeySearch struct {
	components.Streaming
	pairs   []*pair
	left    atomic.Int64
	env     *components.Env
	shards  *shards
	workers *components.PerWorker[searchWorker]
}

type pair struct {
	key     *key.Key
	repeats atomic.Bool
}

// SearchPairs returns the search that a report calls for, or nil if it has a key or no pair could be one.
func (p *Profile) SearchPairs(r *Report) *KeySearch {
	if len(r.Keys) > 0 || r.Records < 2 {
		return nil
	}
	s := &KeySearch{}
	var usable []*field
	for _, f := range p.all {
		isAmount := f.typ.Kind == dml.Real || f.typ.Kind == dml.Decimal && f.typ.Scale > 0
		if !r.isComplete(f) || isAmount {
			continue
		}
		for _, first := range usable {
			if float64(r.Fields[first.number].Distinct)*float64(r.Fields[f.number].Distinct) < float64(r.Records) {
				continue
			}
			if len(s.pairs) == mostPairs {
				r.PairsNotTried++
				continue
			}
			s.pairs = append(s.pairs, &pair{key: keyOf(first, f)})
		}
		usable = append(usable, f)
	}
	if s.left.Store(int64(len(s.pairs))); s.pairs == nil {
		return nil
	}
	return s
}

func keyOf(fields ...*field) *key.Key {
	k := &key.Key{Syntax: &syntax.Key{}}
	for _, f := range fields {
		k.Parts = append(k.Parts, key.Part{Path: f.path, Type: f.typ})
		k.Syntax.Parts = append(k.Syntax.Parts, &syntax.KeyPart{Path: strings.Split(f.name, ".")})
	}
	return k
}

// Plan asks for the fields of the pairs.
func (s *KeySearch) Plan(components.Demands) components.Plan {
	var need batch.Need
	for _, p := range s.pairs {
		need = batch.Union(need, p.key.Need())
	}
	return components.Plan{Inputs: components.Demands{"in": {Need: need}}, Holds: []string{"in"}, Stores: true}
}

type searchWorker struct {
	room
	encoders []*key.Encoder
	counters []counter
	held     []int
	total    counter
}

// Start implements components.Component.
func (s *KeySearch) Start(env *components.Env) (components.Operator, error) {
	s.env, s.shards = env, newShards(env)
	s.workers = components.NewPerWorker(env, func() *searchWorker {
		k := &searchWorker{counters: make([]counter, len(s.pairs)), held: make([]int, len(s.pairs))}
		for _, p := range s.pairs {
			k.encoders = append(k.encoders, key.NewEncoder(p.key))
		}
		return k
	})
	return s, nil
}

// Push counts the pairs that have yet to repeat.
func (s *KeySearch) Push(w *components.Worker, _ string, b *batch.Batch) error {
	k := s.workers.Get(w)
	for i, p := range s.pairs {
		if p.repeats.Load() {
			continue
		}
		encoded, _ := k.encoders[i].Keys(b) // the profile found no invalid value in these fields
		k.keys = k.keys[:0]
		for _, row := range b.Sel {
			k.keys = append(k.keys, encoded[row])
		}
		k.held[i] += k.counters[i].addAndWeigh(&k.room, k.keys)
		if len(k.probe.Fresh) < len(b.Sel) {
			if !p.repeats.Swap(true) && s.left.Add(-1) == 0 {
				return ErrNoKey
			}
		} else if k.held[i] > tableLimit(s.env, len(s.pairs)) {
			k.held[i] = 0
			if err := s.shards.deal(&k.room, i, &k.counters[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// Drain looks for the repeats that lay far apart.
func (s *KeySearch) Drain() (components.Source, error) {
	for _, k := range s.workers.All() {
		for i := range s.pairs {
			if err := s.shards.deal(&k.room, i, &k.counters[i]); err != nil {
				return nil, err
			}
		}
	}
	return nil, s.env.Parallel(components.Numbers(shardCount, func(w *components.Worker, shard int) error {
		k := s.workers.Get(w)
		return s.shards.total(&k.room, &k.total, shard, func(i int, c *counter) {
			if slices.ContainsFunc(c.counts, func(count int64) bool { return count > 1 }) {
				s.pairs[i].repeats.Store(true)
			}
		})
	}))
}

// Close frees the shards.
func (s *KeySearch) Close() error { return s.shards.close() }

// Keys lists the pairs that never repeated.
func (s *KeySearch) Keys() (keys [][]string) {
	for _, p := range s.pairs {
		if !p.repeats.Load() {
			keys = append(keys, []string{p.key.Name(0), p.key.Name(1)})
		}
	}
	return keys
}
