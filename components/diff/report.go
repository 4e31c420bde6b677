package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/render"
)

// Value is a field's value, in both the forms that reports use.
type Value struct{ text, json string }

func valueAt(c *batch.Column, row int32) Value {
	return Value{string(render.Text(nil, c, row)), string(render.JSON(nil, c, row))}
}

func (v Value) String() string { return v.text }

// MarshalJSON keeps numbers exact.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(v.json), nil }

// Named is a field with its value.
type Named struct {
	Name  string
	Value Value
}

// Record is some fields, in order.
type Record []Named

func (r Record) String() string {
	words := make([]string, len(r))
	for i, f := range r {
		words[i] = f.Name + " " + f.Value.text
	}
	return strings.Join(words, ", ")
}

// MarshalJSON writes an object.
func (r Record) MarshalJSON() ([]byte, error) {
	members := make([]string, len(r))
	for i, f := range r {
		name, _ := json.Marshal(f.Name) // a string cannot fail
		members[i] = string(name) + ":" + f.Value.json
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// Kind says how a record differs.
type Kind string

// The kinds.
const (
	Changed Kind = "changed"
	OnlyInA Kind = "only_in_a"
	OnlyInB Kind = "only_in_b"
)

// Change is a field that differs.
type Change struct {
	Field string `json:"field"`
	A     Value  `json:"a"`
	B     Value  `json:"b"`
}

// Difference is one listed record.
type Difference struct {
	Kind   Kind     `json:"kind"`
	Key    Record   `json:"key"`
	Fields []Change `json:"fields,omitempty"`
	Record Record   `json:"record,omitempty"`

	encodedKey, text string
}

func (d Difference) describe() string {
	if d.Kind != Changed {
		return fmt.Sprintf("%s {%s}  %s\n", map[Kind]string{OnlyInA: "-", OnlyInB: "+"}[d.Kind], d.Key, d.Record)
	}
	text := fmt.Sprintf("~ {%s}\n", d.Key)
	for _, c := range d.Fields {
		text += fmt.Sprintf("    %s: %s -> %s\n", c.Field, c.A, c.B)
	}
	return text
}

// listing keeps the differences with the lowest keys, which are the same in whatever order they are found.
type listing struct {
	limit int
	items []Difference
	// Once the list has been cut, no key above highest can get into it.
	cut     bool
	highest string
}

func (l *listing) wants(encodedKey string) bool { return !l.cut || encodedKey <= l.highest }

func (l *listing) add(encodedKey string, d Difference) {
	d.encodedKey, d.text = strings.Clone(encodedKey), d.describe()
	if l.items = append(l.items, d); len(l.items)/2 > l.limit {
		l.trim()
		l.cut, l.highest = true, l.items[l.limit-1].encodedKey
	}
}

func (l *listing) trim() {
	slices.SortFunc(l.items, func(a, b Difference) int {
		return cmp.Or(strings.Compare(a.encodedKey, b.encodedKey), strings.Compare(a.text, b.text))
	})
	l.items = l.items[:min(len(l.items), l.limit)]
}

// Counts accounts for every record. Tolerated ones are among the Same.
type Counts struct {
	Same, Tolerated, Changed int64
	Only, NullKeys           [2]int64
}

// Side describes one of the files.
type Side struct {
	URL      string `json:"url"`
	Records  int64  `json:"records"`
	Only     int64  `json:"only"`
	NullKeys int64  `json:"null_keys"`
	// OwnFields are those that the other side lacks.
	OwnFields []string `json:"own_fields"`
}

// FieldCount counts the matched records in which a field is not the same.
type FieldCount struct {
	Field     string `json:"field"`
	Different int64  `json:"different"`
	Tolerated int64  `json:"within_tolerance"`
}

// Report is the result of a comparison.
type Report struct {
	Equal        bool         `json:"equal"`
	A            Side         `json:"a"`
	B            Side         `json:"b"`
	Same         int64        `json:"same"`
	Tolerated    int64        `json:"within_tolerance"`
	Changed      int64        `json:"changed"`
	RepeatedKeys *bool        `json:"repeated_keys"` // nil if it is not known
	Fields       []FieldCount `json:"fields"`
	Differences  []Difference `json:"differences"`
	NotListed    int64        `json:"not_listed"`
}

// Report adds up what the workers found. The run must have ended.
func (c *Comparison) Report(urlA, urlB string) *Report {
	r := &Report{A: Side{URL: urlA}, B: Side{URL: urlB}, Fields: make([]FieldCount, len(c.fields))}
	sides, all := [2]*Side{&r.A, &r.B}, listing{limit: c.Limit, items: []Difference{}}
	for _, step := range c.workers {
		for _, k := range step.All() {
			r.Same, r.Tolerated, r.Changed = r.Same+k.counts.Same, r.Tolerated+k.counts.Tolerated, r.Changed+k.counts.Changed
			for i, s := range sides {
				s.Only, s.NullKeys = s.Only+k.counts.Only[i], s.NullKeys+k.counts.NullKeys[i]
			}
			for i, counts := range k.byField {
				r.Fields[i] = FieldCount{c.fields[i].name, r.Fields[i].Different + counts[different], r.Fields[i].Tolerated + counts[tolerated]}
			}
			all.items = append(all.items, k.listed.items...)
		}
	}
	for i, s := range sides {
		s.Records, s.OwnFields = r.Same+r.Changed+s.Only, append([]string{}, c.only[i]...)
	}
	all.trim()
	differing := r.Changed + r.A.Only + r.B.Only
	r.Fields = slices.DeleteFunc(r.Fields, func(f FieldCount) bool { return f.Different+f.Tolerated == 0 })
	r.Differences, r.NotListed = all.items, differing-int64(len(all.items))
	r.Equal = differing == 0 && len(c.only[0])+len(c.only[1]) == 0
	return r
}

// WriteText prints the report for people.
func (r *Report) WriteText(out io.Writer) error {
	var text strings.Builder
	for _, d := range r.Differences {
		text.WriteString(d.text)
	}
	if len(r.Differences) > 0 {
		if r.NotListed > 0 {
			fmt.Fprintf(&text, "... and %d more; --limit lists more\n", r.NotListed)
		}
		text.WriteString("\n")
	}
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "records in A\t%d\t%s\nrecords in B\t%d\t%s\nsame\t%d", r.A.Records, r.A.URL, r.B.Records, r.B.URL, r.Same)
	if r.Tolerated > 0 {
		fmt.Fprintf(w, "\t%d of them within tolerance", r.Tolerated)
	}
	fmt.Fprintf(w, "\nchanged\t%d\nonly in A\t%d\nonly in B\t%d\n", r.Changed, r.A.Only, r.B.Only)
	if len(r.Fields) > 0 {
		fmt.Fprint(w, "\nfield\tdifferent\twithin tolerance\n")
	}
	for _, f := range r.Fields {
		fmt.Fprintf(w, "%s\t%d\t%d\n", f.Field, f.Different, f.Tolerated)
	}
	fmt.Fprintln(w)
	for i, s := range []Side{r.A, r.B} {
		if len(s.OwnFields) > 0 {
			fmt.Fprintf(w, "Fields only in %c: %s. Name them in --ignore if that is expected.\n", 'A'+i, strings.Join(s.OwnFields, ", "))
		}
	}
	if r.A.NullKeys+r.B.NullKeys > 0 {
		fmt.Fprintf(w, "Keys with a NULL: %d in A and %d in B. A NULL matches a NULL.\n", r.A.NullKeys, r.B.NullKeys)
	}
	if r.RepeatedKeys != nil && *r.RepeatedKeys {
		fmt.Fprintln(w, "Keys repeat. Within a key, identical records were matched first, and the rest in file order.")
	}
	fmt.Fprintln(w, map[bool]string{true: "The files are the same.", false: "The files differ."}[r.Equal])
	w.Flush() // a Builder cannot fail
	_, err := io.WriteString(out, text.String())
	return err
}
