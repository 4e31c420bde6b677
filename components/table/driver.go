package table

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// driverConn is a connection through database/sql. It is never reopened, as its transaction would be lost.
type driverConn struct {
	ctx      context.Context
	pool     *sql.DB
	one      *sql.Conn
	prepared map[string]*sql.Stmt
	args     []any
	// bind and column are the dialect's.
	bind   func(value) any
	column func(*sql.ColumnType) column
}

// open takes the pool's one connection, and runs some first statements.
func (c *driverConn) open(first ...string) (_ conn, err error) {
	if c.one, err = c.pool.Conn(c.ctx); err != nil {
		c.pool.Close()
		return nil, err
	}
	c.prepared = map[string]*sql.Stmt{}
	if err := execAll(c, first...); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *driverConn) detach() { c.ctx = context.WithoutCancel(c.ctx) }

func (c *driverConn) close() {
	for _, statement := range c.prepared {
		statement.Close()
	}
	c.one.Close()
	c.pool.Close()
}

func (c *driverConn) bound(args []value) []any {
	c.args = c.args[:0]
	for _, arg := range args {
		switch arg.Kind {
		case nullValue:
			c.args = append(c.args, nil)
		case bytesValue:
			c.args = append(c.args, append([]byte{}, arg.Text...))
		default:
			c.args = append(c.args, c.bind(arg))
		}
	}
	return c.args
}

func (c *driverConn) prepare(text string) (statement *sql.Stmt, err error) {
	if statement = c.prepared[text]; statement == nil {
		if statement, err = c.one.PrepareContext(c.ctx, text); err == nil {
			c.prepared[text] = statement
		}
	}
	return statement, err
}

func (c *driverConn) execute(ctx context.Context, text string, args []value) (sql.Result, error) {
	if len(args) == 0 {
		return c.one.ExecContext(ctx, text)
	}
	statement, err := c.prepare(text)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(ctx, c.bound(args)...)
}

func (c *driverConn) exec(text string, args ...value) error {
	_, err := c.execute(c.ctx, text, args)
	return err
}

func (c *driverConn) run(steps []step) error {
	changed := int64(0)
	for _, s := range steps {
		if s.Otherwise && changed > 0 {
			continue
		}
		result, err := c.execute(c.ctx, s.SQL, s.Args)
		if err == nil {
			changed, err = result.RowsAffected()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *driverConn) describe(text string, args ...value) ([]column, error) {
	result, err := c.query("SELECT * FROM (\n"+text+"\n) AS described LIMIT 0", args...)
	if err != nil {
		return nil, err
	}
	return result.columns(), result.close()
}

func (c *driverConn) query(text string, args ...value) (_ rows, err error) {
	r := &driverRows{}
	if len(args) == 0 {
		r.result, err = c.one.QueryContext(c.ctx, text)
	} else if statement, failure := c.prepare(text); failure != nil {
		return nil, failure
	} else {
		r.result, err = statement.QueryContext(c.ctx, c.bound(args)...)
	}
	if err != nil {
		return nil, err
	}
	types, err := r.result.ColumnTypes()
	if err != nil {
		r.result.Close()
		return nil, err
	}
	r.cells = make([][]byte, len(types))
	repeats := map[string]int{}
	for i, t := range types {
		described, name := c.column(t), strings.ToLower(t.Name())
		// SQLite numbers a repeated name in this way in a subquery, which is how describe sees it.
		if repeats[name]++; repeats[name] > 1 {
			described.name += ":" + strconv.Itoa(repeats[name]-1)
		}
		r.described = append(r.described, described)
		r.scanners = append(r.scanners, &cellScanner{cell: &r.cells[i], column: described, room: []byte{}})
	}
	return r, nil
}

type driverRows struct {
	result    *sql.Rows
	described []column
	cells     [][]byte
	scanners  []any
}

func (r *driverRows) columns() []column { return r.described }
func (r *driverRows) close() error      { return r.result.Close() }

func (r *driverRows) next() ([][]byte, error) {
	if !r.result.Next() {
		return nil, r.result.Err()
	}
	return r.cells, r.result.Scan(r.scanners...)
}

// cellScanner turns whatever a driver gives into text.
type cellScanner struct {
	column
	cell *[]byte
	room []byte
}

func (s *cellScanner) Scan(src any) error {
	room := s.room[:0]
	switch v := src.(type) {
	case nil:
		*s.cell = nil
		return nil
	case []byte:
		room = append(room, v...)
	case string:
		room = append(room, v...)
	case int64:
		room = strconv.AppendInt(room, v, 10)
	case float32:
		room = strconv.AppendFloat(room, float64(v), 'f', -1, 32)
	case float64:
		if s.class == unknownClass {
			// SQLite computes in binary, and itself shows 15 digits of the result.
			v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'e', 14, 64), 64)
		} else if s.class == decimalClass && s.scale != noScale {
			v = withoutNoise(v, s.scale)
		}
		room = strconv.AppendFloat(room, v, 'f', -1, 64)
	case time.Time:
		layout := time.DateTime + ".999999"
		if v = v.UTC(); s.class == dateClass && v.Equal(v.Truncate(24*time.Hour)) {
			layout = time.DateOnly
		}
		room = v.AppendFormat(room, layout)
	default:
		room = fmt.Append(room, v)
	}
	s.room, *s.cell = room, room
	return nil
}

// withoutNoise mends a float that SQLite's binary arithmetic has left just beside a decimal of its column's scale.
func withoutNoise(v float64, scale int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'f', scale, 64), 64)
	if math.Abs(v-rounded) < math.Pow10(-scale-2) {
		return rounded
	}
	return v
}
