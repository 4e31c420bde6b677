package infer

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/scalar"
	"github.com/weir/weir/dml/syntax"
)

// Convention is a way of writing values that gives the same text another meaning than its rivals do.
type Convention string

// The conventions for dates, and those for numbers.
const (
	DayFirst   Convention = "dmy"
	MonthFirst Convention = "mdy"
	YearFirst  Convention = "ymd"
	Point      Convention = "."
	Comma      Convention = ","
)

func (c Convention) isForNumbers() bool { return c == Point || c == Comma }

// candidate is a type that a column might have.
type candidate struct {
	// pattern is empty for a number.
	pattern, options string
	convention       Convention
	t                *dml.Type
}

const (
	compactDate = "YYYYMMDD"
	// century is assumed for years of two digits.
	century = 1950
)

// text returns the type's DML.
func (c *candidate) text(delimiter string, places int) string {
	switch {
	case c.pattern == "" && places > 0:
		return fmt.Sprintf("decimal(%s.%d%s)", delimiter, places, c.options)
	case c.pattern == "":
		return fmt.Sprintf("decimal(%s%s)", delimiter, c.options)
	case strings.Contains(c.pattern, "HH"):
		return fmt.Sprintf("datetime(%s%s)(%s)", syntax.Quote(c.pattern), c.options, delimiter)
	}
	return fmt.Sprintf("date(%s%s)(%s)", syntax.Quote(c.pattern), c.options, delimiter)
}

// candidates lists the types, the plainest first.
var candidates = sync.OnceValue(func() []*candidate {
	all := []*candidate{{pattern: compactDate}}
	for _, options := range []string{"", `, thousands=","`, `, thousands=" "`, `, thousands="'"`, ", sign_trailing", ", allow_exponent"} {
		all = append(all, &candidate{options: options, convention: Point})
	}
	for _, options := range []string{"", `, thousands="."`, `, thousands=" "`, ", thousands=\"\u00a0\"", ", thousands=\"\u202f\"", ", sign_trailing"} {
		all = append(all, &candidate{options: `, decimal_point=","` + options, convention: Comma})
	}
	days := []candidate{{pattern: "DD-MMM-YYYY"}, {pattern: "DD MMM YYYY"}, {pattern: "DD MMMM YYYY"}, {pattern: "MMM DD, YYYY"}, {pattern: "MMMM DD, YYYY"}, {pattern: "DDMMMYYYY"}, {pattern: "DD-MMM-YY"}}
	for _, mark := range []string{"-", "/", "."} {
		add := func(convention Convention, pattern string) {
			days = append(days, candidate{pattern: strings.ReplaceAll(pattern, "-", mark), convention: convention})
		}
		add("", "YYYY-MM-DD")
		add(DayFirst, "DD-MM-YYYY")
		add(MonthFirst, "MM-DD-YYYY")
		add(DayFirst, "DD-MM-YY")
		add(MonthFirst, "MM-DD-YY")
		add(YearFirst, "YY-MM-DD")
	}
	for _, day := range days {
		times := []string{"", " HH24:MI", " HH24:MI:SS", " HH:MI AM", " HH:MI:SS AM"}
		if day.pattern == "YYYY-MM-DD" {
			for _, clock := range []string{"HH24:MI", "HH24:MI:SS", "HH24:MI:SS.NNN", "HH24:MI:SS.NNNNNN"} {
				for _, zone := range []string{"", "+ZO:NE", "+ZONE"} {
					times = append(times, " "+clock+zone, "T"+clock+zone)
				}
			}
		}
		if !strings.Contains(day.pattern, "YYYY") {
			day.options = fmt.Sprintf(", century=%d", century)
		}
		for _, time := range slices.Compact(slices.Sorted(slices.Values(times))) {
			all = append(all, &candidate{pattern: day.pattern + time, options: day.options, convention: day.convention})
		}
	}
	for _, c := range all {
		record, err := dml.ParseFormat("record " + c.text(`"\n"`, 0) + " x; end")
		if err != nil {
			panic(err)
		}
		c.t = record.Fields[0].Type
	}
	return all
})

// checker checks values as a reader would.
type checker struct {
	reader  *scalar.Reader
	scratch *batch.Column
	arena   batch.Arena
	bad     []int32
}

func newChecker(c *candidate) *checker {
	return &checker{reader: scalar.NewReader(&dml.Field{Type: c.t}), scratch: batch.NewColumn(c.t)}
}

// misfits returns the rows whose cells do not suit the type. They last until the next call.
func (k *checker) misfits(cells []string, rows []int32) []int32 {
	k.arena.Reset()
	k.bad = k.reader.Read(k.scratch, len(cells), rows, cells, scalar.ReadOptions{}, &k.arena, k.bad[:0])
	return k.bad
}

// isTyped reports whether some candidate reads a value.
func isTyped(cell string) bool {
	return strings.ContainsAny(cell, "0123456789") && slices.ContainsFunc(candidates(), func(c *candidate) bool {
		if c.pattern == "" {
			return len(newChecker(c).misfits([]string{cell}, batch.All(1))) == 0
		}
		_, err := c.t.Pattern.Parse(strings.TrimSpace(cell), true)
		return err == nil
	})
}

// markers are the words that commonly stand for NULL. Only the first two do so among text.
var markers = []string{`\N`, "NULL", "", "null", "N/A", "n/a", "NA", "#N/A", "NaN", "None", "-", "?"}

func isMarker(cell string) bool { return len(cell) <= len("NULL") && slices.Contains(markers, cell) }
