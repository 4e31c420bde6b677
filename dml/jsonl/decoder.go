package jsonl

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/adopt"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/dml/raw"
)

// LineFormat is the DML by which package codec finds the lines.
const LineFormat = `record string("\n") line; end`

// Line returns the type of LineFormat.
var Line = sync.OnceValue(func() *dml.Type {
	t, err := dml.ParseFormat(LineFormat)
	if err != nil {
		panic(err)
	}
	return t
})

// state is what a line has for a field.
type state uint8

const (
	missing state = iota
	null
	given
)

// member gathers the values of one part of a format, and converts them a column at a time.
type member struct {
	t    *dml.Type
	path string
	// label is the name as a line usually has it, with its quotes and colon.
	label              string
	nullable, endsLine bool
	parts              []*member // a record's fields, or a vector's element
	// exact finds a field by its name, and plain by that but for case, spacing and punctuation.
	exact, plain map[string]int

	states  []state
	cells   []string
	vectors []batch.Vector
	present []int32
	scalar  *adopt.Scalar
	out     *batch.Column
}

func newMember(t *dml.Type, path string) *member {
	m := &member{t: t, path: path, out: &batch.Column{Type: t}}
	switch t.Kind {
	case dml.Vector:
		m.parts = []*member{newMember(t.Elem, path)}
	case dml.Record:
		m.exact, m.plain = map[string]int{}, map[string]int{}
		for i, f := range t.Fields {
			part := newMember(f.Type, strings.TrimPrefix(path+"."+f.Name, "."))
			part.label, part.nullable, part.endsLine = `"`+f.Name+`":`, f.Nullable() || t.Union, f.IsNewline()
			m.parts, m.exact[f.Name], m.plain[codec.PlainName(f.Name)] = append(m.parts, part), i, i
		}
	default:
		m.scalar = adopt.NewScalar(t)
	}
	return m
}

// resize keeps the first rows, and makes any new ones missing.
func (m *member) resize(n int) {
	old := min(len(m.states), n)
	m.states = batch.Sized(m.states, n)
	clear(m.states[old:])
	switch m.t.Kind {
	case dml.Record:
		for _, part := range m.parts {
			part.resize(n)
		}
	case dml.Vector:
		m.vectors = batch.Sized(m.vectors, n)
		if clear(m.vectors[old:]); n == 0 {
			m.parts[0].resize(0)
		}
	default:
		m.cells = batch.Sized(m.cells, n)
	}
}

// Decoder turns chunks of lines into batches. Each worker has its own.
type Decoder struct {
	*codec.Decoder
	scanner
	root *member
	// faultIn is the field that the scanner's fault is about, if any.
	faultIn string
	// loose remembers which field, or -1, a name that is not exact stands for.
	loose map[looseName]int
	out   batch.Batch
	sel   []int32
}

type looseName struct {
	record *member
	name   string
}

// NewDecoder returns a decoder of records. The format of the lines must be that of Line.
func NewDecoder(lines *codec.Format, record *dml.Type) *Decoder {
	return &Decoder{Decoder: lines.NewDecoder(batch.NeedAll(lines.Type, batch.Value)), root: newMember(record, ""), loose: map[looseName]int{}}
}

// Decode is as for codec.Decoder. A blank line has a row, but is neither selected nor a failure.
func (d *Decoder) Decode(first, n int) (*batch.Batch, []batch.Failure) {
	lines, unread := d.Decoder.Decode(first, n)
	var failures []batch.Failure
	for _, f := range unread {
		// A hint on declaring another character set does not apply.
		message, _, _ := strings.Cut(f.Message, "; ")
		failures = append(failures, batch.Failure{Row: f.Row, Message: message})
	}
	d.arena.Reset()
	d.root.resize(0)
	d.root.resize(n)
	for _, row := range lines.Sel {
		d.start(lines.Fields[0].Strs[row])
		if d.faultIn = ""; d.startsObject() {
			d.read(d.root, row)
			d.end()
		}
		if d.fault != "" {
			failures = append(failures, batch.Failure{Row: row, Field: d.faultIn, Message: d.fault})
		}
	}
	failures = append(failures, d.root.convert(&d.arena)...)
	slices.SortStableFunc(failures, func(a, b batch.Failure) int { return int(a.Row - b.Row) })
	failures = slices.CompactFunc(failures, func(a, b batch.Failure) bool { return a.Row == b.Row })
	d.sel = batch.Without(d.sel[:0], d.root.present, failures)
	d.out = batch.Batch{Column: d.root.out, N: n, Sel: d.sel}
	return &d.out, failures
}

func (d *Decoder) refuse(m *member, why string) {
	if d.fault == "" {
		d.faultIn = m.path
	}
	d.fail(why)
}

// read takes a value for a row of a member.
func (d *Decoder) read(m *member, row int32) {
	if m.states[row] != missing {
		d.refuse(m, "the object gives it twice")
		return
	}
	c, kind := d.peek(), m.t.Kind
	switch m.states[row] = given; {
	case c == '"' && m.scalar != nil:
		m.cells[row] = d.quoted()
	case c == 'n':
		m.states[row] = null
		d.value()
	case c == '{' && kind == dml.Record:
		d.readObject(m, row)
	case c == '[' && kind == dml.Vector:
		d.readArray(m, row)
	case kind == dml.Record:
		d.refuse(m, fmt.Sprintf("%.40s is not an object", d.value()))
	case kind == dml.Vector:
		d.refuse(m, fmt.Sprintf("%.40s is not an array", d.value()))
	default:
		if m.cells[row] = d.value(); c == 't' && m.out.IsNumber() {
			m.cells[row] = "1"
		} else if c == 'f' && m.out.IsNumber() {
			m.cells[row] = "0"
		}
	}
}

func (d *Decoder) readArray(m *member, row int32) {
	elem := m.parts[0]
	for more := d.enter(']'); more; more = d.more(']') {
		if m.vectors[row].Len == codec.MostElements {
			d.refuse(m, fmt.Sprintf("the array has more than %d elements, which is the limit", codec.MostElements))
			return
		}
		m.vectors[row].Len++
		elem.resize(len(elem.states) + 1)
		d.read(elem, int32(len(elem.states)-1))
	}
}

func (d *Decoder) readObject(m *member, row int32) {
	// A name that is not exact counts only if the exact one does not turn up, as "id" may beside "_id".
	type place struct{ field, at int }
	loose, next := make([]place, 0, 16), 0
	for more := d.enter('}'); more; more = d.more('}') {
		if d.peek(); next < len(m.parts) && strings.HasPrefix(d.line[d.at:], m.parts[next].label) {
			d.at += len(m.parts[next].label)
			d.read(m.parts[next], row)
			next++
			continue
		}
		name := d.key()
		if field, ok := m.exact[name]; ok {
			d.read(m.parts[field], row)
			next = field + 1
			continue
		}
		if field := d.looseField(m, name); field >= 0 {
			loose = append(loose, place{field, d.at})
		}
		d.value()
	}
	end := d.at
	for _, p := range slices.DeleteFunc(loose, func(p place) bool { return m.parts[p.field].states[row] != missing }) {
		if d.fault == "" {
			d.at = p.at
			d.read(m.parts[p.field], row)
		}
	}
	if d.fault == "" {
		d.at = end
	}
}

func (d *Decoder) looseField(m *member, name string) int {
	const mostRemembered, longestRemembered = 4096, 256
	field, ok := d.loose[looseName{m, name}]
	if !ok {
		if field, ok = m.plain[codec.PlainName(name)]; !ok {
			field = -1
		}
		if len(d.loose) < mostRemembered && len(name) <= longestRemembered {
			d.loose[looseName{m, strings.Clone(name)}] = field
		}
	}
	return field
}

// convert makes the member's column, and returns its failures in no order.
func (m *member) convert(arena *batch.Arena) (failures []batch.Failure) {
	n := len(m.states)
	m.present = m.present[:0]
	for row, s := range m.states {
		if s == given {
			m.present = append(m.present, int32(row))
		}
	}
	switch m.t.Kind {
	case dml.Record:
		failures = m.convertFields(arena)
	case dml.Vector:
		m.out.Reset(n)
		start := int32(0)
		for row, v := range m.vectors {
			m.out.Vectors[row], start = batch.Vector{Elems: m.parts[0].out, Start: start, Len: v.Len}, start+v.Len
		}
		failures = adopt.VectorFailures(m.out, m.present, m.path, m.parts[0].convert(arena))
	default:
		if m.t.Kind == dml.Void {
			failures = m.decodeHex(arena)
		}
		failures = m.scalar.FromText(m.out, m.cells, n, m.present, arena, failures)
		for i := range failures {
			failures[i].Field = m.path
		}
	}
	if len(m.present) < n {
		m.out.UseMarks()
		for row, s := range m.states {
			if s != given {
				m.out.Marks[row] = batch.Null
			}
		}
	}
	return failures
}

func (m *member) convertFields(arena *batch.Arena) (failures []batch.Failure) {
	m.out.Fields = m.out.Fields[:0]
	m.out.Reset(len(m.states))
	for _, part := range m.parts {
		for i := 0; part.endsLine && i < len(m.present); i++ {
			part.states[m.present[i]], part.cells[m.present[i]] = given, "\n"
		}
		failures, m.out.Fields = append(failures, part.convert(arena)...), append(m.out.Fields, part.out)
		for i := 0; !part.nullable && len(part.present) < len(m.present) && i < len(m.present); i++ {
			switch row := m.present[i]; part.states[row] {
			case missing:
				failures = append(failures, batch.Failure{Row: row, Field: part.path, Message: "the object has no such member; if it may be left out, declare the field with = NULL"})
			case null:
				failures = append(failures, batch.Failure{Row: row, Field: part.path, Message: adopt.NullRefused})
			}
		}
	}
	return failures
}

func (m *member) decodeHex(arena *batch.Arena) (failures []batch.Failure) {
	for _, row := range m.present {
		bytes, err := hex.AppendDecode(arena.Room(len(m.cells[row])), raw.Bytes(m.cells[row]))
		if err != nil {
			failures = append(failures, batch.Failure{Row: row, Message: fmt.Sprintf("%.40q is not bytes in hexadecimal", m.cells[row])})
		}
		m.cells[row] = arena.Keep(bytes)
	}
	return failures
}
