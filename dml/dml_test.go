package dml_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/diag"
)

func testdata(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func format(t *testing.T, text string) *dml.Type {
	t.Helper()
	typ, err := dml.ParseFormat(text)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return typ
}

func TestFaultsAreReportedOnTheirLines(t *testing.T) {
	for part := range strings.SplitSeq(testdata(t, "faults.dml"), "\n---\n") {
		wanted := map[int]string{}
		for i, line := range strings.Split(part, "\n") {
			if _, want, ok := strings.Cut(line, "// ### "); ok {
				wanted[i+1] = want
			}
		}
		_, err := dml.Load(&diag.Source{Name: "part", Text: part}, nil)
		var faults diag.List
		faults.Add(diag.Pos{}, err)
		for _, d := range faults {
			line, _, _ := d.Pos.Line()
			if want, ok := wanted[line]; !ok || !strings.Contains(d.Message+d.Hint, want) {
				t.Errorf("unexpected: %v", d)
			}
			delete(wanted, line)
		}
		for line, want := range wanted {
			t.Errorf("line %d of a part did not give: %s", line, want)
		}
	}
}

func TestSizes(t *testing.T) {
	const varies = -1
	for text, want := range map[string]int{
		`decimal(8.2)`: 8, `decimal(6,2, zoned, sign_separate)`: 6, `zoned decimal(5)`: 5,
		`packed decimal(9,2)`: 5, `packed decimal(6)`: 4, `packed decimal(4, stripped)`: 2,
		`decimal(4, binary)`: 2, `decimal(16,0,binary)`: 8, `decimal(38, binary)`: 16, `decimal(7, binary, bytes=3)`: 3,
		`date("DD/MM/YYYY")`: 10, `unicode date("YYYYMMDD")`: 16, `packed date("YYYYDDD")`: 4, `date("YYYYMMDD")(int)`: 4,
		`constant int N = 3; short[N][N + 1]`: 24, `short[char, max=5, reserved]`: 11,
		`union string(3) a; long b; end`: 8, `record int a = NULL; end`: 5, `record(pad_to=9) string(",") a; end`: 9,
		`decode_date_type`: 24, `string("")`: varies, `void(0)`: varies, `int[]`: varies, `record int a; if (a) int b; end`: varies,
		`constant int N = 3; record char N; string(N) s; end`: varies,
	} {
		size, fixed := format(t, text).FixedSize()
		if fixed != (want != varies) || fixed && size != want {
			t.Errorf("%s: size %d, %v; want %d", text, size, fixed, want)
		}
	}
}

func TestPrefixesReachTheFieldsOfNamedTypes(t *testing.T) {
	got := format(t, `type name = string(3); type id = utf8 string(1); big endian ebcdic record name a; id b; short c; end`)
	if want := `ebcdic record string(3) a; utf8 string(1) b; big endian integer(2) c; end`; got.String() != want {
		t.Errorf("got %v", got)
	}
}

func TestLines(t *testing.T) {
	for fields, want := range map[string]bool{
		`string("|") a; decimal("|\n") b;`:                                true,
		`decimal(3) a; string(1) newline;`:                                true,
		`decimal(3, zoned) a; string(1) eol = "\n";`:                      true,
		`string(",")[2] a; record string("\r\n") b; end c;`:               true,
		`string(1) k; if (k == "H") string("\n") h; else string("\n") d;`: true,
		`string(1) k; if (k == "H") string(2) h; string("\n") d;`:         true,
		`string(1) k; if (k == "H") string(2) h; else string("\n") d;`:    false,
		`string("\n") a, b;`:                                              false,
		`string(3) a; string(1) b;`:                                       false,
		`int a; string(1) newline;`:                                       false,
		`string(",") a = NULL; string("\n") b;`:                           false,
		`string(int) a; string("\n") b;`:                                  false,
	} {
		if got := format(t, "record "+fields+" end").IsLine(); got != want {
			t.Errorf("%s: IsLine is %v", fields, got)
		}
	}
}

func TestComparing(t *testing.T) {
	for _, c := range []struct {
		a, b             string
		equal, sameBytes bool
	}{
		{`record int a = 1; end`, `record integer(4) a; end`, true, true},
		{`decimal(",".2)`, `decimal("\n".2)`, false, true},
		{`record string(",")[2] a; end`, `record string("|")[2] a; end`, false, true},
		{`decimal(8.2)`, `decimal(8,2)`, false, false},
		{`string(3)`, `ebcdic string(3)`, false, false},
		{`string(3)`, `string(",")`, false, false},
		{`record int a; end`, `record int b; end`, false, false},
		{`record int a = NULL(0); end`, `record int a; end`, false, false},
		{`constant int K = 1; record if (K) int a; end`, `constant int K = 0; record if (K) int a; end`, false, false},
	} {
		a, b := format(t, c.a), format(t, c.b)
		if dml.Equal(a, b) != c.equal || dml.SameBytes(a, b) != c.sameBytes {
			t.Errorf("%s and %s: Equal %v, SameBytes %v", c.a, c.b, dml.Equal(a, b), dml.SameBytes(a, b))
		}
	}
}

func TestDelimited(t *testing.T) {
	from := format(t, `ebcdic record packed decimal(5,2) a = NULL; int b; record date("YYYYDDD") d; end c; string(2)[2] v; double e; end`)
	want := `record decimal("|".2) a = NULL(""); decimal("|".0) b; record date("YYYYDDD")("|") d; end c; string("|")[decimal("|")] v; decimal("\n") e; end`
	if got := dml.Delimited(from.Fields); got.String() != want || !got.IsLine() {
		t.Errorf("got %v", got)
	}
}

func TestNamesLeavesOutWhatAnExpressionDeclares(t *testing.T) {
	record := format(t, `record int a, b; string(a + f(b.c, a, for (let i in b) : i)) s; end`)
	if got := record.Fields[2].Type.Extent.Expr.Names(); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %v", got)
	}
}

func TestIncludes(t *testing.T) {
	files := map[string]string{"a": `include "c";`, "c": `type t = int; record t x; end`, "loop": `include "back";`, "back": `include "loop";`}
	include := func(_ *diag.Source, path string) (*diag.Source, error) {
		if strings.HasPrefix(path, "deep") {
			return &diag.Source{Name: path, Text: fmt.Sprintf("include %q", path+"er")}, nil
		}
		if files[path] == "" {
			return nil, errors.New("no such file")
		}
		return &diag.Source{Name: path, Text: files[path]}, nil
	}
	for text, want := range map[string]string{
		`include "a"; include "c"; record t y; end`: "record integer(4) y; end",
		`include "a";`:    "record integer(4) x; end",
		`include "loop";`: "back:1:9: loop includes itself",
		`include "deep";`: "nested more than 32 deep",
		`include "none";`: "main:1:9: no such file",
	} {
		typ, err := dml.LoadFormat(&diag.Source{Name: "main", Text: text}, include, nil)
		if got := fmt.Sprint(typ, err); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func checkPrintsBack(t *testing.T, typ *dml.Type) {
	t.Helper()
	for _, text := range []string{typ.String(), dml.Print(typ)} {
		if again := format(t, text); !dml.Equal(typ, again) || again.String() != typ.String() {
			t.Errorf("%s\nreads back as\n%v", text, again)
		}
	}
}

// generator writes random formats.
type generator struct {
	*rand.Rand
	fields int
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) typ(depth int) string {
	size := g.pick(`12`, `","`, `"\r\n"`, `""`, `"\x01'\""`, `big endian unsigned short`, `decimal(2)`, `n + 2`)
	scale := g.pick("", ",0", ",2", ",-1")
	text := g.pick("", "", "big endian ", strings.ReplaceAll(g.pick(charset.Names()...), "-", "_")+" ")
	switch g.IntN(min(9, 7+depth)) {
	case 0:
		text += g.pick("string(", "void(") + size + g.pick("", ", maximum_length=9") + ")"
	case 1:
		text += g.pick("", "unsigned ") + "decimal(" + g.pick("12", `";"`) + g.pick(scale, ".3") +
			g.pick("", ", zerofill", ", sign_reserved, sign_trailing", ", edited, allow_exponent", `, decimal_point=",", thousands="."`) + ")"
	case 2:
		text = "ebcdic decimal(7" + scale + ", zoned" + g.pick("", ", sign_leading") + g.pick("", ", sign_separate", ", lenient_sign, ascii_signs") + ")"
	case 3:
		text += g.pick("", "unsigned ") + "decimal(" + g.pick("4", "9", "38") + scale + g.pick(", packed", ", packed, stripped", ", binary", ", binary, bytes=16") + ")"
	case 4:
		text += g.pick("char", "unsigned int", "long", "float", "ibm double")
	case 5:
		text += g.pick(`date("YYYY-MM-DD")`, `date("YYMMDD", century=1950)(";")`, `datetime("YYYY HH24")(30)`, `date("MMMM")(decimal(2))`)
	case 6:
		text += g.pick(`packed date("YYYYDDD")`, `date("YYYYMMDD")(unsigned int)`, `datetime("YYYYMMDDHH24")(packed decimal(14, stripped))`)
	default:
		text += "record " + g.items(depth-1) + " end"
	}
	return text + g.pick("", "", "", "[2]", "[n]", "[]", `[delimiter==";"]`, "[char, max=4]")
}

func (g *generator) items(depth int) (text string) {
	for range 1 + g.IntN(3) {
		if g.fields++; depth > 0 && g.IntN(4) == 0 {
			text += fmt.Sprintf("if (n == %d) begin %s end ", g.fields, g.items(depth-1)) + g.pick("", "else begin "+g.items(depth-1)+" end ")
		} else {
			name := fmt.Sprint(" f", g.fields)
			text += g.typ(depth) + name + g.pick("", " = NULL", " = -1") + "; "
		}
	}
	return text
}

func TestPrintedFormatsParseBack(t *testing.T) {
	checkPrintsBack(t, format(t, testdata(t, "everything.dml")))
	g := &generator{Rand: rand.New(rand.NewPCG(1, 2))}
	for i := 0; i < 400 && !t.Failed(); i++ {
		checkPrintsBack(t, format(t, "record int n; "+g.items(3)+" end"))
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(testdata(f, "everything.dml"))
	for line := range strings.Lines(testdata(f, "everything.dml") + testdata(f, "faults.dml")) {
		f.Add("record " + line + "end")
	}
	f.Fuzz(func(t *testing.T, text string) {
		if typ, err := dml.ParseFormat(text); err == nil {
			typ.IsLine()
			typ.FixedSize()
			checkPrintsBack(t, typ)
		}
	})
}
