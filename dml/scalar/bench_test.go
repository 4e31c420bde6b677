package scalar

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/decimal"
)

const benchRows = 1024

// benchmarks have numbers of 1 to so many digits, in no pattern.
var benchmarks = []struct {
	name, declaration string
	digits            int
}{
	{"short", `decimal("|")`, 8}, {"money", `decimal("|".2)`, 7}, {"long", `decimal("|".2)`, 14}, {"fixed", `decimal(12.2)`, 10},
	{"wide", `decimal("|".9)`, 18},
	{"zoned", `ebcdic decimal(11,2, zoned)`, 11}, {"packed", `packed decimal(11,2)`, 11}, {"binary", `big endian integer(4)`, 9},
	{"date", `date("YYYY-MM-DD")("|")`, 0}, {"datetime", `datetime("YYYY-MM-DD HH24:MI:SS")("|")`, 0}, {"packed-date", `date("YYYYMMDD", packed)`, 0},
	{"string", `string(20)`, 0}, {"ebcdic", `ebcdic string(20)`, 0},
}

// eachBenchmark times what prepare returns, on a column and its cells, which lie end to end as in a file.
func eachBenchmark(b *testing.B, prepare func(f *dml.Field, c *batch.Column, cells []string, arena *batch.Arena) func()) {
	for _, bench := range benchmarks {
		b.Run(bench.name, func(b *testing.B) {
			f, r, arena := declare(b, bench.declaration), rand.New(rand.NewPCG(1, 1)), new(batch.Arena)
			c := batch.NewColumn(f.Type)
			c.Reset(benchRows)
			c.Scale = f.Type.Scale
			for row := range benchRows {
				switch {
				case c.IsText():
					c.Strs[row] = "Abshire-Lowe Holding"[:1+r.IntN(20)]
				case c.IsNumber():
					c.Ints[row] = r.Int64N(decimal.Pow10[1+r.IntN(bench.digits)])
				default:
					c.Ints[row] = (40000 + r.Int64N(5000)) * datetime.MicrosPerDay / MicrosPerUnit(f.Type)
				}
			}
			cells, _ := NewWriter(f).Write(nil, c, batch.All(benchRows), arena, nil)
			file := strings.Join(cells, "|") + "|"
			for row, cell := range cells {
				cells[row], file = file[:len(cell)], file[len(cell)+1:]
			}
			run := prepare(f, c, cells, arena)
			for b.Loop() {
				arena.Reset()
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/benchRows, "ns/value")
		})
	}
}

func benchmarkRead(b *testing.B, use batch.Use) {
	eachBenchmark(b, func(f *dml.Field, c *batch.Column, cells []string, arena *batch.Arena) func() {
		r := NewReader(f)
		return func() { r.Read(c, benchRows, batch.All(benchRows), cells, ReadOptions{Use: use}, arena, nil) }
	})
}

func BenchmarkRead(b *testing.B)  { benchmarkRead(b, batch.Value) }
func BenchmarkCheck(b *testing.B) { benchmarkRead(b, batch.Unused) }

func BenchmarkWrite(b *testing.B) {
	eachBenchmark(b, func(f *dml.Field, c *batch.Column, cells []string, arena *batch.Arena) func() {
		w := NewWriter(f)
		return func() { cells, _ = w.Write(cells, c, batch.All(benchRows), arena, nil) }
	})
}

func BenchmarkFit(b *testing.B) {
	eachBenchmark(b, func(f *dml.Field, c *batch.Column, _ []string, arena *batch.Arena) func() {
		dst := batch.NewColumn(f.Type)
		return func() { Fit(dst, c, benchRows, batch.All(benchRows), false, arena, nil) }
	})
}
