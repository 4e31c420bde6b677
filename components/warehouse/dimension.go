package warehouse

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strconv"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/match"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr"
)

//go:embed examples/slowly_changing_dimension.txtar
var dimensionExample string

// SlowlyChangingDimension brings a dimension up to date.
var SlowlyChangingDimension = &components.Descriptor{
	Kind:    "slowly_changing_dimension",
	Aliases: []string{"scd"},
	Summary: "Brings a dimension up to date with its source, overwriting some fields and keeping the history of others.",
	Help: "A source record whose key has no current row adds one. A change to a `type2` field expires the current row and adds another, " +
		"with a new surrogate key. A change only to `type1` fields overwrites them in the current row. Other rows stay as they are. " +
		"A new row takes its fields from the source, else from the row that it replaces, else from their defaults. " +
		"New keys go on from the dimension's highest, in source order. The job fails if the source, or the current rows, repeat a key.",
	Example: dimensionExample,
	Settings: slices.Concat([]components.Setting{
		{Name: "key", Required: true, Help: "The business key."},
		{Name: "surrogate_key", Required: true, Help: "The dimension's field for the surrogate key."},
		{Name: "type1", Help: "The fields to overwrite, written as a key."},
		{Name: "type2", Help: "The fields whose history is kept, written as a key. It needs current_flag or expiration_date."},
		{Name: "current_flag", Help: "The field that marks current rows."},
		{Name: "current_value", Help: "Its value in a current row: `Y` by default, or 1 in a number."},
		{Name: "expired_value", Help: "Its value in an expired row: `N` by default, or 0 in a number."},
		{Name: "effective_date", Help: "The field that says when a row began."},
		{Name: "expiration_date", Help: "The field that says when a row ended. Without current_flag, a row is current if this is NULL or end_of_time."},
		{Name: "as_of", Help: "When the changes took effect: a date such as `\"2026-03-31\"`, or in backticks an expression over the source record."},
		{Name: "expires", Help: "The same for the end of an expired row. By default, as_of."},
		{Name: "end_of_time", Help: "The expiration date of a current row. By default NULL if the field allows it, else 9999-12-31."},
		{Name: "previous_key", Help: "A field for the surrogate key of the row that a new one replaces."},
	}, numberingSettings),
	Inputs: []components.Port{{Name: "in", Help: "The source."}, {Name: "dimension", Help: "The dimension as it was, history included."}},
	Outputs: []components.Port{
		{Name: "out", Optional: true, Help: "The whole dimension as it now is, in no promised order."},
		{Name: "updates", Optional: true, Help: "Only the rows that are new or changed, to upsert by surrogate key."},
		{Name: "keyed", Optional: true, Help: "The source records, each with the surrogate key of its current row."},
	},
	Bind: bindDimension,
}

type dimension struct {
	match.Spec
	numbering    numbering
	surrogate    int
	type1, type2 values
	// isCurrent takes a row, and is nil if all are current. The dates take a source record, and may be nil.
	isCurrent, asOf, expires *xfr.Function
	// These take the source record, the current row, the key that the source gets, and the two dates.
	overwrite, expire, add, keyed *xfr.Function
}

// history holds the names of the fields that record a row's life, and XFR for their values.
type history struct {
	flag, effective, expiration, previous string
	current, expired, endOfTime           string
}

func bindDimension(b *components.Binding) components.Component {
	d := &dimension{numbering: bindNumbering(b)}
	d.MatchNulls, d.Repeatable = true, true
	if requireOutput(b); !d.Bind(b, []string{"in", "dimension"}, []string{"key", "key"}) {
		return nil
	}
	for i := range d.Inputs {
		// The unused records are then those that repeat a key.
		d.Inputs[i].Dedup, d.Inputs[i].WantsUnused = true, true
	}
	source, table := d.Inputs[0].Flow.Type, d.Inputs[1].Flow.Type
	d.type1, d.type2 = namedValues(b, "type1", source, table), namedValues(b, "type2", source, table)
	surrogate := dimensionField(b, table, "surrogate_key", dml.Decimal, dml.Integer)
	d.surrogate = table.FieldIndex(surrogate)
	h := bindHistory(b, table)
	switch {
	case !b.Has("type1") && !b.Has("type2"):
		b.Faults.Addf(b.Pos, "%s needs the setting type1 or type2", b.Name)
	case b.Has("type2") && !b.Has("current_flag") && !b.Has("expiration_date"):
		b.Faultf("type2", "type2 needs current_flag or expiration_date, to tell which row is current")
	case (h.effective != "" || h.expiration != "") && !b.Has("as_of"):
		b.Faults.Addf(b.Pos, "%s needs the setting as_of, for its dates", b.Name)
	}
	if b.Failed() {
		return nil
	}
	d.bindDates(b, source, table, h)
	d.bindRows(b, source, table, surrogate, h)
	if b.Failed() {
		return nil
	}
	rows := components.Flow{Type: table, Bytes: d.Inputs[0].Flow.Bytes + d.Inputs[1].Flow.Bytes}
	b.Outputs["out"], b.Outputs["updates"] = rows, rows
	if d.keyed != nil {
		b.Outputs["keyed"] = components.Flow{Type: d.keyed.Result, Verbatim: d.keyed.Verbatim([]batch.Verbatim{d.Inputs[0].Flow.Verbatim}), Bytes: d.Inputs[0].Flow.Bytes}
	}
	return d
}

// dimensionField returns the name of the field in a setting, or "" if it is absent or wrong.
func dimensionField(b *components.Binding, table *dml.Type, setting string, kinds ...dml.Kind) string {
	if !b.Has(setting) {
		return ""
	}
	name := b.Text(setting)
	switch at := b.Field(setting, name, table); {
	case at < 0:
	case !slices.Contains(kinds, table.Fields[at].Type.Kind):
		b.Faultf(setting, "%s is a %s, which cannot serve as %s", name, table.Fields[at].Type, setting)
	default:
		return name
	}
	return ""
}

func bindHistory(b *components.Binding, table *dml.Type) history {
	h := history{
		flag:       dimensionField(b, table, "current_flag", dml.String, dml.Decimal, dml.Integer),
		effective:  dimensionField(b, table, "effective_date", dml.Date, dml.Datetime),
		expiration: dimensionField(b, table, "expiration_date", dml.Date, dml.Datetime),
		previous:   dimensionField(b, table, "previous_key", dml.Decimal, dml.Integer),
	}
	if h.flag != "" && isNumber(table.Fields[table.FieldIndex(h.flag)].Type) {
		h.current, h.expired = strconv.FormatInt(b.Int("current_value", 1, 0), 10), strconv.FormatInt(b.Int("expired_value", 0, 0), 10)
	} else {
		h.current, h.expired = syntax.Quote(cmp.Or(b.Text("current_value"), "Y")), syntax.Quote(cmp.Or(b.Text("expired_value"), "N"))
	}
	if h.current == h.expired {
		b.Faultf("expired_value", "current_value and expired_value must differ")
	}
	h.endOfTime = dateLiteral(b, "end_of_time", cmp.Or(b.Text("end_of_time"), "9999-12-31"))
	return h
}

// dateLiteral returns XFR for a date, or a date and time, in ISO form.
func dateLiteral(b *components.Binding, setting, text string) string {
	for _, form := range []string{"YYYY-MM-DD", "YYYYMMDD", "YYYY-MM-DD HH24:MI:SS", datetime.ISOTime.String()} {
		if pattern, err := datetime.Compile(form, 0); err == nil {
			if _, err := pattern.Parse(text, false); err == nil && pattern.HasTime() {
				return fmt.Sprintf("(datetime(%q)) %q", form, text)
			} else if err == nil {
				return fmt.Sprintf("(date(%q)) %q", form, text)
			}
		}
	}
	b.Faultf(setting, "%s must be a date such as \"2026-03-31\" or \"2026-03-31 18:00:00\", not %q", setting, text)
	return ""
}

func (d *dimension) bindDates(b *components.Binding, source, table *dml.Type, h history) {
	expression := func(text string) *diag.Source { return b.SetCode("", text).Value.Source }
	code := b.Generated("")
	date := func(setting, field string) *xfr.Function {
		if field == "" {
			return nil
		}
		var src *diag.Source
		if v, _ := b.Value(setting); v.Form == components.Code {
			src = b.Source(setting)
		} else {
			src = expression(dateLiteral(b, setting, b.Text(setting)))
		}
		if b.Failed() {
			return nil
		}
		return b.Compiled(setting)(code.CompileExpr(src, source, table.Fields[table.FieldIndex(field)].Type))
	}
	if d.asOf = date("as_of", h.effective); b.Has("expires") {
		d.expires = date("expires", h.expiration)
	} else {
		d.expires = date("as_of", h.expiration)
	}
	var test string
	switch {
	case h.flag != "":
		test = fmt.Sprintf("in.%s == %s", h.flag, h.current)
	case h.expiration != "":
		test = fmt.Sprintf("is_null(in.%[1]s) || in.%[1]s >= %[2]s", h.expiration, h.endOfTime)
	default:
		return
	}
	d.isCurrent = b.Compiled("")(code.CompileCondition(expression(test), table))
}

func (d *dimension) bindRows(b *components.Binding, source, table *dml.Type, surrogate string, h history) {
	dateOf := func(f *xfr.Function) xfr.Param {
		if f == nil {
			return xfr.Param{Type: dml.Int64}
		}
		return xfr.Param{Type: f.Result, Optional: true}
	}
	compile := func(result *dml.Type, mayBeNew bool, rules string) *xfr.Function {
		params := []xfr.Param{{Type: source}, {Type: table, Optional: mayBeNew}, {Type: dml.Int64}, dateOf(d.asOf), dateOf(d.expires)}
		return generate(b, "source, row, key, as_of, expires", params, result, rules)
	}
	var overwritten []string
	for i, part := range d.type1[0].Parts {
		if overwritten = append(overwritten, d.type1[0].Name(i), "source."+d.type1[0].Name(i)); len(part.Path) > 1 {
			b.Faultf("type1", "type1 takes whole fields, not parts of subrecords")
		}
	}
	d.overwrite = compile(table, false, copyBut("row", overwritten...))
	d.expire = compile(table, false, copyBut("row", h.flag, h.expired, h.expiration, `error_if_null(expires, "the expiration date is NULL")`))
	if h.expiration != "" && !b.Has("end_of_time") && table.Fields[table.FieldIndex(h.expiration)].Nullable() {
		h.endOfTime = "NULL"
	}
	d.add = compile(table, true, ownFields("row", table, source, surrogate, h.flag, h.effective, h.expiration, h.previous)+
		copyBut("source", surrogate, "key", h.flag, h.current, h.effective, "as_of", h.expiration, h.endOfTime, h.previous, "row."+surrogate))
	if b.Connected("keyed") {
		d.keyed = compile(widened(b, source, surrogate, dml.Decimal, keyDigits), true, copyBut("source", surrogate, "key"))
	}
}

func (d *dimension) Plan(outputs components.Demands) components.Plan {
	rows := components.Joint(outputs["out"], outputs["updates"]).Need
	needs := [2]batch.Need{batch.Union(components.Reads(d.asOf), components.Reads(d.expires)), outputs["out"].Need.With(d.surrogate, batch.Value)}
	use := func(f *xfr.Function, out batch.Need) {
		if f != nil {
			own := f.Needs(out)
			needs = [2]batch.Need{batch.Union(needs[0], own[0]), batch.Union(needs[1], own[1])}
		}
	}
	use(d.overwrite, rows)
	use(d.expire, rows)
	use(d.add, rows)
	use(d.keyed, outputs["keyed"].Need)
	for i := range d.Inputs {
		d.Inputs[i].Need = batch.Union(needs[i], d.Inputs[i].Key.Need(), d.type1[i].Need(), d.type2[i].Need())
	}
	plan := d.Spec.Plan()
	plan.Inputs["dimension"] = components.Joint(plan.Inputs["dimension"], components.Demand{Need: components.Reads(d.isCurrent)})
	// Expired rows go straight through.
	plan.Holds = []string{"in"}
	return plan
}
