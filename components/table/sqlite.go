package table

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"

	embedded "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

type sqlite struct{}

func (sqlite) port() string           { return "" }
func (sqlite) nullsFirst() bool       { return true }
func (sqlite) placeholder(int) string { return "?" }

func (sqlite) connect(ctx context.Context, a *address, create bool) (conn, error) {
	file := url.URL{Scheme: "file", Path: a.Name, RawQuery: "mode=rwc"}
	if !create {
		if _, err := os.Stat(a.Name); err != nil {
			return nil, errors.Unwrap(err)
		}
		// Even a reader may have to roll back what a killed writer left.
		file.RawQuery = "mode=rw"
	}
	pool, err := sql.Open("sqlite", file.String())
	if err != nil {
		return nil, err
	}
	c := &driverConn{ctx: ctx, pool: pool, bind: sqliteArg, column: sqliteColumn}
	// EXTRA syncs the removal of the journal, which is what commits.
	return c.open(fmt.Sprintf("PRAGMA busy_timeout = %d", 1000*a.LockTimeout), "PRAGMA foreign_keys = ON", "PRAGMA synchronous = EXTRA")
}

// sqliteArg keeps every decimal exact. SQLite's numbers are integers and floats, and it
// would turn text in a numeric column into one, so a decimal that neither holds goes as a blob.
func sqliteArg(v value) any {
	if v.Kind == textValue {
		return v.Text
	}
	plain := v.Text
	if v.Kind == numberValue && strings.Contains(plain, ".") {
		plain = strings.TrimSuffix(strings.TrimRight(plain, "0"), ".")
	}
	if !strings.Contains(plain, ".") {
		if n, err := strconv.ParseInt(plain, 10, 64); err == nil {
			return n
		}
	}
	const exactDigits = 15
	f, err := strconv.ParseFloat(plain, 64)
	if err == nil && (v.Kind == realValue || len(strings.TrimLeft(plain, "-0.")) <= exactDigits || strconv.FormatFloat(f, 'f', -1, 64) == plain && strings.Contains(plain, ".")) {
		return f
	}
	return []byte(plain) // blobs compare by their bytes, so a value has one spelling
}

// sqliteColumn goes by the declared type, much as SQLite's own rules of affinity do.
func sqliteColumn(t *sql.ColumnType) column {
	c, declared := column{name: t.Name(), scale: noScale}, strings.ToUpper(t.DatabaseTypeName())
	has := func(part string) bool { return strings.Contains(declared, part) }
	_, sizes, _ := strings.Cut(strings.TrimSuffix(declared, ")"), "(")
	first, second, _ := strings.Cut(sizes, ",")
	switch {
	case declared == "":
		c.class = unknownClass
	case has("INT"), has("BOOL"):
		c.class = integerClass
	case has("BLOB"):
		c.class = bytesClass
	case has("REAL"), has("FLOA"), has("DOUB"):
		c.class = realClass
	case has("TIMESTAMP"), has("DATETIME"):
		if c.class = timeClass; strings.TrimSpace(first) == "0" {
			c.scale = 0
		}
	case has("DATE"):
		c.class = dateClass
	case has("NUM"), has("DEC"), has("MONEY"):
		if c.class = decimalClass; sizes != "" {
			c.scale, _ = strconv.Atoi(strings.TrimSpace(second))
		}
	}
	return c
}

func (sqlite) columnType(c column, inKey bool) string {
	if c.class == bytesClass {
		return "BLOB"
	}
	return postgres{}.columnType(c, inKey)
}

func (sqlite) transaction(string) control {
	return control{begin: []string{"BEGIN IMMEDIATE", createCommitsTable}, commit: []string{"COMMIT"}, makesCommitsTable: true}
}

func (sqlite) checkDeferred(c conn) error {
	return c.(*driverConn).one.Raw(func(driver any) error {
		broken, _, err := driver.(embedded.DBStatus).Status(embedded.DBStatusDeferredFKs, false)
		if err == nil && broken > 0 {
			return errors.New("a deferred FOREIGN KEY constraint failed")
		}
		return err
	})
}

func (sqlite) refusal(err error) (string, bool) {
	e, ok := errors.AsType[*embedded.Error](err)
	if !ok {
		return "", false
	}
	code := e.Code() & 0xff
	message := strings.TrimSuffix(strings.TrimPrefix(e.Error(), "constraint failed: "), fmt.Sprintf(" (%d)", e.Code()))
	return message, code == codes.SQLITE_CONSTRAINT || code == codes.SQLITE_MISMATCH || code == codes.SQLITE_TOOBIG
}

func (sqlite) exists(c conn, table tableName) (bool, error) {
	return finds(c, "SELECT 1 FROM pragma_table_info(?, ?)", text(table.base()), text(cmp.Or(table.schema().Text, "main")))
}

func (sqlite) required(c conn, table tableName) ([]string, error) {
	return ask(c, `SELECT name FROM pragma_table_info(?) WHERE "notnull"`, text(table.base()))
}

func (sqlite) empty(_ conn, table tableName) (string, error) {
	return "DELETE FROM " + table.quoted(), nil
}

func (sqlite) checkWritable(conn, tableName) error { return nil }

func (sqlite) newInserter(table tableName, columns []column) inserter {
	// The driver's time to bind grows with the square of the arguments.
	return newValuesInserter(table, columns, 128)
}

func (sqlite) snapshot(context.Context, *address, conn, tableName) (func(conn) error, func() error, error) {
	return nil, nil, nil
}

func (sqlite) pieces(conn, tableName) ([]string, error) { return nil, nil }
