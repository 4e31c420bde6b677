package mfscmd

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

func (s shell) mkfs(c *cli.Context) error {
	return mfs.MakeSystem(s.fs, c.Args().First(), c.Args().Tail())
}

func (s shell) mkdir(c *cli.Context) (all error) {
	var mode modeChange
	if c.IsSet("mode") {
		var err error
		if mode, err = parseMode(c.String("mode")); err != nil {
			return err
		}
	}
	for _, url := range c.Args().Slice() {
		all = errors.Join(all, s.makeFolder(url, c.Bool("p"), mode))
	}
	return all
}

func (s shell) makeFolder(url string, parents bool, mode modeChange) error {
	path, err := mfs.Path(s.fs, url)
	if err != nil {
		return err
	}
	parent := filepath.Dir(path)
	if present, _ := vfs.Exists(s.fs, parent); !present && !parents {
		return fmt.Errorf("%s: no such folder: %s; -p makes it", url, parent)
	} else if parents && parent != path {
		if err := s.makeFolder(parent, true, nil); err != nil {
			return err
		}
	}
	e, err := s.resolve(path)
	if err != nil {
		return err
	}
	// An empty plain folder in a multidirectory is what a crash leaves, and is finished here.
	siblings, _ := mfs.Directories(s.fs, parent)
	names, _ := mfs.Entries(s.fs, path)
	unfinished := e.isDir() && !e.Multi && siblings != nil && len(names) == 0
	switch {
	case e.info == nil || unfinished:
	case e.isDir() && parents:
		return nil
	default:
		return fmt.Errorf("%s already exists", url)
	}
	if err := mfs.MakeDirectory(s.fs, path); err != nil || mode == nil {
		return err
	}
	if e, err = s.resolve(path); err != nil {
		return err
	}
	return s.changeMode(e, mode, false)
}

func (s shell) rmdir(c *cli.Context) error {
	return s.eachPresent(c.Args().Slice(), func(e entry) error {
		if !e.isDir() || s.isLink(e.Path) {
			return fmt.Errorf("%s is not a folder", e.URL)
		}
		return mfs.RemoveDirectory(s.fs, e.Path)
	})
}

func (s shell) rmfs(c *cli.Context) error {
	var urls []string
	for _, url := range c.Args().Slice() {
		urls = append(urls, strings.TrimPrefix(url, "mfile:")) // which only a system that exists may have
	}
	return s.each(urls, func(e entry) error {
		if e.info == nil && c.Bool("f") {
			return nil
		}
		// A crash in the last step leaves an empty plain folder.
		if names, _ := mfs.Entries(s.fs, e.Path); !e.isDir() || s.isLink(e.Path) || !e.Multi && len(names) > 0 {
			return fmt.Errorf("%s is not a multifile system", e.URL)
		}
		return s.removeTree(e, c.Bool("f"))
	})
}

func (s shell) rm(c *cli.Context) error {
	return s.each(c.Args().Slice(), func(e entry) error {
		if e.isDir() && !s.isLink(e.Path) && !c.Bool("r") {
			return fmt.Errorf("%s is a folder: use -r, or m_rmdir", e.URL)
		}
		err := s.removeTree(e, c.Bool("f"))
		if e.info == nil && c.Bool("f") && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

// named returns the path in an entry's URL. It differs from Path for a link to a multifile.
func (s shell) named(e entry) string {
	path, _ := mfs.Path(s.fs, e.URL) // the URL has been resolved before
	return path
}

func (s shell) isLink(path string) bool {
	info, err := s.fs.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// removeTree never follows a link. With force it also removes what no control file accounts for.
func (s shell) removeTree(e entry, force bool) error {
	if link := s.named(e); s.isLink(link) {
		return mfs.Remove(s.fs, mfs.Location{URL: e.URL, Path: link, Partitions: []string{link}})
	}
	if !e.isDir() {
		if err := journal.Settle(s.fs, e.Location); err != nil {
			return err
		}
		return mfs.Remove(s.fs, e.Location)
	}
	here, _ := s.fs.RealPath(".")
	if real, _ := s.fs.RealPath(e.Path); real == "/" || strings.HasPrefix(here+"/", real+"/") {
		return fmt.Errorf("%s holds the current folder, so it is not removed", e.URL)
	}
	if err := s.eachChild(e, func(child entry, _ string) error { return s.removeTree(child, force) }); err != nil {
		return err
	}
	for _, dir := range e.Files() {
		strays, _ := mfs.Entries(s.fs, dir)
		if len(strays) > 0 && !force {
			return fmt.Errorf("%s holds %s, a stray partition or a job's working file: -f removes it too", dir, strays[0])
		}
		for _, name := range strays {
			if err := s.fs.RemoveAll(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return mfs.RemoveDirectory(s.fs, e.Path)
}

func (s shell) touch(c *cli.Context) error {
	return s.each(c.Args().Slice(), func(e entry) error {
		if e.isDir() {
			return fmt.Errorf("%s %w", e.URL, mfs.ErrFolder)
		}
		return mfs.Touch(s.fs, e.Location)
	})
}
