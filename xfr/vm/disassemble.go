package vm

import (
	"fmt"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/render"
)

var opNames = [...]string{
	OpField: "field", OpRecord: "record", OpView: "view", OpValue: "value", OpClear: "cell", OpCopy: "copy", OpMove: "move",
	OpSplit: "split", OpSplitNull: "split_null", OpSelect: "select", OpDrop: "drop", OpLoop: "loop", OpCatch: "catch",
	OpEscalate: "escalate", OpSkip: "skip_if_empty", OpEnter: "enter", OpLeave: "leave", OpFirstRow: "first_row", OpNextRow: "next_row",
}

// Disassemble lists the code, one instruction a line: its number, its
// selection, what it does and the output field that it serves.
func (p *Program) Disassemble() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s(%s) -> %s\n", p.Name, p.operands(p.Params), p.operand(p.Result))
	for _, g := range p.Globals {
		fmt.Fprintf(&text, "  global %s in %s\n", g.Name, p.operands(g.Cells))
	}
	for pc, in := range p.Code {
		line := fmt.Sprintf("%4d  s%-3d %s", pc, in.Sel, p.describe(in))
		if in.Field != "" {
			line = fmt.Sprintf("%-72s // %s", line, in.Field)
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

func (p *Program) describe(in Instr) string {
	name, args := opNames[in.Op], p.operands(in.Args)
	if in.Func != nil {
		name = in.Func.Name
	}
	switch in.Op {
	case OpField:
		args += "." + p.Registers[in.Args[0]].Type.Fields[in.Index].Name
	case OpMove, OpUpdate:
		return fmt.Sprintf("r%d <- %s %s", in.Dst, name, args)
	case OpSplit, OpSplitNull:
		return fmt.Sprintf("s%d, s%d = %s %s", in.Yes, in.No, name, args)
	case OpSelect, OpDrop:
		return fmt.Sprintf("s%d = %s", in.Yes, name)
	case OpCatch:
		return fmt.Sprintf("s%d = %s", in.No, name)
	case OpLoop, OpFirstRow, OpNextRow:
		return fmt.Sprintf("s%d = %s @%d", in.Yes, name, in.Index)
	case OpSkip:
		return fmt.Sprintf("%s @%d", name, in.Index)
	}
	operation := strings.TrimSpace(name + " " + args)
	if in.Dst == None {
		return operation
	}
	return fmt.Sprintf("r%d %s = %s", in.Dst, kindName(p.Registers[in.Dst].Type), operation)
}

func (p *Program) operands(regs []Reg) string {
	names := make([]string, len(regs))
	for i, r := range regs {
		names[i] = p.operand(r)
	}
	return strings.Join(names, ", ")
}

func (p *Program) operand(r Reg) string {
	switch register := p.Registers[r]; {
	case register.Type == nil:
		return "_"
	case register.Const != nil:
		return string(render.Text(nil, register.Const, 0))
	case register.Name != "" && register.Type.Kind == dml.Record:
		return register.Name
	}
	return fmt.Sprintf("r%d", r)
}

func kindName(t *dml.Type) string {
	if t.Kind == dml.Vector {
		return kindName(t.Elem) + "[]"
	}
	return KindName(t.Kind)
}

// KindName returns the word for a kind.
func KindName(k dml.Kind) string {
	return [...]string{
		dml.String: "string", dml.Void: "void", dml.Decimal: "decimal", dml.Integer: "integer", dml.Real: "real",
		dml.Date: "date", dml.Datetime: "datetime", dml.Record: "record", dml.Vector: "vector",
	}[k]
}
