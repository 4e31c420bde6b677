package render

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/datetime"
)

func TestEveryKind(t *testing.T) {
	format, err := dml.ParseFormat(`record
		string(",") skipped, s; void(2) raw; decimal(",".2) money; decimal(",") n, bad; real(4) r, nan;
		date("DD.MM.YYYY") d; record integer(4) i; end sub; integer(4)[int] v, none;
	end`)
	if err != nil {
		t.Fatal(err)
	}
	c := batch.NewColumn(format)
	c.Clear(1)
	field := func(name string) *batch.Column { return c.Fields[format.FieldIndex(name)] }
	c.Fields[0] = nil
	field("s").Strs[0], field("raw").Strs[0] = "é\"\\\n\x1b", "\xC3\xA9"
	field("money").Ints[0] = 3
	field("n").Ints[0], field("n").Scale = -1500, 3
	field("bad").SetInvalid(0, "x\xFF")
	field("r").Reals[0], field("nan").Reals[0] = float64(float32(0.1)), math.NaN()
	field("d").Ints[0] = datetime.Days(2026, 7, 4)
	field("sub").SetNull(0)
	v := new(batch.Arena).Vector(field("v").Type.Elem, 2)
	v.Elems.Ints[1], field("v").Vectors[0] = 7, v

	want := `[record s "é\"\\\n\x1b" raw "\xc3\xa9" money 3.00 n -1.5 bad invalid("x\xff") r 0.1 nan NaN d "04.07.2026" sub NULL v [vector 0, 7] none [vector]]`
	if got := string(Text(nil, c, 0)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	want = `{"s":"é\"\\\n\u001b","raw":"c3a9","money":3.00,"n":-1.5,"bad":"x\u00ff","r":0.1,"nan":"NaN","d":"04.07.2026","sub":null,"v":[0,7],"none":[]}`
	if got := JSON(nil, c, 0); string(got) != want || !json.Valid(got) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
