// Package render shows values to people, as m_eval and m_dump print them, and as JSON.
package render

import (
	"encoding/hex"
	"fmt"
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/dml/scalar"
)

// Text appends a value in the form of an XFR literal: "quoted" strings and
// dates, 1.5, NULL, [vector 1, 2] and [record a 1 b "x"]. A value that failed
// its deferred check is shown as invalid("bytes"). Absent columns are skipped.
func Text(dst []byte, c *batch.Column, row int32) []byte {
	switch c.Mark(row) {
	case batch.Null:
		return append(dst, "NULL"...)
	case batch.Invalid:
		return append(appendLiteral(append(dst, "invalid("...), invalidText(c, row), true), ')')
	}
	switch c.Type.Kind {
	case dml.Record:
		dst = append(dst, "[record"...)
		for i, f := range c.Fields {
			if f != nil {
				dst = Text(append(append(append(dst, ' '), c.Type.Fields[i].Name...), ' '), f, row)
			}
		}
		return append(dst, ']')
	case dml.Vector:
		dst = append(dst, "[vector"...)
		v := c.Vectors[row]
		for i := range v.Len {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = Text(append(dst, ' '), v.Elems, v.Start+i)
		}
		return append(dst, ']')
	case dml.String, dml.Void:
		return appendLiteral(dst, c.Strs[row], c.Type.Kind == dml.String)
	case dml.Date, dml.Datetime:
		var room [64]byte
		return appendLiteral(dst, raw.String(appendDate(room[:0], c, row)), true)
	}
	return appendNumber(dst, c, row)
}

// Bare is Text, but appends a string or date as it is, with no quotes or escapes.
func Bare(dst []byte, c *batch.Column, row int32) []byte {
	switch kind := c.Type.Kind; {
	case c.Mark(row) != batch.Present:
	case c.IsText():
		return append(dst, c.Strs[row]...)
	case kind == dml.Date || kind == dml.Datetime:
		return appendDate(dst, c, row)
	}
	return Text(dst, c, row)
}

// JSON appends a value as JSON: exact numbers, objects for records, dates in
// their own pattern, and void as hexadecimal. Reals that JSON lacks, such as
// NaN, and values that failed their deferred check become strings, but in a
// union such a number or date belongs to a member that does not apply, and is null.
// Absent columns are skipped.
func JSON(dst []byte, c *batch.Column, row int32) []byte { return appendJSON(dst, c, row, false) }

func appendJSON(dst []byte, c *batch.Column, row int32, inUnion bool) []byte {
	switch mark := c.Mark(row); {
	case mark == batch.Null || mark == batch.Invalid && inUnion && !c.IsText():
		return append(dst, "null"...)
	case mark == batch.Invalid:
		return appendJSONString(dst, invalidText(c, row))
	}
	switch c.Type.Kind {
	case dml.Record:
		dst = append(dst, '{')
		start := len(dst)
		for i, f := range c.Fields {
			if f != nil {
				if len(dst) > start {
					dst = append(dst, ',')
				}
				dst = appendJSON(append(appendJSONString(dst, c.Type.Fields[i].Name), ':'), f, row, inUnion || c.Type.Union)
			}
		}
		return append(dst, '}')
	case dml.Vector:
		dst = append(dst, '[')
		v := c.Vectors[row]
		for i := range v.Len {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(dst, v.Elems, v.Start+i, inUnion)
		}
		return append(dst, ']')
	case dml.String:
		return appendJSONString(dst, c.Strs[row])
	case dml.Void:
		return append(hex.AppendEncode(append(dst, '"'), raw.Bytes(c.Strs[row])), '"')
	case dml.Date, dml.Datetime:
		var room [64]byte
		return appendJSONString(dst, raw.String(appendDate(room[:0], c, row)))
	case dml.Real:
		if f := c.Reals[row]; math.IsNaN(f) || math.IsInf(f, 0) {
			return append(appendNumber(append(dst, '"'), c, row), '"')
		}
	}
	return appendNumber(dst, c, row)
}

// invalidText returns an invalid value's bytes, decoded if they are characters.
func invalidText(c *batch.Column, row int32) string {
	if storage := c.Type.Storage; storage == dml.Text || storage == dml.Zoned {
		if text, bad := c.Type.Charset.Decode(nil, c.Strs[row]); bad < 0 {
			return string(text)
		}
	}
	return c.Strs[row]
}

// appendNumber writes a declared scale in full.
func appendNumber(dst []byte, c *batch.Column, row int32) []byte {
	t := c.Type
	if t.Kind == dml.Real {
		bits := 64
		if t.Storage == dml.Binary && t.Extent.Fixed == 4 {
			bits = 32
		}
		return scalar.AppendReal(dst, c.Reals[row], bits)
	}
	d := c.Decimal(row)
	return d.AppendScaled(dst, max(t.Scale, d.Places()))
}

// appendDate falls back on plainer forms for a computed value that its pattern cannot show.
func appendDate(dst []byte, c *batch.Column, row int32) []byte {
	days, micros, iso := c.Ints[row], c.Ints[row]*datetime.MicrosPerDay, datetime.ISODate
	if c.Type.Kind == dml.Datetime {
		micros, iso = c.Ints[row], datetime.ISOTime
		days, _ = datetime.Split(micros)
	}
	for _, pattern := range []*datetime.Pattern{c.Type.Pattern, iso} {
		if pattern.Check(days) == nil {
			dst, _ = pattern.Append(dst, micros)
			return dst
		}
	}
	return fmt.Appendf(dst, "day %d", days)
}

// appendEscape handles the escapes that XFR and JSON share.
func appendEscape(dst []byte, r rune) ([]byte, bool) {
	switch r {
	case '"', '\\':
		return append(dst, '\\', byte(r)), true
	case '\n':
		return append(dst, `\n`...), true
	case '\r':
		return append(dst, `\r`...), true
	case '\t':
		return append(dst, `\t`...), true
	}
	return dst, false
}

// appendLiteral escapes control characters, which must not reach a terminal,
// and every byte that is not part of a character.
func appendLiteral(dst []byte, s string, isText bool) []byte {
	dst = append(dst, '"')
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		var escaped bool
		switch dst, escaped = appendEscape(dst, r); {
		case escaped:
		case unicode.IsControl(r) || r >= utf8.RuneSelf && (size == 1 || !isText):
			for i := range size {
				dst = hex.AppendEncode(append(dst, `\x`...), raw.Bytes(s[i:i+1]))
			}
		default:
			dst = append(dst, s[:size]...)
		}
		s = s[size:]
	}
	return append(dst, '"')
}

// appendJSONString appends text as a JSON string. A byte that is not UTF-8 is written as the character with its number.
func appendJSONString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		var escaped bool
		switch dst, escaped = appendEscape(dst, r); {
		case escaped:
		case r == utf8.RuneError && size == 1:
			dst = fmt.Appendf(dst, `\u%04x`, s[0])
		case unicode.IsControl(r):
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = append(dst, s[:size]...)
		}
		s = s[size:]
	}
	return append(dst, '"')
}
