package file_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/file"
	"github.com/weir/weir/graph/run"
)

type files map[string]string

// runGraph runs a graph, in which ' stands for a backtick, in the current folder.
func runGraph(t *testing.T, graph string, opts run.Options) error {
	t.Helper()
	files{"job.graph": strings.ReplaceAll(graph, "'", "`")}.write(t)
	opts.Path, opts.WorkDir, opts.Messages = "job.graph", "work", io.Discard
	opts.Catalog = []*components.Descriptor{file.Input, file.Output}
	_, err := run.Job(t.Context(), opts)
	return err
}

func (f files) write(t *testing.T) {
	for name, text := range f {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func contentOf(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func utf16(text string) (encoded string) {
	for _, r := range text {
		encoded += string([]byte{byte(r), byte(r >> 8)})
	}
	return encoded
}

const (
	stock   = `format: 'record string("|") sku; decimal("\n") qty; end';`
	toOut   = `output_file out { url: "out"; } in -> out;`
	toEnds  = `output_file h { url: "h"; } in.header -> h; output_file t { url: "t"; } in.trailer -> t;`
	details = `url: "a"; format: 'record string(1) kind; decimal(3) n; end'; skip_header: 1; skip_trailer: 1; trailer_count: n;`
)

func TestReadingAtManySplits(t *testing.T) {
	for _, c := range []struct {
		name, settings, rest string
		given, want          files
		fault                string
	}{
		{name: "byte-order marks", settings: `url: "*.csv"; header: true;` + stock,
			given: files{"a.csv": "\ufeff\"sku\",\"qty\"\n\"K1\",\"4\"\n", "b.csv": "\ufeffQTY;x;Sku\r\n5;;\ufeffK2", "c.csv": ""},
			want:  files{"out": "K1|4\n\ufeffK2|5\n"}},
		{name: "titles", settings: `url: "a.csv"; header: true;` + stock,
			given: files{"a.csv": "\"Stock, 3\" pipes\n\nsku\t\"q\nty\"\n\"a\n\"\t1\n\t\nb\t2\n"}, rest: `output_file out { url: "out"; quote: "\""; } in -> out;`,
			want: files{"out": "\"a\n\"|1\nb|2\n"}},
		{name: "blanks after commas", settings: `url: "*.csv"; header: true;` + stock,
			given: files{"a.csv": "qty, sku\n1, \"a, b\"\n  \n2, c\n", "b.csv": "qty, sku\n3,d\n"}, want: files{"out": "a, b|1\nc|2\nd|3\n"}},
		{name: "glob with no ending", settings: `url: "feed*";` + stock, given: files{"feed.csv": "\"a\"|1\n"}, want: files{"out": "a|1\n"}},
		{name: "missing column", settings: `url: "a.csv"; header: true;` + stock, given: files{"a.csv": "sku,price\na,1\n"}, fault: "no column for qty"},
		{name: "repeated column", settings: `url: "a.csv"; header: true;` + stock, given: files{"a.csv": "sku,Qty,QTY\n"}, fault: "columns 2 and 3"},
		{name: "undeclared header", settings: `url: "a";` + stock, given: files{"a": "SKU|Qty\na|1\n"}, fault: "header: true"},
		{name: "carriage returns alone", settings: `url: "a";` + stock, given: files{"a": "a|1\rb|2\r"}, fault: "carriage return alone"},
		{name: "UTF-16", settings: `url: "a.tsv"; header: true; charset: "utf-16";` + stock,
			given: files{"a.tsv": utf16("\ufeffqty\tsku\r\n1\t\"Zoë\"\r\n")}, want: files{"out": "Zoë|1\n"}},
		{name: "undeclared UTF-16", settings: `url: "a";` + stock, given: files{"a": utf16("\ufeffa|1\n")}, fault: `charset: "utf-16le"`},
		{name: "rejects", settings: `url: ["a", "b.gz"]; reject_threshold: never;` + stock,
			given: files{"a": "a|1\nb|x\r\n\nc|3\nd", "b.gz": gzipped("e|5\nf|6\ng|y\n")},
			rest:  toOut + `output_file r { url: "r"; } in.reject -> r; output_file e { url: "e"; format: 'record string("|") file; decimal("|") record_number; decimal("\n") offset; end'; } in.error -> e;`,
			want:  files{"out": "a|1\nc|3\ne|5\nf|6\n", "r": "b|x\r\nd\ng|y\n", "e": "a|2|4\na|4|14\nb.gz|3|8\n"}},
		{name: "first reject", settings: `url: "a";` + stock, given: files{"a": "a|1\nb|2\nc|x\nd|y\n"}, fault: "a, record 3 at byte offset 8: field qty"},
		{name: "added fields", settings: `url: ["a", "b"]; file_name_field: source; record_number_field: n;` + stock,
			given: files{"a": "a|01\n\nb|2\n", "b": "c|3\n"}, want: files{"out": "a|1|a|01\na|2|b|2\nb|1|c|3\n"}},
		{name: "cut short", settings: `url: "a.gz";` + stock, given: files{"a.gz": gzipped("a|1\n")[:20]}, fault: "cut short"},

		{name: "fixed trailer", settings: details, rest: toOut + toEnds, given: files{"a": "H000D010D020D030D040T004"},
			want: files{"out": "D010D020D030D040", "h": "H000", "t": "T004"}},
		{name: "wrong count", settings: details, given: files{"a": "H000D010D020D030D040T005"}, fault: "n is 5, and the file has 4 records"},
		{name: "no trailer", settings: details, given: files{"a": "H000"}, fault: "ends before its trailer"},
		{name: "trailer lines", rest: toOut + toEnds,
			settings: `url: "a"; header_format: 'record date("YYYYMMDD")("\n") day; end'; trailer_format: 'record string("\n") s; end'; skip_trailer: 2;` + stock,
			given:    files{"a": "20260314\na|1\nb|2\nend\nof file"}, want: files{"out": "a|1\nb|2\n", "h": "20260314\n", "t": "end\nof file\n"}},
		{name: "empty lines after the trailer", settings: `url: "a"; trailer_format: 'record decimal("\n") n; end'; trailer_count: n;` + stock,
			given: files{"a": "a|1\nb|2\n2\r\n\r\n\n"}, want: files{"out": "a|1\nb|2\n"}},
		{name: "trailer in a block", settings: `url: "a"; framing: bdw; format: 'record string(1) s; end'; skip_header: 1; skip_trailer: 1;`, rest: toOut + toEnds,
			given: files{"a": "\x00\x0e\x00\x00\x00\x05\x00\x00H\x00\x05\x00\x00a\x00\x0e\x00\x00\x00\x05\x00\x00b\x00\x05\x00\x00T"},
			want:  files{"out": "ab", "h": "H", "t": "T"}},
		{name: "wrong kind of RDW", settings: `url: "a"; framing: rdw; format: 'record void(0) all; end';`,
			given: files{"a": "\x00\x02\x00\x00\xc1\xc2\x00\x03\x00\x00\xe7\xe8\xe9"}, fault: "offset 0: 00 02 00 00 is not a sound record descriptor word; likely cause: the file's records have descriptor words that fit `framing: rdw; rdw_length: exclusive"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			c.given.write(t)
			if c.rest == "" {
				c.rest = toOut
			}
			for i, morsel := range []int{0, 1, 2, 5, 9, 14} {
				err := runGraph(t, "input_file in { "+c.settings+" }\n"+c.rest, run.Options{MorselBytes: morsel, Workers: []int{1, 2, 7}[i%3], BatchSize: 1 + i%2*2})
				if (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
					t.Fatalf("morsels of %d: got error %v, want %q", morsel, err, c.fault)
				}
				for name, want := range c.want {
					if got := contentOf(t, name); got != want {
						t.Fatalf("morsels of %d: %s holds %q, want %q", morsel, name, got, want)
					}
				}
			}
		})
	}
}

// A file large enough to be mapped, and for a morsel to write before its end, keeps its order through every packing.
func TestLargeFileKeepsItsOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	var text strings.Builder
	for i := range 60_000 {
		fmt.Fprintf(&text, "sku %d|%d\n", i, i%97)
	}
	files{"0": text.String()}.write(t)
	wide := `format: 'record string(300) sku; decimal("\n") qty; end';`
	steps := []string{`url: "0";` + stock, `url: "1.gz";` + stock, `url: "2.zst"; framing: bdw;` + stock, `url: "3";` + wide, `url: "4";` + stock}
	for i := range len(steps) - 1 {
		graph := "input_file in { " + steps[i] + " } output_file out { " + steps[i+1] + " } in -> out;"
		if err := runGraph(t, graph, run.Options{Workers: 3, MorselBytes: []int{500, 0, 200_000, 0}[i]}); err != nil {
			t.Fatal(err)
		}
	}
	if got := strings.ReplaceAll(contentOf(t, "4"), " ", ""); got != strings.ReplaceAll(text.String(), " ", "") {
		t.Errorf("%d bytes came back, and not as they were", len(got))
	}
}

func TestCSVSpectrum(t *testing.T) {
	dir, _ := filepath.Abs("../../../shared/data/csv-spectrum")
	samples, _ := filepath.Glob(filepath.Join(dir, "*.csv"))
	if len(samples) == 0 {
		t.Skip("the samples are not here")
	}
	t.Chdir(t.TempDir())
	for _, sample := range samples {
		var want, got []map[string]string
		if err := json.Unmarshal([]byte(contentOf(t, strings.TrimSuffix(sample, "csv")+"json")), &want); err != nil {
			t.Fatal(err)
		}
		header, _, _ := strings.Cut(contentOf(t, sample), "\n")
		names := strings.Split(strings.TrimSpace(header), ",")
		last := len(names) - 1
		graph := fmt.Sprintf(`input_file in { url: %q; header: true; format: 'record string(",") %s; string("\n") %s; end'; }
			output_file out { url: "out"; format: 'record string("\x01") %s; end'; } in -> out;`,
			sample, strings.Join(names[:last], ","), names[last], strings.Join(names, ","))
		if err := runGraph(t, graph, run.Options{}); err != nil {
			t.Fatal(err)
		}
		for i, value := range strings.Split(strings.TrimSuffix(contentOf(t, "out"), "\x01"), "\x01") {
			if i%len(names) == 0 {
				got = append(got, map[string]string{})
			}
			got[len(got)-1][names[i%len(names)]] = value
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, want %q", filepath.Base(sample), got, want)
		}
	}
}
