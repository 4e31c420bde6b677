// Package key turns key fields into bytes that compare as the values do.
// Sorting, grouping, joining and partitioning all work on those bytes, so they
// agree on what equal keys are, however the fields were stored.
package key

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
)

// Key is a key resolved against a record.
type Key struct {
	Parts  []Part
	Syntax *syntax.Key
}

// Part is one field of a key.
type Part struct {
	Path       []int
	Type       *dml.Type
	Descending bool
	// Charset orders text by its bytes in that set, instead of by code point.
	Charset *charset.Set
	// FoldCase makes upper and lower case equal.
	FoldCase bool
	// Modifier is one of the ways in which a lookup can match, or "" for equality.
	Modifier string
}

// The modifiers that only lookups take.
const (
	IntervalBottom = "interval_bottom"
	IntervalTop    = "interval_top"
	Regex          = "regex"
	LongestPrefix  = "longest_prefix"
)

var modifiers = []string{"ascending", "descending", "machine", "ebcdic", "ignore_case", "exact", IntervalBottom, IntervalTop, Regex, LongestPrefix}

// Resolve finds a key's fields in a record.
func Resolve(written *syntax.Key, record *dml.Type) (*Key, error) {
	var faults diag.List
	k := &Key{Syntax: written}
	for _, w := range written.Parts {
		part, err := resolvePart(w, record)
		faults.Add(w.Pos, err)
		k.Parts = append(k.Parts, part)
	}
	if len(faults) > 0 {
		return nil, faults
	}
	return k, nil
}

func resolvePart(written *syntax.KeyPart, record *dml.Type) (Part, error) {
	if slices.Equal(written.Path, []string{partitionName}) {
		return Part{Path: []int{partitionField}, Type: dml.Int64}, nil
	}
	part := Part{Type: record}
	for _, name := range written.Path {
		path := part.Type.FieldPath(name)
		if path == nil {
			fault := diag.Errorf(written.Pos, "the key names %s, which is not a field of the record", name)
			fault.Hint = diag.Suggest(name, part.Type.FieldNames())
			return part, fault
		}
		for _, field := range path {
			part.Path, part.Type = append(part.Path, field), part.Type.Fields[field].Type
		}
	}
	for _, word := range written.Modifiers {
		if part.Type.Kind != dml.String && (word == "ebcdic" || word == "ignore_case" || word == Regex || word == LongestPrefix) {
			return part, diag.Errorf(written.Pos, "%s applies only to strings", word)
		}
		switch word {
		case "ascending", "machine", "exact":
		case "descending":
			part.Descending = true
		case "ebcdic":
			part.Charset = charset.EBCDIC
			if !part.Type.Charset.ASCIIBased() && part.Type.Charset.Unit() == 1 {
				part.Charset = part.Type.Charset
			}
		case "ignore_case":
			part.FoldCase = true
		case IntervalBottom, IntervalTop, Regex, LongestPrefix:
			part.Modifier = word
		default:
			fault := diag.Errorf(written.Pos, "unknown key modifier %s", word)
			fault.Hint = diag.Suggest(word, modifiers)
			return part, fault
		}
	}
	return part, nil
}

// None returns the key {}, under which all records are equal.
func None() *Key { return &Key{Syntax: &syntax.Key{}} }

// Fields returns the key made of some of a record's fields.
func Fields(record *dml.Type, fields ...int) *Key {
	k := None()
	for _, field := range fields {
		k.Parts = append(k.Parts, Part{Path: []int{field}, Type: record.Fields[field].Type})
		k.Syntax.Parts = append(k.Syntax.Parts, &syntax.KeyPart{Path: []string{record.Fields[field].Name}})
	}
	return k
}

// Whole returns the key that is a value itself.
func Whole(t *dml.Type) *Key {
	return &Key{Parts: []Part{{Type: t}}, Syntax: &syntax.Key{Parts: []*syntax.KeyPart{{}}}}
}

// A record's partition number can be part of a key, under a name that users cannot write.
const (
	partitionName  = "(partition)"
	partitionField = -1
)

// PerPartition returns k after the partition number, so that no group crosses partitions.
func (k *Key) PerPartition() *Key {
	written := &syntax.Key{At: k.Syntax.At, Parts: []*syntax.KeyPart{{Path: []string{partitionName}}}}
	return (&Key{[]Part{{Path: []int{partitionField}, Type: dml.Int64}}, written}).Then(k)
}

// IsPartition reports whether the part is the one that PerPartition adds.
func (p Part) IsPartition() bool { return len(p.Path) > 0 && p.Path[0] == partitionField }

// IsPerPartition reports whether the key came from PerPartition.
func (k *Key) IsPerPartition() bool {
	return k != nil && slices.ContainsFunc(k.Parts, Part.IsPartition)
}

// UnlessPerPartition returns k if it still means something once the partitions have changed, else nil.
func (k *Key) UnlessPerPartition() *Key {
	if k.IsPerPartition() {
		return nil
	}
	return k
}

// Slice returns the parts from one index up to another.
func (k *Key) Slice(from, to int) *Key {
	return &Key{k.Parts[from:to:to], &syntax.Key{At: k.Syntax.At, Parts: k.Syntax.Parts[from:to:to]}}
}

// Then returns k followed by the parts of next, which may be nil.
func (k *Key) Then(next *Key) *Key {
	if next == nil {
		return k
	}
	return &Key{slices.Concat(k.Parts, next.Parts), &syntax.Key{At: k.Syntax.At, Parts: slices.Concat(k.Syntax.Parts, next.Syntax.Parts)}}
}

// Name returns the dotted name of a part.
func (k *Key) Name(part int) string { return strings.Join(k.Syntax.Parts[part].Path, ".") }

func (k *Key) String() string {
	parts := make([]string, len(k.Parts))
	for i := range parts {
		parts[i] = strings.Join(append([]string{k.Name(i)}, k.Syntax.Parts[i].Modifiers...), " ")
	}
	return "{" + strings.Join(parts, "; ") + "}"
}

// Need returns the fields that encoding the key reads.
func (k *Key) Need() batch.Need {
	var need batch.Need
	for _, p := range k.Parts {
		if p.IsPartition() {
			need.Partition = true
		} else {
			need = need.With(p.Path[0], batch.Value)
		}
	}
	return need
}

// groupsAs reports whether two parts put the same records together.
func (p Part) groupsAs(q Part) bool { return slices.Equal(p.Path, q.Path) && p.FoldCase == q.FoldCase }

// Sorts reports whether records in k's order are also in other's. A nil key is no order.
func (k *Key) Sorts(other *Key) bool {
	if k == nil || len(k.Parts) < len(other.Parts) {
		return len(other.Parts) == 0
	}
	return slices.EqualFunc(k.Parts[:len(other.Parts)], other.Parts, func(p, q Part) bool {
		return p.groupsAs(q) && p.Descending == q.Descending && p.Charset == q.Charset
	})
}

// Within reports whether every part of k is also in other, so that each of other's groups lies inside one of k's.
func (k *Key) Within(other *Key) bool {
	return k != nil && !slices.ContainsFunc(k.Parts, func(p Part) bool { return !slices.ContainsFunc(other.Parts, p.groupsAs) })
}

// Groups reports whether k's order puts the records of each of group's keys together, and in the given order.
func (k *Key) Groups(group, order *Key) bool {
	n := len(group.Parts)
	if k == nil || len(k.Parts) < n {
		return n == 0 && (order == nil || len(order.Parts) == 0)
	}
	head := k.Slice(0, n)
	return head.Within(group) && group.Within(head) && (order == nil || k.Slice(n, len(k.Parts)).Sorts(order))
}

// Moved returns the leading parts of k that survive in another record, where
// to gives each top-level field's new position, or -1. A nil key stays nil.
func (k *Key) Moved(record *dml.Type, to func(field int) int) *Key {
	if k == nil {
		return nil
	}
	moved := &Key{Syntax: &syntax.Key{At: k.Syntax.At}}
	for i, part := range k.Parts {
		if part.IsPartition() {
			moved = moved.Then(k.Slice(i, i+1))
			continue
		}
		field := to(part.Path[0])
		if field < 0 || len(part.Path) > 1 {
			break
		}
		written := *k.Syntax.Parts[i]
		written.Path = []string{record.Fields[field].Name}
		part.Path, part.Type = []int{field}, record.Fields[field].Type
		moved.Parts, moved.Syntax.Parts = append(moved.Parts, part), append(moved.Syntax.Parts, &written)
	}
	return moved
}

// Comparable reports whether values of two types have the same key bytes when they are equal.
func Comparable(a, b *dml.Type) bool {
	family := func(t *dml.Type) dml.Kind {
		if t.Kind == dml.Integer {
			return dml.Decimal
		}
		return t.Kind
	}
	if family(a) != family(b) || a.Kind == dml.Vector && !Comparable(a.Elem, b.Elem) {
		return false
	}
	return slices.EqualFunc(a.Fields, b.Fields, func(f, g *dml.Field) bool { return Comparable(f.Type, g.Type) })
}

// Column returns a part's column in a batch.
func (p Part) Column(b *batch.Batch) *batch.Column {
	c := b.Column
	for _, field := range p.Path {
		if field == partitionField {
			return b.Partition
		}
		c = c.Fields[field]
	}
	return c
}

// Partition returns which of n partitions an encoded key belongs to. Stored
// multifiles depend on it, so neither it nor the encoding may change.
func Partition(encoded string, n int) int { return int(xxhash.Sum64String(encoded) % uint64(n)) }

// MayHaveNulls reports whether HasNull can be true for any row of a batch.
func (k *Key) MayHaveNulls(b *batch.Batch) bool {
	return slices.ContainsFunc(k.Parts, func(p Part) bool { return p.Column(b).Marked })
}

// HasNull reports whether any part of a row's key is NULL.
func (k *Key) HasNull(b *batch.Batch, row int32) bool {
	for i := range k.Parts {
		if k.Parts[i].Column(b).IsNull(row) {
			return true
		}
	}
	return false
}
