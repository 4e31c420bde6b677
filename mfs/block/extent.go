package block

import (
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/mfs/vfs"
)

// Extent is the blocks from First up to End, which lie together in their file.
type Extent struct{ First, End int }

// Extents divides the blocks into stretches of about a megabyte, for a file that is read once.
// A large one is then read past the page cache, which it would only fill, and Read must not be used.
func (r *Reader) Extents() []Extent {
	const extentSize, largeFile = 1 << 20, 32
	var extents []Extent
	for first, end, size := 0, 1, 0; end <= len(r.blocks); end++ {
		if size += r.blocks[end-1].length; size >= extentSize || end == len(r.blocks) {
			extents, first, size = append(extents, Extent{first, end}), end, 0
		}
	}
	if len(extents) > largeFile {
		vfs.ReadDirect(r.file)
	}
	return extents
}

// Room is one worker's buffer for extents. The zero Room is ready for use.
type Room struct{ bytes []byte }

// Free releases the buffer.
func (room *Room) Free() {
	raw.Free(room.bytes)
	room.bytes = nil
}

// ReadExtent checks each block of an extent and hands it to take. It lasts until the room is used again.
func (r *Reader) ReadExtent(e Extent, room *Room, take func(payload []byte, last bool) error) (err error) {
	last := r.blocks[e.End-1]
	from := r.blocks[e.First].offset / vfs.Alignment * vfs.Alignment
	size := int(last.offset-from) + last.length
	whole := (size + vfs.Alignment - 1) / vfs.Alignment * vfs.Alignment
	if len(room.bytes) < whole {
		room.Free()
		room.bytes, err = raw.Alloc(2 * whole)
	}
	if err == nil {
		err = vfs.ReadAligned(r.file, room.bytes[:whole], from, size)
	}
	for i := e.First; err == nil && i < e.End; i++ {
		payload := room.bytes[r.blocks[i].offset-from:][:r.blocks[i].length]
		if err = r.check(i, payload); err == nil {
			err = take(payload, i == e.End-1)
		}
	}
	return err
}
