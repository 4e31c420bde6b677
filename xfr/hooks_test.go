package xfr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/xfr"
)

func texts(b *batch.Batch) (all []string) {
	for _, row := range b.Sel {
		all = append(all, string(render.Text(nil, b.Column, row)))
	}
	return all
}

func TestAFractionIsATrueCondition(t *testing.T) {
	in := format(`record decimal("|") a; end`)
	for name, want := range map[string][]string{"select": {"1", "0", "1"}, "length": {"0", "0", "-3"}} {
		f, err := load(t, "out :: "+name+"(in) = begin out :: in.a; end;", xfr.Env{}).Compile(name, []xfr.Param{{Type: in}}, dml.Int64)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, name, texts(run(t, f, whole(in, "0.4", "0.0", "-3"))), want)
	}
}

func TestEachPackageStartsOnceInASharedState(t *testing.T) {
	in, state := format(`record decimal("|") a; end`), new(xfr.State)
	for _, step := range []int{3, 4} {
		f := compiled(t, fmt.Sprintf(`let int n = 0; :: on_startup(again) = begin n = n + %d; end; out :: main(in) = n;`, step), nil, in)
		for range 2 {
			result, _, err := f.NewRunner(state, nil).Run(1, batch.All(1), whole(in, "1"))
			expect(t, "error", err, nil)
			expect(t, "global", texts(result), []string{fmt.Sprint(step)})
		}
	}
}

func TestNoSpellingReachesIntoVectors(t *testing.T) {
	in := format(`record decimal("|") a; end`)
	for noSpelling, want := range map[bool]bool{false: true, true: false} {
		f := compiled(t, `out :: main(in) = begin out.v :: [vector [vector in.a]]; end;`, nil, in)
		f.NoSpelling = noSpelling
		outer := run(t, f, whole(in, "007")).Fields[0].Vectors[0]
		inner := outer.Elems.Vectors[outer.Start]
		expect(t, "value", inner.Elems.Decimal(inner.Start).String(), "7")
		expect(t, "spelled", inner.Elems.Spelled && inner.Elems.Strs[inner.Start] != "", want)
	}
}

func TestLookupNextGoesOnFromLength(t *testing.T) {
	in := format(`record decimal("|") id; end`)
	compile := func(length, normalize string) (*xfr.Function, error) {
		p := load(t, "out :: length(in) = "+length+"; out :: normalize(in, index) = "+normalize+";", testEnv())
		return p.Compile("normalize", []xfr.Param{{Type: in}, {Type: dml.Int64}}, nil)
	}
	const count, next = `lookup_count("rates", in.id)`, `lookup_next("rates").name`
	for length, want := range map[string][]string{
		count:                       {`"two a"`, `"two b"`, `"two c"`, `"five"`},
		`lookup("rates", in.id).id`: {`"two b"`, `"two c"`, "NULL", "NULL"},
	} {
		f, err := compile(length, next)
		if err != nil {
			t.Fatal(err)
		}
		indexes := &batch.Batch{Column: batch.NewColumn(dml.Int64)}
		indexes.Reset(4)
		copy(indexes.Ints, []int64{0, 1, 2, 0})
		expect(t, length, texts(run(t, f, whole(in, "2", "2", "2", "5"), indexes)), want)
	}
	for _, c := range [][2]string{{count, next + " + " + next}, {count, "if (index > 0) " + next}, {count + " + next_in_sequence()", next}, {"1", next}} {
		if _, err := compile(c[0], c[1]); err == nil || !strings.Contains(err.Error(), "can go on from a search") {
			t.Errorf("%q: got %v", c, err)
		}
	}
	if _, err := compile(count, `if (index == 0) lookup("rates", in.id).name else `+next); err == nil || !strings.Contains(err.Error(), "needs an earlier search") {
		t.Errorf("a search on another branch: got %v", err)
	}
}

func TestAggregatesInHelpers(t *testing.T) {
	in := format(`record decimal("|") a, b; end`)
	p := load(t, `out :: total(x) = begin let twice = 2 * x; out :: sum(twice); end;
		out :: mean(x) = total(x) / count(1);
		out :: rollup(in) = begin let b = in.b; out.a :: total(in.a); out.b :: mean(b); out.again :: total(in.a); end;`, testEnv())
	tmpl, err := p.CompileTemplate("rollup", in, nil)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "arguments", texts(run(t, tmpl.Arguments, whole(in, "1|4"))), []string{"[record argument0 2 argument1 8 argument2 1]"})
	totals := whole(format(`record decimal("|") a, b, n; end`), "10|30|5")
	expect(t, "output", texts(run(t, tmpl.Finish, whole(in, "1|4"), totals)), []string{"[record a 10 b 6 again 10]"})
}
