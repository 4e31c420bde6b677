package reshape

import (
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/packed"
	"github.com/weir/weir/dml/raw"
)

// mostHeld bounds the bytes of output that a worker holds while it puts them in order.
const mostHeld = 2 << 20

// loop runs a normalize whose outputs depend on the ones before. It takes a
// window of records through index 0, then index 1 and so on, and holds the
// outputs until it can send them record by record. If they outgrow mostHeld,
// the window's records are finished one at a time and the next window is narrower.
type loop struct {
	*expander
	finished, initialize, finalize *components.Runner
	width                          int

	// temps holds each record's packed temporary. The bytes alternate, since each is made from the one before.
	temps      []string
	tempBytes  [2][]byte
	tempPacker *packed.Packer
	tempReader *packed.Unpacker

	// outputs holds, by record, its packed outputs so far.
	outputs     [][]string
	held, total int
	arena       batch.Arena
	outPacker   *packed.Packer
	outReader   *packed.Unpacker
	bytes       []byte
	rows        []string
	active      []int32
}

func newLoop(k *expander, s *components.Session) *loop {
	n, out := k.plan, packed.NewLayout(k.plan.out, k.plan.outNeed)
	l := &loop{expander: k, finished: s.NewRunner(n.finished), initialize: s.NewRunner(n.initialize), finalize: s.NewRunner(n.finalize),
		width: k.env.BatchSize, outPacker: packed.NewPacker(out), outReader: packed.NewUnpacker(out)}
	if n.temp != nil {
		temp := packed.NewLayout(n.temp, batch.NeedAll(n.temp, batch.Spelling))
		l.tempPacker, l.tempReader = packed.NewPacker(temp), packed.NewUnpacker(temp)
	}
	return l
}

func (l *loop) run(w *components.Worker, b *batch.Batch, sel []int32) error {
	for len(sel) > 0 {
		n := min(l.width, len(sel))
		l.from, sel, l.total = sel[:n], sel[n:], 0
		l.records.Gather(b, l.from)
		if err := l.window(w, n); err != nil {
			return err
		}
		l.width = min(max(1, n*mostHeld/2/(l.total+1)), l.env.BatchSize)
		for _, f := range l.late.Take() {
			l.fail(f)
		}
	}
	return nil
}

func (l *loop) window(w *components.Worker, n int) error {
	l.outputs, l.temps, l.held = batch.Sized(l.outputs, n), batch.Sized(l.temps, n), 0
	l.arena.Reset()
	active := append(l.active[:0], batch.All(n)...)
	if l.active = active; l.initialize != nil {
		first, err := l.initialize.Apply(w, &l.late, active, l.records)
		if err != nil {
			return err
		}
		active = append(active[:0], l.keepTemps(first).Sel...)
	}
	active, index, err := l.waves(w, active, 0)
	if err != nil {
		return err
	}
	for _, row := range active {
		l.temps[row] = strings.Clone(l.temps[row])
	}
	sent := 0
	for _, row := range active {
		for alone, at := []int32{row}, index; len(alone) > 0; sent = int(row) {
			if err := l.send(w, sent, int(row)+1); err != nil {
				return err
			}
			// The arena still holds the outputs of later records, so this one's go in another.
			waiting := l.arena
			l.arena, l.held = batch.Arena{}, 0
			alone, at, err = l.waves(w, alone, at)
			if l.arena = waiting; err != nil {
				return err
			}
		}
	}
	return l.send(w, sent, n)
}

// waves runs from an index until the records are finished or enough is held. It returns those left and their next index.
func (l *loop) waves(w *components.Worker, active []int32, index int64) (_ []int32, _ int64, err error) {
	for ; err == nil && len(active) > 0 && l.held < mostHeld; index++ {
		if w.Stopped() {
			return nil, 0, components.ErrStopped
		}
		active, err = l.wave(w, active, index)
	}
	return active, index, err
}

// wave runs one index, and returns in active's place the records that go on.
func (l *loop) wave(w *components.Worker, active []int32, index int64) ([]int32, error) {
	l.indexes.N = l.records.N
	l.indexes.Reset(l.records.N)
	for _, row := range active {
		l.indexes.Ints[row] = index
	}
	all := [...]*batch.Batch{nil, l.records, l.indexes}
	args := all[1:]
	if l.tempReader != nil {
		all[0], args = l.readTemps(active), all[:]
	}
	active, err := l.unfinished(w, active, index, args)
	if err != nil || len(active) == 0 {
		return nil, err
	}
	known := len(l.late)
	made, err := l.step.Apply(w, &l.late, active, args...)
	if err == nil && l.finalize != nil {
		made, err = l.finalize.Apply(w, &l.late, made.Sel, l.keepTemps(made), l.records)
	}
	if err != nil {
		return nil, err
	}
	kept := *made
	if kept.Sel, err = l.outputSelect.Choose(w, &l.late, made, &l.outputChoice); err != nil {
		return nil, err
	}
	if len(kept.Sel) > 0 {
		l.hold(&kept)
	}
	if failed := l.late[known:]; len(failed) > 0 {
		active = batch.Without(active[:0], active, failed.Take())
	}
	return active, nil
}

func (l *loop) unfinished(w *components.Worker, active []int32, index int64, args []*batch.Batch) ([]int32, error) {
	if l.finished == nil {
		return slices.DeleteFunc(active, func(row int32) bool { return index >= l.lengths[l.from[row]] }), nil
	}
	done, err := l.finished.Apply(w, &l.late, active, args...)
	if err != nil {
		return nil, err
	}
	active = active[:0]
	for _, row := range done.Sel {
		if done.IsNull(row) {
			l.late = append(l.late, batch.Failure{Row: row, Message: "finished gives NULL"})
		} else if !done.IsTrue(row) {
			active = append(active, row)
		}
	}
	return active, nil
}

func (l *loop) readTemps(active []int32) *batch.Batch {
	temps := l.tempReader.Unpack(l.temps, active)
	temps.Partition = l.records.Partition
	return temps
}

func (l *loop) keepTemps(temps *batch.Batch) *batch.Batch {
	if len(temps.Sel) == 0 {
		return temps
	}
	l.tempBytes[0], l.tempBytes[1] = l.tempPacker.Append(l.tempBytes[1][:0], temps), l.tempBytes[0]
	l.rows = packed.SplitRows(l.rows[:0], raw.String(l.tempBytes[0]))
	for i, row := range temps.Sel {
		l.temps[row] = l.rows[i]
	}
	return temps
}

func (l *loop) hold(made *batch.Batch) {
	const headerSize = 16
	l.bytes = l.outPacker.Append(l.bytes[:0], made)
	l.rows = packed.SplitRows(l.rows[:0], l.arena.Clone(raw.String(l.bytes)))
	for i, row := range made.Sel {
		l.outputs[row] = append(l.outputs[row], l.rows[i])
	}
	size := len(l.bytes) + headerSize*len(made.Sel)
	l.held, l.total = l.held+size, l.total+size
}

// send pushes what is held for a range of the window's records.
func (l *loop) send(w *components.Worker, from, to int) error {
	const keptRoom = 64
	l.rows = l.rows[:0]
	for i, outputs := range l.outputs[from:to] {
		l.rows = append(l.rows, outputs...)
		if clear(outputs); cap(outputs) > keptRoom {
			outputs = nil
		}
		l.outputs[from+i] = outputs[:0]
	}
	for rows := range slices.Chunk(l.rows, l.env.BatchSize) {
		if err := l.env.Out("out").Push(w, l.outReader.Unpack(rows, batch.All(len(rows)))); err != nil {
			return err
		}
	}
	return nil
}
