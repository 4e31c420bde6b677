package mfs

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/mfs/vfs"
)

const (
	// DirectoryFile makes a folder a multidirectory.
	DirectoryFile = ".mdir"
	// MostPartitions bounds the depth of a multifile system.
	MostPartitions = 1024
)

// listedDirectories returns the partitions as .mdir spells them: absolute, or
// relative to the control folder. It returns nil for a plain folder.
func listedDirectories(fsys vfs.FS, dir string) ([]string, error) {
	listed, err := readList(fsys, filepath.Join(dir, DirectoryFile), directoryHeader, strconv.Unquote)
	if vfs.Missing(err) {
		return nil, nil
	}
	return listed, err
}

// Directories returns the partition folders of a multidirectory, or nil for any other path.
func Directories(fsys vfs.FS, dir string) ([]string, error) {
	listed, err := listedDirectories(fsys, dir)
	if listed == nil {
		return nil, err
	}
	real, err := fsys.RealPath(dir)
	if err != nil {
		return nil, err
	}
	return absolute(real, listed), nil
}

func absolute(control string, listed []string) []string {
	dirs := slices.Clone(listed)
	for i, dir := range dirs {
		if !filepath.IsAbs(dir) {
			dirs[i] = filepath.Join(control, dir)
		}
	}
	return dirs
}

// realAncestor is RealPath for a folder whose parents may be missing too.
func realAncestor(fsys vfs.FS, path string) (string, error) {
	real, err := fsys.RealPath(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return real, err
	}
	parent, err := realAncestor(fsys, filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

func realDirectory(fsys vfs.FS, url string) (string, error) {
	path, err := Path(fsys, url)
	if err == nil {
		path, err = vfs.Abs(fsys, path) // "-" is an ordinary name here
	}
	if err != nil {
		return "", err
	}
	return realAncestor(fsys, path)
}

// MakeSystem makes a multifile system, or finishes making it. Partitions given
// by relative paths are stored relative to the control folder, so that a tree
// which holds them all can be copied or moved.
func MakeSystem(fsys vfs.FS, controlURL string, partitionURLs []string) error {
	if len(partitionURLs) == 0 || len(partitionURLs) > MostPartitions {
		return fmt.Errorf("a multifile system has 1 to %d partitions, not %d", MostPartitions, len(partitionURLs))
	}
	control, err := realDirectory(fsys, controlURL)
	if err != nil {
		return err
	}
	var dirs, listed []string
	for _, url := range partitionURLs {
		dir, err := realDirectory(fsys, url)
		if err != nil {
			return err
		}
		for _, other := range append([]string{control}, dirs...) {
			if holds(dir, other) || other != control && holds(other, dir) {
				return fmt.Errorf("the partition %s overlaps %s: each needs a folder of its own", url, other)
			}
		}
		dirs = append(dirs, dir)
		if !filepath.IsAbs(strings.TrimPrefix(strings.TrimPrefix(url, "mfile:"), "file:")) {
			if dir, err = filepath.Rel(control, dir); err != nil {
				return err
			}
		}
		listed = append(listed, dir)
	}
	switch existing, err := Directories(fsys, control); {
	case err != nil:
		return err
	case existing != nil && !slices.Equal(existing, dirs):
		return fmt.Errorf("%s already exists with other partitions: %s", controlURL, strings.Join(existing, " "))
	case existing == nil:
		if err := checkUnused(fsys, control, dirs); err != nil {
			return err
		}
	}
	return makeDirectory(fsys, control, listed)
}

func holds(dir, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

// checkUnused keeps m_rmfs from ever owning files that were there before the system.
func checkUnused(fsys vfs.FS, control string, dirs []string) error {
	for _, dir := range append([]string{control}, dirs...) {
		entries, err := fsys.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			_, working := vfs.HiddenRole(path)
			if !working && entry.Name() != "lost+found" && !slices.ContainsFunc(dirs, func(d string) bool { return holds(path, d) }) {
				return fmt.Errorf("%s is not empty: it holds %s", dir, entry.Name())
			}
		}
	}
	return nil
}

// makeDirectory writes .mdir last, so a multidirectory never lacks a partition.
func makeDirectory(fsys vfs.FS, control string, listed []string) error {
	for _, dir := range append(absolute(control, listed), control) {
		if err := vfs.MakeDirs(fsys, dir, 0o777); err != nil {
			return err
		}
	}
	items := make([]string, len(listed))
	for i, dir := range listed {
		items[i] = strconv.Quote(dir)
	}
	return vfs.ReplaceFile(fsys, filepath.Join(control, DirectoryFile), encodeList(directoryHeader, items), 0o666)
}

// MakeDirectory makes a folder in an existing one, or finishes making it.
// Inside a multidirectory it makes another.
func MakeDirectory(fsys vfs.FS, path string) error {
	parent, err := fsys.RealPath(filepath.Dir(path))
	if err == nil {
		_, err = fsys.Stat(parent)
	}
	if err != nil {
		return err
	}
	listed, err := listedDirectories(fsys, parent)
	if err != nil {
		return err
	}
	if own, _ := vfs.Exists(fsys, filepath.Join(path, DirectoryFile)); own || listed == nil {
		return vfs.MakeDirs(fsys, path, 0o777)
	}
	name := filepath.Base(path)
	for i, dir := range absolute(parent, listed) {
		if _, err := fsys.Stat(dir); err != nil {
			return fmt.Errorf("%s: partition %d is missing: %s", parent, i, dir)
		}
		if listed[i] = filepath.Join(listed[i], name); !filepath.IsAbs(listed[i]) {
			listed[i] = filepath.Join("..", listed[i])
		}
	}
	return makeDirectory(fsys, filepath.Join(parent, name), listed)
}

// Entries returns the names in a folder, but for .mdir, its draft and
// partitions that are kept inside their control folder.
func Entries(fsys vfs.FS, dir string) ([]string, error) {
	entries, err := fsys.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	partitions, err := Directories(fsys, dir)
	if err != nil {
		return nil, err
	}
	real, err := fsys.RealPath(dir)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		partition := slices.ContainsFunc(partitions, func(p string) bool { return holds(filepath.Join(real, name), p) })
		if !partition && name != DirectoryFile && name != vfs.Draft(DirectoryFile) {
			names = append(names, name)
		}
	}
	return names, nil
}

// RemoveDirectory removes an empty folder or multidirectory. The .mdir file
// goes after the partitions, so a removal that is cut short can be repeated.
func RemoveDirectory(fsys vfs.FS, path string) error {
	partitions, err := Directories(fsys, path)
	if err != nil {
		return err
	}
	for _, dir := range append([]string{path}, partitions...) {
		names, err := Entries(fsys, dir)
		if err != nil && (dir == path || !vfs.Missing(err)) {
			return err
		}
		if len(names) > 0 {
			return fmt.Errorf("%s is not empty: it holds %s", dir, names[0])
		}
	}
	control, err := fsys.RealPath(path)
	if err != nil {
		return err
	}
	var doomed []string
	for _, dir := range partitions {
		doomed = append(doomed, dir)
		for dir = filepath.Dir(dir); dir != control && holds(control, dir); dir = filepath.Dir(dir) {
			doomed = append(doomed, dir)
		}
	}
	slices.Sort(doomed)
	slices.Reverse(doomed)
	list := filepath.Join(path, DirectoryFile)
	for _, name := range append(doomed, vfs.Draft(list), list, path) {
		if err := vfs.RemoveIfPresent(fsys, name); err != nil {
			return err
		}
		if err := fsys.SyncDir(filepath.Dir(name)); err != nil && !vfs.Missing(err) {
			return err
		}
	}
	return nil
}
