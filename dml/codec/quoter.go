package codec

import (
	"bytes"
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// quoter quotes the cells of a table that need it. Piece i holds field i.
type quoter struct {
	quoting
	table *table
	// special lists the bytes that call for quotes: the quote, the separator's first, and the line breaks.
	special [4]byte
	// expected is set if the last batch needed quotes, so that the next is not first tried without.
	// troubled says the same of each column.
	expected bool
	troubled []bool
	cells    [][]string
	column   []byte
	// forced marks the cells that need quotes whatever is in them.
	forced []cellAt
}

type cellAt struct {
	field int
	row   int32
}

func newQuoter(f *Format) *quoter {
	q := &quoter{quoting: f.quoting(f.table.columns.Separator), table: f.table, cells: make([][]string, len(f.table.fields))}
	q.special, q.troubled = [4]byte{q.quote, (q.separator + "\n")[0], '\n', '\r'}, make([]bool, len(q.cells))
	return q
}

// protect finds the cells that would be misread without quotes although their bytes are harmless:
// a string that is the same as the NULL marker, and one cell of a row that would be skipped as blank.
func (q *quoter) protect(w *writer, pieces []raw.Piece, b *batch.Batch, sel []int32) {
	q.forced = q.forced[:0]
	for i, field := range q.table.fields {
		if marker := field.field.Marker; marker != nil && field.t.Kind == dml.String {
			for _, row := range sel {
				if col := b.Fields[i]; col.Mark(row) == batch.Present && col.Strs[row] == marker.Text {
					q.forced = append(q.forced, cellAt{i, row})
				}
			}
		}
	}
	if q.table.csv && q.table.columns.count > 1 {
		for _, row := range sel {
			if pieces[0].Cells[row] == "" {
				q.protectBlank(w, pieces, b, row)
			}
		}
	}
	q.expected = q.expected || len(q.forced) > 0
}

func (q *quoter) protectBlank(w *writer, pieces []raw.Piece, b *batch.Batch, row int32) {
	choice := -1
	for i, field := range slices.Backward(q.table.fields) {
		if pieces[i].Cells[row] != "" {
			return
		}
		if field.t.Kind != dml.String || !b.Fields[i].IsNull(row) {
			choice = i
		}
	}
	if choice < 0 {
		w.fail(row, q.table.fields[0], "every field is NULL, so the row would be nothing but separators, which readers skip")
	} else {
		q.forced = append(q.forced, cellAt{choice, row})
	}
}

// apply replaces the pieces' cells with ones that are quoted where they must be.
func (q *quoter) apply(pieces []raw.Piece, sel []int32, arena *batch.Arena) {
	q.expected = false
	enclose := func(cell string) string { return arena.Keep(q.appendQuoted(arena.Room(2*len(cell)+2), cell)) }
	for i := range q.table.fields {
		plain := pieces[i].Cells
		if len(q.forced) == 0 && !q.troubled[i] && q.isClean(plain, sel) {
			continue
		}
		cells := batch.Sized(q.cells[i], len(plain))
		q.troubled[i] = false
		for _, row := range sel {
			if cells[row] = plain[row]; q.needsQuotes(plain[row]) {
				cells[row], q.troubled[i] = enclose(plain[row]), true
			}
		}
		q.cells[i], pieces[i].Cells, q.expected = cells, cells, q.expected || q.troubled[i]
	}
	for _, at := range q.forced {
		if cell := &q.cells[at.field][at.row]; *cell == "" || (*cell)[0] != q.quote {
			*cell = enclose(*cell)
		}
	}
}

// isClean reports whether no cell of a column needs quotes. One search of them all is faster than a search of each.
func (q *quoter) isClean(cells []string, sel []int32) bool {
	q.column = raw.Join(q.column[:0], []raw.Piece{{Cells: cells}}, sel, nil)
	return !slices.ContainsFunc(q.special[:], func(c byte) bool { return bytes.IndexByte(q.column, c) >= 0 })
}

func (q *quoter) needsQuotes(cell string) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	if len(cell) < 8 {
		return slices.ContainsFunc(raw.Bytes(cell), func(c byte) bool { return c == q.special[0] || c == q.special[1] || c == '\n' || c == '\r' })
	}
	var found uint64
	for at := 0; at < len(cell); at += 8 {
		word := raw.Word(cell, min(at, len(cell)-8))
		a, b, c, d := word^ones*uint64(q.special[0]), word^ones*uint64(q.special[1]), word^ones*'\n', word^ones*'\r'
		found |= (a-ones)&^a | (b-ones)&^b | (c-ones)&^c | (d-ones)&^d
	}
	return found&highs != 0
}
