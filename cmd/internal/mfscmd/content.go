package mfscmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/catalog"
	"github.com/weir/weir/components/dataset"
	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/graph/query"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/remote"
	"github.com/weir/weir/mfs/vfs"
)

func (s shell) cat(c *cli.Context) error {
	stores := remote.Over(c.Context, s.fs, os.Getenv)
	defer stores.Disconnect()
	s.fs = stores
	found, err := journal.Expand(s.fs, c.Args().Slice())
	if err != nil {
		return err
	}
	for _, loc := range found {
		if dataset.Is(loc.Path) {
			if err := s.catDataSet(c, loc); err != nil {
				return err
			}
			continue
		}
		unmixed := mfs.Guard(s.fs, loc)
		for _, path := range loc.Partitions {
			// Between two files, io.Copy leaves the work to the kernel.
			if err := s.read(path, func(r io.Reader) error { _, err := io.Copy(c.App.Writer, r); return err }); err != nil {
				return err
			}
		}
		if err := unmixed(); err != nil {
			return err
		}
	}
	return nil
}

// catDataSet prints a data set's records as a file of its format would hold them.
func (s shell) catDataSet(c *cli.Context, loc mfs.Location) error {
	var q query.Query
	q.Connect(q.Add("input_file", c.Command.Name, components.Set("url", loc.URL)), "out", q.Add("output_file", "output", components.Set("url", mfs.Standard)), "in")
	return q.Run(c.Context, run.Options{Catalog: catalog.All(), FS: s.fs})
}

func (s shell) read(path string, use func(io.Reader) error) error {
	if path == mfs.Standard {
		return use(os.Stdin)
	}
	f, err := s.fs.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(f)
}

// filter turns one partition's bytes into another's.
type filter func(io.Writer, io.Reader) error

func unchanged(w io.Writer, r io.Reader) error {
	_, err := io.CopyBuffer(w, struct{ io.Reader }{r}, make([]byte, 256<<10))
	return err
}

// interruptible ends a long copy when the command is told to stop.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// write stages a filtered copy, partition to partition or all into one, on all cores.
func (s shell) write(ctx context.Context, j *journal.Journal, from, to entry, through filter) error {
	files, err := j.Create(to.Location, mfs.Replace)
	if err != nil {
		return err
	}
	failures, unmixed := make([]error, len(files)), mfs.Guard(s.fs, from.Location)
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	var running sync.WaitGroup
	for i, f := range files {
		sources := from.Partitions
		if len(files) > 1 {
			sources = sources[i : i+1]
		}
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			if to.info == nil && to.Path != mfs.Standard {
				failures[i] = s.keepPrivate(f, sources[0])
			}
			if failures[i] == nil {
				failures[i] = s.writePartition(ctx, f, sources, through)
			}
		})
	}
	running.Wait()
	return errors.Join(append(failures, unmixed())...)
}

// keepPrivate opens a new copy to no one who could not read its source.
func (s shell) keepPrivate(f vfs.File, source string) error {
	made, err := f.Stat()
	if err != nil {
		return err
	}
	if original, err := s.fs.Stat(source); err == nil && made.Mode().Perm()&^original.Mode().Perm() != 0 {
		return s.fs.Chmod(f.Name(), made.Mode().Perm()&original.Mode().Perm())
	}
	return nil
}

func (s shell) writePartition(ctx context.Context, f vfs.File, sources []string, through filter) error {
	out := vfs.NewAppender(f, 0)
	defer out.Abort()
	for _, path := range sources {
		if err := s.read(path, func(r io.Reader) error { return through(out, interruptible{ctx, r}) }); err != nil {
			return fmt.Errorf("copying %s: %w", path, err)
		}
	}
	return out.Close(true)
}

const gzipEnding = ".gz"

func (s shell) gzip(c *cli.Context) error {
	rename := func(path string) (string, error) {
		if strings.HasSuffix(path, gzipEnding) {
			return "", fmt.Errorf("%s already ends in %s", path, gzipEnding)
		}
		return path + gzipEnding, nil
	}
	return s.convert(c, rename, func(w io.Writer, r io.Reader) error {
		packer := gzip.NewWriter(w)
		if err := unchanged(packer, r); err != nil {
			return err
		}
		return packer.Close()
	})
}

func (s shell) gunzip(c *cli.Context) error {
	rename := func(path string) (string, error) {
		stem, found := strings.CutSuffix(path, gzipEnding)
		if !found {
			return "", fmt.Errorf("%s does not end in %s", path, gzipEnding)
		}
		return stem, nil
	}
	return s.convert(c, rename, func(w io.Writer, r io.Reader) error {
		unpacker, err := gzip.NewReader(r)
		if err == io.EOF {
			return nil // an empty partition
		} else if err != nil {
			return err
		}
		return unchanged(w, unpacker)
	})
}

// convert puts a filtered copy of each file, under a new name, in its place.
func (s shell) convert(c *cli.Context, rename func(string) (string, error), through filter) error {
	return s.transaction(c, func(j *journal.Journal) error {
		return s.eachPresent(c.Args().Slice(), func(from entry) error {
			path, err := rename(from.Path)
			if err != nil {
				return err
			}
			if !from.Multi {
				path = "file:" + path
			}
			to, err := s.resolve(path)
			switch {
			case err != nil:
				return err
			case to.info != nil && !c.Bool("f"):
				return fmt.Errorf("%s already exists: -f overwrites it", to.Path)
			case !c.Bool("k") && !from.isDir():
				// Before the reading, so that no job can commit to the file in between.
				err = j.Remove(from.Location)
			}
			if err == nil {
				err = s.check(from.Location)
			}
			if err != nil {
				return err
			}
			return s.write(c.Context, j, from, to, through)
		})
	})
}
