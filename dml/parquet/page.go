package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/dml/raw"
)

// page is a page that is unpacked far enough for any range of it to be read.
type page struct {
	// entries counts its values, NULLs and empty lists. With no defs, each is a value.
	entries    int
	defs, reps []uint8

	// The values are indexes into the dictionary, or else data. If they vary in
	// size, value i is from starts[i] to starts[i+1], less a gap for the next one's length.
	indexed bool
	indexes []int32
	data    []byte
	starts  []uint32
	gap     uint32

	body, decoded []byte
	// holders counts the slices that have a part of the page, and its chunk while more may.
	holders atomic.Int32
}

//lint:ignore SA1019 files still come with it
const oldDictionary = format.PlainDictionary

var errValuesCutShort = damaged("a page has fewer values than its header says")

// readLevels returns n levels, or none if they are all the greatest and that may be left unsaid.
func readLevels(dst []uint8, src []byte, most uint8, n int, mayOmit bool, scratch *[]int32) ([]uint8, error) {
	if most == 0 {
		return dst[:0], nil
	}
	if header, size := binary.Uvarint(src); mayOmit && size > 0 && size < len(src) && header == uint64(n)<<1 && src[size] == most {
		return dst[:0], nil
	}
	var err error
	if *scratch, err = unpackHybrid(*scratch, src, widthOf(int(most)), n); err != nil {
		return dst, err
	}
	dst = slices.Grow(dst[:0], n)[:n]
	var greatest int32
	for i, level := range *scratch {
		dst[i], greatest = uint8(level), max(greatest, level)
	}
	if greatest > int32(most) {
		return dst, damaged("a page has a level that the schema does not")
	}
	return dst, nil
}

// cutPrefixed splits off the bytes that follow their length.
func cutPrefixed(src []byte) (part, rest []byte, err error) {
	if len(src) < 4 || int(binary.LittleEndian.Uint32(src)) > len(src)-4 {
		return nil, nil, errValuesCutShort
	}
	end := 4 + int(binary.LittleEndian.Uint32(src))
	return src[4:end], src[end:], nil
}

// readValues makes n values ready.
func (p *page) readValues(l *leaf, src []byte, encoding format.Encoding, n int) (err error) {
	p.indexed, p.data, p.starts, p.gap = false, src, p.starts[:0], 0
	isBytes := l.physical == format.ByteArray || l.physical == format.FixedLenByteArray
	switch {
	case n == 0:
		return nil
	case encoding == oldDictionary || encoding == format.RLEDictionary:
		if p.indexed = true; len(src) == 0 {
			return errValuesCutShort
		}
		p.indexes, err = unpackHybrid(p.indexes, src[1:], uint(src[0]), n)
		return err
	case l.physical == format.Boolean && (encoding == format.Plain || encoding == format.RLE):
		err = p.readBooleans(src, encoding, n)
	case encoding == format.Plain && l.width == 0:
		return p.findStrings(src, n)
	case encoding == format.Plain:
	case encoding == format.ByteStreamSplit && l.width > 0:
		if len(src) != n*l.width {
			return errValuesCutShort
		}
		p.decoded = slices.Grow(p.decoded[:0], len(src))[:len(src)]
		for stream := range l.width {
			for i, b := range src[stream*n:][:n] {
				p.decoded[i*l.width+stream] = b
			}
		}
		p.data = p.decoded
	case encoding == format.DeltaBinaryPacked && (l.physical == format.Int32 || l.physical == format.Int64),
		encoding == format.DeltaLengthByteArray && l.physical == format.ByteArray,
		encoding == format.DeltaByteArray && isBytes:
		if err = p.readDeltas(l, src, encoding, n); err != nil {
			err = damaged("a page's %v values cannot be read: %v", encoding, err)
		}
	default:
		return fmt.Errorf("its encoding, %v for %v, is not supported", encoding, l.physical)
	}
	if err == nil && (len(p.data) < n*l.width || l.width == 0 && len(p.starts) <= n) {
		return errValuesCutShort
	}
	return err
}

func (p *page) readBooleans(src []byte, encoding format.Encoding, n int) (err error) {
	if encoding == format.RLE {
		if src, _, err = cutPrefixed(src); err == nil {
			p.decoded, err = readLevels(p.decoded, src, 1, n, false, &p.indexes)
		}
	} else {
		p.decoded = p.decoded[:0]
		for i := range min(n, 8*len(src)) {
			p.decoded = append(p.decoded, src[i/8]>>(i%8)&1)
		}
	}
	p.data = p.decoded
	return err
}

func (p *page) findStrings(src []byte, n int) error {
	if 4*n > len(src) {
		return errValuesCutShort
	}
	p.starts, p.gap = slices.Grow(p.starts, n+1)[:n+1], 4
	at := 0
	for i := range p.starts[:n] {
		if at+4 > len(src) {
			return errValuesCutShort
		}
		p.starts[i] = uint32(at + 4)
		at += 4 + int(binary.LittleEndian.Uint32(src[at:]))
	}
	if p.starts[n] = uint32(at + 4); at > len(src) {
		return errValuesCutShort
	}
	return nil
}

func (p *page) readDeltas(l *leaf, src []byte, encoding format.Encoding, n int) (err error) {
	// The header has a block size, a number of miniblocks, and the count that the library allocates for.
	var count uint64
	for i, rest := 0, src; i < 3; i++ {
		var size int
		count, size = binary.Uvarint(rest)
		rest = rest[max(size, 0):]
	}
	if count != uint64(n) {
		return errors.New("their number is not the header's")
	}
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	switch {
	case l.physical == format.Int32:
		var values []int32
		values, err = new(delta.BinaryPackedEncoding).DecodeInt32(nil, src)
		p.data = raw.BytesOf(values)
	case l.physical == format.Int64:
		var values []int64
		values, err = new(delta.BinaryPackedEncoding).DecodeInt64(nil, src)
		p.data = raw.BytesOf(values)
	case encoding == format.DeltaLengthByteArray:
		p.decoded, p.starts, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(p.decoded[:0], src, p.starts)
		p.data = p.decoded
	case new(delta.ByteArrayEncoding).EstimateDecodeByteArraySize(src) > largestPage:
		return fmt.Errorf("they take more than %d bytes", largestPage)
	default:
		p.decoded, p.starts, err = new(delta.ByteArrayEncoding).DecodeByteArray(p.decoded[:0], src, p.starts)
		p.data = p.decoded
	}
	return err
}

// bytes returns a value that is not indexed.
func (p *page) bytes(l *leaf, i int) []byte {
	if l.width > 0 {
		return p.data[i*l.width:][:l.width]
	}
	return p.data[p.starts[i] : p.starts[i+1]-p.gap]
}

// isUTF8 reports whether the first n values are.
func (p *page) isUTF8(l *leaf, n int) bool {
	// Short lengths are ASCII, so they neither spoil good text nor complete a broken character.
	short := p.gap > 0
	for i := 0; short && i < n; i++ {
		short = p.starts[i+1]-p.starts[i] < 0x80
	}
	if short && n > 0 {
		return raw.ValidUTF8(raw.String(p.data[:p.starts[n]-p.gap]))
	}
	for i := range n {
		if !raw.ValidUTF8(raw.String(p.bytes(l, i))) {
			return false
		}
	}
	return true
}
