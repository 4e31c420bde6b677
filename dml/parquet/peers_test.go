package parquet_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/dml/parquet"
)

var update = flag.Bool("update", false, "have DuckDB and Polars write the files in testdata again")

// peer runs programs as the last argument of the command in an environment variable, or skips the test.
func peer(t *testing.T, variable string, flags ...string) func(program string) {
	command := append(strings.Fields(os.Getenv(variable)), flags...)
	if len(command) == len(flags) {
		t.Skipf("%s is not set", variable)
	}
	return func(program string) {
		t.Helper()
		if said, err := exec.Command(command[0], append(command[1:], program)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, said)
		}
	}
}

func sample(t *testing.T, rows int) string {
	return fmt.Sprintf("set variable n = %d;\n%s", rows, load(t, "testdata/sample.sql"))
}

// expectSample has Weir copy a file, and DuckDB compare the copy with the sample.
func expectSample(t *testing.T, duckdb func(string), rows int, from string, compression parquet.Compression) (copied string) {
	t.Helper()
	copied = filepath.Join(t.TempDir(), "copy.parquet")
	data, err := rewrite(load(t, from), compression)
	if err == nil {
		err = os.WriteFile(copied, data, 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	// The filter makes DuckDB trust the statistics too.
	duckdb(sample(t, rows) + fmt.Sprintf(`create table checked as select case when count(*) > 0 then error(count(*) || ' rows differ') end from (
		(from sample except all from '%[1]s') union all (from '%[1]s' except all from sample) union all
		(from sample where %[2]s except all from '%[1]s' where %[2]s))`, copied, `price < 0 and currency >= 'a' and huge > 9 and booked < date '1970-01-01'`))
	return copied
}

func TestDuckDB(t *testing.T) {
	duckdb := peer(t, "WEIR_TEST_DUCKDB")
	if *update {
		duckdb(sample(t, 24) + "copy sample to 'testdata/duckdb.parquet'; copy sample to 'testdata/duckdb_v2.parquet' (parquet_version v2, compression zstd, dictionary_size_limit 0)")
	}
	const rows = 10_000
	compressions := []parquet.Compression{parquet.Snappy, parquet.Zstd, parquet.Gzip, parquet.Uncompressed}
	for i, options := range []string{"compression snappy", "compression zstd, parquet_version v2", "compression gzip, row_group_size 4096", "compression lz4_raw", "compression brotli"} {
		path := filepath.Join(t.TempDir(), "duckdb.parquet")
		duckdb(sample(t, rows) + fmt.Sprintf("copy sample to '%s' (%s)", path, options))
		expectSample(t, duckdb, rows, path, compressions[i%len(compressions)])
	}
}

func TestPolars(t *testing.T) {
	duckdb, python := peer(t, "WEIR_TEST_DUCKDB"), peer(t, "WEIR_TEST_POLARS", "-c")
	const rows = 10_000
	first, second := filepath.Join(t.TempDir(), "duckdb.parquet"), filepath.Join(t.TempDir(), "polars.parquet")
	if *update {
		python("import polars\npolars.read_parquet('testdata/duckdb.parquet').write_parquet('testdata/polars.parquet', row_group_size=16)")
	}
	duckdb(sample(t, rows) + fmt.Sprintf("copy sample to '%s'", first))
	python(fmt.Sprintf("import polars\npolars.read_parquet(%q).write_parquet(%q, data_page_size=3000, row_group_size=4500)", first, second))
	ours := expectSample(t, duckdb, rows, second, parquet.Snappy)
	python(fmt.Sprintf("import polars\npolars.read_parquet(%q).write_parquet(%q)", ours, second))
	expectSample(t, duckdb, rows, second, parquet.Snappy)
}

// TestFixtures needs neither program: the files are the first rows of the sample, as they wrote them.
func TestFixtures(t *testing.T) {
	for _, name := range []string{"duckdb", "duckdb_v2", "polars"} {
		data := load(t, "testdata/"+name+".parquet")
		copied, err := rewrite(data, parquet.Snappy)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range [][]byte{data, copied} {
			if got, err := dump(file, 100); err != nil || !bytes.Equal(got, load(t, "testdata/sample.jsonl")) {
				t.Errorf("%s: %v\n%s", name, err, got)
			}
		}
	}
}
