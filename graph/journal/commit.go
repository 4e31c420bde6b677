package journal

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"github.com/weir/weir/components"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

// Commit publishes all that is staged, and commits the participants, as a checkpoint with a note in JSON.
// Last promises that Finish comes next, which saves some syncs. After an error
// the outputs are as at the checkpoint before, unless the error says otherwise.
func (j *Journal) Commit(note []byte, last bool, participants ...components.Participant) error {
	j.closeHandles()
	promises, live, err := promise(participants)
	if err != nil {
		return err
	}
	// A participant may keep in the state folder what it needs to commit after a crash.
	if !last || len(promises) > 0 {
		dir, err := j.StateDir()
		if err != nil {
			return err
		}
		j.unsynced[dir] = true
	}
	changes, err := j.prepare()
	if err != nil {
		return err
	}
	if err := j.writeSynced(record{Kind: kindCommit, Commit: &commit{Changes: changes, Promises: promises, Note: note}}); err != nil {
		return j.doubtful(err)
	}
	if err := j.settle(live, last); err != nil || last {
		return err
	}
	return j.sweep()
}

// doubtful adds a warning to an error that has left a commit unsettled.
func (j *Journal) doubtful(err error) error {
	if j.broken == nil && !j.unsettled() {
		return err
	}
	return fmt.Errorf("%w\n  a commit is unfinished: mend the fault, then run the job again or use m_rollback %s", err, j.path)
}

// prepare does all that can be done before the commit point.
func (j *Journal) prepare() ([]change, error) {
	var changes []change
	for _, out := range j.outputs {
		some, err := j.prepareOutput(out)
		if err != nil {
			return nil, err
		}
		changes = append(changes, some...)
	}
	for _, c := range changes {
		if c.Before == nil || c.Append {
			continue
		}
		backup := j.backupPath(c.Target, len(j.commits))
		if err := j.remove(backup); err != nil {
			return nil, err
		}
		if err := j.linkOrCopy(string(c.Target), backup); err != nil {
			return nil, fmt.Errorf("keeping the old %s: %w", c.Target, err)
		}
	}
	if err := j.mark(changes); err != nil {
		return nil, err
	}
	return changes, j.syncDirs()
}

func (j *Journal) prepareOutput(out *output) ([]change, error) {
	if exists, _ := vfs.Exists(j.fs, out.Path); exists && out.mustBeNew {
		return nil, alreadyExists(out.Location)
	}
	var changes []change
	var sizes []int64
	for _, target := range out.Partitions {
		c, err := j.prepareFile(target)
		if err != nil {
			return nil, err
		}
		changes, sizes = append(changes, c), append(sizes, c.sizeAfter())
	}
	if !out.Multi {
		changes[0].Marked = changes[0].Append
		return changes, nil
	}
	if !out.removed {
		if err := j.stageControl(out.Path, sizes); err != nil {
			return nil, err
		}
	}
	control, err := j.prepareFile(out.Path)
	control.Marked = true
	return append(changes, control), err
}

func (c change) sizeAfter() int64 {
	switch {
	case c.Append:
		return c.Before.Size + c.Staged.Size
	case c.Staged != nil:
		return c.Staged.Size
	}
	return 0
}

func (j *Journal) stageControl(target string, sizes []int64) error {
	path, err := j.addPiece(target, true)
	if err != nil {
		return err
	}
	f, err := j.createLike(path, target)
	if err != nil {
		return err
	}
	return fill(f, mfs.Control(sizes))
}

// prepareFile joins a target's pieces into one. A target that has none is to be removed.
func (j *Journal) prepareFile(target string) (c change, err error) {
	c.Target = name(target)
	f := j.files[target]
	if c.Before, err = StampOf(j.fs, target); err != nil || f == nil {
		return c, err
	}
	pieces, keepsOld := f.content(math.MaxInt)
	c.Piece, c.Append = len(f.pieces)-len(pieces), keepsOld && c.Before != nil
	for i := 0; ; i++ {
		if c.Staged, err = StampOf(j.fs, pieces[0].path); err != nil {
			return c, err
		} else if c.Staged == nil {
			return c, lostStage(c.Target, pieces[0].path)
		}
		if i+1 == len(pieces) {
			return c, nil
		}
		if err := j.copyInto(pieces[0].path, c.Staged.Size, pieces[i+1].path); err != nil {
			return c, err
		}
	}
}

func lostStage(target name, path string) error {
	return fmt.Errorf("the new content of %s is lost: %s has been removed or changed", target, path)
}

// publishOrRevert puts the last commit in place or, if it cannot, takes it back.
func (j *Journal) publishOrRevert(last bool) error {
	err := j.publish(last)
	if err == nil {
		return nil
	}
	if j.broken == nil {
		err = errors.Join(err, j.revert())
	}
	return j.doubtful(err)
}

func (j *Journal) publish(last bool) error {
	number, changes := len(j.commits)-1, j.last().Changes
	// Appends go first: they need room, so are the likeliest to fail.
	for _, appends := range []bool{true, false} {
		for _, c := range changes {
			if c.Append != appends {
				continue
			}
			if err := j.publishChange(c, j.piecePath(c.Target, number, c.Piece)); err != nil {
				return err
			}
		}
	}
	if err := j.syncDirs(); err != nil {
		return err
	}
	done := record{Kind: kindPublished}
	for _, c := range changes {
		after := c.Staged
		if c.Append {
			now, err := StampOf(j.fs, string(c.Target))
			if err != nil {
				return err
			}
			after = &Stamp{Size: c.sizeAfter()}
			if now != nil {
				after.Modified = now.Modified
			}
		}
		done.After = append(done.After, after)
	}
	if last {
		return j.write(done)
	}
	if err := j.writeSynced(done); err != nil {
		return err
	}
	return j.saveCopy()
}

// publishChange makes one change, unless an earlier attempt did.
func (j *Journal) publishChange(c change, piece string) error {
	target := string(c.Target)
	now, err := StampOf(j.fs, target)
	if err != nil {
		return err
	}
	j.unsynced[filepath.Dir(target)] = true
	if c.Staged == nil {
		if !now.Equal(c.Before) {
			return nil // removed, and perhaps made anew by someone else
		}
		return j.remove(target)
	}
	staged, err := StampOf(j.fs, piece)
	switch {
	case err != nil:
		return err
	case staged == nil && c.Append && now != nil && now.Size >= c.sizeAfter():
		return nil
	case staged == nil && !c.Append && (now.Equal(c.Staged) || !now.Equal(c.Before)):
		return nil
	case staged == nil || staged.Size != c.Staged.Size:
		return lostStage(c.Target, piece)
	case !c.Append:
		return j.fs.Rename(piece, target)
	}
	if ours, err := j.endsWithOurs(c, now, piece); err != nil {
		return err
	} else if !ours {
		return fmt.Errorf("cannot append to %s: another program changed it in the middle of the commit", target)
	}
	if err := j.copyInto(target, c.Before.Size, piece); err != nil {
		return fmt.Errorf("cannot append to %s: %w", target, err)
	}
	return nil
}
