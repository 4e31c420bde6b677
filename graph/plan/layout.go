package plan

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/weir/weir/components"
)

// layoutDepth returns the number of partitions that a node's layout setting asks for, or 0.
// The node reports a wrong one itself, when it is bound.
func (n *Node) layoutDepth() int {
	settings := *n.settings
	settings.Faults = nil
	return settings.LayoutDepth()
}

// applyLayouts repartitions the flows into a node that differ from its layout, or from that of the reader which they leave.
func (b *builder) applyLayouts(n *Node) bool {
	for _, e := range slices.Clone(n.In) {
		if from := e.From; n.Why == "" && len(from.descriptor.Inputs) == 0 && !e.IsDiagnostic() && !b.repartition(e, from, false) {
			return false
		}
	}
	if slices.ContainsFunc(n.descriptor.Settings, func(s components.Setting) bool { return s.Name == components.Layout.Name }) {
		return true
	}
	n.settings.LayoutDepth()
	perPartition := n.settings.Has(components.Layout.Name) && n.settings.Bool(components.PerPartition.Name, false)
	return !slices.ContainsFunc(slices.Clone(n.In), func(e *Edge) bool { return !b.repartition(e, n, perPartition) })
}

// repartition gives an edge the depth of a node's layout. A node that works partition by partition gets its keys whole.
func (b *builder) repartition(e *Edge, owner *Node, byOwnKey bool) bool {
	flow, depth := b.describe(e), owner.layoutDepth()
	if depth == 0 || depth == flow.Depth {
		return true
	}
	by, hasKey := owner.settings.Value("key")
	if number, numbered := components.Matches("in#", e.ToPort); numbered && owner.settings.Has(components.Numbered("key", number)) {
		by, hasKey = owner.settings.Value(components.Numbered("key", number))
	}
	kind, settings := "partition_by_key", []components.Assignment{components.Set(components.Layout.Name, strconv.Itoa(depth))}
	switch {
	case depth == 1:
		kind, settings = "gather", nil
	case byOwnKey && hasKey:
		settings = append(settings, components.Assignment{Name: "key", Value: by})
	case flow.Spread != nil:
		settings = append(settings, components.SetKey("key", flow.Spread))
	default:
		kind = "partition_by_round_robin"
	}
	why := fmt.Sprintf("the layout of %s has %d partitions, and the flow has %d", owner.Name, depth, flow.Depth)
	return b.insert(e.To, e.ToPort, []*Edge{e}, kind, why, settings)
}

func (v *view) Flows(port string) []components.Flow {
	var flows []components.Flow
	for _, e := range v.node.Into(port) {
		flows = append(flows, v.describe(e))
	}
	return flows
}

func (v *view) InsertOn(port string, flow int, kind, why string, settings ...components.Assignment) {
	v.insertFailed = v.insertFailed || !v.insert(v.node, port, v.node.Into(port)[flow:flow+1], kind, why, settings)
}
