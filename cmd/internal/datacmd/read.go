package datacmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/dataset"
	"github.com/weir/weir/components/parquetfile"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/graph/query"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs"
)

const readerKind = "input_file"

// withReaderFlags adds to a command's own flags one for each of the reader's settings.
func (e engine) withReaderFlags(flags ...cli.Flag) []cli.Flag {
	flags = append(flags, &cli.StringFlag{Name: "string", Usage: "the format as `DML`, in place of a file"})
	taken := []string{"url", "format"}
	for _, f := range flags {
		taken = append(taken, f.Names()...)
	}
	for _, s := range e.reader().Settings {
		const category = "Reading, as in " + readerKind + ":"
		help := strings.ReplaceAll(s.Help, "`", "")
		if len(s.Choices) > 0 {
			help += " One of: " + strings.Join(s.Choices, ", ") + "."
		}
		switch {
		case slices.Contains(taken, s.Name):
		case s.Name == "header":
			flags = append(flags, &cli.BoolFlag{Name: s.Name, Usage: help, Category: category, DisableDefaultText: true})
		default:
			flags = append(flags, &cli.StringFlag{Name: s.Name, Usage: help, Category: category})
		}
	}
	return flags
}

// reading is what a command line says to read, and how.
type reading struct {
	engine
	// name stands before errors, as a component's name does.
	name     string
	urls     []string
	settings []components.Assignment
}

// describesItself reports whether a file holds its own format.
func describesItself(url string) bool {
	return dataset.Is(url) || parquetfile.Is(url)
}

// parseReading takes the arguments [FORMAT] URL... and the flags of withReaderFlags.
func (e engine) parseReading(c *cli.Context) (reading, error) {
	r := reading{engine: e, name: c.Command.Name, urls: c.Args().Slice()}
	switch {
	case c.IsSet("string"):
		r.settings = []components.Assignment{{Name: "format", Value: code(c, "string")}}
	case len(r.urls) == 0:
		return r, usage(c)
	case !describesItself(r.urls[0]):
		r.settings, r.urls = []components.Assignment{components.Set("format", r.urls[0])}, r.urls[1:]
	}
	for _, name := range readerFlagNames(c.Command.Flags) {
		if c.IsSet(name) {
			r.settings = append(r.settings, components.Set(name, c.String(name)))
		}
	}
	return r, nil
}

// readerFlagNames lists the flags that withReaderFlags made of the reader's settings.
func readerFlagNames(flags []cli.Flag) (names []string) {
	for _, flag := range flags {
		if grouped, ok := flag.(cli.CategorizableFlag); ok && grouped.GetCategory() != "" {
			names = append(names, flag.Names()[0])
		}
	}
	return names
}

func (r reading) setting(name string) (components.Value, bool) {
	return (&components.Settings{Given: r.settings}).Value(name)
}

// consumer is where a reading's records go. They come to the port named in, and
// to the port named error comes a line for each record that does not fit.
type consumer func(*components.Binding) components.Component

// errEnough ends a reading early, with no fault.
var errEnough = errors.New("enough")

// into runs the reading, and returns how many bytes the reader took.
func (r reading) into(ctx context.Context, bind consumer) (bytes int64, err error) {
	opts := run.Options{Params: parameters()}
	stop, err := r.tune(&opts)
	if err != nil {
		return 0, err
	}
	defer stop()
	if slices.Contains(r.urls, mfs.Standard) {
		// A second worker, waiting on the pipe, would keep the command from ending early.
		opts.Workers = 1
	}
	meter := &metered{}
	reader := *r.reader()
	reader.Bind = func(b *components.Binding) components.Component {
		meter.Component = r.reader().Bind(b)
		return meter
	}
	sink := &components.Descriptor{Kind: "consumer", Inputs: []components.Port{components.In, {Name: "error"}}, Bind: bind}
	opts.Catalog = append([]*components.Descriptor{&reader, sink}, r.catalog...)

	urls := components.Assignment{Name: "url", Value: components.Value{Form: components.List}}
	for _, url := range r.urls {
		urls.Value.Items = append(urls.Value.Items, components.Value{Text: url})
	}
	var q query.Query
	from := q.Add(readerKind, r.name, append(slices.Clone(r.settings), urls, components.Set("reject_threshold", "never"))...)
	to := q.Add(sink.Kind, "output")
	q.Connect(from, "out", to, "in")
	q.Connect(from, "error", to, "error")
	if err := q.Run(ctx, opts); err != nil && !errors.Is(err, errEnough) {
		return 0, err
	}
	return meter.stats.Bytes.Load(), nil
}

// metered keeps hold of a component's counts.
type metered struct {
	components.Component
	stats *components.Stats
}

func (m *metered) Start(env *components.Env) (components.Operator, error) {
	m.stats = env.Stats
	return m.Component.Start(env)
}

// misfit is a record that the reader rejected.
type misfit struct {
	place          batch.Place
	field, message string
}

func errorDemand() components.Demand {
	return components.Demand{Need: batch.NeedAll(components.ErrorFormat(), batch.Value)}
}

// misfitAt copies a row of an error port.
func misfitAt(b *batch.Batch, row int32) misfit {
	column := func(name string) *batch.Column { return b.Fields[b.Type.FieldIndex(name)] }
	text := func(name string) string { return strings.Clone(column(name).Strs[row]) }
	return misfit{batch.Place{File: text("file"), Record: column("record_number").Ints[row], Offset: column("offset").Ints[row]}, text("field"), text("message")}
}

func (m misfit) Error() string {
	where := m.place.String()
	if m.place.File == "" {
		where = "record " + strconv.FormatInt(m.place.Record, 10)
	}
	if m.field != "" {
		where += ": field " + m.field
	}
	return fmt.Sprintf("%s: %s", where, m.message)
}
