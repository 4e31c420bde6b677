package sandbox_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/sandbox"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestInitKeepsTheUsersFiles(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, sandbox.ParamsFile), "MINE = 1\n")
	for range 2 {
		if err := sandbox.Init(dir, ""); err != nil {
			t.Fatal(err)
		}
	}
	found, err := sandbox.Find(vfs.OS, filepath.Join(dir, "mp/example.graph"), func(string) (string, bool) { return "", false })
	if err != nil || found.Dir != dir || len(found.Definitions) != 1 || found.Definitions[0].Name != "MINE" {
		t.Fatalf("found %+v, %v", found, err)
	}

	graph, format := filepath.Join(dir, "mp/example.graph"), filepath.Join(dir, "dml/order.dml")
	write(t, graph, "edited")
	if err := os.Remove(format); err != nil {
		t.Fatal(err)
	}
	if err := sandbox.Init(dir, ""); err == nil || !strings.Contains(err.Error(), graph) {
		t.Errorf("over an edited graph: %v", err)
	}
	if text, _ := os.ReadFile(graph); string(text) != "edited" {
		t.Errorf("the graph is now %q", text)
	}
	if _, err := os.Stat(format); err == nil {
		t.Error("a refused Init wrote a file")
	}
}

func TestLinesOfAParameterFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.pset")
	for line, want := range map[string]string{
		"A = b c  ":             "b c",
		"\ufeffA=b\r":           "b",
		"A =":                   "",
		"A = # nothing":         "",
		"A = b#c # why":         "b#c",
		"A=#fff":                "#fff",
		`A = " b # c "  # why`:  " b # c ",
		`A = 'b'`:               "b",
		`A = "b" + "c"`:         `"b" + "c"`,
		"A = a|b|c|d|e":         "a|b|c|d|e",
		"A|l|||x = y|z # kept ": "x = y|z # kept ",
	} {
		write(t, path, line+"\n")
		pset, err := sandbox.ReadPset(vfs.OS, path)
		if err != nil {
			t.Errorf("%q: %v", line, err)
		} else if d := pset.Definitions[0]; d.Name != "A" || d.Value.Text != want {
			t.Errorf("%q sets %s to %q, want %q", line, d.Name, d.Value.Text, want)
		}
	}
	write(t, path, "# fine\nA: b\n")
	if _, err := sandbox.ReadPset(vfs.OS, path); err == nil || !strings.Contains(err.Error(), "a.pset:2:1") {
		t.Errorf("a wrong line: %v", err)
	}
}

const config = `/* two workers and a conductor */
{
  node "head" { fastname "a" pools "conductor" resource disk "/d0" {} resource scratchdisk "/t0" {} }
  node w1 { fastname "b" pools "" "sort"
    resource disk "/d1" {pools ""} resource scratchdisk "/fast" {pools "" "sort"} resource ORACLE "x" {} }
  node "w2" { fastname "b" resource disk "d2" {pools "" "export"} resource disk "/d3" {"export"} resource scratchdisk "/t0" {} }
}`

func TestConfigGivesNodesAndFolders(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "config.apt"), config)
	c, err := sandbox.FindConfig(vfs.OS, "", t.TempDir(), dir)
	if err != nil {
		t.Fatal(err)
	}
	workers := c.NodesIn(sandbox.DefaultPool)
	if len(workers) != 2 || workers[0].Name != "w1" || workers[1].Host != "b" {
		t.Fatalf("the default pool is %+v", workers)
	}
	for _, check := range [][2][]string{
		{c.ScratchFolders("sort"), {"/fast"}},
		{c.ScratchFolders("buffer"), {"/t0", "/fast"}},
		{workers[1].DataFolders("export"), {filepath.Join(dir, "d2"), "/d3"}},
		{workers[0].DataFolders("export"), {"/d1"}},
	} {
		if !slices.Equal(check[0], check[1]) {
			t.Errorf("got %v, want %v", check[0], check[1])
		}
	}
}

func TestConfigFaults(t *testing.T) {
	for text, want := range map[string]string{
		`{ node "a" { pools "x" } }`:                     "no node is in the default pool",
		`{ node "a" {} node "a" {} }`:                    "c:1:20: another node",
		`{ node "a" { resource scratchdsk "/t" {} } }`:   "did you mean scratchdisk?",
		`{ node "a" { resource disk /t {} } }`:           "expected a quoted string",
		"{ node \"a {\n} }":                              "not closed",
		`{ node "a" { resource disk "/t" {pools ""} }  `: `expected "}"`,
	} {
		if _, err := sandbox.ParseConfig(&diag.Source{Name: "c", Text: text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
