package parquet

import (
	"fmt"
	"sync"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/adopt"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/decimal"
)

// openScale is the scale at which a decimal that declares none is stored.
const openScale = 9

const unixMicros = adopt.UnixDay * datetime.MicrosPerDay

// leaf says how a column's values are stored.
type leaf struct {
	physical format.Type
	// width is a value's size in bytes, or 0 if it varies. A boolean is unpacked to one.
	width int
	scale int
	// A date or time is a count of unit, and its zero is origin in Weir's count.
	unit   time.Duration
	origin int64
	uuid   bool
}

var (
	timeOfDay = sync.OnceValue(func() *datetime.Pattern { return mustCompile("HH24:MI:SS.NNNNNN") })
	instant   = sync.OnceValue(func() *datetime.Pattern { return mustCompile("YYYY-MM-DD HH24:MI:SS.NNNNNN+ZO:NE") })
)

func mustCompile(text string) *datetime.Pattern {
	p, err := datetime.Compile(text, 0)
	if err != nil {
		panic(err)
	}
	return p
}

func integer(bytes int, unsigned bool) *dml.Type {
	return &dml.Type{Kind: dml.Integer, Extent: dml.Extent{Fixed: bytes}, Storage: dml.Binary, Unsigned: unsigned, Charset: charset.UTF8}
}

func floating(bytes int) *dml.Type {
	return &dml.Type{Kind: dml.Real, Extent: dml.Extent{Fixed: bytes}, Storage: dml.Binary, Charset: charset.UTF8}
}

func datetimeOf(p *datetime.Pattern) *dml.Type {
	t := *dml.ISOTime
	t.Pattern = p
	return &t
}

// logicalType returns an element's annotation, in the newer of the two ways of giving one.
func logicalType(e element) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch c := e.ConvertedType.V; c {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return &format.StringType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{Unit: millis, IsAdjustedToUTC: true}
	case deprecated.TimestampMicros:
		return &format.TimestampType{Unit: micros, IsAdjustedToUTC: true}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{BitWidth: 8 << (c - deprecated.Uint8)}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &format.IntType{BitWidth: 8 << (c - deprecated.Int8), IsSigned: true}
	}
	return nil
}

// readLeaf returns how a column is stored and the type of its values. An annotation that Weir does not know leaves the bare type.
func readLeaf(e element) (l leaf, t *dml.Type, err error) {
	switch l.physical = e.Type.V; l.physical {
	case format.Boolean:
		l.width, t = 1, integer(1, false)
	case format.Int32:
		l.width, t = 4, integer(4, false)
	case format.Int64:
		l.width, t = 8, dml.Int64
	case format.Int96:
		l.width, t = 12, dml.ISOTime
	case format.Float:
		l.width, t = 4, floating(4)
	case format.Double:
		l.width, t = 8, dml.Real64
	case format.ByteArray:
		t = dml.AnyVoid
	case format.FixedLenByteArray:
		if l.width = int(e.TypeLength.V); l.width < 1 || l.width > dml.MaxRecordSize {
			return l, nil, damaged("its values are said to take %d bytes", l.width)
		}
		t = &dml.Type{Kind: dml.Void, Extent: dml.Extent{Fixed: l.width}, Charset: charset.UTF8}
	default:
		return l, nil, fmt.Errorf("its physical type, %d, is not known", l.physical)
	}
	isInt, isBytes, suits := l.physical == format.Int32 || l.physical == format.Int64, t.Kind == dml.Void, true
	logical := logicalType(e)
	switch a := logical.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		t, suits = dml.AnyString, isBytes
	case *format.UUIDType:
		t, l.uuid, suits = dml.AnyString, true, isBytes && l.width == 16
	case *format.Float16Type:
		t, suits = floating(4), isBytes && l.width == 2
	case *format.IntType:
		bytes := int(a.BitWidth) / 8
		t, suits = integer(bytes, !a.IsSigned), isInt && bytes > 0 && bytes <= l.width && bytes&(bytes-1) == 0
	case *format.DecimalType:
		if a.Precision > decimal.MaxDigits {
			return l, nil, fmt.Errorf("it is a decimal of %d digits, and the limit is %d", a.Precision, decimal.MaxDigits)
		}
		t, l.scale, suits = new(*dml.AnyDecimal), int(a.Scale), (isInt || isBytes) && a.Scale >= 0 && a.Scale <= a.Precision
		if a.Precision != decimal.MaxDigits || a.Scale != openScale {
			t.Scale, t.HasScale = l.scale, true
		}
	case *format.DateType:
		t, l.origin, suits = dml.ISODate, adopt.UnixDay, l.physical == format.Int32
	case *format.TimeType:
		if t, suits = datetimeOf(timeOfDay()), isInt && a.Unit.Value != nil; suits {
			l.unit = a.Unit.Value.Duration()
		}
	case *format.TimestampType:
		if t, l.origin, suits = dml.ISOTime, unixMicros, l.physical == format.Int64 && a.Unit.Value != nil; suits {
			l.unit = a.Unit.Value.Duration()
		}
		if a.IsAdjustedToUTC {
			t = datetimeOf(instant())
		}
	}
	if !suits {
		return l, nil, fmt.Errorf("%v stored as %v is not supported", logical, l.physical)
	}
	return l, t, nil
}
