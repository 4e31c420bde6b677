package run

import (
	"errors"
	"io"
	"path/filepath"
	"sync"

	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

// trial is one pass of a rehearsal. As the job's mfs.Staging it sends every
// output to a mirror under root, and reads the mirror of a file once it has one.
type trial struct {
	fs   vfs.FS
	root string
	// stopIn counts down the places where the job could be stopped.
	stopIn  int
	journal *journal.Journal

	mu      sync.Mutex
	written map[string]mfs.Location // by real path
}

var errStopped = errors.New("stopped by the rehearsal")

// reach is called on each side of a commit. A nil trial never stops.
func (t *trial) reach() error {
	if t == nil {
		return nil
	}
	if t.stopIn--; t.stopIn == 0 {
		return errStopped
	}
	return nil
}

func (t *trial) staging(j *journal.Journal) mfs.Staging {
	t.journal = j
	return t
}

func (t *trial) real(path string) string {
	if real, err := t.fs.RealPath(path); err == nil && path != mfs.Standard {
		return real
	}
	return path
}

func (t *trial) mirror(path string) string { return filepath.Join(t.root, t.real(path)) }

// Create implements mfs.Staging.
func (t *trial) Create(loc mfs.Location, mode mfs.Mode) ([]vfs.File, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	mirrored := mfs.Location{URL: loc.URL, Path: t.mirror(loc.Path), Multi: loc.Multi}
	for _, path := range loc.Partitions {
		mirrored.Partitions = append(mirrored.Partitions, t.mirror(path))
	}
	for _, path := range loc.Files() {
		// The real run would need the folder too.
		if _, err := t.fs.RealPath(path); err != nil {
			return nil, err
		}
		if err := t.fs.MkdirAll(filepath.Dir(t.mirror(path)), 0o700); err != nil {
			return nil, err
		}
		if mode != mfs.Replace {
			if err := t.seed(path); err != nil {
				return nil, err
			}
		}
	}
	loc.Path = t.real(loc.Path)
	t.written[loc.Path] = loc
	return t.journal.Create(mirrored, mode)
}

// seed copies a file's old content to its mirror, if it has none yet.
func (t *trial) seed(path string) error {
	info, err := t.fs.Stat(path)
	if seeded, _ := vfs.Exists(t.fs, t.mirror(path)); seeded || err != nil || !info.Mode().IsRegular() {
		return nil
	}
	old, err := t.fs.Open(path)
	if err != nil {
		return err
	}
	defer old.Close()
	copied, err := t.fs.Create(t.mirror(path))
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, old)
	return errors.Join(err, copied.Close())
}

// Current implements mfs.Staging.
func (t *trial) Current(path string) ([]string, error) {
	if paths, err := t.journal.Current(t.mirror(path)); len(paths) > 0 || err != nil {
		return paths, err
	}
	return t.journal.Current(path)
}

// Expand implements mfs.Staging.
func (t *trial) Expand(urls []string) ([]mfs.Location, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var staged []mfs.Location
	for _, loc := range t.written {
		if paths, _ := t.journal.Current(t.mirror(loc.Partitions[0])); len(paths) > 0 {
			staged = append(staged, loc)
		}
	}
	return mfs.Expand(t.fs, urls, staged...)
}

// digests returns a hash of each file that the trial wrote.
func (t *trial) digests() (map[string]uint64, error) {
	digests := map[string]uint64{}
	for _, loc := range t.written {
		for _, path := range loc.Partitions {
			d, err := hashOf(t.fs, t.mirror(path))
			if err != nil {
				return nil, err
			}
			digests[path] = d
		}
	}
	return digests, nil
}
