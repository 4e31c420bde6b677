package graph

import (
	"fmt"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/diag"
)

// use is one use of a subgraph, and the scope of its parameters.
type use struct {
	// name is dotted if the use lies within another.
	name    string
	drawing *drawing
	// src is the subgraph's file as this use sees it.
	src  *diag.Source
	note func() string
	// values holds the arguments, and the defaults that have been needed.
	values map[string]resolved
	open   map[string]bool
}

// newUse starts a use of a subgraph that stands at pos, within outer if that is not nil.
func (p *Params) newUse(name string, d *drawing, pos diag.Pos, outer *use) *use {
	u := &use{name: name, drawing: d, values: map[string]resolved{}, open: map[string]bool{}}
	u.note = func() string {
		note := fmt.Sprintf("in %s, the use of %s at %s", name, d.name.Value, pos)
		if outer != nil {
			note += "\n  " + outer.note()
		}
		return note
	}
	u.src = p.within(u, d.src)
	return u
}

// within returns a file as a use sees it: the file's faults name the use, and
// the code that the file names gets the use's parameters.
func (p *Params) within(u *use, file *diag.Source) *diag.Source {
	if u == nil {
		return file
	}
	src := cut(file, 0, len(file.Text))
	src.Note, p.uses[src] = u.note, u
	return src
}

// useOf returns the use that a text was written in, or nil.
func (p *Params) useOf(src *diag.Source) *use {
	for ; src != nil; src = src.Parent {
		if u := p.uses[src]; u != nil {
			return u
		}
	}
	return nil
}

// defines reports whether a name means one of the use's parameters. In its own default it means the job's.
func (u *use) defines(name string) bool {
	return u != nil && u.drawing.params[name] != nil && !u.open[name]
}

// resolveIn returns the value of a parameter that a use defines.
func (p *Params) resolveIn(u *use, name string, pos diag.Pos) (components.Value, error) {
	known, ok := u.values[name]
	if ok {
		return known.value, known.err
	}
	if p.depth >= deepest {
		return components.Value{}, tooDeep(pos)
	}
	u.open[name] = true
	p.depth++
	known.value, known.err = p.value(u.src, u.drawing.params[name].Default, context{owner: name, use: u})
	p.depth--
	u.open[name], u.values[name] = false, known
	return known.value, known.err
}
