package parquet

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

var errPageTooLarge = fmt.Errorf("the values of one column in a batch take more than %d bytes, which is the limit", largestPage)

// Writer writes one file from front to back. It has one caller at a time.
type Writer struct {
	to     io.Writer
	offset int64
	meta   format.FileMetaData
	err    error
}

// NewWriter starts a file. An error is kept for the next call.
func (l *Layout) NewWriter(to io.Writer) *Writer {
	w := &Writer{to: to, meta: format.FileMetaData{Version: 1, Schema: l.schema, RowGroups: []format.RowGroup{}, CreatedBy: "weir"}}
	for range l.columns {
		w.meta.ColumnOrders = append(w.meta.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	w.write([]byte(magic))
	return w
}

func (w *Writer) write(data []byte) {
	if w.err == nil {
		_, w.err = w.to.Write(data)
		w.offset += int64(len(data))
	}
}

// WriteGroup writes a row group, given a chunk for each column.
func (w *Writer) WriteGroup(chunks []Chunk, rows int) error {
	group := format.RowGroup{NumRows: int64(rows), FileOffset: w.offset, Ordinal: int16(len(w.meta.RowGroups))}
	for _, chunk := range chunks {
		meta := chunk.meta
		if meta.DataPageOffset > 0 {
			meta.DictionaryPageOffset = w.offset
		}
		meta.DataPageOffset += w.offset
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: meta})
		group.TotalByteSize += meta.TotalUncompressedSize
		group.TotalCompressedSize += meta.TotalCompressedSize
		w.write(chunk.data)
	}
	w.meta.RowGroups, w.meta.NumRows = append(w.meta.RowGroups, group), w.meta.NumRows+group.NumRows
	return w.err
}

// Finish writes the footer.
func (w *Writer) Finish() error {
	footer, err := thrift.Marshal(&protocol, &w.meta)
	if err != nil {
		return err
	} else if len(footer) > largestFooter {
		return fmt.Errorf("the footer takes %d bytes, and the limit is %d; with more --memory, row groups are larger and fewer", len(footer), largestFooter)
	}
	w.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return w.err
}
