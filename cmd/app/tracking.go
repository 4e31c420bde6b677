package app

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components/dataset"
	"github.com/weir/weir/graph/plan"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs/vfs"
)

const (
	statusInterval = 250 * time.Millisecond
	shownRecords   = 10
)

func trackingFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "status", Usage: "keep the report in `FILE` up to date while the job runs"},
		&cli.StringSliceFlag{Name: "watch", Usage: "print the first records on a `FLOW`: COMPONENT.PORT, COMPONENT or 'FROM -> TO'"},
		&cli.StringFlag{Name: "watch-dir", Usage: "also save the watched records in `DIR`"},
		&cli.StringFlag{Name: "watch-limit", Usage: "save `N` records of each watched flow, or all", Value: "1000"},
	}
}

// setWatchers reads the options for watchers, and makes their folder.
func setWatchers(c *cli.Context, opts *plan.Options) error {
	opts.Watch = c.StringSlice("watch")
	opts.Watching = dataset.Watching{Show: messages{}, Shown: shownRecords, Dir: c.String("watch-dir"), Saved: math.MaxInt64}
	if limit := c.String("watch-limit"); limit != "all" {
		var err error
		if opts.Watching.Saved, err = strconv.ParseInt(limit, 10, 64); err != nil || opts.Watching.Saved < 1 {
			return fmt.Errorf("--watch-limit must be a number from 1, or all, not %q", limit)
		}
	}
	switch {
	case c.IsSet("watch-limit") && opts.Watching.Dir == "":
		return errors.New("--watch-limit needs --watch-dir")
	case opts.Watching.Dir == "":
		return nil
	case len(opts.Watch) == 0:
		return errors.New("--watch-dir needs --watch, to say which flows to save")
	}
	if c.Bool("quiet") {
		opts.Watching.Shown = 0
	}
	return os.MkdirAll(opts.Watching.Dir, 0o777)
}

// tracking tells of a job while it runs, in the ways that were asked for.
type tracking struct {
	statusFile string
	monitor    monitor
	showLine   bool

	quit    chan struct{}
	tickers sync.WaitGroup
	warn    sync.Once
}

func newTracking(c *cli.Context) (*tracking, error) {
	t := &tracking{statusFile: c.String("status"), showLine: !c.Bool("quiet") && onTerminal(), quit: make(chan struct{})}
	t.monitor = parseMonitor(os.Getenv("AB_REPORT"), os.Stderr)
	if t.statusFile == "" {
		return t, nil
	}
	if info, err := os.Stat(t.statusFile); t.statusFile == "-" || err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("--status replaces its file many times, so %s must be a plain file", t.statusFile)
	}
	if err := os.WriteFile(t.draft(), nil, 0o666); err != nil {
		return nil, fmt.Errorf("--status: cannot write %s: %w", t.statusFile, cmp.Or(errors.Unwrap(err), err))
	}
	return t, os.Remove(t.draft())
}

// follow is run.Options.Started.
func (t *tracking) follow(current func() *run.Report) {
	if t.statusFile != "" {
		t.writeStatus(current())
		t.every(statusInterval, func() { t.writeStatus(current()) })
	}
	if t.monitor.interval > 0 {
		t.every(t.monitor.interval, func() { t.warnOf(t.monitor.print(current())) })
	}
	if t.showLine {
		t.every(progressInterval, func() { showProgress(current()) })
	}
}

func (t *tracking) every(interval time.Duration, step func()) {
	t.tickers.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-t.quit:
				return
			case <-ticker.C:
				step()
			}
		}
	})
}

// finish gives the last word. The result is nil if nothing ran.
func (t *tracking) finish(result *run.Report) {
	close(t.quit)
	if t.tickers.Wait(); t.showLine {
		fmt.Fprint(os.Stderr, eraseLine)
	}
	if result == nil {
		return
	}
	if t.statusFile != "" {
		t.writeStatus(result)
	}
	t.warnOf(t.monitor.finish(result))
}

func (t *tracking) draft() string { return vfs.Hidden(t.statusFile, strconv.Itoa(os.Getpid())) }

func (t *tracking) writeStatus(r *run.Report) {
	text, err := json.MarshalIndent(r, "", "  ")
	if err == nil {
		err = os.WriteFile(t.draft(), append(text, '\n'), 0o666)
	}
	if err == nil {
		err = os.Rename(t.draft(), t.statusFile)
	}
	if err != nil {
		_ = os.Remove(t.draft()) // it may never have been made
	}
	t.warnOf(err)
}

// warnOf tells of the first failure to report. None is a reason to stop the job.
func (t *tracking) warnOf(err error) {
	if err != nil {
		t.warn.Do(func() { fmt.Fprintf(messages{}, "weir: tracking was not written: %v\n", err) })
	}
}
