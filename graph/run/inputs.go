package run

import (
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

// hashedBytes bounds what one phase reads only to take fingerprints. Larger inputs are known by size and time.
const hashedBytes = 256 << 20

// fingerprint tells whether an input file has changed.
type fingerprint struct {
	journal.Stamp
	// Hash, if it is not 0, decides in place of the time, so a file may be fetched again.
	Hash uint64 `json:"hash,omitempty"`
}

// fingerprints describes the regular files that paths and globs lead to now.
// Its keys are real paths, quoted because JSON would spoil those that are not UTF-8.
func fingerprints(fsys vfs.FS, patterns []string, hash bool) (map[string]fingerprint, error) {
	prints := map[string]fingerprint{}
	room := int64(hashedBytes)
	for _, pattern := range patterns {
		// What cannot be found or read here is for the phase's own reader to report.
		found, _ := mfs.Find(fsys, pattern)
		for _, loc := range found {
			if err := journal.Settle(fsys, loc); err != nil {
				return nil, err
			}
			for _, path := range loc.Partitions {
				real, _ := fsys.RealPath(path)
				info, err := fsys.Stat(real)
				if err != nil || !info.Mode().IsRegular() || path == mfs.Standard {
					continue
				}
				p := fingerprint{Stamp: journal.Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}}
				if hash && p.Size <= room {
					room -= p.Size
					p.Hash = hashOf(fsys, real)
				}
				prints[strconv.Quote(real)] = p
			}
		}
	}
	return prints, nil
}

// hashOf returns 0 for a file that cannot be read.
func hashOf(fsys vfs.FS, path string) uint64 {
	f, err := fsys.Open(path)
	if err != nil {
		return 0
	}
	defer f.Close()
	sum := xxhash.New()
	if _, err := io.Copy(sum, f); err != nil {
		return 0
	}
	return sum.Sum64()
}

// changedInput says which of a finished phase's inputs differs from before, other than by the job's own commits.
func changedInput(fsys vfs.FS, patterns []string, before map[string]fingerprint, committed map[string]*journal.Stamp) (string, error) {
	now, err := fingerprints(fsys, patterns, false)
	if err != nil {
		return "", err
	}
	either := maps.Clone(now)
	maps.Copy(either, before)
	for _, key := range slices.Sorted(maps.Keys(either)) {
		path, _ := strconv.Unquote(key)
		was, existed := before[key]
		if own := committed[path]; own != nil {
			was, existed = fingerprint{Stamp: *own}, true
		}
		switch is, exists := now[key]; {
		case !exists:
			return "its input " + path + " has gone since", nil
		case !existed:
			return "its inputs have changed since: " + path + " is new", nil
		case is.Size != was.Size, was.Hash == 0 && is.Modified != was.Modified, was.Hash != 0 && hashOf(fsys, path) != was.Hash:
			return "its input " + path + " has changed since", nil
		}
	}
	return "", nil
}
