package datacmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/xfr"
)

func evalCommand() *cli.Command {
	return &cli.Command{
		Name: "m_eval", ArgsUsage: "EXPRESSION", Usage: "Print the value of an expression", Action: eval,
		Flags: []cli.Flag{
			includeFlag(),
			option("no-quotes", "print a string or date as it is"),
			option("raw", "as -no-quotes, and with no newline after the value"),
			option("json", "print the value as JSON"),
			option("print-type", "print the value's type on a line before it"),
		},
	}
}

func includeFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "include", Usage: "let expressions use the types and functions in `FILE`"}
}

// included loads the files that -include names.
func included(c *cli.Context) (*xfr.Package, error) {
	src := &diag.Source{Name: "-include", Dir: "."}
	for _, path := range c.StringSlice("include") {
		src.Text += "include " + syntax.Quote(path) + ";\n"
	}
	return xfr.Load(src, xfr.Env{Include: graph.NewParams(parameters()).Include})
}

func eval(c *cli.Context) error {
	if c.NArg() == 0 {
		return usage(c)
	}
	p, err := included(c)
	if err != nil {
		return nothingRan(err)
	}
	f, err := p.CompileExpr(&diag.Source{Name: "expression", Text: strings.Join(c.Args().Slice(), " ")}, nil, nil)
	if err != nil {
		return nothingRan(err)
	}
	if f.Result.Kind == dml.Record {
		f.Needs(batch.NeedAll(f.Result, batch.Value))
	}
	value, failures, err := f.NewRunner(nil, nil).Run(1, batch.All(1))
	if err != nil {
		return err
	}
	if len(failures) > 0 {
		return errors.New(failures[0].Message)
	}
	var text []byte
	if c.Bool("print-type") {
		text = fmt.Appendln(text, f.Result)
	}
	switch {
	case c.Bool("json"):
		text = render.JSON(text, value.Column, 0)
	case c.Bool("no-quotes") || c.Bool("raw"):
		text = render.Bare(text, value.Column, 0)
	default:
		text = render.Text(text, value.Column, 0)
	}
	if !c.Bool("raw") {
		text = append(text, '\n')
	}
	_, err = c.App.Writer.Write(text)
	return err
}
