package harness

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/dml/scalar"
)

// Table is records as people write them, with some of their fields. A cell is NULL,
// a JSON string, JSON for a subrecord or a vector, or else the value's own text.
type Table struct {
	Pos     diag.Pos
	Columns []string
	Rows    []Row
}

// Row is one record of a table.
type Row struct {
	Pos   diag.Pos
	Cells []string
}

const null = "NULL"

// Fields returns the number of the field for each column.
func (t *Table) Fields(record *dml.Type) ([]int, error) {
	var names []string
	for _, f := range record.Fields {
		names = append(names, f.Name)
	}
	fields := make([]int, len(t.Columns))
	for i, name := range t.Columns {
		if fields[i] = slices.Index(names, name); fields[i] < 0 {
			return nil, &diag.Diagnostic{Pos: t.Pos, Message: "the records have no field named " + name, Hint: diag.Suggest(name, names)}
		}
	}
	return fields, nil
}

// Standard returns the rows as a Capture would hold them, so that equal values have equal cells.
func (t *Table) Standard(record *dml.Type) ([][]string, error) {
	records, err := t.records(record, false)
	rows := make([][]string, len(records))
	for i, r := range records {
		rows[i] = cells(r, 0)
	}
	return rows, err
}

// records returns a column of one row for each record. With strict, NULL stands only where the format allows it.
func (t *Table) records(record *dml.Type, strict bool) ([]*batch.Column, error) {
	fields, err := t.Fields(record)
	if err != nil {
		return nil, err
	}
	var all []*batch.Column
	for _, row := range t.Rows {
		values, c := map[string]any{}, batch.NewColumn(record)
		for i, cell := range row.Cells {
			if values[t.Columns[i]], err = cellValue(cell, record.Fields[fields[i]].Type); err != nil {
				return nil, diag.Errorf(row.Pos, "%s: %v", t.Columns[i], err)
			}
		}
		c.Clear(1)
		if err := (filler{strict}).record(c, 0, values); err != nil {
			return nil, diag.Errorf(row.Pos, "%v", err)
		}
		all = append(all, c)
	}
	return all, nil
}

// cellValue returns nil, a string, or what JSON decodes to.
func cellValue(cell string, t *dml.Type) (value any, err error) {
	switch {
	case cell == null:
		return nil, nil
	case cell == "" || cell[0] != '"' && t.Kind != dml.Record && t.Kind != dml.Vector:
		return cell, nil
	case !json.Valid([]byte(cell)):
		return nil, fmt.Errorf("%s is not valid JSON, as a quoted string, a subrecord or a vector must be", cell)
	}
	decoder := json.NewDecoder(strings.NewReader(cell))
	decoder.UseNumber()
	return value, decoder.Decode(&value)
}

// filler writes values into columns.
type filler struct{ strict bool }

func (f filler) record(c *batch.Column, row int32, values map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.ContainsFunc(c.Type.Fields, func(field *dml.Field) bool { return field.Name == name }) {
			return fmt.Errorf("there is no field named %s", name)
		}
	}
	for i, field := range c.Type.Fields {
		value, given := values[field.Name]
		text, isText := value.(string)
		isMarker := isText && (field.Marker != nil && text == field.Marker.Text || text == "" && field.Nullable() && !c.Fields[i].IsText())
		var err error
		switch {
		case isMarker, value == nil && field.Nullable(), value == nil && given && !f.strict:
			c.Fields[i].SetNull(row)
		case !given && field.IsNewline():
			c.Fields[i].Strs[row] = "\n"
		case !given:
			err = f.blank(c.Fields[i], row)
		default:
			err = f.value(c.Fields[i], row, value)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", field.Name, err)
		}
	}
	return nil
}

// blank fills a field that was left out. Numbers and dates are zero already.
func (f filler) blank(c *batch.Column, row int32) error {
	switch t := c.Type; t.Kind {
	case dml.Record:
		return f.record(c, row, nil)
	case dml.Vector:
		elems := newElements(c, row, t.Extent.Fixed)
		for i := range t.Extent.Fixed {
			if err := f.blank(elems, int32(i)); err != nil {
				return err
			}
		}
	case dml.String:
		return setScalar(c, row, "")
	case dml.Void:
		return setScalar(c, row, strings.Repeat("00", t.Extent.Fixed))
	}
	return nil
}

func newElements(c *batch.Column, row int32, n int) *batch.Column {
	elems := batch.NewColumn(c.Type.Elem)
	elems.Clear(n)
	c.Vectors[row] = batch.Vector{Elems: elems, Len: int32(n)}
	return elems
}

func (f filler) value(c *batch.Column, row int32, value any) error {
	fields, isObject := value.(map[string]any)
	items, isList := value.([]any)
	switch t := c.Type; {
	case value == nil && f.strict:
		return errors.New("the format does not let it be NULL")
	case value == nil:
		c.SetNull(row)
		return nil
	case isObject && t.Kind == dml.Record:
		return f.record(c, row, fields)
	case t.Kind == dml.Record:
		return errors.New(`write a subrecord as {"field": value}`)
	case isList && t.Kind == dml.Vector:
		if t.Extent.IsFixed() && len(items) != t.Extent.Fixed {
			return fmt.Errorf("the vector has %d elements, not %d", t.Extent.Fixed, len(items))
		}
		elems := newElements(c, row, len(items))
		for i, item := range items {
			if err := f.value(elems, int32(i), item); err != nil {
				return fmt.Errorf("element %d: %w", i, err)
			}
		}
		return nil
	case t.Kind == dml.Vector:
		return errors.New("write a vector as [value, value]")
	case isObject || isList:
		return errors.New("it takes a single value")
	}
	return setScalar(c, row, fmt.Sprint(value))
}

// setScalar refuses a value that the field would not hold exactly.
func setScalar(c *batch.Column, row int32, text string) (err error) {
	written, fitted := batch.NewColumn(c.Type), batch.NewColumn(c.Type)
	if c.IsNumber() {
		written = batch.NewColumn(&dml.Type{Kind: dml.Decimal})
	}
	written.Clear(1)
	switch c.Type.Kind {
	case dml.String:
		written.Strs[0] = text
	case dml.Void:
		var bytes []byte
		bytes, err = hex.DecodeString(text)
		written.Strs[0] = string(bytes)
	case dml.Real:
		written.Reals[0], err = strconv.ParseFloat(text, 64)
	case dml.Date, dml.Datetime:
		if written.Ints[0], err = c.Type.Pattern.Parse(text, true); c.Type.Kind == dml.Date {
			written.Ints[0], _ = datetime.Split(written.Ints[0])
		}
	default:
		var d decimal.Decimal
		d, err = decimal.ParseExact(text)
		written.SetDecimal(0, d)
	}
	if err != nil {
		return fmt.Errorf("%q is not a valid %s: %v", text, c.Type, err)
	}
	if failures := scalar.Fit(fitted, written, 1, batch.All(1), false, &batch.Arena{}, nil); len(failures) > 0 {
		return errors.New(failures[0].Message)
	}
	if c.IsNumber() && fitted.Decimal(0).Cmp(written.Decimal(0)) != 0 {
		return fmt.Errorf("%s has more places than %s", text, c.Type)
	}
	c.Set(row, fitted, 0)
	return nil
}

func cells(record *batch.Column, row int32) []string {
	all := make([]string, len(record.Fields))
	for i, c := range record.Fields {
		all[i] = cell(c, record.Type.Fields[i], row)
	}
	return all
}

func cell(c *batch.Column, field *dml.Field, row int32) string {
	switch kind := c.Type.Kind; {
	case c.Mark(row) == batch.Null:
		return null
	case kind == dml.Record || kind == dml.Vector:
		return string(render.JSON(nil, c, row))
	}
	written := string(render.JSON(nil, c, row))
	var text string
	if json.Unmarshal([]byte(written), &text) != nil {
		return written // a number
	}
	if c.Type.Extent.IsFixed() || c.Type.Extent.Characters > 0 {
		text = strings.TrimRight(text, " ")
	}
	switch {
	case field.Marker != nil && text == field.Marker.Text:
		return null // as it would be read back
	case text == null || text != strings.TrimSpace(text) || strings.ContainsFunc(text, unicode.IsControl) ||
		strings.Contains(text, "|") || strings.IndexAny(text, `"[{`) == 0:
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(text) // a string, into memory
		return strings.TrimSuffix(quoted.String(), "\n")
	}
	return text
}
