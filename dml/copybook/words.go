package copybook

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/dml/diag"
)

// The columns of fixed-form source, from 0.
const (
	indicatorColumn      = 6
	identificationColumn = 72
	cardWidth            = 80
)

// word is a word, a literal, or the "." that ends an entry.
type word struct {
	text string
	pos  diag.Pos
}

// is reports whether the word is one of some upper-case keywords.
func (w word) is(keywords ...string) bool { return slices.Contains(keywords, strings.ToUpper(w.text)) }

// column returns the offset of a column of a line, or the line's length.
func column(line string, n int) int {
	for offset := range line {
		if n--; n < 0 {
			return offset
		}
	}
	return len(line)
}

var (
	startsEntry   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*\d\d?\s+[\w:]`) })
	levelInMargin = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s{0,4}\d\d?\s+[\w:]`) })
)

// isFixedForm reports whether columns 1 to 6 hold no code and column 7 only indicators.
func isFixedForm(text string) bool {
	for line := range strings.Lines(text) {
		at := column(line, indicatorColumn)
		indicator, _ := utf8.DecodeRuneInString(line[at:])
		switch {
		case isComment(line), indicator == '*', indicator == '/':
		case strings.Contains(line[:at], "\t"), at < len(line) && !unicode.IsSpace(indicator) && !strings.ContainsRune("-Dd$\x1a", indicator):
			return false
		case levelInMargin().MatchString(line) && !startsEntry().MatchString(line[at:]):
			return false
		}
	}
	return true
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "*") || strings.HasPrefix(line, ">>")
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// codeRange returns the part of a line that is code, and whether it continues the last word.
func codeRange(line string, fixed bool) (from, to int, continues bool) {
	line = strings.TrimRightFunc(line, isBlank)
	if at := column(line, indicatorColumn); fixed || at == indicatorColumn && isDigits(line[:at]) {
		switch from = at; line[at:min(at+1, len(line))] {
		case "*", "/", "$":
			return 0, 0, false
		case "D", "d":
			if fixed {
				return 0, 0, false
			}
		case "-":
			from, continues = at+1, true
		}
	}
	if isComment(line) || isComment(line[from:]) {
		return 0, 0, false
	}
	// Text after column 72 is a label, unless it finishes the entry: editors let lines grow.
	to = column(line, identificationColumn)
	code, label := strings.TrimSpace(line[from:to]), strings.TrimSpace(line[to:])
	finished := strings.HasSuffix(code, ".")
	switch {
	case strings.HasSuffix(label, ".") && (!finished || isDigits(strings.TrimSuffix(label, "."))):
		to = len(line)
	case !fixed && (column(line, cardWidth) < len(line) || !finished && (len(label) != cardWidth-identificationColumn || !isDigits(label))):
		to = len(line)
	}
	return from, to, continues
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\x1a' }

// scan splits a copybook into words.
func scan(src *diag.Source) []word {
	var words []word
	text := strings.TrimPrefix(src.Text, "\ufeff")
	fixed, start := isFixedForm(text), len(src.Text)-len(text)
	for line := range strings.Lines(text) {
		at, end, continues := codeRange(line, fixed)
		for {
			rest := strings.TrimLeftFunc(line[at:end], isBlank)
			if rest == "" || strings.HasPrefix(rest, "*>") {
				break
			}
			pos := diag.Pos{Source: src, Offset: start + end - len(rest)}
			size := wordLength(rest)
			at = end - len(rest) + size
			body, ends := strings.CutSuffix(strings.TrimRight(rest[:size], ",;"), ".")
			switch w := (word{body, pos}); {
			case body == "" || w.is("EJECT", "SKIP1", "SKIP2", "SKIP3"):
			case continues && len(words) > 0 && !isLiteral(body), body[0] == '(' && len(words) > 0:
				words[len(words)-1].text += body
			default:
				words = append(words, w)
			}
			if continues = false; ends {
				words = append(words, word{".", pos})
			}
		}
		start += len(line)
	}
	return words
}

// wordLength measures a word. Blanks between quotes belong to it.
func wordLength(text string) int {
	var quote rune
	for i, r := range text {
		switch {
		case r == quote:
			quote = 0
		case quote != 0:
		case r == '"' || r == '\'':
			quote = r
		case isBlank(r):
			return i
		}
	}
	return len(text)
}

func isLiteral(text string) bool { return strings.ContainsAny(text, `"'`) }
