package rowtable

import (
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/entry"
	"github.com/weir/weir/components/internal/spill"
)

// group stands in for the index of a table that holds one key. Each input's
// records follow one another, so nothing is kept for a single record.
type group struct {
	// starts holds the number of each chunk's first record, and ends the one after each input's last.
	starts, ends []int32
}

// BuildSorted is Build for a store whose entries are in key order. However
// many records one key has, they then take next to no memory.
func (t *Table) BuildSorted(env *components.Env, inputs int, store *spill.Store) error {
	if err := t.Build(env, inputs, 0); err != nil {
		return err
	}
	if store.Spilled() {
		if oneKey, err := t.buildGroup(env, store); oneKey || err != nil {
			return err
		}
	}
	return t.Build(env, inputs, 0, store)
}

// buildGroup fills an empty table, and gives up at a second key.
func (t *Table) buildGroup(env *components.Env, store *spill.Store) (oneKey bool, err error) {
	g, record := &group{ends: make([]int32, len(t.First))}, int32(0)
	for _, c := range store.Chunks() {
		data, err := store.Read(c, 0, c.Size, &t.buffer)
		if err = errors.Join(err, env.Context.Err()); err != nil {
			return false, err
		}
		if t.insertKeys(data); t.Keys.Len() > 1 {
			return false, nil
		}
		if len(t.entries) > math.MaxInt32-int(record) {
			return false, errors.New("more than 2,147,483,647 records have one key")
		}
		t.chunks, g.starts = append(t.chunks, chunk{c, store}), append(g.starts, record)
		for _, e := range t.entries {
			input := Tag(entry.Key(e)) &^ Lone
			if t.Repeats[input] = t.First[input][0] >= 0; !t.Repeats[input] {
				t.First[input][0] = record
			}
			record++
			g.ends[input] = record
		}
	}
	t.group = g
	return true, nil
}

// Next returns the following record of the same key and input, in input order, or -1.
func (t *Table) Next(record int32) int32 {
	if t.group == nil {
		return t.next[record]
	}
	return t.group.next(record)
}

func (g *group) next(record int32) int32 {
	if slices.Contains(g.ends, record+1) {
		return -1
	}
	return record + 1
}

// page is a chunk of a group that a reader has at hand.
type page struct {
	group   *group
	first   int32
	entries []string
	buffer  []byte
}

func (p *page) holds(g *group, record int32) bool {
	return p.group == g && record >= p.first && int(record-p.first) < len(p.entries)
}

// fromGroup keeps two pages, since a few records that are read again and again may lie across two chunks.
func (r *Reader) fromGroup(t *Table, record int32) (string, error) {
	g, p := t.group, &r.pages[0]
	if !p.holds(g, record) {
		r.pages[0], r.pages[1] = r.pages[1], r.pages[0]
	}
	if !p.holds(g, record) {
		number := sort.Search(len(g.starts), func(i int) bool { return g.starts[i] > record }) - 1
		c := t.chunks[number]
		data, err := c.store.Read(c.Chunk, 0, c.Size, &p.buffer)
		if err != nil {
			return "", err
		}
		p.group, p.first = g, g.starts[number]
		p.entries, _ = entry.Split(p.entries[:0], data)
	}
	return r.arena.Clone(p.entries[record-p.first]), nil
}
