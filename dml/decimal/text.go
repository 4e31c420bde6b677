package decimal

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// Parse reads a number such as "-12.50" or "1e6", with any blanks around it.
// It rounds one that has more than 38 significant digits.
func Parse(text string) (Decimal, error) {
	d, _, err := parse(text)
	return d, err
}

// ParseExact is Parse that returns ErrInexact where it would round.
func ParseExact(text string) (Decimal, error) {
	d, exact, err := parse(text)
	if err == nil && !exact {
		return Decimal{}, ErrInexact
	}
	return d, err
}

func parse(text string) (d Decimal, exact bool, err error) {
	text, negative := cutSign(strings.Trim(text, " "))
	var (
		m                     uint256
		significant, exponent int
		sawDigit, sawPoint    bool
	)
	exact = true
	for ; text != "" && text[0]|0x20 != 'e'; text = text[1:] {
		if text[0] == '.' && !sawPoint {
			sawPoint = true
			continue
		}
		digit := uint64(text[0] - '0')
		if digit > 9 {
			return Decimal{}, false, ErrSyntax
		}
		sawDigit = true
		if significant > 0 || digit != 0 {
			significant++
		}
		switch {
		case significant <= wordDigits:
			m.w0 = m.w0*10 + digit
		case significant <= MaxDigits+1:
			m = m.mulWord(10).add(uint256{w0: digit})
		default:
			exponent++
		}
		exact = exact && (significant <= MaxDigits || digit == 0)
		if sawPoint {
			exponent--
		}
	}
	if !sawDigit {
		return Decimal{}, false, ErrSyntax
	}
	if text != "" {
		power, ok := parseExponent(text[1:])
		if !ok {
			return Decimal{}, false, ErrSyntax
		}
		exponent += power
	}
	if exponent < -MaxExponent && exact {
		_, exact = m.shiftDown(-MaxExponent - exponent)
	}
	d, err = result(negative, m, exponent)
	return d, exact, err
}

func cutSign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func parseExponent(text string) (power int, ok bool) {
	const farOutOfRange = 1e8
	text, negative := cutSign(text)
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return 0, false
		}
		power = min(power*10+int(text[i]-'0'), farOutOfRange)
	}
	if negative {
		power = -power
	}
	return power, text != ""
}

// String returns d with no exponent and no trailing zeros after the point.
func (d Decimal) String() string {
	var room [48]byte
	return string(d.Append(room[:0]))
}

// Append appends what String returns.
func (d Decimal) Append(dst []byte) []byte { return d.AppendScaled(dst, d.Places()) }

// AppendScaled appends d, rounded half away from zero, with exactly the given places.
func (d Decimal) AppendScaled(dst []byte, places int) []byte {
	d = d.Round(places, HalfAway)
	if d.negative {
		dst = append(dst, '-')
	}
	var room spelling
	digits, exponent := room.spell(d), int(d.exponent)
	if d.IsZero() {
		exponent = 0
	}
	whole := len(digits) + min(exponent, 0)
	if whole <= 0 {
		dst = append(dst, '0')
	} else {
		dst, digits = appendZeros(append(dst, digits[:whole]...), exponent), digits[whole:]
	}
	if places <= 0 {
		return dst
	}
	dst = append(appendZeros(append(dst, '.'), -whole), digits...)
	return appendZeros(dst, places+min(exponent, 0))
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}

// spelling is room for the digits of a magnitude, eight at a time.
type spelling [40]byte

// spell returns the digits of d's magnitude.
func (s *spelling) spell(d Decimal) []byte {
	rest, end := d.lo, len(s)
	for m := d.magnitude(); m.w1 != 0; end -= 16 {
		var low uint64
		m, low = m.divWord(1e16)
		s.put(end, low%1e8)
		s.put(end-8, low/1e8)
		rest = m.w0
	}
	for ; rest >= 1e8; rest, end = rest/1e8, end-8 {
		s.put(end, rest%1e8)
	}
	return s[end-8+bits.TrailingZeros64(s.put(end, rest)|1<<56)/8:]
}

// put writes a number under 10^8 as the eight characters before end. It returns their values, the first in the lowest byte.
func (s *spelling) put(end int, v uint64) uint64 {
	high := v * 109951163 >> 40 // v / 10000
	v = high | (v-high*10000)<<32
	high = v * 10486 >> 20 & 0x7F0000007F // each half / 100
	v = high | (v-high*100)<<16
	high = v * 103 >> 10 & 0x000F000F000F000F // each quarter / 10
	v = high | (v-high*10)<<8
	binary.LittleEndian.PutUint64(s[end-8:], v|0x3030303030303030)
	return v
}

// Float64 returns the nearest float64.
func (d Decimal) Float64() float64 {
	var f float64
	if scale := -int(d.exponent); d.hi == 0 && d.lo < 1<<53 && scale >= 0 && scale <= MaxNarrowScale {
		f = float64(d.lo) / float64(Pow10[scale]) // both are exact, so there is one rounding
	} else {
		var digits spelling
		var room [48]byte
		text := strconv.AppendInt(append(append(room[:0], digits.spell(d)...), 'e'), int64(d.exponent), 10)
		f, _ = strconv.ParseFloat(string(text), 64) // well formed, and within a float's range
	}
	if d.negative {
		return -f
	}
	return f
}

// FromFloat returns the shortest decimal that reads back as f.
func FromFloat(f float64) (Decimal, error) {
	if math.IsInf(f, 0) {
		return Decimal{}, ErrOverflow
	}
	var room [32]byte
	return Parse(string(strconv.AppendFloat(room[:0], f, 'e', -1, 64)))
}
