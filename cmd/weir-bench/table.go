package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// dataVersion names the folder of generated data. Raise it when any table's bytes change.
const dataVersion = 1

// maxScale keeps every key inside its column's type.
const maxScale = 100

// A table is a generated input.
type table struct {
	file string
	// fields lists `name:kind` for a table of delimited text, with `?` after a kind that can be NULL.
	// Any other table's format is in the job that reads it.
	fields string
	// rows and parts are at scale 1. With parts, file is a folder of that many gzip files.
	rows, parts int
	unscaled    bool
	write       func(*record)
}

type kind struct{ dml, sql, polars string }

var kinds = map[string]kind{
	"int":       {"decimal(%q)", "INTEGER", "Int32"},
	"long":      {"decimal(%q)", "BIGINT", "Int64"},
	"money":     {"decimal(%q.2)", "DECIMAL(9,2)", "Decimal(9, 2)"},
	"rate":      {"decimal(%q.4)", "DECIMAL(5,4)", "Decimal(5, 4)"},
	"unscaled":  {"decimal(%q)", "DECIMAL(9,4)", "Decimal(9, 4)"},
	"huge":      {"decimal(%q.6)", "DECIMAL(30,6)", "Decimal(30, 6)"},
	"text":      {"string(%q)", "VARCHAR", "String"},
	"date":      {`date("YYYY-MM-DD")(%q)`, "DATE", "Date"},
	"timestamp": {`datetime("YYYY-MM-DD HH24:MI:SS")(%q)`, "TIMESTAMP", "Datetime('us')"},
}

type column struct {
	name string
	kind
	nullable bool
}

func (t *table) name() string { return strings.TrimSuffix(t.file, filepath.Ext(t.file)) }
func (t *table) isCSV() bool  { return filepath.Ext(t.file) == ".csv" }

// pattern finds the table's files from a job's folder.
func (t *table) pattern() string {
	if t.parts > 0 {
		return "data/" + t.file + "/*.csv.gz"
	}
	return "data/" + t.file
}

func (t *table) columns() (columns []column) {
	for field := range strings.FieldsSeq(t.fields) {
		field, nullable := strings.CutSuffix(field, "?")
		name, kind, _ := strings.Cut(field, ":")
		columns = append(columns, column{name, kinds[kind], nullable})
	}
	return columns
}

func (t *table) dml() string {
	text, columns := "record\n", t.columns()
	for i, c := range columns {
		delimiter, null := "|", ""
		if i == len(columns)-1 {
			delimiter = "\n"
		} else if t.isCSV() {
			delimiter = ","
		}
		if c.nullable {
			null = ` = NULL("")`
		}
		text += fmt.Sprintf("  "+c.dml+" %s%s;\n", delimiter, c.name, null)
	}
	return text + "end;\n"
}

func (t *table) size(dir string) (int64, error) {
	info, err := os.Stat(filepath.Join(dir, t.file))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// ensure generates the table unless it is there. It appears whole or not at all.
func (t *table) ensure(dir string, scale float64, progress io.Writer) error {
	path := filepath.Join(dir, t.file)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	fmt.Fprintln(progress, "generating", path)
	staging, err := os.MkdirTemp(dir, "unfinished-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if t.unscaled {
		scale = 1
	}
	r, staged := &record{scale: scale}, filepath.Join(staging, t.file)
	r.rows = r.scaled(t.rows)
	if t.parts == 0 {
		err = t.writeFile(staged, r, r.rows, nil)
	} else {
		err = t.writeParts(staged, r)
	}
	if err != nil {
		return err
	}
	return os.Rename(staged, path)
}

func (t *table) writeParts(dir string, r *record) error {
	err := os.Mkdir(dir, 0o777)
	compressor, parts := gzip.NewWriter(nil), r.scaled(t.parts)
	for part := 1; part <= parts && err == nil; part++ {
		err = t.writeFile(filepath.Join(dir, fmt.Sprintf("%06d.csv.gz", part)), r, r.rows*part/parts, compressor)
	}
	return err
}

// writeFile writes the rows from r's up to end, through the compressor if there is one.
func (t *table) writeFile(path string, r *record, end int, compressor *gzip.Writer) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	var to io.WriteCloser = file
	if compressor != nil {
		compressor.Reset(file)
		to = compressor
	}
	w := bufio.NewWriterSize(to, 64<<10)
	if t.isCSV() {
		fmt.Fprintln(w, strings.ReplaceAll(t.describe(func(c column) string { return c.name }), " ", ""))
	}
	for ; r.row < end && err == nil; r.row++ {
		r.bytes = r.bytes[:0]
		r.seed(r.row)
		t.write(r)
		if t.fields != "" {
			r.endLine()
		}
		_, err = w.Write(r.bytes)
	}
	err = cmp.Or(err, w.Flush())
	if compressor != nil {
		err = cmp.Or(err, compressor.Close())
	}
	return cmp.Or(err, file.Close())
}
