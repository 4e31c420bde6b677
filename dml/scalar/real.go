package scalar

import (
	"math"
	"strconv"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/raw"
)

// parseReal reads an IEEE or IBM real.
func parseReal(t *dml.Type, cell string) (float64, error) {
	if len(cell) != t.Extent.Fixed {
		return 0, errWidth
	}
	_, word := loadBits(t, cell, 0)
	switch {
	case t.Storage == dml.IBMFloat:
		return fromIBM(word << (64 - 8*len(cell))), nil
	case len(cell) == 4:
		return float64(math.Float32frombits(uint32(word))), nil
	}
	return math.Float64frombits(word), nil
}

// An IBM real is a sign, a power of 16 in excess 64, and a fraction. The short form lacks the last four bytes.
const (
	ibmFractionBits = 56
	ibmExcess       = 64
)

func fromIBM(word uint64) float64 {
	power := int(word>>ibmFractionBits&0x7F) - ibmExcess
	f := math.Ldexp(float64(word&(1<<ibmFractionBits-1)), 4*power-ibmFractionBits)
	if word>>63 != 0 {
		return -f
	}
	return f
}

// toIBM rounds to the nearest real of 4 or 8 bytes, and returns it in the long form.
func toIBM(f float64, size int) (uint64, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, errRange
	}
	_, exponent := math.Frexp(f)
	power, fractionBits := max((exponent+3)>>2, -ibmExcess), 8*size-8
	fraction := uint64(math.Round(math.Ldexp(math.Abs(f), fractionBits-4*power)))
	if fraction>>fractionBits != 0 {
		fraction, power = fraction>>4, power+1
	}
	switch {
	case fraction == 0:
		return 0, nil
	case power >= ibmExcess:
		return 0, errRange
	}
	return bit(f < 0)<<63 | uint64(power+ibmExcess)<<ibmFractionBits | fraction<<(ibmFractionBits-fractionBits), nil
}

// fitReal rounds to the precision of a type.
func fitReal(t *dml.Type, f float64) (float64, error) {
	switch {
	case t.Storage == dml.IBMFloat:
		word, err := toIBM(f, t.Extent.Fixed)
		return fromIBM(word), err
	case t.Extent.Fixed != 4:
		return f, nil
	case math.IsInf(float64(float32(f)), 0) && !math.IsInf(f, 0):
		return 0, errRange
	}
	return float64(float32(f)), nil
}

func appendRealBytes(dst []byte, t *dml.Type, f float64) ([]byte, error) {
	f, err := fitReal(t, f)
	word := math.Float64bits(f)
	switch {
	case err != nil:
		return dst, err
	case t.Storage == dml.IBMFloat:
		word, err = toIBM(f, t.Extent.Fixed)
		word >>= 64 - 8*t.Extent.Fixed
	case t.Extent.Fixed == 4:
		word = uint64(math.Float32bits(float32(f)))
	}
	return appendBits(dst, t, 0, word), err
}

// AppendReal appends the shortest text that reads back as the same real of 32
// or 64 bits. Only very large and very small ones get an exponent.
func AppendReal(dst []byte, f float64, bits int) []byte {
	format := byte('f')
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	return strconv.AppendFloat(dst, f, format, -1, bits)
}

func realText(f float64) string { return raw.String(AppendReal(nil, f, 64)) }
