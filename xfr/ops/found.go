package ops

import (
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr/vm"
)

// FormatOrFound is Format for a type that is stored as characters. A value that
// failed its deferred check gives the text that was found, for a transform to cleanse.
func FormatOrFound(t *dml.Type) *vm.Func {
	strict := Format(t)
	return &vm.Func{Name: strict.Name + ", valid or not", Lenient: true, New: func() vm.Kernel {
		format := strict.New()
		var present []int32
		return func(c *vm.Call) {
			src, all := c.Args[0], c.Sel
			if !src.Marked {
				format(c)
				return
			}
			present = src.Present(present[:0], all)
			c.Sel = present
			format(c)
			c.Sel = all
			for _, row := range all {
				switch src.Mark(row) {
				case batch.Null:
					c.Out.SetNull(row)
				case batch.Invalid:
					text, bad := t.Charset.Decode(c.Arena.Room(usualLength), src.Strs[row])
					if c.Out.Strs[row] = c.Arena.Keep(text); bad >= 0 {
						c.Failf(row, "found %q, which is not text in %s", src.Strs[row], t.Charset.Name())
					}
				}
			}
		}
	}}
}
