package mfscmd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components/dataset"
	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/mfs"
)

func transferFlags() []cli.Flag {
	return []cli.Flag{
		option("f", "overwrite, as is the default"),
		&cli.StringFlag{Name: "format", Usage: "the record format, a `FILE`, for dealing records to another number of partitions"},
		&cli.StringFlag{Name: "key", Usage: "deal the records by this `{KEY}`, not in turn"},
		option("header", "each partition begins with a header line"),
	}
}

// transfer is one m_cp or m_mv. It first lists its work, so that a mistake in any part stops it all.
type transfer struct {
	shell
	c    *cli.Context
	move bool
	// bytes lists the files that go as they are, and records those that are dealt anew.
	bytes, records []pair
	// emptied lists the folders that a move leaves, innermost first.
	emptied []string
}

type pair struct{ from, to entry }

func (s shell) cp(c *cli.Context) error { return (&transfer{shell: s, c: c}).run() }
func (s shell) mv(c *cli.Context) error { return (&transfer{shell: s, c: c, move: true}).run() }

func (t *transfer) run() error {
	if !t.c.IsSet("format") && (t.c.IsSet("key") && !dataset.Is(t.c.Args().First()) || t.c.IsSet("header")) {
		return usageError("-key and -header need -format")
	}
	if _, err := t.fs.Stat(t.c.String("format")); err != nil && t.c.IsSet("format") {
		return usageError("-format: %v", err)
	}
	err := t.transaction(t.c, func(j *journal.Journal) error {
		if err := t.list(); err != nil {
			return err
		}
		for _, p := range t.bytes {
			if err := t.stage(j, p); err != nil {
				return err
			}
		}
		return nil
	})
	for _, p := range t.records {
		if err == nil {
			err = redeal(t.c, t.fs, p.from.Location, p.to.Location)
		}
		if err == nil && t.move {
			err = mfs.Remove(t.fs, p.from.Location)
		}
	}
	for _, dir := range t.emptied {
		if err == nil {
			err = mfs.RemoveDirectory(t.fs, dir)
		}
	}
	return err
}

func (t *transfer) stage(j *journal.Journal, p pair) error {
	switch {
	case !t.move:
	case len(p.from.Partitions) == len(p.to.Partitions) && (p.to.info == nil || p.to.info.Mode().IsRegular()):
		return j.Move(p.from.Location, p.to.Location)
	default:
		if err := j.Remove(p.from.Location); err != nil {
			return err
		}
	}
	return t.write(t.c.Context, j, p.from, p.to, unchanged)
}

func (t *transfer) list() error {
	args := t.c.Args().Slice()
	var sources []entry
	if err := t.eachPresent(args[:len(args)-1], func(e entry) error { sources = append(sources, e); return nil }); err != nil {
		return err
	}
	target, err := t.resolve(args[len(args)-1])
	switch {
	case err != nil:
		return err
	case target.Path == mfs.Standard:
		return usageError("m_cat writes to standard output")
	case !target.isDir() && (len(sources) > 1 || strings.HasSuffix(target.URL, "/") && !sources[0].isDir()):
		return fmt.Errorf("%s is not a folder", target.URL)
	}
	for _, from := range sources {
		to := target
		if target.isDir() {
			if to, err = t.child(target, filepath.Base(t.named(from))); err != nil {
				return err
			}
		}
		if err := t.add(from, to); err != nil {
			return err
		}
	}
	return nil
}

func (t *transfer) add(from, to entry) error {
	if from.isDir() {
		return t.addFolder(from, to)
	}
	if err := t.check(from.Location); err != nil {
		return err
	}
	switch {
	case !from.info.Mode().IsRegular() && t.move:
		return fmt.Errorf("%s is not a regular file", from.URL)
	case t.overlap(from, to):
		return fmt.Errorf("%s and %s are the same file", from.URL, to.URL)
	case slices.ContainsFunc(slices.Concat(t.bytes, t.records), func(p pair) bool { return p.to.Path == to.Path }):
		return fmt.Errorf("two files would both become %s", to.URL)
	case t.c.IsSet("format") && (len(from.Partitions) != len(to.Partitions) || dataset.Is(from.Path) != dataset.Is(to.Path)), t.c.IsSet("key"),
		dataset.Is(from.Path) && dataset.Is(to.Path) && to.Multi && len(from.Partitions) != len(to.Partitions):
		t.records = append(t.records, pair{from, to})
	case len(from.Partitions) == len(to.Partitions) || len(to.Partitions) == 1:
		t.bytes = append(t.bytes, pair{from, to})
	default:
		return usageError("%s has depth %d and %s has depth %d: give the record format with -format, so that records can be dealt",
			from.URL, len(from.Partitions), to.URL, len(to.Partitions))
	}
	return nil
}

// overlap reports whether writing one entry would write a file of the other.
func (t *transfer) overlap(a, b entry) bool {
	taken := map[string]bool{}
	for _, path := range slices.Concat(a.Files(), b.Files()) {
		real, err := t.fs.RealPath(path)
		if err == nil && taken[real] {
			return true
		}
		taken[real] = true
	}
	return false
}

func (t *transfer) addFolder(from, to entry) error {
	source, _ := t.fs.RealPath(from.Path)
	target, _ := t.fs.RealPath(to.Path)
	siblings, err := mfs.Directories(t.fs, filepath.Dir(to.Path))
	switch {
	case err != nil:
		return err
	case !t.move && !t.c.Bool("r"):
		return fmt.Errorf("%s is a folder: use -r", from.URL)
	case strings.HasPrefix(target+"/", source+"/"):
		return fmt.Errorf("%s cannot go inside itself", from.URL)
	case t.move && from.Multi && siblings == nil && !(to.isDir() && to.Multi):
		return fmt.Errorf("%s is a multidirectory, so it can move only into another: make one with m_mkfs", from.URL)
	case t.move && !from.Multi && siblings == nil && to.info == nil:
		err := t.fs.Rename(from.Path, to.Path)
		if err == nil {
			return errors.Join(t.fs.SyncDir(filepath.Dir(to.Path)), t.fs.SyncDir(filepath.Dir(from.Path)))
		} else if !errors.Is(err, syscall.EXDEV) {
			return err
		}
	}
	if t.move && t.isLink(from.Path) {
		return &os.PathError{Op: "move", Path: from.URL, Err: errors.New("is a link to a folder")}
	}
	if err := t.makeFolder(to.Path, true, nil); err != nil {
		return err
	}
	err = t.eachChild(from, func(child entry, name string) error {
		inner, err := t.child(to, name)
		if err != nil {
			return err
		}
		return t.add(child, inner)
	})
	if t.move {
		t.emptied = append(t.emptied, from.Path)
	}
	return err
}
