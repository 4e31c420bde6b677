package transform

import (
	"fmt"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/xfr"
)

// RedefineFormat reads a flow's bytes under another format.
var RedefineFormat = &components.Descriptor{
	Kind:    "redefine_format",
	Summary: "Reads the bytes of its records under another format.",
	Help: "It acts as if each partition were written to a file and read back, so the new records need not start where the old ones did. " +
		"The `reject` port carries the bytes of each new record that is bad. An input record that cannot be written stops the job.",
	Example: redefineFormatExample,
	Settings: []components.Setting{
		{Name: "format", Help: "The new format. By default, the one declared downstream."},
		{Name: "charset", Help: "The character set of the fields that do not declare one."},
		{Name: "validate", Choices: []string{"on_read", "on_use"}, Help: "`on_use` lets a bad value pass until something uses it."},
	},
	Inputs:  []components.Port{components.In},
	Outputs: []components.Port{components.Out},
	Rejects: true,
	Bind:    bindRedefine,
}

type redefinition struct {
	in            components.Flow
	from, to      *codec.Format
	written, read batch.Need
}

func bindRedefine(b *components.Binding) components.Component {
	r, t := &redefinition{in: b.In()}, b.OutputFormat("format", "out")
	if !b.Failed() && (t == nil || t.Kind != dml.Record) {
		b.Faultf("format", "%s needs the setting format, with a record", b.Name)
	}
	if b.Failed() {
		return nil
	}
	var err error
	if r.from, err = codec.NewFormat(r.in.Type, codec.Options{Compiler: xfr.Formats{}}); !b.Check("", err) {
		return nil
	}
	r.to, err = codec.NewFormat(t, codec.Options{Compiler: xfr.Formats{}, Defer: b.Choice("validate") == "on_use", RecordLimit: codec.DefaultRecordLimit})
	if !b.Check("format", err) || !b.Check("format", r.to.CheckReadable()) {
		return nil
	}
	b.Outputs["out"] = components.Flow{Type: t, Verbatim: r.to.Verbatim(), Depth: r.in.Depth, Copies: r.in.Copies, Bytes: r.in.Bytes}
	b.Outputs["reject"] = components.Flow{Type: codec.Raw, Depth: r.in.Depth}
	return r
}

func (r *redefinition) Plan(outputs components.Demands) components.Plan {
	r.written, r.read = r.from.EncoderNeed(r.in.Verbatim), outputs["out"].Need
	r.read.Partition = false
	demand := components.Demand{Need: r.written, Repeatable: true}
	demand.Partition = r.in.Depth > 1
	return components.Plan{Inputs: components.Demands{"in": demand}}
}

func (r *redefinition) Start(env *components.Env) (components.Operator, error) {
	o := &redefiner{redefinition: r, env: env, turn: env.NewTurn(), left: make([][]byte, r.in.Depth)}
	o.workers = components.NewPerWorker(env, func() *redefineWorker {
		return &redefineWorker{encoder: r.from.NewEncoder(r.written), decoder: r.to.NewDecoder(r.read), splitter: r.to.NewSplitter(),
			rejects: batch.New(codec.Raw, batch.Need{Fields: []batch.Use{batch.Value}, Partition: true})}
	})
	return o, nil
}

// redefiner encodes and decodes in parallel. Only finding the new records' ends takes turns.
type redefiner struct {
	components.Streaming
	*redefinition
	env     *components.Env
	workers *components.PerWorker[redefineWorker]
	turn    *components.Turn
	// left holds, by partition, the start of a record that has not ended.
	left [][]byte
}

type redefineWorker struct {
	encoder         *codec.Encoder
	decoder         *codec.Decoder
	splitter        codec.Splitter
	encoded, joined []byte
	pieces          []piece
	rejects         *batch.Batch
}

type piece struct {
	codec.Chunk
	partition int64
}

func (o *redefiner) Push(w *components.Worker, _ string, b *batch.Batch) error {
	k := o.workers.Get(w)
	encoded, _, failures := k.encoder.Encode(k.encoded[:0], b)
	if k.encoded, k.joined, k.pieces = encoded, k.joined[:0], k.pieces[:0]; len(failures) > 0 {
		return fmt.Errorf("an input record cannot be written in its format: %s", codec.Describe(failures[0]))
	}
	_, err := o.turn.Wait(w)
	if err == nil && o.in.Depth == 1 {
		err = o.cut(k, 0, encoded, false)
	}
	for i, from := 0, int32(0); err == nil && o.in.Depth > 1 && i < len(b.Sel); i++ {
		row, partitions := b.Sel[i], b.Partition.Ints
		if i+1 == len(b.Sel) || partitions[b.Sel[i+1]] != partitions[row] {
			to := k.encoder.Ends()[row]
			from, err = to, o.cut(k, partitions[row]%int64(o.in.Depth), encoded[from:to], false)
		}
	}
	if err != nil {
		return err
	}
	o.turn.PassIfLast(w, b)
	return o.decode(w, k, b.Last)
}

// cut adds to the worker's pieces the whole records that some more bytes of a partition make.
func (o *redefiner) cut(k *redefineWorker, partition int64, more []byte, final bool) error {
	if left, start := o.left[partition], len(k.joined); len(left) > 0 {
		k.joined = append(append(k.joined, left...), more...)
		more = k.joined[start:]
	}
	data := raw.String(more)
	// A splitter gives nothing unless a record ends at or after the place wanted.
	for want := len(data); want > 0; {
		chunk, err := k.splitter.Cut(data, want, final)
		if err != nil {
			return err
		}
		if chunk.Data == "" {
			want /= 2
			continue
		}
		k.pieces, data = append(k.pieces, piece{chunk, partition}), data[len(chunk.Data):]
		want = len(data)
	}
	o.left[partition] = append(o.left[partition][:0], data...)
	return nil
}

func (o *redefiner) decode(w *components.Worker, k *redefineWorker, last bool) error {
	for i, p := range k.pieces {
		count := k.decoder.Start(p.Chunk)
		for first := 0; first < count; first += o.env.BatchSize {
			n, bytes := min(o.env.BatchSize, count-first), k.rejects
			decoded, failures := k.decoder.Decode(first, n)
			bytes.N, bytes.Sel, bytes.Last = n, batch.All(n), last && i == len(k.pieces)-1 && first+n == count
			bytes.Reset(n)
			bytes.Partition.Reset(n)
			for row := range n {
				bytes.Partition.Ints[row] = p.partition
			}
			for _, f := range failures {
				_, bytes.Fields[0].Strs[f.Row] = k.decoder.Record(f.Row)
			}
			if err := o.env.Rejects.Sieve(w, bytes, failures); err != nil {
				return err
			}
			out := *decoded
			out.Partition, out.Last = bytes.Partition, bytes.Last
			if err := o.env.Out("out").Push(w, &out); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *redefiner) Drain() (components.Source, error) {
	return components.Numbers(len(o.left), func(w *components.Worker, partition int) error {
		k := o.workers.Get(w)
		k.joined, k.pieces = k.joined[:0], k.pieces[:0]
		if err := o.cut(k, int64(partition), nil, true); err != nil {
			return err
		}
		return o.decode(w, k, true)
	}), nil
}
