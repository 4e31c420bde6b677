package lineage

import (
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml"
)

// conduct is what a kind of component does to fields.
type conduct uint8

const (
	// opaque is the conduct of any kind that is not listed.
	opaque conduct = iota
	// moves keeps the fields that it is given. Any that it adds may depend on them all.
	moves
	// inspects is moves for a component that chooses records by any of their fields.
	inspects
	// computes makes its main outputs with a transform.
	computes
)

var kinds = map[conduct]string{
	moves: `input_file output_file intermediate_file input_table output_table lookup_file write_lookup trash filter_by_expression switch
		sort sort_within_groups merge check_order dedup key_change checksum surrogate_key assert_totals head tail sample peek
		partition_by_key partition_by_round_robin partition_by_expression partition_by_percentage partition_with_load_balance partition_at_random
		broadcast gather concatenate interleave replicate leading_records generate_records write_multiple_files`,
	inspects: `validate_records change_capture change_apply partition_by_range`,
	computes: `reformat modify rollup scan join merge_updates lookup fuse normalize pivot create_data difference`,
}

func conductOf(kind string) conduct {
	for c, list := range kinds {
		if slices.Contains(strings.Fields(list), kind) {
			return c
		}
	}
	return opaque
}

const cannotSay = " does not say which of its input it uses, so all of it is shown"

// inputs returns the ports that feed one of the component's, or with "" any of them.
func (c *component) inputs(name string) (ports []*port) {
	for _, e := range c.In {
		if name == "" || e.ToPort == name {
			ports = append(ports, c.graph.byNode[e.From].port(e.FromPort))
		}
	}
	return ports
}

func (c *component) lookups() (ports []*port) {
	for _, n := range c.Lookups {
		ports = append(ports, c.graph.byNode[n].ports[0])
	}
	return ports
}

func fieldsOf(ports []*port, path string) (fields []*field) {
	for _, p := range ports {
		fields = append(fields, p.under(path)...)
	}
	return fields
}

// describe makes a component's ports, and links them to those upstream.
func (c *component) describe() {
	c.findDatasets()
	if t := c.storedFormat(); t != nil {
		c.addPort(stored, t)
	}
	edges := slices.Clone(c.Out)
	for _, first := range []bool{true, false} {
		for _, e := range edges {
			if isMain(e.FromPort) == first && c.port(e.FromPort) == nil {
				c.addPort(e.FromPort, e.Flow.Type)
			}
		}
	}
	code, conduct := newCode(c), conductOf(c.Kind)
	for _, p := range c.ports {
		makers := code.makers(p)
		switch {
		case p.name == "error" || p.name == "log" || conduct == opaque, conduct == computes && isMain(p.name) && makers == nil:
			c.dependOnEverything(append(slices.Clone(p.fields), p.records)...)
		case conduct == computes && isMain(p.name):
			code.linkResults(p, makers)
		case p.name == stored && len(c.In) > 0 && !c.Binding.Has("db") && !dml.Equal(p.typ, c.In[0].Flow.Type):
			code.linkAssignment(p)
		default:
			c.pass(p)
			code.linkResults(p, slices.DeleteFunc(makers, func(f *function) bool { return f.Name() != errorHook }))
		}
		for _, in := range c.inputs("") {
			p.records.dependOn(in.records, link{copies: true})
		}
		if conduct == inspects || c.Kind == "difference" {
			p.records.dependOnAll(fieldsOf(c.inputs(""), ""), link{influence: ChoosesRecords, note: c.Kind + " may look at any field"})
		}
		code.linkConditions(p)
		c.linkKeys(p)
	}
}

func isMain(port string) bool {
	_, numbered := components.Matches("out#", port)
	return numbered || port == "out"
}

// storedFormat returns the format of what a component writes or holds, or nil if it only passes records on.
func (c *component) storedFormat() *dml.Type {
	holder, isLookup := c.Component.(interface{ Record() *dml.Type })
	switch {
	case isLookup:
		return holder.Record()
	case len(c.In) == 0 || len(c.writes) == 0 && len(c.Out) > 0:
		return nil
	case c.Binding.Descriptor.DeclaresFormat && c.Binding.Has("format"):
		return c.Binding.Format("format")
	}
	return c.In[0].Flow.Type
}

func (c *component) dependOnEverything(fields ...*field) {
	all := fieldsOf(append(c.inputs(""), c.lookups()...), "")
	for _, f := range fields {
		l := link{note: c.Kind + cannotSay}
		if f == f.port.records {
			l.influence = ChoosesRecords
		}
		f.dependOnAll(all, l)
	}
}

// pass links a port that carries input records, by field name.
func (c *component) pass(p *port) {
	inputs := c.inputs("")
	if number := strings.TrimLeft(p.name, "abcdefghijklmnopqrstuvwxyz"); c.inputs("in0") != nil && conductOf(c.Kind) == computes {
		if inputs = c.inputs("in" + number); number == "" {
			inputs = c.inputs("in0")
		}
	}
	set := c.Binding.Text("field")
	if set == "" && (c.Kind == "checksum" || c.Kind == "surrogate_key") {
		set = c.Kind
	}
	for _, f := range p.fields {
		from := fieldsOf(inputs, f.path)
		f.dependOnAll(from, link{copies: true})
		if from == nil || f.path == set {
			c.dependOnEverything(f)
		}
	}
}

// linkKeys makes a port's records depend on the fields that the component's settings name as keys.
func (c *component) linkKeys(p *port) {
	if c.Why != "" && c.Kind != "lookup_file" || c.Kind == "checksum" {
		return // what the planner inserts changes no result
	}
	for _, a := range c.Binding.Given {
		if a.Value.Form != components.KeyList || a.Name == "exclude" {
			continue
		}
		inputs := c.inputs("")
		if number, ok := components.Matches("key#", a.Name); ok {
			inputs = c.inputs(components.Numbered("in", number))
		} else if a.Name == "key" && c.inputs("in0") != nil {
			inputs = nil
			for _, e := range c.In {
				if !c.Binding.Has("key" + strings.TrimPrefix(e.ToPort, "in")) {
					inputs = append(inputs, c.graph.byNode[e.From].port(e.FromPort))
				}
			}
		}
		for _, part := range a.Value.Key.Parts {
			p.records.dependOnAll(fieldsOf(inputs, strings.Join(part.Path, ".")), link{influence: ChoosesRecords, steps: stepAt(a.Pos)})
		}
	}
	for _, table := range c.lookups() {
		if c.Kind == "lookup" && table.Node == c.Lookups[0] {
			p.records.dependOn(table.records, link{copies: true})
		}
	}
}
