package diag

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xrash/smetrics"
)

// Suggest returns a hint for a name that is not among the known ones: the
// nearest if one is near, else all of them if they are few, else "".
func Suggest(name string, known []string) string {
	const longestName, fewNames = 200, 12
	best, bestDistance := "", max(2, len(name)/3)+1
	for _, candidate := range known {
		if len(name) > longestName || len(candidate) > longestName {
			continue
		}
		distance := smetrics.WagnerFischer(strings.ToLower(name), strings.ToLower(candidate), 1, 1, 1)
		if distance < bestDistance && distance < len(candidate) {
			best, bestDistance = candidate, distance
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %s?", best)
	case len(known) > 0 && len(known) <= fewNames:
		var distinct []string
		for _, candidate := range known {
			if !slices.Contains(distinct, candidate) {
				distinct = append(distinct, candidate)
			}
		}
		return "choose from: " + strings.Join(distinct, ", ")
	}
	return ""
}
