package ui

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/sandbox"
)

var (
	errOutside = errors.New("it lies outside the sandbox")
	errSecret  = errors.New("it may hold secrets, so it is not shown")
)

// folder is the sandbox, and decides which files the page may see.
type folder struct {
	// dir is absolute, and holds no symbolic link.
	dir string
	// root refuses a link that is planted between the check of a path and its use.
	root *os.Root
}

func openFolder(dir string) (*folder, error) {
	dir, err := vfs.OS.RealPath(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	return &folder{dir, root}, err
}

// isSecret also covers editors' backups of such files, and hidden files such as .git and .env.
func isSecret(name string) bool {
	name = strings.ToLower(name)
	return name != "." && strings.HasPrefix(name, ".") || strings.Contains(name, ".dbc") ||
		strings.Contains(name, sandbox.OverridesFile) || filepath.Ext(name) == run.RecoveryEnding
}

func within(dir, path string) (string, bool) {
	local, err := filepath.Rel(dir, path)
	return local, err == nil && filepath.IsLocal(local)
}

func (f *folder) abs(path string) string { return sandbox.Resolve(f.dir, path) }

// admit returns where in the sandbox a path leads, or an error if the page may not see that.
func (f *folder) admit(path string) (string, error) {
	real, err := vfs.OS.RealPath(f.abs(path))
	if err != nil {
		real = f.abs(path)
	}
	local, inside := within(f.dir, real)
	switch {
	case !inside:
		err = errOutside
	case isSecret(filepath.Base(path)) || slices.ContainsFunc(strings.Split(local, "/"), isSecret):
		err = errSecret
	}
	if err != nil {
		return "", fmt.Errorf("cannot open %s: %w", path, err)
	}
	return local, nil
}

func (f *folder) open(path string) (*os.File, fs.FileInfo, error) {
	local, err := f.admit(path)
	if err != nil {
		return nil, nil, err
	}
	return regular(f.root.OpenFile(local, readWithoutWaiting, 0))
}

// readWithoutWaiting keeps the opening of a named pipe from waiting for a writer.
const readWithoutWaiting = os.O_RDONLY | syscall.O_NONBLOCK

func regular(file *os.File, err error) (*os.File, fs.FileInfo, error) {
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", filepath.Base(file.Name()))
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// kindOf tells the page which view suits a file.
func kindOf(path string) string {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".graph", ".pset":
		return "graph"
	case ".dml", ".cpy", ".cbl", ".cob", ".schema":
		return "format"
	case ".xfr":
		return "transform"
	case ".plan", ".params", ".sql", ".apt", ".md", ".test":
		return "text"
	}
	return "data"
}

type listedFile struct {
	Path string `json:"path"`
	Kind string `json:"kind"`
}

// mostListed bounds the data files of a listing, so that they cannot crowd out the code.
const mostListed = 5000

func (s *Server) listFiles(c *call) (any, error) {
	files, data := []listedFile{}, 0
	err := fs.WalkDir(s.folder.root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // a folder that cannot be read is left out
			return nil
		case entry.IsDir() && isSecret(entry.Name()):
			return fs.SkipDir
		case entry.IsDir() || isSecret(entry.Name()):
			return c.request.Context().Err()
		case !entry.Type().IsRegular():
			file, _, err := s.folder.open(path)
			if err != nil {
				return nil
			}
			file.Close()
		}
		kind := kindOf(path)
		if kind == "data" {
			data++
		}
		if kind != "data" || data <= mostListed {
			files = append(files, listedFile{path, kind})
		}
		return nil
	})
	return map[string]any{"name": filepath.Base(s.folder.dir), "files": files, "unlisted": max(0, data-mostListed)}, err
}
