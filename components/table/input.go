package table

import (
	"errors"
	"math"
	"strconv"
	"sync"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
)

// Input describes input_table.
var Input = &components.Descriptor{
	Kind:    "input_table",
	Summary: "Reads a table, or the result of a query.",
	Help: "Fields take the columns of their names. A row that does not fit the format is a reject, which carries its values as a line. " +
		"A PostgreSQL table, or a server's table with an integer `split_by`, is read in ranges by all workers, from one snapshot. " +
		"See [databases](../databases.md).",
	Example: inputExample,
	Settings: []components.Setting{
		dbSetting,
		{Name: "table", Help: "`TABLE` or `SCHEMA.TABLE`."},
		{Name: "select", Help: "A query, in place of table."},
		{Name: "format", Help: "The records' format. By default the database is asked for it."},
		{Name: "split_by", Help: "A column of the table, best an indexed one, in whose order and by whose ranges it is read."},
		{Name: "key", Help: "A key of one field, in place of split_by."},
	},
	Outputs: []components.Port{components.Out},
	Rejects: true,
	Bind:    bindInput,
}

type input struct {
	*address
	*decoding
	// table is nil for a query.
	table   tableName
	query   statement
	splitBy string
}

func tableIn(b *components.Binding, written string) tableName {
	table, err := parseTableName(written)
	b.Check("table", err)
	return table
}

func bindInput(b *components.Binding) components.Component {
	in := &input{address: addressIn(b.Settings), splitBy: b.Text("split_by")}
	switch {
	case b.Failed():
	case b.Has("table") == b.Has("select"):
		b.Faultf("select", "%s needs either a table or a select", b.Name)
	case b.Has("table"):
		in.table = tableIn(b, b.Text("table"))
	case b.Has("split_by") || b.Has("key"):
		b.Faultf("select", "a query is read in one piece: to read it by ranges, make it a view")
	default:
		in.query = statementIn(b, "select", in.dialect(), nil, nil)
	}
	if b.Failed() {
		return nil
	}
	if in.decoding = newDecoding(b, "format", formatIn(b, "format", in.address, in.table, in.query)); in.decoding == nil {
		return nil
	}
	if k := b.PlainKey("key", in.format); k != nil {
		if in.splitBy = k.Name(0); len(k.Parts) > 1 || k.Parts[0].Descending || b.Has("split_by") {
			b.Faultf("key", "a table is read by the ascending ranges of one column")
		}
	}
	b.Outputs["out"], b.Outputs["reject"] = components.Flow{Type: in.format, Depth: 1}, components.Flow{Type: codec.Raw, Depth: 1}
	return in
}

func (in *input) Plan(outputs components.Demands) components.Plan {
	// Every field is checked, used or not.
	in.assign.Needs(batch.Union(outputs["out"].Need, batch.NeedAll(in.format, batch.Value)))
	return components.Plan{Note: "from " + in.address.String()}
}

type reader struct {
	components.Streaming
	*input
	env     *components.Env
	session *session
	workers *components.PerWorker[readWorker]
	blocks  sync.Pool

	// These are found when the reading starts. Column is set, and quoted, if the table can be cut by its values.
	sql, order, column string
	positions          []int
	// result is that of a query that is read in one piece.
	result rows
	conns  []conn
}

type readWorker struct {
	*decoder
	rejected *batch.Batch
}

func (in *input) Start(env *components.Env) (components.Operator, error) {
	r := &reader{input: in, env: env, session: joinSession(env, in.address)}
	r.blocks.New = func() any { return newBlock(len(in.wire.Fields)) }
	r.workers = components.NewPerWorker(env, func() *readWorker {
		return &readWorker{in.newDecoder(), batch.New(codec.Raw, batch.NeedAll(codec.Raw, batch.Value))}
	})
	r.session.reads = append(r.session.reads, task{env.Name, r.readAhead})
	return r, nil
}

// readAhead copies the rows to a file if the job writes this database, since a reader beside the
// writers would wait for their locks, or they for its. It runs before the phase changes anything.
func (r *reader) readAhead() error {
	if r.session.writers == 0 {
		return nil
	}
	c, err := r.session.connection()
	if err == nil {
		err = r.compose(c, r.session.current(r.table))
	}
	if err == nil {
		err = r.open(c)
	}
	if err == nil {
		r.result, err = spool(r.env, r.result)
	}
	return err
}

func (r *reader) compose(c conn, table tableName) error {
	if r.sql = r.query.sql; r.table == nil {
		return nil
	}
	columns, err := tableColumns(r.address, c, table)
	if err != nil {
		return err
	}
	positions, err := findColumns(r.wire.Fields, columns, "the table "+r.table.String())
	if err != nil {
		return err
	}
	r.sql, r.positions = "SELECT "+quotedNames(pick(columns, positions))+" FROM "+table.quoted(), numbersTo(len(positions))
	if r.splitBy == "" {
		return nil
	}
	at := findColumn(columns, r.splitBy)
	if at < 0 {
		return errors.New("the table " + r.table.String() + " has no column named " + r.splitBy + " to be read by")
	}
	name := quote(columns[at].name)
	if r.order = " ORDER BY " + name; columns[at].class == integerClass || columns[at].class == decimalClass {
		r.column = name
	}
	return nil
}

func numbersTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func (r *reader) open(c conn) (err error) {
	if r.result, err = c.query(r.sql+r.order, r.query.constants()...); err == nil && r.table == nil {
		r.positions, err = findColumns(r.wire.Fields, r.result.columns(), "the query")
	}
	return err
}

func (r *reader) Push(*components.Worker, string, *batch.Batch) error { return nil }

func (r *reader) Drain() (components.Source, error) {
	if err := r.session.do(r.env.Name, nil); err != nil {
		return nil, err
	}
	if r.result != nil {
		return r.inOnePiece(), nil
	}
	c, err := r.connect(r.env.Context, false)
	if err != nil {
		return nil, err
	}
	r.conns = []conn{c}
	if err := r.compose(c, r.table); err != nil {
		return nil, err
	}
	if r.table != nil && r.env.Workers > 1 {
		if pieces, err := r.cut(c); err != nil || pieces != nil {
			return r.inPieces(pieces), err
		}
	}
	return r.inOnePiece(), r.open(c)
}

// cut returns conditions that cut the table into pieces, with connections for them that share a snapshot, or nil.
func (r *reader) cut(c conn) (pieces []string, err error) {
	if r.splitBy == "" {
		pieces, err = r.dialect().pieces(c, r.table)
	} else if r.column != "" && r.dialect().port() != "" {
		pieces, err = r.keyRanges(c)
	}
	if err != nil || pieces == nil {
		return nil, err
	}
	// The pieces cover every value, so it does not matter that they were chosen before the snapshot.
	share, done, err := r.dialect().snapshot(r.env.Context, r.address, c, r.table)
	if err != nil || share == nil {
		return nil, err
	}
	const mostConnections = 8
	for err == nil && len(r.conns) < min(r.env.Workers, len(pieces), mostConnections) {
		other, refusal := r.connect(r.env.Context, false)
		if refusal != nil {
			break // the server allows no more
		}
		r.conns, err = append(r.conns, other), share(other)
	}
	return pieces, errors.Join(err, done())
}

// keyRanges cuts the column's values evenly, into a few ranges for each worker.
func (r *reader) keyRanges(c conn) ([]string, error) {
	const rowsEach, mostEach = 16 << 10, 32
	found, err := ask(c, "SELECT MIN("+r.column+"), MAX("+r.column+"), COUNT(*) FROM "+r.table.quoted())
	if err != nil {
		return nil, err
	}
	// Floats will do, since any bounds give the same rows.
	low, _ := strconv.ParseFloat(found[0], 64)
	high, _ := strconv.ParseFloat(found[1], 64)
	count, _ := strconv.Atoi(found[2])
	if math.IsNaN(high-low) || math.IsInf(high-low, 0) {
		return nil, nil
	}
	var bounds []string
	for i, n := 1, min(count/rowsEach, mostEach*r.env.Workers); i < n; i++ {
		bounds = append(bounds, strconv.FormatFloat(low+(high-low)*(float64(i)/float64(n)), 'f', 0, 64))
	}
	pieces := between(r.column, bounds)
	if pieces == nil {
		return nil, nil
	}
	nulls := r.column + " IS NULL"
	if r.dialect().nullsFirst() {
		return append([]string{nulls}, pieces...), nil
	}
	return append(pieces, nulls), nil
}

// between returns the conditions for values below, between and above some ascending bounds.
func between(column string, bounds []string) (conditions []string) {
	from := ""
	for _, bound := range bounds {
		conditions, from = append(conditions, from+column+" < "+bound), column+" >= "+bound+" AND "
	}
	if bounds != nil {
		conditions = append(conditions, column+" >= "+bounds[len(bounds)-1])
	}
	return conditions
}

func (r *reader) inOnePiece() components.Source {
	more := true
	return func() (_ components.Morsel, err error) {
		if !more {
			return nil, nil
		}
		k := r.blocks.Get().(*block)
		if more, err = k.fill(r.result, r.positions, r.env.BatchSize); err != nil {
			return nil, err
		}
		return func(w *components.Worker) error {
			defer r.blocks.Put(k)
			return r.emit(w, k, true)
		}, nil
	}
}

// inPieces hands out connections in the order of the morsels, as a later one may wait for an earlier.
func (r *reader) inPieces(pieces []string) components.Source {
	idle := make(chan conn, len(r.conns))
	for _, c := range r.conns {
		idle <- c
	}
	return func() (components.Morsel, error) {
		if len(pieces) == 0 {
			return nil, nil
		}
		c, sql := <-idle, r.sql+" WHERE "+pieces[0]+r.order
		pieces = pieces[1:]
		return func(w *components.Worker) error {
			defer func() { idle <- c }()
			result, err := c.query(sql)
			if err != nil {
				return err
			}
			defer result.close()
			k := r.blocks.Get().(*block)
			defer r.blocks.Put(k)
			for more := true; more && err == nil; {
				if more, err = k.fill(result, r.positions, r.env.BatchSize); err == nil {
					err = r.emit(w, k, !more)
				}
			}
			return err
		}, nil
	}
}

// emit empties a block.
func (r *reader) emit(w *components.Worker, k *block, last bool) error {
	if k.n == 0 {
		return nil
	}
	defer k.reset()
	worker := r.workers.Get(w)
	records, failures, err := worker.decode(k, batch.All(k.n))
	if err != nil {
		return err
	}
	rejected := worker.rejected
	rejected.N, rejected.Sel, rejected.Last = k.n, batch.All(k.n), last
	rejected.Reset(k.n)
	for _, f := range failures {
		rejected.Fields[0].Strs[f.Row] = k.line(f.Row)
	}
	if err := r.env.Rejects.Sieve(w, rejected, failures); err != nil {
		return err
	}
	records.Last = last
	return r.env.Out("out").Push(w, records)
}

func (r *reader) Close() (err error) {
	if r.result != nil {
		err = r.result.close()
	}
	for _, c := range r.conns {
		c.close()
	}
	return err
}
