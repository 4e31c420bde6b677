package profile

import (
	_ "embed"
	"fmt"
	"html"
	"io"
	"strconv"
	"strings"

	"github.com/weir/weir/dml/render"
)

//go:embed page.css
var style string

// page writes HTML. Whatever fills a verb is escaped, so data stays text.
type page struct{ strings.Builder }

func (p *page) put(markup string, args ...any) {
	for i, arg := range args {
		args[i] = html.EscapeString(fmt.Sprint(arg))
	}
	fmt.Fprintf(p, markup+"\n", args...)
}

func percent(part, whole int64) string {
	return strconv.FormatFloat(100*float64(part)/float64(max(1, whole)), 'f', 1, 64) + "%"
}

// WriteHTML prints the report as a page that has no script and fetches nothing.
func (r *Report) WriteHTML(out io.Writer) error {
	var p page
	title := strings.Join(r.URLs, ", ")
	p.put(`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">`)
	p.put(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"><title>Profile of %v</title>`, title)
	p.WriteString("<style>" + style + "</style>\n")
	p.put(`<h1>%v</h1><p><b>%v</b> records, <b>%v</b> fields. Candidate keys: <code>%v</code></p>`, title, render.Grouped(r.Records), len(r.Fields), r.KeysText())
	if r.Misfits > 0 {
		p.put(`<p class="bad">Records that do not fit the format, and are in no other figure: %v</p>`, render.Grouped(r.Misfits))
	}
	p.put(`<section><table><tr><th>Field<th class="n">Valid<th class="n">NULL<th class="n">Invalid<th class="n">Blank<th class="n">Distinct<th>Min<th>Max`)
	for i, f := range r.Fields {
		p.put(`<tr><td><a href="#f%v">%v</a>`, i, f.Name)
		for column, n := range []int64{f.Valid, f.Nulls, f.Invalid, f.Blank, f.Distinct} {
			class := [...]string{"", "", "bad", "", ""}[column]
			if n == 0 {
				class = "dim"
			}
			p.put(`<td class="n %v">%v`, class, render.Grouped(n))
		}
		p.put(`<td><code>%v</code><td><code>%v</code>`, f.Brief(f.Min), f.Brief(f.Max))
	}
	p.put(`</table></section>`)
	for i, f := range r.Fields {
		p.put(`<section id="f%v"><h2>%v <code class="dim">%v</code></h2><div class="parts">`, i, f.Name, f.Type)
		p.histogram(f)
		for _, list := range f.Lists() {
			p.put(`<div><h3>%v</h3><table>`, list.Title)
			for _, c := range list.Counts {
				share := percent(c.Count, f.Valid+f.Nulls+f.Invalid)
				p.put(`<tr><td class="share" style="background-size:%v 70%%"><code>%v</code><td class="n">%v<td class="n dim">%v`, share, c.Value, render.Grouped(c.Count), share)
			}
			p.put(`</table></div>`)
		}
		p.put(`</div></section>`)
	}
	_, err := io.WriteString(out, p.String())
	return err
}

func (p *page) histogram(f Field) {
	if len(f.Histogram) == 0 {
		return
	}
	var tallest int64
	for _, bar := range f.Histogram {
		tallest = max(tallest, bar.Count)
	}
	p.put(`<div><h3>records by %v</h3><div class="dim axis">%v</div><div class="bars">`, f.HistogramOf, render.Grouped(tallest))
	for _, bar := range f.Histogram {
		p.put(`<div title="from %v: %v"><i style="height:%v;min-height:%vpx"></i></div>`, bar.From, render.Grouped(bar.Count), percent(bar.Count, tallest), min(1, bar.Count))
	}
	p.put(`</div><div class="dim axis"><span>%v</span>`, f.Histogram[0].From)
	if last := len(f.Histogram) - 1; last > 0 {
		p.put(`<span>%v</span>`, f.Histogram[last].From)
	}
	p.put(`</div></div>`)
}
