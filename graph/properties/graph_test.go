package properties

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// flow is the records that leave a port, or several ports that are always joined together.
type flow struct {
	ports []string
	// model gives the records from the rows of earlier flows. If inOrder is set, it gives their order too.
	model   func() []row
	inOrder bool
	// promised is set if the order is the same even when nothing downstream depends on it.
	promised bool
	sortedBy key
	// check tests what model leaves open. It may be nil.
	check func() error
	most  int // bounds the number of records

	// rows are those seen in the tapped run.
	rows []row
	used bool
}

// drawing is a random graph with its model.
type drawing struct {
	*rand.Rand
	dir          string
	declarations []string
	connections  []string
	flows        []*flow
	inputs       map[string][]row
	// balanced lists the components whose every record leaves by exactly one port.
	balanced []string
}

const plentyOfRejects = "limit: 1000000;"

func draw(seed uint64, dir string) *drawing {
	d := &drawing{Rand: rand.New(rand.NewPCG(seed, 5)), dir: dir, inputs: map[string][]row{}}
	for range 1 + d.IntN(2) {
		d.input()
	}
	steps := []func(*flow){
		d.filter, d.reformat, d.sequence, d.lookup, d.leading, d.partition, d.partition, d.gather, d.merge, d.phaseBreak, d.throughFile, d.replicate,
		func(in *flow) { d.sort(in, d.key()) }, d.sortWithinGroups, d.checkOrder, d.summarise, d.summarise, d.summarise, d.dedup, d.dedup, d.join, d.join,
		d.project, d.stretches,
	}
	// In a large graph, one component's need for a repeatable order hides another's failure to ask. So half have a single step.
	count := pick(d.Rand, 1, 2+d.IntN(8))
	for range count {
		in := d.any()
		if count == 1 || d.oneIn(4) {
			in = d.splitAndRejoin(in)
		}
		pick(d.Rand, steps...)(in)
	}
	for _, f := range d.flows {
		if !f.used && d.oneIn(3) {
			d.project(f)
		}
	}
	return d
}

// any returns a flow, most often a recent one.
func (d *drawing) any() *flow {
	return d.flows[len(d.flows)-1-d.IntN(1+d.IntN(len(d.flows)))]
}

func (d *drawing) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d *drawing) key() key {
	by := randomKey(d.Rand)
	by.perPartition = d.oneIn(5)
	return by
}

// component declares a component. Its settings quote code with apostrophes.
func (d *drawing) component(kind, settings string, inputs ...*flow) string {
	name := fmt.Sprint(kind, len(d.declarations))
	d.declarations = append(d.declarations, fmt.Sprintf("%s %s { %s }", kind, name, strings.ReplaceAll(settings, "'", "`")))
	for i, in := range inputs {
		for _, port := range in.ports {
			d.connections = append(d.connections, fmt.Sprintf("%s -> %s.in%s;", port, name, when(kind == "join", fmt.Sprint(i))))
		}
		in.used = true
	}
	return name
}

func (d *drawing) balancing(kind, settings string, inputs ...*flow) string {
	name := d.component(kind, settings, inputs...)
	d.balanced = append(d.balanced, name)
	return name
}

func (d *drawing) add(port string, f flow) *flow {
	f.ports = append(f.ports, port)
	d.flows = append(d.flows, &f)
	return &f
}

// follows adds a flow whose order is that of another.
func (d *drawing) follows(port string, in *flow, model func() []row) *flow {
	return d.add(port, flow{model: model, inOrder: true, promised: in.promised, most: in.most})
}

const format = "format: 'record " + fields + " end'; "

func (d *drawing) input() {
	rows, path := randomRows(d.Rand), fmt.Sprintf("%s/in%d.dat", d.dir, len(d.inputs))
	d.inputs[path] = rows
	name := d.component("input_file", fmt.Sprintf("url: %q; %s", path, format))
	d.add(name+".out", flow{model: func() []row { return rows }, inOrder: true, promised: true, most: len(rows)})
}

func (d *drawing) phaseBreak(*flow) {
	d.declarations = append(d.declarations, pick(d.Rand, "phase;", "checkpoint;"))
}

// throughFile lands a flow in a multifile, and reads that in the next phase.
func (d *drawing) throughFile(in *flow) {
	url := fmt.Sprintf(`url: "%s/mfs/landed%d.dat"; `, d.dir, len(d.flows))
	dealt := d.roundRobin(in, partitions)
	d.component("output_file", url, dealt)
	d.phaseBreak(nil)
	out := d.follows(d.component("input_file", url+format)+".out", dealt, func() []row { return key{perPartition: true}.sorted(dealt.rows) })
	out.promised = true
}

func (d *drawing) replicate(in *flow) {
	d.follows(d.balancing("replicate", "", in)+".out", in, func() []row { return in.rows })
}

func (d *drawing) roundRobin(in *flow, depth int) *flow {
	out := d.follows(d.balancing("partition_by_round_robin", fmt.Sprintf("layout: %d;", depth), in)+".out", in, func() []row { return in.rows })
	out.check = func() error {
		for i, r := range out.rows {
			if r.partition != i%depth {
				return fmt.Errorf("record %d is in partition %d", i, r.partition)
			}
		}
		return nil
	}
	return out
}

func (d *drawing) partition(in *flow) {
	if d.oneIn(2) {
		d.roundRobin(in, 1+d.IntN(4))
		return
	}
	by := randomKey(d.Rand)
	out := d.follows(d.balancing("partition_by_key", by.settings()+"layout: 3;", in)+".out", in, func() []row { return in.rows })
	out.check = func() error {
		for _, group := range by.groups(out.rows, key{}) {
			if slices.ContainsFunc(group, func(r row) bool { return r.partition != group[0].partition }) {
				return fmt.Errorf("the key of %v is in several partitions", group[0])
			}
		}
		return nil
	}
}

// splitAndRejoin gives a flow whose order changes with the batch size, unless the planner is asked to fix it.
func (d *drawing) splitAndRejoin(in *flow) *flow {
	d.filter(in)
	d.gatherBoth(d.flows[len(d.flows)-1], d.flows[len(d.flows)-2])
	out := d.flows[len(d.flows)-1]
	out.most = in.most
	return out
}

func (d *drawing) gather(a *flow) { d.gatherBoth(a, d.any()) }

func (d *drawing) gatherBoth(a, b *flow) {
	both := flow{model: func() []row { return slices.Concat(a.rows, b.rows) }, inOrder: true, most: a.most + b.most}
	if overlap(a, b) {
		d.follows(d.balancing("gather", "", a)+".out", a, func() []row { return a.rows }).promised = false
	} else if d.oneIn(2) {
		d.add(d.balancing("gather", "", a, b)+".out", both)
	} else {
		both.ports, a.used, b.used = slices.Concat(a.ports, b.ports), true, true
		d.flows = append(d.flows, &both)
	}
}

func overlap(a, b *flow) bool {
	return slices.ContainsFunc(a.ports, func(port string) bool { return slices.Contains(b.ports, port) })
}

func (d *drawing) merge(a *flow) {
	if b, by := d.any(), randomKey(d.Rand); !overlap(a, b) {
		d.add(d.balancing("merge", by.settings(), a, b)+".out", flow{
			model:   func() []row { return by.sorted(slices.Concat(a.rows, b.rows)) },
			inOrder: true, promised: a.promised && b.promised, sortedBy: by, most: a.most + b.most,
		})
	}
}

// text returns the graph. Flows that nothing takes are written to files, and with taps all are, in their repeatable order.
func (d *drawing) text(taps bool) string {
	statements := slices.Concat(d.declarations, d.connections)
	for i, f := range d.flows {
		var targets []string
		if !f.used {
			statements = append(statements, fmt.Sprintf("output_file out%d { url: %q; }", i, d.path("out", i)))
			targets = append(targets, "out")
		}
		if taps {
			statements = append(statements,
				fmt.Sprintf("reformat tap%d { transform: `out :: reformat(in) = begin out.* :: in.*; out.n :: next_in_sequence(); out.p :: this_partition(); end;`; }", i),
				fmt.Sprintf("output_file seen%d { url: %q; format: `record decimal(\"|\") n, p; %s end`; } tap%[1]d -> seen%[1]d;", i, d.path("seen", i), fields))
			targets = append(targets, "tap")
		}
		for _, target := range targets {
			for _, port := range f.ports {
				statements = append(statements, fmt.Sprintf("%s -> %s%d;", port, target, i))
			}
		}
	}
	return strings.Join(statements, "\n")
}

func (d *drawing) path(stem string, flow int) string {
	return fmt.Sprintf("%s/%s%d.dat", d.dir, stem, flow)
}
