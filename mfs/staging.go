package mfs

import (
	"fmt"
	"strings"

	"github.com/weir/weir/mfs/vfs"
)

// Mode says what becomes of an output's old content.
type Mode uint8

// The modes of an output.
const (
	Replace Mode = iota
	Append
	Create // the file must not exist
)

// Staging holds a run's outputs until it commits. It is safe for concurrent use.
type Staging interface {
	// Create returns one empty staged file for each partition. The caller writes,
	// syncs and closes them. A device, a pipe or "-" is opened as it is.
	Create(loc Location, mode Mode) ([]vfs.File, error)
	// Current returns the files that together hold the content of a plain file or
	// a partition, as earlier phases left it. It is empty if there is no such file.
	Current(path string) ([]string, error)
	// Expand is the function Expand, but also sees what earlier phases staged.
	Expand(urls []string) ([]Location, error)
}

// BusyMark returns the path of the file that stands beside a real path while a
// commit changes it in more than one step. It holds a line: the path of the job's recovery file.
func BusyMark(path string) string { return vfs.Hidden(path, "busy") }

// BusyError says that a file may be half old and half new.
type BusyError struct {
	URL  string
	Path string // real
	// Owner is the recovery file of the job that is committing, or "" if it crashed before it could say.
	Owner string
}

func (e *BusyError) Error() string {
	return fmt.Sprintf("%s is in the middle of a commit by the job %s\n  if that job has stopped, run it again or use m_rollback", e.URL, e.Owner)
}

// CheckSettled returns a *BusyError if a commit to the location is under way or was cut short.
func CheckSettled(fsys vfs.FS, loc Location) error {
	real, err := fsys.RealPath(loc.Path)
	if err != nil || IsRemote(real) {
		return nil // there is no such folder, so no mark
	}
	owner, err := vfs.ReadFile(fsys, BusyMark(real))
	if vfs.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	busy := &BusyError{URL: loc.URL, Path: real}
	if path, whole := strings.CutSuffix(string(owner), "\n"); whole && !strings.Contains(path, "\x00") {
		busy.Owner = path
	}
	return busy
}

// Guard returns a check, for when all of a location's partitions have been opened
// or read, that no commit came in between and mixed old ones with new.
func Guard(fsys vfs.FS, loc Location) func() error {
	if !loc.Multi {
		return func() error { return nil }
	}
	// Every commit replaces the control file, last of all. It is missing if the multifile is only staged.
	version := func() (size, modified int64) {
		if info, err := fsys.Stat(loc.Path); err == nil {
			return info.Size(), info.ModTime().UnixNano()
		}
		return 0, 0
	}
	size, modified := version()
	return func() error {
		err := CheckSettled(fsys, loc)
		if newSize, newModified := version(); err != nil || newSize != size || newModified != modified {
			return fmt.Errorf("another job changed %s while it was being read: try again", loc.URL)
		}
		return nil
	}
}
