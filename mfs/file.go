package mfs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir/weir/mfs/vfs"
)

// Files returns the partitions and, last, a multifile's control file.
func (l Location) Files() []string {
	if !l.Multi {
		return l.Partitions
	}
	return append(slices.Clone(l.Partitions), l.Path)
}

// Touch makes a file or multifile, or renews its time. A multifile's partitions
// are accepted as they are, and other programs may then change them.
func Touch(fsys vfs.FS, loc Location) error {
	if exists, _ := vfs.Exists(fsys, loc.Path); exists && loc.Multi {
		// An empty partition in place of a lost one would hide the loss.
		if err := checkPartitions(fsys, loc); err != nil && !errors.Is(err, errResized) {
			return err
		}
	}
	now := time.Now()
	for _, path := range loc.Partitions {
		if err := fsys.Chtimes(path, now, now); err == nil {
			continue
		}
		f, err := fsys.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		if err := errors.Join(f.Close(), fsys.SyncDir(filepath.Dir(path))); err != nil {
			return err
		}
	}
	if !loc.Multi {
		return nil
	}
	perm := os.FileMode(0o666)
	if info, err := fsys.Stat(loc.Path); err == nil {
		perm = info.Mode().Perm()
	}
	return vfs.ReplaceFile(fsys, loc.Path, Control(slices.Repeat([]int64{AnySize}, len(loc.Partitions))), perm)
}

// Remove removes a file or multifile, whole or broken, and needs no room on the
// disk. The control file goes first, so a multifile is gone in one step; a second
// call clears the partitions that a crash left.
func Remove(fsys vfs.FS, loc Location) error {
	found := false
	for _, path := range slices.Backward(loc.Files()) {
		err := fsys.Remove(path)
		if err == nil {
			found, err = true, fsys.SyncDir(filepath.Dir(path))
		}
		if err != nil && !vfs.Missing(err) {
			return err
		}
	}
	if !found {
		return noSuchFile(loc)
	}
	return nil
}
