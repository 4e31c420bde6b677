package journal

import (
	"os"
	"slices"
	"testing"
)

// The golden file pins the stored format: a change to it needs a new version.
func TestTheFormatIsStable(t *testing.T) {
	const target = "/data/caf\xe9 \"1\".dat"
	text := []byte(header)
	for _, r := range []record{
		{Kind: kindStart, Start: &start{Path: "/run/job.rec", StateDir: "/work/jobs/1"}},
		{Kind: kindOwner, Owner: &Owner{42, "host"}},
		{Kind: kindClaim, Targets: []name{target}},
		{Kind: kindStage, Targets: []name{target}, Piece: 1},
		{Kind: kindCommit, Commit: &commit{Note: []byte(`{"a":1}`), Changes: []change{{target, &Stamp{1, 2}, &Stamp{3, 4}, 1, true, true}}}},
		{Kind: kindPublished, After: []*Stamp{{4, 5}}},
		{Kind: kindUndo},
		{Kind: kindRevert},
		{Kind: kindReverted},
	} {
		text = append(text, r.encode()...)
	}
	golden, _ := os.ReadFile("testdata/version1.rec")
	if string(text) != string(golden) {
		t.Fatalf("wrote\n%s", text)
	}
	var s state
	whole, err := s.replay(golden)
	const hidden = "/data/.caf\xe9 \"1\".dat.weir-78ff556268c02d62-0-"
	if err != nil || whole != len(golden) || !slices.Equal(s.staged, []string{hidden + "1", hidden + "old"}) {
		t.Errorf("read %d bytes as %q: %v", whole, s.staged, err)
	}
}
