package keyfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/entry"
	"github.com/weir/weir/components/internal/extsort"
	"github.com/weir/weir/components/internal/rowtable"
	"github.com/weir/weir/components/internal/spill"
	"github.com/weir/weir/dml/packed"
	"github.com/weir/weir/dml/raw"
	"github.com/weir/weir/mfs/vfs"
)

// Writer writes one file.
type Writer struct {
	Shape
	env  *components.Env
	turn *components.Turn

	sections
	buckets, slots, entries *bufio.Writer
	written, nextBucket     int64
	end                     int64 // of the entries so far
	lengths                 uint64
	// covers holds the records that may yet cover another, with falling tops. They have the exact parts in group.
	covers []cover
	group  []byte
}

type cover struct {
	record int64
	top    string
}

// NewWriter returns a writer. Call it from Start.
func NewWriter(env *components.Env, shape Shape) *Writer {
	return &Writer{Shape: shape, env: env, turn: env.NewTurn()}
}

// Write empties a store, which holds so many entries tagged as for a rowtable, into an empty file.
// It sorts them within the memory budget. Call it from Drain.
func (w *Writer) Write(f vfs.File, description string, records int64, store *spill.Store) (err error) {
	if records > MostRecords {
		return fmt.Errorf("a lookup holds at most %d records", MostRecords)
	}
	sorter := extsort.New(w.env, 0)
	defer func() { err = errors.Join(err, sorter.Close()) }()
	if err := errors.Join(w.sort(sorter, store), store.Close()); err != nil {
		return err
	}
	w.sections = lay(records, int64(len(description)))
	from := func(offset int64) *bufio.Writer {
		return bufio.NewWriterSize(io.NewOffsetWriter(f, offset), 16*blockSize)
	}
	w.buckets, w.slots, w.entries, w.end = from(w.sections.buckets), from(w.sections.slots), from(w.sections.entries), w.sections.entries
	sorted, err := sorter.Sorted(nil, w.add)
	if err == nil && sorted != nil {
		err = w.env.Parallel(sorted)
	}
	if err != nil {
		return err
	}
	w.startBuckets(1 << (32 - w.shift))

	header := append([]byte(magic), version)
	for _, n := range []uint64{packed.Version, uint64(records), w.lengths, uint64(len(description))} {
		header = le.AppendUint64(header, n)
	}
	_, err = f.WriteAt(append(header, description...), 0)
	if err = errors.Join(err, w.buckets.Flush(), w.slots.Flush(), w.entries.Flush()); err != nil {
		return err
	}
	return w.seal(f, from(w.end), header[:8])
}

// sort gives the sorter each entry with a hash before its key, and without its tag.
func (w *Writer) sort(sorter *extsort.Sorter, store *spill.Store) error {
	type scratch struct {
		stored, framed []byte
		entries        []string
	}
	workers, chunks := components.NewPerWorker(w.env, func() *scratch { return &scratch{} }), store.Chunks()
	return w.env.Parallel(components.Numbers(len(chunks), func(worker *components.Worker, i int) error {
		k := workers.Get(worker)
		data, err := store.Read(chunks[i], 0, chunks[i].Size, &k.stored)
		if err != nil {
			return err
		}
		k.entries, _ = entry.Split(k.entries[:0], data)
		k.framed = k.framed[:0]
		for _, e := range k.entries {
			tagged, payload := entry.Key(e), entry.Payload(e)
			parts, ordinal := tagged[:rowtable.Shared(tagged)], tagged[len(tagged)-entry.OrdinalSize:]
			keySize := hashSize + len(parts) + len(ordinal)
			k.framed = le.AppendUint32(le.AppendUint32(k.framed, uint32(4+keySize+len(payload))), uint32(keySize))
			k.framed = append(append(append(appendHash(k.framed, parts[:w.exactSize(parts)]), parts...), ordinal...), payload...)
		}
		return sorter.AddEntries(worker, raw.String(k.framed))
	}))
}

// add appends sorted entries. A write that fails is reported when its section is flushed.
func (w *Writer) add(worker *components.Worker, entries []string, _ bool) error {
	if _, err := w.turn.Wait(worker); err != nil {
		return err
	}
	for _, e := range entries {
		k := w.split(entry.Key(e))
		w.lengths |= lengthBit(len(k.group) - hashSize)
		w.startBuckets(w.bucket(k.group))
		slot := le.AppendUint32(le.AppendUint64(w.slots.AvailableBuffer(), uint64(w.end)), uint32(len(e)))
		_, _ = w.slots.Write(le.AppendUint32(slot, uint32(w.coverOf(k))))
		if _, err := w.entries.WriteString(e); err != nil {
			return err
		}
		w.written, w.end = w.written+1, w.end+int64(len(e))
	}
	return nil
}

// startBuckets makes the next record the first of every bucket up to last that has none.
func (w *Writer) startBuckets(last int64) {
	for ; w.nextBucket <= last; w.nextBucket++ {
		_, _ = w.buckets.Write(le.AppendUint32(w.buckets.AvailableBuffer(), uint32(w.written)))
	}
}

// coverOf returns the cover of the next record, or -1.
func (w *Writer) coverOf(k storedKey) int64 {
	if w.Bounds == nil {
		return -1
	}
	if k.group != string(w.group) {
		w.covers, w.group = w.covers[:0], append(w.group[:0], k.group...)
	}
	for len(w.covers) > 0 && w.covers[len(w.covers)-1].top <= k.top {
		w.covers = w.covers[:len(w.covers)-1]
	}
	found := int64(-1)
	if len(w.covers) > 0 {
		found = w.covers[len(w.covers)-1].record
	}
	w.covers = append(w.covers, cover{w.written, strings.Clone(k.top)})
	return found
}

// seal reads the file back, since its sections were written side by side, and ends it.
func (w *Writer) seal(f vfs.File, end *bufio.Writer, start []byte) error {
	block := make([]byte, blockSize)
	for at := int64(0); at < w.end; at += blockSize {
		block = block[:min(blockSize, w.end-at)]
		if n, err := f.ReadAt(block, at); n < len(block) {
			return err
		}
		if err := w.env.Context.Err(); err != nil {
			return err
		}
		_, _ = end.Write(le.AppendUint64(end.AvailableBuffer(), xxhash.Sum64(block)))
	}
	_, _ = end.Write(append(le.AppendUint64(end.AvailableBuffer(), uint64(w.end)), start...))
	return end.Flush()
}
