package catalog_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/weir/weir/components/catalog"
	"github.com/weir/weir/graph/run"
)

const (
	benchRecords = 1_000_000
	benchFormat  = "`record decimal(\"|\") id; string(1) region; string(\"|\") item; decimal(\"|\".2) q1, q2; decimal(\"\\n\".2) q3; end`"
)

// BenchmarkComponents times whole jobs that read a file, pass it through one component and write the result.
// A case is the rest of the graph: it takes the flow from src and gives one to dst. replicate shows the cost of the rest.
func BenchmarkComponents(b *testing.B) {
	const through = " src -> c -> dst;"
	cases := []string{
		"replicate c {}" + through,
		"filter_by_expression c { select_expr: `q1 > q2`; }" + through,
		"reformat c { transform: `out :: f(in) = begin out.* :: in.*; out.sum :: in.q1 + in.q2; end;`; }" + through,
		"switch c { selector: region; case0: [a, b, c]; } src -> c; c.out0 -> dst; c.otherwise -> dst;",
		"modify c { drop: [q2]; rename: [\"name = item\"]; }" + through,
		"redefine_format c { format: `record string(\"|\") id; string(\"\\n\") rest; end`; }" + through,
		"validate_records c {}" + through,
		"normalize c { transform: `out :: length(in) = begin out :: 3; end; out :: normalize(in, i) = begin out.id :: in.id; out.i :: i; end;`; }" + through,
		"normalize c { transform: `out :: finished(in, i) = begin out :: i == 3; end; out :: normalize(in, i) = begin out.id :: in.id; out.i :: i; end;`; }" + through,
		"pivot c { fields: [q1, q2, q3]; name_field: quarter; }" + through,
		"vertical_pivot c { key: {id}; sorted_input: true; fields: [q1]; count: 2; }" + through,
		"denormalize c { key: {id}; sorted_input: true; vector: v; fields: [q1]; }" + through,
		"key_change c { key: {id}; sorted_input: true; }" + through,
		"fuse c { transform: `out :: fuse(a, b) = begin out.id :: a.id; out.item :: b.item; end;`; } src -> c.in0; src -> c.in1; c -> dst;",
		"sample c { percent: 50; }" + through,
		"head c { period: 2; count: -1; }" + through,
		"tail c {}" + through,
		"run_program c { command: [cat]; }" + through,
		"write_multiple_files c { filename: region; } src -> c; src -> dst;",
	}
	b.Chdir(b.TempDir())
	b.Setenv("AB_WORK_DIR", "work")
	generate := fmt.Sprintf("generate_records c { count: %d; sequential: [id]; format: %s; } output_file dst { url: \"in.dat\"; } c -> dst;", benchRecords, benchFormat)
	runGraph(b, generate)
	for _, text := range append(cases, generate) {
		kind, _, _ := strings.Cut(text, " ")
		if text != generate {
			text = "input_file src { url: \"in.dat\"; format: " + benchFormat + "; } output_file dst { url: \"/dev/null\"; }" + text
		}
		b.Run(kind, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				runGraph(b, text)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/benchRecords, "ns/record")
		})
	}
}

func runGraph(b *testing.B, text string) {
	if err := os.WriteFile("job.graph", []byte(text), 0o666); err != nil {
		b.Fatal(err)
	}
	if _, err := run.Job(b.Context(), run.Options{Path: "job.graph", Catalog: catalog.All(), Workers: runtime.GOMAXPROCS(0)}); err != nil {
		b.Fatal(err)
	}
}
