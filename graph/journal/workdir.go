package journal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/weir/weir/mfs/vfs"
)

// WorkDir returns $AB_WORK_DIR, or else the user's folder for program state.
func WorkDir(getenv func(string) string) string {
	if dir := cmp.Or(getenv("AB_WORK_DIR"), getenv("XDG_STATE_HOME")); dir != "" {
		return dir
	}
	home := getenv("HOME")
	if info, err := os.Stat(home); err == nil && ownedByUser(info) {
		return filepath.Join(home, ".local", "state")
	}
	return cmp.Or(getenv("TMPDIR"), "/var/tmp")
}

func ownedByUser(info os.FileInfo) bool {
	stat, known := info.Sys().(*syscall.Stat_t)
	return !known || int(stat.Uid) == os.Geteuid()
}

// UserDir returns the user's own part of a work folder, which several may share.
func UserDir(workDir string) string {
	if abs, err := vfs.Abs(vfs.OS, workDir); err == nil {
		workDir = abs
	}
	return filepath.Join(workDir, fmt.Sprint("weir-", os.Geteuid()))
}

// MakeUserDir makes a private folder directly inside UserDir, if it is missing.
func MakeUserDir(fsys vfs.FS, dir string) error {
	userDir := filepath.Dir(dir)
	if present, _ := vfs.Exists(fsys, dir); !present {
		err := vfs.MakeDirs(fsys, filepath.Dir(userDir), 0o777)
		if err == nil {
			err = vfs.MakeDirs(fsys, dir, 0o700)
		}
		if err != nil {
			return fmt.Errorf("the work folder: %w\n  set AB_WORK_DIR to a folder that you can write", err)
		}
	}
	info, err := fsys.Lstat(userDir)
	if err == nil && !ownedByUser(info) && os.Geteuid() != 0 {
		return fmt.Errorf("the work folder %s belongs to another user: set AB_WORK_DIR to one of your own", userDir)
	}
	return err
}

func stateDirOf(path, workDir string) string {
	return filepath.Join(UserDir(workDir), "jobs", jobID(path))
}

// StateDir returns a folder that lasts until the job ends. Commit syncs the
// folder, but not the files in it.
func (j *Journal) StateDir() (string, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	dir := string(j.start.StateDir)
	if !j.hasStateDir {
		if err := MakeUserDir(j.fs, filepath.Dir(dir)); err != nil {
			return "", err
		}
		if err := vfs.MakeDirs(j.fs, dir, 0o700); err != nil {
			return "", err
		}
		j.hasStateDir = true
	}
	return dir, nil
}

// ScratchDir returns a folder that lasts until the run ends: on a scratch disk
// or, if disk is "", in the work folder.
func (j *Journal) ScratchDir(disk string) (dir string, err error) {
	if disk == "" {
		disk, err = j.StateDir()
	} else {
		disk, err = vfs.Abs(j.fs, disk)
	}
	if err != nil {
		return "", err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	dir = filepath.Join(disk, "weir-scratch-"+jobID(j.path))
	if slices.Contains(j.scratch, name(dir)) {
		return dir, nil
	}
	if err := j.write(record{Kind: kindScratch, Targets: []name{name(dir)}}); err != nil {
		return "", err
	}
	// What is there is from a run whose record a power cut lost.
	if err := j.fs.RemoveAll(dir); err != nil {
		return "", err
	}
	return dir, j.fs.MkdirAll(dir, 0o700)
}

func (j *Journal) removeScratch() (err error) {
	for _, dir := range j.scratch {
		if present, _ := vfs.Exists(j.fs, string(dir)); present {
			j.unsynced[filepath.Dir(string(dir))] = true
			err = errors.Join(err, j.fs.RemoveAll(string(dir)))
		}
	}
	j.scratch = nil
	return err
}

// copyPath names the copy of the recovery file that each checkpoint makes. A
// file that has lost its end looks like one that a crash cut short, and only
// the copy can tell that it has forgotten a commit.
func copyPath(stateDir string) string { return filepath.Join(stateDir, "checkpoint.rec") }

func (j *Journal) saveCopy() error {
	dir, err := j.StateDir()
	if err != nil {
		return err
	}
	return vfs.ReplaceFile(j.fs, copyPath(dir), j.text, 0o600)
}

// ErrDamaged is in the error for a recovery file that cannot be trusted.
var ErrDamaged = errors.New("is damaged")

// checkAgainstCopy explains the damage that replay found, or that the copy shows.
func checkAgainstCopy(fsys vfs.FS, path, stateDir string, whole []byte, damage error) error {
	remedy := "if the file is data, give the job another name with AB_JOB; if not, check the job's outputs and remove it"
	if saved, _, ok := readCopy(fsys, stateDir); ok {
		if damage == nil && !bytes.HasPrefix(whole, saved) {
			damage = errors.New("it has lost a checkpoint")
		}
		remedy = fmt.Sprintf("to go on from the last checkpoint: cp %s %s", copyPath(stateDir), path)
	}
	if damage == nil {
		return nil
	}
	return fmt.Errorf("the recovery file %s %w: %v\n  nothing was changed; %s", path, ErrDamaged, damage, remedy)
}

func readCopy(fsys vfs.FS, stateDir string) (text []byte, s state, ok bool) {
	text, err := vfs.ReadFile(fsys, copyPath(stateDir))
	if err != nil {
		return nil, s, false
	}
	whole, err := s.replay(text)
	return text[:whole], s, err == nil && len(s.commits) > 0
}

// forgetRemoved clears up after a job whose recovery file was removed by hand,
// which is how operators say "start afresh".
func forgetRemoved(fsys vfs.FS, path, stateDir string) error {
	if present, _ := vfs.Exists(fsys, stateDir); !present {
		return nil
	}
	if present, err := vfs.Exists(fsys, path); present || err != nil {
		return err
	}
	j := newJournal(fsys, path)
	_, j.state, _ = readCopy(fsys, stateDir)
	j.start = &start{Path: name(path), StateDir: name(stateDir)}
	if err := j.removeState(); err != nil {
		return err
	}
	return j.syncDirs()
}
