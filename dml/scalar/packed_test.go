package scalar

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/raw"
)

func TestPackedAssemblyAgreesWithItsTwin(t *testing.T) {
	defer func(was bool) { raw.Assembly = was }(raw.Assembly)
	random, available := rand.New(rand.NewPCG(7, 8)), raw.Assembly
	for digits := 1; digits <= 15; digits++ {
		const n = 1500
		width := digits/2 + 1
		field := &dml.Field{Type: &dml.Type{Kind: dml.Decimal, Storage: dml.Packed, Digits: digits, Unsigned: digits%5 == 0, Extent: dml.Extent{Fixed: width}, Charset: charset.UTF8}}
		data, cells := make([]byte, n*width), make([]string, n)
		for i := range cells {
			cell := data[i*width:][:width]
			for k := range cell {
				cell[k] = byte(random.IntN(10)<<4 | random.IntN(10))
			}
			if cell[width-1] = cell[width-1]&0xF0 | []byte{0xC, 0xD, 0xF}[random.IntN(3)]; digits%2 == 0 {
				cell[0] &= 0x0F
			}
			if random.IntN(20) == 0 {
				cell[random.IntN(width)] = byte(random.Uint32())
			}
			cells[i] = raw.String(cell)
		}
		read := func(assembly bool) (values []int64, bad []int32) {
			raw.Assembly = assembly
			c := batch.NewColumn(field.Type)
			bad = NewReader(field).Read(c, n, batch.All(n), cells, ReadOptions{Use: batch.Value}, new(batch.Arena), nil)
			return c.Ints, bad
		}
		got, gotBad := read(available)
		if want, wantBad := read(false); !slices.Equal(got, want) || !slices.Equal(gotBad, wantBad) || len(wantBad) == 0 || len(wantBad) > n/2 {
			t.Errorf("%d digits: the values differ, or %d are bad against %d", digits, len(gotBad), len(wantBad))
		}
	}
}
