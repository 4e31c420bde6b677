package datacmd

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/codec"
	"github.com/weir/weir/dml/copybook"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/xfr"
)

func (e engine) dumpCommand() *cli.Command {
	return &cli.Command{
		Name: "m_dump", ArgsUsage: "[FORMAT] [URL...]", Usage: "Show records, or describe a format", Action: e.dump,
		Flags: e.withReaderFlags(
			&cli.Int64Flag{Name: "start", Usage: "begin at record `N`, counting from 1", DefaultText: "1"},
			&cli.Int64Flag{Name: "end", Usage: "stop after record `N`", DefaultText: "the last"},
			&cli.Int64Flag{Name: "record", Usage: "show only record `N`", DefaultText: "all"},
			&cli.Int64Flag{Name: "partition", Usage: "show and count only partition `N`, from 0", DefaultText: "all"},
			&cli.StringFlag{Name: "select", Usage: "show only the records for which `EXPRESSION` holds"},
			&cli.StringFlag{Name: "print", Usage: "show the value of `EXPRESSION` in place of each record"},
			includeFlag(),
			option("json", "print JSON Lines"),
			option("bytes", "show each value's bytes beside it, in hexadecimal", "hex"),
			option("keep-going", "go on after a record that does not fit"),
			option("describe", "list the fields with their offsets and sizes, and read no records"),
			option("print-metadata", "print the format as DML before the records"),
			option("no-print-data", "read and check the records, but print none"),
		),
	}
}

func (e engine) dump(c *cli.Context) error {
	r, err := e.parseReading(c)
	if err != nil {
		return err
	}
	d := &dumper{c: c, out: bufio.NewWriterSize(c.App.Writer, 64<<10)}
	if err := d.parseRange(); err != nil {
		return err
	}
	if c.Bool("bytes") && (c.Bool("json") || c.IsSet("print")) {
		return usageError("-bytes cannot go with -json or -print")
	}
	if format, given := r.setting("format"); given && (len(r.urls) == 0 || c.Bool("describe")) {
		t, err := graph.NewParams(parameters()).Format(format, copybook.Options{Charset: c.String("charset"), Occurs: copybook.Form(c.String("occurs"))})
		if err != nil {
			return errors.Join(nothingRan(err), formatHint(format))
		}
		d.showFormat(components.Flow{Type: t}, !c.Bool("print-metadata"))
		return d.out.Flush()
	}
	_, err = r.into(c.Context, d.bind)
	if d.misfits > 0 {
		err = cmp.Or(err, cli.Exit("", 1).(error)) // each has been reported
	}
	return cmp.Or(d.out.Flush(), err)
}

// formatHint helps a user who gave only a data file.
func formatHint(format components.Value) error {
	if format.Form == components.Code || isFormatFile(format.Text) {
		return nil
	}
	return fmt.Errorf("  The first argument is the format. If %s is data, `weir infer` can propose one", format.Text)
}

// dumper prints records. It is a component, and its own operator.
type dumper struct {
	components.Streaming
	c   *cli.Context
	out *bufio.Writer
	// first and last are the numbers of the records to show. partition is theirs, or -1.
	first, last, partition int64
	flow                   components.Flow
	condition, value       *xfr.Function
	turn                   *components.Turn

	// Only the worker whose turn it is uses these.
	choose, compute *components.Runner
	failures        components.Failures
	shower          shower
	seen, misfits   int64
	// waiting holds the rejects of the batch in hand, which come before its sound records do.
	waiting   []misfit
	rows, yes []int32
	numbers   []int64 // by row
}

func (d *dumper) parseRange() error {
	c := d.c
	d.first, d.last, d.partition = 1, math.MaxInt64, -1
	for _, flag := range []string{"start", "end", "record"} {
		if c.IsSet(flag) && c.Int64(flag) < 1 {
			return usageError("-%s must be at least 1: records are counted from 1", flag)
		}
	}
	if c.IsSet("record") && (c.IsSet("start") || c.IsSet("end")) {
		return usageError("give either -record, or -start and -end")
	}
	d.first, d.last = cmp.Or(c.Int64("record"), c.Int64("start"), d.first), cmp.Or(c.Int64("record"), c.Int64("end"), d.last)
	if d.first > d.last {
		return usageError("-start is after -end")
	}
	if c.IsSet("partition") {
		if d.partition = c.Int64("partition"); d.partition < 0 {
			return usageError("-partition must be at least 0")
		}
	}
	return nil
}

func (d *dumper) bind(b *components.Binding) components.Component {
	d.flow = b.In()
	if d.partition >= int64(d.flow.Depth) {
		b.Faultf("", "there is no partition %d: the last is %d", d.partition, d.flow.Depth-1)
	}
	p, err := included(d.c)
	if !b.Check("", err) {
		return nil
	}
	if d.c.IsSet("select") {
		d.condition = b.Compiled("")(p.CompileCondition(code(d.c, "select").Source, d.flow.Type))
	}
	if d.c.IsSet("print") {
		d.value = b.Compiled("")(p.CompileExpr(code(d.c, "print").Source, d.flow.Type, nil))
	}
	return d
}

func (d *dumper) Plan(components.Demands) components.Plan {
	need := batch.NeedAll(d.flow.Type, batch.Spelling)
	if need.Partition = d.partition >= 0; d.value != nil {
		need = batch.Union(need, d.value.Needs(batch.NeedAll(d.value.Result, batch.Value))[0])
	}
	need = batch.Union(need, components.Reads(d.condition))
	return components.Plan{Inputs: components.Demands{"in": {Need: need}, "error": errorDemand()}}
}

func (d *dumper) Start(env *components.Env) (components.Operator, error) {
	if d.showFormat(d.flow, d.c.Bool("describe")); d.c.Bool("describe") {
		return nil, errEnough
	}
	session := env.NewSession()
	d.turn, d.choose, d.compute = env.NewTurn(), session.NewRunner(d.condition), session.NewRunner(d.value)
	d.shower = shower{bytes: d.c.Bool("bytes")}
	return d, nil
}

func (d *dumper) showFormat(flow components.Flow, asTable bool) {
	if d.c.Bool("print-metadata") {
		d.out.WriteString(dml.Print(flow.Type))
	}
	if asTable || d.c.Bool("describe") {
		describe(d.out, flow)
	}
}

func (d *dumper) Push(w *components.Worker, port string, b *batch.Batch) error {
	if _, err := d.turn.Wait(w); err != nil {
		return err
	}
	if port == "error" {
		err := d.passMisfits(len(d.waiting))
		for _, row := range b.Sel {
			d.waiting = append(d.waiting, misfitAt(b, row))
		}
		return err
	}
	// A reject cuts the batch in two, so that it is reported in its place.
	rows := b.Sel
	for i := 0; i < len(rows) && len(d.waiting) > 0; i++ {
		before := d.waitingBefore(b, rows[i])
		if before == 0 {
			continue
		}
		if err := d.show(w, b, rows[:i]); err != nil {
			return err
		}
		if err := d.passMisfits(before); err != nil {
			return err
		}
		rows, i = rows[i:], 0
	}
	if err := d.show(w, b, rows); err != nil {
		return err
	}
	return d.passMisfits(len(d.waiting))
}

// waitingBefore returns how many of the waiting rejects came before a row.
func (d *dumper) waitingBefore(b *batch.Batch, row int32) (count int) {
	if b.Origin == nil {
		return len(d.waiting)
	}
	place := b.Origin.Locate(row)
	for count < len(d.waiting) && (d.waiting[count].place.File != place.File || d.waiting[count].place.Record < place.Record) {
		count++
	}
	return count
}

func (d *dumper) EndMorsel(w *components.Worker) error {
	if _, err := d.turn.Wait(w); err != nil {
		return err
	}
	return cmp.Or(d.passMisfits(len(d.waiting)), d.out.Flush())
}

// passMisfits counts some waiting rejects as records, and reports those in range.
func (d *dumper) passMisfits(count int) error {
	passed := d.waiting[:count]
	d.waiting = d.waiting[count:]
	for _, m := range passed {
		if d.seen++; d.seen >= d.first {
			if err := d.report(m); err != nil {
				return err
			}
		}
		if d.seen == d.last {
			return errEnough
		}
	}
	return nil
}

func (d *dumper) report(fault error) error {
	if err := d.out.Flush(); err != nil {
		return err
	}
	d.misfits++
	fmt.Fprintln(d.c.App.ErrWriter, "weir:", fault)
	if d.c.Bool("keep-going") {
		return nil
	}
	return errEnough
}

// show counts some rows of a batch, and prints those that are wanted.
func (d *dumper) show(w *components.Worker, b *batch.Batch, rows []int32) error {
	d.rows, d.numbers = d.rows[:0], batch.Sized(d.numbers, b.N)
	for _, row := range rows {
		if d.seen < d.last && (d.partition < 0 || b.Partition.Ints[row] == d.partition) {
			if d.seen++; d.seen >= d.first {
				d.rows, d.numbers[row] = append(d.rows, row), d.seen
			}
		}
	}
	var err error
	if len(d.rows) > 0 {
		wanted := *b
		wanted.Sel, wanted.Last = d.rows, false
		err = d.print(w, &wanted)
	}
	if err == nil && d.seen == d.last {
		return errEnough
	}
	return err
}

func (d *dumper) print(w *components.Worker, b *batch.Batch) error {
	shown := b.Column
	rows, err := d.chosen(w, b)
	if err == nil && d.compute != nil && len(rows) > 0 {
		var values *batch.Batch
		if values, err = d.compute.Apply(w, &d.failures, rows, b); err == nil {
			shown, rows = values.Column, values.Sel
		}
	}
	if err != nil {
		return err
	}
	failures := d.failures.Take()
	reportBefore := func(row int32) (err error) {
		for ; err == nil && len(failures) > 0 && failures[0].Row < row; failures = failures[1:] {
			err = d.report(fmt.Errorf("record %d: %s", d.numbers[failures[0].Row], codec.Describe(failures[0])))
		}
		return err
	}
	silent, asJSON := d.c.Bool("no-print-data"), d.c.Bool("json")
	for _, row := range rows {
		if err := reportBefore(row); err != nil {
			return err
		}
		text := d.out.AvailableBuffer()
		switch {
		case silent:
			continue
		case asJSON:
			text = render.JSON(text, shown, row)
		case d.compute != nil:
			text = render.Text(text, shown, row)
		default:
			text = d.shower.record(fmt.Appendf(text, "Record %d:\n", d.numbers[row]), shown, row)
		}
		if _, err := d.out.Write(append(text, '\n')); err != nil {
			return err
		}
	}
	return reportBefore(math.MaxInt32)
}

// chosen returns the rows for which -select holds. Where it is NULL, it does not.
func (d *dumper) chosen(w *components.Worker, b *batch.Batch) ([]int32, error) {
	if d.choose == nil {
		return b.Sel, nil
	}
	verdict, err := d.choose.Apply(w, &d.failures, b.Sel, b)
	if err != nil {
		return nil, err
	}
	d.yes = d.yes[:0]
	for _, row := range verdict.Sel {
		if !verdict.IsNull(row) && verdict.Decimal(row).Sign() != 0 {
			d.yes = append(d.yes, row)
		}
	}
	return d.yes, nil
}
