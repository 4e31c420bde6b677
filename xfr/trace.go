package xfr

import (
	"strconv"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/xfr/compile"
)

// Name returns the function's name, or a word such as "condition" for code that has none.
func (f *Function) Name() string { return f.unit.Name() }

// Params returns the types of the function's parameters.
func (f *Function) Params() []*dml.Type { return f.unit.Params }

// Trace says where the function's results come from. For a template's Finish, that is through its aggregates.
func (f *Function) Trace() compile.Trace {
	t := f.unit.Trace()
	if f.template == nil {
		return t
	}
	arguments := f.template.Arguments.Trace()
	for path, d := range t.Results {
		t.Results[path] = f.template.expand(d, arguments)
	}
	for name, d := range t.Globals {
		t.Globals[name] = f.template.expand(d, arguments)
	}
	t.Failure = f.template.expand(t.Failure, arguments)
	return t
}

// expand replaces each dependency on an aggregate with those of its arguments.
func (t *Template) expand(d compile.Derivation, arguments compile.Trace) compile.Derivation {
	expanded := compile.Derivation{Steps: d.Steps}
	for _, outer := range d.Dependencies {
		if outer.Param == 0 {
			expanded.Dependencies = append(expanded.Dependencies, outer)
			continue
		}
		field, _, _ := strings.Cut(outer.Path, ".")
		a := t.Aggregates[t.Finish.Params()[1].FieldIndex(field)]
		for i, arg := range a.Args {
			chooses := outer.Chooses || a.Conditional && i == len(a.Args)-1
			for _, path := range Leaves(t.Arguments.Result.Fields[arg].Type, "argument"+strconv.Itoa(arg)) {
				for _, inner := range arguments.Results[path].Dependencies {
					inner.Chooses, inner.Steps = inner.Chooses || chooses, compile.WithSteps(outer.Steps, inner.Steps...)
					expanded.Dependencies = append(expanded.Dependencies, inner)
				}
			}
		}
	}
	return expanded
}

// Leaves lists the dotted names of the scalars and vectors in a value of the given name, which may be "".
func Leaves(t *dml.Type, name string) (leaves []string) {
	if t.Kind != dml.Record {
		return []string{name}
	}
	for _, f := range t.Fields {
		leaves = append(leaves, Leaves(f.Type, strings.TrimPrefix(name+"."+f.Name, "."))...)
	}
	return leaves
}
