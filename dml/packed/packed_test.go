package packed

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/dml/render"
)

func everyKind(t *testing.T) *dml.Type {
	record, err := dml.ParseFormat(`record
		string(",") s; decimal(",") d; date("YYYYMMDD") day; double r; void(2) v;
		record int n; string(",")[int] tags; end inner;
		record decimal(",") amount; int[int] codes; end[int] lines;
	end`)
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func fillAtRandom(random *rand.Rand, c *batch.Column, row int32, oddities int, arena *batch.Arena) {
	switch odd := random.IntN(10) < oddities; {
	case odd && random.IntN(2) == 0:
		c.SetNull(row)
	case c.Type.Kind == dml.Record:
		for _, f := range c.Fields {
			fillAtRandom(random, f, row, oddities, arena)
		}
	case c.Type.Kind == dml.Vector:
		v := arena.Vector(c.Type.Elem, random.IntN(4))
		for _, at := range v.Rows() {
			fillAtRandom(random, v.Elems, at, oddities, arena)
		}
		c.Vectors[row] = v
	case odd && random.IntN(3) == 0:
		c.SetInvalid(row, "oops")
	case c.IsText():
		c.Strs[row] = "some text that is longer than a vector register"[:random.IntN(45)]
	case c.Type.Kind == dml.Real:
		c.Reals[row] = random.NormFloat64()
	case c.Type.Kind == dml.Decimal && odd:
		c.SetDecimal(row, decimal.FromParts(random.IntN(2) == 0, uint64(random.IntN(2)), random.Uint64(), -random.IntN(25)))
	case c.Type.Kind == dml.Decimal:
		c.SetDecimal(row, decimal.New(random.Int64N(2000)-1000, random.IntN(3)))
		c.UseSpellings()
		c.Strs[row] = fmt.Sprint("spelling", row)
	default:
		c.Ints[row] = random.Int64N(40000)
	}
}

func describe(b *batch.Batch, row int32) string {
	text := string(render.Text(nil, b.Column, row))
	if d := b.Fields[1]; d.Spelled && !d.IsNull(row) {
		text += d.Strs[row]
	}
	return text
}

func TestRowsFromDifferentBatchesComeBackExactly(t *testing.T) {
	record, random := everyKind(t), rand.New(rand.NewPCG(5, 6))
	need := batch.NeedAll(record, batch.Spelling)
	layout := NewLayout(record, need)
	packer, unpacker := NewPacker(layout), NewUnpacker(layout)
	for range 200 {
		var data []byte
		var want []string
		for range 1 + random.IntN(3) {
			b, oddities := batch.New(record, need), random.IntN(3)
			b.N = 1 + random.IntN(20)
			b.Clear(b.N)
			for row := range int32(b.N) {
				for _, f := range b.Fields {
					fillAtRandom(random, f, row, oddities, new(batch.Arena))
				}
				if random.IntN(4) > 0 {
					b.Sel, want = append(b.Sel, row), append(want, describe(b, row))
				}
			}
			data = packer.Append(data, b)
		}
		rows := SplitRows(nil, raw.String(data))
		got := unpacker.Unpack(rows, batch.All(len(rows)))
		for row := range want {
			if text := describe(got, int32(row)); text != want[row] {
				t.Fatalf("got  %s\nwant %s", text, want[row])
			}
		}
	}
}

// Stopped jobs and data sets hold rows like this one. A change needs a new Version, and a reader for the old.
func TestLayoutIsPinned(t *testing.T) {
	record := everyKind(t)
	b := batch.New(record, batch.NeedAll(record, batch.Spelling))
	b.N, b.Sel = 1, batch.All(1)
	b.Clear(1)
	b.Fields[0].Strs[0], b.Fields[2].Ints[0], b.Fields[3].Reals[0] = "ab", 7, 0.5
	b.Fields[1].SetDecimal(0, decimal.FromParts(true, 1, 3, -2))
	b.Fields[4].SetNull(0)
	tags := new(batch.Arena).Vector(dml.AnyString, 1)
	tags.Elems.Strs[0], b.Fields[5].Fields[1].Vectors[0] = "t", tags
	got := hex.EncodeToString(NewPacker(NewLayout(record, batch.NeedAll(record, batch.Spelling))).Append(nil, b))
	if want := "6d00000008000000221300000000000000000000000007000000000000000000000000000000000000e03f0000000001000000000000000000000000000000000023090000000000000023000000000000000061620101000000000000000300000000000000feff050000000400000074"; got != want || Version != 1 {
		t.Fatalf("got %s\nwant %s", got, want)
	}
}
