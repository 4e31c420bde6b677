package vfstest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

// Loss says, for one folder or file after another, whether its unsynced changes are lost.
type Loss func() bool

var (
	// LoseNothing is what a kill does.
	LoseNothing Loss
	// LoseAll is the worst that a power cut does to any one file.
	LoseAll Loss = func() bool { return true }
)

// LoseSome loses changes at random, and may keep a file's new size without its new bytes.
func LoseSome(seed int) Loss {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	return func() bool { return random.IntN(2) == 0 }
}

// node is a file, link or folder, with what was last synced of it.
type node struct {
	mode fs.FileMode
	// held keeps the inode from being reused, and reads it after it has lost its names.
	held     *os.File
	data     []byte // or a link's target
	modified time.Time
	names    map[string]*node
}

// memory is what the disk would hold after a power cut.
type memory struct {
	t     testing.TB
	root  *node
	nodes map[uint64]*node // by inode
}

func (m *memory) must(err error) {
	if err != nil {
		m.t.Helper()
		m.t.Fatalf("the test disk itself failed: %v", err)
	}
}

func inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

func remember(t testing.TB, root string) *memory {
	m := &memory{t: t, nodes: map[uint64]*node{}}
	m.root = m.at(root)
	m.must(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = m.syncDir(path)
		} else if err == nil && entry.Type().IsRegular() {
			m.at(path).sync(m)
		}
		return err
	}))
	return m
}

// at returns the node of a path, or nil for a pipe, a device or nothing.
func (m *memory) at(path string) *node {
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	if target, err := os.Readlink(path); err == nil {
		return &node{mode: fs.ModeSymlink, data: []byte(target)}
	}
	if m.nodes[inode(info)] == nil && (info.IsDir() || info.Mode().IsRegular()) {
		held, err := os.Open(path)
		m.must(err)
		m.nodes[inode(info)] = &node{mode: info.Mode(), held: held, modified: info.ModTime()}
	}
	return m.nodes[inode(info)]
}

func (n *node) read(m *memory) ([]byte, fs.FileInfo) {
	info, err := n.held.Stat()
	m.must(err)
	data, err := io.ReadAll(io.NewSectionReader(n.held, 0, info.Size()))
	m.must(err)
	return data, info
}

func (n *node) sync(m *memory) {
	data, info := n.read(m)
	n.data, n.modified = data, info.ModTime()
}

func (m *memory) syncFile(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	m.at(f.Name())
	if n := m.nodes[inode(info)]; n != nil {
		n.sync(m)
	}
	return nil
}

func (m *memory) syncDir(path string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	dir := m.at(path)
	dir.names = map[string]*node{}
	for _, entry := range entries {
		if child := m.at(filepath.Join(path, entry.Name())); child != nil {
			dir.names[entry.Name()] = child
		}
	}
	return nil
}

func (m *memory) close() {
	for _, n := range m.nodes {
		n.held.Close()
	}
}

// restore rewrites the folder. It leaves in place what is already right, which
// keeps the test's current folder valid.
func (m *memory) restore(root string, lose Loss) {
	m.must(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && !lose() {
			err = m.syncDir(path)
		}
		return err
	}))
	m.restoreDir(root, m.root, lose, map[*node]string{})
}

func (m *memory) restoreDir(path string, dir *node, lose Loss, placed map[*node]string) {
	entries, err := os.ReadDir(path)
	m.must(err)
	for _, entry := range entries {
		if child := filepath.Join(path, entry.Name()); m.at(child) != dir.names[entry.Name()] {
			m.must(os.RemoveAll(child))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(dir.names)) {
		n, child := dir.names[name], filepath.Join(path, name)
		switch {
		case n.mode.IsDir():
			m.must(os.MkdirAll(child, n.mode.Perm()))
			m.restoreDir(child, n, lose, placed)
		case n.mode == fs.ModeSymlink:
			m.must(os.Symlink(string(n.data), child))
		case placed[n] != "":
			os.Remove(child)
			m.must(os.Link(placed[n], child))
		default:
			m.restoreFile(child, n, lose)
			placed[n] = child
		}
	}
}

func (m *memory) restoreFile(path string, n *node, lose Loss) {
	now, info := n.read(m)
	data, modified := now, info.ModTime()
	if lose() {
		data, modified = n.data, n.modified
	} else if len(now) > len(n.data) && bytes.HasPrefix(now, n.data) && lose() {
		data = append(slices.Clone(n.data), make([]byte, len(now)-len(n.data))...)
	}
	if m.at(path) != n || !bytes.Equal(data, now) {
		m.must(errors.Join(os.WriteFile(path, data, 0o600), os.Chmod(path, info.Mode().Perm())))
	}
	m.must(os.Chtimes(path, modified, modified))
}
