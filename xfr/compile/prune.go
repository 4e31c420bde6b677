package compile

import (
	"math"
	"slices"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr/vm"
)

// changesCell reports whether an instruction writes to a register that it does not define.
func (n node) changesCell() bool { return n.Op == vm.OpMove || n.Op == vm.OpUpdate }

// isAlias reports whether an instruction's result may share its argument's slices.
func (n node) isAlias() bool {
	return n.Op == vm.OpField || n.Op == vm.OpRecord || n.Op == vm.OpView || n.Op == vm.OpValue || n.Func != nil && n.Func.Passes != nil
}

// shapes returns the selections whose rows an instruction decides.
func (n node) shapes() []vm.Sel {
	switch n.Op {
	case vm.OpSplit, vm.OpSplitNull:
		return []vm.Sel{n.Yes, n.No}
	case vm.OpSelect, vm.OpDrop, vm.OpLoop:
		return []vm.Sel{n.Yes}
	case vm.OpCatch:
		return []vm.Sel{n.Sel, n.No}
	case vm.OpEscalate:
		return []vm.Sel{n.Sel}
	}
	return nil
}

func (l *linker) hasEffect(n node) bool {
	return n.keep || n.Func != nil && (n.Func.Fallible || n.Func.Volatile) || l.isGlobal[n.Dst]
}

// prune drops the instructions that neither have an effect nor lead to one or
// to the result. It returns how much of each register is needed.
func (l *linker) prune() []batch.Use {
	uses := make([]batch.Use, len(l.registers))
	liveSels := make([]bool, len(l.parents))
	live := make([]bool, len(l.code))
	last := len(l.code) - 1
	live[last] = true
	for i, r := range l.code[last].Args {
		uses[r] = max(uses[r], l.roots[i])
	}
	for r := range l.isGlobal {
		uses[r] = batch.Spelling
	}
	// Loops carry values backwards, so this runs until nothing changes.
	for changed := true; changed; {
		changed = false
		for pc, n := range slices.Backward(l.code[:last]) {
			needed := n.Dst != vm.None && uses[n.Dst] != batch.Unused
			if !needed && !l.hasEffect(n) && !slices.ContainsFunc(n.shapes(), func(s vm.Sel) bool { return liveSels[s] }) {
				continue
			}
			changed = changed || !live[pc]
			live[pc], liveSels[n.Sel] = true, true
			if n.changesCell() {
				uses[n.Dst] = max(uses[n.Dst], batch.Value)
			}
			for _, r := range n.Args {
				if use := l.useOf(n, r, uses[n.Dst]); use > uses[r] {
					uses[r], changed = use, true
				}
			}
		}
	}
	var kept []node
	for pc, n := range l.code {
		if live[pc] {
			kept = append(kept, n)
		}
	}
	l.code, uses[vm.None] = kept, batch.Unused
	return uses
}

// useOf returns how much an instruction needs of an argument, given how much is needed of its result.
func (l *linker) useOf(n node, arg vm.Reg, result batch.Use) batch.Use {
	switch {
	case n.Dst == vm.None || n.Op == vm.OpValue:
		return batch.Value
	case n.Func != nil && n.Func.Spelling:
		return batch.Spelling
	case n.Op == vm.OpCall && familyOf(l.registers[arg].Type) < records && familyOf(l.registers[n.Dst].Type) < records:
		return batch.Value
	}
	return max(result, batch.Value)
}

// project spares `v[i].f` the copying of the element's other fields.
func (l *linker) project() {
	read := map[vm.Reg][]bool{} // for the records that are only taken apart
	for _, n := range l.code {
		for _, r := range n.Args {
			if n.Op == vm.OpField && read[r] != nil {
				read[r][n.Index] = true
			} else if n.Func == nil || !n.Func.Shallow {
				delete(read, r)
			}
		}
		if n.Func != nil && n.Func.Projects {
			read[n.Dst] = make([]bool, len(l.registers[n.Dst].Type.Fields))
		}
	}
	for r, fields := range read {
		for field, isRead := range fields {
			if !isRead {
				l.registers[r].Unread = append(l.registers[r].Unread, field)
			}
		}
	}
}

func holdsVector(t *dml.Type) bool {
	return t != nil && (t.Kind == dml.Vector || slices.ContainsFunc(t.Fields, func(f *dml.Field) bool { return holdsVector(f.Type) }))
}

// span is the instructions from first to last.
type span struct{ first, last int }

// loops lists the loops, each before those that it holds.
func (l *linker) loops() []span {
	var loops []span
	starts := map[vm.Sel]int{}
	for pc, n := range l.code {
		switch n.Op {
		case vm.OpSelect:
			starts[n.Yes] = pc
		case vm.OpLoop:
			loops = append(loops, span{starts[n.Yes], pc})
		}
	}
	slices.Reverse(loops)
	return loops
}

// forwardCopies lets instructions read a cell itself, not a copy, where the
// cell does not change while the copy is in use.
func (l *linker) forwardCopies() {
	writes := map[vm.Reg][]int{}
	readers := map[vm.Reg][]int{}
	for pc, n := range l.code {
		if n.changesCell() {
			writes[n.Dst] = append(writes[n.Dst], pc)
		}
		for _, r := range n.Args {
			readers[r] = append(readers[r], pc)
		}
	}
	loops := l.loops()
	forwarded := map[vm.Reg]vm.Reg{}
	var kept []node
	for pc, n := range l.code {
		n.Args = slices.Clone(n.Args)
		for i, r := range n.Args {
			if cell, ok := forwarded[r]; ok {
				n.Args[i] = cell
			}
		}
		if n.Op == vm.OpCopy && writes[n.Dst] == nil {
			end := l.lastUse(pc, readers[n.Dst], loops)
			next, _ := slices.BinarySearch(writes[n.Args[0]], pc)
			if later := writes[n.Args[0]][next:]; end >= 0 && (len(later) == 0 || later[0] >= end) {
				forwarded[n.Dst] = n.Args[0]
				continue
			}
		}
		kept = append(kept, n)
	}
	l.code = kept
}

// lastUse returns how long the copy made at an instruction is in use, or -1 if it has to be made.
func (l *linker) lastUse(copied int, readers []int, loops []span) int {
	end := copied
	isVector := holdsVector(l.registers[l.code[copied].Dst].Type)
	for _, pc := range readers {
		reader := l.code[pc]
		// Copying a vector is what stops its cell from changing it in place under another holder.
		if isVector && (reader.Op != vm.OpCall || holdsVector(l.registers[reader.Dst].Type)) {
			return -1
		}
		if reader.isAlias() {
			pc = math.MaxInt
		}
		for _, loop := range loops {
			if copied < loop.first && loop.first < pc && pc < loop.last {
				pc = loop.last
			}
		}
		end = max(end, pc)
	}
	return end
}

// addSkips puts a jump over each stretch of code for a selection, for the batches in which that is empty.
func (l *linker) addSkips() {
	const worthSkipping = 4
	owners := make([]vm.Sel, len(l.code))
	lastRead := make([]int, len(l.parents))
	for pc, n := range l.code {
		owners[pc], lastRead[n.Sel] = n.Sel, pc
		switch n.Op {
		case vm.OpCatch, vm.OpEscalate:
			owners[pc] = l.parents[n.Sel]
		case vm.OpLoop:
			owners[pc] = l.parents[n.Yes]
		}
	}
	within := l.ancestry()
	var code []node
	type stretch struct {
		sel       vm.Sel
		skip, end int
	}
	var open []stretch
	for pc, n := range l.code {
		for len(open) > 0 && open[len(open)-1].end == pc {
			code[open[len(open)-1].skip].Index = len(code)
			open = open[:len(open)-1]
		}
		if sel := owners[pc]; l.parents[sel] != sel && (len(open) == 0 || open[len(open)-1].sel != sel) {
			end := pc
			for within(owners[end], sel) {
				end++
			}
			if end-pc >= worthSkipping {
				skip := vm.Instr{Op: vm.OpSkip, Sel: sel}
				for _, skipped := range l.code[pc:end] {
					for _, s := range skipped.shapes() {
						if lastRead[s] >= end && skipped.Op != vm.OpDrop {
							skip.Empties = append(skip.Empties, s)
						}
					}
				}
				open = append(open, stretch{sel, len(code), end})
				code = append(code, node{Instr: skip})
			}
		}
		code = append(code, n)
	}
	l.code = code
}

// ancestry returns a quick test of whether one selection is a part of another.
func (l *linker) ancestry() func(inner, outer vm.Sel) bool {
	// Selections are numbered so that each one's parts follow it. A parent is made before its parts.
	size := slices.Repeat([]int{1}, len(l.parents))
	for s, parent := range slices.Backward(l.parents) {
		if int(parent) != s {
			size[parent] += size[s]
		}
	}
	number, next := make([]int, len(size)), make([]int, len(size))
	for s, parent := range l.parents {
		if int(parent) != s {
			number[s] = next[parent]
			next[parent] += size[s]
		}
		next[s] = number[s] + 1
	}
	return func(inner, outer vm.Sel) bool {
		return number[outer] <= number[inner] && number[inner] < number[outer]+size[outer]
	}
}
