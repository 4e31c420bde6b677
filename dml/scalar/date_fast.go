package scalar

import (
	"encoding/binary"
	"sync"

	"github.com/weir/weir/dml"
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
		zero: uint16(glyph(set, '0')) * 0x0101, unit: datetime.MicrosPerDay / microsPerUnit(t),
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
	unit := datetime.MicrosPerDay / microsPerUnit(t)
	return span{first * unit, (last+1)*unit - 1}
}

// calendar is indexed by pairs of digits, valid or not.
type calendar struct {
	// years has the day before each year, times 4, plus its row of months.
	years [1 << 14]int32
	// months has a row for common years, one for leap years, and an empty one for year 0.
	months [4][256]struct{ before, length uint16 }
}

var theCalendar = sync.OnceValue(func() *calendar {
	c := &calendar{}
	c.years[0] = 2
	day := int32(datetime.MinDay - 1)
	for y := 1; y <= 9999; y++ {
		leap := int32(bit(datetime.IsLeap(y)))
		c.years[y], day = day*4+leap, day+365+leap
	}
	for leap, y := range []int{2003, 2004} {
		for m := 1; m <= 12; m++ {
			month := &c.months[leap][m]
			month.before, month.length = uint16(datetime.Days(y, m, 1)-datetime.Days(y, 1, 1)), uint16(datetime.DaysIn(y, m))
		}
	}
	return c
})

// read has the contract of a textKernel.
func (s *dateShape) read(ints []int64, cells []string, sel, rest []int32) []int32 {
	if s.plain && s.width >= 8 && s.firstYear == 0 {
		return readDates[no](s, ints, cells, sel, rest)
	}
	return readDates[yes](s, ints, cells, sel, rest)
}

// readDates without Extras takes only plain dates that fill a word and have a whole year.
func readDates[Extras choice](shape *dateShape, ints []int64, cells []string, sel, rest []int32) []int32 {
	var extras Extras
	var pairs [256]byte // as large as a byte can index, which spares the checks
	pairs[oneAt] = 1
	s, c, passed := *shape, theCalendar(), 0
	ints = ints[:len(cells)]
	for _, row := range sel {
		if cell := cells[row]; len(cell) == s.width && (len(extras) == 0 || s.width >= 8 || raw.CanLoad(cell, 8)) {
			var wrong uint64
			if len(extras) == 0 {
				a, b := raw.Word(cell, 0)^s.words[0].template, raw.Word(cell, s.words[1].at)^s.words[1].template
				wrong = (a + s.words[0].limits | a | (b + s.words[1].limits) | b) & highBits
				binary.LittleEndian.PutUint64(pairs[:], a*10+a>>8)
				binary.LittleEndian.PutUint64(pairs[8:], b*10+b>>8)
			} else {
				for k := range s.words[:s.count] {
					word := &s.words[k]
					w := (raw.Word(cell, word.at) ^ word.template) & word.keep
					wrong |= exceeding(w, word.limits)
					binary.LittleEndian.PutUint64(pairs[8*k:], w*10+w>>8)
				}
			}
			y := uint32(pairs[s.pairs.century])*100 + uint32(pairs[s.pairs.year])
			if len(extras) > 0 {
				y += s.yearBase
				y += 100 * uint32(bit(y < s.firstYear))
			}
			year := c.years[y%uint32(len(c.years))]
			month, day := c.months[year&3][pairs[s.pairs.month]], uint16(pairs[s.pairs.day])
			var clock int64
			if len(extras) > 0 {
				if s.hasDayOfYear && month.length != 0 {
					day = uint16(pairs[s.pairs.dayOfYear[0]])/10*100 + uint16(pairs[s.pairs.dayOfYear[1]])
					month.length = 365 + uint16(year&1)
				}
				hour, minute, second := int64(pairs[s.pairs.hour]), int64(pairs[s.pairs.minute]), int64(pairs[s.pairs.second])
				wrong |= uint64((23-hour)|(59-minute)|(59-second)) >> 63
				f := &s.pairs.fraction
				clock = ((hour*60+minute)*60+second)*1e6 + int64(pairs[f[0]])*1e4 + int64(pairs[f[1]])*100 + int64(pairs[f[2]])
			}
			if wrong == 0 && day-1 < month.length {
				ints[row] = (int64(year>>2)+int64(month.before+day))*s.unit + clock
				continue
			}
		}
		rest[passed] = row
		passed++
	}
	return rest[:passed]
}

// digitPairs holds 00 to 99 as two digits each, the first in the low byte.
var digitPairs = func() (pairs [128]uint16) {
	for v := range uint16(100) {
		pairs[v] = v/10 | v%10<<8
	}
	return pairs
}()

// write spells dates in the shape's character set. It needs room for them all and dateBuffer more.
func (s *dateShape) write(cells []string, values []int64, sel, rest []int32, room []byte) []int32 {
	at, zero, width, passed := s.text, s.zero, s.width, 0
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
			digits := digitsOfValue(uint64(clock) % datetime.MicrosPerSecond * uint64(decimal.Pow10[2]))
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

// spellDigits writes numbers as text of one width, up to 16, for a dateShape to
// read. One that is negative or too long becomes empty text. It needs 16 bytes of room for each.
func spellDigits(texts []string, ints []int64, sel []int32, width int, room []byte) {
	const zeros = '0' * eachByte
	for _, row := range sel {
		texts[row] = ""
		if v := uint64(ints[row]); v < uint64(decimal.Pow10[width]) {
			binary.LittleEndian.PutUint64(room, digitsOfValue(v/1e8)|zeros)
			binary.LittleEndian.PutUint64(room[8:], digitsOfValue(v%1e8)|zeros)
			texts[row], room = raw.String(room[16-width:16]), room[16:]
		}
	}
}
