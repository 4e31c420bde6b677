package parquet

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

const (
	mostDistinct      = 1 << 14
	largestDictionary = 1 << 20
	tableBits         = 16
	spreader          = 0x9E3779B97F4A7C15
)

// dictionary finds the distinct values of a column, as long as they are few.
type dictionary struct {
	// distinct holds each value once, and indexes says which each of the column's is.
	distinct shreds
	indexes  []uint16
	// table holds an index plus one, or zero. keys has a number itself, and a string's stringKey.
	table   [1 << tableBits]uint16
	keys    []uint64
	strings []string
}

// build reports whether a dictionary is worth having.
func (d *dictionary) build(s *slot, parts []*shreds) bool {
	values := 0
	for _, c := range parts {
		if values += c.values; len(c.highs) > 0 {
			return false
		}
	}
	limit := min(values/4, mostDistinct)
	if limit == 0 {
		return false
	}
	clear(d.table[:])
	d.distinct.cutTo(&shreds{})
	d.indexes, d.keys, d.strings = batch.Sized(d.indexes, values), d.keys[:0], d.strings[:0]
	indexes := d.indexes
	for _, c := range parts {
		if s.width > 0 && !d.addNumbers(indexes, c.lows, limit) || s.width == 0 && !d.addStrings(indexes[:c.values], c.text, limit) {
			return false
		}
		indexes = indexes[c.values:]
	}
	d.distinct.values = len(d.keys)
	return true
}

func (d *dictionary) addNumbers(indexes []uint16, values []int64, limit int) bool {
	indexes = indexes[:len(values)]
	for i, v := range values {
		at := uint16(uint64(v) * spreader >> (64 - tableBits))
		for d.table[at] != 0 && d.keys[d.table[at]-1] != uint64(v) {
			at++
		}
		if d.table[at] == 0 {
			if len(d.keys) == limit {
				return false
			}
			d.keys, d.distinct.lows = append(d.keys, uint64(v)), append(d.distinct.lows, v)
			d.table[at] = uint16(len(d.keys))
		}
		indexes[i] = d.table[at] - 1
	}
	return true
}

func (d *dictionary) addStrings(indexes []uint16, text []byte, limit int) bool {
	for i := range indexes {
		var entry []byte
		entry, text = cutString(text)
		value := raw.String(entry[4:])
		// A short string is its own key. Shreds keep room after their text, so a word can be read.
		key, short := uint64(len(value))<<56, len(value) < 8
		switch {
		case short:
			key |= raw.Word(raw.String(entry[4:12]), 0) & (1<<(8*len(value)) - 1)
		case len(value) <= 16:
			key = raw.Word(value, 0) ^ bits.RotateLeft64(raw.Word(value, len(value)-8)*spreader, 32) | 1<<63
		default:
			key = xxhash.Sum64String(value) | 1<<63
		}
		at := uint16(key * spreader >> (64 - tableBits))
		for d.table[at] != 0 && (d.keys[d.table[at]-1] != key || !short && !raw.Equal(d.strings[d.table[at]-1], value)) {
			at++
		}
		if d.table[at] == 0 {
			if len(d.keys) == limit || len(d.distinct.text)+len(entry) > largestDictionary {
				return false
			}
			d.keys, d.strings, d.distinct.text = append(d.keys, key), append(d.strings, value), append(d.distinct.text, entry...)
			d.table[at] = uint16(len(d.keys))
		}
		indexes[i] = d.table[at] - 1
	}
	return true
}
