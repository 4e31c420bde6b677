// Package jsonl reads and writes JSON Lines: an object on each line, whose
// members are a record's fields. Package codec finds the lines. Numbers are
// handled as text, so they never pass through a float.
package jsonl

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// deepest bounds the nesting of a line.
const deepest = 200

// scanner reads one line. After a fault it stands at the end, so every loop stops.
type scanner struct {
	line  string
	at    int
	depth int
	fault string
	arena batch.Arena
}

func (s *scanner) start(line string) { s.line, s.at, s.depth, s.fault = line, 0, 0, "" }

func (s *scanner) fail(why string) {
	if s.at = len(s.line); s.fault == "" {
		s.fault = why
	}
}

func (s *scanner) expected(what string) {
	if s.at < len(s.line) {
		s.fail(fmt.Sprintf("not valid JSON: expected %s at byte %d of the line, and found %.20q", what, s.at+1, s.line[s.at:]))
	}
	s.fail("not valid JSON: the line ends where " + what + " should be; each record must be on one line")
}

// peek returns the next byte that is not white space, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.line); s.at++ {
		if c := s.line[s.at]; c > ' ' || c != ' ' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// startsObject checks that the line holds an object, and reports whether it holds anything.
func (s *scanner) startsObject() bool {
	if c := s.peek(); c == '[' {
		s.fail("the line starts a JSON array; JSON Lines has one object on each line")
	} else if c != '{' && s.at < len(s.line) {
		s.expected("an object")
	}
	return s.at < len(s.line)
}

func (s *scanner) end() {
	if s.peek(); s.at < len(s.line) {
		s.expected("the end of the line")
	}
}

// enter takes the bracket in hand, and reports whether anything comes before the one that closes it.
func (s *scanner) enter(closing byte) bool {
	if s.at, s.depth = s.at+1, s.depth+1; s.depth > deepest {
		s.fail(fmt.Sprintf("the line is nested more than %d deep", deepest))
	} else if s.peek() == closing {
		return s.more(closing)
	}
	return s.fault == ""
}

// more takes the comma before another member, or the closing bracket.
func (s *scanner) more(closing byte) bool {
	switch s.peek() {
	case ',':
		s.at++
		return true
	case closing:
		s.at, s.depth = s.at+1, s.depth-1
	default:
		s.expected("a comma or " + string(closing))
	}
	return false
}

// key takes a member's name and colon.
func (s *scanner) key() string {
	if s.peek() != '"' {
		s.expected("a name in double quotes")
		return ""
	}
	name := s.quoted()
	if s.peek() != ':' {
		s.expected("a colon")
		return ""
	}
	s.at++
	return name
}

// plainPrefix returns how many bytes of text need no escape.
func plainPrefix(text string) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	at := 0
	for ; at+8 <= len(text); at += 8 {
		w := raw.Word(text, at)
		if found := ((w - ones*' ') | (w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones)) &^ w & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

// quoted takes the string in hand.
func (s *scanner) quoted() string {
	var text []byte
	for s.at++; s.fault == ""; {
		plain := s.line[s.at:][:plainPrefix(s.line[s.at:])]
		switch s.at += len(plain); {
		case s.at == len(s.line) || s.line[s.at] < ' ':
			s.expected("a closing quote")
		case s.line[s.at] == '\\':
			if text == nil {
				text = s.arena.Room(len(plain) + len(s.line) - s.at)
			}
			text = utf8.AppendRune(append(text, plain...), s.escape())
		case text == nil:
			s.at++
			return plain
		default:
			s.at++
			return s.arena.Keep(append(text, plain...))
		}
	}
	return ""
}

func (s *scanner) escape() rune {
	if rest := s.line[s.at+1:]; rest != "" {
		if i := strings.IndexByte(`"\/bfnrt`, rest[0]); i >= 0 {
			s.at += 2
			return rune("\"\\/\b\f\n\r\t"[i])
		}
	}
	r, size := codeUnit(s.line[s.at:]), len(`\u0000`)
	if utf16.IsSurrogate(r) {
		if r, size = utf16.DecodeRune(r, codeUnit(s.line[s.at+size:])), 2*size; r == utf8.RuneError {
			r = -1
		}
	}
	if r < 0 {
		s.expected("an escape of a whole character")
		return 0
	}
	s.at += size
	return r
}

// codeUnit reads \u and four digits, or returns -1.
func codeUnit(text string) rune {
	if len(text) >= 6 && text[:2] == `\u` {
		if unit, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}

func (s *scanner) digits() {
	line, at := s.line, s.at
	for at < len(line) && line[at]-'0' <= 9 {
		at++
	}
	if at == s.at {
		s.expected("a digit")
		return
	}
	s.at = at
}

func (s *scanner) takes(a, b byte) bool {
	found := s.at < len(s.line) && (s.line[s.at] == a || s.line[s.at] == b)
	if found {
		s.at++
	}
	return found
}

func (s *scanner) word(word string) {
	if !strings.HasPrefix(s.line[s.at:], word) {
		s.expected("a value")
		return
	}
	s.at += len(word)
}

// value takes any value, and returns it as it is written.
func (s *scanner) value() string {
	c := s.peek()
	start := s.at
	switch {
	case c == '-' || c-'0' <= 9:
		if s.takes('-', '-'); !s.takes('0', '0') {
			s.digits()
		}
		if s.takes('.', '.') {
			s.digits()
		}
		if s.takes('e', 'E') {
			s.takes('+', '-')
			s.digits()
		}
	case c == '"':
		s.quoted()
	case c == '{':
		for more := s.enter('}'); more; more = s.more('}') {
			s.key()
			s.value()
		}
	case c == '[':
		for more := s.enter(']'); more; more = s.more(']') {
			s.value()
		}
	case c == 't':
		s.word("true")
	case c == 'f':
		s.word("false")
	default:
		s.word("null")
	}
	return s.line[start:s.at]
}
