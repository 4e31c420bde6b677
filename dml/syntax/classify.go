package syntax

import (
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/weir/weir/dml/diag"
)

// The limits on source text. They are checked on the tokens, since the parser
// and every later pass recurse.
const (
	// MaxSource bounds the bytes in one text.
	MaxSource = 16 << 20
	// MaxNesting bounds the brackets, blocks and records that are open at once.
	MaxNesting = 200
	// MaxChain bounds the operators, brackets and branches in one statement,
	// counting those of the statements around it.
	MaxChain = 10000
)

// IsKeyword reports whether a word cannot be a name.
func IsKeyword(word string) bool {
	switch word {
	case "and", "begin", "case", "constant", "else", "end", "for", "if", "let", "member", "not", "NULL", "or",
		"record", "switch", "union", "while":
		return true
	}
	return false
}

// isSizedType reports whether a word is a type when ( follows it. Elsewhere it is a name.
func isSizedType(word string) bool {
	switch word {
	case "string", "varstring", "void", "decimal", "integer", "real", "date", "datetime":
		return true
	}
	return false
}

func isPlainType(word string) bool {
	switch word {
	case "char", "short", "int", "long", "float", "double":
		return true
	}
	return false
}

// isCommonPrefix lists the prefixes that are known as such even before a name.
func isCommonPrefix(word string) bool {
	switch word {
	case "ascii", "ebcdic", "utf8", "unicode", "big", "little", "endian", "signed", "unsigned", "packed", "zoned", "ieee", "ibm":
		return true
	}
	return false
}

// stream is a list of tokens that can be looked past at both ends.
type stream []lexer.Token

func (s stream) at(i int) lexer.Token {
	if i < 0 || i >= len(s) {
		return lexer.Token{Type: lexer.EOF}
	}
	return s[i]
}

// classify settles what a word or a ( is from its neighbours, so that the
// grammar never has to go back. It works from the end, since what follows decides.
func (s stream) classify() {
	for i := len(s) - 1; i >= 0; i-- {
		switch {
		case s[i].Type == nameToken && s.at(i-1).Value != ".":
			s[i].Type = s.wordClass(i)
		case s[i].Value == "(" && s.opensCast(i):
			s[i].Type = castToken
		}
	}
}

func (s stream) wordClass(i int) lexer.TokenType {
	word, next := s[i].Value, s.at(i+1)
	switch {
	case (word == "record" || word == "union") && s.at(i-1).Value != "[":
		return typeToken
	case IsKeyword(word), word == "default" && next.Value == ":" && s.at(i-1).Value != "?":
		return keywordToken
	case isPlainType(word), isSizedType(word) && next.Value == "(":
		return typeToken
	case next.Type == prefixToken,
		next.Type == typeToken && (!isPlainType(next.Value) || s.at(i+2).Type == nameToken || s.at(i+2).Value == "["),
		isCommonPrefix(word) && (next.Type == typeToken || next.Type == nameToken):
		return prefixToken
	}
	return nameToken
}

// opensCast takes `(name)` and `(name[n])` as casts only where what follows
// can be nothing but an operand.
func (s stream) opensCast(i int) bool {
	if first := s.at(i + 1).Type; first != nameToken {
		return first == typeToken || first == prefixToken
	}
	i += 2
	for s.at(i).Value == "[" {
		switch inside := s.at(i + 1); {
		case inside.Value == "]", inside.Type == typeToken, inside.Type == prefixToken:
			return true
		case s.at(i+2).Value != "]":
			return false
		}
		i += 3
	}
	return s.at(i).Value == ")" && s.startsOperand(i+1)
}

func (s stream) startsOperand(i int) bool {
	switch s.at(i).Value {
	case "(", "!", "~", "not", "NULL", "if", "for", "switch", "begin":
		return true
	case "[":
		kind := s.at(i + 1).Value
		return kind == "vector" || kind == "record" || kind == "union"
	}
	class := s.at(i).Type
	return class == nameToken || class == numberToken || class == stringToken
}

// blockStep is 1 for a word that `end` closes, -1 for `end`, and else 0.
func blockStep(t lexer.Token) int {
	switch {
	case t.Type == keywordToken && t.Value == "end":
		return -1
	case t.Type == keywordToken && (t.Value == "begin" || t.Value == "switch"),
		t.Type == typeToken && (t.Value == "record" || t.Value == "union"):
		return 1
	}
	return 0
}

// checkDepth bounds the height of the tree that the tokens can make.
func (s stream) checkDepth(src *diag.Source) error {
	type level struct {
		chain   int // the chain's length when the level opened
		bracket bool
	}
	levels, chain := []level{{}}, 0
	for i, t := range s {
		top, next := levels[len(levels)-1], s.at(i+1)
		switch step := blockStep(t); {
		case step > 0, t.Value == "(", t.Value == "[":
			chain++
			levels = append(levels, level{chain, step == 0})
		case step < 0, t.Value == ")", t.Value == "]":
			chain = top.chain
			levels = levels[:max(1, len(levels)-1)]
			if step < 0 && next.Value == "if" {
				chain = levels[len(levels)-1].chain
			}
		case t.Value == ";", t.Value == ",":
			if next.Value != "else" && (top.bracket || t.Value == ";") {
				chain = top.chain
			}
		case t.Type == signToken, t.Type == keywordToken && t.Value != "NULL":
			chain++
		}
		switch pos := (diag.Pos{Source: src, Offset: t.Pos.Offset}); {
		case len(levels)-1 > MaxNesting:
			return diag.Errorf(pos, "brackets and blocks are nested more than %d deep, which is the limit", MaxNesting)
		case chain > MaxChain:
			d := diag.Errorf(pos, "this statement has more than %d operators and branches, which is the limit", MaxChain)
			d.Hint = "split it, or use switch, member or a lookup"
			return d
		}
	}
	return nil
}

// faultyStatement returns the range of the statement or field around a token.
func faultyStatement(tokens []lexer.Token, at int) (from, to int) {
	s := stream(tokens)
	from = at
	for depth := 0; from > 0; from-- {
		before := s[from-1]
		if before.Value == "switch" && depth == 0 {
			return at, at // without its head, the cases would all be faults
		}
		if depth -= blockStep(before); depth < 0 || depth == 0 && (before.Value == ";" || s.endsLabel(from-1)) {
			break
		}
	}
	for depth, to := 0, at; ; to++ {
		if depth += blockStep(s[to]); depth < 0 || s[to].EOF() {
			return from, to
		}
		if depth == 0 && s[to].Value == ";" && s.at(to+1).Value != "else" {
			return from, to + 1
		}
	}
}

func (s stream) endsLabel(i int) bool {
	return s[i].Value == ":" && (s.at(i-1).Value == "default" || s.at(i-2).Value == "case")
}
