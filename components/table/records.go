package table

import (
	"fmt"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/scalar"
)

// wireType returns the type whose text databases give and take for a field's values.
func wireType(t *dml.Type) *dml.Type {
	switch t.Kind {
	case dml.String:
		return dml.AnyString
	case dml.Void:
		return dml.AnyVoid
	case dml.Real:
		return dml.Real64
	case dml.Date:
		return dml.ISODate
	case dml.Datetime:
		return dml.ISOTime
	}
	number := *dml.AnyDecimal
	number.Scale, number.HasScale, number.AllowExponent = max(0, t.Scale), t.HasScale || t.Kind == dml.Integer, true
	return &number
}

func checkScalar(b *components.Binding, setting string, f *dml.Field) bool {
	if f.Type.Kind == dml.Record || f.Type.Kind == dml.Vector {
		b.Faultf(setting, "the field %s is a record or a vector, which no column can hold", f.Name).Hint = "flatten it with reformat or normalize"
		return false
	}
	return true
}

// columnFields lists the fields that stand for columns: all but the one that only ends a line.
func columnFields(b *components.Binding, setting string, record *dml.Type) (fields []int) {
	for i, f := range record.Fields {
		if !f.IsNewline() && checkScalar(b, setting, f) {
			fields = append(fields, i)
		}
	}
	if fields == nil && !b.Failed() {
		b.Faultf(setting, "the format has no field for a column")
	}
	return fields
}

func needOf(fields []int) (need batch.Need) {
	for _, field := range fields {
		need = need.With(field, batch.Value)
	}
	return need
}

// records shows some fields of a batch to a database, which knows them by their place in that list. Each worker has its own.
type records struct {
	fields  []int
	writers []*scalar.Writer
	batch   *batch.Batch
	sel     []int32
	texts   [][]string
	spelled []bool
	present []int32
	arena   batch.Arena
}

func newRecords(record *dml.Type, fields []int) *records {
	r := &records{fields: fields, texts: make([][]string, len(fields)), spelled: make([]bool, len(fields))}
	for _, field := range fields {
		r.writers = append(r.writers, scalar.NewWriter(&dml.Field{Type: wireType(record.Fields[field].Type)}))
	}
	return r
}

func (r *records) column(i int) *batch.Column { return r.batch.Fields[r.fields[i]] }

// take starts on a batch. It returns the rows that are sound, and adds the others to failures.
func (r *records) take(b *batch.Batch, failures *components.Failures) []int32 {
	r.batch, r.sel = b, b.Sel
	r.arena.Reset()
	clear(r.spelled)
	for i, field := range r.fields {
		c := r.column(i)
		if !c.Marked {
			continue
		}
		var invalid []batch.Failure
		for _, row := range r.sel {
			if c.Marks[row] == batch.Invalid {
				f := b.Type.Fields[field]
				invalid = append(invalid, batch.Failure{Row: row, Field: f.Name, Message: fmt.Sprintf("%q is not a valid %v", c.Strs[row], f.Type)})
			}
		}
		r.sel = failures.Drop(r.sel, invalid)
	}
	return r.sel
}

func (r *records) spellAll() {
	for i := range r.fields {
		r.spell(i)
	}
}

// spell returns the text of a field's values, without the padding of a fixed width.
func (r *records) spell(i int) []string {
	if r.spelled[i] {
		return r.texts[i]
	}
	// The spelling that a value had in its file means nothing to a database.
	src, sel := *r.column(i), r.sel
	if src.Marked {
		r.present = src.Present(r.present[:0], sel)
		sel = r.present
	}
	src.Marked, src.Spelled = false, false
	texts := batch.Sized(r.texts[i], r.batch.N)
	switch t := src.Type; {
	case t.Kind == dml.String && t.Extent.IsFixed():
		for _, row := range sel {
			texts[row] = strings.TrimRight(src.Strs[row], " ")
		}
	case src.IsText():
		copy(texts, src.Strs)
	case t.Kind == dml.Real:
		for _, row := range sel {
			texts[row] = r.arena.Keep(scalar.AppendReal(r.arena.Room(32), src.Reals[row], max(32, 8*t.Extent.Fixed)))
		}
	default:
		// Every value fits its wire type.
		src.Strs = nil
		texts, _ = r.writers[i].Write(texts, &src, sel, &r.arena, nil)
		if t.Kind == dml.Datetime {
			for _, row := range sel {
				texts[row] = strings.TrimSuffix(texts[row], ".000000")
			}
		}
	}
	r.texts[i], r.spelled[i] = texts, true
	return texts
}

// value returns one value of a field that has been spelled, for a column of some class.
func (r *records) value(i int, row int32, target class) value {
	c := r.column(i)
	if c.IsNull(row) {
		return value{}
	}
	v := text(r.texts[i][row])
	switch kind := c.Type.Kind; {
	case target == textClass:
	case kind == dml.Void, target == bytesClass:
		v.Kind = bytesValue
	case kind == dml.Real:
		v.Kind = realValue
	case c.IsNumber():
		if v.Kind = numberValue; target == integerClass {
			// An integer column takes 5.00 as 5.
			if whole, places, _ := strings.Cut(v.Text, "."); strings.Trim(places, "0") == "" {
				v.Text = whole
			}
		}
	}
	return v
}
