package decimal

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/apd/v3"
)

const trials = 20000

// randomText favours the digits that make carries, ties and borrows.
func randomText(r *rand.Rand, mostDigits int) string {
	alphabet := []string{"0123456789", "09", "9", "05", "0000000001", "49"}[r.IntN(6)]
	digits := make([]byte, 1+r.IntN([]int{4, 20, mostDigits}[r.IntN(3)]))
	for i := range digits {
		digits[i] = alphabet[r.IntN(len(alphabet))]
	}
	spread := []int{1, 5, 25, 80}[r.IntN(4)]
	return fmt.Sprintf("%s%se%d", []string{"", "-"}[r.IntN(2)], digits, r.IntN(2*spread)-spread)
}

func both(t testing.TB, text string) (Decimal, *apd.Decimal) {
	t.Helper()
	d, err := ParseExact(text)
	oracle, _, oracleErr := apd.NewFromString(text)
	if err != nil || oracleErr != nil {
		t.Fatalf("%s: %v, %v", text, err, oracleErr)
	}
	return d, oracle
}

// exact has digits enough for any sum or product, and truncates quotients far below where they are rounded.
var exact = apd.Context{Precision: 400, MaxExponent: 1000, MinExponent: -1000, Rounding: apd.RoundDown}

// quantize rounds to a power of ten. The addend keeps a leading digit, since
// apd takes a value whose digits are all dropped for zero in any mode.
func quantize(v *apd.Decimal, exponent int, mode apd.Rounder) *apd.Decimal {
	c, lead, out := exact, apd.New(2, int32(exponent+1)), new(apd.Decimal)
	lead.Negative, c.Rounding, c.Precision = v.Negative, mode, 900
	c.Add(out, v, lead)
	c.Quantize(out, out, int32(exponent))
	c.Sub(out, out, lead)
	return out
}

func plain(v *apd.Decimal) string {
	if v.IsZero() {
		return "0"
	}
	var reduced apd.Decimal
	reduced.Reduce(v)
	return reduced.Text('f')
}

func expect(t *testing.T, what string, got Decimal, err error, want *apd.Decimal) {
	t.Helper()
	want = quantize(want, max(int(want.NumDigits())+int(want.Exponent)-MaxDigits, -MaxExponent), apd.RoundHalfUp)
	if !want.IsZero() && int(want.NumDigits())+int(want.Exponent) > MaxExponent {
		if !errors.Is(err, ErrOverflow) {
			t.Fatalf("%s = %v, %v; want overflow", what, got, err)
		}
	} else if err != nil || got.String() != plain(want) {
		t.Fatalf("%s = %v, %v; want %s", what, got, err, plain(want))
	}
}

func TestArithmeticAgreesWithAPD(t *testing.T) {
	operations := []struct {
		name   string
		own    func(Decimal, Decimal) (Decimal, error)
		oracle func(d, x, y *apd.Decimal) (apd.Condition, error)
	}{
		{"+", Decimal.Add, exact.Add}, {"-", Decimal.Sub, exact.Sub}, {"*", Decimal.Mul, exact.Mul},
		{"/", Decimal.Quo, exact.Quo}, {"%", Decimal.Rem, exact.Rem},
	}
	r := rand.New(rand.NewPCG(1, 1))
	for range trials {
		a, x := both(t, randomText(r, MaxDigits))
		b, y := both(t, randomText(r, MaxDigits))
		if a.Cmp(b) != x.Cmp(y) {
			t.Fatalf("Cmp(%v, %v) = %d", a, b, a.Cmp(b))
		}
		for _, op := range operations {
			got, err := op.own(a, b)
			if b.IsZero() && strings.Contains("/%", op.name) {
				if !errors.Is(err, ErrDivideByZero) {
					t.Fatalf("%v %s 0: %v", a, op.name, err)
				}
				continue
			}
			want := new(apd.Decimal)
			op.oracle(want, x, y)
			expect(t, fmt.Sprint(x, " ", op.name, " ", y), got, err, want)
		}
	}
}

func TestRoundingAndConversionAgreeWithAPD(t *testing.T) {
	modes := []apd.Rounder{apd.RoundHalfUp, apd.RoundHalfEven, apd.RoundUp, apd.RoundDown, apd.RoundCeiling, apd.RoundFloor}
	r := rand.New(rand.NewPCG(2, 2))
	for range trials {
		text := randomText(r, MaxDigits)
		d, x := both(t, text)
		places, mode := r.IntN(50)-10, r.IntN(len(modes))
		if got, want := d.Round(places, Rounding(mode)), plain(quantize(x, -places, modes[mode])); got.String() != want {
			t.Fatalf("%v rounded to %d by %s = %v, want %s", d, places, modes[mode], got, want)
		}
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(plain(x), "-"), ".")
		if d.Places() != len(fraction) || d.IntegerDigits() != len(strings.TrimLeft(whole, "0")) {
			t.Fatalf("%v has %d digits and %d places", d, d.IntegerDigits(), d.Places())
		}
		scale := r.IntN(MaxNarrowScale + 1)
		units, ok := d.Units(scale)
		if ok != (d.Places() <= scale && d.IntegerDigits()+scale <= 18) || ok && New(units, scale).Cmp(d) != 0 {
			t.Fatalf("%v.Units(%d) = %d, %v", d, scale, units, ok)
		}
		want, err := strconv.ParseInt(plain(x), 10, 64)
		if got, ok := d.Int64(); ok != (err == nil) || ok && got != want {
			t.Fatalf("%v.Int64() = %d, %v", d, got, ok)
		}
		f, _ := strconv.ParseFloat(text, 64)
		if back, err := FromFloat(f); d.Float64() != f || err != nil || back.Float64() != f {
			t.Fatalf("%v as a float is %v, and back %v, %v", d, d.Float64(), back, err)
		}

		long := randomText(r, 60)
		oracle, _, _ := apd.NewFromString(long)
		got, err := Parse(long)
		expect(t, long, got, err, oracle)
	}
}

func TestSumIsExactInAnyOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 1000 {
		var parts [3]Sum
		want := new(apd.Decimal)
		for range r.IntN(20) {
			d, x := both(t, randomText(r, MaxDigits))
			parts[r.IntN(3)].Add(d)
			exact.Add(want, want, x)
		}
		parts[0].AddSum(&parts[1])
		parts[0].AddBinary(string(parts[2].AppendBinary(nil)))
		got, err := parts[0].Decimal()
		expect(t, "sum", got, err, want)
	}
}

func TestTies(t *testing.T) {
	for mode, want := range map[Rounding]string{HalfAway: "2.35 2.36 -2.35", HalfEven: "2.34 2.36 -2.34", Down: "2.34 2.35 -2.34"} {
		got := fmt.Sprint(New(2345, 3).Round(2, mode), New(2355, 3).Round(2, mode), New(-2345, 3).Round(2, mode))
		if got != want {
			t.Errorf("mode %d: %s, want %s", mode, got, want)
		}
	}
}

func TestText(t *testing.T) {
	for _, c := range []struct {
		text   string
		places int
		want   string
	}{
		{"0", 2, "0.00"}, {"0e9", 0, "0"}, {"-0.004", 2, "0.00"}, {"-.005", 2, "-0.01"}, {" +12. ", 1, "12.0"},
		{"1e3", 1, "1000.0"}, {"0012", 0, "12"}, {"9.995", 2, "10.00"}, {"1250", -2, "1300"}, {"1e-999999999999", 1, "0.0"},
	} {
		d, err := Parse(c.text)
		if got := string(d.AppendScaled(nil, c.places)); err != nil || got != c.want {
			t.Errorf("%q to %d places: %s, %v; want %s", c.text, c.places, got, err, c.want)
		}
	}
	for text, want := range map[string]error{
		"": ErrSyntax, "-": ErrSyntax, ".": ErrSyntax, "1.2.3": ErrSyntax, "1e": ErrSyntax, "e1": ErrSyntax, "0x10": ErrSyntax,
		"1 2": ErrSyntax, "1e120": ErrOverflow, "1e99999999999999999999": ErrOverflow, "1e-121": ErrInexact,
		strings.Repeat("1", 39): ErrInexact, "1." + strings.Repeat("0", 200): nil,
	} {
		if _, err := ParseExact(text); err != want {
			t.Errorf("%q: %v, want %v", text, err, want)
		}
	}
	if v, ok := New(math.MinInt64, 0).Int64(); !ok || v != math.MinInt64 {
		t.Errorf("the least int64 came back as %d, %v", v, ok)
	}
}

func TestNoAllocation(t *testing.T) {
	a, _ := both(t, "12345678901234567890123456789.123456789")
	b, _ := both(t, "-98765432109876543210.987654321")
	var sum Sum
	room := make([]byte, 0, 128)
	if n := testing.AllocsPerRun(10, func() {
		d, _ := a.Mul(b)
		d, _ = d.Add(a)
		d, _ = d.Quo(b)
		sum.Add(d)
		room = d.Round(4, HalfEven).Append(room[:0])
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkArithmetic(b *testing.B) {
	x, _ := both(b, "123456789012345678901.2345")
	y, _ := both(b, "7.31")
	for name, op := range map[string]func(Decimal, Decimal) (Decimal, error){"Add": Decimal.Add, "Mul": Decimal.Mul, "Quo": Decimal.Quo} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				op(x, y)
			}
		})
	}
}
