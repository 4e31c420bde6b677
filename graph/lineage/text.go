package lineage

import (
	"fmt"
	"strings"
)

// printer names a field's graph only where that is not the one asked about.
type printer struct {
	strings.Builder
	graph string
}

// String returns the answer as text.
func (a Answer) String() string {
	p := &printer{graph: a.Path.Graph}
	p.hop(a.Path, "", map[bool]string{false: "<- ", true: "-> "}[a.Forward])
	p.WriteString(map[bool]string{false: "\nSources of the value:\n", true: "\nOutputs that take the value:\n"}[a.Forward])
	if len(a.Ends) == 0 {
		p.WriteString("  none\n")
	}
	for _, f := range a.Ends {
		fmt.Fprintf(p, "  %s\n", p.field(f))
	}
	p.choices("Choosing a rule or a match:", a.ChoosesRules)
	p.choices("Choosing, grouping or ordering records:", a.ChoosesRecords)
	return p.String()
}

func (p *printer) qualified(graph, name string) string {
	if graph != p.graph {
		return name + " in " + graph
	}
	return name
}

func (p *printer) field(f Field) string {
	if f.Data == nil {
		return p.qualified(f.Graph, f.Name)
	}
	return p.qualified(f.Graph, f.Name) + "  (" + strings.Join(f.Data, ", ") + ")"
}

func (p *printer) explain(indent string, rules []Rule, notes []string) {
	for _, r := range rules {
		fmt.Fprintf(p, "%s%s: %s\n", indent, r.Place, r.Text)
	}
	for _, note := range notes {
		fmt.Fprintf(p, "%s[%s]\n", indent, note)
	}
}

func (p *printer) hop(h Hop, indent, arrow string) {
	if p.WriteString(p.field(h.Field)); h.Repeated && h.Data == nil {
		p.WriteString("  (see above)")
	}
	p.WriteString("\n")
	p.explain(indent+"  ", h.Rules, h.Notes)
	for _, next := range h.Next {
		p.WriteString(indent + arrow)
		p.hop(next, indent+"   ", arrow)
	}
}

func (p *printer) choices(title string, choices []Choice) {
	if len(choices) > 0 {
		fmt.Fprintf(p, "\n%s\n", title)
	}
	for _, c := range choices {
		fmt.Fprintf(p, "  %s\n", p.qualified(c.Graph, c.Component))
		p.explain("    ", c.Rules, addNote(nil, c.Note))
		for _, f := range c.Fields {
			fmt.Fprintf(p, "    * %s\n", p.qualified(f.Graph, f.Name))
		}
	}
}
