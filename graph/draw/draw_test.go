package draw

import (
	"encoding/xml"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/components/catalog"
	"github.com/weir/weir/graph"
	"github.com/weir/weir/graph/plan"
	"github.com/weir/weir/mfs/vfs"
	"github.com/weir/weir/sandbox"
)

var update = flag.Bool("update", false, "rewrite docs/example.svg")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pictureOf(t *testing.T, path string) *Picture {
	g, params, err := graph.Load(path, graph.Options{})
	must(t, err)
	planned, err := plan.Build(g, params, vfs.OS, catalog.All(), plan.Options{})
	must(t, err)
	p, err := New(g, planned)
	must(t, err)
	checkGeometry(t, p)
	return p
}

func TestExamplePictureIsCurrent(t *testing.T) {
	const path = "../../docs/example.svg"
	dir := t.TempDir()
	must(t, sandbox.Init(dir, "sales"))
	p := pictureOf(t, dir+"/mp/example.graph")
	if *update {
		must(t, os.WriteFile(path, []byte(p.SVG()), 0o666))
	}
	if stored, _ := os.ReadFile(path); string(stored) != p.SVG() {
		t.Error("docs/example.svg is out of date: run go test ./graph/draw -update")
	}
	if count := p.crossings(); count > 0 {
		t.Errorf("%d flows cross", count)
	}
}

func TestFiftyComponentsStayLegible(t *testing.T) {
	p := pictureOf(t, "testdata/warehouse.graph")
	// A lookup that four subgraphs search, and a file that all four write, cannot avoid crossing them.
	if count := p.crossings(); len(p.Boxes) != 50 || count > 20 || p.width > 2600 || p.height > 900 {
		t.Errorf("%d boxes take %d by %d pixels, with %d crossings", len(p.Boxes), p.width, p.height, count)
	}
	for _, want := range []string{">phase 0, then checkpoint<", ">clean_cards<", ">×4<", ">unused1<", "flow lookup"} {
		if !strings.Contains(p.SVG(), want) {
			t.Errorf("the picture lacks %s", want)
		}
	}
}

func TestNamesAreEscaped(t *testing.T) {
	p, err := New(&graph.Graph{Name: `a"<&\`, Phases: []graph.Phase{{}}, Components: []*graph.Component{{Kind: "k\x01", Name: "<b>"}}}, nil)
	must(t, err)
	var svg struct {
		Label string   `xml:"aria-label,attr"`
		Texts []string `xml:"g>text"`
	}
	must(t, xml.Unmarshal([]byte(p.SVG()), &svg))
	if svg.Label != `a"<&\` || svg.Texts[0] != "<b>" || !strings.HasPrefix(p.DOT(), `digraph "a\"<&amp;\\" {`) {
		t.Errorf("the SVG holds %q, and the DOT is\n%s", svg, p.DOT())
	}
}

// randomGraph has nested subgraphs and phases. If it is a tree, it has neither, and can be drawn with no crossing.
func randomGraph(r *rand.Rand, size int, isTree bool) *graph.Graph {
	g := &graph.Graph{Phases: []graph.Phase{{}}}
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	for i := range size {
		prefix, flows := "", min(i, 1)
		if !isTree {
			if r.IntN(15) == 0 {
				g.Phases = append(g.Phases, graph.Phase{})
			}
			prefix, flows = strings.ReplaceAll(pick("", "", "a#.", "b#.", "a#.x.", "a#.y."), "#", fmt.Sprint(len(g.Phases))), min(i, r.IntN(3))
		}
		c := &graph.Component{Kind: "kind", Name: fmt.Sprint(prefix, "c", i), Phase: len(g.Phases) - 1}
		for range flows {
			from := graph.Endpoint{Component: g.Components[i-1-r.IntN(min(i, 12))], Port: pick("", "", "deselect", "reject")}
			f := &graph.Flow{From: from, To: graph.Endpoint{Component: c, Port: pick("", "in0", "in1")}}
			if !isTree && r.IntN(30) == 0 {
				f.From.Component, f.To.Component = c, from.Component
			}
			g.Flows = append(g.Flows, f)
		}
		g.Components = append(g.Components, c)
	}
	return g
}

func TestRandomGraphs(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	for i := range 80 {
		isTree := i%4 == 0
		p, err := New(randomGraph(r, 1+r.IntN(50), isTree), nil)
		must(t, err)
		if checkGeometry(t, p); isTree && p.crossings() > 0 {
			t.Errorf("graph %d is a tree, but has %d crossings", i, p.crossings())
		}
	}
}

func (r rectangle) overlaps(o rectangle) bool {
	return r.x < o.x+o.width && o.x < r.x+r.width && r.y < o.y+o.height && o.y < r.y+r.height
}

func (r rectangle) holds(o rectangle) bool {
	return r.x <= o.x && r.y <= o.y && o.x+o.width <= r.x+r.width && o.y+o.height <= r.y+r.height
}

func checkGeometry(t *testing.T, p *Picture) {
	t.Helper()
	for _, b := range p.Boxes {
		r := p.outline(b)
		if !(rectangle{0, 0, p.width, p.height}).holds(r) || b.column < p.phaseStarts[b.phase] || b.column >= p.phaseStarts[b.phase+1] {
			t.Errorf("%s is outside the picture or its phase", b.Name)
		}
		for _, other := range p.Boxes {
			if other != b && r.overlaps(p.outline(other)) {
				t.Errorf("%s covers %s", b.Name, other.Name)
			}
		}
		for _, g := range p.groups[1:] {
			if member := strings.HasPrefix(b.Name, g.name+"."); member && !p.frame(g).holds(r) || !member && p.frame(g).overlaps(r) {
				t.Errorf("%s is on the wrong side of the frame of %s", b.Name, g.name)
			}
		}
		for _, f := range p.lines() {
			for _, s := range f.segments {
				if s.to.column != s.from.column+1 || s.to.box == nil && s.to.column == b.column && r.y <= s.to.y && s.to.y <= r.y+r.height {
					t.Errorf("the flow from %s to %s runs through %s, or backwards", f.From, f.To, b.Name)
				}
			}
		}
	}
}

func BenchmarkNew(b *testing.B) {
	for _, size := range []int{50, 500, mostBoxes} {
		g := randomGraph(rand.New(rand.NewPCG(1, 1)), size, false)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				_, err := New(g, nil)
				must(b, err)
			}
		})
	}
}
