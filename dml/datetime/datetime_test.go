package datetime

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

var epoch = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC)

func timeOf(micros int64) time.Time { return time.UnixMicro(epoch.UnixMicro() + micros).UTC() }

func TestEveryDayAgreesWithPackageTime(t *testing.T) {
	for day := int64(MinDay); day <= MaxDay; day++ {
		want := timeOf(day * MicrosPerDay)
		wy, wm, wd := want.Date()
		y, m, d := Civil(day)
		if y != wy || m != int(wm) || d != wd || Days(y, m, d) != day || Weekday(day) != int(want.Weekday()) {
			t.Fatalf("day %d is %d-%d-%d, want %v", day, y, m, d, want)
		}
		if _, _, next := Civil(day + 1); (next == 1) != (d == DaysIn(y, m)) {
			t.Fatalf("%d-%d has %d days", y, m, DaysIn(y, m))
		}
	}
	if Days(1, 1, 1) != MinDay || Days(9999, 12, 31) != MaxDay {
		t.Error("the range is not years 1 to 9999")
	}
}

func TestPatternsAgreeWithPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for text, layout := range map[string]string{
		"YYYY-MM-DDTHH24:MI:SS.NNNNNN+ZO:NE": "2006-01-02T15:04:05.000000-07:00",
		"WWWW, MMMM ZD YYYY HH:MI AM":        "Monday, January 2 2006 03:04 PM",
		"WWW DD-MMM-YY HH:MI:SS.NNN +ZONE":   "Mon 02-Jan-06 15:04:05.000 -0700",
		"YYYYDDD HH24MISS.NNNNNNNNN":         "2006002 150405.000000000",
		"ZM/ZD/YYYY":                         "1/2/2006",
		"YYYY年MM月":                           "2006年01月",
		"MMDD":                               "0102",
		"DDD":                                "002",
		"HH24:MI":                            "15:04",
	} {
		p, err := Compile(text, 1950)
		if err != nil {
			t.Fatal(err)
		}
		first, last := p.Range()
		for range 2000 {
			micros := first*MicrosPerDay + r.Int64N((last-first+1)*MicrosPerDay)
			got, err := p.Append(nil, micros)
			if want := timeOf(micros).Format(layout); err != nil || string(got) != want {
				t.Fatalf("%s: %s, %v; want %s", text, got, err, want)
			}
			if p.Width() != 0 && len(got) != p.Width() {
				t.Fatalf("%s is %d wide, but wrote %s", text, p.Width(), got)
			}
			if back, err := p.Parse(string(got), false); err != nil || back != p.Truncate(micros) {
				t.Fatalf("%s: %s read back as %v, %v", text, got, timeOf(back), err)
			}
		}
	}
}

func TestParse(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		lenient       bool
		want          string
	}{
		{"MM/DD/YYYY", "7/4/2026", true, "2026-07-04 00:00:00.000000"},
		{"MM/DD/YYYY", "7/4/2026", false, "does not match"},
		{"MM/DD/YYYY", "7/4/26", true, "does not match"},
		{"YYYYMMDD", "2026074", true, "does not match"},
		{"YYYYMMDD", "20260704x", true, "does not match"},
		{"YYYYMMDD", "19000229", false, "no such day"},
		{"YYYYMMDD", "20001301", false, "no such month"},
		{"YYYYMMDD", "00000101", false, "outside the years"},
		{"YYYYDDD", "2025366", false, "no such day"},
		{"YYMMDD", "491231", false, "2049-12-31"},
		{"YYMMDD", "500101", false, "1950-01-01"},
		{"DD-MMM-YYYY", "01-JAN-2026", false, "2026-01-01"},
		{"WWW YYYYMMDD", "Mon 20260704", false, "weekday"},
		{"HH:MI AM", "12:30 am", false, "1900-01-01 00:30"},
		{"HH:MI AM", "13:30 PM", false, "no such time"},
		{"HH24:MI:SS", "24:00:00", false, "no such time"},
		{"SS.NNN", "01.5", true, "00:00:01.500000"},
		{"SS.NNNNNNNNN", "01.123456789", false, "00:00:01.123456"},
		{"YYYYMMDD HH24MI+ZO:NE", "20260101 0300+05:30", false, "2025-12-31 21:30"},
		{"YYYYMMDD HH24MI+ZONE", "20260101 0300-0800", false, "2026-01-01 11:00"},
		{"YYYYMMDD HH24MI+ZONE", "20260101 0300Z", true, "2026-01-01 03:00"},
		{"YYYYMMDD HH24MI+ZONE", "00010101 0000+0100", false, "outside the years"},
	} {
		p, err := Compile(c.pattern, 1950)
		if err != nil {
			t.Fatal(err)
		}
		micros, err := p.Parse(c.text, c.lenient)
		got, _ := ISOTime.Append(nil, micros)
		if err != nil {
			got = []byte(err.Error())
		}
		if !strings.Contains(string(got), c.want) {
			t.Errorf("%q as %s: %s, want %s", c.text, c.pattern, got, c.want)
		}
	}
}

func TestMistakenPatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		"YYMMDD": "needs a century", "YYYY-MM-DD HH:MM:SS": "minutes are MI", "yyyy-MM-dd": "write YYYY",
		"DD-MON-YYYY": "write MMM", "": "no code", "--": "no code", "HH24 AM": "not HH24", "SS.NNNNNNNNNN": "at most 9",
	} {
		if _, err := Compile(pattern, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", pattern, err, want)
		}
	}
}

func TestTwoDigitYearsStayInTheirCentury(t *testing.T) {
	p, _ := Compile("YYMMDD", 1950)
	if text, err := p.Append(nil, Days(2050, 1, 1)*MicrosPerDay); err == nil {
		t.Errorf("2050 was written as %s", text)
	}
}

func BenchmarkCivil(b *testing.B) {
	for day := int64(0); b.Loop(); day++ {
		Civil(day & 0xFFFFF)
	}
}
