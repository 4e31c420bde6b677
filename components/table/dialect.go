// Package table holds the components that read and write databases.
//
// All the components that write one database share a session: one connection and
// one transaction, which lasts until the next checkpoint and holds that commit's
// token. The first database to be written decides the job's commit. Any other keeps
// a redo log, from which its transaction can be made again after a crash.
//
// What differs between databases is behind the dialect interface, one file each.
package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
)

// dialects holds the databases by the scheme of their URLs.
var dialects = map[string]dialect{"sqlite": sqlite{}, "postgres": postgres{}, "mysql": mySQL{}}

// otherNames are further schemes, and values of a .dbc file's dbms.
var otherNames = map[string]string{"sqlite3": "sqlite", "postgresql": "postgres", "mariadb": "mysql"}

// dialect is one kind of database. Its connections take names in double quotes,
// give a backslash no meaning in literals, and show times in UTC.
type dialect interface {
	// port is the server's usual one, or "" if the database is a file.
	port() string
	// connect makes a missing file only if create is set.
	connect(ctx context.Context, a *address, create bool) (conn, error)
	// placeholder stands for a statement's nth argument, from 1.
	placeholder(n int) string
	// columnType returns the type of a new column.
	columnType(c column, inKey bool) string
	// nullsFirst tells where ORDER BY puts them.
	nullsFirst() bool
	// transaction returns the statements that control one. Its name is of letters and digits.
	transaction(name string) control
	// refusal returns the database's message if an error is about the rows themselves.
	refusal(err error) (message string, refused bool)

	exists(c conn, table tableName) (bool, error)
	// required names the columns that cannot be NULL.
	required(c conn, table tableName) ([]string, error)
	// empty removes all rows, within the transaction.
	empty(c conn, table tableName) (statement string, err error)
	// checkWritable refuses a table whose changes could not be rolled back.
	checkWritable(c conn, table tableName) error
	// newInserter returns the quickest way for one worker to add rows.
	newInserter(table tableName, columns []column) inserter

	// snapshot starts a reading transaction on c. Share starts the same on further connections, until
	// done is called. It is nil if the database cannot do that.
	snapshot(ctx context.Context, a *address, c conn, table tableName) (share func(conn) error, done func() error, err error)
	// pieces returns conditions that cut a table into parts in its stored order, or nil.
	pieces(c conn, table tableName) ([]string, error)
}

// swapper is a dialect whose DDL would commit the transaction. Its new tables are
// made under other names, and take their own once the transaction has committed.
type swapper interface {
	// checkReplaceable refuses, before the commit, what would stop swap.
	checkReplaceable(c conn, table tableName) error
	// swap can be repeated.
	swap(c conn, s stagedTable) error
}

// streamer is a dialect whose inserters are bulkInserters.
type streamer interface {
	// standsAlone reports whether a table's rows can be held back without harm to the loads of other tables.
	standsAlone(c conn, table tableName) (bool, error)
}

// deferrer is a dialect that has no statement to check its deferred constraints before the commit.
type deferrer interface {
	checkDeferred(c conn) error
}

// stagedTable is a new table that does not have its name yet.
type stagedTable struct {
	Table, Staged tableName
	Replaces      bool
}

// control holds the statements of a transaction's life. Check comes before the job's commit point.
type control struct {
	begin, check, commit []string
	// makesCommitsTable is set if begin does that, so that a failed job leaves no table behind.
	makesCommitsTable bool
}

// conn is one connection. Closing it rolls back its transaction.
type conn interface {
	exec(sql string, args ...value) error
	query(sql string, args ...value) (rows, error)
	// describe reads no rows.
	describe(sql string, args ...value) ([]column, error)
	// run carries out steps until one fails.
	run(steps []step) error
	// detach lets the connection outlive its context, so that a signal cannot leave a commit in doubt.
	detach()
	close()
}

// rows is the result of a query, as text.
type rows interface {
	// next returns a row, good until the next call, or nil at the end. A nil cell is NULL.
	next() ([][]byte, error)
	columns() []column
	close() error
}

// step is one statement that changes a database. Steps are what a redo log holds.
type step struct {
	SQL  string
	Args []value
	// Data is the input of a bulk statement.
	Data []byte
	// Otherwise asks to skip the step if the one before changed a row. Guarded says that it would then do nothing anyway.
	Otherwise, Guarded bool
}

// inserter turns records into steps that add them to a table.
type inserter interface {
	// encode does the work that is done by column, for the records' sound rows.
	encode(r *records, sel []int32)
	// steps returns what adds some of those rows. It is good until the next call.
	steps(sel []int32) []step
}

// value is an argument of a statement.
type value struct {
	Kind valueKind
	Text string
}

type valueKind uint8

const (
	nullValue valueKind = iota
	textValue
	// numberValue is a plain decimal.
	numberValue
	realValue
	bytesValue
)

func text(s string) value { return value{textValue, s} }

// class is what a column holds, as far as Weir tells types apart.
type class uint8

const (
	textClass class = iota
	integerClass
	decimalClass
	realClass
	dateClass
	timeClass
	booleanClass
	bytesClass
	// unknownClass is that of an SQLite column with no declared type.
	unknownClass
)

const noScale = -1

// column describes a column of a table or a result.
type column struct {
	name  string
	class class
	// scale is the places of a decimal or of a time's seconds, or noScale.
	scale    int
	required bool
	// typeID is the dialect's own.
	typeID uint32
}

// columnFor describes the column that suits a field.
func columnFor(f *dml.Field) column {
	c, t := column{name: f.Name, scale: noScale, required: !f.Nullable()}, f.Type
	switch t.Kind {
	case dml.Void:
		c.class = bytesClass
	case dml.Integer:
		if c.class = integerClass; t.Unsigned && t.Extent.Fixed == 8 {
			c.class, c.scale = decimalClass, 0
		}
	case dml.Decimal:
		if c.class = decimalClass; t.HasScale {
			c.scale = max(0, t.Scale)
		}
	case dml.Real:
		c.class = realClass
	case dml.Date:
		c.class = dateClass
	case dml.Datetime:
		whole, _ := t.Pattern.Append(nil, 0)
		part, _ := t.Pattern.Append(nil, 999_999)
		if c.class, c.scale = timeClass, 0; string(whole) != string(part) {
			c.scale = 6
		}
	}
	return c
}

// tableName is a table's name, after its schema's if that is given.
type tableName []string

func parseTableName(written string) (tableName, error) {
	name := tableName(strings.Split(written, "."))
	if len(name) > 2 || slices.Contains(name, "") || strings.Contains(written, "\x00") {
		return nil, fmt.Errorf("%q is not TABLE or SCHEMA.TABLE", written)
	}
	return name, nil
}

func (t tableName) String() string { return strings.Join(t, ".") }
func (t tableName) base() string   { return t[len(t)-1] }

// schema returns the schema's name, or NULL.
func (t tableName) schema() value {
	if len(t) == 1 {
		return value{}
	}
	return text(t[0])
}

func (t tableName) quoted() string { return listOf(t, ".", quote) }

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quotedNames(columns []column) string {
	return listOf(columns, ", ", func(c column) string { return quote(c.name) })
}

func listOf[T any](items []T, separator string, show func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = show(item)
	}
	return strings.Join(texts, separator)
}

func execAll(c conn, statements ...string) error {
	for _, sql := range statements {
		if err := c.exec(sql); err != nil {
			return err
		}
	}
	return nil
}

// drain reads a result to its end, and closes it.
func drain(result rows, take func(cells [][]byte) error) error {
	for {
		cells, err := result.next()
		if err == nil && cells != nil {
			err = take(cells)
		}
		if err != nil || cells == nil {
			return errors.Join(err, result.close())
		}
	}
}

// ask returns all the cells of a small result, row by row, with "" for NULL.
func ask(c conn, sql string, args ...value) (texts []string, err error) {
	result, err := c.query(sql, args...)
	if err != nil {
		return nil, err
	}
	err = drain(result, func(cells [][]byte) error {
		for _, cell := range cells {
			texts = append(texts, string(cell))
		}
		return nil
	})
	return texts, err
}

// finds reports whether a query has a row.
func finds(c conn, sql string, args ...value) (bool, error) {
	found, err := ask(c, sql, args...)
	return len(found) > 0, err
}

// valuesInserter adds rows by INSERT statements of many rows each.
type valuesInserter struct {
	head, row string
	columns   []column
	mostRows  int
	records   *records
	sql       map[int]string // by the number of rows
	args      []value
	made      []step
}

// newValuesInserter is for dialects whose placeholder is a question mark.
func newValuesInserter(table tableName, columns []column, mostArgs int) inserter {
	most := 1
	for 2*most*len(columns) <= mostArgs {
		most *= 2
	}
	return &valuesInserter{
		head: fmt.Sprintf("INSERT INTO %s (%s) VALUES ", table.quoted(), quotedNames(columns)),
		row:  "(?" + strings.Repeat(",?", len(columns)-1) + ")", columns: columns, mostRows: most, sql: map[int]string{},
	}
}

func (v *valuesInserter) encode(r *records, _ []int32) {
	v.records = r
	r.spellAll()
}

// mostStatementBytes keeps a statement of several rows within any server's packet size.
const mostStatementBytes = 1 << 20

func (v *valuesInserter) steps(sel []int32) []step {
	width := len(v.columns)
	v.args, v.made = batch.Sized(v.args, len(sel)*width), v.made[:0]
	for field, c := range v.columns {
		for i, row := range sel {
			v.args[i*width+field] = v.records.value(field, row, c.class)
		}
	}
	for args := v.args; len(args) > 0; {
		// Powers of two keep the prepared statements few.
		n := v.mostRows
		for n > 1 && (n*width > len(args) || sizeOf(args[:n*width]) > mostStatementBytes) {
			n /= 2
		}
		if v.sql[n] == "" {
			v.sql[n] = v.head + v.row + strings.Repeat(","+v.row, n-1)
		}
		v.made, args = append(v.made, step{SQL: v.sql[n], Args: args[:n*width]}), args[n*width:]
	}
	return v.made
}

func sizeOf(values []value) (size int) {
	for _, v := range values {
		size += len(v.Text)
	}
	return size
}
