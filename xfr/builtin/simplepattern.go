package builtin

import (
	"math"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// simplePattern is a regular expression that can be matched with byte loops:
// a sequence of literals and repeated classes, perhaps anchored, in which no
// repeat could take a byte that a later step needs. It never has to back up.
type simplePattern struct {
	steps          []step
	atStart, atEnd bool
	// prefix is text that every match begins with.
	prefix string
	// linear is set if a search reads each byte a bounded number of times.
	linear bool
}

// step takes min to max characters of a set, or notes where a group starts or ends.
type step struct {
	set      [256]bool
	min, max int
	// wide is set if the set holds every character outside ASCII.
	wide bool
	// slot, if not 0, is the place in a match that gets the current offset.
	slot int
}

const (
	unbounded = math.MaxInt
	maxSteps  = 64
	// shortText is the longest text in which a search may take quadratic time.
	shortText = 256
)

// simplify returns nil if a pattern is not simple.
func simplify(text string) *simplePattern {
	tree, err := syntax.Parse(text, syntax.Perl)
	p := new(simplePattern)
	if err != nil || !p.add(tree) {
		return nil
	}
	p.linear = true
	for i, s := range p.steps {
		if s.min == s.max {
			continue
		}
		for _, next := range p.steps[i+1:] {
			if s.overlaps(&next) {
				return nil
			}
			if next.min > 0 {
				break
			}
		}
		p.linear = p.linear && (p.atStart || s.max != unbounded || i == len(p.steps)-1 && !p.atEnd)
	}
	return p
}

func (s *step) overlaps(other *step) bool {
	for b, member := range s.set {
		if member && other.set[b] {
			return true
		}
	}
	return false
}

func (p *simplePattern) add(re *syntax.Regexp) bool {
	if p.atEnd || len(p.steps) > maxSteps {
		return false
	}
	switch re.Op {
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if !p.add(sub) {
				return false
			}
		}
		return true
	case syntax.OpBeginText:
		p.atStart = true
		return len(p.steps) == 0
	case syntax.OpEndText:
		p.atEnd = true
		return true
	case syntax.OpCapture:
		p.steps = append(p.steps, step{slot: 2 * re.Cap})
		ok := p.add(re.Sub[0])
		p.steps = append(p.steps, step{slot: 2*re.Cap + 1})
		return ok
	case syntax.OpLiteral:
		literal := string(re.Rune)
		if len(p.steps) == 0 {
			p.prefix = literal
		}
		for i := range min(len(literal), maxSteps+1) {
			s := step{min: 1, max: 1}
			s.set[literal[i]] = true
			p.steps = append(p.steps, s)
		}
		return re.Flags&syntax.FoldCase == 0 && len(literal) <= maxSteps && !strings.ContainsRune(literal, utf8.RuneError)
	case syntax.OpStar:
		return p.addRepeat(re, 0, unbounded)
	case syntax.OpPlus:
		return p.addRepeat(re, 1, unbounded)
	case syntax.OpQuest:
		return p.addRepeat(re, 0, 1)
	case syntax.OpRepeat:
		if re.Max < 0 {
			return p.addRepeat(re, re.Min, unbounded)
		}
		return p.addRepeat(re, re.Min, re.Max)
	}
	return p.addClass(re, 1, 1)
}

func (p *simplePattern) addRepeat(re *syntax.Regexp, least, most int) bool {
	return re.Flags&syntax.NonGreedy == 0 && p.addClass(re.Sub[0], least, most)
}

// addClass takes a set of characters that holds all of those outside ASCII, or none.
func (p *simplePattern) addClass(re *syntax.Regexp, least, most int) bool {
	var ranges []rune
	switch {
	case re.Op == syntax.OpCharClass:
		ranges = re.Rune
	case re.Op == syntax.OpAnyChar:
		ranges = []rune{0, unicode.MaxRune}
	case re.Op == syntax.OpAnyCharNotNL:
		ranges = []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
	case re.Op == syntax.OpLiteral && len(re.Rune) == 1 && re.Flags&syntax.FoldCase == 0:
		ranges = []rune{re.Rune[0], re.Rune[0]}
	default:
		return false
	}
	s := step{min: least, max: most}
	for ; len(ranges) > 0; ranges = ranges[2:] {
		low, high := ranges[0], ranges[1]
		if s.wide = low <= utf8.RuneSelf && high == unicode.MaxRune; !s.wide && high >= utf8.RuneSelf {
			return false
		}
		for b := low; b <= min(high, 0xFF); b++ {
			s.set[b] = true
		}
	}
	p.steps = append(p.steps, s)
	return true
}

func (p *simplePattern) suits(s string) bool { return p.linear || len(s) <= shortText }

// appendMatches finds the matches that package regexp would, and appends width offsets for each.
func (p *simplePattern) appendMatches(spans []int, s string, limit, width int) []int {
	lastEnd := -1
	for at := 0; limit != 0; {
		if !p.atStart {
			if at = p.nextStart(s, at); at < 0 {
				break
			}
		}
		n := len(spans)
		for range width {
			spans = append(spans, at)
		}
		end := p.matchAt(s, at, spans[n:])
		if end < 0 || end == lastEnd {
			spans = spans[:n]
		} else {
			spans[n+1], lastEnd = end, end
			limit--
		}
		if p.atStart || at == len(s) {
			break
		}
		at = max(end, nextChar(s, at))
	}
	return spans
}

// nextStart returns the first offset from at where a match could start, or -1.
func (p *simplePattern) nextStart(s string, at int) int {
	if p.prefix != "" {
		if found := strings.Index(s[at:], p.prefix); found >= 0 {
			return at + found
		}
		return -1
	}
	for i := range p.steps {
		first := &p.steps[i]
		if first.slot != 0 {
			continue
		}
		if first.min == 0 {
			break
		}
		for ; at < len(s); at++ {
			if first.set[s[at]] {
				return at
			}
		}
		return -1
	}
	return at
}

// matchAt returns the end of the match that starts at an offset, or -1.
func (p *simplePattern) matchAt(s string, at int, match []int) int {
	for i := range p.steps {
		step, taken := &p.steps[i], 0
		for ; taken < step.max && at < len(s) && step.set[s[at]]; taken++ {
			if step.wide {
				at = nextChar(s, at)
			} else {
				at++
			}
		}
		if taken < step.min {
			return -1
		}
		if step.slot != 0 && step.slot < len(match) {
			match[step.slot] = at
		}
	}
	if p.atEnd && at < len(s) {
		return -1
	}
	return at
}
