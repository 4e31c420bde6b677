package adopt

import (
	"fmt"
	"sort"

	"github.com/weir/weir/dml/batch"
)

// NullRefused is the failure of a NULL in a field that has no way to be one.
const NullRefused = "the value is NULL, and the field cannot be; declare it with = NULL"

// VectorFailures turns the failures of elements into those of their vectors, which lie
// end to end, and adds the present vectors whose lengths the type does not allow.
func VectorFailures(c *batch.Column, present []int32, path string, failures []batch.Failure) []batch.Failure {
	for i, f := range failures {
		row := sort.Search(len(c.Vectors), func(row int) bool { return c.Vectors[row].Start+c.Vectors[row].Len > f.Row })
		failures[i].Row, failures[i].Message = int32(row), fmt.Sprintf("element %d: %s", f.Row-c.Vectors[row].Start, f.Message)
	}
	extent := c.Type.Extent
	for _, row := range present {
		switch n := int(c.Vectors[row].Len); {
		case extent.IsFixed() && n != extent.Fixed:
			failures = append(failures, batch.Failure{Row: row, Field: path, Message: fmt.Sprintf("the list has %d elements, and the vector has %d", n, extent.Fixed)})
		case extent.Max > 0 && n > extent.Max:
			failures = append(failures, batch.Failure{Row: row, Field: path, Message: fmt.Sprintf("the list has %d elements, and the vector has at most %d", n, extent.Max)})
		}
	}
	return failures
}
