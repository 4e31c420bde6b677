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

// None stands for no register.
const None Reg = 0

// Sel numbers a selection register. Selection 0 starts as the batch's own.
type Sel int32

// Op is an opcode.
type Op uint8

// The opcodes. Each acts on the rows of Sel. A cell is a register that OpClear
// or OpCopy has readied for moves, which must stay within the rows it had then.
const (
	// OpCall runs Func on Args and overwrites Dst.
	OpCall Op = iota
	// OpUpdate runs Func, which changes Dst in place.
	OpUpdate
	// OpField makes Dst another name for field Index of Args[0].
	OpField
	// OpRecord makes Dst a record that is NULL where Args[0] is, with Args[1:] as its fields. Any may be None.
	OpRecord
	// OpView makes Dst another name for Args[0], under Dst's type.
	OpView
	// OpValue is OpView that drops spellings, and so fails the rows that are invalid.
	OpValue
	// OpClear makes Dst a cell.
	OpClear
	// OpCopy makes Dst a cell that holds Args[0].
	OpCopy
	// OpMove copies Args[0] into the cell Dst and keeps Dst's other rows.
	OpMove
	// OpSplit puts the rows where Args[0] is 1 in Yes, and those where it is 0 in No.
	OpSplit
	// OpSplitNull puts the rows where Args[0] is not NULL in Yes, and the rest in No.
	OpSplitNull
	// OpSelect puts the rows in Yes. It starts a loop, a block or an attempt.
	OpSelect
	// OpDrop takes the rows out of Yes.
	OpDrop
	// OpLoop puts the rows in Yes and, if there are any, jumps to Index.
	OpLoop
	// OpCatch revives the rows that failed since the OpSelect that made Sel, and puts them in No.
	OpCatch
	// OpEscalate stops the job if a row has failed since the OpSelect that made Sel.
	OpEscalate
	// OpSkip, if there are no rows, empties the selections in Empties and jumps to Index.
	OpSkip
	// OpEnter waits for the batch's turn, and OpLeave ends it.
	OpEnter
	OpLeave
	// OpFirstRow loads the globals and puts the first row in Yes. With no rows it jumps to Index.
	OpFirstRow
	// OpNextRow hands the globals on to the next row, puts that in Yes and
	// jumps to Index. After the last row it stores them.
	OpNextRow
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
	Empties []Sel
	// Pos and Field say, in a reject's message, which rule failed.
	Pos   diag.Pos
	Field string
}

// Program is compiled code.
type Program struct {
	Name       string
	Code       []Instr
	Registers  []Register
	Selections int
	Params     []Reg
	Result     Reg
	Globals    []GlobalCells
}

// Register describes a column register. Type is nil if the code does not use it.
type Register struct {
	Type *dml.Type
	// Name is the input field that the register holds, if it holds one.
	Name string
	// Unread lists the fields of a record that need no column.
	Unread []int
	// Const holds a constant in its one row. The machine repeats it for every
	// row, so kernels need no variants for constants.
	Const *batch.Column
}
