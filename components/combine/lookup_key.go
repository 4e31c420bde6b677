package combine

import (
	"slices"

	"github.com/weir/weir/components/internal/keyfile"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/dml/syntax"
)

// lookupKey is the key of a lookup, in which one part, or a pair for an interval, may match by other means than equality.
type lookupKey struct {
	written *key.Key
	// special is that part, or an interval's bottom. Its Modifier is "" if there is none.
	special key.Part
	shape   keyfile.Shape
	// stored is what is encoded with each record: the exact parts, then a prefix or an interval.
	stored *key.Key
	// arguments is a record of what a search is given, and sought is stored's counterpart in it.
	arguments       *dml.Type
	sought          *key.Key
	specialArgument int
}

func newLookupKey(written *key.Key) (*lookupKey, error) {
	k := &lookupKey{written: written, stored: key.None(), arguments: &dml.Type{Kind: dml.Record}, sought: key.None()}
	others, value := key.None(), key.None()
	for i, part := range written.Parts {
		own := written.Slice(i, i+1)
		argument := &key.Key{Parts: []key.Part{part}, Syntax: own.Syntax}
		argument.Parts[0].Path = []int{len(k.arguments.Fields)}
		switch part.Modifier {
		case "":
			k.stored, k.sought = k.stored.Then(own), k.sought.Then(argument)
		case key.IntervalTop:
			others = others.Then(own)
			continue
		default:
			others, value, k.special, k.specialArgument = own.Then(others), argument, part, len(k.arguments.Fields)
		}
		k.arguments.Fields = append(k.arguments.Fields, &dml.Field{Type: part.Type})
	}
	if err := checkSpecial(others); err != nil {
		return nil, err
	}
	if k.shape.Exact = k.stored; k.special.Modifier != key.Regex {
		k.stored, k.sought = k.stored.Then(others), k.sought.Then(value)
	}
	if k.special.Modifier == key.IntervalBottom {
		k.shape.Bounds = others
	}
	return k, nil
}

// checkSpecial checks the parts that have lookup modifiers, of which any interval_top comes last.
func checkSpecial(k *key.Key) error {
	if len(k.Parts) == 0 {
		return nil
	}
	first, last, at := k.Parts[0], k.Parts[len(k.Parts)-1], k.Syntax.Parts[0].Pos
	isInterval := first.Modifier == key.IntervalBottom || last.Modifier == key.IntervalTop
	switch {
	case slices.ContainsFunc(k.Parts, func(p key.Part) bool { return p.Descending }):
		return diag.Errorf(at, "%s cannot be descending", first.Modifier)
	case !isInterval && len(k.Parts) == 1:
		return nil
	case len(k.Parts) != 2 || first.Modifier != key.IntervalBottom || last.Modifier != key.IntervalTop:
		return diag.Errorf(at, "a lookup's key may have one interval_bottom with one interval_top, or one regex, or one longest_prefix")
	case !key.Comparable(first.Type, last.Type) || first.FoldCase != last.FoldCase || first.Charset != last.Charset:
		return diag.Errorf(at, "the two ends of an interval must be of one kind, and have the same modifiers")
	}
	return nil
}

// parseLookupKey reads a key as a saved lookup describes it.
func parseLookupKey(text string, record *dml.Type) (*key.Key, error) {
	written, err := syntax.ParseKey(&diag.Source{Text: text})
	if err != nil {
		return nil, err
	}
	return key.Resolve(written, record)
}
