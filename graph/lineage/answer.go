package lineage

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/dml/syntax"
	"github.com/weir/weir/xfr/compile"
)

// Rule is a rule, statement or setting as it is written, so with no parameter's value in it.
type Rule struct {
	Place string `json:"place"`
	Text  string `json:"text"`
}

// Field names a field.
type Field struct {
	Graph string `json:"graph"`
	Name  string `json:"name"`
	// Data lists the files or tables that it is read from or written to.
	Data []string `json:"data,omitempty"`
}

// Hop is a field on the way, with those that come next.
type Hop struct {
	Field
	Rules []Rule   `json:"rules,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// Repeated is set if the field has been shown already.
	Repeated bool  `json:"repeated,omitempty"`
	Next     []Hop `json:"next,omitempty"`
}

// Choice is a place where fields decide something, without giving their values.
type Choice struct {
	Graph     string  `json:"graph"`
	Component string  `json:"component"`
	Rules     []Rule  `json:"rules,omitempty"`
	Note      string  `json:"note,omitempty"`
	Fields    []Field `json:"fields"`
}

// Answer is the lineage of one field, or its impact.
type Answer struct {
	Forward bool `json:"forward"`
	Path    Hop  `json:"path"`
	// Ends lists the sources of the value or, going forward, the outputs that it reaches.
	Ends           []Field  `json:"ends"`
	ChoosesRules   []Choice `json:"chooses_rules"`
	ChoosesRecords []Choice `json:"chooses_records"`
}

// direction is true for going forward.
type direction bool

func (d direction) links(f *field) []*link {
	if d {
		return f.to
	}
	return f.from
}

func (d direction) far(l *link) *field {
	if d {
		return l.to
	}
	return l.from
}

func (d direction) isEnd(f *field) bool { return bool(d) && f.isOutput() || !bool(d) && f.isSource() }

// reach lists the fields that the given ones lead to, themselves first, by links of at most some influence.
func (d direction) reach(most Influence, from ...*field) []*field {
	seen, all := map[*field]bool{}, slices.Clone(from)
	for _, f := range from {
		seen[f] = true
	}
	for i := 0; i < len(all); i++ {
		for _, l := range d.links(all[i]) {
			if far := d.far(l); l.influence <= most && !seen[far] {
				seen[far], all = true, append(all, far)
			}
		}
	}
	return all
}

func (d direction) ends(list []Field, fields []*field) []Field {
	for _, f := range fields {
		if !d.isEnd(f) {
			continue
		}
		if end := f.public(); !slices.ContainsFunc(list, func(e Field) bool { return e.Graph == end.Graph && e.Name == end.Name }) {
			list = append(list, end)
		}
	}
	return list
}

func (f *field) public() Field {
	public, data := Field{Graph: f.port.graph.Path, Name: f.String()}, f.port.reads
	if f.isOutput() {
		data = f.port.writes
	}
	for _, d := range data {
		if d.namespace != weirNamespace {
			public.Data = append(public.Data, d.String())
		}
	}
	return public
}

// Trace answers for each field that COMPONENT[.PORT][.FIELD] names, or with "" for each field of the graph's outputs.
func (g *Graph) Trace(name string, forward bool) ([]Answer, error) {
	fields, err := g.find(name)
	answers, d := []Answer{}, direction(forward)
	for _, f := range fields {
		a := Answer{Forward: forward, Path: d.hop(f, nil, map[*field]bool{}), Ends: d.ends([]Field{}, d.reach(Value, f))}
		a.ChoosesRules, a.ChoosesRecords = d.choices(f)
		answers = append(answers, a)
	}
	return answers, err
}

func (d direction) hop(f *field, by *link, shown map[*field]bool) Hop {
	h := Hop{Field: f.public(), Repeated: shown[f]}
	if shown[f] = true; d && by != nil {
		h.Rules, h.Notes = rulesOf(by.steps), addNote(nil, by.note)
	}
	if h.Repeated {
		return h
	}
	if !d {
		h.Rules = rulesOf(f.steps)
		for _, l := range f.from {
			if l.influence == Value {
				h.Notes = addNote(h.Notes, l.note)
			}
		}
	}
	d.addNext(&h, f, shown, map[*field]bool{})
	return h
}

// addNext adds the hops after a field, passing over those that only move it.
func (d direction) addNext(h *Hop, f *field, shown, passed map[*field]bool) {
	for _, l := range d.links(f) {
		far := d.far(l)
		if l.influence != Value || passed[far] {
			continue
		}
		passed[far] = true
		changes := func(l *link) bool { return l.influence == Value && !l.copies }
		isStored := far.isOutput() || len(far.port.reads) > 0
		if isStored || len(far.steps) > 0 || slices.ContainsFunc(far.from, changes) || len(far.from) == 0 {
			h.Next = append(h.Next, d.hop(far, l, shown))
		} else {
			d.addNext(h, far, shown, passed)
		}
	}
}

func addNote(notes []string, note string) []string {
	if note == "" || slices.Contains(notes, note) {
		return notes
	}
	return append(notes, note)
}

// choices lists the places on the way where a field decides a rule or the records, each with the ends that it leads to.
func (d direction) choices(start *field) (rules, records []Choice) {
	from := []*field{start}
	if !d {
		from = append(from, start.port.records)
	}
	lists := map[Influence][]Choice{ChoosesRule: {}, ChoosesRecords: {}}
	for _, f := range d.reach(ChoosesRecords, from...) {
		for _, l := range d.links(f) {
			if l.influence == Value {
				continue
			}
			// A search of a lookup, or a choice of records, ends at no field by values alone.
			most, far := Value, d.far(l)
			if far == far.port.records && !bool(d) {
				most = ChoosesRecords
			}
			c := Choice{Graph: l.to.port.graph.Path, Component: l.to.port.Name, Rules: rulesOf(l.steps), Note: l.note}
			list := lists[l.influence]
			at := slices.IndexFunc(list, func(o Choice) bool {
				return o.Graph == c.Graph && o.Component == c.Component && o.Note == c.Note && slices.Equal(o.Rules, c.Rules)
			})
			if at < 0 {
				at, list = len(list), append(list, c)
			}
			list[at].Fields = d.ends(list[at].Fields, d.reach(most, far))
			lists[l.influence] = list
		}
	}
	isIdle := func(c Choice) bool { return c.Fields == nil }
	return slices.DeleteFunc(lists[ChoosesRule], isIdle), slices.DeleteFunc(lists[ChoosesRecords], isIdle)
}

func rulesOf(steps []compile.Step) (rules []Rule) {
	for _, s := range steps {
		pos := s.Pos.Written()
		if pos.Source == nil {
			continue
		}
		line, _, _ := pos.Line()
		rule := Rule{Nearby(pos.Source.Name) + ":" + strconv.Itoa(line), statementAt(pos.Source.Text, pos.Offset, s.Heading)}
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// statementAt returns on one line, without comments, the statement at an offset.
func statementAt(source string, offset int, heading bool) string {
	var out strings.Builder
	// A let's place is that of its name.
	if start := strings.LastIndexAny(source[:offset], ";\n`") + 1; strings.Contains(" "+source[start:offset], " let ") {
		offset = start + strings.LastIndex(source[start:offset], "let ")
	}
	depth := 0
	for text := source[offset:]; text != ""; {
		size := cmp.Or(max(0, syntax.StringLength(text)), syntax.NameLength(text), 1)
		token := text[:size]
		if comment := syntax.CommentLength(text); comment > 0 {
			size, token = comment, " "
		}
		switch text = text[size:]; token {
		case "(", "[", "{", "begin":
			depth++
		case ")", "]", "}", "end":
			depth--
		case " ", "\t", "\r", "\n":
			if token = " "; strings.HasSuffix(out.String(), " ") {
				continue
			}
		}
		if token == "`" || depth < 0 {
			break
		}
		if out.WriteString(token); depth == 0 && (token == ";" || heading && token == ")") {
			break
		}
	}
	return strings.TrimSpace(out.String())
}
