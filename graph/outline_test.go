package graph

import (
	"strings"
	"testing"

	"github.com/weir/weir/dml/diag"
)

func TestRewriteChangesOnlyOneSetting(t *testing.T) {
	const lines = "sort s {\n  // why\n  key: {a}; // how\n  max_core: 1MB;\n}\n"
	for _, c := range []struct{ text, subgraph, setting, value, want, fault string }{
		{text: lines, setting: "key", value: " {b; c} ", want: strings.Replace(lines, "{a}", "{b; c}", 1)},
		{text: lines, setting: "max_core", want: "sort s {\n  // why\n  key: {a}; // how\n}\n"},
		{text: lines, setting: "key", want: "sort s {\n  // why\n  // how\n  max_core: 1MB;\n}\n"},
		{text: lines, setting: "layout", value: "4", want: strings.Replace(lines, "1MB;\n", "1MB;\n  layout: 4;\n", 1)},
		{text: lines, setting: "layout", want: lines},
		{text: "sort s {\r\n\tkey: {a}; // how\r\n}", setting: "x", value: "4", want: "sort s {\r\n\tkey: {a}; // how\r\n\tx: 4;\r\n}"},
		{text: "trash s {}", setting: "layout", value: "4", want: "trash s { layout: 4; }"},
		{text: "sort s { key: {a} }", setting: "layout", value: "4", want: "sort s { key: {a}; layout: 4; }"},
		{text: `f s { url: ["é", [b], "]"] /* c */; x: 1; }`, setting: "url", value: "`a;\n}`", want: "f s { url: `a;\n}` /* c */; x: 1; }"},
		{text: "f s { x: 1; } subgraph g { f s { x: 2; } }", subgraph: "g", setting: "x", value: "3", want: "f s { x: 1; } subgraph g { f s { x: 3; } }"},
		{text: lines, setting: "key", value: "1; } trash t {", fault: "1:2"},
		{text: lines, setting: "key", value: "1 // note", fault: "no comment"},
		{text: lines, setting: "key", value: `"open`, fault: "not closed"},
		{text: lines, setting: "a: 1; b", value: "1", fault: "not the name of a setting"},
		{text: lines, subgraph: "g", setting: "key", value: "1", fault: "no component"},
	} {
		outline, err := ReadOutline(&diag.Source{Text: c.text})
		if err != nil {
			t.Fatal(err)
		}
		got, err := outline.Rewrite(c.subgraph, "s", c.setting, c.value)
		if got != c.want || (err != nil) != (c.fault != "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s: %s in %q gives %q, %v", c.setting, c.value, c.text, got, err)
		}
	}
}
