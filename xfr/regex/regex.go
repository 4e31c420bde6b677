// Package regex finds the matches that package regexp would, several times
// faster and without allocating.
//
// A search makes two passes. The first runs a DFA, built as texts need it, to
// the end of the match, and notes each transition that it takes. The second
// goes back along those transitions, following the thread that won, to find
// where the match and its groups began. What would take too much memory is left
// to package regexp.
package regex

import (
	"math/bits"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// Past these sizes, package regexp does the work.
const (
	maxInstructions = 2000
	maxGroups       = 31 // a link has a bit for each end of each, and of the match
	maxText         = 1 << 20
)

// Pattern is a regular expression, for one goroutine.
type Pattern struct {
	general *regexp.Regexp
	dfa     *dfa // or nil
	// Width is the number of offsets in a match: two for the whole, and two for each group if they are wanted.
	Width int
	// trail holds the transition taken at each offset, or 0 inside a character.
	trail []uint32
}

// Compile takes the syntax of package regexp.
func Compile(text string, groups bool) (*Pattern, error) {
	general, err := regexp.Compile(text)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	p := &Pattern{general: general, Width: 2}
	if groups {
		p.Width += 2 * general.NumSubexp()
	}
	if len(program.Inst) <= maxInstructions && p.Width <= 2+2*maxGroups {
		p.dfa = newDFA(program, p.Width)
	}
	return p, nil
}

// AppendMatches appends Width offsets for each of up to limit matches, or of
// all if it is negative. A group that took no part has -1 for both of its own.
func (p *Pattern) AppendMatches(spans []int, s string, limit int) []int {
	if p.dfa != nil && len(s) <= maxText {
		if found, ok := p.appendByDFA(spans, s, limit); ok {
			return found
		}
	}
	for _, match := range p.general.FindAllStringSubmatchIndex(s, limit) {
		spans = append(spans, match[:p.Width]...)
	}
	return spans
}

// appendByDFA reports false if the DFA has no room for a state that the text needs.
func (p *Pattern) appendByDFA(spans []int, s string, limit int) ([]int, bool) {
	p.trail = slices.Grow(p.trail[:0], len(s)+1)[:len(s)+1]
	for from, lastEnd := 0, -1; limit != 0 && from <= len(s); {
		end, ok := p.findEnd(s, from)
		if end < 0 {
			return spans, ok
		}
		if end != lastEnd { // an empty match cannot touch the one before
			spans = p.appendOffsets(spans, end)
			limit--
		}
		if lastEnd = end; end > from {
			from = end
		} else {
			_, size := utf8.DecodeRuneInString(s[from:])
			from += max(size, 1)
		}
	}
	return spans, true
}

// findEnd returns the end of the first match from an offset on, or -1, and leaves the trail to it.
func (p *Pattern) findEnd(s string, at int) (end int, ok bool) {
	d := p.dfa
	end = -1
	for state := d.starts[edgeClass]; state != dead; {
		if state < d.firstBusy {
			if at = d.skip(s, at); at < 0 {
				break
			}
			state = d.start(s, at)
		}
		var stuck bool
		if state, at, end, stuck = d.run(s, p.trail, state, at, end); !stuck {
			continue
		}
		class, size := d.classAt(s, at)
		transition := state + class
		if d.table[transition] == unknown && !d.build(state, class) {
			return -1, false
		}
		if p.trail[at] = transition; d.table[transition]&matched != 0 {
			end = at
		}
		if size > 1 {
			clear(p.trail[at+1 : at+size])
		}
		state, at = d.table[transition]>>1, at+size
	}
	return end, true
}

// run takes transitions until no match is under way. It is stuck at the end
// of the text, a character outside ASCII or a transition that is not yet known.
func (d *dfa) run(s string, trail []uint32, state uint32, at, end int) (_ uint32, _, _ int, stuck bool) {
	table, classes, firstBusy := d.table, &d.byteClasses, d.firstBusy
	for trail = trail[:len(s)]; uint(at) < uint(len(s)); at++ {
		transition := state + uint32(classes[s[at]])
		next := table[transition]
		if next == unknown {
			break
		}
		trail[at] = transition
		if next&matched != 0 {
			end = at
		}
		if state = next >> 1; state < firstBusy {
			return state, at + 1, end, false
		}
	}
	return state, at, end, true
}

// appendOffsets follows the trail back from the end of a match.
func (p *Pattern) appendOffsets(spans []int, end int) []int {
	first := len(spans)
	for range p.Width {
		spans = append(spans, -1)
	}
	match, trail, links, firstLinks := spans[first:], p.trail, p.dfa.links, p.dfa.firstLinks
	match[1] = end
	var filled uint64 // a group that repeats keeps its last offsets
	for at, thread := end, winner; filled&1 == 0; at-- {
		if trail[at] == 0 {
			continue
		}
		link := links[firstLinks[trail[at]]+thread]
		for slots := link.slots &^ filled; slots != 0; slots &= slots - 1 {
			match[bits.TrailingZeros64(slots)] = at
		}
		thread, filled = link.parent, filled|link.slots
	}
	return spans
}
