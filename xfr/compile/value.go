package compile

import (
	"slices"
	"strconv"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/decimal"
	"github.com/weir/weir/xfr/ops"
	"github.com/weir/weir/xfr/vm"
)

// nullness is what the compiler knows of whether a value can be NULL.
type nullness uint8

const (
	never nullness = iota
	// unlikely is checked for at run time, but does not make an inferred field nullable.
	unlikely
	maybe
)

// value is the compiler's handle on the result of an expression.
type value struct {
	typ *dml.Type // nil if unknown
	// reg holds a scalar or a vector. For a record it holds 1, or NULL where the record is NULL.
	reg vm.Reg
	// fields are a record's. Their nullness is that within a record that is not NULL.
	fields []value
	null   nullness

	// stored is set if the value may come straight from a file, and so have a spelling or be invalid.
	stored bool
	// boolean is set if the value is 0, 1 or NULL.
	boolean bool
	// literal is set if the value is written out at the place where it is used.
	literal bool
	// declared is the field that the value was read from, and origin the input field that it equals.
	declared *dml.Field
	origin   *Origin
}

// Origin is a field of one of a function's parameters.
type Origin struct{ Param, Field int }

// unknown is the value of an expression with a fault, or of one that depends on a format that is not at hand.
var unknown = value{}

// nullType is the type of NULL as written, which converts to any other.
var nullType = func() *dml.Type { t := *dml.AnyString; return &t }()

func (v value) unknown() bool { return v.typ == nil }

func (v value) is(kinds ...dml.Kind) bool {
	return !v.unknown() && v.typ != nullType && slices.Contains(kinds, v.typ.Kind)
}

func anyUnknown(values ...value) bool { return slices.ContainsFunc(values, value.unknown) }

// field returns a record's field, which is NULL where the record is.
func (v value) field(i int) value {
	f := v.fields[i]
	if f.is(dml.Record) && f.null == never {
		f.reg = v.reg
	}
	f.null = max(f.null, v.null)
	return f
}

// mapParts rebuilds a value with each of its registers replaced.
func (v value) mapParts(replace func(part value) value) value {
	if !v.is(dml.Record) {
		return replace(v)
	}
	presence := replace(value{typ: dml.Int64, reg: v.reg, null: v.null})
	record := value{typ: v.typ, reg: presence.reg, null: presence.null, fields: make([]value, len(v.fields))}
	for i, f := range v.fields {
		record.fields[i] = f.mapParts(replace)
	}
	return record
}

// parts lists a value's registers in the order that mapParts visits them.
func (v value) parts() []value {
	var parts []value
	v.mapParts(func(part value) value {
		parts = append(parts, part)
		return part
	})
	return parts
}

// blend returns v with what is known of it weakened to hold for w too.
func (v value) blend(w value) value {
	others := w.parts()
	return v.mapParts(func(part value) value {
		other := others[0]
		others = others[1:]
		return value{typ: part.typ, reg: part.reg, null: max(part.null, other.null),
			stored: part.stored || other.stored, boolean: part.boolean && other.boolean}
	})
}

func (c *compiler) constant(column *batch.Column) vm.Reg {
	r := c.newReg(column.Type)
	c.registers[r].Const = column
	return r
}

// constantOf returns the one row of a constant scalar or vector, or nil.
func (c *compiler) constantOf(v value) *batch.Column {
	if v.is(dml.Record) {
		return nil
	}
	return c.registers[v.reg].Const
}

func oneRow(t *dml.Type) *batch.Column {
	column := batch.NewColumn(t)
	column.Clear(1)
	return column
}

// intern gives equal constants one register, so that calls on them can be shared.
func (c *compiler) intern(key string, t *dml.Type, set func(*batch.Column)) value {
	v, ok := c.literals[key]
	if !ok {
		column := oneRow(t)
		set(column)
		v = value{typ: t, reg: c.constant(column)}
		c.literals[key] = v
	}
	return v
}

func (c *compiler) integer(n int64) value {
	return c.intern("i"+strconv.FormatInt(n, 10), dml.Int64, func(column *batch.Column) { column.Ints[0] = n })
}

func (c *compiler) boolean(n int64) value {
	v := c.integer(n)
	v.boolean = true
	return v
}

func (c *compiler) decimal(d decimal.Decimal) value {
	return c.intern("d"+d.String(), dml.AnyDecimal, func(column *batch.Column) { column.SetDecimal(0, d) })
}

func (c *compiler) text(s string) value {
	return c.intern("s"+s, dml.AnyString, func(column *batch.Column) { column.Strs[0] = s })
}

// null returns NULL of a type.
func (c *compiler) null(t *dml.Type) value {
	if t.Kind != dml.Record {
		column := oneRow(t)
		column.SetNull(0)
		return value{typ: t, reg: c.constant(column), null: maybe, boolean: t.Kind == dml.Integer}
	}
	record := value{typ: t, reg: c.null(dml.Int64).reg, null: maybe}
	for _, f := range t.Fields {
		field := c.null(f.Type)
		field.null = never
		record.fields = append(record.fields, field)
	}
	return record
}

// absent returns NULL with no type, for rows that are as likely as given.
func (c *compiler) absent(likelihood nullness) value {
	v := c.null(nullType)
	v.null = likelihood
	return v
}

// record makes a record that is not NULL. It is unknown if any field is.
func (c *compiler) record(t *dml.Type, fields []value) value {
	if anyUnknown(fields...) {
		return unknown
	}
	return value{typ: t, reg: c.integer(1).reg, fields: fields}
}

// unpack makes a value of a register, taking a record apart.
func (c *compiler) unpack(r vm.Reg, t *dml.Type, null nullness, stored bool) value {
	v := value{typ: t, reg: r, null: null, stored: stored}
	if t.Kind != dml.Record {
		return v
	}
	if v.reg = c.integer(1).reg; null != never {
		v.reg = c.call(ops.Presence(), dml.Int64, r)
	}
	for i, f := range t.Fields {
		field := c.unpack(c.fieldOf(r, i), f.Type, nullnessOf(t, f), stored)
		field.declared = f
		v.fields = append(v.fields, field)
	}
	return v
}

func nullnessOf(record *dml.Type, f *dml.Field) nullness {
	if f.Nullable() || record.Union {
		return maybe
	}
	return never
}

func (c *compiler) fieldOf(record vm.Reg, i int) vm.Reg {
	from := c.registers[record]
	if from.Const != nil {
		return c.constant(from.Const.Fields[i])
	}
	f := from.Type.Fields[i]
	r := c.newReg(f.Type)
	if from.Name != "" {
		c.registers[r].Name = from.Name + "." + f.Name
	}
	c.emit(vm.Instr{Op: vm.OpField, Dst: r, Args: []vm.Reg{record}, Index: i})
	return r
}

// pack returns one register that holds the whole of a value, under its type.
func (c *compiler) pack(v value) vm.Reg {
	if v.typ.Kind != dml.Record {
		if dml.SameBytes(c.registers[v.reg].Type, v.typ) {
			return v.reg
		}
		return c.view(vm.OpView, v.typ, v.reg)
	}
	args := []vm.Reg{v.reg}
	for i := range v.fields {
		args = append(args, c.pack(v.field(i)))
	}
	if column := c.constantRecord(v.typ, args); column != nil {
		return c.constant(column)
	}
	if v.null == never {
		args[0] = vm.None
	}
	r := c.newReg(v.typ)
	c.emit(vm.Instr{Op: vm.OpRecord, Dst: r, Args: args})
	return r
}

func (c *compiler) constantRecord(t *dml.Type, parts []vm.Reg) *batch.Column {
	if slices.ContainsFunc(parts, func(r vm.Reg) bool { return c.registers[r].Const == nil }) {
		return nil
	}
	column := oneRow(t)
	for i, r := range parts[1:] {
		column.Fields[i].Set(0, c.registers[r].Const, 0)
	}
	if c.registers[parts[0]].Const.IsNull(0) {
		column.SetNull(0)
	}
	return column
}

// view gives a register another type of the same family.
func (c *compiler) view(op vm.Op, t *dml.Type, r vm.Reg) vm.Reg {
	if from := c.registers[r].Const; from != nil {
		column := *from
		column.Type, column.Spelled = t, from.Spelled && op == vm.OpView
		return c.constant(&column)
	}
	return c.define(op, t, r)
}

// computed drops a value's spellings, and rejects the rows where it is invalid. Vectors stay as they are.
func (c *compiler) computed(v value) value {
	return v.mapParts(func(part value) value {
		if part.stored && part.typ.Kind != dml.Vector {
			part.reg, part.stored = c.view(vm.OpValue, part.typ, part.reg), false
		}
		return part
	})
}

// unspelled is computed, and goes into vectors too.
func (c *compiler) unspelled(v value) value {
	return c.computed(v).mapParts(func(part value) value {
		if part.stored {
			return c.apply(ops.Unspell(), part.typ, part)
		}
		return part
	})
}

// copyOf returns a value in cells of its own.
func (c *compiler) copyOf(v value) value {
	return v.mapParts(func(part value) value {
		copied := value{typ: part.typ, reg: c.define(vm.OpCopy, part.typ, part.reg), null: part.null, stored: part.stored}
		c.registers[copied.reg].Name = c.registers[part.reg].Name
		return copied
	})
}

// move writes a value to a cell of the same type, and returns what is then known of the cell.
func (c *compiler) move(cell, v value) value {
	parts := v.parts()
	for i, part := range cell.parts() {
		c.emit(vm.Instr{Op: vm.OpMove, Dst: part.reg, Args: []vm.Reg{parts[i].reg}})
	}
	return cell.blend(v)
}

// arm is the value of an expression for some of the current rows.
type arm struct {
	sel vm.Sel
	value
}

func (c *compiler) arm(sel vm.Sel, compute func() value) arm {
	a := arm{sel: sel}
	c.under(sel, func() { a.value = compute() })
	return a
}

// merge makes one value of arms that together cover the current rows. With no type given it finds one that suits them all.
func (c *compiler) merge(t *dml.Type, arms ...arm) value {
	values := make([]value, len(arms))
	for i, a := range arms {
		values[i] = a.value
	}
	if t == nil {
		t = c.common(values...)
	}
	for i, a := range arms {
		values[i] = c.arm(a.sel, func() value { return c.convert(a.value, t) }).value
	}
	if anyUnknown(values...) {
		return unknown
	}
	cell := values[0].mapParts(func(part value) value {
		part.reg = c.newReg(part.typ)
		c.emit(vm.Instr{Op: vm.OpClear, Dst: part.reg})
		return part
	})
	for i, a := range arms {
		c.under(a.sel, func() { cell = c.move(cell, values[i]) })
	}
	return cell
}

// required rejects the rows where a value is NULL.
func (c *compiler) required(v value, message string) value {
	if v.null != never {
		c.check(ops.Require(message), v.reg)
		v.null = never
	}
	return v
}
