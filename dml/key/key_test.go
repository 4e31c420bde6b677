package key

import (
	"cmp"
	"encoding/hex"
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
)

func encode(c *batch.Column, descending bool) []string {
	k := Whole(c.Type)
	k.Parts[0].Descending = descending
	keys, _ := NewEncoder(k).Encode(c, c.Rows(), batch.All(c.Rows()))
	return keys
}

func numbers(values ...decimal.Decimal) *batch.Column {
	c := batch.NewColumn(dml.AnyDecimal)
	c.ResetWide(len(values))
	copy(c.Decimals, values)
	c.Narrow(batch.All(len(values)))
	return c
}

// checkOrder checks that keys compare as their values do, NULL first, and that each one's end can be found.
func checkOrder(t *testing.T, c *batch.Column, compare func(i, j int32) int) {
	t.Helper()
	c.SetNull(0)
	for _, descending := range []bool{false, true} {
		keys, k := encode(c, descending), Whole(c.Type)
		k.Parts[0].Descending = descending
		for _, i := range batch.All(len(keys)) {
			if size := k.Prefix(keys[i]+"\x01\x02\xFF", 1); size != len(keys[i]) {
				t.Fatalf("row %d: the key %x seems to end at %d", i, keys[i], size)
			}
			for _, j := range batch.All(len(keys)) {
				want := cmp.Compare(i, j)
				if i != 0 && j != 0 {
					want = compare(i, j)
				}
				if descending {
					want = -want
				}
				if got := cmp.Compare(keys[i], keys[j]); got != want {
					t.Fatalf("rows %d and %d: %x against %x gives %d, want %d", i, j, keys[i], keys[j], got, want)
				}
			}
		}
	}
}

func TestNumbersCompareByValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, most := range []int{2, 5, 9, 19} {
		digits := func() string { return fmt.Sprintf("%020d", random.Uint64())[20-random.IntN(most+1):] }
		var values []decimal.Decimal
		for range 150 {
			d, err := decimal.Parse([]string{"", "-"}[random.IntN(2)] + "0" + digits() + "." + digits() + "0")
			if err != nil {
				t.Fatal(err)
			}
			values = append(values, d)
		}
		checkOrder(t, numbers(values...), func(i, j int32) int { return values[i].Cmp(values[j]) })

		// Neither its neighbours' scale nor a wide column changes a value's key.
		together, wide := encode(numbers(values...), false), numbers(values...)
		wide.Widen()
		for i, got := range encode(wide, false) {
			if alone := encode(numbers(values[i]), false)[0]; got != alone || together[i] != alone {
				t.Fatalf("%s has the keys %x, %x and %x", values[i], alone, together[i], got)
			}
		}
	}
}

func TestTextComparesByCodePointWithoutTrailingBlanks(t *testing.T) {
	random, c := rand.New(rand.NewPCG(3, 4)), batch.NewColumn(dml.AnyString)
	// The longest text in a batch chooses the loop.
	for _, longest := range []int{1, 2, 8, 70} {
		c.Reset(200)
		for i := range c.Strs {
			c.Strs[i] = strings.Repeat("long ", random.IntN(longest))
			for range random.IntN(4) {
				c.Strs[i] += []string{"\x00", "\x01", "\x02", "\x03", " ", "a", "é"}[random.IntN(7)]
			}
		}
		checkOrder(t, c, func(i, j int32) int {
			return cmp.Compare(strings.TrimRight(c.Strs[i], " "), strings.TrimRight(c.Strs[j], " "))
		})
	}
}

func TestDatesAndRealsCompareByValue(t *testing.T) {
	for unit, kind := range map[int64]*dml.Type{1: dml.ISODate, datetime.MicrosPerDay: dml.ISOTime} {
		c := batch.NewColumn(kind)
		c.Reset(6)
		copy(c.Ints, []int64{0, datetime.MinDay * unit, -1, 0, 45000 * unit, datetime.MaxDay * unit})
		checkOrder(t, c, func(i, j int32) int { return cmp.Compare(c.Ints[i], c.Ints[j]) })
	}
	c := batch.NewColumn(dml.Real64)
	c.Reset(7)
	copy(c.Reals, []float64{0, -1e300, -0.5, 0, 0, 1e-300, 7})
	c.Reals[3] = -c.Reals[3]
	checkOrder(t, c, func(i, j int32) int { return cmp.Compare(c.Reals[i], c.Reals[j]) })
}

// Stored multifiles were partitioned with these bytes and this hash, so they must never change.
func TestPartitionsArePinned(t *testing.T) {
	text, day := batch.NewColumn(dml.AnyString), batch.NewColumn(dml.ISODate)
	text.Reset(1)
	day.Reset(1)
	text.Strs[0], day.Ints[0] = "Köln  ", datetime.Days(2026, 3, 4)
	var got []string
	for _, c := range []*batch.Column{numbers(decimal.New(42, 0)), numbers(decimal.New(-12345, 3)), text, day} {
		encoded := encode(c, false)[0]
		got = append(got, fmt.Sprintf("%s:%d", hex.EncodeToString([]byte(encoded)), Partition(encoded, 1000)))
	}
	if got, want := strings.Join(got, " "), "8154:737 7ee6ba9b:548 4bc3b66c6e01:634 0c495e:939"; got != want {
		t.Fatalf("got %s\nwant %s", got, want)
	}
}

func TestFullWidthIntegersHaveTheKeysOfTheirDecimals(t *testing.T) {
	narrow := batch.NewColumn(dml.Int64)
	narrow.Reset(4)
	copy(narrow.Ints, []int64{math.MinInt64, math.MinInt64 + 1, 1e18, math.MaxInt64})
	want := encode(narrow, false)
	if narrow.Widen(); !slices.Equal(encode(narrow, false), want) || !slices.IsSorted(want) {
		t.Fatalf("got %x, want %x in order", encode(narrow, false), want)
	}
}
