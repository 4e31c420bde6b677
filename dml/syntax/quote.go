package syntax

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The escapes of one letter, and what each stands for.
const escapeLetters, escapedBytes = `abfnrtv\"'`, "\a\b\f\n\r\t\v\\\"'"

// Unquote returns the value of a string literal, given with its quotes. A
// backslash that starts no escape stays, so that "\d+" is a pattern.
func Unquote(literal string) (string, error) {
	var value []byte
	rest := literal[1 : len(literal)-1]
	for {
		plain, escape, found := strings.Cut(rest, `\`)
		value = append(value, plain...)
		if !found {
			return string(value), nil
		}
		var err error
		if value, rest, err = appendEscape(value, escape); err != nil {
			return "", err
		}
	}
}

// appendEscape undoes the escape that text starts with, after its backslash.
func appendEscape(value []byte, text string) (_ []byte, rest string, err error) {
	leading := func(text, set string, most int) string {
		text = text[:min(most, len(text))]
		return text[:len(text)-len(strings.TrimLeft(text, set))]
	}
	if i := strings.IndexByte(escapeLetters, text[0]); i >= 0 {
		return append(value, escapedBytes[i]), text[1:], nil
	}
	if digits := leading(text, "01234567", 3); digits != "" {
		code, err := strconv.ParseUint(digits, 8, 8)
		if err != nil {
			return nil, "", fmt.Errorf(`\%s is more than a byte can hold`, digits)
		}
		return append(value, byte(code)), text[len(digits):], nil
	}
	switch digits := leading(text[1:], hexDigits, 4); {
	case text[0] == 'x' && digits != "":
		digits = digits[:min(2, len(digits))]
		code, err := strconv.ParseUint(digits, 16, 8)
		return append(value, byte(code)), text[1+len(digits):], err
	case text[0] == 'u' && len(digits) == 4:
		code, err := strconv.ParseUint(digits, 16, 16)
		if !utf8.ValidRune(rune(code)) {
			err = fmt.Errorf(`\u%s is not a character`, digits)
		}
		return utf8.AppendRune(value, rune(code)), text[5:], err
	}
	return append(value, '\\'), text, nil
}

// Quote returns the literal whose value is text.
func Quote(text string) string { return `"` + Escape(text, '"') + `"` }

// Escape returns text as it is written between the given quotes.
func Escape(text string, quote byte) string {
	var out []byte
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch i := strings.IndexRune(escapedBytes, r); {
		case i >= 0 && (r == rune(quote) || r != '"' && r != '\''):
			out = append(out, '\\', escapeLetters[i])
		case size == 1 && (r == utf8.RuneError || unicode.IsControl(r)):
			out = fmt.Appendf(out, `\x%02x`, text[0])
		default:
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}
