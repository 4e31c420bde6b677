package datacmd

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

func (e engine) countCommand() *cli.Command {
	return &cli.Command{
		Name: "m_wc", ArgsUsage: "[FORMAT] URL...", Usage: "Count records and bytes", Action: e.count,
		Flags: e.withReaderFlags(
			option("check", "also check every field against its type"),
			option("no-commas", "accepted for Ab Initio-style scripts: counts never have commas"),
		),
	}
}

func (e engine) count(c *cli.Context) error {
	r, err := e.parseReading(c)
	if err != nil {
		return err
	}
	if len(r.urls) == 0 {
		return usage(c)
	}
	if _, given := r.setting("format"); given && !c.Bool("check") && !c.IsSet("validate") {
		r.settings = append(r.settings, components.Set("validate", "on_use"))
	}
	files, err := journal.Expand(vfs.OS, r.urls)
	if err != nil {
		return err
	}
	var allRecords, allBytes int64
	var misfits error
	for _, file := range files {
		n := &counter{}
		r.urls = []string{file.URL}
		bytes, err := r.into(c.Context, func(*components.Binding) components.Component { return n })
		if err != nil {
			return errors.Join(misfits, err)
		}
		records := n.sound.Load() + n.misfits
		allRecords, allBytes = allRecords+records, allBytes+bytes
		if _, err := fmt.Fprintln(c.App.Writer, records, bytes, file.URL); err != nil {
			return err
		}
		if n.misfits > 0 {
			misfits = errors.Join(misfits, fmt.Errorf("%d of the %d records in %s do not fit the format. The first is\n  %w", n.misfits, records, displayName(file), n.first))
		}
	}
	if len(files) > 1 {
		_, err = fmt.Fprintln(c.App.Writer, allRecords, allBytes, "total")
	}
	return errors.Join(misfits, err)
}

func displayName(file mfs.Location) string {
	if file.Path == mfs.Standard {
		return "standard input"
	}
	return file.URL
}

// counter asks for no field, so the reader converts none.
type counter struct {
	components.Streaming
	sound atomic.Int64
	// Errors come in input order, from one worker at a time.
	misfits int64
	first   misfit
}

func (n *counter) Plan(components.Demands) components.Plan {
	return components.Plan{Inputs: components.Demands{"error": errorDemand()}}
}

func (n *counter) Start(*components.Env) (components.Operator, error) { return n, nil }

func (n *counter) Push(_ *components.Worker, port string, b *batch.Batch) error {
	if port == "in" {
		n.sound.Add(int64(len(b.Sel)))
		return nil
	}
	if n.misfits == 0 {
		n.first = misfitAt(b, b.Sel[0])
	}
	n.misfits += int64(len(b.Sel))
	return nil
}
