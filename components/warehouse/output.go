// Package warehouse holds the components that keep a warehouse's tables in step with their
// sources: they find and apply changes, give out surrogate keys and check that totals balance.
package warehouse

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr"
)

// fieldName returns the name in a setting. It is checked, because it goes into generated rules.
func fieldName(b *components.Binding, setting, otherwise string) string {
	name := cmp.Or(b.Text(setting), otherwise)
	b.CheckNewName(setting, name, nil)
	return name
}

// widened returns a record that has a field of the given name. A new one goes in front, so that a format
// of lines is still one. It is delimited as the first field is, or else has the given width.
func widened(b *components.Binding, record *dml.Type, name string, kind dml.Kind, width int) *dml.Type {
	if record.FieldIndex(name) >= 0 {
		return record
	}
	if record.Union || record.PadTo > 0 || len(record.Fields) == 0 {
		b.Faults.Addf(b.Pos, "%s cannot add the field %s to this format", b.Name, name).Hint = "give the records a field of that name first"
		return record
	}
	first := record.Fields[0].Type
	added := &dml.Type{Kind: kind, Extent: dml.Extent{Delimiter: first.Extent.Delimiter}, Charset: cmp.Or(first.Charset, charset.UTF8)}
	if strings.HasSuffix(added.Extent.Delimiter, "\n") {
		added.Extent.Delimiter = "|"
	} else if added.Extent.Delimiter == "" {
		added.Extent.Fixed = width * added.Charset.Unit()
	}
	wider := *record
	wider.Fields = slices.Concat([]*dml.Field{{Name: name, Type: added}}, record.Fields)
	return &wider
}

// generate compiles some rules. It is nil after a fault.
func generate(b *components.Binding, names string, params []xfr.Param, result *dml.Type, rules string) *xfr.Function {
	if b.Failed() {
		return nil
	}
	code := b.Generated(fmt.Sprintf("out :: make(%s) = begin %s end;", names, rules))
	if code == nil {
		return nil
	}
	return b.Main("", code, "make", params, result)
}

// stamp compiles a function of a record and a value, which copies the record and sets one field to the value.
func stamp(b *components.Binding, record, value, result *dml.Type, field string) *xfr.Function {
	return generate(b, "in, value", components.Params(record, value), result, copyBut("in", field, "value"))
}

// copyBut returns rules that copy an argument but for some fields, each followed by its value. A field named "" is
// passed over. The wildcard leaves those fields out, or it would fill in a value that is meant to be NULL.
func copyBut(argument string, fieldsAndValues ...string) string {
	rules, filter := "", "1"
	for pair := range slices.Chunk(fieldsAndValues, 2) {
		if pair[0] != "" {
			rules, filter = fmt.Sprintf("%sout.%s :: %s; ", rules, pair[0], pair[1]), filter+" && name != "+syntax.Quote(pair[0])
		}
	}
	return fmt.Sprintf("%sout.(*, %s) :: %s.*;", rules, filter, argument)
}

// through describes the flow that a function makes of its first argument.
func through(in components.Flow, f *xfr.Function) components.Flow {
	out := in.Through(f, 0)
	out.Verbatim = f.Verbatim([]batch.Verbatim{in.Verbatim})
	return out
}

// ownFields returns rules that copy from an argument the fields which another record lacks.
func ownFields(argument string, record, other *dml.Type, except ...string) string {
	var rules strings.Builder
	for _, name := range record.FieldNames() {
		if other.FieldIndex(name) < 0 && !slices.Contains(except, name) {
			fmt.Fprintf(&rules, "out.%[1]s :: %[2]s.%[1]s; ", name, argument)
		}
	}
	return rules.String()
}

// scalars is a scalar argument of a function.
type scalars struct{ batch.Batch }

// reset readies the argument for n rows.
func (s *scalars) reset(t *dml.Type, n int) *batch.Batch {
	if s.Column == nil {
		s.Column = batch.NewColumn(t)
	}
	s.N = n
	s.Reset(n)
	return &s.Batch
}

// pushMerged pushes batches whose rows correspond. Where order matters it goes
// row by row, and within a row batch by batch, so that batch sizes have no bearing on it.
func pushMerged(w *components.Worker, out *components.Outlet, batches ...*batch.Batch) error {
	if out == nil {
		return nil
	}
	var room [4]batch.Batch
	parts := room[:0]
	for _, b := range batches {
		if len(b.Sel) > 0 {
			parts = append(parts, *b)
			parts[len(parts)-1].Last = false
		}
	}
	before := func(i int, row int32, j int) bool { return row < parts[j].Sel[0] || row == parts[j].Sel[0] && i < j }
	for len(parts) > 0 {
		next, n := 0, len(parts[0].Sel)
		if out.Demand.Repeatable {
			for i := range parts {
				if before(i, parts[i].Sel[0], next) {
					next = i
				}
			}
			n = len(parts[next].Sel)
			for j := range parts {
				if j != next {
					n = sort.Search(n, func(i int) bool { return !before(next, parts[next].Sel[i], j) })
				}
			}
		}
		part := &parts[next]
		if err := out.PushRows(w, part, part.Sel[:n]); err != nil {
			return err
		}
		if part.Sel = part.Sel[n:]; len(part.Sel) == 0 {
			parts = slices.Delete(parts, next, next+1)
		}
	}
	return nil
}
