package journal

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/weir/weir/mfs/vfs"
)

const copyBuffer = 256 << 10

// fill writes, syncs and closes a small file.
func fill(f vfs.File, data []byte) error {
	_, err := f.Write(data)
	return syncAndClose(f, err)
}

func syncAndClose(f vfs.File, err error) error {
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

func (j *Journal) copyTo(dst io.Writer, from string) error {
	src, err := j.fs.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	// Hiding the file's WriteTo keeps our buffer in use.
	_, err = io.CopyBuffer(dst, struct{ io.Reader }{src}, make([]byte, copyBuffer))
	return err
}

// copyInto durably writes one file into another at an offset.
func (j *Journal) copyInto(to string, offset int64, from string) error {
	dst, err := j.fs.OpenFile(to, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return syncAndClose(dst, j.copyTo(io.NewOffsetWriter(dst, offset), from))
}

// linkOrCopy gives a file a second name. Where hard links are not allowed, it
// makes a durable copy with the same stamp.
func (j *Journal) linkOrCopy(from, to string) error {
	j.unsynced[filepath.Dir(to)] = true
	if j.fs.Link(from, to) == nil {
		return nil
	}
	info, err := j.fs.Stat(from)
	if err != nil {
		return err
	}
	dst, err := j.createLike(to, from)
	if err != nil {
		return err
	}
	if err = j.copyTo(dst, from); err == nil {
		err = j.fs.Chtimes(to, time.Time{}, info.ModTime())
	}
	return syncAndClose(dst, err)
}

// endsWithOurs reports whether what follows the old bytes of an append's target
// can be an earlier attempt at it: the piece's own bytes, or the zeros of a power cut.
func (j *Journal) endsWithOurs(c change, now *Stamp, piece string) (bool, error) {
	if now == nil || now.Size <= c.Before.Size {
		return now != nil && now.Size == c.Before.Size, nil
	}
	target, err := j.fs.Open(string(c.Target))
	if err != nil {
		return false, err
	}
	defer target.Close()
	staged, err := j.fs.Open(piece)
	if err != nil {
		return false, err
	}
	defer staged.Close()
	found, wanted := make([]byte, copyBuffer), make([]byte, copyBuffer)
	for at, end := int64(0), min(now.Size-c.Before.Size, c.Staged.Size); at < end; at += copyBuffer {
		n := min(copyBuffer, end-at)
		if _, err := target.ReadAt(found[:n], c.Before.Size+at); err != nil {
			return false, err
		}
		if _, err := staged.ReadAt(wanted[:n], at); err != nil {
			return false, err
		}
		if bytes.Equal(found[:n], wanted[:n]) {
			continue
		}
		for i, b := range found[:n] {
			if b != 0 && b != wanted[i] {
				return false, nil
			}
		}
	}
	return true, nil
}
