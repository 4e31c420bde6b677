package xfr_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/xfr"
)

func load(t testing.TB, text string, env xfr.Env) *xfr.Package {
	t.Helper()
	p, err := xfr.Load(&diag.Source{Name: "test.xfr", Text: text}, env)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// compiled returns the main function of a transform.
func compiled(t testing.TB, text string, result *dml.Type, params ...*dml.Type) *xfr.Function {
	t.Helper()
	p := load(t, text, testEnv())
	name, _ := p.Main("main")
	var list []xfr.Param
	for _, param := range params {
		list = append(list, xfr.Param{Type: param})
	}
	f, err := p.Compile(name, list, result)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func run(t *testing.T, f *xfr.Function, args ...*batch.Batch) *batch.Batch {
	t.Helper()
	result, failures, err := f.NewRunner(nil, nil).Run(args[0].N, args[0].Sel, args...)
	if err != nil || len(failures) > 0 {
		t.Fatal(failures, err)
	}
	return result
}

func whole(t *dml.Type, lines ...string) *batch.Batch {
	return read(t, batch.NeedAll(t, batch.Spelling), lines, 1)
}

func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestNeedsKeepWhatCanFail(t *testing.T) {
	in := format(`record decimal("|") a, b, c, d, e; end`)
	out := format(`record decimal("|") a, b, c; decimal(2) d; decimal("|") e; end`)
	f := compiled(t, `out :: main(in) = begin out.* :: in.*; out.b :: in.b + 1; out.e :: 0; end;`, out, in)
	need := f.Needs(batch.Need{Fields: []batch.Use{batch.Spelling, batch.Spelling, batch.Unused, batch.Unused, batch.Value}})[0]
	expect(t, "need", need.Fields, []batch.Use{batch.Spelling, batch.Value, batch.Unused, batch.Value})
	b := read(in, need, []string{"1|2|3|4|5", "1|2|3|400|5"}, 1)
	result, failures, _ := f.NewRunner(nil, nil).Run(b.N, b.Sel, b)
	expect(t, "rows", result.Sel, []int32{0})
	expect(t, "field", failures[0].Field, "d")
	expect(t, "record", string(render.Text(nil, result.Column, 0)), "[record a 1 b 3 e 0]")
}

func TestOnlyPlainCopiesKeepTheirSpelling(t *testing.T) {
	in := format(`record decimal("|") a; decimal("|") b = NULL(""); end`)
	out := format(`record decimal(",") copied, ranked, computed; decimal(6) widened; decimal(",".2) looked_up; end`)
	const text = `out :: main(in) = begin
		out.copied :: in.a; out.ranked :1: in.b; out.ranked :2: in.a; out.computed :: in.a + 0;
		out.widened :: in.a; out.looked_up :: lookup("rates", 1).rate; end;`
	spellings := func(f *xfr.Function) (all []string) {
		for _, c := range run(t, f, whole(in, "0042|", "7|+08")).Fields {
			if all = append(all, ""); c.Spelled {
				all[len(all)-1] = strings.Join(c.Strs[:2], " ")
			}
		}
		return all
	}
	expect(t, "spellings", spellings(compiled(t, text, out, in)), []string{"0042 7", "0042 +08", "", "", "0.10 0.10"})
	standard := compiled(t, text, out, in)
	standard.NoSpelling = true
	expect(t, "with NoSpelling", spellings(standard), make([]string, 5))
}

func TestRunsPassThroughCopies(t *testing.T) {
	left, right := format(`record decimal("|") k, a; string("|") b; end`), format(`record decimal("|") k; string("|") c, d; end`)
	out := format(`record decimal("|") k, a; string("|") b, c; string("\n") d; end`)
	f := compiled(t, `out :: main(l, r) = begin out.* :1: l.*; out.* :2: r.*; end;`, out, left, right)
	offer := batch.Verbatim{batch.Separate, batch.Adjacent, batch.Adjacent}
	expect(t, "links", f.Verbatim([]batch.Verbatim{offer, offer}),
		batch.Verbatim{batch.Separate, batch.Adjacent, batch.Adjacent, batch.Separate, batch.Computed})
	needs := f.Needs(batch.Need{Runs: []batch.Span{{First: 3, Last: 3}}})
	expect(t, "needs", needs, []batch.Need{{}, {Runs: []batch.Span{{First: 1, Last: 1}}}})
	l, r := read(left, needs[0], []string{""}, 1), read(right, needs[1], []string{""}, 1)
	if run(t, f, l, r).Run(batch.Span{First: 3, Last: 3}) != r.Runs[0].Column {
		t.Error("the run is not the input's")
	}
	param, from, ok := f.Copies(4)
	expect(t, "copies", fmt.Sprint(param, from, ok), "1 2 true")
}

func TestOptionalParameters(t *testing.T) {
	in := format(`record decimal("|") k; string("|") s; end`)
	p := load(t, `out :: join(a, b) = begin out.k :1: b.k; out.k :2: a.k; out.s :: b.s; out.matched :: is_defined(b); end;`, testEnv())
	f, err := p.Compile("join", []xfr.Param{{Type: in}, {Type: in, Optional: true}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "format", f.Result.String(), format(`record decimal("|") k; string("|") s = NULL(""); decimal("\n".0) matched; end`).String())
	b := whole(in, "5|x", "6|y")
	b.SetNull(1)
	result := run(t, f, whole(in, "1|a", "2|b"), b)
	expect(t, "matched", string(render.Text(nil, result.Column, 0)), `[record k 5 s "x" matched 1]`)
	expect(t, "unmatched", string(render.Text(nil, result.Column, 1)), `[record k 2 s NULL matched 0]`)
}

func TestLookupsSearchOnceAndReadWhatIsUsed(t *testing.T) {
	table := newRates()
	p := load(t, `out :: main(in) = begin out.a :: lookup("rates", in.k + 1).rate * 2; out.b :: lookup_match("rates", in.k + 1); end;`, envWith(table))
	f, err := p.Compile("main", []xfr.Param{{Type: format(`record decimal("|") k; end`)}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "fields", table.used, map[int]batch.Use{2: batch.Value})
	expect(t, "searches", strings.Count(f.Disassemble(), "find rates"), 1)
}

func TestTemplate(t *testing.T) {
	in := format(`record string("|") key; decimal("|") a, b; end`)
	p := load(t, `out :: rollup(in) = begin
		let decimal("".1) ratio = if (in.b != 0) in.a / in.b;
		let n = count(1);
		out.key :: in.key; out.mean :: sum(ratio) / n; out.again :: sum(ratio); out.safe :: sum(1 / in.b, in.b > 0); end;`, testEnv())
	tmpl, err := p.CompileTemplate("rollup", in, nil)
	if err != nil {
		t.Fatal(err)
	}
	var calls []string
	results := &dml.Type{Kind: dml.Record}
	for _, a := range tmpl.Aggregates {
		calls = append(calls, fmt.Sprint(a.Name, a.Args))
		results.Fields = append(results.Fields, &dml.Field{Type: dml.AnyDecimal})
	}
	expect(t, "aggregates", calls, []string{"count[0]", "sum[1]", "sum[2 3]"})
	arguments := run(t, tmpl.Arguments, whole(in, "k|1|4", "k|1|0"))
	expect(t, "arguments", string(render.JSON(render.JSON(nil, arguments.Column, 0), arguments.Column, 1)),
		`{"argument0":1,"argument1":0.3,"argument2":0.25,"argument3":1}{"argument0":1,"argument1":null,"argument2":null,"argument3":0}`)
	expect(t, "need", tmpl.Finish.Needs(batch.NeedAll(tmpl.Finish.Result, batch.Value))[0].Fields, []batch.Use{batch.Value})
	result := run(t, tmpl.Finish, whole(in, "k|1|0"), whole(results, "2|3|7"))
	expect(t, "output", string(render.Text(nil, result.Column, 0)), `[record key "k" mean 1.5 again 3 safe 7]`)
}

func TestMainPicksTheUncalledFunction(t *testing.T) {
	p := load(t, `out :: enrich(in) = helper(in); out :: helper(x) = x; out :: make_error(e, in) = e;`, xfr.Env{})
	name, _ := p.Main("reformat")
	expect(t, "main", name, "enrich")
}

// turns is a host that notes its turns.
type turns struct {
	events   []string
	canceled error
}

func (h *turns) Enter() error    { h.events = append(h.events, "enter"); return nil }
func (h *turns) Leave()          { h.events = append(h.events, "leave") }
func (h *turns) Canceled() error { return h.canceled }
func (*turns) Log(_, _ string)   {}
func (*turns) Component() string { return "test" }
func (*turns) Partitions() int   { return 1 }
func (*turns) Began() time.Time  { return time.Time{} }

func TestOnlyOrderedCodeTakesTurns(t *testing.T) {
	in := format(`record decimal("|") a; string("|") s; end`)
	f := compiled(t, `let decimal("") total = 0;
		out :: main(in) = begin total = total + in.a * 2; out.s :: string_upcase(in.s); out.share :: in.a / total; end;`, nil, in)
	code := f.Disassemble()
	fenced := code[strings.Index(code, "first_row"):strings.Index(code, "next_row")]
	expect(t, "instructions in\n"+code, strings.Count(fenced, "\n")-1, 2)
	host := &turns{}
	runner := f.NewRunner(nil, host)
	b := whole(in, "1|a")
	runner.Run(b.N, b.Sel, b)
	runner.Run(b.N, nil, b)
	expect(t, "turns", host.events, []string{"enter", "leave", "enter", "leave"})

	counter := compiled(t, `out :: main(in) = if (in.a > 0) next_in_sequence();`, nil, in)
	if code := counter.Disassemble(); !counter.Serial || strings.Contains(code, "first_row") {
		t.Errorf("a lone sequence should number a batch at once:\n%s", code)
	}
}

func TestGlobalsOwnTheirBytes(t *testing.T) {
	in := format(`record string("|") s; end`)
	p := load(t, `let string("") last = ""; out :: main(in) = begin let old = last; last = in.s + "!"; out :: old; end;`, xfr.Env{})
	f, err := p.Compile("main", []xfr.Param{{Type: in}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	state := p.NewState()
	runners := []*xfr.Runner{f.NewRunner(state, nil), f.NewRunner(state, nil), f.NewRunner(state, nil)}
	var results []*batch.Batch
	for i, s := range []string{"a", "b", "c", "d", "e"} {
		b := whole(in, s)
		result, _, _ := runners[i%3].Run(b.N, b.Sel, b)
		results = append(results, result)
	}
	var got []string
	for _, result := range results[2:] {
		got = append(got, result.Strs[0])
	}
	expect(t, "latest result of each worker", got, []string{"b!", "c!", "d!"})
}

func TestEndlessLoopsStop(t *testing.T) {
	in := format(`record decimal("|") a; end`)
	f := compiled(t, `out :: main(in) = begin let x = in.a; while (x > 0) x = x * 1; out :: x; end;`, nil, in)
	b, stop := whole(in, "1"), errors.New("stopped")
	_, _, err := f.NewRunner(nil, &turns{canceled: stop}).Run(b.N, b.Sel, b)
	expect(t, "canceled", err, stop)
	if _, _, err = f.NewRunner(nil, nil).Run(b.N, b.Sel, b); err == nil || !strings.Contains(err.Error(), "which is the limit") {
		t.Errorf("got %v, want the loop limit", err)
	}
}

func TestCodeSizeIsLimited(t *testing.T) {
	text := "out :: f0(x) = x + next_in_sequence();"
	for i := 1; i < 60; i++ {
		text += fmt.Sprintf("out :: f%d(x) = f%d(f%[2]d(x));", i, i-1)
	}
	_, err := load(t, text, xfr.Env{}).Compile("f59", []xfr.Param{{Type: dml.Int64}}, nil)
	if err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("got %v, want the limit on code size", err)
	}
}

func FuzzCompileAndRun(f *testing.F) {
	for _, s := range scripts(f) {
		types := ""
		for line := range strings.Lines(s.source.Text) {
			if !strings.HasPrefix(line, "//") {
				types += strings.TrimLeft(line, " \n")
			}
		}
		for _, tab := range s.tables {
			code := tab.code
			if name, ok := strings.CutPrefix(code, "rules "); ok {
				code = name + "(in)"
			}
			f.Add(types, code, strings.Join(tab.inputs, "\n"))
		}
	}
	f.Fuzz(func(t *testing.T, transform, expr, data string) {
		if reachesOut(transform + expr) {
			t.Skip()
		}
		p, err := xfr.Load(&diag.Source{Name: "fuzz", Text: transform}, testEnv())
		if err != nil {
			return
		}
		p.Check()
		in := p.Type("input")
		if in == nil || in.Kind != dml.Record || slices.ContainsFunc(in.Fields, func(f *dml.Field) bool { return f.Type.Kind >= dml.Record || f.Type.Extent.Delimiter == "" }) {
			in = &dml.Type{Kind: dml.Record}
		}
		fn, err := p.CompileExpr(&diag.Source{Name: "expr", Text: expr}, in, p.Type("output"))
		if err != nil {
			return
		}
		need := fn.Needs(batch.NeedAll(fn.Result, batch.Spelling))[0]
		fn.Disassemble()
		b := read(in, need, strings.Split(data, "\n"), 2)
		result, failures, err := fn.NewRunner(nil, &turns{canceled: errors.New("a long loop")}).Run(b.N, b.Sel, b)
		if err != nil {
			return
		}
		expect(t, "records out", len(result.Sel)+len(failures), len(b.Sel))
		for _, row := range result.Sel {
			render.Text(nil, result.Column, row)
		}
	})
}

// reachesOut reports whether code might call a function that reads or writes files.
func reachesOut(code string) bool {
	return strings.Contains(code, "file") || strings.Contains(code, "directory")
}
