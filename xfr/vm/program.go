// Package vm runs typed register bytecode over batches.
//
// A register is a column and an instruction works on all the rows of a
// selection. Control flow splits selections: both arms of an `if` run, each on
// its own rows, and a loop runs until no row is left in it. A row that fails
// drops out of every selection, and a NULL is a mark on a row, so neither
// slows the other rows down.
package vm

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/diag"
)

// Reg numbers a column register.
type Reg int32

// Sel numbers a selection register. Selection 0 starts as the batch's own.
type Sel int32

// Op is an opcode.
type Op uint8

// The opcodes. Each acts on the rows of Sel.
const (
	// OpCall runs Func on Args and overwrites Dst.
	OpCall Op = iota
	// OpField makes Dst another name for field Index of Args[0].
	OpField
	// OpRecord makes Dst a record whose fields are other names for Args.
	OpRecord
	// OpClear readies Dst for moves, with its rows NULL.
	OpClear
	// OpMove copies Args[0] into Dst and keeps Dst's other rows.
	OpMove
	// OpSplit puts the rows where Args[0] is true in Yes, and the rest in No.
	OpSplit
	// OpSplitNull puts the rows where Args[0] is not NULL in Yes, and the rest in No.
	OpSplitNull
	// OpSkip jumps to Index if Sel is empty.
	OpSkip
	// OpJump jumps to Index.
	OpJump
)

// Instr is one instruction.
type Instr struct {
	Op      Op
	Sel     Sel
	Dst     Reg
	Args    []Reg
	Yes, No Sel
	Index   int
	Func    *Func
	// Pos and Field say, in a reject's message, which rule failed.
	Pos   diag.Pos
	Field string
}

// Program is compiled code. Its first registers are its parameters.
type Program struct {
	Name       string
	Code       []Instr
	Registers  []Register
	Selections int
	Params     int
	Result     Reg
}

// Register describes a column register.
type Register struct {
	Type *dml.Type
	// Const holds a constant in its one row. The machine repeats it for every
	// row, so kernels need no variants for constants.
	Const *batch.Column
}
