package table

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/dml/scalar"
	"github.com/weir/weir/xfr"
)

// block holds some rows of a result as text, by field.
type block struct {
	n       int
	cells   [][]string
	nulls   [][]int32
	classes []class
	arena   batch.Arena
}

// fullBlock is the size at which a block takes no more rows, however few it has.
const fullBlock = 1 << 20

func newBlock(fields int) *block {
	return &block{cells: make([][]string, fields), nulls: make([][]int32, fields), classes: make([]class, fields)}
}

func (k *block) reset() {
	for i := range k.cells {
		k.cells[i], k.nulls[i] = k.cells[i][:0], k.nulls[i][:0]
	}
	k.n = 0
	k.arena.Reset()
}

func (k *block) full(rows int) bool { return k.n >= rows || k.arena.Size() >= fullBlock }

func (k *block) describe(result rows, positions []int) {
	for i, at := range positions {
		k.classes[i] = result.columns()[at].class
	}
}

// fill adds rows, given the position of each field's column, until the block is full or the result ends.
func (k *block) fill(result rows, positions []int, most int) (more bool, err error) {
	k.describe(result, positions)
	for !k.full(most) {
		row, err := result.next()
		if row == nil || err != nil {
			return false, err
		}
		k.add(row, positions)
	}
	return true, nil
}

func (k *block) add(row [][]byte, positions []int) {
	size := 0
	for _, at := range positions {
		size += len(row[at])
	}
	room := k.arena.Room(size)
	for i, at := range positions {
		if row[at] == nil {
			k.nulls[i] = append(k.nulls[i], int32(k.n))
		}
		from := len(room)
		room = append(room, row[at]...)
		k.cells[i] = append(k.cells[i], raw.String(room[from:]))
	}
	k.arena.Keep(room)
	k.n++
}

// line shows a row as a reject carries it.
func (k *block) line(row int32) string {
	return listOf(k.cells, "|", func(cells []string) string { return cells[row] }) + "\n"
}

// decoding turns blocks into records of a format, by way of a record of the wire types.
type decoding struct {
	format, wire *dml.Type
	assign       *xfr.Function
}

// newDecoding returns nil after a fault.
func newDecoding(b *components.Binding, setting string, format *dml.Type) *decoding {
	if format == nil {
		return nil
	}
	d := &decoding{format: format, wire: &dml.Type{Kind: dml.Record}}
	for _, f := range pick(format.Fields, columnFields(b, setting, format)) {
		d.wire.Fields = append(d.wire.Fields, &dml.Field{Name: f.Name, Type: wireType(f.Type), Flagged: true})
	}
	if b.Failed() {
		return nil
	}
	if d.assign = b.Compiled(setting)(xfr.Assign(b.Pos, d.wire, format)); d.assign == nil {
		return nil
	}
	return d
}

// decoder is one worker's.
type decoder struct {
	*decoding
	readers      []*scalar.Reader
	runner       *xfr.Runner
	batch        *batch.Batch
	cells        []string
	present, bad []int32
	failures     components.Failures
}

func (d *decoding) newDecoder() *decoder {
	k := &decoder{decoding: d, runner: d.assign.NewRunner(nil, nil), batch: batch.New(d.wire, batch.NeedAll(d.wire, batch.Value))}
	for _, f := range d.wire.Fields {
		k.readers = append(k.readers, scalar.NewReader(&dml.Field{Name: f.Name, Type: f.Type}))
	}
	return k
}

// decode converts the selected rows. Its result selects those that fit the format, and the failures ascend.
func (d *decoder) decode(k *block, sel []int32) (*batch.Batch, []batch.Failure, error) {
	b := d.batch
	b.N = k.n
	b.Reset(k.n)
	for i, c := range b.Fields {
		d.readColumn(k, i, sel)
		for _, row := range k.nulls[i] {
			c.SetNull(row)
		}
	}
	if failed := d.failures.Take(); len(failed) > 0 {
		sel, d.failures = batch.Without(nil, sel, failed), failed
	}
	b.Sel = sel
	records, failed, err := d.runner.Run(b.N, sel, b)
	d.failures.Add(failed)
	return records, d.failures.Take(), err
}

func (d *decoder) readColumn(k *block, i int, sel []int32) {
	c, cells, name := d.batch.Fields[i], k.cells[i], d.wire.Fields[i].Name
	if nulls := k.nulls[i]; len(nulls) > 0 {
		d.present = d.present[:0]
		for _, row := range sel {
			for len(nulls) > 0 && nulls[0] < row {
				nulls = nulls[1:]
			}
			if len(nulls) == 0 || nulls[0] != row {
				d.present = append(d.present, row)
			}
		}
		sel = d.present
	}
	if c.Type.Kind == dml.Real {
		for _, row := range sel {
			var err error
			if c.Reals[row], err = strconv.ParseFloat(cells[row], 64); err != nil {
				d.failures = append(d.failures, batch.Failure{Row: row, Field: name, Message: fmt.Sprintf("%q is not a real", cells[row])})
			}
		}
		return
	}
	if !c.IsText() {
		d.cells = append(d.cells[:0], cells...)
		cells = d.cells
		standardize(cells, sel, c.Type.Kind, k.classes[i], &k.arena)
	}
	d.bad = d.readers[i].Read(c, k.n, sel, cells, scalar.ReadOptions{Use: batch.Value}, &k.arena, d.bad[:0])
	for _, row := range d.bad {
		d.failures = append(d.failures, batch.Failure{Row: row, Field: name, Message: d.readers[i].Explain(cells[row])})
	}
}

const (
	midnight   = "0001-01-01 00:00:00.000000"
	dateLength = len(time.DateOnly)
)

// standardize rewrites the ways in which databases show a value as its wire type has it.
func standardize(cells []string, sel []int32, kind dml.Kind, from class, arena *batch.Arena) {
	for _, row := range sel {
		switch cell := cells[row]; {
		case kind == dml.Date && len(cell) > dateLength:
			// A time of day is not dropped in silence.
			if full := standardTime(cell, arena); strings.HasSuffix(full, midnight[dateLength:]) {
				cells[row] = full[:dateLength]
			}
		case kind == dml.Datetime:
			cells[row] = standardTime(cell, arena)
		case from == booleanClass && cell == "t":
			cells[row] = "1"
		case from == booleanClass && cell == "f":
			cells[row] = "0"
		case from == decimalClass && len(cell) > 18 && strings.Contains(cell, "."):
			cells[row] = strings.TrimSuffix(strings.TrimRight(cell, "0"), ".")
		}
	}
}

// standardTime fills out a date or a time, which may have a T and a zone.
func standardTime(cell string, arena *batch.Arena) string {
	cell = strings.TrimSuffix(cell, "+00")
	if len(cell) > len(time.DateTime) && strings.ContainsAny(cell[len(time.DateTime):], "Z+-") {
		if t, err := time.Parse(time.RFC3339, cell[:dateLength]+"T"+cell[dateLength+1:]); err == nil {
			return t.UTC().Format(time.DateTime + ".000000")
		}
		return cell
	}
	if n := len(cell); n > len(midnight) || n < len(time.DateTime) && n != dateLength && n != dateLength+len(" 00:00") {
		return cell
	}
	full := append(append(arena.Room(len(midnight)), cell...), midnight[len(cell):]...)
	if full[dateLength] == 'T' {
		full[dateLength] = ' '
	}
	return arena.Keep(full)
}
