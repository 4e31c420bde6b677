package table

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/mfs/vfs"
)

// This file gives the tests outside the package their databases.

// TestDB is an empty database of a test's own.
type TestDB struct {
	Kind, URL string
	t         *testing.T
}

// Kinds are the databases that the tests run on. A server is skipped unless the environment has its URL.
var Kinds = []string{"sqlite", "postgres", "mysql"}

// NewTestDB makes a database, which goes when the test ends.
func NewTestDB(t *testing.T, kind string) *TestDB {
	if kind == "sqlite" {
		return &TestDB{kind, "sqlite:" + filepath.Join(t.TempDir(), "test.db"), t}
	}
	variable := "WEIR_" + strings.ToUpper(kind)
	server := &TestDB{kind, os.Getenv(variable), t}
	if server.URL == "" {
		t.Skip(variable + " is not set: see .ci/with-databases")
	}
	name := "test_" + strings.ToLower(rand.Text())
	server.Exec("CREATE DATABASE " + name)
	t.Cleanup(func() { server.Exec("DROP DATABASE " + name + map[string]string{"postgres": " WITH (FORCE)"}[kind]) })
	u, _ := url.Parse(server.URL)
	u.Path = name
	return &TestDB{kind, u.String(), t}
}

func (db *TestDB) with(work func(conn) error) {
	db.t.Helper()
	a, err := parseURL(vfs.OS, db.URL)
	if err == nil {
		err = a.with(context.Background(), true, work)
	}
	if err != nil {
		db.t.Fatal(err)
	}
}

// Exec runs statements.
func (db *TestDB) Exec(statements ...string) {
	db.t.Helper()
	db.with(func(c conn) error { return execAll(c, statements...) })
}

// Ask returns the cells of queries, with spaces between them.
func (db *TestDB) Ask(queries ...string) string {
	db.t.Helper()
	var all []string
	db.with(func(c conn) error {
		for _, query := range queries {
			cells, err := ask(c, query)
			if all = append(all, cells...); err != nil {
				return err
			}
		}
		return nil
	})
	return strings.Join(all, " ")
}

// Tables lists the tables, but for that of the commits.
func (db *TestDB) Tables() string {
	return db.Ask("SELECT name FROM (" + map[string]string{
		"sqlite":   "SELECT name FROM sqlite_schema WHERE type = 'table'",
		"postgres": "SELECT tablename AS name FROM pg_tables WHERE schemaname = 'public'",
		"mysql":    "SELECT table_name AS name FROM information_schema.tables WHERE table_schema = DATABASE()",
	}[db.Kind] + ") AS found WHERE name <> 'weir_commits' ORDER BY name")
}
