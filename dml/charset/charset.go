// Package charset converts between UTF-8, in which Weir holds all text, and
// the character sets of files. Nothing is ever replaced or guessed: a byte or
// character with no counterpart is reported by its position.
package charset

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

type family uint8

const (
	utf8Family family = iota
	extendedASCII
	ebcdicFamily
	utf16Little
	utf16Big
	shiftJIS
	eucJP
)

// Set is a character set. There is one of each, so they compare by pointer.
type Set struct {
	name    string
	aliases string // separated by blanks
	family  family
	table   func() *Table     // of a single-byte set
	library encoding.Encoding // of a Japanese set
}

// Name returns a name that Find accepts.
func (s *Set) Name() string { return s.name }

// ASCIIBased reports whether every byte under 0x80 means its ASCII character.
// That is not so in Shift JIS, where one may be the second half of a character.
func (s *Set) ASCIIBased() bool {
	return s.family == utf8Family || s.family == extendedASCII || s.family == eucJP
}

// IsEBCDIC reports whether the set is one of the EBCDIC code pages.
func (s *Set) IsEBCDIC() bool { return s.family == ebcdicFamily }

// Unit returns the bytes of the shortest character.
func (s *Set) Unit() int {
	if s.family == utf16Little || s.family == utf16Big {
		return 2
	}
	return 1
}

// Table returns the table of a single-byte set, or nil.
func (s *Set) Table() *Table {
	if s.table == nil {
		return nil
	}
	return s.table()
}

// Decode appends src as UTF-8. It stops at the first byte that is not valid
// and returns its offset, or -1 if there is none.
func (s *Set) Decode(dst []byte, src string) (out []byte, bad int) {
	switch s.family {
	case utf8Family:
		return copyUTF8(dst, src)
	case utf16Little, utf16Big:
		return s.decodeUTF16(dst, src)
	case shiftJIS, eucJP:
		return s.decodeJapanese(dst, src)
	}
	return s.table().decode(dst, src)
}

// Encode appends the UTF-8 text src in this set. It stops at the first
// character that the set lacks and returns its offset, or -1 if there is none.
func (s *Set) Encode(dst []byte, src string) (out []byte, bad int) {
	switch s.family {
	case utf8Family:
		return copyUTF8(dst, src)
	case utf16Little, utf16Big:
		return s.encodeUTF16(dst, src)
	case shiftJIS, eucJP:
		return s.encodeJapanese(dst, src)
	}
	return s.table().encode(dst, src)
}

// Index returns the offset of the first sought in src that starts a character,
// or -1. Both are in this set.
func (s *Set) Index(src, sought string) int {
	for at := 0; ; {
		found := strings.Index(src[at:], sought)
		if found < 0 {
			return -1
		}
		found += at
		if s.family == utf8Family || s.table != nil {
			return found
		}
		for at < found {
			at += s.step(src[at])
		}
		if at == found {
			return found
		}
		at = min(at, len(src))
	}
}

// step returns the bytes of the character, or UTF-16 unit, that starts with b.
func (s *Set) step(b byte) int {
	switch {
	case s.family == eucJP && b == 0x8F:
		return 3
	case s.family == eucJP && (b == 0x8E || b >= 0xA1):
		return 2
	case s.family == shiftJIS && (b >= 0x81 && b <= 0x9F || b >= 0xE0):
		return 2
	}
	return s.Unit()
}

func copyUTF8(dst []byte, src string) ([]byte, int) {
	if !utf8.ValidString(src) {
		for at, r := range src {
			if malformed(src, at, r) {
				return append(dst, src[:at]...), at
			}
		}
	}
	return append(dst, src...), -1
}

// malformed reports whether ranging over src gave r for want of a valid character.
func malformed(src string, at int, r rune) bool {
	return r == utf8.RuneError && !strings.HasPrefix(src[at:], string(utf8.RuneError))
}
