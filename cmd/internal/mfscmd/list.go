package mfscmd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"text/tabwriter"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/mfs/vfs"
)

// sizes holds a number of bytes for each partition.
type sizes []int64

func (z sizes) total() (sum int64) {
	for _, size := range z {
		sum += size
	}
	return sum
}

// skew is how far the mean partition falls short of the largest.
func (z sizes) skew() string {
	largest := float64(slices.Max(z))
	if largest == 0 {
		return "0.0%"
	}
	return fmt.Sprintf("%.1f%%", 100*(largest-float64(z.total())/float64(len(z)))/largest)
}

// sizesOf measures a file's partitions. It returns what it can with the error for a broken multifile.
func (s shell) sizesOf(e entry) (sizes, error) {
	z := make(sizes, len(e.Partitions))
	if !e.Multi && !e.isDir() {
		z[0] = e.info.Size()
	}
	if !e.Multi || e.isDir() {
		return z, nil
	}
	err := s.check(e.Location)
	for i, path := range e.Partitions {
		if info, err := s.fs.Stat(path); err == nil {
			z[i] = info.Size()
		}
	}
	return z, err
}

func kilobytes(n int64) int64 { return (n + 1023) / 1024 }

// table aligns the tab-ended cells that fill writes.
func table(c *cli.Context, fill func(io.Writer) error) error {
	w := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	return errors.Join(fill(w), w.Flush())
}

func (s shell) ls(c *cli.Context) error {
	return table(c, func(w io.Writer) error {
		return s.eachPresent(argsOrHere(c), func(e entry) error {
			if !e.isDir() || c.Bool("d") {
				return s.listEntry(c, w, e, e.URL)
			}
			if c.NArg() > 1 {
				fmt.Fprintf(w, "%s:\n", e.URL)
			}
			return s.eachChild(e, func(child entry, name string) error {
				if strings.HasPrefix(name, ".") && !c.Bool("a") {
					return nil
				}
				return s.listEntry(c, w, child, name)
			})
		})
	})
}

func (s shell) listEntry(c *cli.Context, w io.Writer, e entry, name string) error {
	z, err := s.sizesOf(e)
	if c.Bool("l") {
		describeLong(w, e, z)
	}
	fmt.Fprintln(w, name)
	if !c.Bool("partitions") || !e.Multi {
		return err
	}
	for i, path := range e.Partitions {
		if info, err := s.fs.Stat(path); err == nil && c.Bool("l") {
			describeLong(w, entry{info: info}, z[i:i+1])
		}
		fmt.Fprintf(w, "  + %s\n", path)
	}
	return err
}

func describeLong(w io.Writer, e entry, z sizes) {
	kind, skew := "-", "-"
	switch {
	case e.Multi && e.isDir():
		kind = "D"
	case e.Multi:
		kind, skew = "M", z.skew()
	case e.isDir():
		kind = "d"
	case e.info.Mode()&fs.ModeSymlink != 0:
		kind = "l"
	}
	owner, group := "?", "?"
	if stat, known := e.info.Sys().(*syscall.Stat_t); known {
		owner, group = accountName(users(), stat.Uid), accountName(groups(), stat.Gid)
	}
	fmt.Fprintf(w, "%s%s\t%d\t%s\t%s\t%15s\t%s\t%5s\t", kind, e.info.Mode().Perm().String()[1:], len(z), owner, group,
		render.Grouped(z.total()), e.info.ModTime().Format("2006-01-02 15:04"), skew)
}

// Package os/user would link the C library, and Weir is one static binary. Without the files, numbers are shown.
var (
	users  = sync.OnceValue(func() []byte { text, _ := os.ReadFile("/etc/passwd"); return text })
	groups = sync.OnceValue(func() []byte { text, _ := os.ReadFile("/etc/group"); return text })
)

func accountName(accounts []byte, id uint32) string {
	number := fmt.Sprint(id)
	for line := range strings.Lines(string(accounts)) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[2] == number {
			return fields[0]
		}
	}
	return number
}

func (s shell) du(c *cli.Context) error {
	return table(c, func(w io.Writer) error {
		return s.eachPresent(argsOrHere(c), func(e entry) error {
			_, _, err := s.usage(c, w, e, true)
			return err
		})
	})
}

// usage adds up a tree. In a multidirectory, only what has its depth counts towards skew.
func (s shell) usage(c *cli.Context, w io.Writer, e entry, named bool) (z sizes, total int64, err error) {
	z, err = s.sizesOf(e)
	total = z.total()
	if e.isDir() {
		err = s.eachChild(e, func(child entry, _ string) error {
			inner, bytes, err := s.usage(c, w, child, false)
			for i := range inner {
				if len(inner) == len(z) {
					z[i] += inner[i]
				}
			}
			total += bytes
			return err
		})
	}
	if named || e.isDir() && !c.Bool("s") {
		fmt.Fprintf(w, "%d\t%s\t%s\n", kilobytes(total), z.skew(), e.URL)
		for i, size := range z {
			if c.Bool("partitions") && e.Multi {
				fmt.Fprintf(w, "%d\t-\t  + %s\n", kilobytes(size), e.Partitions[i])
			}
		}
	}
	return z, total, err
}

func (s shell) df(c *cli.Context) error {
	return table(c, func(w io.Writer) error {
		fmt.Fprintln(w, "1024-blocks\tUsed\tAvailable\tCapacity\tSkew\tFilesystem")
		return s.eachPresent(argsOrHere(c), func(e entry) error {
			var whole space
			var each []space
			var used sizes
			counted := map[uint64]bool{} // partitions may share a disk
			for i, path := range e.Partitions {
				disk, device, err := spaceAt(path)
				if err != nil {
					return fmt.Errorf("%s: partition %d: %s: %w", e.URL, i, path, err)
				}
				if each, used = append(each, disk), append(used, disk.used); !counted[device] {
					counted[device] = true
					whole = space{whole.size + disk.size, whole.used + disk.used, whole.free + disk.free}
				}
			}
			whole.show(w, used.skew(), e.URL)
			for i, disk := range each {
				if c.Bool("partitions") && e.Multi {
					disk.show(w, "-", "  + "+e.Partitions[i])
				}
			}
			return nil
		})
	})
}

// space describes a disk, in bytes.
type space struct{ size, used, free int64 }

func spaceAt(path string) (disk space, device uint64, err error) {
	var file unix.Stat_t
	var stat unix.Statfs_t
	if err := unix.Stat(path, &file); err != nil {
		return disk, 0, err
	}
	err = unix.Statfs(path, &stat)
	block := int64(stat.Bsize)
	return space{int64(stat.Blocks) * block, int64(stat.Blocks-stat.Bfree) * block, int64(stat.Bavail) * block}, uint64(file.Dev), err
}

func (d space) show(w io.Writer, skew, name string) {
	fmt.Fprintf(w, "%d\t%d\t%d\t%d%%\t%s\t%s\n", kilobytes(d.size), kilobytes(d.used), kilobytes(d.free), 100*d.used/max(1, d.used+d.free), skew, name)
}

func (s shell) expand(c *cli.Context) error {
	return s.each(c.Args().Slice(), func(e entry) (err error) {
		if present, _ := vfs.Exists(s.fs, filepath.Dir(e.Path)); !present {
			return fmt.Errorf("%s: no such file or folder", e.URL)
		}
		lines := slices.Clone(e.Partitions)
		for i, path := range lines {
			if !c.Bool("native") {
				lines[i] = "file:" + path
			}
		}
		if c.Bool("n") {
			lines = []string{strconv.Itoa(len(lines))}
		}
		_, err = fmt.Fprintln(c.App.Writer, strings.Join(lines, "\n"))
		return err
	})
}
