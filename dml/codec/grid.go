package codec

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/dml/scalar"
)

// grid is the index of a chunk of a table. Row r has count+1 edges from
// r*stride on: the position before its first byte, and that of the last byte
// of the separator or newline after each cell. When every line is sound, one
// row's last edge is the next one's first, and the scan's output is the grid.
type grid struct {
	*Columns
	table   *table
	quoting quoting
	data    string

	rows, stride int
	edges        []uint32
	// failures lists the rows of the wrong shape, which have only their first and last edges.
	failures []batch.Failure

	known             scalar.ReadOptions
	returns, hasQuote bool
	// By column, quoted says whether any cell is, and escaped lists the rows whose cell has escapes.
	quoted  []bool
	escaped [][]int32

	positions, quotes, mended []uint32
}

// beforeStart is the edge before a chunk's first byte. Adding one to it gives 0.
const beforeStart = ^uint32(0)

func (g *grid) index(c Chunk) {
	g.Columns, g.data, g.failures = c.Columns, c.Data, g.failures[:0]
	g.quoting.separator = g.Separator
	positions, lines, flags := g.scan()
	g.returns = flags&raw.HasReturn != 0
	g.known.KnownASCII = flags&raw.HasHighBit == 0
	g.known.KnownUTF8 = g.known.KnownASCII || raw.ValidUTF8(g.data) && utf8.ValidString(g.Separator)
	if quote := g.quoting.quote; quote == '"' {
		g.hasQuote = flags&raw.HasQuote != 0
	} else {
		g.hasQuote = quote != 0 && strings.IndexByte(g.data, quote) >= 0
	}
	g.edges, g.rows, g.stride = positions, lines, g.count
	if g.hasQuote || !g.isRegular() {
		g.mend(positions[1:])
	}
}

// scan lists beforeStart and then the ends of all separators and lines.
func (g *grid) scan() (positions []uint32, lines int, flags raw.ScanFlags) {
	data, sought := g.data, byte('\n')
	if g.Separator != "" {
		sought = g.Separator[len(g.Separator)-1]
	}
	g.positions = batch.Sized(g.positions, len(data)+raw.ScanSlack+2)
	found, lines, flags := raw.Scan(data, sought, '\n', g.positions[1:])
	positions = g.positions[:1+found]
	positions[0] = beforeStart
	if width := uint32(len(g.Separator)); width > 1 {
		kept := positions[:1]
		for _, at := range positions[1:] {
			if cell := data[kept[len(kept)-1]+1 : at+1]; data[at] == '\n' || strings.HasSuffix(cell, g.Separator) {
				kept = append(kept, at)
			}
		}
		positions = kept
	}
	if data[len(data)-1] != '\n' {
		positions, lines = append(positions, uint32(len(data))), lines+1
	}
	return positions, lines, flags
}

func (g *grid) endsLine(at uint32) bool { return int(at) == len(g.data) || g.data[at] == '\n' }

// isRegular reports whether every line is a row with a cell for each column.
func (g *grid) isRegular() bool {
	if len(g.edges) != 1+g.rows*g.count {
		return false
	}
	for at := 0; at < g.rows*g.count; at += g.count {
		end := g.edges[at+g.count]
		if !g.endsLine(end) || g.table.csv && g.isBlank(g.edges[at], end) || g.trailing && !g.hasBareTail(g.edges[at+g.count-1], end) {
			return false
		}
	}
	return true
}

func trimReturns(line string) string {
	for line != "" && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	return line
}

func (g *grid) isBlank(before, end uint32) bool {
	line := g.data[before+1 : end]
	if line != "" && line[0] > ' ' && (g.Separator == "" || line[0] != g.Separator[0]) {
		return false
	}
	return g.table.isBlank(trimReturns(line), g.Columns)
}

func (g *grid) hasBareTail(separator, end uint32) bool {
	return trimReturns(g.data[separator+1:end]) == ""
}

// mend builds the grid a line at a time.
func (g *grid) mend(positions []uint32) {
	g.rows, g.stride, g.edges = 0, g.count+1, g.mended[:0]
	var quotes []uint32
	if g.hasQuote {
		quotes = g.findQuotes()
	}
	for before := beforeStart; len(positions) > 0; {
		first := len(g.edges)
		g.edges = append(g.edges, before)
		var why string
		if g.hasQuote {
			positions, quotes, why = g.addQuotedRow(positions, quotes)
		} else {
			cells := 1
			for !g.endsLine(positions[cells-1]) {
				cells++
			}
			g.edges, positions = append(g.edges, positions[:cells]...), positions[cells:]
		}
		end := g.edges[len(g.edges)-1]
		switch {
		case g.isBlank(before, end):
			g.edges = g.edges[:first]
		case why != "" || len(g.edges)-first != g.stride || g.trailing:
			g.reshape(first, why)
			fallthrough
		default:
			g.rows++
		}
		before = end
	}
	g.mended = g.edges
}

// reshape gives the last row, which starts at an edge, as many edges as the others, and fails it if it must.
func (g *grid) reshape(first int, why string) {
	row := g.edges[first:]
	cells, end := len(row)-1, row[len(row)-1]
	beforeLast := row[len(row)-2]
	failure := batch.Failure{Row: int32(g.rows), Message: why}
	fields, want := cells, g.count
	if g.trailing {
		want--
		if cells > 1 && g.hasBareTail(beforeLast, end) {
			fields--
		}
	}
	switch {
	case why != "":
	case fields < want:
		failure.Field = g.firstMissing(fields)
		failure.Message = fmt.Sprintf("too few fields: the line has %d, not %d: %s", fields, want, g.excerpt(row[0], end))
	case fields > want && !g.absorbs:
		failure.Message = fmt.Sprintf("too many fields: the line has %d, not %d: %s", fields, want, g.excerpt(row[0], end))
	case g.trailing && fields == cells:
		failure.Message = fmt.Sprintf("the line does not end with %q: %s", g.Separator, g.excerpt(row[0], end))
	}
	g.edges = batch.Sized(g.edges, first+g.stride)
	g.edges[first+g.count] = end
	if failure.Message != "" {
		g.failures = append(g.failures, failure)
	} else if g.trailing {
		g.edges[first+g.count-1] = beforeLast
	}
}

func (g *grid) firstMissing(cells int) string {
	for i, column := range g.of {
		if column >= cells {
			return g.table.fields[i].path
		}
	}
	return ""
}

func (g *grid) excerpt(before, end uint32) string {
	const most = 80
	line := trimReturns(g.data[before+1 : end])
	if len(line) > most {
		return fmt.Sprintf("%q...", strings.ToValidUTF8(line[:most], ""))
	}
	return fmt.Sprintf("%q", line)
}

// noQuote ends the list of quotes. It is past any position.
const noQuote = ^uint32(0) - 2

// findQuotes lists the positions of the quotes and escapes.
func (g *grid) findQuotes() []uint32 {
	g.quoted, g.escaped = batch.Sized(g.quoted, g.count), batch.Sized(g.escaped, g.count)
	clear(g.quoted)
	for column := range g.escaped {
		g.escaped[column] = g.escaped[column][:0]
	}
	escape := g.quoting.escape
	if escape == 0 {
		escape = g.quoting.quote
	}
	g.quotes = batch.Sized(g.quotes, len(g.data)+raw.ScanSlack+3)
	found, _, _ := raw.Scan(g.data, g.quoting.quote, escape, g.quotes)
	return append(g.quotes[:found], noQuote, noQuote, noQuote)
}

// addQuotedRow adds the edges of a row, leaving out the separators and newlines
// inside quotes. It returns what is left of both lists, and any fault in the quoting.
func (g *grid) addQuotedRow(positions, quotes []uint32) (_, _ []uint32, why string) {
	data, quote, edges := g.data, g.quoting.quote, g.edges
	width := uint32(len(g.Separator))
	p, q := 0, 0
	for column, start := 0, edges[len(edges)-1]+1; ; column++ {
		for quotes[q] < start {
			q++
		}
		if quotes[q] == start && data[start] == quote {
			closing := quotes[q+1]
			if q += 2; closing == noQuote || quotes[q] == closing+1 || data[closing] != quote {
				if closing = g.closeEscaped(start, column); closing == noQuote {
					g.edges = append(edges, positions[len(positions)-1])
					return nil, nil, fmt.Sprintf("the quote that opens field %d is never closed: %s", column+1, g.excerpt(start-1, uint32(len(data))))
				}
			}
			if column < len(g.quoted) {
				g.quoted[column] = true
			}
			for positions[p] < closing {
				p++
			}
			if end := positions[p]; (end != closing+width || width > 1) && why == "" && !g.endsAtQuote(closing, end) {
				why = fmt.Sprintf("text follows the quote that closes field %d: %s", column+1, g.excerpt(start-1, end))
			}
		}
		end := positions[p]
		edges, p = append(edges, end), p+1
		if int(end) == len(data) || data[end] == '\n' {
			g.edges = edges
			return positions[p:], quotes[q:], why
		}
		start = end + 1
	}
}

// closeEscaped finds the closing quote of a cell that may hold escapes.
func (g *grid) closeEscaped(start uint32, column int) uint32 {
	closing, escaped := g.quoting.closing(g.data, int(start))
	if closing < 0 {
		return noQuote
	}
	if escaped && column < len(g.escaped) {
		g.escaped[column] = append(g.escaped[column], int32(g.rows))
	}
	return uint32(closing)
}

func (g *grid) endsAtQuote(closing, end uint32) bool {
	if g.endsLine(end) {
		return g.hasBareTail(closing, end)
	}
	return end == closing+uint32(len(g.Separator))
}

// record returns where a row starts and ends, line end included.
func (g *grid) record(row int) Range {
	at := row * g.stride
	return Range{int32(g.edges[at] + 1), min(int32(g.edges[at+g.count]+1), int32(len(g.data)))}
}

// slice sets each selected cell to the bytes of the columns first to last, in the rows from a row on.
func (g *grid) slice(cells []string, from int, sel []int32, first, last int) {
	data, stride := g.data, g.stride
	starts := g.edges[from*stride+first:]
	ends := g.edges[from*stride+last+1:][:max(0, (len(cells)-1)*stride+1)]
	var trim uint32
	if last < g.count-1 {
		trim = uint32(len(g.Separator)) - 1
	}
	if len(sel) == len(cells) {
		raw.Cut(cells, data, starts, ends, stride, trim)
	} else {
		for _, row := range sel {
			at := int(row) * stride
			cells[row] = data[starts[at]+1 : ends[at]-trim]
		}
	}
	if g.returns && last == g.count-1 {
		for _, row := range sel {
			cells[row] = trimReturns(cells[row])
		}
	}
}

// unquote takes the quotes off a column's cells. It returns which had them, in quoted's room, or nil if none did.
func (g *grid) unquote(cells []string, from int, sel []int32, column int, quoted []bool, arena *batch.Arena) []bool {
	if !g.hasQuote || !g.quoted[column] {
		return nil
	}
	q := g.quoting
	clear(quoted)
	for _, row := range sel {
		if cell := cells[row]; cell != "" && cell[0] == q.quote {
			cells[row], quoted[row] = cell[1:len(cell)-1], true
		}
	}
	first, _ := slices.BinarySearch(g.escaped[column], int32(from))
	for _, row := range g.escaped[column][first:] {
		if row -= int32(from); int(row) >= len(cells) {
			break
		}
		if quoted[row] {
			cells[row] = arena.Keep(q.unescape(arena.Room(len(cells[row])), cells[row]))
		}
	}
	return quoted
}
