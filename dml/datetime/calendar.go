// Package datetime holds the calendar and the patterns, such as "YYYY-MM-DD",
// that turn dates to text and back.
//
// A date counts days from 1900-01-01 and a datetime counts microseconds. The
// calendar is Gregorian throughout years 1 to 9999, with no leap seconds and
// no local time zone.
package datetime

// The range of dates, and the units of time.
const (
	MinDay = -693595 // 0001-01-01
	MaxDay = 2958463 // 9999-12-31

	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour

	MinMicros = MinDay * MicrosPerDay
	MaxMicros = (MaxDay+1)*MicrosPerDay - 1
)

// The arithmetic starts its years in March, which puts the leap day last.
const marchOfYear0 = MinDay - 306

// Days returns the day number of a date in years 1 to 9999. The month must be
// valid; a day past the month's end runs on into the next.
func Days(y, m, d int) int64 {
	if m <= 2 {
		y, m = y-1, m+12
	}
	year, century := uint32(y), uint32(y)/100
	return int64(1461*year/4-century+century/4+(979*uint32(m)-2919)/32) + int64(d) - 1 + marchOfYear0
}

// Civil undoes Days, by the multiplications of Neri and Schneider.
func Civil(days int64) (y, m, d int) {
	n := 4*uint32(days-marchOfYear0) + 3
	scaled := 2939745 * uint64(n%146097|3)
	dayOfYear := uint32(scaled) / (4 * 2939745)
	monthAndDay := 2141*dayOfYear + 197913
	nextYear := (305 - dayOfYear) >> 31 // January or February
	return int(100*(n/146097) + uint32(scaled>>32) + nextYear), int(monthAndDay>>16 - 12*nextYear), int(monthAndDay&0xFFFF/2141 + 1)
}

// IsLeap reports whether a year has 366 days.
func IsLeap(y int) bool { return y%4 == 0 && (y%100 != 0 || y%400 == 0) }

// DaysIn returns the length of a month.
func DaysIn(y, m int) int {
	switch {
	case m != 2:
		return 30 + (m+m>>3)&1
	case IsLeap(y):
		return 29
	}
	return 28
}

// Weekday returns 0 for a Sunday up to 6 for a Saturday.
func Weekday(days int64) int { return int((days%7 + 8) % 7) }

// Split returns the day of a datetime, and the time since that day's midnight.
func Split(micros int64) (days, microsOfDay int64) {
	days, microsOfDay = micros/MicrosPerDay, micros%MicrosPerDay
	if microsOfDay < 0 {
		return days - 1, microsOfDay + MicrosPerDay
	}
	return days, microsOfDay
}
