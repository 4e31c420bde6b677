package ui

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/dataset"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/query"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs"
)

const readerKind = "input_file"

// readRecords reads a page of a file, or of a component's files. It reads through the engine, so it sees what a graph would.
func (s *Server) readRecords(c *call) (any, error) {
	opts := run.Options{FS: c.view, Params: c.view.options(nil), Workers: 1, BatchSize: pageSize}
	opts.Params.Sandbox = s.folder.dir
	settings := []components.Assignment{components.Set("url", s.folder.abs(c.Path))}
	if c.Format != "" {
		if _, err := s.folder.admit(c.Format); err != nil {
			return nil, err
		}
		settings = append(settings, components.Set("format", s.folder.abs(c.Format)))
	}
	if c.Header {
		settings = append(settings, components.Set("header", "true"))
	}
	if c.Component != "" {
		var err error
		if settings, opts.Params.Given, err = s.readerOf(c); err != nil {
			return nil, err
		}
	}
	if err := s.admitData(c.view, (&components.Settings{Given: settings}).Texts("url")); err != nil {
		return nil, err
	}
	p := &pager{start: c.Start, table: newTable()}
	sink := &components.Descriptor{Kind: "pager", Inputs: []components.Port{components.In, {Name: "error"}}, Bind: p.bind}
	opts.Catalog = append([]*components.Descriptor{sink}, s.opts.Catalog...)
	var q query.Query
	from, to := q.Add(readerKind, "viewer", append(settings, components.Set("reject_threshold", "never"))...), q.Add(sink.Kind, "page")
	q.Connect(from, "out", to, "in")
	q.Connect(from, "error", to, "error")
	if err := q.Run(c.request.Context(), opts); err != nil && !p.table.More {
		return nil, err
	}
	return p.table, nil
}

// admitData makes sure that every file behind some URLs may be seen.
func (s *Server) admitData(v *view, urls []string) error {
	for _, url := range urls {
		path, err := mfs.Path(v, url)
		if err != nil {
			return err
		}
		if path == mfs.Standard {
			return errors.New("standard input and output cannot be viewed")
		}
		if strings.Contains(path, "://") {
			return fmt.Errorf("a remote file cannot be viewed: %w", errOutside)
		}
		if _, err := s.folder.admit(path); errors.Is(err, errOutside) || errors.Is(err, errSecret) {
			return err
		}
		found, err := mfs.Find(v, url)
		for _, loc := range found {
			for _, file := range append([]string{loc.Path}, loc.Partitions...) {
				_, refusal := s.folder.admit(file)
				err = cmp.Or(err, refusal)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readerOf returns the settings that read a component's files, and the parameters that their format may use.
func (s *Server) readerOf(c *call) ([]components.Assignment, map[string]string, error) {
	local, err := s.folder.admit(c.Path)
	if err != nil {
		return nil, nil, err
	}
	k := s.compile(c, local)
	if len(k.faults) > 0 || k.plan == nil {
		return nil, nil, errors.New("the data can be viewed once the graph has no problems")
	}
	at := slices.IndexFunc(k.graph.Components, func(drawn *graph.Component) bool { return drawn.Name == c.Component })
	if at < 0 {
		return nil, nil, fmt.Errorf("no component is named %s", c.Component)
	}
	reader := s.opts.Catalog[slices.IndexFunc(s.opts.Catalog, func(d *components.Descriptor) bool { return d.Kind == readerKind })]
	own := &components.Settings{Given: slices.DeleteFunc(slices.Clone(k.graph.Components[at].Settings), func(a components.Assignment) bool {
		return !slices.ContainsFunc(reader.Settings, func(s components.Setting) bool { return s.Name == a.Name })
	})}
	for _, f := range k.plan.Flows {
		if f.Consumer.Name == c.Component && !own.Has("format") && !dataset.Is(own.Text("url")) {
			own.Given = append(own.Given, own.SetCode("format", dml.Print(f.Edge.Flow.Type)))
		}
	}
	return own.Given, k.params.Values(), nil
}

// pager fills a table. It is a component, and its own operator, for one worker.
type pager struct {
	components.Streaming
	table       *table
	start, seen int64
	need        batch.Need
}

var errPageFull = errors.New("the page is full")

func (p *pager) bind(b *components.Binding) components.Component {
	p.need = batch.NeedAll(b.In().Type, batch.Value)
	for _, field := range b.In().Type.Fields {
		p.table.Columns = append(p.table.Columns, field.Name)
	}
	return p
}

func (p *pager) Plan(components.Demands) components.Plan {
	return components.Plan{Inputs: components.Demands{"in": {Need: p.need}, "error": {Need: batch.NeedAll(components.ErrorFormat(), batch.Value)}}}
}

func (p *pager) Start(*components.Env) (components.Operator, error) { return p, nil }

func (p *pager) Push(_ *components.Worker, port string, b *batch.Batch) error {
	t := p.table
	if port == "error" {
		return p.noteMisfits(b)
	}
	for _, row := range b.Sel {
		if t.More = len(t.Rows) == pageSize; t.More {
			return errPageFull
		}
		if p.seen++; p.seen > p.start {
			t.addRecord(render.JSON(nil, b.Column, row))
		}
	}
	// A batch's misfits come before its records, so these belong to an earlier page.
	if len(t.Rows) == 0 && len(b.Sel) > 0 {
		t.Misfits = t.Misfits[:0]
	}
	return nil
}

func (p *pager) noteMisfits(b *batch.Batch) error {
	column := func(name string) *batch.Column { return b.Fields[b.Type.FieldIndex(name)] }
	for _, row := range b.Sel {
		if len(p.table.Misfits) < pageSize {
			where := "record " + strconv.FormatInt(column("record_number").Ints[row], 10)
			if field := column("field").Strs[row]; field != "" {
				where += ", field " + field
			}
			p.table.Misfits = append(p.table.Misfits, where+": "+strings.Clone(column("message").Strs[row]))
		} else if p.seen == 0 {
			return fmt.Errorf("the format fits none of the first %d records\n%s", pageSize, p.table.Misfits[0])
		}
	}
	return nil
}

// readBytes reads a piece of a file that has no format.
func (s *Server) readBytes(c *call) (any, error) {
	const piece = 16 << 10
	file, info, err := s.folder.open(c.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, min(c.Start, info.Size()), piece))
	return map[string]any{"bytes": data, "size": info.Size(), "piece": piece}, err
}
