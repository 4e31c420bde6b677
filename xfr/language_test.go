package xfr_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/xfr"
)

// TestLanguage runs testdata/*.xfr. A file holds transforms parted by lines of
// `---`, and its comments say what to expect:
//
//	//= EXPR => WANT        an expression that needs no record
//	//: EXPR                an expression over the type `input`, or
//	//: rules NAME          a function, which gives the type `output` if there is one; then
//	//  A|B => WANT         the next record, and its result
//	CODE // error: TEXT     the next `rules` does not compile, and says TEXT of this line
//
// WANT is a value as m_eval prints it, or one of reject:, abort: and error:
// with a part of the message.
func TestLanguage(t *testing.T) {
	for _, s := range scripts(t) {
		t.Run(s.source.Name, func(t *testing.T) {
			p, err := xfr.Load(s.source, testEnv())
			if err != nil {
				t.Fatal(err)
			}
			if len(s.faults) == 0 {
				if err := p.Check(); err != nil {
					t.Errorf("Check: %v", err)
				}
			}
			for _, tab := range s.tables {
				tab.run(t, p, s)
			}
		})
	}
}

type script struct {
	source *diag.Source
	tables []*table
	faults map[int]string // by line
}

type table struct {
	place, code   string
	inputs, wants []string
}

func scripts(t testing.TB) []script {
	paths, err := filepath.Glob("testdata/*.xfr")
	if err != nil || len(paths) == 0 {
		t.Fatal("no test files", err)
	}
	var all []script
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		skipped := 0
		for chunk := range strings.SplitSeq(string(text), "\n---\n") {
			all = append(all, parseScript(filepath.Base(path), strings.Repeat("\n", skipped)+chunk))
			skipped += strings.Count(chunk, "\n") + 2
		}
	}
	return all
}

func parseScript(name, text string) script {
	s := script{source: &diag.Source{Name: name, Text: text}, faults: map[int]string{}}
	for i, line := range strings.Split(text, "\n") {
		place := fmt.Sprintf("%s:%d", name, i+1)
		left, want, isCase := strings.Cut(line, " => ")
		if code, ok := strings.CutPrefix(left, "//= "); ok {
			s.tables = append(s.tables, &table{place, code, []string{""}, []string{want}})
		} else if code, ok := strings.CutPrefix(line, "//: "); ok {
			s.tables = append(s.tables, &table{place: place, code: code})
		} else if input, ok := strings.CutPrefix(left, "//  "); ok && isCase {
			last := s.tables[len(s.tables)-1]
			last.inputs, last.wants = append(last.inputs, input), append(last.wants, want)
		} else if _, fault, ok := strings.Cut(line, "// error: "); ok {
			s.faults[i+1] = fault
		}
	}
	return s
}

func (tab *table) run(t *testing.T, p *xfr.Package, s script) {
	in := p.Type("input")
	if tab.inputs != nil && tab.inputs[0] == "" && len(tab.inputs) == 1 || in == nil {
		in = &dml.Type{Kind: dml.Record}
	}
	var f *xfr.Function
	var err error
	if name, ok := strings.CutPrefix(tab.code, "rules "); ok {
		f, err = p.Compile(name, []xfr.Param{{Type: in}}, p.Type("output"))
	} else {
		f, err = p.CompileExpr(&diag.Source{Name: "expr", Text: tab.code}, in, nil)
	}
	switch {
	case len(tab.wants) == 0:
		checkFaults(t, tab.place, err, s.faults)
		return
	case err != nil:
		if !matches("error: "+err.Error(), tab.wants[0]) {
			t.Errorf("%s: %v", tab.place, err)
		}
		return
	}
	need := f.Needs(batch.NeedAll(f.Result, batch.Spelling))[0]
	const many = 200
	inputs := slices.Repeat(tab.inputs, 1+many/len(tab.inputs))
	if slices.ContainsFunc(tab.wants, func(want string) bool { return strings.HasPrefix(want, "abort:") }) {
		inputs = tab.inputs
	}
	single := runAll(p, f, in, need, inputs, 1)
	for i, want := range tab.wants {
		if !matches(single[i], want) {
			t.Errorf("%s: for %q got %s, want %s\n%s", tab.place, tab.inputs[i], single[i], want, f.Disassemble())
			return
		}
	}
	for _, size := range []int{3, many} {
		for i, got := range runAll(p, f, in, need, inputs, size) {
			if got != single[i] && !strings.HasPrefix(got, "abort:") {
				t.Errorf("%s: record %d gives %s in batches of %d, and %s alone\n%s", tab.place, i, got, size, single[i], f.Disassemble())
				return
			}
		}
	}
}

func matches(got, want string) bool {
	for _, kind := range []string{"reject: ", "abort: ", "error: "} {
		if part, ok := strings.CutPrefix(want, kind); ok {
			return strings.HasPrefix(got, kind) && strings.Contains(got, part)
		}
	}
	return got == want
}

func checkFaults(t *testing.T, place string, err error, wants map[int]string) {
	var list diag.List
	if !errors.As(err, &list) || len(list) != len(wants) {
		t.Errorf("%s: want %d faults, got:\n%v", place, len(wants), err)
		return
	}
	for _, d := range list {
		line, _, _ := d.Pos.Line()
		if want, ok := wants[line]; !ok || !strings.Contains(d.Message+" "+d.Hint, want) {
			t.Errorf("%s: want %q, got %v", place, want, d)
		}
	}
}

// runAll runs the inputs in batches whose selections have gaps, and returns each one's outcome.
func runAll(p *xfr.Package, f *xfr.Function, in *dml.Type, need batch.Need, inputs []string, size int) []string {
	runner := f.NewRunner(p.NewState(), nil)
	var outcomes []string
	for lines := range slices.Chunk(inputs, size) {
		b := read(in, need, lines, min(size, 2))
		result, failures, err := runner.Run(b.N, b.Sel, b)
		for _, row := range b.Sel {
			switch {
			case err != nil:
				outcomes = append(outcomes, "abort: "+err.Error())
			case len(failures) > 0 && failures[0].Row == row:
				outcomes, failures = append(outcomes, "reject: "+failures[0].Field+": "+failures[0].Message), failures[1:]
			case slices.Contains(result.Sel, row):
				outcomes = append(outcomes, string(render.Text(nil, result.Column, row)))
			default:
				outcomes = append(outcomes, "lost")
			}
		}
	}
	return outcomes
}
