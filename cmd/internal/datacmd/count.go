package datacmd

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components"
	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/mfs/remote"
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
	stores := remote.Over(c.Context, vfs.OS, os.Getenv)
	files, err := journal.Expand(stores, r.urls)
	stores.Disconnect()
	if err != nil {
		return err
	}
	var allRecords, allBytes int64
	var misfits error
	for _, file := range files {
		r.urls = []string{file.URL}
		v, err := r.visit(c.Context, nil)
		if err != nil {
			return errors.Join(misfits, err)
		}
		allRecords, allBytes, misfits = allRecords+v.records(), allBytes+v.bytes, errors.Join(misfits, v.fault(file.URL))
		if _, err := fmt.Fprintln(c.App.Writer, v.records(), v.bytes, file.URL); err != nil {
			return err
		}
	}
	if len(files) > 1 {
		_, err = fmt.Fprintln(c.App.Writer, allRecords, allBytes, "total")
	}
	return errors.Join(misfits, err)
}
