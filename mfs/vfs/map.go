package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/edsrzf/mmap-go"
	"golang.org/x/sys/unix"
)

// Mapping is a file's bytes in memory. Touching a page that the file has lost
// since is a fault, which debug.SetPanicOnFault turns into a panic.
type Mapping struct {
	data   []byte
	mapped mmap.MMap // nil if data is a copy
}

// Map maps a regular file for reading. The mapping outlives the file's Close.
func Map(f File) (*Mapping, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "map", Path: f.Name(), Err: errors.New("not a regular file")}
	}
	file, real := f.(*os.File)
	if !real || info.Size() == 0 {
		data := make([]byte, info.Size())
		if _, err := io.ReadFull(io.NewSectionReader(f, 0, info.Size()), data); err != nil {
			return nil, err
		}
		return &Mapping{data: data}, nil
	}
	mapped, err := mmap.MapRegion(file, int(info.Size()), mmap.RDONLY, 0, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "map", Path: f.Name(), Err: err}
	}
	return &Mapping{data: mapped, mapped: mapped}, nil
}

// Bytes returns the file's bytes, which must not be written.
func (m *Mapping) Bytes() []byte { return m.data }

// Release drops from the resident set the pages that end within Bytes()[from:to],
// so that neighbouring ranges leave no page behind. They stay readable.
func (m *Mapping) Release(from, to int) {
	page := os.Getpagesize()
	from -= from % page
	if to < len(m.mapped) {
		to -= to % page
	}
	if to = min(to, len(m.mapped)); from < to {
		_ = unix.Madvise(m.mapped[from:to], unix.MADV_DONTNEED) // advice only
	}
}

// Close ends the mapping.
func (m *Mapping) Close() error {
	m.data = nil
	if m.mapped == nil {
		return nil
	}
	return m.mapped.Unmap()
}
