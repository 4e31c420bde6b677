package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/mfs/vfs"
)

// The history has a folder for each day, in UTC, and in it one for each run.
const (
	keptDays    = 30
	keptEachDay = 1000

	// ReportFile and LogFile are in every run's folder. The lock on the log marks the run as live.
	ReportFile = "report.json"
	LogFile    = "log"
)

func historyDir(workDir string) string { return filepath.Join(journal.UserDir(workDir), "runs") }

// history is one run's folder. A job runs without one, until it has something to save there.
type history struct {
	fs   vfs.FS
	dir  string
	lock io.Closer
	// failure is why there is no folder.
	failure error

	mu    sync.Mutex
	files map[string]vfs.File
}

func beginHistory(fsys vfs.FS, workDir string, report *Report) *history {
	h := &history{fs: fsys, files: map[string]vfs.File{}}
	started := report.Started.UTC()
	day := filepath.Join(historyDir(workDir), started.Format(time.DateOnly))
	dir := filepath.Join(day, fmt.Sprintf("%s-%d-%.100s", started.Format("150405.000000"), report.PID, report.Job))
	if h.failure = journal.MakeUserDir(fsys, historyDir(workDir)); h.failure != nil {
		return h
	}
	if present, _ := vfs.Exists(fsys, day); present {
		prune(fsys, day, keptEachDay-1)
	} else {
		prune(fsys, historyDir(workDir), keptDays-1)
	}
	if h.failure = fsys.MkdirAll(dir, 0o700); h.failure != nil {
		return h
	}
	if h.lock, h.failure = fsys.Lock(filepath.Join(dir, LogFile), 0o600); h.failure != nil {
		return h
	}
	h.dir, report.Dir = dir, dir
	h.logf("started %s", report.Graph)
	_ = h.save(report) // end tries again, and reports
	return h
}

// prune removes all but the newest folders, and spares those that hold a live run.
func prune(fsys vfs.FS, dir string, keep int) {
	entries, _ := fsys.ReadDir(dir)
	for _, entry := range entries[:max(0, len(entries)-keep)] {
		path := filepath.Join(dir, entry.Name())
		if inner, _ := fsys.ReadDir(path); len(inner) > 0 && inner[0].IsDir() {
			prune(fsys, path, 0)
			_ = fsys.Remove(path) // fails if a run was spared
		} else if !isLive(fsys, path) {
			_ = fsys.RemoveAll(path) // the next run tries again
		}
	}
}

func isLive(fsys vfs.FS, dir string) bool {
	lock, err := fsys.Lock(filepath.Join(dir, LogFile), 0)
	if err == nil {
		lock.Close()
	}
	return errors.Is(err, vfs.ErrLocked)
}

// append adds to a file in the run's folder.
func (h *history) append(name string, text []byte) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failure != nil {
		return fmt.Errorf("saving %s: %w", name, h.failure)
	}
	if h.files[name] == nil {
		f, err := h.fs.OpenFile(filepath.Join(h.dir, url.PathEscape(name)), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		h.files[name] = f
	}
	_, err := h.files[name].Write(text)
	return err
}

// sync makes saved rejects durable before the commit that leaves them out of the outputs.
func (h *history) sync() (err error) {
	saved := false
	for name, f := range h.files {
		if name != LogFile {
			saved, err = true, errors.Join(err, f.Sync())
		}
	}
	if !saved || err != nil {
		return err
	}
	day := filepath.Dir(h.dir)
	return errors.Join(h.fs.SyncDir(h.dir), h.fs.SyncDir(day), h.fs.SyncDir(filepath.Dir(day)))
}

func (h *history) logf(format string, args ...any) {
	// A lost line is no reason to fail a job.
	_ = h.append(LogFile, fmt.Appendf(nil, "%s %s\n", time.Now().Format(time.RFC3339), fmt.Sprintf(format, args...)))
}

// save overwrites the report in place: truncating or renaming over a file makes ext4 flush it.
func (h *history) save(report *Report) error {
	text, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	f, err := h.fs.OpenFile(filepath.Join(h.dir, ReportFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	n, err := f.Write(append(text, '\n'))
	return errors.Join(err, f.Truncate(int64(n)), f.Close())
}

// end saves the final report and closes the folder's files. It may be called again with a worse report.
func (h *history) end(report *Report, warnings io.Writer) {
	err := h.failure
	if err == nil {
		for _, flow := range report.Flows {
			h.logf("%s -> %s: %d records", flow.From, flow.To, flow.Records)
		}
		h.logf("%s", cmp.Or(report.Error, string(report.Status)))
		err = h.save(report)
	}
	for _, f := range h.files {
		err = errors.Join(err, f.Close())
	}
	clear(h.files)
	if h.lock != nil {
		h.lock.Close()
	}
	if err != nil {
		fmt.Fprintf(warnings, "warning: this run is not in the history: %v\n", err)
	}
}

// History returns the reports of the runs that are kept, newest first.
func History(fsys vfs.FS, workDir string) ([]*Report, error) {
	paths, err := vfs.Glob(fsys, filepath.Join(historyDir(workDir), "*", "*", ReportFile))
	var reports []*Report
	for _, path := range slices.Backward(paths) {
		live := isLive(fsys, filepath.Dir(path))
		report := &Report{}
		// A report may be in the middle of being written or pruned.
		if text, err := vfs.ReadFile(fsys, path); err != nil || json.Unmarshal(text, report) != nil {
			continue
		}
		if report.Status == Running && !live {
			report.Status = Killed
		}
		reports = append(reports, report)
	}
	return reports, err
}

// Tidy removes what killed runs, commands and rehearsals have left, and keeps every checkpoint.
func Tidy(fsys vfs.FS, workDir string) error {
	reports, err := History(fsys, workDir)
	seen := map[string]bool{}
	for _, report := range reports {
		if !seen[report.RecoveryFile] {
			seen[report.RecoveryFile] = true
			err = errors.Join(err, journal.Tidy(fsys, report.RecoveryFile, workDir))
		}
	}
	rehearsals, failure := vfs.Glob(fsys, filepath.Join(journal.UserDir(workDir), rehearsalPrefix+"*"))
	for _, dir := range rehearsals {
		if !isLive(fsys, dir) {
			err = errors.Join(err, fsys.RemoveAll(dir))
		}
	}
	return errors.Join(err, failure, journal.TidyCommands(fsys, workDir))
}
