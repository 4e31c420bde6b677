package sandbox

import (
	"strings"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/mfs/vfs"
)

// Definition gives a parameter a value, which may use other parameters.
type Definition struct {
	Name         string
	Value        *diag.Source
	Substitution Substitution
	// Home is the folder of the sandbox that defines it, or "".
	Home string
}

// Substitution says which references in a value are filled in.
type Substitution uint8

// The forms of substitution.
const (
	Everything Substitution = iota // $NAME, ${NAME}, $"NAME" and $[ expression ]
	NamesOnly                      // $NAME and ${NAME}
	BracesOnly                     // ${NAME}
	Literal
)

// The names of lines that define no parameter. No parameter can have them.
const (
	commonName    = "!common"
	prototypeName = "!prototype"
)

// Pset is a graph with some of its parameters set.
type Pset struct {
	// Prototype is the path of the graph, or of another pset. Its Value is nil if the file names none.
	Prototype   Definition
	Definitions []Definition
}

// ReadPset reads a pset.
func ReadPset(fsys vfs.FS, path string) (*Pset, error) {
	src, err := ReadSource(fsys, path)
	if err != nil {
		return nil, err
	}
	definitions, err := parseDefinitions(src, "")
	if err != nil {
		return nil, err
	}
	pset := &Pset{}
	for _, d := range definitions {
		switch d.Name {
		case prototypeName:
			pset.Prototype = d
		case commonName:
			return nil, diag.Errorf(diag.Pos{Source: d.Value}, "a common sandbox is named in %s, not in a pset", ParamsFile)
		default:
			pset.Definitions = append(pset.Definitions, d)
		}
	}
	return pset, nil
}

// parseDefinitions reads lines of the forms `NAME = value`, `NAME|flags|||value`,
// `common PATH` and `prototype PATH`.
func parseDefinitions(src *diag.Source, home string) ([]Definition, error) {
	var definitions []Definition
	var faults diag.List
	next := 0
	for whole := range strings.Lines(src.Text) {
		line := strings.TrimLeft(whole, " \t")
		pos := diag.Pos{Source: src, Offset: next + len(whole) - len(line)}
		next += len(whole)
		if line = strings.TrimRight(line, "\r\n"); line == "" || line[0] == '#' {
			continue
		}
		d, from, to := parseLine(line)
		if d.Name == "" {
			faults.Addf(pos, "expected NAME = value, or NAME|flags|||value")
			continue
		}
		d.Home = home
		d.Value = &diag.Source{Name: src.Name, Dir: src.Dir, Text: line[from:to], Parent: src, Anchors: []diag.Anchor{{ParentOffset: pos.Offset + from}}}
		// Ab Initio's psets have other properties, which mean nothing here.
		if d.Name[0] != '!' || d.Name == commonName || d.Name == prototypeName {
			definitions = append(definitions, d)
		}
	}
	return definitions, faults.Err()
}

// parseLine returns a definition and where its value lies. The name is "" if the line is wrong.
func parseLine(line string) (d Definition, from, to int) {
	if columns := strings.SplitN(line, "|", 5); len(columns) == 5 && isName(strings.TrimPrefix(columns[0], "!")) {
		switch flags := columns[1]; {
		case strings.Contains(flags, "l"):
			d.Substitution = Literal
		case strings.Contains(flags, "$"):
			d.Substitution = NamesOnly
		case strings.Contains(flags, "c"):
			d.Substitution = BracesOnly
		}
		d.Name = columns[0]
		return d, len(line) - len(columns[4]), len(line)
	}
	line = strings.TrimRight(line, " \t")
	name := line[:syntax.NameLength(line)]
	value, assigns := strings.CutPrefix(strings.TrimLeft(line[len(name):], " \t"), "=")
	value = strings.TrimLeft(value, " \t")
	switch {
	case assigns:
		d.Name = name
	case ("!"+name == commonName || "!"+name == prototypeName) && value != "":
		d.Name = "!" + name
	}
	from, to = len(line)-len(value), len(line)
	if size := syntax.StringLength(value); size > 0 && (size == len(value) || isComment(value[size:])) {
		if value[0] == '\'' {
			d.Substitution = Literal
		}
		return d, from + 1, from + size - 1
	}
	if before, _, found := strings.Cut(strings.ReplaceAll(line[from-min(from, 1):], "\t", " "), " #"); found {
		to = from + len(strings.TrimRight(before[min(len(before), 1):], " "))
	}
	return d, from, to
}

func isName(text string) bool { return text != "" && syntax.NameLength(text) == len(text) }

func isComment(text string) bool { return strings.HasPrefix(strings.TrimLeft(text, " \t"), "#") }
