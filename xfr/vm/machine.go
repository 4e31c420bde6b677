package vm

import (
	"fmt"

	"github.com/weir/weir/dml/batch"
)

// Machine runs one program for one worker.
type Machine struct {
	failures []batch.Failure
	aborted  error
}

func (m *Machine) failf(row int32, format string, args ...any) {
	m.failures = append(m.failures, batch.Failure{Row: row, Message: fmt.Sprintf(format, args...)})
}

func (m *Machine) abort(err error) { m.aborted = err }
