package builtin

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func randomJoin(random *rand.Rand, most int, pieces ...string) string {
	var b strings.Builder
	for range random.IntN(most + 1) {
		b.WriteString(pieces[random.IntN(len(pieces))])
	}
	return b.String()
}

func TestSimplePatternsAgreeWithRegexp(t *testing.T) {
	random, simple := rand.New(rand.NewPCG(1, 2)), 0
	for range 20000 {
		text := randomJoin(random, 6, "a", "b", "é", "1", "^", "$", ".", `\d`, `\s`, "[ab]", "[^a]", "[a-é]", "+", "*", "?", "{2}", "{1,2}", "{0}",
			"(a+)", "(b)", `(\d*)`, "(", ")", "|", "(?i)", "(?s)", "(?m)", "[^é]")
		p, err := compileGroups(text)
		if err != nil || p.simple == nil {
			continue
		}
		simple++
		for range 20 {
			s := randomJoin(random, 7, "a", "a", "b", "A", "é", "€", "1", " ", "\n")
			limit := []int{-1, 1}[random.IntN(2)]
			got, want := p.simple.appendMatches(nil, s, limit, p.width), slices.Concat(p.general.FindAllStringSubmatchIndex(s, limit)...)
			if !slices.Equal(got, want) {
				t.Fatalf("%q in %q: got %v, want %v", text, s, got, want)
			}
		}
	}
	if simple < 2000 {
		t.Errorf("only %d patterns were simple", simple)
	}
}

func TestCommonPatternsAreSimple(t *testing.T) {
	for _, text := range []string{`error`, `^GB`, `\.csv$`, `[^0-9]`, `\s+`, `^[A-Z]{2}\d{2}[A-Z0-9]+$`, `(\d{4})-(\d\d)`, `^([^@]+)@(.*)$`} {
		if simplify(text) == nil {
			t.Errorf("%s is left to package regexp", text)
		}
	}
}

func TestLikeAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	translate := strings.NewReplacer("!%", "%", "!_", "_", "%", ".*", "_", ".")
	for range 3000 {
		text := randomJoin(random, 6, "a", "b", "é", "%", "%", "_", "!%", "!_")
		p, err := compileLike(text, "!")
		if err != nil {
			t.Fatal(err)
		}
		model := regexp.MustCompile("^" + translate.Replace(text) + "$")
		for range 30 {
			s := randomJoin(random, 6, "a", "a", "b", "é", "%", "_")
			if got := p.matches(s); got != model.MatchString(s) {
				t.Fatalf("%q like %q: got %v", s, text, got)
			}
		}
	}
}
