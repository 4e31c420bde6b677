package extsort

import (
	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/entry"
	"github.com/weir/weir/dml/packed"
)

// Replay is one worker's way from sorted entries, whose payloads are packed records, back to a flow.
type Replay struct {
	unpacker *packed.Unpacker
	rows     []string
}

// NewReplay returns a Replay for records that were packed in a layout.
func NewReplay(layout *packed.Layout) *Replay { return &Replay{unpacker: packed.NewUnpacker(layout)} }

// Push sends the entries' records to the port `out`. ends says that they are the last of their morsel.
func (r *Replay) Push(env *components.Env, w *components.Worker, entries []string, ends bool) error {
	return Batches(env, entries, func(entries []string, sel []int32, last bool) error {
		r.rows = entry.Payloads(r.rows, entries)
		b := r.unpacker.Unpack(r.rows, sel)
		b.Last = last && ends
		return env.Out("out").Push(w, b)
	})
}
