package raw

import "unicode/utf8"

// ValidUTF8 is utf8.ValidString, many times as fast on long text that is not ASCII.
func ValidUTF8(s string) bool {
	const behind, block = 3, 32
	if !Assembly || len(s) < behind+block {
		return utf8.ValidString(s)
	}
	// Each byte is judged with the three before it, so the two ends are judged between zeros.
	var first, last [behind + block]byte
	body := behind + (len(s)-behind)&^(block-1)
	copy(first[behind:], s)
	copy(last[:], s[body-behind:])
	return soundBlocks(String(first[:]), &pairFaults) && soundBlocks(s[:body], &pairFaults) && soundBlocks(String(last[:]), &pairFaults)
}

// pairFaults has a table for each of the three half-bytes that start a pair of bytes, and a bit
// for each kind of fault. A pair has the faults that all three show. The method is Keiser and Lemire's.
var pairFaults = func() (tables [3][16]byte) {
	// Sets of half-bytes, a bit for each.
	const every, ascii, continuation, lead = 0xFFFF, 0x00FF, 0x0F00, 0xF000
	for fault, sets := range [8][3]uint16{
		{lead, every, ascii | lead},         // cut short
		{ascii, every, continuation},        // no lead
		{1 << 0xC, 0x0003, continuation},    // C0, C1: overlong
		{1 << 0xE, 1 << 0x0, 0x0300},        // E0 80 to E0 9F: overlong
		{1 << 0xE, 1 << 0xD, 0x0C00},        // ED A0 to ED BF: a surrogate
		{1 << 0xF, 0xFFF0, 0x0E00},          // F4 90 and up: too large
		{1 << 0xF, 0xFFE1, 0x0100},          // F0 8x: overlong; F5 8x and up: too large
		{continuation, every, continuation}, // due just where a lead of three or four bytes calls for it
	} {
		for i, set := range sets {
			for half := range tables[i] {
				tables[i][half] |= byte(set>>half&1) << fault
			}
		}
	}
	return tables
}()
