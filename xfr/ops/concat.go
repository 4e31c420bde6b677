package ops

import (
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/xfr/vm"
)

// MaxStringBytes bounds a string that a transform makes.
const MaxStringBytes = 64 << 20

// Concat returns the operation that joins strings.
func Concat() *vm.Func { return &vm.Func{Name: "concat", Fallible: true, New: newConcat} }

// TotalBytes returns the size of a column's selected strings.
func TotalBytes(c *batch.Column, sel []int32) int {
	strs := c.Strs
	if c.Const && len(sel) > 0 {
		return len(sel) * len(strs[sel[0]])
	}
	total := 0
	for _, at := range sel {
		total += len(strs[at])
	}
	return total
}

func newConcat() vm.Kernel {
	var columns [][]string
	var fitting []int32
	return func(c *vm.Call) {
		columns = columns[:0]
		sel, total := c.Sel, 0
		for _, arg := range c.Args {
			columns, total = append(columns, arg.Strs), total+TotalBytes(arg, sel)
		}
		if total > MaxStringBytes {
			fitting, total = rejectLongRows(c, fitting[:0])
			sel = fitting
		}
		Concatenate(c.Out.Strs, columns, sel, total, c.Arena)
	}
}

// rejectLongRows lists the rows whose arguments together are within MaxStringBytes, and counts their bytes.
func rejectLongRows(c *vm.Call, fitting []int32) ([]int32, int) {
	total := 0
	for _, at := range c.Sel {
		size := 0
		for _, arg := range c.Args {
			size += len(arg.Strs[at])
		}
		if size > MaxStringBytes {
			c.Failf(at, "the joined string would pass the limit of %d MB", MaxStringBytes>>20)
			continue
		}
		fitting, total = append(fitting, at), total+size
	}
	return fitting, total
}

// Concatenate joins the columns row by row, in one run of the arena, which it
// returns. raw.Slack more bytes may be written until the arena is next used.
func Concatenate(out []string, columns [][]string, sel []int32, total int, arena *batch.Arena) []byte {
	buf := arena.Room(total)[:total+raw.Slack]
	text, end := raw.String(buf), 0
	first, rest := columns[0], columns[1:]
	for _, at := range sel {
		start := end
		end = raw.Put(buf, end, first[at])
		for _, column := range rest {
			end = raw.Put(buf, end, column[at])
		}
		out[at] = text[start:end]
	}
	arena.Keep(buf[:total])
	return buf[:total]
}
