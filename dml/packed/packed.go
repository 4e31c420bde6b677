// Package packed stores the needed columns of a batch as one string of bytes
// per record, and brings them back exactly: NULLs, spellings and all. Sorts,
// joins, lookups, spill files and checkpoints all hold records this way.
//
// A row is a head of fixed size, with a slot for each column, followed by the
// tails of the columns that have one, in the same order:
//
//	text            length<<2 | mark (4 bytes); the text is the tail
//	number, date    tag (1), value (8); the tag is a scale, or says what the tail is
//	real            as a number, with its bits as the value
//	vector          as a number, with a tail of length-prefixed rows
//	record          mark (1), then its fields
//
// A spelling is a further text. Numbers are little-endian.
package packed

import (
	"encoding/binary"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
)

// Version changes when the layout of rows does. Files that outlast a run record it.
const Version = 1

const (
	textSlot  = 4
	valueSlot = 9
)

// Tags above the scales. Except for tagNull, the value is the length of a tail.
const (
	tagNull = 0x20 + iota
	tagInvalid
	tagWide
	tagVector
)

const wideSize = 1 + 8 + 8 + 2

var le = binary.LittleEndian

// Layout says which columns a row holds.
type Layout struct {
	Record *dml.Type
	Need   batch.Need
	slots  []slot
	head   int
}

// slot is a column's place in the head.
type slot struct {
	offset  int
	spelled bool
	fields  []slot
	elems   *Layout
}

// NewLayout returns the layout for what a need asks of a record.
func NewLayout(record *dml.Type, need batch.Need) *Layout {
	l := &Layout{Record: record, Need: need}
	for field, use := range need.Fields {
		if use != batch.Unused {
			l.slots = append(l.slots, l.place(record.Fields[field].Type, use == batch.Spelling))
		}
	}
	for range need.Runs {
		l.slots = append(l.slots, l.place(dml.AnyVoid, false))
	}
	if need.Partition {
		l.slots = append(l.slots, l.place(dml.Int64, false))
	}
	return l
}

func (l *Layout) place(t *dml.Type, spelled bool) slot {
	s := slot{offset: l.head}
	switch t.Kind {
	case dml.String, dml.Void:
		l.head += textSlot
	case dml.Record:
		l.head++
		for _, f := range t.Fields {
			s.fields = append(s.fields, l.place(f.Type, spelled))
		}
	case dml.Vector:
		l.head += valueSlot
		s.elems = &Layout{}
		s.elems.slots = []slot{s.elems.place(t.Elem, spelled)}
	default:
		l.head += valueSlot
		if s.spelled = spelled; spelled {
			l.head += textSlot
		}
	}
	return s
}

// RowSize returns the size of the first row in data, with the length before it.
func RowSize(data string) int { return 4 + int(uint32At(data, 0)) }

// SplitRows appends the rows in data, which Packer.Append wrote.
func SplitRows(rows []string, data string) []string {
	for len(data) > 0 {
		end := RowSize(data)
		rows, data = append(rows, data[4:end]), data[end:]
	}
	return rows
}

func uint32At(s string, at int) uint32 {
	s = s[at : at+4]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}
