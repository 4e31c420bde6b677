package codec

import "github.com/weir/weir/dml/raw"

// shapes remembers the sizes of unframed records, so that few need a walk,
// which only one worker at a time can do. Unless a walk searches for a delimiter or
// counts characters, the bytes that it has looked at decide where it looks next and where
// the record ends. So the walks so far make a tree of looks, with a size at each leaf.
type shapes struct {
	// nodes is a hash table by parent and bytes, but for the root at index 0. The first to take a slot keeps it.
	nodes [1 << shapeBits]shapeNode

	// looks lists those of the walk under way, which started at start. Lost says that it cannot be remembered.
	looks []look
	start int
	lost  bool
}

const (
	shapeBits = 12
	mostLooks = 16
)

// look is up to a word of a record. At a leaf it has no mask, and its offset is the record's size.
type look struct {
	offset int
	mask   uint64
}

type shapeNode struct {
	look
	// bytes is what the parent's look found.
	bytes  uint64
	parent int32
	used   bool
}

func childSlot(parent int32, bytes uint64) int32 {
	return max(1, int32((bytes^uint64(parent)<<40)*0x9e3779b97f4a7c15>>(64-shapeBits)))
}

// sizeOf returns the size of the record at the front of data, or 0 if it is not known or data may be too short.
func (s *shapes) sizeOf(data string) int {
	slot := int32(0)
	for node := &s.nodes[0]; node.used && node.offset+8 <= len(data); {
		if node.mask == 0 {
			return node.offset
		}
		parent, bytes := slot, raw.Word(data, node.offset)&node.mask
		slot = childSlot(parent, bytes)
		if node = &s.nodes[slot]; node.parent != parent || node.bytes != bytes {
			break
		}
	}
	return 0
}

func (s *shapes) begin(at int) { s.looks, s.start, s.lost = s.looks[:0], at, false }

// note records that the walk depends on the bytes from one position up to another.
func (s *shapes) note(from, to int) {
	for ; from < to && !s.lost; from += 8 {
		s.looks = append(s.looks, look{from - s.start, ^uint64(0) >> (8 * max(0, 8-(to-from)))})
		s.lost = len(s.looks) > mostLooks
	}
}

// learn adds the walk that has just found the size of the record at the front of data.
func (s *shapes) learn(data string, size int) {
	if s.lost || size+8 > len(data) {
		return
	}
	var slot, parent int32
	var bytes uint64
	s.looks = append(s.looks, look{offset: size})
	for _, next := range s.looks {
		if node := &s.nodes[slot]; !node.used {
			*node = shapeNode{next, bytes, parent, true}
		} else if node.parent != parent || node.bytes != bytes {
			return
		}
		parent, bytes = slot, raw.Word(data, next.offset)&next.mask
		slot = childSlot(parent, bytes)
	}
}
