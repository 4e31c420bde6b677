// Package query runs a graph that only reads and prints. Unlike a job it has no journal,
// recovery file or history, so it works in a read-only folder and any number
// can run at once. Commands that show data are built on it.
package query

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/weir/weir/components"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/exec"
	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/graph/plan"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/remote"
	"github.com/weir/weir/mfs/vfs"
)

// Query is a graph of one phase. It is drawn by calls, so users' words never become graph source.
type Query struct {
	graph graph.Graph
}

// Add adds a component.
func (q *Query) Add(kind, name string, settings ...components.Assignment) *graph.Component {
	c := &graph.Component{Kind: kind, Name: name, Settings: settings}
	q.graph.Components = append(q.graph.Components, c)
	return c
}

// Connect adds a flow.
func (q *Query) Connect(from *graph.Component, fromPort string, to *graph.Component, toPort string) {
	q.graph.Flows = append(q.graph.Flows, &graph.Flow{From: graph.Endpoint{Component: from, Port: fromPort}, To: graph.Endpoint{Component: to, Port: toPort}})
}

// Run plans the query and runs it. Of the options, it uses the catalog, the
// parameters, the file system, the memory and the sizes of the work. A fault in the plan is a diag.List.
func (q *Query) Run(ctx context.Context, opts run.Options) error {
	stores := remote.Over(ctx, vfs.OS, os.Getenv)
	defer stores.Disconnect()
	fsys := cmp.Or[vfs.FS](opts.FS, stores)
	opts.Params.FS, q.graph.Phases = fsys, []graph.Phase{{Checkpoint: true}}
	p, err := plan.Build(&q.graph, graph.NewParams(opts.Params), fsys, opts.Catalog, plan.Options{})
	if err != nil {
		return err
	}
	scratch := &scratch{}
	defer scratch.remove()
	job := &components.Job{
		Participants: &components.Participants{},
		Context:      ctx, FS: fsys, Outputs: committed{fsys}, Memory: components.NewBudget(cmp.Or(opts.Memory, streamingBudget)),
		ScratchDir: scratch.folder, StateDir: noFolder, LogFile: func(string, []byte) error { return nil },
		Began: time.Now(), Workers: cmp.Or(opts.Workers, runtime.GOMAXPROCS(0)), BatchSize: cmp.Or(opts.BatchSize, run.DefaultBatchSize), MorselBytes: opts.MorselBytes,
	}
	return exec.RunPhase(job, p.Phases[0], exec.NewTracker(p))
}

const streamingBudget = 256 << 20

var errReadOnly = errors.New("a query cannot write files")

func noFolder() (string, error) { return "", errReadOnly }

// scratch is a temporary folder, which is made only if something spills.
type scratch struct {
	once sync.Once
	dir  string
	err  error
}

func (s *scratch) folder() (string, error) {
	s.once.Do(func() { s.dir, s.err = os.MkdirTemp("", "weir-") })
	return s.dir, s.err
}

func (s *scratch) remove() {
	if s.dir != "" {
		os.RemoveAll(s.dir)
	}
}

// committed is the files as the last commits left them.
type committed struct{ fs vfs.FS }

func (committed) Create(loc mfs.Location, _ mfs.Mode) ([]vfs.File, error) {
	if loc.Path != mfs.Standard {
		return nil, errReadOnly
	}
	return []vfs.File{journal.StandardOutput()}, nil
}

func (committed) Current(path string) ([]string, error) { return []string{path}, nil }

func (c committed) Expand(urls []string) ([]mfs.Location, error) { return journal.Expand(c.fs, urls) }
