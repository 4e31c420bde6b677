package warehouse

import (
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
)

var valueSettings = []components.Setting{
	{Name: "values", Help: "The fields to compare, written as a key. By default, all that both inputs have."},
	{Name: "exclude", Help: "Fields to leave out of that default, written as a key."},
}

// values holds the fields that are compared, in each of two inputs.
type values [2]*key.Key

// bindValues reads valueSettings. Fields that are equal because of the key, which may be nil, are left out.
func bindValues(b *components.Binding, first, second *dml.Type, matchedBy *key.Key) values {
	if b.Has("values") {
		if b.Has("exclude") {
			b.Faultf("exclude", "give either values or exclude")
		}
		return namedValues(b, "values", first, second)
	}
	var left, right []int
	for _, field := range otherFields(b, first, matchedBy) {
		if at := second.FieldIndex(first.Fields[field].Name); at >= 0 {
			left, right = append(left, field), append(right, at)
		}
	}
	return values{key.Fields(first, left...), key.Fields(second, right...)}.checked(b, "values")
}

// otherFields lists the fields of a record that hold data, and that neither `exclude` nor a key settles.
func otherFields(b *components.Binding, record *dml.Type, matchedBy *key.Key) []int {
	var settled []key.Part
	if matchedBy != nil {
		settled = slices.DeleteFunc(slices.Clone(matchedBy.Parts), func(p key.Part) bool { return p.FoldCase || len(p.Path) > 1 })
	}
	if excluded := b.PlainKey("exclude", record); excluded != nil {
		if settled = append(settled, excluded.Parts...); slices.ContainsFunc(excluded.Parts, func(p key.Part) bool { return len(p.Path) > 1 }) {
			b.Faultf("exclude", "exclude takes whole fields, not parts of subrecords")
		}
	}
	var fields []int
	for i, f := range record.Fields {
		if !f.IsNewline() && !slices.ContainsFunc(settled, func(p key.Part) bool { return p.Path[0] == i }) {
			fields = append(fields, i)
		}
	}
	return fields
}

// namedValues reads a setting that lists fields. If it is absent there are none.
func namedValues(b *components.Binding, setting string, first, second *dml.Type) values {
	v := values{b.PlainKey(setting, first), nil}
	if v[0] != nil {
		v[1] = b.PlainKey(setting, second)
	}
	if v[1] == nil {
		return values{key.None(), key.None()}
	}
	return v.checked(b, setting)
}

func (v values) checked(b *components.Binding, setting string) values {
	for i, p := range v[0].Parts {
		q := &v[1].Parts[i]
		if q.Charset = p.Charset; !key.Comparable(p.Type, q.Type) {
			b.Faultf(setting, "%s is a %s in one input and a %s in the other, which cannot be compared", v[0].Name(i), p.Type, q.Type).Hint =
				"convert one of them in a reformat first, or leave the field out"
		}
	}
	return v
}

// comparer compares values as keys compare, for one worker.
type comparer struct {
	values
	encoders [2]*key.Encoder
	// order holds, by row, -1, 0 or 1 as the first record is less than, equal to or greater than the second.
	order    []int8
	suspects []int32
}

func (v values) newComparer() *comparer {
	return &comparer{values: v, encoders: [2]*key.Encoder{key.NewEncoder(v[0]), key.NewEncoder(v[1])}}
}

// compare returns the order of each selected row, and the selection without the rows that hold invalid values.
// Only the rows that are not stored alike are encoded.
func (c *comparer) compare(first, second *batch.Batch, sel []int32, failures *components.Failures) ([]int8, []int32) {
	c.order = batch.Sized(c.order, first.N)
	order := c.order
	for _, row := range sel {
		order[row] = 0
	}
	for i := 0; len(sel) > 0 && i < len(c.values[0].Parts); i++ {
		markUnlike(order, c.values[0].Parts[i].Column(first), c.values[1].Parts[i].Column(second), sel)
	}
	c.suspects = c.suspects[:0]
	for _, row := range sel {
		if order[row] != 0 {
			c.suspects = append(c.suspects, row)
		}
	}
	if len(c.suspects) == 0 {
		return order, sel
	}
	left, leftFailed := c.encoders[0].Encode(first.Column, first.N, c.suspects)
	right, rightFailed := c.encoders[1].Encode(second.Column, first.N, c.suspects)
	for _, row := range c.suspects {
		order[row] = int8(strings.Compare(left[row], right[row]))
	}
	return order, failures.Drop(failures.Drop(sel, leftFailed), rightFailed)
}

// markUnlike marks the rows whose values are not plainly the same.
func markUnlike(unlike []int8, a, b *batch.Column, sel []int32) {
	switch {
	case a.IsText():
		markUnequal(unlike, a, b, a.Strs, b.Strs, sel)
	case a.Type.Kind == dml.Real:
		markUnequal(unlike, a, b, a.Reals, b.Reals, sel)
	case a.Type.Kind == dml.Record || a.Type.Kind == dml.Vector || a.Wide || b.Wide || a.Scale != b.Scale:
		for _, row := range sel {
			unlike[row] = 1
		}
	default:
		markUnequal(unlike, a, b, a.Ints, b.Ints, sel)
	}
}

func markUnequal[T comparable](unlike []int8, a, b *batch.Column, as, bs []T, sel []int32) {
	for _, row := range sel {
		if marks := a.Mark(row) | b.Mark(row); marks != batch.Present {
			if !a.IsNull(row) || !b.IsNull(row) {
				unlike[row] = 1
			}
		} else if as[row] != bs[row] {
			unlike[row] = 1
		}
	}
}
