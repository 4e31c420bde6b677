// Package glue holds the components for testing graphs and for joining them to the world outside.
package glue

import (
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

// bindInner binds a reader or writer that is to run inside another component. It is nil after a fault.
func bindInner(b *components.Binding, d *components.Descriptor, given []components.Assignment) (components.Component, *components.Binding) {
	settings := &components.Settings{Pos: b.Pos, Descriptor: d, Given: given, Loader: b.Loader, FS: b.FS}
	inner := &components.Binding{Settings: settings, Planner: b.Planner, Name: b.Name, Threshold: b.Threshold, Outputs: map[string]components.Flow{}}
	c := d.Bind(inner)
	b.Faults.Add(b.Pos, settings.Faults.Err())
	if b.Functions = append(b.Functions, inner.Functions...); settings.Failed() {
		return nil, inner
	}
	return c, inner
}

// noURL stands for the url of an inner reader or writer, whose files are only known when it runs.
var noURL = components.Set("url", mfs.Standard)

// only returns the assignments to some settings.
func only(given []components.Assignment, names ...string) []components.Assignment {
	return slices.DeleteFunc(slices.Clone(given), func(a components.Assignment) bool { return !slices.Contains(names, a.Name) })
}

// redirected gives an inner reader other files than its url names, and an inner writer another file.
type redirected struct {
	mfs.Staging
	sources func() []mfs.Location
	target  vfs.File
}

func (r redirected) Expand([]string) ([]mfs.Location, error) { return r.sources(), nil }

func (r redirected) Create(mfs.Location, mfs.Mode) ([]vfs.File, error) {
	return []vfs.File{r.target}, nil
}

// redirect changes where the readers and writers that start in an environment find their files.
func redirect(env *components.Env, to redirected) {
	job := *env.Job
	to.Staging = job.Outputs
	job.Outputs, env.Job = to, &job
}
