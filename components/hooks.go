package components

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr"
)

var hookNames = []string{"output_for_error", "make_error", "log_error", "final_log_output"}

// Hooks are the functions of a component's transform that deal with failed records and the log. Any may be nil.
type Hooks struct {
	OutputForError, MakeError, logError, finalLog *xfr.Function
	// Port takes the records that OutputForError makes.
	Port string
	// ByRow is set if the component must get one record at a time, so that the hooks act in record order.
	ByRow  bool
	inputs []*dml.Type
}

// BindHooks compiles the hooks of a bound component. Output describes one of its ports.
func (b *Binding) BindHooks(output func(port string) Flow) {
	if b.hooked == nil {
		return
	}
	h, serial := &Hooks{}, SerialCount(b.Functions...) > 0
	params := Params(errorInfoFormat())
	for _, number := range b.ConnectedNumbers("in") {
		in, _ := b.Input(Numbered("in", number))
		h.inputs, params = append(h.inputs, in.Type), append(params, xfr.Param{Type: in.Type, Optional: true})
	}
	if h.inputs == nil {
		h.inputs = []*dml.Type{output("reject").Type}
		params = Params(errorInfoFormat(), h.inputs[0])
	}
	compile := func(name string, params []xfr.Param, result *dml.Type) *xfr.Function {
		if !b.hooked.Has(name) {
			return nil
		}
		return b.Main("transform", b.hooked, name, params, result)
	}
	if h.Port = "out"; !b.Connected("out") && len(b.ConnectedNumbers("out")) > 0 {
		h.Port = Numbered("out", b.ConnectedNumbers("out")[0])
	}
	if b.Connected(h.Port) {
		out := output(h.Port)
		if h.OutputForError = compile("output_for_error", params, out.Type); h.OutputForError != nil {
			b.Outputs[h.Port] = Flow{Type: out.Type, Depth: out.Depth, Copies: out.Copies, Bytes: out.Bytes}
		}
	}
	if b.Connected("error") {
		h.MakeError = compile("make_error", params, b.DownstreamFormat("error"))
	}
	h.logError, h.finalLog = compile("log_error", params, logEventFormat()), compile("final_log_output", nil, logEventFormat())
	hooks := SerialCount(h.OutputForError, h.MakeError, h.logError)
	h.ByRow, b.Hooks = hooks > 1 || hooks > 0 && serial, h
}

// Plan fits the hooks into their component's plan.
func (h *Hooks) Plan(plan *Plan, outputs Demands) {
	if h.OutputForError != nil {
		h.OutputForError.Needs(outputs[h.Port].Need)
		h.ByRow = h.ByRow || !plan.SievesAround && (len(plan.Holds) == 0 || outputs[h.Port].Repeatable)
	}
}

// Repeatable reports whether values depend on the order in which records fail.
func (h *Hooks) Repeatable(outputs Demands) bool {
	return h != nil && (SerialCount(h.OutputForError, h.MakeError, h.logError) > 0 || h.OutputForError != nil && outputs[h.Port].Repeatable)
}

// hookRunner runs the hooks, for the worker whose turn it is to reject.
type hookRunner struct {
	*Hooks
	env                                           *Env
	outputForError, makeError, logError, finalLog *Runner

	info  *batch.Batch
	arena batch.Arena
	// args holds the hooks' arguments for the failures in hand, whose rows are sel.
	args []*batch.Batch
	sel  []int32
}

func (h *Hooks) start(env *Env) *hookRunner {
	if h == nil {
		return nil
	}
	s, need := env.NewSession(), batch.NeedAll(errorInfoFormat(), batch.Value)
	return &hookRunner{
		Hooks: h, env: env, info: batch.New(errorInfoFormat(), need),
		outputForError: s.NewRunner(h.OutputForError), makeError: s.NewRunner(h.MakeError), logError: s.NewRunner(h.logError), finalLog: s.NewRunner(h.finalLog),
	}
}

// describe readies the arguments for some failures of the lead batch.
func (h *hookRunner) describe(inputs []*batch.Batch, lead *batch.Batch, failures []batch.Failure, places []batch.Place) {
	h.arena.Reset()
	h.info.Clear(lead.N)
	if h.info.N, h.info.Partition, h.sel = lead.N, lead.Partition, h.sel[:0]; lead.Partition == nil {
		h.info.Partition = batch.NewColumn(dml.Int64)
		h.info.Partition.Clear(lead.N)
	}
	component, port, parameter, message, details := h.info.Fields[0], h.info.Fields[1], h.info.Fields[2], h.info.Fields[3], h.info.Fields[4]
	for i, f := range failures {
		h.sel = append(h.sel, f.Row)
		component.Strs[f.Row], port.Ints[f.Row], parameter.Strs[f.Row] = h.env.Name, int64(slices.Index(inputs, lead)), "transform"
		message.Strs[f.Row], details.Vectors[f.Row] = f.Message, h.detail(details.Type.Elem, f, places[i])
	}
	h.args = append(h.args[:0], h.info)
	for i, t := range h.inputs {
		if i < len(inputs) && inputs[i] != nil {
			h.args = append(h.args, inputs[i])
			continue
		}
		absent := &batch.Batch{Column: batch.NewColumn(t), N: lead.N}
		absent.Clear(lead.N)
		for _, row := range h.sel {
			absent.SetNull(row)
		}
		h.args = append(h.args, absent)
	}
}

// detail returns a vector of one detail, whose attributes say where a failure arose.
func (h *hookRunner) detail(t *dml.Type, f batch.Failure, place batch.Place) batch.Vector {
	pairs := [...][2]string{{"field", f.Field}, {"file", place.File}, {"record", strconv.FormatInt(place.Record, 10)}}
	attributes := h.arena.Vector(t.Fields[2].Type.Elem, len(pairs))
	for i, row := range attributes.Rows() {
		attributes.Elems.Fields[0].Strs[row], attributes.Elems.Fields[1].Strs[row] = pairs[i][0], pairs[i][1]
	}
	detail := h.arena.Vector(t, 1)
	detail.Elems.Fields[1].Ints[detail.Start], detail.Elems.Fields[2].Vectors[detail.Start] = -1, attributes
	return detail
}

// replace sends on what output_for_error makes of the failures in hand, and returns the rows that it served.
func (h *hookRunner) replace(w *Worker) ([]int32, error) {
	var ignored Failures // such a record stays a reject, for its first cause
	made, err := h.outputForError.Apply(w, &ignored, h.sel, h.args...)
	if err != nil {
		return nil, err
	}
	served := made.Present(nil, made.Sel)
	return served, h.env.Out(h.Port).PushRows(w, made, served)
}

// call runs a hook that must not fail, and selects the results that are not NULL.
func (h *hookRunner) call(w *Worker, name string, r *Runner, sel []int32, args ...*batch.Batch) (*batch.Batch, error) {
	var failures Failures
	made, err := r.Apply(w, &failures, sel, args...)
	if err != nil {
		return nil, err
	}
	if len(failures) > 0 {
		return nil, fmt.Errorf("%s failed: %s", name, failures[0].Message)
	}
	made.Sel = made.Present(nil, made.Sel)
	return made, nil
}

func (h *hookRunner) log(w *Worker, name string, r *Runner, sel []int32, args ...*batch.Batch) error {
	made, err := h.call(w, name, r, sel, args...)
	if err != nil {
		return err
	}
	var events []Event
	for _, row := range made.Sel {
		events = append(events, Event{made.Fields[0].Strs[row], made.Fields[1].Strs[row]})
	}
	return h.env.Log.Write(w, events...)
}

func (h *hookRunner) finish(w *Worker) error {
	if h == nil || h.finalLog == nil {
		return nil
	}
	return h.log(w, "final_log_output", h.finalLog, batch.All(1))
}
