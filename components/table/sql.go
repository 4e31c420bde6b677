package table

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
)

// Update describes update_table.
var Update = &components.Descriptor{
	Kind:    "update_table",
	Summary: "Runs a statement for each record, and another if that changes no row.",
	Help: "`:name` in the SQL is bound to the record's field. Records are applied in order, and the changes commit with the job. " +
		"One that the database refuses is a reject with its message. See [databases](../databases.md).",
	Example: updateExample,
	Settings: []components.Setting{
		dbSetting,
		{Name: "update_sql", Help: "An UPDATE, a DELETE or any other statement."},
		{Name: "insert_sql", Help: "What to run if update_sql changed no row, or is not given."},
	},
	Inputs:  []components.Port{components.In},
	Rejects: true,
	Bind:    bindUpdate,
}

type update struct {
	load
	statements []statement
}

func bindUpdate(b *components.Binding) components.Component {
	u := &update{load: newLoad(b)}
	if b.Failed() || u.record == nil {
		return nil
	}
	for _, setting := range []string{"update_sql", "insert_sql"} {
		if b.Has(setting) {
			u.statements = append(u.statements, statementIn(b, setting, u.dialect(), u.record, &u.fields))
		}
	}
	if u.statements == nil {
		b.Faultf("update_sql", "%s needs update_sql, insert_sql or both", b.Name)
	}
	u.inOrder, u.note = true, "in "+u.address.String()
	return u
}

func (u *update) Start(env *components.Env) (components.Operator, error) {
	return u.start(env, func(*session) error { return nil }, func(s *session) (route, error) {
		return route{newInserter: func() inserter { return &byRow{statements: u.statements} }}, s.begin(changesOf(env.Name))
	}), nil
}

func changesOf(component string) string {
	return "the tables that the SQL of " + component + " changed"
}

// RunSQL describes run_sql.
var RunSQL = &components.Descriptor{
	Kind:    "run_sql",
	Summary: "Runs SQL statements, whose changes commit with the job.",
	Help:    "They run after the reads of their phase and before its loads. See [databases](../databases.md).",
	Example: runSQLExample,
	Settings: []components.Setting{
		dbSetting,
		{Name: "sql", Required: true, Help: "Statements, with semicolons between them."},
		{Name: "transaction", Help: "With `false`, each statement commits at once, is not rolled back, and runs again if its phase does. " +
			"That is for what no transaction can hold, such as MySQL's DDL."},
	},
	Bind: bindRunSQL,
}

func bindRunSQL(b *components.Binding) components.Component {
	a := addressIn(b.Settings)
	if b.Outside = true; a == nil {
		return nil
	}
	statements, inTransaction := statementsIn(b, "sql", a.dialect(), nil, nil), b.Bool("transaction", true)
	_, commitsDDL := a.dialect().(swapper)
	for _, s := range statements {
		if inTransaction && commitsDDL && slices.Contains([]string{"ALTER", "DROP", "RENAME", "TRUNCATE", "CREATE"}, s.verb) && !s.temporary() {
			b.Faultf("sql", "this database cannot roll back %s", s.verb).Hint = "set `transaction: false`, and write the SQL so that it can run twice"
		}
	}
	each := func(exec func(string, ...value) error) error {
		for i, s := range statements {
			if err := exec(s.sql, s.constants()...); err != nil {
				return fmt.Errorf("statement %d (%s): %w", i+1, s.verb, err)
			}
		}
		return nil
	}
	name := b.Name
	return &action{a, func(s *session) error {
		if inTransaction {
			if err := s.begin(changesOf(name)); err != nil {
				return err
			}
			return each(s.exec)
		}
		if s.begun() {
			return errors.New("the job has uncommitted changes in this database: put a checkpoint before SQL that is outside the transaction")
		}
		return a.with(s.job.Context, true, func(c conn) error { return each(c.exec) })
	}}
}

// Truncate describes truncate_table.
var Truncate = &components.Descriptor{
	Kind:     "truncate_table",
	Summary:  "Empties tables when the job commits.",
	Help:     "It runs after the reads of its phase and before its loads. See [databases](../databases.md).",
	Example:  truncateExample,
	Settings: []components.Setting{dbSetting, {Name: "table", Required: true, Help: "A table, or a list in the order in which to empty them."}},
	Bind:     bindTruncate,
}

func bindTruncate(b *components.Binding) components.Component {
	b.Outside = true
	var tables []tableName
	for _, written := range b.Texts("table") {
		tables = append(tables, tableIn(b, written))
	}
	return &action{addressIn(b.Settings), func(s *session) error {
		for _, table := range tables {
			if err := s.empty(table); err != nil {
				return err
			}
		}
		return nil
	}}
}

// action is a component with no ports, whose whole work prepares a session for its phase.
type action struct {
	*address
	work func(*session) error
}

func (a *action) Plan(components.Demands) components.Plan {
	return components.Plan{Note: "in " + a.address.String()}
}

func (a *action) Start(env *components.Env) (components.Operator, error) {
	return &actor{name: env.Name, session: joinAsWriter(env, a.address, a.work)}, nil
}

type actor struct {
	components.Streaming
	name    string
	session *session
}

func (a *actor) Push(*components.Worker, string, *batch.Batch) error { return nil }

func (a *actor) Drain() (components.Source, error) { return nil, a.session.do(a.name, nil) }
