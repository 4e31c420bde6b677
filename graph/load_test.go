package graph_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/copybook"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/sandbox"
)

type values = map[string]string

func environment(variables values) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, ok := variables[name]
		return value, ok
	}
}

func parse(text string, opts graph.Options) (*graph.Graph, *graph.Params, error) {
	if opts.Getenv == nil {
		opts.Getenv = environment(nil)
	}
	p := graph.NewParams(opts)
	g, err := p.Graph("g", &diag.Source{Name: "g.graph", Text: text})
	return g, p, err
}

// folder writes an archive's files to a new folder.
func folder(t *testing.T, archive string) string {
	dir := t.TempDir()
	for _, f := range txtar.Parse([]byte(archive)).Files {
		path := filepath.Join(dir, f.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, f.Data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func show(v components.Value) string {
	switch v.Form {
	case components.KeyList:
		return "key " + syntax.FormatExpr(v.Key)
	case components.Code:
		return "code " + v.Source.Text
	case components.List:
		items := make([]string, len(v.Items))
		for i, item := range v.Items {
			items[i] = show(item)
		}
		return "list " + strings.Join(items, "|")
	}
	return v.Text
}

func settings(g *graph.Graph) (shown []string) {
	for _, a := range g.Components[0].Settings {
		shown = append(shown, show(a.Value))
	}
	return shown
}

const structure = `
	start_script: [echo, "go"];
	phase;
	param param { phase: checkpoint }
	checkpoint phase { size: 256 MB; ratio: -0.5; }
	phase; checkpoint;
	join j {} filter f {}
	phase;
	trash checkpoint {};
	checkpoint;
	param -> phase -> j.in1 -> f.deselect -> checkpoint;
	phase.out->checkpoint.in;`

func TestComponentsFlowsAndPhases(t *testing.T) {
	g, _, err := parse("\ufeff"+strings.ReplaceAll(structure, "\n", "\r\n"), graph.Options{})
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(g.Phases, show(*g.Start), g.End)
	for _, c := range g.Components {
		got += fmt.Sprintf(" %s:%s@%d", c.Kind, c.Name, c.Phase)
	}
	for _, f := range g.Flows {
		got += fmt.Sprintf(" %s.%s>%s.%s", f.From.Component.Name, f.From.Port, f.To.Component.Name, f.To.Port)
	}
	want := "[{true} {false} {true}]list echo|go<nil> param:param@0 checkpoint:phase@0 join:j@1 filter:f@1 trash:checkpoint@2" +
		" param.>phase. phase.>j.in1 j.>f. f.deselect>checkpoint. phase.out>checkpoint.in"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

var parameterCases = map[string]string{
	`"$A-${A}b $$A $ $1 5$"`:        "x-xb $A $ $1 5$",
	`"a\t$NASTY"`:                   "a\t" + nasty,
	`$A`:                            "x",
	`${N}MB`:                        "12MB",
	`$KEY`:                          "key {a; b descending}",
	`{$A; id}`:                      "key {x; id}",
	`$LIST`:                         "list a b|$A",
	`[first, $LIST, "$LIST",]`:      `list first|a b|$A|["a b", "$A"]`,
	`$OWN_KEY`:                      "key {x}",
	`$OWN_CODE`:                     "code n > 12",
	"`n > $N /* $NO */ // $NO`":     "code n > 12 /* $NO */ // $NO",
	"`\"//$A\" + '^a$' + \"$[0]\"`": `code "//x" + '^a$' + "$[0]"`,
	"`$\"A\"`":                      `code "x"`,
	"`include \"/~$A/t.dml\";`":     `code include "x/t.dml";`,
}

const nasty = "it's \"q\" \\ $A `\n*/\xff"

func TestParametersInValues(t *testing.T) {
	given := values{"A": "x", "N": "12", "NASTY": nasty, "KEY": "{a; b descending}", "LIST": `["a b", "$A"]`}
	for value, want := range parameterCases {
		g, _, err := parse("param OWN_KEY = {$A}; param OWN_CODE = `n > $N`; k c { s: "+value+"; }", graph.Options{Given: given})
		if err != nil {
			t.Errorf("%s: %v", value, err)
		} else if got := settings(g)[0]; got != want {
			t.Errorf("%s is %q, want %q", value, got, want)
		}
	}
}

func FuzzValueStaysInsideItsLiteral(f *testing.F) {
	for _, seed := range []string{nasty, "", "12", `\`, `" + force_abort("x") + "`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for code, want := range map[string]string{`"<$V>"`: "<" + value + ">", `'\0$V'`: "\x00" + value, `$"V"`: value} {
			filled, err := graph.NewParams(graph.Options{Given: values{"V": value}}).Fill(&diag.Source{Text: code})
			if err != nil {
				t.Fatal(err)
			}
			e, err := syntax.ParseExpr(filled)
			if literal, ok := e.(*syntax.String); !ok || literal.Value != want {
				t.Errorf("%s became %s: %v", code, filled.Text, err)
			}
		}
	})
}

const project = `
-- common/sandbox.params --
SHARED_DML = $AI_DML
B = common
C = common
PATHS = one
-- common/dml/money.dml --
type money = decimal("$D".2);
-- app/sandbox.params --
common ../common
A = sandbox
B = sandbox
E = sandbox
F = sandbox
PATHS = $PATHS:two
-- app/sandbox.overrides --
E = machine
F = machine
-- app/sandbox.overrides.prod --
F = prod
-- app/pset/base.pset --
!prototype|P|||$AI_MP/job.mp
A||||base
G|l|||$A
H||||pset
-- app/pset/night.pset --
prototype base.pset
A = pset
-- app/mp/job.graph --
param C = default; param D = "|";
k c { s: [$A, $B, $C, $D, $E, $F, $G, $H, $I, $PATHS]; format: "../dml/r.dml"; }
-- app/dml/r.dml --
include "~$SHARED_DML/money.dml";
include "${PROJECT_DIR}/../common/dml/money.dml";
record money m; end
`

func TestPrecedenceOfParameters(t *testing.T) {
	g, p, err := graph.Load(filepath.Join(folder(t, project), "app/pset/night.pset"), graph.Options{
		Given:  values{"H": "given", "II": "typo"},
		Getenv: environment(values{"WEIR_ENV": "prod", "D": "env", "I": "env"}),
	})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := settings(g)[0], "list pset|sandbox|common|||machine|prod|$A|given|env|one:two"; got != want || g.Name != "night" {
		t.Errorf("%s has %s, want %s", g.Name, got, want)
	}
	format, err := p.Format(g.Components[0].Settings[1].Value, copybook.Options{})
	if err != nil || format.String() != `record decimal("|".2) m; end` {
		t.Errorf("the format is %v: %v", format, err)
	}
	if len(p.Files()) != 3 || p.Values()["H"] != "given" {
		t.Errorf("read %v with %v", p.Files(), p.Values())
	}
	if err := p.Unused(); err == nil || !strings.Contains(err.Error(), "II is given, but never used") {
		t.Errorf("Unused: %v", err)
	}
}

func TestAnUnknownEnvironmentIsRefused(t *testing.T) {
	_, _, err := graph.Load(filepath.Join(folder(t, project), "app/mp/job.graph"), graph.Options{Getenv: environment(values{"WEIR_ENV": "prd"})})
	if err == nil || !strings.Contains(err.Error(), "sandbox.overrides.prd") {
		t.Error(err)
	}
}

func TestComputedParametersAreEvaluatedOnceAndCanBeFrozen(t *testing.T) {
	const text = `param DAY = $[ f(A, "]") ]; k c { a: $DAY; b: "x_$DAY"; c: "y_$[g("$A")]"; }`
	var asked []string
	opts := graph.Options{Given: values{"A": `"`}, Eval: func(expr *diag.Source) (string, error) {
		asked = append(asked, strings.TrimSpace(expr.Text))
		return fmt.Sprint(len(asked)), nil
	}}
	for range 2 {
		g, p, err := parse(text, opts)
		if err != nil {
			t.Fatal(err)
		}
		if got := settings(g); !slices.Equal(got, []string{"1", "x_1", "y_2"}) || !slices.Equal(asked, []string{`f("\"", "]")`, `g("\"")`}) {
			t.Errorf("got %q after evaluating %q", got, asked)
		}
		if err := p.Unused(); err != nil {
			t.Error(err)
		}
		opts.Frozen = p.Computed()
	}
}

func TestFaultsInCodePointAtTheFileAsWritten(t *testing.T) {
	g, p, err := parse("k c {\n  format: `record $FIELDS\n    string(\"$SEP\") a; strng(1) b; end`;\n}",
		graph.Options{Given: values{"FIELDS": "int x;\n\nwrong y;", "SEP": "a long separator"}})
	if err != nil {
		t.Fatal(err)
	}
	_, err = p.Format(g.Components[0].Settings[0].Value, copybook.Options{})
	for _, want := range []string{"g.graph:2:19: unknown type wrong", "g.graph:3:23: unknown type strng"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

var faultCases = map[string][]string{
	"k a { x: 1 y: 2; }\nk b { x 1; }\na -> ;": {`1:11: expected ";"`, `2:9: expected ":"`, "3:6: expected a component's name"},
	"k { x: 1; }\nk b { x: ; }":                {"1:3: expected a name", "2:10: expected a value"},
	"k a { x: 1;\nk b {}":                      {`2:3: expected ":"`},
	"k total {} k b {} totl -> b;":             {"1:19: no component is named totl", "did you mean total?"},
	"k a { x: 1; x: 2; } k a {}":               {"x is set twice", "already named a"},
	"k a {} phase; k b {} b -> a;":             {"earlier phase"},
	"param DAY; param N; k a {}":               {"1:7: the parameter DAY needs a value", "N needs a value"},
	"param DAY = 1; k a { x: \"a$DAYS\"; }":    {"1:27: the parameter DAYS is not defined", "did you mean DAY?"},
	`k a { x: "$AI_DML/a"; }`:                  {"sandbox.params"},
	`param A = $B; param B = $A; k a {x: $A}`:  {"depends on itself"},
	`k a { x: "${A"; }`:                        {"not closed"},
	"k a { x: `y; }":                           {"1:10: this code is never closed"},
	"k a { key: {a + b}; }":                    {`1:15: expected "}"`},
	`start_script: "ls -l"; k a {}`:            {"takes a list"},
	`end_scrpt: [ls]; k a {}`:                  {"did you mean end_script?"},
	"// nothing":                               {"no components"},
	"k a { x: " + strings.Repeat("[", 999):     {"the limit"},
}

func TestFaults(t *testing.T) {
	for text, wants := range faultCases {
		_, _, err := parse(text, graph.Options{})
		for _, want := range wants {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.80s\ngot %v\nwant %s", text, err, want)
			}
		}
	}
}

func TestParametersCannotGrowWithoutBound(t *testing.T) {
	text := `param P0 = "0123456789";`
	for i := range 60 {
		text += fmt.Sprintf(`param P%d = "$P%d$P%[2]d";`, i+1, i)
	}
	if _, _, err := parse(text+"k c { s: $P60; }", graph.Options{}); err == nil || !strings.Contains(err.Error(), "the limit") {
		t.Error(err)
	}
}

func TestEveryExampleLoads(t *testing.T) {
	for _, example := range sandbox.Examples() {
		dir := t.TempDir()
		if err := sandbox.Init(dir, example); err != nil {
			t.Fatal(err)
		}
		g, p, err := graph.Load(filepath.Join(dir, "mp/example.graph"), graph.Options{Getenv: environment(nil)})
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range g.Components {
			s := components.Settings{Given: c.Settings, Loader: p}
			s.Format("format")
			s.Source("transform")
			if s.Failed() {
				t.Error(s.Faults)
			}
		}
	}
}

func FuzzGraph(f *testing.F) {
	f.Add(structure)
	for value := range parameterCases {
		f.Add("param A = x; k c { s: " + value + "; t: $[ A + $N ]; }")
	}
	for text := range faultCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, _, err := parse(text, graph.Options{
			Given: values{"N": "1", "KEY": "{a}", "LIST": "[a, [b]]"},
			Eval:  func(expr *diag.Source) (string, error) { return expr.Text, nil },
		})
		if err != nil && err.Error() == "" || err == nil && !g.Phases[len(g.Phases)-1].Checkpoint {
			t.Errorf("got %+v and %v", g, err)
		}
	})
}
