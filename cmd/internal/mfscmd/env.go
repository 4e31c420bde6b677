package mfscmd

import (
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/graph/journal"
)

var variables = []struct{ name, meaning string }{
	{"AB_JOB", "The job's name, and so its recovery file's. The default is the graph's name."},
	{"AB_WORK_DIR", "The folder for checkpointed flows, spilled data and the history of runs."},
}

func envCommand() *cli.Command {
	return command("m_env", "", "Show the settings that Weir takes from the environment", 0, env,
		&cli.StringFlag{Name: "get", Usage: "print the value of `VAR`, or <unset>"},
		&cli.StringFlag{Name: "describe", Usage: "say what `VAR` is for"},
		&cli.BoolFlag{Name: "version", Aliases: []string{"v"}, Usage: "print Weir's version", DisableDefaultText: true},
		option("build", "print the version, compiler and platform"))
}

func valueOf(name string) string {
	if name == "AB_WORK_DIR" {
		return journal.WorkDir(os.Getenv)
	}
	if value, set := os.LookupEnv(name); set {
		return value
	}
	return "<unset>"
}

func env(c *cli.Context) error {
	return table(c, func(w io.Writer) error {
		switch {
		case c.IsSet("get"):
			fmt.Fprintln(c.App.Writer, valueOf(c.String("get")))
		case c.IsSet("describe"):
			for _, v := range variables {
				if v.name == c.String("describe") {
					fmt.Fprintf(w, "%s: %s\n", v.name, v.meaning)
					return nil
				}
			}
			return usageError("%s is not one of Weir's settings: m_env lists them", c.String("describe"))
		case c.Bool("build"):
			fmt.Fprintln(w, "weir", c.App.Version, runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
		case c.Bool("version"):
			fmt.Fprintln(w, "weir", c.App.Version)
		default:
			for _, v := range variables {
				fmt.Fprintf(w, "%s\t%s\n", v.name, valueOf(v.name))
			}
		}
		return nil
	})
}
