package table

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/weir/weir/dml/raw"
)

type postgres struct{}

func (postgres) port() string             { return "5432" }
func (postgres) nullsFirst() bool         { return false }
func (postgres) placeholder(n int) string { return "$" + strconv.Itoa(n) }

func (postgres) connect(ctx context.Context, a *address, _ bool) (conn, error) {
	config, err := pgconn.ParseConfig(a.String() + "?" + strings.ReplaceAll(a.Options.Encode(), "+", "%20"))
	if err != nil {
		return nil, err
	}
	config.Password, config.ConnectTimeout = cmp.Or(a.password, config.Password), cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "weir")
	server, err := pgconn.ConnectConfig(ctx, config)
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok {
		// The rest is about other attempts, such as one with TLS, and would hide the cause.
		return nil, answer
	} else if err != nil {
		return nil, err
	}
	c := &pgConn{server: server, ctx: ctx, prepared: map[string]string{}}
	err = c.exec(fmt.Sprintf(`SET client_encoding = 'UTF8'; SET datestyle = 'ISO'; SET timezone = 'UTC'; SET bytea_output = 'hex';
		SET extra_float_digits = 3; SET standard_conforming_strings = on; SET synchronize_seqscans = off; SET lock_timeout = '%ds'`, a.LockTimeout))
	if err != nil {
		c.close()
	}
	return c, err
}

func (postgres) columnType(c column, _ bool) string {
	switch {
	case c.class == decimalClass && c.scale != noScale:
		return fmt.Sprintf("NUMERIC(38,%d)", c.scale)
	case c.class == timeClass:
		return fmt.Sprintf("TIMESTAMP(%d)", c.scale)
	}
	return [...]string{textClass: "TEXT", integerClass: "BIGINT", decimalClass: "NUMERIC", realClass: "DOUBLE PRECISION", dateClass: "DATE", bytesClass: "BYTEA"}[c.class]
}

func (postgres) transaction(string) control {
	return control{
		begin: []string{"BEGIN ISOLATION LEVEL READ COMMITTED"},
		// A commit that the server could forget would leave the job's files without their rows.
		check:  []string{"SET CONSTRAINTS ALL IMMEDIATE", "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"},
		commit: []string{"COMMIT"},
	}
}

func (postgres) refusal(err error) (string, bool) {
	e, ok := errors.AsType[*pgconn.PgError](err)
	// The classes are bad data, constraints, a view's check and a trigger's RAISE. 54000 is an index entry that is too large.
	if !ok || len(e.Code) < 2 || !slices.Contains([]string{"22", "23", "44", "P0"}, e.Code[:2]) && e.Code != "54000" {
		return "", false
	}
	return strings.TrimSuffix(e.Message+": "+e.Detail, ": "), true
}

func (postgres) exists(c conn, table tableName) (bool, error) {
	return finds(c, "SELECT 1 WHERE to_regclass($1) IS NOT NULL", text(table.quoted()))
}

func (postgres) required(c conn, table tableName) ([]string, error) {
	return ask(c, "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnotnull", text(table.quoted()))
}

func (postgres) empty(c conn, table tableName) (string, error) {
	// TRUNCATE is refused for a table that others refer to, even if none of their rows do.
	quick, err := finds(c, `SELECT 1 WHERE has_table_privilege($1::text, 'TRUNCATE')
		AND NOT EXISTS (SELECT 1 FROM pg_constraint WHERE confrelid = to_regclass($1::text))`, text(table.quoted()))
	if quick {
		return "TRUNCATE " + table.quoted(), err
	}
	return "DELETE FROM " + table.quoted(), err
}

// The triggers of a table include those of foreign keys, at either end.
func (postgres) standsAlone(c conn, table tableName) (bool, error) {
	return finds(c, "SELECT 1 FROM pg_class WHERE oid = to_regclass($1) AND NOT relhastriggers", text(table.quoted()))
}

func (postgres) checkWritable(conn, tableName) error { return nil }

func (postgres) snapshot(_ context.Context, _ *address, c conn, table tableName) (func(conn) error, func() error, error) {
	const begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	// The lock comes before the snapshot, which would otherwise see nothing of a table that was truncated and refilled meanwhile.
	if c.exec(begin+"; LOCK TABLE "+table.quoted()+" IN ACCESS SHARE MODE") != nil {
		return nil, nil, c.exec("ROLLBACK; " + begin)
	}
	id, err := ask(c, "SELECT pg_export_snapshot()")
	share := func(other conn) error { return other.exec(begin + "; SET TRANSACTION SNAPSHOT '" + id[0] + "'") }
	return share, func() error { return nil }, err
}

// pieces cuts by row address, which servers can scan by range since version 14.
func (postgres) pieces(c conn, table tableName) ([]string, error) {
	const pagesEach = 128
	found, err := ask(c, `SELECT pg_relation_size(oid) / current_setting('block_size')::int FROM pg_class
		WHERE oid = to_regclass($1) AND relkind = 'r' AND NOT relhassubclass AND has_table_privilege(oid, 'SELECT')
		AND current_setting('server_version_num')::int >= 140000`, text(table.quoted()))
	if err != nil || found == nil {
		return nil, err
	}
	pages, err := strconv.Atoi(found[0])
	var bounds []string
	for page := pagesEach; page < pages; page += pagesEach {
		bounds = append(bounds, fmt.Sprintf("'(%d,0)'", page))
	}
	return between("ctid", bounds), err
}

type pgConn struct {
	server   *pgconn.PgConn
	ctx      context.Context
	prepared map[string]string // names, by SQL
}

func (c *pgConn) detach() { c.ctx = context.WithoutCancel(c.ctx) }

func (c *pgConn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	_ = c.server.Close(ctx) // the server rolls back, however the connection ends
	select {
	case <-c.server.CleanupDone(): // a query that was interrupted has been cancelled
	case <-ctx.Done():
	}
}

func pgArgs(args []value) [][]byte {
	cells := make([][]byte, len(args))
	for i, arg := range args {
		switch arg.Kind {
		case nullValue:
		case bytesValue:
			cells[i] = hex.AppendEncode([]byte(`\x`), raw.Bytes(arg.Text))
		default:
			cells[i] = append([]byte{}, arg.Text...)
		}
	}
	return cells
}

func (c *pgConn) prepare(sql string) (string, error) {
	if name := c.prepared[sql]; name != "" {
		return name, nil
	}
	name := "weir" + strconv.Itoa(len(c.prepared))
	_, err := c.server.Prepare(c.ctx, name, sql, nil)
	if err == nil {
		c.prepared[sql] = name
	}
	return name, err
}

func (c *pgConn) exec(sql string, args ...value) error {
	if len(args) == 0 {
		return c.server.Exec(c.ctx, sql).Close()
	}
	_, err := c.server.ExecParams(c.ctx, sql, pgArgs(args), nil, nil, nil).Close()
	return err
}

// run sends as many steps at once as do not depend on each other's outcome.
func (c *pgConn) run(steps []step) error {
	if at := slices.IndexFunc(steps, func(s step) bool { return s.Data != nil }); at >= 0 {
		// The others are those of the savepoint, and share the round trip.
		_, err := c.server.CopyFrom(c.ctx, bytes.NewReader(steps[at].Data), listOf(steps, "; ", func(s step) string { return s.SQL }))
		return err
	}
	if len(steps) == 1 {
		return c.exec(steps[0].SQL, steps[0].Args...)
	}
	// Preparing can fail too, which must be after the savepoint.
	if steps[0].SQL == savepoint {
		if err := c.exec(savepoint); err != nil {
			return err
		}
		steps = steps[1:]
	}
	waits := func(s step) bool { return s.Otherwise && !s.Guarded }
	for len(steps) > 0 {
		var pipeline pgconn.Batch
		for first := true; len(steps) > 0 && (first || !waits(steps[0])); first, steps = false, steps[1:] {
			name, err := c.prepare(steps[0].SQL)
			if err != nil {
				return err
			}
			pipeline.ExecPrepared(name, pgArgs(steps[0].Args), nil, nil)
		}
		results, err := c.server.ExecBatch(c.ctx, &pipeline).ReadAll()
		if err != nil {
			return err
		}
		if len(steps) > 0 && results[len(results)-1].CommandTag.RowsAffected() > 0 {
			steps = steps[1:]
		}
	}
	return nil
}

func (c *pgConn) describe(sql string, _ ...value) ([]column, error) {
	description, err := c.server.Prepare(c.ctx, "", sql, nil)
	if err != nil {
		return nil, err
	}
	return pgColumns(description.Fields), nil
}

func pgColumns(fields []pgconn.FieldDescription) []column {
	columns := make([]column, len(fields))
	for i, f := range fields {
		c := column{name: f.Name, scale: noScale, typeID: f.DataTypeOID}
		switch f.DataTypeOID {
		case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
			c.class = integerClass
		case pgtype.NumericOID:
			// The low 11 bits of the modifier, less its header, are a signed scale.
			if c.class = decimalClass; f.TypeModifier >= 0 {
				c.scale = max(0, int((f.TypeModifier-4)<<21>>21))
			}
		case pgtype.Float4OID, pgtype.Float8OID:
			c.class = realClass
		case pgtype.DateOID:
			c.class = dateClass
		case pgtype.TimestampOID, pgtype.TimestamptzOID:
			c.class, c.scale = timeClass, int(f.TypeModifier)
		case pgtype.BoolOID:
			c.class = booleanClass
		case pgtype.ByteaOID:
			c.class = bytesClass
		}
		columns[i] = c
	}
	return columns
}

func (c *pgConn) query(sql string, args ...value) (rows, error) {
	r := &pgRows{conn: c}
	if len(args) == 0 {
		r.result = c.server.ExecParams(c.ctx, sql, nil, nil, nil, nil)
	} else if name, err := c.prepare(sql); err != nil {
		return nil, err
	} else {
		r.result = c.server.ExecPrepared(c.ctx, name, pgArgs(args), nil, nil)
	}
	r.described = pgColumns(r.result.FieldDescriptions())
	if len(r.described) == 0 {
		_, err := r.result.Close()
		return nil, cmp.Or(err, errors.New("the query gives no columns"))
	}
	for i, column := range r.described {
		if column.class == bytesClass {
			r.inHex = append(r.inHex, i)
		}
	}
	return r, nil
}

type pgRows struct {
	conn      *pgConn
	result    *pgconn.ResultReader
	described []column
	inHex     []int
	ended     bool
}

func (r *pgRows) columns() []column { return r.described }

func (r *pgRows) next() ([][]byte, error) {
	if r.ended = !r.result.NextRow(); r.ended {
		_, err := r.result.Close()
		return nil, err
	}
	cells := r.result.Values()
	for _, i := range r.inHex {
		if cell := cells[i]; cell != nil {
			n, err := hex.Decode(cell, bytes.TrimPrefix(cell, []byte(`\x`)))
			if err != nil {
				return nil, err
			}
			cells[i] = cell[:n]
		}
	}
	return cells, nil
}

func (r *pgRows) close() error {
	if !r.ended {
		// The only other way out of a result is to read all of it.
		_ = r.conn.server.Conn().Close()
		_, _ = r.result.Close()
	}
	return nil
}
