package builtin

import (
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr/vm"
)

func TestCountingByWordsAgreesWithRunes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 5000 {
		s := randomJoin(random, 20, "a", "b", "\x00", "é", "€", "😀")
		s = strings.Repeat("x", random.IntN(2)*random.IntN(20)) + s
		chars := []rune(s)
		if got := countChars(s); got != int64(len(chars)) {
			t.Fatalf("%q has %d characters", s, got)
		}
		for n := int64(-1); n < 23; n++ {
			if got, want := s[:offsetOf(s, n)], string(chars[:clamp(n, len(chars))]); got != want {
				t.Fatalf("the first %d of %q are %q", n, s, got)
			}
		}
	}
}

func TestCaseTablesAgreeWithUnicode(t *testing.T) {
	const n = 0x1F000
	for _, change := range []*caseChange{newCaseChange('a', unicode.ToUpper), newCaseChange('A', unicode.ToLower)} {
		in, out := batch.NewColumn(dml.AnyString), batch.NewColumn(dml.AnyString)
		in.Reset(n)
		out.Reset(n)
		for char := range rune(n) {
			in.Strs[char] = string([]rune{'é', char, 'Z'})
		}
		change.run(&vm.Call{N: n, Sel: batch.All(n), Args: []*batch.Column{in}, Out: out, Arena: new(batch.Arena)})
		for char := range rune(n) {
			if want := string([]rune{change.mapping('é'), change.mapping(char), change.mapping('Z')}); out.Strs[char] != want {
				t.Fatalf("%q became %q, not %q", in.Strs[char], out.Strs[char], want)
			}
		}
	}
}

func TestHexDumpAgreesWithPackageHex(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 200 {
		s := randomJoin(random, 40, "a", " ", "~", "\x7f", "\x00", "é")
		r := &row{Call: &vm.Call{Args: []*batch.Column{{Strs: []string{s}}}, Arena: new(batch.Arena)}}
		if got := hexDump(r); got != hex.Dump([]byte(s)) {
			t.Fatalf("%q gives\n%s", s, got)
		}
	}
}
