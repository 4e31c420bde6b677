package app

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/lineage"
	"github.com/weir/weir/graph/plan"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/sandbox"
)

func (w weir) lineageCommand() *cli.Command {
	option := func(name, usage string, aliases ...string) cli.Flag {
		return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
	}
	return &cli.Command{
		Name: "lineage", ArgsUsage: "GRAPH [COMPONENT[.FIELD]] [NAME=VALUE...]", Category: "Graphs", Action: w.lineage,
		Usage: "Show the source fields and rules behind a field, or what a field affects",
		Flags: []cli.Flag{
			option("forward", "show what the field affects", "impact"),
			option("local", "do not follow files into the sandbox's other graphs"),
			option("json", "print the answer as JSON"),
			option("openlineage", "print the whole graph's lineage as an OpenLineage event"),
		},
	}
}

func (w weir) lineage(c *cli.Context) error {
	args, given := splitParameters(c)
	switch {
	case len(args) < 1 || len(args) > 2 || len(args) == 1 && c.Bool("forward"):
		return usage(c)
	case c.Bool("openlineage") && (len(args) == 2 || c.Bool("json")):
		return cli.Exit("--openlineage describes a whole graph, and takes no field and no --json", nothingRan)
	}
	var all lineage.Map
	p, params, err := w.bindForLineage(args[0], given)
	if err != nil {
		var faults diag.List
		faults.Add(diag.Pos{}, err)
		return faults
	}
	g := all.Add(lineage.Nearby(args[0]), p)
	out := json.NewEncoder(c.App.Writer)
	out.SetEscapeHTML(false)
	out.SetIndent("", "  ")
	var unfollowed, used []string
	if !c.Bool("local") && !c.Bool("openlineage") {
		if unfollowed, used, err = w.addNeighbours(&all, p.Graph.Source.Name, given); err != nil {
			return err
		}
	}
	for _, name := range used {
		if _, _, err := params.Lookup(name); err != nil {
			return err
		}
	}
	if err := params.Unused(); err != nil {
		return err
	}
	if c.Bool("openlineage") {
		return out.Encode(g.OpenLineage(time.Now()))
	}
	all.Connect()
	answers, err := g.Trace(strings.Join(args[1:], ""), c.Bool("forward"))
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return out.Encode(map[string]any{"fields": answers, "graphs_not_followed": append([]string{}, unfollowed...)})
	}
	var parts []string
	for _, a := range answers {
		parts = append(parts, a.String())
	}
	for _, path := range unfollowed {
		parts = append(parts, fmt.Sprintf("Not followed: %s does not compile with these parameters. `weir check` says why.\n", path))
	}
	_, err = fmt.Fprint(c.App.Writer, strings.Join(parts, "\n"))
	return err
}

// withPlaceholders lets a required parameter that has no value stand as <NAME>, which is enough for a file's name.
func withPlaceholders(path string, given map[string]string) graph.Options {
	text, _ := os.ReadFile(path) // Load reports a failure
	opts := parameters(given)
	opts.Getenv = func(name string) (string, bool) {
		value, ok := os.LookupEnv(name)
		if !ok && regexp.MustCompile(`\bparam\s+`+regexp.QuoteMeta(name)+`\s*;`).Match(text) {
			return "<" + name + ">", true
		}
		return value, ok
	}
	return opts
}

func (w weir) bindForLineage(path string, given map[string]string) (*plan.Plan, *graph.Params, error) {
	g, params, err := graph.Load(path, withPlaceholders(path, given))
	if err != nil {
		return nil, nil, err
	}
	p, err := plan.Build(g, params, vfs.OS, w.catalog, plan.Options{Trace: true})
	return p, params, err
}

// addNeighbours adds the other graphs of a graph's sandbox. It returns those that do not compile, and the given parameters that the others use.
func (w weir) addNeighbours(all *lineage.Map, own string, given map[string]string) (unfollowed, used []string, err error) {
	box, err := sandbox.Find(vfs.OS, own, os.LookupEnv)
	if box == nil {
		return nil, nil, err
	}
	ownInfo, _ := os.Stat(own)
	err = filepath.WalkDir(box.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			unfollowed = append(unfollowed, lineage.Nearby(path))
			return nil
		}
		if entry.IsDir() && path != box.Dir && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		if filepath.Ext(path) != ".graph" {
			return nil
		}
		if info, _ := os.Stat(path); os.SameFile(info, ownInfo) {
			return nil
		}
		p, params, err := w.bindForLineage(path, given)
		if err != nil {
			if !errors.Is(err, graph.ErrOnlySubgraphs) {
				unfollowed = append(unfollowed, lineage.Nearby(path))
			}
			return nil
		}
		all.Add(lineage.Nearby(path), p)
		for name := range params.Values() {
			if _, ok := given[name]; ok {
				used = append(used, name)
			}
		}
		return nil
	})
	return unfollowed, used, err
}
