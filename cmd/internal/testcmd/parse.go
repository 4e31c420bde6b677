// Package testcmd is `weir test` and `weir rerun`: it reads .test files, runs them in a harness, and reports on them.
package testcmd

import (
	"slices"
	"strings"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/graph/harness"
)

var keywords = []string{"test", "graph", "component", "transform", "declare", "param", "format", "given", "expect"}

// statement is a line that starts with a keyword, and the indented lines below it.
type statement struct {
	pos           diag.Pos
	keyword, rest string
	body          []line
	// The body lies between these offsets.
	bodyFrom, bodyTo int
}

type line struct {
	pos  diag.Pos
	text string
}

// test has the statements that stand before the file's first test, and then its own.
type test struct {
	pos        diag.Pos
	name       string
	statements []*statement
}

func cutWord(text string) (word, rest string) {
	if at := strings.IndexAny(text, " \t"); at >= 0 {
		return text[:at], strings.TrimSpace(text[at:])
	}
	return text, ""
}

func parseStatements(src *diag.Source) (all []*statement, err error) {
	end := 0
	for whole := range strings.Lines(src.Text) {
		indent := len(whole) - len(strings.TrimLeft(whole, " \t"))
		pos, text := diag.Pos{Source: src, Offset: end + indent}, strings.TrimRight(whole[indent:], "\r\n")
		end += len(whole)
		keyword, rest := cutWord(text)
		switch {
		case text == "" || strings.HasPrefix(text, "//"):
		case slices.Contains(keywords, keyword) && indent == 0:
			all = append(all, &statement{pos: pos, keyword: keyword, rest: rest, bodyFrom: end, bodyTo: end})
		case len(all) > 0 && (indent > 0 || strings.ContainsAny(text[:1], "|>}")):
			last := all[len(all)-1]
			last.body, last.bodyTo = append(last.body, line{pos, text}), end
			if !slices.Contains([]string{"transform", "declare", "format", "given", "expect"}, last.keyword) {
				return nil, diag.Errorf(pos, "%s takes one line; a statement starts at the margin", last.keyword)
			}
		default:
			return nil, &diag.Diagnostic{Pos: pos, Message: "expected a statement at the margin, not " + keyword, Hint: diag.Suggest(keyword, keywords)}
		}
	}
	return all, nil
}

func parseTests(src *diag.Source) ([]*test, error) {
	statements, err := parseStatements(src)
	if err != nil {
		return nil, err
	}
	var shared []*statement
	var tests []*test
	for _, s := range statements {
		switch {
		case s.rest == "":
			return nil, diag.Errorf(s.pos, "%s needs something after it on its line", s.keyword)
		case s.keyword == "test" && slices.ContainsFunc(tests, func(t *test) bool { return t.name == s.rest }):
			return nil, diag.Errorf(s.pos, "the file has a test of this name already")
		case s.keyword == "test":
			tests = append(tests, &test{s.pos, s.rest, slices.Clone(shared)})
		case len(tests) > 0:
			tests[len(tests)-1].add(s, shared)
		case s.keyword == "expect":
			return nil, &diag.Diagnostic{Pos: s.pos, Message: "expect belongs to a test", Hint: "start one with the line: test NAME"}
		default:
			shared = append(shared, s)
		}
	}
	if len(tests) == 0 {
		return nil, &diag.Diagnostic{Pos: diag.Pos{Source: src}, Message: "the file has no tests", Hint: "start one with the line: test NAME"}
	}
	return tests, nil
}

// add adds one of the test's own statements, which replaces a shared one about the same thing.
func (t *test) add(s *statement, shared []*statement) {
	t.statements = append(slices.DeleteFunc(t.statements, func(old *statement) bool {
		return slices.Contains(shared, old) && old.subject() == s.subject()
	}), s)
}

func (s *statement) subject() string {
	switch name, _ := cutWord(s.rest); s.keyword {
	case "graph", "transform":
		return "code"
	case "component":
		return s.keyword
	case "declare":
		return s.rest
	default:
		name, _, _ = strings.Cut(name, "=")
		return s.keyword + " " + name
	}
}

func (t *test) all(keywords ...string) []*statement {
	return slices.DeleteFunc(slices.Clone(t.statements), func(s *statement) bool { return !slices.Contains(keywords, s.keyword) })
}

// text returns the statement after its keyword, with its body.
func (s *statement) text() string {
	if len(s.body) == 0 {
		return s.rest
	}
	return s.rest + "\n" + strings.TrimRight(s.pos.Source.Text[s.bodyFrom:s.bodyTo], "\r\n")
}

// fileText returns the body's lines, each of which starts with >.
func (s *statement) fileText() (string, error) {
	var text strings.Builder
	for _, l := range s.body {
		content, ok := strings.CutPrefix(l.text, ">")
		if !ok {
			return "", diag.Errorf(l.pos, "each line of a file's text starts with >")
		}
		text.WriteString(strings.TrimPrefix(content, " ") + "\n")
	}
	return text.String(), nil
}

func (s *statement) table() (*harness.Table, error) {
	t := &harness.Table{Pos: s.pos}
	for i, l := range s.body {
		cells, ok := splitRow(strings.TrimSpace(l.text))
		switch {
		case !ok:
			return nil, &diag.Diagnostic{Pos: l.pos, Message: "a row of a table starts and ends with |", Hint: `write a value that holds | or starts with " as a JSON string`}
		case i == 0 && len(slices.Compact(slices.Sorted(slices.Values(cells)))) < len(cells):
			return nil, diag.Errorf(l.pos, "a field is named twice")
		case i == 0:
			t.Pos, t.Columns = l.pos, cells
		case len(cells) != len(t.Columns):
			return nil, diag.Errorf(l.pos, "this row has %d cells, and the table has %d columns", len(cells), len(t.Columns))
		default:
			t.Rows = append(t.Rows, harness.Row{Pos: l.pos, Cells: cells})
		}
	}
	return t, nil
}

// splitRow cuts at each bar, but for those in the strings of a cell that is JSON.
func splitRow(text string) (cells []string, ok bool) {
	if text, ok = strings.CutPrefix(text, "|"); !ok {
		return nil, false
	}
	for text != "" {
		text = strings.TrimLeft(text, " \t")
		isJSON, inString, end := strings.IndexAny(text, `"[{`) == 0, false, 0
		for ; end < len(text) && (inString || text[end] != '|'); end++ {
			if isJSON && text[end] == '"' {
				inString = !inString
			} else if inString && text[end] == '\\' {
				end++
			}
		}
		if end >= len(text) {
			return nil, false
		}
		cells, text = append(cells, strings.TrimSpace(text[:end])), text[end+1:]
	}
	return cells, len(cells) > 0
}
