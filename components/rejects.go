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
		{Name: "log", Optional: true, Help: "Events: the start, rejects, those of write_to_log, and the finish."},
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
func (b *Binding) KeepsRejects() bool { return b.Threshold != Threshold{} || b.hooked != nil }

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
	hooks     *hookRunner

	// Only the worker whose turn it is uses these.
	errors *batch.Batch
	rows   []int32
	log    []byte
}

// NewRejects returns the rejects of a component.
func NewRejects(env *Env, threshold Threshold, hooks *Hooks) *Rejects {
	return &Rejects{env: env, threshold: threshold, turn: env.NewTurn(), hooks: hooks.start(env)}
}

// HasHooks reports whether the transform has error or log hooks.
func (r *Rejects) HasHooks() bool { return r.hooks != nil }

// Sieve is called once for each input batch, with its failures in row order.
func (r *Rejects) Sieve(w *Worker, b *batch.Batch, failures []batch.Failure) error {
	return r.SieveAll(w, []*batch.Batch{b}, failures)
}

// SieveAround is Sieve for a component whose output has the rows of its input. Emit pushes
// what the rows from one up to another gave, so that the records of output_for_error keep their places.
func (r *Rejects) SieveAround(w *Worker, b *batch.Batch, failures []batch.Failure, emit func(from, to int32) error) error {
	rest, from := *b, int32(0)
	for r.hooks != nil && r.hooks.outputForError != nil && len(failures) > 0 {
		part, row := rest, failures[0].Row
		part.Sel, rest.Sel = Between(rest.Sel, from, row+1), Between(rest.Sel, row+1, int32(b.N))
		if err := emit(from, row); err != nil {
			return err
		}
		if err := r.Sieve(w, &part, failures[:1]); err != nil {
			return err
		}
		from, failures = row+1, failures[1:]
	}
	if err := r.Sieve(w, &rest, failures); err != nil {
		return err
	}
	return emit(from, int32(b.N))
}

// Between returns the part of a selection from one row up to another.
func Between(sel []int32, from, to int32) []int32 {
	first, _ := slices.BinarySearch(sel, from)
	end, _ := slices.BinarySearch(sel, to)
	return sel[first:end]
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

// rejection lists failures, their places, and the number of records up to each.
type rejection struct {
	failures []batch.Failure
	places   []batch.Place
	seen     []int64
}

func (j *rejection) add(f batch.Failure, place batch.Place, seen int64) {
	j.failures, j.places, j.seen = append(j.failures, f), append(j.places, place), append(j.seen, seen)
}

func (r *Rejects) reject(w *Worker, inputs []*batch.Batch, failures []batch.Failure, counted bool) error {
	if len(failures) == 0 {
		return nil
	}
	before, err := r.turn.Wait(w)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(inputs, func(b *batch.Batch) bool { return b != nil && b.Origin != nil })
	if at < 0 {
		at = slices.IndexFunc(inputs, func(b *batch.Batch) bool { return b != nil })
	}
	lead, all := inputs[at], rejection{}
	for _, f := range failures {
		seen, place := before, batch.Place{}
		if counted {
			position, _ := slices.BinarySearch(lead.Sel, f.Row)
			seen += int64(position) + 1
			place.Record = seen
		}
		if lead.Origin != nil {
			place = lead.Origin.Locate(f.Row)
		}
		all.add(f, place, seen)
	}
	if r.hooks != nil {
		if all, err = r.runHooks(w, inputs, lead, all); err != nil || len(all.failures) == 0 {
			return err
		}
	}
	if err := r.count(w, all); err != nil {
		return err
	}
	if err := r.sendRecords(w, inputs, all.failures, all.places); err != nil {
		return err
	}
	return r.sendErrors(w, all.failures, all.places)
}

// runHooks returns the failures that output_for_error leaves, and has log_error log those.
func (r *Rejects) runHooks(w *Worker, inputs []*batch.Batch, lead *batch.Batch, all rejection) (rejection, error) {
	h := r.hooks
	h.describe(inputs, lead, all.failures, all.places)
	if h.outputForError != nil {
		served, err := h.replace(w)
		if err != nil {
			return all, err
		}
		var left rejection
		var rows []int32
		for i, f := range all.failures {
			if _, found := slices.BinarySearch(served, f.Row); !found {
				left.add(f, all.places[i], all.seen[i])
				rows = append(rows, f.Row)
			}
		}
		all, h.sel = left, rows
	}
	if h.logError == nil {
		return all, nil
	}
	return all, h.log(w, "log_error", h.logError, h.sel, h.args...)
}

// count applies the threshold, and logs the rejects unless log_error has.
func (r *Rejects) count(w *Worker, all rejection) error {
	var events []Event
	for i, f := range all.failures {
		count := r.env.Stats.Rejected.Add(1)
		if t := r.threshold; !t.Never && float64(count) > float64(t.Limit)+t.Ramp*float64(all.seen[i]) {
			return r.stop(all.places[i], f, count)
		}
		if nth := r.env.Log.every.Reject; nth > 0 && count%nth == 0 && (r.hooks == nil || r.hooks.logError == nil) {
			described := r.stop(all.places[i], f, 1)
			described.Component = ""
			events = append(events, Event{"reject", described.Error()})
		}
	}
	return r.env.Log.Write(w, events...)
}

func (r *Rejects) stop(place batch.Place, f batch.Failure, count int64) *RejectError {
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
	if h := r.hooks; h != nil && h.makeError != nil {
		made, err := h.call(w, "make_error", h.makeError, h.sel, h.args...)
		if err != nil {
			return err
		}
		return out.Push(w, made)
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
