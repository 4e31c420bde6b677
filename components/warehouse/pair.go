package warehouse

import (
	"fmt"
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/groups"
	"github.com/weir/weir/components/internal/match"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/xfr"
)

// The values of a change code.
const (
	codeCopy = iota
	codeInsert
	codeDelete
	codeEdit
)

var pairSettings = []components.Setting{
	{Name: "key", Required: true, Help: "The fields that identify a record. A NULL matches a NULL."},
	components.SortedInput,
	components.PerPartition,
}

// pair matches two inputs record for record, and sees the records of both that have no partner.
type pair struct {
	match.Spec
	sorted     bool
	rejectNeed [2]batch.Need
}

// bind reads pairSettings. The first port is the one whose order a repeatable output follows.
func (p *pair) bind(b *components.Binding, first, second, remedy string) bool {
	if p.MatchNulls = true; !p.Bind(b, []string{first, second}, []string{"key", "key"}) {
		return false
	}
	p.Repeated = func(input int, by *key.Key, b *batch.Batch, row int32) error {
		return fmt.Errorf("%s has more than one record with the key %s\n  %s", p.Inputs[input].Port, groups.KeyText(by, b, row), remedy)
	}
	p.sorted = !p.Paired && p.Sorted()
	p.keepRejects(b)
	return true
}

func (p *pair) keepRejects(b *components.Binding) {
	for i, in := range p.Inputs {
		p.rejectNeed[i] = b.RejectNeed(in.Flow.Type)
	}
}

// keyed describes records that have an input's fields and come out of the match.
func (p *pair) keyed(input int) components.Flow {
	in := p.Inputs[input]
	flow := components.Flow{Type: in.Flow.Type, Verbatim: in.Flow.Verbatim, Depth: 1, Spread: in.Key.UnlessPerPartition(), Bytes: in.Flow.Bytes}
	if p.sorted {
		flow.Order = flow.Spread
	}
	return flow
}

// either describes a flow that holds the records of two flows of one format.
func either(a, b components.Flow) components.Flow {
	if b.Order == nil || !a.Order.Sorts(b.Order) || !b.Order.Sorts(a.Order) {
		a.Order = nil
	}
	a.Verbatim = slices.Clone(a.Verbatim[:min(len(a.Verbatim), len(b.Verbatim))])
	for i := range a.Verbatim {
		a.Verbatim[i] = min(a.Verbatim[i], b.Verbatim[i])
	}
	return a
}

// plan takes what the component needs of each input, besides its key.
func (p *pair) plan(outputs components.Demands, first, second batch.Need) components.Plan {
	for i, need := range []batch.Need{first, second} {
		p.Inputs[i].Need = batch.Union(need, p.Inputs[i].Key.Need(), p.rejectNeed[i])
	}
	p.Repeatable = p.Repeatable || p.Paired
	for _, demand := range outputs {
		p.Repeatable = p.Repeatable || demand.Repeatable
	}
	if p.sorted {
		p.KeepKeyOrder()
	}
	return p.Plan()
}

// inKeyOrder returns the outlet to push the results to, which asks for their order if the inputs were sorted.
func (p *pair) inKeyOrder(out *components.Outlet) *components.Outlet {
	if out == nil || !p.sorted {
		return out
	}
	ordered := *out
	ordered.Demand.Repeatable = true
	return &ordered
}

// noUnused completes the sink of a match that has no unused records.
type noUnused struct{}

func (noUnused) Unused(*components.Worker, int, *batch.Batch) error { return nil }

// inBoth appends the selected rows for which neither record is NULL.
func inBoth(dst []int32, a, b *batch.Batch, sel []int32) []int32 {
	for _, row := range sel {
		if !a.IsNull(row) && !b.IsNull(row) {
			dst = append(dst, row)
		}
	}
	return dst
}

// sideBySide compiles the user's function of two records and a code, or else the given rules.
func sideBySide(b *components.Binding, function, names string, params []xfr.Param, rules string) *xfr.Function {
	if !b.Has("transform") {
		return generate(b, names, params, b.Format("format"), rules)
	}
	code, result := b.Package("transform"), b.OutputFormat("format", "out")
	if b.Failed() {
		return nil
	}
	return b.Main("transform", code, function, params, result)
}
