package dml

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/syntax"
)

// MaxDigits bounds the digits of a zoned, packed or binary decimal, and any decimal's scale.
const MaxDigits = 38

// scalar resolves a built-in scalar type. It returns nil for any other name.
func (w *written) scalar() *Type {
	t := &Type{Charset: cmp.Or(w.defaults.charset, charset.UTF8)}
	if t.Charset == charset.UTF16LE && w.defaults.order == "big endian" {
		t.Charset = charset.UTF16BE
	}
	switch w.Base {
	case "string", "varstring":
		w.textExtent(t)
		t.MaxLength = w.number("maximum_length", 1, math.MaxInt32)
		if w.flag("characters") {
			w.countCharacters(t)
		}
	case "void":
		t.Kind, t.Extent = Void, w.extent(MaxRecordSize)
		t.MaxLength = w.number("maximum_length", 1, math.MaxInt32)
	case "decimal":
		w.decimal(t)
	case "integer", "char", "short", "int", "long":
		t.Kind, t.Unsigned = Integer, w.oneOf("signed", "unsigned") == "unsigned"
		w.binary(t, map[string]int{"char": 1, "short": 2, "int": 4, "long": 8}, "1, 2, 4 or 8")
	case "real", "float", "double":
		t.Kind = Real
		w.binary(t, map[string]int{"float": 4, "double": 8}, "4 or 8")
		if w.oneOf("ieee", "ibm") == "ibm" {
			t.Storage, t.BigEndian = IBMFloat, w.defaults.order != "little endian"
		}
	case "date", "datetime":
		w.date(t)
	default:
		return nil
	}
	return t
}

func (w *written) textExtent(t *Type) {
	t.Extent = w.extent(MaxRecordSize)
	switch e := t.Extent; {
	case e.IsFixed() && e.Fixed == 0:
		w.r.faults.Addf(w.Size.Pos, "a width is at least 1").Hint = "for no fixed width, write " + w.Base + `("")`
	case e.Fixed%t.Charset.Unit() != 0:
		w.r.faults.Addf(w.Size.Pos, "a width counts bytes, so in UTF-16 it is even")
	case utf8.ValidString(e.Delimiter):
		if _, bad := t.Charset.Encode(nil, e.Delimiter); bad >= 0 {
			w.r.faults.Addf(w.Size.Pos, "the character set %s lacks this delimiter", t.Charset.Name())
		}
	}
}

// countCharacters makes a string's width count characters. In a set of one byte each, it does already.
func (w *written) countCharacters(t *Type) {
	switch {
	case !t.Extent.IsFixed():
		w.r.faults.Addf(w.Pos, "characters is the unit of a width, so it needs one that is a number")
	case t.Charset == charset.UTF8:
		t.Extent = Extent{Characters: t.Extent.Fixed}
	case t.Charset.Table() == nil:
		w.r.faults.Addf(w.Pos, "a width can count characters in UTF-8 and in sets of one byte, but not in %s", t.Charset.Name())
	}
}

// binary resolves an integer or a real, whose sizes each have a short name.
func (w *written) binary(t *Type, sizes map[string]int, choices string) {
	t.Storage, t.BigEndian = Binary, w.defaults.order == "big endian"
	if size, ok := sizes[w.Base]; ok {
		if t.Extent.Fixed = size; w.Size != nil {
			w.r.faults.Addf(w.Size.Pos, "%s takes no size", w.Base)
		}
		return
	}
	if w.Size != nil {
		t.Extent = w.extent(MaxRecordSize)
	}
	for _, size := range sizes {
		if t.Extent.Fixed == size {
			return
		}
	}
	w.r.faults.Addf(w.Pos, "%s is binary, and takes %s bytes", w.Base, choices).Hint = "for a number written as text, use decimal"
}

func (w *written) decimal(t *Type) {
	t.Kind, w.takesScale = Decimal, true
	t.Unsigned = w.oneOf("signed", "unsigned") == "unsigned"
	t.Scale, t.HasScale, t.ImpliedPoint = w.Scale, w.Point != 0, w.Point == ','
	if len(w.Options) > 0 && w.Options[0].Value == nil && !t.HasScale {
		// In decimal(WIDTH, PLACES) the scale reads as an option.
		if scale, ok := w.r.scope.constants[w.Options[0].Name].whole(); ok {
			t.Scale, t.HasScale, t.ImpliedPoint = scale, true, true
			w.words = w.words[1:]
		}
	}
	if t.Scale < -MaxDigits || t.Scale > MaxDigits {
		w.r.faults.Addf(w.Pos, "a decimal has at most %d places", MaxDigits)
	}
	storage := w.oneOf("zoned", "packed", "binary")
	if storage == "" {
		w.textDecimal(t)
		return
	}
	size := w.extent(MaxRecordSize).Fixed
	t.Digits, t.HasScale, t.ImpliedPoint = size, true, true
	switch storage {
	case "zoned":
		w.zoned(t, size)
	case "packed":
		w.packed(t)
	case "binary":
		t.Storage, t.BigEndian = Binary, w.defaults.order == "big endian"
		t.Extent.Fixed = cmp.Or(w.number("bytes", 1, 16), BinarySize(t.Digits))
	}
	if t.Digits < 1 || t.Digits > MaxDigits {
		w.r.faults.Addf(w.Pos, "a %s decimal has from 1 to %d digits", storage, MaxDigits)
	}
}

// BinarySize returns the bytes that COBOL gives a binary number of so many digits.
func BinarySize(digits int) int {
	switch {
	case digits <= 4:
		return 2
	case digits <= 9:
		return 4
	case digits <= 18:
		return 8
	}
	return int(math.Ceil((float64(digits)*math.Log2(10) + 1) / 8))
}

func (w *written) textDecimal(t *Type) {
	w.textExtent(t)
	t.MaxLength = w.number("maximum_length", 1, math.MaxInt32)
	t.ZeroFill, t.SignReserved = w.flag("zerofill"), w.flag("sign_reserved")
	t.AllowExponent, t.Edited = w.flag("allow_exponent"), w.flag("edited")
	if w.oneOf("sign_leading", "sign_trailing") == "sign_trailing" {
		t.Sign = SignTrailingSeparate
	}
	if t.DecimalPoint = w.text("decimal_point"); t.DecimalPoint == "." {
		t.DecimalPoint = ""
	}
	t.Thousands = w.text("thousands")
	w.picture(t)
	point := cmp.Or(t.DecimalPoint, ".")
	switch {
	case utf8.RuneCountInString(point) > 1 || utf8.RuneCountInString(t.Thousands) > 1 || strings.ContainsAny(point+t.Thousands, "0123456789+-"):
		w.r.faults.Addf(w.Pos, "decimal_point and thousands are each one character, and not a digit or a sign")
	case point == t.Thousands:
		w.r.faults.Addf(w.Pos, "%q cannot be both the decimal point and the thousands separator", point)
	case t.Extent.Fixed > 0 && !t.ImpliedPoint && t.Scale > 0 && t.Scale >= t.Extent.Fixed/t.Charset.Unit():
		w.r.faults.Addf(w.Pos, "%d bytes cannot hold a point and %d places", t.Extent.Fixed, t.Scale)
	}
}

// picture resolves an edited picture. It is written with L for $, which would start a parameter.
func (w *written) picture(t *Type) {
	text := w.text("picture")
	t.Picture, t.BlankWhenZero = strings.NewReplacer("L", "$", "DB", "DB", "B", " ").Replace(text), w.flag("blank_when_zero")
	symbols := strings.TrimSuffix(strings.TrimSuffix(t.Picture, "CR"), "DB")
	signed := symbols != t.Picture || strings.ContainsAny(symbols, "+-")
	_, fraction, _ := strings.Cut(symbols, cmp.Or(t.DecimalPoint, "."))
	places := strings.Count(fraction, "9") + strings.Count(fraction, "Z") + strings.Count(fraction, "*")
	switch {
	case text == "" && t.BlankWhenZero:
		w.r.faults.Addf(w.Pos, "blank_when_zero needs a picture")
	case text == "":
	case strings.Trim(symbols, "9Z*+-.,$£€ ") != "":
		w.r.faults.Addf(w.Pos, "a picture is made of 9 Z * + - . , B and the currency signs L, £ and €, and may end in CR or DB")
	case utf8.RuneCountInString(t.Picture)*t.Charset.Unit() != t.Extent.Fixed || !t.HasScale:
		w.r.faults.Addf(w.Pos, "a decimal with a picture needs a scale, and a width that is the picture's").Hint = `for example: decimal(7.2, picture="ZZ9.99-")`
	case places > 0 && (places != t.Scale || t.ImpliedPoint) || fraction == "" && t.Scale != 0 && !t.ImpliedPoint:
		w.r.faults.Addf(w.Pos, "the picture's places are not the decimal's")
	default:
		// What is written must read back.
		plain := strings.Trim(t.Picture, "9+-"+cmp.Or(t.DecimalPoint, ".")) == "" && (t.Sign == SignTrailingSeparate || strings.HasSuffix(t.Picture, "9"))
		t.Edited, t.Unsigned = t.Edited || !plain, t.Unsigned || !signed
	}
}

func (w *written) zoned(t *Type, size int) {
	t.Storage, t.Extent.Fixed = Zoned, size
	t.LenientSign, t.ASCIISigns = w.flag("lenient_sign"), w.flag("ascii_signs")
	leading := w.oneOf("sign_leading", "sign_trailing") == "sign_leading"
	switch separate := w.flag("sign_separate"); {
	case separate && leading:
		t.Sign, t.Digits = SignLeadingSeparate, size-1
	case separate:
		t.Sign, t.Digits = SignTrailingSeparate, size-1
	case leading:
		t.Sign = SignLeading
	}
	switch {
	case w.Point == '.' && w.Scale > 0:
		w.r.faults.Addf(w.Pos, "a zoned decimal stores no point").Hint = "write its scale after a comma"
	case t.Charset.Unit() > 1:
		w.r.faults.Addf(w.Pos, "a zoned decimal cannot be in UTF-16")
	}
}

func (w *written) packed(t *Type) {
	t.Storage, t.Extent.Fixed, t.LenientSign = Packed, t.Digits/2+1, w.flag("lenient_sign")
	if w.flag("stripped") {
		t.Sign, t.Unsigned, t.Extent.Fixed = SignStripped, true, (t.Digits+1)/2
	}
}

func (w *written) date(t *Type) {
	if t.Kind = Date; w.Base == "datetime" {
		t.Kind = Datetime
	}
	var err error
	century := w.number("century", 1, 9900)
	if t.Pattern, err = datetime.Compile(w.Pattern, century); err != nil || w.Pattern == "" {
		if w.Pattern == "" {
			w.r.faults.Addf(w.Pos, "%s needs a pattern", w.Base).Hint = "for example: " + w.Base + `("YYYY-MM-DD")`
		} else {
			w.r.faults.Add(w.Pos, err)
		}
		t.Pattern = datetime.ISODate
	}
	if t.Kind == Date && t.Pattern.HasTime() {
		w.r.faults.Addf(w.Pos, "a date has no time of day").Hint = "use datetime"
	}
	var holder *Type
	if w.Size != nil {
		holder = w.prefix()
	}
	switch width := patternWidth(t); {
	case w.flag("packed"):
		t.Digits, t.Unsigned = t.Pattern.Width(), w.oneOf("signed", "unsigned") == "unsigned"
		if w.packed(t); w.Size != nil {
			w.r.faults.Addf(w.Size.Pos, "a packed date takes its size from its pattern")
		}
		w.checkDigits(t, t.Digits)
	case holder != nil && (holder.Storage == Binary || holder.Storage == Packed) && holder.Kind != Real && holder.Scale == 0:
		t.Storage, t.Extent, t.BigEndian, t.Unsigned, t.Sign = holder.Storage, holder.Extent, holder.BigEndian, holder.Unsigned, holder.Sign
		t.Digits, t.LenientSign = t.Pattern.Width(), holder.LenientSign
		w.checkDigits(t, digitsHeld(t))
	case w.Size != nil:
		if w.textExtent(t); t.Extent.Fixed > 0 && t.Extent.Fixed < width {
			w.r.faults.Addf(w.Size.Pos, "%q takes %d bytes", w.Pattern, width)
		}
	case width == 0:
		t.Extent = AnyString.Extent
	default:
		t.Extent.Fixed = width
	}
}

// digitsHeld returns how many digits always fit in a packed or binary value.
func digitsHeld(t *Type) int {
	switch {
	case t.Storage == Binary:
		return int(float64(8*t.Extent.Fixed-1) * math.Log10(2))
	case t.Sign == SignStripped:
		return 2 * t.Extent.Fixed
	}
	return 2*t.Extent.Fixed - 1
}

func (w *written) checkDigits(t *Type, room int) {
	switch {
	case t.Digits == 0 || slices.ContainsFunc(t.Pattern.Elements(), func(e datetime.Element) bool { return !e.Numeric }):
		w.r.faults.Addf(w.Pos, "a packed or binary date needs a pattern of digits alone, such as %s", syntax.Quote("YYYYMMDD"))
	case t.Digits > min(room, MaxDigits):
		w.r.faults.Addf(w.Pos, "the %d digits of %q do not fit in this number", t.Digits, w.Pattern)
	}
}

// patternWidth returns the bytes of a date in its character set, or 0 if that varies.
func patternWidth(t *Type) (width int) {
	for _, e := range t.Pattern.Elements() {
		switch {
		case e.Part == datetime.Literal:
			encoded, _ := t.Charset.Encode(nil, e.Text)
			width += len(encoded)
		case e.Width == 0:
			return 0
		default:
			width += e.Width * t.Charset.Unit()
		}
	}
	return width
}
