package extsort

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/entry"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/mfs/vfs"
)

const workers = 3

// drain runs a source's morsels in order, on each worker in turn.
func drain(source components.Source) error {
	for number := 0; source != nil; number++ {
		morsel, err := source()
		if morsel == nil || err != nil {
			return err
		}
		if err := morsel(&components.Worker{Index: number % workers, Morsel: int64(number), Stopped: func() bool { return false }}); err != nil {
			return err
		}
	}
	return nil
}

// No key may start with another, so each shape's keys have one length or end in a byte of their own.
var keyShapes = map[string]func(r *rand.Rand) string{
	"spread":        func(r *rand.Rand) string { return fmt.Sprintf("%09d", r.IntN(1e9)) },
	"few groups":    func(r *rand.Rand) string { return fmt.Sprintf("%02d", r.IntN(5)) },
	"one giant":     func(r *rand.Rand) string { return fmt.Sprintf("%05d", 500+r.IntN(20)/19*(r.IntN(1000)-500)) },
	"no key":        func(*rand.Rand) string { return "" },
	"highest bytes": func(r *rand.Rand) string { return []string{"\xFF\xFF", "\xFE\xFF", "\x00\x00"}[r.IntN(3)] },
	"long":          func(r *rand.Rand) string { return strings.Repeat("k", 200+r.IntN(40)) + fmt.Sprint(r.IntN(9), "\x00") },
	"some enormous": func(r *rand.Rand) string { return strings.Repeat("k", r.IntN(3000)/2999*200_000+r.IntN(9)) + "\x00" },
}

func TestSortsStablyInAnyMemory(t *testing.T) {
	for name, shape := range keyShapes {
		for _, memory := range []int64{1, 300 << 10, 1 << 30} {
			for _, grouped := range []bool{false, true} {
				t.Run(fmt.Sprint(name, "/", memory, "/", grouped), func(t *testing.T) { testSort(t, shape, memory, grouped) })
			}
		}
	}
}

func testSort(t *testing.T, shape func(*rand.Rand) string, memory int64, grouped bool) {
	const records, perMorsel = 10_000, 20
	r, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	var keys, payloads []string
	for i := range records {
		keys, payloads = append(keys, shape(r)), append(payloads, fmt.Sprint(i))
	}
	job := &components.Job{FS: vfs.OS, Workers: workers, Memory: components.NewBudget(memory), ScratchDir: func() (string, error) { return dir, nil }}
	s := New(&components.Env{Job: job, Share: memory / 3, Stats: &components.Stats{}, Parallel: drain}, 0)
	err := drain(components.Numbers(records/perMorsel, func(w *components.Worker, i int) error {
		return s.Add(w, perMorsel, batch.All(perMorsel), []raw.Piece{{Cells: keys[i*perMorsel:]}}, []raw.Piece{{Cells: payloads[i*perMorsel:]}})
	}))
	if err != nil {
		t.Fatal(err)
	}
	runs := len(s.runs)

	var group Group
	if grouped {
		group = func(key string) int { return len(key) - entry.OrdinalSize }
	}
	var got []string
	morselOf := map[string]int64{}
	source, err := s.Sorted(group, func(w *components.Worker, entries []string, _ bool) error {
		for _, e := range entries {
			got = append(got, strings.Clone(entry.Payload(e)))
			key := strings.Clone(entry.Key(e)[:len(entry.Key(e))-entry.OrdinalSize])
			if first, ok := morselOf[key]; ok && grouped && first != w.Morsel {
				return fmt.Errorf("the group %.20q is in morsels %d and %d", key, first, w.Morsel)
			}
			morselOf[key] = w.Morsel
		}
		if len(entries)*bytesPerEntry > 4*s.space {
			return fmt.Errorf("a range of %d entries is far over the space of %d bytes", len(entries), s.space)
		}
		return nil
	})
	if err == nil {
		err = drain(source)
	}
	if err != nil {
		t.Fatal(err)
	}

	order := slices.Clone(batch.All(records))
	slices.SortStableFunc(order, func(a, b int32) int { return strings.Compare(keys[a], keys[b]) })
	if !slices.EqualFunc(got, order, func(payload string, i int32) bool { return payload == payloads[i] }) {
		t.Errorf("%d entries came back, but not in stable order", len(got))
	}
	if spilled := s.env.Stats.Spilled.Load() > 0; spilled != (memory < 1<<30) || memory == 1 && len(s.runs) >= runs {
		t.Errorf("spilled is %v, and %d runs became %d", spilled, runs, len(s.runs))
	}
	err = s.Close()
	if left, _ := os.ReadDir(dir); err != nil || len(left) > 0 || job.Memory.Used() != 0 {
		t.Errorf("closing left memory in use, or the files %v: %v", left, err)
	}
}

func TestNoRangeGrowsWithTheNumberOfRuns(t *testing.T) {
	const runs, perRun = 600, 1000
	r, s := rand.New(rand.NewPCG(3, 4)), &Sorter{space: 64 << 10}
	k := &worker{space: s.space}
	for number := range runs {
		keys := make([]string, perRun)
		for i := range keys {
			keys[i] = fmt.Sprintf("%016x", r.Uint64())
		}
		framed := k.framer.Append(nil, &components.Worker{}, perRun, batch.All(perRun), []raw.Piece{{Cells: keys}}, nil)
		items := k.radix.sort(raw.String(framed))
		s.runs = append(s.runs, &run{data: k.gather(nil, items), size: int64(len(framed)), samples: k.sample(items, number)})
	}
	m := s.newMerge(s.runs, nil)
	sizes := make([]int, len(m.bounds)+1)
	for number := range s.runs {
		if err := s.cut(k, m, number); err != nil {
			t.Fatal(err)
		}
		for i, size := range m.sizes[number] {
			sizes[i] += int(size)
		}
	}
	if largest := slices.Max(sizes); largest > s.space {
		t.Errorf("range %d has %d bytes, and the space is %d", slices.Index(sizes, largest), largest, s.space)
	}
}
