package codec

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/render"
)

// Framing is how records are marked off, apart from what their format says.
type Framing uint8

// The framings.
const (
	Unframed Framing = iota
	RDW              // each record follows a descriptor word that holds its length
	BDW              // and blocks of such records follow another
)

// Limits on the data.
const (
	// DefaultRecordLimit is the size of the largest record, unless Options say otherwise.
	DefaultRecordLimit = 16 << 20
	// LargestRecordLimit is the most that Options may say.
	LargestRecordLimit = 1 << 30
	// MostElements is the length of the longest vector.
	MostElements = 1 << 20
)

// Options holds what a file's settings add to its type.
type Options struct {
	Framing Framing
	// LengthExcludesWord and LittleEndian describe descriptor words that are not IBM's.
	LengthExcludesWord, LittleEndian bool

	// CSV refuses surplus fields and skips rows of nothing but separators.
	CSV bool
	// Quote encloses a field, and inside it Escape takes the meaning from a
	// quote. Zero means none. A doubled quote always stands for one.
	Quote, Escape byte
	// Separator is that of a CSV record of one field, whose type cannot tell.
	Separator string

	// Defer marks a value that does not suit its type as Invalid, and keeps its record.
	Defer       bool
	RecordLimit int
	Compiler    Compiler
}

// Format is a type made ready for reading and writing. Workers share it.
type Format struct {
	Type *dml.Type
	Options

	tree *tree
	// size is that of every record, or varies.
	size int
	// lines is set if records are lines, and table if they are rows of cells too.
	lines *lineEnds
	table *table
}

// lineEnds holds the line ends in the format's character set.
type lineEnds struct {
	set                      *charset.Set
	newline, carriage, order string // order is the byte-order mark, or ""
	// writesCRLF is set if the format's own line end has a carriage return.
	writesCRLF bool
	// keepsEmpty is set if an empty line is a record.
	keepsEmpty bool
}

// NewFormat checks a record type against the options.
func NewFormat(t *dml.Type, opts Options) (*Format, error) {
	if opts.RecordLimit == 0 {
		opts.RecordLimit = DefaultRecordLimit
	}
	f := &Format{Type: t, Options: opts}
	isLine := opts.Framing == Unframed && t.IsLine()
	var err error
	if f.tree, err = newTree(t, isLine, opts.Framing != Unframed, opts.Compiler); err != nil {
		return nil, err
	}
	f.size = f.tree.root.size
	if size, fixed := t.FixedSize(); fixed {
		f.size = size
	}
	if isLine {
		f.lines = newLineEnds(f.tree)
		f.table = newTable(f)
	}
	if (opts.CSV || opts.Quote != 0) && f.table == nil {
		return nil, &diag.Diagnostic{Message: "CSV and quoting need a format of " + TableShape, Hint: "for a file with no quoting, set `dialect: plain`"}
	}
	if opts.Quote != 0 && strings.ContainsAny(f.CellSeparator(), string([]byte{opts.Quote, cmp.Or(opts.Escape, opts.Quote)})) {
		return nil, errors.New("the quote and the escape cannot be part of the separator")
	}
	return f, nil
}

// TableShape describes the formats that can have quotes and a header.
const TableShape = "lines of text fields with one separator between them, in a character set based on ASCII"

func newLineEnds(t *tree) *lineEnds {
	ends := &lineEnds{set: charset.UTF8}
	values := 0
	for _, n := range t.nodes {
		if n.endsLine || n.isNewline {
			ends.set = n.t.Charset
			ends.writesCRLF = ends.writesCRLF || strings.HasSuffix(n.t.Extent.Delimiter, "\r\n")
		}
		if n.isScalar() && !n.isNewline {
			values++
		}
	}
	ends.keepsEmpty = values == 1
	ends.newline, _ = encodeText(ends.set, "\n")
	ends.carriage, _ = encodeText(ends.set, "\r")
	if ends.order, _ = encodeText(ends.set, byteOrderMark); ends.set == charset.ASCII {
		ends.order = byteOrderMark
	}
	return ends
}

const byteOrderMark = "\xef\xbb\xbf"

func encodeText(set *charset.Set, text string) (string, bool) {
	encoded, bad := set.Encode(nil, text)
	if bad >= 0 {
		return "", false
	}
	return string(encoded), true
}

// find returns the position of the first newline in text that starts with a whole code unit, or -1.
func (l *lineEnds) find(text string) int {
	if len(l.newline) == 1 {
		return strings.IndexByte(text, l.newline[0])
	}
	return l.set.Index(text, l.newline)
}

// content returns a line without its newline and the carriage returns before that.
func (l *lineEnds) content(line string) string {
	line = strings.TrimSuffix(line, l.newline)
	for strings.HasSuffix(line, l.carriage) {
		line = line[:len(line)-len(l.carriage)]
	}
	return line
}

// Raw is the format of a reader's rejects. Its one field, a void(0), takes all the bytes of a record.
var Raw = &dml.Type{Kind: dml.Record, Fields: []*dml.Field{{Name: "bytes", Type: &dml.Type{Kind: dml.Void, Charset: charset.UTF8}}}}

// IsRaw reports whether a record is like Raw.
func IsRaw(t *dml.Type) bool { return len(t.Fields) == 1 && takesRest(t.Fields[0].Type) }

func takesRest(t *dml.Type) bool { return t.Kind == dml.Void && t.Extent == dml.Extent{} }

// CheckReadable reports a format in which a reader could not tell where a record ends.
func (f *Format) CheckReadable() error {
	if f.Framing != Unframed {
		return nil
	}
	for _, n := range f.tree.nodes {
		if takesRest(n.t) {
			return errors.New("void(0) takes all the bytes of a record, so it can be read only with framing: rdw or bdw")
		}
	}
	switch size := f.size; {
	case size == 0:
		return errors.New("the format's records take no bytes")
	case size > f.RecordLimit:
		return fmt.Errorf("the format's records take %d bytes, and max_record_size is %d", size, f.RecordLimit)
	}
	return nil
}

// CheckWritable reports a format whose records a reader could take for others.
func (f *Format) CheckWritable() error {
	for _, n := range f.tree.nodes {
		if n.t.Union && n.size == varies && !n.last {
			return fmt.Errorf("the members of the union %s vary in size, so it can be written only at the end of a framed record", n.path)
		}
	}
	return nil
}

// IsTable reports whether the format has the TableShape.
func (f *Format) IsTable() bool { return f.table != nil }

// IsTable reports whether a type has the TableShape.
func IsTable(t *dml.Type) bool {
	f, err := NewFormat(t, Options{})
	return err == nil && f.IsTable()
}

// CellSeparator returns what stands between a table's cells, or "".
func (f *Format) CellSeparator() string {
	if f.table == nil {
		return ""
	}
	return f.table.columns.Separator
}

// Method says in a few words how records are found.
func (f *Format) Method() string {
	switch size, fixed := f.FixedSize(); {
	case f.Quote != 0:
		return "quoted lines"
	case f.table != nil:
		return "delimited lines"
	case f.lines != nil:
		return "lines"
	case f.Framing != Unframed:
		return "records after descriptor words"
	case fixed:
		return fmt.Sprintf("records of %s", render.Counted(size, "byte"))
	}
	return "records measured one by one"
}

// Newline returns the newline in the format's character set, or "" if its records are not lines.
func (f *Format) Newline() string {
	if f.lines == nil {
		return ""
	}
	return f.lines.newline
}

// ByteOrderMark returns the bytes that are dropped from the start of a file, or "".
func (f *Format) ByteOrderMark() string {
	if f.lines == nil {
		return ""
	}
	return f.lines.order
}

// FixedSize returns the size of every record, if size alone marks them off.
func (f *Format) FixedSize() (int, bool) {
	return f.size, f.Framing == Unframed && f.lines == nil && f.size > 0
}

// Verbatim says which fields a decoder can supply in runs, and an encoder take from them.
func (f *Format) Verbatim() batch.Verbatim {
	if f.Type.Union || f.CSV || f.Quote != 0 {
		return nil
	}
	links := make(batch.Verbatim, len(f.Type.Fields))
	for i, n := range f.tree.root.fields {
		switch {
		case !f.isVerbatim(n):
		case i > 0 && links[i-1] != batch.Computed:
			links[i] = batch.Adjacent
		default:
			links[i] = batch.Separate
		}
	}
	return links
}

// isVerbatim reports whether a field's bytes can go from one file to another
// unseen. Outside lines a delimited field is held back: it might hold a line
// break, and the encoder relies on runs with delimiters having none.
func (f *Format) isVerbatim(n *node) bool {
	if len(n.field.When) > 0 || n.field.Flagged || n.isNewline || n.open {
		return false
	}
	if f.lines != nil {
		return n.isScalar() && (n.size >= 0 || n.delimiter != "")
	}
	return n.size >= 0
}

// LineEnd returns the newline, after a carriage return if the format writes one.
func (f *Format) LineEnd() string {
	if f.lines != nil && f.lines.writesCRLF {
		return f.lines.carriage + f.lines.newline
	}
	return f.Newline()
}
