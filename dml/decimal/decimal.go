// Package decimal does exact decimal arithmetic to 38 digits, with no allocation.
//
// Columns keep their numbers as scaled int64 values while they fit. A Decimal
// is the general form behind them: a result that needs more than 38 digits is
// rounded, half away from zero, to 38 significant ones.
package decimal

import (
	"errors"
	"math"
	"math/bits"
)

const (
	// MaxDigits is the number of significant digits that a Decimal holds.
	MaxDigits = 38
	// MaxExponent bounds the digits on each side of the point.
	MaxExponent = 120
	// MaxNarrowScale is the most places that a scaled int64 may have.
	MaxNarrowScale = 18
)

// Pow10 holds the powers of ten that fit an int64.
var Pow10 = [MaxNarrowScale + 1]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// The errors of parsing and arithmetic.
var (
	ErrSyntax       = errors.New("not a number")
	ErrInexact      = errors.New("the number has more digits than the 38 that a decimal holds")
	ErrOverflow     = errors.New("the number is too large for a decimal")
	ErrDivideByZero = errors.New("division by zero")
)

// Decimal is a magnitude below 10^38 times a power of ten. The zero value is 0.
// One number has several forms (1.5 and 1.50), so compare with Cmp, not ==.
type Decimal struct {
	hi, lo   uint64
	exponent int32
	negative bool // never set on zero
}

// New returns units / 10^scale.
func New(units int64, scale int) Decimal {
	magnitude := uint64(units)
	if units < 0 {
		magnitude = -magnitude
	}
	return Decimal{lo: magnitude, exponent: int32(-scale), negative: units < 0}
}

// FromUint64 returns v as a Decimal.
func FromUint64(v uint64) Decimal { return Decimal{lo: v} }

// Parts returns d as a sign, a 128-bit magnitude and a power of ten.
func (d Decimal) Parts() (negative bool, hi, lo uint64, exponent int) {
	return d.negative, d.hi, d.lo, int(d.exponent)
}

// FromParts undoes Parts. A magnitude of 39 digits is rounded.
func FromParts(negative bool, hi, lo uint64, exponent int) Decimal {
	m := uint256{w0: lo, w1: hi}
	if hi < powers[MaxDigits].w1 {
		return compose(negative, m, exponent)
	}
	return shorten(negative, m, exponent)
}

func (d Decimal) magnitude() uint256 { return uint256{w0: d.lo, w1: d.hi} }

// signed returns d's units in two's complement. It has no branch on the sign, which is hard to predict.
func (d Decimal) signed() uint256 {
	var flip uint64
	if d.negative {
		flip = ^flip
	}
	lo, borrow := bits.Sub64(d.lo^flip, flip, 0)
	hi, _ := bits.Sub64(d.hi^flip, flip, borrow)
	return uint256{lo, hi, flip, flip}
}

func compose(negative bool, m uint256, exponent int) Decimal {
	return Decimal{hi: m.w1, lo: m.w0, exponent: int32(exponent), negative: negative && m.w0|m.w1 != 0}
}

// shorten rounds a magnitude to the digits and places that a Decimal holds.
func shorten(negative bool, m uint256, exponent int) Decimal {
	if drop := max(m.digits()-MaxDigits, -MaxExponent-exponent); drop > 0 {
		// Rounding half away from zero depends only on the first digit dropped.
		m, _ = m.shiftDown(drop - 1)
		m, _ = m.add(uint256{w0: 5}).divWord(10)
		exponent += drop
		if m == powers[MaxDigits] {
			m, exponent = powers[MaxDigits-1], exponent+1
		}
	}
	return compose(negative, m, exponent)
}

// result is shorten with a check for overflow.
func result(negative bool, m uint256, exponent int) (Decimal, error) {
	if m.isZero() {
		return Decimal{}, nil
	}
	if m.w2|m.w3 == 0 && m.w1 < powers[MaxDigits].w1 && exponent >= -MaxExponent && exponent <= MaxExponent-MaxDigits {
		return compose(negative, m, exponent), nil
	}
	d := shorten(negative, m, exponent)
	if d.IntegerDigits() > MaxExponent {
		return Decimal{}, ErrOverflow
	}
	return d, nil
}

// IsZero reports whether d is 0.
func (d Decimal) IsZero() bool { return d.hi|d.lo == 0 }

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int {
	switch {
	case d.negative:
		return -1
	case d.IsZero():
		return 0
	}
	return 1
}

// Neg returns -d.
func (d Decimal) Neg() Decimal {
	d.negative = !d.negative && !d.IsZero()
	return d
}

// Abs returns d without its sign.
func (d Decimal) Abs() Decimal {
	d.negative = false
	return d
}

// IntegerDigits counts the digits before the point: none for 0 or 0.5.
func (d Decimal) IntegerDigits() int {
	if d.IsZero() {
		return 0
	}
	return max(0, d.magnitude().digits()+int(d.exponent))
}

// Places returns the fewest places that hold d exactly.
func (d Decimal) Places() int {
	if d.exponent >= 0 {
		return 0
	}
	return max(0, -int(d.Reduce().exponent))
}

// Reduce returns the form of d whose magnitude has no trailing zeros. Equal
// numbers have the same reduced form.
func (d Decimal) Reduce() Decimal {
	if d.IsZero() {
		return Decimal{}
	}
	// Each factor of ten brings a factor of two, which bounds the search.
	for step := min(16, bits.TrailingZeros64(d.lo)); d.hi != 0 && step > 0; {
		if q, r := d.magnitude().divWord(powers[step].w0); r == 0 {
			d = compose(d.negative, q, int(d.exponent)+step)
		} else {
			step /= 2
		}
	}
	for d.hi == 0 && d.lo%1e4 == 0 {
		d.lo /= 1e4
		d.exponent += 4
	}
	for d.hi == 0 && d.lo%10 == 0 {
		d.lo /= 10
		d.exponent++
	}
	return d
}

// Shift returns d times 10^n.
func (d Decimal) Shift(n int) (Decimal, error) {
	return result(d.negative, d.magnitude(), int(d.exponent)+min(max(n, -4*MaxExponent), 4*MaxExponent))
}

// Magnitude returns |d| in units of 10^-scale, if that is a whole number of at most 38 digits.
func (d Decimal) Magnitude(scale int) (hi, lo uint64, ok bool) {
	m, shift := d.magnitude(), int(d.exponent)+scale
	switch {
	case shift == 0 || d.IsZero():
		return d.hi, d.lo, true
	case shift < 0:
		m, ok = m.shiftDown(-shift)
	case m.digits()+shift <= MaxDigits:
		m, ok = m.shiftUp(shift), true
	}
	return m.w1, m.w0, ok
}

// Units returns d in units of 10^-scale, if that is a whole number of at most 18 digits.
func (d Decimal) Units(scale int) (int64, bool) {
	hi, lo, ok := d.Magnitude(scale)
	if !ok || hi != 0 || lo >= 1e18 {
		return 0, false
	}
	if d.negative {
		return -int64(lo), true
	}
	return int64(lo), true
}

// Int64 returns d if it is a whole number in range.
func (d Decimal) Int64() (int64, bool) {
	v, ok := d.Abs().Uint64()
	switch {
	case ok && d.negative && v <= 1<<63:
		return int64(-v), true
	case ok && v <= math.MaxInt64:
		return int64(v), true
	}
	return 0, false
}

// Uint64 returns d if it is a whole number in range.
func (d Decimal) Uint64() (uint64, bool) {
	hi, lo, ok := d.Magnitude(0)
	if !ok || hi != 0 || d.negative {
		return 0, false
	}
	return lo, true
}
