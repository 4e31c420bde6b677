package codec_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
)

const order = `record decimal("|") id, customer; date("YYYY-MM-DD")("|") day; string("|") status; decimal("|") qty; decimal("|".2) price; string("\n") note; end`

var benchmarks = []struct {
	name, format string
	opts         codec.Options
	record       func(r *rand.Rand) string
}{
	{"delimited", order, plain, func(r *rand.Rand) string {
		return fmt.Sprintf("%d|%d|2026-03-%02d|OPEN|%d|%d.%02d|%s\n", r.IntN(1e7), r.IntN(1e6), 1+r.IntN(28), r.IntN(50), r.IntN(999), r.IntN(100), note(r))
	}},
	{"quoted", strings.ReplaceAll(order, "|", ","), csv, func(r *rand.Rand) string {
		return fmt.Sprintf("%d,%d,\"2026-03-%02d\",\"OPEN\",%d,%d.%02d,\"%s,%s\"\n", r.IntN(1e7), r.IntN(1e6), 1+r.IntN(28), r.IntN(50), r.IntN(999), r.IntN(100),
			note(r), []string{"", "", "", "", "", "", "\n", `""`}[r.IntN(8)])
	}},
	{"ebcdic", `ebcdic record packed decimal(7) id, customer; date("YYYYMMDD") day; string(4) status; packed decimal(3) qty; packed decimal(5,2) price; string(40) note; end`,
		plain, func(r *rand.Rand) string {
			return "\x12\x34\x56\x7c\x01\x23\x45\x6c\xf2\xf0\xf2\xf6\xf0\xf3\xf1\xf4\xd6\xd7\xc5\xd5\x04\x2c\x12\x34\x5c" + strings.Repeat("\x81\x40", 20)
		}},
	{"conditional", `record string("|") kind; decimal("|") id; if (kind == "A") decimal("|".2) price; else date("YYYY-MM-DD")("|") day; string("\n") note; end`,
		plain, func(r *rand.Rand) string {
			return fmt.Sprintf([]string{"A|%d|123.45|%s\n", "B|%d|2026-03-14|%s\n"}[r.IntN(2)], r.IntN(1e7), note(r))
		}},
	{"measured", `record string(1) kind; decimal(8) id; decimal(1) n; decimal(6.2)[n] price; if (kind == "A") string(30) note; end`,
		plain, func(r *rand.Rand) string {
			n, kind := r.IntN(8), r.IntN(2)
			return fmt.Sprintf("%c%8d%d%s%s", "AB"[kind], r.IntN(1e7), n, strings.Repeat("123.45", n), strings.Repeat("x", 30-30*kind))
		}},
}

func note(r *rand.Rand) string {
	return "deliver to the side door before noon on any day"[:15+r.IntN(30)]
}

func benchmark(b *testing.B, writes bool) {
	for _, c := range benchmarks {
		b.Run(c.name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 1))
			var data strings.Builder
			for data.Len() < 4<<20 {
				data.WriteString(c.record(random))
			}
			f := newFormat(b, c.format, c.opts)
			need := batch.NeedAll(f.Type, batch.Value)
			if writes {
				need = f.EncoderNeed(nil)
			}
			encoder := f.NewEncoder(need)
			var out []byte
			b.SetBytes(int64(data.Len()))
			for b.Loop() {
				err := decode(f, need, data.String(), 48<<10, 1024, func(_ *codec.Decoder, _ int, records *batch.Batch, failures []batch.Failure) {
					if writes && len(failures) == 0 {
						out, _, failures = encoder.Encode(out[:0], records)
					}
					if len(failures) > 0 {
						b.Fatal(failures[0])
					}
				})
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkRead(b *testing.B)         { benchmark(b, false) }
func BenchmarkReadAndWrite(b *testing.B) { benchmark(b, true) }
