package ui

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs/vfs"
)

// jobs runs commands on graphs as children of this program, in the sandbox's folder.
type jobs struct {
	dir string

	mu sync.Mutex
	// latest holds each graph's last command, by path. It is nil once closed.
	latest map[string]*job
}

// job is one child process.
type job struct {
	// dir is private, and holds the files named below and what the watchers save.
	dir     string
	command string
	started time.Time
	watched []string
	process *os.Process
	done    chan struct{}
	// status is the exit status, once done is closed.
	status int
}

const statusFile, outputFile = "status.json", "output"

func (j *job) running() bool {
	select {
	case <-j.done:
		return false
	default:
		return true
	}
}

func (js *jobs) find(path string) *job {
	js.mu.Lock()
	defer js.mu.Unlock()
	return js.latest[path]
}

// child returns a command of this program. One $AB_JOB would give every graph the same recovery file.
func (js *jobs) child(args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	cmd := exec.Command(self, args...)
	cmd.Dir = js.dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "AB_JOB=") })
	return cmd, err
}

// start starts a command on a graph. The arguments may name files in the job's folder.
func (js *jobs) start(path string, watched []string, args func(dir string) []string) (err error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	earlier := js.latest[path]
	if js.latest == nil {
		return errors.New("weir ui is stopping")
	} else if earlier != nil && earlier.running() {
		return fmt.Errorf("%s is running already", path)
	}
	j := &job{started: time.Now(), watched: watched, done: make(chan struct{})}
	if j.dir, err = os.MkdirTemp("", "weir-ui-"); err != nil {
		return err
	}
	cmd, err := js.child(args(j.dir)...)
	output, createErr := os.Create(filepath.Join(j.dir, outputFile))
	if err = cmp.Or(err, createErr); err == nil {
		defer output.Close()
		cmd.Stdout, cmd.Stderr = output, output
		err = cmd.Start()
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(j.dir))
	}
	j.command, j.process, js.latest[path] = cmd.Args[1], cmd.Process, j
	go func() {
		_ = cmd.Wait() // the status tells
		j.status = cmd.ProcessState.ExitCode()
		close(j.done)
	}()
	if earlier != nil {
		return os.RemoveAll(earlier.dir)
	}
	return nil
}

func (js *jobs) close() (err error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, j := range js.latest {
		_ = j.process.Signal(syscall.SIGTERM) // it may have ended
	}
	for _, j := range js.latest {
		<-j.done
		err = errors.Join(err, os.RemoveAll(j.dir))
	}
	js.latest = nil
	return err
}

// jobFiles returns a graph's path in the sandbox, and that of its recovery file.
func (s *Server) jobFiles(c *call) (local, recovery string, err error) {
	if local, err = s.folder.admit(c.Path); err == nil && kindOf(local) != "graph" {
		err = fmt.Errorf("%s is not a graph or a pset", c.Path)
	}
	return local, s.folder.abs(strings.TrimSuffix(filepath.Base(local), filepath.Ext(local)) + run.RecoveryEnding), err
}

func (s *Server) startJob(c *call) (any, error) {
	local, _, err := s.jobFiles(c)
	if err != nil {
		return nil, err
	}
	operands := []string{"--", "./" + local}
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		if name == "" || syntax.NameLength(name) != len(name) {
			return nil, fmt.Errorf("%q is not the name of a parameter", name)
		}
		operands = append(operands, name+"="+c.Params[name])
	}
	return nil, s.jobs.start(local, c.Watch, func(dir string) []string {
		args := []string{"run", "--status=" + filepath.Join(dir, statusFile)}
		for _, port := range c.Watch {
			args = append(args, "--watch="+port)
		}
		if len(c.Watch) > 0 {
			args = append(args, "--watch-dir="+dir)
		}
		return append(args, operands...)
	})
}

func (s *Server) stopJob(c *call) (any, error) {
	local, recovery, err := s.jobFiles(c)
	if err != nil {
		return nil, err
	}
	if j := s.jobs.find(local); j != nil && j.running() {
		_ = j.process.Signal(syscall.SIGTERM) // it may have just ended
		return nil, nil
	}
	// The job was started elsewhere.
	return nil, s.jobs.start(local, nil, func(string) []string { return []string{"m_kill", recovery} })
}

func (s *Server) rollBackJob(c *call) (any, error) {
	local, recovery, err := s.jobFiles(c)
	if err != nil {
		return nil, err
	}
	return nil, s.jobs.start(local, nil, func(string) []string { return []string{"m_rollback", "-d", recovery} })
}

type jobView struct {
	// State is "new", "refused", "stopped", "undone", or the status of a run.
	State run.Status `json:"state"`
	// Resumable says that a stopped job has left its recovery file.
	Resumable bool     `json:"resumable"`
	Run       *runView `json:"run"`
	Output    string   `json:"output"`
	Watched   []string `json:"watched"`
}

// describeJob tells of the page's own last command on a graph or, if there is none or a later one, of the last run.
func (s *Server) describeJob(c *call) (any, error) {
	local, recovery, err := s.jobFiles(c)
	if err != nil {
		return nil, err
	}
	v, j := jobView{State: "new", Watched: []string{}}, s.jobs.find(local)
	running := j != nil && j.running()
	var report *run.Report
	if !running {
		reports, _ := s.runs() // with no history, the job is new
		if at := slices.IndexFunc(reports, func(r *run.Report) bool { return r.RecoveryFile == recovery }); at >= 0 {
			report, v.State = reports[at], reports[at].Status
		}
	}
	if j != nil && (report == nil || report.PID == j.process.Pid || report.Started.Before(j.started)) {
		v.Output, v.Watched = c.view.hideOutput(j.output()), append(v.Watched, j.watched...)
		switch {
		case running:
			v.State, report = run.Running, j.report()
		case j.command == "m_rollback" && j.status == 0:
			v.State, report = "undone", nil
		case j.command == "run" && (report == nil || report.PID != j.process.Pid):
			if v.State, report = "refused", j.report(); report != nil {
				v.State = report.Status
			}
		}
	} else if report != nil {
		v.Output = c.view.hideOutput(report.Error)
	}
	if report != nil {
		if v.Run = s.describeRun(c, report); v.State == run.Failed {
			v.State = v.Run.Status
		}
	}
	present, _ := vfs.Exists(vfs.OS, recovery)
	v.Resumable = present && v.State != run.Running
	return v, nil
}

// report is nil until the job has written one.
func (j *job) report() (report *run.Report) {
	text, err := os.ReadFile(filepath.Join(j.dir, statusFile))
	if err != nil || json.Unmarshal(text, &report) != nil {
		return nil
	}
	return report
}

// output is what the job has printed, less the watchers' lines, which the page shows as tables.
func (j *job) output() string {
	return strings.Join(slices.DeleteFunc(strings.SplitAfter(tail(filepath.Join(j.dir, outputFile)), "\n"), func(line string) bool {
		first, _, _ := strings.Cut(line, " ")
		return slices.Contains(j.watched, strings.TrimSuffix(first, ":"))
	}), "")
}

// tail returns the last whole lines of a file, or "" if it cannot be read.
func tail(path string) string {
	const most = 128 << 10
	file, info, err := regular(os.Open(path))
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-most), most))
	if _, rest, found := strings.Cut(string(text), "\n"); found && info.Size() > most {
		return "…\n" + rest
	}
	return string(text)
}

func (s *Server) readWatched(c *call) (any, error) {
	local, _, err := s.jobFiles(c)
	if err != nil {
		return nil, err
	}
	j := s.jobs.find(local)
	if j == nil || !slices.Contains(j.watched, c.Port) || strings.Contains(c.Port, "/") {
		return nil, fmt.Errorf("the last run had no watcher on %s", c.Port)
	}
	t, err := readLines(filepath.Join(j.dir, c.Port+".jsonl"), c.Start)
	if vfs.Missing(err) {
		return newTable(), nil
	}
	return t, err
}
