package datetime

import (
	"errors"
	"strings"
)

// The errors are fixed values, since cleansing jobs meet bad dates by the million.
var (
	// ErrRange is for a date outside the calendar.
	ErrRange = errors.New("the date is outside the years 1 to 9999")

	errShape    = errors.New("the text does not match the pattern")
	errMonth    = errors.New("there is no such month")
	errDay      = errors.New("there is no such day in that month")
	errYearDay  = errors.New("there is no such day in that year")
	errWeekday  = errors.New("the date does not fall on that weekday")
	errTime     = errors.New("there is no such time of day")
	errConflict = errors.New("the day of the year does not agree with the month and day")
)

var (
	monthNames = []string{
		"January", "February", "March", "April", "May", "June",
		"July", "August", "September", "October", "November", "December",
	}
	weekdayNames  = []string{"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"}
	meridiemNames = []string{"AM", "PM"}
)

// names returns the words for a part, and the value of the first.
func names(part Part) (words []string, first int) {
	switch part {
	case Month:
		return monthNames, 1
	case DayOfWeek:
		return weekdayNames, 0
	}
	return meridiemNames, 0
}

// parts holds a date taken apart. Fraction is in microseconds, and Zone in minutes east of UTC.
type parts [partCount]int

// Parse reads a date or datetime as microseconds, in UTC if it has a zone. When
// lenient, a number between separators may lack its leading zero, a fraction
// its trailing zeros, and a zone may be "Z". Digits past microseconds are dropped.
func (p *Pattern) Parse(text string, lenient bool) (micros int64, err error) {
	v := parts{Year: p.defaultYear(), Month: 1, Day: 1}
	for i, e := range p.elements {
		var n int
		switch {
		case e.Part == Literal:
			if strings.HasPrefix(text, e.Text) {
				n = e.Width
			}
		case e.Part == Zone:
			v[Zone], n = readZone(text, e, lenient)
		case e.Numeric:
			v[e.Part], n = p.readNumber(text, e, lenient && p.separated(i))
		default:
			v[e.Part], n = readName(text, e)
		}
		if n == 0 {
			return 0, errShape
		}
		text = text[n:]
	}
	if text != "" {
		return 0, errShape
	}
	return p.assemble(&v)
}

// separated reports whether an element has no digits next to it, and is not alone.
func (p *Pattern) separated(i int) bool {
	return len(p.elements) > 1 && (i == 0 || !p.elements[i-1].Numeric) && (i+1 == len(p.elements) || !p.elements[i+1].Numeric)
}

func readDigits(text string, most int) (value, n int) {
	for ; n < most && n < len(text) && text[n]-'0' <= 9; n++ {
		value = value*10 + int(text[n]-'0')
	}
	return value, n
}

// readNumber, like the other readers, returns a length of 0 if the text does not suit.
func (p *Pattern) readNumber(text string, e Element, mayBeShort bool) (value, n int) {
	if e.Width == 0 {
		return readDigits(text, 2)
	}
	value, n = readDigits(text, e.Width)
	if n < e.Width && (!mayBeShort || e.Part == Year) {
		return 0, 0
	}
	switch {
	case e.Part == Fraction:
		value, _ = readDigits(text, min(n, 6))
		value *= int(fractionUnit[n])
	case e.Part == Year && e.Width == 2:
		value = p.century + (value-p.century%100+100)%100
	}
	return value, n
}

func readName(text string, e Element) (value, n int) {
	words, first := names(e.Part)
	for i, word := range words {
		if e.Width != 0 {
			word = word[:e.Width]
		}
		if len(text) >= len(word) && strings.EqualFold(text[:len(word)], word) {
			return first + i, len(word)
		}
	}
	return 0, 0
}

func readZone(text string, e Element, lenient bool) (minutes, n int) {
	if lenient && strings.HasPrefix(text, "Z") {
		return 0, 1
	}
	if len(text) < e.Width || text[0] != '+' && text[0] != '-' || e.Width == len("+ZO:NE") && text[3] != ':' {
		return 0, 0
	}
	hours, hourDigits := readDigits(text[1:], 2)
	minutes, minuteDigits := readDigits(text[e.Width-2:], 2)
	if hourDigits+minuteDigits != 4 || hours > 23 || minutes > 59 {
		return 0, 0
	}
	if minutes += 60 * hours; text[0] == '-' {
		minutes = -minutes
	}
	return minutes, e.Width
}

func (p *Pattern) assemble(v *parts) (int64, error) {
	days, err := p.day(v)
	if err != nil {
		return 0, err
	}
	if p.parts[Meridiem] {
		if v[Hour] < 1 || v[Hour] > 12 {
			return 0, errTime
		}
		v[Hour] = v[Hour]%12 + 12*v[Meridiem]
	}
	if v[Hour] > 23 || v[Minute] > 59 || v[Second] > 59 {
		return 0, errTime
	}
	seconds := (v[Hour]*60+v[Minute]-v[Zone])*60 + v[Second]
	micros := days*MicrosPerDay + int64(seconds)*MicrosPerSecond + int64(v[Fraction])
	if micros < MinMicros || micros > MaxMicros {
		return 0, ErrRange
	}
	return micros, nil
}

func (p *Pattern) day(v *parts) (int64, error) {
	switch {
	case v[Year] < 1:
		return 0, ErrRange
	case v[Month] < 1 || v[Month] > 12:
		return 0, errMonth
	case v[Day] < 1 || v[Day] > DaysIn(v[Year], v[Month]):
		return 0, errDay
	}
	days := Days(v[Year], v[Month], v[Day])
	if p.parts[DayOfYear] {
		days = Days(v[Year], 1, v[DayOfYear])
		if v[DayOfYear] < 1 || days > Days(v[Year], 12, 31) {
			return 0, errYearDay
		}
		if _, m, d := Civil(days); p.parts[Month] && m != v[Month] || p.parts[Day] && d != v[Day] {
			return 0, errConflict
		}
	}
	if p.parts[DayOfWeek] && p.HasWholeDate() && Weekday(days) != v[DayOfWeek] {
		return 0, errWeekday
	}
	return days, nil
}
