package ui

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/components"
	"github.com/weir/weir/graph/exec"
	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs/vfs"
)

// runs returns the kept runs of the sandbox's graphs, newest first.
func (s *Server) runs() ([]*run.Report, error) {
	reports, err := run.History(vfs.OS, journal.WorkDir(os.Getenv))
	return slices.DeleteFunc(reports, func(r *run.Report) bool {
		_, inside := within(s.folder.dir, r.Graph)
		return !inside
	}), err
}

type runView struct {
	ID        string     `json:"id"`
	Job       string     `json:"job"`
	Graph     string     `json:"graph"`
	Status    run.Status `json:"status"`
	Error     string     `json:"error"`
	Started   time.Time  `json:"started"`
	Seconds   float64    `json:"seconds"`
	ResumedAt int        `json:"resumedAt"`
	exec.Snapshot
}

func runID(r *run.Report) string {
	return filepath.Base(filepath.Dir(r.Dir)) + "-" + filepath.Base(r.Dir)
}

func (s *Server) describeRun(c *call, r *run.Report) *runView {
	local, _ := within(s.folder.dir, r.Graph)
	for _, component := range r.Components {
		for i, note := range component.Notes {
			component.Notes[i] = c.view.hide(note)
		}
	}
	status := r.Status
	if strings.HasPrefix(r.Error, "stopped: ") {
		status = "stopped"
	}
	return &runView{runID(r), r.Job, local, status, c.view.hideOutput(r.Error), r.Started, r.Seconds, r.ResumedAt, r.Snapshot}
}

func (s *Server) listRuns(c *call) (any, error) {
	const most = 500
	reports, err := s.runs()
	views := []*runView{}
	for _, r := range reports[:min(most, len(reports))] {
		views = append(views, s.describeRun(c, r))
	}
	return views, err
}

func (s *Server) findRun(id string) (*run.Report, error) {
	reports, err := s.runs()
	if at := slices.IndexFunc(reports, func(r *run.Report) bool { return runID(r) == id }); at >= 0 {
		return reports[at], nil
	}
	return nil, errors.Join(err, errors.New("that run is not in the history"))
}

func (s *Server) readLog(c *call) (any, error) {
	report, err := s.findRun(c.Run)
	if err != nil {
		return nil, err
	}
	var log strings.Builder
	for line := range strings.Lines(tail(filepath.Join(report.Dir, run.LogFile))) {
		// An error's first line follows the time, where hideOutput would not know it.
		if first, _, _ := strings.Cut(report.Error, "\n"); first != "" && strings.Contains(line, first) {
			log.WriteString(line[:strings.Index(line, first)] + c.view.hideOutput(report.Error))
			break
		}
		log.WriteString(c.view.hide(line))
	}
	return log.String(), nil
}

// readRejects reads the rejects that no flow took, from the run in which the component's phase ran.
func (s *Server) readRejects(c *call) (any, error) {
	report, err := s.findRun(c.Run)
	if err != nil {
		return nil, err
	}
	for _, dir := range append([]string{report.Dir}, report.EarlierDirs...) {
		t, err := readLines(filepath.Join(dir, url.PathEscape(c.Component+components.SavedRejectsSuffix)), c.Start, "message")
		if vfs.Missing(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, row := range t.Rows {
			for i := range row {
				row[i].Text = c.view.hide(row[i].Text)
			}
		}
		return t, nil
	}
	return nil, fmt.Errorf("that run saved no rejects of %s", c.Component)
}
