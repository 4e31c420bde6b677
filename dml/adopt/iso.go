package adopt

import (
	"time"

	"github.com/weir/weir/dml/datetime"
)

// UnixDay is 1970-01-01, counted as Weir counts days.
const UnixDay = 25567

// ParseISO reads a date, or a date and time with any fraction and zone, as a datetime in UTC.
func ParseISO(text string) (micros int64, ok bool) {
	const dateWidth = len(time.DateOnly)
	layouts := []string{time.DateOnly}
	if len(text) > dateWidth {
		local := time.DateOnly + "T" + time.TimeOnly
		if text[dateWidth] == ' ' {
			local = time.DateTime
		}
		layouts = []string{local, local + "Z07:00", local + "Z0700", local + "Z07"}
	}
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			micros = t.UnixMicro() + UnixDay*datetime.MicrosPerDay
			return micros, datetime.MinMicros <= micros && micros <= datetime.MaxMicros
		}
	}
	return 0, false
}
