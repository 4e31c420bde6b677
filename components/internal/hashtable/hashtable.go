// Package hashtable numbers distinct encoded keys, a batch at a time.
//
// A batch is hashed first, then its slots are touched, and only then probed,
// so that the cache misses of different records overlap.
package hashtable

import (
	"encoding/binary"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// Table gives keys the numbers 0, 1, 2 and so on, as it first meets them. The zero Table is empty.
type Table struct {
	// A slot holds 32 bits of hash above the key's number plus one. The top bits of the hash choose it.
	slots []uint64
	shift uint
	keys  []words
	long  []string
	arena batch.Arena
}

// words is a key of up to 15 bytes, with its length in the last byte; or a
// longer key's hash, and longMark with its place in Table.long.
type words [2]uint64

const (
	longestInline = 15
	longMark      = 0xFF << 56
	hashMask      = ^uint64(1<<32 - 1)
)

// Probe is one worker's scratch space.
type Probe struct {
	// Fresh lists the rows whose keys the last Insert added, in the order of their numbers.
	Fresh   []int32
	hashed  []hashedKey
	touched uint64
}

type hashedKey struct {
	words words
	hash  uint64
}

// Len returns the number of keys.
func (t *Table) Len() int { return len(t.keys) }

// Size returns the memory in use.
func (t *Table) Size() int64 {
	return int64(8*len(t.slots) + 16*len(t.keys) + 16*len(t.long) + t.arena.Size())
}

// Reset empties the table and keeps its room.
func (t *Table) Reset() {
	clear(t.slots)
	t.keys, t.long = t.keys[:0], t.long[:0]
	t.arena.Reset()
}

// Key returns the key that has a number. It lasts until the table changes.
func (t *Table) Key(id int32) string {
	k := &t.keys[id]
	if k[1] >= longMark {
		return t.long[uint32(k[1])]
	}
	return raw.String(raw.BytesOf(k[:])[:k[1]>>56])
}

var lowBytes = func() (masks [longestInline + 1]words) {
	for n := range masks {
		masks[n] = words{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// Hash readies the selected keys for InsertHashed.
func (p *Probe) Hash(keys []string, sel []int32) {
	p.hashed = batch.Sized(p.hashed, len(keys))
	hashed := p.hashed
	for _, row := range sel {
		key := keys[row]
		var a, b uint64
		switch {
		case len(key) > longestInline:
			a, b = xxhash.Sum64String(key), longMark
		case raw.CanLoad(key, 16):
			mask := &lowBytes[len(key)]
			a, b = raw.Word(key, 0)&mask[0], raw.Word(key, 8)&mask[1]|uint64(len(key))<<56
		default:
			var padded [16]byte
			padded[longestInline] = byte(copy(padded[:], key))
			a, b = binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
		}
		// This mixes again, so keys that one partition's hash selected still spread.
		high, low := bits.Mul64(a^0xA0761D6478BD642F, b^0xE7037ED1A0B428DB)
		hashed[row] = hashedKey{words{a, b}, (high ^ low) * 0x9E3779B97F4A7C15}
	}
}

// Deal divides hashed rows among shards, whose number is a power of two, by bits that tables do not use.
func (p *Probe) Deal(sel []int32, shards [][]int32) {
	for i := range shards {
		shards[i] = shards[i][:0]
	}
	for _, row := range sel {
		shard := &shards[p.hashed[row].hash>>20&uint64(len(shards)-1)]
		*shard = append(*shard, row)
	}
}

// touch brings in the slots and keys that probing will read, if they do not fit in the cache.
func (t *Table) touch(p *Probe, sel []int32) {
	const cachedSlots = 1 << 15
	if len(t.slots) <= cachedSlots || len(t.keys) == 0 {
		return
	}
	var sum uint64
	slots, keys, shift := t.slots, t.keys, t.shift&63
	for _, row := range sel {
		sum += slots[p.hashed[row].hash>>shift]
	}
	for _, row := range sel {
		sum += keys[max(1, uint32(slots[p.hashed[row].hash>>shift]))-1][0]
	}
	p.touched = sum
}

// Insert sets ids[row] to the number of each selected key, adding those that are new.
func (t *Table) Insert(p *Probe, keys []string, sel []int32, ids []int32) {
	p.Hash(keys, sel)
	t.InsertHashed(p, keys, sel, ids)
}

// InsertHashed is Insert for rows that have been hashed.
func (t *Table) InsertHashed(p *Probe, keys []string, sel []int32, ids []int32) {
	t.Reserve(len(t.keys) + len(sel))
	p.Fresh = p.Fresh[:0]
	t.probe(p, keys, sel, ids, true)
}

// Find is Insert that gives -1 for a new key. Workers may call it at once.
func (t *Table) Find(p *Probe, keys []string, sel []int32, ids []int32) {
	if len(t.slots) > 0 {
		p.Hash(keys, sel)
		t.probe(p, keys, sel, ids, false)
		return
	}
	for _, row := range sel {
		ids[row] = -1
	}
}

func (t *Table) probe(p *Probe, keys []string, sel []int32, ids []int32, add bool) {
	t.touch(p, sel)
	slots, shift, mask := t.slots, t.shift&63, uint64(len(t.slots)-1)
	for _, row := range sel {
		h := &p.hashed[row]
		id := int32(-1)
		at := h.hash >> shift
		for ; slots[at] != 0; at = (at + 1) & mask {
			if (slots[at]^h.hash)&hashMask != 0 {
				continue
			}
			k := &t.keys[uint32(slots[at])-1]
			if k[0] == h.words[0] && (k[1] == h.words[1] && k[1] < longMark || k[1] >= longMark && t.long[uint32(k[1])] == keys[row]) {
				id = int32(slots[at]) - 1
				break
			}
		}
		if id < 0 && add {
			id = t.add(h.words, keys[row])
			slots[at] = h.hash&hashMask | uint64(id+1)
			p.Fresh = append(p.Fresh, row)
		}
		ids[row] = id
	}
}

func (t *Table) add(w words, key string) int32 {
	if w[1] == longMark {
		w[1] |= uint64(len(t.long))
		t.long = append(t.long, t.arena.Clone(key))
	}
	t.keys = append(t.keys, w)
	return int32(len(t.keys) - 1)
}

// Reserve makes room for n keys in all.
func (t *Table) Reserve(n int) {
	t.keys = batch.Sized(t.keys, n)[:len(t.keys)]
	if 2*n <= len(t.slots) {
		return
	}
	width := max(4, bits.Len(uint(2*n-1)))
	slots, shift := raw.Make[uint64](1<<width, 1<<width), uint(64-width)
	for _, slot := range t.slots {
		if slot != 0 {
			at := slot >> shift
			for slots[at] != 0 {
				at = (at + 1) & uint64(len(slots)-1)
			}
			slots[at] = slot
		}
	}
	t.slots, t.shift = slots, shift
}
