package scalar

import (
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
)

var (
	errBlank     = errors.New(`it is blank; if that means NULL, declare = NULL("")`)
	errNotNumber = errors.New("it is not a number")
	errComma     = errors.New("it is not a number; if the comma is a decimal point or a thousands separator, declare it on the type with decimal_point or thousands")
	errTrailing  = errors.New("it is not a number; a sign after the digits needs the option sign_trailing")
	errCurrency  = errors.New("it is not a number; a currency sign needs the option edited")
	errBrackets  = errors.New("it is not a number; brackets are not read as a minus, so read the field as a string and convert it")
	errLookalike = errors.New("it is not a number; it has a digit, sign or blank that is not the ASCII one")
	errWord      = errors.New("it is not a number; if it stands for no value, declare it with = NULL(...)")
	errExponent  = errors.New("it is not a number; an exponent needs the option allow_exponent")
	errGrouping  = errors.New("a thousands separator is out of place")
	errPlaces    = errors.New("it has more decimal places than are declared")
	errPoint     = errors.New("it has a point, but the type implies one; decimal(8,2) implies its point and decimal(8.2) stores it")
	errNegative  = errors.New("it is negative, and the type is unsigned")
	errTooLarge  = errors.New("it has too many digits")
	errRange     = errors.New("it is out of range")
)

// scaleOf returns the places of a number type, and whether it has a fixed number of them.
func scaleOf(t *dml.Type) (scale int, declared bool) {
	return t.Scale, t.HasScale || t.Storage != dml.Text || t.Kind == dml.Integer
}

func pointOf(t *dml.Type) string {
	if t.DecimalPoint == "" {
		return "."
	}
	return t.DecimalPoint
}

func allDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return true
}

// parseTextNumber is the general routine for a number in characters, given as UTF-8.
func parseTextNumber(t *dml.Type, text string) (decimal.Decimal, error) {
	var zero decimal.Decimal
	if isEditedZero(t, text) {
		return zero, nil
	}
	if text = strings.Trim(text, " "); text == "" {
		return zero, errBlank
	}
	var edited, plain [64]byte
	if t.Edited {
		text = raw.String(appendUnedited(edited[:0], t, text))
	}
	text, negative := cutSign(t, text)
	exponent := ""
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		text, exponent = text[:at], text[at:]
	}
	whole, fraction, hasPoint := strings.Cut(text, pointOf(t))
	digits, err := appendUngrouped(plain[:0], whole, t.Thousands)
	if err != nil {
		return zero, err
	}
	if !allDigits(raw.String(digits)) || !allDigits(fraction) {
		return zero, whyNotNumber(t, text+exponent)
	}
	digits = append(append(append(digits, '.'), fraction...), exponent...)
	d, err := decimal.ParseExact(raw.String(digits))
	switch {
	case errors.Is(err, decimal.ErrSyntax) || strings.HasSuffix(exponent, " "):
		return zero, errNotNumber
	case exponent != "" && !t.AllowExponent:
		return zero, errExponent
	case err != nil:
		return zero, err
	case negative && t.Unsigned && !d.IsZero():
		return zero, errNegative
	case negative:
		d = d.Neg()
	}
	return applyScale(t, d, hasPoint)
}

// whyNotNumber names the usual ways in which a spreadsheet or a report writes a number.
func whyNotNumber(t *dml.Type, text string) error {
	switch {
	case strings.HasSuffix(text, "-") && len(text) > 1:
		return errTrailing
	case strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")"):
		return errBrackets
	case strings.ContainsAny(text, "$£€¥"):
		return errCurrency
	case strings.Contains(text, ",") && t.DecimalPoint == "" && t.Thousands == "":
		return errComma
	case strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && !unicode.IsLetter(r) }):
		return errLookalike
	case slices.ContainsFunc([]string{"null", "n/a", "na", "nan", "none", `\N`}, func(word string) bool { return strings.EqualFold(word, text) }):
		return errWord
	}
	return errNotNumber
}

func applyScale(t *dml.Type, d decimal.Decimal, hasPoint bool) (decimal.Decimal, error) {
	scale, declared := scaleOf(t)
	if t.ImpliedPoint && scale != 0 {
		if hasPoint {
			return d, errPoint
		}
		var err error
		if d, err = d.Shift(-scale); err != nil {
			return d, err
		}
	}
	if declared && d.Round(scale, decimal.Down).Cmp(d) != 0 {
		return d, errPlaces
	}
	return d, nil
}

// cutSign takes off one sign. A second one stays, and fails as a digit.
func cutSign(t *dml.Type, text string) (rest string, negative bool) {
	if text == "" {
		return text, false
	}
	if first := text[0]; first == '-' || first == '+' {
		return text[1:], first == '-'
	}
	if last := text[len(text)-1]; (last == '-' || last == '+') && (t.Edited || t.Sign == dml.SignTrailingSeparate) {
		return text[:len(text)-1], last == '-'
	}
	return text, false
}

// appendUnedited drops what a COBOL edited picture inserts, and turns CR and DB into a minus.
func appendUnedited(dst []byte, t *dml.Type, text string) []byte {
	text, credit := strings.CutSuffix(text, "CR")
	if !credit {
		text, credit = strings.CutSuffix(text, "DB")
	}
	point := pointOf(t)
	for _, r := range text {
		if c := string(r); c == point || c != t.Thousands && !strings.ContainsRune(" $£€¥*/,.", r) {
			dst = append(dst, c...)
		}
	}
	if credit {
		dst = append(dst, '-')
	}
	return dst
}

// appendUngrouped drops thousands separators. They must stand where they could
// have been written, or "1,5" would read as 15. Groups of two serve Indian lakhs.
func appendUngrouped(dst []byte, whole, separator string) ([]byte, error) {
	if separator == "" || !strings.Contains(whole, separator) {
		return append(dst, whole...), nil
	}
	for least := 1; ; least = 2 {
		group, rest, more := strings.Cut(whole, separator)
		if len(group) < least || len(group) > 3 || !more && len(group) != 3 {
			return dst, errGrouping
		}
		if dst, whole = append(dst, group...), rest; !more {
			return dst, nil
		}
	}
}

// textRoom returns the most characters that a text number may have.
func textRoom(t *dml.Type) int {
	room := math.MaxInt32
	if isFixed(t) {
		room = t.Extent.Fixed / t.Charset.Unit()
	}
	if t.MaxLength > 0 {
		room = min(room, t.MaxLength)
	}
	return room
}

// appendTextNumber appends, as UTF-8 with no padding, the standard form of a number that fits its type.
func appendTextNumber(dst []byte, t *dml.Type, d decimal.Decimal) []byte {
	if t.Picture != "" {
		return appendEdited(dst, t, d)
	}
	var room [64]byte
	var digits []byte
	switch scale, declared := scaleOf(t); {
	case !declared:
		digits = d.Abs().Append(room[:0])
	case t.ImpliedPoint:
		digits = appendUnits(room[:0], t, d)
	default:
		digits = d.Abs().AppendScaled(room[:0], scale)
		if digits[0] == '0' && scale > 0 && len(digits)+signRoom(t, d.Sign() < 0) > textRoom(t) {
			digits = digits[1:] // .50, where there is no room for 0.50
		}
	}
	trailing := t.Sign == dml.SignTrailingSeparate
	if d.Sign() < 0 && !trailing {
		dst = append(dst, '-')
	}
	whole, fraction, hasPoint := strings.Cut(raw.String(digits), ".")
	for i := range len(whole) {
		if i > 0 && (len(whole)-i)%3 == 0 {
			dst = append(dst, t.Thousands...)
		}
		dst = append(dst, whole[i])
	}
	if hasPoint {
		dst = append(append(dst, pointOf(t)...), fraction...)
	}
	switch {
	case trailing && d.Sign() < 0:
		dst = append(dst, '-')
	case trailing && isFixed(t):
		dst = append(dst, ' ')
	}
	return dst
}

// signRoom returns the characters that a text number gives to its sign.
func signRoom(t *dml.Type, negative bool) int {
	if negative || t.SignReserved || t.Sign == dml.SignTrailingSeparate && isFixed(t) {
		return 1
	}
	return 0
}

// fitNumber is the general routine for assignment. It rounds to the type's
// scale or, if it has none, to the places that its width leaves.
func fitNumber(t *dml.Type, d decimal.Decimal) (decimal.Decimal, error) {
	scale, declared := scaleOf(t)
	if declared {
		d = d.Round(scale, decimal.HalfAway)
	}
	switch {
	case d.Sign() < 0 && isUnsigned(t):
		return d, errNegative
	case t.Storage != dml.Text:
		return d, checkStored(t, d)
	case fitsText(t, d):
		return d, nil
	case !declared:
		for places := min(d.Places()-1, textRoom(t)); places >= 0; places-- {
			if rounded := d.Round(places, decimal.HalfAway); fitsText(t, rounded) {
				return rounded, nil
			}
		}
	}
	return d, errTooLarge
}

func isUnsigned(t *dml.Type) bool { return t.Unsigned || t.Sign == dml.SignStripped }

func fitsText(t *dml.Type, d decimal.Decimal) bool {
	if textRoom(t) == math.MaxInt32 {
		return true
	}
	if scale, declared := scaleOf(t); declared && isPlainText(t) && d.IntegerDigits()+scale+len("-0.") <= textRoom(t) {
		return true
	}
	var room [64]byte
	if t.Picture != "" {
		return d.IsZero() || len(appendUnits(room[:0], t, d)) <= pictureDigits(t.Picture)
	}
	text := raw.String(appendTextNumber(room[:0], t, d))
	text = strings.Trim(text, "- ")
	return textWidth(t.Charset, text)/t.Charset.Unit()+signRoom(t, d.Sign() < 0) <= textRoom(t)
}

// span is a range of scaled integers.
type span struct{ least, most int64 }

func (s span) holds(v int64) bool { return v >= s.least && v <= s.most }

func nines(digits int) int64 { return decimal.Pow10[min(digits, decimal.MaxNarrowScale)] - 1 }

// safeUnits returns values, in units of 10^-scale, that surely fit a type.
// Those outside it may fit too: the general routine decides.
func safeUnits(t *dml.Type, scale int) span {
	s := span{-nines(decimal.MaxNarrowScale), nines(decimal.MaxNarrowScale)}
	if t.Kind == dml.Integer || t.Storage == dml.Text && scale == 0 {
		s = span{math.MinInt64, math.MaxInt64}
	}
	switch room := textRoom(t); {
	case t.Picture != "":
		s = span{-nines(pictureDigits(t.Picture)), nines(pictureDigits(t.Picture))}
	case t.Storage == dml.Text && room < math.MaxInt32:
		room -= room / 4 * len(t.Thousands)
		fewest := 1
		if scale > 0 && !t.ImpliedPoint {
			room, fewest = room-len(pointOf(t)), scale+1
		}
		if room-signRoom(t, false) < fewest {
			return span{1, 0}
		}
		if s = (span{0, nines(room - signRoom(t, false))}); room > fewest {
			s.least = -nines(room - 1)
		}
	case t.Storage != dml.Text && t.Kind == dml.Decimal && t.Digits > 0:
		s = span{-nines(t.Digits), nines(t.Digits)}
	}
	if bits := 8 * t.Extent.Fixed; t.Storage == dml.Binary && bits < 64 {
		if !t.Unsigned {
			bits--
		}
		s = span{max(s.least, -1<<bits), min(s.most, 1<<bits-1)}
	}
	if isUnsigned(t) {
		s.least = 0
	}
	return s
}
