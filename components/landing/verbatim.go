package landing

import (
	"errors"
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/xfr"
)

// verbatimFormat returns the flow's format if its records are still as they stood in their
// file, and are plain lines or of one size. Such a flow is saved as those bytes, which takes half the room.
func verbatimFormat(flow components.Flow) *codec.Format {
	if len(flow.Verbatim) == 0 || flow.Verbatim[0] == batch.Computed || slices.ContainsFunc(flow.Verbatim[1:], func(l batch.Link) bool { return l != batch.Adjacent }) {
		return nil
	}
	format, err := codec.NewFormat(flow.Type, codec.Options{Defer: true, RecordLimit: codec.LargestRecordLimit, Compiler: xfr.Formats{}})
	if err != nil || !slices.Equal(format.Verbatim(), flow.Verbatim) || flow.Type.PadTo > 0 {
		return nil
	}
	if _, fixed := format.FixedSize(); !format.IsTable() && (!fixed || format.Newline() != "") {
		return nil
	}
	return format
}

// Offered returns what a flow still offers verbatim once it has been saved and loaded.
func Offered(flow components.Flow) batch.Verbatim {
	if verbatimFormat(flow) == nil {
		return nil
	}
	return flow.Verbatim
}

// decoder finds the fields of records that were saved as their bytes, for one worker.
type decoder struct {
	*codec.Decoder
	format *codec.Format
	text   []byte
}

// decode takes a batch with a run of all the fields, all of whose rows are selected.
func (d *decoder) decode(saved *batch.Batch) (*batch.Batch, error) {
	fields := d.format.Type.Fields
	record := raw.Piece{Cells: saved.Runs[0].Strs, Suffix: fields[len(fields)-1].Type.Extent.Delimiter}
	d.text = raw.Join(d.text[:0], []raw.Piece{record}, saved.Sel, nil)
	if d.Start(codec.Chunk{Data: raw.String(d.text), Columns: d.format.NewSplitter().Columns}) == saved.N {
		if b, failures := d.Decode(0, saved.N); len(failures) == 0 {
			b.Partition, b.Last = saved.Partition, saved.Last
			return b, nil
		}
	}
	return nil, errors.New("the saved records do not fit their format")
}
