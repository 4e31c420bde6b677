package journal

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/weir/weir/mfs/vfs"
)

// Status is what a recovery file says, read without disturbing its job.
type Status struct {
	Live        bool
	Owner       Owner
	Checkpoints int
}

// Inspect reads a recovery file.
func Inspect(fsys vfs.FS, path string) (Status, error) {
	lock, err := fsys.Lock(path, 0)
	live := errors.Is(err, vfs.ErrLocked)
	if err == nil {
		lock.Close()
	} else if !live {
		return Status{}, err
	}
	text, err := vfs.ReadFile(fsys, path)
	var s state
	if err == nil {
		_, err = s.replay(text)
	}
	return Status{live, s.owner, len(s.commits)}, err
}

func commandsDir(workDir string) string { return filepath.Join(UserDir(workDir), "commands") }

// Do commits what stage stages, for a command that is not a job. If the same
// command was cut short before, that attempt is first finished or discarded.
func Do(fsys vfs.FS, workDir string, command []string, stage func(*Journal) error) error {
	here, err := fsys.RealPath(".")
	if err != nil {
		return err
	}
	if err := MakeUserDir(fsys, commandsDir(workDir)); err != nil {
		return err
	}
	path := filepath.Join(commandsDir(workDir), command[0]+"-"+jobID(here+"\x00"+strings.Join(command, "\x00"))+".rec")
	j, err := open(fsys, path, workDir, forCommand)
	if err != nil {
		return err
	}
	if _, done := j.Checkpoint(); done {
		if err := j.Finish(); err != nil {
			return err
		}
		return Do(fsys, workDir, command, stage)
	}
	if err = stage(j); err == nil {
		err = j.Commit(nil, true)
	}
	return errors.Join(err, j.Close())
}

// SettleCommands finishes or discards every command that was cut short, and returns how many there were.
func SettleCommands(fsys vfs.FS, workDir string) (settled int, err error) {
	paths, err := vfs.Glob(fsys, filepath.Join(commandsDir(workDir), "*.rec"))
	for _, path := range paths {
		j, failure := Reopen(fsys, path, workDir)
		var live *LiveError
		if failure == nil {
			failure = j.Finish()
			settled++
		}
		if !errors.As(failure, &live) && !vfs.Missing(failure) {
			err = errors.Join(err, failure)
		}
	}
	return settled, err
}
