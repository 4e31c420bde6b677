package filebase

import (
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/charset"
)

// Added describes the fields that file_name_field and record_number_field put before a file's own.
type Added struct {
	// Record has the added fields, of which there are Count, and then the file's.
	Record *dml.Type
	Count  int
	// The places of the fields, or -1.
	name, number int
}

// AddFields reads the two settings. check reports a name that cannot follow the earlier added fields.
func AddFields(b *components.Binding, stored *dml.Type, delimiter string, check func(setting, name string, earlier []*dml.Field)) Added {
	var fields []*dml.Field
	add := func(setting string, kind dml.Kind) int {
		if !b.Has(setting) {
			return -1
		}
		name := b.Text(setting)
		check(setting, name, fields)
		fields = append(fields, &dml.Field{Name: name, Type: &dml.Type{Kind: kind, Extent: dml.Extent{Delimiter: delimiter}, Charset: charset.UTF8}})
		return len(fields) - 1
	}
	a := Added{Record: stored, name: add("file_name_field", dml.String), number: add("record_number_field", dml.Decimal)}
	if a.Count = len(fields); a.Count > 0 {
		a.Record = new(*stored)
		a.Record.Fields = append(fields, stored.Fields...)
	}
	return a
}

// Numbers reports whether the record's number is among the fields.
func (a *Added) Numbers() bool { return a.number >= 0 }

// Fill gives a batch of Record the n rows of the decoded columns, with their file's
// partition and name, and numbers that start at first.
func (a *Added) Fill(b *batch.Batch, n int, decoded []*batch.Column, partition int, name string, first int64) {
	// Reset would reach into the fields, which are the decoder's.
	fields := b.Fields
	b.Fields = fields[:a.Count]
	b.Reset(n)
	b.Fields = fields
	copy(fields[a.Count:], decoded)
	if b.Partition != nil {
		Series(b.Partition, n, int64(partition), 0)
	}
	if a.name >= 0 && fields[a.name] != nil {
		name = strings.ToValidUTF8(name, "\uFFFD")
		for row := range n {
			fields[a.name].Strs[row] = name
		}
	}
	if a.number >= 0 && fields[a.number] != nil {
		Series(fields[a.number], n, first, 1)
	}
}

// Series sets a column to n numbers that rise by a step.
func Series(c *batch.Column, n int, first, step int64) {
	c.Reset(n)
	for i := range c.Ints {
		c.Ints[i] = first + int64(i)*step
	}
}
