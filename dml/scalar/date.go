package scalar

import (
	"errors"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
)

var errDateDigits = errors.New("its digits do not match the pattern")

// MicrosPerUnit converts a column's dates or datetimes to microseconds.
func MicrosPerUnit(t *dml.Type) int64 {
	if t.Kind == dml.Date {
		return datetime.MicrosPerDay
	}
	return 1
}

// fromMicros returns a datetime in a column's unit.
func fromMicros(t *dml.Type, micros int64) int64 {
	if t.Kind == dml.Date {
		micros, _ = datetime.Split(micros)
	}
	return micros
}

// parseTextDate is the general routine for a date in characters, given as UTF-8.
func (f *field) parseTextDate(text string) (int64, error) {
	pattern := f.t.Pattern
	if text != "" && strings.Trim(pattern.String(), " ") == pattern.String() {
		text = strings.Trim(text, " ")
	}
	if text == "" {
		return 0, errBlank
	}
	micros, err := pattern.Parse(text, !f.fixed)
	return fromMicros(f.t, micros), err
}

// parseDateDigits reads a date that was stored as a number.
func (f *field) parseDateDigits(d decimal.Decimal) (int64, error) {
	width := f.digits.Digits
	if d.Sign() < 0 || d.IntegerDigits() > width {
		return 0, errDateDigits
	}
	var room [32]byte
	digits := d.Append(appendRepeated(room[:0], "0", width-max(1, d.IntegerDigits())))
	micros, err := f.t.Pattern.Parse(raw.String(digits), false)
	return fromMicros(f.t, micros), err
}

// checkDate reports whether a type's pattern can show a value from one of its columns.
func checkDate(t *dml.Type, value int64) error {
	if t.Kind == dml.Datetime {
		value, _ = datetime.Split(value)
	}
	return t.Pattern.Check(value)
}

// appendDate is the general routine that writes a date, in any storage.
func (f *field) appendDate(dst []byte, value int64) ([]byte, error) {
	if err := checkDate(f.t, value); err != nil {
		return dst, err
	}
	var room [64]byte
	text, err := f.t.Pattern.Append(room[:0], value*MicrosPerUnit(f.t))
	if err != nil {
		return dst, err
	}
	if f.digits == nil {
		return f.appendText(dst, raw.String(text))
	}
	d, err := decimal.ParseExact(raw.String(text))
	if err == nil {
		err = checkStored(f.digits, d)
	}
	if err != nil {
		return dst, err
	}
	return appendStored(dst, f.digits, d), nil
}

// dateText shows a value in a message.
func dateText(t *dml.Type, value int64) string {
	if t.Kind == dml.Datetime {
		value, _ = datetime.Split(value)
	}
	if datetime.ISODate.Check(value) != nil {
		return "the date"
	}
	text, _ := datetime.ISODate.Append(nil, value*datetime.MicrosPerDay)
	return string(text)
}
