package rowblock

import (
	"encoding/binary"
	"errors"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/packed"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/mfs/block"
)

// Replayer turns packed rows back into batches, for one worker.
type Replayer struct {
	unpacker  *packed.Unpacker
	batchSize int
	blocks    [][]byte
	unread    []string
	rows      []string
}

// NewReplayer returns a replayer for the rows of a layout.
func NewReplayer(layout *packed.Layout, batchSize int) *Replayer {
	return &Replayer{unpacker: packed.NewUnpacker(layout), batchSize: batchSize}
}

// Rows pushes the rows in data. Last says that they end their morsel.
func (r *Replayer) Rows(data string, last bool, push func(*batch.Batch) error) error {
	r.rows = packed.SplitRows(r.rows[:0], data)
	return r.push(last, push)
}

func (r *Replayer) push(last bool, push func(*batch.Batch) error) error {
	for rows := r.rows; len(rows) > 0; {
		n := min(len(rows), r.batchSize)
		b := r.unpacker.Unpack(rows[:n], batch.All(n))
		rows = rows[n:]
		b.Last = last && len(rows) == 0
		if err := push(b); err != nil {
			return err
		}
	}
	return nil
}

// ErrMismatch says that some files were not written together.
var ErrMismatch = errors.New("its partitions were not written together")

// Block pushes, as one morsel, the block with a number in the files of one Writer.
func (r *Replayer) Block(files []*block.Reader, number int, push func(*batch.Batch) error) (err error) {
	r.blocks, r.unread = batch.Sized(r.blocks, len(files)), batch.Sized(r.unread, len(files))
	records := 0
	for i, file := range files {
		if r.blocks[i], err = file.Read(number, r.blocks[i]); err != nil {
			return err
		}
		r.unread[i], records = raw.String(r.blocks[i]), records+file.Records(number)
	}
	if len(files) == 1 {
		return r.Rows(r.unread[0], true, push)
	}
	if !r.follow(files, number, records) {
		return ErrMismatch
	}
	return r.push(true, push)
}

// follow lists the rows of the blocks in the order of their route, and reports whether that fits them.
func (r *Replayer) follow(files []*block.Reader, number, records int) bool {
	if records*routeSize > len(r.unread[0]) {
		return false
	}
	route := r.blocks[0][:records*routeSize]
	left := make([]int, len(files))
	for i, file := range files {
		left[i] = file.Records(number)
	}
	// The route is checked first, since a wrong length for it would misplace the first file's rows.
	for at := 0; at < len(route); at += routeSize {
		file := int(binary.LittleEndian.Uint16(route[at:]))
		if file >= len(files) || left[file] == 0 {
			return false
		}
		left[file]--
	}
	r.unread[0], r.rows = r.unread[0][len(route):], r.rows[:0]
	for ; len(route) > 0; route = route[routeSize:] {
		unread := &r.unread[binary.LittleEndian.Uint16(route)]
		if len(*unread) < lengthSize || len(*unread) < packed.RowSize(*unread) {
			return false
		}
		size := packed.RowSize(*unread)
		r.rows, *unread = packed.SplitRows(r.rows, (*unread)[:size]), (*unread)[size:]
	}
	return true
}
