package codec

import (
	"fmt"
	"unicode/utf8"
)

// characterBytes returns the size of the first so many characters of some UTF-8, or -1 if it has fewer.
// A byte that is no character counts as one, and fails its field later.
func characterBytes(text string, characters int) (size int) {
	for range characters {
		if !utf8.FullRuneInString(text[size:]) {
			return -1
		}
		_, n := utf8.DecodeRuneInString(text[size:])
		size += n
	}
	return size
}

// takeCharacters is take for a string whose width counts characters.
func (r *reader) takeCharacters(n *node, cells, cursor []string, sel []int32) {
	for _, row := range sel {
		if rest, size := cursor[row], characterBytes(cursor[row], n.t.Extent.Characters); size >= 0 {
			cells[row], cursor[row] = rest[:size], rest[size:]
		} else {
			r.fail(row, n, fmt.Sprintf("the record is too short: %d characters are needed, and what is left is %s", n.t.Extent.Characters, excerpt(n, rest)))
		}
	}
}
