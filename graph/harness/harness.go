// Package harness runs a graph, or one component of it, apart from the world: for
// tests, and to run a component again on what watchers saved. Files are written only to
// scratch space, databases and programs have stand-ins, scripts do not run, and there is no journal.
package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/exec"
	"github.com/weir/weir/graph/plan"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs/vfs"
)

// Rig is a graph that is being set up for one run.
type Rig struct {
	graph   *graph.Graph
	params  *graph.Params
	opts    run.Options
	scratch string
	// given holds the records that stand in for a component's, by component and port.
	given    map[string]map[string]*Table
	captures map[string]*Capture
	// mustBeGiven is set once the graph is the one that will run, and not only a source of formats.
	mustBeGiven bool
}

// New takes over a graph. Of the options, it uses the catalog, the plan's and the sizes of the work.
func New(g *graph.Graph, params *graph.Params, opts run.Options) (*Rig, error) {
	scratch, err := os.MkdirTemp("", "weir-test-")
	return &Rig{graph: g, params: params, opts: opts, scratch: scratch, given: map[string]map[string]*Table{}, captures: map[string]*Capture{}}, err
}

// Close removes all that the run wrote.
func (r *Rig) Close() error { return os.RemoveAll(r.scratch) }

// Has reports whether the graph has a component of a name.
func (r *Rig) Has(name string) bool { return r.component(name) != nil }

func (r *Rig) component(name string) *graph.Component {
	if at := slices.IndexFunc(r.graph.Components, func(c *graph.Component) bool { return c.Name == name }); at >= 0 {
		return r.graph.Components[at]
	}
	return nil
}

// find resolves component or component.port.
func (r *Rig) find(pos diag.Pos, name string) (c *graph.Component, port string, err error) {
	if c = r.component(name); c != nil {
		return c, "", nil
	}
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 && r.Has(name[:dot]) {
		return r.component(name[:dot]), name[dot+1:], nil
	}
	var names []string
	for _, c := range r.graph.Components {
		names = append(names, c.Name)
	}
	return nil, "", &diag.Diagnostic{Pos: pos, Message: "there is no component named " + name, Hint: diag.Suggest(name, names)}
}

// descriptor returns an empty one for an unknown kind, which the planner reports.
func (r *Rig) descriptor(c *graph.Component) *components.Descriptor {
	if at := slices.IndexFunc(r.opts.Catalog, func(d *components.Descriptor) bool { return d.Kind == c.Kind }); at >= 0 {
		return r.opts.Catalog[at]
	}
	return &components.Descriptor{}
}

func (r *Rig) add(pos diag.Pos, kind, name string, phase int, settings ...components.Assignment) *graph.Component {
	c := &graph.Component{Pos: pos, KindPos: pos, Kind: kind, Name: name, Phase: phase, Settings: settings}
	r.graph.Components = append(r.graph.Components, c)
	return c
}

func (r *Rig) connect(pos diag.Pos, from *graph.Component, fromPort string, to *graph.Component, toPort string) {
	r.graph.Flows = append(r.graph.Flows, &graph.Flow{From: graph.Endpoint{Pos: pos, Component: from, Port: fromPort}, To: graph.Endpoint{Pos: pos, Component: to, Port: toPort}})
}

func (r *Rig) flowsInto(c *graph.Component) []*graph.Flow {
	return slices.DeleteFunc(slices.Clone(r.graph.Flows), func(f *graph.Flow) bool { return f.To.Component != c })
}

func only(settings []components.Assignment, names ...string) []components.Assignment {
	return slices.DeleteFunc(slices.Clone(settings), func(a components.Assignment) bool { return !slices.Contains(names, a.Name) })
}

// Set replaces or adds one of a component's settings.
func (r *Rig) Set(pos diag.Pos, name string, setting components.Assignment) error {
	c, port, err := r.find(pos, name)
	if err != nil || port != "" {
		return cmp.Or(err, error(diag.Errorf(pos, "name a component here, with no port")))
	}
	c.Settings = append(slices.DeleteFunc(slices.Clone(c.Settings), func(a components.Assignment) bool { return a.Name == setting.Name }), setting)
	return nil
}

// Give has records stand in for those of a reader, a lookup, a table or a program.
func (r *Rig) Give(pos diag.Pos, name string, records *Table) error {
	c, port, err := r.find(pos, name)
	if err != nil {
		return err
	}
	name, port = c.Name, cmp.Or(port, "out")
	if len(r.flowsInto(c)) > 0 && !isOutside(c.Kind, c.Settings) {
		return &diag.Diagnostic{Pos: pos, Message: fmt.Sprintf("%s cannot be given records: flows feed it", c.Name), Hint: "to test it alone, add the line: component " + c.Name}
	}
	if r.given[name] == nil {
		r.given[name] = map[string]*Table{}
	}
	if r.given[name][port] != nil {
		return diag.Errorf(pos, "%s is given records twice", c.Name)
	}
	r.given[name][port] = records
	return nil
}

// GiveText has a reader read some text as if it were the content of its file.
func (r *Rig) GiveText(pos diag.Pos, name, text string) error {
	c, _, err := r.find(pos, name)
	if err != nil {
		return err
	}
	// The ending tells the dialect.
	var url components.Value
	for _, a := range only(c.Settings, "url") {
		if url = a.Value; len(url.Items) > 0 {
			url = url.Items[0]
		}
	}
	ending := filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(url.Text, ".gz"), ".zst"))
	path := filepath.Join(r.scratch, c.Name+strings.Trim(ending, "*?"))
	return errors.Join(os.WriteFile(path, []byte(text), 0o600), r.GiveFile(pos, name, path))
}

// GiveFile has a reader read another file than its own.
func (r *Rig) GiveFile(pos diag.Pos, name, path string) error {
	c, _, err := r.find(pos, name)
	switch {
	case err != nil:
		return err
	case c.Kind == sourceKind:
		c.Kind = fileReader
	case len(only(c.Settings, "url")) == 0 || len(r.flowsInto(c)) > 0:
		return diag.Errorf(pos, "%s reads no file, so give it a table", c.Name)
	}
	url := components.Set("url", path)
	url.Pos, url.Value.Pos = pos, pos
	return r.Set(pos, name, url)
}

// Capture keeps what leaves component.port or, for a writer or the port in, what enters it.
func (r *Rig) Capture(pos diag.Pos, name string) (*Capture, error) {
	c, port, err := r.find(pos, name)
	if err != nil {
		return nil, err
	}
	sink := r.add(pos, captureKind, fmt.Sprintf("%s.expected%d", c.Name, len(r.captures)), c.Phase)
	r.captures[sink.Name] = &Capture{}
	feedsNothing := !slices.ContainsFunc(r.graph.Flows, func(f *graph.Flow) bool { return f.From.Component == c && cmp.Or(f.From.Port, "out") == "out" })
	isWriter := len(r.descriptor(c).Outputs) == 0 || isOutside(c.Kind, c.Settings) && feedsNothing
	if port != "in" && (port != "" || !isWriter) {
		r.connect(pos, c, port, sink, "in")
		return r.captures[sink.Name], nil
	}
	if r.descriptor(c).DeclaresFormat {
		sink.Settings = only(c.Settings, "format", "charset")
	}
	for _, f := range r.flowsInto(c) {
		r.connect(pos, f.From.Component, f.From.Port, sink, "in")
	}
	return r.captures[sink.Name], nil
}

// Failure is the error of a graph that compiled and then failed.
type Failure struct{ error }

func (f Failure) Unwrap() error { return f.error }

// Run plans the graph and runs it.
func (r *Rig) Run(ctx context.Context) (exec.Snapshot, error) {
	r.mustBeGiven = true
	p, err := plan.Build(r.graph, r.params, vfs.OS, r.catalog(), r.opts.Plan)
	if err == nil {
		err = r.params.Unused()
	}
	if err != nil {
		return exec.Snapshot{}, err
	}
	outputs, tracker := newScratchOutputs(r.scratch, p), exec.NewTracker(p)
	folder := func() (string, error) { return r.scratch, nil }
	job := &components.Job{
		Participants: &components.Participants{},
		Context:      ctx, FS: vfs.OS, Outputs: outputs, Memory: components.NewBudget(cmp.Or(r.opts.Memory, run.DefaultMemory())),
		ScratchDir: folder, StateDir: folder, LogFile: func(string, []byte) error { return nil },
		Began: time.Now(), Workers: cmp.Or(r.opts.Workers, runtime.GOMAXPROCS(0)), BatchSize: cmp.Or(r.opts.BatchSize, run.DefaultBatchSize), MorselBytes: r.opts.MorselBytes,
	}
	for _, phase := range p.Phases {
		if err := exec.RunPhase(job, phase, tracker); err != nil {
			return tracker.Snapshot(), Failure{err}
		}
		outputs.endPhase()
	}
	return tracker.Snapshot(), nil
}
