package vfs

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/weir/weir/dml/raw"
)

const (
	// DefaultBlockSize suits a large file. An appender holds up to three blocks.
	DefaultBlockSize = 2 << 20
	mostBlocks       = 3
	// smallFile is how much is held on the heap before the first block is
	// allocated, since touching a huge page takes longer than a small job's write.
	smallFile = 128 << 10
)

// Appender writes a file from front to back. It gathers aligned blocks and
// writes them in the background, past the page cache where it can, which takes
// a tenth of the processor time and leaves the last sync nothing to do.
// It has one caller at a time, who must end with Close or Abort.
type Appender struct {
	file      File
	blockSize int
	size      int64
	closed    bool

	filling []byte   // on the heap while blocks is empty
	blocks  [][]byte // all that were allocated
	full    chan []byte
	empty   chan []byte
	done    chan struct{}
	failure atomic.Pointer[error]

	direct bool // the background goroutine's until done is closed
}

// NewAppender writes to f, which may be a pipe. A blockSize of 0 means DefaultBlockSize.
func NewAppender(f File, blockSize int) *Appender {
	blockSize = cmp.Or(blockSize, DefaultBlockSize)
	return &Appender{file: f, blockSize: (blockSize + Alignment - 1) / Alignment * Alignment}
}

// Size returns the number of bytes accepted.
func (a *Appender) Size() int64 { return a.size }

// Write copies p. An error may be that of an earlier write.
func (a *Appender) Write(p []byte) (int, error) {
	if a.closed {
		return 0, fs.ErrClosed
	}
	if a.blocks == nil && len(a.filling)+len(p) <= min(smallFile, a.blockSize) {
		a.filling = append(a.filling, p...)
		a.size += int64(len(p))
		return len(p), nil
	}
	written := 0
	for written < len(p) && a.err() == nil {
		if a.blocks == nil || len(a.filling) == a.blockSize {
			a.nextBlock()
			continue
		}
		n := copy(a.filling[len(a.filling):a.blockSize], p[written:])
		a.filling = a.filling[:len(a.filling)+n]
		written += n
	}
	a.size += int64(written)
	return written, a.err()
}

// nextBlock hands over the full block, or moves a small file's bytes to the first.
func (a *Appender) nextBlock() {
	if a.blocks != nil {
		if a.full == nil {
			a.full, a.empty, a.done = make(chan []byte, mostBlocks), make(chan []byte, mostBlocks), make(chan struct{})
			go a.writeBlocks()
		}
		a.full <- a.filling
		a.filling = nil
	}
	if len(a.empty) > 0 || len(a.blocks) == mostBlocks {
		a.filling = <-a.empty
		return
	}
	block, err := raw.Alloc(a.blockSize)
	if err != nil {
		a.fail(err)
		return
	}
	a.blocks = append(a.blocks, block)
	a.filling = append(block[:0], a.filling...)
}

func (a *Appender) writeBlocks() {
	defer close(a.done)
	a.direct = a.beginDirect()
	for block := range a.full {
		if a.err() == nil {
			a.fail(a.writeBlock(block))
		}
		a.empty <- block[:0]
	}
}

// beginDirect leaves alone the standard streams, whose flags other processes share.
func (a *Appender) beginDirect() bool {
	f, real := a.file.(*os.File)
	if !real || f == os.Stdout || f == os.Stderr || !a.regular() {
		return false
	}
	at, err := f.Seek(0, io.SeekCurrent)
	return err == nil && at%Alignment == 0 && setDirect(f, true) == nil
}

func (a *Appender) endDirect() error {
	if !a.direct {
		return nil
	}
	a.direct = false
	return setDirect(a.file.(*os.File), false)
}

func (a *Appender) writeBlock(block []byte) error {
	n, err := a.file.Write(block)
	if a.direct && errors.Is(err, syscall.EINVAL) {
		// The file system took the flag but refuses the write.
		if err = a.endDirect(); err == nil {
			_, err = a.file.Write(block[n:])
		}
	}
	return err
}

func (a *Appender) regular() bool {
	info, err := a.file.Stat()
	return err != nil || info.Mode().IsRegular()
}

func (a *Appender) fail(err error) {
	if err != nil {
		a.failure.CompareAndSwap(nil, &err)
	}
}

func (a *Appender) err() error {
	if err := a.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Close writes the rest, syncs a regular file if asked, and closes the file.
// A second call returns the same result.
func (a *Appender) Close(sync bool) error {
	if a.closed {
		return a.err()
	}
	a.closed = true
	if a.full != nil {
		close(a.full)
		<-a.done
	}
	a.fail(a.endDirect())
	if a.err() == nil && len(a.filling) > 0 {
		a.fail(a.writeBlock(a.filling))
	}
	if a.err() == nil && sync && a.regular() {
		a.fail(a.file.Sync())
	}
	a.fail(a.file.Close())
	for _, block := range a.blocks {
		raw.Free(block)
	}
	a.filling, a.blocks = nil, nil
	return a.err()
}

// Abort drops what is not yet written and closes the file. After Close it does nothing.
func (a *Appender) Abort() {
	if !a.closed {
		a.fail(fs.ErrClosed)
		_ = a.Close(false) // the failure just set
	}
}
