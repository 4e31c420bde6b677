package datetime

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Part is what an element of a pattern stands for.
type Part uint8

// The parts.
const (
	Literal Part = iota
	Year
	Month
	Day
	DayOfYear
	DayOfWeek
	Hour
	Minute
	Second
	Fraction
	Meridiem
	Zone
	partCount
)

var partNames = [partCount]string{
	"", "year", "month", "day", "day of the year", "weekday", "hour", "minute", "second", "fraction of a second", "AM or PM", "zone",
}

// Element is one code of a pattern, or the literal text between two.
type Element struct {
	Part Part
	// Text is the code or the literal.
	Text string
	// Width is in bytes, or 0 if it varies.
	Width int
	// Numeric is set when the element is written in digits alone.
	Numeric bool
}

// codes lists a longer code before any that it starts with.
var codes = [...]Element{
	{Year, "YYYY", 4, true}, {Year, "YY", 2, true},
	{Month, "MMMM", 0, false}, {Month, "MMM", 3, false}, {Month, "MM", 2, true}, {Month, "ZM", 0, true},
	{DayOfYear, "DDD", 3, true}, {Day, "DD", 2, true}, {Day, "ZD", 0, true},
	{DayOfWeek, "WWWW", 0, false}, {DayOfWeek, "WWW", 3, false},
	{Hour, "HH24", 2, true}, {Hour, "HH12", 2, true}, {Hour, "HH", 2, true},
	{Minute, "MI", 2, true}, {Second, "SS", 2, true},
	{Meridiem, "AM", 2, false}, {Meridiem, "PM", 2, false},
	{Zone, "+ZONE", 5, false}, {Zone, "+ZO:NE", 6, false},
}

// foreignCodes come from other tools' patterns. Taken as literals they would be written out as they stand.
var foreignCodes = [...]struct{ text, instead string }{
	{"MONTH", "MMMM"}, {"MON", "MMM"}, {"yy", "YYYY"}, {"mm", "MM or MI"}, {"dd", "DD"}, {"hh", "HH24"}, {"ss", "SS"},
}

const maxFractionDigits = 9

// Pattern is a compiled date or datetime format.
type Pattern struct {
	text     string
	century  int
	elements []Element
	parts    [partCount]bool
	width    int
	// tick is the least fraction of a second that the pattern shows, in microseconds.
	tick int64
	// step is the microseconds between the values that the pattern shows, or 0 if they are not evenly spaced.
	step int64
}

// The patterns of computed values.
var (
	ISODate = mustCompile("YYYY-MM-DD")
	ISOTime = mustCompile("YYYY-MM-DD HH24:MI:SS.NNNNNN")
)

func mustCompile(text string) *Pattern {
	p, err := Compile(text, 0)
	if err != nil {
		panic(err)
	}
	return p
}

// Compile reads a pattern. The century, or 0 if none is given, is the first of
// the hundred years that YY can mean.
func Compile(text string, century int) (*Pattern, error) {
	p := &Pattern{text: text, century: century, tick: MicrosPerSecond}
	fixed := true
	for rest := text; rest != ""; {
		e, err := firstElement(rest)
		if err == nil {
			err = p.add(e)
		}
		if err != nil {
			return nil, fmt.Errorf("date pattern %q: %w", text, err)
		}
		rest = rest[len(e.Text):]
		p.width += e.Width
		fixed = fixed && e.Width != 0
	}
	if !fixed {
		p.width = 0
	}
	if err := p.check(); err != nil {
		return nil, fmt.Errorf("date pattern %q: %w", text, err)
	}
	p.step = p.findStep()
	return p, nil
}

func (p *Pattern) findStep() int64 {
	steps := [...]int64{MicrosPerDay, MicrosPerHour, MicrosPerMinute, MicrosPerSecond, p.tick}
	clock := p.parts[Hour : Fraction+1]
	shown := 0
	for shown < len(clock) && clock[shown] {
		shown++
	}
	if !p.HasWholeDate() || slices.Contains(clock[shown:], true) {
		return 0
	}
	return steps[shown]
}

func firstElement(text string) (Element, error) {
	for _, code := range codes {
		if strings.HasPrefix(text, code.Text) {
			return code, nil
		}
	}
	for _, code := range foreignCodes {
		if strings.HasPrefix(text, code.text) {
			return Element{}, fmt.Errorf("%s is not a code; write %s", code.text, code.instead)
		}
	}
	switch n := len(text) - len(strings.TrimLeft(text, "N")); {
	case n > maxFractionDigits:
		return Element{}, errors.New("a fraction of a second has at most 9 digits")
	case n > 0:
		return Element{Fraction, text[:n], n, true}, nil
	}
	return Element{Literal, text[:1], 1, false}, nil
}

func (p *Pattern) add(e Element) error {
	last := len(p.elements) - 1
	switch {
	case e.Part == Literal && last >= 0 && p.elements[last].Part == Literal:
		p.elements[last].Text += e.Text
		p.elements[last].Width++
		return nil
	case e.Text == "MM" && p.parts[Hour] && p.parts[Month]:
		return errors.New("the month appears twice; minutes are MI")
	case e.Part != Literal && p.parts[e.Part]:
		return fmt.Errorf("the %s appears twice", partNames[e.Part])
	case e.Text == "YY" && p.century == 0:
		return errors.New("YY needs a century, as in century=1950 for the years 1950 to 2049")
	case e.Part == Fraction:
		p.tick = fractionUnit[e.Width]
	}
	p.parts[e.Part] = true
	p.elements = append(p.elements, e)
	return nil
}

func (p *Pattern) check() error {
	switch {
	case len(p.elements) == 0 || len(p.elements) == 1 && p.parts[Literal]:
		return errors.New("it has no code such as YYYY, MM or DD")
	case p.century < 0 || p.century > 9900:
		return errors.New("the century must be a year from 1 to 9900")
	case p.parts[Meridiem] && strings.Contains(p.text, "HH24"):
		return errors.New("AM goes with HH, not HH24")
	case p.parts[Meridiem] && !p.parts[Hour]:
		return errors.New("AM needs an hour, HH")
	case !p.parts[Meridiem] && strings.Contains(p.text, "HH12"):
		return errors.New("HH12 needs AM")
	}
	return nil
}

// fractionUnit gives the microseconds that the last digit of a fraction stands for, by its width.
var fractionUnit = [maxFractionDigits + 1]int64{1e6, 1e5, 1e4, 1e3, 100, 10, 1, 1, 1, 1}

// String returns the pattern as it was written.
func (p *Pattern) String() string { return p.text }

// Century returns the century that Compile was given.
func (p *Pattern) Century() int { return p.century }

// Width returns the bytes that every date takes as UTF-8, or 0 if that varies.
func (p *Pattern) Width() int { return p.width }

// Elements lists the pattern's codes and literals. The list must not be changed.
func (p *Pattern) Elements() []Element { return p.elements }

// Has reports whether the pattern shows a part.
func (p *Pattern) Has(part Part) bool { return p.parts[part] }

// HasTime reports whether the pattern shows any part of the time of day.
func (p *Pattern) HasTime() bool {
	return p.parts[Hour] || p.parts[Minute] || p.parts[Second] || p.parts[Fraction]
}

// HasWholeDate reports whether the pattern tells every day from every other.
func (p *Pattern) HasWholeDate() bool {
	return p.parts[Year] && (p.parts[DayOfYear] || p.parts[Month] && p.parts[Day])
}

// Range returns the first and last days that the pattern can show.
func (p *Pattern) Range() (first, last int64) {
	if p.century != 0 && !strings.Contains(p.text, "YYYY") && p.parts[Year] {
		return Days(p.century, 1, 1), Days(p.century+99, 12, 31)
	}
	return MinDay, MaxDay
}

// defaultYear serves a pattern with no year. It is a leap year where 29 February could be meant.
func (p *Pattern) defaultYear() int {
	if p.parts[DayOfYear] || p.parts[Month] && p.parts[Day] {
		return 1904
	}
	return 1900
}

// Truncate drops the parts that the pattern lacks, so that a value is the same
// in memory as it would be after writing and reading it.
func (p *Pattern) Truncate(micros int64) int64 {
	if p.step != 0 {
		return micros - int64(uint64(micros-MinMicros)%uint64(p.step))
	}
	days, clock := Split(micros)
	if !p.HasWholeDate() && !p.parts[DayOfWeek] {
		days = p.truncateDate(days)
	}
	micros = days * MicrosPerDay
	if p.parts[Hour] {
		micros += clock / MicrosPerHour * MicrosPerHour
	}
	if p.parts[Minute] {
		micros += clock / MicrosPerMinute % 60 * MicrosPerMinute
	}
	if p.parts[Second] {
		micros += clock / MicrosPerSecond % 60 * MicrosPerSecond
	}
	if p.parts[Fraction] {
		micros += clock % MicrosPerSecond / p.tick * p.tick
	}
	return micros
}

func (p *Pattern) truncateDate(days int64) int64 {
	y, m, d := Civil(days)
	if p.parts[DayOfYear] {
		return Days(p.defaultYear(), 1, 1) + days - Days(y, 1, 1)
	}
	if !p.parts[Year] {
		y = p.defaultYear()
	}
	if !p.parts[Month] {
		m = 1
	}
	if !p.parts[Day] {
		d = 1
	}
	return Days(y, m, d)
}
