package components

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/key"
)

// Settings that keyed components share.
var (
	PerPartition = Setting{Name: "per_partition", Help: "If true, records in different partitions never share a key, as in Ab Initio."}
	SortedInput  = Setting{Name: "sorted_input", Help: "Claims that the input is in key order. The claim is checked, and saves a sort."}
)

// GroupKey reads a key setting and applies per_partition. It is nil after a fault.
func (b *Binding) GroupKey(setting string, in Flow) *key.Key {
	k := b.PlainKey(setting, in.Type)
	if k != nil && b.Bool(PerPartition.Name, false) && in.Depth > 1 {
		return k.PerPartition()
	}
	return k
}

// PlainKey is Key that refuses the modifiers which only lookups take.
func (s *Settings) PlainKey(setting string, record *dml.Type) *key.Key {
	k := s.Key(setting, record)
	for i := 0; k != nil && i < len(k.Parts); i++ {
		if modifier := k.Parts[i].Modifier; modifier != "" {
			s.Faults.Addf(k.Syntax.Parts[i].Pos, "%s applies only to the key of a lookup", modifier)
			return nil
		}
	}
	return k
}

// Set returns a setting for an inserted component.
func Set(name, text string) Assignment {
	return Assignment{Name: name, Value: Value{Form: Bare, Text: text}}
}

// SetKey returns a key setting for an inserted component.
func SetKey(name string, k *key.Key) Assignment {
	return Assignment{Name: name, Value: Value{Form: KeyList, Key: k.Syntax}}
}

// RequireSorted makes an input arrive in a key's order, and reports whether a sort had to be inserted.
func (b *Binding) RequireSorted(port string, by *key.Key, why string) (Flow, bool) {
	in, _ := b.Input(port)
	if in.Order.Sorts(by) {
		return in, false
	}
	return b.Insert(port, "sort", why, SetKey("key", by)), true
}

// RequireChecked inserts a check of the claim that an input is in a key's order, unless that is known.
func (b *Binding) RequireChecked(port string, by *key.Key) Flow {
	in, _ := b.Input(port)
	if in.Order.Sorts(by) {
		return in
	}
	if len(by.Parts) > 0 && by.Parts[0].IsPartition() {
		// The claim is about each partition, and their records may be interleaved.
		b.Insert(port, "sort", "to bring each partition together", SetKey("key", by.Slice(0, 1)))
	} else if in.Depth > 1 {
		// Each partition may be sorted while the flow as a whole is not.
		b.Insert(port, "check_order", b.Name+" has sorted_input", SetKey("key", by), Set(PerPartition.Name, "true"))
		return b.Insert(port, "sort", "to merge the sorted partitions", SetKey("key", by))
	}
	return b.Insert(port, "check_order", b.Name+" has sorted_input", SetKey("key", by))
}
