package components

import "strings"

// SQL is a text of SQL cut at its parameters, whose values are to be bound and
// never pasted. Values[i] stands between Texts[i] and Texts[i+1].
type SQL struct{ Texts, Values []string }

// SQLCommentLength returns the length of the SQL comment that a text starts with, or 0.
func SQLCommentLength(text string) int {
	for _, marks := range [][2]string{{"--", "\n"}, {"/*", "*/"}} {
		if rest, found := strings.CutPrefix(text, marks[0]); found {
			_, after, _ := strings.Cut(rest, marks[1])
			return len(text) - len(after)
		}
	}
	return 0
}
