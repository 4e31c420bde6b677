package syntax

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/weir/weir/dml/diag"
)

// The parsers are built on first use, since many commands need none.
var (
	fileParser = sync.OnceValue(func() *participle.Parser[fileNode] {
		return participle.MustBuild[fileNode](participle.Lexer(symbols), participle.UseLookahead(0))
	})
	exprParser = sync.OnceValue(production[exprNode])
	keyParser  = sync.OnceValue(production[keyNode])
)

func production[G any]() *participle.Parser[G] {
	parser, err := participle.ParserForProduction[G](fileParser())
	if err != nil {
		panic(err)
	}
	return parser
}

// ParseFile parses a .dml or .xfr text.
func ParseFile(src *diag.Source) (*File, error) {
	return parse(src, fileParser(), faultyStatement, (*builder).file)
}

// ParseExpr parses one expression, which a ; may follow.
func ParseExpr(src *diag.Source) (Expr, error) {
	return parse(src, exprParser(), nil, (*builder).expr)
}

// ParseKey parses a key in braces.
func ParseKey(src *diag.Source) (*Key, error) {
	return parse(src, keyParser(), nil, (*builder).key)
}

func parse[G, T any](src *diag.Source, parser *participle.Parser[G], skip Skipper, build func(*builder, *G) T) (none T, err error) {
	tokens, err := scan(src)
	if err != nil {
		return none, err
	}
	stream(tokens).classify()
	if err := stream(tokens).checkDepth(src); err != nil {
		return none, err
	}
	if last := len(tokens) - 2; skip == nil && last > 0 && tokens[last].Value == ";" {
		tokens = slices.Delete(tokens, last, last+1)
	}
	tree, err := ParseTokens(parser, src, tokens, nouns, skip)
	if err != nil {
		return none, err
	}
	b := &builder{src: src}
	if result := build(b, tree); len(b.faults) == 0 {
		return result, nil
	}
	return none, b.faults
}

// Symbols names the classes of token for a grammar that is run with ParseTokens.
type Symbols map[string]lexer.TokenType

// Symbols implements lexer.Definition.
func (s Symbols) Symbols() map[string]lexer.TokenType { return s }

// Lex implements lexer.Definition. Tokens are made before parsing starts, so it has no work.
func (Symbols) Lex(string, io.Reader) (lexer.Lexer, error) { return nil, errors.ErrUnsupported }

// Next implements lexer.Lexer.
func (s *stream) Next() (lexer.Token, error) {
	t := (*s)[0]
	*s = (*s)[1:]
	return t, nil
}

// Skipper returns the tokens to leave out, after a fault at one of them, so
// that parsing can go on. An empty range gives up.
type Skipper func(tokens []lexer.Token, at int) (from, to int)

// ParseTokens runs a grammar over tokens, the last of which is the end. After
// a fault it starts again without the tokens that skip names, to find others.
// In messages, nouns stand for the grammar's productions, by lower-case name.
func ParseTokens[G any](parser *participle.Parser[G], src *diag.Source, tokens []lexer.Token, nouns map[string]string, skip Skipper) (*G, error) {
	const mostFaults, mostRereadTokens = 10, 500_000
	var faults diag.List
	for read := 0; ; {
		rest := stream(tokens)
		peeker, err := lexer.Upgrade(&rest)
		if err != nil {
			return nil, err
		}
		tree, err := parser.ParseFromLexer(peeker)
		if err == nil {
			return tree, faults.Err()
		}
		var fault participle.Error
		if !errors.As(err, &fault) {
			return nil, err
		}
		at, _ := slices.BinarySearchFunc(tokens, fault.Position().Offset, func(t lexer.Token, offset int) int { return t.Pos.Offset - offset })
		if tokens[at].EOF() && len(faults) > 0 {
			return nil, faults // most likely an echo of what was left out
		}
		faults.Add(diag.Pos{}, describe(src, tokens, at, expectation(fault, nouns)))
		if read += len(tokens); skip == nil || len(faults) == mostFaults || read > mostRereadTokens {
			return nil, faults
		}
		from, to := skip(tokens, at)
		if to <= at && (from == to || tokens[to].EOF()) {
			return nil, faults
		}
		tokens = slices.Delete(tokens, from, to)
	}
}

// expectation puts in plain words the first thing that participle says it wanted, or returns "".
func expectation(fault participle.Error, nouns map[string]string) string {
	message := fault.Message()
	at := strings.LastIndex(message, `" (expected `)
	if at < 0 {
		return ""
	}
	wanted := strings.TrimLeft(message[at+len(`" (expected `):], "(<")
	if size := StringLength(wanted); size > 0 {
		return wanted[:size]
	}
	return nouns[strings.ToLower(wanted[:NameLength(wanted)])]
}

func describe(src *diag.Source, tokens stream, at int, wanted string) *diag.Diagnostic {
	token := tokens[at]
	pos, found := diag.Pos{Source: src, Offset: token.Pos.Offset}, fmt.Sprintf("%.40q", token.Value)
	switch {
	case token.EOF():
		found = "end of the text"
	case StringLength(token.Value) > 0:
		found = fmt.Sprintf("string %.40s", token.Value)
	}
	if wanted == "" {
		return diag.Errorf(pos, "unexpected %s", found)
	}
	if found[0] != '"' {
		found = "the " + found
	}
	if before := tokens.at(at - 1); at > 0 && (wanted == `";"` || token.EOF()) {
		pos.Offset = before.Pos.Offset + len(before.Value)
	}
	d := diag.Errorf(pos, "expected %s, but found %s", wanted, found)
	switch {
	case wanted == nouns["wordnode"] && IsKeyword(token.Value):
		d.Hint = token.Value + " is a keyword, so it cannot be a name"
	case wanted == `")"` && token.Value == "=":
		d.Hint = "to compare, write =="
	}
	return d
}
