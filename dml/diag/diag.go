// Package diag describes faults in source text as data: a place, a message and
// a suggestion. Code embedded in another file reports its place in that file.
package diag

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// Source is a named text. Text that was cut from another source, with
// parameters filled in, names that source as its Parent.
type Source struct {
	Name string
	Text string
	// Dir is where relative paths in the text start.
	Dir     string
	Parent  *Source
	Anchors []Anchor // by ascending Offset
	// Note, if it is not nil, says how the text came to be compiled. It is shown with the faults in the text.
	Note func() string
}

// Anchor ties the text from Offset up to the next anchor to the parent's text.
type Anchor struct {
	Offset, ParentOffset int
	// Substituted text has no counterpart, so all of it maps to ParentOffset.
	Substituted bool
}

// Pos is a byte offset in a source. The zero Pos is nowhere.
type Pos struct {
	Source *Source
	Offset int
}

// Written returns the place in the file that the user wrote.
func (p Pos) Written() Pos {
	for p.Source != nil && p.Source.Parent != nil {
		var anchor Anchor
		for _, a := range p.Source.Anchors {
			if a.Offset <= p.Offset {
				anchor = a
			}
		}
		offset := anchor.ParentOffset
		if !anchor.Substituted {
			offset += p.Offset - anchor.Offset
		}
		p = Pos{p.Source.Parent, offset}
	}
	return p
}

// Line returns the line number, the column in characters (both from 1) and the line's text.
func (p Pos) Line() (line, column int, text string) {
	p = p.Written()
	if p.Source == nil {
		return 0, 0, ""
	}
	before := p.Source.Text[:min(p.Offset, len(p.Source.Text))]
	start := strings.LastIndexByte(before, '\n') + 1
	text, _, _ = strings.Cut(p.Source.Text[start:], "\n")
	return strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[start:]) + 1, strings.TrimSuffix(text, "\r")
}

func (p Pos) String() string {
	if p.Source == nil {
		return ""
	}
	line, column, _ := p.Line()
	return fmt.Sprintf("%s:%d:%d", p.Written().Source.Name, line, column)
}

// Diagnostic is one fault in source text.
type Diagnostic struct {
	Pos     Pos
	Message string
	Hint    string
}

// urlPassword finds the password of a URL, before its host or among its options.
var urlPassword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`://[^:/@"\s]*:([^"]*)@|[?&]\w*password=([^&"]*)`)
})

// withoutPasswords masks a line of source, and keeps its columns.
func withoutPasswords(line string) string {
	for _, found := range slices.Backward(urlPassword().FindAllStringSubmatchIndex(line, -1)) {
		from, to := max(found[2], found[4]), max(found[3], found[5])
		if secret := line[from:to]; !strings.HasPrefix(secret, "$") {
			line = line[:from] + strings.Repeat("*", len([]rune(secret))) + line[to:]
		}
	}
	return line
}

// excerptWidth bounds the source shown on either side of the caret.
const excerptWidth = 100

func (d *Diagnostic) Error() string {
	text := d.Message
	if d.Pos.Source != nil {
		_, column, source := d.Pos.Line()
		line := []rune(strings.ReplaceAll(withoutPasswords(source), "\t", " "))
		at := min(column-1, len(line))
		from := max(0, at-excerptWidth)
		text = fmt.Sprintf("%s: %s\n    %s\n    %*s", d.Pos, d.Message,
			string(line[from:min(len(line), at+excerptWidth)]), at-from+1, "^")
	}
	if d.Hint != "" {
		text += "\n  " + d.Hint
	}
	for src := d.Pos.Source; src != nil; src = src.Parent {
		if src.Note != nil {
			return text + "\n  " + src.Note()
		}
	}
	return text
}

// Errorf makes a diagnostic.
func Errorf(pos Pos, format string, args ...any) *Diagnostic {
	return &Diagnostic{Pos: pos, Message: fmt.Sprintf(format, args...)}
}

// List collects diagnostics, so that users see several at once.
type List []*Diagnostic

// Addf adds a diagnostic and returns it, for the caller to set a hint.
func (l *List) Addf(pos Pos, format string, args ...any) *Diagnostic {
	d := Errorf(pos, format, args...)
	l.add(d)
	return d
}

// Add adds the diagnostics in err. Any other error, and any diagnostic
// without a place, is reported at pos. A nil error adds nothing.
func (l *List) Add(pos Pos, err error) {
	var list List
	var one *Diagnostic
	switch {
	case err == nil:
	case errors.As(err, &list):
		for _, d := range list {
			l.Add(pos, d)
		}
	case errors.As(err, &one):
		if one.Pos.Source == nil {
			one.Pos = pos
		}
		l.add(one)
	default:
		l.Addf(pos, "%v", err)
	}
}

// most bounds a list: past it, further faults are nearly always echoes of the first.
const most = 50

// add drops repeats, which arise when one function is compiled for several callers.
func (l *List) add(d *Diagnostic) {
	repeats := func(e *Diagnostic) bool { return e.Message == d.Message && e.Pos.String() == d.Pos.String() }
	if len(*l) < most && !slices.ContainsFunc(*l, repeats) {
		*l = append(*l, d)
	}
}

// Err returns the list as an error, or nil if it is empty.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	return l
}

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, d := range l {
		lines[i] = d.Error()
	}
	return strings.Join(lines, "\n")
}
