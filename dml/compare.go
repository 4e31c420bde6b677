package dml

import "slices"

// Equal reports whether two types have the same bytes and names. Defaults and
// function fields take no bytes, so they do not count.
func Equal(a, b *Type) bool { return alike(a, b, true) }

// SameBytes reports whether a value has the same spelling in both types, delimiters aside.
func SameBytes(a, b *Type) bool { return alike(a, b, false) }

func alike(a, b *Type, delimiters bool) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	if a.Kind != b.Kind || !alikeExtents(a.Extent, b.Extent, delimiters) {
		return false
	}
	switch a.Kind {
	case Vector:
		return alike(a.Elem, b.Elem, delimiters)
	case Record:
		return a.Union == b.Union && a.PadTo == b.PadTo && alikeFields(a.Fields, b.Fields, delimiters)
	case Date, Datetime:
		if a.Pattern.String() != b.Pattern.String() || a.Pattern.Century() != b.Pattern.Century() {
			return false
		}
	}
	return a.Charset == b.Charset && a.Storage == b.Storage && a.BigEndian == b.BigEndian && a.Unsigned == b.Unsigned &&
		a.Sign == b.Sign && a.Scale == b.Scale && a.HasScale == b.HasScale && a.ImpliedPoint == b.ImpliedPoint &&
		a.Digits == b.Digits && a.MaxLength == b.MaxLength && a.ZeroFill == b.ZeroFill && a.SignReserved == b.SignReserved &&
		a.AllowExponent == b.AllowExponent && a.Edited == b.Edited && a.LenientSign == b.LenientSign &&
		a.ASCIISigns == b.ASCIISigns && a.DecimalPoint == b.DecimalPoint && a.Thousands == b.Thousands &&
		a.Picture == b.Picture && a.BlankWhenZero == b.BlankWhenZero
}

func alikeExtents(a, b Extent, delimiters bool) bool {
	return a.Fixed == b.Fixed && a.Characters == b.Characters && a.Max == b.Max && a.Reserved == b.Reserved && Equal(a.Prefix, b.Prefix) && equalExprs(a.Expr, b.Expr) &&
		(a.Delimiter == b.Delimiter || !delimiters && a.Delimiter != "" && b.Delimiter != "")
}

func alikeFields(as, bs []*Field, delimiters bool) bool {
	// Many fields share a test, so each pair of tests is compared once.
	var equalTests map[[2]*Expr]bool
	sameCondition := func(a, b Condition) bool {
		pair := [2]*Expr{a.Test, b.Test}
		if !equalTests[pair] {
			if equalTests == nil {
				equalTests = map[[2]*Expr]bool{}
			}
			equalTests[pair] = equalExprs(a.Test, b.Test)
		}
		return equalTests[pair] && a.Else == b.Else
	}
	return slices.EqualFunc(as, bs, func(a, b *Field) bool {
		return a.Name == b.Name && a.Flagged == b.Flagged && alike(a.Type, b.Type, delimiters) &&
			(a.Marker == b.Marker || a.Marker != nil && b.Marker != nil && *a.Marker == *b.Marker) &&
			slices.EqualFunc(a.When, b.When, sameCondition)
	})
}
