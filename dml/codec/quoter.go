package codec

import (
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// quoter quotes the cells of a table that need it. Piece i holds field i.
type quoter struct {
	quoting
	table *table
	// special marks the bytes that call for quotes.
	special [256]bool
	// expected is set if the last batch needed quotes, so that the next is not first tried without.
	expected bool
	cells    [][]string
	// forced marks the cells that need quotes whatever is in them.
	forced []cellAt
}

type cellAt struct {
	field int
	row   int32
}

func newQuoter(f *Format) *quoter {
	q := &quoter{quoting: f.quoting(f.table.columns.Separator), table: f.table, cells: make([][]string, len(f.table.fields))}
	q.special['\n'], q.special['\r'], q.special[q.quote] = true, true, true
	if q.separator != "" {
		q.special[q.separator[0]] = true
	}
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
		cells := batch.Sized(q.cells[i], len(plain))
		for _, row := range sel {
			if cells[row] = plain[row]; q.needsQuotes(plain[row]) {
				cells[row], q.expected = enclose(plain[row]), true
			}
		}
		q.cells[i], pieces[i].Cells = cells, cells
	}
	for _, at := range q.forced {
		if cell := &q.cells[at.field][at.row]; *cell == "" || (*cell)[0] != q.quote {
			*cell = enclose(*cell)
		}
	}
}

func (q *quoter) needsQuotes(cell string) bool {
	for i := range len(cell) {
		if q.special[cell[i]] {
			return true
		}
	}
	return false
}
