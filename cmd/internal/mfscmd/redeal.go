package mfscmd

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components/catalog"
	"github.com/weir/weir/components/dataset"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

// redealGraph gets the user's words as parameters, so that they stay text.
const redealGraph = `
input_file from { url: "$FROM"; %[1]s }
%[2]s
output_file to { url: "$TO"; %[3]s }
from -> deal -> to;
`

// redeal copies records to a file of another depth, by running a graph.
func redeal(c *cli.Context, fsys vfs.FS, from, to mfs.Location) error {
	given := map[string]string{"FROM": from.Path, "TO": to.Path}
	if !to.Multi {
		given["TO"] = "file:" + to.Path
	}
	reading, deal, writing := "", "partition_by_round_robin deal {}", ""
	if c.IsSet("format") {
		reading, given["FORMAT"] = `format: "$FORMAT";`, c.String("format")
	}
	header := "header: " + strconv.FormatBool(c.Bool("header")) + ";"
	if dataset.Is(from.Path) {
		// The writer deals a data set's records by the key that it remembers.
		deal = "replicate deal {}"
	} else if c.IsSet("header") {
		reading += header
	}
	if c.IsSet("header") && !dataset.Is(to.Path) {
		writing = header
	}
	if c.IsSet("key") {
		deal, given["KEY"] = "partition_by_key deal { key: $KEY; }", "{"+strings.Trim(c.String("key"), "{} ")+"}"
	}
	workDir := journal.WorkDir(os.Getenv)
	recovery, err := journal.CommandFile(fsys, workDir, []string{c.Command.Name, from.Path, to.Path, "records"})
	if err != nil {
		return err
	}
	// A copy that was cut short is done again, since its source may have changed.
	if earlier, err := journal.Reopen(fsys, recovery, workDir); err == nil {
		if err := earlier.Finish(); err != nil {
			return err
		}
	}
	_, err = run.Job(c.Context, run.Options{
		Path: c.Command.Name, Text: fmt.Sprintf(redealGraph, reading, deal, writing), Params: graph.Options{Given: given},
		Catalog: catalog.All(), FS: fsys, RecoveryFile: recovery, Messages: c.App.ErrWriter,
	})
	if run.ExitStatus(err) == 2 {
		return cli.Exit(err, 2)
	}
	return err
}
