package scalar

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/raw"
)

// reserve takes n bytes from an arena for a kernel to fill.
func reserve(arena *batch.Arena, n int) []byte {
	room := arena.Room(n)[:n]
	arena.Keep(room)
	return room
}

// translate maps each byte of src through a table. Dst may be src.
func translate(dst []byte, src string, table *[256]byte) {
	dst = dst[:len(src)]
	for ; len(src) >= 8 && len(dst) >= 8; dst, src = dst[8:], src[8:] {
		dst[0], dst[1], dst[2], dst[3] = table[src[0]], table[src[1]], table[src[2]], table[src[3]]
		dst[4], dst[5], dst[6], dst[7] = table[src[4]], table[src[5]], table[src[6]], table[src[7]]
	}
	for i := range len(src) {
		dst[i] = table[src[i]]
	}
}

// translateCells decodes, in place, the cells of a single-byte set that hold only ASCII characters.
func translateCells(cells []string, sel, rest []int32, table *charset.Table, arena *batch.Arena) []int32 {
	total := 0
	for _, row := range sel {
		total += len(cells[row])
	}
	room, at := reserve(arena, total+raw.Slack), 0
	for _, row := range sel {
		at = raw.Put(room, at, cells[row])
	}
	translate(room, raw.String(room[:total]), &table.ToASCII)
	texts, passed := raw.String(room[:total]), 0
	allASCII := isASCII(texts)
	for _, row := range sel {
		text := texts[:len(cells[row])]
		if texts = texts[len(text):]; allASCII || isASCII(text) {
			cells[row] = text
		} else {
			rest[passed] = row
			passed++
		}
	}
	return rest[:passed]
}

// padStrings pads with blanks the strings that take the same bytes in a fixed
// type as in UTF-8, and that fit it. It returns the other rows.
func padStrings(dst, src []string, sel []int32, t *dml.Type, arena *batch.Arena) (rest []int32) {
	width, isUTF8 := t.Extent.Fixed, t.Charset == charset.UTF8
	var room []byte
	for i, row := range sel {
		switch text := src[row]; {
		case len(text) > width || !isUTF8 && !isASCII(text):
			rest = append(rest, row)
		case len(text) == width:
			dst[row] = text
		default:
			if room == nil {
				room = appendRepeated(reserve(arena, (len(sel)-i)*width)[:0], " ", (len(sel)-i)*width)
			}
			copy(room, text)
			dst[row], room = raw.String(room[:width]), room[width:]
		}
	}
	return rest
}

// padCells stores texts in a fixed type: strings to the left, and numbers to the
// right. It takes those that have a byte for each character, and no empty number.
func padCells(cells, texts []string, sel, rest []int32, t *dml.Type, arena *batch.Arena) []int32 {
	if t.Charset.Unit() != 1 {
		return sel
	}
	width, isUTF8, isNumber, pad := t.Extent.Fixed, t.Charset == charset.UTF8, t.Kind != dml.String, " "
	if t.ZeroFill {
		pad = "0"
	}
	all := appendRepeated(reserve(arena, len(sel)*width)[:0], pad, len(sel)*width)
	room, passed := all, 0
	for _, row := range sel {
		text := texts[row]
		if len(text) > width || isNumber && text == "" || !isUTF8 && !isASCII(text) {
			rest[passed] = row
			passed++
			continue
		}
		if !isNumber {
			copy(room, text)
		} else if at := width - len(text); t.ZeroFill && text[0] == '-' {
			room[0] = '-'
			copy(room[at+1:], text[1:])
		} else {
			copy(room[at:], text)
		}
		cells[row], room = raw.String(room[:width]), room[width:]
	}
	if t.Charset.IsEBCDIC() {
		translate(all, raw.String(all), &t.Charset.Table().FromASCII)
	}
	return rest[:passed]
}
