// Package sandbox finds a project's folder and reads what configures its jobs:
// parameter files, psets and DataStage configuration files. It also writes new
// sandboxes. Values are kept as written; package graph fills parameters in.
package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

// The files at a sandbox's root.
const (
	// ParamsFile marks a folder as a sandbox, and belongs in version control.
	ParamsFile = "sandbox.params"
	// OverridesFile holds what differs on one machine. With a suffix, it holds what differs in one environment.
	OverridesFile = "sandbox.overrides"
	// EnvironmentVariable names that suffix.
	EnvironmentVariable = "WEIR_ENV"
)

// Sandbox is a project's folder and its parameters.
type Sandbox struct {
	// Dir is absolute.
	Dir string
	// Definitions holds the common sandboxes' parameters, then its own. Later ones win.
	Definitions []Definition
}

// Find opens the sandbox that a file or folder lies in. It returns nil if there is none.
func Find(fsys vfs.FS, path string, getenv func(string) (string, bool)) (*Sandbox, error) {
	dir, err := vfs.Abs(fsys, path)
	if err != nil {
		return nil, err
	}
	for {
		if _, err := fsys.Stat(filepath.Join(dir, ParamsFile)); err == nil {
			return open(fsys, dir, getenv)
		}
		if filepath.Dir(dir) == dir {
			return nil, nil
		}
		dir = filepath.Dir(dir)
	}
}

func open(fsys vfs.FS, dir string, getenv func(string) (string, bool)) (*Sandbox, error) {
	o := &opener{fs: fsys}
	o.environment, _ = getenv(EnvironmentVariable)
	if err := o.read(dir); err != nil {
		return nil, err
	}
	if o.environment != "" && !o.environmentFound {
		return nil, fmt.Errorf("%s is %s, but %s has no file %s.%[2]s", EnvironmentVariable, o.environment, dir, OverridesFile)
	}
	return &Sandbox{dir, o.definitions}, nil
}

type opener struct {
	fs               vfs.FS
	environment      string
	environmentFound bool
	visited          []string
	definitions      []Definition
}

// read adds a sandbox's definitions after those of the common sandboxes that it names.
func (o *opener) read(dir string) error {
	real, err := o.fs.RealPath(dir)
	if err != nil || slices.Contains(o.visited, real) {
		return err
	}
	o.visited = append(o.visited, real)
	names := []string{ParamsFile, OverridesFile}
	if o.environment != "" {
		names = append(names, OverridesFile+"."+o.environment)
	}
	var own []Definition
	for _, name := range names {
		src, err := ReadSource(o.fs, filepath.Join(dir, name))
		if vfs.Missing(err) && name != ParamsFile {
			continue
		} else if err != nil {
			return err
		}
		o.environmentFound = o.environmentFound || name == OverridesFile+"."+o.environment
		definitions, err := parseDefinitions(src, dir)
		if err != nil {
			return err
		}
		own = append(own, definitions...)
	}
	for _, d := range own {
		if d.Name == commonName {
			if err := o.read(Resolve(dir, d.Value.Text)); err != nil {
				var faults diag.List
				faults.Add(diag.Pos{Source: d.Value}, err)
				return faults
			}
		}
	}
	o.definitions = append(o.definitions, slices.DeleteFunc(own, func(d Definition) bool { return d.Name == commonName })...)
	return nil
}

// Resolve returns a path that, if it is relative, starts at dir.
func Resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// codeFolders are the folders of a sandbox that each have a parameter, such as $AI_DML for dml.
var codeFolders = []string{"mp", "dml", "xfr", "run", "pset", "plan", "db", "bin", "sql"}

func defaults() map[string]string {
	values := map[string]string{
		"AI_DATA":          "$PROJECT_DIR/data",
		"AI_SERIAL":        "$AI_DATA/serial",
		"AI_MFS":           "$AI_DATA/mfs",
		"AI_SERIAL_LOG":    "$AI_SERIAL/log",
		"AI_SORT_MAX_CORE": "100663296",
	}
	for _, folder := range codeFolders {
		values["AI_"+strings.ToUpper(folder)] = "$PROJECT_DIR/" + folder
	}
	for _, folder := range []string{"temp", "lookup", "pending", "reject"} {
		values["AI_SERIAL_"+strings.ToUpper(folder)] = "$AI_SERIAL/" + folder
		values["AI_MFS_"+strings.ToUpper(folder)] = "$AI_MFS/" + folder
	}
	return values
}

// Defaults returns the parameters that the sandbox in dir has unless it sets them.
func Defaults(dir string) []Definition {
	definitions := []Definition{{Name: "PROJECT_DIR", Value: &diag.Source{Text: dir}, Substitution: Literal, Home: dir}}
	for name, value := range defaults() {
		definitions = append(definitions, Definition{Name: name, Value: &diag.Source{Name: "the default of " + name, Text: value}, Home: dir})
	}
	return definitions
}

// ReadSource reads a file of source text, without its byte-order mark.
func ReadSource(fsys vfs.FS, path string) (*diag.Source, error) {
	file, err := fsys.Open(path)
	if err != nil {
		return nil, cannotRead(path, err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, syntax.MaxSource+1))
	if err != nil {
		return nil, cannotRead(path, err)
	}
	src := &diag.Source{Name: path, Text: string(text), Dir: filepath.Dir(path)}
	if err := syntax.CheckText(src); err != nil {
		return nil, err
	}
	src.Text = strings.TrimPrefix(src.Text, "\ufeff")
	return src, nil
}

func cannotRead(path string, err error) error {
	if _, malformed := mfs.ParseRemote(path); mfs.IsRemote(path) && malformed != nil {
		return malformed // the URL may hold a password
	}
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = inPath.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}
