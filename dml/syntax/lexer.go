package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/weir/weir/dml/diag"
)

// The classes of token. scan finds the first four, and classify tells the rest from them.
const (
	nameToken lexer.TokenType = iota + 1
	numberToken
	stringToken
	signToken
	keywordToken
	typeToken   // a word that can only start a type
	prefixToken // a word before a type, such as ebcdic
	castToken   // the ( that opens a cast
)

var symbols = Symbols{
	"Name": nameToken, "Number": numberToken, "String": stringToken, "Sign": signToken,
	"Type": typeToken, "Prefix": prefixToken, "Cast": castToken,
}

const decimalDigits, hexDigits = "0123456789", "0123456789abcdefABCDEF"

// scan splits a text into tokens, the last of which is the end.
func scan(src *diag.Source) ([]lexer.Token, error) {
	if err := CheckText(src); err != nil {
		return nil, err
	}
	var tokens []lexer.Token
	for at := 0; ; {
		var err error
		if at, err = SkipBlank(src, at); err != nil {
			return nil, err
		}
		rest := src.Text[at:]
		if rest == "" {
			return append(tokens, lexer.EOFToken(lexer.Position{Offset: at})), nil
		}
		class, size := nextToken(rest)
		switch pos := (diag.Pos{Source: src, Offset: at}); {
		case size == 0 && class == stringToken:
			return nil, diag.Errorf(pos, "this string is not closed on its line")
		case size == 0:
			return nil, StrayCharacter(pos)
		case class == stringToken && !utf8.ValidString(rest[:size]):
			return nil, notUTF8(pos)
		}
		tokens = append(tokens, lexer.Token{Type: class, Value: rest[:size], Pos: lexer.Position{Offset: at}})
		at += size
	}
}

// nextToken measures the token that text starts with. The size is 0 if there is none.
func nextToken(text string) (class lexer.TokenType, size int) {
	if size = numberLength(text); size > 0 {
		return numberToken, size
	}
	if size = NameLength(text); size > 0 {
		if text[:size] == "U" && StringLength(text[1:]) > 0 {
			return stringToken, 1 + StringLength(text[1:])
		}
		return nameToken, size
	}
	if text[0] == '"' || text[0] == '\'' {
		return stringToken, StringLength(text)
	}
	switch text[:min(2, len(text))] {
	case "::", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||":
		return signToken, 2
	}
	if strings.IndexByte("()[]{};,.:?=+-*/%<>!~&|^", text[0]) >= 0 {
		return signToken, 1
	}
	return signToken, 0
}

// numberLength takes ".2" as a number, which is how the scale in decimal(";".2) arrives.
func numberLength(text string) int {
	past := func(from int, set string) int { return len(text) - len(strings.TrimLeft(text[from:], set)) }
	if (strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0X")) && past(2, hexDigits) > 2 {
		return past(2, hexDigits)
	}
	n := past(0, decimalDigits)
	if strings.HasPrefix(text[n:], ".") && past(n+1, decimalDigits) > n+1 {
		n = past(n+1, decimalDigits)
	}
	if n > 0 && n+1 < len(text) && (text[n] == 'e' || text[n] == 'E') {
		exponent := n + 1
		if text[exponent] == '+' || text[exponent] == '-' {
			exponent++
		}
		if end := past(exponent, decimalDigits); end > exponent {
			n = end
		}
	}
	return n
}

// NameLength returns the size of the name that text starts with, or 0.
func NameLength(text string) int {
	for i, r := range text {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r) && !unicode.IsMark(r)) {
			return i
		}
	}
	return len(text)
}

// StringLength returns the size of the quoted string that text starts with.
// It is 0 if there is none, or if it is not closed on its line.
func StringLength(text string) int {
	if text == "" || text[0] != '"' && text[0] != '\'' {
		return 0
	}
	for i := 1; i < len(text) && text[i] != '\n'; i++ {
		switch text[i] {
		case text[0]:
			return i + 1
		case '\\':
			i++
		}
	}
	return 0
}

// CommentLength returns the size of the comment that text starts with: 0 if
// there is none, and -1 if it is never closed.
func CommentLength(text string) int {
	switch text[:min(2, len(text))] {
	case "//":
		if end := strings.IndexAny(text, "\r\n"); end >= 0 {
			return end
		}
		return len(text)
	case "/*":
		if end := strings.Index(text[2:], "*/"); end >= 0 {
			return end + 4
		}
		return -1
	}
	return 0
}

// SkipBlank returns the first offset from at that is in no comment or white space.
func SkipBlank(src *diag.Source, at int) (int, error) {
	const byteOrderMark, dosEndOfFile = '\ufeff', '\x1a'
	for {
		r, size := utf8.DecodeRuneInString(src.Text[at:])
		if !unicode.IsSpace(r) && r != byteOrderMark && r != dosEndOfFile {
			size = CommentLength(src.Text[at:])
		}
		switch size {
		case 0:
			return at, nil
		case -1:
			return at, diag.Errorf(diag.Pos{Source: src, Offset: at}, "this comment is never closed with */")
		}
		at += size
	}
}

// CheckText refuses a source that is too large, or is plainly not UTF-8 text.
func CheckText(src *diag.Source) error {
	switch {
	case len(src.Text) > MaxSource:
		return diag.Errorf(diag.Pos{}, "%s is larger than %d MB, the limit for source text", src.Name, MaxSource>>20)
	case strings.HasPrefix(src.Text, "\xff\xfe"), strings.HasPrefix(src.Text, "\xfe\xff"):
		return &diag.Diagnostic{Message: src.Name + " is saved as UTF-16", Hint: "save it as UTF-8"}
	}
	return nil
}

// StrayCharacter describes the character at pos, with which no token starts.
func StrayCharacter(pos diag.Pos) error {
	r, size := utf8.DecodeRuneInString(pos.Source.Text[pos.Offset:])
	if r == 0 || r == utf8.RuneError && size == 1 {
		return notUTF8(pos)
	}
	d := diag.Errorf(pos, "unexpected character %q", r)
	switch {
	case strings.ContainsRune("“”‘’", r):
		d.Hint = `use plain quotes: "text"`
	case r == '#':
		d.Hint = "comments start with // or /*"
	}
	return d
}

func notUTF8(pos diag.Pos) error {
	return &diag.Diagnostic{Pos: pos, Message: "this text is not UTF-8", Hint: "save the file as UTF-8"}
}
