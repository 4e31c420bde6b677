// Package infer proposes a format for a delimited file. Sniff finds the layout
// from the file's start. The caller then reads the whole file as text, and a
// Survey tries every value against candidate types, with the reader's own checks.
package infer

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/syntax"
)

// Options settle what a file leaves open. The zero value settles nothing.
type Options struct {
	Separator rune
	// Header says whether there is a line of names.
	Header *bool
	// Conventions lists those that the file is known to follow.
	Conventions []Convention
}

// Layout is how a file's columns lie.
type Layout struct {
	Separator string
	Names     []string
	// ByName is set if `header: true` finds the columns. Otherwise Skip lines come before the records.
	ByName bool
	Skip   int
	// Quoted is set if the start of the file has a quote in it.
	Quoted bool
	Notes  []string
}

// separators are tried in this order, the least likely to occur inside a value first.
const separators = "\x01\x1f\t|;,~^"

// row is a record of the sample. Line counts from 1.
type row struct {
	cells []string
	line  int
}

// Sniff finds the layout from the start of a file, as UTF-8. Whole says that nothing follows it.
func Sniff(start string, whole bool, opts Options) (Layout, error) {
	start = strings.TrimPrefix(start, "\ufeff")
	if end := strings.LastIndexByte(start, '\n'); !whole && end >= 0 {
		start = start[:end]
	}
	if line, _, _ := strings.Cut(start, "\n"); strings.Contains(strings.TrimRight(line, "\r"), "\r") {
		return Layout{}, errors.New("its lines end in a carriage return alone; save it with LF or CRLF line ends")
	}
	candidates := separators
	if opts.Separator != 0 {
		candidates = string(opts.Separator)
	}
	var rows []row
	l, width, best := Layout{Quoted: strings.Contains(start, `"`)}, 1, 0
	for _, separator := range candidates {
		split := split(start, separator)
		if columns, agreeing := usualWidth(split); columns > 1 && agreeing > best && (2*agreeing >= len(split) || opts.Separator != 0) {
			l.Separator, rows, width, best = string(separator), split, columns, agreeing
		}
	}
	if rows == nil {
		l.Separator, rows = ",", split(start, 0x1f)
		l.Notes = append(l.Notes, "No separator was found, so each line is one field. If there is one, give -separator; if the columns have fixed widths, write those by hand.")
	}
	if len(rows) == 0 {
		return l, errors.New("it is empty, so there is nothing to propose a format from")
	}
	l.name(rows, width, opts.Header)
	return l, nil
}

// split returns the rows that hold anything.
func split(text string, separator rune) (rows []row) {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, true, !unicode.IsSpace(separator)
	for {
		cells, err := r.Read()
		if err != nil {
			return rows
		}
		if line, _ := r.FieldPos(0); filled(cells) > 0 {
			rows = append(rows, row{cells, line})
		}
	}
}

func filled(cells []string) (count int) {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

// usualWidth returns the commonest number of cells, the larger if two tie, and how many rows have it.
func usualWidth(rows []row) (width, count int) {
	counts := map[int]int{}
	for _, r := range rows {
		n := len(r.cells)
		if counts[n]++; counts[n] > count || counts[n] == count && n > width {
			width, count = n, counts[n]
		}
	}
	return width, count
}

// name finds the line of names, or makes some up.
func (l *Layout) name(rows []row, width int, given *bool) {
	// A spreadsheet pads its titles with separators.
	at := max(0, slices.IndexFunc(rows, func(r row) bool { return len(r.cells) == width && 2*filled(r.cells) > width }))
	first := rows[at]
	isHeader, certain := judgeHeader(first.cells, rows[at+1:])
	if given != nil {
		isHeader = *given
	} else if !certain && isHeader {
		l.Notes = append(l.Notes, fmt.Sprintf("Line %d is taken to hold names, but that is not certain. If it is data, give -header=false.", first.line))
	} else if !certain {
		l.Notes = append(l.Notes, fmt.Sprintf("Line %d is taken to be data, but that is not certain. If it holds names, give -header.", first.line))
	}
	isData := func(r row) bool { return filled(r.cells) > 1 || isTyped(r.cells[0]) || width < 3 }
	if !isHeader && at > 0 && !slices.ContainsFunc(rows[:at], isData) {
		l.Skip = first.line - 1
		l.Notes = append(l.Notes, fmt.Sprintf("The lines above line %d are taken to be titles.", first.line))
	}
	l.ByName = isHeader && len(first.cells) == width
	seen := map[string]bool{}
	for i := range width {
		name := ""
		if isHeader && i < len(first.cells) {
			name = fieldName(first.cells[i])
		}
		if plain := strings.ReplaceAll(name, "_", ""); name == "" || seen[plain] {
			// `header: true` could not tell which column this is.
			name, l.ByName = fmt.Sprintf("field_%d", i+1), false
		}
		for slices.Contains(l.Names, name) {
			name += "_"
		}
		l.Names, seen[strings.ReplaceAll(name, "_", "")] = append(l.Names, name), true
	}
	if isHeader && !l.ByName {
		l.Skip = first.line
		l.Notes = append(l.Notes, "Some columns have no name that a field can match, so the columns are taken by position.")
	}
}

// judgeHeader says whether a row holds the names of the columns below it.
func judgeHeader(cells []string, below []row) (isHeader, certain bool) {
	const enough = 50
	// A name is text above numbers or dates. A year may be a name or a value.
	names, years, values, recurs := 0, 0, 0, false
	for i, cell := range cells {
		typed, others := 0, 0
		for _, r := range below[:min(len(below), enough)] {
			if len(r.cells) != len(cells) || isMarker(strings.TrimSpace(r.cells[i])) {
				continue
			}
			if recurs = recurs || r.cells[i] == cell; isTyped(r.cells[i]) {
				typed++
			} else {
				others++
			}
		}
		switch {
		case len(cell) == len("2000") && cell >= "1900" && cell < "2100" && isTyped(cell):
			years++
		case isTyped(cell):
			values++
		case !isMarker(strings.TrimSpace(cell)) && typed > 0 && typed >= 9*others:
			names++
		}
	}
	if names+values > 0 {
		return names > values, names == 0 || values == 0
	}
	return years == 0 && !recurs, false
}

// fieldName returns a field name that `header: true` matches to a column's, or "" if there is none.
func fieldName(column string) string {
	words := strings.FieldsFunc(strings.ToLower(column), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name := strings.Join(words, "_")
	for _, form := range []string{name, name + "_", "_" + name} {
		if t, err := dml.ParseFormat("record char " + form + "; end"); name != "" && err == nil && t.FieldIndex(form) == 0 {
			return form
		}
	}
	return ""
}

// delimiter returns, as a literal, what follows a column.
func (l Layout) delimiter(column int) string {
	if column == len(l.Names)-1 {
		return `"\n"`
	}
	return syntax.Quote(l.Separator)
}

// TextFormat returns the DML that reads every column as a string.
func (l Layout) TextFormat() string {
	var text strings.Builder
	for i, name := range l.Names {
		fmt.Fprintf(&text, "string(%s) %s; ", l.delimiter(i), name)
	}
	return "record " + text.String() + "end"
}
