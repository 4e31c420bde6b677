package jsonl

import (
	"fmt"
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/adopt"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/dml/scalar"
)

// Encoder turns batches into lines, with values as render.JSON shows them. Each worker has its own.
type Encoder struct {
	fields           []*outerField
	arena            batch.Arena
	written, present []int32
	ends             []int32
}

// outerField is a field of the outermost record. Its numbers and dates are formatted a column at a time.
type outerField struct {
	*dml.Field
	number   int
	label    string
	overlays bool
	// text is the type that writer writes. Both are nil for other kinds of value.
	text   *dml.Type
	writer *scalar.Writer
	// cells holds the batch's values as text, or is nil.
	cells, room []string
}

// NewEncoder returns an encoder for batches that have the value of every field of a record.
func NewEncoder(record *dml.Type) *Encoder {
	e := &Encoder{}
	for i, f := range record.Fields {
		if f.IsNewline() {
			continue
		}
		field := &outerField{Field: f, number: i, label: `"` + f.Name + `":`, overlays: record.Union}
		if len(e.fields) > 0 {
			field.label = "," + field.label
		}
		switch t := f.Type; t.Kind {
		case dml.Decimal, dml.Integer:
			field.text = &dml.Type{Kind: dml.Decimal, Scale: max(t.Scale, 0), HasScale: t.Scale > 0}
		case dml.Date, dml.Datetime:
			field.text = &dml.Type{Kind: t.Kind, Pattern: t.Pattern}
		}
		if field.text != nil {
			field.text.Extent, field.text.Charset = dml.AnyString.Extent, charset.UTF8
			field.writer = scalar.NewWriter(&dml.Field{Type: field.text})
		}
		e.fields = append(e.fields, field)
	}
	return e
}

// Encode is as for codec.Encoder.
func (e *Encoder) Encode(dst []byte, b *batch.Batch) (out []byte, written []int32, failures []batch.Failure) {
	e.arena.Reset()
	for _, f := range e.fields {
		e.format(f, b.Fields[f.number], b.Sel)
	}
	e.written, e.ends = e.written[:0], batch.Sized(e.ends, b.N)
	for _, row := range b.Sel {
		start := len(dst)
		dst = append(dst, '{')
		var failure *batch.Failure
		for i := 0; failure == nil && i < len(e.fields); i++ {
			f := e.fields[i]
			c := b.Fields[f.number]
			if f.cells != nil && c.Mark(row) == batch.Present {
				cell, quoted := f.cells[row], f.Type.Kind != dml.Decimal && f.Type.Kind != dml.Integer
				if !quoted || plainPrefix(cell) == len(cell) {
					dst = appendMember(dst, f.label, cell, quoted)
					continue
				}
			}
			dst, failure = appendField(append(dst, f.label...), f.Field, c, row, f.overlays)
		}
		if failure != nil {
			dst, failures = dst[:start], append(failures, batch.Failure{Row: row, Field: failure.Field, Message: failure.Message})
			continue
		}
		dst = append(dst, "}\n"...)
		e.written, e.ends[row] = append(e.written, row), int32(len(dst))
	}
	return dst, e.written, failures
}

// Ends is as for codec.Encoder.
func (e *Encoder) Ends() []int32 { return e.ends }

func (e *Encoder) format(f *outerField, c *batch.Column, sel []int32) {
	if f.cells = nil; f.Type.Kind == dml.String {
		f.cells = c.Strs
	} else if f.writer != nil {
		if c.Marked {
			e.present = c.Present(e.present[:0], sel)
			sel = e.present
		}
		values := *c
		values.Type, values.Spelled, values.Marked = f.text, false, false
		var failures []batch.Failure
		if f.room, failures = f.writer.Write(f.room, &values, sel, &e.arena, nil); len(failures) == 0 {
			f.cells = f.room
		}
	}
}

func appendMember(dst []byte, label, cell string, quoted bool) []byte {
	at := len(dst)
	dst = slices.Grow(dst, len(label)+len(cell)+2+raw.Slack)
	dst = dst[:cap(dst)]
	if at = raw.Put(dst, at, label); !quoted {
		return dst[:raw.Put(dst, at, cell)]
	}
	dst[at] = '"'
	at = raw.Put(dst, at+1, cell)
	dst[at] = '"'
	return dst[:at+1]
}

func appendField(dst []byte, f *dml.Field, c *batch.Column, row int32, overlays bool) ([]byte, *batch.Failure) {
	if c.IsNull(row) && !f.Nullable() && !overlays {
		return dst, &batch.Failure{Field: f.Name, Message: adopt.NullRefused}
	}
	dst, failure := appendValue(dst, f.Type, c, row, overlays)
	if failure != nil && failure.Field != "" {
		failure.Field = f.Name + "." + failure.Field
	} else if failure != nil {
		failure.Field = f.Name
	}
	return dst, failure
}

// appendValue writes null for a member of a union that does not suit the bytes that it overlays.
func appendValue(dst []byte, t *dml.Type, c *batch.Column, row int32, overlays bool) (_ []byte, failure *batch.Failure) {
	switch mark := c.Mark(row); {
	case mark == batch.Invalid && !overlays:
		return dst, &batch.Failure{Message: fmt.Sprintf("%s is not a valid %v", render.JSON(nil, c, row), t)}
	case mark != batch.Present:
		return append(dst, "null"...), nil
	case t.Kind == dml.Record:
		dst = append(dst, '{')
		for i, start := 0, len(dst); failure == nil && i < len(t.Fields); i++ {
			if f := t.Fields[i]; !f.IsNewline() {
				if len(dst) > start {
					dst = append(dst, ',')
				}
				dst, failure = appendField(append(append(append(dst, '"'), f.Name...), `":`...), f, c.Fields[i], row, overlays || t.Union)
			}
		}
		return append(dst, '}'), failure
	case t.Kind == dml.Vector:
		dst = append(dst, '[')
		for i, v := int32(0), c.Vectors[row]; failure == nil && i < v.Len; i++ {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst, failure = appendValue(dst, t.Elem, v.Elems, v.Start+i, overlays)
		}
		return append(dst, ']'), failure
	}
	return render.JSON(dst, c, row), nil
}
