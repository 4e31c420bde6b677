package codec_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/xfr"
)

var (
	plain = codec.Options{}
	csv   = codec.Options{CSV: true, Quote: '"', Separator: ","}
	rdw   = codec.Options{Framing: codec.RDW}
	bdw   = codec.Options{Framing: codec.BDW}
)

func newFormat(t testing.TB, text string, opts codec.Options) *codec.Format {
	t.Helper()
	record, err := dml.ParseFormat(text)
	if err != nil {
		t.Fatal(err)
	}
	opts.Compiler = xfr.Formats{}
	f, err := codec.NewFormat(record, opts)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return f
}

// decode cuts data into chunks of about want bytes, and those into batches of so many rows.
func decode(f *codec.Format, need batch.Need, data string, want, rows int, each func(d *codec.Decoder, offset int, b *batch.Batch, failures []batch.Failure)) error {
	s, d := f.NewSplitter(), f.NewDecoder(need)
	for at := 0; ; {
		chunk, err := s.Cut(data[at:], want, true)
		if err != nil || chunk.Data == "" {
			return err
		}
		for first, count := 0, d.Start(chunk); first < count; first += rows {
			b, failures := d.Decode(first, min(rows, count-first))
			each(d, at, b, failures)
		}
		at += len(chunk.Data)
	}
}

// show lists a file's records: the values of a sound one, and "!offset bytes: why" for another.
func show(f *codec.Format, need batch.Need, data string, want, rows int) []string {
	var shown []string
	err := decode(f, need, data, want, rows, func(d *codec.Decoder, at int, b *batch.Batch, failures []batch.Failure) {
		for row := range int32(b.N) {
			if len(failures) > 0 && failures[0].Row == row {
				offset, bytes := d.Record(row)
				shown, failures = append(shown, fmt.Sprintf("!%d %q: %s", at+offset, bytes, codec.Describe(failures[0]))), failures[1:]
				continue
			}
			shown = append(shown, showRow(b, row))
		}
	})
	if err != nil {
		shown = append(shown, "error: "+err.Error())
	}
	return shown
}

func showRow(b *batch.Batch, row int32) string {
	var values []string
	for _, field := range b.Fields {
		if field != nil {
			values = append(values, string(render.Text(nil, field, row)))
		}
	}
	return strings.Join(values, " ")
}

func rejectsOf(shown []string) []string {
	return slices.DeleteFunc(slices.Clone(shown), func(s string) bool { return !strings.HasPrefix(s, "!") && !strings.HasPrefix(s, "error:") })
}

// matches compares a record with what is wanted, in which "..." stands for any text.
func matches(got, want string) bool {
	parts := strings.Split(want, "...")
	if len(parts) == 1 || !strings.HasPrefix(got, parts[0]) || !strings.HasSuffix(got, parts[len(parts)-1]) {
		return got == want
	}
	for _, part := range parts {
		var found bool
		if _, got, found = strings.Cut(got, part); !found {
			return false
		}
	}
	return true
}

const (
	pair     = `record string(",") a; decimal("\n") n; end`
	triple   = `record decimal(",") id; string(",") s; decimal("\n") n; end`
	texts    = `record string(",") a; string("\n") b; end`
	occurs   = `decimal(1) n; string(2)[n] item; string(1) tail;`
	branches = `record string("|") kind; if (kind == "A") decimal("|") a; else if (kind == "B") begin string("|") b, c; end string("\n") z; end`
)

func TestReading(t *testing.T) {
	for _, c := range []struct {
		name, format string
		opts         codec.Options
		data         string
		want         []string
	}{
		{"no last newline", pair, plain, "A,10\nB,25", []string{`"A" 10`, `"B" 25`}},
		{"CRLF", pair, plain, "p,1\r\nq,2\r\r\n\r\n\nr,4\r", []string{`"p" 1`, `"q" 2`, `"r" 4`}},
		{"declared CRLF", `record string(",") a; string("\r\n") b; end`, plain, "a,b\r\nc,d\n", []string{`"a" "b"`, `"c" "d"`}},
		{"one field keeps empty lines", `record string("\n") s; end`, plain, "a\n\r\nb,c\n", []string{`"a"`, `""`, `"b,c"`}},
		{"last field absorbs", texts, plain, "a,b,c\nd,e\n,\n", []string{`"a" "b,c"`, `"d" "e"`, `"" ""`}},
		{"bad rows stand alone", triple, csv, "1,a,10\n2,b,20,zz\n3,c,30\n4,d\n5,e,50\n",
			[]string{`1 "a" 10`, `!7 "2,b,20,zz\n": too many fields...`, `3 "c" 30`, `!24 "4,d\n": field n: too few fields...`, `5 "e" 50`}},
		{"surplus and shortage do not cancel", texts, csv, "a,b,c\nd\n", []string{`!0...`, `!6...`}},
		{"bad value", triple, plain, "1,a,x\ny,b,z\n", []string{`!0...field n: found "x"...`, `!6...field id: found "y"...`}},
		{"invalid UTF-8", texts, plain, "é,b\n\xe9,b\n", []string{`"é" "b"`, `!5...field a:...UTF-8...`}},
		{"separator before the newline", `record string("|") a; string("|\n") b; end`, plain, "a|b|\r\na|b|c|\na|b\na|\na||\n",
			[]string{`"a" "b"`, `"a" "b|c"`, `!13...does not end with...`, `!17...too few...`, `"a" ""`}},
		{"newline field", `record string("|") a, b; string(1) newline; end`, plain, "a|b|\na|b|c|\nc|d|",
			[]string{`"a" "b" "\n"`, `!5...too many...`, `"c" "d" "\n"`}},
		{"long separator", `record string("||") a, b; string("\n") c; end`, plain, "a|x|||b||c||\n||||\nx||y\n",
			[]string{`"a|x" "|b" "c||"`, `"" "" ""`, `!18...too few...`}},
		{"mixed delimiters", `record string(";") a; decimal(2) n; string("|") b; string("\n") c; end`, plain, "a;12b|c\r\n\na;1\nx;34|",
			[]string{`"a" 12 "b" "c"`, `!10...`, `"x" 34 "" ""`}},

		{"no quoting declared", `record decimal("|") id; string("|") s; decimal("\n") n; end`, plain, "7|pipe 3\" bore|2\n8|\"cap|5\n",
			[]string{`7 "pipe 3\" bore" 2`, `8 "\"cap" 5`}},
		{"quote in mid-field", texts, csv, "3\" bore,x\n\"a\nb\",5\"\nc,d\n", []string{`"3\" bore" "x"`, `"a\nb" "5\""`, `"c" "d"`}},
		{"backslash", triple, codec.Options{Quote: '"', Escape: '\\'}, `9,"tag \"B\"",1` + "\n" + `8,"a\\",2` + "\n" + `7,"c:\d\",` + "\n" + `",3`,
			[]string{`9 "tag \"B\"" 1`, `8 "a\\" 2`, `7 "c:\\d\",\n" 3`}},
		{"quoted", texts, csv, "\"a,\"\"b\"\"\",\"\r\n,\n\"\r\n\"\"\"\",\"\"\n,\n\"\",\n", []string{`"a,\"b\"" "\r\n,\n"`, `"\"" ""`, `"" ""`}},
		{"text after a quote", texts, csv, "\"a\"b,c\nd,e\n", []string{`!0...text follows the quote...`, `"d" "e"`}},
		{"open quote", texts, csv, "a,b\nc,\"d\ne,f\n", []string{`"a" "b"`, `!4...never closed...`}},
		{"empty and NULL", `record decimal(",") id; string("\n") s = NULL(""); end`, csv, "1,\"\"\n2,\n3,\" \"\n", []string{`1 ""`, `2 NULL`, `3 " "`}},

		{"widths count bytes", `record string(6) place; decimal(2) qty; string(1) newline; end`, plain, "Köln 07\r\nKöln  07\nBonn\nUlm   01",
			[]string{`"Köln " 7 "\n"`, `!10...`, `!20...field place: the record is too short...`, `"Ulm   " 1 "\n"`}},
		{"cut inside a character", `record string(1) a, b; end`, plain, "éab", []string{`!0...field a...`, `"a" "b"`}},
		{"short last record", `record string(2) a; decimal(2) n; end`, plain, "ab12cd3", []string{`"ab" 12`, `!4 "cd3": field n: the record is too short...`}},
		{"UTF-16 lines", `unicode record string(",") a; decimal("\n") n; end`, plain, "\x0a\x01\x00\x0a,\x001\x00\r\x00\n\x00\n\x00b\x00,\x002\x00",
			[]string{"\"\u010a\u0a00\" 1", `"b" 2`}},
		{"EBCDIC lines", `ebcdic record string(",") a; decimal("\n") n; end`, plain, "\xc1\x6b\xf1\x25\xc2\x6b\xf2\x0d\x25", []string{`"A" 1`, `"B" 2`}},

		{"RDW", `record ebcdic string(2) s; if (s == "XY") ebcdic string(1) z; end`, rdw, "\x00\x06\x00\x00\xc1\xc2\x00\x07\x00\x00\xe7\xe8\xe9",
			[]string{`"AB" NULL`, `"XY" "Z"`}},
		{"a frame ends the last field", `record ebcdic string("") s; end`, rdw, "\x00\x06\x00\x00\xc1\xc2\x00\x08\x00\x00\xe7\xe8\xe9\x00", []string{`"AB"`, `"XYZ"`}},
		{"RDW that leaves itself out", `record void(0) all; end`, rdw, "\x00\x02\x00\x00\xc1\xc2", []string{`error: 00 02 00 00 is not a sound record descriptor word`}},
		{"Cobrix RDW", `record string(2) s; end`, codec.Options{Framing: codec.RDW, LengthExcludesWord: true, LittleEndian: true},
			"\x00\x00\x02\x00ab\x00\x00\x03\x00abc\x00\x00\x02\x00a", []string{`"ab"`, `!6...too long...`, `error:...has 5 left`}},
		{"BDW", `record string(1) s; end`, bdw, "\x00\x0e\x00\x00\x00\x05\x00\x00a\x00\x05\x00\x00b\x80\x00\x00\x09\x00\x05\x00\x00c\x00\x0e\x00\x00\x00\x05\x00\x00d",
			[]string{`"a"`, `"b"`, `"c"`, `"d"`, `error: the file ends 5 bytes before its last block does`}},

		{"counted vector", "record " + occurs + " end", plain, "1aaZ0Y2bbccX", []string{`1 [vector "aa"] "Z"`, `0 [vector] "Y"`, `2 [vector "bb", "cc"] "X"`}},
		{"count that is no number", "record " + occurs + " end", plain, "0Yx", []string{`0 [vector] "Y"`, `error: the record's end cannot be found: field n...`}},
		{"bad element", `record decimal(1)[2] v; end`, plain, "123x", []string{`[vector 1, 2]`, `!2...field v[1]: found "x"...`}},
		{"prefixes", `record string(integer(1)) s; string(",")[decimal(1)] v; end`, plain, "\x02ab2x,yz,\x000", []string{`"ab" [vector "x", "yz"]`, `"" [vector]`}},
		{"delimited vector", `record string(":") k; decimal(",")[delimiter == "\n"] v; end`, plain, "a:1,2,\nb:\nc:1,x,\nd:4\n",
			[]string{`"a" [vector 1, 2]`, `"b" [vector]`, `!10...field v[1]...`, `!17...`}},
		{"elements see outer fields", `record decimal(1) w, n; record string(w) s; string(1)[decimal(1)] t; end[n] v; end`, plain, "22aa1xbb2yz11c0",
			[]string{`2 2 [vector [record s "aa" t [vector "x"]], [record s "bb" t [vector "y", "z"]]]`, `1 1 [vector [record s "c" t [vector]]]`}},
		{"branches", branches, plain, "A|1|z\nB|b|c|y\nC|x\nA|q|w\n", []string{`"A" 1 NULL NULL "z"`, `"B" NULL "b" "c" "y"`, `"C" NULL NULL NULL "x"`, `!18...field a...`}},
		{"condition on a subrecord", `record record string(2) id; string(1) kind; end head; if (head.kind == "L") decimal(3) n; end`, plain, "01L12302S03L456",
			[]string{`[record id "01" kind "L"] 123`, `[record id "02" kind "S"] NULL`, `[record id "03" kind "L"] 456`}},
		{"inactive branch", `record ebcdic string(1) kind; if (kind == "T") ebcdic string(3) text; else packed decimal(5) n; end`, plain,
			"\xe3\xc1\xc2\xc3\xd5\x00\x12\x3d\xe7\x40\x40\x40", []string{`"T" "ABC" NULL`, `"N" NULL -123`, `!8...field n...`}},
		{"hidden flags", `record string(",") a = NULL; decimal(2) b = NULL; end`, plain, "\x00a,12\x0134\x02b,\x00\x00", []string{`"a" 12`, `NULL 34`, `"b" NULL`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFormat(t, c.format, c.opts)
			for want := 1; want <= len(c.data); want++ {
				for _, rows := range []int{1, 100} {
					got := show(f, batch.NeedAll(f.Type, batch.Spelling), c.data, want, rows)
					if !slices.EqualFunc(got, c.want, matches) {
						t.Fatalf("split at %d, %d rows:\n got %s\nwant %s", want, rows, strings.Join(got, "\n     "), strings.Join(c.want, "\n     "))
					}
					if unused := show(f, batch.Need{}, c.data, want, rows); !slices.Equal(rejectsOf(unused), rejectsOf(got)) {
						t.Fatalf("with no field used, the rejects are %q", rejectsOf(unused))
					}
				}
			}
		})
	}
}

// rewrite reads data in one format and writes it in another with the same fields.
func rewrite(t *testing.T, from, to *codec.Format, offered batch.Verbatim, data string) (written string, refused []string) {
	need := to.EncoderNeed(offered)
	encoder := to.NewEncoder(need)
	var out []byte
	err := decode(from, need, data, len(data), 64, func(_ *codec.Decoder, _ int, b *batch.Batch, failures []batch.Failure) {
		if len(failures) > 0 {
			t.Fatalf("reading %q as %v: %v", data, from.Type, failures)
		}
		out, _, failures = encoder.Encode(out, b)
		for _, failure := range failures {
			refused = append(refused, codec.Describe(failure))
		}
	})
	if err != nil {
		t.Fatalf("reading %q as %v: %v", data, from.Type, err)
	}
	if blocker := to.NewBlocker(); blocker != nil {
		out = blocker.Flush(blocker.Add(nil, out))
	}
	return string(out), refused
}

func TestWriting(t *testing.T) {
	const (
		source   = `record string("~") a = NULL("?"); string(";") b = NULL("?"); end`
		nullable = `record string(",") a = NULL(""); string("\n") b = NULL(""); end`
	)
	for _, c := range []struct {
		name, from, to string
		opts           codec.Options
		data, want     string
		refused        []string
	}{
		{"delimiter in a value", source, texts, plain, "a,~b;c~d,e;f\n~g;h~i\r;j\r~k;", "c,d,e\nj\r,k\n",
			[]string{"field a:...delimiter...", "field a:...line break...", "...carriage return..."}},
		{"part of a delimiter", source, `record string("||") a; string("\r\n") b; end`, plain, "a|~b;|a~|;", "|a|||\r\n", []string{"field a:...part of it..."}},
		{"quoting", source, texts, csv, "a,~\"b\";c~d\ne;f~g;~;", "\"a,\",\"\"\"b\"\"\"\nc,\"d\ne\"\nf,g\n\"\",\n", nil},
		{"escaping", source, texts, codec.Options{Quote: '\'', Escape: '\\'}, `it's\~b;`, `'it\'s\\',b` + "\n", nil},
		{"empty and NULL", source, nullable, csv, "~?;?~;?~?;x~ ;", "\"\",\n,\"\"\nx, \n", []string{"...every field is NULL..."}},
		{"NULL with no marker", source, texts, plain, "a~?;", "", []string{"field b:...NULL..."}},
		{"RDW", source, `record string(1) a; string(2) b; end`, rdw, "a~b;", "\x00\x07\x00\x00ab ", nil},
		{"BDW", source, `record string(1) a, b; end`, bdw, "a~b;c~d;", "\x00\x10\x00\x00\x00\x06\x00\x00ab\x00\x06\x00\x00cd", nil},
		{"count disagrees", `record decimal(1) n; string(2)[decimal(1)] item; string(1) tail; end`, "record " + occurs + " end", plain,
			"11aaZ21bbY", "1aaZ", []string{"field item: it has 1 element, and `n` is 2"}},
		{"condition disagrees", source, `record string(",") a; if (a == "y") string(",") b; end`, plain, "y~1;n~?;n~2;y~?;", "y,1,n,",
			[]string{"field b:...would be lost...", "field b:...NULL..."}},
		{"prefix overflows", `record string(";") s; end`, `record string(decimal(1)) s; end`, plain, "abc;0123456789;", "3abc", []string{"...cannot count 10 bytes"}},
		{"element like the delimiter", `record string(";")[2] v; end`, `record string(",")[delimiter == "."] v; end`, plain, "a;b;c;.d;", "a,b,.", []string{"field v[1]:..."}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, refused := rewrite(t, newFormat(t, c.from, plain), newFormat(t, c.to, c.opts), nil, c.data)
			if got != c.want || !slices.EqualFunc(refused, c.refused, matches) {
				t.Errorf("wrote %q and refused %q, want %q and %q", got, refused, c.want, c.refused)
			}
		})
	}
}

func TestUnionKeepsItsBytes(t *testing.T) {
	const format = `record string(1) kind; union record decimal(2) n; end short_form; record string(1) s; packed decimal(5) p; end long_form; end u; end`
	for data, opts := range map[string]codec.Options{
		"S12xyLs\x00\x12\x3d":                               plain,
		"\x00\x07\x00\x00S12\x00\x09\x00\x00Ls\x00\x12\x3d": rdw,
	} {
		f := newFormat(t, format, opts)
		for _, offered := range []batch.Verbatim{nil, f.Verbatim()} {
			if got, refused := rewrite(t, f, f, offered, data); got != data || refused != nil {
				t.Errorf("%q became %q, with %q refused", data, got, refused)
			}
		}
	}
}

func TestLikelyCause(t *testing.T) {
	const fixed = `record string(2) s; decimal(2) n; end`
	for _, c := range []struct {
		format     string
		opts       codec.Options
		data, want string
	}{
		{fixed, plain, "ab12\ncd34\n", "a newline every 5 bytes"},
		{fixed, plain, "\x00\x08\x00\x00ab12\x00\x08\x00\x00cd34", "framing: rdw; rdw_length: inclusive"},
		{fixed, rdw, "\x00\x02\x00\x00\xc1\xc2\x00\x03\x00\x00\xe7\xe8\xe9", "rdw_length: exclusive"},
		{fixed, plain, "\xc1\xc2\xf1\xf2", "looks like EBCDIC"},
		{"ebcdic " + fixed, plain, "ab12", "looks like ASCII"},
		{fixed, plain, "ab12c", "not a whole number of 4-byte records"},
		{pair, plain, "a\x00,\x001\x00\n\x00", "UTF-16"},
		{pair, plain, "\x1f\x8b\x08\x00", "gzip"},
		{pair, plain, "a;1\n", `separated by ";"`},
	} {
		if got := newFormat(t, c.format, c.opts).LikelyCause(c.data, int64(len(c.data)), false); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %q, want %q in it", c.data, got, c.want)
		}
	}
	if got := newFormat(t, pair, plain).LikelyCause("a,x\n", 4, false); got != "" {
		t.Errorf("a file that fits is said not to: %s", got)
	}
}

func TestRecordLimit(t *testing.T) {
	opts := csv
	opts.RecordLimit = 16
	f := newFormat(t, texts, opts)
	for want := 1; want < 40; want++ {
		got := show(f, batch.NeedAll(f.Type, batch.Value), "a,b\nc,0123456789012\nd,\"e\nf,g\nh,i\nj,k\nl,m\n", want, 10)
		if !slices.EqualFunc(got, []string{`"a" "b"`, `"c" "0123456789012"`, "error:...within 16 bytes...quote..."}, matches) {
			t.Fatalf("split at %d: %q", want, got)
		}
	}
}
