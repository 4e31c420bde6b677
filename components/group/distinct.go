package group

import (
	"github.com/weir/weir/components/internal/hashtable"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
)

// distinct counts the different values in each group, as keys tell them apart.
type distinct struct {
	counter
	seen    hashtable.Table
	probe   hashtable.Probe
	encoder *key.Encoder
	pair    *batch.Column // group and value
	ids     []int32
}

func newDistinct(t *dml.Type) *distinct {
	pair := &dml.Type{Kind: dml.Record, Fields: []*dml.Field{{Name: "group", Type: dml.Int64}, {Name: "value", Type: t}}}
	return &distinct{counter: counter{batch.NewColumn(dml.Int64)}, pair: batch.NewColumn(pair), encoder: key.NewEncoder(key.Fields(pair, 0, 1))}
}

func (d *distinct) reset() {
	d.counter.reset()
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
	d.pair.Fields[1], d.ids = u.values, batch.Sized(d.ids, n)
	keys, _ := d.encoder.Encode(d.pair, n, u.sel)
	d.seen.Insert(&d.probe, keys, u.sel, d.ids)
	d.counter.add(&update{groups: u.groups, sel: d.probe.Fresh, ids: u.ids})
}

func (d *distinct) running(*update, []int32, *batch.Column) bool { return false }
