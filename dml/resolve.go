package dml

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
)

// Resolve resolves a type that stands inside a transform. A nil Scope is an empty one.
func (s *Scope) Resolve(t *syntax.Type) (*Type, error) {
	r := newResolver(cmp.Or(s, &Scope{}))
	if resolved := r.resolve(t, defaults{}); len(r.faults) == 0 {
		return resolved.Type, nil
	}
	return nil, r.faults
}

// resolver turns types as written into Types. After a fault it goes on with a
// stand-in, to find the other faults.
type resolver struct {
	scope  *Scope
	faults diag.List
	// fields holds the names of the fields met so far, which hide constants.
	fields map[string]bool
	// variants holds named types as resolved under a record's prefixes.
	variants map[variant]measured
}

func newResolver(scope *Scope) *resolver {
	return &resolver{scope: scope, fields: map[string]bool{}, variants: map[variant]measured{}}
}

// defaults is what the prefixes of a record hand down to its fields.
type defaults struct {
	charset *charset.Set
	order   string // "big endian", "little endian" or ""
}

type variant struct {
	name string
	defaults
}

// measured is a type with what the limits count. Named types are shared, so
// counting afterwards could take for ever.
type measured struct {
	*Type
	fields, depth, leastBytes int
}

type namedType struct {
	decl *syntax.TypeDef
	measured
}

// mostFaults is where the search for faults stops, since each suggestion costs a pass over all the names.
const mostFaults = 40

var standIn = measured{Type: AnyString}

func (r *resolver) resolve(t *syntax.Type, inherited defaults) measured {
	if len(r.faults) >= mostFaults {
		return standIn
	}
	w := r.newWritten(t, inherited)
	var m measured
	switch t.Base {
	case "record", "union":
		m = r.record(w)
	case "vector":
		if t.Elem != nil {
			m = r.vector(w)
			break
		}
		fallthrough
	default:
		if m.Type = w.scalar(); m.Type != nil {
			m.leastBytes = m.Extent.Fixed
		} else if m = r.named(w); m == standIn {
			return m
		}
	}
	w.reportUnused()
	switch {
	case m.depth > MaxDepth:
		r.faults.Addf(t.Pos, "records and vectors are nested more than %d deep, which is the limit", MaxDepth)
	case m.fields > MaxFields:
		r.faults.Addf(t.Pos, "this type has more than %d fields, which is the limit", MaxFields)
	case m.leastBytes > MaxRecordSize:
		r.faults.Addf(t.Pos, "this type is larger than %d MB, the limit for a record", MaxRecordSize>>20)
	default:
		return m
	}
	return standIn
}

var typeWords = []string{
	"string", "decimal", "integer", "real", "date", "datetime", "void", "varstring", "record", "union",
	"char", "short", "int", "long", "float", "double",
}

func (r *resolver) named(w *written) measured {
	named, ok := r.scope.named[w.Base]
	if !ok {
		if t := builtinType(w.Base); t != nil && w.Size == nil {
			return measured{t, len(t.Fields), 1, len(t.Fields) * Int64.Extent.Fixed}
		}
		r.faults.Addf(w.Pos, "unknown type %s", w.Base).Hint =
			diag.Suggest(w.Base, append(slices.Sorted(maps.Keys(r.scope.named)), typeWords...))
		return standIn
	}
	if w.Size != nil {
		r.faults.Addf(w.Size.Pos, "%s is a named type, so it takes no size", w.Base)
	}
	if w.defaults == (defaults{}) || len(r.faults) > 0 {
		return named.measured
	}
	key := variant{w.Base, w.defaults}
	if _, ok := r.variants[key]; !ok {
		outer := r.fields
		r.fields = map[string]bool{}
		r.variants[key] = r.resolve(named.decl.Type, w.defaults)
		r.fields = outer
	}
	return r.variants[key]
}

// builtinType returns the record that some built-in functions give, by its type's name, or nil.
func builtinType(name string) *Type {
	fields, ok := map[string]string{
		"datetime_difference_type": "days hours minutes seconds microseconds",
		"decode_date_type":         "year month day",
		"decode_datetime_type":     "year month day hour minute second microsecond",
		"file_information_type":    "found size modified is_directory",
	}[name]
	if !ok {
		return nil
	}
	t := &Type{Kind: Record}
	for field := range strings.FieldsSeq(fields) {
		t.Fields = append(t.Fields, &Field{Name: field, Type: Int64})
	}
	return t
}

func (r *resolver) vector(w *written) measured {
	elem := r.resolve(w.Elem, w.defaults)
	r.checkStorable(w.Elem, elem.Type)
	t := &Type{Kind: Vector, Elem: elem.Type, Extent: Extent{Prefix: Int64}}
	if w.Size.Prefix != nil || w.Size.Expr != nil {
		t.Extent = w.extent(MaxVectorLength)
	}
	if t.Extent.Delimiter != "" {
		t.Charset = cmp.Or(firstCharset(elem.Type), charset.UTF8)
	}
	if !t.Extent.IsFixed() {
		t.Extent.Max = w.number("max", 1, MaxVectorLength)
		t.Extent.Reserved = w.flag("reserved")
	}
	stored := t.Extent.Fixed
	if t.Extent.Reserved {
		stored = t.Extent.Max
		if _, fixed := elem.FixedSize(); !fixed || stored == 0 || t.Extent.Delimiter != "" {
			r.faults.Addf(w.Size.Pos, "reserved needs a count, max=N and elements of a fixed size")
		}
	}
	return measured{t, elem.fields, elem.depth + 1, stored * max(1, elem.leastBytes)}
}

// firstCharset returns the character set of the first scalar in a type, or nil.
func firstCharset(t *Type) *charset.Set {
	switch {
	case t.Kind == Vector:
		return firstCharset(t.Elem)
	case t.Kind == Record && len(t.Fields) > 0:
		return firstCharset(t.Fields[0].Type)
	}
	return t.Charset
}

// recordBuilder collects the fields of one record, from all its branches.
type recordBuilder struct {
	*resolver
	measured
	defaults defaults
	names    map[string]diag.Pos
}

func (r *resolver) record(w *written) measured {
	t := &Type{Kind: Record, Union: w.Base == "union", PadTo: w.number("pad_to", 1, MaxRecordSize)}
	b := &recordBuilder{r, measured{Type: t, depth: 1}, w.defaults, map[string]diag.Pos{}}
	b.items(w.Items, nil)
	if t.PadTo > 0 && b.leastBytes > t.PadTo {
		r.faults.Addf(w.Pos, "this record takes at least %d bytes, so it cannot be padded to %d", b.leastBytes, t.PadTo)
	}
	b.leastBytes = max(b.leastBytes, t.PadTo)
	return b.measured
}

func (b *recordBuilder) items(items []*syntax.Item, when []Condition) {
	var t measured
	for i, item := range items {
		if item.If != nil {
			b.branches(item, when)
			continue
		}
		if i == 0 || item.Type != items[i-1].Type {
			t = b.resolve(item.Type, b.defaults)
		}
		if earlier, ok := b.names[item.Name]; ok {
			line, _, _ := earlier.Line()
			b.faults.Addf(item.Pos, "this record already has a field named %s, on line %d", item.Name, line)
		}
		b.names[item.Name] = item.Pos
		if item.Func != nil {
			b.Functions = append(b.Functions, &FunctionField{item.Func, t.Type, b.scope})
		} else {
			b.field(item, t, when)
		}
	}
}

func (b *recordBuilder) branches(item *syntax.Item, when []Condition) {
	switch {
	case b.Union:
		b.faults.Addf(item.Pos, "a member of a union cannot be conditional")
	case len(when) == MaxBranches:
		b.faults.Addf(item.Pos, "more than %d conditions stand one under another, which is the limit", MaxBranches)
	default:
		test := &Expr{item.If, b.scope}
		b.items(item.Then, append(slices.Clip(when), Condition{Test: test}))
		b.items(item.Else, append(slices.Clip(when), Condition{Test: test, Else: true}))
	}
}

func (b *recordBuilder) field(item *syntax.Item, t measured, when []Condition) {
	f := &Field{Name: item.Name, Type: t.Type, Pos: item.Pos, When: when, Flagged: item.Null && item.Marker == nil}
	b.checkStorable(item.Type, t.Type)
	switch {
	case item.Marker != nil:
		f.Marker = b.marker(item.Marker, t.Type)
	case item.Default != nil:
		f.Default = &Expr{item.Default, b.scope}
	case f.IsNewline():
		f.Default = &Expr{&syntax.String{At: item.At, Value: "\n"}, b.scope}
	}
	b.Fields = append(b.Fields, f)
	b.resolver.fields[f.Name] = true
	b.measured.fields += 1 + t.fields
	b.depth = max(b.depth, t.depth+1)
	switch {
	case b.Union:
		b.leastBytes = max(b.leastBytes, t.leastBytes)
		if f.Flagged {
			b.faults.Addf(item.Pos, "a member of a union cannot have a hidden NULL flag")
		}
	case len(when) == 0:
		b.leastBytes += t.leastBytes
	}
}

// checkStorable refuses a date that does not say where it ends. A cast may leave that out.
func (r *resolver) checkStorable(as *syntax.Type, t *Type) {
	if as.Pattern != "" && as.Size == nil && t.Extent.Delimiter != "" && t.Pattern != nil {
		r.faults.Addf(as.Pos, "the width of %q varies, so this field needs a delimiter or a width", as.Pattern).Hint =
			"for example: " + as.Base + "(" + syntax.Quote(as.Pattern) + `)(",")`
	}
}

func (r *resolver) marker(e syntax.Expr, t *Type) *Marker {
	value, ok := r.fold(e)
	switch {
	case !ok:
		r.faults.Addf(e.Place(), "a NULL marker is a string or a number")
	case t.Kind == Record || t.Kind == Vector:
		r.faults.Addf(e.Place(), "a record or vector cannot have a NULL marker").Hint = "write `= NULL`"
	case t.Extent.Fixed > 0 && (!value.IsNumber || t.Storage == Text) && len([]rune(value.Text)) > t.Extent.Fixed:
		r.faults.Addf(e.Place(), "this NULL marker is wider than the field's %d bytes", t.Extent.Fixed)
	}
	return (*Marker)(&value)
}
