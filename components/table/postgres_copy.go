package table

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// copier adds rows by COPY. The binary form spares the server its parsing, which is
// most of its work; a batch with any value that has no binary form here goes as text.
type copier struct {
	statement string
	columns   []column
	binary    bool
	pieces    []raw.Piece
	cells     [][]string // two for each column
	arena     batch.Arena
	present   []int32
	data      []byte
	ends      []int32
	sel       []int32
}

func (postgres) newInserter(table tableName, columns []column) inserter {
	return &copier{statement: fmt.Sprintf("COPY %s (%s) FROM STDIN", table.quoted(), quotedNames(columns)), columns: columns, cells: make([][]string, 2*len(columns))}
}

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
	binaryNull  = "\xff\xff\xff\xff"
	// The server counts from 2000-01-01.
	epochDays   = 36524
	epochMicros = epochDays * 86400e6
)

func (c *copier) encode(r *records, sel []int32) {
	c.arena.Reset()
	for i := range c.cells {
		c.cells[i] = batch.Sized(c.cells[i], r.batch.N)
	}
	c.pieces = append(c.pieces[:0], raw.Piece{Suffix: string(binary.BigEndian.AppendUint16(nil, uint16(len(c.columns))))})
	c.binary = true
	for i := 0; c.binary && i < len(c.columns); i++ {
		c.binary = c.encodeBinary(r, i, sel)
	}
	if !c.binary {
		c.encodeText(r, sel)
	}
	c.sel, c.ends = sel, batch.Sized(c.ends, r.batch.N)
}

func (c *copier) form() bulkForm {
	if c.binary {
		return bulkForm{c.statement + " (FORMAT binary)", copyHeader, copyTrailer}
	}
	return bulkForm{sql: c.statement}
}

func (c *copier) encoded() (bulkForm, []byte, []int32) {
	c.data = raw.Join(c.data[:0], c.pieces, c.sel, c.ends)
	return c.form(), c.data, c.ends
}

func (c *copier) steps(sel []int32) []step {
	c.data = raw.Join(c.data[:0], c.pieces, sel, nil)
	return c.form().step(c.data)
}

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (c *copier) encodeText(r *records, sel []int32) {
	r.spellAll()
	c.pieces = c.pieces[:0]
	for i, target := range c.columns {
		cells := c.cells[i]
		for _, row := range sel {
			switch v := r.value(i, row, target.class); v.Kind {
			case nullValue:
				cells[row] = `\N`
			case bytesValue:
				cells[row] = c.arena.Keep(hex.AppendEncode(append(c.arena.Room(3+2*len(v.Text)), `\\x`...), raw.Bytes(v.Text)))
			case textValue:
				cells[row] = copyEscapes.Replace(v.Text)
			default:
				cells[row] = v.Text
			}
		}
		c.pieces = append(c.pieces, raw.Piece{Cells: cells, Suffix: "\t"})
	}
	c.pieces[len(c.pieces)-1].Suffix = "\n"
}

// encodeBinary adds a column's pieces, each value after its length, or reports that it cannot.
func (c *copier) encodeBinary(r *records, i int, sel []int32) bool {
	src, target, cells, bodies := r.column(i), c.columns[i], c.cells[2*i], c.cells[2*i+1]
	c.pieces = append(c.pieces, raw.Piece{Cells: cells})
	present := sel
	if src.Marked {
		for _, row := range sel {
			cells[row], bodies[row] = binaryNull, ""
		}
		c.present = src.Present(c.present[:0], sel)
		present = c.present
	}
	const longestNumeric = 32
	room, put := c.arena.Room(longestNumeric*len(present)), binary.BigEndian
	kind, id, narrow := src.Type.Kind, target.typeID, src.IsNumber() && !src.Wide
	switch {
	case kind == dml.String && (id == pgtype.TextOID || id == pgtype.VarcharOID || id == pgtype.BPCharOID), kind == dml.Void && id == pgtype.ByteaOID:
		texts := r.spell(i)
		for _, row := range present {
			room = put.AppendUint32(room, uint32(len(texts[row])))
			cells[row], bodies[row] = raw.String(room[len(room)-4:]), texts[row]
		}
		c.pieces = append(c.pieces, raw.Piece{Cells: bodies})
	case narrow && id == pgtype.NumericOID && src.Scale <= 16:
		for _, row := range present {
			from := len(room)
			room = appendNumeric(room, src.Ints[row], src.Scale, src.Type)
			cells[row] = raw.String(room[from:])
		}
	case kind == dml.Real && id == pgtype.Float8OID && src.Type.Extent.Fixed == 8:
		for _, row := range present {
			room = put.AppendUint64(put.AppendUint32(room, 8), math.Float64bits(src.Reals[row]))
			cells[row] = raw.String(room[len(room)-12:])
		}
	default:
		size, epoch := 0, int64(0)
		switch {
		case narrow && src.Scale == 0 && src.Type.Scale <= 0:
			size = map[uint32]int{pgtype.Int2OID: 2, pgtype.Int4OID: 4, pgtype.Int8OID: 8}[id]
		case kind == dml.Date && id == pgtype.DateOID:
			size, epoch = 4, epochDays
		case kind == dml.Datetime && target.class == timeClass:
			size, epoch = 8, epochMicros
		}
		if size == 0 {
			return false
		}
		spare := 64 - 8*size
		for _, row := range present {
			v := src.Ints[row] - epoch
			if v<<spare>>spare != v {
				return false
			}
			from := len(room)
			room = put.AppendUint64(put.AppendUint32(room, uint32(size)), uint64(v<<spare))[:from+4+size]
			cells[row] = raw.String(room[from:])
		}
	}
	c.arena.Keep(room)
	return true
}

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16}

// appendNumeric appends a length, and then a NUMERIC: its digits in base 10,000, counted
// from the point, and the places that it shows, which are those of its text.
func appendNumeric(dst []byte, units int64, scale int, t *dml.Type) []byte {
	magnitude, sign := uint64(units), uint16(0)
	if units < 0 {
		magnitude, sign = -magnitude, 0x4000
	}
	shown := max(0, t.Scale)
	for scale > shown && magnitude%10 == 0 {
		magnitude, scale = magnitude/10, scale-1
	}
	var digits [10]uint16
	at, groups, whole := len(digits), (scale+3)/4, magnitude
	if scale > 0 {
		whole = magnitude / powersOfTen[scale]
		fraction := (magnitude - whole*powersOfTen[scale]) * powersOfTen[4*groups-scale]
		for range groups {
			at--
			digits[at], fraction = uint16(fraction%10000), fraction/10000
		}
	}
	for ; whole > 0; whole /= 10000 {
		at--
		digits[at] = uint16(whole % 10000)
	}
	count, put := len(digits)-at, binary.BigEndian
	dst = put.AppendUint32(dst, uint32(8+2*count))
	dst = put.AppendUint64(dst, uint64(count)<<48|uint64(uint16(count-groups-1))<<32|uint64(sign)<<16|uint64(max(shown, scale)))
	for _, digit := range digits[at:] {
		dst = put.AppendUint16(dst, digit)
	}
	return dst
}
