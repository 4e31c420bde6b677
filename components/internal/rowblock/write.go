// Package rowblock keeps a flow in block files of packed rows, and replays it
// in the same order. Flows that cross a break are stored this way, and data sets.
//
// A flow may be spread over several files, one for each partition. Block N of
// every file then comes from the same stretch of the flow, and the first
// file's starts with the route: two bytes for each record, naming its file.
package rowblock

import (
	"cmp"
	"encoding/binary"
	"sync"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/packed"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/mfs/block"
)

const (
	blockSize = 256 << 10
	routeSize = 2
	// lengthSize is the size of the length before each packed row.
	lengthSize = 4
)

// Layout keeps every field with its spelling, since nothing is known of the readers to come.
func Layout(record *dml.Type, depth int) *packed.Layout {
	need := batch.NeedAll(record, batch.Spelling)
	need.Partition = depth > 1
	return packed.NewLayout(record, need)
}

// Plan is the plan of a component that writes a layout.
func Plan(layout *packed.Layout) components.Plan {
	return components.Plan{Inputs: components.Demands{"in": {Need: layout.Need, Repeatable: true}}, Holds: []string{"in"}}
}

// Writer is an operator that fills some block files and closes them.
type Writer struct {
	components.Streaming
	stats   *components.Stats
	turn    *components.Turn
	files   []*block.Writer
	workers *components.PerWorker[filler]
}

// filler is one worker's next block for each file.
type filler struct {
	packer       *packed.Packer
	blocks       [][]byte
	records      []int
	route, mixed []byte
	size         int
}

// NewWriter returns a writer to one file, or to one for each partition.
func NewWriter(env *components.Env, layout *packed.Layout, files ...*block.Writer) *Writer {
	return &Writer{stats: env.Stats, turn: env.NewTurn(), files: files, workers: components.NewPerWorker(env, func() *filler {
		return &filler{packer: packed.NewPacker(layout), blocks: make([][]byte, len(files)), records: make([]int, len(files))}
	})}
}

// Push packs a batch.
func (o *Writer) Push(w *components.Worker, _ string, b *batch.Batch) error {
	k := o.workers.Get(w)
	if len(o.files) == 1 {
		k.blocks[0], k.records[0] = k.packer.Append(k.blocks[0], b), k.records[0]+len(b.Sel)
		k.size = len(k.blocks[0])
	} else {
		k.deal(b)
	}
	if k.size < blockSize {
		return nil
	}
	return o.EndMorsel(w)
}

func (k *filler) deal(b *batch.Batch) {
	k.mixed = k.packer.Append(k.mixed[:0], b)
	k.size += len(k.mixed)
	rows := raw.String(k.mixed)
	for _, row := range b.Sel {
		// Inputs that did not exist when the graph was planned may be deeper than it knew.
		file, size := uint(b.Partition.Ints[row])%uint(len(k.blocks)), packed.RowSize(rows)
		k.blocks[file], rows = append(k.blocks[file], rows[:size]...), rows[size:]
		k.route = binary.LittleEndian.AppendUint16(k.route, uint16(file))
		k.records[file]++
	}
}

// EndMorsel writes the worker's blocks, in its turn.
func (o *Writer) EndMorsel(w *components.Worker) error {
	k := o.workers.Get(w)
	if k.size == 0 {
		return nil
	}
	if len(k.route) > 0 {
		k.blocks[0], k.route = append(k.route, k.blocks[0]...), k.blocks[0][:0]
	}
	_, err := o.turn.Wait(w)
	for i, file := range o.files {
		if err == nil {
			err = file.Append(k.blocks[i], k.records[i])
		}
		k.blocks[i], k.records[i] = k.blocks[i][:0], 0
	}
	o.stats.Bytes.Add(int64(k.size))
	k.size = 0
	return err
}

// Drain syncs and closes the files. A sync mostly waits for the disk, so they do theirs together.
func (o *Writer) Drain() (components.Source, error) {
	faults := make([]error, len(o.files))
	var closing sync.WaitGroup
	for i, file := range o.files {
		closing.Go(func() { faults[i] = file.Close(true) })
	}
	closing.Wait()
	return nil, cmp.Or(faults...)
}

// Close gives up any file that Drain has not closed.
func (o *Writer) Close() error {
	for _, file := range o.files {
		file.Abort()
	}
	return nil
}
