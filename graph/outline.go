package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
)

// Outline is a graph file as it is written, for editors: no parameter is filled in.
type Outline struct {
	// Params holds the graph's parameters. A required one has no Text.
	Params []WrittenValue
	// Members holds the components and uses of subgraphs, those inside subgraphs too.
	Members []*WrittenMember

	text   string
	tokens []lexer.Token
}

// WrittenValue is a setting or a parameter's default, with its quotes or brackets.
type WrittenValue struct {
	Name, Text string
	// The name starts at start, the value at from, and the whole ends at end.
	start, from, end int
}

// WrittenMember is a component as it is written.
type WrittenMember struct {
	// Subgraph is the one that declares it, or "".
	Subgraph, Name string
	// Offset is where its name stands.
	Offset   int
	Settings []WrittenValue
	// body is just after the opening brace.
	body int
}

// ReadOutline parses a graph file.
func ReadOutline(src *diag.Source) (*Outline, error) {
	file, err := parseFile(src)
	if err != nil {
		return nil, err
	}
	o := &Outline{text: src.Text}
	if o.tokens, err = scan(src, false); err == nil {
		o.add(file.Statements, "")
	}
	return o, err
}

func (o *Outline) add(statements []*statementNode, subgraph string) {
	for _, s := range statements {
		switch {
		case s.Param != nil && subgraph == "":
			o.Params = append(o.Params, o.written(s.Param.Name, s.Param.Default))
		case s.Subgraph != nil:
			o.add(s.Subgraph.Statements, s.Subgraph.Name.Value)
		case s.Component != nil:
			name := s.Component.Name
			m := &WrittenMember{Subgraph: subgraph, Name: name.Value, Offset: name.Pos.Offset, body: tokenEnd(o.tokens[o.indexOf(name)+1])}
			for _, setting := range s.Component.Settings {
				m.Settings = append(m.Settings, o.written(setting.Name, setting.Value))
			}
			o.Members = append(o.Members, m)
		}
	}
}

func tokenEnd(t lexer.Token) int { return t.Pos.Offset + len(t.Value) }

func (o *Outline) indexOf(t lexer.Token) int {
	at, _ := slices.BinarySearchFunc(o.tokens, t, func(a, b lexer.Token) int { return a.Pos.Offset - b.Pos.Offset })
	return at
}

func (o *Outline) written(name lexer.Token, value *valueNode) WrittenValue {
	w := WrittenValue{Name: name.Value, start: name.Pos.Offset}
	if value == nil {
		return w
	}
	last := o.indexOf(value.Token)
	for depth := 0; ; last++ {
		switch o.tokens[last].Value {
		case "[":
			depth++
		case "]":
			depth--
		}
		if depth == 0 {
			break
		}
	}
	w.from, w.end = value.Token.Pos.Offset, tokenEnd(o.tokens[last])
	if w.Text = o.text[w.from:w.end]; o.tokens[last+1].Value == ";" {
		w.end = tokenEnd(o.tokens[last+1])
	}
	return w
}

// Rewrite returns the file's text with one setting of a member changed, added
// or, if the value is blank, removed. The rest of the text stays as it is.
func (o *Outline) Rewrite(subgraph, member, setting, value string) (string, error) {
	at := slices.IndexFunc(o.Members, func(m *WrittenMember) bool { return m.Subgraph == subgraph && m.Name == member })
	if at < 0 {
		return "", fmt.Errorf("no component is named %s", member)
	}
	m, value := o.Members[at], strings.TrimSpace(value)
	if err := checkWritten(setting, value); err != nil {
		return "", err
	}
	switch at := slices.IndexFunc(m.Settings, func(w WrittenValue) bool { return w.Name == setting }); {
	case at >= 0 && value != "":
		old := m.Settings[at]
		return o.text[:old.from] + value + o.text[old.from+len(old.Text):], nil
	case at >= 0:
		return o.without(m.Settings[at]), nil
	case value != "":
		return o.with(m, setting+": "+value+";"), nil
	}
	return o.text, nil
}

// checkWritten makes sure that a value is one value, and so cannot change the text around it.
func checkWritten(setting, value string) error {
	if setting == "" || syntax.NameLength(setting) != len(setting) {
		return fmt.Errorf("%q is not the name of a setting", setting)
	}
	if value == "" {
		return nil
	}
	src := &diag.Source{Name: setting, Text: value}
	if _, err := parseValue(src); err != nil {
		return err
	}
	tokens, err := scan(src, true)
	if err == nil && (tokens[0].Pos.Offset > 0 || tokenEnd(tokens[len(tokens)-2]) < len(value)) {
		return diag.Errorf(diag.Pos{Source: src}, "write the value alone, with no comment around it")
	}
	return err
}

// around returns the rest of a setting's lines: what stands before it and after it.
func (o *Outline) around(w WrittenValue) (before, after string) {
	after, _, _ = strings.Cut(o.text[w.end:], "\n")
	return o.text[strings.LastIndexByte(o.text[:w.start], '\n')+1 : w.start], after
}

func (o *Outline) without(w WrittenValue) string {
	before, after := o.around(w)
	if strings.TrimSpace(before+after) == "" {
		return o.text[:w.start-len(before)] + o.text[w.end+len(after)+1:]
	}
	return o.text[:w.start] + strings.TrimPrefix(o.text[w.end:], " ")
}

// with adds a setting after the last: on a line of its own, if that one has a line to itself.
func (o *Outline) with(m *WrittenMember, setting string) string {
	at, added := m.body, " "+setting
	if len(m.Settings) > 0 {
		last := m.Settings[len(m.Settings)-1]
		before, after := o.around(last)
		switch rest := strings.TrimSpace(after); {
		case o.text[last.end-1] != ';':
			at, added = last.end, ";"+added
		case strings.TrimSpace(before) == "" && (rest == "" || strings.HasPrefix(rest, "//")):
			lineEnd := after[len(strings.TrimSuffix(after, "\r")):] + "\n"
			at, added = last.end+len(after)+1, before+setting+lineEnd
		default:
			at = last.end
		}
	} else if o.text[at] == '}' {
		added += " "
	}
	return o.text[:at] + added + o.text[at:]
}
