package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
)

const (
	largestPage       = 512 << 20
	largestPageHeader = 16 << 20
	mostPageEntries   = 1 << 25
)

// span is a range of a page's entries, and the number of the first value among them.
type span struct {
	*page
	from, to, value int
}

// chunkReader cuts one column of a row group into the group's slices. Pages can
// be unpacked only in order, so whoever comes first does that for the others.
type chunkReader struct {
	*node
	data io.ReaderAt
	meta *format.ColumnMetaData
	// wantsText is set if the values will be used as UTF-8.
	wantsText bool

	mu          sync.Mutex
	offset, end int64
	// unread counts the entries in the pages after rest, which is what the slices so far have left of the last.
	unread     int64
	rest       span
	dictionary *batch.Column
	// ready holds the slices before next that nobody has taken.
	ready map[int][]span
	next  int
	err   error
}

// unpacker is one worker's room for reading pages.
type unpacker struct {
	inflater
	stored []byte
	levels []int32
}

// take returns a slice's spans. The caller holds the lock.
func (c *chunkReader) take(g *Group, slice int, u *unpacker) ([]span, error) {
	for ; c.next <= slice; c.next++ {
		if c.err == nil {
			c.ready[c.next], c.err = c.cut(g.sliceRows(c.next), c.next == g.Slices-1, u)
		}
		if c.err != nil {
			return nil, fmt.Errorf("column %s of row group %d: %w", c.path, g.number+1, c.err)
		}
	}
	spans := c.ready[slice]
	delete(c.ready, slice)
	return spans, nil
}

func (c *chunkReader) cut(rows int, last bool, u *unpacker) (spans []span, err error) {
	repeated := c.within.rep > 0
	// A row's last entries may be on the next page, so a list ends only where another row begins.
	for rows > 0 || repeated && (c.unread > 0 || c.rest.from < c.rest.to) {
		if c.rest.from == c.rest.to {
			if err := c.nextPage(u); err != nil {
				return nil, err
			}
			continue
		}
		s := c.rest
		if s.to, rows = s.rowsEnd(rows); s.to > s.from {
			if repeated && spans == nil && s.reps[s.from] != 0 {
				return nil, damaged("a column starts in the middle of a list")
			}
			s.holders.Add(1)
			spans, c.rest.from, c.rest.value = append(spans, s), s.to, s.value+s.values(c.def)
		}
		if c.rest.from < c.rest.to {
			break
		}
	}
	if last && (c.unread > 0 || c.rest.from < c.rest.to) {
		return nil, damaged("a column has more rows than its row group")
	} else if last {
		c.release(c.rest.page)
		c.rest = span{}
	}
	return spans, nil
}

// rowsEnd returns where in the span some rows end, and how many of them it lacks.
func (s span) rowsEnd(rows int) (end, lacking int) {
	if len(s.reps) == 0 {
		n := min(rows, s.to-s.from)
		return s.from + n, rows - n
	}
	for i, rep := range s.reps[s.from:s.to] {
		if rep == 0 && rows == 0 {
			return s.from + i, 0
		} else if rep == 0 {
			rows--
		}
	}
	return s.to, rows
}

// values counts the entries that are values.
func (s span) values(def uint8) (n int) {
	if len(s.defs) == 0 {
		return s.to - s.from
	}
	for _, level := range s.defs[s.from:s.to] {
		if level == def {
			n++
		}
	}
	return n
}

func (n *node) release(p *page) {
	if p != nil && p.holders.Add(-1) == 0 {
		n.pages.Put(p)
	}
}

func (c *chunkReader) nextPage(u *unpacker) error {
	if c.unread <= 0 || c.offset >= c.end {
		return damaged("a column has fewer rows than its row group")
	}
	h, stored, err := c.readPage(u)
	switch {
	case err != nil:
		return err
	case h.Type == format.DictionaryPage && h.DictionaryPageHeader.Valid && c.dictionary == nil:
		return c.readDictionary(h, stored, u)
	case h.Type == format.IndexPage:
		return nil
	}
	c.release(c.rest.page)
	p, _ := c.pages.Get().(*page)
	if c.rest = (span{}); p == nil {
		p = &page{}
	}
	p.holders.Store(1)
	if err := c.readData(p, h, stored, u); err != nil {
		return err
	}
	c.rest, c.unread = span{page: p, to: p.entries}, c.unread-int64(p.entries)
	return nil
}

// readPage returns the next page as it is stored.
func (c *chunkReader) readPage(u *unpacker) (h *format.PageHeader, stored []byte, err error) {
	read := func(n int64) error {
		u.stored = slices.Grow(u.stored[:0], int(n)+padding)[:n]
		return readAt(c.data, u.stored, c.offset)
	}
	// A header's size is known only once it is read.
	for guess := int64(256); h == nil; guess *= 16 {
		if err := read(min(guess, c.end-c.offset)); err != nil {
			return nil, nil, err
		}
		bytes, header := protocol.NewReaderFromBytes(u.stored), &format.PageHeader{}
		if err := thrift.NewDecoder(bytes).Decode(header); err == nil {
			h, c.offset = header, c.offset+int64(bytes.BytesRead())
		} else if guess >= min(c.end-c.offset, largestPageHeader) {
			return nil, nil, damaged("the page header at byte offset %d cannot be read", c.offset)
		}
	}
	size, plain := int64(h.CompressedPageSize), int64(h.UncompressedPageSize)
	switch {
	case size < 0 || plain < 0 || size > c.end-c.offset || plain > max(c.meta.TotalUncompressedSize, 1<<20):
		return nil, nil, damaged("the page at byte offset %d is larger than its column", c.offset)
	case max(size, plain) > largestPage:
		return nil, nil, fmt.Errorf("a page takes %d bytes, and the limit is %d", max(size, plain), largestPage)
	}
	if err := read(size); err != nil {
		return nil, nil, err
	}
	if h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(u.stored) {
		return nil, nil, damaged("the page at byte offset %d fails its checksum", c.offset)
	}
	c.offset += size
	return h, u.stored, nil
}

func (c *chunkReader) readDictionary(h *format.PageHeader, stored []byte, u *unpacker) (err error) {
	p, n := &page{}, int(h.DictionaryPageHeader.V.NumValues)
	if encoding := h.DictionaryPageHeader.V.Encoding; n < 0 || encoding != format.Plain && encoding != oldDictionary {
		return damaged("a dictionary's header is not valid")
	}
	if p.body, err = u.inflate(nil, stored, c.meta.Codec, int(h.UncompressedPageSize)); err != nil {
		return err
	}
	if err := c.readValues(p, p.body, format.Plain, n); err != nil {
		return err
	}
	dictionary := batch.NewColumn(c.t)
	c.resetValues(dictionary, n)
	c.dictionary = dictionary
	return c.convert(dictionary, 0, p, 0, n, &batch.Arena{})
}

func (c *chunkReader) readData(p *page, h *format.PageHeader, stored []byte, u *unpacker) (err error) {
	var reps, defs, values []byte
	var encoding format.Encoding
	switch size := int(h.UncompressedPageSize); {
	case h.Type == format.DataPage && h.DataPageHeader.Valid:
		v1 := &h.DataPageHeader.V
		if c.def > 0 && v1.DefinitionLevelEncoding != format.RLE || c.within.rep > 0 && v1.RepetitionLevelEncoding != format.RLE {
			return errors.New("its levels are not in the RLE encoding, which is the only one supported")
		}
		p.body, err = u.inflate(p.body[:0], stored, c.meta.Codec, size)
		if p.entries, encoding, values = int(v1.NumValues), v1.Encoding, p.body; err == nil && c.within.rep > 0 {
			reps, values, err = cutPrefixed(values)
		}
		if err == nil && c.def > 0 {
			defs, values, err = cutPrefixed(values)
		}
	case h.Type == format.DataPageV2 && h.DataPageHeaderV2.Valid:
		v2, codec := &h.DataPageHeaderV2.V, c.meta.Codec
		repSize, defSize := int(v2.RepetitionLevelsByteLength), int(v2.DefinitionLevelsByteLength)
		if repSize < 0 || defSize < 0 || repSize+defSize > min(size, len(stored)) {
			return damaged("a page's levels are larger than the page")
		} else if v2.IsCompressed.Valid && !v2.IsCompressed.V {
			codec = Uncompressed
		}
		p.body, err = u.inflate(p.body[:0], stored[repSize+defSize:], codec, size-repSize-defSize)
		p.entries, encoding, reps, defs, values = int(v2.NumValues), v2.Encoding, stored[:repSize], stored[repSize:][:defSize], p.body
	default:
		return damaged("the page before byte offset %d is of no expected type", c.offset)
	}
	switch {
	case err != nil:
		return err
	case p.entries < 0 || int64(p.entries) > c.unread:
		return damaged("a page has more values than its column")
	case p.entries > mostPageEntries:
		return fmt.Errorf("a page has %d values, and the limit is %d", p.entries, mostPageEntries)
	}
	if p.reps, err = readLevels(p.reps, reps, c.within.rep, p.entries, false, &u.levels); err != nil {
		return err
	}
	if p.defs, err = readLevels(p.defs, defs, c.def, p.entries, true, &u.levels); err != nil {
		return err
	}
	return c.readValues(p, values, encoding, span{page: p, to: p.entries}.values(c.def))
}

func (c *chunkReader) readValues(p *page, src []byte, encoding format.Encoding, n int) error {
	if err := p.readValues(&c.leaf, src, encoding, n); err != nil {
		return err
	}
	if p.indexed {
		var greatest uint32
		for _, index := range p.indexes {
			greatest = max(greatest, uint32(index))
		}
		if c.dictionary == nil || int(greatest) >= c.dictionary.Rows() {
			return damaged("a page has a value that its dictionary lacks")
		}
	} else if c.wantsText && c.t.Kind == dml.String && !c.uuid && !p.isUTF8(&c.leaf, n) {
		return damaged("a column of text is not UTF-8; to read its bytes, declare the field as void")
	}
	return nil
}
