package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var tutorialStep = regexp.MustCompile("(?ms)Save this as `([^`]+)`:\n\n```\\w+\n(.*?)^```$|^```console\n(.*?)^```$")

// TestTutorial saves the guide's files and runs its commands. Each must print the
// lines shown, where ... stands for any, and must succeed unless the guide shows advice to resume.
func TestTutorial(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(root, "docs", "tutorial.md"))
	if err != nil {
		t.Fatal(err)
	}
	var script, files strings.Builder
	for i, step := range tutorialStep.FindAllStringSubmatch(string(page), -1) {
		if step[1] != "" {
			fmt.Fprintf(&script, "cp $WORK/step%d %s\n", i, step[1])
			fmt.Fprintf(&files, "-- step%d --\n%s", i, step[2])
		}
		for _, exchange := range strings.Split("\n"+step[3], "\n$ ")[1:] {
			command, shown, _ := strings.Cut(strings.TrimSpace(exchange), "\n")
			if strings.HasPrefix(command, "cd ") {
				fmt.Fprintln(&script, command)
				continue
			}
			if strings.Contains(shown, "run it again to resume") {
				script.WriteString("! ")
			}
			fmt.Fprintf(&script, "exec sh -c 'exec 2>&1; %s'\n", command)
			if pattern := strings.NewReplacer(`\.\.\.`, `(?s:.*)`, "\n", `\n`, "'", "''").Replace(regexp.QuoteMeta(shown)); pattern != "" {
				fmt.Fprintf(&script, "stdout '\\A%s\\n?\\z'\n", pattern)
			}
		}
	}
	if !strings.Contains(script.String(), "weir test") {
		t.Fatalf("the guide's steps were not found:\n%s", &script)
	}
	path := filepath.Join(t.TempDir(), "tutorial.txtar")
	if err := os.WriteFile(path, []byte(script.String()+files.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, params(testscript.Params{Files: []string{path}}, ""))
}
