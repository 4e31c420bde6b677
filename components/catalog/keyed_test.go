package catalog_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/components/catalog"
	"github.com/weir/weir/graph/run"
)

// These tests run the components that match by key on more records than a script can hold, so that
// they spill to many runs and ranges, and compare the results, in order, with simple models.

var keyedWays = map[string]run.Options{
	"memory": {Workers: 2},
	"spill":  {Workers: 3, Memory: 1, BatchSize: 50, MorselBytes: 700},
}

type keyedRow struct{ k, v int }

func (r keyedRow) String() string { return fmt.Sprintf("%d|%d", r.k, r.v) }

// keyedRows has one key that many records share.
func keyedRows(seed uint64, n int) []keyedRow {
	random, rows := rand.New(rand.NewPCG(seed, 0)), make([]keyedRow, n)
	for i := range rows {
		if rows[i] = (keyedRow{random.IntN(n), random.IntN(3)}); random.IntN(25) == 0 {
			rows[i].k = 7
		}
	}
	return rows
}

func uniqueRows(seed uint64, n int) []keyedRow {
	seen := map[int]bool{}
	return slices.DeleteFunc(keyedRows(seed, n), func(r keyedRow) bool {
		defer func() { seen[r.k] = true }()
		return seen[r.k]
	})
}

func linesOf[T any](rows []T) string {
	var text strings.Builder
	for _, row := range rows {
		fmt.Fprintln(&text, row)
	}
	return text.String()
}

func putFile(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

func runKeyed(ctx context.Context, opts run.Options, name, graph string) error {
	opts.Path, opts.Text, opts.Catalog, opts.WorkDir, opts.Messages = name+".graph", strings.ReplaceAll(graph, "'", "`"), catalog.All(), "work", io.Discard
	_, err := run.Job(ctx, opts)
	return err
}

const keyedFormat = `'record decimal("|") k; decimal("\n") v; end'`

// checkKeyed runs a graph that takes the flows a and b and gives one to all, which makes its order matter.
func checkKeyed[T any](t *testing.T, graph string, a, b []keyedRow, want []T) {
	t.Chdir(t.TempDir())
	putFile(t, "a.dat", linesOf(a))
	putFile(t, "b.dat", linesOf(b))
	graph = `input_file a { url: "a.dat"; format: ` + keyedFormat + `; } input_file b { url: "b.dat"; format: ` + keyedFormat + `; }
		leading_records all { count: 999999999; } output_file out { url: "out.dat"; } all -> out;` + graph
	for way, opts := range keyedWays {
		if err := runKeyed(t.Context(), opts, "job", graph); err != nil {
			t.Fatalf("%s: %v", way, err)
		}
		text, _ := os.ReadFile("out.dat")
		got, want := strings.Split(string(text), "\n"), strings.Split(linesOf(want), "\n")
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				t.Fatalf("%s: line %d of %d is %q, not %q", way, i+1, len(want)-1, got[i], want[i])
			}
		}
	}
}

func byKey(rows []keyedRow) (order []int, values map[int][]int) {
	values = map[int][]int{}
	for _, r := range rows {
		if values[r.k] = append(values[r.k], r.v); len(values[r.k]) == 1 {
			order = append(order, r.k)
		}
	}
	return order, values
}

func TestFullJoinKeepsItsOrderWhenItSpills(t *testing.T) {
	a, b := keyedRows(1, 1500), keyedRows(2, 2000)
	_, inA := byKey(a)
	order, inB := byKey(b)
	var want []string
	for _, r := range a {
		for _, v := range inB[r.k] {
			want = append(want, fmt.Sprintf("%v|%d", r, v))
		}
		if inB[r.k] == nil {
			want = append(want, fmt.Sprintf("%v|", r))
		}
	}
	for _, k := range order {
		for i := 0; inA[k] == nil && i < len(inB[k]); i++ {
			want = append(want, fmt.Sprintf("%d||%d", k, inB[k][i]))
		}
	}
	const join = `a -> j.in0; b -> j.in1; j -> all; join j { key: {k}; type: full; method: %s;
		transform: 'out :: join(a, b) = begin out.k :: first_defined(a.k, b.k); out.a :: a.v; out.b :: b.v; end;'; }`
	checkKeyed(t, fmt.Sprintf(join, "hash"), a, b, want)
	keyOf := func(line string) (k int) { fmt.Sscanf(line, "%d|", &k); return k }
	slices.SortStableFunc(want, func(x, y string) int { return keyOf(x) - keyOf(y) })
	checkKeyed(t, fmt.Sprintf(join, "merge"), a, b, want)
}

func TestCapturePairsRepeatedKeysInOrder(t *testing.T) {
	before, after := keyedRows(3, 3000), keyedRows(4, 2500)
	_, left := byKey(before)
	var want []string
	for _, r := range after {
		code := 1
		if old := left[r.k]; len(old) > 0 {
			if left[r.k], code = old[1:], 3; old[0] == r.v {
				code = 0
			}
		}
		want = append(want, fmt.Sprintf("%d|%v", code, r))
	}
	// Deletes come key by key, in the order of each key's first one.
	_, all := byKey(before)
	rank := map[int]int{}
	for _, r := range before {
		if rank[r.k]++; rank[r.k] == len(all[r.k])-len(left[r.k])+1 {
			for _, v := range left[r.k] {
				want = append(want, fmt.Sprintf("2|%d|%d", r.k, v))
			}
		}
	}
	checkKeyed(t, `change_capture c { key: {k}; duplicates: pair; keep_copies: true; } a -> c.before; b -> c.after; c -> all;`, before, after, want)
}

func TestApplyingCapturedChangesGivesTheNewRecords(t *testing.T) {
	before, after := uniqueRows(5, 3000), uniqueRows(6, 3000)
	_, was := byKey(before)
	_, is := byKey(after)
	var want []keyedRow
	for _, r := range before {
		if is[r.k] != nil {
			want = append(want, keyedRow{r.k, is[r.k][0]})
		}
	}
	want = append(want, slices.DeleteFunc(slices.Clone(after), func(r keyedRow) bool { return was[r.k] != nil })...)
	checkKeyed(t, `change_capture c { key: {k}; } change_apply p { key: {k}; }
		a -> c.before; b -> c.after; a -> p.before; c -> p.changes; p -> all;`, before, after, want)
}

func TestAssignedKeysAreDense(t *testing.T) {
	in, table := keyedRows(7, 3000), uniqueRows(8, 1000)
	for i := range table {
		table[i].v = 10 * i
	}
	order, values := byKey(in)
	_, known := byKey(table)
	var want []keyedRow
	last := table[len(table)-1].v
	for _, k := range order {
		if known[k] == nil {
			last++
			known[k] = []int{last}
		}
		want = append(want, slices.Repeat([]keyedRow{{k, known[k][0]}}, len(values[k]))...)
	}
	checkKeyed(t, `assign_keys s { key: {k}; field: v; } a -> s; b -> s.key; s -> all;`, in, table, want)
}

func TestDimensionGivesKeysInSourceOrder(t *testing.T) {
	source, old := uniqueRows(9, 3000), uniqueRows(10, 3000)
	_, was := byKey(old)
	var want []string
	last := len(old)
	for _, r := range source {
		if was[r.k] != nil && was[r.k][0] == r.v {
			continue
		}
		if last++; was[r.k] != nil {
			want = append(want, fmt.Sprintf("%d|%d|%d|N", 1+slices.Index(old, keyedRow{r.k, was[r.k][0]}), r.k, was[r.k][0]))
		}
		want = append(want, fmt.Sprintf("%d|%v|Y", last, r))
	}
	checkKeyed(t, `reformat rows { transform: 'out :: f(in) = begin out.sk :: next_in_sequence(); out.* :: in.*; out.live :: "Y"; end;'; }
		slowly_changing_dimension d { key: {k}; surrogate_key: sk; type2: {v}; current_flag: live; }
		a -> d; b -> rows -> d.dimension; d.updates -> all;`, source, old, want)
}

func TestRecordsAreComparedByPosition(t *testing.T) {
	first, second := keyedRows(11, 1500), keyedRows(12, 2000)
	want := slices.Repeat([]int{-2}, len(second))
	for i, r := range first {
		want[i] = max(-1, min(1, r.v-second[i].v))
	}
	checkKeyed(t, `compare_records c { values: {v}; transform: 'out :: f(a, b, result) = begin out.result :: result; end;'; }
		a -> c.first; b -> c.second; c -> all;`, first, second, want)
}

func TestInterleaveAndSplittersSpill(t *testing.T) {
	a, b := keyedRows(13, 3000), keyedRows(14, 1)
	checkKeyed(t, `partition_by_round_robin p { layout: 5; block_size: 3; } concatenate c {} interleave i { block_size: 3; } trash t {}
		a -> p -> i -> all; b -> c -> t;`, a, b, a)
	sorted := slices.SortedStableFunc(slices.Values(a), func(x, y keyedRow) int { return x.k - y.k })
	checkKeyed(t, `find_splitters f { key: {k}; num_partitions: 4; } trash t {} a -> f -> all; b -> t;`, a, b, []keyedRow{sorted[749], sorted[1499], sorted[2249]})
}

func TestLookupsFindEveryMatchInInputOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 0))
	probes, table := keyedRows(16, 400), keyedRows(17, 400)
	for i := range table {
		if table[i].v = table[i].k + random.IntN(8) - 1; i%40 == 0 {
			table[i].v += 100
		}
	}
	for by, matches := range map[string]func(r keyedRow, value int) bool{
		"{k}":                                 func(r keyedRow, value int) bool { return r.k == value },
		"{k interval_bottom; v interval_top}": func(r keyedRow, value int) bool { return r.k <= value && value <= r.v },
	} {
		var want []string
		for _, p := range probes {
			line := "="
			for _, r := range table {
				if matches(r, p.k) {
					line += fmt.Sprintf("%d-%d,", r.k, r.v)
				}
			}
			want = append(want, line)
		}
		checkKeyed(t, `lookup_file table { key: `+by+`; } b -> table; a -> r -> all;
			reformat r { transform: 'out :: f(in) = begin
				let string("") found = "=";
				let count = lookup_count("table", in.k);
				for (let int i = 0, i < count) begin let m = lookup_next("table"); found = found + printf("%d-%d,", m.k, m.v); end
				out.found :: found;
			end;'; }`, probes, table, want)
	}
}

const searchSaved = `lookup_file table { url: "table.lkp"; } input_file a { url: "a.dat"; format: ` + keyedFormat + `; }
	reformat r { transform: 'out :: f(in) = begin out.k :: in.k; out.v :: lookup("table", in.k).v; end;'; format: ` + keyedFormat + `; }
	output_file out { url: "out.dat"; } a -> r -> out;`

func TestDamageToASavedLookupIsAnError(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "a.dat", linesOf(uniqueRows(18, 2000)))
	save := `input_file a { url: "a.dat"; format: ` + keyedFormat + `; } write_lookup w { url: "table.lkp"; key: {k}; } a -> w;`
	if err := runKeyed(t.Context(), run.Options{}, "save", save); err != nil {
		t.Fatal(err)
	}
	saved, _ := os.ReadFile("table.lkp")
	for way, opts := range keyedWays {
		for _, at := range []int{0, 9, 17, 45, 5000, 20000, len(saved) / 2, len(saved) - 200, len(saved) - 20, len(saved) - 12, len(saved) - 1} {
			flipped := slices.Clone(saved)
			flipped[at] ^= 0x10
			for _, damaged := range [][]byte{flipped, saved[:at]} {
				putFile(t, "table.lkp", string(damaged))
				if err := runKeyed(t.Context(), opts, "job", searchSaved); err == nil || !strings.Contains(err.Error(), "table.lkp is") || !strings.Contains(err.Error(), "damaged") {
					t.Errorf("%s: with damage at %d of %d bytes, got %v", way, at, len(damaged), err)
				}
			}
		}
	}
}

func TestSavedLookupsOfVersion1StillOpen(t *testing.T) {
	golden, err := os.ReadFile("testdata/version1.lkp")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	putFile(t, "table.lkp", string(golden))
	putFile(t, "a.dat", "300|0\n1|0\n-2.5|0\n")
	err = runKeyed(t.Context(), run.Options{}, "job", searchSaved)
	if got, _ := os.ReadFile("out.dat"); err != nil || string(got) != "300|30\n1|010\n-2.5|20\n" {
		t.Errorf("got %q, %v", got, err)
	}
	golden[7]++
	putFile(t, "table.lkp", string(golden))
	if err := runKeyed(t.Context(), run.Options{}, "job", searchSaved); err == nil || !strings.Contains(err.Error(), "another version") {
		t.Errorf("got %v", err)
	}
}

func TestJobsThatShareAKeyStateNeverShareAKey(t *testing.T) {
	t.Chdir(t.TempDir())
	const jobs, records = 6, 5000
	putFile(t, "a.dat", linesOf(keyedRows(19, records)))
	results := make(chan error)
	for job := range jobs {
		go func() {
			results <- runKeyed(t.Context(), run.Options{}, fmt.Sprint("job", job), fmt.Sprintf(`input_file a { url: "a.dat"; format: %s; }
				surrogate_key s { field: id; state: "id.key"; } output_file out { url: "out%d.dat"; format: 'record decimal("\n") id; end'; } a -> s -> out;`, keyedFormat, job))
		}()
	}
	done := 0
	for range jobs {
		if err := <-results; err == nil {
			done++
		} else if !strings.Contains(err.Error(), "being written by another job") {
			t.Error(err)
		}
	}
	keys := map[string]bool{}
	for job := range jobs {
		text, _ := os.ReadFile(fmt.Sprintf("out%d.dat", job))
		for line := range strings.Lines(string(text)) {
			keys[line] = true
		}
	}
	if state, _ := os.ReadFile("id.key"); done == 0 || len(keys) != done*records || !strings.HasSuffix(string(state), fmt.Sprintf("last %d\n", len(keys))) {
		t.Errorf("%d jobs gave %d distinct keys, and left %q", done, len(keys), state)
	}
}
