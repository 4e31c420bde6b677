package graph

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
)

// The classes of token. Each form of value, but for a list, is one token.
const (
	nameToken lexer.TokenType = iota + 1
	signToken
	quotedToken
	codeToken
	keyToken
	bareToken
)

var symbols = syntax.Symbols{"Name": nameToken, "Quoted": quotedToken, "Code": codeToken, "Key": keyToken, "Bare": bareToken}

// scan splits a text into tokens, the last of which is the end. A value is
// read by other rules than the rest, so scan notes where one is due.
func scan(src *diag.Source, valueDue bool) ([]lexer.Token, error) {
	var tokens []lexer.Token
	lists, braces := 0, 0
	for at := 0; ; {
		var err error
		if at, err = syntax.SkipBlank(src, at); err != nil {
			return nil, err
		}
		rest, pos := src.Text[at:], diag.Pos{Source: src, Offset: at}
		if rest == "" {
			return append(tokens, lexer.EOFToken(lexer.Position{Offset: at})), nil
		}
		class, size := nextToken(rest, valueDue)
		switch {
		case size == 0 && class == quotedToken:
			return nil, diag.Errorf(pos, "this string is not closed on its line")
		case size == 0 && class == codeToken:
			return nil, diag.Errorf(pos, "this code is never closed with a backtick")
		case size == 0 && class == keyToken:
			return nil, diag.Errorf(pos, "this key is never closed with }")
		case size == 0:
			return nil, syntax.StrayCharacter(pos)
		}
		text := rest[:size]
		switch text {
		case "[":
			if lists++; lists > syntax.MaxNesting {
				return nil, diag.Errorf(pos, "lists are nested more than %d deep, which is the limit", syntax.MaxNesting)
			}
		case "{":
			if braces++; braces > syntax.MaxNesting {
				return nil, diag.Errorf(pos, "braces are nested more than %d deep, which is the limit", syntax.MaxNesting)
			}
		case "}":
			braces = max(0, braces-1)
		case "]":
			lists = max(0, lists-1)
		}
		valueDue = class == signToken && strings.Contains(":=[,", text)
		tokens = append(tokens, lexer.Token{Type: class, Value: text, Pos: lexer.Position{Offset: at}})
		at += size
	}
}

// nextToken measures the token that text starts with. The size is 0 if there is none.
func nextToken(text string, valueDue bool) (class lexer.TokenType, size int) {
	switch {
	case text[0] == '"' || text[0] == '\'':
		return quotedToken, quotedLength(text)
	case text[0] == '`':
		if end := strings.IndexByte(text[1:], '`'); end >= 0 {
			return codeToken, end + 2
		}
		return codeToken, 0
	case valueDue && text[0] == '{':
		return keyToken, bracketedLength(text, '{', '}')
	case strings.HasPrefix(text, "->"):
		return signToken, 2
	case (valueDue || syntax.NameLength(text) == 0 && text[0] != '.') && bareLength(text) > 0:
		return bareToken, bareLength(text)
	case strings.IndexByte("{}[];:,.=", text[0]) >= 0:
		return signToken, 1
	}
	return nameToken, syntax.NameLength(text)
}

// quotedLength measures a string, in which $[ ] may hold quotes of its own.
func quotedLength(text string) int {
	for i := 1; i < len(text) && text[i] != '\n'; i++ {
		switch {
		case text[i] == text[0]:
			return i + 1
		case text[i] == '\\', strings.HasPrefix(text[i:], "$$"):
			i++
		case strings.HasPrefix(text[i:], "$["):
			size := bracketedLength(text[i+1:], '[', ']')
			if size == 0 {
				return syntax.StringLength(text)
			}
			i += size
		}
	}
	return 0
}

// bracketedLength measures DML from an opening bracket to its match. It is 0 if there is none.
func bracketedLength(text string, opener, closer byte) int {
	for i, depth := 0, 0; i < len(text); {
		switch text[i] {
		case opener:
			depth++
		case closer:
			if depth--; depth == 0 {
				return i + 1
			}
		}
		size := 1
		if text[i] == '"' || text[i] == '\'' {
			size = syntax.StringLength(text[i:])
		} else if comment := syntax.CommentLength(text[i:]); comment != 0 {
			size = comment
		}
		if size <= 0 {
			break
		}
		i += size
	}
	return 0
}

// bareLength measures a word or a number, which may be or hold parameters.
func bareLength(text string) int {
	i := 0
	for i < len(text) && syntax.CommentLength(text[i:]) == 0 {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == '$' {
			ref := parseReference(text[i:])
			if size = ref.size; ref.form == unclosed {
				return i + size
			}
		} else if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.+-/%", r) {
			break
		}
		i += size
	}
	if i > 0 && unicode.IsDigit(rune(text[i-1])) && strings.HasPrefix(text[i:], " ") {
		switch unit := text[i+1:][:syntax.NameLength(text[i+1:])]; unit {
		case "KB", "MB", "GB", "TB":
			return i + 1 + len(unit)
		}
	}
	return i
}

// faultyStatement returns the range of the setting or statement around a token.
func faultyStatement(tokens []lexer.Token, at int) (from, to int) {
	isBoundary := func(t lexer.Token) bool { return t.Value == ";" || t.Value == "{" || t.Value == "}" || t.EOF() }
	for from = at; from > 0 && !isBoundary(tokens[from-1]); from-- {
	}
	for to = at; !isBoundary(tokens[to]); to++ {
	}
	if tokens[to].Value == "{" {
		for tokens[to].Value != "}" && !tokens[to].EOF() {
			to++
		}
		return from, min(to+1, len(tokens)-1)
	}
	if tokens[to].Value == ";" {
		to++
	}
	return from, to
}
