package extsort

import (
	"math/bits"

	"github.com/weir/weir/components/internal/entry"
	"github.com/weir/weir/dml/batch"
)

// radix sorts entries by eight bytes of key at a time, most significant first.
// It moves only those bytes and an index, and skips bytes that all keys share.
type radix struct {
	entries      []string
	items, spare []item
	counts       []int32 // a stack, with one table for each level in progress
	order        []int32
}

type item struct {
	word  uint64
	index int32
}

// bytesPerEntry is the working space that sorting takes, the entry's string included.
const bytesPerEntry = 16 + 2*16 + 2*4

// sort returns the entries' indexes in key order.
func (r *radix) sort(entries []string) []int32 {
	n := len(entries)
	r.entries, r.items, r.spare, r.order = entries, batch.Sized(r.items, n), batch.Sized(r.spare, n), batch.Sized(r.order, n)
	for i := range r.items {
		r.items[i].index = int32(i)
	}
	r.sortFrom(r.items, r.spare, 0)
	for i := range r.items {
		r.order[i] = r.items[i].index
	}
	return r.order
}

// fewItems is the size up to which insertion beats another pass.
const fewItems = 24

// sortFrom sorts items whose keys agree before depth.
func (r *radix) sortFrom(items, spare []item, depth int) {
	for len(items) > 1 {
		var differing, first uint64
		longest := 0
		for i := range items {
			key := entry.Key(r.entries[items[i].index])
			word := entry.WordAt(key, depth)
			if i == 0 {
				first = word
			}
			items[i].word, differing, longest = word, differing|(word^first), max(longest, len(key))
		}
		// Bytes that all share are skipped, to get more that differ into the word.
		shared := bits.LeadingZeros64(differing) / 8
		if shared < 4 || longest <= depth+8 {
			if differing != 0 {
				r.sortWords(items, spare, depth)
			}
			return
		}
		depth += shared
	}
}

// sortWords sorts items by their words, and those with equal words by the rest of their keys.
func (r *radix) sortWords(items, spare []item, depth int) {
	if len(items) <= fewItems {
		insertionSort(items)
		r.breakTies(items, spare, depth)
		return
	}
	low, high := items[0].word, items[0].word
	for i := range items {
		low, high = min(low, items[i].word), max(high, items[i].word)
	}
	if low == high {
		r.sortFrom(items, spare, depth+8)
		return
	}
	const mostBits = 12
	shift := uint(max(0, bits.Len64(high-low)-min(mostBits, bits.Len(uint(len(items)))))) & 63
	base := len(r.counts)
	r.counts = batch.Sized(r.counts, base+int((high-low)>>shift)+1)
	ends := r.counts[base:]
	clear(ends)
	for i := range items {
		ends[(items[i].word-low)>>shift]++
	}
	var total, largest int32
	for i, count := range ends {
		ends[i], total, largest = total, total+count, max(largest, count)
	}
	for _, it := range items {
		end := &ends[(it.word-low)>>shift]
		spare[*end] = it
		*end++
	}
	copy(items, spare)

	// Stretches of small buckets are nearly in order, so one insertion pass finishes each.
	var pending, start int32
	for i := 0; largest > fewItems && i < len(ends); i++ {
		end := ends[i]
		if end-start > fewItems {
			insertionSort(items[pending:start])
			r.breakTies(items[pending:start], spare, depth)
			r.sortWords(items[start:end], spare, depth)
			pending = end
		}
		start = end
	}
	insertionSort(items[pending:])
	r.breakTies(items[pending:], spare, depth)
	r.counts = r.counts[:base]
}

func insertionSort(items []item) {
	for i := 1; i < len(items); i++ {
		it, j := items[i], i
		for ; j > 0 && items[j-1].word > it.word; j-- {
			items[j] = items[j-1]
		}
		items[j] = it
	}
}

func (r *radix) breakTies(items, spare []item, depth int) {
	for i := 1; i < len(items); i++ {
		if items[i].word == items[i-1].word {
			start := i - 1
			for i < len(items) && items[i].word == items[start].word {
				i++
			}
			r.sortFrom(items[start:i], spare, depth+8)
		}
	}
}
