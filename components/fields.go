package components

import (
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
)

// Field returns the position of a field that a setting names, or -1 after a fault.
func (s *Settings) Field(setting, name string, record *dml.Type) int {
	field := record.FieldIndex(name)
	if field < 0 {
		s.Faultf(setting, "there is no field named %s", name).Hint = diag.Suggest(name, record.FieldNames())
	}
	return field
}

// FieldList returns the positions of the fields that a setting lists, less any that are at fault.
func (s *Settings) FieldList(setting string, record *dml.Type) []int {
	var fields []int
	for _, name := range s.Texts(setting) {
		if field := s.Field(setting, name, record); slices.Contains(fields, field) {
			s.Faultf(setting, "%s is listed twice", name)
		} else if field >= 0 {
			fields = append(fields, field)
		}
	}
	return fields
}

// CheckNewName reports a name for a new field that is no name, or is taken.
func (s *Settings) CheckNewName(setting, name string, others []*dml.Field) {
	if t, err := dml.ParseFormat("record char " + name + "; end"); err != nil || t.FieldIndex(name) != 0 {
		s.Faultf(setting, "%q cannot be the name of a field", name)
	} else if slices.ContainsFunc(others, func(f *dml.Field) bool { return f.Name == name }) {
		s.Faultf(setting, "the output would have two fields named %s", name)
	}
}

// SetCode returns a setting of inline code for an inserted component. Its faults are reported at this one.
func (s *Settings) SetCode(name, text string) Assignment {
	return Assignment{Pos: s.Pos, Name: name, Value: Value{Pos: s.Pos, Form: Code, Source: s.generated(text)}}
}

func (s *Settings) generated(text string) *diag.Source {
	return &diag.Source{Text: text, Parent: s.Pos.Source, Anchors: []diag.Anchor{{ParentOffset: s.Pos.Offset, Substituted: true}}}
}
