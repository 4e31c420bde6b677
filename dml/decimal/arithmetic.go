package decimal

import "cmp"

// Cmp returns -1, 0 or 1 as d is less than, equal to or greater than e.
func (d Decimal) Cmp(e Decimal) int {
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
	return order * d.magnitude().shiftUp(gap).cmp(e.magnitude())
}

// Add returns d + e.
func (d Decimal) Add(e Decimal) (Decimal, error) {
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
			b = b.add(uint256{1})
		}
	}
	a = a.shiftUp(shift)
	exponent := int(d.exponent) - shift
	switch {
	case d.negative == e.negative:
		return result(d.negative, a.add(b), exponent)
	case a.cmp(b) >= 0:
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
	shift := MaxDigits + 1 + b.digits() - a.digits() // leaves the quotient a digit to round by
	quotient, rest := a.shiftUp(shift).div128(b)
	q, err := result(d.negative != e.negative, quotient, int(d.exponent-e.exponent)-shift)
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
	places = max(places, -MaxExponent-1)
	if places >= -int(d.exponent) {
		return d
	}
	m, restIsZero := d.magnitude().shiftDown(-places - int(d.exponent) - 1)
	m, digit := m.divWord(10)
	inexact := digit != 0 || !restIsZero
	var away bool
	switch mode {
	case HalfAway:
		away = digit >= 5
	case HalfEven:
		away = digit > 5 || digit == 5 && (!restIsZero || m[0]&1 == 1)
	case Up:
		away = inexact
	case Ceiling:
		away = inexact && !d.negative
	case Floor:
		away = inexact && d.negative
	}
	if away {
		m = m.add(uint256{1})
	}
	return compose(d.negative, m, -places)
}
