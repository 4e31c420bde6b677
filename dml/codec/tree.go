package codec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/diag"
)

const (
	varies = -1
	// mostFields bounds a format once its named types are written out.
	mostFields = 100_000
)

// tree is a record type laid out for the decoder, the walker and the encoder.
// They keep their state in slices, by the ids of nodes and formulas.
type tree struct {
	root     *node
	nodes    []*node // parents before children, in file order
	formulas []*formula
}

// node is one field, vector element or length prefix.
type node struct {
	id, lastID int // lastID is that of the last node inside this one
	field      *dml.Field
	t          *dml.Type
	path       string
	// depth counts the vectors around the node.
	depth int
	// size is the number of bytes stored, or varies.
	size int
	// soft is set inside a union, where a value is checked only when used.
	soft bool
	// last is set if a framed record ends with the node. It is open if it ends
	// in a union, so that the frame may hold just one of the shorter members.
	last, open bool

	// delimiter is encoded. In lines, which are read with a bare newline,
	// sought is the delimiter without a carriage return. A value cannot be
	// written if forbidden would be found in it.
	delimiter, sought, forbidden string
	// multibyte is the character set, if a delimiter's bytes can occur inside its other characters.
	multibyte           *charset.Set
	endsLine, isNewline bool
	prefix              *node
	length              *formula
	most                uint64 // bounds a prefix or length

	elem      *node
	fields    []*node
	steps     []*step
	flagBytes int
	flag      int // the field's bit among its record's NULL flags

	// named is set if a formula uses the node, and watched if it uses it or something inside.
	named, watched bool
}

func (n *node) isScalar() bool { return n.t.Kind != dml.Record && n.t.Kind != dml.Vector }

func (n *node) holds(other *node) bool { return n.id <= other.id && other.id <= n.lastID }

// step is part of a record: adjacent fields of fixed size, one other field, or a branch.
type step struct {
	fields []*node // of a branch, all the fields in it
	size   int
	// watched lists the fields that the walker must note.
	watched []placed

	test *formula
	arms [2][]*step // taken if the test holds, and if not
}

// placed is a field and, in a step of fixed size, its offset.
type placed struct {
	*node
	offset int
}

type builder struct {
	*tree
	lines    bool
	compiler Compiler
	// visible lists the fields that an expression may name, innermost last.
	visible []*node
	faults  diag.List
}

func newTree(record *dml.Type, lines, framed bool, compiler Compiler) (*tree, error) {
	b := &builder{tree: &tree{}, lines: lines, compiler: compiler}
	b.root = b.node(&dml.Field{Type: record}, "", &node{}, framed)
	if err := b.faults.Err(); err != nil {
		return nil, err
	}
	for _, n := range slices.Backward(b.nodes) {
		n.watched = n.named || n.elem != nil && n.elem.watched ||
			slices.ContainsFunc(n.fields, func(f *node) bool { return f.watched })
		noteWatched(n.steps)
	}
	return b.tree, nil
}

func noteWatched(steps []*step) {
	for _, s := range steps {
		offset := 0
		for _, field := range s.fields {
			if field.watched {
				s.watched = append(s.watched, placed{field, offset})
			}
			offset += field.size
		}
		noteWatched(s.arms[0])
		noteWatched(s.arms[1])
	}
}

func (b *builder) node(field *dml.Field, path string, parent *node, last bool) *node {
	t := field.Type
	n := &node{id: len(b.nodes), field: field, t: t, path: path, depth: parent.depth, size: varies, soft: parent.soft || t.Union, last: last}
	if parent.t != nil && parent.t.Kind == dml.Vector {
		n.depth++
	}
	b.nodes = append(b.nodes, n)
	switch {
	case len(b.nodes) > mostFields:
		b.faults.Addf(diag.Pos{}, "the format has more than %d fields", mostFields)
	case t.Kind == dml.Record:
		b.record(n)
	case t.Kind == dml.Vector:
		b.vector(n)
	default:
		b.extent(n)
		n.isNewline = b.lines && field.IsNewline()
		if t.Extent.IsFixed() && !takesRest(t) {
			n.size = t.Extent.Fixed
		}
	}
	if n.size > LargestRecordLimit {
		b.faults.Addf(field.Pos, "%s takes more than the %d bytes that a record may have", n.name(), LargestRecordLimit)
		n.size = varies
	}
	n.lastID = len(b.nodes) - 1
	return n
}

func (n *node) name() string {
	if n.path == "" {
		return "the record"
	}
	return n.path
}

// extent sets how a scalar or vector ends.
func (b *builder) extent(n *node) {
	if n.most = LargestRecordLimit; n.t.Kind == dml.Vector {
		n.most = uint64(cmp.Or(n.t.Extent.Max, MostElements))
	}
	switch extent := n.t.Extent; {
	case extent.Prefix != nil:
		n.prefix = b.node(&dml.Field{Type: extent.Prefix, Pos: n.field.Pos}, n.path, &node{depth: n.depth}, false)
	case extent.Expr != nil:
		n.length = b.formula(extent.Expr, n.depth)
	case extent.Delimiter != "":
		if set := n.t.Charset; !set.ASCIIBased() && set.Table() == nil {
			n.multibyte = set
		}
		n.delimiter = b.delimiter(n, extent.Delimiter)
		n.sought = n.delimiter
		n.endsLine = b.lines && strings.HasSuffix(extent.Delimiter, "\n")
		if n.endsLine {
			n.sought = b.delimiter(n, strings.TrimRight(extent.Delimiter, "\r\n")+"\n")
		}
		n.forbidden = n.sought
	}
}

func (b *builder) delimiter(n *node, delimiter string) string {
	encoded, ok := encodeText(n.t.Charset, delimiter)
	if ok {
		return encoded
	}
	// An escape such as "\xfe" is not text, and stands for its byte.
	if strings.ToValidUTF8(delimiter, "") == delimiter || n.t.Charset.Unit() != 1 {
		b.faults.Addf(n.field.Pos, "%s has no way to write the delimiter %q of %s", n.t.Charset.Name(), delimiter, n.name())
	}
	return delimiter
}

func (b *builder) vector(n *node) {
	b.extent(n)
	n.elem = b.node(&dml.Field{Type: n.t.Elem, Pos: n.field.Pos}, n.path, n, false)
	switch extent := n.t.Extent; {
	case n.elem.size == 0:
		b.faults.Addf(n.field.Pos, "the elements of %s take no bytes", n.name())
	case extent.Reserved && n.elem.size == varies:
		b.faults.Addf(n.field.Pos, "room can be reserved in %s only for elements of one size", n.name())
	case max(extent.Fixed, extent.Max) > MostElements:
		b.faults.Addf(n.field.Pos, "%s is longer than the %d elements that a vector may have", n.name(), MostElements)
	case extent.IsFixed() && n.elem.size != varies:
		n.size = extent.Fixed * n.elem.size
	}
}

func (b *builder) record(n *node) {
	outer := len(b.visible)
	defer func() { b.visible = b.visible[:outer] }()
	flags := 0
	for i, field := range n.t.Fields {
		steps := b.branch(&n.steps, field.When, n.depth)
		child := b.node(field, strings.TrimPrefix(n.path+"."+field.Name, "."), n, n.last && (n.t.Union || i == len(n.t.Fields)-1))
		n.open = child.open || n.last && n.t.Union
		if len(b.nodes) > mostFields {
			return
		}
		if field.Flagged {
			child.flag = flags
			flags++
		}
		n.fields = append(n.fields, child)
		addField(steps, child)
		for steps, when := n.steps, field.When; len(when) > 0; when = when[1:] {
			branch := steps[len(steps)-1]
			branch.fields = append(branch.fields, child)
			steps = branch.arms[armOf(when[0])]
		}
		if !n.t.Union {
			b.visible = append(b.visible, child)
		} else if len(field.When) > 0 || field.Flagged {
			b.faults.Addf(field.Pos, "a member of a union cannot be conditional or have a NULL flag")
		}
	}
	n.flagBytes = (flags + 7) / 8
	n.size = recordSize(n)
}

func armOf(c dml.Condition) int {
	if c.Else {
		return 1
	}
	return 0
}

// branch returns the list of steps that a field under the given conditions belongs to.
func (b *builder) branch(steps *[]*step, when []dml.Condition, depth int) *[]*step {
	for _, condition := range when {
		last := len(*steps) - 1
		if last < 0 || (*steps)[last].test == nil || (*steps)[last].test.expr != condition.Test {
			*steps = append(*steps, &step{size: varies, test: b.formula(condition.Test, depth)})
			last++
		}
		steps = &(*steps)[last].arms[armOf(condition)]
	}
	return steps
}

func addField(steps *[]*step, field *node) {
	size := field.size
	if field.field.Flagged || field.open {
		size = varies
	}
	if last := len(*steps) - 1; last >= 0 && (*steps)[last].size != varies && size != varies {
		(*steps)[last].fields = append((*steps)[last].fields, field)
		(*steps)[last].size += size
		return
	}
	*steps = append(*steps, &step{fields: []*node{field}, size: size})
}

func recordSize(n *node) int {
	size := 0
	for _, field := range n.fields {
		switch {
		case field.size == varies || field.field.Flagged || len(field.field.When) > 0:
			return varies
		case n.t.Union:
			size = max(size, field.size)
		default:
			size += field.size
		}
	}
	return max(size, n.t.PadTo)
}

// checkCount explains a count of bytes or elements that cannot be right, or returns "".
func (n *node) checkCount(count int64) string {
	if uint64(count) <= n.most {
		return ""
	}
	return n.badCount(count)
}

func (n *node) badCount(count int64) string {
	return fmt.Sprintf("its length is given as %d, and must be from 0 to %d", count, n.most)
}

// find returns the position of a delimiter of the node's, or -1.
func (n *node) find(text, delimiter string) int {
	if n.multibyte != nil {
		return n.multibyte.Index(text, delimiter)
	}
	return strings.Index(text, delimiter)
}
