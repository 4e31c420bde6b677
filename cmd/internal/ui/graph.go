package ui

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/draw"
	"github.com/weir/weir/graph/plan"
	"github.com/weir/weir/sandbox"
)

// compiled is as much of a graph as could be made. Any part but the faults may be nil.
type compiled struct {
	view     *view
	graph    *graph.Graph
	params   *graph.Params
	plan     *plan.Plan
	declared []parameter
	faults   []fault
	outlines map[*diag.Source]*graph.Outline
}

type parameter struct {
	Name string `json:"name"`
	// Default is as written. Inherited says that a pset or the sandbox comes before it.
	Default   string `json:"default"`
	Inherited bool   `json:"inherited"`
	Missing   bool   `json:"missing"`
}

func (s *Server) compile(c *call, local string) *compiled {
	k := &compiled{view: c.view, declared: []parameter{}, outlines: map[*diag.Source]*graph.Outline{}}
	path := s.folder.abs(local)
	var err error
	if k.graph, k.params, err = graph.Load(path, c.view.options(c.Params)); err == nil {
		if err = s.checkDatabasesSaved(c, path, k.graph); err == nil {
			k.plan, err = plan.Build(k.graph, k.params, c.view, s.opts.Catalog, plan.Options{})
		}
		if err == nil {
			err = k.params.Unused()
		}
	} else if errors.Is(err, graph.ErrOnlySubgraphs) {
		err = nil
	}
	k.faults = c.view.faults(err)
	k.declare(path, c.Params)
	if k.graph != nil {
		return k
	}
	// A graph is worth seeing before its parameters are known, so any value stands in for them.
	given := map[string]string{}
	maps.Copy(given, c.Params)
	for _, p := range k.declared {
		if p.Missing {
			given[p.Name] = "1"
		}
	}
	if len(given) > len(c.Params) {
		if k.graph, k.params, err = graph.Load(path, c.view.options(given)); err == nil && databases(k.graph) == nil {
			k.plan, _ = plan.Build(k.graph, k.params, c.view, s.opts.Catalog, plan.Options{}) // the stand-ins may be to blame
		}
	}
	return k
}

// databases returns the values of a graph's db settings. Planning may connect to them.
func databases(g *graph.Graph) (values []components.Value) {
	for _, c := range g.Components {
		if v, given := (&components.Settings{Given: c.Settings}).Value("db"); given {
			values = append(values, v)
		}
	}
	return values
}

// checkDatabasesSaved keeps a password from being sent to a host whose name is only half typed.
func (s *Server) checkDatabasesSaved(c *call, path string, g *graph.Graph) error {
	typed := databases(g)
	if len(c.Drafts) == 0 || typed == nil {
		return nil
	}
	var saved []components.Value
	if stored, _, err := graph.Load(path, s.folder.newView(nil).options(c.Params)); err == nil {
		saved = databases(stored)
	}
	for _, v := range typed {
		if !slices.ContainsFunc(saved, func(other components.Value) bool { return other.Text == v.Text }) {
			return &diag.Diagnostic{Pos: v.Pos, Message: "the graph is not checked while this database is unsaved", Hint: "save it: checking may connect"}
		}
	}
	return nil
}

// declare lists the graph's parameters, even if it does not load.
func (k *compiled) declare(path string, given map[string]string) {
	opts := k.view.options(nil)
	opts.Sandbox, opts.Getenv = path, func(name string) (string, bool) {
		// The environment comes after a default, so only the variable that chooses overrides counts here.
		value, set := os.LookupEnv(name)
		return value, set && name == sandbox.EnvironmentVariable
	}
	var src *diag.Source
	switch isPset := filepath.Ext(path) == ".pset"; {
	case k.graph != nil:
		if src = k.graph.Source; isPset {
			opts.Pset = path
		}
	case isPset && len(k.faults) > 0:
		src, opts.Pset = k.faults[0].place.Source, path
	default:
		src, _ = sandbox.ReadSource(k.view, path)
	}
	outline, around := k.outline(src), graph.NewParams(opts)
	if outline == nil {
		return
	}
	for _, p := range outline.Params {
		_, inherited, _ := around.Lookup(p.Name)
		_, isGiven := given[p.Name]
		_, inEnvironment := os.LookupEnv(p.Name)
		k.declared = append(k.declared, parameter{p.Name, p.Text, inherited, p.Text == "" && !inherited && !isGiven && !inEnvironment})
	}
}

// outline is nil for a file that does not parse, or that the page may not see.
func (k *compiled) outline(src *diag.Source) *graph.Outline {
	if _, known := k.outlines[src]; !known && src != nil {
		if _, err := k.view.folder.admit(src.Name); err == nil {
			k.outlines[src], _ = graph.ReadOutline(src)
		}
	}
	return k.outlines[src]
}

type graphView struct {
	// Picture is "" if the graph cannot be drawn.
	Picture    string          `json:"picture"`
	Faults     []fault         `json:"faults"`
	Params     []parameter     `json:"params"`
	Components []componentView `json:"components"`
	Flows      []flowView      `json:"flows"`
	Plan       string          `json:"plan"`
}

type flowView struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Format string `json:"format"`
	Depth  int    `json:"depth"`
}

func (s *Server) describeGraph(c *call) (any, error) {
	local, err := s.folder.admit(c.Path)
	if err != nil {
		return nil, err
	}
	k := s.compile(c, local)
	g := graphView{Faults: k.faults, Params: k.declared, Components: []componentView{}, Flows: []flowView{}}
	if k.graph == nil {
		return g, nil
	}
	picture, err := draw.New(k.graph, k.plan)
	if err != nil {
		g.Faults = append(g.Faults, c.view.faults(err)...)
		return g, nil
	}
	for i, box := range picture.Boxes {
		box.Key = c.view.hide(box.Key)
		g.Components = append(g.Components, k.describe(k.graph.Components[i], s.opts.Catalog, box.Depth))
	}
	for i, f := range picture.Flows {
		flow := flowView{From: f.From.String(), To: f.To.String()}
		if k.plan != nil {
			known := k.plan.Flows[i].Edge.Flow
			flow.Format, flow.Depth = c.view.hide(dml.Print(known.Type)), known.Depth
		}
		g.Flows = append(g.Flows, flow)
	}
	if g.Picture = picture.Unstyled(); k.plan != nil {
		g.Plan = c.view.hide(k.plan.Explain(false))
	}
	return g, nil
}
