package parquet_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/parquet"
	"github.com/weir/weir/dml/render"
)

func load(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// read visits a file's batches, in its own format.
func read(data []byte, sliceBytes int, visit func(*batch.Column) error) error {
	f, err := parquet.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	record, err := f.Format()
	if err != nil {
		return err
	}
	projection, err := f.Project(record)
	var decoder parquet.Decoder
	for number := 0; err == nil && number < f.Groups(); number++ {
		var g *parquet.Group
		g, err = projection.Group(number, batch.NeedAll(record, batch.Value), false, sliceBytes)
		for slice := 0; err == nil && slice < g.Slices; slice++ {
			var rows int
			for rows, err = decoder.Start(g, slice); err == nil && rows > 0; rows -= 700 {
				var records *batch.Column
				var failures []batch.Failure
				if records, failures, err = decoder.Decode(min(rows, 700)); len(failures) > 0 {
					err = errors.New(failures[0].Message)
				} else if err == nil {
					err = visit(records)
				}
			}
			decoder.Finish()
		}
	}
	return err
}

func dump(data []byte, sliceBytes int) (lines []byte, err error) {
	err = read(data, sliceBytes, func(records *batch.Column) error {
		for row := range records.Rows() {
			lines = append(render.JSON(lines, records, int32(row)), '\n')
		}
		return nil
	})
	return lines, err
}

// rewrite copies a file's records to one row group of another.
func rewrite(data []byte, compression parquet.Compression) ([]byte, error) {
	var layout *parquet.Layout
	var parts []*parquet.Rows
	count := 0
	err := read(data, 300_000, func(records *batch.Column) (err error) {
		if layout == nil {
			layout, err = parquet.NewLayout(records.Type, compression)
		}
		parts, count = append(parts, layout.NewRows()), count+records.Rows()
		if failures := parts[len(parts)-1].Add(records, batch.All(records.Rows()), nil); failures != nil {
			return errors.New(failures[0].Message)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	var encoder parquet.Encoder
	w, chunks := layout.NewWriter(&out), make([]parquet.Chunk, layout.Columns())
	for i := range chunks {
		err = errors.Join(err, encoder.Encode(&chunks[i], parts, i))
	}
	err = errors.Join(err, w.WriteGroup(chunks, count), w.Finish())
	return out.Bytes(), err
}

func TestDamageIsAnErrorOrHarmless(t *testing.T) {
	ours, err := rewrite(load(t, "testdata/duckdb.parquet"), parquet.Uncompressed)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, sound := range [][]byte{ours, load(t, "testdata/duckdb.parquet"), load(t, "testdata/duckdb_v2.parquet"), load(t, "testdata/polars.parquet")} {
		for range 400 {
			data := bytes.Clone(sound)
			at := random.IntN(len(data) - 5)
			for i := range 1 + random.IntN(2)*random.IntN(5) {
				data[at+i] = []byte{byte(random.Uint32()), 0xFF, 0, data[at+i] + 1}[random.IntN(4)]
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, _ = dump(data, 2000) // only a panic or a huge allocation is wrong
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 64<<20 {
				t.Fatalf("damage at %d made it allocate %d bytes", at, after.TotalAlloc-before.TotalAlloc)
			}
			if _, err := dump(sound[:at], 2000); err == nil {
				t.Fatalf("a file cut to %d bytes was read", at)
			}
		}
	}
}

func TestClearErrors(t *testing.T) {
	sound, err := rewrite(load(t, "testdata/duckdb.parquet"), parquet.Uncompressed)
	if err != nil {
		t.Fatal(err)
	}
	flipped := bytes.Clone(sound)
	flipped[60] ^= 1
	for want, data := range map[string][]byte{
		"is empty":           nil,
		"not a Parquet file": []byte("id,name\n1,Ada\n2,Lin\n"),
		"cut short":          sound[:len(sound)/2],
		"encrypted":          []byte("PARE........\x04\x00\x00\x00PARE"),
		"footer claims":      []byte("PAR1........\xff\xff\xff\x7fPAR1"),
		"fails its checksum": flipped,
		"LZO, is not":        oneColumn(t, format.SchemaElement{Type: thrift.New(format.Int32)}, format.LZO, 1, make([]byte, 4)),
		"is not UTF-8": oneColumn(t, format.SchemaElement{Type: thrift.New(format.ByteArray), LogicalType: format.LogicalType{Value: &format.StringType{}}},
			format.Uncompressed, 1, []byte("\x01\x00\x00\x00\xe9")),
		"decimal of 50 digits": oneColumn(t, format.SchemaElement{Type: thrift.New(format.ByteArray), LogicalType: format.LogicalType{Value: &format.DecimalType{Precision: 50}}},
			format.Uncompressed, 1, make([]byte, 4)),
	} {
		if _, err := dump(data, 2000); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

// oneColumn returns a file of one plain page.
func oneColumn(t *testing.T, column format.SchemaElement, codec format.CompressionCodec, rows int32, values []byte) []byte {
	marshal := func(v any) []byte {
		data, err := thrift.Marshal(new(thrift.CompactProtocol), v)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	size := int32(len(values))
	page := append(marshal(&format.PageHeader{UncompressedPageSize: size, CompressedPageSize: size, DataPageHeader: thrift.New(format.DataPageHeader{NumValues: rows})}), values...)
	column.Name = "v"
	chunk := format.ColumnMetaData{Type: column.Type.V, Encoding: []format.Encoding{format.Plain}, PathInSchema: []string{"v"}, Codec: codec,
		NumValues: int64(rows), TotalCompressedSize: int64(len(page)), DataPageOffset: 4}
	footer := marshal(&format.FileMetaData{NumRows: int64(rows), Schema: []format.SchemaElement{{Name: "schema", NumChildren: thrift.New[int32](1)}, column},
		RowGroups: []format.RowGroup{{NumRows: int64(rows), Columns: []format.ColumnChunk{{MetaData: chunk}}}}})
	return append(binary.LittleEndian.AppendUint32(append(append([]byte("PAR1"), page...), footer...), uint32(len(footer))), "PAR1"...)
}

func TestINT96(t *testing.T) {
	var values []byte
	for _, v := range [][2]uint64{{0, 2440588}, {86_399_999_999_999, 2440587}, {1000, 1721426}} {
		values = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(values, v[0]), uint32(v[1]))
	}
	got, err := dump(oneColumn(t, format.SchemaElement{Type: thrift.New(format.Int96)}, format.Uncompressed, 3, values), 2000)
	const want = `{"v":"1970-01-01 00:00:00.000000"}
{"v":"1969-12-31 23:59:59.999999"}
{"v":"0001-01-01 00:00:00.000001"}
`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOwnFormatIsValidDML(t *testing.T) {
	if err := read(load(t, "testdata/duckdb.parquet"), 2000, func(records *batch.Column) error {
		parsed, err := dml.ParseFormat(dml.Print(records.Type))
		if err == nil && !dml.Equal(parsed, records.Type) {
			return errors.New("printed and parsed, it is another format: " + dml.Print(parsed))
		}
		return err
	}); err != nil {
		t.Error(err)
	}
}
