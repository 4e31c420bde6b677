package codec_test

import (
	stdcsv "encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
)

// sample is a random type, and a maker of random values of it: their bytes, and how they are shown.
type sample struct {
	dml   string
	value func() (bytes, shown string)
}

type generator struct {
	*rand.Rand
	names int
}

func (g *generator) name() string {
	g.names++
	return fmt.Sprint("f", g.names)
}

func (g *generator) word(size int) string {
	word := make([]byte, size)
	for i := range word {
		word[i] = "abcXY 019"[g.IntN(9)]
	}
	return string(word)
}

func (g *generator) scalar() sample {
	delimiter, width := []string{",", "|", "::", "\n", "é"}[g.IntN(5)], 1+g.IntN(4)
	text := func(format string, size func() int, store func(string) string) sample {
		return sample{format, func() (string, string) { s := g.word(size()); return store(s), fmt.Sprintf("%q", s) }}
	}
	number := func(format string, store func(int) string) sample {
		return sample{format, func() (string, string) { n := g.IntN(1000); return store(n), fmt.Sprint(n) }}
	}
	anySize := func() int { return g.IntN(6) }
	return []sample{
		text(fmt.Sprintf("string(%d)", width), func() int { return width }, func(s string) string { return s }),
		text(`string("`+strings.ReplaceAll(delimiter, "\n", `\t`)+`")`, anySize, func(s string) string { return s + strings.ReplaceAll(delimiter, "\n", "\t") }),
		text("string(integer(1))", anySize, func(s string) string { return string(rune(len(s))) + s }),
		number(`decimal(";")`, func(n int) string { return fmt.Sprintf("%04d;", n) }),
		number("decimal(4)", func(n int) string { return fmt.Sprintf("%4d", n) }),
		number("big endian integer(2)", func(n int) string { return string([]byte{byte(n >> 8), byte(n)}) }),
		number("packed decimal(3)", func(n int) string { return string([]byte{byte(n/100<<4 | n/10%10), byte(n%10<<4 | 0xc)}) }),
	}[g.IntN(7)]
}

func (g *generator) anyType(depth int) sample {
	switch choice := g.IntN(8); {
	case depth > 0 && choice == 0:
		record := g.record(depth-1, "", true)
		return sample{record.dml, func() (string, string) { bytes, shown := record.value(); return bytes, "[record " + shown + "]" }}
	case depth > 0 && choice == 1:
		elem := g.anyType(depth - 1)
		if strings.HasSuffix(elem.dml, "]") {
			return elem
		}
		switch g.IntN(3) {
		case 0:
			return sample{elem.dml + "[2]", func() (string, string) { return vectorOf(elem, 2) }}
		case 1:
			return sample{elem.dml + `[delimiter == "###"]`, func() (string, string) { bytes, shown := vectorOf(elem, g.IntN(4)); return bytes + "###", shown }}
		}
		return sample{elem.dml + "[decimal(1)]", func() (string, string) {
			count := g.IntN(4)
			bytes, shown := vectorOf(elem, count)
			return fmt.Sprint(count) + bytes, shown
		}}
	}
	return g.scalar()
}

func vectorOf(elem sample, count int) (bytes, shown string) {
	var elements []string
	for range count {
		more, value := elem.value()
		bytes, elements = bytes+more, append(elements, " "+value)
	}
	return bytes, "[vector" + strings.Join(elements, ",") + "]"
}

// record starts with a digit, on which some fields' presence or length depends.
func (g *generator) record(depth int, ending string, named bool) sample {
	lead := g.name()
	text := "record decimal(1) " + lead + "; "
	label := func(name string) string { return map[bool]string{true: name + " "}[named] }
	var fields []func(digit int) (bytes, shown string)
	for range 1 + g.IntN(4) {
		name, field, choice := g.name(), g.anyType(depth), g.IntN(6)
		value := func(int) (string, string) { return field.value() }
		switch {
		case choice == 0:
			field.dml = fmt.Sprintf("if (%s > 1) %s", lead, field.dml)
			value = func(digit int) (string, string) {
				if digit <= 1 {
					return "", "NULL"
				}
				return field.value()
			}
		case choice == 1 && !strings.HasSuffix(field.dml, "]"):
			field.dml += "[" + lead + "]"
			value = func(digit int) (string, string) { return vectorOf(field, digit) }
		}
		text += field.dml + " " + name + "; "
		fields = append(fields, func(digit int) (string, string) {
			bytes, shown := value(digit)
			return bytes, " " + label(name) + shown
		})
	}
	if ending != "" {
		text += `string("\n") last; `
		fields = append(fields, func(int) (string, string) { return "end" + ending, ` "end"` })
	}
	return sample{text + "end", func() (string, string) {
		digit := g.IntN(4)
		bytes, shown := fmt.Sprint(digit), fmt.Sprint(label(lead), digit)
		for _, field := range fields {
			more, value := field(digit)
			bytes, shown = bytes+more, shown+value
		}
		return bytes, shown
	}}
}

func TestRandomFormatsReadAndWriteBack(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(1, 2))}
	for range 400 {
		s := g.record(3, []string{"", "\n"}[g.IntN(2)], false)
		f := newFormat(t, s.dml, plain)
		var data string
		var want []string
		for range 1 + g.IntN(30) {
			bytes, shown := s.value()
			data, want = data+bytes, append(want, shown)
		}
		if got := show(f, batch.NeedAll(f.Type, batch.Value), data, 1+g.IntN(300), 1+g.IntN(20)); !slices.Equal(got, want) {
			t.Fatalf("%s\n%q\n got %q\nwant %q", s.dml, data, got, want)
		}
		for _, offered := range []batch.Verbatim{nil, f.Verbatim()} {
			if got, refused := rewrite(t, f, f, offered, data); got != data {
				t.Fatalf("%s\n%q became\n%q, with %q refused", s.dml, data, got, refused)
			}
		}
		blocked := newFormat(t, s.dml, bdw)
		framed, _ := rewrite(t, f, blocked, nil, data)
		if got := show(blocked, batch.NeedAll(f.Type, batch.Value), framed, 1+g.IntN(300), 7); !slices.Equal(got, want) {
			t.Fatalf("%s in blocks\n got %q\nwant %q", s.dml, got, want)
		}
	}
}

// A splitter that has seen nothing must walk each record, so it checks the sizes that another has remembered.
func TestRememberedSizesAgreeWithWalks(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, format := range []string{
		`record decimal(1) kind, n; if (kind == 1) string(3) a; else string(2)[n] b; string(1) tail; end`,
		`record string(10) key; if (key > "1111111111") string(4) a; string(decimal(1))[decimal(1)] v; end`,
		`record decimal(1) n; record decimal(1) m; string(m) s = NULL; string(1) t = NULL; end[n] r; end`,
		`record decimal(1) n; union string(n) s; string(decimal(1)) t; end u; if (n == 2) string("0") rest; end`,
	} {
		f, data := newFormat(t, format, plain), make([]byte, 4000)
		for i := range data {
			data[i] = "0111123"[random.IntN(7)]
		}
		seasoned := f.NewSplitter()
		for rest := string(data); rest != ""; {
			fresh := f.NewSplitter()
			want, _ := fresh.Cut(rest, 1, true)
			if got, err := seasoned.Cut(rest, 1, true); got.Data != want.Data || err != nil {
				t.Fatalf("%s: cut %q, and afresh %q: %v", format, got.Data, want.Data, err)
			}
			rest = rest[len(want.Data):]
		}
	}
}

func TestCSVAgreesWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	f := newFormat(t, `record string(",") a, b; string("\n") c; end`, csv)
	for range 300 {
		var rows [][]string
		var want []string
		for range 1 + random.IntN(40) {
			row := []string{"x", "", ""}
			for range random.IntN(12) {
				row[random.IntN(3)] += []string{"a", "bcdefghij", ",", `"`, "\n", "é"}[random.IntN(6)]
			}
			rows, want = append(rows, row), append(want, fmt.Sprintf("%q %q %q", row[0], row[1], row[2]))
		}
		var data strings.Builder
		if err := stdcsv.NewWriter(&data).WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		if got := show(f, batch.NeedAll(f.Type, batch.Value), data.String(), 1+random.IntN(200), 16); !slices.Equal(got, want) {
			t.Fatalf("%q\n got %q\nwant %q", data.String(), got, want)
		}
		if got, _ := rewrite(t, f, f, nil, data.String()); got != data.String() {
			t.Fatalf("%q became\n%q", data.String(), got)
		}
	}
}

var fuzzed = []struct {
	format string
	opts   codec.Options
}{
	{triple, plain},
	{texts, csv},
	{texts, codec.Options{CSV: true, Quote: '"', Escape: '\\'}},
	{`record string("\n") a; end`, csv},
	{`record string(",,") a; string(",,\n") b; end`, csv},
	{`record string(",") a, b; string(1) newline; end`, plain},
	{`record string(2) a; decimal(1) n; string(1) newline; end`, plain},
	{`unicode record string(",") a; string("\n") b; end`, plain},
	{branches, plain},
	{`record decimal(1) n; record string(n) s = NULL; decimal(",")[delimiter == "\""] v; end[n] r; end`, plain},
	{`record decimal(1) n; union string(n) s; decimal(2)[2] v; string(",") t; end u; end`, rdw},
	{`record string(integer(1))[integer(1)] v; end`, bdw},
}

// checkAnySplit checks that any bytes at all give the same records and rejects, however they are cut.
func checkAnySplit(t *testing.T, f *codec.Format, data string, want int) {
	need := batch.NeedAll(f.Type, batch.Spelling)
	whole, split := show(f, need, data, len(data)+1, 50), show(f, need, data, want, 2)
	if !slices.Equal(whole, split) {
		t.Fatalf("%v\n%q\nwhole %q\nat %3d %q", f.Type, data, whole, want, split)
	}
}

func TestAnyBytesGiveOneAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, c := range fuzzed {
		f := newFormat(t, c.format, c.opts)
		for range 600 {
			var data string
			for range random.IntN(120) {
				data += []string{"a", "1", "2", "A|", ",", ",", `"`, `"`, `\`, "\n", "\n", "\r", "\x00", "\xff", "\x00\x07\x00\x00"}[random.IntN(15)]
			}
			checkAnySplit(t, f, data, 1+random.IntN(100))
		}
	}
}

func FuzzDecoder(f *testing.F) {
	var formats []*codec.Format
	for i, c := range fuzzed {
		formats = append(formats, newFormat(f, c.format, c.opts))
		f.Add(uint8(i), uint8(3), "1,\"a\"\"\n\",2\r\n\x00\x07\x00\x002ab")
	}
	f.Fuzz(func(t *testing.T, format, want uint8, data string) {
		checkAnySplit(t, formats[int(format)%len(formats)], data, 1+int(want))
	})
}
