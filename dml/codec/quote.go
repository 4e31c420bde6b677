package codec

import "strings"

// quoting holds the rules for quoted cells. A quote opens a cell only as its
// first byte; elsewhere in an unquoted cell it is text. Inside, a doubled or
// escaped quote is text and any other closes the cell.
type quoting struct {
	quote, escape byte
	separator     string
}

func (o *Options) quoting(separator string) quoting { return quoting{o.Quote, o.Escape, separator} }

// rowEnd returns the position after the first newline outside quotes at or
// after from, or 0 if there is none. Data starts with a row.
func (q quoting) rowEnd(data string, from int) int {
	at := strings.IndexByte(data[from:], '\n')
	if at < 0 {
		return 0
	}
	at += from
	// Nearly any closing quote settles whether we are inside a cell, so a short look back is enough.
	var inside, known bool
	for back := 64; !known; back *= 16 {
		start := max(0, at-back)
		inside, known = q.track(data, start, at, false, start == 0)
	}
	for inside {
		next := strings.IndexByte(data[at+1:], '\n')
		if next < 0 {
			return 0
		}
		inside, _ = q.track(data, at, at+1+next, true, true)
		at += 1 + next
	}
	return at + 1
}

// track follows the quotes in data[from:to]. An even run of quotes changes
// nothing. An odd run at the start of a cell opens it or, if it is inside
// another, closes that. After any other odd run we are outside, whatever came before.
func (q quoting) track(data string, from, to int, inside, known bool) (nowInside, nowKnown bool) {
	for from > 0 && data[from-1] == q.quote && data[from] == q.quote {
		from--
	}
	for {
		at := strings.IndexByte(data[from:to], q.quote)
		if at < 0 {
			return inside, known
		}
		at += from
		for from = at; from < to && data[from] == q.quote; {
			from++
		}
		before, run := data[:at], from-at
		if q.escape != 0 && (len(before)-len(strings.TrimRight(before, string(rune(q.escape)))))%2 == 1 {
			run--
		}
		switch {
		case run%2 == 0:
		case at == 0 || data[at-1] == '\n' || q.separator != "" && strings.HasSuffix(before, q.separator):
			inside = !inside
		default:
			inside, known = false, true
		}
	}
}

// closing returns the position of the quote that closes the cell that opens
// at a position, or -1. Escaped says whether the cell's text must be unescaped.
func (q quoting) closing(data string, open int) (at int, escaped bool) {
	for at = open + 1; at < len(data); at++ {
		switch c := data[at]; {
		case c == q.quote && (at+1 == len(data) || data[at+1] != q.quote):
			return at, escaped
		case c == q.quote || c == q.escape && c != 0:
			at, escaped = at+1, true
		}
	}
	return -1, escaped
}

// unescape appends the text between a cell's quotes. An escape before anything but itself or a quote is text.
func (q quoting) unescape(dst []byte, inner string) []byte {
	for at := 0; at < len(inner); at++ {
		c := inner[at]
		if at+1 < len(inner) && (c == q.quote || c == q.escape && c != 0 && (inner[at+1] == c || inner[at+1] == q.quote)) {
			at++
		}
		dst = append(dst, inner[at])
	}
	return dst
}

// appendQuoted appends a cell in quotes.
func (q quoting) appendQuoted(dst []byte, cell string) []byte {
	mark := q.quote
	if q.escape != 0 {
		mark = q.escape
	}
	dst = append(dst, q.quote)
	if q.escape == 0 && strings.IndexByte(cell, q.quote) < 0 {
		return append(append(dst, cell...), q.quote)
	}
	for i := range len(cell) {
		if cell[i] == q.quote || cell[i] == mark {
			dst = append(dst, mark)
		}
		dst = append(dst, cell[i])
	}
	return append(dst, q.quote)
}

// cells splits one row's content. It serves for headers, where speed does not matter.
func (q quoting) cells(row string) []string {
	var cells []string
	for more := true; more; {
		var cell, rest string
		if q.quote != 0 && row != "" && row[0] == q.quote {
			if end, _ := q.closing(row, 0); end >= 0 {
				cell, row = string(q.unescape(nil, row[1:end])), row[end+1:]
			}
		}
		if rest, more = row, false; q.separator != "" {
			rest, row, more = strings.Cut(row, q.separator)
		}
		cells = append(cells, cell+rest)
	}
	return cells
}
