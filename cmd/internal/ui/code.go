package ui

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/mfs/vfs"
)

var errChanged = errors.New("has changed since it was loaded, so it was not saved")

const byteOrderMark = "\ufeff"

// codeFile is a file as an editor wants it: without a byte-order mark, and with plain line ends.
type codeFile struct {
	Path    string `json:"path"`
	Text    string `json:"text"`
	Version string `json:"version"`

	mode          fs.FileMode
	marked, isDOS bool
}

func versionOf(stored string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(stored))) }

func (f *folder) readCode(path string) (*codeFile, error) {
	local, err := f.admit(path)
	if err != nil {
		return nil, err
	}
	if kindOf(local) == "data" {
		return nil, fmt.Errorf("%s is not a file of code, so it cannot be edited here", path)
	}
	file, info, err := f.open(local)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stored, err := io.ReadAll(io.LimitReader(file, syntax.MaxSource+1))
	switch {
	case err != nil:
		return nil, err
	case len(stored) > syntax.MaxSource:
		return nil, fmt.Errorf("%s is larger than %d MB, which is the limit", path, syntax.MaxSource>>20)
	case !utf8.Valid(stored):
		return nil, fmt.Errorf("%s is not UTF-8 text, so it cannot be edited here", path)
	}
	code := &codeFile{Path: local, Version: versionOf(string(stored)), mode: info.Mode().Perm()}
	code.Text, code.marked = strings.CutPrefix(string(stored), byteOrderMark)
	if pairs := strings.Count(code.Text, "\r\n"); pairs > 0 && pairs == strings.Count(code.Text, "\n") {
		code.Text, code.isDOS = strings.ReplaceAll(code.Text, "\r\n", "\n"), true
	}
	return code, nil
}

func (s *Server) readCode(c *call) (any, error) { return s.folder.readCode(c.Path) }

// saveCode replaces a file that is still the version which the page loaded.
func (s *Server) saveCode(c *call) (any, error) {
	s.saving.Lock()
	defer s.saving.Unlock()
	code, err := s.folder.readCode(c.Path)
	if err != nil {
		return nil, err
	}
	if code.mode&0o200 == 0 {
		return nil, fmt.Errorf("%s is read-only", c.Path)
	}
	stored := c.Text
	if code.isDOS {
		stored = strings.ReplaceAll(stored, "\n", "\r\n")
	}
	if code.marked {
		stored = byteOrderMark + stored
	}
	root, staged := s.folder.root, vfs.Hidden(code.Path, rand.Text())
	file, err := root.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, code.mode)
	if err != nil {
		return nil, err
	}
	defer root.Remove(staged)
	_, err = file.WriteString(stored)
	if err := errors.Join(err, file.Chmod(code.mode), file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	// The sync is slow, so the comparison comes after it.
	if now, err := s.folder.readCode(code.Path); err != nil || now.Version != c.Version {
		return nil, fmt.Errorf("%s %w", c.Path, errChanged)
	}
	if err := root.Rename(staged, code.Path); err != nil {
		return nil, err
	}
	return codeFile{Path: code.Path, Text: c.Text, Version: versionOf(stored)}, vfs.OS.SyncDir(filepath.Dir(s.folder.abs(code.Path)))
}

// rewriteSetting changes one setting in the text of a graph. It touches no file.
func (s *Server) rewriteSetting(c *call) (any, error) {
	outline, err := graph.ReadOutline(&diag.Source{Text: c.Text})
	if err != nil {
		return nil, err
	}
	return outline.Rewrite(c.Subgraph, c.Component, c.Setting, c.Value)
}

func (s *Server) checkCode(c *call) (any, error) {
	local, err := s.folder.admit(c.Path)
	if err != nil {
		return nil, err
	}
	switch kindOf(local) {
	case "graph":
		return s.compile(c, local).faults, nil
	case "format", "transform":
		err = s.opts.Check(s.folder.abs(local), c.view.options(nil))
	}
	return c.view.faults(err), nil
}
