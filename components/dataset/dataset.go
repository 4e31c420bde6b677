// Package dataset holds the files that jobs write for jobs to read: data
// sets, which carry their own format, order and partitioning, and intermediate_file.
//
// A data set is a series of block files, end to end in a plain file or in each
// partition of a multifile. Each write adds one block file to every partition,
// so an append changes no old byte and is committed like any other.
package dataset

import (
	"path"
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/filebase"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr"
)

// Is reports whether a URL names a data set.
func Is(url string) bool { return strings.EqualFold(path.Ext(url), ".ds") }

// Reading returns a reader of files that also reads data sets, for which it needs no format.
func Reading(files *components.Descriptor) *components.Descriptor {
	d := extend(files, bindInput, " A URL that ends in `.ds` is a data set, which needs no `format`.")
	d.Settings = slices.Clone(d.Settings)
	at := slices.IndexFunc(d.Settings, func(s components.Setting) bool { return s.Name == "format" })
	format, bind := d.Settings[at], d.Bind
	d.Settings[at].Required = false
	d.Bind = func(b *components.Binding) components.Component {
		if format.Required && !b.Has("format") && !slices.ContainsFunc(b.Texts("url"), Is) {
			b.Faultf("format", "%s needs the setting format", b.Name).Hint = format.Help
			return nil
		}
		return bind(b)
	}
	return d
}

// Writing returns a writer of files that also writes data sets.
func Writing(files *components.Descriptor) *components.Descriptor {
	return extend(files, bindOutput, " A URL that ends in `.ds` is a data set, which keeps the flow's format, order and partitions.")
}

// ownSettings are those of a file that a data set has a use for.
var ownSettings = []string{"url", "format", "charset", "mode", "validate"}

func extend(files *components.Descriptor, bind func(*components.Binding) components.Component, help string) *components.Descriptor {
	d := *files
	d.Help += help
	d.Bind = func(b *components.Binding) components.Component {
		urls := b.Texts("url")
		if !slices.ContainsFunc(urls, Is) {
			return files.Bind(b)
		}
		if slices.ContainsFunc(urls, func(url string) bool { return !Is(url) }) {
			b.Faultf("url", "only some of the URLs end in .ds").Hint = "read data sets and other files with a component for each"
		}
		if filebase.RefuseUnused(b, files, "a data set", ownSettings); b.Failed() {
			return nil
		}
		return bind(b)
	}
	return &d
}

// conversion assigns a flow's records, by field name, to another format.
type conversion struct {
	// assign is nil if they are in that format already.
	assign *xfr.Function
}

// bindConversion returns the conversion to a format, which may be nil, and the flow that it makes.
func bindConversion(b *components.Binding, flow components.Flow, to *dml.Type) (conversion, components.Flow) {
	if to == nil || dml.Equal(flow.Type, to) {
		return conversion{}, flow
	}
	v, _ := b.Value("format")
	assign := b.Compiled("format")(xfr.Assign(v.Pos, flow.Type, to))
	if assign == nil {
		return conversion{}, flow
	}
	return conversion{assign}, flow.Through(assign, 0)
}

// converter is a running conversion.
type converter struct {
	env     *components.Env
	workers *components.PerWorker[converterWorker]
}

type converterWorker struct {
	runner   *components.Runner
	failures components.Failures
}

func (c conversion) start(env *components.Env) converter {
	session := env.NewSession()
	return converter{env, components.NewPerWorker(env, func() *converterWorker { return &converterWorker{runner: session.NewRunner(c.assign)} })}
}

// convert returns the records that fit the new format, and rejects the others.
func (c converter) convert(w *components.Worker, b *batch.Batch) (out *batch.Batch, err error) {
	k := c.workers.Get(w)
	if out = b; k.runner != nil {
		if out, err = k.runner.Apply(w, &k.failures, b.Sel, b); err != nil {
			return nil, err
		}
	}
	return out, c.env.Rejects.Sieve(w, b, k.failures.Take())
}
