package scalar

import (
	"math/bits"
	"sync"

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

// inRuns gives a kernel's contract to a loop that stops at the first row it cannot
// take, and returns how many it took. Such a loop has less to keep in registers.
func inRuns(sel, rest []int32, run func(sel []int32) (taken int)) []int32 {
	passed := 0
	for len(sel) > 0 {
		if sel = sel[run(sel):]; len(sel) > 0 {
			rest[passed], sel = sel[0], sel[1:]
			passed++
		}
	}
	return rest[:passed]
}

// isDense reports whether a selection has no gaps.
func isDense(sel []int32) bool { return len(sel) > 0 && int(sel[len(sel)-1]-sel[0]) == len(sel)-1 }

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

// quads holds the four digits of each number under 10^4. Its length spares a check of the index.
type quads [1 << 14]uint32

var theQuads = sync.OnceValue(func() *quads {
	q := new(quads)
	for v := range 10000 {
		q[v] = uint32(digitPairs[v/100]) | uint32(digitPairs[v%100])<<16
	}
	return q
})

// digits undoes valueOfDigits, for v under 10^8.
func (q *quads) digits(v uint64) uint64 {
	high := v * 109951163 >> 40 // v / 10000
	return uint64(q[high%uint64(len(q))]) | uint64(q[(v-high*10000)%uint64(len(q))])<<32
}

// digitPairs holds 00 to 99 as two digits each.
var digitPairs = func() (pairs [128]uint16) {
	for v := range uint16(100) {
		pairs[v] = v/10 | v%10<<8
	}
	return pairs
}()

// toTheEnd[n-1] is the factor that moves a word's first n bytes to its end.
var toTheEnd = [8]uint64{1 << 56, 1 << 48, 1 << 40, 1 << 32, 1 << 24, 1 << 16, 1 << 8, 1}

// alignRight moves the n bytes, 1 to 16, that start two words to their end, with zeros before them.
func alignRight(first, second uint64, n int) (head, tail uint64) {
	factor := toTheEnd[(n-1)&7]
	tail, head = bits.Mul64(first, factor)
	tail += second * factor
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
