package regex

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// edge stands for the character before a text and the one after it.
const edge rune = -1

const (
	// wideClass is the class of the bytes outside ASCII. Its transitions stay unknown, so that the character gets decoded.
	wideClass = iota
	edgeClass
)

// alphabet groups the characters that a program cannot tell apart.
type alphabet struct {
	byteClasses [256]uint16
	// Range i starts at bounds[i] and has the class rangeClasses[i].
	bounds       []rune
	rangeClasses []uint16
	// samples holds one character of each class.
	samples []rune
	// asserts is set if the program looks at the characters around an offset.
	asserts bool
}

func newAlphabet(program *syntax.Prog) alphabet {
	a := alphabet{bounds: boundsOf(program), samples: []rune{wideClass: utf8.RuneError, edgeClass: edge}}
	a.asserts = slices.ContainsFunc(program.Inst, func(in syntax.Inst) bool { return in.Op == syntax.InstEmptyWidth })
	classes := map[string]uint16{}
	for _, char := range a.bounds {
		takers := []rune{a.context(char) + 1}
		for pc := range program.Inst {
			if takes(&program.Inst[pc], char) {
				takers = append(takers, rune(pc))
			}
		}
		class, ok := classes[string(takers)]
		if !ok {
			class = uint16(len(a.samples))
			classes[string(takers)], a.samples = class, append(a.samples, char)
		}
		a.rangeClasses = append(a.rangeClasses, class)
	}
	for b := range utf8.RuneSelf {
		a.byteClasses[b] = a.classOf(rune(b))
	}
	return a
}

// boundsOf lists the characters that a program may treat differently from the one before.
func boundsOf(program *syntax.Prog) []rune {
	bounds := []rune{0, '\n', '\n' + 1, '0', '9' + 1, 'A', 'Z' + 1, '_', '_' + 1, 'a', 'z' + 1, utf8.RuneSelf}
	for _, in := range program.Inst {
		if len(in.Rune) != 1 {
			for pair := range slices.Chunk(in.Rune, 2) {
				bounds = append(bounds, pair[0], pair[1]+1)
			}
			continue
		}
		// A lone character may stand for all its cases.
		for char := unicode.SimpleFold(in.Rune[0]); ; char = unicode.SimpleFold(char) {
			if bounds = append(bounds, char, char+1); char == in.Rune[0] {
				break
			}
		}
	}
	slices.Sort(bounds)
	return slices.Compact(bounds)
}

func takes(in *syntax.Inst, char rune) bool { return char != edge && in.MatchRune(char) }

// context returns one character for all those that assertions treat alike.
func (a *alphabet) context(char rune) rune {
	switch {
	case !a.asserts:
		return edge
	case char == edge || char == '\n':
		return char
	case syntax.IsWordChar(char):
		return 'a'
	}
	return ' '
}

func (a *alphabet) classOf(char rune) uint16 {
	i, exact := slices.BinarySearch(a.bounds, char)
	if !exact {
		i--
	}
	return a.rangeClasses[i]
}

// classAt returns the class and size of the character at an offset.
func (a *alphabet) classAt(s string, at int) (class uint32, size int) {
	if at == len(s) {
		return edgeClass, 0
	}
	char, size := utf8.DecodeRuneInString(s[at:])
	return uint32(a.classOf(char)), size
}
