package scalar

import (
	"math/bits"

	"github.com/weir/weir/dml/raw"
)

// Kernels treat a word as eight characters, the first in its lowest byte. With
// the character for zero XORed out of each byte, digits become 0 to 9.

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
	// overNine, added to a word, sets the high bit of each byte that is over 9.
	overNine = 0x76 * eachByte
)

// A kernel's variants are chosen by type parameters, so that the compiler
// makes a loop for each with no test in it: len of an array type is a constant.
type (
	yes    = [1]struct{}
	no     = [0]struct{}
	choice interface{ yes | no }
)

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// withSign negates v if negative is 1.
func withSign(v, negative uint64) int64 { return int64(v ^ -negative + negative) }

// exceeding has the high bit set in the bytes of w that are over their limit.
// After such a byte it may flag the next one too.
func exceeding(w, limits uint64) uint64 { return (w + limits | w) & highBits }

// valueOfDigits returns the number that eight digits spell.
func valueOfDigits(w uint64) uint64 {
	w = w * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
	w = w * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
	return w * (10000<<32 + 1) >> 32
}

// digitsOfValue undoes valueOfDigits, for v under 10^8.
func digitsOfValue(v uint64) uint64 {
	high := v * 109951163 >> 40 // v / 10000
	w := high | (v-high*10000)<<32
	high = w * 5243 >> 19 & 0x0000007F0000007F // each half / 100
	w = high | (w-high*100)<<16
	high = w * 103 >> 10 & 0x000F000F000F000F // each quarter / 10
	return high | (w-high*10)<<8
}

// alignRight moves the n bytes, 1 to 16, that start two words to their end, with zeros before them.
func alignRight(first, second uint64, n int) (head, tail uint64) {
	shift := uint(-8*n) & 63
	head = first << shift
	tail = second<<shift | first>>1>>(63-shift)
	if n <= 8 {
		head, tail = 0, head
	}
	return head, tail
}

// loadBigEndian returns the first n bytes of s, 1 to 8, as a number. Eight must be loadable.
func loadBigEndian(s string, n int) uint64 {
	return bits.ReverseBytes64(raw.Word(s, 0)) >> (uint(-8*n) & 63)
}

// valueOfNibbles returns the number that 16 half-byte digits spell, the first highest.
func valueOfNibbles(w uint64) uint64 {
	w -= (w >> 4 & 0x0F0F0F0F0F0F0F0F) * (1<<4 - 10)
	w -= (w >> 8 & 0x00FF00FF00FF00FF) * (1<<8 - 100)
	w -= (w >> 16 & 0x0000FFFF0000FFFF) * (1<<16 - 10000)
	return w - w>>32*(1<<32-1e8)
}

// nibblesOfDigits packs eight digits into four bytes, the first highest.
func nibblesOfDigits(w uint64) uint64 {
	w = bits.ReverseBytes64(w)
	w = (w | w>>4) & 0x00FF00FF00FF00FF
	w = (w | w>>8) & 0x0000FFFF0000FFFF
	return (w | w>>16) & 0xFFFFFFFF
}

// nibblesOverNine is not zero if any half-byte is not a digit.
func nibblesOverNine(w uint64) uint64 { return w & (w<<1 | w<<2) & (0x88 * eachByte) }

func isASCII(s string) bool {
	var seen uint64
	if len(s) < 8 {
		for i := range len(s) {
			seen |= uint64(s[i])
		}
		return seen&highBits == 0
	}
	for at := 0; at < len(s)-8; at += 8 {
		seen |= raw.Word(s, at)
	}
	return (seen|raw.Word(s, len(s)-8))&highBits == 0
}
