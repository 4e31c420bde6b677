package lineage

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
)

// dataset is a file, a table or a program, named as OpenLineage does. It holds no secret.
type dataset struct {
	namespace, name string
}

const (
	fileNamespace = "file"
	// weirNamespace is for what has no name outside the graph.
	weirNamespace = "weir"
)

func (c *component) findDatasets() {
	b := c.Binding
	for _, path := range b.Reads {
		c.reads = append(c.reads, fileAt(path))
	}
	for _, path := range b.Writes {
		c.writes = append(c.writes, fileAt(path))
	}
	own := dataset{weirNamespace, c.graph.Name + "." + c.Name}
	if b.Has("db") {
		if b.Has("table") {
			own = tableAt(b.Text("db"), b.Text("table"))
		}
		c.reads, c.writes = nil, nil
	}
	bringsData := len(c.In) == 0 && c.Kind != "create_data" || b.Has("db") && c.Kind != "output_table" || c.Kind == "run_program" || c.Kind == "read_multiple_files"
	if c.reads == nil && bringsData {
		c.reads = []dataset{own}
	}
	hasOutput := slices.ContainsFunc(b.Descriptor.Outputs, func(p components.Port) bool { return p.Name == "out" && (!p.Optional || b.Connected("out")) })
	isEnd := len(c.In) > 0 && !hasOutput && (len(c.Out) == 0 || b.Has("db")) && c.Kind != "trash" && !b.Descriptor.IsLookup
	if c.writes == nil && isEnd {
		c.writes = []dataset{own}
	}
}

// fileAt leaves out a URL's user, password and query.
func fileAt(path string) dataset {
	if !strings.Contains(path, "://") {
		return dataset{fileNamespace, path}
	}
	scheme, _, _ := strings.Cut(path, "://")
	// An @ after the host may be the end of a password that was not escaped.
	if u, err := url.Parse(path); err == nil && !strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return dataset{scheme + "://" + u.Host, strings.TrimPrefix(u.Path, "/")}
	}
	return dataset{scheme, "(hidden)"}
}

func tableAt(db, table string) dataset {
	switch path, isSQLite := strings.CutPrefix(db, "sqlite:"); {
	case isSQLite:
		path, _, _ = strings.Cut(path, "?")
		path, _ = filepath.Abs(path)
		return dataset{"sqlite:" + path, table}
	case strings.Contains(db, "://"):
		server := fileAt(db)
		return dataset{server.namespace, server.name + "." + table}
	case strings.HasSuffix(db, ".dbc"):
		return dataset{"dbc:" + filepath.Base(db), table}
	}
	return dataset{"database", table}
}

// String gives a file's path from the current folder, if it lies in that.
func (d dataset) String() string {
	if d.namespace != fileNamespace {
		return d.namespace + " " + d.name
	}
	return Nearby(d.name)
}

// Nearby shortens the path of a file that lies in the current folder.
func Nearby(path string) string {
	here, _ := filepath.Abs(".")
	if local, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(local) {
		return local
	}
	return path
}

// takes reports whether a reader of d, which may be a glob, gets what is written to another.
func (d dataset) takes(written dataset) bool {
	matched, _ := filepath.Match(d.name, written.name)
	return d.namespace == written.namespace && d.namespace != weirNamespace && filepath.Base(d.name) != "-" && (matched || d.name == written.name)
}

// Connect links each reader to the writers of its files and tables. Call it once all the graphs are added.
func (m *Map) Connect() {
	var all, writers []*component
	for _, g := range m.graphs {
		all = append(all, g.components...)
	}
	for _, c := range all {
		if len(c.writes) > 0 && c.port(stored) != nil {
			writers = append(writers, c)
		}
	}
	for _, reader := range all {
		if len(reader.In) > 0 || len(reader.ports) == 0 {
			continue
		}
		reader.fed = true
		for _, read := range reader.reads {
			fed := false
			for _, writer := range writers {
				if slices.ContainsFunc(writer.writes, read.takes) {
					share(writer.port(stored), reader.ports[0])
					// A graph that rewrites its own input needs a first version, and a glob may take other files too.
					fed = fed || slices.Contains(writer.writes, read) && (writer.graph != reader.graph || writer.Phase < reader.Phase)
				}
			}
			reader.fed = reader.fed && fed
		}
	}
}

// share links the fields that are read to those that were written.
func share(written, read *port) {
	read.records.dependOn(written.records, link{copies: true})
	byName, byPosition := read.namesItsFields(), sameLayout(written.typ, read.typ) && len(written.fields) == len(read.fields)
	for i, f := range read.fields {
		at := slices.IndexFunc(written.fields, func(w *field) bool { return strings.EqualFold(w.path, f.path) })
		switch {
		case byName && at >= 0:
			f.dependOn(written.fields[at], link{copies: true})
		case !byName && byPosition:
			f.dependOn(written.fields[i], link{copies: true})
		default:
			f.dependOnAll(written.fields, link{note: "the file is read in another format than it is written in, so all its fields are shown"})
		}
	}
}

func (c *component) namesItsFields() bool {
	d := c.reads[0]
	named := func(ending string) bool {
		return strings.Contains(strings.ToLower(filepath.Base(d.name))+".", ending+".")
	}
	return c.Binding.Has("db") || c.Binding.Bool("header", false) || slices.ContainsFunc([]string{".parquet", ".jsonl", ".ndjson", ".ds"}, named)
}

// sameLayout reports whether two types put their fields in the same places.
func sameLayout(a, b *dml.Type) bool {
	if a.Kind != dml.Record || b.Kind != dml.Record {
		aSize, aFixed := a.FixedSize()
		bSize, bFixed := b.FixedSize()
		return dml.Equal(a, b) || aFixed && bFixed && aSize == bSize || a.Extent.Delimiter != "" && a.Extent.Delimiter == b.Extent.Delimiter
	}
	return slices.EqualFunc(a.Fields, b.Fields, func(f, g *dml.Field) bool { return sameLayout(f.Type, g.Type) })
}
