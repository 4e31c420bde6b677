package syntax_test

import (
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
)

func source(text string) *diag.Source { return &diag.Source{Name: "test", Text: text} }

func everything(t testing.TB) string {
	text, err := os.ReadFile("testdata/everything.xfr")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func formatted(t *testing.T, text string) string {
	t.Helper()
	file, err := syntax.ParseFile(source(text))
	if err != nil {
		t.Fatal(err)
	}
	return syntax.Format(file)
}

func TestEveryFormParsesAndPrintsBack(t *testing.T) {
	once := formatted(t, everything(t))
	if twice := formatted(t, once); twice != once {
		t.Errorf("printed\n%s\nand then\n%s", once, twice)
	}
	if saved := formatted(t, "\ufeff"+strings.ReplaceAll(everything(t), "\n", "\r\n")); saved != once {
		t.Errorf("with a byte-order mark and CRLF it is\n%s", saved)
	}
}

func TestExpressionsGroupByPrecedence(t *testing.T) {
	for text, want := range map[string]string{
		`(a + (b * c)) - d`:           `a + b * c - d`,
		`a - (b - c)`:                 `a - (b - c)`,
		`(a or b) and not c`:          `(a || b) && !c`,
		`a or (b and (c == (d < e)))`: `a || b && c == d < e`,
		`a ? b : c ? d : e`:           `if (a) b else if (c) d else e`,
		`(t) x + 1`:                   `(t) x + 1`,
		`(t) - x`:                     `t - x`,
		`(int) -x`:                    `(int) (-x)`,
		`(v)[0]`:                      `v[0]`,
		`(t)[vector 1]`:               `(t) [vector 1]`,
		`date > 0x1F;`:                `date > 31`,
		`'it\'s "\101\x42\d"'`:        `"it's \"AB\\d\""`,
	} {
		e, err := syntax.ParseExpr(source(text))
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := syntax.FormatExpr(e); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}

func TestLimitsRefuseEveryKindOfDepth(t *testing.T) {
	const many = 50_000
	for _, link := range []string{"(", "-", "a + ", "a ? b : ", "if (a) ", "if (a) b else ", "(int)", "f(", "[vector ", "begin ", "for (i, c) : "} {
		_, err := syntax.ParseExpr(source(strings.Repeat(link, many) + "a"))
		if err == nil || !strings.Contains(err.Error(), "the limit") {
			t.Errorf("%q repeated: %.200v", link, err)
		}
	}
	for _, link := range []string{"record ", "if (a) int b, c; else ", "if (a) begin end else ", "int[1]"} {
		_, err := syntax.ParseFile(source("record " + strings.Repeat(link, many)))
		if err == nil || !strings.Contains(err.Error(), "the limit") {
			t.Errorf("%q repeated: %.200v", link, err)
		}
	}
}

func TestLongRealCodeIsWithinTheLimits(t *testing.T) {
	for _, text := range []string{
		"out :: f(in) = " + strings.Repeat(`if (in.a == "x") 1 else `, 2000) + "0;",
		"out :: f(in) = [vector " + strings.Repeat("-1, ", 20_000) + "0];",
		"record " + strings.Repeat("if (a) begin int b; end ", 6000) + "end",
	} {
		if _, err := syntax.ParseFile(source(text)); err != nil {
			t.Error(err)
		}
	}
}

func FuzzParseFile(f *testing.F) {
	f.Add(everything(f))
	for line := range strings.Lines(everything(f)) {
		f.Add(line)
		f.Add("out :: f(in) = begin " + line + " end")
		f.Add("record " + line + " end")
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := syntax.ParseFile(source(text))
		if err != nil {
			if message := err.Error(); strings.Contains(message, "Node") && !strings.Contains(text, "Node") {
				t.Errorf("a Go name is in %s", message)
			}
			return
		}
		syntax.Inspect(file, func(node any) bool { return true })
		syntax.Format(file)
	})
}

func BenchmarkParseFile(b *testing.B) {
	src := source(everything(b))
	for b.Loop() {
		if _, err := syntax.ParseFile(src); err != nil {
			b.Fatal(err)
		}
	}
}
