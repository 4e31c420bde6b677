package landing

import (
	"fmt"
	"path/filepath"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/packed"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/mfs/block"
)

// Saved is a flow that one phase writes to a block file and later ones read.
// It keeps every field, since a later phase may be mended to use more of them.
type Saved struct {
	Name string
	Flow components.Flow
}

func (s Saved) layout() *packed.Layout {
	need := batch.NeedAll(s.Flow.Type, batch.Spelling)
	need.Partition = s.Flow.Depth > 1
	return packed.NewLayout(s.Flow.Type, need)
}

func (s Saved) header() string {
	return fmt.Sprintf("packed rows %d\npartitions %d\n%s", packed.Version, s.Flow.Depth, dml.Print(s.Flow.Type))
}

func (s Saved) path(env *components.Env) (string, error) {
	dir, err := env.StateDir()
	return filepath.Join(dir, s.Name+".flow"), err
}

// Save writes a saved flow.
type Save struct{ Saved }

// Plan asks for the whole record.
func (s Save) Plan(components.Demands) components.Plan {
	return components.Plan{Inputs: components.Demands{"in": {Need: s.layout().Need, Repeatable: true}}, Holds: []string{"in"}}
}

// Start creates the file.
func (s Save) Start(env *components.Env) (components.Operator, error) {
	path, err := s.path(env)
	if err != nil {
		return nil, err
	}
	file, err := env.FS.Create(path)
	if err != nil {
		return nil, err
	}
	return &saver{env: env, turn: env.NewTurn(), file: block.NewWriter(file, []byte(s.header())), workers: newWorkers(env, s.layout())}, nil
}

type saver struct {
	components.Streaming
	env     *components.Env
	turn    *components.Turn
	file    *block.Writer
	workers *components.PerWorker[worker]
}

func (o *saver) Push(w *components.Worker, _ string, b *batch.Batch) error {
	const blockSize = 256 << 10
	k := o.workers.Get(w)
	k.bytes, k.records = k.packer.Append(k.bytes, b), k.records+len(b.Sel)
	if len(k.bytes) < blockSize {
		return nil
	}
	return o.EndMorsel(w)
}

func (o *saver) EndMorsel(w *components.Worker) error {
	k := o.workers.Get(w)
	if k.records == 0 {
		return nil
	}
	_, err := o.turn.Wait(w)
	if err == nil {
		err = o.file.Append(k.bytes, k.records)
	}
	k.bytes, k.records = k.bytes[:0], 0
	return err
}

func (o *saver) Drain() (components.Source, error) {
	file := o.file
	o.file = nil
	return nil, file.Close(true)
}

func (o *saver) Close() error {
	if o.file != nil {
		o.file.Abort()
	}
	return nil
}

// Load reads a saved flow.
type Load struct{ Saved }

// Plan has nothing to ask.
func (Load) Plan(components.Demands) components.Plan { return components.Plan{} }

// Start opens the file.
func (l Load) Start(env *components.Env) (components.Operator, error) {
	path, err := l.path(env)
	if err != nil {
		return nil, err
	}
	file, err := block.Open(env.FS, path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the flow %s, which an earlier phase saved: %w", l.Name, err)
	}
	o := &loader{env: env, file: file, workers: newWorkers(env, l.layout())}
	if string(file.Header()) != l.header() {
		_ = o.Close() // the mismatch is the error to report
		return nil, fmt.Errorf("the flow %s was saved in another format", l.Name)
	}
	return o, nil
}

type loader struct {
	components.Streaming
	env     *components.Env
	file    *block.Reader
	workers *components.PerWorker[worker]
}

func (o *loader) Push(*components.Worker, string, *batch.Batch) error { return nil }

func (o *loader) Drain() (components.Source, error) {
	return components.Numbers(o.file.Blocks(), func(w *components.Worker, i int) (err error) {
		k := o.workers.Get(w)
		if k.bytes, err = o.file.Read(i, k.bytes); err != nil {
			return err
		}
		return k.replay(o.env, w, raw.String(k.bytes), true)
	}), nil
}

func (o *loader) Close() error { return o.file.Close() }
