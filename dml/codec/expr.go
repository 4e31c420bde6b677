// Package codec turns the bytes of records into batches, and back. It finds
// records and fields; package scalar converts each field's value.
package codec

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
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
