package app

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/xfr/builtin"
)

func (w weir) helpCommand() *cli.Command {
	return &cli.Command{
		Name: "help", ArgsUsage: "[NAME | components | functions]", Usage: "Describe a command, component or function",
		Action: func(c *cli.Context) error {
			root, name := c.Lineage()[1], c.Args().First()
			if name == "" {
				return cli.ShowAppHelp(root)
			}
			if c.App.Command(name) != nil {
				return cli.ShowCommandHelp(root, name)
			}
			text, err := w.describe(name)
			if err == nil {
				_, err = fmt.Fprint(c.App.Writer, text)
			}
			return err
		},
	}
}

func (w weir) describe(name string) (string, error) {
	var text strings.Builder
	names := []string{"components", "functions"}
	for _, d := range w.catalog {
		if names = append(names, d.Kind); name == "components" {
			fmt.Fprintf(&text, "%-26s %s\n", d.Kind, d.Summary)
		} else if name == d.Kind || slices.Contains(d.Aliases, name) {
			text.WriteString(d.Reference())
		}
	}
	for _, f := range builtin.All() {
		if names = append(names, f.Name); name == "functions" {
			fmt.Fprintln(&text, f.Signature())
		} else if name == f.Name {
			text.WriteString(f.Describe())
		}
	}
	if text.Len() == 0 {
		return "", &diag.Diagnostic{Message: "there is no command, component or function named " + name, Hint: diag.Suggest(name, names)}
	}
	return text.String(), nil
}
