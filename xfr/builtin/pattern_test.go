package builtin

import (
	"math/rand/v2"
	"regexp"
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
