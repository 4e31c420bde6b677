package graph_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/components/catalog"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/graph"
)

// outline lists a graph's components, then its flows.
func outline(g *graph.Graph) string {
	var names, flows []string
	for _, c := range g.Components {
		names = append(names, c.Name)
	}
	end := func(e graph.Endpoint) string { return strings.TrimSuffix(e.Component.Name+":"+e.Port, ":") }
	for _, f := range g.Flows {
		flows = append(flows, end(f.From)+">"+end(f.To))
	}
	return strings.Join(names, " ") + " | " + strings.Join(flows, " ")
}

const pipe = `subgraph pipe { input in; optional input extra; output out; optional output bad;
	k m {} k pre {} k post {} in -> m -> out; extra -> pre -> m; m.reject -> post -> bad; } `

func TestWhatIsLeftToRun(t *testing.T) {
	for text, want := range map[string]string{
		pipe + "k a {} pipe p {} k z {} a -> p -> z;":                                     "a p.m z | a>p.m p.m>z",
		pipe + "k a {} pipe p {} k z {} a -> p.extra -> z; a -> p.bad -> z;":              "a p.m p.pre p.post z | a>p.m a>p.pre p.pre>p.m p.m:reject>p.post p.m>z p.post>z",
		pipe + "k a {} pipe p { condition: 0; } k z {} k r {} a -> p -> z; p.bad -> r;":   "a z | a>z",
		pipe + "k a {} pipe p { condition: F; when_off: remove; } k z {} a -> p -> z;":    " | ",
		"k a {} k b { condition: f; } k c { condition: False; } k z {} a -> b -> c -> z;": "a z | a>z",
		`k a { condition: no; } k b { condition: ""; } a -> b;`:                           "a b | a>b",
		"k a {} k b {} k j { condition: 0; } k z {} a -> j.in0 -> z; b -> j.in1;":         "a z | a>z",
		"k a {} k w {} k r { condition: 0; url: $UNSET; } a -> w; w.reject -> r;":         "a w | a>w",
		"k a {} k f {} k z { condition: 0; } k r {} a -> f -> z; f.reject -> r;":          " | ",
		"k a {} k f {} k z { condition: 0; } k d {} a -> f -> z; f.dup -> d;":             "a f d f.out.trash | a>f f:dup>d f>f.out.trash",
		"k a {} run_program p {} k z { condition: 0; } a -> p -> z;":                      "a p p.out.trash | a>p p>p.out.trash",
		"input optional {} output include {} optional -> include;":                        "optional include | optional>include",
	} {
		if g, _, err := parse(text, graph.Options{}); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := outline(g); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestScopeOfParameters(t *testing.T) {
	const text = `param A = job; param B = job;
		subgraph inner { param C; k m { v: "$A $B $C"; } }
		subgraph outer { param A; param B = "$B+$A"; inner i { C: $B; } }
		outer o { A: own; }`
	g, _, err := parse(text, graph.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := settings(g)[0]; got != "job job job+own" {
		t.Errorf("got %s", got)
	}
}

func TestAUseKeepsAComputedValueOnlyForTheSameArguments(t *testing.T) {
	const text = "subgraph s { param P; k m { v: $[ P ]; } } s u { P: %s; }"
	run := 0
	value := func(argument string, frozen values) (string, values) {
		run++
		eval := func(expr *diag.Source) (string, error) { return fmt.Sprint(strings.TrimSpace(expr.Text), run), nil }
		g, p, err := parse(fmt.Sprintf(text, argument), graph.Options{Eval: eval, Frozen: frozen})
		if err != nil {
			t.Fatal(err)
		}
		return settings(g)[0], p.Computed()
	}
	_, frozen := value("a", nil)
	same, _ := value("a", frozen)
	other, _ := value("b", frozen)
	if same != `"a"1` || other != `"b"3` {
		t.Errorf("got %s and %s", same, other)
	}
}

func TestEveryPortIsKnownInTheMiddleOfAChain(t *testing.T) {
	for _, d := range catalog.All() {
		for i, p := range slices.Concat(d.Inputs, d.AllOutputs()) {
			port := strings.Replace(p.Name, "#", "1", 1)
			g, _, err := parse("k a {} k c {} "+d.Kind+" b {} a -> b."+port+" -> c;", graph.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if isInput := g.Flows[0].To.Port == port; isInput != (i < len(d.Inputs)) {
				t.Errorf("%s.%s is taken to be on the wrong side: see inputNames", d.Kind, port)
			}
		}
	}
}

// tower declares subgraphs s1 to sN, each of which has the body given and may use the one below it as %[1]s.
func tower(height int, body string) string {
	var text strings.Builder
	for i := 1; i <= height; i++ {
		fmt.Fprintf(&text, "subgraph s%d { %s }\n", i, fmt.Sprintf(body, fmt.Sprint("s", i-1)))
	}
	return text.String()
}

func TestFaultsInSubgraphsAndConditions(t *testing.T) {
	const wire = "subgraph s0 { input i; output o; i -> o; i -> o; }"
	for text, want := range map[string]string{
		"subgraph a { b x {} } subgraph b { a y {} }":                      "the subgraph a uses itself: a > b > a",
		"subgraph sort { sort s {} }":                                      "hides a kind",
		"subgraph a {} subgraph a {}":                                      "already named a",
		"subgraph a { subgraph b {} }":                                     "outside other subgraphs",
		"subgraph a { k x {} checkpoint; }":                                "cannot hold a checkpoint",
		"subgraph a { url: x; }":                                           "no settings of its own",
		"subgraph a { param condition; }":                                  "cannot be named condition",
		"subgraph a { input i; output i; }":                                "the port i is declared twice",
		"subgraph a { input i; }":                                          "no flow inside a joins its input i",
		"subgraph a { input i; k i {} }":                                   "a port of a is already named i",
		"subgraph a { input i; k x {} x -> i; }":                           "flows can only start there",
		"subgraph a { input rows; k x {} rowz -> x; }":                     "did you mean rows?",
		"subgraph a { input i k x {} }":                                    `expected ";"`,
		"subgraph a { k x {}":                                              `expected "}"`,
		"subgraph a { param P = $Q; param Q = $P; k x { v: $P; } } a u {}": "P depends on itself",
		"subgraph a { param long = 1; k x { v: $lnog; } } a u {}":          "did you mean long?",
		"subgraph a { k x {} } a u {} k z {} u -> z;":                      "u has no output",
		"input i; k x {}":                                                  "only a subgraph has ports",
		`include "missing.graph"; k x {}`:                                  "g.graph:1:9: cannot read missing.graph",
		wire + "k a {} s0 u {} a -> u;":                                    "no flow leaves u.o",
		wire + "k z {} s0 u {} u -> u -> z;":                               "come back to it",
		"k a { condition: `1 == 2`; }":                                     "condition takes a single value",
		"k a { condition: $UNSET; }":                                       "UNSET is not defined",
		"k a { when_off: drop; }":                                          "choose from: flow, remove",
		"k a {} k c { condition: 0; } k z {} a -> c.after -> z;":           "add when_off: remove",
		strings.Repeat("subgraph a {", 100_000):                            "braces are nested more than",
		tower(1000, "%s u {}"):                                             "nested more than 32 deep",
		tower(30, "%[1]s a {} %[1]s b {}"):                                 "more than 100000 components",
		wire + tower(30, "input i; output o; %s u {} i -> u -> o; i -> u;") + "k a {} s30 u {} k z {} a -> u -> z;": "multiply into more than",
		"subgraph s0 { param P; k x { v: $P; } }" + tower(30, `param P; %s u { P: "$P$P"; }`) + "s30 u { P: x; }":   "which is the limit",
	} {
		if _, _, err := parse(text, graph.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s:\n got %v\nwant %s", text, err, want)
		}
	}
}
