package testcmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/harness"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/sandbox"
	"github.com/weir/weir/xfr"
)

// transformName is the name of the component that runs a transform which is tested alone.
const transformName = "transform"

// setup is a test's rig.
type setup struct {
	*harness.Rig
	params *graph.Params
	// alone is the component or transform that is tested by itself, or "".
	alone string
}

// graphText is graph source whose pieces stand on the lines of the statements that they came from, so that faults point there.
type graphText struct{ strings.Builder }

func (g *graphText) add(s *statement, format string, args ...any) {
	wanted := strings.Count(s.pos.Source.Text[:s.pos.Offset], "\n")
	g.WriteString(strings.Repeat("\n", max(0, wanted-strings.Count(g.String(), "\n"))))
	fmt.Fprintf(g, format, args...)
}

func (g *graphText) load(params *graph.Params, file *diag.Source) (*graph.Graph, error) {
	return params.Graph("test", &diag.Source{Name: file.Name, Dir: file.Dir, Text: g.String()})
}

// valueOf reads a value as a graph would. A path needs no quotes.
func valueOf(params *graph.Params, s *statement, setting, text string) (*graph.Component, error) {
	var g graphText
	g.add(s, "test value { %s: %s; }", setting, quoted(text))
	loaded, err := g.load(params, s.pos.Source)
	if err != nil {
		return nil, err
	}
	return loaded.Components[0], nil
}

func quoted(path string) string {
	if strings.IndexAny(path, "\"`") == 0 {
		return path
	}
	return syntax.Quote(path)
}

// pathOf fills in the parameters of a path, which starts at the test's folder.
func pathOf(params *graph.Params, s *statement, text string) (string, error) {
	c, err := valueOf(params, s, "path", text)
	if err != nil {
		return "", err
	}
	return sandbox.Resolve(s.pos.Source.Dir, c.Settings[0].Value.Text), nil
}

func (t *test) load() (*graph.Graph, *graph.Params, error) {
	file := t.pos.Source
	opts := graph.Options{Given: map[string]string{}, Eval: xfr.EvalText, Sandbox: file.Name}
	for _, s := range t.all("param") {
		name, value, ok := strings.Cut(s.rest, "=")
		if !ok {
			return nil, nil, diag.Errorf(s.pos, "write a parameter as: param NAME=VALUE")
		}
		opts.Given[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	params, code := graph.NewParams(opts), t.all("graph", "transform")
	if len(code) != 1 {
		return nil, nil, diag.Errorf(t.pos, "a test needs one line that says what it tests: graph PATH, or transform PATH")
	}
	if code[0].keyword == "transform" {
		g, err := t.transformGraph().load(params, file)
		return g, params, err
	}
	if declared := t.all("declare"); len(declared) > 0 {
		return nil, nil, diag.Errorf(declared[0].pos, "declare goes with transform, not with graph")
	}
	path, err := pathOf(params, code[0], code[0].rest)
	if err != nil {
		return nil, nil, err
	}
	opts.Sandbox = ""
	return graph.Load(path, opts)
}

// transformGraph writes a graph around a transform: a reader for each input's format, and any lookups declared.
func (t *test) transformGraph() *graphText {
	g := &graphText{}
	for _, s := range t.statements {
		switch name, rest := cutWord(s.text()); {
		case s.keyword == "declare":
			g.add(s, "%s", s.text())
		case s.keyword == "format" && strings.HasPrefix(name, "in"):
			g.add(s, `input_file %s { url: "/dev/null"; format: %s; } %[1]s -> %[3]s.%[1]s;`, name, quoted(rest), transformName)
		case s.keyword == "transform":
			kind := "reformat"
			if as, after := cutWord(rest); as == "as" {
				kind, rest = cutWord(after)
			}
			settings := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(rest), "{"), "}")
			g.add(s, "%s %s { transform: %s; %s }", kind, transformName, quoted(name), settings)
			if !slices.ContainsFunc(t.all("expect"), func(e *statement) bool { return strings.HasPrefix(e.rest, "out") }) {
				g.add(s, " trash unchecked {} %s -> unchecked;", transformName)
			}
		}
	}
	return g
}

// setUp returns a rig that has the test's inputs. It must be closed if it is not nil.
func (t *test) setUp(opts run.Options) (*setup, error) {
	g, params, err := t.load()
	if err != nil {
		return nil, err
	}
	rig, err := harness.New(g, params, opts)
	if err != nil {
		return nil, err
	}
	u := &setup{Rig: rig, params: params}
	if len(t.all("transform")) > 0 {
		u.alone = transformName
	}
	for _, step := range []struct {
		keyword string
		apply   func(*statement) error
	}{{"format", u.format}, {"component", u.isolate}, {"given", u.give}} {
		for _, s := range t.all(step.keyword) {
			if err := step.apply(s); err != nil {
				return u, err
			}
		}
	}
	return u, nil
}

func (u *setup) format(s *statement) error {
	name, value := cutWord(s.text())
	setting := "format"
	if number, isOutput := strings.CutPrefix(name, "out"); u.alone != "" && isOutput && !u.Has(name) {
		name, setting = u.alone, setting+number
	}
	c, err := valueOf(u.params, s, setting, value)
	if err != nil {
		return err
	}
	return u.Set(s.pos, name, c.Settings[0])
}

func (u *setup) isolate(s *statement) error {
	if u.alone != "" {
		return diag.Errorf(s.pos, "a test has one transform, or one component of a graph")
	}
	u.alone = s.rest
	return u.Isolate(s.pos, s.rest)
}

func (u *setup) give(s *statement) error {
	name, how := cutWord(s.rest)
	for _, port := range []string{name, name + ".in"} {
		if source := harness.SourceOf(u.alone, port); u.Has(source) {
			name = source
		}
	}
	if u.alone != "" && !u.Has(name) {
		return &diag.Diagnostic{Pos: s.pos, Message: fmt.Sprintf("%s has no input or lookup named %s", u.alone, name),
			Hint: "name a port such as in; a transform's needs a line such as: format in FILE.dml"}
	}
	switch word, path := cutWord(how); {
	case how == "":
		table, err := s.table()
		if err != nil {
			return err
		}
		return u.Give(s.pos, name, table)
	case how == "as text":
		text, err := s.fileText()
		return cmp.Or(err, u.GiveText(s.pos, name, text))
	case word == "from" && path != "" && len(s.body) == 0:
		path, err := pathOf(u.params, s, path)
		return cmp.Or(err, u.GiveFile(s.pos, name, path))
	}
	return diag.Errorf(s.pos, "write `given NAME` above a table, `given NAME as text` above lines, or `given NAME from PATH`")
}

// capture resolves a port of the component that is tested alone, or else a name in the graph.
func (u *setup) capture(s *statement, name string) (*harness.Capture, error) {
	if u.alone != "" && name != u.alone && !strings.HasPrefix(name, u.alone+".") {
		name = u.alone + "." + name
	}
	return u.Capture(s.pos, name)
}
