package xfr_test

import (
	"strings"
	"testing"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/diag"
)

var (
	// kindValues has a value of every kind, constant and not.
	kindValues = []string{
		"n", "s", "d", "t", "b", "(int)n", "(double)n", "1", `"2"`, "NULL", `force_error("x")`, "[vector]", "[vector n]", "[vector s, s]",
		"this_record", `lookup("rates", n)`, "[record a NULL]", "[vector this_record]",
	}
	kindForms = []string{
		"X + Y", "X - Y", "X / Y", "X < Y", "X member Y", "X & Y", "X || Y", "X[Y]", "if (n > 1) X else Y", "[vector X, Y]",
		"first_defined(X, Y)", "first_without_error(X, Y)", "vector_append(X, Y)", "math_max(X, Y)", "for (let e in X) : Y",
		"begin let v = X; if (n > 1) v = Y; v; end", "begin let v = X; v[0] = Y; v; end", "switch (X) case Y: X; end",
		"-X", "X.a", "X.a()", "is_valid(X)", "size_of(X)", "error_if_null(X)", `lookup("rates", X)`, "string_representation(X)",
		"(string(3))X", "(void(2))X", "(decimal(4.1))X", "(long)X", "(float)X", `(date("YYYYMMDD"))X`, `(datetime("YYYYMMDDHH24"))X`,
		`(string("")[int])X`, `(record decimal("") n = 0; end)X`, "reinterpret_as(string(1), X)", "for (let i = X, i < 3) : i",
	}
)

// TestEveryKindEverywhere puts every kind of value in every construct. Each
// must either fail to compile or give the same results at any batch size.
func TestEveryKindEverywhere(t *testing.T) {
	in := format(`record decimal("|") n = NULL(""); string("|") s = NULL(""); date("YYYYMMDD")("|") d = NULL(""); datetime("YYYYMMDDHH24")("|") t = NULL(""); void("|") b; end`)
	lines := []string{"1|2|20240229|2024022913|ab", "||||", "x|\xff|x|x|\xff", "2.5|abcd|19000101|1900010100|1", "0|0|99991231|9999123123|"}
	p := load(t, "", testEnv())
	for _, form := range kindForms {
		seconds := kindValues
		if !strings.Contains(strings.ReplaceAll(form, "YYYY", ""), "Y") {
			seconds = []string{"Y"}
		}
		for _, x := range kindValues {
			for _, y := range seconds {
				code := strings.NewReplacer("YYYY", "YYYY", "X", "("+x+")", "Y", "("+y+")").Replace(form)
				func() {
					defer func() {
						if cause := recover(); cause != nil {
							t.Errorf("%s: panic: %v", code, cause)
						}
					}()
					f, err := p.CompileExpr(&diag.Source{Name: "expr", Text: code}, in, nil)
					if err != nil {
						if strings.Contains(err.Error(), "cannot work out") {
							t.Errorf("%s: no cause is given: %v", code, err)
						}
						return
					}
					need := f.Needs(batch.NeedAll(f.Result, batch.Spelling))[0]
					expect(t, code, runAll(p, f, in, need, lines, len(lines)), runAll(p, f, in, need, lines, 1))
				}()
			}
		}
	}
}
