package jobcmd

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs/vfs"
)

// recentRuns is how many ended runs are listed by default. Running and stopped ones always are.
const recentRuns = 20

type listedRun struct {
	*run.Report
	// Stopped is set on a job's latest run while it waits to be resumed or rolled back.
	Stopped bool `json:"stopped"`
}

func listRuns(job string, all bool) ([]listedRun, error) {
	reports, err := run.History(vfs.OS, workDir())
	var runs []listedRun
	seen := map[string]bool{}
	for _, r := range reports {
		waiting, _ := vfs.Exists(vfs.OS, r.RecoveryFile)
		stopped := waiting && !seen[r.RecoveryFile] && r.Status != run.Running
		seen[r.RecoveryFile] = true
		if (job == "" || job == r.Job) && (all || len(runs) < recentRuns || stopped || r.Status == run.Running) {
			runs = append(runs, listedRun{r, stopped})
		}
	}
	return runs, err
}

func jobs(c *cli.Context) error {
	if c.NArg() > 1 {
		return usage(c)
	}
	job := strings.TrimSuffix(c.Args().First(), run.RecoveryEnding)
	runs, err := listRuns(job, c.Bool("all"))
	switch {
	case err != nil:
		return err
	case len(runs) == 0 && (job != "" || c.Bool("log")):
		return fmt.Errorf("the history in %s has no such run", workDir())
	case c.Bool("log"):
		log, err := vfs.ReadFile(vfs.OS, filepath.Join(runs[0].Dir, run.LogFile))
		if err == nil {
			_, err = c.App.Writer.Write(log)
		}
		return err
	case c.Bool("json"):
		for i := 0; i < len(runs) && err == nil; i++ {
			err = json.NewEncoder(c.App.Writer).Encode(runs[i])
		}
		return err
	}
	w := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "JOB\tSTATUS\tSTARTED\tSECONDS\tFOLDER\tREPORT AND LOG")
	for _, r := range runs {
		status, seconds := string(r.Status), fmt.Sprintf("%.1f", r.Seconds)
		switch r.Status {
		case run.Running:
			seconds = fmt.Sprintf("%.1f", time.Since(r.Started).Seconds())
		case run.Killed:
			seconds = "-"
		}
		if r.Stopped {
			status = "stopped (" + status + ")"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", r.Job, status, r.Started.Local().Format(time.DateTime), seconds, filepath.Dir(r.RecoveryFile), r.Dir)
	}
	return w.Flush()
}
