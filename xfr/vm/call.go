package vm

import (
	"time"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
)

// Kernel does one operation for the selected rows of a batch.
type Kernel func(*Call)

// Func is an operation that bytecode can call.
type Func struct {
	Name string
	// Lenient kernels see rows whose arguments are NULL or invalid. For the
	// others the machine makes the result NULL, or fails the row, beforehand.
	Lenient bool
	// Fallible operations reject rows, so they run even if their result is unused.
	Fallible bool
	// Volatile operations have an effect, or give different results for the same arguments.
	Volatile bool
	// Ordered operations must see the records of the flow in input order.
	Ordered bool
	// Spelling is set if the result depends on the bytes that an argument had in its file.
	Spelling bool
	// Projects is set if the kernel skips the fields of a record result that have no column.
	Projects bool
	// Shallow is set if the kernel does not look at the fields of a record argument.
	Shallow bool
	// Passes, if set, reports whether the only argument already is the result.
	Passes func(arg *batch.Column, sel []int32) bool
	// New returns a kernel for one worker, which may keep scratch space and caches.
	New func() Kernel
}

// Call is a kernel's view of the machine. A kernel's cost must follow
// len(Sel), not N: loops and groups call it with few rows at a time.
type Call struct {
	N    int
	Sel  []int32
	Args []*batch.Column
	// Out has been Reset to N rows. The kernel sets every selected row, makes
	// it NULL or fails it. Out is never one of Args.
	Out *batch.Column
	// Arena holds the strings and vectors that the kernel makes.
	Arena *batch.Arena
	// Host is the component that runs the transform.
	Host Host

	machine *Machine
}

// Failf rejects one row. The machine adds the place in the source and the field being computed.
func (c *Call) Failf(row int32, format string, args ...any) { c.machine.failf(row, format, args...) }

// FailAll fails each row that a failure names, with its message.
func (c *Call) FailAll(failures []batch.Failure) {
	for _, f := range failures {
		c.Failf(f.Row, "%s", f.Message)
	}
}

// Caught reports whether a failure would be caught, as by is_error, so that no one will read its message.
func (c *Call) Caught() bool { return c.machine.current.ending == OpCatch }

// Abort stops the job, whatever the reject threshold.
func (c *Call) Abort(err error) { c.machine.abort(err) }

// Counter returns the counter that all of a component's workers share under
// a key. Only an Ordered operation may use it.
func (c *Call) Counter(key any) *int64 { return c.machine.state.counter(key) }

// Canceler is a Host that can stop a long loop. Canceled returns an error once the job is to end.
type Canceler interface{ Canceled() error }

// Host is what a transform can ask of the component that runs it.
type Host interface {
	// Enter waits until every earlier record has been through the code that
	// depends on record order, and Leave says that this batch has too.
	Enter() error
	Leave()
	// Log writes an event to the component's log.
	Log(eventType, text string)
	// Component names the component, and Partitions counts its partitions.
	Component() string
	Partitions() int
	// Began is when the job first started.
	Began() time.Time
}

// Lookup is a keyed table that transforms search. A component implements it.
type Lookup interface {
	Record() *dml.Type
	// KeyTypes lists the types of the arguments that a search takes.
	KeyTypes() []*dml.Type
	// Use is called while compiling, for each field that will be read.
	Use(field int, use batch.Use)
	// NewFinder is called for each worker, once the table is loaded.
	NewFinder() Finder
}

// Finder searches a Lookup. A match is a number that is not negative; -1 is none.
type Finder interface {
	// Find sets matches[row] to the first match for each selected row. Each key
	// column is of the same kind as its key type, decimal and integer being one.
	Find(keys []*batch.Column, n int, sel []int32, matches []int64)
	// Next returns the match after one that Find or Next gave.
	Next(match int64) int64
	// Read overwrites out, a column of one field's type, with n rows: that field
	// of matches[row] for each selected row, or NULL where there is no match.
	Read(out *batch.Column, field, n int, sel []int32, matches []int64)
	// Err returns what has gone wrong, such as damage to a saved lookup. The results since then mean nothing.
	Err() error
}
