package graph

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/weir/weir/dml/diag"
)

var fencedGraph = regexp.MustCompile("(?ms)^```(?:graph|txtar)\n(.*?)^```$")

// everyGraph returns the graphs that parse among the repository's files, scripts and manual.
func everyGraph(t *testing.T) (all []*diag.Source) {
	add := func(name, text string) {
		src := &diag.Source{Name: name, Text: text}
		if _, err := parseFile(src); err == nil {
			all = append(all, src)
		}
	}
	addArchive := func(name string, text []byte) {
		archive := txtar.Parse(text)
		add(name, string(archive.Comment))
		for _, f := range archive.Files {
			if filepath.Ext(f.Name) == ".graph" {
				add(name+"/"+f.Name, string(f.Data))
			}
		}
	}
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".graph", ".txtar", ".md"}, filepath.Ext(path)) {
			return err
		}
		text, err := os.ReadFile(path)
		addArchive(path, text)
		for _, block := range fencedGraph.FindAllSubmatch(text, -1) {
			addArchive(path, block[1])
		}
		return err
	})
	if err != nil || len(all) < 100 {
		t.Fatalf("found %d graphs: %v", len(all), err)
	}
	return all
}

func piecesIn(src *diag.Source) []piece {
	tokens, _ := scan(src, false)
	return piecesOf(src.Text, tokens)
}

// checkFormat holds that the parser sees the same tokens afterwards, which is all that a graph is made from.
func checkFormat(t *testing.T, src *diag.Source) {
	text, err := Format(src)
	if err != nil {
		t.Fatalf("%s: %v", src.Name, err)
	}
	formatted := &diag.Source{Name: src.Name, Text: text}
	if !slices.EqualFunc(piecesIn(src), piecesIn(formatted), func(a, b piece) bool { return a.text == b.text && a.isComment == b.isComment }) {
		t.Fatalf("%s changed from\n%s\nto\n%s", src.Name, src.Text, text)
	}
	if again, err := Format(formatted); again != text || err != nil {
		t.Fatalf("%s: a second pass changed\n%s\nto\n%s\n%v", src.Name, text, again, err)
	}
}

func TestFormatKeepsEveryGraphAndSettles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	gaps := []string{" ", " ", " ", " ", " ", " ", "\t", "\n", "\r\n", "\n\n\n", " /* a */ ", " // b }\n", "\n/* c\n */"}
	for _, src := range everyGraph(t) {
		checkFormat(t, src)
		var scattered strings.Builder
		for _, p := range piecesIn(src) {
			if !p.isComment {
				scattered.WriteString(p.text + gaps[random.IntN(len(gaps))])
			}
		}
		checkFormat(t, &diag.Source{Name: src.Name + ", scattered", Text: scattered.String()})
	}
}

func TestGraphFilesAreFormatted(t *testing.T) {
	for _, src := range everyGraph(t) {
		if _, err := os.Stat(src.Name); err != nil || filepath.Ext(src.Name) != ".graph" {
			continue // it is part of a script or a page
		}
		if text, err := Format(src); text != src.Text || err != nil {
			t.Errorf("%s is not as `weir fmt` lays it out: %v", src.Name, err)
		}
	}
}
