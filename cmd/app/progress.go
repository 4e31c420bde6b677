package app

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/graph/exec"
	"github.com/weir/weir/graph/run"
)

const (
	progressInterval = 200 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

func onTerminal() bool { return term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" }

// showProgress brings one line of the terminal up to date.
func showProgress(r *run.Report) {
	line := []rune(progressLine(*r.Progress, time.Since(r.Started)))
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 1 {
		line = line[:min(len(line), width-1)]
	}
	fmt.Fprint(os.Stderr, eraseLine, string(line))
}

// messages is standard error, for whole lines that are written while the progress line may be showing.
type messages struct{}

func (messages) Write(lines []byte) (int, error) {
	text := string(lines)
	if onTerminal() {
		text = eraseLine + text
	}
	_, err := os.Stderr.WriteString(text)
	return len(lines), err
}

func progressLine(p exec.Progress, elapsed time.Duration) string {
	line := fmt.Sprintf("%s  phase %d  %s  %s records", elapsed.Round(time.Second), p.Phase, p.Source, render.Grouped(p.Records))
	if p.Fraction >= 0 {
		const width = 20
		line += fmt.Sprintf("  [%-*s] %.0f%%", width, strings.Repeat("=", int(p.Fraction*width)), 100*p.Fraction)
	}
	return line
}

// printSummary accounts for the records of a run that ended well.
func printSummary(w io.Writer, r *run.Report, onlyRejects bool) {
	if !onlyRejects {
		var flows, counts []string
		flowWidth, countWidth := 0, 0
		for i, f := range r.Flows {
			flows = append(flows, strings.TrimSuffix(f.From, ".out")+" -> "+strings.TrimSuffix(f.To, ".in"))
			counts = append(counts, render.Grouped(f.Records))
			flowWidth, countWidth = max(flowWidth, len(flows[i])), max(countWidth, len(counts[i]))
		}
		fmt.Fprintf(w, "%s: done in %.2f s\n", r.Job, r.Seconds)
		for i, f := range r.Flows {
			skew := ""
			if f.Skew != nil && f.Records > 0 {
				skew = fmt.Sprintf(" in %d partitions, skew %s", len(f.Partitions), percent(*f.Skew))
			}
			fmt.Fprintf(w, "  %-*s  %*s %s%s\n", flowWidth, flows[i], countWidth, counts[i], render.Plural(f.Records, "record"), skew)
		}
	}
	for _, c := range r.Components {
		if c.Rejected > 0 {
			fmt.Fprintf(w, "  %s: %s %s%s\n", c.Name, render.Grouped(c.Rejected), render.Plural(c.Rejected, "reject"), whereSaved(r, c))
		}
		if c.Spilled > 0 && !onlyRejects {
			fmt.Fprintf(w, "  %s: spilled %.1f MB to disk\n", c.Name, float64(c.Spilled)/(1<<20))
		}
		for i := 0; i < len(c.Notes) && !onlyRejects; i++ {
			fmt.Fprintf(w, "  %s: %s\n", c.Name, c.Notes[i])
		}
	}
}

func whereSaved(r *run.Report, c exec.ComponentCount) string {
	for _, dir := range append([]string{r.Dir}, r.EarlierDirs...) {
		path := filepath.Join(dir, c.Name+components.SavedRejectsSuffix)
		if _, err := os.Stat(path); err == nil && c.Saved > 0 {
			return ", saved in " + path
		}
	}
	return ""
}
