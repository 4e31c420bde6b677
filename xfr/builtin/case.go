package builtin

import (
	"encoding/binary"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/xfr/ops"
	"github.com/weir/weir/xfr/vm"
)

// caseChange is a mapping to upper case, or to lower.
type caseChange struct {
	// first is the first of the 26 ASCII letters that change.
	first   uint64
	mapping func(rune) rune
	table   func() *caseTable
}

// caseTable holds, for each character of up to three bytes, the bits that the mapping flips.
type caseTable [1 << 16]uint16

func newCaseChange(first uint64, mapping func(rune) rune) *caseChange {
	return &caseChange{first, mapping, sync.OnceValue(func() *caseTable {
		table := new(caseTable)
		for _, r := range unicode.CaseRanges {
			for char := rune(r.Lo); char <= rune(r.Hi) && int(char) < len(table); char++ {
				table[char] = uint16(char ^ mapping(char))
			}
		}
		return table
	})}
}

// run copies the whole column and flips its ASCII letters eight bytes at a
// time. Rows with other characters are then mapped singly.
func (change *caseChange) run(c *vm.Call) {
	in, out := c.Args[0].Strs, c.Out.Strs
	buf := ops.Concatenate(out, [][]string{in}, c.Sel, ops.TotalBytes(c.Args[0], c.Sel), c.Arena)
	buf = append(buf, 0, 0, 0, 0, 0, 0, 0)
	atLeastFirst, pastLast := (0x80-change.first)*lowBits, (0x80-change.first-26)*lowBits
	var seen uint64
	for ; len(buf) >= 8; buf = buf[8:] {
		word := binary.LittleEndian.Uint64(buf)
		low := word &^ highBits
		letters := (low + atLeastFirst) &^ (low + pastLast) &^ word & highBits
		binary.LittleEndian.PutUint64(buf, word^letters>>2)
		seen |= word
	}
	if seen&highBits == 0 {
		return
	}
	table := change.table()
	for _, at := range c.Sel {
		if isASCII(in[at]) || table.mapInPlace(raw.Bytes(out[at])) {
			continue
		}
		// No character grows by more than half.
		mapped := c.Arena.Room(len(in[at]) + len(in[at])/2)
		for _, char := range in[at] {
			mapped = utf8.AppendRune(mapped, change.mapping(char))
		}
		out[at] = c.Arena.Keep(mapped)
	}
}

// mapInPlace maps the characters outside ASCII. It gives up at one that has four bytes, or whose size changes.
func (table *caseTable) mapInPlace(b []byte) bool {
	const twoBytes, threeBytes = 0x80, 0x800 // the first characters that take them
	for i := 0; i < len(b); i++ {
		switch lead := uint16(b[i]); {
		case lead < utf8.RuneSelf:
		case lead < 0xE0 && i+1 < len(b):
			char := lead&0x1F<<6 | uint16(b[i+1]&0x3F)
			if char ^= table[char]; char < twoBytes || char >= threeBytes {
				return false
			}
			b[i], b[i+1] = 0xC0|byte(char>>6), 0x80|byte(char&0x3F)
			i++
		case lead < 0xF0 && i+2 < len(b):
			char := lead<<12 | uint16(b[i+1]&0x3F)<<6 | uint16(b[i+2]&0x3F)
			if char ^= table[char]; char < threeBytes {
				return false
			}
			b[i], b[i+1], b[i+2] = 0xE0|byte(char>>12), 0x80|byte(char>>6&0x3F), 0x80|byte(char&0x3F)
			i += 2
		default:
			return false
		}
	}
	return true
}
