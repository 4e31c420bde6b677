// Package vfstest is a file system for tests that crashes, fills up or refuses writes.
//
// It acts on a real folder, so code that bypasses package vfs sees the same
// files, and keeps beside it a record of what has been synced. Restart rewrites
// the folder as a power cut would have left it.
package vfstest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/mfs/vfs"
)

// ErrCrashed is the error of every change from a crash until Restart.
var ErrCrashed = errors.New("the machine has crashed")

// Disk is a vfs.FS. An operation, for its counts, is any call that can change
// a file or sync one. Reading always works.
type Disk struct {
	vfs.FS
	t    testing.TB
	root string

	mu         sync.Mutex
	operations int
	syncs      int
	// fault returns the error of the next operation, if it is to have one.
	fault   func(path string) error
	crashed bool
	room    int64 // bytes that files may grow by, or -1
	noLinks bool
	open    []io.Closer
	durable *memory
}

// New returns a disk over a folder, whose present content counts as synced.
func New(t testing.TB, root string) *Disk {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		t.Fatal(err)
	}
	d := &Disk{FS: vfs.OS, t: t, root: root}
	d.Restart(LoseNothing)
	t.Cleanup(d.Close)
	return d
}

func (d *Disk) set(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

// CrashAt makes the nth operation from now, counted from 1, and all after it
// fail. If it is a write, half of it gets through.
func (d *Disk) CrashAt(n int) {
	d.set(func() {
		d.fault = func(string) error {
			if n--; n > 0 {
				return nil
			}
			d.crashed = true
			return ErrCrashed
		}
	})
}

// FailAt makes only the nth operation from now fail, with err.
func (d *Disk) FailAt(n int, err error) {
	d.set(func() {
		d.fault = func(string) error {
			if n--; n != 0 {
				return nil
			}
			return err
		}
	})
}

// Refuse denies every change inside a folder.
func (d *Disk) Refuse(dir string) {
	d.set(func() {
		d.fault = func(path string) error {
			if path, _ = filepath.Abs(path); strings.HasPrefix(path, dir+"/") {
				return syscall.EACCES
			}
			return nil
		}
	})
}

// FillAfter lets files grow by only so many more bytes. Truncation gives room back.
func (d *Disk) FillAfter(bytes int64) { d.set(func() { d.room = bytes }) }

// ForbidLinks refuses hard links, as some file systems do. Restart does not undo it.
func (d *Disk) ForbidLinks() { d.set(func() { d.noLinks = true }) }

// Crashed reports whether the crash has happened.
func (d *Disk) Crashed() (crashed bool) {
	d.set(func() { crashed = d.crashed })
	return crashed
}

// Counts returns the operations since the last restart, and how many of them were syncs.
func (d *Disk) Counts() (operations, syncs int) {
	d.set(func() { operations, syncs = d.operations, d.syncs })
	return operations, syncs
}

// Restart ends all faults, closes all files and locks, and loses unsynced changes.
// With LoseNothing they stay unsynced, as after a kill.
func (d *Disk) Restart(loss Loss) {
	d.closeAll()
	d.set(func() {
		d.operations, d.syncs, d.fault, d.crashed, d.room = 0, 0, nil, false, -1
		if d.durable != nil && loss == nil {
			return
		}
		if d.durable != nil {
			d.durable.restore(d.root, loss)
			d.durable.close()
		}
		d.durable = remember(d.t, d.root)
	})
}

// Close frees the disk's descriptors before the test ends.
func (d *Disk) Close() {
	d.closeAll()
	d.set(d.durable.close)
}

func (d *Disk) closeAll() {
	d.set(func() {
		for _, c := range d.open {
			c.Close()
		}
		d.open = nil
	})
}

// do counts an operation and runs it unless it is to fail.
func (d *Disk) do(op, path string, run func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.operations++
	if d.fault != nil {
		if err := d.fault(path); err != nil {
			return &fs.PathError{Op: op, Path: path, Err: err}
		}
	}
	return run()
}

// Open implements vfs.FS.
func (d *Disk) Open(name string) (vfs.File, error) { return d.OpenFile(name, os.O_RDONLY, 0) }

// Create implements vfs.FS.
func (d *Disk) Create(name string) (vfs.File, error) {
	return d.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// OpenFile implements vfs.FS.
func (d *Disk) OpenFile(name string, flag int, perm fs.FileMode) (opened vfs.File, err error) {
	if flag == os.O_RDONLY {
		return d.FS.OpenFile(name, flag, perm)
	}
	err = d.do("open", name, func() error {
		f, err := os.OpenFile(name, flag, perm)
		if err == nil {
			opened, d.open = &file{f, f, d}, append(d.open, f)
		}
		return err
	})
	return opened, err
}

// Lock implements vfs.FS.
func (d *Disk) Lock(name string, perm fs.FileMode) (lock io.Closer, err error) {
	err = d.do("lock", name, func() error {
		if lock, err = d.FS.Lock(name, perm); err == nil {
			d.open = append(d.open, lock)
		}
		return err
	})
	return lock, err
}

// Rename implements vfs.FS.
func (d *Disk) Rename(from, to string) error {
	return d.do("rename", to, func() error { return d.FS.Rename(from, to) })
}

// Link implements vfs.FS.
func (d *Disk) Link(from, to string) error {
	return d.do("link", to, func() error {
		if d.noLinks {
			return &os.LinkError{Op: "link", Old: from, New: to, Err: syscall.EPERM}
		}
		return d.FS.Link(from, to)
	})
}

// Remove implements vfs.FS.
func (d *Disk) Remove(name string) error {
	return d.do("remove", name, func() error { return d.FS.Remove(name) })
}

// RemoveAll implements vfs.FS, with an operation for each name.
func (d *Disk) RemoveAll(name string) error {
	if info, err := os.Lstat(name); err == nil && info.IsDir() {
		entries, _ := os.ReadDir(name)
		for _, entry := range entries {
			if err := d.RemoveAll(filepath.Join(name, entry.Name())); err != nil {
				return err
			}
		}
	}
	return vfs.RemoveIfPresent(d, name)
}

// MkdirAll implements vfs.FS.
func (d *Disk) MkdirAll(name string, perm fs.FileMode) error {
	return d.do("mkdir", name, func() error { return d.FS.MkdirAll(name, perm) })
}

// Chmod implements vfs.FS.
func (d *Disk) Chmod(name string, mode fs.FileMode) error {
	return d.do("chmod", name, func() error { return d.FS.Chmod(name, mode) })
}

// Chown implements vfs.FS.
func (d *Disk) Chown(name string, uid, gid int) error {
	return d.do("chown", name, func() error { return d.FS.Chown(name, uid, gid) })
}

// Chtimes implements vfs.FS.
func (d *Disk) Chtimes(name string, accessed, modified time.Time) error {
	return d.do("chtimes", name, func() error { return d.FS.Chtimes(name, accessed, modified) })
}

// SyncDir implements vfs.FS.
func (d *Disk) SyncDir(name string) error {
	return d.do("sync", name, func() error {
		d.syncs++
		return d.durable.syncDir(name)
	})
}

// file embeds the interface so that none of *os.File's other ways to write show through.
type file struct {
	vfs.File
	real *os.File
	disk *Disk
}

func (f *file) Write(p []byte) (int, error) {
	at, _ := f.real.Seek(0, io.SeekCurrent)
	return f.write(p, at, f.real.Write)
}

func (f *file) WriteAt(p []byte, at int64) (int, error) {
	return f.write(p, at, func(p []byte) (int, error) { return f.real.WriteAt(p, at) })
}

func (f *file) write(p []byte, at int64, put func([]byte) (int, error)) (n int, err error) {
	d := f.disk
	alive := !d.Crashed()
	err = d.do("write", f.Name(), func() error {
		growth := max(0, at+int64(len(p))-f.size())
		if d.room < 0 || growth <= d.room {
			if d.room >= 0 {
				d.room -= growth
			}
			n, err = put(p)
			return err
		}
		n, _ = put(p[:max(0, int64(len(p))-growth+d.room)])
		d.room = 0
		return &fs.PathError{Op: "write", Path: f.Name(), Err: syscall.ENOSPC}
	})
	if alive && errors.Is(err, ErrCrashed) {
		n, _ = put(p[:len(p)/2])
	}
	return n, err
}

func (f *file) size() int64 {
	info, err := f.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

func (f *file) Truncate(size int64) error {
	return f.disk.do("truncate", f.Name(), func() error {
		if f.disk.room >= 0 {
			f.disk.room += max(0, f.size()-size)
		}
		return f.real.Truncate(size)
	})
}

func (f *file) Sync() error {
	return f.disk.do("sync", f.Name(), func() error {
		f.disk.syncs++
		return f.disk.durable.syncFile(f.real)
	})
}
