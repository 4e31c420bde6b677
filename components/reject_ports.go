package components

import (
	"encoding/json"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/dml/render"
)

var rejectPorts = []Port{
	{Name: "reject", Optional: true, Help: "Records that failed."},
	{Name: "error", Optional: true, Help: "For each reject: component, file, record, offset, field and message."},
	{Name: "log", Optional: true, Help: "Events: the start, rejects, those of write_to_log, and the finish."},
}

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
	t.Inferred = true
	return t
})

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
