package xfr_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir/weir/dml/batch"
	"github.com/weir/weir/xfr"
)

// TestRandomPrograms checks the linker's reordering of code. It writes each
// program both as XFR and as Go closures, which run a record at a time in the order written.
func TestRandomPrograms(t *testing.T) {
	in := format(`record decimal("|") a, b; end`)
	for seed := range uint64(600) {
		g := generator{rand.New(rand.NewPCG(seed, 1)), 3 + int(seed%3), 0}
		body, result := g.block(3, false), g.expr(2)
		source := `let long v3 = 1; let long v4 = 2; let long[2] cells;
			out :: main(in) = begin let long v0 = in.a; let long v1 = in.b; let long v2 = 0; let long[2] slots;
			` + body.code + ` out :: ` + result.code + ` + v2 + slots[0]; end;`
		source = strings.ReplaceAll(source, "slots", []string{"slots", "cells"}[seed%2])
		source = strings.Replace(source, "0; let long[2] cells;", "0;", 1)
		p := load(t, source, xfr.Env{})
		f, err := p.Compile("main", []xfr.Param{{Type: in}}, nil)
		if err != nil {
			t.Fatal(source, err)
		}
		var lines, wants []string
		m := model{vars: [5]int64{3: 1, 4: 2}}
		for range 40 {
			m.vars[0], m.vars[1], m.vars[2], m.failed = g.Int64N(7)-2, g.Int64N(4), 0, false
			if seed%2 == 0 {
				m.slots = [2]int64{}
			}
			lines = append(lines, fmt.Sprint(m.vars[0], "|", m.vars[1]))
			body.run(&m)
			want := fmt.Sprint(result.run(&m) + m.vars[2] + m.slots[0])
			if m.failed {
				want = "reject: "
			}
			wants = append(wants, want)
		}
		need := f.Needs(batch.Need{})[0]
		for _, size := range []int{1, 7, 40} {
			for i, got := range runAll(p, f, in, need, lines, size) {
				if !matches(got, wants[i]) {
					t.Fatalf("seed %d, batches of %d, record %d (%s): got %s, want %s\n%s\n%s", seed, size, i, lines[i], got, wants[i], source, f.Disassemble())
				}
			}
		}
	}
}

// model is the state of a program: three locals, two globals, a vector and the sequence.
type model struct {
	vars            [5]int64
	slots           [2]int64
	sequence        int64
	failed, exiting bool
}

func (m *model) stopped() bool { return m.failed || m.exiting }

type fragment struct {
	code string
	run  func(*model) int64
}

type generator struct {
	*rand.Rand
	variables, names int
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (g *generator) expr(depth int) fragment {
	if depth == 0 {
		n, v := g.Int64N(4), g.IntN(g.variables)
		switch g.IntN(14) {
		case 0:
			return fragment{"next_in_sequence()", func(m *model) int64 { m.sequence += truth(!m.failed); return m.sequence }}
		case 1:
			return fragment{fmt.Sprintf("slots[%d]", n%2), func(m *model) int64 { return m.slots[n%2] }}
		case 2, 3, 4:
			return fragment{fmt.Sprint(n), func(*model) int64 { return n }}
		}
		return fragment{fmt.Sprint("v", v), func(m *model) int64 { return m.vars[v] }}
	}
	x, y, z := g.expr(g.IntN(depth)), g.expr(g.IntN(depth)), g.expr(g.IntN(depth))
	shaped := func(form string, run func(*model) int64) fragment {
		return fragment{strings.NewReplacer("X", x.code, "Y", y.code, "Z", z.code).Replace("(" + form + ")"), run}
	}
	switch g.IntN(7) {
	case 0:
		return shaped("X / Y", func(m *model) int64 {
			a, b := x.run(m), y.run(m)
			if b == 0 {
				m.failed = true
				return 0
			}
			return a / b
		})
	case 1:
		return shaped("X < Y || Z", func(m *model) int64 { return truth(x.run(m) < y.run(m) || z.run(m) != 0) })
	case 2:
		return shaped("if (X) Y else Z", func(m *model) int64 {
			if x.run(m) != 0 {
				return y.run(m)
			}
			return z.run(m)
		})
	case 3:
		return shaped("first_without_error(X, Y)", func(m *model) int64 {
			if m.failed {
				return 0
			}
			if v := x.run(m); !m.failed {
				return v
			}
			m.failed = false
			return y.run(m)
		})
	case 4:
		return shaped("X * Y % 11", func(m *model) int64 { return x.run(m) * y.run(m) % 11 })
	}
	return shaped("(X - Y) % 100", func(m *model) int64 { return (x.run(m) - y.run(m)) % 100 })
}

func (g *generator) block(depth int, canExit bool) fragment {
	var list []fragment
	code := ""
	for range 1 + g.IntN(4) {
		list = append(list, g.statement(depth, canExit))
		code += list[len(list)-1].code + "\n"
	}
	return fragment{"begin\n" + code + "end ", func(m *model) int64 {
		for _, s := range list {
			if !m.stopped() {
				s.run(m)
			}
		}
		return 0
	}}
}

func (g *generator) statement(depth int, canExit bool) fragment {
	e, v := g.expr(g.IntN(3)), g.IntN(g.variables)
	statement := func(code string, run func(*model)) fragment {
		return fragment{code, func(m *model) int64 { run(m); return 0 }}
	}
	assign := func(target string, place func(*model) *int64) fragment {
		return statement(target+" = "+e.code+";", func(m *model) {
			if value := e.run(m); !m.failed {
				*place(m) = value
			}
		})
	}
	g.names++
	switch choice := g.IntN(9); {
	case choice == 0 && canExit:
		return statement("if ("+e.code+") exit here;", func(m *model) { m.exiting = e.run(m) != 0 && !m.failed })
	case choice == 1:
		return assign(fmt.Sprintf("slots[%d]", v%2), func(m *model) *int64 { return &m.slots[v%2] })
	case choice == 2 && depth > 0:
		then, otherwise := g.block(depth-1, canExit), g.block(depth-1, canExit)
		return statement("if ("+e.code+") "+then.code+" else "+otherwise.code, func(m *model) {
			if e.run(m) != 0 {
				then.run(m)
			} else {
				otherwise.run(m)
			}
		})
	case choice == 3 && depth > 0:
		i, body := fmt.Sprint("i", g.names), g.block(depth-1, canExit)
		return statement(fmt.Sprintf("for (let int %s = 0, %[1]s < %s %% 4) %s", i, e.code, body.code), func(m *model) {
			for i := int64(0); !m.stopped() && i < e.run(m)%4; i++ {
				body.run(m)
			}
		})
	case choice == 4 && depth > 0:
		body := g.block(depth-1, true)
		return statement("begin block here "+body.code+" end block here", func(m *model) {
			body.run(m)
			m.exiting = false
		})
	}
	return assign(fmt.Sprint("v", v), func(m *model) *int64 { return &m.vars[v] })
}
