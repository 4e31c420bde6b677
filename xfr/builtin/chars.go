package builtin

import (
	"unicode/utf8"

	"github.com/weir/weir/dml/raw"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

func isASCII(s string) bool {
	var bits uint64
	switch {
	case len(s) >= 8:
		bits = raw.Word(s, 0) | raw.Word(s, len(s)-8)
		for at := 8; at < len(s)-8; at += 8 {
			bits |= raw.Word(s, at)
		}
	case raw.CanLoad(s, 8):
		bits = raw.Word(s, 0) << ((64 - 8*uint(len(s))) & 63)
	default:
		for i := range len(s) {
			bits |= uint64(s[i])
		}
	}
	return bits&highBits == 0
}

// countChars returns the number of characters in s.
func countChars(s string) int64 {
	if isASCII(s) {
		return int64(len(s))
	}
	return int64(utf8.RuneCountInString(s))
}

// clamp limits n to the range 0 to limit.
func clamp(n int64, limit int) int { return int(max(0, min(n, int64(limit)))) }

// offsetOf returns the number of bytes in the first n characters of s.
func offsetOf(s string, n int64) int {
	count := clamp(n, len(s))
	if count == len(s) || isASCII(s[:count]) {
		return count
	}
	at := 0
	for ; count > 0 && at < len(s); count-- {
		at = nextChar(s, at)
	}
	return at
}

// nextChar returns the offset after the character that starts at s[at].
func nextChar(s string, at int) int {
	for at++; at < len(s) && !utf8.RuneStart(s[at]); {
		at++
	}
	return at
}

// lastChars returns the last n characters of s.
func lastChars(s string, n int64) string {
	at := len(s) - clamp(n, len(s))
	if at == 0 || isASCII(s[at:]) {
		return s[at:]
	}
	for at = len(s); n > 0 && at > 0; {
		if at--; utf8.RuneStart(s[at]) {
			n--
		}
	}
	return s[at:]
}

func trimLeft(s string) string {
	for len(s) > 0 && s[0] == ' ' {
		s = s[1:]
	}
	return s
}

func trimRight(s string) string {
	for len(s) >= 8 && raw.Word(s, len(s)-8) == ' '*lowBits {
		s = s[:len(s)-8]
	}
	for len(s) > 0 && s[len(s)-1] == ' ' {
		s = s[:len(s)-1]
	}
	return s
}

func isDigit(b byte) bool { return b-'0' < 10 }

// countDigits returns the number of digits at the start of s.
func countDigits(s string) int {
	n := 0
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return n
}

// appendRepeat appends n copies of s.
func appendRepeat(dst []byte, s string, n int64) []byte {
	if n <= 0 {
		return dst
	}
	start, size := len(dst), len(s)*int(n)
	for dst = append(dst, s...); len(dst)-start < size; {
		dst = append(dst, dst[start:min(len(dst), 2*start+size-len(dst))]...)
	}
	return dst
}

// charSet is a set of characters.
type charSet struct {
	ascii [utf8.RuneSelf]bool
	other map[rune]bool
}

func newCharSet(members string) (*charSet, error) {
	set := &charSet{other: map[rune]bool{}}
	for _, c := range members {
		if c < utf8.RuneSelf {
			set.ascii[c] = true
		} else {
			set.other[c] = true
		}
	}
	return set, nil
}

func (set *charSet) has(c rune) bool {
	if uint32(c) < utf8.RuneSelf {
		return set.ascii[c]
	}
	return set.other[c]
}
