package regex

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// opening describes the first few bytes of every match, so that a search can
// pass over most of a text without the DFA, each of whose steps waits for the last.
type opening struct {
	// literal is text that every match starts with.
	literal string
	// Bit i of barred[b] is set if no match has byte b at offset i, which is below size.
	barred [256]uint8
	size   int
}

func (d *dfa) findOpening() (o opening) {
	if d.anchored {
		return o
	}
	o.literal, _ = d.program.Prefix()
	// Past a character outside ASCII, offsets are not known.
	for threads, wide := []int32{int32(d.program.Start)}, false; o.size < 8 && !wide; o.size++ {
		var next []int32
		taken := make([]bool, len(d.samples))
		for class := edgeClass + 1; class < len(d.samples); class++ {
			// Taking every assertion to hold can only let more through.
			c := d.advance(threads, d.samples[class], ^syntax.EmptyOp(0))
			if c.won {
				return o
			}
			taken[class], next = len(c.threads) > 0, append(next, c.threads...)
		}
		for i, char := range d.bounds {
			wide = wide || char >= utf8.RuneSelf && taken[d.rangeClasses[i]]
		}
		taken[wideClass] = wide
		for b, class := range d.byteClasses {
			if !taken[class] {
				o.barred[b] |= 1 << o.size
			}
		}
		slices.Sort(next)
		threads = slices.Compact(next)
	}
	return o
}

// skip returns the first offset from at where a match could start, or -1.
func (o *opening) skip(s string, at int) int {
	switch {
	case o.size == 0:
		return at
	case len(o.literal) > 2:
		if found := strings.Index(s[at:], o.literal); found >= 0 {
			return at + found
		}
		return -1
	}
	// Bit i of failed is clear if the last i+1 bytes could start a match. A
	// verdict moves on into the bits above size, so four can be read at once.
	failed, last, barred := ^uint(0), uint(1)<<(o.size-1), &o.barred
	for lastFour := 15 * last; at <= len(s)-4; at += 4 {
		four := s[at : at+4]
		next := failed<<4 | (uint(barred[four[0]])<<3 | uint(barred[four[1]])<<2 | uint(barred[four[2]])<<1 | uint(barred[four[3]]))
		if next&lastFour != lastFour {
			break
		}
		failed = next
	}
	for ; uint(at) < uint(len(s)); at++ {
		if failed = failed<<1 | uint(barred[s[at]]); failed&last == 0 {
			return at + 1 - o.size
		}
	}
	return -1
}
