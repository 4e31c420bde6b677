package components

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/render"
)

var (
	thresholdSettings = []Setting{
		{Name: "reject_threshold", Choices: []string{"abort", "never"}, Help: "Whether the first reject stops the job, or none does."},
		{Name: "limit", Help: "The number of rejects to allow."},
		{Name: "ramp", Help: "Further rejects to allow for each record so far: 0.01 is one in a hundred."},
	}
	rejectPorts = []Port{
		{Name: "reject", Optional: true, Help: "Records that failed."},
		{Name: "error", Optional: true, Help: "For each reject: component, file, record, offset, field and message."},
	}
)

// ErrorFormat returns the format of the error port.
var ErrorFormat = sync.OnceValue(func() *dml.Type {
	t, err := dml.ParseFormat(`record
		string("|") component, file;
		decimal("|") record_number = NULL(""), offset = NULL("");
		string("|") field;
		string("\n") message;
	end`)
	if err != nil {
		panic(err)
	}
	return t
})

// Threshold says how many rejects a component tolerates: Limit, and Ramp more for each record so far.
type Threshold struct {
	Never bool
	Limit int64
	Ramp  float64
}

// Threshold reads the settings that Descriptor.Rejects adds.
func (s *Settings) Threshold() Threshold {
	if !s.Descriptor.Rejects {
		return Threshold{}
	}
	if s.Has("reject_threshold") && (s.Has("limit") || s.Has("ramp")) {
		s.Faultf("reject_threshold", "give either reject_threshold, or limit and ramp")
	}
	return Threshold{s.Choice("reject_threshold") == "never", s.Int("limit", 0, 0), s.Fraction("ramp", 0)}
}

// KeepsRejects reports whether the job can outlive a reject. Rejected records
// are then written to a flow or the log, so batches must hold them whole.
func (b *Binding) KeepsRejects() bool { return b.Threshold != Threshold{} }

// RejectNeed returns what rejecting a record needs of it.
func (b *Binding) RejectNeed(record *dml.Type) batch.Need {
	if !b.KeepsRejects() {
		return batch.Need{}
	}
	need := batch.NeedAll(record, batch.Spelling)
	need.Partition = true
	return need
}

// RejectError is the reject that stopped a job.
type RejectError struct {
	Component, Place, Field, Message string
	// Count is the number of rejects so far, this one included.
	Count int64
}

func (e *RejectError) Error() string {
	var parts []string
	for _, part := range []string{e.Component, e.Place, e.Field, e.Message} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	text := strings.Join(parts, ": ")
	if e.Count > 1 {
		text += fmt.Sprintf("\n  That is reject %d, which is over the threshold.", e.Count)
	}
	return text
}

// Rejects counts a component's failed records and sends them on, in input order.
type Rejects struct {
	env       *Env
	threshold Threshold
	turn      *Turn // its total is the records so far

	// Only the worker whose turn it is uses these.
	errors *batch.Batch
	rows   []int32
	log    []byte
}

// NewRejects returns the rejects of a component.
func NewRejects(env *Env, threshold Threshold) *Rejects {
	return &Rejects{env: env, threshold: threshold, turn: env.NewTurn()}
}

// Sieve is called once for each input batch, with its failures in row order.
func (r *Rejects) Sieve(w *Worker, b *batch.Batch, failures []batch.Failure) error {
	return r.SieveAll(w, []*batch.Batch{b}, failures)
}

// SieveAll is Sieve for records that failed together, one from each input.
// Those of input N go to the port rejectN, and the first also to reject.
func (r *Rejects) SieveAll(w *Worker, inputs []*batch.Batch, failures []batch.Failure) error {
	err := r.reject(w, inputs, failures, true)
	r.turn.Add(w, int64(len(inputs[0].Sel)))
	r.turn.PassIfLast(w, inputs[0])
	return err
}

// Refuse rejects records without counting them as input: those that stand
// for a group, or that fail before the step that Sieve counts.
func (r *Rejects) Refuse(w *Worker, input int, b *batch.Batch, failures []batch.Failure) error {
	if len(failures) == 0 {
		return nil
	}
	return r.reject(w, append(make([]*batch.Batch, input), b), failures, false)
}

func (r *Rejects) reject(w *Worker, inputs []*batch.Batch, failures []batch.Failure, counted bool) error {
	if len(failures) == 0 {
		return nil
	}
	before, err := r.turn.Wait(w)
	if err != nil {
		return err
	}
	lead := inputs[max(0, slices.IndexFunc(inputs, func(b *batch.Batch) bool { return b != nil && b.Origin != nil }))]
	places := make([]batch.Place, len(failures))
	for i, f := range failures {
		seen := before
		if counted {
			position, _ := slices.BinarySearch(lead.Sel, f.Row)
			seen += int64(position) + 1
			places[i].Record = seen
		}
		if lead != nil && lead.Origin != nil {
			places[i] = lead.Origin.Locate(f.Row)
		}
		count := r.env.Stats.Rejected.Add(1)
		if t := r.threshold; !t.Never && float64(count) > float64(t.Limit)+t.Ramp*float64(seen) {
			return r.stop(places[i], f, count)
		}
	}
	if err := r.sendRecords(w, inputs, failures, places); err != nil {
		return err
	}
	return r.sendErrors(w, failures, places)
}

func (r *Rejects) stop(place batch.Place, f batch.Failure, count int64) error {
	e := &RejectError{Component: r.env.Name, Message: f.Message, Count: count}
	if place.File != "" {
		e.Place = place.String()
	} else if place.Record > 0 {
		e.Place = fmt.Sprintf("record %d", place.Record)
	}
	if f.Field != "" {
		e.Field = "field " + f.Field
	}
	return e
}

func (r *Rejects) sendRecords(w *Worker, inputs []*batch.Batch, failures []batch.Failure, places []batch.Place) error {
	allTaken := true
	for i, b := range inputs {
		if b == nil {
			continue
		}
		r.rows = r.rows[:0]
		for _, f := range failures {
			if !b.IsNull(f.Row) {
				r.rows = append(r.rows, f.Row)
			}
		}
		outlets := []*Outlet{r.env.Out(Numbered("reject", i)), nil}
		if i == 0 {
			outlets[1] = r.env.Out("reject")
		}
		allTaken = allTaken && (outlets[0] != nil || outlets[1] != nil || len(r.rows) == 0)
		rejected := *b
		rejected.Sel, rejected.Last = r.rows, false
		for _, outlet := range outlets {
			if err := outlet.Push(w, &rejected); err != nil {
				return err
			}
		}
	}
	if allTaken {
		return nil
	}
	return r.save(inputs, failures, places)
}

// savedReject is a line of the file that keeps the rejects which no flow takes.
type savedReject struct {
	File    string `json:"file,omitempty"`
	Record  int64  `json:"record,omitempty"`
	Offset  *int64 `json:"offset,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	// A reader's reject has Text, or Bytes if it is not UTF-8. Others have a record for each input.
	Text   *string           `json:"text,omitempty"`
	Bytes  []byte            `json:"bytes,omitempty"`
	Inputs []json.RawMessage `json:"inputs,omitempty"`
}

// SavedRejectsSuffix ends the name of that file, after the component's.
const SavedRejectsSuffix = ".rejects.jsonl"

func (r *Rejects) save(inputs []*batch.Batch, failures []batch.Failure, places []batch.Place) error {
	r.log = r.log[:0]
	for i, f := range failures {
		saved := savedReject{File: places[i].File, Record: places[i].Record, Field: f.Field, Message: f.Message}
		if saved.File != "" {
			saved.Offset = &places[i].Offset
		}
		for _, b := range inputs {
			switch {
			case b == nil:
				saved.Inputs = append(saved.Inputs, nil)
			case len(b.Fields) != 1 || b.Type.Fields[0].Type.Kind != dml.Void:
				saved.Inputs = append(saved.Inputs, render.JSON(nil, b.Column, f.Row))
			case utf8.ValidString(b.Fields[0].Strs[f.Row]):
				saved.Text = &b.Fields[0].Strs[f.Row]
			default:
				saved.Bytes = []byte(b.Fields[0].Strs[f.Row])
			}
		}
		line, err := json.Marshal(saved)
		if err != nil {
			return err
		}
		r.log = append(append(r.log, line...), '\n')
	}
	r.env.Stats.Saved.Add(int64(len(failures)))
	return r.env.LogFile(r.env.Name+SavedRejectsSuffix, r.log)
}

var (
	asLastField  = strings.NewReplacer("\n", `\n`, "\r", `\r`)
	asInnerField = strings.NewReplacer("\n", `\n`, "\r", `\r`, "|", `\x7c`)
)

func (r *Rejects) sendErrors(w *Worker, failures []batch.Failure, places []batch.Place) error {
	out := r.env.Out("error")
	if out == nil {
		return nil
	}
	if r.errors == nil {
		r.errors = batch.New(ErrorFormat(), batch.NeedAll(ErrorFormat(), batch.Value))
	}
	b := r.errors
	b.N, b.Sel = len(failures), batch.All(len(failures))
	b.Reset(b.N)
	component, file, record, offset, field, message := b.Fields[0], b.Fields[1], b.Fields[2], b.Fields[3], b.Fields[4], b.Fields[5]
	for i, f := range failures {
		component.Strs[i], field.Strs[i] = r.env.Name, asInnerField.Replace(f.Field)
		file.Strs[i] = asInnerField.Replace(strings.ToValidUTF8(places[i].File, "?"))
		message.Strs[i] = asLastField.Replace(strings.ToValidUTF8(f.Message, "?"))
		record.Ints[i], offset.Ints[i] = places[i].Record, places[i].Offset
		if places[i].Record == 0 {
			record.SetNull(int32(i))
		}
		if places[i].File == "" {
			offset.SetNull(int32(i))
		}
	}
	return out.Push(w, b)
}

// Failures gathers the failures of the steps that one batch goes through.
type Failures []batch.Failure

// Add adds a step's failures.
func (f *Failures) Add(more []batch.Failure) { *f = append(*f, more...) }

// Drop adds a step's failures, which ascend, and returns the selection without them.
func (f *Failures) Drop(sel []int32, failed []batch.Failure) []int32 {
	if len(failed) == 0 {
		return sel
	}
	f.Add(failed)
	return batch.Without(nil, sel, failed)
}

// Take empties the list and returns it in row order, with the first failure of each row.
func (f *Failures) Take() []batch.Failure {
	all := *f
	*f = all[:0]
	slices.SortStableFunc(all, func(a, b batch.Failure) int { return int(a.Row - b.Row) })
	return slices.CompactFunc(all, func(a, b batch.Failure) bool { return a.Row == b.Row })
}
