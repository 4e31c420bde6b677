// Package builtin holds XFR's built-in functions. Each is one descriptor,
// which feeds type checking, `weir help` and the reference page.
package builtin

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/xfr/vm"
)

// Function describes a built-in function.
type Function struct {
	Name   string
	Family string
	Params []Param
	// Variadic lets the last parameter repeat.
	Variadic bool
	// Returns describes the result, for help.
	Returns  string
	Help     string
	Examples []Example

	// Lenient functions see NULL and invalid arguments.
	Lenient bool
	// Fallible functions can reject a record, and Nullable ones can give NULL
	// for arguments that are not NULL.
	Fallible, Nullable bool
	// Volatile functions are not folded to constants or dropped when unused.
	Volatile bool

	// Bind picks the result type and the kernel for a call. It is nil for the
	// functions that the compiler expands itself, such as first_defined.
	Bind func(args []Arg) (*dml.Type, func() vm.Kernel, error)
}

// Param describes a parameter.
type Param struct {
	Name  string
	Class Class
	// Default is XFR source for an omitted argument. An Optional parameter
	// without one is left off the end of the arguments.
	Default  string
	Optional bool
}

// Class is what the compiler converts an argument to before the kernel sees it.
type Class uint8

// The classes.
const (
	Any      Class = iota // as it is
	Text                  // a string
	Bytes                 // a string or void, as it is; anything else as its text
	Int                   // a narrow number of scale 0, so Ints can be read directly
	Number                // a decimal or integer
	Numeric               // a decimal, integer or real
	Real                  // a real
	Date                  // a date
	Datetime              // a datetime
	Moment                // a date or datetime, as it is
	Vector                // any vector
	Texts                 // a vector of strings
	Element               // the element type of the call's first Vector argument
	Same                  // the common type of all the call's Same arguments
	KeySpec               // a key literal over the call's first argument or its elements; it takes no column
)

// Arg is what is known of an argument when a call is compiled.
type Arg struct {
	Type *dml.Type
	// Const holds the value in row 0 if it is a constant.
	Const *batch.Column
	Key   *key.Key
}

// Example is an expression and its value as m_eval prints it. Tests run it.
type Example struct{ Expr, Want string }
