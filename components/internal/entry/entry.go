// Package entry frames a record with its key and its place in the input, as
// sorts, joins and lookups store it:
//
//	size of the rest (4 bytes), key size (4), key, ordinal (8), payload
//
// The ordinal counts as the end of the key. That makes every key unique, so
// any sort of entries is stable and any run of equal keys can be split.
package entry

import (
	"encoding/binary"
	"math/bits"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// The sizes of an entry's fixed parts.
const (
	HeaderSize  = 8
	OrdinalSize = 8
)

// Size returns the length of the entry at the start of data.
func Size(data string) int { return 4 + int(uint32(header(data))) }

func header(e string) uint64 { return raw.Word(e[:HeaderSize], 0) }

// Key returns an entry's key with its ordinal.
func Key(e string) string { return e[HeaderSize : HeaderSize+header(e)>>32] }

// WordAt returns eight bytes of an entry's key, the first highest, with zeros past its end.
func WordAt(key string, at int) uint64 {
	// Every key holds an ordinal, so has eight bytes to load from its end.
	from := min(at, len(key)-OrdinalSize)
	return bits.ReverseBytes64(raw.Word(key, from)) << (8 * uint(at-from))
}

// Payload returns what follows the key.
func Payload(e string) string { return e[HeaderSize+header(e)>>32:] }

// Split appends the whole entries at the start of data, and returns the rest.
func Split(entries []string, data string) ([]string, string) {
	for len(data) >= HeaderSize {
		size := Size(data)
		if size > len(data) {
			break
		}
		entries, data = append(entries, data[:size]), data[size:]
	}
	return entries, data
}

// Payloads sets dst to the entries' payloads.
func Payloads(dst, entries []string) []string {
	dst = batch.Sized(dst, len(entries))
	for i, e := range entries {
		dst[i] = Payload(e)
	}
	return dst
}

// Counter gives one worker's records numbers that rise in input order.
type Counter struct{ next int64 }

// Take returns the first of n numbers.
func (c *Counter) Take(w *components.Worker, n int) int64 {
	first := max(c.next, w.Morsel<<32)
	c.next = first + int64(n)
	return first
}

// Framer makes entries for one worker.
type Framer struct {
	counter Counter
	pieces  []raw.Piece
	ends    []int32
}

// Cut sets entries, by row, to those that the last Append made in an empty buffer.
func (f *Framer) Cut(entries []string, framed []byte, sel []int32) {
	start := int32(0)
	for _, row := range sel {
		entries[row], start = raw.String(framed[start:f.ends[row]]), f.ends[row]
	}
}

const blank = "\x00\x00\x00\x00\x00\x00\x00\x00"

// Append appends an entry for each selected row of n.
func (f *Framer) Append(dst []byte, w *components.Worker, n int, sel []int32, key, payload []raw.Piece) []byte {
	f.pieces = append(append(f.pieces[:0], raw.Piece{Suffix: blank}), key...)
	if last := &f.pieces[len(f.pieces)-1]; last.Suffix == "" {
		last.Suffix = blank
	} else {
		f.pieces = append(f.pieces, raw.Piece{Suffix: blank})
	}
	f.pieces, f.ends = append(f.pieces, payload...), batch.Sized(f.ends, n)
	start := len(dst)
	dst = raw.Join(dst, f.pieces, sel, f.ends)

	ordinal := uint64(f.counter.Take(w, len(sel)))
	for _, row := range sel {
		keySize := 0
		for i := range key {
			if keySize += len(key[i].Suffix); key[i].Cells != nil {
				keySize += len(key[i].Cells[row])
			}
		}
		end := int(f.ends[row])
		binary.LittleEndian.PutUint64(dst[start:], uint64(end-start-4)|uint64(keySize+OrdinalSize)<<32)
		binary.BigEndian.PutUint64(dst[start+HeaderSize+keySize:], ordinal)
		start, ordinal = end, ordinal+1
	}
	return dst
}
