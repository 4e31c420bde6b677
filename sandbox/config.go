package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/mfs/vfs"
)

// Config is a DataStage configuration file.
type Config struct {
	Path  string
	Nodes []Node
}

// Node is a logical processing node. Nodes with the same Host share a machine.
type Node struct {
	Name, Host     string
	Pools          []string
	Disks, Scratch []Disk
}

// Disk is a folder for data or for scratch files.
type Disk struct {
	Path  string
	Pools []string
}

// DefaultPool holds the nodes and disks that name no pools.
const DefaultPool = ""

// NodesIn returns the nodes of a pool. Those of DefaultPool give a job its partitions.
func (c *Config) NodesIn(pool string) []Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n Node) bool { return !slices.Contains(n.Pools, pool) })
}

// ScratchFolders returns where to spill: the scratch disks of a pool such as
// "sort" if there are any, and else those of DefaultPool.
func (c *Config) ScratchFolders(pool string) []string {
	var disks []Disk
	for _, n := range c.Nodes {
		disks = append(disks, n.Scratch...)
	}
	return folders(disks, pool)
}

// DataFolders returns the node's disks in a pool if there are any, and else those in DefaultPool.
func (n Node) DataFolders(pool string) []string { return folders(n.Disks, pool) }

func folders(disks []Disk, pool string) []string {
	var paths []string
	for _, d := range disks {
		if slices.Contains(d.Pools, pool) && !slices.Contains(paths, d.Path) {
			paths = append(paths, d.Path)
		}
	}
	if paths == nil && pool != DefaultPool {
		return folders(disks, DefaultPool)
	}
	return paths
}

// FindConfig reads the file at path, which is the value of $APT_CONFIG_FILE.
// If that is "", it reads config.apt from the first of dirs that has one, or returns nil.
func FindConfig(fsys vfs.FS, path string, dirs ...string) (*Config, error) {
	if path != "" {
		src, err := ReadSource(fsys, path)
		if err != nil {
			return nil, err
		}
		return ParseConfig(src)
	}
	for _, dir := range dirs {
		if config, err := FindConfig(fsys, filepath.Join(dir, "config.apt")); !vfs.Missing(err) {
			return config, err
		}
	}
	return nil, nil
}

type configNode struct {
	Nodes []*nodeNode `parser:"'{' @@* '}'"`
}

type nodeNode struct {
	Name    lexer.Token   `parser:"'node' @(String | Name) '{'"`
	Clauses []*clauseNode `parser:"@@* '}'"`
}

type clauseNode struct {
	Host     string      `parser:"'fastname' @(String | Name)"`
	HasPools bool        `parser:"| @('pools' | 'pool')"`
	Pools    []string    `parser:"  @String*"`
	Kind     lexer.Token `parser:"| 'resource' @Name"`
	Path     string      `parser:"  @String"`
	InPools  []string    `parser:"  '{' ('pools' | 'pool')? @String* '}'"`
}

const (
	nameToken lexer.TokenType = iota + 1
	stringToken
	braceToken
)

var configParser = sync.OnceValue(func() *participle.Parser[configNode] {
	return participle.MustBuild[configNode](participle.Lexer(syntax.Symbols{"Name": nameToken, "String": stringToken}),
		participle.UseLookahead(0), participle.CaseInsensitive("Name"))
})

// ParseConfig parses a configuration file. Relative folders start at the file's.
func ParseConfig(src *diag.Source) (*Config, error) {
	tokens, err := scanConfig(src)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.ParseTokens(configParser(), src, tokens, map[string]string{"name": "a name", "string": "a quoted string"}, nil)
	if err != nil {
		return nil, err
	}
	config := &Config{Path: src.Name}
	var faults diag.List
	named := map[string]bool{}
	for _, n := range tree.Nodes {
		node := buildNode(src, n, &faults)
		if named[node.Name] {
			faults.Addf(diag.Pos{Source: src, Offset: n.Name.Pos.Offset}, "another node is already named %s", node.Name)
		}
		named[node.Name], config.Nodes = true, append(config.Nodes, node)
	}
	if len(config.NodesIn(DefaultPool)) == 0 {
		faults.Addf(diag.Pos{Source: src}, "no node is in the default pool").Hint = `give a node: pools ""`
	}
	if len(faults) > 0 {
		return nil, faults
	}
	return config, nil
}

func buildNode(src *diag.Source, n *nodeNode, faults *diag.List) Node {
	// The other kinds of resource tell DataStage about other products.
	kinds := []string{"disk", "scratchdisk", "db2", "oracle", "informix", "saswork", "sasworkdisk", "sortwork"}
	node := Node{Name: unquoted(n.Name.Value), Pools: poolNames(nil)}
	for _, clause := range n.Clauses {
		disk := Disk{Resolve(src.Dir, unquoted(clause.Path)), poolNames(clause.InPools)}
		switch kind := strings.ToLower(clause.Kind.Value); {
		case clause.Host != "":
			node.Host = unquoted(clause.Host)
		case clause.HasPools:
			node.Pools = poolNames(clause.Pools)
		case kind == "disk":
			node.Disks = append(node.Disks, disk)
		case kind == "scratchdisk":
			node.Scratch = append(node.Scratch, disk)
		case !slices.Contains(kinds, kind):
			faults.Addf(diag.Pos{Source: src, Offset: clause.Kind.Pos.Offset}, "unknown kind of resource %s", kind).Hint = diag.Suggest(kind, kinds)
		}
	}
	return node
}

func unquoted(text string) string { return strings.Trim(text, `"`) }

func poolNames(written []string) []string {
	if len(written) == 0 {
		return []string{DefaultPool}
	}
	names := make([]string, len(written))
	for i, name := range written {
		names[i] = unquoted(name)
	}
	return names
}

// scanConfig splits a configuration file into tokens. Its strings have no escapes.
func scanConfig(src *diag.Source) ([]lexer.Token, error) {
	var tokens []lexer.Token
	for at := 0; ; {
		var err error
		if at, err = syntax.SkipBlank(src, at); err != nil {
			return nil, err
		}
		rest, pos := src.Text[at:], lexer.Position{Offset: at}
		class, size := nameToken, len(rest)
		switch end := strings.IndexAny(rest, "{}\" \t\r\n"); {
		case rest == "":
			return append(tokens, lexer.EOFToken(pos)), nil
		case rest[0] == '"':
			if class, size = stringToken, 2+strings.IndexAny(rest[1:], "\"\n"); size == 1 || rest[size-1] != '"' {
				return nil, diag.Errorf(diag.Pos{Source: src, Offset: at}, "this string is not closed on its line")
			}
		case end == 0:
			class, size = braceToken, 1
		case end > 0:
			size = end
		}
		tokens = append(tokens, lexer.Token{Type: class, Value: rest[:size], Pos: pos})
		at += size
	}
}
