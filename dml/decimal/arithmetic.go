package decimal

import "cmp"

// Cmp returns -1, 0 or 1 as d is less than, equal to or greater than e.
func (d Decimal) Cmp(e Decimal) int {
	if d.exponent == e.exponent {
		return d.signed().sub(e.signed()).sign()
	}
	if d.negative != e.negative || d.IsZero() || e.IsZero() {
		return cmp.Compare(d.Sign(), e.Sign())
	}
	order := d.Sign()
	if d.exponent < e.exponent {
		d, e, order = e, d, -order
	}
	gap := int(d.exponent - e.exponent)
	if gap > MaxDigits {
		return order
	}
	return order * d.magnitude().shiftUp(gap).sub(e.magnitude()).sign()
}

// Add returns d + e.
func (d Decimal) Add(e Decimal) (Decimal, error) {
	if d.exponent == e.exponent {
		negative, m := d.signed().add(e.signed()).split()
		return result(negative, m, int(d.exponent))
	}
	if d.exponent < e.exponent {
		d, e = e, d
	}
	if d.IsZero() {
		return e, nil
	}
	a, b := d.magnitude(), e.magnitude()
	gap := int(d.exponent - e.exponent)
	shift := gap
	if gap > MaxDigits {
		// Digits of e far below the result's last one matter only in that
		// they may borrow, so it is enough to find the floor of the sum.
		shift = min(gap, 2*MaxDigits-a.digits())
		var exact bool
		if b, exact = b.shiftDown(gap - shift); !exact && d.negative != e.negative {
			b = b.add(uint256{w0: 1})
		}
	}
	a = a.shiftUp(shift)
	exponent := int(d.exponent) - shift
	switch {
	case d.negative == e.negative:
		return result(d.negative, a.add(b), exponent)
	case !a.less(b):
		return result(d.negative, a.sub(b), exponent)
	}
	return result(e.negative, b.sub(a), exponent)
}

// Sub returns d - e.
func (d Decimal) Sub(e Decimal) (Decimal, error) { return d.Add(e.Neg()) }

// Mul returns d * e.
func (d Decimal) Mul(e Decimal) (Decimal, error) {
	return result(d.negative != e.negative, d.magnitude().mul128(e.magnitude()), int(d.exponent+e.exponent))
}

// Quo returns d / e.
func (d Decimal) Quo(e Decimal) (Decimal, error) {
	if e.IsZero() {
		return Decimal{}, ErrDivideByZero
	}
	a, b := d.magnitude(), e.magnitude()
	// The shift gives the quotient just MaxDigits digits, so that the remainder says how to round.
	gap := b.digits() - a.digits()
	shift := MaxDigits + gap
	if !a.shiftUp(gap).less(b.shiftUp(-gap)) {
		shift--
	}
	quotient, rest := a.shiftUp(shift).div128(b)
	exponent := int(d.exponent-e.exponent) - shift
	// A quotient that has too many places is rounded by result, and must not be rounded twice.
	if exponent >= -MaxExponent && !rest.add(rest).less(b) {
		quotient = quotient.add(uint256{w0: 1})
	}
	q, err := result(d.negative != e.negative, quotient, exponent)
	if rest.isZero() {
		q = q.Reduce()
	}
	return q, err
}

// Rem returns what is left of d after taking out whole multiples of e. It has d's sign.
func (d Decimal) Rem(e Decimal) (Decimal, error) {
	if e.IsZero() {
		return Decimal{}, ErrDivideByZero
	}
	if d.Abs().Cmp(e.Abs()) < 0 {
		return d, nil
	}
	gap := int(d.exponent - e.exponent)
	divisor := e.magnitude().shiftUp(-gap)
	_, rest := d.magnitude().div128(divisor)
	for ; gap > 0; gap -= MaxDigits {
		_, rest = rest.shiftUp(min(gap, MaxDigits)).div128(divisor)
	}
	return compose(d.negative, rest, int(min(d.exponent, e.exponent))), nil
}

// Rounding is a rule for dropping digits.
type Rounding uint8

// The rules.
const (
	HalfAway Rounding = iota // to the nearest; ties away from zero
	HalfEven                 // to the nearest; ties to an even digit
	Up                       // away from zero
	Down                     // towards zero
	Ceiling
	Floor
)

// Round returns d with at most the given places. Negative places round to tens, hundreds and so on.
func (d Decimal) Round(places int, mode Rounding) Decimal {
	if places >= -int(d.exponent) {
		return d
	}
	return d.dropDigits(places, mode)
}

func (d Decimal) dropDigits(places int, mode Rounding) Decimal {
	places = max(places, -MaxExponent-1)
	m, restIsZero := d.magnitude().shiftDown(-places - int(d.exponent) - 1)
	m, digit := m.divWord(10)
	inexact := digit != 0 || !restIsZero
	var away bool
	switch mode {
	case HalfAway:
		away = digit >= 5
	case HalfEven:
		away = digit > 5 || digit == 5 && (!restIsZero || m.w0&1 == 1)
	case Up:
		away = inexact
	case Ceiling:
		away = inexact && !d.negative
	case Floor:
		away = inexact && d.negative
	}
	if away {
		m = m.add(uint256{w0: 1})
	}
	return compose(d.negative, m, -places)
}
