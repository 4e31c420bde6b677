package dml

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
)

// The limits on formats.
const (
	// MaxRecordSize bounds the bytes in the fixed parts of a record.
	MaxRecordSize = 64 << 20
	// MaxVectorLength bounds the elements in a vector.
	MaxVectorLength = 1 << 20
	// MaxFields bounds the fields in a type, with named types written out.
	MaxFields = 100_000
	// MaxDepth bounds the records and vectors inside one another.
	MaxDepth = 64
	// MaxBranches bounds the conditions that one field stands under. Each `else if` adds one.
	MaxBranches = 1000
	// MaxIncludeDepth bounds the files that include one another.
	MaxIncludeDepth = 32
)

// Includer reads the file that an include names. Sources with the same Name are the same file.
type Includer func(from *diag.Source, path string) (*diag.Source, error)

// Load parses a .dml or .xfr text with its includes, and resolves its types. include may be nil.
func Load(src *diag.Source, include Includer) (*Scope, error) { return load(src, include, nil) }

func load(src *diag.Source, include Includer, set *charset.Set) (*Scope, error) {
	scope := &Scope{Types: map[string]*Type{}, named: map[string]namedType{}, constants: map[string]literal{}}
	l := &loader{resolver: newResolver(scope), include: include, charset: set, loaded: map[string]bool{}}
	scope.Format = l.file(src)
	if scope.Format != nil && len(l.faults) == 0 {
		l.checkNames(scope.Format, map[string]int{})
	}
	if len(l.faults) > 0 {
		return nil, l.faults
	}
	return scope, nil
}

// LoadFormat is Load for a text that must hold a record format. If set is not
// nil, it is the character set of the fields that declare none.
func LoadFormat(src *diag.Source, include Includer, set *charset.Set) (*Type, error) {
	scope, err := load(src, include, set)
	if err != nil {
		return nil, err
	}
	if scope.Format == nil {
		d := diag.Errorf(diag.Pos{Source: src}, "this text holds no record format")
		d.Hint = "end it with `record ... end`, or choose a named type with `metadata type = NAME;`"
		return nil, d
	}
	return scope.Format, nil
}

// ParseFormat resolves a format that includes nothing.
func ParseFormat(text string) (*Type, error) {
	return LoadFormat(&diag.Source{Name: "format", Text: text}, nil, nil)
}

type loader struct {
	*resolver
	include Includer
	charset *charset.Set // of the file's format, or nil
	open    []string     // the files being read, outermost first
	loaded  map[string]bool
	// broken is set once a file could not be read, after which unknown names mean nothing.
	broken bool
}

// file declares what a file holds and returns its format: its own last one,
// or else that of the last file it includes.
func (l *loader) file(src *diag.Source) (format *Type) {
	file, err := syntax.ParseFile(src)
	if err != nil {
		l.faults.Add(diag.Pos{}, err)
		l.broken = true
		return nil
	}
	name := filepath.Clean(src.Name)
	l.loaded[name], l.open = true, append(l.open, name)
	defer func() { l.open = l.open[:len(l.open)-1] }()

	var included *Type
	for _, decl := range file.Decls {
		if l.broken {
			return nil
		}
		switch decl := decl.(type) {
		case *syntax.Include:
			if t := l.includeFile(src, decl); t != nil {
				included = t
			}
		case *syntax.TypeDef:
			if t := l.typeDef(decl); decl.Name == "" {
				format = t
			}
		case *syntax.Let:
			l.global(decl)
		case *syntax.Function:
			l.scope.Functions = append(l.scope.Functions, decl)
		}
	}
	if format == nil {
		return included
	}
	return format
}

func (l *loader) includeFile(from *diag.Source, decl *syntax.Include) *Type {
	src, err := (*diag.Source)(nil), errors.New("files cannot be included here")
	if l.include != nil {
		src, err = l.include(from, decl.Path)
	}
	switch {
	case err != nil:
		l.faults.Add(decl.Pos, err)
	case slices.Contains(l.open, filepath.Clean(src.Name)):
		l.faults.Addf(decl.Pos, "%s includes itself", src.Name)
	case l.loaded[filepath.Clean(src.Name)]:
		return nil
	case len(l.open) > MaxIncludeDepth:
		l.faults.Addf(decl.Pos, "includes are nested more than %d deep, which is the limit", MaxIncludeDepth)
	default:
		return l.file(src)
	}
	l.broken = true
	return nil
}

func (l *loader) typeDef(decl *syntax.TypeDef) *Type {
	clear(l.fields)
	if decl.Name == "" {
		return l.resolve(decl.Type, defaults{charset: l.charset}).Type
	}
	t := l.resolve(decl.Type, defaults{})
	earlier, declared := l.scope.named[decl.Name]
	switch {
	case !declared:
		l.scope.named[decl.Name] = namedType{decl, t}
		l.scope.Types[decl.Name] = t.Type
	case !Equal(earlier.Type, t.Type):
		l.faults.Addf(decl.Pos, "the type %s is already declared, differently, at %s", decl.Name, earlier.decl.Pos)
	}
	return t.Type
}

func (l *loader) global(decl *syntax.Let) {
	l.scope.Globals = append(l.scope.Globals, decl)
	if !decl.Constant {
		return
	}
	clear(l.fields)
	if value, ok := l.fold(decl.Value); ok {
		l.scope.constants[decl.Name] = value
	}
}
