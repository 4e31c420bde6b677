package testcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/dataset"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/exec"
	"github.com/weir/weir/graph/harness"
	"github.com/weir/weir/graph/run"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/sandbox"
	"github.com/weir/weir/xfr"
)

const (
	testEnding = ".test"
	nothingRan = 2
)

// Commands returns the commands. Tune adjusts the options of a run, and returns a function to call when it is over.
func Commands(catalog []*components.Descriptor, tune func(*run.Options) (func(), error)) []*cli.Command {
	action := func(do func(*cli.Context, run.Options) error) cli.ActionFunc {
		return func(c *cli.Context) error {
			opts := run.Options{Catalog: catalog}
			over, err := tune(&opts)
			if err != nil {
				return err
			}
			defer over()
			// Scratch space is removed after an interrupt too.
			var stop context.CancelFunc
			c.Context, stop = signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
			defer stop()
			return do(c, opts)
		}
	}
	return []*cli.Command{{
		Name: "test", ArgsUsage: "[FILE or FOLDER...]", Usage: "Run a sandbox's tests", Category: "Graphs", Action: action(runTests),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "run", Usage: "run only the tests whose names hold `TEXT`"},
			&cli.BoolFlag{Name: "update", Usage: "rewrite the expected records that differ from what came out", DisableDefaultText: true},
			&cli.StringFlag{Name: "junit", Usage: "write the results as JUnit XML to `FILE`"},
		},
	}, {
		Name: "rerun", ArgsUsage: "GRAPH COMPONENT DIR [NAME=VALUE...]", Category: "Graphs", Action: action(rerun),
		Usage: "Run one component on what watchers saved, and print its records",
	}}
}

// findTests lists the files named, and the tests in the folders named or else in the sandbox.
func findTests(args []string) (paths []string, err error) {
	if len(args) == 0 {
		args = []string{"."}
		box, err := sandbox.Find(vfs.OS, ".", os.LookupEnv)
		if err != nil {
			return nil, err
		}
		if here, err := os.Getwd(); err == nil && box != nil {
			if relative, err := filepath.Rel(here, box.Dir); err == nil {
				args[0] = relative
			}
		}
	}
	for _, root := range args {
		if info, err := os.Stat(root); err != nil {
			return nil, err
		} else if !info.IsDir() {
			paths = append(paths, root)
			continue
		}
		err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.IsDir() && path != "." && (strings.HasPrefix(entry.Name(), ".") || path == "data"):
				return fs.SkipDir
			case !entry.IsDir() && filepath.Ext(path) == testEnding:
				paths = append(paths, filepath.Join(root, path))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("there is no %s file in %s", testEnding, strings.Join(args, " or "))
	}
	return paths, nil
}

// session is one `weir test`.
type session struct {
	opts   run.Options
	out    io.Writer
	only   string
	update bool
	// bug is a fault in Weir itself, which has its own exit status.
	bug error
}

func runTests(c *cli.Context, opts run.Options) error {
	paths, err := findTests(c.Args().Slice())
	if err != nil {
		return cli.Exit(err, nothingRan)
	}
	s := &session{opts: opts, out: c.App.Writer, only: c.String("run"), update: c.Bool("update")}
	var suites []*suite
	tests, failed := 0, 0
	for _, path := range paths {
		results := s.runFile(c.Context, path)
		suites, tests, failed = append(suites, results), tests+results.Tests, failed+results.Failures+results.Errors
		if c.Context.Err() != nil {
			return context.Cause(c.Context)
		}
	}
	if tests == 0 {
		return cli.Exit(fmt.Sprintf("no test's name holds %q", s.only), nothingRan)
	}
	fmt.Fprintf(s.out, "%d passed, %d failed\n", tests-failed, failed)
	if path := c.String("junit"); path != "" {
		err = writeJUnit(path, suites)
	}
	if err = errors.Join(err, s.bug); err == nil && failed > 0 {
		return cli.Exit("", 1)
	}
	return err
}

func (s *session) runFile(ctx context.Context, path string) *suite {
	results := &suite{Name: path}
	src, err := sandbox.ReadSource(vfs.OS, path)
	var tests []*test
	if err == nil {
		tests, err = parseTests(src)
	}
	if err != nil {
		s.record(results, "reading the file", time.Now(), verdict{}, err)
	}
	var edits []edit
	for _, t := range tests {
		if began := time.Now(); strings.Contains(t.name, s.only) && ctx.Err() == nil {
			v, err := t.run(ctx, s.opts, s.update)
			s.record(results, t.name, began, v, err)
			edits = append(edits, v.edits...)
		}
	}
	if len(edits) > 0 {
		if err := sandbox.Rewrite(path, applyEdits(src.Text, edits)); err != nil {
			s.record(results, "updating the file", time.Now(), verdict{}, err)
		}
	}
	return results
}

func (s *session) record(results *suite, name string, began time.Time, v verdict, err error) {
	r := result{Name: name, File: results.Name, Seconds: fmt.Sprintf("%.3f", time.Since(began).Seconds())}
	word, details := "ok", strings.Join(v.differences, "\n")
	switch {
	case err != nil:
		word, details, r.Error = "ERROR", err.Error(), newProblem(err.Error())
		results.Errors++
		if bug, isBug := errors.AsType[*exec.Bug](err); isBug {
			s.bug = bug
		}
	case details != "":
		word, r.Failure = "FAIL", newProblem(details)
		results.Failures++
	case len(v.edits) > 0:
		word = "updated"
	}
	results.Tests, results.Cases = results.Tests+1, append(results.Cases, r)
	if fmt.Fprintf(s.out, "%-7s %s: %s\n", word, results.Name, name); details != "" {
		fmt.Fprintf(s.out, "  %s\n", strings.ReplaceAll(details, "\n", "\n  "))
	}
}

func rerun(c *cli.Context, opts run.Options) (err error) {
	usage := cli.Exit("usage: weir rerun "+c.Command.ArgsUsage, nothingRan)
	if c.NArg() < 3 {
		return usage
	}
	args, given := c.Args().Slice(), map[string]string{}
	for _, arg := range args[3:] {
		name, value, ok := strings.Cut(arg, "=")
		if given[name] = value; !ok {
			return usage
		}
	}
	g, params, err := graph.Load(args[0], graph.Options{Given: given, Eval: xfr.EvalText})
	if err != nil {
		return &run.Refusal{Err: err}
	}
	opts.Plan.Watching = dataset.Watching{Show: c.App.Writer, Shown: math.MaxInt64}
	rig, err := harness.New(g, params, opts)
	if err != nil {
		return &run.Refusal{Err: err}
	}
	defer func() { err = errors.Join(err, rig.Close()) }()
	if err := rig.Replay(args[1], args[2]); err != nil {
		return &run.Refusal{Err: err}
	}
	_, err = rig.Run(c.Context)
	return err
}
