package extsort

import (
	"slices"
	"sort"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/entry"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// Group returns the length of the part of a key that its group shares.
type Group func(key string) int

// Take receives a sorted range, which is good until it returns. Last says that its morsel has no more.
type Take func(w *components.Worker, entries []string, last bool) error

// Sorted ends the input and returns the work that hands out the entries in order.
//
// With a Group, no group is split between morsels, and a morsel is either one
// range or one large group in several ranges.
func (s *Sorter) Sorted(group Group, take Take) (components.Source, error) {
	loaded := s.workers.All()
	err := s.env.Parallel(components.Numbers(len(loaded), func(_ *components.Worker, i int) error { return s.endRun(loaded[i]) }))
	if err == nil {
		err = s.compact()
	}
	if err != nil || len(s.runs) == 0 {
		return nil, err
	}
	m := s.newMerge(s.runs, group)
	err = s.env.Parallel(components.Numbers(len(m.runs), func(w *components.Worker, i int) error { return s.cut(s.workers.Get(w), m, i) }))
	if err != nil {
		return nil, err
	}
	next, offsets := 0, make([]int64, len(m.runs))
	return func() (components.Morsel, error) {
		if next > len(m.bounds) {
			return nil, nil
		}
		first, at := next, slices.Clone(offsets)
		for more := true; more; next++ {
			for i := range offsets {
				offsets[i] += int64(m.sizes[i][next])
			}
			more = next < len(m.bounds) && m.bounds[next].inGroup
		}
		end := next
		return func(w *components.Worker) error {
			k := s.workers.Get(w)
			for i := first; i < end; i++ {
				order, err := s.load(k, m, i, at)
				if err != nil {
					return err
				}
				k.sorted = batch.Sized(k.sorted, len(order))
				for j, index := range order {
					k.sorted[j] = k.entries[index]
				}
				if err := take(w, k.sorted, i == end-1); err != nil {
					return err
				}
				if w.Stopped() {
					return components.ErrStopped
				}
			}
			return nil
		}, nil
	}, nil
}

// merge is some runs, cut into ranges.
type merge struct {
	runs   []*run
	bounds []bound
	sizes  [][]uint32 // by run and range, in bytes
}

// bound is the lowest key of a range.
type bound struct {
	key     string
	inGroup bool
}

// rangeSize grows with the number of runs, to keep each run's piece worth reading.
func (s *Sorter) rangeSize(runs int) int {
	const leastPiece = 24 << 10
	return min(s.space*3/4, max(rangeSpace, runs*leastPiece))
}

func (s *Sorter) newMerge(runs []*run, group Group) *merge {
	m := &merge{runs: runs, sizes: make([][]uint32, len(runs))}
	var keys []string
	weight := 0
	for _, sample := range sortedSamples(runs) {
		if weight += sample.weight; weight > s.rangeSize(len(runs)) {
			keys, weight = append(keys, sample.key), sample.weight
		}
	}
	for len(keys) > 0 {
		shared, n := keys[0], 1
		if group != nil {
			shared = shared[:group(shared)]
		}
		for n < len(keys) && strings.HasPrefix(keys[n], shared) {
			n++
		}
		m.bounds = append(m.bounds, bound{key: shared})
		if n > 1 {
			for _, key := range keys[:n] {
				m.bounds = append(m.bounds, bound{key, true})
			}
			m.bounds = append(m.bounds, bound{key: after(shared)})
		}
		keys = keys[n:]
	}
	return m
}

// after returns the least string that is above all those with a prefix.
func after(prefix string) string {
	b := []byte(prefix)
	for len(b) > 0 && b[len(b)-1] == 0xFF {
		b = b[:len(b)-1]
	}
	if len(b) == 0 {
		// Nothing follows such a group, and its own keys end in an ordinal, which starts lower.
		return prefix + strings.Repeat("\xFF", 1<<10)
	}
	b[len(b)-1]++
	return string(b)
}

func sortedSamples(runs []*run) []sample {
	var samples []sample
	for _, r := range runs {
		samples = append(samples, r.samples...)
	}
	slices.SortFunc(samples, func(a, b sample) int { return strings.Compare(a.key, b.key) })
	return samples
}

// cut finds how much of one run lies in each range.
func (s *Sorter) cut(k *worker, m *merge, number int) error {
	r, sizes, current := m.runs[number], make([]uint32, len(m.bounds)+1), 0
	m.sizes[number] = sizes
	for done, window := int64(0), int64(128<<10); done < r.size; {
		k.buffer = batch.Sized(k.buffer, int(min(window, r.size-done)))
		data, err := s.read(r, done, k.buffer)
		if err != nil {
			return err
		}
		var rest string
		if k.entries, rest = entry.Split(k.entries[:0], data); len(k.entries) == 0 {
			window = int64(entry.Size(data))
		}
		done += int64(len(data) - len(rest))
		for entries := k.entries; len(entries) > 0; current++ {
			n := len(entries)
			if current < len(m.bounds) {
				n = sort.Search(n, func(i int) bool { return entry.Key(entries[i]) >= m.bounds[current].key })
			}
			for _, e := range entries[:n] {
				sizes[current] += uint32(len(e))
			}
			if entries = entries[n:]; len(entries) == 0 {
				break
			}
		}
	}
	return nil
}

// read returns len(buffer) bytes of a run, and uses the buffer only if they are on disk.
func (s *Sorter) read(r *run, offset int64, buffer []byte) (string, error) {
	if r.data != nil {
		return raw.String(r.data[offset:][:len(buffer)]), nil
	}
	return raw.String(buffer), s.file.Read(buffer, r.offset+offset)
}

// load gathers a range into k.entries and returns their order. It moves each run's offset on.
func (s *Sorter) load(k *worker, m *merge, number int, offsets []int64) ([]int32, error) {
	total, pieces := 0, 0
	for i := range m.runs {
		total += int(m.sizes[i][number])
	}
	k.buffer, k.entries = batch.Sized(k.buffer, total), k.entries[:0]
	free := k.buffer
	for i, r := range m.runs {
		size := m.sizes[i][number]
		if size == 0 {
			continue
		}
		data, err := s.read(r, offsets[i], free[:size])
		if err != nil {
			return nil, err
		}
		k.entries, _ = entry.Split(k.entries, data)
		free, offsets[i], pieces = free[size:], offsets[i]+int64(size), pieces+1
	}
	if pieces <= 1 {
		return batch.All(len(k.entries)), nil
	}
	return k.radix.sort(k.entries), nil
}

// compact merges runs on disk until the table of their cuts fits in memory.
func (s *Sorter) compact() error {
	for {
		weight := 0
		for _, r := range s.runs {
			for _, sample := range r.samples {
				weight += sample.weight
			}
		}
		const bytesPerCut, leastFanIn = 4, 8
		ranges := 1 + weight/s.rangeSize(len(s.runs))
		fanIn := max(leastFanIn, 2*s.space/bytesPerCut/ranges)
		if len(s.runs) <= fanIn {
			return nil
		}
		groups := slices.Collect(slices.Chunk(s.runs, fanIn))
		merged := make([]*run, len(groups))
		err := s.env.Parallel(components.Numbers(len(groups), func(w *components.Worker, i int) (err error) {
			merged[i], err = s.mergeRuns(w, groups[i])
			return err
		}))
		if err != nil {
			return err
		}
		for _, r := range s.runs {
			raw.Free(r.data)
		}
		s.env.Memory.Release(s.reserved)
		s.runs, s.reserved = merged, 0
	}
}

func (s *Sorter) mergeRuns(w *components.Worker, runs []*run) (*run, error) {
	k, m := s.workers.Get(w), s.newMerge(runs, nil)
	merged := &run{samples: sortedSamples(runs)}
	for i, r := range runs {
		if err := s.cut(k, m, i); err != nil {
			return nil, err
		}
		merged.size += r.size
	}
	merged.offset = s.file.Claim(merged.size)
	end, offsets := merged.offset, make([]int64, len(runs))
	for i := 0; i <= len(m.bounds); i++ {
		order, err := s.load(k, m, i, offsets)
		if err == nil {
			end, err = s.write(k, order, end)
		}
		if err == nil && w.Stopped() {
			err = components.ErrStopped
		}
		if err != nil {
			return nil, err
		}
	}
	return merged, nil
}
