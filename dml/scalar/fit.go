package scalar

import (
	"fmt"
	"math"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/decimal"
)

// Fit assigns the selected rows of src, which must all be Present, to dst, which
// it resets to n rows. The two hold one family of value: text, numbers, reals
// or dates. Fit rounds to dst's type, pads fixed strings, and appends to
// failures, in order, the rows that the type cannot hold. With cut, as in an
// explicit cast, text that is too long is shortened between two characters.
func Fit(dst, src *batch.Column, n int, sel []int32, cut bool, arena *batch.Arena, failures []batch.Failure) []batch.Failure {
	dst.Reset(n)
	switch t := dst.Type; {
	case dst.IsText():
		return fitTexts(dst, src, sel, cut, arena, failures)
	case dst.IsNumber():
		return fitNumbers(dst, src, sel, failures)
	case isDate(t):
		return fitDates(dst, src, sel, failures)
	}
	for _, row := range sel {
		var err error
		if dst.Reals[row], err = fitReal(dst.Type, src.Reals[row]); err != nil {
			failures = append(failures, batch.Failure{Row: row, Message: misfit(realText(src.Reals[row]), dst.Type, err)})
		}
	}
	return failures
}

func fitNumbers(dst, src *batch.Column, sel []int32, failures []batch.Failure) []batch.Failure {
	t := dst.Type
	scale, declared := scaleOf(t)
	if !declared && !src.Wide {
		scale = src.Scale
	}
	rest := sel
	dst.Scale = min(max(scale, 0), decimal.MaxNarrowScale)
	if len(sel) < len(dst.Ints) || src.Wide || scale != dst.Scale {
		clear(dst.Ints) // what the other rows held must not force a wide column
	}
	if !src.Wide && scale == dst.Scale {
		rest = rescale(dst.Ints, src.Ints, sel, scale-src.Scale, safeUnits(t, scale))
	}
	for _, row := range rest {
		if d, err := fitNumber(t, src.Decimal(row)); err != nil {
			failures = append(failures, batch.Failure{Row: row, Message: misfit(src.Decimal(row).String(), t, err)})
		} else {
			setNumber(dst, row, d)
		}
	}
	return failures
}

// rescale multiplies by 10^shift, rounding half away from zero. It returns the
// rows whose results are not safe, and sets them to zero.
func rescale(dst, src []int64, sel []int32, shift int, safe span) (rest []int32) {
	if safe.least > safe.most {
		clear(dst)
		return sel
	}
	var exceeded bool
	if shift >= 0 {
		factor := decimal.Pow10[shift]
		safe = span{safe.least / factor, safe.most / factor}
		exceeded = scaleUp(dst, src, sel, factor, safe)
	} else {
		exceeded = scaleDown(dst, src, sel, uint64(decimal.Pow10[-shift]), safe)
	}
	if !exceeded {
		return nil
	}
	for _, row := range sel {
		if shift >= 0 && !safe.holds(src[row]) || shift < 0 && (!safe.holds(dst[row]) || isHuge(src[row])) {
			dst[row], rest = 0, append(rest, row)
		}
	}
	return rest
}

func scaleUp(dst, src []int64, sel []int32, factor int64, safe span) (exceeded bool) {
	var farthest uint64
	for _, row := range sel {
		v := src[row]
		farthest = max(farthest, uint64(v-safe.least))
		dst[row] = v * factor
	}
	return farthest > uint64(safe.most-safe.least)
}

// isHuge is true of values too near the ends of an int64 for scaleDown.
func isHuge(v int64) bool { return uint64(v+1<<62)>>63 != 0 }

// scaleDown divides by multiplying with a reciprocal, which is exact below 2^63.
func scaleDown(dst, src []int64, sel []int32, divisor uint64, safe span) (exceeded bool) {
	shift := uint(bits.Len64(divisor) - 1)
	reciprocal, _ := bits.Div64(1<<shift, 0, divisor)
	reciprocal++
	var farthest, huge uint64
	for _, row := range sel {
		v := uint64(src[row])
		negative := v >> 63
		quotient, _ := bits.Mul64(uint64(withSign(v, negative))+divisor/2, reciprocal)
		rounded := withSign(quotient>>(shift&63), negative)
		farthest, huge = max(farthest, uint64(rounded-safe.least)), huge|(v+1<<62)
		dst[row] = rounded
	}
	return farthest > uint64(safe.most-safe.least) || huge>>63 != 0
}

func fitDates(dst, src *batch.Column, sel []int32, failures []batch.Failure) []batch.Failure {
	t, from := dst.Type, src.Type
	if from.Kind == t.Kind && keepsEverything(t) && !scaleUp(dst.Ints, src.Ints, sel, 1, safeDates(t)) {
		return failures
	}
	safe := safeDates(&dml.Type{Kind: from.Kind, Pattern: t.Pattern})
	for _, row := range sel {
		v := src.Ints[row]
		if !safe.holds(v) {
			cause := checkDate(&dml.Type{Kind: from.Kind, Pattern: t.Pattern}, v)
			failures = append(failures, batch.Failure{Row: row, Message: misfit(dateText(from, v), t, cause)})
			continue
		}
		dst.Ints[row] = fromMicros(t, t.Pattern.Truncate(v*MicrosPerUnit(from)))
	}
	return failures
}

// keepsEverything reports whether a type's pattern has every part of its values.
func keepsEverything(t *dml.Type) bool {
	const lastMicrosecond = datetime.MicrosPerDay - 1
	return t.Pattern.HasWholeDate() && (t.Kind == dml.Date || t.Pattern.Truncate(lastMicrosecond) == lastMicrosecond)
}

func fitTexts(dst, src *batch.Column, sel []int32, cut bool, arena *batch.Arena, failures []batch.Failure) []batch.Failure {
	t := dst.Type
	fixed, sameKind := isFixed(t), t.Kind == src.Type.Kind
	anyCharacter := t.Charset == charset.UTF8 || t.Kind == dml.Void
	if sameKind && anyCharacter && !fixed && t.MaxLength == 0 && t.Extent.Characters == 0 {
		for _, row := range sel {
			dst.Strs[row] = src.Strs[row]
		}
		return failures
	}
	if sameKind && fixed && t.Kind == dml.String && t.Charset.Unit() == 1 && t.MaxLength == 0 {
		sel = padStrings(dst.Strs, src.Strs, sel, t, arena)
	}
	for _, row := range sel {
		text := src.Strs[row]
		var err error
		if !sameKind {
			text, err = changeKind(t, src.Type, text, arena)
		}
		switch {
		case err != nil:
		case t.Kind == dml.Void:
			text, err = fitVoid(t, text, cut, arena)
		default:
			text, err = fitString(t, text, cut, arena)
		}
		if dst.Strs[row] = text; err != nil {
			failures = append(failures, batch.Failure{Row: row, Message: misfit(quote(src.Strs[row]), t, err)})
		}
	}
	return failures
}

// changeKind turns a string into its bytes, or bytes into a string, by the string's character set.
func changeKind(to, from *dml.Type, text string, arena *batch.Arena) (string, error) {
	if to.Kind == dml.Void {
		bytes, err := appendEncoded(arena.Room(len(text)), from.Charset, text)
		return arena.Keep(bytes), err
	}
	decoded, wrong := to.Charset.Decode(arena.Room(len(text)), text)
	if wrong >= 0 {
		return "", fmt.Errorf("byte 0x%02X is not valid %s", text[wrong], to.Charset.Name())
	}
	return arena.Keep(decoded), nil
}

func fitVoid(t *dml.Type, bytes string, cut bool, arena *batch.Arena) (string, error) {
	if width := t.Extent.Fixed; !isFixed(t) || len(bytes) == width {
		return bytes, nil
	} else if cut && len(bytes) > width {
		return bytes[:width], nil
	}
	padded, err := appendVoid(arena.Room(t.Extent.Fixed), t, bytes)
	return arena.Keep(padded), err
}

// fitString returns UTF-8 that fills a fixed type exactly once it is encoded.
func fitString(t *dml.Type, text string, cut bool, arena *batch.Arena) (string, error) {
	kept, size, err := measure(t, text, arena)
	if err != nil {
		return "", err
	}
	if !cut && strings.TrimLeft(text[kept:], " ") != "" {
		return "", errTooLong
	}
	missing := (t.Extent.Fixed - size) / t.Charset.Unit()
	if text = text[:kept]; t.Extent.Characters > 0 {
		missing = t.Extent.Characters - utf8.RuneCountInString(text)
	}
	if missing <= 0 {
		return text, nil
	}
	return arena.Keep(appendRepeated(append(arena.Room(kept+missing), text...), " ", missing)), nil
}

// measure returns how much of a text is within the type's width and maximum
// length, and the bytes that this much takes once encoded.
func measure(t *dml.Type, text string, arena *batch.Arena) (kept, size int, err error) {
	set, width, length := t.Charset, math.MaxInt, len(text)
	if isFixed(t) {
		width = t.Extent.Fixed
	}
	if t.MaxLength > 0 {
		length = t.MaxLength
	}
	if t.Extent.Characters > 0 {
		length = min(length, t.Extent.Characters)
	}
	if set == charset.UTF8 && len(text) <= min(width, length) || isASCII(text) {
		kept = min(len(text), width/set.Unit(), length)
		return kept, kept * set.Unit(), nil
	}
	scratch := arena.Room(utf8.UTFMax)
	for ; kept < len(text) && length > 0; length-- {
		_, n := utf8.DecodeRuneInString(text[kept:])
		encoded, err := appendEncoded(scratch, set, text[kept:kept+n])
		if size+max(1, len(encoded)) > width {
			break
		}
		if err != nil {
			return 0, 0, err
		}
		kept, size = kept+n, size+len(encoded)
	}
	return kept, size, nil
}
