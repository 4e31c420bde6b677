package decimal

import (
	"cmp"
	"math/bits"
)

// uint256 is an unsigned number, lowest word first. It holds any product of two magnitudes.
type uint256 [4]uint64

// wordDigits is the largest power of ten in one word.
const wordDigits = 19

var powers = func() (p [78]uint256) {
	p[0] = uint256{1}
	for i := 1; i < len(p); i++ {
		p[i] = p[i-1].mulWord(10)
	}
	return p
}()

func (a uint256) isZero() bool { return a[0]|a[1]|a[2]|a[3] == 0 }

func (a uint256) cmp(b uint256) int {
	i := 3
	for i > 0 && a[i] == b[i] {
		i--
	}
	return cmp.Compare(a[i], b[i])
}

func (a uint256) add(b uint256) uint256 {
	w0, carry := bits.Add64(a[0], b[0], 0)
	w1, carry := bits.Add64(a[1], b[1], carry)
	w2, carry := bits.Add64(a[2], b[2], carry)
	return uint256{w0, w1, w2, a[3] + b[3] + carry}
}

func (a uint256) sub(b uint256) uint256 {
	w0, borrow := bits.Sub64(a[0], b[0], 0)
	w1, borrow := bits.Sub64(a[1], b[1], borrow)
	w2, borrow := bits.Sub64(a[2], b[2], borrow)
	return uint256{w0, w1, w2, a[3] - b[3] - borrow}
}

func (a uint256) mulWord(w uint64) uint256 {
	h0, w0 := bits.Mul64(a[0], w)
	h1, l1 := bits.Mul64(a[1], w)
	h2, l2 := bits.Mul64(a[2], w)
	w1, carry := bits.Add64(l1, h0, 0)
	w2, carry := bits.Add64(l2, h1, carry)
	return uint256{w0, w1, w2, a[3]*w + h2 + carry}
}

// mul128 multiplies two numbers of at most two words.
func (a uint256) mul128(b uint256) uint256 {
	high := a.mulWord(b[1])
	return a.mulWord(b[0]).add(uint256{0, high[0], high[1], high[2]})
}

func (a uint256) divWord(w uint64) (quotient uint256, rest uint64) {
	for i := 3; i >= 0; i-- {
		if rest|a[i] != 0 {
			quotient[i], rest = bits.Div64(rest, a[i], w)
		}
	}
	return quotient, rest
}

// div128 divides by a number of at most two words, by long division.
func (a uint256) div128(b uint256) (quotient, rest uint256) {
	if b[1] == 0 {
		quotient, rest[0] = a.divWord(b[0])
		return quotient, rest
	}
	// With the divisor's top bit set, a guess from its top word is at most 2 too large.
	shift := uint(bits.LeadingZeros64(b[1]))
	top := b[1]<<shift | b[0]>>(64-shift)
	rest = uint256{a[3]}
	for i := 2; i >= 0; i-- {
		rest = uint256{a[i], rest[0], rest[1]}
		guess := ^uint64(0)
		if hi := rest[2]<<shift | rest[1]>>(64-shift); hi < top {
			guess, _ = bits.Div64(hi, rest[1]<<shift|rest[0]>>(64-shift), top)
		}
		product := b.mulWord(guess)
		for product.cmp(rest) > 0 {
			guess, product = guess-1, product.sub(b)
		}
		quotient[i], rest = guess, rest.sub(product)
	}
	return quotient, rest
}

// digits counts decimal digits: none for 0.
func (a uint256) digits() int {
	i := 3
	for i > 0 && a[i] == 0 {
		i--
	}
	n := (64*i + bits.Len64(a[i])) * 1233 >> 12 // 1233/4096 is just under log10(2)
	if a.cmp(powers[n]) >= 0 {
		n++
	}
	return n
}

// shiftUp multiplies by 10^n. The product must fit.
func (a uint256) shiftUp(n int) uint256 {
	for ; n > 0; n -= wordDigits {
		a = a.mulWord(powers[min(n, wordDigits)][0])
	}
	return a
}

// shiftDown divides by 10^n, and reports whether nothing was left over.
func (a uint256) shiftDown(n int) (quotient uint256, exact bool) {
	var lost uint64
	for ; n > 0 && !a.isZero(); n -= wordDigits {
		var rest uint64
		a, rest = a.divWord(powers[min(n, wordDigits)][0])
		lost |= rest
	}
	return a, lost == 0
}
