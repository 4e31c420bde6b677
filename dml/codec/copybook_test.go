package codec_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/dml/copybook"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/xfr"
)

func copybookFormat(t *testing.T, text string, layout copybook.Options, opts codec.Options) *codec.Format {
	t.Helper()
	record, err := copybook.Load(&diag.Source{Name: "copybook", Text: text}, layout)
	if err != nil {
		t.Fatal(err)
	}
	opts.Compiler = xfr.Formats{}
	f, err := codec.NewFormat(record, opts)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestOccursDependingOn(t *testing.T) {
	const text = "       01 R.\n       05 N PIC 9.\n       05 ITEM PIC X(2) OCCURS 0 TO 3 DEPENDING ON N.\n       05 TAIL PIC X.\n"
	for form, data := range map[copybook.Form]string{copybook.Shrunk: "1aaZ0Y", copybook.Padded: "1aaZ    0Y      ", copybook.Reserved: "1aa    Z0      Y"} {
		f := copybookFormat(t, text, copybook.Options{Charset: "ascii", Occurs: form}, plain)
		want := []string{`1 [vector "aa"] "Z"`, `0 [vector] "Y"`, "...field ITEM: its length is given as 4, and must be from 0 to 3"}
		if got := show(f, batch.NeedAll(f.Type, batch.Value), data+"4aabbccZ", 3, 2); !slices.EqualFunc(got, want, matches) {
			t.Errorf("%s: got %q", form, got)
		}
		if got, _ := rewrite(t, f, f, nil, data); got != data {
			t.Errorf("%s: %q became %q", form, data, got)
		}
	}
}

// TestCobrixSamples compares values with those that the Cobrix project publishes, and writes each file back.
func TestCobrixSamples(t *testing.T) {
	read := func(pattern string) string {
		paths, _ := filepath.Glob(filepath.Join("../../../shared/data/cobrix", pattern))
		if len(paths) == 0 {
			t.Skip("the samples are not here")
		}
		data, err := os.ReadFile(paths[0])
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	for _, c := range []struct {
		name      string
		layout    copybook.Options
		opts      codec.Options
		differing []string
	}{
		{name: "test1"}, {name: "test3"}, {name: "test16"},
		// Some of its numbers are blank, which Weir rejects and Cobrix reads as null or, once, as 0.
		{name: "test19", opts: codec.Options{Defer: true}, differing: []string{"WS_AMOUNT_FRACTION"}},
		{name: "test5", opts: codec.Options{Framing: codec.RDW, LengthExcludesWord: true, LittleEndian: true}},
		{name: "test21", layout: copybook.Options{Charset: "ascii", Occurs: copybook.Shrunk}},
	} {
		f, data := copybookFormat(t, read(c.name+"_*.cob"), c.layout, c.opts), read(c.name+"_d*/*.[db][ai][tn]")
		published := json.NewDecoder(strings.NewReader(read(c.name + "_*expected/" + c.name + ".txt")))
		var equal int
		var others []string
		err := decode(f, batch.NeedAll(f.Type, batch.Value), data, 4096, 16, func(_ *codec.Decoder, _ int, b *batch.Batch, failures []batch.Failure) {
			if len(failures) > 0 {
				t.Fatalf("%s: %v", c.name, failures[0])
			}
			for _, row := range b.Sel {
				var got, want any
				if published.Decode(&want) != nil {
					return
				}
				if err := json.NewDecoder(bytes.NewReader(render.JSON(nil, b.Column, row))).Decode(&got); err != nil {
					t.Fatal(err)
				}
				same, differing := compare(leaves("", got), leaves("", want))
				equal, others = equal+same, append(others, differing...)
			}
		})
		if t.Logf("%s: %d values are equal", c.name, equal); err != nil || equal == 0 || !slices.Equal(others, c.differing) {
			t.Errorf("%s: %v differ; error: %v", c.name, others, err)
		}
		if got, refused := rewrite(t, f, f, nil, data); got != data {
			t.Errorf("%s is not written back as it was: %d bytes of %d, with %d records refused", c.name, len(got), len(data), len(refused))
		}
	}
}

// leaves lists a record's scalars by their own names, as Cobrix has no name for a union.
func leaves(name string, value any) map[string][]any {
	all := map[string][]any{}
	add := func(name string, value any) {
		for leaf, values := range leaves(name, value) {
			all[leaf] = append(all[leaf], values...)
		}
	}
	switch value := value.(type) {
	case map[string]any:
		for field, inner := range value {
			add(field, inner)
		}
	case []any:
		for _, element := range value {
			add(name, element)
		}
	case string:
		// Cobrix shows a blank for what does not print in ASCII.
		all[name] = []any{strings.TrimSpace(strings.Map(func(r rune) rune {
			if r < ' ' || r > '~' {
				return ' '
			}
			return r
		}, value))}
	default:
		all[name] = []any{value}
	}
	return all
}

// compare counts the published values that were read, and lists the others. Names that start with
// File_, Record_ or Seg_ are Cobrix's own.
func compare(got, want map[string][]any) (equal int, others []string) {
	for name, values := range want {
		if prefix, _, _ := strings.Cut(name, "_"); prefix == "File" || prefix == "Record" || prefix == "Seg" {
			continue
		}
		for _, value := range values {
			if slices.Contains(got[name], value) {
				equal++
			} else {
				others = append(others, name)
			}
		}
	}
	return equal, others
}
