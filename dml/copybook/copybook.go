// Package copybook reads COBOL copybooks as record formats. It goes by way of
// DML text, so what `weir copybook` prints is exactly what a graph uses:
// source lines become words, words become entries, and entries are laid out as fields.
package copybook

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
)

// Options say what a copybook leaves open. The zero value suits a file of fixed-length records from z/OS.
type Options struct {
	// Charset names the data's character set. By default it is EBCDIC 037.
	Charset string
	// Occurs is how tables with DEPENDING ON are stored. By default it is Padded.
	Occurs Form
	// Record names the 01 level to use. By default several are laid over one another.
	Record string
}

// Form is how a table with DEPENDING ON is stored.
type Form string

// The physical forms.
const (
	// Padded stores the elements in use, and pads the record to its largest size.
	Padded Form = "padded"
	// Shrunk stores the elements in use, and no more.
	Shrunk Form = "shrunk"
	// Reserved stores room for every element, where the table stands.
	Reserved Form = "reserved"
)

// IsCopybook reports whether a file's name ends as a copybook's does.
func IsCopybook(path string) bool {
	return slices.Contains([]string{".cpy", ".cbl", ".cob"}, strings.ToLower(filepath.Ext(path)))
}

// ToDML returns the DML for a copybook.
func ToDML(src *diag.Source, opts Options) (string, error) {
	text, _, err := translate(src, opts)
	return text, err
}

// Load returns the record format of a copybook.
func Load(src *diag.Source, opts Options) (*dml.Type, error) {
	_, t, err := translate(src, opts)
	return t, err
}

func translate(src *diag.Source, opts Options) (string, *dml.Type, error) {
	set, ok := charset.Find(cmp.Or(opts.Charset, charset.EBCDIC.Name()))
	if !ok {
		return "", nil, &diag.Diagnostic{Message: "unknown character set " + opts.Charset, Hint: diag.Suggest(opts.Charset, charset.Names())}
	}
	form := cmp.Or(opts.Occurs, Padded)
	if form != Padded && form != Shrunk && form != Reserved {
		return "", nil, fmt.Errorf("a table is stored %s, %s or %s, not %s", Padded, Shrunk, Reserved, form)
	}
	if err := syntax.CheckText(src); err != nil {
		return "", nil, err
	}
	top, err := parse(src)
	if err != nil {
		return "", nil, err
	}
	root, err := choose(src, top, opts.Record)
	if err != nil {
		return "", nil, err
	}
	l := &layout{charset: set, form: form}
	record := l.record(root)
	if len(l.faults) > 0 {
		return "", nil, l.faults
	}
	generated := l.write(src, record)
	t, err := dml.LoadFormat(generated, nil, nil)
	if err != nil {
		return "", nil, err
	}
	return generated.Text, t, nil
}

// choose returns the group whose members are the record's fields.
func choose(src *diag.Source, top []*entry, name string) (*entry, error) {
	if len(top) == 0 {
		return nil, diag.Errorf(diag.Pos{Source: src}, "this copybook describes no data")
	}
	if name != "" {
		var names []string
		for _, e := range top {
			names = append(names, e.name)
		}
		i := slices.IndexFunc(top, func(e *entry) bool { return strings.EqualFold(fieldName(e.name), fieldName(name)) })
		if i < 0 {
			return nil, &diag.Diagnostic{Message: src.Name + " has no record named " + name, Hint: diag.Suggest(name, names)}
		}
		top = top[i : i+1]
	}
	if lone := top[0]; len(top) == 1 && (lone.level == 1 || name != "") && len(lone.members) > 0 && lone.occurs == 0 {
		return lone, nil
	}
	// The records of one file share its record area.
	for _, e := range top[1:] {
		if e.level == 1 && top[0].level == 1 {
			e.redefines = top[0].name
		}
	}
	return &entry{pos: top[0].pos, members: top}, nil
}
