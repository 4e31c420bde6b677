// Package codec turns the bytes of records into batches, and back. It finds
// records and fields; package scalar converts each field's value.
//
// A Format is a type and a file's options. A Splitter cuts a file into chunks
// of whole records, cheaply, so that each worker's Decoder can take a chunk.
// Rows of cells under one separator are indexed by a single scan (table.go,
// grid.go). Every other format is read a column at a time, with a cursor for
// each record (read.go). An Encoder does the reverse.
package codec

import (
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/syntax"
)

// Compiler compiles the conditions, widths and counts in a format. Package xfr supplies it.
type Compiler interface {
	// Compile takes an expression over the fields of the record visible. The
	// function that it returns makes an Evaluator for each worker.
	Compile(e *dml.Expr, visible *dml.Type) (func() Evaluator, error)
}

// Evaluator runs one compiled expression.
type Evaluator interface {
	// Eval returns narrow integers of scale 0, or NULL, for the selected rows that did not fail.
	Eval(visible *batch.Batch) (*batch.Column, []batch.Failure, error)
}

// formula is a compiled condition, width or count.
type formula struct {
	id    int
	expr  *dml.Expr
	depth int
	// visible has a field for each of roots, the fields that the expression names.
	visible *dml.Type
	roots   []*node
	// inputs holds, in file order, the parts of roots that it looks at, and
	// whatever it takes to read those.
	inputs       []*node
	newEvaluator func() Evaluator
}

func (f *formula) String() string { return syntax.FormatExpr(f.expr.Syntax) }

func (b *builder) formula(e *dml.Expr, depth int) *formula {
	f := &formula{id: len(b.formulas), expr: e, depth: depth, visible: &dml.Type{Kind: dml.Record}}

	visit := func(part any) bool {
		root, input := b.resolve(part)
		if root == nil {
			return true
		}
		if !slices.Contains(f.roots, root) {
			f.roots = append(f.roots, root)
			f.visible.Fields = append(f.visible.Fields, root.field)
		}
		b.addInput(f, input)
		return false
	}
	syntax.Inspect(e.Syntax, visit)
	slices.SortFunc(f.inputs, func(a, b *node) int { return a.id - b.id })
	b.formulas = append(b.formulas, f)

	if b.compiler == nil {
		b.faults.Addf(e.Syntax.Place(), "a format cannot hold an expression here")
		return f
	}
	var err error
	f.newEvaluator, err = b.compiler.Compile(e, f.visible)
	b.faults.Add(e.Syntax.Place(), err)
	return f
}

// resolve follows a name or a path such as a.b.c to the field that it starts from and the one that it reaches.
func (b *builder) resolve(part any) (root, reached *node) {
	switch part := part.(type) {
	case *syntax.Ident:
		for _, n := range slices.Backward(b.visible) {
			if n.field.Name == part.Name {
				return n, n
			}
		}
	case *syntax.Field:
		if root, reached = b.resolve(part.X); root != nil {
			if i := reached.t.FieldIndex(part.Name); i >= 0 && i < len(reached.fields) {
				reached = reached.fields[i]
			}
		}
	}
	return root, reached
}

func (b *builder) addInput(f *formula, input *node) {
	if slices.Contains(f.inputs, input) {
		return
	}
	f.inputs = append(f.inputs, input)
	for _, n := range b.nodes[input.id : input.lastID+1] {
		n.named = true
		for _, inner := range n.formulas() {
			for _, needed := range inner.inputs {
				if !input.holds(needed) {
					b.addInput(f, needed)
				}
			}
		}
	}
}

// formulas lists those that the node itself evaluates.
func (n *node) formulas() []*formula {
	var all []*formula
	if n.length != nil {
		all = append(all, n.length)
	}
	for steps := slices.Clone(n.steps); len(steps) > 0; steps = steps[1:] {
		if s := steps[0]; s.test != nil {
			all = append(all, s.test)
			steps = append(append(steps, s.arms[0]...), s.arms[1]...)
		}
	}
	return all
}

// evaluation is one worker's state for a formula.
type evaluation struct {
	Evaluator
	visible batch.Batch
	arms    [2][]int32
}

// pass holds what reading and writing a batch have in common: the rows that
// have failed, and the formulas.
type pass struct {
	evaluations []evaluation
	failures    []batch.Failure
}

func newPass(t *tree) pass {
	p := pass{evaluations: make([]evaluation, len(t.formulas))}
	for i, f := range t.formulas {
		record := &batch.Column{Type: f.visible, Fields: make([]*batch.Column, len(f.roots))}
		p.evaluations[i] = evaluation{Evaluator: f.newEvaluator(), visible: batch.Batch{Column: record}}
	}
	return p
}

func (p *pass) fail(row int32, n *node, message string) {
	p.failures = append(p.failures, batch.Failure{Row: row, Field: n.path, Message: message})
}

// survivors returns sel without the rows that have failed since there were so many failures.
func (p *pass) survivors(sel []int32, since int) []int32 {
	if len(p.failures) == since {
		return sel
	}
	p.failures = p.failures[:since+len(firstOfEach(p.failures[since:]))]
	return batch.Without(make([]int32, 0, len(sel)), sel, p.failures[since:])
}

// firstOfEach puts failures in order of row, and keeps the first for each.
func firstOfEach(failures []batch.Failure) []batch.Failure {
	slices.SortStableFunc(failures, func(a, b batch.Failure) int { return int(a.Row - b.Row) })
	return slices.CompactFunc(failures, func(a, b batch.Failure) bool { return a.Row == b.Row })
}

// evaluate runs a formula whose visible fields are in place. It returns the rows that did not fail.
func (p *pass) evaluate(f *formula, owner *node, rows int, sel []int32) (*batch.Column, []int32) {
	if len(sel) == 0 {
		return nil, nil
	}
	e := &p.evaluations[f.id]
	e.visible.N, e.visible.Sel = rows, sel
	values, failures, err := e.Eval(&e.visible)
	if err != nil {
		for _, row := range sel {
			p.fail(row, owner, err.Error())
		}
		return nil, nil
	}
	since := len(p.failures)
	for _, failure := range failures {
		p.fail(failure.Row, owner, "cannot work out `"+f.String()+"`: "+failure.Message)
	}
	return values, p.survivors(sel, since)
}

// choose splits rows between the arms of a branch. A NULL condition does not hold.
func (p *pass) choose(s *step, rows int, sel []int32) [2][]int32 {
	values, sel := p.evaluate(s.test, s.fields[0], rows, sel)
	e := &p.evaluations[s.test.id]
	taken, others, count := batch.Sized(e.arms[0], len(sel)), batch.Sized(e.arms[1], len(sel)), 0
	// A row is written to both lists and kept in one, since a branch on the condition is hard to predict.
	for i, row := range sel {
		taken[count], others[i-count] = row, row
		holds := 0
		if values.Ints[row] != 0 {
			holds = 1
		}
		if values.Marked && values.Marks[row] == batch.Null {
			holds = 0
		}
		count += holds
	}
	e.arms = [2][]int32{taken[:count], others[:len(sel)-count]}
	return e.arms
}
