package xfr_test

import (
	"fmt"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/scalar"
	"github.com/weir/weir/xfr"
	"github.com/weir/weir/xfr/vm"
)

func format(text string) *dml.Type {
	t, err := dml.ParseFormat(text)
	if err != nil {
		panic(err)
	}
	return t
}

// read makes a batch of lines such as "1|a", one in every stride rows. It holds
// only the fields that are needed, and bad values are invalid, not rejected.
func read(t *dml.Type, need batch.Need, lines []string, stride int) *batch.Batch {
	b := batch.New(t, need)
	b.N = len(lines) * stride
	for i := range lines {
		b.Sel = append(b.Sel, int32(i*stride))
	}
	b.Reset(b.N)
	for i, f := range t.Fields {
		if b.Fields[i] == nil {
			continue
		}
		cells := make([]string, b.N)
		for k, line := range lines {
			if parts := strings.Split(line, "|"); i < len(parts) {
				cells[k*stride] = parts[i]
			}
		}
		scalar.NewReader(f).Read(b.Fields[i], b.N, b.Sel, cells, scalar.ReadOptions{Use: need.Use(i), Defer: true}, new(batch.Arena), nil)
	}
	if need.Partition {
		b.Partition.Clear(b.N)
	}
	return b
}

// rates is a small lookup whose key is its first field. A match is a row number.
type rates struct {
	*batch.Batch
	used map[int]batch.Use
}

func newRates() *rates {
	t := format(`record decimal("|") id; string("|") name; decimal("|".2) rate = NULL(""); end`)
	lines := []string{"1|one|0.10", "2|two a|0.20", "2|two b|", "2|two c|0.25", "5|five|5.00"}
	return &rates{read(t, batch.NeedAll(t, batch.Spelling), lines, 1), map[int]batch.Use{}}
}

func (r *rates) Record() *dml.Type            { return r.Type }
func (r *rates) KeyTypes() []*dml.Type        { return []*dml.Type{r.Type.Fields[0].Type} }
func (r *rates) Use(field int, use batch.Use) { r.used[field] = max(r.used[field], use) }
func (r *rates) NewFinder() vm.Finder         { return r }
func (r *rates) Err() error                   { return nil }

func (r *rates) Find(keys []*batch.Column, _ int, sel []int32, matches []int64) {
	for _, row := range sel {
		matches[row] = -1
		for at := int32(r.N - 1); at >= 0; at-- {
			if r.Fields[0].Decimal(at).Cmp(keys[0].Decimal(row)) == 0 {
				matches[row] = int64(at)
			}
		}
	}
}

func (r *rates) Next(match int64) int64 {
	if ids := r.Fields[0].Ints; int(match)+1 < r.N && ids[match+1] == ids[match] {
		return match + 1
	}
	return -1
}

func (r *rates) Read(out *batch.Column, field, n int, sel []int32, matches []int64) {
	if r.used[field] == batch.Unused {
		panic("a field was read that the compiler did not ask for")
	}
	out.Clear(n)
	for _, row := range sel {
		if matches[row] < 0 {
			out.SetNull(row)
		} else {
			out.Set(row, r.Fields[field], int32(matches[row]))
		}
	}
}

func testEnv() xfr.Env { return envWith(newRates()) }

func envWith(table *rates) xfr.Env {
	return xfr.Env{
		Lookup: func(name string) (vm.Lookup, error) {
			if name != "rates" {
				return nil, fmt.Errorf("there is no lookup %s", name)
			}
			return table, nil
		},
		Aggregate: func(name string, args []*dml.Type) (*dml.Type, bool, error) {
			if name == "count" {
				return dml.Int64, true, nil
			}
			return dml.AnyDecimal, name == "sum", nil
		},
	}
}
