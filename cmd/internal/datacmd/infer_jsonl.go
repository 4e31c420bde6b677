package datacmd

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/jsonl"
)

// proposeForJSON surveys every line, and then reads the file with what it proposes.
func (n inference) proposeForJSON(c *cli.Context) error {
	var survey jsonl.Survey
	lines := n.with(jsonl.LineFormat, components.Set("dialect", "plain"))
	if _, err := lines.visit(n.ctx, func(b *batch.Batch) error {
		for _, row := range b.Sel {
			survey.Add(b.Fields[0].Strs[row])
		}
		return nil
	}); err != nil {
		return err
	}
	format, err := survey.Format()
	if err != nil {
		return fmt.Errorf("%s: %w", n.urls[0], err)
	}
	check, err := n.with(dml.Print(format)).visit(n.ctx, nil)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(c.App.Writer, "// Proposed by weir infer. Records read: %d\n%s", check.records(), dml.Print(format)); err != nil {
		return err
	}
	return check.fault(n.urls[0])
}
