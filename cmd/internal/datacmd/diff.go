package datacmd

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/cmd/internal/sizeflags"
	"github.com/weir/weir/components"
	"github.com/weir/weir/components/diff"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/query"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs"
)

func (e engine) diffCommand() *cli.Command {
	flags := e.withReaderFlags(sizeflags.With(
		&cli.StringFlag{Name: "key", Usage: "the fields that identify a record, as a `KEY` such as '{id}'"},
		&cli.StringFlag{Name: "key-b", Usage: "B's `KEY`, where its fields have other names"},
		&cli.StringFlag{Name: "format-b", Usage: "B's format, as a `FILE`, where it differs"},
		&cli.StringSliceFlag{Name: "ignore", Usage: "leave out these `FIELDS`, separated by commas"},
		&cli.StringSliceFlag{Name: "tolerance", Usage: "let numbers differ by `[FIELD=]AMOUNT[%]`"},
		&cli.IntFlag{Name: "limit", Value: 20, Usage: "list at most `N` records, those with the lowest keys"},
		option("json", "print the report as JSON"),
	)...)
	for _, name := range readerFlagNames(flags) {
		for _, side := range diff.Ports {
			if name == "header" {
				flags = append(flags, &cli.BoolFlag{Name: name + "-" + side, Hidden: true})
			} else {
				flags = append(flags, &cli.StringFlag{Name: name + "-" + side, Hidden: true})
			}
		}
	}
	return &cli.Command{
		Name: "diff", ArgsUsage: "[FORMAT] A B --key KEY", Usage: "Compare two files by key, field by field", Flags: flags, Action: e.sized(engine.diff),
		Description: "A reading option applies to both files. With -a or -b after its name, as in --charset-a, it applies to one.",
	}
}

func (e engine) diff(c *cli.Context) error {
	readers, err := diffReaders(c)
	if err != nil {
		return err
	}
	keys, err := diffKeys(c)
	if err != nil {
		return err
	}
	options, err := diffOptions(c)
	if err != nil {
		return err
	}
	urls := c.Args().Slice()[c.NArg()-2:]
	// Matching repeated keys takes sorts, so it waits until one is found, unless an input can be read only once.
	steps, general := []diff.Step{diff.Unique}, []diff.Step{diff.Identical, diff.InOrder}
	if slices.ContainsFunc(urls, isStream) {
		steps = general
	}
	comparison, err := e.compare(c, readers, keys, options, steps)
	repeated := errors.Is(err, diff.ErrRepeatedKey)
	if repeated {
		comparison, err = e.compare(c, readers, keys, options, general)
	}
	if err != nil {
		return noVerdict(err)
	}
	report := comparison.Report(urls[0], urls[1])
	if steps[0] == diff.Unique {
		report.RepeatedKeys = &repeated
	}
	if c.Bool("json") {
		err = writeJSON(c.App.Writer, report)
	} else {
		err = report.WriteText(c.App.Writer)
	}
	if err == nil && !report.Equal {
		return cli.Exit("", 1)
	}
	return noVerdict(err)
}

// noVerdict keeps status 1 for files that differ, so that a script cannot take a failure for an answer.
func noVerdict(err error) error {
	if _, inCode := errors.AsType[diag.List](err); inCode || run.ExitStatus(err) != 1 {
		return err
	}
	return cli.Exit(err, 2)
}

// isStream reports whether a URL can be read only once.
func isStream(url string) bool {
	info, err := os.Stat(url)
	return url == mfs.Standard || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// diffReaders returns the settings of each side's reader.
func diffReaders(c *cli.Context) (readers [2][]components.Assignment, err error) {
	urls := c.Args().Slice()
	var format []components.Assignment
	if c.IsSet("string") {
		format = []components.Assignment{{Name: "format", Value: code(c, "string")}}
	} else if len(urls) == 3 {
		format, urls = []components.Assignment{components.Set("format", urls[0])}, urls[1:]
	}
	if len(urls) != 2 || !c.IsSet("key") {
		return readers, usage(c)
	}
	if urls[0] == mfs.Standard && urls[1] == mfs.Standard {
		return readers, usageError("only one of the files can be standard input")
	}
	neededByB := !describesItself(urls[1]) && !c.IsSet("format-b")
	for side, url := range urls {
		settings := []components.Assignment{{Name: "url", Value: components.Value{Text: url}}}
		switch {
		case side == 1 && c.IsSet("format-b"):
			settings = append(settings, components.Set("format", c.String("format-b")))
		case !describesItself(url) && format == nil:
			return readers, usageError("%s needs a format: weir diff FORMAT A B --key KEY", url)
		case !describesItself(url), describesItself(urls[0]) && !neededByB:
			settings = append(settings, format...)
		}
		for _, name := range readerFlagNames(c.Command.Flags) {
			if own := name + "-" + diff.Ports[side]; c.IsSet(own) {
				settings = append(settings, components.Set(name, c.String(own)))
			} else if c.IsSet(name) && !describesItself(url) {
				settings = append(settings, components.Set(name, c.String(name)))
			}
		}
		readers[side] = settings
	}
	return readers, nil
}

// parseKey reads the key in an option. Its braces may be left out.
func parseKey(flag, text string) (components.Value, error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		text = "{" + strings.ReplaceAll(text, ",", ";") + "}"
	}
	k, err := syntax.ParseKey(&diag.Source{Name: "--" + flag, Text: text})
	return components.Value{Form: components.KeyList, Key: k}, nothingRan(err)
}

func diffKeys(c *cli.Context) ([]components.Assignment, error) {
	a, err := parseKey("key", c.String("key"))
	b := a
	if err == nil && c.IsSet("key-b") {
		b, err = parseKey("key-b", c.String("key-b"))
	}
	return []components.Assignment{{Name: "key", Value: a}, {Name: "key_b", Value: b}}, err
}

func diffOptions(c *cli.Context) (diff.Options, error) {
	options := diff.Options{Limit: c.Int("limit")}
	if options.Limit < 0 {
		return options, usageError("--limit must be at least 0")
	}
	for _, list := range c.StringSlice("ignore") {
		options.Ignore = append(options.Ignore, strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune("{},; ", r) })...)
	}
	for _, text := range c.StringSlice("tolerance") {
		t, err := diff.ParseTolerance(text)
		if err != nil {
			return options, usageError("%v", err)
		}
		options.Tolerances = append(options.Tolerances, t)
	}
	return options, nil
}

// compare runs the graph of two readers and some steps.
func (e engine) compare(c *cli.Context, readers [2][]components.Assignment, keys []components.Assignment, options diff.Options, steps []diff.Step) (*diff.Comparison, error) {
	opts := run.Options{Params: parameters(), Catalog: slices.Clone(e.catalog)}
	stop, err := e.tune(&opts)
	if err != nil {
		return nil, err
	}
	defer stop()
	var q query.Query
	comparison := &diff.Comparison{Options: options}
	from, ports := []*graph.Component{q.Add(readerKind, "A", readers[0]...), q.Add(readerKind, "B", readers[1]...)}, []string{"out", "out"}
	for _, step := range steps {
		opts.Catalog = append(opts.Catalog, comparison.Descriptor(step))
		to := q.Add(string(step), string(step), keys...)
		for side, port := range diff.Ports {
			q.Connect(from[side], ports[side], to, port)
		}
		from, ports = []*graph.Component{to, to}, diff.Ports
	}
	return comparison, q.Run(c.Context, opts)
}
