package components

import (
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
)

// Form is how a setting's value was written.
type Form uint8

// The forms of a value.
const (
	Quoted  Form = iota // "text"
	Code                // `source text`
	Bare                // a word, or a number with an optional unit
	KeyList             // {a; b descending}
	List                // [a, b]
)

// Value is a setting's value, with its parameters filled in.
type Value struct {
	Pos  diag.Pos
	Form Form
	Text string
	// Source is the text of Code, mapped back to its place in the graph.
	Source *diag.Source
	Key    *syntax.Key
	Items  []Value
}

// Assignment is `name: value;` in a component.
type Assignment struct {
	Pos   diag.Pos
	Name  string
	Value Value
}
