package compile

import (
	"slices"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/ops"
	"github.com/weir/weir/xfr/vm"
)

// cursor is each record's place in its latest search of a lookup. It is dropped, like any cell, if nothing reads it.
type cursor struct {
	first, current value
	// searched lists the selections under which a search has moved it.
	searched []vm.Sel
	// inherited is set if the search was that of the function length.
	inherited bool
}

// expansion is the arguments of a function that runs once for each index of a record, as normalize does.
type expansion struct{ record, index value }

// lookup compiles a call of any function in the lookup family.
func (c *compiler) lookup(call *syntax.Call) value {
	name := strings.TrimSuffix(call.Name, "_local")
	args := make([]value, len(call.Args))
	for i, arg := range call.Args {
		args[i] = c.expr(arg.Value, nil)
	}
	c.pos = call.Pos
	table, ok := c.table(call, args)
	if !ok {
		return unknown
	}
	args = args[1:]
	if name == "lookup_next" || name == "lookup_previous" {
		return c.step(call, table, name == "lookup_next")
	}
	var n value
	if name == "lookup_nth" && len(args) > 0 {
		n, args = c.required(c.whole(args[0]), "the number of the match is NULL"), args[1:]
	}
	first := c.search(call, table, args)
	if first == vm.None || name == "lookup_nth" && n.unknown() {
		return unknown
	}
	match := first
	switch name {
	case "lookup_match":
		return c.compare(">=", value{typ: dml.Int64, reg: first}, c.integer(0))
	case "lookup_count":
		c.place(table, first, c.integer(ops.BeforeFirst).reg)
		return value{typ: dml.Int64, reg: c.run(table.Count(), dml.Int64, first)}
	case "lookup_nth":
		match = c.run(table.Nth(), dml.Int64, first, n.reg)
	case "lookup_last":
		match = c.run(ops.Settled(), dml.Int64, c.run(table.Before(), dml.Int64, first, c.integer(ops.NoMatch).reg))
	}
	c.place(table, first, match)
	return c.matched(table, match)
}

func (c *compiler) table(call *syntax.Call, args []value) (ops.Table, bool) {
	if anyUnknown(args...) || c.purpose == forChecking && c.lib.env.Lookup == nil {
		return ops.Table{}, false
	}
	var name *batch.Column
	if len(args) > 0 && args[0].is(dml.String) {
		name = c.constantOf(args[0])
	}
	if name == nil {
		c.errorf(call.Pos, "the first argument of %s must be the name of a lookup_file, as a constant string", call.Name)
		return ops.Table{}, false
	}
	if c.lib.env.Lookup == nil {
		c.errorf(call.Pos, "there are no lookups here")
		return ops.Table{}, false
	}
	lookup, err := c.lib.env.Lookup(name.Strs[0])
	c.faults.Add(call.Args[0].Value.Place(), err)
	return ops.Table{Name: name.Strs[0], Lookup: lookup}, err == nil
}

// search returns the register of each row's first match, or None after a fault.
func (c *compiler) search(call *syntax.Call, table ops.Table, keys []value) vm.Reg {
	types := table.KeyTypes()
	if len(keys) != len(types) {
		c.errorf(call.Pos, "the lookup %s takes %d key values, and this call has %d", table.Name, len(types), len(keys))
		return vm.None
	}
	regs := make([]vm.Reg, len(keys))
	for i, t := range types {
		if keys[i] = c.comparable(keys[i], t); keys[i].unknown() {
			return vm.None
		}
		regs[i] = keys[i].reg
	}
	first := c.run(table.Find(), dml.Int64, regs...)
	if slices.ContainsFunc(keys, func(k value) bool { return k.null != never }) {
		return c.run(ops.Settled(), dml.Int64, first)
	}
	return first
}

// matched returns the record of a match. Only the fields that are used are ever read.
func (c *compiler) matched(table ops.Table, match vm.Reg) value {
	t := table.Record()
	record := value{typ: t, reg: c.run(ops.Found(), dml.Int64, match), null: maybe}
	for i, f := range t.Fields {
		emitted := len(c.code)
		r := c.run(table.Read(i), f.Type, match)
		if len(c.code) > emitted {
			c.registers[r].Name = table.Name + "." + f.Name
			c.code[emitted].used = func(use batch.Use) { table.Use(i, use) }
			c.code[emitted].keep = false
		}
		field := c.unpack(r, f.Type, nullnessOf(t, f), true)
		field.declared = f
		record.fields = append(record.fields, field)
	}
	return record
}

func (c *compiler) place(table ops.Table, first, current vm.Reg) {
	at := c.cursors[table.Name]
	if at == nil {
		none := c.integer(ops.NoMatch)
		c.atStart(func() { at = &cursor{first: c.copyOf(none), current: c.copyOf(none)} })
		c.cursors[table.Name] = at
	}
	at.searched, at.inherited = append(at.searched, c.sel), false
	c.move(at.first, value{typ: dml.Int64, reg: first})
	c.move(at.current, value{typ: dml.Int64, reg: current})
}

func (c *compiler) step(call *syntax.Call, table ops.Table, forward bool) value {
	at := c.cursors[table.Name]
	length := FindFunction(c.lib.scope, "length")
	switch {
	case len(call.Args) > 1:
		c.errorf(call.Pos, "%s takes only the name of the lookup", call.Name)
		return unknown
	case at == nil && forward && c.expansion != nil && length != nil && c.sel == 0 && c.repeatSearch(length, table):
		at = c.cursors[table.Name]
		at.inherited = true
		next := c.run(table.Next(), dml.Int64, at.first.reg, at.current.reg)
		return c.matched(table, c.run(table.Nth(), dml.Int64, next, c.expansion.index.reg))
	case c.expansion != nil && length != nil && (at == nil || at.inherited):
		c.errorf(call.Pos, "%s can go on from a search of %s in length only if it is one lookup_next that runs for every index, and length has no other effect", call.Name, table.Name).
			Hint = "lookup_nth gives a match by its number"
		return unknown
	case at == nil || c.expansion != nil && c.loops == 0 && !slices.ContainsFunc(at.searched, c.onSameBranch):
		// A search made for one index is not remembered for the next.
		if c.purpose != forChecking {
			c.errorf(call.Pos, "%s needs an earlier search of %s for the same record, in this function or one that calls it", call.Name, table.Name).
				Hint = "lookup_nth gives a match by its number"
		}
		return unknown
	}
	f := table.Before()
	if forward {
		f = table.Next()
	}
	match := c.run(f, dml.Int64, c.copyOf(at.first).reg, c.copyOf(at.current).reg)
	c.move(at.current, value{typ: dml.Int64, reg: match})
	return c.matched(table, c.run(ops.Settled(), dml.Int64, match))
}

// onSameBranch reports whether a selection holds the current one, or is a part of it.
func (c *compiler) onSameBranch(s vm.Sel) bool {
	isPart, current := false, c.sel
	c.under(s, func() { isPart = c.inside(current) })
	return isPart || c.inside(s)
}

// repeatSearch compiles the function length again for the place where it leaves
// a cursor, and no other. It reports false if there is none, or if that would repeat an effect.
func (c *compiler) repeatSearch(length *syntax.Function, table ops.Table) bool {
	if checkParams(length, 1) != nil || c.isRunning(length) {
		return false
	}
	emitted, cursors, expansion := len(c.code), c.cursors, c.expansion
	c.cursors, c.expansion = map[string]*cursor{}, nil
	c.inline(c.frameFor(length, c.lib.scope), length.Body, c.withDefaults(length, expansion.record), dml.Int64)
	at := c.cursors[table.Name]
	c.cursors, c.expansion = cursors, expansion
	if at == nil || slices.ContainsFunc(c.code[emitted:], c.isUnrepeatable) {
		return false
	}
	c.cursors[table.Name] = at
	return true
}

func (c *compiler) isUnrepeatable(n node) bool {
	return n.Func != nil && n.Func.Volatile || slices.ContainsFunc(c.globals, func(g globalUse) bool {
		return g.variable.cells[n.Dst] || slices.ContainsFunc(n.Args, func(r vm.Reg) bool { return g.variable.cells[r] })
	})
}
