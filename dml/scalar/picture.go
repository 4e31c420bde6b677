package scalar

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
)

// isEditedZero reports whether text is how a picture shows zero with no digit at all.
func isEditedZero(t *dml.Type, text string) bool {
	if t.Picture == "" {
		return false
	}
	if strings.Trim(text, " ") == "" {
		return t.BlankWhenZero || !strings.ContainsAny(t.Picture, "9*")
	}
	return !strings.Contains(t.Picture, "9") && strings.Contains(t.Picture, "*") && strings.Trim(text, "*"+pointOf(t)) == ""
}

// floatingSymbol returns the sign or currency symbol that a picture repeats, or 0.
func floatingSymbol(picture string) rune {
	for _, symbol := range "+-$£€" {
		if strings.Count(picture, string(symbol)) > 1 {
			return symbol
		}
	}
	return 0
}

// pictureDigits returns how many digits a picture holds. The first floating symbol is no digit.
func pictureDigits(picture string) int {
	digits := strings.Count(picture, "9") + strings.Count(picture, "Z") + strings.Count(picture, "*")
	if floating := floatingSymbol(picture); floating != 0 {
		digits += strings.Count(picture, string(floating)) - 1
	}
	return digits
}

// appendUnits appends a number's digits, with no sign or point, as a type of a declared scale stores them.
func appendUnits(dst []byte, t *dml.Type, d decimal.Decimal) []byte {
	_, hi, lo, exponent := d.Parts()
	return decimal.FromParts(false, hi, lo, exponent+t.Scale).Append(dst)
}

// appendEdited appends a number that fits a picture, as a COBOL MOVE to that picture leaves it.
func appendEdited(dst []byte, t *dml.Type, d decimal.Decimal) []byte {
	picture, negative := t.Picture, d.Sign() < 0
	point, _ := utf8.DecodeRuneInString(pointOf(t))
	floating, positions, fill := floatingSymbol(picture), pictureDigits(picture), ' '
	if strings.Contains(picture, "*") {
		fill = '*'
	}
	var digitRoom [64]byte
	digits := raw.String(appendUnits(digitRoom[:0], t, d))
	shown := make([]rune, 0, 64)
	// Zeros are suppressed until the first digit that counts, a 9 or the point. The floating symbol goes just before that.
	suppressing, begun := true, false
	endSuppression := func() {
		if suppressing && begun && floating != 0 {
			shown[len(shown)-1] = signOf(floating, negative)
		}
		suppressing = false
	}
	for _, symbol := range picture {
		switch {
		case symbol == floating && !begun:
			shown, begun = append(shown, ' '), true
		case symbol == floating || symbol == '9' || symbol == 'Z' || symbol == '*':
			digit := '0'
			if positions <= len(digits) {
				digit = rune(digits[len(digits)-positions])
			}
			if digit != '0' || symbol == '9' || positions <= t.Scale {
				endSuppression()
			}
			if suppressing {
				digit = fill
			}
			shown, begun, positions = append(shown, digit), begun || floating == 0, positions-1
		case symbol == point:
			endSuppression()
			shown = append(shown, symbol)
		case (symbol == ',' || symbol == '.') && suppressing:
			shown = append(shown, fill)
		case symbol == ' ', unicode.IsLetter(symbol) && !negative:
			shown = append(shown, ' ') // the letters are those of CR and DB
		default:
			shown = append(shown, signOf(symbol, negative))
		}
	}
	if d.IsZero() && (t.BlankWhenZero || !strings.Contains(picture, "9")) {
		for i, r := range shown {
			if shown[i] = ' '; fill == '*' && !t.BlankWhenZero {
				shown[i] = []rune{fill, point}[bit(r == point)]
			}
		}
	}
	for _, r := range shown {
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

// signOf returns what a symbol of a picture prints.
func signOf(symbol rune, negative bool) rune {
	switch {
	case negative && symbol == '+':
		return '-'
	case !negative && symbol == '-':
		return ' '
	}
	return symbol
}
