package copybook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
)

// field is a field of the DML, or the record itself.
type field struct {
	*entry
	name   string
	parent *field
	scalar // text is "record" or "union" for a group; size is one element's, at its largest
	offset int
	fields []*field
	length string // what stands in a table's brackets
	filler bool
	varies bool // it is, or holds, a table that stores only the elements in use
	taken  map[string]int
}

func (f *field) bytes() int { return min(f.size*max(1, f.occurs), dml.MaxRecordSize+1) }

type layout struct {
	charset *charset.Set
	form    Form
	// scalars holds the elementary items so far, by upper-case name, for DEPENDING ON.
	scalars map[string][]*field
	faults  diag.List
}

// fieldName turns a COBOL name to a DML one.
func fieldName(name string) string {
	name = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			return r
		case r == ':':
			return -1
		}
		return '_'
	}, name)
	switch {
	case syntax.NameLength(name) == 0:
		return "_" + name
	case syntax.IsKeyword(name):
		return name + "_"
	}
	return name
}

// add appends a field to a group, under a name that the group does not have yet.
func (f *field) add(e *entry, name string) *field {
	if f.taken == nil {
		f.taken = map[string]int{}
	}
	for base := name; f.taken[name] > 0; {
		f.taken[base]++
		name = fmt.Sprintf("%s_%d", base, f.taken[base])
	}
	f.taken[name] = 1
	member := &field{entry: e, name: name, parent: f, offset: f.offset + f.size}
	if f.text == "union" {
		member.offset = f.offset
	}
	f.fields = append(f.fields, member)
	return member
}

// grow takes account of a member that has been laid out.
func (f *field) grow(member *field) {
	f.size = max(f.size, member.offset-f.offset+member.bytes())
	f.boundary = max(f.boundary, member.boundary)
	f.varies = f.varies || member.varies
}

// align adds the slack bytes that bring an offset to a boundary.
func (f *field) align(offset, boundary int) {
	if boundary > 0 && offset%boundary != 0 {
		slack := f.add(&entry{pos: f.pos}, "SLACK")
		slack.size, slack.filler = boundary-offset%boundary, true
		f.grow(slack)
	}
}

func (l *layout) record(root *entry) *field {
	l.scalars = map[string][]*field{}
	record := &field{entry: root}
	l.group(record)
	if record.varies && l.form == Padded {
		record.text, record.varies = padded(record), false
	}
	return record
}

func (l *layout) group(f *field) {
	f.text = "record"
	for rest := f.members; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].redefines != "" {
			n++
		}
		l.checkRedefines(f, rest[:n])
		if first := rest[0]; first.synchronized && len(first.members) == 0 {
			s, _ := scalarOf(first, l.charset.IsEBCDIC())
			f.align(f.offset+f.size, s.boundary)
		}
		holder := f
		if n > 1 {
			holder = f.add(&entry{pos: rest[0].pos}, fieldName(cmp.Or(rest[0].name, "FILLER"))+"_union")
			holder.text = "union"
		}
		for _, e := range rest[:n] {
			l.item(holder, e)
		}
		if n > 1 {
			f.grow(holder)
		}
		rest = rest[n:]
	}
	if f.occurs > 0 {
		f.align(f.size, f.boundary)
	}
}

// checkRedefines makes sure that each item in a run redefines one before it.
func (l *layout) checkRedefines(group *field, run []*entry) {
	before := map[string]bool{}
	for i, e := range run {
		// A copybook may start by redefining an item of the program that copies it.
		outside := group.parent == nil && run[0] == group.members[0] && strings.EqualFold(e.redefines, run[0].redefines)
		if (e.redefines != "" || i > 0) && !before[strings.ToUpper(e.redefines)] && !outside {
			l.faults.Addf(e.pos, "%s is not the item just before this one, so it cannot be redefined here", e.redefines)
		}
		before[strings.ToUpper(cmp.Or(e.name, "FILLER"))] = true
	}
}

func (l *layout) item(parent *field, e *entry) {
	f := parent.add(e, fieldName(cmp.Or(e.name, "FILLER")))
	l.table(f)
	switch {
	case len(e.members) > 0 && e.picture.text != "":
		l.faults.Addf(e.picture.pos, "an item with items under it cannot have a picture")
	case len(e.members) > 0:
		l.group(f)
		if f.varies && f.occurs == 0 && l.keepsSize(f) {
			f.text, f.varies = padded(f), false
		}
		f.filler = e.name == "" && !slices.ContainsFunc(f.fields, func(member *field) bool { return !member.filler })
	default:
		var err error
		f.scalar, err = scalarOf(e, l.charset.IsEBCDIC())
		l.faults.Add(cmp.Or(e.picture.pos, e.pos), err)
		if !e.synchronized {
			f.boundary = 0
		}
		f.filler = e.name == ""
		l.scalars[strings.ToUpper(e.name)] = append(l.scalars[strings.ToUpper(e.name)], f)
	}
	f.filler = f.filler && e.dependsOn == nil
	parent.grow(f)
	if parent.size > dml.MaxRecordSize && len(l.faults) == 0 {
		l.faults.Addf(e.pos, "with this item the record is larger than %d MB, which is the limit", dml.MaxRecordSize>>20)
	}
}

// keepsSize reports whether a field is padded by itself, so that its union has one size.
func (l *layout) keepsSize(f *field) bool { return l.form == Padded && f.parent.text == "union" }

func padded(f *field) string { return fmt.Sprintf("record(pad_to=%d)", f.size) }

func (l *layout) table(f *field) {
	switch {
	case f.dependsOn != nil && f.occurs == 0:
		l.faults.Addf(f.pos, "DEPENDING ON needs an OCCURS clause")
	case f.dependsOn != nil:
		f.varies = l.form != Reserved && !l.keepsSize(f)
		f.length = fmt.Sprintf("%s, max=%d%s", l.counter(f), f.occurs, when(!f.varies, ", reserved"))
	case f.occurs > 0:
		f.length = fmt.Sprint(f.occurs)
	}
}

// counter returns the path, as a table sees it, of the item that it depends on.
func (l *layout) counter(table *field) string {
	encloses := func(group *field) bool {
		for f := table; f != nil; f = f.parent {
			if f == group {
				return true
			}
		}
		return false
	}
	for _, counter := range slices.Backward(l.scalars[strings.ToUpper(table.dependsOn[0])]) {
		qualifiers := table.dependsOn[1:]
		var path []string
		inOtherTable := false
		for f := counter; f != nil; f = f.parent {
			if len(qualifiers) > 0 && strings.EqualFold(qualifiers[0], f.entry.name) {
				qualifiers = qualifiers[1:]
			}
			if !encloses(f) {
				path, inOtherTable = slices.Insert(path, 0, f.name), inOtherTable || f.occurs > 0
			}
		}
		if len(qualifiers) == 0 && !inOtherTable {
			return strings.Join(path, ".")
		}
	}
	l.faults.Addf(table.pos, "this table depends on %s, which is not an earlier item of the record", strings.Join(table.dependsOn, " OF "))
	return ""
}
