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
