package app

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/weir/weir/components"
	"github.com/weir/weir/graph/exec"
	"github.com/weir/weir/graph/run"
)

// progress keeps one line up to date on a terminal.
type progress struct{ quit, ended chan struct{} }

func (p *progress) start(tracker *exec.Tracker) {
	terminal := int(os.Stderr.Fd())
	if !term.IsTerminal(terminal) || os.Getenv("TERM") == "dumb" {
		return
	}
	p.quit, p.ended = make(chan struct{}), make(chan struct{})
	go func() {
		defer close(p.ended)
		const eraseLine = "\r\x1b[K"
		began, ticker := time.Now(), time.NewTicker(200*time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-p.quit:
				fmt.Fprint(os.Stderr, eraseLine)
				return
			case <-ticker.C:
				line := []rune(progressLine(tracker.Progress(), time.Since(began)))
				if width, _, err := term.GetSize(terminal); err == nil && width > 1 {
					line = line[:min(len(line), width-1)]
				}
				fmt.Fprint(os.Stderr, eraseLine, string(line))
			}
		}
	}()
}

func (p *progress) stop() {
	if p.quit != nil {
		close(p.quit)
		<-p.ended
	}
}

func progressLine(p exec.Progress, elapsed time.Duration) string {
	line := fmt.Sprintf("%s  phase %d  %s  %s records", elapsed.Round(time.Second), p.Phase, p.Source, grouped(p.Records))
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
			counts = append(counts, grouped(f.Records))
			flowWidth, countWidth = max(flowWidth, len(flows[i])), max(countWidth, len(counts[i]))
		}
		fmt.Fprintf(w, "%s: done in %.2f s\n", r.Job, r.Seconds)
		for i, f := range r.Flows {
			fmt.Fprintf(w, "  %-*s  %*s %s\n", flowWidth, flows[i], countWidth, counts[i], plural(f.Records, "record"))
		}
	}
	for _, c := range r.Components {
		if c.Rejected > 0 {
			fmt.Fprintf(w, "  %s: %s %s%s\n", c.Name, grouped(c.Rejected), plural(c.Rejected, "reject"), whereSaved(r, c))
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

func plural(n int64, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// grouped writes a count with commas between its thousands.
func grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}
