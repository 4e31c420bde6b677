package scalar

import (
	"strings"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/decimal"
)

// declare resolves "TYPE" or "TYPE = NULL(...)".
func declare(t testing.TB, declaration string) *dml.Field {
	t.Helper()
	typeText, marker, hasMarker := strings.Cut(declaration, " = ")
	if hasMarker {
		marker = " = " + marker
	}
	record, err := dml.ParseFormat("record " + typeText + " f" + marker + "; end")
	if err != nil {
		t.Fatalf("%s: %v", declaration, err)
	}
	return record.Fields[0]
}

func show(c *batch.Column, row int32) string {
	switch {
	case c.IsNull(row):
		return "NULL"
	case c.IsText():
		return c.Strs[row]
	case c.IsNumber():
		return c.Decimal(row).String()
	case c.Type.Kind == dml.Real:
		return realText(c.Reals[row])
	}
	text, _ := datetime.ISOTime.Append(nil, c.Ints[row]*MicrosPerUnit(c.Type))
	return strings.TrimSuffix(strings.TrimSuffix(string(text), ".000000"), " 00:00:00")
}

// read shows each cell's value, or "!" and why it is bad.
func read(r *Reader, dst *batch.Column, cells ...string) []string {
	sel := batch.All(len(cells))
	bad := r.Read(dst, len(cells), sel, cells, ReadOptions{Use: batch.Value}, new(batch.Arena), nil)
	shown := make([]string, len(cells))
	for _, row := range sel {
		if len(bad) > 0 && bad[0] == row {
			shown[row], bad = "!"+r.Explain(cells[row]), bad[1:]
		} else {
			shown[row] = show(dst, row)
		}
	}
	return shown
}

// matches takes a want that starts with "!" as part of a message.
func matches(got, want string) bool {
	return got == want || strings.HasPrefix(want, "!") && strings.HasPrefix(got, "!") && strings.Contains(got, want[1:])
}

// cases are a declaration, and pairs of an input and what it should give.
type cases [][]string

func TestRead(t *testing.T) {
	for _, c := range (cases{
		{`decimal(",")`, "0009", "9", "0012", "12", "0100", "100", "-1.50", "-1.5", " +7 ", "7", ".5", "0.5", "5.", "5", "-0", "0",
			"", "!blank", " ", "!blank", "-", "!not a number", ".", "!not a number", "1-", "!not a number", "1 2", "!not a number",
			"1e3", "!allow_exponent", "1,5", "!comma", "0x1F", `!found "0x1F", expected decimal(",")`, "\xFF", "!not valid UTF-8",
			strings.Repeat("9", 38), strings.Repeat("9", 38), strings.Repeat("9", 39), "!38"},
		{`decimal(",".2)`, "3.5", "3.5", "3", "3", "3.500", "3.5", "3.501", "!more decimal places"},
		{`decimal(7,2)`, "0000350", "3.5", "   -350", "-3.5", "350    ", "3.5", "   3.50", "!implies", "       ", "!blank"},
		{`decimal(",",0)`, "12.00", "12", "12.50", "!more decimal places"},
		{`decimal(3,-2)`, "012", "1200"},
		{`unsigned decimal(",")`, "-1", "!unsigned"},
		{`decimal(",", allow_exponent)`, "1.5E+3", "1500", "-25e-3", "-0.025", "1e999", "!too large", "1e", "!not a number"},
		{`decimal(";".2, decimal_point=",", thousands=".")`, "1.234.567,89", "1234567.89", "12,5", "12.5", "1.5", "!out of place", ".500", "!out of place"},
		{`decimal(";", thousands=",")`, "-12,34,567.5", "-1234567.5", "1234,567", "!out of place"},
		{`decimal(5, sign_trailing)`, "  12-", "-12", "  12 ", "12", "  12+", "12", " -12-", "!not a number"},
		{`decimal(12.2, edited)`, " $1,234.50CR", "-1234.5", "$***12.50 DB", "-12.5", "-      12.50", "-12.5", "      12.50-", "-12.5", "     $.05   ", "0.05", "  -12.50CR  ", "!not a number"},
		{`ebcdic decimal(5.1)`, "\x40\x60\xF1\x4B\xF5", "-1.5", "  1.5", "!not a number"},
		{`unicode decimal(4)`, "-\x001\x00", "-1"},

		{`decimal(4,1, zoned)`, "012{", "12", "012}", "-12", "012C", "12.3", "012L", "-12.3", "0123", "12.3", "  2C", "2.3", "012s", "!another convention", "0A23", "!not a digit", "    ", "!blank"},
		{`decimal(4,1, zoned, ascii_signs)`, "012s", "-12.3", "0123", "12.3", "012L", "!another convention"},
		{`unsigned ebcdic decimal(2, zoned)`, "\xF1\xF7", "17", "\xF1\xC7", `!"1G" (bytes F1 C7)`},
		{`unsigned ebcdic decimal(2, zoned, lenient_sign)`, "\xF1\xC7", "17", "\xF1\xD7", "!unsigned"},
		{`ebcdic decimal(3, zoned, sign_leading)`, "\xD1\xF2\xF3", "-123"},
		{`decimal(3, zoned, sign_leading, sign_separate)`, "-12", "-12", "+12", "12", "012", "!no valid sign"},

		{`ebcdic packed decimal(5,2)`, "\x00\x75\x0C", "7.5", "\x00\x75\x0D", "-7.5", "\x00\x75\x0F", "7.5",
			"\x40\x40\x40", "!blank", "\x00\x00\x00", "!low values", "\x0A\x75\x0C", "!bytes 0A 75 0C"},
		{`packed decimal(6,2)`, "\x01\x23\x45\x6D", "-1234.56", "\x11\x23\x45\x6D", "!too many digits"},
		{`packed decimal(4, stripped)`, "\x20\x25", "2025"},
		{`big endian decimal(4,2, binary)`, "\xFF\x85", "-1.23", "\x40\x40", "!too many digits"},
		{`big endian decimal(38,0, binary)`, strings.Repeat("\xFF", 7) + "\xFE" + strings.Repeat("\x00", 8), "-36893488147419103232", "\x7F" + strings.Repeat("\xFF", 15), "!too many digits"},
		{`little endian integer(2)`, "\xFE\xFF", "-2"},
		{`unsigned integer(8)`, strings.Repeat("\xFF", 8), "18446744073709551615"},
		{`big endian real(4)`, "\x3F\xC0\x00\x00", "1.5"},
		{`ibm real(4)`, "\xC2\x76\xA0\x00", "-118.625", "\x00\x00\x00\x00", "0"},

		{`date("MM/DD/YYYY")(",")`, "7/4/2026", "2026-07-04", "02/29/2024", "2024-02-29", "02/29/2026", "!no such day", "01/01/0000", "!outside", "", "!blank"},
		{`date("MM/DD/YYYY")`, "7/4/2026  ", "!does not match"},
		{`date("ZD MMMM YYYY")(20)`, "4 July 2026         ", "2026-07-04"},
		{`date("YYYYMMDD", packed)`, "\x02\x02\x60\x70\x4C", "2026-07-04", "\x02\x02\x61\x30\x4C", "!no such month"},
		{`date("YYMMDD", century=1950)(big endian integer(4))`, "\x00\x00\x00\x65", "2000-01-01", "\xFF\xFF\xFF\xFF", "!digits"},
		{`datetime("YYYYMMDD HH24:MI+ZO:NE")`, "20260704 01:30+02:00", "2026-07-03 23:30:00"},

		{`string(6)`, "K\xC3\xB6ln ", "Köln ", "Koeln\xC3", "!byte 0xC3 at offset 5", "K\xF6ln  ", "!declare it"},
		{`ebcdic string(",")`, "\xC1\x4A", "A¢"},
		{`ascii string(",")`, "é", "!not valid ascii"},
		{`void(2)`, "\xFF\x00", "\xFF\x00"},

		{`string(",") = NULL("")`, "", "NULL", " ", " "},
		{`ebcdic string(3) = NULL("?")`, "\x6F\x40\x40", "NULL", "\x40\x40\x40", "   "},
		{`decimal(",") = NULL("")`, "", "NULL", "  ", "NULL", "0", "0"},
		{`decimal(4) = NULL("NA")`, "NA  ", "NULL", "  NA", "NULL", "    ", "!blank"},
		{`decimal(5.1) = NULL(-1)`, "   -1", "NULL", " -1.0", "NULL", "-1   ", "NULL", "  1.0", "1"},
		{`date("YYYYMMDD") = NULL("00000000")`, "00000000", "NULL"},
		{`date("YYYYMMDD", packed) = NULL(99991231)`, "\x09\x99\x91\x23\x1C", "NULL", "\x09\x99\x91\x23\x1F", "NULL"},
		{`date("YYYYMMDD", packed) = NULL(0)`, "\x00\x00\x00\x00\x0F", "NULL"},
		{`packed decimal(3) = NULL(0)`, "\x00\x0C", "NULL", "\x00\x0F", "NULL", "\x00\x00", "!low values"},
		{`ebcdic packed decimal(3) = NULL("")`, "\x40\x40", "NULL", "\x00\x00", "!low values"},
		{`ebcdic packed decimal(3) = NULL("\x40\x40")`, "\x40\x40", "NULL"},
		{`packed decimal(3) = NULL("\0")`, "\x00\x00", "NULL"},
		{`integer(2) = NULL("\x00\x20")`, "\x00\x20", "NULL"},
		{`packed decimal(3) = NULL("\xFF")`, "\xFF\xFF", "NULL"},
		{`integer(4) = NULL(-1)`, "\xFF\xFF\xFF\xFF", "NULL"},
	}) {
		f := declare(t, c[0])
		for i := 1; i < len(c); i += 2 {
			if got := read(NewReader(f), batch.NewColumn(f.Type), c[i])[0]; !matches(got, c[i+1]) {
				t.Errorf("%s read %q as %q, want %q", c[0], c[i], got, c[i+1])
			}
		}
	}
}

// computed returns a column of one value of a type's family.
func computed(t *testing.T, like *dml.Type, text string) *batch.Column {
	source := map[dml.Kind]string{
		dml.String: `string("")`, dml.Void: `void("")`, dml.Date: `date("YYYY-MM-DD")`, dml.Datetime: `datetime("YYYY-MM-DD HH24:MI:SS.NNNNNN")`,
		dml.Decimal: `decimal("")`, dml.Integer: `decimal("")`, dml.Real: "real(8)",
	}[like.Kind]
	f := declare(t, source)
	c := batch.NewColumn(f.Type)
	if like.Kind == dml.Real {
		d, _ := decimal.Parse(text)
		c.Reset(1)
		c.Reals[0] = d.Float64()
	} else if got := read(NewReader(f), c, text)[0]; strings.HasPrefix(got, "!") {
		t.Fatal(got)
	}
	return c
}

func assignAndWrite(t *testing.T, f *dml.Field, value string, cut bool) string {
	arena, dst, sel := new(batch.Arena), batch.NewColumn(f.Type), batch.All(1)
	if value == "NULL" {
		dst.Reset(1)
		dst.SetNull(0)
	} else if failures := Fit(dst, computed(t, f.Type, value), 1, sel, cut, arena, nil); len(failures) > 0 {
		return "!" + failures[0].Message
	}
	cells, failures := NewWriter(f).Write(nil, dst, sel, arena, nil)
	if len(failures) > 0 {
		return "!writing: " + failures[0].Message
	}
	return cells[0]
}

func TestAssignAndWrite(t *testing.T) {
	for _, c := range (cases{
		{`decimal(",")`, "1.50", "1.5", "-0.050", "-0.05", "100.0", "100", "0.00", "0", "123456789.10", "123456789.1", "NULL", "!no NULL marker"},
		{`decimal(",".2)`, "2.345", "2.35", "2.355", "2.36", "-2.345", "-2.35", "-0.004", "0.00", "7", "7.00"},
		{`decimal(7.2)`, "3.5", "   3.50", "12345.67", "!12345.67 does not fit decimal(7.2)", "9999.995", "!too many digits", "-1000", "!too many digits"},
		{`decimal(6,2)`, "3.5", "   350", "12345.67", "!too many digits"},
		{`decimal(3.2)`, "0.5", ".50", "1", "!too many digits"},
		{`decimal(6)`, "0.33333333", "0.3333", "-2.66666666", "-2.667", "99999.95", "100000", "999999.5", "!too many digits"},
		{`decimal(5, zerofill)`, "-12", "-0012", "12", "00012", "-1234", "-1234"},
		{`ebcdic decimal(3, zerofill)`, "-1", "\x60\xF0\xF1"},
		{`decimal(3, sign_reserved)`, "-99", "-99", "99", " 99", "100", "!too many digits"},
		{`decimal(5, sign_trailing)`, "-12", "  12-", "12", "  12 "},
		{`decimal(";".2, decimal_point=",", thousands=".")`, "-1234567.8", "-1.234.567,80"},
		{`decimal(",", maximum_length=3)`, "1000", "!too many digits"},
		{`decimal(3,-2)`, "1250", " 13"},
		{`decimal(4,1, zoned)`, "12", "012{", "-12.3", "012L"},
		{`decimal(4,1, zoned, ascii_signs)`, "12", "0120", "-12.3", "012s"},
		{`unsigned ebcdic decimal(2, zoned)`, "7", "\xF0\xF7", "-1", "!unsigned"},
		{`packed decimal(6,2)`, "-1234.56", "\x01\x23\x45\x6D", "12345.67", "!too many digits"},
		{`packed decimal(3, stripped)`, "123", "\x01\x23"},
		{`big endian integer(2)`, "-32768", "\x80\x00", "32768", "!out of range", "1.5", "\x00\x02"},
		{`big endian integer(8)`, "-9223372036854775808", "\x80\x00\x00\x00\x00\x00\x00\x00", "9223372036854775808", "!out of range"},
		{`ibm real(4)`, "-118.625", "\xC2\x76\xA0\x00", "0.1", "\x40\x19\x99\x9A", "0.99999999", "\x41\x10\x00\x00", "1e76", "!out of range"},
		{`little endian real(4)`, "1.5", "\x00\x00\xC0\x3F", "1e39", "!out of range"},
		{`date("YYMMDD", century=1950)`, "2049-12-31", "491231", "2050-01-01", "!1950 to 2049"},
		{`date("DD MMM YYYY")(12)`, "2026-07-04", "04 Jul 2026 "},
		{`date("YYYYDDD", packed)`, "2026-02-01", "\x20\x26\x03\x2C"},
		{`datetime("YYYYMMDDHH24MI")`, "1899-12-31 23:59:59.999999", "189912312359"},
		{`string(4)`, "ab", "ab  ", "abcd   ", "abcd", "LONGCODE", `!"LONGCODE" does not fit string(4)`, "Köln", "!too long"},
		{`ebcdic string(4)`, "Köln", "\xD2\xCC\x93\x95", "é", "\x51\x40\x40\x40", "€", "!has no '€'"},
		{`unicode string(6)`, "é", "\xE9\x00 \x00 \x00", "abcd", "!too long"},
		{`string(",", maximum_length=2)`, "éé ", "éé", "abc", "!too long"},
		{`void(3)`, "a", "a\x00\x00", "abcd", "!too long"},
		{`string(3) = NULL("?")`, "NULL", "?  "},
		{`decimal(4) = NULL(-1)`, "NULL", "  -1"},
		{`ebcdic packed decimal(3) = NULL("")`, "NULL", "\x40\x40"},
		{`packed decimal(3,1) = NULL(-1)`, "NULL", "\x01\x0D"},
		{`unsigned integer(1) = NULL(-1)`, "NULL", "!NULL marker"},
		{`decimal(2) = NULL`, "NULL", "  "},
	}) {
		f := declare(t, c[0])
		for i := 1; i < len(c); i += 2 {
			if got := assignAndWrite(t, f, c[i], false); !matches(got, c[i+1]) {
				t.Errorf("%s wrote %s as %q, want %q", c[0], c[i], got, c[i+1])
			}
		}
	}
}

func TestCastCutsBetweenCharacters(t *testing.T) {
	for declaration, want := range map[string]string{
		`string(2)`: "K ", `string(3)`: "Kö", `iso_8859_1 string(4)`: "K\xF6ln", `unicode string(4)`: "K\x00\xF6\x00", `void(2)`: "K\xC3",
	} {
		if got := assignAndWrite(t, declare(t, declaration), "Köln€", true); got != want {
			t.Errorf("%s: %q, want %q", declaration, got, want)
		}
	}
}

func TestSpellingsAndInvalidValuesAreWrittenAsTheyCame(t *testing.T) {
	f := declare(t, `decimal(",") = NULL("")`)
	for use, want := range map[batch.Use]string{batch.Spelling: "0042|x||+1.50", batch.Value: "42|x||1.5"} {
		c, arena, sel := batch.NewColumn(f.Type), new(batch.Arena), batch.All(4)
		c.Strs = []string{"0042", "x", "", "+1.50"}
		bad := NewReader(f).Read(c, 4, sel, c.Strs, ReadOptions{Use: use, Defer: true}, arena, nil)
		cells, failures := NewWriter(f).Write(nil, c, sel, arena, nil)
		if got := strings.Join(cells, "|"); got != want || len(bad)+len(failures) > 0 || c.Mark(1) != batch.Invalid {
			t.Errorf("use %d: %s, %v, %v; want %s", use, got, bad, failures, want)
		}
	}
}

func TestQuotedEmptyStringIsNotNull(t *testing.T) {
	f := declare(t, `string(",") = NULL("")`)
	c := batch.NewColumn(f.Type)
	NewReader(f).Read(c, 2, batch.All(2), []string{"", ""}, ReadOptions{Use: batch.Value, Quoted: []bool{true, false}}, nil, nil)
	if c.IsNull(0) || !c.IsNull(1) {
		t.Errorf("marks %v", c.Marks)
	}
}

func TestWriteLeavesTheColumnThatItOnceReturned(t *testing.T) {
	f := declare(t, `string(2)`)
	w, arena := NewWriter(f), new(batch.Arena)
	full := computed(t, f.Type, "ab")
	cells, _ := w.Write(nil, full, batch.All(1), arena, nil)
	cells, _ = w.Write(cells, computed(t, f.Type, "c"), batch.All(1), arena, nil)
	if cells[0] != "c " || full.Strs[0] != "ab" {
		t.Errorf("wrote %q, and the first column now holds %q", cells[0], full.Strs[0])
	}
}
