package graph

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/sandbox"
)

// Load reads a graph, or the graph that a .pset file names, and fills in its
// parameters. The graph takes its name from the file at path.
func Load(path string, opts Options) (*Graph, *Params, error) {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if opts.Sandbox == "" {
		opts.Sandbox = path
	}
	p := NewParams(opts)
	if err := p.configure(); err != nil {
		return nil, nil, err
	}
	path, err := p.followPsets(path)
	if err != nil {
		return nil, nil, err
	}
	src, err := p.read(path)
	if err != nil {
		return nil, nil, err
	}
	g, err := p.Graph(name, src)
	if err != nil {
		return nil, nil, err
	}
	return g, p, nil
}

// followPsets adds the parameters of a pset, and of the psets that it builds
// on, and returns the path of the graph that they lead to.
func (p *Params) followPsets(path string) (string, error) {
	const mostPsets = 32
	for depth := 0; filepath.Ext(path) == ".pset"; depth++ {
		pset, err := sandbox.ReadPset(p.opts.FS, path)
		if err != nil {
			return "", err
		}
		if pset.Prototype.Value == nil {
			return "", &diag.Diagnostic{Message: path + " does not name its graph", Hint: "add the line: !prototype|P|||$AI_MP/NAME.graph"}
		}
		if depth == mostPsets {
			return "", diag.Errorf(diag.Pos{Source: pset.Prototype.Value}, "psets build on one another in a circle, or more than %d deep", mostPsets)
		}
		p.psets = append(pset.Definitions, p.psets...)
		prototype, err := p.fill(pset.Prototype.Value, inText, context{substitution: pset.Prototype.Substitution})
		if err != nil {
			return "", err
		}
		clear(p.values) // what is read next may define them otherwise
		path = sandbox.Resolve(prototype.Dir, prototype.Text)
		if stem, ok := strings.CutSuffix(path, ".mp"); ok {
			path = stem + ".graph"
		}
		if found, err := vfs.Exists(p.opts.FS, path); !found && err == nil {
			return "", diag.Errorf(diag.Pos{Source: prototype}, "%s does not exist", path)
		}
		if p.sandbox == nil {
			if p.sandbox, err = sandbox.Find(p.opts.FS, path, p.opts.Getenv); err != nil {
				return "", err
			}
		}
	}
	return path, nil
}

// Graph parses the text of a graph and fills in its parameters.
func (p *Params) Graph(name string, src *diag.Source) (*Graph, error) {
	file, err := parseFile(src)
	if err != nil {
		return nil, err
	}
	b := &builder{params: p, graph: &Graph{Name: name, Source: src}, byName: map[string]*Component{}}
	if b.declare(file); len(b.faults) > 0 {
		return nil, b.faults
	}
	b.components(file)
	for _, s := range file.Statements {
		if s.Flow != nil {
			b.flows(s.Flow)
		}
	}
	if len(b.graph.Components) == 0 {
		b.faults.Addf(diag.Pos{Source: src}, "this graph has no components").Hint = "a component is written: kind name { setting: value; }"
	}
	if len(b.faults) > 0 {
		return nil, b.faults
	}
	return b.graph, nil
}

type builder struct {
	params *Params
	graph  *Graph
	byName map[string]*Component
	faults diag.List
}

func (b *builder) at(t lexer.Token) diag.Pos {
	return diag.Pos{Source: b.graph.Source, Offset: t.Pos.Offset}
}

// declare records the graph's parameters, and makes sure that the required ones have values.
func (b *builder) declare(file *fileNode) {
	for _, s := range file.Statements {
		if s.Param == nil {
			continue
		}
		name := s.Param.Name.Value
		if _, ok := b.params.declared[name]; ok {
			b.faults.Addf(b.at(s.Param.Name), "the parameter %s is declared twice", name)
		}
		b.params.declared[name] = declaration{b.graph.Source, s.Param.Default}
		if len(b.params.candidates(name, "")) == 0 {
			b.faults.Addf(b.at(s.Param.Name), "the parameter %s needs a value", name).Hint = b.params.howToGive(name)
		}
	}
}

func (b *builder) components(file *fileNode) {
	g := b.graph
	phaseOpen := false
	for _, s := range file.Statements {
		switch {
		case s.Component != nil:
			if !phaseOpen {
				g.Phases, phaseOpen = append(g.Phases, Phase{}), true
			}
			b.component(s.Component)
		case s.Break != "" && len(g.Phases) > 0:
			last := &g.Phases[len(g.Phases)-1]
			last.Checkpoint, phaseOpen = last.Checkpoint || s.Break == "checkpoint", false
		case s.Script != nil:
			b.script(s.Script)
		}
	}
	if len(g.Phases) > 0 {
		g.Phases[len(g.Phases)-1].Checkpoint = true
	}
}

func (b *builder) component(n *componentNode) {
	c := &Component{Pos: b.at(n.Name), KindPos: b.at(n.Kind), Kind: n.Kind.Value, Name: n.Name.Value, Phase: len(b.graph.Phases) - 1}
	if earlier := b.byName[c.Name]; earlier != nil {
		line, _, _ := earlier.Pos.Line()
		b.faults.Addf(c.Pos, "a component on line %d is already named %s", line, c.Name)
	}
	given := map[string]bool{}
	for _, setting := range n.Settings {
		name := setting.Name.Value
		if given[name] {
			b.faults.Addf(b.at(setting.Name), "%s is set twice", name)
		}
		given[name] = true
		c.Settings = append(c.Settings, components.Assignment{Pos: b.at(setting.Name), Name: name, Value: b.value(setting.Value)})
	}
	b.byName[c.Name] = c
	b.graph.Components = append(b.graph.Components, c)
}

func (b *builder) value(n *valueNode) components.Value {
	v, err := b.params.value(b.graph.Source, n, context{})
	b.faults.Add(b.at(n.Token), err)
	return v
}

func (b *builder) script(n *settingNode) {
	scripts := map[string]**components.Value{"start_script": &b.graph.Start, "end_script": &b.graph.End}
	faults := len(b.faults)
	name, command := n.Name.Value, b.value(n.Value)
	isNested := func(v components.Value) bool { return v.Form == components.List || v.Form == components.KeyList }
	switch script := scripts[name]; {
	case script == nil:
		b.faults.Addf(b.at(n.Name), "%s is not a setting of a graph", name).Hint = diag.Suggest(name, slices.Sorted(maps.Keys(scripts)))
	case *script != nil:
		b.faults.Addf(b.at(n.Name), "%s is set twice", name)
	case len(b.faults) == faults && (len(command.Items) == 0 || slices.ContainsFunc(command.Items, isNested)):
		b.faults.Addf(command.Pos, "%s takes a list: the program and its arguments", name).Hint = `for example: ["sh", "-c", "echo done"]`
	default:
		*script = &command
	}
}

func (b *builder) flows(n *flowNode) {
	ends := make([]Endpoint, len(n.Endpoints))
	for i, e := range n.Endpoints {
		ends[i] = Endpoint{b.at(e.Component), b.byName[e.Component.Value], e.Port.Value}
		if ends[i].Component == nil && len(b.faults) < mostSuggestions {
			b.faults.Addf(ends[i].Pos, "no component is named %s", e.Component.Value).Hint =
				diag.Suggest(e.Component.Value, slices.Sorted(maps.Keys(b.byName)))
		}
	}
	for i := range len(ends) - 1 {
		from, to := ends[i], ends[i+1]
		if i > 0 && isInput(from.Port) {
			from.Port = ""
		}
		if i+2 < len(ends) && !isInput(to.Port) {
			to.Port = ""
		}
		if from.Component != nil && to.Component != nil && to.Component.Phase < from.Component.Phase {
			b.faults.Addf(to.Pos, "this flow leads back from %s to an earlier phase", from.Component.Name).Hint =
				"a component belongs to the phase in which it is declared"
		}
		b.graph.Flows = append(b.graph.Flows, &Flow{from, to})
	}
}

// mostSuggestions bounds the faults that get a search for a near name.
const mostSuggestions = 50

// isInput tells which side a port is on, when it is named in the middle of a chain.
func isInput(port string) bool {
	return slices.Contains([]string{"in", "before", "after", "split"}, strings.TrimRight(port, "0123456789"))
}
