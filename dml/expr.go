package dml

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
)

// literal is the value of a constant expression.
type literal Marker

func (l literal) whole() (int, bool) {
	n, err := strconv.ParseInt(l.Text, 10, 32)
	return int(n), err == nil && l.IsNumber
}

// fold works out an expression of literals, constants and whole-number
// arithmetic. Anything else is left for package xfr.
func (r *resolver) fold(e syntax.Expr) (literal, bool) {
	switch e := e.(type) {
	case *syntax.Number:
		return literal{e.Text, true}, true
	case *syntax.String:
		return literal{e.Value, false}, true
	case *syntax.Ident:
		if value, ok := r.scope.constants[e.Name]; ok && !r.fields[e.Name] {
			return value, true
		}
	case *syntax.Unary:
		switch x, _ := r.fold(e.X); {
		case x.IsNumber && e.Op == "+":
			return x, true
		case x.IsNumber && e.Op == "-":
			return literal{strings.TrimPrefix("-"+x.Text, "--"), true}, true
		}
	case *syntax.Binary:
		if x, ok := r.fold(e.X); ok {
			if y, ok := r.fold(e.Y); ok {
				return combine(e.Op, x, y)
			}
		}
	}
	return literal{}, false
}

func combine(op string, x, y literal) (literal, bool) {
	const longestText = 4096
	if op == "+" && !x.IsNumber && !y.IsNumber && len(x.Text)+len(y.Text) <= longestText {
		return literal{Text: x.Text + y.Text}, true
	}
	a, aWhole := x.whole()
	b, bWhole := y.whole()
	switch {
	case !aWhole || !bWhole:
		return literal{}, false
	case op == "+":
		a += b
	case op == "-":
		a -= b
	case op == "*":
		a *= b
	case op == "/" && b != 0:
		a /= b
	case op == "%" && b != 0:
		a %= b
	default:
		return literal{}, false
	}
	return literal{strconv.Itoa(a), true}, true
}

// Names returns the bare names that the expression uses and does not itself declare, each once.
func (e *Expr) Names() []string {
	var names []string
	for _, name := range freeNames(e.Syntax) {
		names = append(names, name.Name)
	}
	return names
}

func freeNames(e syntax.Expr) []*syntax.Ident {
	var names []*syntax.Ident
	known := map[string]bool{}
	syntax.Inspect(e, func(node any) bool {
		switch n := node.(type) {
		case *syntax.Let:
			known[n.Name] = true
		case *syntax.For:
			known[n.Var] = true
		case *syntax.ForExpr:
			known[n.Var] = true
		case *syntax.Type:
			return false
		case *syntax.Ident:
			if !known[n.Name] {
				known[n.Name] = true
				names = append(names, n)
			}
		}
		return true
	})
	return names
}

// checkNames makes sure that sizes and conditions use only earlier fields. It
// runs on the whole format, since a named type may use the fields around it.
func (r *resolver) checkNames(t *Type, visible map[string]int) {
	r.checkExpr(t.Extent.Expr, visible)
	if t.Kind == Vector {
		r.checkNames(t.Elem, visible)
	}
	var checked []Condition
	for _, f := range t.Fields {
		for i, c := range f.When {
			if i >= len(checked) || checked[i].Test != c.Test {
				r.checkExpr(c.Test, visible)
			}
		}
		checked = f.When
		r.checkNames(f.Type, visible)
		visible[f.Name]++
	}
	for _, f := range t.Fields {
		if visible[f.Name]--; visible[f.Name] == 0 {
			delete(visible, f.Name)
		}
	}
}

func (r *resolver) checkExpr(e *Expr, visible map[string]int) {
	if e == nil || len(r.faults) >= mostFaults {
		return
	}
	for _, name := range freeNames(e.Syntax) {
		isGlobal := func(g *syntax.Let) bool { return g.Name == name.Name }
		if visible[name.Name] == 0 && name.Name != "this_record" && r.scope.Types[name.Name] == nil && !slices.ContainsFunc(r.scope.Globals, isGlobal) {
			r.faults.Addf(name.Pos, "no earlier field or constant is named %s", name.Name).Hint = diag.Suggest(name.Name, slices.Sorted(maps.Keys(visible)))
			return
		}
	}
}

// declarations returns, as DML, the constants, types and functions that some
// nodes need from a scope. It leaves out the names in done, and adds to them.
func (s *Scope) declarations(nodes any, done map[string]bool) (lines []string) {
	if s == nil {
		return nil
	}
	need := func(name string) {
		if done[name] {
			return
		}
		done[name] = true
		add := func(decl any) { lines = append(append(lines, s.declarations(decl, done)...), syntax.Format(decl)) }
		if named, ok := s.named[name]; ok {
			add(named.decl)
		}
		for _, g := range s.Globals {
			if g.Name == name {
				add(g)
			}
		}
		for _, f := range s.Functions {
			if f.Name == name {
				add(f)
			}
		}
	}
	syntax.Inspect(nodes, func(node any) bool {
		switch n := node.(type) {
		case *syntax.Ident:
			need(n.Name)
		case *syntax.Call:
			need(n.Name)
		case *syntax.Type:
			need(n.Base)
		case *syntax.Option:
			need(n.Name)
		}
		return true
	})
	return lines
}

func equalExprs(a, b *Expr) bool {
	if a == nil || b == nil || a == b {
		return a == b
	}
	return syntax.FormatExpr(a.Syntax) == syntax.FormatExpr(b.Syntax) && (a.Scope == b.Scope ||
		slices.Equal(a.Scope.declarations(a.Syntax, map[string]bool{}), b.Scope.declarations(b.Syntax, map[string]bool{})))
}
