// Package dbcmd holds m_db, which tests a database and prints the formats of its tables.
package dbcmd

import (
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components/table"
	"github.com/weir/weir/dml"
)

const arguments = "test DB | gendml DB -table NAME | gendml DB -select QUERY"

// Command returns m_db.
func Command() *cli.Command {
	return &cli.Command{
		Name: "m_db", ArgsUsage: arguments, Usage: "Test a database, or print the DML for a table or a query",
		Description: "DB is sqlite:PATH, postgres://..., mysql://... or a .dbc file.",
		Category:    "Databases", SkipFlagParsing: true, Action: run,
	}
}

func run(c *cli.Context) error {
	options := flag.NewFlagSet("m_db", flag.ContinueOnError)
	options.SetOutput(io.Discard)
	name, query := options.String("table", "", ""), options.String("select", "", "")
	usage := cli.Exit("usage: m_db "+arguments, 2)
	var words []string
	for rest := c.Args().Slice(); len(rest) > 0; rest = options.Args() {
		if !strings.HasPrefix(rest[0], "-") {
			words, rest = append(words, rest[0]), rest[1:]
		}
		if err := options.Parse(rest); err == flag.ErrHelp {
			cli.HelpPrinter(c.App.Writer, cli.CommandHelpTemplate, c.Command)
			return nil
		} else if err != nil || options.Arg(0) == "-" {
			return usage
		}
	}
	if len(words) != 2 || !(words[0] == "test" && options.NFlag() == 0 || words[0] == "gendml" && options.NFlag() == 1) {
		return usage
	}
	db, err := table.Find(words[1])
	if err != nil {
		return cli.Exit(err, 2)
	}
	var format *dml.Type
	switch {
	case words[0] == "test":
		if err = db.Test(c.Context); err == nil {
			_, err = fmt.Fprintf(c.App.Writer, "%s: the connection works\n", db)
		}
		return err
	case *query != "":
		format, err = db.QueryFormat(c.Context, *query)
	default:
		format, err = db.TableFormat(c.Context, *name)
	}
	if err == nil {
		_, err = fmt.Fprintln(c.App.Writer, strings.TrimSpace(dml.Print(format)))
	}
	return err
}
