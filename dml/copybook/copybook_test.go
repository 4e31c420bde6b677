package copybook_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/copybook"
	"github.com/weir/weir/dml/diag"
)

func read(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func load(t *testing.T, text string, opts copybook.Options) *dml.Type {
	t.Helper()
	typ, err := copybook.Load(&diag.Source{Name: "c", Text: text}, opts)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return typ
}

func checkFormat(t *testing.T, got *dml.Type, text string) {
	t.Helper()
	want, err := dml.ParseFormat(text)
	if err != nil {
		t.Fatal(err)
	}
	if !dml.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestEveryClause(t *testing.T) {
	text := read(t, "testdata/clauses.cpy")
	types := strings.Split(text, "*= ")[1:]
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") + "\x1a"} {
		record := load(t, saved, copybook.Options{})
		if len(record.Fields) != len(types) {
			t.Fatalf("got %v", record)
		}
		for i, f := range record.Fields {
			want, _, _ := strings.Cut(types[i], "\n")
			checkFormat(t, f.Type, "ebcdic "+want)
		}
	}
}

const table = "01 R. 05 N PIC 9. 05 ITEM PIC XX OCCURS 0 TO 3 DEPENDING ON N. 05 TAIL PIC X."

var layouts = []struct {
	copybook string
	opts     copybook.Options
	format   string
}{
	{table, copybook.Options{}, `ebcdic record(pad_to=8) unsigned zoned decimal(1) N; string(2)[N, max=3] ITEM; string(1) TAIL; end`},
	{table, copybook.Options{Occurs: copybook.Shrunk}, `ebcdic record unsigned zoned decimal(1) N; string(2)[N, max=3] ITEM; string(1) TAIL; end`},
	{table, copybook.Options{Occurs: copybook.Reserved, Charset: "ascii"},
		`ascii record unsigned zoned decimal(1) N; string(2)[N, max=3, reserved] ITEM; string(1) TAIL; end`},
	{"01 R.\n 05 A. 10 N PIC S9.\n 05 B. 10 N PIC S9.\n 05 T PIC X OCCURS 2 DEPENDING N OF A.", copybook.Options{Occurs: copybook.Shrunk},
		`ebcdic record record zoned decimal(1) N; end A, B; string(1)[A.N, max=2] T; end`},
	{"000100 01 R.\n000200   05 F PIC X.\n000300   05 N PIC S9(9) COMP SYNC.\n000400   05 P PIC S9(3)V COMP-3.\n", copybook.Options{},
		`big endian ebcdic record string(1) F; void(3) SLACK; decimal(9, binary) N; packed decimal(3) P; end`},
	{"01 R. 05 T OCCURS 2. 10 N PIC S9(4) COMP SYNC. 10 F PIC X.", copybook.Options{},
		`big endian ebcdic record record decimal(4, binary) N; string(1) F; void(1) SLACK; end[2] T; end`},
	{"05 :X:-A PIC XX. 05 B REDEFINES :X:-A PIC X. 05 PIC X OCCURS 4. 05 FILLER PIC 9. 05 end PIC X", copybook.Options{},
		`ebcdic record union string(2) X_A; string(1) B; end X_A_union; void(4) FILLER; void(1) FILLER_2; string(1) end_; end`},
	{"01 HEAD. 05 A PIC X.\n01 BODY. 05 B PIC XX.", copybook.Options{},
		`ebcdic record union record string(1) A; end HEAD; record string(2) B; end BODY; end HEAD_union; end`},
	{"01 HEAD. 05 A PIC X.\n01 BODY. 05 B PIC XX.", copybook.Options{Record: "body"}, `ebcdic record string(2) B; end`},
	{"* free form\n01 R.\n\t05 DATE-A PIC X.\n  05   D PIC X.\n", copybook.Options{}, `ebcdic record string(1) DATE_A, D; end`},
	{"  01  R.\n  05  D PIC X.\n", copybook.Options{}, `ebcdic record string(1) D; end`},
}

func TestLayouts(t *testing.T) {
	for _, c := range layouts {
		checkFormat(t, load(t, c.copybook, c.opts), c.format)
	}
}

var faults = map[string]string{
	"01 R.\n 05 A PIC X DYNAMIC LENGTH.":          "c:2:13: the clause DYNAMIC is not supported",
	"01 R.\n 05 A PIC X\n 05 B PIC X.":            "c:2:5: this entry has no full stop",
	"01 R.\n 05 A USAGE FLOAT-HEX.":               "c:2:13: USAGE FLOAT-HEX is not supported",
	"01 R.\n 05 A PIC G(2).":                      "c:2:11: the symbol 'G'",
	"01 R.\n 05 A PIC X(2.":                       "c:2:11: a repeat",
	"01 R.\n 05 A PIC X COMP-3.":                  "does not suit",
	"01 R.\n 05 A PIC 9(39).":                     "38 digits",
	"01 R.\n 05 A.":                               "c:2:5: this item needs a PICTURE",
	"01 R.\n COPY OTHER.":                         "c:2:2: COPY is not supported",
	"01 R.\n 05 A PIC X OCCURS 2 DEPENDING ON N.": "c:2:5: this table depends on N",
	"01 R. 05 A PIC X. 05 B REDEFINES C PIC X.":   "C is not the item just before",
	"01 R. 05 A PIC X(99999) OCCURS 99999.":       "the limit",
	"      * nothing but a comment":               "describes no data",
}

func TestFaults(t *testing.T) {
	for text, want := range faults {
		if _, err := copybook.ToDML(&diag.Source{Name: "c", Text: text}, copybook.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v\nwant %s", text, err, want)
		}
	}
}

// places lists each scalar as its name, first byte from 1, last byte and size.
func places(t *dml.Type, offset int) (lines []string) {
	for _, f := range t.Fields {
		size, _ := f.Type.FixedSize()
		if f.Type.Kind == dml.Record {
			lines = append(lines, places(f.Type, offset)...)
		} else if f.Type.Kind != dml.Void {
			lines = append(lines, fmt.Sprint(f.Name, " ", offset+1, offset+size, size))
		}
		if !t.Union {
			offset += size
		}
	}
	return lines
}

func TestPublishedCopybooks(t *testing.T) {
	const data = "../../../shared/data"
	if _, err := os.Stat(data); err != nil {
		t.Skip("the sample data is absent")
	}
	for name, want := range map[string]int{
		"carddemo/CVACT01Y.cpy": 300, "carddemo/CVACT02Y.cpy": 150, "carddemo/CVACT03Y.cpy": 50, "carddemo/CVCUS01Y.cpy": 500,
		"carddemo/CVEXPORT.cpy": 500, "carddemo/CVTRA06Y.cpy": 350, "cobrix/test1_copybook.cob": 2202, "cobrix/test3_copybook.cob": 45,
		"cobrix/test5_copybook.cob": 64, "cobrix/test16_fix_len_segments.cob": 64, "cobrix/test19_display_num.cob": 80, "cobrix/test21_copybook.cob": 9,
	} {
		if size, _ := load(t, read(t, filepath.Join(data, name)), copybook.Options{}).FixedSize(); size != want {
			t.Errorf("%s has %d bytes, want %d", name, size, want)
		}
	}
	for name, layout := range map[string]string{
		"test16_fix_len_segments.cob": "test16_expected/test16_layout.txt", "test19_display_num.cob": "test19_display_num_expected/test19_layout.txt",
	} {
		published := map[string]bool{}
		for line := range strings.Lines(read(t, filepath.Join(data, "cobrix", layout))) {
			if words := strings.Fields(line); len(words) > 4 {
				published[words[1]+" "+strings.Join(words[len(words)-3:], " ")] = true
			}
		}
		for _, place := range places(load(t, read(t, filepath.Join(data, "cobrix", name)), copybook.Options{}), 0) {
			if !published[place] {
				t.Errorf("%s: %s is not in the published layout", name, place)
			}
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(read(f, "testdata/clauses.cpy"))
	for _, c := range layouts {
		f.Add(c.copybook)
	}
	for text := range faults {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		generated, err := copybook.ToDML(&diag.Source{Name: "c", Text: text}, copybook.Options{})
		if err == nil {
			checkFormat(t, load(t, text, copybook.Options{}), generated)
		} else if strings.Contains(err.Error(), `expected ";"`) {
			t.Errorf("the DML is malformed: %v", err)
		}
	})
}
