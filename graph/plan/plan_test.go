package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/components/catalog"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/plan"
	"github.com/weir/weir/mfs/vfs"
)

// shapes holds pieces of graph that are repeated to make a large one. Each takes n%[1]d and ends in n%[2]d.
var shapes = map[string]struct {
	components int
	text       string
}{
	"chain":    {1, "reformat n%[2]d { transform: `out :: reformat(in) = begin out.id :: in.id + 1; out.* :: in.*; end;`; } n%[1]d -> n%[2]d;"},
	"sorts":    {2, "sort s%[1]d { key: {name}; } dedup n%[2]d { key: {id}; keep: unique_only; } n%[1]d -> s%[1]d -> n%[2]d;"},
	"rejoins":  {1, "join n%[2]d { key: {id}; } n%[1]d -> n%[2]d.in0; n%[1]d -> n%[2]d.in1;"},
	"diamonds": {2, "gather g%[1]d {} leading_records n%[2]d { count: 5; } n%[1]d -> g%[1]d -> n%[2]d; n%[1]d -> n%[2]d;"},
	"fan":      {1, "replicate n%[2]d {} n0 -> n%[2]d; n%[1]d -> end;"},
	"phases":   {1, "replicate n%[2]d {} n%[1]d -> n%[2]d; phase;"},
}

func build(tb testing.TB, shape string, size int) *plan.Plan {
	var text strings.Builder
	text.WriteString("input_file n0 { url: \"in.dat\"; format: `record decimal(\"|\") id; string(\"\\n\") name; end`; }\n")
	pieces := size / shapes[shape].components
	for i := range pieces {
		fmt.Fprintf(&text, shapes[shape].text+"\n", i, i+1)
	}
	fmt.Fprintf(&text, "output_file end { url: \"out.dat\"; } n%d -> end;", pieces)
	params := graph.NewParams(graph.Options{FS: vfs.OS})
	g, err := params.Graph(shape, &diag.Source{Name: shape, Text: text.String()})
	if err != nil {
		tb.Fatal(err)
	}
	p, err := plan.Build(g, params, vfs.OS, catalog.All(), plan.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

func TestEveryNodeIsDrainedOnceAfterItsProducers(t *testing.T) {
	for shape := range shapes {
		for _, phase := range build(t, shape, 60).Phases {
			drained := map[*plan.Node]bool{}
			for _, stage := range phase.Stages {
				for _, e := range stage.Source.In {
					if !drained[e.From] {
						t.Errorf("%s: %s is drained before %s", shape, e.To.Name, e.From.Name)
					}
				}
				drained[stage.Source] = true
			}
			if len(drained) != len(phase.Nodes) || len(phase.Stages) != len(phase.Nodes) {
				t.Errorf("%s: %d stages drain %d of %d nodes", shape, len(phase.Stages), len(drained), len(phase.Nodes))
			}
		}
	}
}

func BenchmarkCompile500Components(b *testing.B) {
	for shape := range shapes {
		b.Run(shape, func(b *testing.B) {
			for b.Loop() {
				build(b, shape, 500)
			}
		})
	}
}
