package file

import (
	"fmt"
	"io"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/charset"
)

// asUTF8 returns a twin in UTF-8 of a record whose fields are all delimited
// text in one character set that is not based on ASCII, and that set. Quotes
// and headers in such a file are read after converting all of it. For any
// other record it returns the record itself and nil.
func asUTF8(t *dml.Type) (*dml.Type, *charset.Set) {
	if len(t.Fields) == 0 {
		return t, nil
	}
	twin, set := *t, t.Fields[0].Type.Charset
	twin.Fields = nil
	for _, f := range t.Fields {
		if ft := f.Type; ft.Kind == dml.Record || ft.Kind == dml.Vector || ft.Kind == dml.Void || ft.Storage != dml.Text ||
			ft.Charset != set || set.ASCIIBased() || ft.Extent.Delimiter == "" {
			return t, nil
		}
		field, converted := *f, *f.Type
		field.Type, converted.Charset = &converted, charset.UTF8
		twin.Fields = append(twin.Fields, &field)
	}
	return &twin, set
}

// transcoder reads text in some character set as UTF-8.
type transcoder struct {
	set    *charset.Set
	source *stream
	offset int64
	// ready is the part of room that has not been read yet.
	ready, room []byte
}

func transcoded(source *stream, set *charset.Set) *stream {
	return &stream{source: &transcoder{set: set, source: source}, finish: source.close}
}

func (t *transcoder) Read(p []byte) (int, error) {
	const longestCharacter = 4
	for len(t.ready) == 0 {
		data, _, err := t.source.peek(startSize)
		if err != nil {
			return 0, err
		}
		if data == "" {
			return 0, io.EOF
		}
		var used int
		if t.room, used = t.set.Decode(t.room[:0], data); used < 0 {
			used = len(data)
		}
		// A character that the buffer cut in two is whole, and first, the next time.
		if used == 0 {
			return 0, fmt.Errorf("% X at byte offset %d is not valid %s", data[:min(len(data), longestCharacter)], t.offset, t.set.Name())
		}
		t.ready, t.source.at, t.offset = t.room, t.source.at+used, t.offset+int64(used)
	}
	n := copy(p, t.ready)
	t.ready = t.ready[n:]
	return n, nil
}
