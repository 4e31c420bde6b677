package vfs

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cespare/xxhash/v2"
)

const (
	hiddenMark = ".weir-"
	// longestStem leaves room for a role within the usual limit of 255 bytes a name.
	longestStem = 160
)

// Hidden returns the path of a working file that stands beside another: .NAME.weir-ROLE.
func Hidden(path, role string) string {
	dir, stem := filepath.Split(path)
	if len(stem) > longestStem {
		stem = fmt.Sprintf("%s%016x", strings.ToValidUTF8(stem[:longestStem], ""), xxhash.Sum64String(stem))
	}
	return dir + "." + stem + hiddenMark + role
}

// HiddenRole returns the role in a name that Hidden made.
func HiddenRole(path string) (role string, ok bool) {
	name := filepath.Base(path)
	at := strings.LastIndex(name, hiddenMark)
	if at < 2 || name[0] != '.' {
		return "", false
	}
	return name[at+len(hiddenMark):], true
}

// Abs returns a clean absolute path. Unlike filepath.Abs, it gives ".." the
// meaning that the kernel does when a symbolic link comes before it.
func Abs(fsys FS, path string) (string, error) {
	path, err := rooted(path)
	if err != nil {
		return "", err
	}
	if at := strings.LastIndex(path+"/", "/../"); at >= 0 {
		if head, err := fsys.RealPath(path[:at+len("/..")]); err == nil {
			path = head + path[at+len("/.."):]
		}
	}
	return filepath.Clean(path), nil
}

// rooted puts the current folder, not as $PWD spells it, before a relative path.
func rooted(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := syscall.Getwd()
	if err != nil {
		return "", fmt.Errorf("finding the current folder: %w", err)
	}
	return dir + "/" + path, nil
}

// IsPattern reports whether a path holds a wildcard.
func IsPattern(path string) bool { return strings.ContainsAny(path, "*?[") }

// Glob returns the paths that fit a clean absolute pattern, by name. As in a
// shell, a wildcard does not match a leading dot. A part of the pattern that
// names something as it stands is no pattern. Coming lists files, by their real
// paths, that are to count as present.
func Glob(fsys FS, pattern string, coming ...string) ([]string, error) {
	if !IsPattern(pattern) {
		return existing(fsys, pattern, coming)
	}
	dirs, last := []string{filepath.Dir(pattern)}, filepath.Base(pattern)
	if IsPattern(dirs[0]) {
		var err error
		if dirs, err = Glob(fsys, dirs[0]); err != nil {
			return nil, err
		}
	}
	var paths []string
	for _, dir := range dirs {
		found, err := existing(fsys, filepath.Join(dir, last), coming)
		if err == nil && found == nil && IsPattern(last) {
			found, err = matching(fsys, dir, last, coming)
		}
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	return paths, nil
}

func existing(fsys FS, path string, coming []string) ([]string, error) {
	present, err := Exists(fsys, path)
	if !present && len(coming) > 0 {
		real, _ := fsys.RealPath(path)
		present = slices.Contains(coming, real)
	}
	if !present {
		return nil, err
	}
	return []string{path}, nil
}

func matching(fsys FS, dir, pattern string, coming []string) ([]string, error) {
	entries, err := fsys.ReadDir(dir)
	if Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	realDir, err := fsys.RealPath(dir)
	if err != nil {
		return nil, err
	}
	var names, paths []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	for _, path := range coming {
		if filepath.Dir(path) == realDir {
			names = append(names, filepath.Base(path))
		}
	}
	if names, err = Matching(pattern, names); err != nil {
		return nil, &fs.PathError{Op: "match", Path: filepath.Join(dir, pattern), Err: err}
	}
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths, nil
}

// Matching sorts some names, and returns those that fit one part of a glob.
func Matching(pattern string, names []string) (fitting []string, err error) {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		// Shells negate a class with !, and package filepath with ^.
		fits, err := filepath.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
		if err != nil {
			return nil, err
		}
		if _, working := HiddenRole(name); fits && !working && (name[0] != '.' || pattern[0] == '.') {
			fitting = append(fitting, name)
		}
	}
	return fitting, nil
}
