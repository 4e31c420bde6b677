package profile

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/decimal"
)

func TestANumberHasOneEncodingHoweverItIsHeld(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		units, scale := int64(random.Uint64())>>random.IntN(64), random.IntN(decimal.MaxNarrowScale+1)
		c := batch.NewColumn(dml.AnyDecimal)
		c.Reset(1)
		c.Ints[0], c.Scale = units, scale
		var narrow, wide encoder
		narrow.encode(c, batch.All(1))
		c.Widen()
		wide.encode(c, batch.All(1))
		if want := decimal.New(units, scale); narrow.values[0] != wide.values[0] || decimalOf(wide.values[0]).Cmp(want) != 0 {
			t.Fatalf("%v is %q and %q, and reads back as %v", want, narrow.values[0], wide.values[0], decimalOf(wide.values[0]))
		}
	}
}

func TestBinsHoldTheirRange(t *testing.T) {
	ranges := [][2]float64{{0, 0}, {0.1, 0.3}, {-7, -7}, {1e18, 1e18 + 256}, {-math.MaxFloat64, math.MaxFloat64}, {0, 5e-324}, {1e300, 1e300}, {-1, 86400e6 * 400}}
	for _, typ := range []*dml.Type{dml.Real64, dml.AnyDecimal, dml.Int64, dml.ISOTime} {
		for _, r := range ranges {
			b := newBins(typ, r[0], r[1])
			if len(b.edges) == 0 || b.find(r[0]) != 0 || b.find(r[1]) != len(b.edges)-1 || b.edges[0] > r[0] || r[1]-b.edges[len(b.edges)-1] > b.step {
				t.Errorf("%v from %v to %v: edges %v", typ, r[0], r[1], b.edges)
			}
		}
	}
}
