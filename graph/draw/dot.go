package draw

import (
	"fmt"
	"strings"
)

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "&", "&amp;")

func quoted(text string) string { return `"` + dotEscapes.Replace(text) + `"` }

// DOT returns the picture's content for Graphviz, which makes a layout of its own.
func (p *Picture) DOT() string {
	var out strings.Builder
	fmt.Fprintf(&out, "digraph %s {\n  rankdir=LR;\n", quoted(p.graph.Name))
	out.WriteString("  graph [fontname=Helvetica, fontsize=11];\n  node [shape=box, style=rounded, fontname=Helvetica, fontsize=12];\n  edge [fontname=Helvetica, fontsize=9];\n")
	if notes := p.notes(); notes != nil {
		fmt.Fprintf(&out, "  label=%s;\n", quoted(strings.Join(notes, "\n")))
	}
	for number := range p.graph.Phases {
		if p.hasPhases() {
			fmt.Fprintf(&out, "  subgraph \"cluster %d\" {\n    label=%s;\n", number, quoted(p.phaseTitle(number)))
			p.dotMembers(&out, p.groups[0], number, "    ")
			out.WriteString("  }\n")
		} else {
			p.dotMembers(&out, p.groups[0], number, "  ")
		}
	}
	for _, f := range p.lines() {
		var attributes []string
		if !isDefault(f.From.Port) {
			attributes = append(attributes, "taillabel="+quoted(f.From.Port))
		}
		if f.To.Port == lookupPort {
			attributes = append(attributes, "style=dashed")
		} else if !isDefault(f.To.Port) {
			attributes = append(attributes, "headlabel="+quoted(f.To.Port))
		}
		if f.depth > 1 {
			attributes = append(attributes, "penwidth=2.5")
		}
		fmt.Fprintf(&out, "  %s -> %s", quoted(f.From.Box.Name), quoted(f.To.Box.Name))
		if attributes != nil {
			fmt.Fprintf(&out, " [%s]", strings.Join(attributes, ", "))
		}
		out.WriteString(";\n")
	}
	return out.String() + "}\n"
}

func (p *Picture) dotMembers(out *strings.Builder, g *group, phase int, indent string) {
	for _, b := range p.Boxes {
		if b.group == g && b.phase == phase {
			fmt.Fprintf(out, "%s%s [label=%s];\n", indent, quoted(b.Name), quoted(strings.TrimSpace(b.title()+" "+b.badge())+"\n"+b.subtitle()))
		}
	}
	for _, child := range g.children {
		if p.phaseStarts[phase] <= child.first && child.first < p.phaseStarts[phase+1] {
			fmt.Fprintf(out, "%ssubgraph %s {\n%[1]s  label=%[3]s; style=dashed;\n", indent, quoted("cluster "+child.name), quoted(child.title()))
			p.dotMembers(out, child, phase, indent+"  ")
			fmt.Fprintf(out, "%s}\n", indent)
		}
	}
}
