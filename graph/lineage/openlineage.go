package lineage

import (
	"slices"
	"strings"
	"time"
)

const (
	producer      = "https://github.com/weir/weir"
	eventSchema   = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/JobEvent"
	columnsSchema = "https://openlineage.io/spec/facets/1-2-0/ColumnLineageDatasetFacet.json#/$defs/ColumnLineageDatasetFacet"
)

// Event is an OpenLineage job event, which describes a job and no run of it.
type Event struct {
	Time     time.Time `json:"eventTime"`
	Producer string    `json:"producer"`
	Schema   string    `json:"schemaURL"`
	Job      named     `json:"job"`
	Inputs   []named   `json:"inputs"`
	Outputs  []*output `json:"outputs"`
}

type named struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

type output struct {
	named
	Facets struct {
		Columns columnLineage `json:"columnLineage"`
	} `json:"facets"`
}

type columnLineage struct {
	Producer string            `json:"_producer"`
	Schema   string            `json:"_schemaURL"`
	Fields   map[string]column `json:"fields"`
	Dataset  []inputField      `json:"dataset"`
}

type column struct {
	Inputs []inputField `json:"inputFields"`
}

type inputField struct {
	named
	Field           string           `json:"field"`
	Transformations []transformation `json:"transformations"`
}

type transformation struct {
	Type        string `json:"type"`
	Subtype     string `json:"subtype"`
	Description string `json:"description,omitempty"`
}

// OpenLineage describes the graph, from its own inputs to its own outputs. Call it before Map.Connect.
func (g *Graph) OpenLineage(now time.Time) Event {
	e := Event{now.UTC().Truncate(time.Second), producer, eventSchema, named{weirNamespace, g.Name}, []named{}, []*output{}}
	for _, c := range g.components {
		for _, d := range c.reads {
			if in := (named{d.namespace, d.name}); !slices.Contains(e.Inputs, in) {
				e.Inputs = append(e.Inputs, in)
			}
		}
		p := c.port(stored)
		for i := 0; p != nil && i < len(c.writes); i++ {
			columns := e.output(c.writes[i])
			columns.Dataset = addInputs(columns.Dataset, p.records)
			for _, f := range p.fields {
				columns.Fields[f.path] = column{addInputs(append([]inputField{}, columns.Fields[f.path].Inputs...), f)}
			}
		}
	}
	return e
}

func (e *Event) output(d dataset) *columnLineage {
	name := named{d.namespace, d.name}
	at := slices.IndexFunc(e.Outputs, func(o *output) bool { return o.named == name })
	if at < 0 {
		at, e.Outputs = len(e.Outputs), append(e.Outputs, &output{named: name})
		e.Outputs[at].Facets.Columns = columnLineage{producer, columnsSchema, map[string]column{}, []inputField{}}
	}
	return &e.Outputs[at].Facets.Columns
}

// addInputs adds the sources of a field, once for each way in which they bear on it.
func addInputs(inputs []inputField, target *field) []inputField {
	type way struct {
		*field
		kind, subtype string
	}
	start := way{target, "DIRECT", "IDENTITY"}
	descriptions := map[way][]string{start: nil}
	for queue := []way{start}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		for i := 0; at.isSource() && i < len(at.port.reads); i++ {
			in := inputField{named: named{at.port.reads[i].namespace, at.port.reads[i].name}, Field: at.path}
			known := slices.IndexFunc(inputs, func(o inputField) bool { return o.named == in.named && o.Field == in.Field })
			if known < 0 {
				known, inputs = len(inputs), append(inputs, in)
			}
			inputs[known].Transformations = append(inputs[known].Transformations, transformation{at.kind, at.subtype, strings.Join(descriptions[at], " ")})
		}
		for _, l := range at.from {
			next := way{l.from, at.kind, at.subtype}
			switch {
			case at.kind == "INDIRECT" || l.copies:
			case l.influence != Value:
				next.kind, next.subtype = "INDIRECT", l.indirectSubtype()
			case l.to.port.Kind == "rollup" || l.to.port.Kind == "scan":
				next.subtype = "AGGREGATION"
			case at.subtype == "IDENTITY":
				next.subtype = "TRANSFORMATION"
			}
			if _, seen := descriptions[next]; !seen {
				texts := slices.Clone(descriptions[at])
				for _, r := range rulesOf(l.steps) {
					texts = append(texts, r.Text)
				}
				descriptions[next], queue = addNote(texts, l.note), append(queue, next)
			}
		}
	}
	return inputs
}

func (l *link) indirectSubtype() string {
	if l.influence == ChoosesRule {
		return "CONDITIONAL"
	}
	switch l.to.port.Kind {
	case "join", "merge_updates", "lookup", "lookup_file", "change_capture", "change_apply", "difference":
		return "JOIN"
	case "rollup", "dedup":
		return "GROUP_BY"
	case "scan":
		return "WINDOW"
	case "sort", "sort_within_groups", "merge":
		return "SORT"
	}
	return "FILTER"
}
