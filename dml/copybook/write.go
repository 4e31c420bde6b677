package copybook

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
)

// writer writes DML whose every line is anchored to its entry in the copybook.
type writer struct {
	*layout
	text    strings.Builder
	anchors []diag.Anchor
}

func (l *layout) write(src *diag.Source, record *field) *diag.Source {
	w := &writer{layout: l}
	w.line(record, 0, w.prefix()+record.text,
		fmt.Sprintf("%s%s%d bytes", when(record.entry.name != "", record.entry.name+", "), when(record.varies, "up to "), record.size))
	w.fields(record, 1)
	w.line(record, 0, "end;", "")
	return &diag.Source{Name: src.Name, Dir: src.Dir, Text: w.text.String(), Parent: src, Anchors: w.anchors}
}

func (w *writer) line(f *field, depth int, code, comment string) {
	const commentColumn = 64
	w.anchors = append(w.anchors, diag.Anchor{Offset: w.text.Len(), ParentOffset: f.pos.Offset, Substituted: true})
	code = strings.Repeat("  ", depth) + code
	if comment != "" {
		printable := strings.Map(func(r rune) rune {
			if unicode.IsPrint(r) {
				return r
			}
			return ' '
		}, comment)
		code = fmt.Sprintf("%-*s // %s", commentColumn, code, printable)
	}
	w.text.WriteString(code + "\n")
}

func (w *writer) fields(group *field, depth int) {
	for _, f := range group.fields {
		comment := fmt.Sprintf("at %d", f.offset) + when(f.picture.text != "", ", PIC "+f.picture.text)
		tail := when(f.length != "", "["+f.length+"]") + " " + f.name + ";"
		switch {
		case f.filler:
			w.line(f, depth, fmt.Sprintf("void(%d) %s = %s;", f.bytes(), f.name, w.filling(f)), comment)
		case len(f.fields) > 0:
			w.line(f, depth, f.text, comment)
			w.fields(f, depth+1)
			w.line(f, depth, "end"+tail, "")
		default:
			w.line(f, depth, f.text+tail, comment)
		}
		for _, condition := range f.conditions {
			w.line(f, depth, "", "88 "+condition)
		}
	}
}

// longestFilling bounds the text that VALUE ALL is written out to.
const longestFilling = 1024

func (w *writer) prefix() string { return strings.ReplaceAll(w.charset.Name(), "-", "_") + " " }

// filling returns what a filler is written with: blanks, after its VALUE if that is plain text.
func (w *writer) filling(f *field) string {
	text := ""
	if value := f.value.text; len(value) >= 2 && isLiteral(value[:1]) && value[len(value)-1] == value[0] && f.occurs == 0 {
		text = strings.ReplaceAll(value[1:len(value)-1], value[:1]+value[:1], value[:1])
	}
	if f.repeatsValue && text != "" && f.size <= longestFilling {
		text = strings.Repeat(text, f.size/len(text)+1) // the cast cuts it
	}
	if _, bad := w.charset.Encode(nil, text); bad >= 0 {
		text = ""
	}
	return fmt.Sprintf("(%sstring(%d)) %s", w.prefix(), f.bytes(), syntax.Quote(text))
}
