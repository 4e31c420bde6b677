package draw

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Sizes, in pixels.
const (
	margin       = 24
	phaseHeading = 34
	headHeight   = 48
	portHeight   = 18
	boxPadding   = 14
	leastWidth   = 104
	columnGap    = 60
	framePadding = 12
	frameHeading = 26
	noteHeight   = 18

	nameSize, kindSize, portSize = 13.5, 11, 10
)

// textWidth is a generous guess, since the reader's font is not known.
func textWidth(text string, size float64) int {
	ems := 0.0
	for _, r := range text {
		switch {
		case r >= 0x1100, strings.ContainsRune("mwMW", r):
			ems += 1
		case strings.ContainsRune("ijlt .,;", r):
			ems += 0.38
		case unicode.IsUpper(r):
			ems += 0.75
		default:
			ems += 0.62
		}
	}
	return int(math.Ceil(ems * size))
}

func shortened(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

func (b *Box) title() string {
	_, own := splitName(b.Name)
	return shortened(own, 40)
}

func (b *Box) subtitle() string {
	return shortened(strings.TrimSpace(b.Kind+" "+strings.ReplaceAll(b.Key, " descending", "↓")), max(28, min(40, len(b.Kind))))
}

// badge shows the layout of a component that is not serial.
func (b *Box) badge() string {
	if b.Depth > 1 {
		return "×" + strconv.Itoa(b.Depth)
	}
	return ""
}

// labelled returns the ports that get a row of their own: the default one is beside the name.
func labelled(ports []string) []string {
	if len(ports) > 0 && isDefault(ports[0]) {
		return ports[1:]
	}
	return ports
}

func portOffset(ports []string, port string) int {
	if port == lookupPort {
		return 10
	}
	if row := slices.Index(labelled(ports), port); row >= 0 {
		return headHeight + row*portHeight + 4
	}
	return headHeight / 2
}

func (b *Box) measureHeight() int {
	return headHeight + portHeight*max(len(labelled(b.in)), len(labelled(b.out)))
}

func (b *Box) measureWidth() int {
	widest := func(ports []string) (width int) {
		for _, port := range labelled(ports) {
			width = max(width, textWidth(port, portSize))
		}
		return width
	}
	return max(leastWidth, 2*boxPadding+max(textWidth(b.title(), nameSize), textWidth(b.subtitle(), kindSize), widest(b.in)+widest(b.out)+boxPadding))
}

// gapBelow is the room between a slot and the next in its column.
func (s *slot) gapBelow(next *slot) int {
	switch {
	case s.opens:
		return frameHeading
	case next.closes:
		return framePadding
	case s.box == nil && next.box == nil && !s.isEdge() && !next.isEdge():
		return 14
	}
	return 22
}

func (p *Picture) place() {
	p.placeRows()
	p.placeColumns()
	for _, note := range p.notes() {
		p.width, p.height = max(p.width, 2*margin+textWidth(note, kindSize)), p.height+noteHeight
	}
}

// placeRows sets the heights, so that as much of the flows as can be runs straight.
func (p *Picture) placeRows() {
	const frameWeight = 12
	var s system
	frames := map[*group][2]int{}
	for _, g := range p.groups {
		frames[g] = [2]int{s.variable(), s.variable()}
		s.keep(frames[g][0], frames[g][1], 0, frameWeight)
	}
	whole := frames[p.groups[0]]
	for _, c := range p.columns {
		for i, at := range c.slots {
			switch {
			case at.opens:
				at.variable = frames[at.group][0]
			case at.closes:
				at.variable = frames[at.group][1]
			default:
				at.variable = s.variable()
			}
			if i == 0 {
				s.keep(whole[0], at.variable, 0, 0)
			} else {
				above := c.slots[i-1]
				s.keep(above.variable, at.variable, above.height+above.gapBelow(at), 0)
			}
			if i == len(c.slots)-1 {
				s.keep(at.variable, whole[1], at.height, 0)
			}
		}
	}
	for _, f := range p.lines() {
		for _, segment := range f.segments {
			// A long flow should bend at its ends, not on the way.
			weight := 4 * segment.weight
			if segment.from.box == nil && segment.to.box == nil {
				weight *= 4
			}
			s.align(segment.from.variable, segment.fromOffset, segment.to.variable, segment.toOffset, weight)
		}
	}
	values := s.solve()
	shift := margin - values[whole[0]]
	if p.hasPhases() {
		shift += phaseHeading
	}
	for _, c := range p.columns {
		for _, at := range c.slots {
			at.y = values[at.variable] + shift
		}
	}
	for g, frame := range frames {
		g.top, g.bottom = values[frame[0]]+shift, values[frame[1]]+shift
	}
	p.height = p.groups[0].bottom + margin
}

func (p *Picture) hasPhases() bool { return len(p.graph.Phases) > 1 }

func (p *Picture) placeColumns() {
	for _, b := range p.Boxes {
		c := p.columns[b.column]
		c.width = max(c.width, b.measureWidth())
	}
	for _, g := range p.groups[1:] {
		first, last := p.columns[g.first], p.columns[g.last]
		first.leftMargin, last.rightMargin = max(first.leftMargin, g.padding()), max(last.rightMargin, g.padding())
		first.width = max(first.width, textWidth(g.title(), nameSize)/(g.last-g.first+1))
	}
	for number, start := range p.phaseStarts[:len(p.graph.Phases)] {
		if c := p.columns[start]; p.hasPhases() && p.phaseStarts[number+1] == start+1 {
			c.width = max(c.width, textWidth(p.phaseTitle(number), kindSize+1))
		}
	}
	x := margin
	for _, c := range p.columns {
		c.x = x + c.leftMargin
		// Steep flows get more room, so that they can be told apart.
		steepest := 0
		for _, s := range c.leaving() {
			rise := s.to.y + s.toOffset - s.from.y - s.fromOffset
			steepest = max(steepest, rise, -rise)
		}
		x, p.width = c.right()+columnGap+min(columnGap, steepest/8), c.right()+margin
	}
}

func (c *column) left() int  { return c.x - c.leftMargin }
func (c *column) right() int { return c.x + c.width + c.rightMargin }

func (g *group) padding() int { return g.nesting * framePadding }

func (g *group) title() string {
	_, own := splitName(g.name)
	return shortened(own, 40)
}

type rectangle struct{ x, y, width, height int }

func (p *Picture) outline(b *Box) rectangle {
	c := p.columns[b.column]
	return rectangle{c.x, b.y, c.width, b.height}
}

func (p *Picture) frame(g *group) rectangle {
	left, last := p.columns[g.first].x-g.padding(), p.columns[g.last]
	return rectangle{left, g.top, last.x + last.width + g.padding() - left, g.bottom - g.top}
}

// notes are the lines below the picture.
func (p *Picture) notes() (notes []string) {
	var names []string
	for _, o := range p.graph.Omitted {
		names = append(names, o.Name)
	}
	for line := range slices.Chunk(names, 6) {
		notes = append(notes, "switched off: "+strings.Join(line, ", "))
	}
	return notes
}
