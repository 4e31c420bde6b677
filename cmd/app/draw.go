package app

import (
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/graph/draw"
)

func (w weir) drawCommand() *cli.Command {
	return &cli.Command{
		Name: "draw", ArgsUsage: "GRAPH [NAME=VALUE...]", Usage: "Print a picture of a graph, as SVG or DOT", Category: "Graphs", Action: w.draw,
		Flags: []cli.Flag{&cli.StringFlag{Name: "format", Value: "svg", Usage: "print `svg` or dot"}},
	}
}

func (w weir) draw(c *cli.Context) error {
	files, given := splitParameters(c)
	if len(files) != 1 {
		return usage(c)
	}
	write := map[string]func(*draw.Picture) string{"svg": (*draw.Picture).SVG, "dot": (*draw.Picture).DOT}[c.String("format")]
	if write == nil {
		return cli.Exit(fmt.Sprintf("--format must be svg or dot, not %q", c.String("format")), nothingRan)
	}
	var picture *draw.Picture
	p, err := w.plan(files[0], parameters(given), true)
	if err != nil {
		// If placeholders do not help, the first error is the one that names the missing value.
		if sketch, sketchErr := w.plan(files[0], withPlaceholders(files[0], given), true); sketchErr == nil {
			p, err = sketch, nil
		}
	}
	if err == nil {
		picture, err = draw.New(p.Graph, p)
	}
	if err != nil {
		var faults diag.List
		faults.Add(diag.Pos{}, err)
		return faults
	}
	_, err = io.WriteString(c.App.Writer, write(picture))
	return err
}
