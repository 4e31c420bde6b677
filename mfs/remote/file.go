package remote

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/weir/weir/mfs/remote/store"
)

// cursor reads a range of a file, and after a cut opens the rest of it anew.
type cursor struct {
	site    *site
	info    store.Info
	at, end int64
	body    io.ReadCloser
}

func (c *cursor) Read(p []byte) (n int, err error) {
	if c.at >= c.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), c.end-c.at)]
	// Each call has its own retries, so any number of cuts is borne as long as bytes arrive between them.
	err = c.site.link.Retry(func() (err error) {
		if c.body == nil {
			if c.body, err = c.site.Read(c.info, c.at, c.end-c.at); err != nil {
				return err
			}
		}
		if n, err = c.body.Read(p); err != nil {
			c.Close()
		}
		if n > 0 {
			return nil
		}
		return err
	})
	c.at += int64(n)
	return n, err
}

func (c *cursor) Close() error {
	if c.body != nil {
		_ = c.body.Close() // nothing was written
		c.body = nil
	}
	return nil
}

// file is a remote file that is open for reading.
type file struct {
	cursor
	url string
}

// ReadAt is a request of its own, so callers should ask for large ranges.
func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	part := cursor{site: f.site, info: f.info, at: offset, end: min(offset+int64(len(p)), f.info.Size)}
	defer part.Close()
	n, err := io.ReadFull(&part, p)
	if err == io.ErrUnexpectedEOF {
		err = io.EOF
	}
	return n, err
}

func (f *file) Name() string               { return f.url }
func (f *file) Stat() (fs.FileInfo, error) { return fileInfo{f.info}, nil }

func (*file) Write([]byte) (int, error)          { return 0, errors.ErrUnsupported }
func (*file) WriteAt([]byte, int64) (int, error) { return 0, errors.ErrUnsupported }
func (*file) Truncate(int64) error               { return errors.ErrUnsupported }
func (*file) Sync() error                        { return nil }

type fileInfo struct{ info store.Info }

func (i fileInfo) Name() string       { return path.Base(i.info.Path) }
func (i fileInfo) Size() int64        { return i.info.Size }
func (i fileInfo) ModTime() time.Time { return i.info.Modified }
func (i fileInfo) IsDir() bool        { return i.info.Folder }
func (i fileInfo) Sys() any           { return i.info }

func (i fileInfo) Mode() fs.FileMode {
	if i.info.Folder {
		return fs.ModeDir | 0o500
	}
	return 0o400
}
