package dml

import (
	"slices"
	"strings"

	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/syntax"
)

// FixedSize returns the bytes that every value of the type takes, if that never varies.
func (t *Type) FixedSize() (int, bool) {
	switch t.Kind {
	case Vector:
		size, fixed := t.Elem.FixedSize()
		if t.Extent.IsFixed() && fixed {
			return size * t.Extent.Fixed, true
		}
		if !t.Extent.Reserved || !fixed {
			return 0, false
		}
		prefix := 0
		if t.Extent.Prefix != nil {
			prefix, fixed = t.Extent.Prefix.FixedSize()
		}
		return prefix + size*t.Extent.Max, fixed
	case Record:
		return t.recordSize()
	}
	return t.Extent.Fixed, t.Extent.Fixed > 0
}

func (t *Type) recordSize() (int, bool) {
	if t.PadTo > 0 {
		return t.PadTo, true
	}
	total, flags := 0, 0
	for _, f := range t.Fields {
		size, fixed := f.Type.FixedSize()
		if !fixed || len(f.When) > 0 {
			return 0, false
		}
		if t.Union {
			total = max(total, size)
		} else {
			total += size
		}
		if f.Flagged {
			flags++
		}
	}
	return total + (flags+7)/8, true
}

// IsNewline reports whether the field is one byte that stands for the end of
// a line: it defaults to "\n", or is named newline and has no other default.
func (f *Field) IsNewline() bool {
	if f.Type.Kind != String || f.Type.Extent.Fixed != 1 || f.Marker != nil || f.Flagged {
		return false
	}
	if f.Default == nil {
		return f.Name == "newline"
	}
	text, ok := f.Default.Syntax.(*syntax.String)
	return ok && text.Value == "\n"
}

// IsLine reports whether a record is one line of text: all its fields are
// text, and the last, in every branch, is the only one that ends in a newline.
func (t *Type) IsLine() bool { return t.isText(true) }

// isText reports whether a value is all text, with a newline at its end if it ends a line, and no other.
func (t *Type) isText(endsLine bool) bool {
	if t.Extent.Prefix != nil && !t.Extent.Prefix.isText(false) {
		return false
	}
	switch {
	case t.Kind == Record:
		return t.fieldsAreText(endsLine)
	case t.Kind == Vector && !t.Elem.isText(false), t.Kind == Void, t.Storage != Text && t.Storage != Zoned:
		return false
	case endsLine:
		return strings.HasSuffix(t.Extent.Delimiter, "\n")
	}
	return !strings.Contains(t.Extent.Delimiter, "\n")
}

func (t *Type) fieldsAreText(endsLine bool) bool {
	if endsLine && (len(t.Fields) == 0 || t.Union || t.PadTo > 0) {
		return false
	}
	onlyBranchesFollow := true
	for i, f := range slices.Backward(t.Fields) {
		last := endsLine && onlyBranchesFollow && (i == len(t.Fields)-1 || inOtherBranch(f, t.Fields[i+1]))
		if f.IsNewline() && !last || !f.IsNewline() && (f.Flagged || !f.Type.isText(last)) {
			return false
		}
		onlyBranchesFollow = onlyBranchesFollow && len(f.When) > 0
	}
	return true
}

// inOtherBranch reports whether neither field's conditions include all the other's.
func inOtherBranch(a, b *Field) bool {
	shared := min(len(a.When), len(b.When))
	return !slices.Equal(a.When[:shared], b.When[:shared])
}

// Delimited returns the format that is inferred for some fields: each keeps
// its scale or pattern, as UTF-8 text that ends in "|", or for the last in "\n".
// Numbers become decimals, and NULL is an empty field unless it has a marker.
func Delimited(fields []*Field) *Type { return delimitedRecord(fields, "\n") }

// SeparatedBy returns an inferred format with another separator between its fields.
func (t *Type) SeparatedBy(separator string) *Type {
	record := *t
	record.Fields = nil
	for _, f := range t.Fields {
		field, text := *f, *f.Type
		if text.Extent.Delimiter == "|" {
			text.Extent.Delimiter, field.Type = separator, &text
		}
		record.Fields = append(record.Fields, &field)
	}
	return &record
}

func delimitedRecord(fields []*Field, lastDelimiter string) *Type {
	record := &Type{Kind: Record, Fields: make([]*Field, len(fields)), Inferred: true}
	for i, f := range fields {
		delimiter := "|"
		if i == len(fields)-1 {
			delimiter = lastDelimiter
		}
		field := &Field{Name: f.Name, Pos: f.Pos, Type: delimited(f.Type, delimiter)}
		switch {
		case f.IsNewline():
			field.Type, field.Default = &Type{Kind: String, Extent: f.Type.Extent, Charset: charset.UTF8}, f.Default
		case f.Marker != nil && f.Type.Storage == Text && f.Type.Extent.Delimiter != "":
			field.Marker = f.Marker
		case f.Nullable() && (f.Type.Kind == Record || f.Type.Kind == Vector):
			field.Flagged = true
		case f.Nullable():
			field.Marker = &Marker{}
		}
		record.Fields[i] = field
	}
	return record
}

func delimited(t *Type, delimiter string) *Type {
	text := &Type{Kind: t.Kind, Extent: Extent{Delimiter: delimiter}, Charset: charset.UTF8, Pattern: t.Pattern}
	switch t.Kind {
	case Record:
		if t.Union {
			return t
		}
		return delimitedRecord(t.Fields, delimiter)
	case Vector:
		if text.Elem = delimited(t.Elem, "|"); delimiter == "|" {
			text.Extent, text.Charset = Extent{Prefix: delimited(AnyDecimal, "|")}, nil
		}
	case Decimal:
		text.Scale, text.HasScale = max(0, t.Scale), t.HasScale
	case Integer:
		text.Kind, text.HasScale = Decimal, true
	case Real:
		text.Kind = Decimal
	}
	return text
}
