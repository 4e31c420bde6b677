package batch

import "github.com/weir/weir/dml/decimal"

// Decimal returns a row of a number column.
func (c *Column) Decimal(row int32) decimal.Decimal {
	if c.Wide {
		return c.Decimals[row]
	}
	return decimal.New(c.Ints[row], c.Scale)
}

// Int returns a row of a number column, if it holds a whole number that fits.
func (c *Column) Int(row int32) (int64, bool) {
	if c.Mark(row) != Present {
		return 0, false
	}
	if !c.Wide && c.Scale == 0 {
		return c.Ints[row], true
	}
	return c.Decimal(row).Int64()
}

// IsTrue reports whether a row holds a number other than zero.
func (c *Column) IsTrue(row int32) bool {
	switch {
	case c.Mark(row) != Present:
		return false
	case c.Wide:
		return !c.Decimals[row].IsZero()
	case c.IsNumber():
		return c.Ints[row] != 0
	}
	return c.Reals[row] != 0
}

// SetDecimal stores one number and keeps the other rows, rescaling or
// widening the column if it must. To fill a column, ResetWide is faster.
func (c *Column) SetDecimal(row int32, d decimal.Decimal) {
	if !c.Wide {
		units, ok := d.Units(c.Scale)
		if !ok && d.Places() > c.Scale && c.Rescale(d.Places()) {
			units, ok = d.Units(c.Scale)
		}
		if ok {
			c.Ints[row] = units
			return
		}
		c.Widen()
	}
	c.Decimals[row] = d
}

// Rescale raises the scale of a narrow column. If a row would overflow it
// changes nothing and returns false.
func (c *Column) Rescale(scale int) bool {
	if scale > decimal.MaxNarrowScale {
		return false
	}
	factor := decimal.Pow10[scale-c.Scale]
	limit := decimal.Pow10[decimal.MaxNarrowScale] / factor
	for _, v := range c.Ints {
		if v > limit || v < -limit {
			return false
		}
	}
	for i := range c.Ints {
		c.Ints[i] *= factor
	}
	c.Scale = scale
	return true
}

// Widen moves every row to Decimals.
func (c *Column) Widen() {
	if c.Wide {
		return
	}
	c.Wide, c.Decimals = true, Sized(c.Decimals, c.rows)
	for i, v := range c.Ints {
		c.Decimals[i] = decimal.New(v, c.Scale)
	}
}

// ResetWide is Reset for a routine that writes Decimals and then calls Narrow.
func (c *Column) ResetWide(n int) {
	c.Reset(n)
	c.Wide, c.Decimals = true, Sized(c.Decimals, n)
}

// Narrow moves the selected rows of a wide column to Ints if they all fit.
// The other rows are lost.
func (c *Column) Narrow(sel []int32) {
	if !c.Wide {
		return
	}
	scale := 0
	for _, row := range sel {
		if d := c.Decimals[row]; c.Mark(row) == Present {
			if _, ok := d.Units(scale); !ok {
				if d.Places() <= scale || d.Places() > decimal.MaxNarrowScale {
					return
				}
				scale = d.Places()
			}
		}
	}
	for _, row := range sel {
		units, ok := c.Decimals[row].Units(scale)
		if !ok && c.Mark(row) == Present {
			return
		}
		c.Ints[row] = units
	}
	c.Wide, c.Scale = false, scale
}
