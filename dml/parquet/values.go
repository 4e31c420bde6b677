package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/bits"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
)

const largestNarrow = 1e18 - 1

// resetValues readies a column for convert and gather.
func (n *node) resetValues(dst *batch.Column, rows int) {
	if n.scale > decimal.MaxNarrowScale {
		dst.ResetWide(rows)
		return
	}
	dst.Reset(rows)
	dst.Scale = n.scale
}

// convert sets count rows of dst, from at on, to a page's values, from first on.
func (n *node) convert(dst *batch.Column, at int, p *page, first, count int, arena *batch.Arena) error {
	switch {
	case count == 0:
	case n.uuid:
		for i := range count {
			dst.Strs[at+i] = arena.Keep(appendUUID(arena.Room(36), p.bytes(&n.leaf, first+i)))
		}
	case dst.IsText() && n.width == 0:
		data, starts, gap := raw.String(p.data), p.starts[first:][:count+1], p.gap
		for i, strs := 0, dst.Strs[at:][:count]; i < count; i++ {
			strs[i] = data[starts[i] : starts[i+1]-gap]
		}
	case dst.IsText():
		for i := range count {
			dst.Strs[at+i] = raw.String(p.bytes(&n.leaf, first+i))
		}
	case n.t.Kind == dml.Real:
		convertReals(dst.Reals[at:][:count], p.data[first*n.width:], n.width)
	case n.physical == format.ByteArray || n.physical == format.FixedLenByteArray:
		return n.convertDecimals(dst, at, p, first, count)
	default:
		ints := dst.Ints[at:][:count]
		if n.convertInts(ints, p.data[first*n.width:]); dst.IsNumber() && (n.width == 8 || dst.Wide) {
			n.widenIfNeeded(dst, at, ints)
		}
	}
	return nil
}

func appendUUID(dst, id []byte) []byte {
	for _, size := range []int{4, 2, 2, 2} {
		dst, id = append(hex.AppendEncode(dst, id[:size]), '-'), id[size:]
	}
	return hex.AppendEncode(dst, id)
}

func convertReals(dst []float64, src []byte, width int) {
	for i := range dst {
		switch width {
		case 8:
			dst[i] = math.Float64frombits(binary.LittleEndian.Uint64(src[8*i:]))
		case 4:
			dst[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(src[4*i:])))
		default:
			dst[i] = halfFloat(binary.LittleEndian.Uint16(src[2*i:]))
		}
	}
}

func halfFloat(h uint16) float64 {
	exponent, fraction, sign := int(h>>10&31), float64(h&1023), 1-2*float64(h>>15)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}

// convertInts leaves a date or time that is outside the calendar outside it, however far.
func (n *node) convertInts(dst []int64, src []byte) {
	switch {
	case n.width == 1:
		for i := range dst {
			dst[i] = int64(src[i])
		}
	case n.width == 4 && n.t.Unsigned:
		for i := range dst {
			dst[i] = int64(binary.LittleEndian.Uint32(src[4*i:]))
		}
	case n.width == 4:
		for i := range dst {
			dst[i] = int64(int32(binary.LittleEndian.Uint32(src[4*i:])))
		}
	case n.width == 8:
		copy(raw.BytesOf(dst), src)
	default:
		// INT96 is nanoseconds into a day, then the Julian day.
		const julianDay1900, far = 2415021, 1 << 24
		for i := range dst {
			day := min(max(int64(int32(binary.LittleEndian.Uint32(src[12*i+8:])))-julianDay1900, -far), far)
			dst[i] = day*datetime.MicrosPerDay + floorMicros(int64(binary.LittleEndian.Uint64(src[12*i:])))
		}
	}
	switch {
	case n.unit == time.Millisecond:
		for i, v := range dst {
			dst[i] = min(max(v, -1<<52), 1<<52)*1000 + n.origin
		}
	case n.unit == time.Nanosecond:
		for i, v := range dst {
			dst[i] = floorMicros(v) + n.origin
		}
	case n.origin != 0:
		for i, v := range dst {
			dst[i] = min(v, 1<<62) + n.origin
		}
	}
}

func floorMicros(nanos int64) int64 { return nanos/1000 + nanos%1000>>63 }

// widenIfNeeded moves integers that were just read to Decimals, if the column is wide or one of them needs it to be.
func (n *node) widenIfNeeded(dst *batch.Column, at int, ints []int64) {
	var least, most int64
	for _, v := range ints {
		least, most = min(least, v), max(most, v)
	}
	if n.t.Unsigned && least < 0 || n.t.Kind == dml.Decimal && (least < -largestNarrow || most > largestNarrow) {
		dst.Widen()
	}
	for i := 0; dst.Wide && i < len(ints); i++ {
		if dst.Decimals[at+i] = decimal.New(ints[i], n.scale); n.t.Unsigned {
			dst.Decimals[at+i] = decimal.FromUint64(uint64(ints[i]))
		}
	}
}

// convertDecimals reads two's complement numbers, most significant byte first.
func (n *node) convertDecimals(dst *batch.Column, at int, p *page, first, count int) error {
	if n.width == 16 && !dst.Wide {
		src, ints := p.data[16*first:][:16*count], dst.Ints[at:][:count]
		var high, farthest uint64
		for i := range ints {
			value := src[16*i:][:16]
			v := int64(binary.BigEndian.Uint64(value[8:]))
			ints[i], high, farthest = v, high|(binary.BigEndian.Uint64(value)^uint64(v>>63)), max(farthest, uint64(v+largestNarrow))
		}
		if high == 0 && farthest <= 2*largestNarrow {
			return nil
		}
	}
	for i := range count {
		value := p.bytes(&n.leaf, first+i)
		var hi, lo, lost uint64
		if len(value) > 0 {
			hi, lo = uint64(int8(value[0])>>7), uint64(int8(value[0])>>7)
		}
		sign := hi
		for _, b := range value {
			lost |= (hi ^ sign) >> 56
			hi, lo = hi<<8|lo>>56, lo<<8|uint64(b)
		}
		if !dst.Wide && hi == uint64(int64(lo)>>63) && lost == 0 && lo+largestNarrow <= 2*largestNarrow {
			dst.Ints[at+i] = int64(lo)
			continue
		}
		if sign != 0 {
			hi, lo = negate(hi, lo)
		}
		// These are the halves of 10^38.
		if lost != 0 || hi > 0x4B3B4CA85A86C47A || hi == 0x4B3B4CA85A86C47A && lo >= 0x098A224000000000 {
			return damaged("a decimal has more than %d digits", decimal.MaxDigits)
		}
		dst.Widen()
		dst.Decimals[at+i] = decimal.FromParts(sign != 0, hi, lo, -n.scale)
	}
	return nil
}

func negate(hi, lo uint64) (uint64, uint64) {
	lo, borrow := bits.Sub64(0, lo, 0)
	return -hi - borrow, lo
}

// gather sets rows of dst, from at on, to entries of a dictionary.
func gather(dst *batch.Column, at int, dictionary *batch.Column, indexes []int32) {
	switch {
	case dst.IsText():
		pick(dst.Strs[at:], dictionary.Strs, indexes)
	case dst.Type.Kind == dml.Real:
		pick(dst.Reals[at:], dictionary.Reals, indexes)
	case dst.Wide || dictionary.Wide:
		dst.Widen()
		for i, index := range indexes {
			dst.Decimals[at+i] = dictionary.Decimal(index)
		}
	default:
		pick(dst.Ints[at:], dictionary.Ints, indexes)
	}
}

func pick[T any](dst, from []T, indexes []int32) {
	dst = dst[:len(indexes)]
	for i, index := range indexes {
		dst[i] = from[index]
	}
}

// spread moves a column's first values to the given rows, and zeroes the others.
func spread(c *batch.Column, rows []int32) {
	switch {
	case c.IsText():
		spreadSlice(c.Strs, rows)
	case c.Type.Kind == dml.Real:
		spreadSlice(c.Reals, rows)
	case c.Wide:
		spreadSlice(c.Decimals, rows)
	default:
		spreadSlice(c.Ints, rows)
	}
}

func spreadSlice[T any](s []T, rows []int32) {
	var zero T
	clear(s[len(rows):])
	for i := len(rows) - 1; i >= 0 && int(rows[i]) != i; i-- {
		s[rows[i]], s[i] = s[i], zero
	}
}

// dropZeros lowers the scale of a DECIMAL(38,9) to whole numbers or cents where it can, since arithmetic on nine places soon outgrows 64 bits.
func dropZeros(c *batch.Column, present []int32) {
	if c.Wide {
		c.Narrow(present)
		return
	}
	var places, finer int64
	for _, v := range c.Ints {
		if places, finer = places|v%1e9, finer|v%1e7; finer != 0 {
			return
		}
	}
	if c.Scale = 2; places == 0 {
		c.Scale = 0
	}
	for i, v := range c.Ints {
		if c.Ints[i] = v / 1e7; places == 0 {
			c.Ints[i] = v / 1e9
		}
	}
}
