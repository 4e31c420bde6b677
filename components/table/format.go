package table

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/datetime"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/mfs/vfs"
)

// fieldName turns a column's name into one that DML allows.
func fieldName(column string) string {
	name := strings.Map(func(r rune) rune {
		if r < 0x80 && syntax.NameLength("a"+string(r)) == 2 {
			return r
		}
		return '_'
	}, column)
	if syntax.NameLength(name) == 0 {
		name = "_" + name
	}
	if t, err := dml.ParseFormat("record char " + name + "; end"); err != nil || t.FieldIndex(name) != 0 {
		name += "_"
	}
	return name
}

// findColumn returns the position of the column of a name or, failing that, of one that has it in another case or spelling.
func findColumn(columns []column, name string) int {
	if at := slices.IndexFunc(columns, func(c column) bool { return c.name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(columns, func(c column) bool {
		return strings.EqualFold(c.name, name) || strings.EqualFold(fieldName(c.name), name)
	})
}

// findColumns returns the position of each field's column.
func findColumns(fields []*dml.Field, columns []column, of string) (positions []int, err error) {
	for _, f := range fields {
		at := findColumn(columns, f.Name)
		if at < 0 {
			return nil, fmt.Errorf("%s has no column for the field %s\n  its columns are: %s", of, f.Name, listOf(columns, ", ", func(c column) string { return c.name }))
		}
		positions = append(positions, at)
	}
	return positions, nil
}

func pick[T any](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, at := range positions {
		picked[i] = items[at]
	}
	return picked
}

func tableColumns(a *address, c conn, table tableName) ([]column, error) {
	if err := checkExists(a, c, table); err != nil {
		return nil, err
	}
	return c.describe("SELECT * FROM " + table.quoted())
}

// formatOf returns the delimited format that holds some columns.
func formatOf(columns []column) (*dml.Type, error) {
	// More places than this are room for any number rather than a scale.
	const mostPlaces = 18
	var fields []*dml.Field
	for _, c := range columns {
		t := *dml.AnyDecimal
		switch c.class {
		case textClass, unknownClass:
			t = *dml.AnyString
		case bytesClass:
			t = *dml.AnyVoid
		case integerClass, booleanClass:
			t.HasScale = true
		case decimalClass:
			if c.scale != noScale && c.scale <= mostPlaces {
				t.Scale, t.HasScale = c.scale, true
			}
		case dateClass:
			t = *dml.ISODate
		case timeClass:
			if t = *dml.ISOTime; c.scale == 0 {
				t.Pattern, _ = datetime.Compile("YYYY-MM-DD HH24:MI:SS", 0)
			}
		}
		f := &dml.Field{Name: fieldName(c.name), Type: &t, Flagged: !c.required}
		if slices.ContainsFunc(fields, func(other *dml.Field) bool { return other.Name == f.Name }) {
			return nil, fmt.Errorf("two columns would both be the field %s: select them under other names", f.Name)
		}
		fields = append(fields, f)
	}
	return dml.Delimited(fields), nil
}

// findFormat asks a database for the format of a table or, if that is nil, of a query. It reads no rows.
// The query sees the tables of some makers, which have not run yet, as empty temporary ones.
func findFormat(ctx context.Context, a *address, table tableName, query statement, makers ...*output) (*dml.Type, error) {
	var columns []column
	unmade := false
	if len(makers) > 0 && a.dialect().port() == "" {
		if _, err := os.Stat(a.Name); vfs.Missing(err) {
			// A file with no name is a private, empty database.
			empty := *a
			a, empty.Name, unmade = &empty, "", true
		}
	}
	err := a.with(ctx, unmade, func(c conn) (err error) {
		if table == nil {
			if err := makeStandIns(c, makers); err != nil {
				return err
			}
			columns, err = c.describe(query.sql, query.constants()...)
			findComputedNumbers(query.sql, columns)
			return err
		}
		if columns, err = tableColumns(a, c, table); err != nil {
			return err
		}
		required, err := a.dialect().required(c, table)
		for i := range columns {
			columns[i].required = slices.Contains(required, columns[i].name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return formatOf(columns)
}

// makeStandIns leaves its transaction open, so that the tables go with it even if a pool keeps the connection.
func makeStandIns(c conn, makers []*output) error {
	if len(makers) == 0 {
		return nil
	}
	statements := []string{"BEGIN"}
	for _, o := range makers {
		statements = append(statements, "CREATE TEMPORARY TABLE "+o.table.quoted()+o.definition())
	}
	return execAll(c, statements...)
}

// formatIn returns the format in a setting, or else finds it. It is nil after a fault.
func formatIn(b *components.Binding, setting string, a *address, table tableName, query statement) *dml.Type {
	if b.Has(setting) {
		return b.Format(setting)
	}
	var t *dml.Type
	var err error
	var makers []*output
	for _, earlier := range b.EarlierWriters() {
		switch o, ok := earlier.(*output); {
		case !ok || !o.makesTable() || o.identity() != a.identity():
		case slices.Equal(o.table, table):
			t, err = formatOf(o.newColumns())
		case len(o.table) == 1 && strings.Contains(strings.ToLower(query.sql), strings.ToLower(o.table.base())):
			makers = append(slices.DeleteFunc(makers, func(other *output) bool { return slices.Equal(other.table, o.table) }), o)
		}
	}
	if t == nil {
		t, err = findFormat(context.Background(), a, table, query, makers...)
	}
	if err != nil {
		b.Check(setting, &diag.Diagnostic{Message: err.Error(), Hint: "with the setting " + setting + ", the database is not asked until the phase runs"})
	}
	return t
}

// Database is a database as m_db sees it.
type Database struct{ address *address }

// Find takes a URL, or a .dbc file whose names are those of the environment. It does not connect.
func Find(db string) (d Database, err error) {
	if isDBC(db) {
		d.address, err = readDBC(vfs.OS, db, fromEnvironment)
	} else {
		d.address, err = parseURL(vfs.OS, db)
	}
	return d, err
}

// String names the database, without its password.
func (d Database) String() string { return d.address.String() }

// Test connects, and checks that the database answers.
func (d Database) Test(ctx context.Context) error {
	return d.address.with(ctx, false, func(c conn) error {
		_, err := d.address.dialect().exists(c, commitsTable)
		return err
	})
}

// TableFormat returns the format that input_table finds for a table.
func (d Database) TableFormat(ctx context.Context, table string) (*dml.Type, error) {
	name, err := parseTableName(table)
	if err != nil {
		return nil, err
	}
	return findFormat(ctx, d.address, name, statement{})
}

// QueryFormat returns the format that input_table finds for a query.
func (d Database) QueryFormat(ctx context.Context, query string) (*dml.Type, error) {
	statements, err := splitSQL(components.SQL{Texts: []string{query}}, d.address.dialect())
	if err != nil {
		return nil, err
	} else if len(statements) > 1 {
		return nil, fmt.Errorf("there are %d statements, and a format needs one", len(statements))
	}
	return findFormat(ctx, d.address, nil, statements[0])
}
