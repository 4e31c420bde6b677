package datacmd

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/cmd/internal/sizeflags"
	"github.com/weir/weir/graph/run"
)

// sized returns the action with --workers and --memory applied to its engine. An interrupt ends it in good order, so that scratch files are removed.
func (e engine) sized(action func(engine, *cli.Context) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		workers, memory, err := sizeflags.Read(c)
		if err != nil {
			return err
		}
		sized := e
		sized.tune = func(opts *run.Options) (func(), error) {
			stop, err := e.tune(opts)
			opts.Workers = cmp.Or(opts.Workers, run.WorkersWithin(memory, cmp.Or(workers, runtime.GOMAXPROCS(0))))
			opts.Memory = cmp.Or(opts.Memory, memory, run.DefaultMemory())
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
