package parquet

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/adopt"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/decimal"
)

// Layout is how a format is stored as Parquet. Workers share it.
type Layout struct {
	compression Compression
	schema      []format.SchemaElement
	root        *slot
	columns     []*slot
}

// slot is a record, vector or scalar of a format.
type slot struct {
	t *dml.Type
	// path names the field, and names the steps to it in the schema.
	path  string
	names []string
	// overlays is set inside a union, where a member that does not suit the bytes is NULL.
	optional, overlays bool
	// levels are those of a value that is present.
	levels
	// parts holds a record's fields, with nil for one that only ends a line, or a vector's element.
	parts []*slot
	// first and end are the range of the columns below.
	first, end int

	leaf
	precision int
}

// NewLayout returns the layout of a record.
func NewLayout(t *dml.Type, compression Compression) (*Layout, error) {
	if t.Kind != dml.Record {
		return nil, errors.New("a file's format must be a record")
	}
	l := &Layout{compression: compression, root: &slot{t: t}}
	err := l.add(l.root, "schema")
	l.schema[0].RepetitionType.Reset()
	return l, err
}

// Columns returns the number of columns.
func (l *Layout) Columns() int { return len(l.columns) }

// File returns a file of this layout with no rows, to stand for one that is still to be written.
func (l *Layout) File() (f *File, err error) {
	f = &File{}
	f.root, f.leaves, err = readSchema(l.schema)
	return f, err
}

func (l *Layout) add(s *slot, name string) error {
	e := format.SchemaElement{Name: name, RepetitionType: thrift.New(format.Required)}
	if s.optional {
		e.RepetitionType.V = format.Optional
		s.def++
	}
	at := len(l.schema)
	l.schema, s.first = append(l.schema, e), len(l.columns)
	switch {
	case len(s.names) >= deepest:
		return fmt.Errorf("%s is nested too deep for Parquet", s.path)
	case s.t.Kind == dml.Vector:
		e.NumChildren, e.ConvertedType, e.LogicalType.Value = thrift.New[int32](1), thrift.New(deprecated.List), &format.ListType{}
		l.schema = append(l.schema, format.SchemaElement{Name: "list", RepetitionType: thrift.New(format.Repeated), NumChildren: e.NumChildren})
		s.parts = []*slot{{t: s.t.Elem, path: s.path, names: slices.Concat(s.names, []string{"list", "element"}),
			optional: true, overlays: s.overlays, levels: levels{s.def + 1, s.rep + 1}}}
		if err := l.add(s.parts[0], "element"); err != nil {
			return err
		}
	case s.t.Kind == dml.Record:
		s.parts = make([]*slot, len(s.t.Fields))
		for i, f := range s.t.Fields {
			if f.IsNewline() {
				continue
			}
			overlays := s.overlays || s.t.Union
			s.parts[i] = &slot{t: f.Type, path: strings.TrimPrefix(s.path+"."+f.Name, "."), names: slices.Concat(s.names, []string{f.Name}),
				optional: f.Nullable() || overlays, overlays: overlays, levels: s.levels}
			if err := l.add(s.parts[i], f.Name); err != nil {
				return err
			}
			e.NumChildren.Set(e.NumChildren.V + 1)
		}
		if !e.NumChildren.Valid {
			return errors.New("a record with no fields cannot be stored in Parquet")
		}
	default:
		s.describe(&e)
		l.columns = append(l.columns, s)
	}
	l.schema[at], s.end = e, len(l.columns)
	return nil
}

// describe chooses how a scalar is stored.
func (s *slot) describe(e *format.SchemaElement) {
	t, micros := s.t, format.TimeUnit{Value: &format.MicroSeconds{}}
	annotate := func(logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
		e.LogicalType.Value, e.ConvertedType = logical, thrift.New(converted)
	}
	s.physical, s.width = format.Int64, 8
	switch t.Kind {
	case dml.String:
		annotate(&format.StringType{}, deprecated.UTF8)
		fallthrough
	case dml.Void:
		s.physical, s.width = format.ByteArray, 0
	case dml.Real:
		if s.physical = format.Double; t.Storage == dml.Binary && t.Extent.Fixed == 4 {
			s.physical, s.width = format.Float, 4
		}
	case dml.Integer:
		smallest := deprecated.Int8
		if t.Unsigned {
			smallest = deprecated.Uint8
		}
		annotate(&format.IntType{BitWidth: int8(8 * t.Extent.Fixed), IsSigned: !t.Unsigned}, smallest+deprecated.ConvertedType(bits.TrailingZeros(uint(t.Extent.Fixed))))
		if t.Extent.Fixed <= 4 {
			s.physical, s.width = format.Int32, 4
		}
	case dml.Decimal:
		s.precision, s.scale = precisionOf(t)
		e.Precision, e.Scale = thrift.New(int32(s.precision)), thrift.New(int32(s.scale))
		annotate(&format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}, deprecated.Decimal)
		if s.precision <= 9 {
			s.physical, s.width = format.Int32, 4
		} else if s.precision > 18 {
			s.physical, s.width, e.TypeLength = format.FixedLenByteArray, 16, thrift.New[int32](16)
		}
	case dml.Date:
		annotate(&format.DateType{}, deprecated.Date)
		s.physical, s.width, s.origin = format.Int32, 4, adopt.UnixDay
	case dml.Datetime:
		// The older annotations mean UTC, so local times go without.
		switch p := t.Pattern; {
		case !p.Has(datetime.Year) && !p.Has(datetime.Month) && !p.Has(datetime.Day) && !p.Has(datetime.DayOfYear) && !p.Has(datetime.Zone):
			e.LogicalType.Value = &format.TimeType{Unit: micros}
		case p.Has(datetime.Zone):
			annotate(&format.TimestampType{Unit: micros, IsAdjustedToUTC: true}, deprecated.TimestampMicros)
			s.origin = unixMicros
		default:
			e.LogicalType.Value, s.origin = &format.TimestampType{Unit: micros}, unixMicros
		}
	}
	e.Type = thrift.New(s.physical)
}

// precisionOf returns the smallest DECIMAL that holds every value of a type.
func precisionOf(t *dml.Type) (precision, scale int) {
	switch precision, scale = decimal.MaxDigits, max(t.Scale, 0); {
	case t.Storage == dml.Text && !t.HasScale:
		return decimal.MaxDigits, openScale
	case t.Storage != dml.Text:
		precision = t.Digits
	case t.Extent.Fixed > 0 && !t.AllowExponent:
		// A field with a point of its own may be read without one.
		if precision = t.Extent.Fixed / t.Charset.Unit(); !t.ImpliedPoint {
			precision += scale
		}
	}
	return min(max(precision-min(t.Scale, 0), scale), decimal.MaxDigits), scale
}
