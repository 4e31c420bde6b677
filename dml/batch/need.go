package batch

import (
	"slices"

	"github.com/weir/weir/dml"
)

// Use is how much of a field is needed.
type Use uint8

// Each use includes the one before.
const (
	Unused Use = iota
	Value
	Spelling
)

// Need lists what the components downstream use of a flow. Batches on the
// flow hold at least this much, and whatever stores records keeps just this.
type Need struct {
	Fields    []Use
	Runs      []Span
	Partition bool
}

// NeedAll returns a need for every field of a record, to the same extent.
func NeedAll(record *dml.Type, use Use) Need {
	return Need{Fields: slices.Repeat([]Use{use}, len(record.Fields))}
}

// Use returns how much of a field is needed.
func (n Need) Use(field int) Use {
	if field < len(n.Fields) {
		return n.Fields[field]
	}
	return Unused
}

// With returns the need with a field's use raised to at least use.
func (n Need) With(field int, use Use) Need {
	if n.Use(field) >= use {
		return n
	}
	fields := make([]Use, max(field+1, len(n.Fields)))
	copy(fields, n.Fields)
	fields[field] = use
	n.Fields = fields
	return n
}

// Covers reports whether n includes all that another need asks for.
func (n Need) Covers(other Need) bool {
	for field, use := range other.Fields {
		if use > n.Use(field) {
			return false
		}
	}
	return (n.Partition || !other.Partition) && !slices.ContainsFunc(other.Runs, func(s Span) bool { return !slices.Contains(n.Runs, s) })
}

// Union returns what any of the needs asks for.
func Union(needs ...Need) Need {
	var all Need
	for _, n := range needs {
		for field, use := range n.Fields {
			if field == len(all.Fields) {
				all.Fields = append(all.Fields, Unused)
			}
			all.Fields[field] = max(all.Fields[field], use)
		}
		for _, span := range n.Runs {
			if !slices.Contains(all.Runs, span) {
				all.Runs = append(all.Runs, span)
			}
		}
		all.Partition = all.Partition || n.Partition
	}
	return all
}

// Verbatim says, for each field of a flow, whether a Need may ask for it in a run.
type Verbatim []Link

// Link is how a field's original bytes relate to those of the field before.
type Link uint8

// The links. A span is on offer if none of its fields is Computed and all but the first are Adjacent.
const (
	Computed Link = iota
	Separate
	Adjacent
)

// New returns an empty batch that has columns for a need.
func New(record *dml.Type, need Need) *Batch {
	b := &Batch{Column: &Column{Type: record, Fields: make([]*Column, len(record.Fields))}}
	for i, f := range record.Fields {
		if need.Use(i) != Unused {
			b.Fields[i] = NewColumn(f.Type)
		}
	}
	for _, span := range need.Runs {
		b.Runs = append(b.Runs, Run{span, NewColumn(dml.AnyVoid)})
	}
	if need.Partition {
		b.Partition = NewColumn(dml.Int64)
	}
	return b
}

// Columns appends the columns of b that the need asks for, in a fixed order.
func (n Need) Columns(dst []*Column, b *Batch) []*Column {
	for field, use := range n.Fields {
		if use != Unused {
			dst = append(dst, b.Fields[field])
		}
	}
	for _, span := range n.Runs {
		dst = append(dst, b.Run(span))
	}
	if n.Partition {
		dst = append(dst, b.Partition)
	}
	return dst
}

// Gather overwrites a batch made by New with the given rows of src, all selected.
func (b *Batch) Gather(src *Batch, from []int32) {
	b.N, b.Sel = len(from), All(len(from))
	b.Column.Gather(b.N, b.Sel, src.Column, from)
	for _, r := range b.Runs {
		r.Gather(b.N, b.Sel, src.Run(r.Span), from)
	}
	if b.Partition != nil {
		b.Partition.Gather(b.N, b.Sel, src.Partition, from)
	}
}

// Own copies the strings and vectors of the selected rows into an arena.
func (b *Batch) Own(arena *Arena) {
	b.Column.Own(b.Sel, arena)
	for _, r := range b.Runs {
		r.Own(b.Sel, arena)
	}
}
