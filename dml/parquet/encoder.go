package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/raw"
)

// A page ends with the Rows that takes it past either of these.
const (
	pageEntries = 20_000
	pageBytes   = 256 << 10
)

// Chunk is one column of a row group, ready to be written.
type Chunk struct {
	data []byte
	// meta has offsets from the start of data.
	meta format.ColumnMetaData
}

// Encoder makes chunks. Each worker has its own. The zero Encoder is ready for use.
type Encoder struct {
	deflater
	dictionary dictionary
	parts      []*shreds
	body       []byte
	levels     []uint8
}

// Encode makes a column of some rows into a chunk, whose room it reuses.
func (e *Encoder) Encode(dst *Chunk, rows []*Rows, column int) error {
	l := rows[0].layout
	s := l.columns[column]
	*dst = Chunk{dst.data[:0], format.ColumnMetaData{Type: s.physical, PathInSchema: s.names, Codec: l.compression, Encoding: []format.Encoding{format.Plain, format.RLE}}}
	e.parts = e.parts[:0]
	for _, r := range rows {
		c := &r.columns[column]
		e.parts = append(e.parts, c)
		dst.meta.NumValues += int64(c.entries)
		dst.meta.Statistics.NullCount += int64(c.entries - c.values)
	}
	encoding, bounded, distinct := format.Plain, e.parts, &e.dictionary.distinct
	if e.dictionary.build(s, e.parts) {
		encoding, bounded = format.RLEDictionary, []*shreds{distinct}
		e.body = s.appendPlain(e.body[:0], distinct)
		header := format.DictionaryPageHeader{NumValues: int32(distinct.values), Encoding: format.Plain}
		if err := e.addPage(dst, &format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}); err != nil {
			return err
		}
		dst.meta.Encoding, dst.meta.DataPageOffset = append(dst.meta.Encoding, encoding), int64(len(dst.data))
	}
	dst.meta.Statistics.MinValue, dst.meta.Statistics.MaxValue = s.bounds(bounded)
	for rest, indexes := e.parts, e.dictionary.indexes; len(rest) > 0; {
		n, entries, values, size := 0, 0, 0, 0
		for ; n < len(rest) && entries < pageEntries && size < pageBytes; n++ {
			entries, values, size = entries+rest[n].entries, values+rest[n].values, size+len(rest[n].text)
		}
		e.body = e.body[:0]
		e.addLevels(rest[:n], s.rep, func(c *shreds) []uint8 { return c.reps })
		e.addLevels(rest[:n], s.def, func(c *shreds) []uint8 { return c.defs })
		if encoding == format.RLEDictionary {
			width := max(1, widthOf(distinct.values-1))
			e.body, indexes = appendHybrid(append(e.body, byte(width)), indexes[:values], width), indexes[values:]
		} else {
			for _, c := range rest[:n] {
				e.body = s.appendPlain(e.body, c)
			}
		}
		header := format.DataPageHeader{NumValues: int32(entries), Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}
		header.Statistics.NullCount = int64(entries - values)
		if err := e.addPage(dst, &format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}); err != nil {
			return err
		}
		rest = rest[n:]
	}
	dst.meta.TotalCompressedSize = int64(len(dst.data))
	return nil
}

func (e *Encoder) addLevels(parts []*shreds, most uint8, of func(*shreds) []uint8) {
	if most == 0 {
		return
	}
	e.levels = e.levels[:0]
	for _, c := range parts {
		e.levels = append(e.levels, of(c)...)
	}
	at := len(e.body)
	e.body = appendHybrid(append(e.body, 0, 0, 0, 0), e.levels, widthOf(int(most)))
	binary.LittleEndian.PutUint32(e.body[at:], uint32(len(e.body)-at-4))
}

func (e *Encoder) addPage(dst *Chunk, h *format.PageHeader) error {
	if len(e.body) > largestPage {
		return errPageTooLarge
	}
	stored := e.deflate(e.body, dst.meta.Codec)
	h.UncompressedPageSize, h.CompressedPageSize, h.CRC = int32(len(e.body)), int32(len(stored)), int32(crc32.ChecksumIEEE(stored))
	header, err := thrift.Marshal(&protocol, h)
	dst.data = append(append(dst.data, header...), stored...)
	dst.meta.TotalUncompressedSize += int64(len(header) + len(e.body))
	return err
}

func (s *slot) appendPlain(dst []byte, c *shreds) []byte {
	at := len(dst)
	switch s.width {
	case 0:
		return append(dst, c.text...)
	case 8:
		return append(dst, raw.BytesOf(c.lows)...)
	case 4:
		dst = slices.Grow(dst, 4*len(c.lows))[:at+4*len(c.lows)]
		for i, v := range c.lows {
			binary.LittleEndian.PutUint32(dst[at+4*i:], uint32(v))
		}
	default:
		dst = slices.Grow(dst, 16*len(c.lows))[:at+16*len(c.lows)]
		for i, v := range c.lows {
			value := dst[at+16*i:][:16]
			binary.BigEndian.PutUint64(value, uint64(c.high(i)))
			binary.BigEndian.PutUint64(value[8:], uint64(v))
		}
	}
	return dst
}

// bounds returns the least and greatest values, by which readers skip row groups.
// It gives none for reals, whose NaNs have no order, for long strings, or for numbers past 64 bits.
func (s *slot) bounds(parts []*shreds) (least, greatest []byte) {
	if s.width == 0 {
		return stringBounds(parts)
	}
	// With this bit flipped, unsigned numbers compare as signed ones.
	var flip int64
	if s.t.Kind == dml.Integer && s.t.Unsigned {
		flip = math.MinInt64
	}
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for _, c := range parts {
		if len(c.highs) > 0 || s.t.Kind == dml.Real {
			return nil, nil
		}
		for _, v := range c.lows {
			low, high = min(low, v^flip), max(high, v^flip)
		}
	}
	if low > high {
		return nil, nil
	}
	return s.appendPlain(nil, &shreds{lows: []int64{low ^ flip}}), s.appendPlain(nil, &shreds{lows: []int64{high ^ flip}})
}

func stringBounds(parts []*shreds) (least, greatest []byte) {
	const longest = 256
	for _, c := range parts {
		for text := c.text; len(text) > 0; {
			var entry []byte
			entry, text = cutString(text)
			// The first byte settles most values.
			switch value := entry[4:]; {
			case least == nil:
				least, greatest = value, value
			case len(least) > 0 && len(value) > 0 && least[0] < value[0] && value[0] < greatest[0]:
			case bytes.Compare(value, greatest) > 0:
				greatest = value
			case bytes.Compare(value, least) < 0:
				least = value
			}
		}
	}
	if least == nil || len(least) > longest || len(greatest) > longest {
		return nil, nil
	}
	return bytes.Clone(least), bytes.Clone(greatest)
}
