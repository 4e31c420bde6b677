package profile

import (
	"encoding/binary"
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/dml/render"
)

// A value is counted as bytes that are the same for equal values, and from which it can be
// had back. Text is itself, less trailing blanks. A number or date is its fewest digits
// and its scale, in one of two sizes, or else its text, which is longer than either.
const (
	shortNumber = 7
	longNumber  = 9
	scaleBits   = 5
)

// encoder turns the values of a column into such bytes.
type encoder struct {
	values, invalid []string
	bytes           []byte
}

// encode sets values and invalid, which last until the next call, and returns the number of NULLs.
func (e *encoder) encode(c *batch.Column, rows []int32) (nulls int64) {
	e.values, e.invalid, e.bytes = e.values[:0], e.invalid[:0], batch.Sized(e.bytes, longNumber*len(rows)+raw.Slack)[:0]
	kind := c.Type.Kind
	for _, row := range rows {
		start := len(e.bytes)
		switch mark := c.Mark(row); {
		case mark == batch.Null:
			nulls++
			continue
		case mark == batch.Invalid:
			e.invalid = append(e.invalid, c.Strs[row])
			continue
		case kind == dml.String:
			text := c.Strs[row]
			for len(text) > 0 && text[len(text)-1] == ' ' {
				text = text[:len(text)-1]
			}
			e.values = append(e.values, text)
			continue
		case kind == dml.Void:
			e.values = append(e.values, c.Strs[row])
			continue
		case kind == dml.Real:
			e.bytes = appendReal(e.bytes, c.Reals[row])
		case kind == dml.Vector:
			e.bytes = appendUnits(e.bytes, int64(c.Vectors[row].Len), 0)
		case kind == dml.Date || kind == dml.Datetime:
			e.bytes = appendUnits(e.bytes, c.Ints[row], 0)
		case c.Wide || c.Ints[row] >= 1e18 || c.Ints[row] <= -1e18:
			e.bytes = appendDecimal(e.bytes, c.Decimal(row))
		default:
			e.bytes = appendUnits(e.bytes, c.Ints[row], c.Scale)
		}
		e.values = append(e.values, raw.String(e.bytes[start:]))
	}
	return nulls
}

func appendReal(dst []byte, f float64) []byte {
	if f == 0 {
		f = 0 // not its negative twin
	} else if math.IsNaN(f) {
		f = math.NaN()
	}
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

func appendUnits(dst []byte, units int64, scale int) []byte {
	for scale > 0 && units%10 == 0 {
		units, scale = units/10, scale-1
	}
	const spare = 8 + scaleBits
	if units<<spare>>spare == units {
		return binary.LittleEndian.AppendUint64(dst, uint64(units<<scaleBits)|uint64(scale))[:len(dst)+shortNumber]
	}
	return append(binary.LittleEndian.AppendUint64(dst, uint64(units)), byte(scale))
}

func appendDecimal(dst []byte, d decimal.Decimal) []byte {
	if scale := d.Places(); scale <= decimal.MaxNarrowScale {
		if units, ok := d.Units(scale); ok {
			return appendUnits(dst, units, scale)
		}
	}
	return d.Append(dst)
}

// unitsOf undoes appendUnits.
func unitsOf(value string) (units int64, scale int) {
	var word [8]byte
	copy(word[:], value)
	if units = int64(binary.LittleEndian.Uint64(word[:])); len(value) == longNumber {
		return units, int(value[8])
	}
	return units << 8 >> (8 + scaleBits), int(units & (1<<scaleBits - 1))
}

func decimalOf(value string) decimal.Decimal {
	if len(value) <= longNumber {
		return decimal.New(unitsOf(value))
	}
	d, _ := decimal.Parse(value) // appendDecimal wrote it
	return d
}

func isText(t *dml.Type) bool { return t.Kind == dml.String || t.Kind == dml.Void }

// measure returns where a value lies in its field's histogram. For text that is its length.
func measure(t *dml.Type, value string) float64 {
	switch {
	case t.Kind == dml.String:
		return float64(utf8.RuneCountInString(value))
	case t.Kind == dml.Void:
		return float64(len(value))
	case t.Kind == dml.Real:
		return math.Float64frombits(raw.Word(value, 0))
	case len(value) == shortNumber:
		units, scale := unitsOf(value)
		return float64(units) / float64(decimal.Pow10[scale])
	}
	return decimalOf(value).Float64()
}

// show returns a value as people read it.
func show(t *dml.Type, value string) string {
	if t.Kind == dml.Vector {
		t = dml.Int64
	}
	c := batch.NewColumn(t)
	switch c.Clear(1); {
	case isText(t):
		c.Strs[0] = value
	case t.Kind == dml.Real:
		c.Reals[0] = measure(t, value)
	case c.IsNumber():
		c.SetDecimal(0, decimalOf(value))
	default:
		c.Ints[0], _ = unitsOf(value)
	}
	return string(render.Bare(nil, c, 0))
}

// longestPattern is the most characters that a pattern shows.
const longestPattern = 32

// appendPattern appends the shape of some text: A, a and 9 for its letters and digits.
func appendPattern(dst []byte, text string) []byte {
	count := 0
	for _, r := range text {
		switch count++; {
		case count > longestPattern:
			return append(dst, "…"...)
		case r < utf8.RuneSelf:
			dst = append(dst, asciiShapes[r])
		case unicode.IsUpper(r):
			dst = append(dst, 'A')
		case unicode.IsLetter(r):
			dst = append(dst, 'a')
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

const asciiShapes = "\x00\x01\x02\x03\x04\x05\x06\x07\x08\t\n\x0b\x0c\r\x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f" +
	" !\"#$%&'()*+,-./9999999999:;<=>?@AAAAAAAAAAAAAAAAAAAAAAAAAA[\\]^_`aaaaaaaaaaaaaaaaaaaaaaaaaa{|}~\x7f"
