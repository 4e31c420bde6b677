package app

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/graph/run"
)

// monitor prints the tables that $AB_REPORT asks for.
type monitor struct {
	on bool
	// interval is 0 for a report only at the end.
	interval                  time.Duration
	flows, components, byPart bool
	// leastSkew is the percentage below which skew is left out.
	leastSkew     float64
	file, summary string
}

// parseMonitor warns of a word that it cannot use, and goes on: how a job is reported is no reason not to run it.
func parseMonitor(words string, warnings io.Writer) (m monitor) {
	for _, word := range strings.Fields(words) {
		name, value, hasValue := strings.Cut(word, "=")
		number, err := strconv.ParseFloat(value, 64)
		const longest = 1e6 // seconds
		switch {
		case (name == "monitor" || name == "interval") && err == nil && number >= 0.01 && number <= longest:
			m.interval = time.Duration(number * float64(time.Second))
		case name == "skew" && (!hasValue || err == nil && number >= 0 && number <= 100):
			m.flows, m.leastSkew = true, number
		case word == "flows", word == "table-flows":
			m.flows = true
		case word == "times", word == "spillage":
			m.components = true
		case word == "processes", word == "partitions":
			m.byPart = true
		case name == "file" && value != "":
			m.file = value
		case name == "summary" && value != "":
			m.summary = value
			continue
		case word == "monitor", word == "totals", word == "file-percentages":
		case name == "scroll", word == "verbose-errors", word == "expanded-graph", word == "show-folding":
			continue
		default:
			fmt.Fprintf(warnings, "weir: AB_REPORT: ignoring %q; the words are monitor=SECONDS, flows, times, skew[=PERCENT], spillage, processes, file=PATH and summary=PATH\n", word)
			continue
		}
		m.on = true
	}
	if !m.flows && !m.components {
		m.flows, m.components = true, true
	}
	m.flows = m.flows || m.byPart
	return m
}

func (m monitor) finish(r *run.Report) (err error) {
	if m.on {
		err = m.print(r)
	}
	return errors.Join(err, writeReport(m.summary, r))
}

func (m monitor) print(r *run.Report) error {
	if m.file == "" {
		_, err := messages{}.Write(m.tables(r))
		return err
	}
	file, err := os.OpenFile(m.file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(m.tables(r))
	return errors.Join(err, file.Close())
}

func (m monitor) tables(r *run.Report) []byte {
	var text bytes.Buffer
	rule := strings.Repeat("-", 80) + "\n"
	fmt.Fprintf(&text, "%s%s  %s %s after %.1f s", rule, time.Now().Format(time.DateTime), r.Job, r.Status, r.Seconds)
	if p := r.Progress; p != nil {
		fmt.Fprintf(&text, ": phase %d, %s", p.Phase, p.Source)
		if p.Fraction >= 0 {
			fmt.Fprintf(&text, " %.0f%%", 100*p.Fraction)
		}
	}
	text.WriteString("\n")
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	if m.components {
		fmt.Fprint(table, "\nCPU seconds\tSpilled bytes\tRejects\tStatus\t  Component\n")
		for _, c := range r.Components {
			fmt.Fprintf(table, "%.3f\t%s\t%s\t%s\t  %s\n", c.CPUSeconds, render.Grouped(c.Spilled), render.Grouped(c.Rejected), c.State, c.Name)
			for i := 0; m.byPart && i < len(c.Partitions); i++ {
				p := c.Partitions[i]
				fmt.Fprintf(table, "~%.3f\t~%s\t\t\t    partition %d\n", p.CPUSeconds, render.Grouped(p.Spilled), i)
			}
		}
	}
	if m.flows {
		fmt.Fprint(table, "\nBytes\tRecords\tSkew\t  Flow\n")
		for _, f := range r.Flows {
			size, skew := render.Grouped(f.Bytes), ""
			if f.BytesEstimated {
				size = "~" + size
			}
			if f.Skew != nil && 100**f.Skew >= m.leastSkew {
				skew = percent(*f.Skew)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t  %s -> %s\n", size, render.Grouped(f.Records), skew, f.From, f.To)
			for i := 0; m.byPart && i < len(f.Partitions); i++ {
				share := float64(f.Partitions[i]) / float64(max(f.Records, 1))
				fmt.Fprintf(table, "~%s\t%s\t\t    partition %d\n", render.Grouped(int64(share*float64(f.Bytes)+0.5)), render.Grouped(f.Partitions[i]), i)
			}
		}
	}
	_ = table.Flush() // into memory
	return append(text.Bytes(), rule...)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
