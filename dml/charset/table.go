package charset

import (
	"slices"
	"unicode/utf8"
)

// Table maps the bytes of a single-byte set to characters and back.
type Table struct {
	// Runes holds each byte's character, or utf8.RuneError if it has none.
	Runes [256]rune
	// ToASCII holds each byte's character if that is ASCII, and otherwise 0x80.
	ToASCII [256]byte
	// FromASCII holds the byte for each ASCII character. Its upper half is unused.
	FromASCII [256]byte
	// Total is set when every byte is valid.
	Total bool

	beyondASCII map[rune]byte
}

func newTable(runeOf func(b byte) rune) *Table {
	t := &Table{Total: true, beyondASCII: map[rune]byte{}}
	for i := range t.Runes {
		b := byte(i)
		r := runeOf(b)
		t.Runes[b], t.ToASCII[b] = r, byte(min(r, utf8.RuneSelf))
		switch {
		case r == utf8.RuneError:
			t.Total = false
		case r < utf8.RuneSelf:
			t.FromASCII[r] = b
		default:
			t.beyondASCII[r] = b
		}
	}
	return t
}

func (t *Table) decode(dst []byte, src string) ([]byte, int) {
	dst = slices.Grow(dst, len(src))
	out := dst[len(dst):][:len(src)]
	var seen byte
	for i := range out {
		c := t.ToASCII[src[i]]
		out[i] = c
		seen |= c
	}
	if seen < utf8.RuneSelf {
		return dst[:len(dst)+len(src)], -1
	}
	for at := range len(src) {
		r := t.Runes[src[at]]
		if r == utf8.RuneError {
			return dst, at
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst, -1
}

func (t *Table) encode(dst []byte, src string) ([]byte, int) {
	for at, r := range src {
		if r < utf8.RuneSelf {
			dst = append(dst, t.FromASCII[r])
		} else if b, ok := t.beyondASCII[r]; ok {
			dst = append(dst, b)
		} else {
			return dst, at
		}
	}
	return dst, -1
}
