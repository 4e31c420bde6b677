package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/rowblock"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/dml/packed"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/block"
	"github.com/weir/weir/mfs/vfs"
)

// version changes when the header or the blocks do, or the meaning of a stored key.
const version = 1

// header is the header of one block file, as JSON.
type header struct {
	Version int `json:"data_set"`
	Rows    int `json:"packed_rows"`
	// The write filled Files block files, of which this is number File.
	File   int               `json:"file"`
	Files  int               `json:"files"`
	Format string            `json:"format"`
	Depth  int               `json:"partitions"`
	Order  []keyPart         `json:"order,omitempty"`
	Spread []keyPart         `json:"partitioned_by,omitempty"`
	Copies components.Copies `json:"copies,omitempty"`
}

type keyPart struct {
	Path      []string `json:"field"`
	Modifiers []string `json:"modifiers,omitempty"`
}

func newHeader(flow components.Flow, file, files int) ([]byte, error) {
	stored := func(k *key.Key) (parts []keyPart) {
		for i := 0; k != nil && i < len(k.Parts); i++ {
			parts = append(parts, keyPart{k.Syntax.Parts[i].Path, k.Syntax.Parts[i].Modifiers})
		}
		return parts
	}
	return json.Marshal(header{version, packed.Version, file, files, dml.Print(flow.Type), flow.Depth, stored(flow.Order), stored(flow.Spread), flow.Copies})
}

func parseHeader(text []byte) (h header, err error) {
	if err := json.Unmarshal(text, &h); err != nil || h.Version == 0 {
		return h, errors.New("it is a block file, but not a data set")
	}
	if h.Version != version || h.Rows != packed.Version {
		return h, fmt.Errorf("it is a data set of version %d.%d, and this Weir reads version %d.%d", h.Version, h.Rows, version, packed.Version)
	}
	return h, nil
}

// flow describes the records. Formats caches their types, since a set may have had many appends.
func (h header) flow(formats map[string]*dml.Type) (flow components.Flow, err error) {
	if formats[h.Format] == nil {
		if formats[h.Format], err = dml.ParseFormat(h.Format); err != nil {
			return flow, fmt.Errorf("its format cannot be read: %v", err)
		}
	}
	flow = components.Flow{Type: formats[h.Format], Depth: h.Depth, Copies: h.Copies}
	resolve := func(parts []keyPart) (k *key.Key) {
		written := &syntax.Key{}
		for _, part := range parts {
			written.Parts = append(written.Parts, &syntax.KeyPart{Path: part.Path, Modifiers: part.Modifiers})
		}
		if err == nil && len(parts) > 0 {
			k, err = key.Resolve(written, flow.Type)
		}
		return k
	}
	flow.Order, flow.Spread = resolve(h.Order), resolve(h.Spread)
	return flow, err
}

// write is what one run of a writer added to a data set.
type write struct {
	url  string
	flow components.Flow
	// files is nil for a write that is only planned.
	files []*block.Reader
}

func (w write) isEmpty() bool { return w.files != nil && w.files[0].Blocks() == 0 }

// contents is the writes that one or more data sets hold, in order.
type contents struct {
	writes  []write
	formats map[string]*dml.Type
	open    []io.Closer
}

func (c *contents) close() {
	for _, f := range c.open {
		_ = f.Close() // nothing was written
	}
	c.open = nil
}

// add opens a data set. Current gives the files that hold a partition.
func (c *contents) add(fsys vfs.FS, loc mfs.Location, current func(path string) ([]string, error)) error {
	var files []*block.Reader
	unmixed := mfs.Guard(fsys, loc)
	for _, partition := range loc.Partitions {
		paths, err := current(partition)
		if err != nil {
			return err
		}
		for _, path := range paths {
			f, err := fsys.Open(path)
			if err != nil {
				return err
			}
			c.open = append(c.open, f)
			series, err := block.Series(f)
			if errors.Is(err, block.ErrForeign) {
				return fmt.Errorf("%s is not a data set that Weir wrote; to read other data, give it a name that does not end in .ds", loc.URL)
			} else if err != nil {
				return err
			}
			files = append(files, series...)
		}
	}
	if err := unmixed(); err != nil {
		return err
	}
	if err := c.match(loc.URL, files); err != nil {
		return fmt.Errorf("%s: %w", loc.URL, err)
	}
	return nil
}

// match groups block files into writes. It goes by their headers and not by
// where they lie, so a multifile's partitions can be copied into one plain file.
func (c *contents) match(url string, files []*block.Reader) error {
	if c.formats == nil {
		c.formats = map[string]*dml.Type{}
	}
	type place struct{ file, files int }
	type part struct {
		header
		*block.Reader
	}
	var firsts []part
	waiting := map[place][]part{}
	for _, f := range files {
		h, err := parseHeader(f.Header())
		if err != nil {
			return err
		}
		if at := (place{h.File, h.Files}); h.File == 0 {
			firsts = append(firsts, part{h, f})
		} else {
			waiting[at] = append(waiting[at], part{h, f})
		}
	}
	errPartial := errors.New("some of its partitions are missing; name the multifile, not one of its partitions")
	matched := 0
	for _, first := range firsts {
		flow, err := first.flow(c.formats)
		if err != nil {
			return err
		}
		w := write{url, flow, []*block.Reader{first.Reader}}
		for at := (place{1, first.Files}); at.file < at.files; at.file++ {
			if len(waiting[at]) == 0 {
				return errPartial
			}
			next := waiting[at][0]
			if next.Format != first.Format || next.Blocks() != first.Blocks() {
				return rowblock.ErrMismatch
			}
			w.files, waiting[at] = append(w.files, next.Reader), waiting[at][1:]
		}
		for _, f := range w.files {
			w.flow.Bytes += f.Size()
		}
		c.writes, matched = append(c.writes, w), matched+len(w.files)
	}
	if matched < len(files) {
		return errPartial
	}
	return nil
}

// flow says what holds for the writes when they are read one after another. Its Type is nil if there are none.
func (c *contents) flow() (components.Flow, error) {
	if len(c.writes) == 0 {
		return components.Flow{Depth: 1}, nil
	}
	first := c.writes[0]
	// A write of no records breaks no claim.
	all, seen := c.writes[max(0, slices.IndexFunc(c.writes, func(w write) bool { return !w.isEmpty() }))].flow, 0
	all.Bytes = 0
	for _, w := range c.writes {
		if w.flow.Type != first.flow.Type && !dml.Equal(w.flow.Type, first.flow.Type) {
			return all, fmt.Errorf("%s and %s hold records of different formats", first.url, w.url)
		}
		if all.Bytes += w.flow.Bytes; w.isEmpty() {
			continue
		}
		if seen++; seen > 1 {
			all.Order = nil
		}
		if w.flow.Depth != all.Depth || !sameKey(w.flow.Spread, all.Spread) {
			all.Spread = nil
		}
		if w.flow.Copies != all.Copies || w.flow.Depth != all.Depth && all.Copies != components.NoCopies {
			all.Copies = components.SomeCopies
		}
		all.Depth = max(all.Depth, w.flow.Depth)
	}
	return all, nil
}

func sameKey(a, b *key.Key) bool { return a != nil && b != nil && a.Sorts(b) && b.Sorts(a) }
