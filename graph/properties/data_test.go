package properties

import (
	"cmp"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
)

// Every flow has one format, so that any component can follow any other.
const fields = `decimal("|") id = NULL("~"); string("|") s = NULL("~"); decimal("|") k = NULL("~"), v = NULL("~"); string("\n") note;`

const (
	id = iota
	s
	k
	v
	note
	null = "~"
)

var fieldNames = []string{"id", "s", "k", "v", "note"}

// row holds each field as it is spelt.
type row struct {
	cells     [5]string
	partition int
}

func (r row) String() string { return strings.Join(r.cells[:], "|") }

func (r row) with(field int, text string) row {
	r.cells[field] = text
	return r
}

func lines(rows []row) []string {
	texts := make([]string, len(rows))
	for i, r := range rows {
		texts[i] = r.String() + "\n"
	}
	return texts
}

func number(text string) *big.Rat {
	n, ok := new(big.Rat).SetString(text)
	if !ok {
		panic("not a number: " + text)
	}
	return n
}

// standard writes a computed number. The data has at most three places.
func standard(n *big.Rat) string {
	return strings.TrimSuffix(strings.TrimRight(n.FloatString(3), "0"), ".")
}

func restated(text string) string {
	if text == null {
		return null
	}
	return standard(number(text))
}

func firstDefined(a, b string) string {
	if a == null {
		return b
	}
	return a
}

// plus adds two numbers, and ignores a NULL.
func plus(a, b string) string {
	if a == null || b == null {
		return restated(firstDefined(a, b))
	}
	return standard(new(big.Rat).Add(number(a), number(b)))
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomRows(r *rand.Rand) []row {
	rows := make([]row, pick(r, 0, 1, r.IntN(12), r.IntN(60), r.IntN(60), r.IntN(200), r.IntN(700)))
	keys, giant := pick(r, 1, 3, 8, 40, 500), pick(r, 0, 0, 0.5, 0.95)
	stem, nulls := pick(r, "", "", "é", strings.Repeat("long ", 60)), pick(r, 0, 0.05, 0.3)
	wide := pick(r, 0, 0, 0.02, 0.6)
	draw := func() int {
		if r.Float64() < giant {
			return 0
		}
		return r.IntN(1 + r.IntN(keys))
	}
	for i := range rows {
		amount := fmt.Sprint(r.IntN(2000)-900) + pick(r, "", "", ".5", ".25", ".10", ".125")
		if r.Float64() < wide {
			amount = pick(r, "", "-") + pick(r, "99999999999999999", "900000000000000000", "123456789012345678901234567") + pick(r, "", ".001")
		}
		rows[i].cells = [5]string{
			fmt.Sprint(i), fmt.Sprint(stem, pick(r, "a", "a", "a", "A"), draw(), pick(r, "", "", " ", "  ")),
			fmt.Sprintf(pick(r, "%d", "%d", "%d", "%03d", "%d.0"), draw()), amount, pick(r, "x", "y ", "zed", ""),
		}
		for _, field := range []int{s, k, v} {
			if r.Float64() < nulls {
				rows[i].cells[field] = null
			}
		}
	}
	return rows
}

type keyPart struct {
	field                  int
	descending, ignoreCase bool
}

type key struct {
	parts        []keyPart
	perPartition bool
}

func randomKey(r *rand.Rand) key {
	var by key
	for _, field := range pick(r, []int{k}, []int{k}, []int{s}, []int{s}, []int{s, k}, []int{k, s}, []int{v}, []int{id}, []int{note, k}, nil) {
		by.parts = append(by.parts, keyPart{field, r.IntN(4) == 0, field == s && r.IntN(5) == 0})
	}
	return by
}

func (by key) String() string {
	var parts []string
	for _, p := range by.parts {
		parts = append(parts, fieldNames[p.field]+when(p.descending, " descending")+when(p.ignoreCase, " ignore_case"))
	}
	return "{" + strings.Join(parts, "; ") + "}"
}

func (by key) settings() string {
	return fmt.Sprintf("key: %v; %s", by, when(by.perPartition, "per_partition: true; "))
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (by key) has(field int) bool {
	return slices.ContainsFunc(by.parts, func(p keyPart) bool { return p.field == field })
}

func (by key) hasNull(r row) bool {
	return slices.ContainsFunc(by.parts, func(p keyPart) bool { return r.cells[p.field] == null })
}

func (by key) compare(a, b row) int {
	if by.perPartition && a.partition != b.partition {
		return a.partition - b.partition
	}
	for _, p := range by.parts {
		if order := p.compare(a.cells[p.field], b.cells[p.field]); order != 0 && p.descending {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}

func (p keyPart) compare(a, b string) int {
	switch {
	case a == b:
		return 0
	case a == null:
		return -1
	case b == null:
		return 1
	case p.field != s && p.field != note:
		return number(a).Cmp(number(b))
	case p.ignoreCase:
		a, b = strings.ToLower(a), strings.ToLower(b)
	}
	return cmp.Compare(strings.TrimRight(a, " "), strings.TrimRight(b, " "))
}

func (by key) sorted(rows []row) []row {
	return slices.SortedStableFunc(slices.Values(rows), by.compare)
}

// groups returns the groups in key order, each in the given order and then in input order.
func (by key) groups(rows []row, order key) [][]row {
	var groups [][]row
	for _, r := range by.sorted(order.sorted(rows)) {
		if len(groups) == 0 || by.compare(groups[len(groups)-1][0], r) != 0 {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], r)
	}
	return groups
}

// find returns the rows that share a key with r, from the result of groups.
func (by key) find(groups [][]row, r row) []row {
	if at, ok := slices.BinarySearchFunc(groups, r, func(g []row, r row) int { return by.compare(g[0], r) }); ok {
		return groups[at]
	}
	return nil
}
