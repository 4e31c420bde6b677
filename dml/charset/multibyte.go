package charset

import (
	"unicode/utf16"
	"unicode/utf8"
)

func (s *Set) unitAt(src string, at int) rune {
	if s.family == utf16Big {
		return rune(src[at])<<8 | rune(src[at+1])
	}
	return rune(src[at+1])<<8 | rune(src[at])
}

func (s *Set) appendUnit(dst []byte, unit rune) []byte {
	if s.family == utf16Big {
		return append(dst, byte(unit>>8), byte(unit))
	}
	return append(dst, byte(unit), byte(unit>>8))
}

func (s *Set) decodeUTF16(dst []byte, src string) ([]byte, int) {
	for at := 0; at < len(src); at += 2 {
		if at+2 > len(src) {
			return dst, at
		}
		r := s.unitAt(src, at)
		if utf16.IsSurrogate(r) {
			if at+4 > len(src) {
				return dst, at
			}
			if r = utf16.DecodeRune(r, s.unitAt(src, at+2)); r == utf8.RuneError {
				return dst, at
			}
			at += 2
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst, -1
}

func (s *Set) encodeUTF16(dst []byte, src string) ([]byte, int) {
	for at, r := range src {
		if malformed(src, at, r) {
			return dst, at
		}
		if utf16.RuneLen(r) == 2 {
			var first rune
			first, r = utf16.EncodeRune(r)
			dst = s.appendUnit(dst, first)
		}
		dst = s.appendUnit(dst, r)
	}
	return dst, -1
}

// decodeJapanese goes a character at a time, because the library replaces a
// bad one without saying where it was.
func (s *Set) decodeJapanese(dst []byte, src string) ([]byte, int) {
	decoder := s.library.NewDecoder()
	var in, out [16]byte
	for at := 0; at < len(src); {
		if src[at] < utf8.RuneSelf {
			dst = append(dst, src[at])
			at++
			continue
		}
		size := copy(in[:s.step(src[at])], src[at:])
		n, _, err := decoder.Transform(out[:], in[:size], true)
		if r, _ := utf8.DecodeRune(out[:n]); err != nil || r == utf8.RuneError {
			return dst, at
		}
		dst = append(dst, out[:n]...)
		at += size
	}
	return dst, -1
}

func (s *Set) encodeJapanese(dst []byte, src string) ([]byte, int) {
	encoder := s.library.NewEncoder()
	var in, out [16]byte
	for at, r := range src {
		if r < utf8.RuneSelf {
			dst = append(dst, byte(r))
			continue
		}
		n, _, err := encoder.Transform(out[:], utf8.AppendRune(in[:0], r), true)
		if err != nil {
			return dst, at
		}
		dst = append(dst, out[:n]...)
	}
	return dst, -1
}
