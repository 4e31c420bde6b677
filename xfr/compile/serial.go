package compile

import (
	"slices"

	"github.com/weir/weir/xfr/vm"
)

// piece is a stretch of code that can be moved as a whole: no selection but the batch's own is live at its ends.
type piece struct {
	code          []node
	reads, writes map[vm.Reg]bool
	effect        bool
	// touches is set if it uses a changing global or a counter, and pinned if it must do so a record at a time.
	touches, pinned bool
}

func (l *linker) touchesState(n node) bool {
	return l.isPinned(n) || slices.ContainsFunc(n.Args, func(r vm.Reg) bool { return l.isGlobal[r] })
}

// isPinned is false for most reads of a global, because each row keeps the
// value that it left there. A vector is the exception: later rows change it in place.
func (l *linker) isPinned(n node) bool {
	return l.isGlobal[n.Dst] || n.Func != nil && n.Func.Ordered ||
		slices.ContainsFunc(n.Args, func(r vm.Reg) bool { return l.isGlobal[r] && holdsVector(l.registers[r].Type) })
}

func (l *linker) pieces() []*piece {
	lastUse := make([]int, len(l.parents))
	for pc, n := range l.code {
		lastUse[n.Sel] = pc
	}
	var pieces []*piece
	var p *piece
	end := -1
	for pc, n := range l.code {
		if pc > end {
			p = &piece{reads: map[vm.Reg]bool{}, writes: map[vm.Reg]bool{}}
			pieces = append(pieces, p)
		}
		for _, s := range n.shapes() {
			end = max(end, lastUse[s])
		}
		for _, r := range n.Args {
			p.reads[r] = r != vm.None
			// Later code relies on what a check has found, as if the check had written its arguments.
			if n.Op == vm.OpCall && n.Dst == vm.None && l.registers[r].Const == nil {
				p.writes[r] = true
			}
		}
		p.code, p.writes[n.Dst] = append(p.code, n), n.Dst != vm.None
		p.effect, p.touches, p.pinned = p.effect || l.hasEffect(n), p.touches || l.touchesState(n), p.pinned || l.isPinned(n)
	}
	return pieces
}

// sift parts pieces into those that can pass all the others that stay before them in the list, and those that stay.
func sift(pieces []*piece, stays func(*piece) bool) (moved, staying []*piece) {
	reads, writes, effect := map[vm.Reg]bool{}, map[vm.Reg]bool{}, false
	clashes := func(these, those map[vm.Reg]bool) bool {
		for r, is := range these {
			if is && those[r] {
				return true
			}
		}
		return false
	}
	for _, p := range pieces {
		if !stays(p) && !(p.effect && effect) && !clashes(p.reads, writes) && !clashes(p.writes, reads) && !clashes(p.writes, writes) {
			moved = append(moved, p)
			continue
		}
		staying, effect = append(staying, p), effect || p.effect
		for r := range p.reads {
			reads[r] = true
		}
		for r := range p.writes {
			writes[r] = true
		}
	}
	return moved, staying
}

func joined(pieces []*piece) []node {
	var code []node
	for _, p := range pieces {
		code = append(code, p.code...)
	}
	return code
}

// serialize fences off the code that depends on record order, and keeps as much as it can outside the fence.
func (l *linker) serialize() {
	if !slices.ContainsFunc(l.code, l.touchesState) {
		return
	}
	pieces := l.pieces()
	last := len(pieces) - 1 // it makes the result
	before, region := sift(pieces[:last], func(p *piece) bool { return p.touches })
	slices.Reverse(region)
	after, region := sift(region, func(p *piece) bool { return p.pinned })
	slices.Reverse(region)
	slices.Reverse(after)
	l.code = joined(region)
	rest := joined(append(after, pieces[last]))
	var cells []node
	if !l.isLoneCounter(rest) {
		cells = l.rowByRow(rest)
	}
	enter, leave := node{Instr: vm.Instr{Op: vm.OpEnter}}, node{Instr: vm.Instr{Op: vm.OpLeave}}
	l.code = slices.Concat(joined(before), cells, []node{enter}, l.code, []node{leave}, rest)
}

// isLoneCounter reports whether the only use of state is one counter, stepped at most once for each record.
func (l *linker) isLoneCounter(rest []node) bool {
	at := slices.IndexFunc(l.code, l.touchesState)
	return at >= 0 && l.code[at].Func != nil && l.code[at].Func.Ordered &&
		!slices.ContainsFunc(l.code[at+1:], l.touchesState) && !slices.ContainsFunc(rest, l.touchesState) &&
		!slices.ContainsFunc(l.loops(), func(loop span) bool { return loop.first < at && at < loop.last })
}

// rowByRow makes the code a loop over single rows. A register that the rest
// uses becomes a cell, so that it keeps every row; rowByRow returns the code that readies those.
func (l *linker) rowByRow(rest []node) (cells []node) {
	usedLater := map[vm.Reg]bool{}
	for _, n := range rest {
		usedLater[n.Dst] = true
		for _, r := range n.Args {
			usedLater[r] = true
		}
	}
	row := vm.Sel(len(l.parents))
	l.parents = append(l.parents, row)
	code := []node{{Instr: vm.Instr{Op: vm.OpFirstRow, Yes: row}}}
	for _, n := range l.code {
		if n.Sel == 0 {
			n.Sel = row
		}
		if n.Dst == vm.None || !usedLater[n.Dst] || n.changesCell() {
			code = append(code, n)
			continue
		}
		cell := n.Dst
		cells = append(cells, node{Instr: vm.Instr{Op: vm.OpClear, Dst: cell}})
		switch n.Op {
		case vm.OpClear:
		case vm.OpCopy:
			n.Op = vm.OpMove
			code = append(code, n)
		default:
			n.Dst = l.newReg(l.registers[cell].Type)
			code = append(code, n, node{Instr: vm.Instr{Op: vm.OpMove, Sel: n.Sel, Dst: cell, Args: []vm.Reg{n.Dst}}})
		}
	}
	l.code = append(code, node{Instr: vm.Instr{Op: vm.OpNextRow, Yes: row}})
	return cells
}
