package ui

import (
	"slices"
	"strings"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/graph"
)

type componentView struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Summary string `json:"summary"`
	Phase   int    `json:"phase"`
	Depth   int    `json:"depth"`
	// File, Subgraph and Member say where it is written. File is "" if the page may not see that.
	File     string        `json:"file"`
	Line     int           `json:"line"`
	Subgraph string        `json:"subgraph"`
	Member   string        `json:"member"`
	Settings []settingView `json:"settings"`
	HasData  bool          `json:"hasData"`
}

type settingView struct {
	Name string `json:"name"`
	// Text is the value as written, or "" for a setting that is not given.
	Text    string   `json:"text"`
	Help    string   `json:"help"`
	Choices []string `json:"choices"`
	// File is the file of code that the value names, or "".
	File string `json:"file"`
}

func (k *compiled) describe(c *graph.Component, catalog []*components.Descriptor, depth int) componentView {
	v := componentView{Name: c.Name, Kind: c.Kind, Phase: c.Phase, Depth: depth, Settings: []settingView{}}
	known := []components.Setting{components.Layout}
	if at := slices.IndexFunc(catalog, func(d *components.Descriptor) bool { return d.Kind == c.Kind }); at >= 0 {
		v.Summary, known = catalog[at].Summary, slices.Concat(catalog[at].AllSettings(), known)
	}
	v.HasData = slices.ContainsFunc(c.Settings, func(a components.Assignment) bool { return a.Name == "url" })
	place := c.Pos.Written()
	outline := k.outline(place.Source)
	if outline == nil {
		return v
	}
	member := outline.Members[slices.IndexFunc(outline.Members, func(m *graph.WrittenMember) bool { return m.Offset == place.Offset })]
	v.File, _ = k.view.folder.admit(place.Source.Name) // it has an outline
	v.Subgraph, v.Member = member.Subgraph, member.Name
	v.Line, _, _ = place.Line()
	k.claimFaults(c.Name, "", place, len(member.Name))
	add := func(name, text string) {
		if slices.ContainsFunc(v.Settings, func(s settingView) bool { return s.Name == name }) {
			return
		}
		setting := settingView{Name: name, Text: text}
		for _, s := range known {
			if _, fits := components.Matches(s.Name, name); fits && setting.Help == "" {
				setting.Help, setting.Choices = s.Help, s.Choices
			}
		}
		if at := slices.IndexFunc(c.Settings, func(a components.Assignment) bool { return a.Name == name }); at >= 0 {
			setting.File = k.codeFile(c.Settings[at].Value)
			k.claimFaults(c.Name, name, c.Settings[at].Pos.Written(), len(name))
			k.claimFaults(c.Name, name, c.Settings[at].Value.Pos.Written(), len(text))
		}
		for i, f := range k.faults {
			if f.File != "" && f.File == setting.File {
				k.faults[i].Component, k.faults[i].Setting = c.Name, name
			}
		}
		v.Settings = append(v.Settings, setting)
	}
	for _, written := range member.Settings {
		add(written.Name, written.Text)
	}
	for _, s := range known {
		add(strings.Replace(s.Name, "#", "0", 1), "")
		add(strings.Replace(s.Name, "#", "1", 1), "")
	}
	return v
}

// claimFaults gives a component the faults that lie in a piece of its text.
func (k *compiled) claimFaults(component, setting string, from diag.Pos, size int) {
	for i, f := range k.faults {
		if f.place.Source == from.Source && from.Offset <= f.place.Offset && f.place.Offset <= from.Offset+size {
			k.faults[i].Component, k.faults[i].Setting = component, setting
		}
	}
}

func (k *compiled) codeFile(v components.Value) string {
	if v.Form != components.Quoted && v.Form != components.Bare || kindOf(v.Text) == "data" {
		return ""
	}
	code, err := k.view.folder.readCode(components.CodePath(v))
	if err != nil {
		return ""
	}
	return code.Path
}
