package warehouse

import (
	_ "embed"
	"errors"
	"slices"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/match"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/key"
	"github.com/weir/weir/xfr"
)

var (
	//go:embed examples/surrogate_key.txtar
	surrogateExample string
	//go:embed examples/assign_keys.txtar
	assignExample string
)

// SurrogateKey numbers records.
var SurrogateKey = &components.Descriptor{
	Kind:    "surrogate_key",
	Aliases: []string{"surrogate_key_generator", "surrogatekey"},
	Summary: "Gives each record the next key, in input order and with no gaps.",
	Help: "A job that fails gives out no keys, so its rerun gives the same ones. A missing state file means that none has been given out. " +
		"To go on from 100, write one with the two lines `weir key state 1` and `last 100`.",
	Example: surrogateExample,
	Settings: slices.Concat([]components.Setting{
		{Name: "field", Required: true, Help: "The field to set, which is added in front unless the records have it."},
	}, numberingSettings),
	Inputs:  []components.Port{components.In},
	Outputs: []components.Port{components.Out},
	Bind: func(b *components.Binding) components.Component {
		s := &surrogate{numbering: bindNumbering(b)}
		if !s.bind(b, fieldName(b, "field", ""), dml.Int64, keyDigits) {
			return nil
		}
		return s
	},
}

type surrogate struct {
	stamper
	numbering numbering
}

func (s *surrogate) Plan(outputs components.Demands) components.Plan {
	return s.plan(outputs, components.Demand{Repeatable: true})
}

type numberer struct {
	*stamping
	counter *counter
}

func (s *surrogate) Start(env *components.Env) (components.Operator, error) {
	c, err := s.numbering.open(env)
	if err != nil {
		return nil, err
	}
	return numberer{s.start(env, func(w *components.Worker, b *batch.Batch, keys *batch.Column, _ *components.Failures) ([]int32, error) {
		first, err := c.take(w, len(b.Sel))
		c.turn.PassIfLast(w, b)
		for i, row := range b.Sel {
			keys.Ints[row] = first + int64(i)
		}
		return b.Sel, err
	}), c}, nil
}

func (n numberer) Close() error { return n.counter.close() }

// AssignKeys maps natural keys to surrogate keys.
var AssignKeys = &components.Descriptor{
	Kind:    "assign_keys",
	Aliases: []string{"assign_new_keys"},
	Summary: "Gives each record the surrogate key of its natural key, and makes one where there is none.",
	Help: "New keys go on from the highest on the `key` port, with no gaps, in the order in which their natural keys first appear. " +
		"The records of one natural key come out together. NULL is a natural key like any other. If the `key` port repeats one, its first record counts.",
	Example: assignExample,
	Settings: slices.Concat([]components.Setting{
		{Name: "key", Required: true, Help: "The natural key."},
		{Name: "table_key", Help: "The natural key on the `key` port, where its fields have other names."},
		{Name: "field", Required: true, Help: "The field of the `key` port that holds the surrogate key. The records get it in front unless they have it."},
	}, numberingSettings),
	Inputs: []components.Port{components.In, {Name: "key", Help: "The keys in use."}},
	Outputs: []components.Port{
		{Name: "out", Optional: true, Help: "Every record."},
		{Name: "first", Optional: true, Help: "The first record of each new key."},
		{Name: "new", Optional: true, Help: "The other records of new keys."},
		{Name: "old", Optional: true, Help: "The records whose keys were in use."},
	},
	Bind: bindAssign,
}

type assignment struct {
	match.Spec
	numbering numbering
	field     int // in the table of keys
	stamp     *xfr.Function
}

func bindAssign(b *components.Binding) components.Component {
	a, tableKey := &assignment{numbering: bindNumbering(b)}, "key"
	if b.Has("table_key") {
		tableKey = "table_key"
	}
	a.MatchNulls, a.Repeatable, a.Grouped = true, true, true
	if !a.Bind(b, []string{"in", "key"}, []string{"key", tableKey}) {
		return nil
	}
	a.Inputs[0].Required, a.Inputs[1].Dedup = true, true
	in, table, name := a.Inputs[0].Flow, a.Inputs[1].Flow.Type, fieldName(b, "field", "")
	if a.field = table.FieldIndex(name); a.field < 0 || !isNumber(table.Fields[a.field].Type) {
		b.Faultf("field", "the key port has no decimal or integer field named %s", name)
	}
	if a.stamp = stamp(b, in.Type, dml.Int64, widened(b, in.Type, name, dml.Decimal, keyDigits), name); a.stamp == nil {
		return nil
	}
	in.Order, in.Whole = nil, nil
	for _, port := range b.Descriptor.Outputs {
		b.Outputs[port.Name] = through(in, a.stamp)
	}
	requireOutput(b)
	return a
}

// requireOutput checks that a component whose outputs are all optional has one.
func requireOutput(b *components.Binding) {
	if !slices.ContainsFunc(b.Descriptor.Outputs, func(p components.Port) bool { return b.Connected(p.Name) }) {
		b.Faults.Addf(b.Pos, "no flow leaves %s.out", b.Name)
	}
}

func (a *assignment) Plan(outputs components.Demands) components.Plan {
	all := components.Joint(outputs["out"], outputs["first"], outputs["new"], outputs["old"])
	a.Inputs[0].Need = batch.Union(all.Through(a.stamp).Need, a.Inputs[0].Key.Need())
	a.Inputs[1].Need = batch.Need{}.With(a.field, batch.Value)
	return a.Spec.Plan()
}

type assigner struct {
	noUnused
	*match.Matcher
	field   int
	env     *components.Env
	counter *counter
	workers *components.PerWorker[assignWorker]
	// latest is the natural key that got the last new key, if any has. The counter's turn guards it.
	latest  []byte
	started bool
}

type assignWorker struct {
	stampWorker
	encoder                 *key.Encoder
	old, fresh, first, rest []int32
}

func (a *assignment) Start(env *components.Env) (components.Operator, error) {
	c, err := a.numbering.open(env)
	if err != nil {
		return nil, err
	}
	session := env.NewSession()
	o := &assigner{field: a.field, env: env, counter: c, workers: components.NewPerWorker(env, func() *assignWorker {
		return &assignWorker{stampWorker: stampWorker{runner: session.NewRunner(a.stamp)}, encoder: key.NewEncoder(a.Inputs[0].Key)}
	})}
	o.Matcher = a.Spec.Start(env, o)
	return o, nil
}

func (o *assigner) Push(w *components.Worker, port string, b *batch.Batch) error {
	if port == "key" {
		if err := o.counter.reserveField(o.env, w, b, o.field); err != nil {
			return err
		}
	}
	return o.Matcher.Push(w, port, b)
}

func (o *assigner) Matched(w *components.Worker, inputs []*batch.Batch) error {
	k, in, table := o.workers.Get(w), inputs[0], inputs[1]
	keys := k.values.reset(dml.Int64, in.N)
	k.old, k.fresh, k.first, k.rest = k.old[:0], k.fresh[:0], k.first[:0], k.rest[:0]
	for _, row := range in.Sel {
		if known, ok := table.Fields[o.field].Int(row); ok {
			k.old, keys.Ints[row] = append(k.old, row), known
		} else {
			k.fresh = append(k.fresh, row)
		}
	}
	if err := o.number(w, k, in, keys.Ints); err != nil {
		return err
	}
	out, err := k.runner.Apply(w, &k.failures, in.Sel, in, keys)
	if err == nil {
		err = o.env.Rejects.Sieve(w, in, k.failures.Take())
	}
	for i, sel := range [...][]int32{in.Sel, k.first, k.rest, k.old} {
		if err == nil {
			err = o.env.Out([...]string{"out", "first", "new", "old"}[i]).PushRows(w, out, sel)
		}
	}
	return err
}

// number gives keys to the fresh rows, among which those of one natural key are adjacent.
func (o *assigner) number(w *components.Worker, k *assignWorker, in *batch.Batch, keys []int64) error {
	if len(k.fresh) == 0 {
		return nil
	}
	natural, _ := k.encoder.Encode(in.Column, in.N, k.fresh) // the match has refused invalid keys
	next, err := o.counter.take(w, 0)
	if err != nil {
		return err
	}
	previous := string(o.latest)
	for _, row := range k.fresh {
		if o.started && natural[row] == previous {
			k.rest = append(k.rest, row)
		} else {
			k.first, previous, o.started = append(k.first, row), natural[row], true
		}
		keys[row] = next + int64(len(k.first)) - 1
	}
	o.latest = append(o.latest[:0], previous...)
	_, err = o.counter.take(w, len(k.first))
	return err
}

func (o *assigner) Close() error { return errors.Join(o.Matcher.Close(), o.counter.close()) }
