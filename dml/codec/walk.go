package codec

import (
	"encoding/binary"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/raw"
)

// walker finds where a record ends when only its fields can tell. It converts
// nothing but the fields that formulas name, and remembers each formula's
// result by their bytes, so that it seldom converts those.
type walker struct {
	data string
	// fault is set when a record cannot be measured however many bytes follow.
	fault *batch.Failure

	seen     []stored // by node, for those that are named
	formulas []memo
	prefixes []memo // by node
	key      []byte
	shapes   shapes

	// reader converts one row when a memo has no answer.
	reader *reader
	arena  batch.Arena
	cursor [1]string
}

// stored holds a field's bytes, with any delimiter or prefix.
type stored struct {
	bytes  string
	absent bool
}

// stop is the position that a walk returns when the data ends or there is a fault.
const stop = -1

func newWalker(t *tree) *walker {
	w := &walker{seen: make([]stored, len(t.nodes)), formulas: make([]memo, len(t.formulas)), prefixes: make([]memo, len(t.nodes))}
	w.reader = newReader(t, batch.Need{}, false, &w.arena)
	return w
}

// measure returns the position after the record that starts at a position, or stop.
func (w *walker) measure(root *node, at int) int {
	if size := w.shapes.sizeOf(w.data[at:]); size > 0 {
		return at + size
	}
	w.shapes.begin(at)
	end := w.walk(root, at)
	if end > at {
		w.shapes.learn(w.data[at:], end-at)
	}
	return end
}

// see keeps the bytes of a named field.
func (w *walker) see(n *node, from, to int) {
	w.seen[n.id] = stored{bytes: w.data[from:to]}
	w.shapes.note(from, to)
}

// walk returns the position after a node that starts at a position, or stop.
func (w *walker) walk(n *node, at int) int {
	end := stop
	switch {
	case n.size != varies && (!n.watched || n.lastID == n.id):
		end = w.skip(at, n.size)
	case n.t.Kind == dml.Record:
		end = w.record(n, at)
	case n.elem != nil:
		end = w.vector(n, at)
	case n.sought != "":
		w.shapes.lost = true
		if found := n.find(w.data[at:], n.sought); found >= 0 {
			end = at + found + len(n.sought)
		}
	case n.t.Extent.Characters > 0:
		w.shapes.lost = true
		if size := characterBytes(w.data[at:], n.t.Extent.Characters); size >= 0 {
			end = at + size
		}
	default:
		if size, from := w.count(n, at); from != stop {
			end = w.skip(from, size)
		}
	}
	if n.named && end != stop {
		w.see(n, at, end)
	}
	return end
}

func (w *walker) skip(at, size int) int {
	if at+size > len(w.data) {
		return stop
	}
	return at + size
}

func (w *walker) record(n *node, start int) int {
	end := w.skip(start, n.flagBytes)
	w.shapes.note(start, end)
	if n.t.Union {
		for _, member := range n.fields {
			after := w.walk(member, start)
			if after == stop {
				return stop
			}
			end = max(end, after)
		}
	} else if end != stop {
		end = w.steps(n.steps, start, end)
	}
	if end != stop && end-start < n.t.PadTo {
		return w.skip(start, n.t.PadTo)
	}
	return end
}

// steps walks part of a record whose NULL flags are at a position.
func (w *walker) steps(steps []*step, flags, at int) int {
	for _, s := range steps {
		switch first := s.fields[0]; {
		case s.size != varies:
			if w.skip(at, s.size) == stop {
				return stop
			}
			for _, field := range s.watched {
				if from := at + field.offset; field.named && field.lastID == field.id {
					w.see(field.node, from, from+field.size)
				} else {
					w.walk(field.node, from)
				}
			}
			at += s.size
		case s.test != nil:
			at = w.branch(s, flags, at)
		case first.field.Flagged && w.data[flags+first.flag/8]>>(first.flag%8)&1 != 0:
			w.setAbsent(first)
			at = w.skip(at, max(0, first.size))
		default:
			at = w.walk(first, at)
		}
		if at == stop {
			break
		}
	}
	return at
}

func (w *walker) branch(s *step, flags, at int) int {
	for _, field := range s.watched {
		w.setAbsent(field.node)
	}
	result, ok := w.evaluate(s.test, s.fields[0])
	switch {
	case !ok:
		return stop
	case result != 0 && result != nullResult:
		return w.steps(s.arms[0], flags, at)
	}
	return w.steps(s.arms[1], flags, at)
}

func (w *walker) setAbsent(n *node) {
	for id := n.id; n.watched && id <= n.lastID; id++ {
		w.seen[id] = stored{absent: true}
	}
}

func (w *walker) vector(n *node, at int) int {
	count := MostElements
	if n.sought != "" {
		w.shapes.lost = true
	} else {
		if count, at = w.count(n, at); at == stop {
			return stop
		}
		if n.t.Extent.Reserved {
			count = n.t.Extent.Max
		}
		if n.elem.size != varies {
			return w.skip(at, count*n.elem.size)
		}
	}
	for i := 0; ; i++ {
		switch {
		case n.sought != "" && strings.HasPrefix(w.data[at:], n.sought):
			return at + len(n.sought)
		case i == count && n.sought == "":
			return at
		case i == count:
			return w.fail(n, n.badCount(int64(i)+1))
		}
		next := w.walk(n.elem, at)
		if next == stop {
			return stop
		}
		if next == at && i >= mostEmptyElements {
			return w.fail(n, tooManyEmpty)
		}
		at = next
	}
}

func (w *walker) fail(n *node, why string) int {
	w.fault = &batch.Failure{Field: n.path, Message: why}
	return stop
}

// count returns a count of bytes or elements, and the position after any prefix.
func (w *walker) count(n *node, at int) (count, after int) {
	result, ok := int64(n.t.Extent.Fixed), true
	switch {
	case n.length != nil:
		result, ok = w.evaluate(n.length, n)
	case n.prefix != nil:
		from := at
		if at = w.walk(n.prefix, at); at == stop {
			return 0, stop
		}
		w.shapes.note(from, at)
		result, ok = w.prefix(n.prefix, w.data[from:at])
	}
	if !ok {
		return 0, stop
	}
	if result == nullResult {
		return 0, w.fail(n, notWhole)
	}
	if why := n.checkCount(result); why != "" {
		return 0, w.fail(n, why)
	}
	return int(result), at
}

func (w *walker) prefix(n *node, bytes string) (int64, bool) {
	if result, ok := w.prefixes[n.id].get(bytes); ok {
		return result, true
	}
	w.begin()
	w.convert(n, stored{bytes: bytes})
	return w.remember(&w.prefixes[n.id], bytes, w.reader.fields[n.id].col)
}

func (w *walker) evaluate(f *formula, owner *node) (int64, bool) {
	key := w.keyOf(f)
	if result, ok := w.formulas[f.id].get(key); ok {
		return result, true
	}
	w.begin()
	for _, root := range f.roots {
		w.reader.fields[root.id].col.Reset(1)
	}
	for _, input := range f.inputs {
		w.convert(input, w.seen[input.id])
	}
	values, _ := w.reader.evaluate(f, owner, 1, w.reader.survivors(batch.All(1), 0))
	return w.remember(&w.formulas[f.id], key, values)
}

// keyOf returns bytes that differ whenever a formula's inputs do.
func (w *walker) keyOf(f *formula) string {
	// A lone input is its own key: it is empty only when it is absent or takes no bytes at all.
	if len(f.inputs) == 1 {
		return w.seen[f.inputs[0].id].bytes
	}
	w.key = w.key[:0]
	for _, input := range f.inputs {
		size := len(w.seen[input.id].bytes) + 1
		if w.seen[input.id].absent {
			size = 0
		}
		w.key = append(binary.AppendUvarint(w.key, uint64(size)), w.seen[input.id].bytes...)
	}
	return raw.String(w.key)
}

func (w *walker) begin() {
	w.arena.Reset()
	w.reader.failures = w.reader.failures[:0]
}

func (w *walker) convert(n *node, value stored) {
	if len(w.reader.failures) > 0 {
		return
	}
	if value.absent {
		w.reader.fields[n.id].col.Reset(1)
		w.reader.setNull(n, batch.All(1))
		return
	}
	w.cursor[0] = value.bytes
	w.reader.read(n, w.cursor[:], batch.All(1))
}

func (w *walker) remember(m *memo, key string, values *batch.Column) (int64, bool) {
	if failures := w.reader.failures; len(failures) > 0 {
		failure := failures[0]
		w.fault = &failure
		return 0, false
	}
	result, ok := values.Int(0)
	if !ok {
		result = nullResult
	}
	m.put(key, result)
	return result, true
}

// nullResult stands for NULL among a memo's results.
const nullResult = -1 << 63

// memo remembers results by the bytes that they came from.
type memo struct {
	// short is a cache for keys that fit a word along with their length.
	short *[1 << shortBits]shortResult
	long  map[string]int64
}

type shortResult struct {
	key    uint64
	result int64
}

const (
	shortBits      = 10
	mostRemembered = 1 << 14
	longestKey     = 256
)

// slot returns the place of a key under eight bytes, and the key as a word that is never 0.
func (m *memo) slot(key string) (*shortResult, uint64) {
	word := uint64(1)
	for i := range len(key) {
		word = word<<8 | uint64(key[i])
	}
	if m.short == nil {
		m.short = new([1 << shortBits]shortResult)
	}
	return &m.short[word*0x9e3779b97f4a7c15>>(64-shortBits)], word
}

func (m *memo) get(key string) (int64, bool) {
	if len(key) < 8 {
		if slot, word := m.slot(key); slot.key == word {
			return slot.result, true
		}
	}
	result, ok := m.long[key]
	return result, ok
}

func (m *memo) put(key string, result int64) {
	if len(key) < 8 {
		if slot, word := m.slot(key); slot.key == 0 {
			*slot = shortResult{word, result}
			return
		}
	}
	if m.long == nil || len(m.long) == mostRemembered {
		m.long = map[string]int64{}
	}
	if len(key) <= longestKey {
		m.long[strings.Clone(key)] = result
	}
}
