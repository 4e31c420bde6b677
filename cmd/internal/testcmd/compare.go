package testcmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// mostDifferences bounds the records that are described for one expectation.
const mostDifferences = 20

// compare describes how the records differ from those expected, or returns "".
func (e *expectation) compare(want, got [][]string) string {
	missing, extra := unmatched(want, got), unmatched(got, want)
	var lines []string
	for len(missing)+len(extra) > 0 && len(lines) < mostDifferences {
		if len(missing) == 0 {
			lines, extra = append(lines, "not expected: "+e.describe(got[extra[0]])), extra[1:]
			continue
		}
		at, wanted := missing[0], want[missing[0]]
		place := fmt.Sprintf("record %d", at+1)
		if nearest := nearest(wanted, got, extra); nearest < 0 {
			lines = append(lines, fmt.Sprintf("%s is missing: %s", place, e.describe(wanted)))
		} else {
			lines = append(lines, fmt.Sprintf("%s differs: %s%s", place, e.describe(wanted), e.fieldDifferences(wanted, got[extra[nearest]])))
			extra = slices.Delete(extra, nearest, nearest+1)
		}
		missing = missing[1:]
	}
	if left := max(len(missing), len(extra)); left > 0 {
		lines = append(lines, fmt.Sprintf("and at least %d more", left))
	}
	for i := 0; len(lines) == 0 && !e.anyOrder && i < len(want); i++ {
		if !slices.Equal(want[i], got[i]) {
			lines = append(lines, fmt.Sprintf("the records are right, but in another order: record %d is %s\n    if the order does not matter, write: expect %s in any order", i+1, e.describe(got[i]), e.name))
		}
	}
	if len(lines) == 0 {
		return ""
	}
	verdict := "the records differ"
	if len(want) != len(got) {
		verdict = fmt.Sprintf("the number of records is %d, not %d", len(got), len(want))
	}
	return fmt.Sprintf("%s: %s: %s\n  %s", e.pos, e.name, verdict, strings.Join(lines, "\n  "))
}

// unmatched lists the rows that have no equal among the others. Each of those is matched once.
func unmatched(rows, others [][]string) (numbers []int) {
	left := map[string]int{}
	for _, row := range others {
		left[strings.Join(row, "\n")]++
	}
	for i, row := range rows {
		text := strings.Join(row, "\n")
		if left[text]--; left[text] < 0 {
			numbers = append(numbers, i)
		}
	}
	return numbers
}

// nearest returns the place in candidates of the row that has most cells in common with one, or -1 if none is like it.
func nearest(row []string, rows [][]string, candidates []int) int {
	best, most := -1, 0
	for at, candidate := range candidates {
		alike := 0
		for i, cell := range rows[candidate] {
			if cell == row[i] {
				alike++
			}
		}
		if alike > most {
			best, most = at, alike
		}
	}
	if len(candidates) > 0 && len(row) == 1 {
		return 0
	}
	return best
}

func shown(cell string) string { return cmp.Or(cell, `""`) }

func (e *expectation) describe(row []string) string {
	parts := make([]string, len(row))
	for i, cell := range row {
		parts[i] = e.want.Columns[i] + "=" + shown(cell)
	}
	return strings.Join(parts, " ")
}

func (e *expectation) fieldDifferences(want, got []string) (text string) {
	for i, name := range e.want.Columns {
		if want[i] != got[i] {
			text += fmt.Sprintf("\n    %s: expected %s, got %s", name, shown(want[i]), shown(got[i]))
		}
	}
	return text
}
