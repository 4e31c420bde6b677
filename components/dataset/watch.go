package dataset

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/rowblock"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/packed"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/mfs/block"
	"github.com/weir/weir/mfs/vfs"
)

// Watching says what watchers do with the first records of their flows.
type Watching struct {
	// The first Shown records are printed to Show, whole lines at a time.
	Show  io.Writer
	Shown int64
	// If Dir is not "", the first Saved records go to two files in it: NAME.jsonl and NAME.ds.
	Dir   string
	Saved int64
}

// Watcher is the component that the planner puts beside a watched flow. Its files are no outputs of
// the job: they outlast a failure, and a failure to write them does not stop the job.
type Watcher struct {
	Watching
	// Name is the port that the flow leaves, as component.port.
	Name string
	Flow components.Flow
}

func (c Watcher) layout() *packed.Layout { return rowblock.Layout(c.Flow.Type, c.Flow.Depth) }

// Plan asks for whole records, but not for a repeatable order, which would change the job's plan.
func (c Watcher) Plan(components.Demands) components.Plan {
	return components.Plan{Inputs: components.Demands{"in": {Need: c.layout().Need}}}
}

// Start creates the files.
func (c Watcher) Start(env *components.Env) (components.Operator, error) {
	o := &watcher{Watcher: c, env: env, turn: env.NewTurn(), packer: packed.NewPacker(c.layout())}
	if c.Dir == "" {
		o.Saved = 0
	} else {
		o.fault = o.create()
	}
	return o, nil
}

type watcher struct {
	components.Streaming
	Watcher
	env  *components.Env
	turn *components.Turn

	// Only the worker whose turn it is uses the rest.
	packer     *packed.Packer
	lines      vfs.File
	set        *block.Writer
	text, rows []byte
	kept       int64
	fault      error
}

func (o *watcher) path(ending string) string { return filepath.Join(o.Dir, o.Name+ending) }

// unfinished is where the data set lies until it is whole.
func (o *watcher) unfinished() string { return vfs.Hidden(o.path(".ds"), "new") }

func (o *watcher) create() error {
	header, err := newHeader(o.Flow, 0, 1)
	if err != nil {
		return err
	}
	if err := o.env.FS.Remove(o.path(".ds")); err != nil && !vfs.Missing(err) {
		return err
	}
	if o.lines, err = o.env.FS.Create(o.path(".jsonl")); err != nil {
		return err
	}
	file, err := o.env.FS.Create(o.unfinished())
	if err == nil {
		o.set = block.NewWriter(file, header)
	}
	return err
}

// Push writes at once, since the next component may fail on this very batch.
func (o *watcher) Push(w *components.Worker, _ string, b *batch.Batch) error {
	if o.turn.Total() >= max(o.Shown, o.Saved) {
		return nil
	}
	before, err := o.turn.Wait(w)
	if err != nil {
		return err
	}
	within := func(limit int64) []int32 { return b.Sel[:min(int64(len(b.Sel)), max(0, limit-before))] }
	o.text = o.text[:0]
	for i, row := range within(o.Shown) {
		o.text = append(render.Text(fmt.Appendf(o.text, "%s %d: ", o.Name, before+int64(i)+1), b.Column, row), '\n')
	}
	if len(o.text) > 0 {
		_, _ = o.Show.Write(o.text) // as with any message, the job goes on without it
	}
	part := *b
	if part.Sel = within(o.Saved); len(part.Sel) > 0 && o.fault == nil {
		o.fault = o.save(&part)
	}
	o.turn.Add(w, int64(len(b.Sel)))
	o.turn.PassIfLast(w, b)
	return nil
}

func (o *watcher) save(b *batch.Batch) error {
	o.text, o.rows = o.text[:0], o.packer.Append(o.rows[:0], b)
	for _, row := range b.Sel {
		o.text = append(render.JSON(o.text, b.Column, row), '\n')
	}
	o.kept += int64(len(b.Sel))
	_, err := o.lines.Write(o.text)
	return errors.Join(err, o.set.Append(o.rows, len(b.Sel)))
}

// Close finishes the files, after a failure of the job too.
func (o *watcher) Close() error {
	if o.lines != nil {
		o.fault = errors.Join(o.fault, o.lines.Close())
	}
	if o.set != nil {
		if o.fault = errors.Join(o.fault, o.set.Close(false)); o.fault == nil {
			o.fault = o.env.FS.Rename(o.unfinished(), o.path(".ds"))
		}
	}
	switch {
	case o.fault != nil:
		_ = o.env.FS.Remove(o.unfinished()) // it may never have been made
		fmt.Fprintf(o.Show, "%s: the watched records were not saved: %v\n", o.Name, o.fault)
	case o.Dir != "" && o.kept == o.Saved:
		fmt.Fprintf(o.Show, "%s: saved the first %d, which is the limit, in %s\n", o.Name, o.kept, o.path(".ds"))
	case o.Dir != "":
		fmt.Fprintf(o.Show, "%s: saved %d in %s\n", o.Name, o.kept, o.path(".ds"))
	}
	return nil
}
