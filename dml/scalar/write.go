package scalar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/decimal"
)

// Writer turns columns into the bytes of one field. Each worker needs its own.
type Writer struct {
	field
	name    string
	flagged bool
	plain   bool // see isPlainText
	stored  *storedShape
	date    *dateShape
	days    dayTexts

	// lent is the last source column's Strs, if Write returned that; own is then what it set aside.
	lent, own      []string
	computed, rest []int32
	ints           []int64
	room           []byte
}

// NewWriter returns a writer for a scalar field.
func NewWriter(f *dml.Field) *Writer {
	w := &Writer{field: newField(f), name: f.Name, flagged: f.Flagged}
	switch t := f.Type; {
	case w.digits != nil:
		w.stored, w.date = newStoredShape(w.digits), newDateShape(t, charset.ASCII)
	case isDate(t) && (!w.fixed || t.Extent.Fixed == t.Pattern.Width()):
		w.date = newDateShape(t, t.Charset)
	case isNumberType(t) && t.Storage != dml.Text:
		w.stored = newStoredShape(t)
	case isNumberType(t):
		w.plain = isPlainText(t)
	}
	return w
}

// Write returns the bytes to store for each selected row of src: padded if the
// field is fixed, with no delimiter or prefix. It reuses the room of cells, but
// may return src.Strs itself, so the result must not be changed. Rows that
// cannot be written are appended to failures in order.
func (w *Writer) Write(cells []string, src *batch.Column, sel []int32, arena *batch.Arena, failures []batch.Failure) ([]string, []batch.Failure) {
	if sameArray(cells, w.lent) || sameArray(cells, src.Strs) {
		cells = w.own
	}
	if w.isStoredAlready(src, sel) {
		w.lent, w.own = src.Strs, cells
		return src.Strs, failures
	}
	w.lent = nil
	cells = batch.Sized(cells, max(src.Rows(), len(src.Strs), len(src.Ints), len(src.Reals)))
	w.rest = batch.Sized(w.rest, len(sel))
	out := output{cells: cells, arena: arena, failures: failures, w: w}
	rows := w.takeKnown(&out, src, sel)
	switch t := w.t; {
	case len(rows) == 0:
	case src.IsText():
		w.writeText(&out, src.Strs, rows)
	case t.Kind == dml.Real:
		w.writeReals(&out, src.Reals, rows)
	case isDate(t):
		w.writeDates(&out, src.Ints, rows)
	default:
		w.writeNumbers(&out, src, rows)
	}
	slices.SortFunc(out.failures[len(failures):], func(a, b batch.Failure) int { return cmp.Compare(a.Row, b.Row) })
	return cells, out.failures
}

// output collects the results of one Write.
type output struct {
	w        *Writer
	cells    []string
	arena    *batch.Arena
	failures []batch.Failure
}

// room returns a place to append one value, for keep.
func (o *output) room(size int) []byte { return o.arena.Room(max(size, o.w.t.Extent.Fixed)) }

func (o *output) fail(row int32, message string) {
	o.cells[row] = ""
	o.failures = append(o.failures, batch.Failure{Row: row, Field: o.w.name, Message: message})
}

func misfit(value string, t *dml.Type, cause error) string {
	return fmt.Sprintf("%s does not fit %v: %v", value, t, cause)
}

// isStoredAlready reports whether src.Strs holds just the bytes that every row is stored as.
func (w *Writer) isStoredAlready(src *batch.Column, sel []int32) bool {
	if src.Marked || !src.IsText() && !src.Spelled || w.t.Extent.Characters > 0 {
		return false
	}
	strs := src.Strs
	if set := w.t.Charset; w.t.Kind == dml.String && set != charset.UTF8 {
		if !set.ASCIIBased() || slices.ContainsFunc(sel, func(row int32) bool { return !isASCII(strs[row]) }) {
			return false
		}
	}
	switch width := w.t.Extent.Fixed; {
	case w.fixed:
		return !slices.ContainsFunc(sel, func(row int32) bool { return len(strs[row]) != width })
	case src.IsText():
		return true
	}
	return !slices.ContainsFunc(sel, func(row int32) bool { return strs[row] == "" })
}

var errNull = errors.New(`the value is NULL, and the field has no NULL marker such as = NULL("")`)

// takeKnown fills in NULLs, spellings and invalid values, and returns the rows left to compute.
func (w *Writer) takeKnown(out *output, src *batch.Column, sel []int32) []int32 {
	if !src.Marked && !src.Spelled {
		return sel
	}
	w.computed = batch.Sized(w.computed, len(sel))
	rows := w.computed[:0]
	null, nullErr := w.nullBytes()
	if src.Marked && nullErr == nil && !w.fixed {
		return takeMarked(out.cells, w.computed, src, sel, null)
	}
	for _, row := range sel {
		switch mark := src.Mark(row); {
		case mark == batch.Null && nullErr != nil:
			out.fail(row, nullErr.Error())
		case mark == batch.Null:
			out.cells[row] = null
		case mark == batch.Invalid && w.fixed && len(src.Strs[row]) != w.t.Extent.Fixed:
			out.fail(row, misfit("the invalid value "+quote(src.Strs[row]), w.t, errWidth))
		case mark == batch.Invalid,
			src.Spelled && !src.IsText() && src.Strs[row] != "" && (!w.fixed || len(src.Strs[row]) == w.t.Extent.Fixed):
			out.cells[row] = src.Strs[row]
		default:
			rows = append(rows, row)
		}
	}
	return rows
}

// takeMarked is takeKnown where no row can fail. It has no branch on the marks, which are hard to predict.
func takeMarked(cells []string, computed []int32, src *batch.Column, sel []int32, null string) []int32 {
	marks, strs, hasStrs, isText := src.Marks, src.Strs, src.Spelled || src.IsText(), bit(src.IsText())
	choices, count := [2]string{"", null}, 0
	for _, row := range sel {
		if hasStrs {
			choices[0] = strs[row]
		}
		mark := marks[row]
		cells[row], computed[count] = choices[bit(mark == batch.Null)&1], row
		count += int(bit(mark == batch.Present) & (isText | bit(choices[0] == "")))
	}
	return computed[:count]
}

// nullBytes returns the marker or, where a hidden flag says NULL, a filler.
func (w *Writer) nullBytes() (string, error) {
	if w.null == nil && w.flagged {
		filler := "\x00"
		if w.t.Storage == dml.Text && w.t.Kind != dml.Void {
			filler = w.blank
		}
		w.null = &marker{bytes: string(appendRepeated(nil, filler, w.t.Extent.Fixed))}
	}
	if w.null == nil {
		return "", errNull
	}
	return w.null.bytes, w.null.err
}

func (w *Writer) writeText(out *output, strs []string, rows []int32) {
	set, width := w.t.Charset, w.t.Extent.Fixed
	asItIs := set == charset.UTF8 || w.t.Kind == dml.Void
	if w.fixed && w.t.Kind == dml.String {
		rows = padCells(out.cells, strs, rows, w.rest, w.t, out.arena)
	}
	for _, row := range rows {
		text := strs[row]
		if (!w.fixed && w.t.Extent.Characters == 0 || w.fixed && len(text) == width) && (asItIs || set.ASCIIBased() && isASCII(text)) {
			out.cells[row] = text
			continue
		}
		var bytes []byte
		var err error
		if room := out.room(len(text) * set.Unit()); w.t.Kind == dml.Void {
			bytes, err = appendVoid(room, w.t, text)
		} else {
			bytes, err = w.appendText(room, text)
		}
		if err != nil {
			out.fail(row, misfit(quote(text), w.t, err))
			continue
		}
		out.cells[row] = out.arena.Keep(bytes)
	}
}

// appendVoid pads with zero bytes.
func appendVoid(dst []byte, t *dml.Type, bytes string) ([]byte, error) {
	if len(bytes) > t.Extent.Fixed {
		return dst, errTooLong
	}
	return appendRepeated(append(dst, bytes...), "\x00", t.Extent.Fixed-len(bytes)), nil
}

// usualSize is room enough for most numbers and dates. A longer one outgrows the arena, which is safe.
const usualSize = 48

func (w *Writer) writeReals(out *output, reals []float64, rows []int32) {
	for _, row := range rows {
		bytes, err := appendRealBytes(out.room(0), w.t, reals[row])
		if err != nil {
			out.fail(row, misfit(realText(reals[row]), w.t, err))
			continue
		}
		out.cells[row] = out.arena.Keep(bytes)
	}
}

func (w *Writer) writeDates(out *output, values []int64, rows []int32) {
	switch {
	case w.date != nil && w.digits == nil:
		if w.date.unit == 1 && w.date.firstYear == 0 {
			rows = w.days.lookUp(w.date, out.cells, values, rows, w.rest)
		}
		rows = w.date.write(out.cells, values, rows, w.rest, reserve(out.arena, len(rows)*w.date.width+dateBuffer))
	case w.date != nil && w.stored.canWrite() && w.digits.Digits <= mostStoredDigits:
		rows = w.writeStoredDates(out, values, rows)
	}
	for _, row := range rows {
		bytes, err := w.appendDate(out.room(usualSize), values[row])
		if err != nil {
			out.fail(row, misfit(dateText(w.t, values[row]), w.t, err))
			continue
		}
		out.cells[row] = out.arena.Keep(bytes)
	}
}

// digitsShape reads what a dateShape wrote for a stored date.
var digitsShape = textShape{zeros: '0' * eachByte, minus: 0x100, limits: overNine, headWeight: 1e8}

// writeStoredDates spells the dates, reads those as numbers, and stores the numbers.
func (w *Writer) writeStoredDates(out *output, values []int64, rows []int32) (rest []int32) {
	const noNumber = -1
	w.room, w.ints = batch.Sized(w.room, len(rows)*w.date.width+dateBuffer), batch.Sized(w.ints, len(out.cells))
	for _, row := range w.date.write(out.cells, values, rows, w.rest, w.room) {
		out.cells[row] = ""
	}
	for _, row := range readLong[yes](&digitsShape, w.ints, out.cells, rows, w.rest) {
		w.ints[row] = noNumber
	}
	style := numberStyle{safe: span{0, w.stored.safe.most}, factor: 1}
	return w.stored.write(style, out.cells, w.ints, rows, w.rest, reserve(out.arena, len(rows)*storedSlot))
}

// The most digits that the writing kernels take.
const (
	mostTextDigits   = 16
	mostStoredDigits = 15
)

// styleFor returns how the kernels would write a narrow column, if they can.
func (w *Writer) styleFor(srcScale int) (style numberStyle, ok bool) {
	t := w.t
	scale, declared := scaleOf(t)
	if !declared {
		scale = srcScale
	}
	if scale < srcScale || scale > decimal.MaxNarrowScale {
		return style, false
	}
	style = numberStyle{safe: safeUnits(t, scale), factor: decimal.Pow10[scale-srcScale], point: pointOf(t)[0]}
	digits := mostStoredDigits
	if t.Storage == dml.Text {
		if digits = mostTextDigits; !t.ImpliedPoint {
			style.places = scale
		}
		ok = style.places <= mostWordPlaces && len(pointOf(t)) == 1 && t.Thousands == "" && t.Sign != dml.SignTrailingSeparate
	} else {
		ok = w.stored.canWrite()
	}
	if t.Storage != dml.Binary {
		style.safe = span{max(style.safe.least, -nines(digits)), min(style.safe.most, nines(digits))}
	}
	ok = ok && style.safe.least <= style.safe.most
	style.safe = span{style.safe.least / style.factor, style.safe.most / style.factor}
	return style, ok
}

func (w *Writer) writeNumbers(out *output, src *batch.Column, rows []int32) {
	rest, isText := rows, w.t.Storage == dml.Text
	if style, ok := w.styleFor(src.Scale); ok && !src.Wide && w.t.Picture == "" {
		if _, declared := scaleOf(w.t); isText {
			rest = writeNumbers(style, !declared, out.cells, src.Ints, rows, w.rest, reserve(out.arena, len(rows)*numberSlot))
		} else {
			rest = w.stored.write(style, out.cells, src.Ints, rows, w.rest, reserve(out.arena, len(rows)*storedSlot))
		}
	}
	if w.plain && w.t.Picture == "" {
		rest = w.writeAnyLength(out, src, rest)
	}
	for _, row := range rest {
		switch d, err := fitNumber(w.t, src.Decimal(row)); {
		case err != nil:
			out.fail(row, misfit(src.Decimal(row).String(), w.t, err))
		case isText:
			out.cells[row] = out.arena.Keep(appendTextNumber(out.room(usualSize), w.t, d))
		default:
			out.cells[row] = out.arena.Keep(appendStored(out.room(usualSize), w.t, d))
		}
	}
	if isText && (w.fixed || w.t.Charset != charset.UTF8) {
		w.align(out, rows)
	}
}

// align pads and encodes numbers that were spelled in UTF-8. The empty cells are failures.
func (w *Writer) align(out *output, rows []int32) {
	if w.fixed {
		rows = padCells(out.cells, out.cells, rows, w.rest, w.t, out.arena)
	}
	for _, row := range rows {
		text := out.cells[row]
		if text == "" {
			continue
		}
		bytes, err := w.appendAligned(out.room(2*len(text)), text)
		if err != nil {
			out.fail(row, misfit(text, w.t, err))
			continue
		}
		out.cells[row] = out.arena.Keep(bytes)
	}
}
