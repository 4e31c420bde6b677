package builtin

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/xfr/vm"
)

// likePattern is the segments of a pattern between its `%` signs. A segment
// has a fixed number of characters, so the leftmost place for each is the best
// one and matching never goes back to an earlier segment.
type likePattern []likeSegment

type likeSegment struct {
	// literals are separated by one `_` each.
	literals []string
	chars    int64
}

func compileLike(pattern, escape string) (likePattern, error) {
	if countChars(escape) > 1 {
		return nil, fmt.Errorf("the escape must be one character, not %s", quote(escape))
	}
	var (
		segments likePattern
		segment  likeSegment
		literal  []rune
		escaped  bool
	)
	endLiteral := func() {
		segment.literals, segment.chars = append(segment.literals, string(literal)), segment.chars+int64(len(literal))
		literal = nil
	}
	for _, char := range pattern {
		switch {
		case escaped:
			literal, escaped = append(literal, char), false
		case string(char) == escape:
			escaped = true
		case char == '_':
			endLiteral()
			segment.chars++
		case char == '%':
			endLiteral()
			segments, segment = append(segments, segment), likeSegment{}
		default:
			literal = append(literal, char)
		}
	}
	if escaped {
		return nil, errors.New("the pattern ends with its escape character")
	}
	endLiteral()
	return append(segments, segment), nil
}

func (p likePattern) matches(s string) bool {
	s, ok := p[0].cutPrefix(s)
	if !ok || len(p) == 1 {
		return ok && s == ""
	}
	for i := 1; i < len(p)-1; i++ {
		if s, ok = p[i].cutThrough(s); !ok {
			return false
		}
	}
	last := &p[len(p)-1]
	if len(last.literals) == 1 {
		return strings.HasSuffix(s, last.literals[0])
	}
	_, ok = last.cutPrefix(lastChars(s, last.chars))
	return ok
}

// cutPrefix matches the segment at the start of s and returns what follows.
func (g *likeSegment) cutPrefix(s string) (rest string, ok bool) {
	for i, literal := range g.literals {
		if i > 0 {
			if s == "" {
				return "", false
			}
			s = s[nextChar(s, 0):]
		}
		if s, ok = strings.CutPrefix(s, literal); !ok {
			return "", false
		}
	}
	return s, true
}

// cutThrough returns what follows the first match of the segment in s.
func (g *likeSegment) cutThrough(s string) (string, bool) {
	for int64(len(s)) >= g.chars {
		at := strings.Index(s, g.literals[0])
		if at < 0 {
			break
		}
		if rest, ok := g.cutPrefix(s[at:]); ok {
			return rest, true
		}
		s = s[nextChar(s, at):]
	}
	return "", false
}

func bindLike(args []Arg) (*dml.Type, func() vm.Kernel, error) {
	escape, ok := constantText(args[2])
	if !ok {
		return nil, nil, errors.New("the escape character must be a constant")
	}
	prepare := func(pattern string) (likePattern, error) { return compileLike(pattern, escape) }
	return compiled(dml.Int64, 1, prepare, func(r *row, p likePattern) int64 { return truth(p.matches(r.text(0))) })(args)
}
