package app

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/cmd/internal/ui"
	"github.com/weir/weir/graph"
)

func (w weir) uiCommand() *cli.Command {
	return &cli.Command{
		Name: "ui", ArgsUsage: "[SANDBOX]", Usage: "See, edit and run a sandbox's graphs in a browser", Category: "Graphs", Action: w.serve,
		Flags: []cli.Flag{&cli.IntFlag{Name: "port", Usage: "listen on port `N` of the loopback address", DefaultText: "any that is free"}},
	}
}

func (w weir) serve(c *cli.Context) error {
	if c.NArg() > 1 {
		return usage(c)
	}
	server, err := ui.Listen(ui.Options{
		Dir: cmp.Or(c.Args().First(), "."), Port: c.Int("port"), Catalog: w.catalog,
		Check: func(path string, opts graph.Options) error { return w.check(path, opts, false) },
	})
	if err == nil {
		// Jobs run in the sandbox's folder, and relative URLs must mean the same to the page.
		err = os.Chdir(server.Dir())
	}
	if err != nil {
		return cli.Exit(err, nothingRan)
	}
	ctx, stop := stopOnSignal(c.Context)
	defer stop()
	fmt.Fprintf(c.App.ErrWriter, "Serving %s until Ctrl-C. Whoever has this address can run its jobs as you:\n", server.Dir())
	fmt.Fprintln(c.App.Writer, server.URL())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve() }()
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	return errors.Join(err, server.Close())
}
