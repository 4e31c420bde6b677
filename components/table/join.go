package table

import (
	"math"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr"
)

// Join describes join_with_db.
var Join = &components.Descriptor{
	Kind:    "join_with_db",
	Aliases: []string{"sparse_lookup"},
	Summary: "Runs a query for each record, and joins the record to the rows found.",
	Help: "`:name` in the query is bound to the record's field. Records keep their order. With no transform, the output has the record's fields " +
		"and then the row's other fields. For many records, lookup_table or a join is far quicker. See [databases](../databases.md).",
	Example: joinExample,
	Settings: []components.Setting{
		dbSetting,
		{Name: "select", Required: true, Help: "The query."},
		{Name: "result_format", Help: "The format of its rows. By default the database is asked for it."},
		{Name: "transform", Help: "`out :: join_with_db(in, query_result)`."},
		{Name: "format", Help: "The output's format. By default, the one declared downstream, else inferred from the rules."},
		{Name: "match_required", Help: "By default a record with no row goes to `unused`. With `false` it is joined to NULL."},
		{Name: "maximum_matches", Help: "The most rows to use for one record."},
	},
	Inputs:  []components.Port{components.In},
	Outputs: []components.Port{components.Out, {Name: "unused", Optional: true, Help: "Records for which the query found no row."}},
	Rejects: true,
	Bind:    bindJoin,
}

type join struct {
	*address
	*decoding
	in        *dml.Type
	query     statement
	fields    []int
	required  bool
	most      int64
	transform *xfr.Function
	// need is what the transform uses of a record.
	need batch.Need
}

func bindJoin(b *components.Binding) components.Component {
	j := &join{address: addressIn(b.Settings), in: b.In().Type, required: b.Bool("match_required", true), most: b.Int("maximum_matches", math.MaxInt64, 1)}
	if b.Failed() || j.in == nil {
		return nil
	}
	if j.query = statementIn(b, "select", j.dialect(), j.in, &j.fields); b.Failed() {
		return nil
	}
	j.decoding = newDecoding(b, "result_format", formatIn(b, "result_format", j.address, nil, j.query))
	code, result := b.Package("transform"), b.OutputFormat("format", "out")
	if !b.Has("transform") {
		code = b.Generated(`out :: join_with_db(in, found) = begin out.(*, name != "newline") :1: in.*; out.(*, name != "newline") :2: found.*; end;`)
	}
	if b.Failed() || j.decoding == nil {
		return nil
	}
	params := []xfr.Param{{Type: j.in}, {Type: j.format, Optional: !j.required}}
	if j.transform = b.Main("transform", code, "join_with_db", params, result); j.transform == nil {
		return nil
	}
	b.Outputs["out"] = b.In().Through(j.transform, 0)
	return j
}

func (j *join) Plan(outputs components.Demands) components.Plan {
	j.assign.Needs(batch.NeedAll(j.format, batch.Value))
	in := outputs["out"].Through(j.transform)
	j.need = in.Need
	in = components.Joint(in, outputs["unused"], components.Demand{Need: needOf(j.fields)})
	return components.Plan{Inputs: components.Demands{"in": in}, Note: "a query for each record, in " + j.address.String()}
}

type joiner struct {
	components.Streaming
	*join
	env     *components.Env
	session *session
	workers *components.PerWorker[joinWorker]
}

type joinWorker struct {
	conn      conn
	records   *records
	decoder   *decoder
	transform *components.Runner
	args      []value
	positions []int
	// The block has a row for each match, and from gives its record. A record that is joined to NULL is in missing, not in found.
	block                        *block
	from, found, missing, unused []int32
	repeated                     *batch.Batch
	failures, ofMatches          components.Failures
}

func (j *join) Start(env *components.Env) (components.Operator, error) {
	code := env.NewSession()
	return &joiner{join: j, env: env, session: joinSession(env, j.address), workers: components.NewPerWorker(env, func() *joinWorker {
		return &joinWorker{
			records: newRecords(j.in, j.fields), decoder: j.newDecoder(), transform: code.NewRunner(j.transform),
			block: newBlock(len(j.wire.Fields)), repeated: batch.New(j.in, j.need),
		}
	})}, nil
}

func (j *joiner) Push(w *components.Worker, _ string, b *batch.Batch) error {
	k := j.workers.Get(w)
	sel := k.records.take(b, &k.failures)
	k.records.spellAll()
	k.unused = k.unused[:0]
	for i, row := range sel {
		if w.Stopped() {
			return components.ErrStopped
		}
		if err := j.connected(k, func(c conn) error { return j.search(k, c, row) }); err != nil {
			return err
		}
		if k.block.n > 0 && (k.block.full(j.env.BatchSize) || i == len(sel)-1) {
			if err := j.emit(w, k, b); err != nil {
				return err
			}
		}
	}
	if err := j.env.Rejects.Sieve(w, b, k.failures.Take()); err != nil {
		return err
	}
	return j.env.Out("unused").PushRows(w, b, k.unused)
}

// connected uses the job's transaction if it writes this database, and else the worker's own connection.
func (j *joiner) connected(k *joinWorker, work func(conn) error) (err error) {
	if j.session.writers > 0 {
		return j.session.do(j.env.Name, func() error {
			c, err := j.session.connection()
			if err != nil {
				return err
			}
			return work(c)
		})
	}
	if k.conn == nil {
		if k.conn, err = j.connect(j.env.Context, false); err != nil {
			return err
		}
	}
	return work(k.conn)
}

func (j *joiner) search(k *joinWorker, c conn, row int32) error {
	k.args = j.query.bind(k.args[:0], k.records, row)
	result, err := c.query(j.query.sql, k.args...)
	if err != nil {
		return err
	}
	if k.positions == nil {
		if k.positions, err = findColumns(j.wire.Fields, result.columns(), "the query"); err != nil {
			result.close()
			return err
		}
		k.block.describe(result, k.positions)
	}
	matches := int64(0)
	err = drain(result, func(cells [][]byte) error {
		if matches++; matches <= j.most {
			k.from, k.found = append(k.from, row), append(k.found, int32(k.block.n))
			k.block.add(cells, k.positions)
		}
		return nil
	})
	if matches == 0 && j.required {
		k.unused = append(k.unused, row)
	} else if matches == 0 {
		k.from, k.missing = append(k.from, row), append(k.missing, int32(k.block.n))
		k.block.add(make([][]byte, len(result.columns())), k.positions)
	}
	return err
}

// emit joins the matches in the block, and empties it.
func (j *joiner) emit(w *components.Worker, k *joinWorker, b *batch.Batch) error {
	decoded, failures, err := k.decoder.decode(k.block, k.found)
	if err != nil {
		return err
	}
	matches := decoded
	if len(k.missing) > 0 {
		// The decoder's columns are not ours to change.
		matches = batch.New(j.format, batch.NeedAll(j.format, batch.Value))
		matches.N = k.block.n
		matches.Clear(matches.N)
		matches.Merge(decoded.Sel, decoded.Column, decoded.Sel)
		for _, row := range k.missing {
			matches.SetNull(row)
		}
	}
	k.repeated.Gather(b, k.from)
	joined, err := k.transform.Apply(w, &k.ofMatches, k.ofMatches.Drop(k.repeated.Sel, failures), k.repeated, matches)
	if err != nil {
		return err
	}
	for _, f := range k.ofMatches.Take() {
		f.Row = k.from[f.Row]
		k.failures = append(k.failures, f)
	}
	err = j.env.Out("out").Push(w, joined)
	k.block.reset()
	k.from, k.found, k.missing = k.from[:0], k.found[:0], k.missing[:0]
	return err
}

func (j *joiner) Close() error {
	for _, k := range j.workers.All() {
		if k.conn != nil {
			k.conn.close()
		}
	}
	return nil
}
