// Package extsort sorts any number of entries on all workers, within the memory budget.
//
// Each worker sorts its input in cache-sized runs, which stay in memory or go
// to disk. Samples then cut all the runs into key ranges of the same size. A
// worker gathers a range's piece of every run and sorts that, so the output
// needs no serial merge, and spilling changes nothing but where runs lie.
package extsort

import (
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/entry"
	"github.com/weir/weir/components/internal/spill"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// Sorter takes entries from all workers and gives them back in key order.
type Sorter struct {
	env     *components.Env
	space   int // what one worker may use to sort
	maxCore int64
	workers *components.PerWorker[worker]
	file    spill.File

	mu       sync.Mutex
	runs     []*run
	reserved int64
	claimed  int64
}

// run is a sorted stretch of entries.
type run struct {
	data    []byte // nil if the run is on disk
	offset  int64
	size    int64
	samples []sample
}

// sample is an entry's key, and the space needed to sort the entries that it stands for.
type sample struct {
	key    string
	weight int
}

type worker struct {
	framer  entry.Framer
	buffer  []byte // entries not yet in a run; later, a range read from disk
	rows    int
	entries []string
	sorted  []string
	sizes   []int32
	radix   radix
	out     []byte
}

const (
	leastSpace   = 4 << 10
	largestSpace = 24 << 20
	// rangeSpace is the size of range that sorts fastest; larger ones leave the cache.
	rangeSpace      = 3 << 20
	samplesPerRange = 24
)

// New returns an empty sorter. MaxCore bounds the runs kept in memory, if it is not 0.
func New(env *components.Env, maxCore int64) *Sorter {
	share := env.Share
	if maxCore > 0 {
		share = min(share, maxCore/3)
	}
	s := &Sorter{env: env, maxCore: maxCore, file: spill.File{Env: env}}
	s.space = int(min(largestSpace, max(leastSpace, share/int64(env.Workers))))
	s.workers = components.NewPerWorker(env, func() *worker {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.claimed += int64(s.space)
		env.Memory.Claim(int64(s.space))
		return &worker{}
	})
	return s
}

// Add takes an entry for each selected row of n.
func (s *Sorter) Add(w *components.Worker, n int, sel []int32, key, payload []raw.Piece) error {
	k := s.workers.Get(w)
	before := len(k.buffer)
	k.buffer = k.framer.Append(k.buffer, w, n, sel, key, payload)
	return s.added(k, len(k.buffer)-before, len(sel))
}

// AddEntries takes entries that are framed already.
func (s *Sorter) AddEntries(w *components.Worker, data string) error {
	k := s.workers.Get(w)
	k.entries, _ = entry.Split(k.entries[:0], data)
	k.buffer = append(k.buffer, data...)
	return s.added(k, len(data), len(k.entries))
}

func (s *Sorter) added(k *worker, size, rows int) error {
	k.rows += rows
	used := len(k.buffer) + k.rows*bytesPerEntry
	if used+size+rows*bytesPerEntry > s.space {
		return s.endRun(k)
	}
	// Input that is plainly not small gets its full room at once, not by doubling.
	if used > s.space/32 && cap(k.entries) < 2*k.rows {
		scale := float64(s.space) / float64(used) * 1.05
		k.buffer = append(raw.Make[byte](0, int(float64(len(k.buffer))*scale)), k.buffer...)
		k.entries = raw.Make[string](0, max(2*k.rows, int(float64(k.rows)*scale)))
	}
	return nil
}

// endRun sorts what a worker holds into a run.
func (s *Sorter) endRun(k *worker) error {
	if k.rows == 0 {
		return nil
	}
	k.entries, _ = entry.Split(k.entries[:0], raw.String(k.buffer))
	order := k.radix.sort(k.entries)
	r := &run{size: int64(len(k.buffer))}

	s.mu.Lock()
	number := len(s.runs)
	s.runs = append(s.runs, r)
	inMemory := (s.maxCore == 0 || s.reserved+r.size <= s.maxCore) && s.env.Memory.Reserve(r.size)
	if inMemory {
		s.reserved += r.size
	}
	s.mu.Unlock()

	r.samples = s.sample(k, order, number)
	k.buffer, k.rows = k.buffer[:0], 0
	if !inMemory {
		r.offset = s.file.Claim(r.size)
		_, err := s.write(k, order, r.offset)
		return err
	}
	const slack = 512 // so that Join has no cause to move the run
	block, err := raw.Alloc(int(r.size) + slack)
	if err == nil {
		r.data = k.gather(block[:0], order)
	}
	return err
}

// gather appends some of the worker's entries, in the given order.
func (k *worker) gather(dst []byte, order []int32) []byte {
	const rowsAtOnce = 256
	for rows := range slices.Chunk(order, rowsAtOnce) {
		k.sorted = k.sorted[:0]
		for _, i := range rows {
			k.sorted = append(k.sorted, k.entries[i])
		}
		raw.PrefetchCells(k.sorted, batch.All(len(rows)))
		dst = raw.Join(dst, []raw.Piece{{Cells: k.sorted}}, batch.All(len(rows)), nil)
	}
	return dst
}

// sample picks evenly spaced keys. Each run starts at a different point, or
// runs of like data would all give nearly the same ones.
func (s *Sorter) sample(k *worker, order []int32, number int) []sample {
	gap := max(1, min(s.space, 4*rangeSpace)/samplesPerRange)
	var samples []sample
	weight, due := 0, 1+number*7919%gap
	total := len(k.buffer) + len(order)*bytesPerEntry
	// The sizes are read in sorted order, so at random; by themselves they fit in the cache.
	k.sizes = batch.Sized(k.sizes, len(order))
	for i, e := range k.entries {
		k.sizes[i] = int32(len(e))
	}
	for _, i := range order {
		size := int(k.sizes[i]) + bytesPerEntry
		weight, due, total = weight+size, due-size, total-size
		if due <= 0 || total == 0 {
			samples = append(samples, sample{strings.Clone(entry.Key(k.entries[i])), weight})
			weight, due = 0, gap
		}
	}
	return samples
}

// write puts entries in the file, a little at a time, and returns the offset after them.
func (s *Sorter) write(k *worker, order []int32, offset int64) (int64, error) {
	const rowsAtOnce = 2048
	for len(order) > 0 {
		n := min(len(order), rowsAtOnce)
		k.out = k.gather(k.out[:0], order[:n])
		if err := s.file.Write(k.out, offset); err != nil {
			return 0, err
		}
		offset, order = offset+int64(len(k.out)), order[n:]
	}
	return offset, nil
}

// Batches calls take with the entries in pieces of the job's batch size.
func Batches(env *components.Env, entries []string, take func(entries []string, sel []int32, last bool) error) error {
	for len(entries) > 0 {
		n := min(len(entries), env.BatchSize)
		raw.PrefetchCells(entries, batch.All(n))
		if err := take(entries[:n], batch.All(n), n == len(entries)); err != nil {
			return err
		}
		entries = entries[n:]
	}
	return nil
}

// Close frees the sorter's memory and file.
func (s *Sorter) Close() error {
	for _, r := range s.runs {
		raw.Free(r.data)
	}
	s.env.Memory.Release(s.reserved + s.claimed)
	s.runs, s.reserved, s.claimed, s.workers = nil, 0, 0, nil
	return s.file.Close()
}
