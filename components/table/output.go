package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/xfr"
)

// Output describes output_table.
var Output = &components.Descriptor{
	Kind:    "output_table",
	Summary: "Loads records into a table, exactly once.",
	Help: "Fields go to the columns of their names, and other columns take their defaults. The rows appear when the job commits, or not at all. " +
		"A row that the database refuses is a reject with its message. See [databases](../databases.md).",
	Example: outputExample,
	Settings: []components.Setting{
		dbSetting,
		{Name: "table", Required: true, Help: "`TABLE` or `SCHEMA.TABLE`."},
		{Name: "format", Help: "The format of the rows, if it is not the flow's."},
		{Name: "mode", Choices: []string{"append", "create", "truncate", "replace", "upsert", "delete"}, Help: "`create` makes a table that must not exist, " +
			"`replace` makes it anew, and `truncate` first empties it. `upsert` updates the rows with a record's key or else inserts it, and `delete` removes them."},
		{Name: "key", Help: "The fields that find a record's rows. For a new table, its primary key."},
	},
	Inputs:         []components.Port{components.In},
	Rejects:        true,
	DeclaresFormat: true,
	Bind:           bindOutput,
}

type output struct {
	load
	table tableName
	mode  string
	// key holds positions in fields.
	key []int
}

func bindOutput(b *components.Binding) components.Component {
	o := &output{load: newLoad(b), table: tableIn(b, b.Text("table")), mode: b.Choice("mode")}
	if b.Has("format") {
		o.record = b.Format("format")
	}
	if b.Failed() || o.record == nil {
		return nil
	}
	if from := b.In().Type; !dml.Equal(o.record, from) {
		v, _ := b.Value("format")
		o.assign = b.Compiled("format")(xfr.Assign(v.Pos, from, o.record))
	}
	o.fields = columnFields(b, "format", o.record)
	keyed := o.mode == "upsert" || o.mode == "delete"
	if o.inOrder = o.inOrder || keyed; keyed && !b.Has("key") {
		b.Faultf("mode", "the mode %s needs a key", o.mode)
	}
	if k := b.PlainKey("key", o.record); k != nil {
		for i, part := range k.Parts {
			if o.key = append(o.key, slices.Index(o.fields, part.Path[0])); o.key[i] < 0 {
				b.Faultf("key", "%s is no column", k.Name(i))
			}
		}
		if keyed && o.key == nil {
			b.Faultf("key", "the mode %s needs a key with a field in it", o.mode)
		}
	}
	if b.Failed() {
		return nil
	}
	if o.mode == "delete" {
		o.fields, o.key = pick(o.fields, o.key), numbersTo(len(o.key))
	}
	o.note = fmt.Sprintf("%s %s in %s", o.mode, o.table, o.address)
	return o
}

func (o *output) makesTable() bool { return o.mode == "create" || o.mode == "replace" }

func (o *output) newColumns() (columns []column) {
	for i, f := range pick(o.record.Fields, o.fields) {
		c := columnFor(f)
		c.required = c.required || slices.Contains(o.key, i)
		columns = append(columns, c)
	}
	return columns
}

func (o *output) definition() string {
	columns := o.newColumns()
	var parts []string
	for i, c := range columns {
		part := quote(c.name) + " " + o.dialect().columnType(c, slices.Contains(o.key, i))
		if c.required {
			part += " NOT NULL"
		}
		parts = append(parts, part)
	}
	if o.key != nil {
		parts = append(parts, "PRIMARY KEY ("+quotedNames(pick(columns, o.key))+")")
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

func (o *output) Start(env *components.Env) (components.Operator, error) {
	return o.start(env, o.prepareTable, o.openTable), nil
}

func (o *output) prepareTable(s *session) error {
	switch {
	case o.makesTable():
		return s.create(o.table, o.definition(), o.mode == "replace")
	case o.mode == "truncate":
		return s.empty(o.table)
	}
	return nil
}

func (o *output) openTable(s *session) (route, error) {
	table, err := s.open(o.table)
	if err != nil {
		return route{}, err
	}
	all, err := s.conn.describe("SELECT * FROM " + table.quoted())
	if err != nil {
		return route{}, err
	}
	positions, err := findColumns(pick(o.record.Fields, o.fields), all, "the table "+o.table.String())
	if err != nil {
		return route{}, err
	}
	columns := pick(all, positions)
	if o.mode != "upsert" && o.mode != "delete" {
		r := route{newInserter: func() inserter { return o.dialect().newInserter(table, columns) }}
		if d, ok := o.dialect().(streamer); ok {
			r.streams, err = d.standsAlone(s.conn, table)
			r.streams = r.streams || s.loading == 1
		}
		return r, err
	}
	statements := o.keyedStatements(table, columns)
	return route{newInserter: func() inserter { return &byRow{statements: statements, guarded: true} }}, nil
}

// keyedStatements needs no unique index on the key, as the databases' own forms of upsert do.
func (o *output) keyedStatements(table tableName, columns []column) []statement {
	var s statement
	bound := func(i int) string {
		s.args = append(s.args, argument{field: columns[i].name, index: i, class: columns[i].class})
		return o.dialect().placeholder(len(s.args))
	}
	equals := func(i int) string { return quote(columns[i].name) + " = " + bound(i) }
	where := func() string { return " WHERE " + listOf(o.key, " AND ", equals) }
	made := func(sql string) (whole statement) {
		whole, s = statement{sql: sql, args: s.args}, statement{}
		return whole
	}
	if o.mode == "delete" {
		return []statement{made("DELETE FROM " + table.quoted() + where())}
	}
	every := numbersTo(len(columns))
	var statements []statement
	if others := slices.DeleteFunc(slices.Clone(every), func(i int) bool { return slices.Contains(o.key, i) }); len(others) > 0 {
		statements = append(statements, made("UPDATE "+table.quoted()+" SET "+listOf(others, ", ", equals)+where()))
	}
	return append(statements, made(fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM (SELECT 1 AS one) AS once WHERE NOT EXISTS (SELECT 1 FROM %[1]s%[4]s)",
		table.quoted(), quotedNames(columns), listOf(every, ", ", bound), where())))
}

// byRow runs a statement for each record, and a second one if the first changed no row.
type byRow struct {
	statements []statement
	guarded    bool
	records    *records
	args       []value
	made       []step
}

func (e *byRow) encode(r *records, _ []int32) {
	e.records = r
	r.spellAll()
}

func (e *byRow) steps(sel []int32) []step {
	e.args, e.made = e.args[:0], e.made[:0]
	for _, row := range sel {
		for i, s := range e.statements {
			from := len(e.args)
			e.args = s.bind(e.args, e.records, row)
			e.made = append(e.made, step{SQL: s.sql, Args: e.args[from:], Otherwise: i > 0, Guarded: e.guarded})
		}
	}
	return e.made
}
