package table

import (
	"bufio"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"path/filepath"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/mfs/vfs"
)

const fileBuffer = 256 << 10

// spooled is a result in a scratch file. Each cell follows its length plus one, and NULL is a zero.
type spooled struct {
	fs        vfs.FS
	path      string
	file      vfs.File
	reader    *bufio.Reader
	described []column
	left      int64
	cells     [][]byte
	rooms     [][]byte
}

// spool reads a result to its end, and returns rows to close in its place, even with an error.
func spool(env *components.Env, result rows) (rows, error) {
	dir, err := env.ScratchDir()
	if err != nil {
		return result, err
	}
	width := len(result.columns())
	s := &spooled{fs: env.FS, path: filepath.Join(dir, "rows-"+rand.Text()), described: result.columns(), cells: make([][]byte, width), rooms: make([][]byte, width)}
	if s.file, err = env.FS.Create(s.path); err != nil {
		return result, err
	}
	out := bufio.NewWriterSize(s.file, fileBuffer)
	err = drain(result, func(cells [][]byte) (err error) {
		line := out.AvailableBuffer()
		for _, cell := range cells {
			if cell == nil {
				line = append(line, 0)
			} else {
				line = append(binary.AppendUvarint(line, uint64(len(cell))+1), cell...)
			}
		}
		s.left++
		_, err = out.Write(line)
		return err
	})
	s.reader = bufio.NewReaderSize(io.NewSectionReader(s.file, 0, 1<<62), fileBuffer)
	return s, errors.Join(err, out.Flush())
}

func (s *spooled) columns() []column { return s.described }
func (s *spooled) close() error      { return errors.Join(s.file.Close(), s.fs.Remove(s.path)) }

func (s *spooled) next() ([][]byte, error) {
	if s.left == 0 {
		return nil, nil
	}
	s.left--
	for i := range s.cells {
		size, err := binary.ReadUvarint(s.reader)
		if s.cells[i] = nil; err == nil && size > 0 {
			s.rooms[i] = batch.Sized(s.rooms[i], int(size))
			s.cells[i] = s.rooms[i][:size-1]
			_, err = io.ReadFull(s.reader, s.cells[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return s.cells, nil
}
