package plan

import (
	"slices"
	"strings"

	"github.com/weir/weir/components/dataset"
	"github.com/weir/weir/dml/diag"
)

const watchKind = "watch"

// addWatchers puts a watcher on each port that the options name. It comes before
// the port's own flows, so that it has seen any record that they fail on.
func (b *builder) addWatchers() {
	watched := map[string]bool{}
	for _, name := range b.opts.Watch {
		var known []string
		found := false
		for _, f := range b.Flows {
			from, port := f.Edge.From, f.Edge.FromPort
			if known = append(known, f.From, from.Name); !f.isNamed(name) {
				continue
			}
			if found = true; watched[f.From] {
				continue
			}
			watcher := dataset.Watcher{Watching: b.opts.Watching, Name: f.From, Flow: b.describe(f.Edge)}
			n := b.newLanding(watchKind, f.From+".watch", "the flow is watched", from.Phase, watcher)
			e := connect(from, port, n, "in")
			e.Flow, from.Out = watcher.Flow, slices.Concat([]*Edge{e}, from.Out[:len(from.Out)-1])
			watched[f.From], b.bound = true, append(b.bound, n)
		}
		if !found {
			slices.Sort(known)
			b.faults.Addf(diag.Pos{}, "cannot watch %s: no flow has that name, or leaves a component or port of that name", name).Hint = diag.Suggest(name, slices.Compact(known))
		}
	}
}

// isNamed reports whether a name stands for the flow: its start, both its ends with an arrow between them, or the writer that it enters.
func (f *Flow) isNamed(name string) bool {
	start, end, hasArrow := strings.Cut(name, "->")
	start, end = strings.TrimSpace(start), strings.TrimSpace(end)
	leaves := start == f.From || start == f.Edge.From.Name
	if hasArrow {
		return leaves && (end == f.To || end == f.Consumer.Name)
	}
	isWriter := !slices.ContainsFunc(f.Consumer.Out, func(e *Edge) bool { return !e.IsDiagnostic() })
	return leaves || start == f.To || isWriter && start == f.Consumer.Name
}
