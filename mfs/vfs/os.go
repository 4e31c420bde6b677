package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// OS is the machine's file system.
var OS FS = osFS{}

type osFS struct{}

func (o osFS) Open(name string) (File, error) { return o.OpenFile(name, os.O_RDONLY, 0) }

func (o osFS) Create(name string) (File, error) {
	return o.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

func (osFS) OpenFile(name string, flag int, perm fs.FileMode) (File, error) {
	f, err := os.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (osFS) Stat(name string) (fs.FileInfo, error)        { return os.Stat(name) }
func (osFS) Lstat(name string) (fs.FileInfo, error)       { return os.Lstat(name) }
func (osFS) ReadDir(name string) ([]fs.DirEntry, error)   { return os.ReadDir(name) }
func (osFS) Rename(from, to string) error                 { return os.Rename(from, to) }
func (osFS) Link(from, to string) error                   { return os.Link(from, to) }
func (osFS) Remove(name string) error                     { return os.Remove(name) }
func (osFS) RemoveAll(name string) error                  { return os.RemoveAll(name) }
func (osFS) MkdirAll(name string, perm fs.FileMode) error { return os.MkdirAll(name, perm) }
func (osFS) Chmod(name string, mode fs.FileMode) error    { return os.Chmod(name, mode) }
func (osFS) Chown(name string, uid, gid int) error        { return os.Chown(name, uid, gid) }
func (osFS) Chtimes(name string, a, m time.Time) error    { return os.Chtimes(name, a, m) }

func (o osFS) RealPath(name string) (string, error) {
	name, err := rooted(name)
	if err != nil {
		return "", err
	}
	real, err := filepath.EvalSymlinks(name)
	if !errors.Is(err, fs.ErrNotExist) {
		return real, err
	}
	dir, base := filepath.Split(name)
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	real = filepath.Join(dir, base)
	target, err := os.Readlink(real)
	if err != nil {
		return real, nil
	}
	if !filepath.IsAbs(target) {
		target = dir + "/" + target
	}
	// This ends, because EvalSymlinks reports a loop of links as another error.
	return o.RealPath(target)
}

func (osFS) SyncDir(name string) error {
	dir, err := os.Open(name)
	if errors.Is(err, fs.ErrPermission) {
		// A drop box may be written but not opened, so only a full sync reaches it.
		syscall.Sync()
		return nil
	} else if err != nil {
		return err
	}
	defer dir.Close()
	// Some network file systems have no folder sync: their server does it.
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func (osFS) Lock(name string, perm fs.FileMode) (io.Closer, error) {
	flag := os.O_RDWR
	if perm != 0 {
		flag |= os.O_CREATE
	}
	for {
		lock := flock.New(name, flock.SetFlag(flag), flock.SetPermissions(perm))
		taken, err := lock.TryLock()
		if errors.Is(err, fs.ErrPermission) && flag != os.O_RDONLY {
			if _, statErr := os.Stat(name); statErr == nil {
				flag = os.O_RDONLY // another user's file; only NFS needs it open for writing
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		if !taken {
			return nil, ErrLocked
		}
		// The last holder may have removed the file between our open and our lock.
		held, err := lock.Stat()
		if err != nil {
			return nil, errors.Join(err, lock.Close())
		}
		if named, err := os.Stat(name); err == nil && os.SameFile(held, named) {
			return lock, nil
		}
		lock.Close()
	}
}
