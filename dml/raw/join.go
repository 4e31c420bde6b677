package raw

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// Piece is one column of the rows that Join assembles. Cells may be nil.
type Piece struct {
	Cells  []string
	Suffix string
}

// flatPiece is a Piece as the assembly routine reads it.
type flatPiece struct {
	cells     *string
	suffix    uint64
	suffixLen int
}

// joinSlack is how far the assembly routine may write past a cell and its suffix.
const joinSlack = 128

// Join appends, for each selected row, every piece's cell and suffix. If ends
// is not nil, ends[row] gets the length of dst after that row.
func Join(dst []byte, pieces []Piece, sel []int32, ends []int32) []byte {
	if !Assembly || len(sel) < 8 || len(pieces) == 0 {
		return joinInGo(dst, pieces, sel, ends)
	}
	// The assembly routine checks no index, so the highest is checked here.
	var highest uint32
	for _, row := range sel {
		highest = max(highest, uint32(row))
	}
	if ends != nil {
		_ = ends[highest]
	}
	var room [32]flatPiece
	flat := room[:0]
	for _, p := range pieces {
		if p.Cells != nil {
			_ = p.Cells[highest]
		}
		cells, suffix := unsafe.SliceData(p.Cells), p.Suffix
		for first := true; first || suffix != ""; first, cells = false, nil {
			var word [8]byte
			n := copy(word[:], suffix)
			flat, suffix = append(flat, flatPiece{cells, binary.LittleEndian.Uint64(word[:]), n}), suffix[n:]
		}
	}
	for len(sel) > 0 {
		dst = slices.Grow(dst, 2*joinSlack)
		rows, length := joinRows(unsafe.SliceData(dst), len(dst), cap(dst)-joinSlack, flat, sel, unsafe.SliceData(ends))
		dst, sel = dst[:length], sel[rows:]
		if len(sel) > 0 {
			dst = slices.Grow(joinInGo(dst, pieces, sel[:1], ends), len(dst))
			sel = sel[1:]
		}
	}
	return dst
}

func joinInGo(dst []byte, pieces []Piece, sel []int32, ends []int32) []byte {
	for _, row := range sel {
		for i := range pieces {
			if cells := pieces[i].Cells; cells != nil {
				dst = append(dst, cells[row]...)
			}
			dst = append(dst, pieces[i].Suffix...)
		}
		if ends != nil {
			ends[row] = int32(len(dst))
		}
	}
	return dst
}
