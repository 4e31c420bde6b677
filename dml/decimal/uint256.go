package decimal

import "math/bits"

// uint256 is an unsigned number, lowest word first. It holds any product of two magnitudes.
// It is a struct because the compiler keeps those in registers, and arrays in memory.
type uint256 struct{ w0, w1, w2, w3 uint64 }

// wordDigits is the largest power of ten in one word.
const wordDigits = 19

var powers = func() (p [78]uint256) {
	p[0] = uint256{w0: 1}
	for i := 1; i < len(p); i++ {
		p[i] = p[i-1].mulWord(10)
	}
	return p
}()

func (a uint256) isZero() bool { return a.w0|a.w1|a.w2|a.w3 == 0 }

func (a uint256) less(b uint256) bool {
	_, borrow := bits.Sub64(a.w0, b.w0, 0)
	_, borrow = bits.Sub64(a.w1, b.w1, borrow)
	_, borrow = bits.Sub64(a.w2, b.w2, borrow)
	_, borrow = bits.Sub64(a.w3, b.w3, borrow)
	return borrow != 0
}

func (a uint256) add(b uint256) uint256 {
	w0, carry := bits.Add64(a.w0, b.w0, 0)
	w1, carry := bits.Add64(a.w1, b.w1, carry)
	w2, carry := bits.Add64(a.w2, b.w2, carry)
	return uint256{w0, w1, w2, a.w3 + b.w3 + carry}
}

func (a uint256) sub(b uint256) uint256 {
	w0, borrow := bits.Sub64(a.w0, b.w0, 0)
	w1, borrow := bits.Sub64(a.w1, b.w1, borrow)
	w2, borrow := bits.Sub64(a.w2, b.w2, borrow)
	return uint256{w0, w1, w2, a.w3 - b.w3 - borrow}
}

// sign returns -1, 0 or 1 for a number in two's complement.
func (a uint256) sign() int {
	var nonzero int
	if !a.isZero() {
		nonzero = 1
	}
	return int(int64(a.w3)>>63) | nonzero
}

// split returns the sign and magnitude of a number in two's complement.
func (a uint256) split() (negative bool, magnitude uint256) {
	flip := uint64(int64(a.w3) >> 63)
	return flip != 0, uint256{a.w0 ^ flip, a.w1 ^ flip, a.w2 ^ flip, a.w3 ^ flip}.sub(uint256{flip, flip, flip, flip})
}

func (a uint256) words() [4]uint64 { return [...]uint64{a.w0, a.w1, a.w2, a.w3} }

func (a uint256) mulWord(w uint64) uint256 {
	h0, w0 := bits.Mul64(a.w0, w)
	h1, l1 := bits.Mul64(a.w1, w)
	h2, l2 := bits.Mul64(a.w2, w)
	w1, carry := bits.Add64(l1, h0, 0)
	w2, carry := bits.Add64(l2, h1, carry)
	return uint256{w0, w1, w2, a.w3*w + h2 + carry}
}

// mul128 multiplies two numbers of at most two words.
func (a uint256) mul128(b uint256) uint256 {
	high := a.mulWord(b.w1)
	return a.mulWord(b.w0).add(uint256{0, high.w0, high.w1, high.w2})
}

func (a uint256) divWord(w uint64) (quotient uint256, rest uint64) {
	if a.w3 != 0 {
		quotient.w3, rest = bits.Div64(0, a.w3, w)
	}
	if rest|a.w2 != 0 {
		quotient.w2, rest = bits.Div64(rest, a.w2, w)
	}
	if rest == 0 && a.w1 < w {
		rest = a.w1
	} else {
		quotient.w1, rest = bits.Div64(rest, a.w1, w)
	}
	quotient.w0, rest = bits.Div64(rest, a.w0, w)
	return quotient, rest
}

// div128 divides by a number of at most two words, by long division.
func (a uint256) div128(b uint256) (quotient, rest uint256) {
	if b.w1 == 0 {
		quotient, rest.w0 = a.divWord(b.w0)
		return quotient, rest
	}
	// With the divisor's top bit set, a guess from its top word is at most 2 too large.
	shift := uint(bits.LeadingZeros64(b.w1))
	top := b.w1<<shift | b.w0>>(64-shift)
	rest = uint256{w0: a.w3}
	for _, next := range [...]uint64{a.w2, a.w1, a.w0} {
		rest = uint256{next, rest.w0, rest.w1, 0}
		guess := ^uint64(0)
		if hi := rest.w2<<shift | rest.w1>>(64-shift); hi < top {
			guess, _ = bits.Div64(hi, rest.w1<<shift|rest.w0>>(64-shift), top)
		}
		product := b.mulWord(guess)
		for rest.less(product) {
			guess, product = guess-1, product.sub(b)
		}
		quotient, rest = uint256{guess, quotient.w0, quotient.w1, 0}, rest.sub(product)
	}
	return quotient, rest
}

// digits counts decimal digits: none for 0.
func (a uint256) digits() int {
	var length int
	switch {
	case a.w3 != 0:
		length = 192 + bits.Len64(a.w3)
	case a.w2 != 0:
		length = 128 + bits.Len64(a.w2)
	case a.w1 != 0:
		length = 64 + bits.Len64(a.w1)
	default:
		length = bits.Len64(a.w0)
	}
	n := length * 1233 >> 12 // 1233/4096 is just under log10(2)
	if !a.less(powers[n]) {
		n++
	}
	return n
}

// shiftUp multiplies by 10^n. The product must fit.
func (a uint256) shiftUp(n int) uint256 {
	for ; n > 0; n -= wordDigits {
		a = a.mulWord(powers[min(n, wordDigits)].w0)
	}
	return a
}

// shiftDown divides by 10^n, and reports whether nothing was left over.
func (a uint256) shiftDown(n int) (quotient uint256, exact bool) {
	var lost uint64
	for ; n > 0 && !a.isZero(); n -= wordDigits {
		var rest uint64
		a, rest = a.divWord(powers[min(n, wordDigits)].w0)
		lost |= rest
	}
	return a, lost == 0
}
