package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

func lockPath(target string) string { return vfs.Hidden(target, "lock") }

// claim keeps other jobs from a target until this run ends. The lock lies
// beside the target, so it holds between users and work folders.
func (j *Journal) claim(target string) error {
	if j.claims[target] != nil {
		return nil
	}
	if target == j.path {
		return fmt.Errorf("%s is the job's own recovery file: give the job another name with AB_JOB", target)
	}
	if err := j.write(record{Kind: kindClaim, Targets: []name{name(target)}}); err != nil {
		return err
	}
	lock, err := j.lockTarget(target)
	var refusal *fs.PathError
	switch {
	case errors.Is(err, vfs.ErrLocked):
		owner, _ := vfs.ReadFile(j.fs, lockPath(target))
		return fmt.Errorf("%s is being written by another job that is already running: %s", target, owner)
	case errors.As(err, &refusal):
		return fmt.Errorf("cannot write %s: the folder %s: %w", target, filepath.Dir(target), refusal.Err)
	case err != nil:
		return err
	}
	j.claims[target] = lock
	if f, err := j.fs.OpenFile(lockPath(target), os.O_WRONLY|os.O_TRUNC|syscall.O_NOFOLLOW, 0); err == nil {
		_, _ = f.Write([]byte(j.path)) // only for the message above
		f.Close()
	}

	var busy *mfs.BusyError
	if err := mfs.CheckSettled(j.fs, mfs.Location{URL: target, Path: target}); !errors.As(err, &busy) {
		return err
	}
	if busy.Owner != j.path {
		if err := settleOwner(j.fs, busy); err != nil {
			return err
		}
	}
	return j.remove(mfs.BusyMark(busy.Path))
}

// mostOpenLocks is how many locks take a descriptor each. A further lock file
// is a hard link to one that is held, so that a job can write thousands of files.
const mostOpenLocks = 64

// openLock is a lock file that this run has open.
type openLock struct {
	path string
	info fs.FileInfo
}

// sharedLock is held through another name of the same file.
type sharedLock struct{}

func (sharedLock) Close() error { return nil }

func (j *Journal) lockTarget(target string) (io.Closer, error) {
	path := lockPath(target)
	if n := len(j.openLocks); j.sharesLock(path) || n >= mostOpenLocks && j.fs.Link(j.openLocks[n-1].path, path) == nil {
		return sharedLock{}, nil
	}
	lock, err := lockSoon(j.fs, path, 0o666)
	if info, statErr := j.fs.Stat(path); err == nil && statErr == nil {
		j.openLocks = append(j.openLocks, openLock{path, info})
	}
	return lock, err
}

// sharesLock reports whether a lock file is a link, which a crashed run left, to one that this run holds.
func (j *Journal) sharesLock(path string) bool {
	info, err := j.fs.Stat(path)
	return err == nil && slices.ContainsFunc(j.openLocks, func(l openLock) bool { return os.SameFile(l.info, info) })
}

// dropClaims removes this run's locks, and those that a crashed run of the job left.
func (j *Journal) dropClaims() (err error) {
	// This run's own are let go last, since one may stand behind many names.
	var own []io.Closer
	for _, target := range j.claimed {
		if lock := j.claims[target]; lock != nil {
			delete(j.claims, target)
			own, err = append(own, lock), errors.Join(err, j.remove(lockPath(target)))
		} else if j.sharesLock(lockPath(target)) {
			err = errors.Join(err, j.remove(lockPath(target)))
		} else if lock, _ = j.fs.Lock(lockPath(target), 0); lock != nil { // else it is gone, or another job's by now
			err = errors.Join(err, j.remove(lockPath(target)), lock.Close())
		}
	}
	for _, lock := range own {
		err = errors.Join(err, lock.Close())
	}
	j.claimed, j.openLocks = nil, nil
	return err
}

// mark warns readers off the targets that are about to change in several steps.
func (j *Journal) mark(changes []change) error {
	for _, c := range changes {
		if !c.Marked {
			continue
		}
		mark := mfs.BusyMark(string(c.Target))
		j.unsynced[filepath.Dir(mark)] = true
		// No truncation: a revert may find its own mark there.
		f, err := j.fs.OpenFile(mark, os.O_WRONLY|os.O_CREATE|syscall.O_NOFOLLOW, 0o666)
		if err != nil {
			return err
		}
		if err := fill(f, []byte(j.path+"\n")); err != nil {
			return err
		}
	}
	return nil
}

// unmark removes the job's own marks, and any that a crash left without a name.
func (j *Journal) unmark() error {
	for _, target := range j.claimed {
		busy, marked := errors.AsType[*mfs.BusyError](mfs.CheckSettled(j.fs, mfs.Location{Path: target}))
		if marked && (busy.Owner == j.path || busy.Owner == "" && j.holds(target)) {
			if err := j.remove(mfs.BusyMark(target)); err != nil {
				return err
			}
		}
	}
	return nil
}

// holds reports whether this run has, or can now take, a target's lock.
func (j *Journal) holds(target string) bool {
	if j.claims[target] == nil {
		j.claims[target], _ = j.fs.Lock(lockPath(target), 0o666)
	}
	return j.claims[target] != nil
}

// settleOwner finishes or discards the commit of the stopped job that left a
// mark. It is what that job's own rerun would do first.
func settleOwner(fsys vfs.FS, busy *mfs.BusyError) error {
	switch info, err := fsys.Stat(busy.Owner); {
	case vfs.Missing(err):
		return nil
	case err != nil || !ownedByUser(info):
		// Another user's journal could tell us to change any file of ours.
		return busy
	}
	owner, err := open(fsys, busy.Owner, WorkDir(os.Getenv), forOtherJob)
	if _, live := errors.AsType[*LiveError](err); live {
		// The caller has the target's lock, so a live owner can only be recovering.
		// If it is not, the mark is from a run whose records are lost.
		if status, err := Inspect(fsys, busy.Owner); err == nil && !status.Unsettled {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("%w\n  %w", busy, err)
	}
	return owner.Close()
}

// commitPatience is how long a reader waits for a live job to finish a commit.
const commitPatience = time.Minute

// Settle finishes or discards a commit to a location that was cut short, and waits for one under way.
func Settle(fsys vfs.FS, loc mfs.Location) error {
	for deadline := time.Now().Add(commitPatience); ; {
		err := mfs.CheckSettled(fsys, loc)
		var busy *mfs.BusyError
		if !errors.As(err, &busy) || time.Now().After(deadline) {
			return err
		}
		// Whoever holds the lock is committing, or will settle the file before it does.
		lock, err := lockSoon(fsys, lockPath(busy.Path), 0o666)
		if errors.Is(err, vfs.ErrLocked) {
			continue
		} else if err != nil {
			return busy
		}
		// The mark may have changed hands while we waited.
		if err = mfs.CheckSettled(fsys, loc); errors.As(err, &busy) {
			if err = settleOwner(fsys, busy); err == nil {
				err = vfs.RemoveIfPresent(fsys, mfs.BusyMark(busy.Path))
			}
		}
		var live *LiveError
		if errors.As(err, &live) {
			err = nil // it is recovering by itself
		}
		if err := errors.Join(err, fsys.Remove(lockPath(busy.Path)), lock.Close()); err != nil {
			return err
		}
	}
}

// Expand is mfs.Expand, but first settles what it finds busy.
func Expand(fsys vfs.FS, urls []string, staged ...mfs.Location) ([]mfs.Location, error) {
	for {
		found, err := mfs.Expand(fsys, urls, staged...)
		var busy *mfs.BusyError
		if !errors.As(err, &busy) {
			return found, err
		}
		if err := Settle(fsys, mfs.Location{URL: busy.URL, Path: busy.Path}); err != nil {
			return nil, err
		}
	}
}
