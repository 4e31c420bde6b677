package testcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/graph/exec"
	"github.com/weir/weir/graph/harness"
	"github.com/weir/weir/graph/run"
)

// expectation is the records that must come out of one place.
type expectation struct {
	*statement
	name     string
	anyOrder bool
	want     *harness.Table
	got      *harness.Capture
}

// edit replaces the body of a statement.
type edit struct {
	*statement
	text string
}

// verdict is what came of a test that could be run.
type verdict struct {
	differences []string
	edits       []edit
}

// run runs a test. With update, tables that differ become edits and not differences.
func (t *test) run(ctx context.Context, opts run.Options, update bool) (v verdict, err error) {
	u, err := t.setUp(opts)
	if u != nil {
		defer func() { err = errors.Join(err, u.Close()) }()
	}
	if err != nil {
		return v, err
	}
	expected, failure, err := t.expectations(u)
	if err != nil {
		return v, err
	}
	counts, err := u.Run(ctx)
	_, failed := errors.AsType[harness.Failure](err)
	if _, isBug := errors.AsType[*exec.Bug](err); err != nil && (!failed || isBug || ctx.Err() != nil) {
		return v, err
	}
	if failure != nil || failed {
		v.differences = judgeFailure(failure, err)
		return v, nil
	}
	for _, e := range expected {
		if err := v.judge(e, update); err != nil {
			return v, err
		}
	}
	for _, c := range counts.Components {
		takesErrors := func(f exec.FlowCount) bool { return f.From == c.Name+".error" }
		if c.Saved > 0 && !slices.ContainsFunc(counts.Flows, takesErrors) {
			v.differences = append(v.differences, fmt.Sprintf("%s rejected %d, which no flow takes and the test does not expect\n  to see why, add: expect %[1]s.error", c.Name, c.Saved))
		}
	}
	return v, nil
}

func (t *test) expectations(u *setup) (expected []*expectation, failure *statement, err error) {
	for _, s := range t.all("expect") {
		name, how := cutWord(s.rest)
		e := &expectation{statement: s, name: name, anyOrder: how == "in any order"}
		if name == "failure" && len(s.body) == 0 && failure == nil {
			failure = s
			continue
		}
		if how != "" && !e.anyOrder {
			return nil, nil, diag.Errorf(s.pos, "write `expect NAME` or `expect NAME in any order` above a table, or one `expect failure WORDS`")
		}
		if e.want, err = s.table(); err != nil {
			return nil, nil, err
		}
		if e.got, err = u.capture(s, name); err != nil {
			return nil, nil, err
		}
		expected = append(expected, e)
	}
	switch {
	case failure == nil && len(expected) == 0:
		return nil, nil, diag.Errorf(t.pos, "this test expects nothing")
	case failure != nil && len(expected) > 0:
		return nil, nil, diag.Errorf(failure.pos, "a run that fails has no results, so the test can expect no records too")
	}
	return expected, failure, nil
}

func judgeFailure(expected *statement, got error) []string {
	if expected == nil {
		return []string{fmt.Sprintf("the run failed: %v", got)}
	}
	if got == nil {
		return []string{fmt.Sprintf("%s: the run did not fail", expected.pos)}
	}
	if _, words := cutWord(expected.rest); !strings.Contains(got.Error(), words) {
		return []string{fmt.Sprintf("%s: the run failed, but its message lacks the words: %s\n  %v", expected.pos, words, got)}
	}
	return nil
}

func (v *verdict) judge(e *expectation, update bool) error {
	record := e.got.Type
	for _, f := range record.Fields {
		if len(e.body) == 0 && !f.IsNewline() {
			e.want.Columns = append(e.want.Columns, f.Name)
		}
	}
	fields, err := e.want.Fields(record)
	if err != nil {
		return err
	}
	got := project(e.got.Rows, fields)
	if e.anyOrder {
		slices.SortFunc(got, slices.Compare)
	}
	// An update also mends values that the format no longer holds.
	want, err := e.want.Standard(record)
	if err != nil && !update {
		return err
	}
	switch difference := e.compare(project(want, fields), got); {
	case difference == "" && err == nil:
	case update:
		v.edits = append(v.edits, edit{e.statement, tableText(e.want.Columns, got)})
	default:
		v.differences = append(v.differences, difference)
	}
	return nil
}

func project(rows [][]string, fields []int) [][]string {
	projected := make([][]string, len(rows))
	for i, row := range rows {
		for _, field := range fields {
			projected[i] = append(projected[i], row[field])
		}
	}
	return projected
}

func tableText(columns []string, rows [][]string) string {
	rows = append([][]string{columns}, rows...)
	widths := make([]int, len(columns))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		text.WriteString("  |")
		for i, cell := range row {
			fmt.Fprintf(&text, " %-*s |", widths[i], cell)
		}
		text.WriteString("\n")
	}
	return text.String()
}

// applyEdits returns a file's text after edits, which are in its order. It keeps the file's line ends.
func applyEdits(text string, edits []edit) string {
	for _, e := range slices.Backward(edits) {
		table := e.text
		if !strings.HasSuffix(text[:e.bodyFrom], "\n") {
			table = "\n" + table
		}
		if strings.Contains(text, "\r\n") {
			table = strings.ReplaceAll(table, "\n", "\r\n")
		}
		text = text[:e.bodyFrom] + table + text[e.bodyTo:]
	}
	return text
}
