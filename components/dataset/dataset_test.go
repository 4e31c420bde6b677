package dataset_test

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/components/catalog"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

var update = flag.Bool("update", false, "write the golden data set; do so only for a new version, under a new name")

const (
	records = "1|north|007.50|2024-02-29|2|a|b|\n2|süd||1999-12-31|0|\n3|west|123456789012345678901234.25|0001-01-01|1|c|\n"
	writing = `input_file in { url: "in.dat"; format: 'record
			decimal("|") id; string("|") shop; decimal("|".2) amount = NULL(""); date("YYYY-MM-DD")("|") day;
			decimal("|") n; record string("|") tag; end[n] tags; string(1) newline;
		end'; }
		partition_by_key deal { key: {shop}; layout: 2; }
		sort arrange { key: {id}; }
		output_file out { url: "mfs/set.ds"; }
		in -> deal -> arrange -> out;`
	reading = `input_file in { url: "set.ds"; } output_file out { url: "out.dat"; } in -> out;`
)

func runGraph(t *testing.T, text string) error {
	t.Helper()
	_, err := run.Job(t.Context(), run.Options{Path: "test", Text: strings.ReplaceAll(text, "'", "`"), Catalog: catalog.All(), WorkDir: "work", Workers: 1})
	return err
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
}

// The golden file is the two partitions of a multifile, end to end.
var golden, _ = filepath.Abs("testdata/version1.ds")

func TestStoredFormIsUnchanged(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "in.dat", []byte(records))
	if err := mfs.MakeSystem(vfs.OS, "mfs", []string{"p0", "p1"}); err != nil {
		t.Fatal(err)
	}
	if err := runGraph(t, writing); err != nil {
		t.Fatal(err)
	}
	written := append(read(t, "p0/set.ds"), read(t, "p1/set.ds")...)
	if *update {
		write(t, golden, written)
	}
	if !bytes.Equal(written, read(t, golden)) {
		t.Error("data sets are no longer written as they were: raise the version, and go on reading the old one")
	}
	write(t, "set.ds", read(t, golden))
	if err := runGraph(t, reading); err != nil {
		t.Fatal(err)
	}
	if got := string(read(t, "out.dat")); got != records {
		t.Errorf("the golden data set reads as %q", got)
	}
}

func TestDamageIsReported(t *testing.T) {
	t.Chdir(t.TempDir())
	sound := read(t, golden)
	const stride = 29
	for at := 1; at < len(sound); at += stride {
		flipped := bytes.Clone(sound)
		flipped[at] ^= 0x10
		for _, damaged := range [][]byte{flipped, sound[:at], sound[at:]} {
			write(t, "set.ds", damaged)
			if err := runGraph(t, reading); err == nil || run.ExitStatus(err) == 70 || !strings.Contains(err.Error(), "set.ds") {
				t.Fatalf("with damage at byte %d, the error is %v", at, err)
			}
		}
	}
}
