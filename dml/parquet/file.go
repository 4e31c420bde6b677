// Package parquet reads and writes Parquet files, a column of a batch at a time.
//
// Reading: a File's schema is matched to a format to give a Projection. A Group
// cuts one row group into slices, which workers turn into batches with a
// Decoder each; they share the work of unpacking its pages. Writing: workers
// shred batches into Rows, and each column of a list of Rows becomes a Chunk.
//
// The metadata and the rarer encodings come from parquet-go. Every size that
// a file states is checked against something else before it is allocated.
package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// tailSize is that of the footer's length and the magic after it.
	tailSize = 8

	largestFooter = 256 << 20
)

var (
	protocol     thrift.CompactProtocol
	errEncrypted = errors.New("the file is encrypted, which Weir does not support")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("the file is damaged: "+format, args...)
}

// File is an open Parquet file.
type File struct {
	data   io.ReaderAt
	meta   format.FileMetaData
	root   *node
	leaves []*node
}

// Open reads a file's footer, and checks that it agrees with itself.
func Open(data io.ReaderAt, size int64) (*File, error) {
	footer, err := readFooter(data, size)
	if err != nil {
		return nil, err
	}
	f := &File{data: data}
	if err := thrift.NewDecoder(protocol.NewReaderFromBytes(footer)).Decode(&f.meta); err != nil {
		return nil, damaged("its footer cannot be read: %.200v", err)
	}
	if f.root, f.leaves, err = readSchema(f.meta.Schema); err != nil {
		return nil, err
	}
	var rows int64
	for i, group := range f.meta.RowGroups {
		if rows += group.NumRows; group.NumRows < 0 || len(group.Columns) != len(f.leaves) {
			return nil, damaged("row group %d does not match the schema", i+1)
		}
		for j := range group.Columns {
			chunk := &group.Columns[j]
			start, end := extentOf(&chunk.MetaData)
			if group.NumRows > 0 && chunk.FilePath == "" && chunk.CryptoMetadata.Value == nil && (start < int64(len(magic)) || end < start || end > size) {
				return nil, damaged("column %s of row group %d lies outside the file", f.leaves[j].path, i+1)
			}
		}
	}
	// Some old writers leave the total at zero.
	if rows != f.meta.NumRows && f.meta.NumRows != 0 {
		return nil, damaged("its footer counts %d rows, and its row groups %d", f.meta.NumRows, rows)
	}
	return f, nil
}

func readFooter(data io.ReaderAt, size int64) ([]byte, error) {
	if size == 0 {
		return nil, errors.New("the file is empty; a Parquet file has a footer even if it has no rows")
	}
	head, tail := make([]byte, min(size, int64(len(magic)))), make([]byte, tailSize)
	err := readAt(data, head, 0)
	if err == nil && size >= int64(len(magic)+tailSize) {
		err = readAt(data, tail, size-tailSize)
	}
	length := int64(binary.LittleEndian.Uint32(tail))
	switch {
	case err != nil:
		return nil, err
	case string(head) == encryptedMagic || string(tail[4:]) == encryptedMagic:
		return nil, errEncrypted
	case string(head) != magic:
		return nil, fmt.Errorf("it is not a Parquet file: it starts with %q", head)
	case string(tail[4:]) != magic:
		return nil, errors.New("the file is cut short, or still being written: it has no Parquet footer")
	case length > size-int64(len(magic)+tailSize):
		return nil, damaged("its footer claims %d of its %d bytes", length, size)
	case length > largestFooter:
		return nil, fmt.Errorf("its footer takes %d bytes, and the limit is %d", length, largestFooter)
	}
	footer := make([]byte, length)
	return footer, readAt(data, footer, size-tailSize-length)
}

func readAt(data io.ReaderAt, dst []byte, offset int64) error {
	n, err := data.ReadAt(dst, offset)
	if n == len(dst) {
		return nil
	} else if err == io.EOF {
		return errors.New("the file was cut short while it was being read")
	}
	return err
}

func extentOf(m *format.ColumnMetaData) (start, end int64) {
	if start = m.DataPageOffset; m.DictionaryPageOffset > 0 && (start == 0 || m.DictionaryPageOffset < start) {
		start = m.DictionaryPageOffset
	}
	return start, start + m.TotalCompressedSize
}

// Groups returns the number of row groups.
func (f *File) Groups() int { return len(f.meta.RowGroups) }
