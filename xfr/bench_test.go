package xfr_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
)

func BenchmarkTransforms(b *testing.B) {
	const rows = 1024
	in := format(`record decimal("|") id; date("YYYY-MM-DD")("|") day; string("|") status; decimal("|") qty; decimal("|".2) price, discount; end`)
	random := rand.New(rand.NewPCG(1, 1))
	var lines []string
	for i := range rows {
		status := []string{"OPEN", "PAID", "VOID", "SHIPPED"}[random.IntN(4)]
		lines = append(lines, fmt.Sprintf("%d|2024-01-%02d|%s|%d|%d.50|0.0%d", 1000000+i, 1+i%28, status, random.IntN(50), random.IntN(900), i%10))
	}
	money := format(`record decimal("|".2) net; end`)
	for _, c := range []struct {
		name, text string
		result     *dml.Type
	}{
		{"filter", `out :: main(in) = in.status != "VOID" && in.qty >= 10;`, dml.Int64},
		{"arithmetic", `out :: main(in) = begin out.net :: in.qty * in.price * (1 - in.discount); end;`, money},
		{"division", `out :: main(in) = begin out.net :: in.price / (in.qty + 1); end;`, money},
		{"priorities", `out :: main(in) = begin out.band :1: if (in.qty > 40) "high"; out.band :2: if (in.qty > 9) "mid"; out.band :: "low"; end;`, nil},
		{"loop", `out :: main(in) = begin let int sum = 0; let long n = in.id; while (n > 0) begin sum = sum + n % 10; n = n / 10; end out :: sum; end;`, nil},
		{"sequence", `out :: main(in) = next_in_sequence();`, nil},
		{"global", `let decimal("") total = 0; out :: main(in) = begin total = total + in.qty * in.price; out.net :: total; end;`, money},
		{"branching global", `let string("") last = ""; let int run = 0;
			out :: main(in) = begin if (in.status == last) run = run + 1; else run = 1; last = in.status; out :: run; end;`, nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			f := compiled(b, c.text, c.result, in)
			input := read(in, f.Needs(batch.NeedAll(f.Result, batch.Value))[0], lines, 1)
			runner := f.NewRunner(nil, nil)
			for b.Loop() {
				if _, failures, err := runner.Run(rows, input.Sel, input); err != nil || len(failures) > 0 {
					b.Fatal(failures, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/record")
		})
	}
}
