package datetime

import "fmt"

// Check reports whether the pattern can show a day.
func (p *Pattern) Check(days int64) error {
	switch first, last := p.Range(); {
	case days < MinDay || days > MaxDay:
		return ErrRange
	case days < first || days > last:
		y, _, _ := Civil(days)
		return fmt.Errorf("the year %d is outside %d to %d, which YY covers", y, p.century, p.century+99)
	}
	return nil
}

// Append appends a datetime, or a date times MicrosPerDay. Its zone is always UTC.
func (p *Pattern) Append(dst []byte, micros int64) ([]byte, error) {
	days, clock := Split(micros)
	if err := p.Check(days); err != nil {
		return dst, err
	}
	v := parts{
		Hour:     int(clock / MicrosPerHour),
		Minute:   int(clock / MicrosPerMinute % 60),
		Second:   int(clock / MicrosPerSecond % 60),
		Fraction: int(clock % MicrosPerSecond / p.tick),
	}
	v[Year], v[Month], v[Day] = Civil(days)
	v[DayOfYear], v[DayOfWeek] = int(days-Days(v[Year], 1, 0)), Weekday(days)
	if p.parts[Meridiem] {
		v[Meridiem], v[Hour] = v[Hour]/12, (v[Hour]+11)%12+1
	}
	for _, e := range p.elements {
		dst = appendElement(dst, e, v[e.Part])
	}
	return dst, nil
}

func appendElement(dst []byte, e Element, value int) []byte {
	switch {
	case e.Part == Literal:
		return append(dst, e.Text...)
	case e.Text == "+ZONE":
		return append(dst, "+0000"...)
	case e.Part == Zone:
		return append(dst, "+00:00"...)
	case e.Part == Fraction && e.Width > 6:
		return appendDigits(appendDigits(dst, value, 6), 0, e.Width-6)
	case e.Numeric && e.Width == 0:
		return appendDigits(dst, value, 1+min(1, value/10))
	case e.Numeric:
		return appendDigits(dst, value, e.Width)
	}
	words, first := names(e.Part)
	word := words[value-first]
	if e.Width != 0 {
		word = word[:e.Width]
	}
	return append(dst, word...)
}

// appendDigits appends the last digits of a value.
func appendDigits(dst []byte, value, width int) []byte {
	dst = append(dst, "000000"[:width]...)
	for i := range width {
		dst[len(dst)-1-i] += byte(value % 10)
		value /= 10
	}
	return dst
}
