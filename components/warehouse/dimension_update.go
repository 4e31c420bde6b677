package warehouse

import (
	"errors"
	"fmt"

	"github.com/weir/weir/components"
	"github.com/weir/weir/components/internal/groups"
	"github.com/weir/weir/components/internal/match"
	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
)

// updater is the operator of a slowly changing dimension.
type updater struct {
	*match.Matcher
	surrogate int
	env       *components.Env
	counter   *counter
	workers   *components.PerWorker[updateWorker]
}

type updateWorker struct {
	type1, type2                                            *comparer
	isCurrent, asOf, expires, overwrite, expire, add, keyed *components.Runner

	keys                                               scalars
	shared, sourced, kept, overwritten, expired, added []int32
	choice                                             components.Choice
	failures                                           components.Failures
}

func (d *dimension) Start(env *components.Env) (components.Operator, error) {
	c, err := d.numbering.open(env)
	if err != nil {
		return nil, err
	}
	s := env.NewSession()
	u := &updater{surrogate: d.surrogate, env: env, counter: c, workers: components.NewPerWorker(env, func() *updateWorker {
		return &updateWorker{
			type1: d.type1.newComparer(), type2: d.type2.newComparer(), isCurrent: s.NewRunner(d.isCurrent), asOf: s.NewRunner(d.asOf), expires: s.NewRunner(d.expires),
			overwrite: s.NewRunner(d.overwrite), expire: s.NewRunner(d.expire), add: s.NewRunner(d.add), keyed: s.NewRunner(d.keyed),
		}
	})}
	u.Matcher = d.Spec.Start(env, u)
	return u, nil
}

func (u *updater) Push(w *components.Worker, port string, b *batch.Batch) (err error) {
	if port == "in" {
		return u.Matcher.Push(w, port, b)
	}
	k, rows := u.workers.Get(w), *b
	rows.Last = false
	if err := u.counter.reserveField(u.env, w, b, u.surrogate); err != nil {
		return err
	}
	if rows.Sel, err = k.isCurrent.Choose(w, &k.failures, b, &k.choice); err == nil {
		err = u.env.Rejects.Refuse(w, 1, b, k.failures.Take())
	}
	if err == nil {
		err = u.env.Out("out").PushRows(w, &rows, k.choice.No)
	}
	if err != nil {
		return err
	}
	return u.Matcher.Push(w, port, &rows)
}

func (u *updater) Unused(_ *components.Worker, input int, b *batch.Batch) error {
	repeated := groups.KeyText(u.Inputs[input].Key, b, b.Sel[0])
	if input == 0 {
		return fmt.Errorf("the source has more than one record with the key %s\n  put a dedup in front, to choose the one that counts", repeated)
	}
	return fmt.Errorf("the dimension has more than one current row with the key %s", repeated)
}

func (u *updater) Matched(w *components.Worker, inputs []*batch.Batch) error {
	k, source, current := u.workers.Get(w), inputs[0], *inputs[1]
	keys := k.keys.reset(dml.Int64, source.N)
	err := u.classify(w, k, source, &current, keys.Ints)

	// After an error, or a record that failed, each further step gives nothing.
	args := []*batch.Batch{source, &current, keys, keys, keys}
	run := func(r *components.Runner, sel []int32, args ...*batch.Batch) (out *batch.Batch) {
		if err == nil {
			err = u.refuse(w, k, source)
		}
		if r == nil || err != nil {
			return &batch.Batch{Column: keys.Column}
		}
		out, err = r.Apply(w, &k.failures, sel, args...)
		return out
	}
	args[3], args[4] = run(k.asOf, k.added, source), run(k.expires, k.expired, source)
	overwritten, expired, added := run(k.overwrite, k.overwritten, args...), run(k.expire, k.expired, args...), run(k.add, k.added, args...)
	keyed := run(k.keyed, k.sourced, args...)
	if err == nil {
		err = u.refuse(w, k, source)
	}
	if current.Sel = k.kept; err == nil {
		err = pushMerged(w, u.env.Out("out"), &current, overwritten, expired, added)
	}
	if err == nil {
		err = pushMerged(w, u.env.Out("updates"), overwritten, expired, added)
	}
	if err != nil {
		return err
	}
	return u.env.Out("keyed").Push(w, keyed)
}

// refuse stops the job if a source record has failed, since half a change must not be made.
func (u *updater) refuse(w *components.Worker, k *updateWorker, source *batch.Batch) error {
	failures := k.failures.Take()
	for i, f := range failures {
		failures[i].Message += ", for the key " + groups.KeyText(u.Inputs[0].Key, source, f.Row)
	}
	return u.env.Rejects.Refuse(w, 0, source, failures)
}

// classify lists the rows by what becomes of them, and sets the key of each source record.
func (u *updater) classify(w *components.Worker, k *updateWorker, source, current *batch.Batch, keys []int64) error {
	k.shared = inBoth(k.shared[:0], source, current, source.Sel)
	type1, _ := k.type1.compare(source, current, k.shared, &k.failures)
	type2, _ := k.type2.compare(source, current, k.shared, &k.failures)
	k.sourced, k.kept, k.overwritten, k.expired, k.added = k.sourced[:0], k.kept[:0], k.overwritten[:0], k.expired[:0], k.added[:0]
	for _, row := range source.Sel {
		if source.IsNull(row) {
			k.kept = append(k.kept, row)
			continue
		}
		k.sourced = append(k.sourced, row)
		switch keys[row], _ = current.Fields[u.surrogate].Int(row); {
		case current.IsNull(row):
			k.added = append(k.added, row)
		case type2[row] != 0:
			k.expired, k.added = append(k.expired, row), append(k.added, row)
		case type1[row] != 0:
			k.overwritten = append(k.overwritten, row)
		default:
			k.kept = append(k.kept, row)
		}
	}
	if len(k.added) == 0 {
		return nil
	}
	first, err := u.counter.take(w, len(k.added))
	for i, row := range k.added {
		keys[row] = first + int64(i)
	}
	return err
}

func (u *updater) Close() error { return errors.Join(u.Matcher.Close(), u.counter.close()) }
