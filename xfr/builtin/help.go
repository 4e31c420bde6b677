package builtin

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Signature returns the function's result, name and parameters on one line.
func (f *Function) Signature() string {
	params := make([]string, len(f.Params))
	for i, p := range f.Params {
		params[i] = classWords[p.Class] + " " + p.Name
		if p.Default != "" {
			params[i] += " = " + p.Default
		} else if p.Optional {
			params[i] = "[" + params[i] + "]"
		}
	}
	list := strings.Join(params, ", ")
	if f.Variadic {
		list += "..."
	}
	return f.Returns + " " + f.Name + "(" + list + ")"
}

// Describe returns the text of `weir help NAME`.
func (f *Function) Describe() string {
	var b strings.Builder
	b.WriteString(f.Signature() + "\n\n" + wrap(f.Help))
	if note := familyNotes[f.Family]; note != "" {
		b.WriteString("\n" + wrap(note))
	}
	for _, e := range f.Examples {
		fmt.Fprintf(&b, "\n    %s\n    => %s\n", e.Expr, e.Want)
	}
	return b.String()
}

// wrap breaks a paragraph into lines for a terminal.
func wrap(text string) string {
	const width = 80
	var lines, line string
	for word := range strings.FieldsSeq(text) {
		if line != "" && len(line)+1+len(word) > width {
			lines, line = lines+line+"\n", ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	return lines + line + "\n"
}

// familyNotes holds what is true of every function in a family.
var familyNotes = map[string]string{
	"string":    "Positions start at 1 and count characters. The padding of a fixed-width string is part of its value.",
	"regexp":    "Patterns use RE2 syntax, which is Perl's without back-references and look-around. A bad constant pattern is a compile error.",
	"bytes":     "The bytes of a string are its UTF-8 form, whatever its field's character set. `reinterpret_as` gives the stored bytes.",
	"date":      "Dates run from year 1 to 9999; a result outside them rejects the record.",
	"vector":    "Indexes start at 0. Elements compare as keys do: a NULL field comes first, and trailing blanks are ignored.",
	"aggregate": "Aggregates work only in `rollup` and `scan`. They skip NULLs, and records for which the condition is not true.",
}

const referenceIntroduction = `# Built-in functions

This page lists the functions that transforms can call. ~weir help NAME~ prints one entry, and ~weir m_eval 'EXPRESSION'~ tries one out.
The names are Ab Initio-style; where that leaves a case open, the entry settles it.

- A NULL argument gives NULL, unless the entry says otherwise. An error rejects the record.
- True is 1 and false is 0.
- A result holds at most %d MiB of text or %d elements. A longer one is an error.
- In a signature, ~= x~ is a default, ~[ ]~ marks an optional argument and ~...~ one that may repeat.

| In a signature | Means |
|---|---|
| ~int~, ~decimal~, ~real~, ~string~, ~date~, ~datetime~ | The argument is converted to that kind |
| ~number~ | A decimal, integer or real |
| ~moment~ | A date or datetime |
| ~bytes~ | A string or void; any other value as its text |
| ~element~ | The type of the vector's elements |
| ~same~ | The common type of the arguments so marked |
| ~key~ | A key such as ~{id; day descending}~ |
`

// Reference returns the manual's page on functions, in Markdown.
func Reference() string {
	var b strings.Builder
	fmt.Fprintf(&b, strings.ReplaceAll(referenceIntroduction, "~", "`"), MaxText>>20, MaxElements)
	for _, group := range families() {
		fmt.Fprintf(&b, "\n## %s\n\n", group.title)
		if note := familyNotes[group.name]; note != "" {
			b.WriteString(note + "\n\n")
		}
		b.WriteString("| Function | Result | Example |\n|---|---|---|\n")
		for _, f := range group.functions {
			var examples []string
			for _, e := range f.Examples {
				examples = append(examples, "`"+e.Expr+"` is `"+e.Want+"`")
			}
			writeTableRow(&b, "`"+f.Signature()+"`", f.Help, strings.Join(examples, "<br>"))
		}
	}
	b.WriteString("\n## Not built\n\nA call to one of these is a compile error.\n\n| Function | Instead |\n|---|---|\n")
	for _, name := range slices.Sorted(maps.Keys(NotBuilt)) {
		writeTableRow(&b, "`"+name+"`", NotBuilt[name])
	}
	return b.String()
}

func writeTableRow(b *strings.Builder, cells ...string) {
	for _, cell := range cells {
		b.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	b.WriteString("|\n")
}
