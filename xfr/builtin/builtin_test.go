package builtin_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/xfr"
	"github.com/weir/weir/xfr/builtin"
)

var update = flag.Bool("update", false, "rewrite docs/functions.md")

func compile(expr string, record *dml.Type) (*xfr.Runner, error) {
	p, err := xfr.Load(nil, xfr.Env{})
	if err != nil {
		return nil, err
	}
	f, err := p.CompileExpr(&diag.Source{Name: "test", Text: expr}, record, nil)
	if err != nil {
		return nil, err
	}
	f.Needs(batch.NeedAll(f.Result, batch.Value))
	return f.NewRunner(p.NewState(), nil), nil
}

// evaluate returns an expression's value as m_eval prints it, or how it failed.
func evaluate(expr string) string {
	runner, err := compile(expr, nil)
	if err != nil {
		return "refused: " + err.Error()
	}
	out, failures, err := runner.Run(1, batch.All(1))
	if err != nil {
		return "aborted: " + err.Error()
	}
	if len(failures) > 0 {
		return "rejected: " + failures[0].Message
	}
	return string(render.Text(nil, out.Column, 0))
}

func TestExamples(t *testing.T) {
	for _, f := range builtin.All() {
		if f.Bind != nil && len(f.Examples) == 0 && f.Name != "write_to_log_file" {
			t.Errorf("%s has no example", f.Name)
		}
		for _, e := range f.Examples {
			if got := evaluate(e.Expr); got != e.Want {
				t.Errorf("%s\n got %s\nwant %s", e.Expr, got, e.Want)
			}
		}
	}
}

// Each line of testdata/*.txt is `expression => value`. In place of a value,
// `rejected:` or `refused:` and part of the message expects a run-time or a compile error.
func TestCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			if line != "" && !strings.HasPrefix(line, "//") {
				expr, want, _ := strings.Cut(line, " => ")
				expect(t, fmt.Sprintf("%s:%d", path, i+1), expr, want)
			}
		}
	}
}

func expect(t *testing.T, place, expr, want string) {
	t.Helper()
	got := evaluate(expr)
	kind, part, _ := strings.Cut(want, ": ")
	isError := kind == "rejected" || kind == "refused"
	if got != want && !(isError && strings.HasPrefix(got, kind) && strings.Contains(got, part)) {
		t.Errorf("%s: %s\n got %.300s\nwant %s", place, expr, got, want)
	}
}

func TestFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("latin.txt", []byte("caf\xe9"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][2]string{
		{`write_to_log_file("a.log", "one")`, `1`},
		{`write_to_log_file("a.log", "two")`, `1`},
		{`write_to_log_file("missing/a.log", "two")`, `rejected: missing/a.log`},
		{`read_file("a.log")`, `"one\ntwo\n"`},
		{`read_file("latin.txt")`, `rejected: not valid UTF-8`},
		{`file_information("a.log").size`, `8`},
		{`file_information(".").is_directory`, `1`},
		{`directory_listing(".")`, `[vector "a.log", "latin.txt"]`},
		{`directory_listing(".", "*.log")`, `[vector "a.log"]`},
	} {
		expect(t, "files", c[0], c[1])
	}
}

func TestHelp(t *testing.T) {
	f, _ := builtin.Find("string_lpad")
	want := "string string_lpad(string s, int n, string pad = \" \")\n\nPads on the left"
	if got := f.Describe(); !strings.HasPrefix(got, want) || !strings.Contains(got, `=> "**7"`) {
		t.Errorf("got %s", got)
	}
	for name := range builtin.NotBuilt {
		if _, ok := builtin.Find(name); ok {
			t.Errorf("%s is built", name)
		}
	}
}

func TestReferencePage(t *testing.T) {
	const path = "../../docs/functions.md"
	if *update {
		if err := os.WriteFile(path, []byte(builtin.Reference()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile(path); err != nil || string(page) != builtin.Reference() {
		t.Errorf("docs/functions.md is out of date: run go test ./xfr/builtin -update (%v)", err)
	}
}
