package mfs_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/mfs/vfs/vfstest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// system makes a multifile system that holds one multifile, mfs/sales.
func system(t *testing.T) (root string) {
	root = vfstest.Enter(t)
	check(t, mfs.MakeSystem(vfs.OS, "mfs", []string{"disk0/p0", "disk 1/p1"}))
	vfstest.Tree{"mfs/sales": string(mfs.Control([]int64{2, mfs.AnySize})), "disk0/p0/sales": "a\n", "disk 1/p1/sales": "", "mfs/notes": "plain"}.Write(t, root)
	return root
}

// The files in testdata pin the stored formats: a change to one needs a new version.
func TestControlFilesAreStable(t *testing.T) {
	golden := vfstest.ReadTree(t, "testdata")
	root := system(t)
	check(t, mfs.MakeDirectory(vfs.OS, root+"/mfs/sub"))
	made := vfstest.ReadTree(t, root)
	got := vfstest.Tree{"multifile": made["mfs/sales"], "system.mdir": made["mfs/.mdir"], "directory.mdir": made["mfs/sub/.mdir"]}
	if diff := got.Diff(golden); diff != "" {
		t.Error(diff)
	}
}

func TestResolve(t *testing.T) {
	root := system(t)
	check(t, os.Symlink("mfs/sales", "link"))
	for url, want := range map[string]string{
		"mfile:mfs/sales":                        "true [/disk0/p0/sales /disk 1/p1/sales]",
		"link":                                   "true [/disk0/p0/sales /disk 1/p1/sales]",
		"mfile://localhost" + root + "/mfs/next": "true [/disk0/p0/next /disk 1/p1/next]",
		"mfs/next":                               "true [/disk0/p0/next /disk 1/p1/next]",
		"file:mfs/next":                          "false [/mfs/next]",
		"mfs/notes":                              "false [/mfs/notes]",
		"file://" + root + "/a:b":                "false [/a:b]",
		"-":                                      "false [-]",
		"mfile:disk0/x":                          "is not a multidirectory",
		"file://elsewhere/x":                     "names another machine, elsewhere",
		"sftp://me:secret@host/x":                "must not hold a password",
		"sftp://me:12/secret@host/x":             "must not hold a password",
		"s3://key:secret@bucket/x":               "must not hold credentials",
		"s3://bucket":                            "s3://BUCKET/KEY",
		"s3://bucket/a//b c":                     "false [s3://bucket/a//b c]",
		"ftp://me:secret@host/x":                 "ftp:// URLs are not supported",
		"":                                       "names no file",
	} {
		loc, err := mfs.Resolve(vfs.OS, url)
		got := strings.ReplaceAll(fmt.Sprint(loc.Multi, loc.Partitions, err), root, "")
		if !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%q gave %s, want %s", url, got, want)
		}
	}
}

func TestABrokenMultifileIsAnErrorThatNamesThePart(t *testing.T) {
	for want, damage := range map[string]func() error{
		"partition 1 is missing: /disk 1/p1/sales":                func() error { return os.RemoveAll("disk 1") },
		"partition 0 does not match: /disk0/p0/sales has 1 bytes": func() error { return os.Truncate("disk0/p0/sales", 1) },
		"has 1 partitions, but its multidirectory has 2":          func() error { return os.WriteFile("mfs/sales", mfs.Control([]int64{2}), 0) },
		"/mfs/sales is damaged: it is cut short":                  func() error { return os.Truncate("mfs/sales", 20) },
		"/mfs/sales is not the control file":                      func() error { return os.Truncate("mfs/sales", 0) },
		"/mfs/.mdir is not the control file":                      func() error { return os.Truncate("mfs/.mdir", 0) },
		`of version "2"`:                                          func() error { return os.WriteFile("mfs/sales", []byte("weir multifile 2\n"), 0) },
	} {
		root := system(t)
		check(t, damage())
		for _, url := range []string{"mfs/sales", "mfile:mfs/s*"} {
			_, err := mfs.Expand(vfs.OS, []string{url})
			if !strings.Contains(strings.ReplaceAll(fmt.Sprint(err), root, ""), want) || errors.Is(err, os.ErrNotExist) {
				t.Errorf("%s gave %v, want %s", url, err, want)
			}
		}
	}
}

func TestAGlobSkipsFoldersAndMustMatch(t *testing.T) {
	root := system(t)
	check(t, mfs.MakeDirectory(vfs.OS, root+"/mfs/sub"))
	found, err := mfs.Expand(vfs.OS, []string{"mfs/*"})
	if err != nil || len(found) != 2 || found[0].Multi || !found[1].Multi {
		t.Errorf("got %v, %v", found, err)
	}
	if _, err := mfs.Expand(vfs.OS, []string{"mfs/su*"}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestACopiedTreeUsesItsOwnPartitions(t *testing.T) {
	original := system(t)
	root := vfstest.Enter(t)
	vfstest.ReadTree(t, original).Write(t, root)
	if found, err := mfs.Expand(vfs.OS, []string{"mfs/sales"}); err != nil || found[0].Partitions[0] != root+"/disk0/p0/sales" {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestMakeSystemRefuses(t *testing.T) {
	system(t)
	for args, want := range map[string]string{
		"new a a": "overlaps", "new a a/b": "overlaps", "new new": "overlaps", "new/in new": "overlaps",
		"new disk0/p0": "is not empty", "mfs a b": "already exists with other partitions", "new": "1 to 1024",
	} {
		words := strings.Fields(args)
		if err := mfs.MakeSystem(vfs.OS, words[0], words[1:]); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %s", args, err, want)
		}
	}
}
