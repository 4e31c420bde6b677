package group

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/hashtable"
	"github.com/weir/weir/components/internal/spill"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/dml/raw"
)

// distinct counts the different values in each group, as keys tell them apart.
//
// In a rollup, values that a full table lacks are dealt to buckets on disk.
// When the groups end, each bucket is counted by itself in the same way.
type distinct struct {
	counter
	seen    hashtable.Table
	probe   hashtable.Probe
	encoder *key.Encoder
	pair    *batch.Column // group and value
	ids     []int32

	// env is nil in a scan, which needs the count after every record and so cannot put any off.
	env    *components.Env
	room   int64
	waited *buckets
	err    error
}

func newDistinct(t *dml.Type) *distinct {
	pair := &dml.Type{Kind: dml.Record, Fields: []*dml.Field{{Name: "group", Type: dml.Int64}, {Name: "value", Type: t}}}
	return &distinct{counter: counter{batch.NewColumn(dml.Int64)}, pair: batch.NewColumn(pair), encoder: key.NewEncoder(key.Fields(pair, 0, 1))}
}

func (d *distinct) reset() {
	d.counter.reset()
	d.forget()
}

func (d *distinct) forget() {
	// Clearing a table costs as much as it once held.
	const worthKeeping = 1 << 14
	if d.seen.Len() > worthKeeping {
		d.seen = hashtable.Table{}
	}
	d.seen.Reset()
}

func (d *distinct) add(u *update) {
	n, group := len(u.ids), d.pair.Fields[0]
	group.Reset(n)
	for _, row := range u.sel {
		group.Ints[row] = int64(u.ids[row])
	}
	d.pair.Fields[1] = u.values
	d.counts.Grow(u.groups)
	keys, _ := d.encoder.Encode(d.pair, n, u.sel)
	d.count(keys, u.sel, u.ids)
}

func (d *distinct) count(keys []string, sel, groups []int32) {
	d.ids = batch.Sized(d.ids, len(groups))
	if d.env == nil || d.seen.Len() == 0 || d.seen.Size() < d.room {
		d.seen.Insert(&d.probe, keys, sel, d.ids)
		for _, row := range d.probe.Fresh {
			d.counts.Ints[groups[row]]++
		}
		return
	}
	if d.waited == nil {
		d.waited = &buckets{file: spill.File{Env: d.env}, seed: maphash.MakeSeed()}
	}
	d.seen.Find(&d.probe, keys, sel, d.ids)
	for _, row := range sel {
		if d.ids[row] < 0 && d.err == nil {
			d.err = d.waited.add(keys[row], groups[row])
		}
	}
}

// settle counts the values that were put off. No more can be added until the next reset.
func (d *distinct) settle() error {
	waited := d.waited
	if d.waited = nil; waited == nil {
		return d.err
	}
	for i := 0; i < len(waited.all) && d.err == nil; i++ {
		d.forget()
		d.err = cmp.Or(waited.each(i, d.count), d.settle(), d.env.Context.Err())
	}
	return cmp.Or(d.err, waited.file.Close())
}

func (d *distinct) running(*update, []int32, *batch.Column) bool { return false }

// buckets holds keys with their groups, so that equal keys share a bucket.
type buckets struct {
	file spill.File
	seed maphash.Seed
	all  [64]struct {
		pending []byte
		written []span
	}
}

func (b *buckets) add(key string, group int32) error {
	const blockSize = 8 << 10
	to := &b.all[maphash.String(b.seed, key)%uint64(len(b.all))]
	to.pending = append(binary.LittleEndian.AppendUint64(to.pending, uint64(len(key))<<32|uint64(group)), key...)
	if len(to.pending) < blockSize {
		return nil
	}
	block, offset := to.pending, b.file.Claim(int64(len(to.pending)))
	to.pending, to.written = block[:0], append(to.written, span{int(offset), int(offset) + len(block)})
	return b.file.Write(block, offset)
}

// each hands a bucket's keys to take, a block at a time.
func (b *buckets) each(bucket int, take func(keys []string, sel, groups []int32)) error {
	var keys []string
	var groups []int32
	for block, written := b.all[bucket].pending, b.all[bucket].written; ; written = written[1:] {
		keys, groups = keys[:0], groups[:0]
		for rest := block; len(rest) > 0; {
			header := binary.LittleEndian.Uint64(rest)
			end := 8 + header>>32
			keys, groups, rest = append(keys, raw.String(rest[8:end])), append(groups, int32(header)), rest[end:]
		}
		if take(keys, batch.All(len(keys)), groups); len(written) == 0 {
			return nil
		}
		block = batch.Sized(block, written[0].end-written[0].start)
		if err := b.file.Read(block, int64(written[0].start)); err != nil {
			return err
		}
	}
}

// spillDistinct keeps the tables of distinct values within one worker's share of the budget.
func (s *states) spillDistinct(env *components.Env) {
	for _, a := range s.accumulators {
		if d, ok := a.(*distinct); ok {
			s.spilling = append(s.spilling, d)
		}
	}
	// A table may double in the step that fills it.
	const growth, least = 2, 4 << 10
	for _, d := range s.spilling {
		d.env, d.room = env, max(least, env.Share/int64(growth*env.Workers*len(s.spilling)))
	}
}

func (s *states) settleDistinct() error {
	for _, d := range s.spilling {
		if err := d.settle(); err != nil {
			return err
		}
	}
	return nil
}
