package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/plan"
	"github.com/weir/weir/mfs/vfs"
)

// Isolate cuts the graph down to one component and the lookups that it may use, with the formats that they had. Each
// input gets a source for Give, which has no records until then. It is named after the port or the lookup that it feeds.
func (r *Rig) Isolate(pos diag.Pos, name string) error {
	fed := map[string]bool{}
	return r.isolate(pos, name, r.catalog(), func(f *plan.Flow, to *graph.Component, port string) (*graph.Component, error) {
		if fed[f.To] {
			return nil, nil
		}
		if fed[f.To] = true; to.Name != name {
			port = to.Name + ".in"
		}
		return r.add(pos, sourceKind, SourceOf(name, port), 0, formatSetting(pos, f.Edge.Flow.Type)), nil
	})
}

// SourceOf names the source of one of an isolated component's ports, or of LOOKUP.in.
func SourceOf(component, port string) string { return component + ".given." + port }

// Replay is Isolate with, as inputs, the data sets that watchers saved in a folder.
func (r *Rig) Replay(name, dir string) error {
	var missing []string
	err := r.isolate(diag.Pos{}, name, r.opts.Catalog, func(f *plan.Flow, _ *graph.Component, _ string) (*graph.Component, error) {
		path := filepath.Join(dir, f.From+".ds")
		if _, err := os.Stat(path); vfs.Missing(err) {
			missing = append(missing, f.From)
		} else if err != nil {
			return nil, err
		}
		return r.add(diag.Pos{}, fileReader, fmt.Sprintf("%s.saved%d", f.From, len(r.graph.Components)), 0, components.Set("url", path)), nil
	})
	if err != nil {
		return err
	}
	if len(missing) > 0 {
		return &diag.Diagnostic{
			Message: fmt.Sprintf("%s holds no saved records of %s", dir, strings.Join(missing, " or ")),
			Hint:    fmt.Sprintf("run the graph with --watch %s --watch-dir %s", strings.Join(missing, " --watch "), dir),
		}
	}
	c := r.component(name)
	if d := r.descriptor(c); d.Rejects {
		r.connect(c.Pos, c, "error", r.add(c.Pos, sinkKind, name+".errors", 0), "in")
	} else if len(d.Outputs) == 0 {
		return fmt.Errorf("%s has no output to show", name)
	}
	r.opts.Plan.Watch = []string{name}
	return nil
}

// feeder returns a new component to stand for the producer of a flow, or nil if none is wanted.
type feeder func(f *plan.Flow, to *graph.Component, port string) (*graph.Component, error)

func (r *Rig) isolate(pos diag.Pos, name string, catalog []*components.Descriptor, feed feeder) error {
	target, port, err := r.find(pos, name)
	if err != nil {
		return err
	}
	if port != "" || len(r.flowsInto(target)) == 0 {
		return diag.Errorf(pos, "%s is not a component that flows enter, so it cannot be run alone", name)
	}
	whole := r.graph
	p, err := plan.Build(whole, r.params, vfs.OS, catalog, plan.Options{})
	if err != nil {
		return err
	}
	node := p.Flows[slices.IndexFunc(p.Flows, func(f *plan.Flow) bool { return f.Consumer.Name == name })].Consumer
	uses := func(c *graph.Component) bool {
		return slices.ContainsFunc(node.Lookups, func(n *plan.Node) bool {
			return serves(n.Name, c)
		})
	}
	r.graph = &graph.Graph{Name: whole.Name, Source: whole.Source, Phases: []graph.Phase{{Checkpoint: true}}}
	for _, c := range whole.Components {
		if c == target || uses(c) {
			c.Phase, r.graph.Components = 0, append(r.graph.Components, c)
		}
	}
	for i, f := range p.Flows {
		drawn := whole.Flows[i]
		if to := drawn.To.Component; r.component(to.Name) == to {
			port := strings.TrimPrefix(f.To, to.Name+".")
			source, err := feed(f, to, port)
			if err != nil {
				return err
			} else if source != nil {
				r.connect(drawn.To.Pos, source, "out", to, port)
			}
		}
		if drawn.From.Component == target {
			sink := r.add(pos, sinkKind, fmt.Sprintf("%s.sink%d", name, i), 0)
			if !f.Edge.IsDiagnostic() {
				sink.Settings = append(sink.Settings, formatSetting(pos, f.Edge.Flow.Type))
			}
			r.connect(drawn.From.Pos, target, drawn.From.Port, sink, "in")
		}
	}
	return nil
}

func formatSetting(pos diag.Pos, t *dml.Type) components.Assignment {
	source := &diag.Source{Name: "the flow's format", Text: dml.Print(t)}
	return components.Assignment{Pos: pos, Name: "format", Value: components.Value{Pos: pos, Form: components.Code, Source: source}}
}
