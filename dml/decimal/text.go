package decimal

import (
	"math"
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
			m[0] = m[0]*10 + digit
		case significant <= MaxDigits+1:
			m = m.mulWord(10).add(uint256{digit})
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
	var room [MaxDigits + 2]byte
	digits := d.appendMagnitude(room[:0])
	point := len(digits) + int(d.exponent)
	first := min(0, point-1)
	if d.IsZero() {
		first = point - 1
	}
	for i := first; i < point+max(places, 0); i++ {
		if i == point {
			dst = append(dst, '.')
		}
		if i >= 0 && i < len(digits) {
			dst = append(dst, digits[i])
		} else {
			dst = append(dst, '0')
		}
	}
	return dst
}

func (d Decimal) appendMagnitude(dst []byte) []byte {
	if d.hi == 0 {
		return strconv.AppendUint(dst, d.lo, 10)
	}
	high, low := d.magnitude().divWord(powers[wordDigits][0])
	dst = strconv.AppendUint(dst, high[0], 10)
	for range wordDigits - max(1, uint256{low}.digits()) {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, low, 10)
}

// Float64 returns the nearest float64.
func (d Decimal) Float64() float64 {
	var f float64
	if scale := -int(d.exponent); d.hi == 0 && d.lo < 1<<53 && scale >= 0 && scale <= MaxNarrowScale {
		f = float64(d.lo) / float64(Pow10[scale]) // both are exact, so there is one rounding
	} else {
		var room [48]byte
		text := strconv.AppendInt(append(d.appendMagnitude(room[:0]), 'e'), int64(d.exponent), 10)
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
