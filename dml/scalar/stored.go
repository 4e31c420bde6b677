package scalar

import (
	"errors"
	"math/bits"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
)

// This file holds the general routines for zoned, packed and binary numbers.

var (
	errWidth     = errors.New("it has the wrong number of bytes")
	errDigit     = errors.New("it has a byte that is not a digit")
	errNibble    = errors.New("it has a half-byte that is not a digit")
	errSign      = errors.New("it has no valid sign")
	errSigned    = errors.New("it has a sign, and the type is unsigned")
	errOtherSign = errors.New("its sign follows another convention than the declared one")
	errLowValues = errors.New(`it is all low values; if that means NULL, declare = NULL("\0")`)
)

// parseStored reads a zoned, packed or binary number.
func parseStored(t *dml.Type, cell string) (decimal.Decimal, error) {
	if cell == "" || isFixed(t) && len(cell) != t.Extent.Fixed {
		return decimal.Decimal{}, errWidth
	}
	var d decimal.Decimal
	var err error
	switch t.Storage {
	case dml.Zoned:
		d, err = parseZoned(t, cell)
	case dml.Packed:
		d, err = parsePacked(t, cell)
	default:
		d, err = parseBinary(t, cell)
	}
	switch {
	case err == nil && t.Kind == dml.Decimal && t.Digits > 0 && d.IntegerDigits() > t.Digits:
		err = errTooLarge
	case err == nil:
		return d.Shift(-t.Scale)
	}
	switch {
	case strings.Trim(cell, blankOf(t.Charset)) == "":
		err = errBlank
	case strings.Trim(cell, "\x00") == "":
		err = errLowValues
	}
	return d, err
}

func signed(digits []byte, negative bool) (decimal.Decimal, error) {
	d, err := decimal.ParseExact(raw.String(digits))
	if negative {
		d = d.Neg()
	}
	return d, err
}

// The sign half-bytes of packed decimals, which are also the zones of EBCDIC digits.
const (
	nibblePlus     = 0xC
	nibbleMinus    = 0xD
	nibbleUnsigned = 0xF
)

// signOfNibble knows the rarer signs A, B and E only for a lenient type.
func signOfNibble(t *dml.Type, nibble byte) (negative bool, err error) {
	negative = nibble == nibbleMinus || nibble == 0xB
	switch {
	case nibble < 0xA:
		return false, errSign
	case (nibble < nibblePlus || nibble == 0xE) && !t.LenientSign:
		return false, errOtherSign
	case negative && t.Unsigned:
		return false, errNegative
	}
	return negative, nil
}

func nibbleOfSign(t *dml.Type, negative bool) byte {
	switch {
	case negative:
		return nibbleMinus
	case t.Unsigned:
		return nibbleUnsigned
	}
	return nibblePlus
}

// The overpunched digits 0 to 9 after translation from EBCDIC, and as ASCII compilers write them.
const (
	punchedPlus  = "{ABCDEFGHI"
	punchedMinus = "}JKLMNOPQR"
	asciiMinus   = "pqrstuvwxy"
)

// readPunch reads the byte of a zoned decimal that holds both a digit and the sign.
func readPunch(t *dml.Type, b byte) (digit byte, negative bool, err error) {
	if digit = b - glyph(t.Charset, '0'); digit <= 9 {
		return digit, false, nil
	}
	if t.Charset.IsEBCDIC() {
		if digit = b & 0xF; digit > 9 {
			return 0, false, errDigit
		}
		negative, err = signOfNibble(t, b>>4)
	} else {
		at := strings.IndexByte(punchedPlus+punchedMinus+asciiMinus, b)
		switch digit, negative = byte(at%10), at >= 10; {
		case at < 0:
			err = errDigit
		case at >= 20 != t.ASCIISigns && !t.LenientSign:
			err = errOtherSign
		}
	}
	if err == nil && t.Unsigned && (negative || !t.LenientSign) {
		err = errSigned
	}
	return digit, negative, err
}

// punch undoes readPunch.
func punch(t *dml.Type, digit byte, negative bool) byte {
	switch {
	case t.Charset.IsEBCDIC():
		return nibbleOfSign(t, negative)<<4 | digit
	case negative && t.ASCIISigns:
		return asciiMinus[digit]
	case negative:
		return punchedMinus[digit]
	case t.Unsigned || t.ASCIISigns:
		return '0' + digit
	}
	return punchedPlus[digit]
}

func hasSeparateSign(t *dml.Type) bool {
	return t.Sign == dml.SignLeadingSeparate || t.Sign == dml.SignTrailingSeparate
}

func hasLeadingSign(t *dml.Type) bool {
	return t.Sign == dml.SignLeading || t.Sign == dml.SignLeadingSeparate
}

func readSeparateSign(t *dml.Type, b byte) (negative bool, err error) {
	switch negative = b == glyph(t.Charset, '-'); {
	case negative && t.Unsigned:
		return false, errNegative
	case negative || b == glyph(t.Charset, '+') || t.LenientSign && b == glyph(t.Charset, ' '):
		return negative, nil
	}
	return false, errSign
}

// parseZoned takes leading blanks as zeros, so long as a digit follows them.
func parseZoned(t *dml.Type, cell string) (decimal.Decimal, error) {
	signByte, body := cell[len(cell)-1], cell[:len(cell)-1]
	if hasLeadingSign(t) {
		signByte, body = cell[0], cell[1:]
	}
	var (
		room     [decimal.MaxDigits + 2]byte
		digits   = room[:0]
		punched  byte
		negative bool
		err      error
	)
	if hasSeparateSign(t) {
		negative, err = readSeparateSign(t, signByte)
	} else {
		punched, negative, err = readPunch(t, signByte)
	}
	if err != nil {
		return decimal.Decimal{}, err
	}
	if t.Sign == dml.SignLeading {
		digits = append(digits, '0'+punched)
	}
	zero, blank := glyph(t.Charset, '0'), glyph(t.Charset, ' ')
	for i := range len(body) {
		if digit := body[i] - zero; digit <= 9 {
			digits = append(digits, '0'+digit)
		} else if body[i] != blank || len(digits) > 0 {
			return decimal.Decimal{}, errDigit
		}
	}
	if !hasSeparateSign(t) && !hasLeadingSign(t) {
		digits = append(digits, '0'+punched)
	}
	return signed(digits, negative)
}

func parsePacked(t *dml.Type, cell string) (d decimal.Decimal, err error) {
	count, negative := 2*len(cell), false
	if t.Sign != dml.SignStripped {
		count--
		if negative, err = signOfNibble(t, cell[len(cell)-1]&0xF); err != nil {
			return d, err
		}
	}
	var room [decimal.MaxDigits + 2]byte
	digits := room[:0]
	for i := range count {
		digit := cell[i/2] >> (4 - i%2*4) & 0xF
		if digit > 9 {
			return d, errNibble
		}
		digits = append(digits, '0'+digit)
	}
	return signed(digits, negative)
}

func negate128(hi, lo uint64) (uint64, uint64) {
	lo, borrow := bits.Sub64(0, lo, 0)
	return -hi - borrow, lo
}

// byteOfWeight returns where, in n bytes, the one worth 256^weight lies.
func byteOfWeight(t *dml.Type, weight, n int) int {
	if t.BigEndian {
		return n - 1 - weight
	}
	return weight
}

// loadBits returns the low 128 bits of a binary number, with the given bits above a shorter one.
func loadBits(t *dml.Type, cell string, above uint64) (hi, lo uint64) {
	hi, lo = above, above
	for weight := len(cell) - 1; weight >= 0; weight-- {
		hi, lo = hi<<8|lo>>56, lo<<8|uint64(cell[byteOfWeight(t, weight, len(cell))])
	}
	return hi, lo
}

func appendBits(dst []byte, t *dml.Type, hi, lo uint64) []byte {
	n := t.Extent.Fixed
	dst = append(dst, make([]byte, n)...)
	for weight := range n {
		dst[len(dst)-n+byteOfWeight(t, weight, n)] = byte(lo)
		hi, lo = uint64(int64(hi)>>8), hi<<56|lo>>8
	}
	return dst
}

func parseBinary(t *dml.Type, cell string) (decimal.Decimal, error) {
	if len(cell) > 16 {
		return decimal.Decimal{}, errWidth
	}
	negative := !t.Unsigned && cell[byteOfWeight(t, len(cell)-1, len(cell))] >= 0x80
	hi, lo := loadBits(t, cell, -bit(negative))
	if negative {
		hi, lo = negate128(hi, lo)
	}
	d := decimal.FromParts(negative, hi, lo, 0)
	if d.IntegerDigits() > decimal.MaxDigits {
		return d, errTooLarge
	}
	return d, nil
}

// checkStored reports whether a number, rounded to the type's scale, is within its digits and bytes.
func checkStored(t *dml.Type, d decimal.Decimal) error {
	hi, lo, ok := d.Magnitude(t.Scale)
	if !ok || t.Kind == dml.Decimal && t.Digits > 0 && decimal.FromParts(false, hi, lo, 0).IntegerDigits() > t.Digits {
		return errTooLarge
	}
	if t.Storage != dml.Binary {
		return nil
	}
	if d.Sign() < 0 { // there is one more negative number than positive
		hi, lo = hi-bit(lo == 0), lo-1
	}
	length := bits.Len64(lo)
	if hi != 0 {
		length = 64 + bits.Len64(hi)
	}
	if length+int(bit(!t.Unsigned)) > 8*t.Extent.Fixed {
		return errRange
	}
	return nil
}

// appendStored appends a number that fits its zoned, packed or binary type.
func appendStored(dst []byte, t *dml.Type, d decimal.Decimal) []byte {
	hi, lo, _ := d.Magnitude(t.Scale)
	negative := d.Sign() < 0
	if t.Storage == dml.Binary {
		if negative {
			hi, lo = negate128(hi, lo)
		}
		return appendBits(dst, t, hi, lo)
	}
	var room [decimal.MaxDigits + 2]byte
	digits := decimal.FromParts(false, hi, lo, 0).Append(room[:0])
	if t.Storage == dml.Packed {
		return appendPacked(dst, t, digits, negative)
	}
	return appendZoned(dst, t, digits, negative)
}

func appendPacked(dst []byte, t *dml.Type, digits []byte, negative bool) []byte {
	dst = append(dst, make([]byte, t.Extent.Fixed)...)
	nibble := 2*len(dst) - 1
	if t.Sign != dml.SignStripped {
		dst[nibble/2] = nibbleOfSign(t, negative)
		nibble--
	}
	for i := len(digits) - 1; i >= 0; i, nibble = i-1, nibble-1 {
		dst[nibble/2] |= (digits[i] - '0') << (4 - nibble%2*4)
	}
	return dst
}

func appendZoned(dst []byte, t *dml.Type, digits []byte, negative bool) []byte {
	zero, sign := glyph(t.Charset, '0'), glyph(t.Charset, "+-"[bit(negative)])
	if t.Sign == dml.SignLeadingSeparate {
		dst = append(dst, sign)
	}
	first := len(dst)
	for range t.Digits - len(digits) {
		dst = append(dst, zero)
	}
	for _, digit := range digits {
		dst = append(dst, digit-'0'+zero)
	}
	switch last := len(dst) - 1; t.Sign {
	case dml.SignTrailingSeparate:
		dst = append(dst, sign)
	case dml.SignLeading:
		dst[first] = punch(t, dst[first]-zero, negative)
	case dml.SignTrailing:
		dst[last] = punch(t, dst[last]-zero, negative)
	}
	return dst
}
