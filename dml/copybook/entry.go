package copybook

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
)

// entry is one data item, with the items under it.
type entry struct {
	pos       diag.Pos
	level     int
	name      string // "" for FILLER
	redefines string
	picture   word
	storage
	ownSign       bool // its SIGN clause is not just its group's
	blankWhenZero bool
	occurs        int
	dependsOn     []string // a name, then the groups that qualify it
	value         word
	repeatsValue  bool     // VALUE ALL
	conditions    []string // its level-88 entries, as written
	members       []*entry
}

// storage holds the clauses that a group hands down to its members.
type storage struct {
	usage                     string
	signLeading, signSeparate bool
	synchronized              bool
}

// usageOf returns the one name of a USAGE that has several, or "" for any other word.
func usageOf(w word) string {
	switch usage := strings.Replace(strings.ToUpper(w.text), "COMPUTATIONAL", "COMP", 1); usage {
	case "BINARY", "COMP", "COMP-0", "COMP-4":
		return "COMP"
	case "PACKED-DECIMAL":
		return "COMP-3"
	case "POINTER":
		return "INDEX"
	case "DISPLAY", "NATIONAL", "INDEX", "COMP-1", "COMP-2", "COMP-3", "COMP-5", "COMP-6", "COMP-X":
		return usage
	}
	return ""
}

func startsClause(w word) bool {
	return usageOf(w) != "" || w.is(".", "PIC", "PICTURE", "USAGE", "REDEFINES", "OCCURS", "VALUE", "VALUES", "SIGN", "LEADING", "TRAILING",
		"SYNC", "SYNCHRONIZED", "SYNCHRONISED", "JUST", "JUSTIFIED", "BLANK", "INDEXED", "ASCENDING", "DESCENDING", "DEPENDING", "GLOBAL", "EXTERNAL", "IS")
}

type parser struct {
	words  []word
	end    diag.Pos
	faults diag.List
}

// peek returns the next word. The last entry may lack its full stop.
func (p *parser) peek() word {
	if len(p.words) == 0 {
		return word{".", p.end}
	}
	return p.words[0]
}

// next takes a word, but never the full stop.
func (p *parser) next() word {
	w := p.peek()
	if w.text != "." {
		p.words = p.words[1:]
	}
	return w
}

func (p *parser) accept(keywords ...string) bool {
	found := p.peek().is(keywords...)
	if found {
		p.next()
	}
	return found
}

// rest takes the remaining words of an entry, and its full stop.
func (p *parser) rest() (texts []string) {
	for p.peek().text != "." {
		texts = append(texts, p.next().text)
	}
	p.words = p.words[min(1, len(p.words)):]
	return texts
}

// parse returns the outermost entries of a copybook.
func parse(src *diag.Source) ([]*entry, error) {
	const mostFaults = 10
	p := &parser{words: scan(src)}
	if len(p.words) > 0 {
		p.end = p.words[len(p.words)-1].pos
	}
	root := &entry{}
	open := []*entry{root}
	for count := 0; len(p.words) > 0 && len(p.faults) < mostFaults; {
		first := p.next()
		level, _ := strconv.Atoi(first.text)
		switch last := open[len(open)-1]; {
		case level == 88:
			last.conditions = append(last.conditions, strings.Join(p.rest(), " "))
			continue
		case level == 66, level == 78, first.text == ".": // these take no bytes
		case level >= 1 && level <= 49, level == 77:
			if count++; count > dml.MaxFields {
				return nil, diag.Errorf(first.pos, "this copybook has more than %d items, which is the limit", dml.MaxFields)
			}
			if level == 77 {
				level = 1
			}
			open = slices.DeleteFunc(open, func(e *entry) bool { return e.level >= level })
			parent := open[len(open)-1]
			e := p.entry(&entry{pos: first.pos, level: level, storage: parent.storage})
			parent.members, open = append(parent.members, e), append(open, e)
		case first.is("COPY"):
			p.faults.Addf(first.pos, "COPY is not supported").Hint = "put the text of the other copybook in its place"
		default:
			p.faults.Addf(first.pos, "expected a level number, but found %.40q", first.text)
		}
		p.rest()
	}
	return root.members, p.faults.Err()
}

func (p *parser) entry(e *entry) *entry {
	if !startsClause(p.peek()) && !p.accept("FILLER") {
		e.pos, e.name = p.peek().pos, p.next().text
	}
	for faults := len(p.faults); p.peek().text != "." && len(p.faults) == faults; {
		p.clause(e)
	}
	return e
}

func (p *parser) clause(e *entry) {
	switch w := p.next(); {
	case w.is("PIC", "PICTURE"):
		p.accept("IS")
		e.picture = p.operand("a picture")
	case w.is("USAGE"):
		p.accept("IS")
		if usage := p.peek(); usageOf(usage) == "" {
			p.faults.Addf(usage.pos, "USAGE %s is not supported", usage.text)
		}
	case usageOf(w) != "":
		e.usage = usageOf(w)
	case w.is("REDEFINES"):
		e.redefines = p.operand("a name").text
	case w.is("OCCURS"):
		if e.occurs = p.count(); p.accept("TO") {
			e.occurs = p.count()
		}
		if p.accept("TIMES"); e.occurs == 0 && len(p.faults) == 0 {
			p.faults.Addf(w.pos, "a table has room for at least one element")
		}
	case w.is("DEPENDING"):
		p.accept("ON")
		for more := true; more; more = p.accept("OF", "IN") {
			e.dependsOn = append(e.dependsOn, p.operand("a name").text)
		}
	case w.is("ASCENDING", "DESCENDING", "INDEXED"):
		for !startsClause(p.peek()) && !isDigits(p.peek().text) || p.peek().is("IS") {
			p.next()
		}
	case w.is("VALUE", "VALUES"):
		p.accept("IS", "ARE")
		e.repeatsValue = p.accept("ALL")
		for e.value = p.operand("a value"); isLiteral(p.peek().text) || p.peek().text == "&"; e.value.text = "" {
			p.next()
		}
	case w.is("LEADING", "TRAILING"):
		e.ownSign, e.signLeading, e.signSeparate = true, w.is("LEADING"), false
	case w.is("SEPARATE"):
		e.ownSign, e.signSeparate = true, true
		p.accept("CHARACTER")
	case w.is("SYNC", "SYNCHRONIZED", "SYNCHRONISED"):
		e.synchronized = true
		p.accept("LEFT", "RIGHT")
	case w.is("BLANK"):
		p.accept("WHEN")
		e.blankWhenZero = p.accept("ZERO", "ZEROS", "ZEROES")
	case w.is("JUST", "JUSTIFIED"):
		p.accept("RIGHT")
	case w.is("SIGN", "IS", "GLOBAL", "EXTERNAL"):
	case isDigits(w.text):
		p.faults.Addf(e.pos, "this entry has no full stop before %s", w.text)
	default:
		p.faults.Addf(w.pos, "the clause %.40s is not supported", w.text)
	}
}

func (p *parser) operand(what string) word {
	w := p.next()
	if w.text == "." {
		p.faults.Addf(w.pos, "expected %s before the end of the entry", what)
	}
	return w
}

func (p *parser) count() int {
	w := p.next()
	n, err := strconv.Atoi(w.text)
	if err != nil || n < 0 || n > dml.MaxVectorLength {
		p.faults.Addf(w.pos, "expected a number of elements, up to %d, but found %.40q", dml.MaxVectorLength, w.text)
		return 1
	}
	return n
}
