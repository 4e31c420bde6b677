package diff

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/key"
)

// Tolerance lets numbers differ a little.
type Tolerance struct {
	// Field is a field or subrecord, or "" for every number that has no tolerance of its own.
	Field string
	Limit decimal.Decimal
	// Relative makes the limit a fraction of the larger magnitude.
	Relative bool
}

// ParseTolerance reads [FIELD=]AMOUNT[%].
func ParseTolerance(text string) (t Tolerance, err error) {
	amount := text
	if field, rest, ok := strings.Cut(text, "="); ok {
		t.Field, amount = strings.TrimSpace(field), rest
	}
	amount, t.Relative = strings.CutSuffix(amount, "%")
	if t.Limit, err = decimal.Parse(amount); err == nil && t.Relative {
		t.Limit, err = t.Limit.Shift(-2)
	}
	if err != nil || t.Limit.Sign() < 0 {
		return t, fmt.Errorf("a tolerance is written 0.01, 0.5%% or FIELD=0.01, not %q", text)
	}
	return t, nil
}

// field is a field that both sides have.
type field struct {
	name string
	// parts locate it in the enclosing record or vector element of each side.
	parts      [2]key.Part
	names      [2][]string
	tolerances []Tolerance
	// inner holds what is compared of a vector's elements.
	inner []*field
}

// pairing matches the fields of two formats by name.
type pairing struct {
	*Options
	keys   [2]*key.Key
	only   [2][]string
	seen   []string
	faults diag.List
}

func within(name, outer string) bool {
	return strings.EqualFold(name, outer) || len(name) > len(outer) && name[len(outer)] == '.' && strings.EqualFold(name[:len(outer)], outer)
}

func dotted(outer, name string) string { return strings.TrimPrefix(outer+"."+name, ".") }

func (p *pairing) pairRecords(a, b *dml.Type) []*field {
	fields := p.pair(field{parts: [2]key.Part{{Type: a}, {Type: b}}})
	named := slices.Clone(p.Ignore)
	for _, t := range p.Tolerances {
		named = append(named, t.Field)
	}
	for _, name := range named {
		if name != "" && !slices.ContainsFunc(p.seen, func(seen string) bool { return within(name, seen) && len(name) == len(seen) }) {
			p.faults.Addf(diag.Pos{}, "neither file has a field named %s", name).Hint = diag.Suggest(name, p.seen)
		}
	}
	return fields
}

// skips reports whether a side's field is ignored, or settled by the key.
func (p *pairing) skips(side int, name string) bool {
	p.seen = append(p.seen, name)
	for i, part := range p.keys[side].Parts {
		if !part.FoldCase && p.keys[side].Name(i) == name {
			return true
		}
	}
	return slices.ContainsFunc(p.Ignore, func(ignored string) bool { return within(name, ignored) })
}

// pair lists the scalars and vectors in a field.
func (p *pairing) pair(f field) []*field {
	a, b := f.parts[0].Type, f.parts[1].Type
	switch {
	case a.Kind == dml.Record && b.Kind == dml.Record:
		return p.pairMembers(f)
	case a.Kind == dml.Vector && b.Kind == dml.Vector:
		f.inner = p.pair(field{name: f.name, parts: [2]key.Part{{Type: a.Elem}, {Type: b.Elem}}})
	case isNumeric(a) && isNumeric(b):
		f.tolerances = p.tolerancesFor(f.name)
	case !key.Comparable(a, b):
		p.faults.Addf(diag.Pos{}, "%s is a %s in A and a %s in B, which cannot be compared", f.name, a, b).Hint =
			"give it one kind of type in both formats, or leave it out with --ignore " + f.name
	case slices.ContainsFunc(p.Tolerances, func(t Tolerance) bool { return strings.EqualFold(t.Field, f.name) }):
		p.faults.Addf(diag.Pos{}, "%s is not a number, so it cannot have a tolerance", f.name)
	}
	return []*field{&f}
}

func (p *pairing) pairMembers(f field) (fields []*field) {
	a, b := f.parts[0].Type, f.parts[1].Type
	taken := make([]bool, len(b.Fields))
	for i, member := range a.Fields {
		j := b.FieldIndex(member.Name)
		if j < 0 {
			j = slices.IndexFunc(b.Fields, func(other *dml.Field) bool {
				return strings.EqualFold(other.Name, member.Name) && a.FieldIndex(other.Name) < 0
			})
		}
		if j < 0 {
			p.alone(0, f.name, member)
			continue
		}
		taken[j] = true
		inner := field{name: dotted(f.name, member.Name)}
		if p.skips(0, inner.name) && p.skips(1, dotted(f.name, b.Fields[j].Name)) || member.IsNewline() {
			continue
		}
		for side, at := range [2]int{i, j} {
			own := f.parts[side].Type.Fields[at]
			inner.parts[side] = key.Part{Path: append(slices.Clone(f.parts[side].Path), at), Type: own.Type}
			inner.names[side] = append(slices.Clone(f.names[side]), own.Name)
		}
		fields = append(fields, p.pair(inner)...)
	}
	for j, member := range b.Fields {
		if !taken[j] {
			p.alone(1, f.name, member)
		}
	}
	return fields
}

// alone notes a field that the other side lacks, unless it only pads the record.
func (p *pairing) alone(side int, outer string, f *dml.Field) {
	isFiller := strings.EqualFold(strings.TrimRight(f.Name, "_0123456789"), "filler")
	if name := dotted(outer, f.Name); !p.skips(side, name) && !f.IsNewline() && !isFiller {
		p.only[side] = append(p.only[side], name)
	}
}

func (p *pairing) tolerancesFor(name string) []Tolerance {
	var own, general []Tolerance
	for _, t := range p.Tolerances {
		if t.Field == "" {
			general = append(general, t)
		} else if within(name, t.Field) {
			own = append(own, t)
		}
	}
	if own == nil {
		return general
	}
	return own
}

func isNumeric(t *dml.Type) bool {
	return t.Kind == dml.Decimal || t.Kind == dml.Integer || t.Kind == dml.Real
}

func (f *field) columns(a, b *batch.Column) (*batch.Column, *batch.Column) {
	return f.parts[0].Column(&batch.Batch{Column: a}), f.parts[1].Column(&batch.Batch{Column: b})
}

// verdict is how two values compare. The verdict on several is the greatest.
type verdict uint8

const (
	same verdict = iota
	tolerated
	different
)

// suspects appends the rows whose values are not plainly the same.
func suspects(dst []int32, a, b *batch.Column, sel []int32) []int32 {
	switch {
	case a.IsText():
		return unequal(dst, a, b, a.Strs, b.Strs, sel)
	case a.Type.Kind == dml.Real && b.Type.Kind == dml.Real:
		return unequal(dst, a, b, a.Reals, b.Reals, sel)
	case a.Type.Kind == dml.Vector || a.Type.Kind == dml.Real || b.Type.Kind == dml.Real || a.Wide || b.Wide || a.Scale != b.Scale:
		return append(dst, sel...)
	}
	return unequal(dst, a, b, a.Ints, b.Ints, sel)
}

func unequal[T comparable](dst []int32, a, b *batch.Column, as, bs []T, sel []int32) []int32 {
	for _, row := range sel {
		if a.Mark(row)|b.Mark(row) != batch.Present || as[row] != bs[row] {
			dst = append(dst, row)
		}
	}
	return dst
}

// compare judges one value of each side.
func (f *field) compare(a *batch.Column, i int32, b *batch.Column, j int32) verdict {
	var equal bool
	switch mark, kind := a.Mark(i), a.Type.Kind; {
	case mark != b.Mark(j):
	case mark == batch.Null:
		equal = true
	case mark == batch.Invalid || kind == dml.Void:
		equal = a.Strs[i] == b.Strs[j]
	case kind == dml.String:
		equal = strings.TrimRight(a.Strs[i], " ") == strings.TrimRight(b.Strs[j], " ")
	case kind == dml.Vector:
		return f.compareVectors(a.Vectors[i], b.Vectors[j])
	case kind == dml.Real || b.Type.Kind == dml.Real:
		return f.compareReals(asReal(a, i), asReal(b, j))
	case a.IsNumber():
		return f.compareNumbers(a.Decimal(i), b.Decimal(j))
	default:
		equal = a.Ints[i] == b.Ints[j]
	}
	if equal {
		return same
	}
	return different
}

func (f *field) compareVectors(a, b batch.Vector) (worst verdict) {
	if a.Len != b.Len {
		return different
	}
	for k := 0; a.Len > 0 && k < len(f.inner); k++ {
		as, bs := f.inner[k].columns(a.Elems, b.Elems)
		for i := range a.Len {
			worst = max(worst, f.inner[k].compare(as, a.Start+i, bs, b.Start+i))
		}
	}
	return worst
}

func asReal(c *batch.Column, row int32) float64 {
	if c.Type.Kind == dml.Real {
		return c.Reals[row]
	}
	return c.Decimal(row).Float64()
}

// compareReals measures tolerances on the numbers as they print, so that 0.3 is within 0.1 of 0.4.
func (f *field) compareReals(a, b float64) verdict {
	if a == b || math.IsNaN(a) && math.IsNaN(b) {
		return same
	}
	x, xErr := decimal.FromFloat(a)
	y, yErr := decimal.FromFloat(b)
	if xErr != nil || yErr != nil {
		return different
	}
	return f.tolerate(x, y)
}

func (f *field) compareNumbers(a, b decimal.Decimal) verdict {
	if a.Cmp(b) == 0 {
		return same
	}
	return f.tolerate(a, b)
}

func (f *field) tolerate(a, b decimal.Decimal) verdict {
	for _, t := range f.tolerances {
		gap, err := a.Sub(b)
		limit := t.Limit
		if t.Relative && err == nil {
			limit, err = limit.Mul(slices.MaxFunc([]decimal.Decimal{a.Abs(), b.Abs()}, decimal.Decimal.Cmp))
		}
		if err == nil && gap.Abs().Cmp(limit) <= 0 {
			return tolerated
		}
	}
	return different
}
