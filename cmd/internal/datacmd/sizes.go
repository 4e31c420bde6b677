package datacmd

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components"
	"github.com/weir/weir/graph/run"
)

// sizeFlags are those of the commands that hold records, and so may spill.
func sizeFlags() []cli.Flag {
	return []cli.Flag{
		&cli.IntFlag{Name: "workers", Usage: "use `N` cores", DefaultText: "all"},
		&cli.StringFlag{Name: "memory", Usage: "the budget, as a `SIZE` such as 256MB", DefaultText: "half of the machine's or container's"},
	}
}

// sized returns the action with sizeFlags applied to its engine. An interrupt ends it in good order, so that scratch files are removed.
func (e engine) sized(action func(engine, *cli.Context) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		const mostWorkers, leastMemory = 1024, 1 << 20
		workers := c.Int("workers")
		if c.IsSet("workers") && (workers < 1 || workers > mostWorkers) {
			return usageError("--workers must be from 1 to %d", mostWorkers)
		}
		memory, _ := components.ParseSize(c.String("memory"))
		if c.IsSet("memory") && memory < leastMemory {
			return usageError("--memory must be a size of at least 1MB, such as 256MB, not %q", c.String("memory"))
		}
		sized := e
		sized.tune = func(opts *run.Options) (func(), error) {
			stop, err := e.tune(opts)
			opts.Workers, opts.Memory = cmp.Or(workers, opts.Workers), cmp.Or(memory, opts.Memory, run.DefaultMemory())
			return stop, err
		}
		var stop func()
		c.Context, stop = signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(c.Context, stop) // a second interrupt ends it at once
		return action(sized, c)
	}
}

func writeJSON(out io.Writer, v any) error {
	e := json.NewEncoder(out)
	e.SetEscapeHTML(false)
	e.SetIndent("", "  ")
	return e.Encode(v)
}
