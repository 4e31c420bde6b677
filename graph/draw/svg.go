package draw

import (
	_ "embed"
	"encoding/xml"
	"fmt"
	"strings"
)

// Style is the CSS that colours a picture, for light and dark surroundings.
//
//go:embed picture.css
var Style string

// SVG returns the picture as a file that stands alone.
func (p *Picture) SVG() string { return p.svg("<style>\n" + Style + "</style>\n") }

// Unstyled returns the picture for a page that loads Style itself. Boxes have
// the attribute data-box and flows data-flow, which count through Boxes and Flows.
func (p *Picture) Unstyled() string { return p.svg("") }

// canvas collects markup. It escapes every string that it is given to fill in.
type canvas struct{ strings.Builder }

func (c *canvas) line(markup string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			var escaped strings.Builder
			_ = xml.EscapeText(&escaped, []byte(text)) // a Builder never fails
			args[i] = escaped.String()
		}
	}
	fmt.Fprintf(c, markup+"\n", args...)
}

func (c *canvas) rect(class string, r rectangle, radius int) {
	c.line(`<rect class="%s" x="%d" y="%d" width="%d" height="%d" rx="%d"/>`, class, r.x, r.y, r.width, r.height, radius)
}

func (c *canvas) text(class string, x, y int, text string) {
	c.line(`<text class="%s" x="%d" y="%d">%s</text>`, class, x, y, text)
}

func (p *Picture) svg(style string) string {
	var c canvas
	c.line(`<svg xmlns="http://www.w3.org/2000/svg" class="weir" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" aria-label="%[3]s">`, p.width, p.height, p.graph.Name)
	c.WriteString(style)
	c.rect("paper", rectangle{0, 0, p.width, p.height}, 8)
	if p.hasPhases() {
		p.drawPhases(&c)
	}
	for _, g := range p.groups[1:] {
		r := p.frame(g)
		c.rect("frame", r, 10)
		c.text("heading", r.x+framePadding, r.y+17, g.title())
	}
	for _, f := range p.lookups {
		c.line(`<g class="flow lookup"><path class="line" d="%s"/></g>`, p.route(f))
	}
	for i, f := range p.Flows {
		p.drawFlow(&c, i, f)
	}
	for i, b := range p.Boxes {
		p.drawBox(&c, i, b)
	}
	for i, note := range p.notes() {
		c.text("kind", margin, p.groups[0].bottom+margin+6+i*noteHeight, note)
	}
	c.line("</svg>")
	return c.String()
}

func (p *Picture) drawPhases(c *canvas) {
	const inset = 8
	for number := range p.graph.Phases {
		first, next := p.phaseStarts[number], p.phaseStarts[number+1]
		left, right := inset, p.width-inset
		if first > 0 {
			left = (p.columns[first-1].right()+p.columns[first].left())/2 + inset/2
		}
		if next < len(p.columns) {
			right = (p.columns[next-1].right()+p.columns[next].left())/2 - inset/2
		}
		c.rect("phase", rectangle{left, inset, right - left, p.groups[0].bottom + margin - 2*inset}, 10)
		c.text("heading", left+margin-inset, inset+22, p.phaseTitle(number))
	}
}

type point struct{ x, y int }

func (p *Picture) ends(f *Flow) (start, end point) {
	from, to := p.outline(f.From.Box), p.outline(f.To.Box)
	return point{from.x + from.width, from.y + portOffset(f.From.Box.out, f.From.Port)}, point{to.x, to.y + portOffset(f.To.Box.in, f.To.Port)}
}

const arrowLength = 10

// route returns a flow's path. It bends only between columns, where no box stands.
func (p *Picture) route(f *Flow) string {
	start, end := p.ends(f)
	path := fmt.Sprintf("M%d %d", start.x, start.y)
	if len(f.segments) == 0 {
		below := max(f.From.Box.y+f.From.Box.height, f.To.Box.y+f.To.Box.height) + framePadding
		return path + fmt.Sprintf("h%dV%dH%dV%dH%d", margin, below, end.x-margin+4, end.y, end.x)
	}
	for _, s := range f.segments {
		left, right := p.columns[s.from.column].right()+6, p.columns[s.to.column].left()-arrowLength-2
		if from, to := s.from.y+s.fromOffset, s.to.y+s.toOffset; from != to {
			path += fmt.Sprintf("H%dC%d %d %[2]d %[4]d %[5]d %[4]d", left, (left+right)/2, from, to, right)
		}
	}
	return path + fmt.Sprintf("H%d", end.x)
}

func (p *Picture) drawFlow(c *canvas, number int, f *Flow) {
	class := "flow"
	if f.depth > 1 {
		class += " parallel"
	}
	if isDiagnostic(f.From.Port) {
		class += " diagnostic"
	}
	_, end := p.ends(f)
	c.line(`<g class="%s" data-flow="%d"><title>%s to %s</title>`, class, number, f.From.String(), f.To.String())
	c.line(`<path class="line" d="%s"/><path class="arrow" d="M%d %dl-8-4.5v9z"/></g>`, p.route(f), end.x-2, end.y)
}

func (p *Picture) drawBox(c *canvas, number int, b *Box) {
	r := p.outline(b)
	c.line(`<g class="box %s" data-box="%d"><title>%s</title>`, b.role(), number, strings.TrimSpace(b.Kind+" "+b.Name+" "+b.Key))
	c.rect("body", r, 8)
	c.text("name", r.x+boxPadding, r.y+21, b.title())
	c.text("kind", r.x+boxPadding, r.y+37, b.subtitle())
	if badge := b.badge(); badge != "" {
		width := textWidth(badge, portSize) + 12
		c.rect("badge", rectangle{r.x + r.width - width - 8, r.y - 8, width, 16}, 8)
		c.text("depth", r.x+r.width-width/2-8, r.y+4, badge)
	}
	drawPorts := func(ports []string, x int, class string, indent int) {
		for _, port := range ports {
			y := r.y + portOffset(ports, port)
			c.line(`<circle class="port" cx="%d" cy="%d" r="3"/>`, x, y)
			if !isDefault(port) {
				c.text(class, x+indent, y+3, port)
			}
		}
	}
	drawPorts(b.in, r.x, "label", boxPadding)
	drawPorts(b.out, r.x+r.width, "label right", -9)
	c.line("</g>")
}
