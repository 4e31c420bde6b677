// Package rowtable indexes stored records by key, for joins and lookups. The
// records of several inputs can share one index, and may lie in memory or on disk.
package rowtable

import (
	"errors"
	"math"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/entry"
	"github.com/weir/weir/components/internal/hashtable"
	"github.com/weir/weir/components/internal/spill"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// An entry's key ends in a tag and its ordinal. The tag holds the input's
// number, and Lone if the record is to match no other, as one with a NULL key.
const (
	Lone       = 0x80
	suffixSize = 1 + entry.OrdinalSize
)

// BytesPerRecord is about what the index takes for each record.
const BytesPerRecord = 56

// Tag returns the tag in an entry's key.
func Tag(key string) byte { return key[len(key)-suffixSize] }

// Shared returns the length of the part of an entry's key that matching records share.
func Shared(key string) int {
	if Tag(key)&Lone != 0 {
		return len(key)
	}
	return len(key) - suffixSize
}

// Table numbers keys and records. A record's number is also called a match.
type Table struct {
	Keys hashtable.Table
	// First holds, by input and key, the first record or -1. Next gives the rest.
	First [][]int32
	// Repeats says, by input, whether any key has several records.
	Repeats []bool

	counts []int // of records, by input
	chunks []chunk
	places []place
	next   []int32
	group  *group // if set, in place of those two

	last    [][]int32
	probe   hashtable.Probe
	entries []string
	keys    []string
	ids     []int32
	buffer  []byte
}

type chunk struct {
	spill.Chunk
	store *spill.Store
}

// place is where a record's entry lies.
type place struct{ chunk, offset uint32 }

// Build indexes the entries in the stores, replacing what the table held.
// Records, if not 0, is the number of entries to expect.
func (t *Table) Build(env *components.Env, inputs, records int, stores ...*spill.Store) error {
	if records > math.MaxInt32/2 {
		return errors.New("more than 1,073,741,823 records to hold by key")
	}
	t.counts, t.group = make([]int, inputs), nil
	t.Keys.Reset()
	t.Keys.Reserve(records)
	t.First, t.last, t.Repeats = batch.Sized(t.First, inputs), batch.Sized(t.last, inputs), make([]bool, inputs)
	for i := range t.First {
		t.First[i], t.last[i] = batch.Sized(t.First[i], records)[:0], t.last[i][:0]
	}
	t.chunks, t.places, t.next = t.chunks[:0], batch.Sized(t.places, records)[:0], batch.Sized(t.next, records)[:0]
	for _, store := range stores {
		for _, c := range store.Chunks() {
			data, err := store.Read(c, 0, c.Size, &t.buffer)
			if err = errors.Join(err, env.Context.Err()); err != nil {
				return err
			}
			t.add(data)
			t.chunks = append(t.chunks, chunk{c, store})
		}
	}
	return nil
}

// insertKeys splits a chunk into t.entries, and numbers their keys in t.ids.
func (t *Table) insertKeys(data string) {
	t.entries, _ = entry.Split(t.entries[:0], data)
	n := len(t.entries)
	t.keys, t.ids = batch.Sized(t.keys, n), batch.Sized(t.ids, n)
	for i, e := range t.entries {
		key := entry.Key(e)
		t.keys[i] = key[:Shared(key)]
	}
	t.Keys.Insert(&t.probe, t.keys, batch.All(n), t.ids)
	for i := range t.First {
		for range t.probe.Fresh {
			t.First[i] = append(t.First[i], -1)
		}
	}
}

func (t *Table) add(data string) {
	t.insertKeys(data)
	offset := 0
	for i, e := range t.entries {
		input, id, record := Tag(entry.Key(e))&^Lone, t.ids[i], int32(len(t.places))
		if first := t.First[input]; first[id] < 0 {
			first[id] = record
		} else {
			t.chain(input, id, record)
		}
		t.counts[input]++
		t.places, t.next = append(t.places, place{uint32(len(t.chunks)), uint32(offset)}), append(t.next, -1)
		offset += len(e)
	}
}

// chain adds a further record to a key. The table of last records is made only for inputs whose keys repeat.
func (t *Table) chain(input byte, id, record int32) {
	known := len(t.last[input])
	last := batch.Sized(t.last[input], len(t.First[input]))
	clear(last[known:])
	t.next[max(last[id], t.First[input][id])] = record
	last[id], t.last[input], t.Repeats[input] = record, last, true
}

// Firsts sets first[row] to an input's first record of the key ids[row], or to -1.
func (t *Table) Firsts(input int, sel, ids, first []int32) {
	// With one record for each key, the two have the same numbers.
	heads := t.First[input]
	alike := t.counts[input] == len(t.next) && len(t.next) == len(heads)
	if !alike {
		raw.Prefetch(heads, ids, sel)
	}
	for _, row := range sel {
		if first[row] = ids[row]; !alike && ids[row] >= 0 {
			first[row] = heads[ids[row]]
		}
	}
}

// Reader fetches records for one worker.
type Reader struct {
	// Found lists the rows that had a match in the last Entries call, and Missing the others.
	Found, Missing []int32
	cells          []string
	arena          batch.Arena
	buffer         []byte
	pages          [2]page
}

// Entries returns, by row, the entry of each selected match that is not -1. They last until the next call.
func (r *Reader) Entries(t *Table, n int, sel []int32, matches []int32) ([]string, error) {
	r.cells, r.Found, r.Missing = batch.Sized(r.cells, n), r.Found[:0], r.Missing[:0]
	r.arena.Reset()
	for _, row := range sel {
		if matches[row] >= 0 {
			r.Found = append(r.Found, row)
		} else {
			r.Missing = append(r.Missing, row)
		}
	}
	if t.group != nil {
		var err error
		for i := 0; err == nil && i < len(r.Found); i++ {
			r.cells[r.Found[i]], err = r.fromGroup(t, matches[r.Found[i]])
		}
		return r.cells, err
	}
	raw.Prefetch(t.places, matches, r.Found)
	cells, onDisk := r.cells, false
	for _, row := range r.Found {
		at := t.places[matches[row]]
		data := t.chunks[at.chunk].Data
		cells[row], onDisk = data[min(int(at.offset), len(data)):], onDisk || data == ""
	}
	for i := 0; onDisk && i < len(r.Found); i++ {
		if row := r.Found[i]; cells[row] == "" {
			var err error
			if cells[row], err = r.fromDisk(t, t.places[matches[row]]); err != nil {
				return nil, err
			}
		}
	}
	raw.PrefetchCells(cells, r.Found)
	for _, row := range r.Found {
		cells[row] = cells[row][:entry.Size(cells[row])]
	}
	return cells, nil
}

// Payloads is Entries for what follows the keys.
func (r *Reader) Payloads(t *Table, n int, sel []int32, matches []int32) ([]string, error) {
	cells, err := r.Entries(t, n, sel, matches)
	if err != nil {
		return nil, err
	}
	for _, row := range r.Found {
		cells[row] = entry.Payload(cells[row])
	}
	return cells, nil
}

func (r *Reader) fromDisk(t *Table, at place) (string, error) {
	const usualSize = 512
	c := t.chunks[at.chunk]
	data, err := c.store.Read(c.Chunk, int(at.offset), min(usualSize, c.Size-int(at.offset)), &r.buffer)
	if err == nil && entry.Size(data) > len(data) {
		data, err = c.store.Read(c.Chunk, int(at.offset), entry.Size(data), &r.buffer)
	}
	if err != nil {
		return "", err
	}
	return r.arena.Clone(data[:entry.Size(data)]), nil
}

// Tagger adds tags to keys, for one worker.
type Tagger struct {
	pieces []raw.Piece
	tags   []string
}

// Tagged returns a key's pieces with a tag after them. Lone, which may be nil, picks the rows that match nothing.
func (t *Tagger) Tagged(key []raw.Piece, input byte, b *batch.Batch, lone func(row int32) bool) []raw.Piece {
	both := string([]byte{input, input | Lone})
	tag := raw.Piece{Suffix: both[:1]}
	if lone != nil {
		t.tags = batch.Sized(t.tags, b.N)
		for _, row := range b.Sel {
			if t.tags[row] = both[:1]; lone(row) {
				t.tags[row] = both[1:]
			}
		}
		tag = raw.Piece{Cells: t.tags}
	}
	t.pieces = append(append(t.pieces[:0], key...), tag)
	return t.pieces
}
