package components

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/copybook"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/mfs/vfs"
)

// Loader reads the code that settings name. It caches, so a format that is named twice is one type.
type Loader interface {
	// Source returns inline code as it is, and a path's file with its parameters filled in.
	Source(v Value) (*diag.Source, error)
	// Format resolves a format: DML, which takes only the character set from the options, or a copybook.
	Format(v Value, opts copybook.Options) (*dml.Type, error)
	// Include reads a file that code includes.
	Include(from *diag.Source, path string) (*diag.Source, error)
	// SQL is Source for SQL, whose parameters are kept apart.
	SQL(v Value) (SQL, error)
	// Parameter returns a parameter's value, as the text at a place would see it.
	Parameter(name string, at diag.Pos) (string, error)
	// PoolSize returns the number of nodes in a pool of the configuration file, or 0. The default pool is "".
	PoolSize(name string) (int, error)
}

// Settings reads a component's settings. A wrong value is reported to Faults
// and reads as the default, so that users see all their mistakes at once.
type Settings struct {
	Pos        diag.Pos
	Descriptor *Descriptor
	Given      []Assignment
	Loader     Loader
	FS         vfs.FS
	Faults     diag.List
	// Unready lists what must be mended before a run, but is no fault of the graph.
	Unready diag.List
}

// Failed reports whether a fault was found.
func (s *Settings) Failed() bool { return len(s.Faults) > 0 }

// Value returns a setting as written.
func (s *Settings) Value(name string) (Value, bool) {
	for _, a := range s.Given {
		if a.Name == name {
			return a.Value, true
		}
	}
	return Value{Pos: s.Pos}, false
}

// Has reports whether a setting was given.
func (s *Settings) Has(name string) bool {
	_, ok := s.Value(name)
	return ok
}

// Faultf reports a fault at a setting's value, or at the component if it was not given.
func (s *Settings) Faultf(name, format string, args ...any) *diag.Diagnostic {
	v, _ := s.Value(name)
	return s.Faults.Addf(v.Pos, format, args...)
}

// Check reports an error, if there is one, like Faultf. It returns whether there was none.
func (s *Settings) Check(name string, err error) bool {
	v, _ := s.Value(name)
	s.Faults.Add(v.Pos, err)
	return err == nil
}

// Text returns a string, word or number, or "".
func (s *Settings) Text(name string) string {
	v, _ := s.Value(name)
	if v.Form == List || v.Form == KeyList {
		s.Faultf(name, "%s takes a single value", name)
	}
	return v.Text
}

// Texts returns a list of values. A single value is a list of one.
func (s *Settings) Texts(name string) []string {
	v, ok := s.Value(name)
	if !ok {
		return nil
	}
	if v.Form != List {
		return []string{s.Text(name)}
	}
	texts := make([]string, len(v.Items))
	for i, item := range v.Items {
		if item.Form == List || item.Form == KeyList {
			s.Faults.Addf(item.Pos, "%s takes a list of plain values", name)
		}
		texts[i] = item.Text
	}
	return texts
}

// Choice returns one of the words that the descriptor lists, by default the first.
func (s *Settings) Choice(name string) string {
	var choices []string
	for _, setting := range s.Descriptor.AllSettings() {
		if _, ok := Matches(setting.Name, name); ok {
			choices = setting.Choices
		}
	}
	word := s.Text(name)
	if slices.Contains(choices, word) {
		return word
	}
	if s.Has(name) {
		s.Faultf(name, "%s cannot be %q", name, word).Hint = "choose from: " + strings.Join(choices, ", ")
	}
	return choices[0]
}

// Bool returns true or false.
func (s *Settings) Bool(name string, otherwise bool) bool {
	return parsed(s, name, otherwise, "true or false", strconv.ParseBool)
}

// Int returns a whole number of at least least.
func (s *Settings) Int(name string, otherwise, least int64) int64 {
	n := parsed(s, name, otherwise, "a whole number", func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) })
	if n < least && n != otherwise {
		s.Faultf(name, "%s must be at least %d", name, least)
		return otherwise
	}
	return n
}

// Fraction returns a number that is not negative.
func (s *Settings) Fraction(name string, otherwise float64) float64 {
	return parsed(s, name, otherwise, "a number that is not negative", func(text string) (float64, error) {
		f, err := strconv.ParseFloat(text, 64)
		if err == nil && !(f >= 0 && f <= math.MaxFloat64) {
			err = strconv.ErrRange
		}
		return f, err
	})
}

// Size returns a number of bytes.
func (s *Settings) Size(name string, otherwise int64) int64 {
	return parsed(s, name, otherwise, "a size such as 256MB", ParseSize)
}

func parsed[T any](s *Settings, name string, otherwise T, want string, parse func(string) (T, error)) T {
	if !s.Has(name) {
		return otherwise
	}
	v, err := parse(s.Text(name))
	if err != nil {
		s.Faultf(name, "%s must be %s, not %q", name, want, s.Text(name))
		return otherwise
	}
	return v
}

// ParseSize reads a size such as 4096, 256MB or 1.5G. Units are powers of 1024.
func ParseSize(text string) (int64, error) {
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), "B"), "I")
	unit := 1.0
	if at := strings.IndexAny(number, "KMGT"); at >= 0 && at == len(number)-1 {
		number, unit = number[:at], math.Pow(1024, float64(1+strings.IndexByte("KMGT", number[at])))
	}
	f, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !(f*unit >= 1 && f*unit < math.MaxInt64) {
		return 0, strconv.ErrSyntax
	}
	return int64(f * unit), nil
}

// Source returns the code in a setting: inline, or in the file that it names. It is nil if absent or wrong.
func (s *Settings) Source(name string) *diag.Source {
	v, ok := s.Value(name)
	if !ok {
		return nil
	}
	src, err := s.Loader.Source(v)
	s.Check(name, err)
	return src
}

// Expression is Source for a setting that is never a path, so a string holds the code too.
func (s *Settings) Expression(name string) *diag.Source {
	v, ok := s.Value(name)
	if !ok || v.Form == Code {
		return s.Source(name)
	}
	return &diag.Source{Text: s.Text(name), Parent: v.Pos.Source, Anchors: []diag.Anchor{{ParentOffset: v.Pos.Offset, Substituted: true}}}
}

// Format returns the record format in a setting. It is nil if absent or wrong.
func (s *Settings) Format(name string) *dml.Type {
	v, ok := s.Value(name)
	if !ok {
		return nil
	}
	t, err := s.Loader.Format(v, copybook.Options{Charset: s.Text("charset"), Occurs: copybook.Form(s.Text("occurs"))})
	s.Check(name, err)
	return t
}

// Key returns the key in a setting, resolved against a record. It is nil if absent or wrong.
func (s *Settings) Key(name string, record *dml.Type) *key.Key {
	v, ok := s.Value(name)
	if !ok {
		return nil
	}
	if v.Form != KeyList {
		s.Faultf(name, "%s must be a key", name).Hint = "write a key in braces: {a; b descending}"
		return nil
	}
	k, err := key.Resolve(v.Key, record)
	s.Check(name, err)
	return k
}

// CodePath returns the file that a value names: relative paths start at the folder of the text that holds it.
func CodePath(v Value) string {
	if src := v.Pos.Written().Source; src != nil && !filepath.IsAbs(v.Text) {
		return filepath.Join(src.Dir, v.Text)
	}
	return v.Text
}
