package main

import (
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/xfr/builtin"
	"github.com/weir/weir/xfr/vm"
)

var maskCard = &builtin.Function{
	Name:     "mask_card",
	Params:   []builtin.Param{{Name: "number", Class: builtin.Text}, {Name: "shown", Class: builtin.Int, Default: "4", Optional: true}},
	Returns:  "string",
	Help:     "Replaces all but the last digits of a card number with stars. Blanks around the number are dropped.",
	Examples: []builtin.Example{{Expr: `mask_card("4111111111111111")`, Want: `"************1111"`}},
	Fallible: true,
	Bind: func([]builtin.Arg) (*dml.Type, func() vm.Kernel, error) {
		return dml.AnyString, func() vm.Kernel { return mask }, nil
	},
}

// mask sees no row with a NULL argument: the result is NULL there already.
func mask(c *vm.Call) {
	numbers, shown := c.Args[0].Strs, c.Args[1].Ints
	for _, row := range c.Sel {
		number := strings.TrimSpace(numbers[row])
		switch {
		case !isDigits(number):
			c.Failf(row, "a card number holds only digits")
		case shown[row] < 0 || shown[row] > int64(len(number)):
			c.Failf(row, "cannot show %d of %d digits", shown[row], len(number))
		default:
			masked := append(c.Arena.Room(len(number)), number...)
			for i := range len(number) - int(shown[row]) {
				masked[i] = '*'
			}
			c.Out.Strs[row] = c.Arena.Keep(masked)
		}
	}
}

func isDigits(text string) bool { return text != "" && strings.TrimLeft(text, "0123456789") == "" }
