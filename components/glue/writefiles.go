package glue

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/xfr"
)

// WriteMultipleFiles writes each record to the file that it names.
var WriteMultipleFiles = &components.Descriptor{
	Kind:    "write_multiple_files",
	Aliases: []string{"writefiles"},
	Summary: "Writes each record to the file that it names.",
	Help: "The input need not be grouped by file, and each file's records keep their order. The files appear together when the job commits, " +
		"or not at all. They are plain and uncompressed, and their folders must exist. A name with `..` in it is a reject.",
	Example: writeMultipleFilesExample,
	Settings: slices.Concat(namingSettings, []components.Setting{
		{Name: "format", Help: "The records' format, if it is not the flow's. Fields are assigned by name."},
		{Name: "charset", Help: "The character set of the fields that do not declare one."},
		{Name: "dialect", Choices: []string{"plain", "csv"}, Help: "`csv` adds RFC 4180 quoting."},
		{Name: "header", Help: "Whether to start each file with a line of the field names."},
		{Name: "mode", Choices: []string{"replace", "create"}, Help: "What becomes of a file that exists. With `create` it is an error."},
	}),
	Inputs:  []components.Port{components.In},
	Rejects: true,
	Bind:    bindWriteFiles,
}

type splitOutput struct {
	naming
	in     components.Flow
	format *codec.Format
	assign *xfr.Function
	header string
	mode   mfs.Mode
	need   batch.Need
}

func bindWriteFiles(b *components.Binding) components.Component {
	o := &splitOutput{naming: bindNaming(b), in: b.In()}
	t, opts := cmp.Or(b.Format("format"), o.in.Type), codec.Options{Compiler: xfr.Formats{}}
	if b.Choice("dialect") == "csv" {
		opts.CSV, opts.Quote, opts.Separator = true, '"', ","
	}
	if b.Choice("mode") == "create" {
		o.mode = mfs.Create
	}
	if t.Kind != dml.Record {
		b.Faultf("format", "a file's format must be a record")
		return nil
	}
	var err error
	if o.format, err = codec.NewFormat(t, opts); !b.Check("format", err) || !b.Check("format", o.format.CheckWritable()) {
		return nil
	}
	if header := b.Bool("header", false); header && !o.format.IsTable() {
		b.Faultf("header", "a header of names needs a format of %s", codec.TableShape)
	} else if header {
		o.header, err = o.format.HeaderLine()
		b.Check("header", err)
	}
	o.assign = b.Compiled("format")(xfr.Assign(b.Pos, o.in.Type, t))
	return o
}

func (o *splitOutput) Plan(components.Demands) components.Plan {
	o.need = o.format.EncoderNeed(o.assign.Verbatim([]batch.Verbatim{o.in.Verbatim}))
	need := batch.Union(o.assign.Needs(o.need)[0], components.Reads(o.filename))
	return components.Plan{Inputs: components.Demands{"in": {Need: need, Repeatable: o.filename.Serial}}, Holds: []string{"in"}, Stores: true}
}

// filesWriter gathers each file's bytes in memory and, when they are many, appends
// them to the staged files. So only one file is open at a time, however many there are.
type filesWriter struct {
	components.Streaming
	*splitOutput
	env     *components.Env
	workers *components.PerWorker[filesWorker]
	turn    *components.Turn

	// Only the worker whose turn it is uses these. Several names may lead to one file.
	byName, byPath map[string]*target
	targets        []*target
	held, room     int64
}

type target struct {
	staged  string
	pending []byte
}

type filesWorker struct {
	filename, assign *components.Runner
	encoder          *codec.Encoder
	encoded          []byte
	failures         components.Failures
}

func (o *splitOutput) Start(env *components.Env) (components.Operator, error) {
	const leastRoom, mostRoom = 64 << 10, 32 << 20
	w := &filesWriter{splitOutput: o, env: env, turn: env.NewTurn(), byName: map[string]*target{}, byPath: map[string]*target{}, room: min(max(env.Share, leastRoom), mostRoom)}
	session := env.NewSession()
	w.workers = components.NewPerWorker(env, func() *filesWorker {
		return &filesWorker{filename: session.NewRunner(o.filename), assign: session.NewRunner(o.assign), encoder: o.format.NewEncoder(o.need)}
	})
	env.Memory.Claim(w.room)
	return w, nil
}

func (f *filesWriter) Push(w *components.Worker, _ string, b *batch.Batch) error {
	k := f.workers.Get(w)
	names, err := k.filename.Apply(w, &k.failures, b.Sel, b)
	if err != nil {
		return err
	}
	records, err := k.assign.Apply(w, &k.failures, names.Sel, b)
	if err != nil {
		return err
	}
	encoded, written, failures := k.encoder.Encode(k.encoded[:0], records)
	k.encoded = encoded
	k.failures.Add(failures)
	if _, err := f.turn.Wait(w); err != nil {
		return err
	}
	from, ends := int32(0), k.encoder.Ends()
	for _, row := range written {
		name, record := nameAt(names, row), encoded[from:ends[row]]
		t := f.byName[name]
		if from = ends[row]; t == nil {
			path, err := f.path(name)
			if err != nil {
				k.failures = append(k.failures, batch.Failure{Row: row, Message: err.Error()})
				continue
			}
			if t, err = f.open(path); err != nil {
				return err
			}
			f.byName[strings.Clone(name)] = t
		}
		f.held -= int64(cap(t.pending))
		t.pending = append(t.pending, record...)
		f.held += int64(cap(t.pending))
	}
	for i := 0; f.held > f.room && i < len(f.targets); i++ {
		if err := f.flush(f.targets[i], false); err != nil {
			return err
		}
	}
	if f.held > f.room {
		f.held = 0
	}
	f.turn.PassIfLast(w, b)
	return f.env.Rejects.Sieve(w, b, k.failures.Take())
}

// open returns the target for a path, and stages it if it is new.
func (f *filesWriter) open(path string) (*target, error) {
	real, err := f.env.FS.RealPath(path)
	if vfs.Missing(err) {
		return nil, fmt.Errorf("cannot write %s: no such folder: %s", path, filepath.Dir(path))
	}
	if t := f.byPath[real]; t != nil || err != nil {
		return t, err
	}
	location, err := mfs.Resolve(f.env.FS, real)
	if err != nil {
		return nil, err
	}
	info, err := f.env.FS.Stat(real)
	if location.Multi || err == nil && !info.Mode().IsRegular() || slices.Contains(compressedEndings, strings.ToLower(filepath.Ext(path))) {
		return nil, fmt.Errorf("cannot write %s: only plain, uncompressed files can be written this way", path)
	}
	files, err := f.env.Outputs.Create(location, f.mode)
	if err != nil {
		return nil, err
	}
	t := &target{staged: files[0].Name(), pending: []byte(f.header)}
	f.byPath[real], f.targets, f.held = t, append(f.targets, t), f.held+int64(cap(t.pending))
	return t, files[0].Close()
}

func (f *filesWriter) flush(t *target, last bool) error {
	if len(t.pending) == 0 && !last {
		return nil
	}
	file, err := f.env.FS.OpenFile(t.staged, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	n, err := file.Write(t.pending)
	f.env.Stats.Bytes.Add(int64(n))
	if t.pending = nil; err == nil && last {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func (f *filesWriter) Drain() (components.Source, error) {
	f.env.Stats.Notef("files written: %d", len(f.targets))
	return components.Numbers(len(f.targets), func(_ *components.Worker, i int) error { return f.flush(f.targets[i], true) }), nil
}

func (f *filesWriter) Close() error {
	f.env.Memory.Release(f.room)
	return nil
}
