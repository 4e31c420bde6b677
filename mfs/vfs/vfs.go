// Package vfs is the one door to the file system, so that tests can put a disk
// behind it that crashes or fills up.
//
// What survives a power cut: a file's bytes once File.Sync has returned, and a
// name (made, renamed or removed) once SyncDir of its folder has. Nothing else does.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// File is an open file. *os.File is one.
type File interface {
	io.Reader
	io.ReaderAt
	io.Writer
	io.WriterAt
	io.Closer
	Sync() error
	Truncate(size int64) error
	Stat() (fs.FileInfo, error)
	Name() string
}

// FS is a file system. Methods without a comment act as in package os.
type FS interface {
	Open(name string) (File, error)
	Create(name string) (File, error)
	OpenFile(name string, flag int, perm fs.FileMode) (File, error)
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	Rename(from, to string) error
	Link(from, to string) error
	Remove(name string) error
	RemoveAll(name string) error
	MkdirAll(name string, perm fs.FileMode) error
	Chmod(name string, mode fs.FileMode) error
	Chown(name string, uid, gid int) error
	Chtimes(name string, accessed, modified time.Time) error

	// RealPath returns an absolute path with no symbolic link in it. The file,
	// or the one that a link points to, need not exist, but its folder must.
	RealPath(name string) (string, error)
	// SyncDir makes a folder's names durable.
	SyncDir(name string) error
	// Lock takes an exclusive lock on a file, or returns ErrLocked. The lock ends
	// with Close or with the process, and its holder may remove the file.
	// A missing file is made with perm, unless perm is 0.
	Lock(name string, perm fs.FileMode) (io.Closer, error)
}

// ErrLocked says that someone else holds a lock.
var ErrLocked = errors.New("locked by another process")

// Missing reports whether an error says that a path leads to nothing.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Exists reports whether a name is taken, even by a link that leads nowhere.
func Exists(fsys FS, name string) (bool, error) {
	_, err := fsys.Lstat(name)
	if Missing(err) {
		return false, nil
	}
	return err == nil, err
}

// RemoveIfPresent removes a file or an empty folder that may already be gone.
func RemoveIfPresent(fsys FS, name string) error {
	// Looking first spares an error from a folder that is not writable.
	if present, err := Exists(fsys, name); !present {
		return err
	}
	if err := fsys.Remove(name); !Missing(err) {
		return err
	}
	return nil
}

// ReadFile returns a file's bytes.
func ReadFile(fsys FS, name string) ([]byte, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

// WriteFile writes a file in place, with no sync.
func WriteFile(fsys FS, name string, data []byte, perm fs.FileMode) error {
	return writeFile(fsys, name, data, perm, false)
}

func writeFile(fsys FS, name string, data []byte, perm fs.FileMode, sync bool) error {
	f, err := fsys.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil && sync {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// Draft returns the file that a crash in ReplaceFile may leave.
func Draft(name string) string { return Hidden(name, "draft") }

// ReplaceFile durably writes a small file. A crash leaves the old bytes or the new.
func ReplaceFile(fsys FS, name string, data []byte, perm fs.FileMode) error {
	draft := Draft(name)
	err := writeFile(fsys, draft, data, perm, true)
	if err == nil {
		err = fsys.Rename(draft, name)
	}
	if err != nil {
		return errors.Join(err, RemoveIfPresent(fsys, draft))
	}
	return fsys.SyncDir(filepath.Dir(name))
}

// MakeDirs durably makes a folder and the missing ones above it.
func MakeDirs(fsys FS, name string, perm fs.FileMode) error {
	parent := filepath.Dir(name)
	if present, _ := Exists(fsys, parent); !present && parent != name {
		if err := MakeDirs(fsys, parent, perm); err != nil {
			return err
		}
	}
	if err := fsys.MkdirAll(name, perm); err != nil {
		return err
	}
	return fsys.SyncDir(parent)
}
