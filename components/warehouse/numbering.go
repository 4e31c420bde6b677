package warehouse

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/components"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/render"
	"github.com/weir/weir/mfs"
	"github.com/weir/weir/mfs/vfs"
)

var numberingSettings = []components.Setting{
	{Name: "state", Help: "A file that holds the last key given out. It changes only when the job commits, and no other job can use it meanwhile."},
	{Name: "start", Help: "The lowest key to give out: 1 by default."},
}

const (
	keyDigits  = 18
	largestKey = 1e18 - 1
)

// A state file is two lines of text, so that an operator can read it or seed it.
const (
	stateVersion = 1
	stateText    = "weir key state %d\nlast %d\n"
)

var statePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\x{FEFF}?weir key state (\d+)\r?\n(?:last (\d{1,18})\r?\n\s*$)?`)
})

// numbering says where new keys start.
type numbering struct {
	state *mfs.Location
	start int64
}

func bindNumbering(b *components.Binding) numbering {
	n := numbering{start: b.Int("start", 1, 1)}
	if n.start > largestKey {
		b.Faultf("start", "a key has at most %d digits", keyDigits)
	}
	if b.Has("state") {
		location, err := mfs.Resolve(b.FS, b.Text("state"))
		if b.Check("state", err) && (location.Multi || location.Path == mfs.Standard) {
			b.Faultf("state", "state must name a plain file")
		}
		n.state, b.Writes = &location, append(b.Writes, location.Path)
	}
	return n
}

// counter gives out keys in input order.
type counter struct {
	// used is the highest key that was in use before the run.
	used  atomic.Int64
	turn  *components.Turn // its total is the keys given out
	state vfs.File         // the staged state, or nil
}

// open stages the new state before it reads the old, since staging is what keeps other jobs out.
func (n numbering) open(env *components.Env) (*counter, error) {
	c := &counter{turn: env.NewTurn()}
	if c.used.Store(n.start - 1); n.state == nil {
		return c, nil
	}
	files, err := env.Outputs.Create(*n.state, mfs.Replace)
	if err != nil {
		return nil, err
	}
	c.state = files[0]
	last, err := readState(env, *n.state)
	if err != nil {
		return nil, errors.Join(err, c.state.Close())
	}
	c.reserve(last)
	return c, nil
}

func readState(env *components.Env, state mfs.Location) (int64, error) {
	paths, err := env.Outputs.Current(state.Path)
	if err != nil || len(paths) == 0 {
		return 0, err
	}
	text, err := vfs.ReadFile(env.FS, paths[0])
	if err != nil {
		return 0, err
	}
	switch found := statePattern().FindSubmatch(text); {
	case found != nil && string(found[1]) != strconv.Itoa(stateVersion):
		return 0, fmt.Errorf("%s is a key state file of version %s, and this Weir reads version %d", state.URL, found[1], stateVersion)
	case found == nil || found[2] == nil || len(paths) > 1:
		return 0, fmt.Errorf("%s is damaged, or is not a key state file\n  one whose last key is 100 holds %q", state.URL, fmt.Sprintf(stateText, stateVersion, 100))
	default:
		return strconv.ParseInt(string(found[2]), 10, 64)
	}
}

// reserve notes a key that is in use.
func (c *counter) reserve(key int64) {
	for used := c.used.Load(); key > used && !c.used.CompareAndSwap(used, key); used = c.used.Load() {
	}
}

// reserveField notes the keys in a field of a table's records. Call it before any are given out.
func (c *counter) reserveField(env *components.Env, w *components.Worker, b *batch.Batch, field int) error {
	highest, keys := int64(0), b.Fields[field]
	for _, row := range b.Sel {
		key, ok := keys.Int(row)
		if !ok || key > largestKey {
			message := fmt.Sprintf("a surrogate key must be a whole number of at most %d digits, not %s", keyDigits, render.Text(nil, keys, row))
			return env.Rejects.Refuse(w, 0, b, []batch.Failure{{Row: row, Field: b.Type.Fields[field].Name, Message: message}})
		}
		highest = max(highest, key)
	}
	c.reserve(highest)
	return nil
}

// take waits for the worker's turn, and returns the first of n new keys.
func (c *counter) take(w *components.Worker, n int) (int64, error) {
	given, err := c.turn.Wait(w)
	c.turn.Add(w, int64(n))
	last := c.used.Load() + given
	if err == nil && last+int64(n) > largestKey {
		err = fmt.Errorf("the surrogate keys have run out: a key has at most %d digits", keyDigits)
	}
	return last + 1, err
}

// close writes the staged state, which a job that fails discards.
func (c *counter) close() error {
	if c.state == nil {
		return nil
	}
	_, err := fmt.Fprintf(c.state, stateText, stateVersion, c.used.Load()+c.turn.Total())
	if err == nil {
		err = c.state.Sync()
	}
	return errors.Join(err, c.state.Close())
}
