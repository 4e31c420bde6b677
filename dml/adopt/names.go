package adopt

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/weir/weir/dml/syntax"
)

// FieldNames turns the names that a file gives its columns into names that DML
// allows, all different. Those that it allows already are kept.
func FieldNames(given []string) []string {
	names, taken := make([]string, len(given)), map[string]bool{}
	for i, name := range given {
		if name == allowed(name) && !taken[name] {
			names[i], taken[name] = name, true
		}
	}
	for i, name := range given {
		if names[i] != "" {
			continue
		}
		stem := allowed(name)
		name = stem
		for n := 2; taken[name]; n++ {
			name = stem + "_" + strconv.Itoa(n)
		}
		names[i], taken[name] = name, true
	}
	return names
}

func allowed(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, name)
	switch {
	case name == "" || unicode.IsDigit([]rune(name)[0]):
		return "_" + name
	case syntax.IsKeyword(name) || name == "newline":
		return name + "_"
	}
	return name
}
