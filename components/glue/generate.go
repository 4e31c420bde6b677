package glue

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/decimal"
)

var seedSetting = components.Setting{Name: "seed", Help: "A whole number, 0 by default. Another seed gives other results."}

// GenerateRecords makes test data.
var GenerateRecords = &components.Descriptor{
	Kind:    "generate_records",
	Aliases: []string{"generate", "row_generator", "generator"},
	Summary: "Makes records of random values that suit a format, the same in every run.",
	Help: "Text is small letters, numbers have up to six digits and no sign, and dates fall from 2000 to 2029. " +
		"A format with conditions, unions, or lengths that other fields give needs create_data.",
	Example: generateRecordsExample,
	Settings: []components.Setting{
		{Name: "count", Required: true, Help: "How many records to make."},
		{Name: "format", Help: "Their format. By default, the one declared downstream."},
		{Name: "charset", Help: "The character set of the fields that do not declare one."},
		{Name: "sequential", Help: "Number fields that count from 1, and start again from 0 when they are full."},
		{Name: "null_percent", Help: "The chance that a field which can be NULL is: 0 by default."},
		seedSetting,
	},
	Outputs: []components.Port{components.Out},
	Bind:    bindGenerate,
}

type generation struct {
	record     *dml.Type
	count      int64
	seed       uint64
	sequential []int
	// nullBelow is the chance of a NULL, out of 1<<32.
	nullBelow uint64
	need      batch.Need
}

func bindGenerate(b *components.Binding) components.Component {
	g := &generation{record: b.OutputFormat("format", "out"), count: b.Int("count", 0, 0), seed: uint64(b.Int("seed", 0, math.MinInt64))}
	if !b.Failed() && (g.record == nil || g.record.Kind != dml.Record) {
		b.Faultf("format", "%s needs the setting format, with a record", b.Name)
	}
	if b.Failed() {
		return nil
	}
	b.Check("format", checkGenerable(g.record, "the record"))
	g.nullBelow = uint64(min(b.Fraction("null_percent", 0), 100) / 100 * (1 << 32))
	g.sequential = b.FieldList("sequential", g.record)
	for _, field := range g.sequential {
		if f := g.record.Fields[field]; f.Type.Kind != dml.Decimal && f.Type.Kind != dml.Integer {
			b.Faultf("sequential", "%s is not a decimal or an integer", f.Name)
		}
	}
	b.Outputs["out"] = components.Flow{Type: g.record}
	return g
}

func checkGenerable(t *dml.Type, name string) error {
	if t.Union || t.Extent.Expr != nil || slices.ContainsFunc(t.Fields, func(f *dml.Field) bool { return len(f.When) > 0 }) {
		return fmt.Errorf("the shape of %s depends on its values, so it needs create_data", name)
	}
	if t.Kind == dml.Vector {
		return checkGenerable(t.Elem, name)
	}
	for _, f := range t.Fields {
		if err := checkGenerable(f.Type, f.Name); err != nil {
			return err
		}
	}
	return nil
}

func (g *generation) Plan(outputs components.Demands) components.Plan {
	g.need = outputs["out"].Need
	return components.Plan{}
}

func (g *generation) Start(env *components.Env) (components.Operator, error) {
	workers := components.NewPerWorker(env, func() *generator { return &generator{generation: g, records: batch.New(g.record, g.need)} })
	return producer{env: env, count: g.count, produce: func(w *components.Worker, first int64, n int) error {
		return env.Out("out").Push(w, workers.Get(w).generate(first, n))
	}}, nil
}

// random returns the nth number of the SplitMix64 sequence that starts at a seed. Any number can be had without those before it.
func random(seed uint64, n int64) uint64 {
	z := seed + uint64(n+1)*0x9E3779B97F4A7C15
	z = (z ^ z>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return z ^ z>>31
}

// below scales a random number to less than n, which is at most 1<<32.
func below(r uint64, n int64) int64 { return int64(r >> 32 * uint64(n) >> 32) }

type generator struct {
	*generation
	records *batch.Batch
	arena   batch.Arena
}

func (g *generator) generate(first int64, n int) *batch.Batch {
	b := g.records
	g.arena.Reset()
	b.N, b.Sel, b.Last = n, batch.All(n), true
	b.Reset(n)
	for i, c := range b.Fields {
		switch {
		case c == nil:
		case slices.Contains(g.sequential, i):
			limit := decimal.Pow10[max(0, digitsOf(c.Type)-max(0, c.Type.Scale))]
			for row := range c.Ints {
				c.Ints[row] = (first + int64(row) + 1) % limit
			}
			applyTrailingZeros(c, 0, n)
		default:
			g.field(c, g.record.Fields[i], 0, n, random(g.seed, int64(i)), first)
		}
	}
	return b
}

// field fills n rows of a field's column, from a row on, with a sequence's values from the first on.
func (g *generator) field(c *batch.Column, f *dml.Field, from, n int, seed uint64, first int64) {
	if f.IsNewline() {
		for i := range n {
			c.Strs[from+i] = "\n"
		}
		return
	}
	g.values(c, from, n, seed, first)
	for i := 0; g.nullBelow > 0 && f.Nullable() && i < n; i++ {
		if random(^seed, first+int64(i))>>32 < g.nullBelow {
			c.SetNull(int32(from + i))
		}
	}
}

func (g *generator) values(c *batch.Column, from, n int, seed uint64, first int64) {
	const mostDigits, years = 6, 30
	switch t := c.Type; t.Kind {
	case dml.Record:
		for i, field := range c.Fields {
			g.field(field, t.Fields[i], from, n, random(seed, int64(i)), first)
		}
	case dml.Vector:
		for i := range n {
			r, length := random(seed, first+int64(i)), t.Extent.Fixed
			if !t.Extent.IsFixed() {
				length = int(below(r, int64(min(cmp.Or(t.Extent.Max, 4), 4)+1)))
			}
			v := g.arena.Vector(t.Elem, length)
			g.values(v.Elems, int(v.Start), length, r, 0)
			c.Vectors[from+i] = v
		}
	case dml.String, dml.Void:
		for i := range n {
			c.Strs[from+i] = g.text(t, random(seed, first+int64(i)))
		}
	case dml.Real:
		for i := range n {
			c.Reals[from+i] = float64(below(random(seed, first+int64(i)), 1<<16)) / 4
		}
	case dml.Decimal, dml.Integer:
		limit := decimal.Pow10[min(digitsOf(t), mostDigits)]
		for i := range n {
			c.Ints[from+i] = below(random(seed, first+int64(i)), limit)
		}
		c.Scale = min(max(0, t.Scale), decimal.MaxNarrowScale)
		applyTrailingZeros(c, from, n)
	default:
		year := cmp.Or(t.Pattern.Century(), 2000)
		start := datetime.Days(year, 1, 1)
		days := datetime.Days(year+years, 1, 1) - start
		for i := range n {
			r := random(seed, first+int64(i))
			if c.Ints[from+i] = start + below(r, days); t.Kind == dml.Datetime {
				c.Ints[from+i] = t.Pattern.Truncate(c.Ints[from+i]*datetime.MicrosPerDay + int64(random(r, 0)%datetime.MicrosPerDay))
			}
		}
	}
}

// applyTrailingZeros multiplies up the numbers of a type with a negative scale.
func applyTrailingZeros(c *batch.Column, from, n int) {
	for i := 0; c.Type.Scale < 0 && i < n; i++ {
		value, _ := decimal.New(c.Ints[from+i], 0).Shift(-c.Type.Scale) // a scale is far from the exponent's bound
		c.Ints[from+i], _ = value.Units(0)
	}
}

// digitsOf returns how many digits a number type always has room for, up to 18.
func digitsOf(t *dml.Type) int {
	digits := decimal.MaxNarrowScale
	switch width := cmp.Or(t.Extent.Fixed/t.Charset.Unit(), t.MaxLength); {
	case t.Kind == dml.Integer:
		digits = int(float64(8*t.Extent.Fixed-1) * math.Log10(2))
	case t.Digits > 0:
		digits = t.Digits
	case width > 0:
		if t.Scale > 0 && !t.ImpliedPoint {
			width--
		}
		if t.SignReserved || t.Sign == dml.SignTrailingSeparate {
			width--
		}
		digits = width
	}
	return min(max(0, digits), decimal.MaxNarrowScale)
}

func (g *generator) text(t *dml.Type, r uint64) string {
	const longest, perNumber = 12, 12
	length := t.Extent.Fixed
	if t.Kind == dml.String {
		length /= t.Charset.Unit()
	}
	if length == 0 {
		length = 1 + int(below(r, int64(max(1, min(cmp.Or(t.MaxLength/t.Charset.Unit(), longest), longest)))))
	}
	text, letters := g.arena.Room(length), uint64(0)
	for i := range length {
		if i%perNumber == 0 {
			letters = random(r, int64(i))
		}
		text, letters = append(text, 'a'+byte(letters%26)), letters/26
	}
	return g.arena.Keep(text)
}
