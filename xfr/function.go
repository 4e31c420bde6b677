package xfr

import (
	"slices"
	"sync"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr/compile"
	"github.com/weir/weir/xfr/vm"
)

// Function is compiled code that any number of workers can run.
type Function struct {
	Result *dml.Type
	// Serial is set if the code uses a changing global or a sequence. Each Run
	// then calls the host's Enter and Leave once, even with no rows.
	Serial bool
	// NoSpelling, if set before Needs, gives every result its standard form.
	NoSpelling bool
	// Setting is the component's setting that holds the code.
	Setting string

	unit    *compile.Unit
	startup *vm.Program
	// template is the one that the function finishes, or nil.
	template *Template

	mutex  sync.Mutex
	linked *compile.Linked
	out    batch.Need
}

// Needs fixes how much of the result is needed, and returns what that takes of
// each parameter. Call it before NewRunner; without it the whole result is made.
func (f *Function) Needs(out batch.Need) []batch.Need {
	linked := f.unit.Link(out, f.NoSpelling)
	f.linked, f.out = &linked, out
	needs := slices.Clone(linked.Needs)
	for _, span := range out.Runs {
		param, from := f.sourceOf(span)
		needs[param] = batch.Union(needs[param], batch.Need{Runs: []batch.Span{from}})
	}
	return needs
}

// sourceOf returns the fields of a parameter that a run of the result copies.
func (f *Function) sourceOf(span batch.Span) (param int, from batch.Span) {
	first := f.unit.Origins[span.First]
	return first.Param, batch.Span{First: first.Field, Last: first.Field + span.Last - span.First}
}

func (f *Function) link() *compile.Linked {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.linked == nil {
		f.Needs(batch.NeedAll(f.Result, batch.Spelling))
	}
	return f.linked
}

// Copies reports whether a field of the result always has the value of a parameter's field, and of which.
func (f *Function) Copies(field int) (param, from int, ok bool) {
	if origin := f.unit.Origins[field]; origin != nil {
		return origin.Param, origin.Field, true
	}
	return 0, 0, false
}

// Verbatim says which fields of the result can be asked for in runs, given the same of each parameter.
func (f *Function) Verbatim(params []batch.Verbatim) batch.Verbatim {
	links := make(batch.Verbatim, len(f.unit.Origins))
	for i, origin := range f.unit.Origins {
		if f.NoSpelling || origin == nil || origin.Param >= len(params) || origin.Field >= len(params[origin.Param]) ||
			!storedAlike(f.Result.Fields[i], f.unit.Params[origin.Param].Fields[origin.Field]) {
			continue
		}
		links[i] = params[origin.Param][origin.Field]
		follows := i > 0 && links[i-1] != batch.Computed && *f.unit.Origins[i-1] == compile.Origin{Param: origin.Param, Field: origin.Field - 1}
		if !follows {
			links[i] = min(links[i], batch.Separate)
		}
	}
	return links
}

func storedAlike(a, b *dml.Field) bool {
	sameMarker := a.Marker == b.Marker || a.Marker != nil && b.Marker != nil && *a.Marker == *b.Marker
	return dml.Equal(a.Type, b.Type) && sameMarker && !a.Flagged && !b.Flagged && len(a.When)+len(b.When) == 0
}

// CanFail reports whether the function might reject a record.
func (f *Function) CanFail() bool { return f.link().CanFail }

// Disassemble lists the function's bytecode.
func (f *Function) Disassemble() string { return f.link().Program.Disassemble() }
