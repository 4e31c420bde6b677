package table

import (
	"regexp"
	"slices"
	"strings"
)

// findComputedNumbers gives a class to those of a query's columns that have none, but whose expressions can only be numbers.
// SQLite declares no type for what it computes, and as strings such columns would sort 10 before 9.
func findComputedNumbers(sql string, columns []column) {
	if !slices.ContainsFunc(columns, func(c column) bool { return c.class == unknownClass }) {
		return
	}
	mark := func(item []term, at int) {
		if at >= 0 && at < len(columns) && columns[at].class == unknownClass && isNumeric(item) {
			columns[at].class = decimalClass
		}
	}
	// A star stands for any number of columns, so the items after one are counted from the end.
	items := selectList(sql)
	isStar := func(item []term) bool { return len(item) > 0 && item[len(item)-1].text == "*" }
	for i, item := range items {
		switch {
		case isStar(item):
		case !slices.ContainsFunc(items[:i], isStar):
			mark(item, i)
		case !slices.ContainsFunc(items[i:], isStar):
			mark(item, len(columns)-len(items)+i)
		}
	}
}

// term is a token in upper case, or "(" and the terms up to its partner.
type term struct {
	text   string
	inside []term
}

const sqlToken = `(?s)--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|\x60[^\x60]*\x60|\[[^\]]*\]|[\w\x{80}-\x{10FFFF}]+|->|\|\||\S`

func termsOf(sql string) []term {
	open := [][]term{nil}
	for _, token := range regexp.MustCompile(sqlToken).FindAllString(strings.ToUpper(sql), -1) {
		switch last := len(open) - 1; {
		case strings.HasPrefix(token, "--"), strings.HasPrefix(token, "/*"):
		case token == "(":
			open = append(open, nil)
		case token == ")" && last > 0:
			open[last-1], open = append(open[last-1], term{"(", open[last]}), open[:last]
		default:
			open[last] = append(open[last], term{text: token})
		}
	}
	return open[0]
}

func oneOf(words string) func(term) bool {
	list := strings.Fields(words)
	return func(t term) bool { return slices.Contains(list, t.text) }
}

// selectList returns the items of a query's outer SELECT. It has none if there are several, whose types may differ.
func selectList(sql string) [][]term {
	terms := termsOf(sql)
	start := slices.IndexFunc(terms, oneOf("SELECT"))
	if terms = terms[start+1:]; start < 0 || slices.ContainsFunc(terms, oneOf("SELECT VALUES")) {
		return nil
	}
	if len(terms) > 0 && oneOf("DISTINCT ALL")(terms[0]) {
		terms = terms[1:]
	}
	if end := slices.IndexFunc(terms, oneOf("FROM WHERE GROUP ORDER LIMIT")); end >= 0 {
		terms = terms[:end]
	}
	return commaSeparated(terms)
}

func commaSeparated(terms []term) [][]term {
	items := [][]term{nil}
	for _, t := range terms {
		if last := len(items) - 1; t.text == "," {
			items = append(items, nil)
		} else {
			items[last] = append(items[last], t)
		}
	}
	return items
}

// isNumeric reports whether an expression, which may have a name after it, is sure to be a number or NULL.
func isNumeric(item []term) bool {
	switch {
	case len(item) == 0, slices.ContainsFunc(item, oneOf("|| -> CASE")):
		return false
	case slices.ContainsFunc(item, oneOf("+ - * / %")) && item[0].text != "+", '0' <= item[0].text[0] && item[0].text[0] <= '9':
		return true
	case item[0].text == "(":
		return !slices.ContainsFunc(item[0].inside, oneOf("SELECT WITH VALUES")) && isNumeric(item[0].inside)
	case len(item) == 1 || item[1].text != "(":
		return false
	}
	switch arguments := item[1].inside; item[0].text {
	case "CAST":
		return slices.ContainsFunc(arguments[slices.IndexFunc(arguments, oneOf("AS"))+1:], oneOf("INT INTEGER BIGINT REAL FLOAT DOUBLE NUMERIC DECIMAL"))
	case "COALESCE", "IFNULL", "MIN", "MAX":
		return !slices.ContainsFunc(commaSeparated(arguments), func(argument []term) bool { return !isNumeric(argument) })
	}
	return oneOf("COUNT SUM TOTAL AVG ROUND ABS LENGTH INSTR SIGN JULIANDAY UNIXEPOCH ROW_NUMBER RANK DENSE_RANK NTILE")(item[0])
}
