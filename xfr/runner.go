package xfr

import (
	"errors"
	"sync"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr/vm"
)

// State holds the globals and the sequence that a component's functions and workers share.
type State struct {
	machine vm.State
	// startups holds, for each package's hook, a *startup.
	startups sync.Map
}

// startup is the one run of a package's on_startup.
type startup struct {
	sync.Once
	err error
}

// NewState returns the state for one run of a component.
func (p *Package) NewState() *State { return &State{} }

// Runner runs a function for one worker.
type Runner struct {
	function *Function
	state    *State
	host     vm.Host
	machine  *vm.Machine
	startup  *startup // or nil
	arena    batch.Arena
	held     bool

	partition bool
	args      []*batch.Column
	result    batch.Batch
	empty     *batch.Column // the result when no row is left
}

// NewRunner returns a runner. The state may be nil if no other runner shares it, and so may the host.
func (f *Function) NewRunner(state *State, host vm.Host) *Runner {
	if state == nil {
		state = &State{}
	}
	linked := f.link()
	r := &Runner{function: f, state: state, host: host, partition: len(linked.Needs) > 0 && linked.Needs[0].Partition}
	r.machine = vm.NewMachine(linked.Program, &state.machine, host, &r.arena)
	if f.startup != nil {
		once, _ := state.startups.LoadOrStore(f.startup, new(startup))
		r.startup = once.(*startup)
	}
	return r
}

// Hold, while set, keeps the strings and vectors of earlier runs alive.
func (r *Runner) Hold(on bool) { r.held = on }

// Run computes the result for the selected rows of arguments that have n rows
// each. It keeps their row numbers, selects the rows that did not fail, and is
// good until the next Run. Failures ascend by row. An error stops the job.
func (r *Runner) Run(n int, sel []int32, args ...*batch.Batch) (*batch.Batch, []batch.Failure, error) {
	if r.startup != nil {
		if r.startup.Do(r.start); r.startup.err != nil {
			return nil, nil, r.startup.err
		}
	}
	if !r.held {
		r.arena.Reset()
	}
	r.args = r.args[:0]
	for _, arg := range args {
		r.args = append(r.args, arg.Column)
	}
	if r.partition {
		r.args = append(r.args, args[0].Partition)
	}
	column, kept, failures, err := r.machine.Run(n, sel, r.args)
	if err != nil {
		return nil, nil, err
	}
	if len(kept) == 0 {
		if r.empty == nil {
			r.empty = batch.NewColumn(r.function.Result)
		}
		column = r.empty
		column.Reset(n)
	}
	r.result = batch.Batch{Column: column, N: n, Sel: kept, Runs: r.result.Runs[:0]}
	for _, span := range r.function.out.Runs {
		param, from := r.function.sourceOf(span)
		r.result.Runs = append(r.result.Runs, batch.Run{Span: span, Column: args[param].Run(from)})
	}
	return &r.result, failures, nil
}

// start runs the startup hook.
func (r *Runner) start() {
	var host vm.Host
	if r.host != nil {
		host = startupHost{r.host}
	}
	_, _, failures, err := vm.NewMachine(r.function.startup, &r.state.machine, host, new(batch.Arena)).Run(1, batch.All(1), nil)
	if r.startup.err = err; len(failures) > 0 {
		r.startup.err = errors.New("on_startup failed: " + failures[0].Message)
	}
	r.state.machine.Settle(r.function.startup)
}

// startupHost takes no turn, since no record has been seen yet.
type startupHost struct{ vm.Host }

func (startupHost) Enter() error { return nil }
func (startupHost) Leave()       {}
