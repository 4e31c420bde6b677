package codec

import (
	"slices"
	"strings"

	"github.com/weir/weir/dml/charset"
)

// table describes lines that are rows of cells, with one separator between them.
type table struct {
	// fields lists the fields that have a cell: all but a newline field.
	fields  []*node
	columns *Columns
	// ending is what follows the last cell.
	ending string
	csv    bool
}

// Columns says how a file's rows hold a table's fields.
type Columns struct {
	Separator string // "" if rows have one cell, whatever is in them
	count     int
	// of gives each field's column.
	of []int
	// trailing is set if a separator follows the last field. The empty cell after it counts as a column.
	trailing bool
	// absorbs is set if the last field takes in any surplus separators.
	absorbs bool
	// padded is set if a blank after a separator is not part of the next cell.
	padded bool
}

// newTable returns nil for lines of another shape.
func newTable(f *Format) *table {
	fields, newline := f.tree.root.fields, false
	if last := len(fields) - 1; last > 0 && fields[last].isNewline {
		fields, newline = fields[:last], true
	}
	irregular := func(n *node) bool {
		return !n.isScalar() || n.delimiter == "" || !n.t.Charset.ASCIIBased() || n.field.Flagged || len(n.field.When) > 0
	}
	if len(fields) == 0 || slices.ContainsFunc(fields, irregular) || !f.lines.set.ASCIIBased() {
		return nil
	}
	last := fields[len(fields)-1]
	t := &table{fields: fields, ending: last.delimiter, csv: f.CSV}
	// A separator, or nothing, stands between the last field and the line's end.
	tail := strings.TrimSuffix(last.sought, "\n")
	if newline {
		t.ending += "\n"
	}
	separator := tail
	if len(fields) > 1 {
		separator = fields[0].delimiter
	} else if tail == "" && f.CSV {
		separator = f.Separator
	}
	differs := func(n *node) bool { return n.delimiter != separator }
	if tail != "" && tail != separator || newline == last.endsLine ||
		strings.ContainsAny(separator, "\r\n") || slices.ContainsFunc(fields[:len(fields)-1], differs) {
		return nil
	}
	c := &Columns{Separator: separator, count: len(fields), trailing: tail != "", absorbs: !f.CSV && !newline && f.Quote == 0}
	for i := range fields {
		c.of = append(c.of, i)
	}
	if c.trailing {
		c.count++
	}
	if c.trailing && len(separator) > 1 {
		last.forbidden = separator
	}
	t.columns = c
	return t
}

// isBlank reports whether a line's content holds no record.
func (t *table) isBlank(content string, c *Columns) bool {
	if c.count == 1 {
		return false
	}
	if !strings.Contains(content, c.Separator) {
		return strings.Trim(content, " \t") == ""
	}
	for t.csv && strings.HasPrefix(content, c.Separator) {
		content = content[len(c.Separator):]
	}
	return content == ""
}

// text returns a header's cell as UTF-8, as far as it can be decoded.
func (t *table) text(cell string) string {
	if set := t.fields[0].t.Charset; set != charset.UTF8 {
		if decoded, bad := set.Decode(nil, cell); bad < 0 {
			return string(decoded)
		}
	}
	return cell
}
