package scalar

import (
	"encoding/binary"
	"sync"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
)

const (
	// Words overlap by a byte, so that any two adjacent digits lie within one.
	dateWordStride = 7
	mostDateWords  = 4
	widestDate     = dateWordStride*(mostDateWords-1) + 8

	// A kernel works in a small buffer. Past the date it holds the values of
	// parts that a pattern lacks when reading, and takes their digits when writing.
	dateBuffer = 64
	zeroAt     = 8 * mostDateWords
	oneAt      = zeroAt + 2
)

// dateShape describes a pattern of fixed-width numbers and literals that has a year.
type dateShape struct {
	width    int
	template [zeroAt]byte // with zeros for digits
	words    [mostDateWords]dateWord
	count    int
	// text has each part's offset in the cell; pairs, in the pairs of digits that reading makes of the words.
	text, pairs dateOffsets

	zero           uint16 // two of the character
	firstYear      uint32
	yearBase       uint32 // added to a year of two digits
	fractionDigits int    // at most 6
	hasDayOfYear   bool
	// plain is set for a date of at most two words with no more than a year, month and day.
	plain bool
	unit  int64 // of the column, in a day
	safe  span
}

type dateWord struct {
	at                     int
	template, keep, limits uint64
}

type dateOffsets struct {
	century, year, month, day, hour, minute, second uint8
	dayOfYear                                       [2]uint8 // its first two digits, and its last two
	fraction                                        [3]uint8
}

// newDateShape returns nil if no kernel suits the type's pattern in a character set.
func newDateShape(t *dml.Type, set *charset.Set) *dateShape {
	p := t.Pattern
	if p.Width() == 0 || p.Width() > widestDate || set.Unit() != 1 || !isASCII(p.String()) || !p.Has(datetime.Year) ||
		t.Kind == dml.Date && p.HasTime() || p.Has(datetime.DayOfYear) && (p.Has(datetime.Month) || p.Has(datetime.Day)) {
		return nil
	}
	s := &dateShape{
		width: p.Width(), count: (max(p.Width(), 9)-2)/dateWordStride + 1,
		zero: uint16(glyph(set, '0')) * 0x0101, unit: datetime.MicrosPerDay / MicrosPerUnit(t),
		hasDayOfYear: p.Has(datetime.DayOfYear), safe: safeDates(t),
	}
	s.plain = s.count == 2 && !p.HasTime() && !s.hasDayOfYear
	var limits [zeroAt]byte
	at, elements := 0, p.Elements()
	for i, e := range elements {
		// An odd fraction's last pair takes in the next byte, which must then count as 0.
		oddBeforeDigits := e.Part == datetime.Fraction && e.Width%2 == 1 && i+1 < len(elements) && elements[i+1].Numeric
		if e.Part != datetime.Literal && !e.Numeric || oddBeforeDigits {
			return nil
		}
		for k := range e.Width {
			if s.template[at+k], limits[at+k] = glyph(set, '0'), 0x76; !e.Numeric {
				s.template[at+k], limits[at+k] = glyph(set, e.Text[k]), 0x7F
			}
		}
		at += e.Width
	}
	for k := range s.count {
		at := max(0, min(dateWordStride*k, s.width-8))
		s.words[k] = dateWord{
			at: at, template: binary.LittleEndian.Uint64(s.template[at:]), limits: binary.LittleEndian.Uint64(limits[at:]),
			keep: ^uint64(0) >> (8 * max(0, 8-s.width)),
		}
	}
	s.text = s.locate(p, func(at int) int { return at })
	s.pairs = s.locate(p, func(at int) int {
		k := min(at/dateWordStride, s.count-1)
		return 8*k + at - s.words[k].at
	})
	return s
}

func (s *dateShape) locate(p *datetime.Pattern, place func(at int) int) dateOffsets {
	o := dateOffsets{
		century: zeroAt, month: oneAt, day: oneAt, hour: zeroAt, minute: zeroAt, second: zeroAt,
		fraction: [3]uint8{zeroAt, zeroAt, zeroAt},
	}
	at := 0
	offset := func(skip int) uint8 { return uint8(place(at + skip)) }
	for _, e := range p.Elements() {
		switch e.Part {
		case datetime.Year:
			if o.year = offset(e.Width - 2); e.Width == 4 {
				o.century = offset(0)
			} else {
				s.firstYear = uint32(p.Century())
				s.yearBase = s.firstYear / 100 * 100
			}
		case datetime.Month:
			o.month = offset(0)
		case datetime.Day:
			o.day = offset(0)
		case datetime.DayOfYear:
			o.dayOfYear = [2]uint8{offset(0), offset(1)}
		case datetime.Hour:
			o.hour = offset(0)
		case datetime.Minute:
			o.minute = offset(0)
		case datetime.Second:
			o.second = offset(0)
		case datetime.Fraction:
			s.fractionDigits = min(e.Width, 6)
			for k := 0; k < s.fractionDigits; k += 2 {
				o.fraction[k/2] = offset(k)
			}
		}
		at += e.Width
	}
	return o
}

// safeDates returns the values that a type's pattern can show.
func safeDates(t *dml.Type) span {
	first, last := t.Pattern.Range()
	unit := datetime.MicrosPerDay / MicrosPerUnit(t)
	return span{first * unit, (last+1)*unit - 1}
}

// calendar is indexed by pairs of digits, valid or not.
type calendar struct {
	// years has the day before each year, shifted left by yearShift, plus its row of months.
	years [1 << 14]int32
	// months has rows for common years and leap years, and an empty one for year 0.
	// An entry is the days before the month, times 256, plus its length.
	months [1 << yearShift]uint32
}

const (
	yearShift = 9
	leapRow   = 128
	emptyRow  = 256
)

var theCalendar = sync.OnceValue(func() *calendar {
	c := &calendar{}
	c.years[0] = emptyRow
	day := int32(datetime.MinDay - 1)
	for y := 1; y <= 9999; y++ {
		leap := int32(bit(datetime.IsLeap(y)))
		c.years[y], day = day<<yearShift+leap*leapRow, day+365+leap
	}
	for leap, y := range []int{2003, 2004} {
		for m := 1; m <= 12; m++ {
			c.months[leap*leapRow+m] = uint32(datetime.Days(y, m, 1)-datetime.Days(y, 1, 1))<<8 + uint32(datetime.DaysIn(y, m))
		}
	}
	return c
})

func (c *calendar) find(y uint32, m byte) (year int32, month uint32) {
	year = c.years[y%uint32(len(c.years))]
	return year, c.months[(uint32(year)+uint32(m))%uint32(len(c.months))]
}

// read has the contract of a textKernel.
func (s *dateShape) read(ints []int64, cells []string, sel, rest []int32, store bool) []int32 {
	run := s.readRun
	if s.plain && s.width >= 8 && s.firstYear == 0 && s.unit == 1 {
		plain := readPlainDates[no, yes]
		if dense := isDense(sel); dense && store {
			plain = readPlainDates[yes, yes]
		} else if dense {
			plain = readPlainDates[yes, no]
		}
		run = func(ints []int64, cells []string, sel []int32) int { return plain(s, ints, cells, sel) }
	}
	return inRuns(sel, rest, func(sel []int32) int { return run(ints, cells, sel) })
}

// readPlainDates is readRun for plain dates that fill a word and have a whole year.
func readPlainDates[Dense, Store choice](s *dateShape, ints []int64, cells []string, sel []int32) int {
	var dense Dense
	var store Store
	var pairs [258]byte // as large as a byte can index, which spares the checks
	pairs[oneAt+1] = 1
	c, first, second, at, width, n := theCalendar(), s.words[0], s.words[1], s.pairs, s.width, len(sel)
	if len(dense) > 0 {
		ints, cells = ints[sel[0]:], cells[sel[0]:][:n]
	}
	ints = ints[:len(cells)]
	for i := range n {
		row := i
		if len(dense) == 0 {
			row = int(sel[i])
		}
		cell := cells[row]
		if len(cell) != width {
			return i
		}
		a, b := raw.Word(cell, 0)^first.template, raw.Word(cell, second.at)^second.template
		if (a+first.limits|a|(b+second.limits)|b)&highBits != 0 {
			return i
		}
		// One multiplication makes the pairs, each a byte later than readRun has it.
		binary.LittleEndian.PutUint64(pairs[:], a*(10<<8+1))
		binary.LittleEndian.PutUint64(pairs[8:], b*(10<<8+1))
		year, month := c.find(uint32(pairs[1:][at.century])*100+uint32(pairs[1:][at.year]), pairs[1:][at.month])
		day := pairs[1:][at.day]
		if day-1 >= byte(month) {
			return i
		}
		if len(store) > 0 {
			ints[row] = int64(year>>yearShift + int32(month>>8) + int32(day))
		}
	}
	return n
}

// readRun reads dates up to the first that it cannot, and returns how many it read.
func (s *dateShape) readRun(ints []int64, cells []string, sel []int32) int {
	var pairs [256]byte
	pairs[oneAt] = 1
	c, at := theCalendar(), s.pairs
	for i, row := range sel {
		cell := cells[row]
		if len(cell) != s.width || s.width < 8 && !raw.CanLoad(cell, 8) {
			return i
		}
		for k := range s.words[:s.count] {
			word := &s.words[k]
			w := (raw.Word(cell, word.at) ^ word.template) & word.keep
			if exceeding(w, word.limits) != 0 {
				return i
			}
			binary.LittleEndian.PutUint64(pairs[8*k:], w*10+w>>8)
		}
		y := uint32(pairs[at.century])*100 + uint32(pairs[at.year]) + s.yearBase
		year, month := c.find(y+100*uint32(bit(y < s.firstYear)), pairs[at.month])
		day, lastDay := uint32(pairs[at.day]), month&0xFF
		if s.hasDayOfYear && lastDay != 0 {
			day, lastDay = uint32(pairs[at.dayOfYear[0]])/10*100+uint32(pairs[at.dayOfYear[1]]), 365+uint32(year)/leapRow&1
		}
		hour, minute, second := int64(pairs[at.hour]), int64(pairs[at.minute]), int64(pairs[at.second])
		if day-1 >= lastDay || hour > 23 || minute > 59 || second > 59 {
			return i
		}
		fraction := int64(pairs[at.fraction[0]])*1e4 + int64(pairs[at.fraction[1]])*100 + int64(pairs[at.fraction[2]])
		ints[row] = int64(year>>yearShift+int32(month>>8+day))*s.unit + ((hour*60+minute)*60+second)*datetime.MicrosPerSecond + fraction
	}
	return len(sel)
}

// write spells dates in the shape's character set. It needs room for them all and dateBuffer more.
func (s *dateShape) write(cells []string, values []int64, sel, rest []int32, room []byte) []int32 {
	at, zero, width, passed := s.text, s.zero, s.width, 0
	q := theQuads()
	for _, row := range sel {
		days, clock := values[row], int64(0)
		if !s.safe.holds(days) {
			rest[passed] = row
			passed++
			continue
		}
		if s.unit != 1 {
			days, clock = datetime.Split(days)
		}
		slot := (*[dateBuffer]byte)(room)
		room = room[width:]
		cells[row] = raw.String(slot[:width])
		*(*[zeroAt]byte)(slot[:]) = s.template
		y, m, d := datetime.Civil(days)
		putPair(slot, at.century, uint32(y)/100, zero)
		putPair(slot, at.year, uint32(y)%100, zero)
		putPair(slot, at.month, uint32(m), zero)
		putPair(slot, at.day, uint32(d), zero)
		if s.plain {
			continue
		}
		if s.hasDayOfYear {
			day := uint32(days - datetime.Days(y, 1, 0))
			putPair(slot, at.dayOfYear[0], day/10, zero)
			putPair(slot, at.dayOfYear[1], day%100, zero)
		}
		seconds := uint32(uint64(clock) / datetime.MicrosPerSecond)
		putPair(slot, at.hour, seconds/3600, zero)
		putPair(slot, at.minute, seconds/60%60, zero)
		putPair(slot, at.second, seconds%60, zero)
		if s.fractionDigits > 0 {
			digits := q.digits(uint64(clock) % datetime.MicrosPerSecond * 100)
			for k := range s.fractionDigits {
				slot[int(at.fraction[0])+k] |= byte(digits >> (8 * k))
			}
		}
	}
	return rest[:passed]
}

func putPair(slot *[dateBuffer]byte, at uint8, v uint32, zero uint16) {
	binary.LittleEndian.PutUint16(slot[at:], digitPairs[v%128]|zero)
}

// dayTexts holds the text of the dates from 1900 to 2079, a page of them at a time as they are met.
type dayTexts []string

const dayPages, daysInPage = 256, 256

// lookUp is dateShape.write for a date with a whole year. The cells point into the pages.
func (d *dayTexts) lookUp(s *dateShape, cells []string, days []int64, sel, rest []int32) []int32 {
	if *d == nil {
		*d = make(dayTexts, dayPages)
	}
	pages, width := (*[dayPages]string)(*d), uint64(s.width)
	return inRuns(sel, rest, func(sel []int32) int {
		for i, row := range sel {
			day := uint64(days[row])
			if day >= dayPages*daysInPage {
				return i
			}
			page := &pages[day/daysInPage]
			if *page == "" {
				*page = s.spellPage(int64(day / daysInPage * daysInPage))
			}
			cells[row] = (*page)[day%daysInPage*width:][:width]
		}
		return len(sel)
	})
}

func (s *dateShape) spellPage(first int64) string {
	var days [daysInPage]int64
	var cells [daysInPage]string
	for i := range days {
		days[i] = first + int64(i)
	}
	room := make([]byte, daysInPage*s.width+dateBuffer)
	s.write(cells[:], days[:], batch.All(daysInPage), nil, room)
	return raw.String(room)
}

// spellDigits writes numbers as text of one width, up to 16, for a dateShape to
// read. One that is negative or too long becomes empty text. It needs 16 bytes of room for each.
func spellDigits(texts []string, ints []int64, sel []int32, width int, room []byte) {
	const zeros = '0' * eachByte
	q := theQuads()
	for _, row := range sel {
		texts[row] = ""
		if v := uint64(ints[row]); v < uint64(decimal.Pow10[width]) {
			binary.LittleEndian.PutUint64(room, q.digits(v/1e8)|zeros)
			binary.LittleEndian.PutUint64(room[8:], q.digits(v%1e8)|zeros)
			texts[row], room = raw.String(room[16-width:16]), room[16:]
		}
	}
}
