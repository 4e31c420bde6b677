package vfstest

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Tree holds files' content by their paths inside a folder.
type Tree map[string]string

// Write makes the files, and their folders, under root.
func (tree Tree) Write(t testing.TB, root string) {
	t.Helper()
	for name, content := range tree {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// ReadTree returns the regular files under root, hidden ones too, but for those in folders of the given names.
func ReadTree(t testing.TB, root string, skip ...string) Tree {
	t.Helper()
	tree := Tree{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains(skip, entry.Name()) {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		name, _ := filepath.Rel(root, path)
		tree[name] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// Diff describes how a tree differs from the one wanted, or returns "".
func (tree Tree) Diff(want Tree) string {
	var text strings.Builder
	names := maps.Clone(tree)
	maps.Copy(names, want)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		got, present := tree[name]
		switch wanted, expected := want[name]; {
		case !present:
			fmt.Fprintf(&text, "\n  %s is missing", name)
		case !expected:
			fmt.Fprintf(&text, "\n  %s is left over", name)
		case got != wanted:
			fmt.Fprintf(&text, "\n  %s holds %.200q, not %.200q", name, got, wanted)
		}
	}
	return text.String()
}

// Enter moves the test to a new folder, with $AB_WORK_DIR at work inside it. The
// folder is in memory where that is possible, since crash tests make very many files.
func Enter(t *testing.T) (root string) {
	root, err := os.MkdirTemp("/dev/shm", "weir-test")
	if err != nil {
		root = t.TempDir()
	}
	t.Cleanup(func() { os.RemoveAll(root) })
	if root, err = filepath.EvalSymlinks(root); err != nil {
		t.Fatal(err)
	}
	t.Chdir(root)
	t.Setenv("AB_WORK_DIR", filepath.Join(root, "work"))
	return root
}

// Exhaustive reports whether $WEIR_EXHAUSTIVE asks for the slow form of the crash tests.
func Exhaustive() bool { return os.Getenv("WEIR_EXHAUSTIVE") != "" }

// AtEveryOperation calls try with n = 1, 2 and so on, until try finds that its
// work ended before operation n. The kinds of loss take turns or, if the tests
// are exhaustive, each is tried at each n.
func AtEveryOperation(t *testing.T, try func(t *testing.T, n int, loss Loss) (reached bool)) {
	n, trials := 0, 0
	for reached := true; reached && !t.Failed(); {
		n++
		for kind, loss := range []Loss{LoseNothing, LoseAll, LoseSome(n)} {
			if Exhaustive() || kind == n%3 {
				t.Run(fmt.Sprint([]string{"kill", "power", "random"}[kind], n), func(t *testing.T) { reached = try(t, n, loss) })
				trials++
			}
		}
	}
	t.Logf("%d operations, %d trials", n-1, trials)
}
