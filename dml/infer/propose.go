package infer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/weir/weir/dml/syntax"
)

// Proposal is a format for a file.
type Proposal struct {
	DML string
	// Open lists the columns that were left as text because they can be read in several ways, and how to choose.
	Open []string
}

// Propose returns the format that the values bear out.
func (s *Survey) Propose(opts Options) Proposal {
	// What one column proves holds for the others, unless they prove the opposite.
	var proved []Convention
	for _, c := range s.columns {
		if readings := c.readings(); len(readings) == 1 && readings[0].convention != "" && (readings[0].pattern != "" || c.punctuated) {
			proved = append(proved, readings[0].convention)
		}
	}
	var p Proposal
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.DiscardEmptyColumns)
	for i, c := range s.columns {
		own := narrow(c.readings(), opts.Conventions)
		readings := narrow(own, proved)
		if s.Separator != ";" {
			// Where 1.234 is a thousand and more, files are separated by semicolons.
			readings = narrow(readings, c.pointUnlessComma())
		}
		typ, marker, note := c.declare(readings, s.delimiter(i))
		if len(readings) > 1 {
			p.Open = append(p.Open, s.Names[i]+": "+note)
		} else if len(own) > 1 && (readings[0].pattern != "" || readings[0].convention == Comma) {
			note = strings.TrimSuffix("ambiguous by itself, so taken to be like the file's other columns; "+note, "; ")
		}
		fmt.Fprintf(w, "  %s %s%s;", typ, s.Names[i], marker)
		if note != "" {
			fmt.Fprintf(w, "\t// %s", note)
		}
		fmt.Fprintln(w)
	}
	w.Flush() // a builder cannot fail
	p.DML = "record\n" + text.String() + "end;\n"
	return p
}

func (c *column) pointUnlessComma() []Convention {
	if _, hasComma := c.places[Comma]; hasComma {
		return nil
	}
	return []Convention{Point}
}

// narrow keeps the readings that follow one of some conventions, if any does.
func narrow(readings []*candidate, conventions []Convention) []*candidate {
	kept := slices.DeleteFunc(slices.Clone(readings), func(c *candidate) bool { return !slices.Contains(conventions, c.convention) })
	if len(kept) == 0 {
		return readings
	}
	return kept
}

// readings lists the types that suit every value and give them different meanings: the plainest of each convention.
func (c *column) readings() (readings []*candidate) {
	if c.values == 0 || len(c.markers) > 1 {
		return nil
	}
	for _, t := range c.trials {
		switch isNumber := t.pattern == ""; {
		case t.misfits > 0, isNumber && c.code != "" && !c.punctuated, t.pattern == compactDate && c.oddYear:
		case isNumber && !c.punctuated, t.convention == "":
			return []*candidate{t.candidate}
		case !slices.ContainsFunc(readings, func(other *candidate) bool { return other.convention == t.convention }):
			readings = append(readings, t.candidate)
		}
	}
	return readings
}

// declare returns a column's type, what follows its name, and a remark.
func (c *column) declare(readings []*candidate, delimiter string) (typ, marker, note string) {
	if len(c.markers) == 1 && (len(readings) == 1 || slices.Contains(markers[:2], c.markers[0])) {
		marker = " = NULL(" + syntax.Quote(c.markers[0]) + ")"
	}
	if len(readings) != 1 {
		return "string(" + delimiter + ")", marker, c.whyText(readings)
	}
	chosen, places := readings[0], 0
	if !strings.Contains(chosen.options, "exponent") {
		places = c.places[chosen.convention]
	}
	switch {
	case chosen.pattern == compactDate:
		note = "or a number, whose values all happen to be dates"
	case strings.Contains(chosen.options, "century"):
		note = fmt.Sprintf("the years are taken to be %d to %d", century, century+99)
	}
	return chosen.text(delimiter, places), marker, note
}

func (c *column) whyText(readings []*candidate) string {
	if len(readings) > 1 && readings[0].convention.isForNumbers() {
		return `ambiguous, so left as text: the decimal point could be "." or ","; choose with -decimal-point`
	}
	if len(readings) > 1 {
		var patterns []string
		for _, r := range readings {
			patterns = append(patterns, fmt.Sprintf("%s (-dates %s)", r.pattern, r.convention))
		}
		return "ambiguous, so left as text: it could be " + strings.Join(patterns, " or ")
	}
	if c.values == 0 {
		return "no value shows its type"
	}
	if len(c.trials) == 0 {
		return ""
	}
	nearest := slices.MinFunc(c.trials, func(a, b trial) int { return int(a.misfits - b.misfits) })
	kind := "a date"
	if nearest.pattern == "" || nearest.pattern == compactDate {
		kind = "a number"
	}
	switch {
	case 2*nearest.misfits >= c.values:
		return ""
	case c.code != "" && !c.punctuated && kind == "a number":
		return "a code, such as " + shown(c.code)
	case nearest.misfits > 0:
		return fmt.Sprintf("%s but for %d of %d values, such as %s", kind, nearest.misfits, c.values, shown(nearest.first))
	case len(c.markers) > 1:
		return fmt.Sprintf("%s, but both %s and %s stand for NULL", kind, shown(c.markers[0]), shown(c.markers[1]))
	}
	return ""
}

// shown quotes a value for a comment, where a dollar sign could start a parameter.
func shown(value string) string {
	return strings.ReplaceAll(strconv.Quote(fmt.Sprintf("%.40s", value)), "$", `\x24`)
}
