package xfr

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
)

// Formats compiles the conditions, widths and counts in record formats, for package codec.
type Formats struct{}

// Compile implements codec.Compiler.
func (Formats) Compile(e *dml.Expr, visible *dml.Type) (func() codec.Evaluator, error) {
	unit, err := newPackage(e.Scope, Env{}).library.FormatExpr(e.Syntax, visible)
	if err != nil {
		return nil, err
	}
	f := &Function{Result: unit.Result, unit: unit}
	return func() codec.Evaluator { return evaluator{f.NewRunner(nil, nil)} }, nil
}

type evaluator struct{ runner *Runner }

func (e evaluator) Eval(visible *batch.Batch) (*batch.Column, []batch.Failure, error) {
	result, failures, err := e.runner.Run(visible.N, visible.Sel, visible)
	if err != nil {
		return nil, nil, err
	}
	return result.Column, failures, nil
}
