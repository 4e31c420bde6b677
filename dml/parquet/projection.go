package parquet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/adopt"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/diag"
)

// match is a part of a format, with the part of a file that fills it.
type match struct {
	// from is nil for a field that only stands for the end of a line.
	from *node
	to   *dml.Type
	// path names the field. refusesNull is set if the file may have a NULL where the field may not.
	path        string
	refusesNull bool
	parts       []*match // a record's fields, or a vector's element
}

// Projection is a format matched to a file's columns.
type Projection struct {
	file *File
	root *match
}

// Project matches each field to the column of its name: exactly, or else but for case, spacing and punctuation.
func (f *File) Project(t *dml.Type) (*Projection, error) {
	root, err := matchNode(f.root, t, "", true)
	return &Projection{f, root}, err
}

func matchNode(from *node, to *dml.Type, path string, nullable bool) (*match, error) {
	m := &match{from: from, to: to, path: path, refusesNull: from.optional && !nullable}
	switch {
	case from.unsupported != nil:
		return nil, from.check()
	case from.elem != nil && to.Kind == dml.Vector:
		// DML has no way to say that an element may be NULL, so any may.
		elem, err := matchNode(from.elem, to.Elem, path, true)
		m.parts = []*match{elem}
		return m, err
	case from.fields != nil && to.Kind == dml.Record:
		return m, m.matchFields()
	case !from.isLeaf() || to.Kind == dml.Record || to.Kind == dml.Vector || !adopt.Possible(from.t, to):
		return nil, fmt.Errorf("field %s is %s, and column %s holds %s", path, describe(to.Kind), from.path, from.describe())
	}
	return m, nil
}

func describe(k dml.Kind) string {
	return [...]string{dml.String: "a string", dml.Void: "bytes", dml.Decimal: "a decimal", dml.Integer: "an integer", dml.Real: "a real",
		dml.Date: "a date", dml.Datetime: "a datetime", dml.Record: "a record", dml.Vector: "a vector"}[k]
}

func (n *node) describe() string {
	if n.elem != nil {
		return "a list"
	}
	return describe(n.t.Kind)
}

func (m *match) matchFields() error {
	names := m.from.t.FieldNames()
	exact, plain := map[string][]int{}, map[string][]int{}
	for i, name := range names {
		loose := codec.PlainName(m.from.fields[i].name)
		exact[name], plain[loose] = []int{i}, append(plain[loose], i)
	}
	for _, f := range m.to.Fields {
		path, found := strings.TrimPrefix(m.path+"."+f.Name, "."), exact[f.Name]
		if found == nil {
			found = plain[codec.PlainName(f.Name)]
		}
		switch {
		case f.IsNewline():
			m.parts = append(m.parts, &match{to: f.Type})
			continue
		case len(found) == 0:
			return errors.New(strings.TrimSpace("the file has no column for " + path + "\n  " + diag.Suggest(f.Name, names)))
		case len(found) > 1:
			return fmt.Errorf("columns %q and %q could both be %s", m.from.fields[found[0]].name, m.from.fields[found[1]].name, path)
		}
		part, err := matchNode(m.from.fields[found[0]], f.Type, path, f.Nullable() || m.to.Union)
		if err != nil {
			return err
		}
		m.parts = append(m.parts, part)
	}
	if len(m.leaves(nil)) == 0 {
		return fmt.Errorf("the record %s has no field to read", m.path)
	}
	return nil
}

// leaves appends the matches of single columns.
func (m *match) leaves(dst []*match) []*match {
	if m.from != nil && m.from.isLeaf() {
		return append(dst, m)
	}
	for _, part := range m.parts {
		dst = part.leaves(dst)
	}
	return dst
}

// Unmatched returns the path of a column that no field takes, or "".
func (p *Projection) Unmatched() string {
	taken := make([]bool, len(p.file.leaves))
	for _, m := range p.root.leaves(nil) {
		taken[m.from.column] = true
	}
	if at := slices.Index(taken, false); at >= 0 {
		return p.file.leaves[at].path
	}
	return ""
}

// mayFail reports whether a row group could hold a value that does not suit the field.
func (m *match) mayFail(columns []format.ColumnChunk) bool {
	switch {
	case m.from == nil:
		return false
	case !m.from.isLeaf():
		return m.refusesNull || m.to.Kind == dml.Vector && (m.to.Extent.IsFixed() || m.to.Extent.Max > 0) ||
			slices.ContainsFunc(m.parts, func(part *match) bool { return part.mayFail(columns) })
	case m.refusesNull || !adopt.Unchanged(m.from.t, m.to):
		// A null_count of zero cannot be told from one that was left out.
		return true
	case m.from.t.Pattern == nil:
		return false
	}
	stats := &columns[m.from.column].MetaData.Statistics
	if len(stats.MinValue) != m.from.width || len(stats.MaxValue) != m.from.width || m.from.physical == format.Int96 {
		return true
	}
	var ends [2]int64
	m.from.convertInts(ends[:], slices.Concat(stats.MinValue, stats.MaxValue))
	return !inCalendar(m.to, ends[0]) || !inCalendar(m.to, ends[1])
}

func inCalendar(t *dml.Type, v int64) bool {
	if t.Kind == dml.Date {
		return datetime.MinDay <= v && v <= datetime.MaxDay
	}
	return datetime.MinMicros <= v && v <= datetime.MaxMicros
}

// Group is a row group that is being read. Each of its slices must be decoded once, by any worker.
type Group struct {
	Slices int
	// Offset and Size say where the group lies in the file.
	Offset, Size int64

	projection *Projection
	number     int
	rows, step int64
	// reads says which of the format's fields are read, and chunks has a reader for each of their leaves.
	reads  []bool
	chunks []*chunkReader
}

// Group opens a row group, in slices of about so many bytes. It reads the fields that are needed and
// those that must be checked. With wholeRejects it reads them all if any may fail.
func (p *Projection) Group(number int, need batch.Need, wholeRejects bool, sliceBytes int) (*Group, error) {
	meta := &p.file.meta.RowGroups[number]
	g := &Group{projection: p, number: number, rows: meta.NumRows}
	if g.rows == 0 {
		return g, nil
	}
	g.Offset, _ = extentOf(&meta.Columns[0].MetaData)
	for i := range meta.Columns {
		g.Size += meta.Columns[i].MetaData.TotalCompressedSize
		if values := meta.Columns[i].MetaData.NumValues; meta.Columns[i].CryptoMetadata.Value == nil && (values < g.rows || values > g.rows && p.file.leaves[i].within.rep == 0) {
			return nil, damaged("column %s of row group %d has %d values for %d rows", p.file.leaves[i].path, number+1, values, g.rows)
		}
	}
	all := wholeRejects && p.root.mayFail(meta.Columns)
	rowBytes := 1.0
	for i, field := range p.root.parts {
		if g.reads = append(g.reads, all || need.Use(i) != batch.Unused || field.mayFail(meta.Columns)); !g.reads[i] {
			continue
		}
		for _, m := range field.leaves(nil) {
			chunk := &meta.Columns[m.from.column]
			switch {
			case chunk.CryptoMetadata.Value != nil:
				return nil, fmt.Errorf("column %s: %w", m.from.path, errEncrypted)
			case chunk.FilePath != "":
				return nil, fmt.Errorf("column %s is kept in another file, which is not supported", m.from.path)
			case chunk.MetaData.Type != m.from.physical:
				return nil, damaged("column %s of row group %d does not match the schema", m.from.path, number+1)
			}
			c := &chunkReader{node: m.from, data: p.file.data, meta: &chunk.MetaData, wantsText: m.to.Kind != dml.Void,
				unread: chunk.MetaData.NumValues, ready: map[int][]span{}}
			c.offset, c.end = extentOf(c.meta)
			g.chunks = append(g.chunks, c)
			// A value takes some room in a batch however little it takes in the file.
			const leastValue = 8
			rowBytes += max(leastValue*float64(c.unread), float64(c.meta.TotalUncompressedSize)) / float64(g.rows)
		}
	}
	const usualBatch = 1024
	if g.step = max(1, int64(float64(sliceBytes)/rowBytes)); g.step > usualBatch {
		g.step -= g.step % usualBatch
	}
	g.Slices = int((g.rows-1)/g.step + 1)
	return g, nil
}

// Rows returns the number of rows.
func (g *Group) Rows() int64 { return g.rows }

// Before returns the number of the group's rows before a slice.
func (g *Group) Before(slice int) int64 { return int64(slice) * g.step }

func (g *Group) sliceRows(slice int) int { return int(min(g.step, g.rows-g.Before(slice))) }
