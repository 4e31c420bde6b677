package builtin_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/xfr"
	"github.com/weir/weir/xfr/builtin"
)

var (
	awkwardTexts = []string{"", " ", "a", "0", ",", ".", "é", "  Straße ÿ ɐ ", "-007.50", "a,b,,c", "%a_", "[0-9]+", "(a)|(b)", "(", "%d", "%5s", "41C3", "QQ==",
		`{"a": [1, null, "x\n"], "b": {}}`, "[]", "a[0]", "$1", "UTC", "Asia/Tokyo", "ascii", "The quick brown fox, 0123456789 @[`{ jumps over"}
	awkwardInts  = []int64{0, 1, 1, 2, 2, 3, 5, 12, 31, 2024, -1, -40, 1 << 40, math.MaxInt64, math.MinInt64}
	awkwardUnits = []int64{0, 5, -5, 15, 25, -25, 500, -1500, 2500, 12345, -12355, 999_999_999_999_999_999, -999_999_999_999_999_999}
	awkwardDays  = []int64{datetime.MinDay, datetime.MaxDay, -1, 0, 58, 45349, 45380}

	classTypes = map[builtin.Class][]*dml.Type{
		builtin.Any:      {dml.AnyString, dml.AnyDecimal, dml.VectorOf(dml.Int64)},
		builtin.Text:     {dml.AnyString},
		builtin.Bytes:    {dml.AnyString},
		builtin.Int:      {dml.Int64},
		builtin.Number:   {dml.AnyDecimal},
		builtin.Numeric:  {dml.AnyDecimal, dml.Int64, dml.Real64},
		builtin.Real:     {dml.Real64},
		builtin.Date:     {dml.ISODate},
		builtin.Datetime: {dml.ISOTime},
		builtin.Moment:   {dml.ISODate, dml.ISOTime},
		builtin.Vector:   {dml.VectorOf(dml.AnyDecimal), dml.VectorOf(dml.AnyString), dml.VectorOf(dml.Int64)},
		builtin.Element:  {dml.AnyDecimal, dml.AnyString, dml.Int64},
		builtin.Texts:    {dml.VectorOf(dml.AnyString)},
		builtin.Same:     {dml.AnyDecimal, dml.VectorOf(dml.AnyString), dml.Real64},
	}
)

func choose[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func fillColumn(c *batch.Column, n int, random *rand.Rand) {
	c.Reset(n)
	if c.Type.Kind == dml.Decimal {
		c.Scale = random.IntN(4)
	}
	for _, f := range c.Fields {
		fillColumn(f, n, random)
	}
	for row := range n {
		switch c.Type.Kind {
		case dml.String:
			c.Strs[row] = choose(random, awkwardTexts)
		case dml.Integer:
			c.Ints[row] = choose(random, awkwardInts)
		case dml.Decimal:
			c.Ints[row] = choose(random, awkwardUnits)
		case dml.Real:
			c.Reals[row] = float64(choose(random, awkwardUnits)) / 10
		case dml.Date:
			c.Ints[row] = choose(random, awkwardDays)
		case dml.Datetime:
			c.Ints[row] = choose(random, awkwardDays)*datetime.MicrosPerDay + random.Int64N(datetime.MicrosPerDay)
		case dml.Vector:
			if size := random.IntN(5); size > 0 {
				elems := batch.NewColumn(c.Type.Elem)
				fillColumn(elems, size+1, random)
				c.Vectors[row] = batch.Vector{Elems: elems, Start: 1, Len: int32(size)}
			}
		}
	}
}

// results runs the selected rows and returns each one's value, or why it was rejected.
func results(t *testing.T, runner *xfr.Runner, in *batch.Batch, sel []int32) map[int32]string {
	t.Helper()
	out, failures, err := runner.Run(in.N, sel, in)
	if err != nil {
		t.Fatal(err)
	}
	values := map[int32]string{}
	for _, row := range out.Sel {
		values[row] = string(render.Text(nil, out.Column, row))
	}
	for _, f := range failures {
		values[f.Row] = "rejected: " + f.Message
	}
	return values
}

func newBatch(record *dml.Type, n int) *batch.Batch {
	b := &batch.Batch{Column: batch.NewColumn(record), N: n, Sel: batch.All(n)}
	b.Reset(n)
	return b
}

// callOnFields returns a call of f on the fields of a record, whose types are one variant of what f takes.
func callOnFields(f *builtin.Function, variant int) (string, *dml.Type) {
	record, params := &dml.Type{Kind: dml.Record}, slices.Clone(f.Params)
	if f.Variadic && f.Name != "printf" {
		params = append(params, params[len(params)-1])
	}
	for i, p := range params {
		// A key is not a value, and string_like's escape must be constant.
		if types := classTypes[p.Class]; types != nil && p.Name != "escape" {
			record.Fields = append(record.Fields, &dml.Field{Name: fmt.Sprint("f", i), Type: types[variant%len(types)], Flagged: true})
		}
	}
	return f.Name + "(" + strings.Join(record.FieldNames(), ", ") + ")", record
}

// A row's result must not depend on its neighbours, the selection or how its
// decimals are held, and the descriptor's flags must allow for it.
func TestRowsAreIndependent(t *testing.T) {
	for _, f := range builtin.All() {
		if f.Bind == nil || f.Volatile {
			continue
		}
		t.Run(f.Name, func(t *testing.T) {
			random, compiled := rand.New(rand.NewPCG(5, 6)), false
			for variant := range 3 {
				expr, record := callOnFields(f, variant)
				if runner, err := compile(expr, record); err == nil {
					compiled = true
					checkRows(t, f, runner, record, random)
				}
			}
			if !compiled {
				t.Error("no call compiled")
			}
		})
	}
}

func checkRows(t *testing.T, f *builtin.Function, runner *xfr.Runner, record *dml.Type, random *rand.Rand) {
	const n = 200
	in, single := newBatch(record, n), newBatch(record, 1)
	fillColumn(in.Column, n, random)
	var sel []int32
	for row := range int32(n) {
		if random.IntN(3) > 0 {
			sel = append(sel, row)
		}
	}
	nullRow := sel[len(sel)/2]
	choose(random, in.Fields).SetNull(nullRow)
	together := results(t, runner, in, sel)
	if len(together) != len(sel) {
		t.Fatalf("%d results for %d rows", len(together), len(sel))
	}
	for _, row := range sel {
		got, args := together[row], render.Text(nil, in.Column, row)
		switch {
		case row == nullRow && !f.Lenient && got != "NULL":
			t.Fatalf("%s gave %s", args, got)
		case row != nullRow && got == "NULL" && !f.Nullable, strings.HasPrefix(got, "rejected") && !f.Fallible:
			t.Fatalf("%s gave %s, which the descriptor does not allow", args, got)
		}
		single.Column.Gather(1, single.Sel, in.Column, []int32{row})
		narrow := results(t, runner, single, single.Sel)[0]
		for _, c := range single.Fields {
			if c.Type.Kind == dml.Decimal {
				c.Widen()
			}
		}
		if wide := results(t, runner, single, single.Sel)[0]; got != narrow || got != wide {
			t.Fatalf("%s gave %s in a batch, %s alone and %s with wide decimals", args, got, narrow, wide)
		}
	}
}

func mustCompile(t testing.TB, expr string, record *dml.Type) *xfr.Runner {
	t.Helper()
	runner, err := compile(expr, record)
	if err != nil {
		t.Fatal(err)
	}
	return runner
}

func TestStringsAgreeWithRunes(t *testing.T) {
	record := &dml.Type{Kind: dml.Record, Fields: []*dml.Field{{Name: "s", Type: dml.AnyString}, {Name: "i", Type: dml.Int64}, {Name: "n", Type: dml.Int64}}}
	models := map[string]func(s []rune, i, n int) string{
		`string_upcase(s)`:   func(s []rune, _, _ int) string { return strings.ToUpper(string(s)) },
		`string_downcase(s)`: func(s []rune, _, _ int) string { return strings.ToLower(string(s)) },
		`string_lrtrim(s)`:   func(s []rune, _, _ int) string { return strings.Trim(string(s), " ") },
		`string_substring(s, i, n)`: func(s []rune, i, n int) string {
			s = s[min(max(i-1, 0), len(s)):]
			return string(s[:min(n, len(s))])
		},
		`string_prefix(s, n)`:      func(s []rune, _, n int) string { return string(s[:min(n, len(s))]) },
		`string_suffix(s, n)`:      func(s []rune, _, n int) string { return string(s[max(len(s)-n, 0):]) },
		`string_lpad(s, n, "é")`:   func(s []rune, _, n int) string { return strings.Repeat("é", max(n-len(s), 0)) + string(s) },
		`string_concat(s, "-", s)`: func(s []rune, _, _ int) string { return string(s) + "-" + string(s) },
	}
	random, in := rand.New(rand.NewPCG(7, 8)), newBatch(record, 3000)
	texts, starts, counts := in.Fields[0].Strs, in.Fields[1].Ints, in.Fields[2].Ints
	for row := range in.N {
		alphabet := []rune(choose(random, []string{"azAZ@[`{ 0", "azAZ       ", "azAZ  éÉɐȺ€𐐨"}))
		for range random.IntN(45) {
			texts[row] += string(choose(random, alphabet))
		}
		starts[row], counts[row] = random.Int64N(30), random.Int64N(40)
	}
	for expr, model := range models {
		out, _, err := mustCompile(t, expr, record).Run(in.N, in.Sel, in)
		if err != nil || len(out.Sel) != in.N {
			t.Fatalf("%s failed: %v", expr, err)
		}
		for row, s := range texts {
			if want := model([]rune(s), int(starts[row]), int(counts[row])); out.Strs[row] != want {
				t.Fatalf("%s for %q, %d, %d: got %q, want %q", expr, s, starts[row], counts[row], out.Strs[row], want)
			}
		}
	}
}

func TestNarrowRoundingAgreesWithDecimal(t *testing.T) {
	record := &dml.Type{Kind: dml.Record, Fields: []*dml.Field{{Name: "d", Type: dml.AnyDecimal}}}
	in := newBatch(record, 601)
	d := in.Fields[0]
	for row := range d.Ints {
		d.Ints[row] = int64(row - 300)
	}
	for expr, mode := range map[string]decimal.Rounding{
		"decimal_round(d)": decimal.HalfAway, "decimal_round_even(d)": decimal.HalfEven, "decimal_round_up(d)": decimal.Up,
		"decimal_round_down(d)": decimal.Down, "ceiling(d)": decimal.Ceiling, "floor(d)": decimal.Floor,
	} {
		runner := mustCompile(t, expr, record)
		for _, d.Scale = range []int{0, 1, 2, 18} {
			for row, got := range results(t, runner, in, in.Sel) {
				if want := d.Decimal(row).Round(0, mode).String(); got != want {
					t.Fatalf("%s for %s: got %s, want %s", expr, d.Decimal(row), got, want)
				}
			}
		}
	}
}
