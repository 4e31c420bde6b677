// Package sizeflags holds --workers and --memory, for the commands that hold records and so may spill.
package sizeflags

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components"
)

const (
	mostWorkers = 1024
	leastMemory = 1 << 20
	usageStatus = 2
)

// With returns the two options, followed by a command's own.
func With(own ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		&cli.IntFlag{Name: "workers", Usage: "use `N` cores", DefaultText: "all"},
		&cli.StringFlag{Name: "memory", Usage: "the whole budget, as a `SIZE` such as 256MB", DefaultText: "half of the machine's or container's"},
	}, own...)
}

// Read returns their values, with 0 for one that is not given.
func Read(c *cli.Context) (workers int, memory int64, err error) {
	if workers = c.Int("workers"); c.IsSet("workers") && (workers < 1 || workers > mostWorkers) {
		return 0, 0, cli.Exit(fmt.Sprintf("--workers must be from 1 to %d", mostWorkers), usageStatus)
	}
	if c.IsSet("memory") {
		if memory, err = components.ParseSize(c.String("memory")); err != nil || memory < leastMemory {
			return 0, 0, cli.Exit(fmt.Sprintf("--memory must be a size of at least 1MB, such as 256MB, not %q", c.String("memory")), usageStatus)
		}
	}
	return workers, memory, nil
}
