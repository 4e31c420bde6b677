package infer

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/dml/batch"
)

// Survey gathers what a file's values show of their types.
type Survey struct {
	Layout
	Records int64
	// Doubtful counts the values that look misread: those still in quotes, last ones
	// that hold the separator, and rows of nothing but separators.
	Doubtful int64

	columns  []*column
	checkers map[*candidate]*checker
	rows     []int32
}

type column struct {
	values  int64
	markers []string
	trials  []trial
	// places is the most digits that follow a point, and a comma.
	places map[Convention]int
	// code is a value that is digits but no quantity, such as 0042, or "".
	code string
	// oddYear is set if some value does not start as a date of our times does.
	oddYear bool
	// punctuated is set if some value has a point or a comma.
	punctuated bool
}

// trial is how a candidate has fared.
type trial struct {
	*candidate
	misfits int64
	first   string
}

// NewSurvey returns a survey that has seen no records.
func NewSurvey(l Layout) *Survey {
	s := &Survey{Layout: l, checkers: map[*candidate]*checker{}}
	for range l.Names {
		c := &column{places: map[Convention]int{}}
		for _, candidate := range candidates() {
			c.trials = append(c.trials, trial{candidate: candidate})
		}
		s.columns = append(s.columns, c)
	}
	return s
}

// Add takes records that were read with the layout's TextFormat.
func (s *Survey) Add(b *batch.Batch) {
	s.Records += int64(len(b.Sel))
	for _, row := range b.Sel {
		if len(b.Fields) > 1 && !slices.ContainsFunc(b.Fields, func(c *batch.Column) bool { return c.Strs[row] != "" }) {
			s.Doubtful++
		}
	}
	for i, c := range s.columns {
		cells := b.Fields[i].Strs
		s.rows = s.rows[:0]
		for _, row := range b.Sel {
			cell := cells[row]
			if len(cell) > 1 && cell[0] == '"' && cell[len(cell)-1] == '"' || i > 0 && i == len(s.columns)-1 && strings.Contains(cell, s.Separator) {
				s.Doubtful++
			}
			if cell = strings.Trim(cell, " "); !isMarker(cell) {
				s.rows = append(s.rows, row)
			} else if !slices.Contains(c.markers, cell) {
				c.markers = append(c.markers, strings.Clone(cell))
			}
		}
		// Small steps at first weed out most candidates cheaply.
		for rows := s.rows; len(rows) > 0; {
			n := min(len(rows), int(c.values)+tolerance)
			s.try(c, cells, rows[:n])
			rows = rows[n:]
		}
	}
}

// tolerance is how many misfits a candidate outlives, so that a column's few bad values can be pointed out.
const tolerance = 10

func (s *Survey) try(c *column, cells []string, rows []int32) {
	c.values += int64(len(rows))
	for i := range c.trials {
		t := &c.trials[i]
		if s.checkers[t.candidate] == nil {
			s.checkers[t.candidate] = newChecker(t.candidate)
		}
		if bad := s.checkers[t.candidate].misfits(cells, rows); len(bad) > 0 {
			if t.misfits == 0 {
				t.first = strings.Clone(cells[slices.Min(bad)])
			}
			t.misfits += int64(len(bad))
		}
	}
	if c.trials = slices.DeleteFunc(c.trials, func(t trial) bool { return t.misfits > tolerance }); len(c.trials) == 0 {
		return
	}
	for _, row := range rows {
		c.measure(strings.Trim(cells[row], " "))
	}
}

// lettered matches what reads as a number with an exponent, but is more likely a code.
var lettered = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d+[eE]\d+$`) })

func (c *column) measure(value string) {
	c.oddYear = c.oddYear || !strings.HasPrefix(value, "19") && !strings.HasPrefix(value, "20") && !strings.HasPrefix(value, "9999")
	if at := strings.LastIndexAny(value, ".,"); at >= 0 {
		mark := Point
		if value[at] == ',' {
			mark = Comma
		}
		c.punctuated, c.places[mark] = true, max(c.places[mark], len(strings.TrimRight(value[at+1:], "+-")))
		return
	}
	// No quantity of eleven digits is written with its plus; a telephone number is.
	isCode := len(value) > 1 && value[0] == '0' || len(value) > 10 && value[0] == '+' || strings.ContainsAny(value, "eE") && lettered().MatchString(value)
	if isCode && c.code == "" {
		c.code = strings.Clone(value)
	}
}
