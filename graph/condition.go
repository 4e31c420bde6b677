package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir/weir/components"
)

// IsSwitch reports whether a setting is one of the two that any component has, and that never reach it.
func IsSwitch(setting string) bool { return setting == "condition" || setting == "when_off" }

var falseValues = []string{"0", "false", "False", "F", "f"}

// neededKinds do something that matters even when nothing takes their output.
var neededKinds = []string{"run_program", "assert_totals"}

// state is what a condition makes of a component.
type state uint8

const (
	running state = iota
	replaced
	removed
)

// switchedOff is a component, or a use of a subgraph, whose condition is false.
type switchedOff struct {
	*Component
	state state
	isUse bool
	boxes []*box
}

// stateOf reads a component's condition, given the error of each of its settings.
func (b *builder) stateOf(c *Component, errs []error) state {
	isOff, whenOff := false, replaced
	for i, a := range c.Settings {
		switch v := a.Value; {
		case !IsSwitch(a.Name):
		case errs[i] != nil:
			b.faults.Add(v.Pos, errs[i])
		case a.Name == "condition" && v.Form != components.Bare && v.Form != components.Quoted:
			b.faults.Addf(v.Pos, "condition takes a single value, which is settled before the job runs").Hint =
				`write a parameter, or an expression of parameters such as $[ MODE == "full" ]`
		case a.Name == "condition":
			isOff = slices.Contains(falseValues, strings.TrimSpace(v.Text))
		case v.Text == "remove":
			whenOff = removed
		case v.Text != "flow":
			b.faults.Addf(v.Pos, "when_off cannot be %q", v.Text).Hint = "choose from: flow, remove"
		}
	}
	if !isOff {
		return running
	}
	return whenOff
}

// isDiagnostic reports whether a link carries what a component says about its work, not the work's result.
func (l *link) isDiagnostic() bool {
	return slices.Contains([]string{"reject", "error", "log"}, strings.TrimRight(l.From.Port, "0123456789"))
}

func (l *link) entersFirstPort() bool { return slices.Contains([]string{"", "in", "in0"}, l.To.Port) }

func (l *link) leavesFirstPort() bool {
	return slices.Contains([]string{"", "out", "out0"}, l.From.Port)
}

// prune takes out what is switched off, and then whatever has lost all its input or all its consumers.
func (b *builder) prune() {
	for _, l := range b.links {
		if l.to.feeders++; !l.isDiagnostic() {
			l.from.consumers++
		}
	}
	for _, off := range b.switched {
		b.switchOff(off)
	}
	b.doubtful = slices.Clone(b.boxes)
	for next := 0; next < len(b.doubtful); next++ {
		x := b.doubtful[next]
		if why := x.whyIdle(); why != "" {
			if b.remove(x); !x.isJunction {
				b.graph.Omitted = append(b.graph.Omitted, Omission{x.Component, "removed: " + why})
			}
		}
	}
	for _, x := range b.boxes {
		if !x.removed && !x.isJunction {
			b.trashLooseEnds(x)
		}
	}
}

func (b *builder) switchOff(off switchedOff) {
	if off.isUse || off.state == removed {
		for _, x := range off.boxes {
			b.remove(x)
		}
	} else if !b.bypass(off.boxes[0]) {
		off.state = removed
	}
	why := "removed: its condition is false"
	if off.state == replaced {
		why = "replaced by a flow: its condition is false"
	}
	b.graph.Omitted = append(b.graph.Omitted, Omission{off.Component, why})
}

// bypass makes a component a junction from its first input to its first output. It reports whether both have flows.
func (b *builder) bypass(x *box) bool {
	enters, leaves := slices.ContainsFunc(x.in, (*link).entersFirstPort), slices.ContainsFunc(x.out, (*link).leavesFirstPort)
	if leaves && !enters && len(x.in) > 0 {
		b.faults.Addf(x.Pos, "%s is switched off, but no flow can replace it: it has no input named in or in0", x.Name).Hint = "add when_off: remove;"
	}
	x.isJunction = true
	for _, l := range x.in {
		if !l.entersFirstPort() {
			b.cut(l)
		}
	}
	for _, l := range x.out {
		if !l.leavesFirstPort() {
			b.cut(l)
		}
	}
	return enters && leaves
}

// whyIdle returns why a box has nothing left to do, or "".
func (x *box) whyIdle() string {
	switch {
	case x.removed:
	case x.feeders == 0 && (x.isJunction || len(x.in) > 0):
		return "it has no input left"
	case x.consumers > 0:
	case x.isJunction, !slices.Contains(neededKinds, x.Kind) && slices.ContainsFunc(x.out, func(l *link) bool { return !l.isDiagnostic() }):
		return "nothing takes its output"
	}
	return ""
}

func (b *builder) remove(x *box) {
	x.removed = true
	for _, l := range slices.Concat(x.in, x.out) {
		b.cut(l)
	}
}

func (b *builder) cut(l *link) {
	if l.cut {
		return
	}
	l.cut, b.doubtful = true, append(b.doubtful, l.from, l.to)
	if l.to.feeders--; !l.isDiagnostic() {
		l.from.consumers--
	}
}

// trashLooseEnds gives a trash to each output that has lost all its flows, so
// that its records are still counted. Rejects need none: they are saved with the log.
func (b *builder) trashLooseEnds(x *box) {
	portOf := func(l *link) string { return cmp.Or(l.From.Port, "out") }
	served := map[string]bool{}
	for _, l := range x.out {
		served[portOf(l)] = served[portOf(l)] || !l.cut || l.isDiagnostic()
	}
	for _, l := range x.out {
		if port := portOf(l); !served[port] {
			served[port] = true
			trash := &Component{Pos: x.Pos, KindPos: x.KindPos, Kind: "trash", Name: x.Name + "." + port + ".trash", Phase: x.Phase}
			b.join(x, b.addBox(trash, false), Flow{From: l.From, To: Endpoint{Pos: l.To.Pos}})
		}
	}
}
