package parquetfile

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/parquet"
	"github.com/weir/weir/mfs/vfs"
)

const (
	// A row group ends with the parcel that takes it to groupRows, or to its part of the memory.
	groupRows     = 128 << 10
	smallestGroup = 1 << 20
	largestGroup  = 64 << 20
	// largestParcel is how much a morsel may hold before it waits for its turn and hands that in.
	largestParcel = 2 << 20
)

// parcel is a morsel's output, by partition.
type parcel struct {
	morsel int64
	parts  []*parquet.Rows
}

// group is a row group: being filled, then encoded, then waiting to be written.
type group struct {
	partition  int
	parts      []*parquet.Rows
	rows, size int
	chunks     []parquet.Chunk
	// started counts the columns that a worker has taken, and encoded those that are done.
	started, encoded int
}

// writer is a running Parquet output. Workers shred their morsels in parallel, and the parcels
// join row groups in input order. A full group is encoded a column at a time by every worker that
// passes: one worker alone would take so long that the others would run out of morsels.
type writer struct {
	components.Streaming
	*output
	env       *components.Env
	workers   *components.PerWorker[writerWorker]
	turn      *components.Turn
	appenders []*vfs.Appender
	files     []*parquet.Writer
	// room is the most that the filling groups may hold between them.
	room int

	mu      sync.Mutex
	waiting []parcel // by morsel
	due     int64
	filling []*group // by partition
	held    int
	full    []*group // in the order of writing
	writing bool
	// progress is signalled when a group has been written.
	progress sync.Cond
	// What is used up is kept for its room.
	spareRows   []*parquet.Rows
	spareChunks [][]parquet.Chunk
}

type writerWorker struct {
	runner   *components.Runner
	encoder  parquet.Encoder
	parts    []*parquet.Rows
	sels     [][]int32
	failures components.Failures
}

// groupsInMemory allows for the groups that are filling, those being encoded, their chunks, and as much again of garbage.
const groupsInMemory = 6

func (out *output) Start(env *components.Env) (components.Operator, error) {
	files, err := env.Outputs.Create(out.location, out.mode)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", out.location.URL, err)
	}
	w := &writer{output: out, env: env, turn: env.NewTurn(), filling: make([]*group, len(files))}
	w.progress.L = &w.mu
	w.room = int(max(min(env.Share/groupsInMemory, largestGroup), smallestGroup))
	env.Memory.Claim(int64(groupsInMemory * w.room))
	const smallestBlock = 64 << 10
	for i, f := range files {
		w.appenders = append(w.appenders, vfs.NewAppender(f, max(vfs.DefaultBlockSize/len(files), smallestBlock)))
		w.files = append(w.files, out.layout.NewWriter(w.appenders[i]))
	}
	session := env.NewSession()
	w.workers = components.NewPerWorker(env, func() *writerWorker {
		return &writerWorker{runner: session.NewRunner(out.assign), parts: make([]*parquet.Rows, len(files)), sels: make([][]int32, len(files))}
	})
	return w, nil
}

func (w *writer) Push(worker *components.Worker, _ string, b *batch.Batch) (err error) {
	k, records := w.workers.Get(worker), b
	if k.runner != nil {
		if records, err = k.runner.Apply(worker, &k.failures, b.Sel, b); err != nil {
			return err
		}
	}
	size := 0
	for i, sel := range k.deal(records.Sel, b.Partition) {
		if k.parts[i] == nil && len(sel) > 0 {
			k.parts[i] = w.newRows()
		}
		if k.parts[i] != nil {
			k.failures = k.parts[i].Add(records.Column, sel, k.failures)
			size += k.parts[i].Size()
		}
	}
	if err := w.env.Rejects.Sieve(worker, b, k.failures.Take()); err != nil || size < largestParcel {
		return err
	}
	if _, err := w.turn.Wait(worker); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	// Every earlier morsel has ended.
	w.admitDue(worker.Morsel - 1)
	w.admit(k.parts)
	clear(k.parts)
	return w.help(k)
}

// deal returns the selected rows of each partition.
func (k *writerWorker) deal(sel []int32, partitions *batch.Column) [][]int32 {
	if len(k.sels) == 1 {
		k.sels[0] = sel
		return k.sels
	}
	for i := range k.sels {
		k.sels[i] = k.sels[i][:0]
	}
	for _, row := range sel {
		// Inputs that did not exist when the graph was planned may be deeper than it knew.
		at := uint(partitions.Ints[row]) % uint(len(k.sels))
		k.sels[at] = append(k.sels[at], row)
	}
	return k.sels
}

func (w *writer) newRows() (rows *parquet.Rows) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.spareRows) - 1
	if last < 0 {
		return w.layout.NewRows()
	}
	rows, w.spareRows = w.spareRows[last], w.spareRows[:last]
	rows.Reset()
	return rows
}

func (w *writer) EndMorsel(worker *components.Worker) error {
	k := w.workers.Get(worker)
	w.mu.Lock()
	defer w.mu.Unlock()
	at, _ := slices.BinarySearchFunc(w.waiting, worker.Morsel, func(p parcel, morsel int64) int { return cmp.Compare(p.morsel, morsel) })
	w.waiting = slices.Insert(w.waiting, at, parcel{worker.Morsel, slices.Clone(k.parts)})
	clear(k.parts)
	w.admitDue(w.turn.Head())
	return w.help(k)
}

// admitDue admits the waiting parcels up to a morsel, and those that follow without a gap.
func (w *writer) admitDue(upTo int64) {
	for len(w.waiting) > 0 && w.waiting[0].morsel <= max(upTo, w.due) {
		w.admit(w.waiting[0].parts)
		w.due = w.waiting[0].morsel + 1
		w.waiting = slices.Delete(w.waiting, 0, 1)
	}
}

// admit adds a parcel to the filling groups.
func (w *writer) admit(parts []*parquet.Rows) {
	for i, rows := range parts {
		if rows == nil || rows.Len() == 0 {
			continue
		}
		if w.filling[i] == nil {
			w.filling[i] = &group{partition: i}
		}
		g, size := w.filling[i], rows.Footprint()
		g.parts, g.rows, g.size, w.held = append(g.parts, rows), g.rows+rows.Len(), g.size+size, w.held+size
		if g.rows >= groupRows {
			w.seal(g)
		}
	}
	if w.held >= w.room {
		w.sealAll()
	}
}

func (w *writer) seal(g *group) {
	if last := len(w.spareChunks) - 1; last >= 0 {
		g.chunks, w.spareChunks = w.spareChunks[last], w.spareChunks[:last]
	} else {
		g.chunks = make([]parquet.Chunk, w.layout.Columns())
	}
	w.filling[g.partition], w.held, w.full = nil, w.held-g.size, append(w.full, g)
}

func (w *writer) sealAll() {
	for _, g := range w.filling {
		if g != nil {
			w.seal(g)
		}
	}
}

// help encodes columns and writes groups until none is left to start. The caller holds the lock, which is let go during the work.
func (w *writer) help(k *writerWorker) (err error) {
	unlocked := func(work func() error) {
		w.mu.Unlock()
		defer w.mu.Lock()
		err = work()
	}
	for err == nil && len(w.full) > 0 {
		if g := w.full[0]; g.encoded == len(g.chunks) && !w.writing {
			w.writing = true
			unlocked(func() error { return w.files[g.partition].WriteGroup(g.chunks, g.rows) })
			w.writing, w.full, w.spareChunks = false, slices.Delete(w.full, 0, 1), append(w.spareChunks, g.chunks)
			w.progress.Broadcast()
		} else if at := slices.IndexFunc(w.full, func(g *group) bool { return g.started < len(g.chunks) }); at >= 0 {
			g, column := w.full[at], w.full[at].started
			g.started++
			unlocked(func() error { return k.encoder.Encode(&g.chunks[column], g.parts, column) })
			if g.encoded++; g.encoded == len(g.chunks) {
				w.spareRows, g.parts = append(w.spareRows, g.parts...), nil
			}
		} else if len(w.full) > len(w.files)+1 && w.writing {
			// The disk is slower than the workers, and finished groups must not pile up.
			w.progress.Wait()
		} else {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", w.location.URL, err)
	}
	return nil
}

func (w *writer) Drain() (components.Source, error) {
	for _, p := range w.waiting {
		w.admit(p.parts)
	}
	w.sealAll()
	err := w.env.Parallel(components.Numbers(w.env.Workers, func(worker *components.Worker, _ int) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.help(w.workers.Get(worker))
	}))
	if err != nil {
		return nil, err
	}
	// A sync mostly waits for the disk, so the partitions do theirs together.
	faults := make([]error, len(w.files))
	var closing sync.WaitGroup
	for i, appender := range w.appenders {
		closing.Go(func() {
			if faults[i] = w.files[i].Finish(); faults[i] == nil {
				w.env.Stats.Bytes.Add(appender.Size())
				faults[i] = appender.Close(true)
			}
		})
	}
	closing.Wait()
	if err := cmp.Or(faults...); err != nil {
		return nil, fmt.Errorf("%s: %w", w.location.URL, err)
	}
	return nil, nil
}

func (w *writer) Close() error {
	for _, appender := range w.appenders {
		appender.Abort()
	}
	w.env.Memory.Release(int64(groupsInMemory * w.room))
	return nil
}
