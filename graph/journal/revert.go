package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir/weir/mfs/vfs"
)

// Undo takes back all the job's commits, and ends the job. If that would lose
// what someone else has since done to an output, it refuses and changes nothing;
// with spare it leaves such files as they are, and returns why for each.
func (j *Journal) Undo(spare bool) (spared []error, err error) {
	defer func() { err = errors.Join(err, j.Close()) }()
	if len(j.commits) == 0 {
		return nil, nil
	}
	if err := j.claimCommitted(); err != nil {
		return nil, err
	}
	undo := record{Kind: kindUndo}
	if undo.Targets, spared, err = j.obstacles(); err != nil {
		return nil, err
	}
	if len(spared) > 0 && !spare {
		return nil, fmt.Errorf("%w\n  nothing was undone; m_rollback -d -i undoes the rest, and m_cleanup keeps everything", errors.Join(spared...))
	}
	if err := j.writeSynced(undo); err != nil {
		return nil, j.doubtful(err)
	}
	return spared, j.doubtful(j.revertAll())
}

// claimCommitted locks again what earlier runs of the job locked and changed.
func (j *Journal) claimCommitted() error {
	for _, c := range j.commits {
		for _, change := range c.Changes {
			target := string(change.Target)
			if present, _ := vfs.Exists(j.fs, filepath.Dir(target)); present && slices.Contains(j.claimed, target) {
				if err := j.claim(target); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// obstacles walks back through the commits and returns the targets that are not as they were left.
func (j *Journal) obstacles() (targets []name, reasons []error, err error) {
	stamps := map[name]*Stamp{}
	for number, c := range slices.Backward(j.commits) {
		for i, change := range c.Changes {
			now, seen := stamps[change.Target]
			if !seen {
				if now, err = StampOf(j.fs, string(change.Target)); err != nil {
					return nil, nil, err
				}
			}
			var why string
			switch hasBackup, _ := vfs.Exists(j.fs, j.backupPath(change.Target, number)); {
			case slices.Contains(targets, change.Target):
			case change.Append && (now == nil || now.Size == change.Before.Size):
				stamps[change.Target] = now
				continue // nothing of ours is left in it
			case now != nil && !now.Equal(c.after[i]):
				why = "it has changed since the job wrote it"
			case change.Before != nil && !change.Append && !hasBackup:
				why = "its old content is no longer kept"
			}
			if why != "" {
				targets = append(targets, change.Target)
				reasons = append(reasons, fmt.Errorf("cannot restore %s: %s", change.Target, why))
			}
			stamps[change.Target] = change.Before
		}
	}
	return targets, reasons, nil
}

func (j *Journal) revertAll() error {
	if err := j.claimCommitted(); err != nil {
		return err
	}
	for len(j.commits) > 0 {
		if err := j.revert(); err != nil {
			return err
		}
	}
	return nil
}

// revert takes back the last commit, however much of it was published.
func (j *Journal) revert() error {
	last := j.last()
	if last.published {
		if err := errors.Join(j.mark(last.Changes), j.syncDirs()); err != nil {
			return err
		}
	} else {
		// This frees room for the record on a full disk, and leaves the commit able to roll forward.
		for _, c := range last.Changes {
			if c.Append {
				if err := j.revertChange(c); err != nil {
					return err
				}
			}
		}
	}
	if err := j.writeSynced(record{Kind: kindRevert}); err != nil {
		return err
	}
	return j.finishRevert()
}

func (j *Journal) finishRevert() error {
	for _, c := range j.last().Changes {
		if slices.Contains(j.spared, c.Target) {
			continue
		}
		if err := j.revertChange(c); err != nil {
			return fmt.Errorf("cannot restore %s: %w", c.Target, err)
		}
	}
	if err := j.syncDirs(); err != nil {
		return err
	}
	return j.writeSynced(record{Kind: kindReverted})
}

// revertChange takes back one change of the last commit, if it is in place.
func (j *Journal) revertChange(c change) error {
	target, number := string(c.Target), len(j.commits)-1
	now, err := StampOf(j.fs, target)
	if err != nil {
		return err
	}
	if c.Append {
		return j.revertAppend(c, now, j.piecePath(c.Target, number, c.Piece))
	}
	j.unsynced[filepath.Dir(target)] = true
	if now != nil && !now.Equal(c.Staged) {
		return nil
	}
	if c.Before == nil {
		return j.remove(target)
	}
	// A file that was replaced within one tick of the clock may have its successor's stamp.
	if err := j.fs.Rename(j.backupPath(c.Target, number), target); !vfs.Missing(err) || !now.Equal(c.Before) {
		return err
	}
	return nil
}

func (j *Journal) revertAppend(c change, now *Stamp, piece string) error {
	if now == nil || now.Size < c.Before.Size || now.Size > c.sizeAfter() {
		return nil // someone else's by now
	}
	if !j.last().published {
		if ours, err := j.endsWithOurs(c, now, piece); !ours && !vfs.Missing(err) {
			return err
		}
	}
	f, err := j.fs.OpenFile(string(c.Target), os.O_WRONLY, 0)
	if err != nil {
		if now.Equal(c.Before) {
			return nil // the append was refused for the same reason
		}
		return err
	}
	if err = f.Truncate(c.Before.Size); err == nil {
		// Only its owner may give the file its old time back.
		_ = j.fs.Chtimes(string(c.Target), time.Time{}, time.Unix(0, c.Before.Modified))
	}
	return syncAndClose(f, err)
}
