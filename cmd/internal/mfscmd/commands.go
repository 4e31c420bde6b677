// Package mfscmd holds the m_ commands that act on files and multifiles alike.
package mfscmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

// Commands returns the commands, acting on the machine's file system.
func Commands() []*cli.Command { return commands(vfs.OS) }

// shell carries the file system, so that tests can crash the commands.
type shell struct{ fs vfs.FS }

func commands(fsys vfs.FS) []*cli.Command {
	s := shell{fsys}
	partitions := option("partitions", "show each partition too")
	force := option("f", "overwrite a file that has the new name")
	keep := option("k", "keep the original")
	return []*cli.Command{
		command("m_mkfs", "CONTROL PARTITION...", "Make a multifile system", 2, s.mkfs),
		command("m_rmfs", "CONTROL...", "Remove a multifile system and all that it holds", 1, s.rmfs,
			option("f", "ignore a missing system, and remove stray files in its partitions")),
		command("m_mkdir", "URL...", "Make folders or multidirectories", 1, s.mkdir,
			option("p", "make missing parents, and accept a folder that exists"),
			&cli.StringFlag{Name: "mode", Aliases: []string{"m"}, Usage: "the permissions, as for m_chmod"}),
		command("m_rmdir", "URL...", "Remove empty folders or multidirectories", 1, s.rmdir),
		command("m_ls", "[URL...]", "List files and multifiles", 0, s.ls,
			option("l", "show type, permissions, depth, owner, group, bytes, time and skew"),
			option("a", "show names that begin with a dot"), option("d", "list a folder itself, not what it holds"), partitions),
		command("m_touch", "URL...", "Make empty files or multifiles, or renew their time", 1, s.touch),
		command("m_rm", "URL...", "Remove files and multifiles", 1, s.rm,
			option("f", "ignore missing files, and remove stray files in partitions"), recursive()),
		command("m_cp", "FROM... TO", "Copy files and multifiles", 2, stoppable(s.cp), append(transferFlags(), recursive())...),
		command("m_mv", "FROM... TO", "Move files, multifiles and folders", 2, stoppable(s.mv), transferFlags()...),
		command("m_cat", "URL...", "Print files, partition by partition", 1, s.cat),
		command("m_du", "[URL...]", "Show kilobytes used, and skew", 0, s.du, option("s", "show only a total for each URL"), partitions),
		command("m_df", "[URL...]", "Show kilobytes free on the disks behind a URL", 0, s.df, partitions),
		command("m_expand", "URL...", "Print the partitions of a multifile or multidirectory", 1, s.expand,
			option("native", "print paths, not URLs"), option("n", "print only the number of partitions")),
		command("m_chmod", "MODE URL...", "Change permissions, as 640 or g+w,o=", 2, s.chmod, recursive()),
		command("m_gzip", "URL...", "Compress each partition, and add .gz to the name", 1, stoppable(s.gzip), force, keep),
		command("m_gunzip", "URL...", "Expand each partition, and take .gz off the name", 1, stoppable(s.gunzip), force, keep),
		envCommand(),
	}
}

func option(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

func recursive() cli.Flag {
	return &cli.BoolFlag{Name: "r", Aliases: []string{"R"}, Usage: "act on folders and all that they hold", DisableDefaultText: true}
}

func command(name, args, usage string, least int, action cli.ActionFunc, flags ...cli.Flag) *cli.Command {
	return &cli.Command{
		Name: name, ArgsUsage: args, Usage: usage, Flags: flags, Category: "Files and multifiles",
		// A file may be named help.
		HideHelpCommand: true, UseShortOptionHandling: true,
		Action: func(c *cli.Context) error {
			if c.NArg() < least {
				return usageError("usage: %s [OPTIONS] %s", name, args)
			}
			if name != "m_cat" && slices.ContainsFunc(c.Args().Slice(), mfs.IsRemote) {
				return usageError("%s works only on local files: m_cat reads a remote one, and a graph writes one", name)
			}
			return action(c)
		},
	}
}

// stoppable lets a long command discard its work at the first interrupt. A second one ends it at once.
func stoppable(action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop)
		c.Context = ctx
		return action(c)
	}
}

func usageError(format string, args ...any) error { return cli.Exit(fmt.Sprintf(format, args...), 2) }

// entry is a file, a multifile, a folder or a multidirectory. For a
// multidirectory, Partitions holds folders.
type entry struct {
	mfs.Location
	// info is nil if nothing is there. It describes a link, unless the link leads to a file.
	info os.FileInfo
}

func (e entry) isDir() bool { return e.info != nil && e.info.IsDir() }

// describe looks at a location. With follow, a link to a folder is that folder.
func (s shell) describe(loc mfs.Location, follow bool) (entry, error) {
	info, err := s.fs.Lstat(loc.Path)
	if vfs.Missing(err) {
		return entry{Location: loc}, nil
	} else if err != nil {
		return entry{}, err
	}
	if target, err := s.fs.Stat(loc.Path); err == nil && (follow || !target.IsDir()) {
		info = target
	}
	if info.IsDir() {
		dirs, err := mfs.Directories(s.fs, loc.Path)
		if err != nil {
			return entry{}, err
		}
		if loc.Multi, loc.Partitions = dirs != nil, dirs; dirs == nil {
			loc.Partitions = []string{loc.Path}
		}
	}
	return entry{loc, info}, nil
}

func (s shell) resolve(url string) (entry, error) {
	loc, err := mfs.Resolve(s.fs, url)
	if err != nil {
		return entry{}, err
	}
	return s.describe(loc, true)
}

// child describes a name in a folder.
func (s shell) child(dir entry, name string) (entry, error) {
	loc, err := mfs.Resolve(s.fs, filepath.Join(dir.Path, name))
	if err != nil {
		return entry{}, err
	}
	loc.URL = strings.TrimSuffix(dir.URL, "/") + "/" + name
	return s.describe(loc, false)
}

// eachChild visits what a folder holds, but for the working files of jobs.
func (s shell) eachChild(dir entry, visit func(child entry, name string) error) error {
	names, err := mfs.Entries(s.fs, dir.Path)
	for _, name := range names {
		if _, working := vfs.HiddenRole(name); !working {
			child, failure := s.child(dir, name)
			if failure == nil {
				failure = visit(child, name)
			}
			err = errors.Join(err, failure)
		}
	}
	return err
}

// each visits what the URLs name or match, and goes on after a failure.
func (s shell) each(urls []string, visit func(entry) error) (all error) {
	for _, url := range urls {
		found, err := mfs.Find(s.fs, url)
		if err == nil && len(found) == 0 {
			var literal mfs.Location
			if literal, err = mfs.Resolve(s.fs, url); err == nil {
				found = append(found, literal)
			}
		}
		all = errors.Join(all, err)
		for _, loc := range found {
			// A commit that was cut short may yet make or remove the file.
			err := journal.Settle(s.fs, loc)
			var e entry
			if err == nil {
				e, err = s.describe(loc, true)
			}
			if err == nil {
				err = visit(e)
			}
			all = errors.Join(all, err)
		}
	}
	return all
}

// eachPresent is each for commands that need the thing to exist.
func (s shell) eachPresent(urls []string, visit func(entry) error) error {
	return s.each(urls, func(e entry) error {
		if e.info == nil {
			return fmt.Errorf("%s: no such file or folder", e.URL)
		}
		return visit(e)
	})
}

// check returns why a file cannot be read, once any commit to it is settled.
func (s shell) check(loc mfs.Location) error {
	if err := journal.Settle(s.fs, loc); err != nil {
		return err
	}
	return mfs.Check(s.fs, loc)
}

// transaction commits what stage stages, whole or not at all.
func (s shell) transaction(c *cli.Context, stage func(*journal.Journal) error) error {
	return journal.Do(s.fs, journal.WorkDir(os.Getenv), append([]string{c.Command.Name}, c.Args().Slice()...), stage)
}

func argsOrHere(c *cli.Context) []string {
	if c.NArg() == 0 {
		return []string{"."}
	}
	return c.Args().Slice()
}
