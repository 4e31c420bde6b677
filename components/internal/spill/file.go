// Package spill keeps bytes in memory while the job's budget lasts, and in a scratch file after that.
package spill

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/components"
	"github.com/weir/weir/mfs/vfs"
)

// File is a scratch file that is made on first use. Workers may use it at once.
type File struct {
	Env *components.Env

	once sync.Once
	path string
	file vfs.File
	err  error
	size atomic.Int64
}

var filesMade atomic.Int64

// Claim sets n bytes aside and returns their offset.
func (f *File) Claim(n int64) int64 { return f.size.Add(n) - n }

// Write fills bytes that were claimed.
func (f *File) Write(data []byte, offset int64) error {
	f.once.Do(func() {
		var dir string
		if dir, f.err = f.Env.ScratchDir(); f.err == nil {
			f.path = filepath.Join(dir, fmt.Sprintf("spill-%d", filesMade.Add(1)))
			f.file, f.err = f.Env.FS.Create(f.path)
		}
	})
	err := f.err
	if err == nil {
		_, err = f.file.WriteAt(data, offset)
	}
	if err != nil {
		return fmt.Errorf("cannot spill to disk: %w", err)
	}
	f.Env.Stats.Spilled.Add(int64(len(data)))
	return nil
}

// Read fills dst from an offset.
func (f *File) Read(dst []byte, offset int64) error {
	if n, err := f.file.ReadAt(dst, offset); n < len(dst) {
		return fmt.Errorf("cannot read spilled records back: %w", err)
	}
	return nil
}

// Close removes the file.
func (f *File) Close() error {
	if f.file == nil {
		return nil
	}
	err := errors.Join(f.file.Close(), f.Env.FS.Remove(f.path))
	f.file = nil
	return err
}
