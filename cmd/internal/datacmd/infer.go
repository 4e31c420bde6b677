package datacmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/file"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/infer"
	"github.com/weir/weir/mfs"
)

func (e engine) inferCommand() *cli.Command {
	return &cli.Command{
		Name: "infer", ArgsUsage: "FILE", Usage: "Propose the DML for a delimited, JSON Lines or Parquet file", Action: e.infer,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "separator", Usage: "the `CHARACTER` between columns; \\t is a tab"},
			option("header", "the file has a line of names; -header=false says that it has none"),
			&cli.StringFlag{Name: "dates", Usage: "the `ORDER` in dates such as 01/02/2024: dmy, mdy or ymd"},
			&cli.StringFlag{Name: "decimal-point", Usage: "the `MARK` before decimal places: . or ,"},
			&cli.StringFlag{Name: "charset", Usage: "the `NAME` of the file's character set", DefaultText: "utf8"},
			&cli.StringFlag{Name: "skip_header", Usage: "pass over the first `N` lines"},
			&cli.StringFlag{Name: "skip_trailer", Usage: "pass over the last `N` lines"},
		},
	}
}

func inferOptions(c *cli.Context) (opts infer.Options, err error) {
	if c.IsSet("header") {
		opts.Header = new(c.Bool("header"))
	}
	if c.IsSet("separator") {
		separator := []rune(strings.ReplaceAll(c.String("separator"), `\t`, "\t"))
		if len(separator) != 1 || strings.ContainsRune("\"\r\n\uFFFD", separator[0]) {
			return opts, usageError("-separator must be one character, and not a quote or a line end")
		}
		opts.Separator = separator[0]
	}
	for flag, choices := range map[string][]infer.Convention{"dates": {infer.DayFirst, infer.MonthFirst, infer.YearFirst}, "decimal-point": {infer.Point, infer.Comma}} {
		if given := infer.Convention(c.String(flag)); slices.Contains(choices, given) {
			opts.Conventions = append(opts.Conventions, given)
		} else if c.IsSet(flag) {
			return opts, usageError("-%s must be one of %q", flag, choices)
		}
	}
	return opts, nil
}

// inference is one run of weir infer.
type inference struct {
	reading
	ctx  context.Context
	opts infer.Options
	// skip is the number of lines that the user says to pass over.
	skip int
}

func (e engine) infer(c *cli.Context) error {
	if c.NArg() != 1 {
		return usage(c)
	}
	n := inference{reading: reading{engine: e, name: c.Command.Name, urls: c.Args().Slice()}, ctx: c.Context}
	var err error
	if n.opts, err = inferOptions(c); err != nil {
		return err
	}
	if n.skip, err = strconv.Atoi(c.String("skip_header")); c.IsSet("skip_header") && (err != nil || n.skip < 0) {
		return usageError("-skip_header must be a number of lines")
	}
	if describesItself(n.urls[0]) {
		return n.printOwnFormat(c.App.Writer)
	} else if file.IsJSONLines(n.urls[0]) {
		return n.proposeForJSON(c)
	}
	for _, name := range []string{"charset", "skip_trailer"} {
		if c.IsSet(name) {
			n.settings = append(n.settings, components.Set(name, c.String(name)))
		}
	}
	if n.urls[0] == mfs.Standard {
		// The data is read several times.
		copied, err := copyOfInput()
		if err != nil {
			return err
		}
		defer os.Remove(copied)
		n.urls = []string{copied}
	}
	layout, err := n.sniff(c.Args().First(), c.String("charset"))
	if err != nil {
		return err
	}
	return n.propose(c, layout)
}

func copyOfInput() (string, error) {
	f, err := os.CreateTemp("", "weir-stdin-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(f, os.Stdin)
	if err = errors.Join(err, f.Close()); err != nil {
		return "", errors.Join(err, os.Remove(f.Name()))
	}
	return f.Name(), nil
}

func (n inference) printOwnFormat(out io.Writer) error {
	var format *dml.Type
	_, err := n.into(n.ctx, func(b *components.Binding) components.Component {
		format = b.In().Type
		return &visitor{visit: func(*batch.Batch) error { return errEnough }}
	})
	if err == nil {
		_, err = io.WriteString(out, dml.Print(format))
	}
	return err
}

// with returns the reading with a format and more settings.
func (r reading) with(format string, settings ...components.Assignment) reading {
	inline := components.Value{Form: components.Code, Source: &diag.Source{Name: "the proposed format", Text: format}}
	r.settings = slices.Concat(r.settings, settings, []components.Assignment{{Name: "format", Value: inline}})
	return r
}

// sniff finds the layout from the first bytes, which the reader gives unpacked.
func (n inference) sniff(name, charsetName string) (infer.Layout, error) {
	const sampleSize = 128 << 10
	var sample []byte
	bytewise := reading{engine: n.engine, name: n.name, urls: n.urls}.with("record void(1) byte; end", components.Set("dialect", "plain"))
	_, err := bytewise.visit(n.ctx, func(b *batch.Batch) error {
		for _, row := range b.Sel {
			if sample = append(sample, b.Fields[0].Strs[row]...); len(sample) == sampleSize {
				return errEnough
			}
		}
		return nil
	})
	if err != nil {
		return infer.Layout{}, err
	}
	set, found := charset.Find(charsetName)
	if charsetName == "" {
		set = charset.UTF8
	} else if !found {
		return infer.Layout{}, &diag.Diagnostic{Message: "unknown character set " + charsetName, Hint: diag.Suggest(charsetName, charset.Names())}
	}
	whole := len(sample) < sampleSize
	decoded, bad := set.Decode(nil, string(sample))
	text := string(decoded)
	switch {
	case bad >= 0 && (whole || bad < len(sample)-utf8.UTFMax):
		return infer.Layout{}, fmt.Errorf("%s: the byte %02X at offset %d is not %s text; give the character set with -charset, such as windows-1252, utf-16le or ebcdic",
			name, sample[bad], bad, set.Name())
	case strings.Contains(text, "\x00"):
		return infer.Layout{}, fmt.Errorf("%s holds zero bytes, so it is binary data or UTF-16; for the second, give -charset utf-16le", name)
	}
	for range min(n.skip, len(text)) {
		_, text, _ = strings.Cut(text, "\n")
	}
	layout, err := infer.Sniff(text, whole, n.opts)
	if err != nil {
		return layout, fmt.Errorf("%s: %w", name, err)
	}
	layout.Skip += n.skip
	return layout, nil
}

// dialects lists the settings to try, the likeliest first.
func (n inference) dialects(layout infer.Layout) [][]components.Assignment {
	var start []components.Assignment
	if layout.ByName {
		start = append(start, components.Set("header", "true"))
	}
	if layout.Skip > 0 {
		start = append(start, components.Set("skip_header", strconv.Itoa(layout.Skip)))
	}
	plain := slices.Concat(start, []components.Assignment{components.Set("dialect", "plain")})
	csv := slices.Concat(start, []components.Assignment{components.Set("dialect", "csv")})
	escaped := slices.Concat(csv, []components.Assignment{components.Set("escape", `\`)})
	if layout.Quoted || strings.Contains(strings.ToLower(path.Base(n.urls[0])), ".csv") {
		return [][]components.Assignment{csv, escaped, plain}
	}
	return [][]components.Assignment{plain, csv, escaped}
}

// survey reads the file in each dialect until one has no trouble, and returns the one that had least.
func (n inference) survey(layout infer.Layout) (best *infer.Survey, dialect []components.Assignment, err error) {
	var least int64
	var firstErr error
	for _, settings := range n.dialects(layout) {
		s := infer.NewSurvey(layout)
		v, err := n.with(layout.TextFormat(), settings...).visit(n.ctx, func(b *batch.Batch) error { s.Add(b); return nil })
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		trouble := 2 * v.misfits
		if settings[len(settings)-1].Value.Text == "plain" {
			// A value that is misread in silence is worse than a reject.
			trouble += 3 * s.Doubtful
		}
		if best == nil || trouble < least {
			best, dialect, least = s, settings, trouble
		}
		if least == 0 {
			break
		}
	}
	if best == nil {
		return nil, nil, firstErr
	}
	return best, dialect, nil
}

func (n inference) propose(c *cli.Context, layout infer.Layout) error {
	survey, dialect, err := n.survey(layout)
	if err != nil {
		return err
	}
	proposal := survey.Propose(n.opts)
	check, err := n.with(proposal.DML, dialect...).visit(n.ctx, nil)
	if err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "// Proposed by weir infer. Records read: %d\n// Settings for input_file:", survey.Records)
	for _, s := range slices.Concat(dialect, n.settings) {
		value := s.Value.Text
		if s.Name == "charset" || s.Name == "escape" {
			value = strconv.Quote(value)
		}
		fmt.Fprintf(&text, " %s: %s;", s.Name, value)
	}
	for _, note := range layout.Notes {
		text.WriteString("\n// " + note)
	}
	if _, err := fmt.Fprintf(c.App.Writer, "%s\n%s", &text, proposal.DML); err != nil {
		return err
	}
	for _, open := range proposal.Open {
		fmt.Fprintln(c.App.ErrWriter, "weir:", open)
	}
	return check.fault(c.Args().First())
}
