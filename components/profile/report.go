package profile

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/scalar"
)

// Report describes some files. Values are given as text, so that numbers stay exact.
type Report struct {
	URLs    []string `json:"urls"`
	Records int64    `json:"records"`
	// Misfits counts the records that could not be cut into fields. They are in no other figure.
	Misfits int64      `json:"misfits"`
	Keys    [][]string `json:"candidate_keys"`
	// PairsNotTried counts the pairs of fields that might also be keys.
	PairsNotTried int     `json:"pairs_not_tried"`
	Fields        []Field `json:"fields"`
}

// Field describes a scalar, or the lengths of a vector.
type Field struct {
	Name     string  `json:"name"`
	Type     string  `json:"type"`
	Valid    int64   `json:"valid"`
	Nulls    int64   `json:"nulls"`
	Invalid  int64   `json:"invalid"`
	Blank    int64   `json:"blank"`
	Distinct int64   `json:"distinct"`
	Min      *string `json:"min"`
	Max      *string `json:"max"`

	Commonest     []Count `json:"commonest"`
	Patterns      []Count `json:"patterns,omitempty"`
	InvalidValues []Count `json:"invalid_values,omitempty"`
	// HistogramOf is "value" or "length".
	HistogramOf string `json:"histogram_of"`
	Histogram   []Bar  `json:"histogram"`

	quoted bool
}

// Count is a value and how often it occurs.
type Count struct {
	Value string `json:"value"`
	Count int64  `json:"count"`
}

// Bar counts the values from one up to that of the next bar.
type Bar struct {
	From  string `json:"from"`
	Count int64  `json:"count"`
}

// Report adds up what the workers found. The run must have ended.
func (p *Profile) Report() *Report {
	r, workers := &Report{Keys: [][]string{}}, p.workers.All()
	for _, k := range workers {
		r.Records += k.records
	}
	for i, f := range p.all {
		var s summary
		var nulls int64
		for _, k := range workers {
			s.add(f.typ, &k.fields[i].summary, p.top)
			nulls += k.fields[i].nulls
		}
		r.Fields = append(r.Fields, f.describe(&s, nulls))
		if r.Records > 1 && r.isComplete(f) && r.Fields[i].Distinct == r.Records {
			r.Keys = append(r.Keys, []string{f.name})
		}
	}
	return r
}

// isComplete reports whether every record has exactly one valid value of a field.
func (r *Report) isComplete(f *field) bool {
	return !f.inVector && f.typ.Kind != dml.Vector && r.Fields[f.number].Valid == r.Records
}

func (f *field) describe(s *summary, nulls int64) Field {
	values := s.tallies[valueTally]
	d := Field{
		Name: f.name, Type: f.typ.String(), Valid: values.count, Nulls: nulls, Invalid: s.tallies[invalidTally].count, Blank: s.blank,
		Distinct: values.distinct, Commonest: []Count{}, HistogramOf: "value", Histogram: []Bar{}, quoted: f.typ.Kind == dml.String,
	}
	if f.typ.Kind == dml.Vector {
		d.Type = "vector, by length"
	}
	if f.typ.Kind == dml.Vector || isText(f.typ) {
		d.HistogramOf = "length"
	}
	if s.least != nil {
		d.Min, d.Max = new(show(f.typ, s.least.value)), new(show(f.typ, s.most.value))
	}
	for _, c := range values.top {
		d.Commonest = append(d.Commonest, Count{show(f.typ, c.value), c.count})
	}
	for _, c := range s.tallies[patternTally].top {
		d.Patterns = append(d.Patterns, Count{c.value, c.count})
	}
	for _, c := range s.tallies[invalidTally].top {
		d.InvalidValues = append(d.InvalidValues, Count{f.showInvalid(c.value), c.count})
	}
	for i, edge := range f.bins.edges {
		from := string(scalar.AppendReal(nil, edge, 64))
		if f.typ.Kind == dml.Date || f.typ.Kind == dml.Datetime {
			// The first edge may lie before the year 1.
			from = show(f.typ, string(appendUnits(nil, int64(max(edge, s.least.number)), 0)))
		}
		d.Histogram = append(d.Histogram, Bar{from, s.histogram[i]})
	}
	return d
}

// showInvalid gives stored bytes as text if that is what they are, and else in hexadecimal.
func (f *field) showInvalid(bytes string) string {
	if f.typ.Storage == dml.Text && f.typ.Charset == dml.AnyString.Charset && utf8.ValidString(bytes) {
		return bytes
	}
	return fmt.Sprintf("<% X>", bytes)
}

// brief shortens a value to fit a table, and quotes it if it is text.
func brief(value string, quoted bool) string {
	const longest = 40
	if runes := []rune(value); len(runes) > longest {
		value = string(runes[:longest]) + "…"
	}
	if quoted {
		return strconv.Quote(value)
	}
	return value
}

// Brief shows one of the field's values, or a dash for none.
func (f Field) Brief(value *string) string {
	if value == nil {
		return "-"
	}
	return brief(*value, f.quoted)
}

// List is some counts under a title, ready to show.
type List struct {
	Title  string
	Counts []Count
}

// Lists returns the field's commonest values, patterns and invalid values, where it has any.
func (f Field) Lists() (lists []List) {
	add := func(title string, counts []Count, quoted bool) {
		list := List{Title: title}
		for _, c := range counts {
			list.Counts = append(list.Counts, Count{brief(c.Value, quoted), c.Count})
		}
		if len(counts) > 0 {
			lists = append(lists, list)
		}
	}
	if f.Distinct < f.Valid || f.Distinct <= int64(len(f.Commonest)) {
		add("commonest", f.Commonest, f.quoted)
	}
	add("patterns", f.Patterns, true)
	add("invalid", f.InvalidValues, true)
	return lists
}

// KeysText lists the candidate keys.
func (r *Report) KeysText() string {
	var keys []string
	for _, k := range r.Keys {
		keys = append(keys, "{"+strings.Join(k, "; ")+"}")
	}
	if keys == nil {
		keys = []string{"none found"}
	}
	if r.PairsNotTried > 0 {
		keys = append(keys, fmt.Sprintf("(%d pairs of fields were not tried)", r.PairsNotTried))
	}
	return strings.Join(keys, " ")
}

// WriteText prints the report for a terminal.
func (r *Report) WriteText(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Records: %d\n", r.Records)
	if r.Misfits > 0 {
		fmt.Fprintf(w, "Records that do not fit the format, and are in no other figure: %d\n", r.Misfits)
	}
	fmt.Fprintf(w, "Candidate keys: %s\n\nfield\tvalid\tNULL\tinvalid\tblank\tdistinct\tmin\tmax\n", r.KeysText())
	for _, f := range r.Fields {
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%d\t%d\t%s\t%s\n", f.Name, f.Valid, f.Nulls, f.Invalid, f.Blank, f.Distinct, f.Brief(f.Min), f.Brief(f.Max))
	}
	for _, f := range r.Fields {
		for i, list := range f.Lists() {
			if i == 0 {
				fmt.Fprintf(w, "\n%s: %s\n", f.Name, f.Type)
			}
			words := make([]string, len(list.Counts))
			for j, c := range list.Counts {
				words[j] = fmt.Sprintf("%s (%d)", c.Value, c.Count)
			}
			fmt.Fprintf(w, "  %s\t%s\n", list.Title, strings.Join(words, ", "))
		}
	}
	return w.Flush()
}
