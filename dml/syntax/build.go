package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/weir/weir/dml/diag"
)

// builder turns the grammar's nodes into the tree, and reports what the
// grammar lets through for the sake of a better message.
type builder struct {
	src    *diag.Source
	faults diag.List
}

func (b *builder) at(pos lexer.Position) At { return At{diag.Pos{Source: b.src, Offset: pos.Offset}} }

func (b *builder) faultf(pos lexer.Position, format string, args ...any) *diag.Diagnostic {
	return b.faults.Addf(b.at(pos).Pos, format, args...)
}

func each[N, T any](nodes []N, build func(N) T) []T {
	var built []T
	for _, n := range nodes {
		built = append(built, build(n))
	}
	return built
}

func (b *builder) name(n *wordNode) (At, string) {
	if IsKeyword(n.Token.Value) {
		b.faultf(n.Token.Pos, "%s is a keyword, so it cannot be a name", n.Token.Value)
	}
	return b.at(n.Token.Pos), n.Token.Value
}

func (b *builder) file(n *fileNode) *File { return &File{Decls: each(n.Decls, b.decl)} }

func (b *builder) decl(n *declNode) Decl {
	switch {
	case n.Include.Value != "":
		return &Include{b.at(n.Include.Pos), b.text(n.Include)}
	case n.TypeDef != nil && n.TypeDef.Name.Value != "":
		return &TypeDef{b.at(n.TypeDef.Name.Pos), n.TypeDef.Name.Value, b.typ(n.TypeDef.Type)}
	case n.TypeDef != nil:
		return &TypeDef{b.at(n.Pos), "", b.typ(n.TypeDef.Type)}
	case n.Let != nil:
		return b.let(n.Let)
	case n.Function != nil:
		return b.function(n.Function, each(n.Results, b.param))
	}
	if first := n.Results[0]; len(n.Results) > 1 || first.Name != nil || first.Default != nil {
		b.faultf(n.Pos, "expected a record format, a type, a variable or a function").Hint =
			"fields stand between `record` and `end`; a function starts `out :: name(in) =`"
	}
	return &TypeDef{b.at(n.Pos), "", b.typ(n.Results[0].Type)}
}

func (b *builder) function(n *functionNode, results []*Param) *Function {
	f := &Function{Results: results, Params: each(n.Params.List, b.param)}
	f.At, f.Name = b.name(n.Name)
	switch body := n.Body.alone(); {
	case body != nil && body.Block != nil && body.Block.Label.Value == "":
		f.Body = b.block(body.Block).Body
	case body != nil && body.Block != nil:
		f.Body = []Stmt{b.block(body.Block)}
	case len(results) != 1:
		b.faultf(n.Body.Pos, "expected `begin`: only a function with one result can be a single value")
	default:
		f.Body = b.soleRule(results[0], n.Body)
	}
	return f
}

func (b *builder) soleRule(result *Param, value *exprNode) []Stmt {
	return []Stmt{&Rule{At: b.at(value.Pos), Target: &Ident{result.At, result.Name}, Value: b.expr(value)}}
}

func (b *builder) param(n *paramNode) *Param {
	p := &Param{At: b.at(n.Pos), Type: b.typ(n.Type), Default: b.expr(n.Default)}
	if n.Name == nil {
		b.faultf(n.Pos, "expected a name after this type")
	} else {
		p.At, p.Name = b.name(n.Name)
	}
	return p
}

func (b *builder) let(n *letNode) *Let {
	l := &Let{Type: b.typ(n.Variable.Type), Value: b.expr(n.Value), Constant: n.Keyword == "constant"}
	l.At, l.Name = b.name(n.Variable.Name)
	if l.Constant && l.Value == nil {
		b.faults.Addf(l.Pos, "the constant %s needs a value", l.Name)
	}
	return l
}

func (b *builder) typ(n *typeNode) *Type {
	if n == nil {
		return nil
	}
	t := &Type{At: b.at(n.Pos), Base: n.Base.Value}
	for i, word := range n.Prefixes {
		if word == "endian" && i > 0 {
			t.Prefixes[len(t.Prefixes)-1] += " endian"
		} else {
			t.Prefixes = append(t.Prefixes, word)
		}
	}
	if n.Record != nil {
		t.Base, t.Items = n.Record.Kind.Value, b.items(n.Record.Items)
		b.options(t, n.Record.Options)
	}
	sizes := n.Sizes
	if len(sizes) > 0 && (t.Base == "date" || t.Base == "datetime") {
		pattern, ok := b.expr(sizes[0].Expr).(*String)
		if ok && sizes[0].Scale.Value == "" {
			t.Pattern = pattern.Value
		} else {
			b.faultf(sizes[0].Pos, `expected a pattern in quotes, such as "YYYY-MM-DD"`)
		}
		b.options(t, sizes[0].Options)
		sizes = sizes[1:]
	}
	if len(sizes) > 0 {
		b.size(t, sizes[0])
	}
	if len(sizes) > 1 && isSizedType(t.Base) {
		b.faultf(sizes[1].Pos, "%s has its size already", t.Base)
	}
	for _, length := range n.Lengths {
		t = &Type{At: t.At, Base: "vector", Elem: t, Size: &Size{At: b.at(length.Pos)}}
		if length.Size != nil {
			b.size(t, length.Size)
		}
	}
	return t
}

func (b *builder) size(t *Type, n *sizeNode) {
	t.Size = &Size{b.at(n.Pos), b.typ(n.Prefix), b.expr(n.Expr)}
	switch e := t.Size.Expr.(type) {
	case *Number:
		if width, scale, ok := strings.Cut(e.Text, "."); ok {
			e.Text = width
			b.scale(t, n.Pos, '.', scale)
		}
	case *Binary:
		if left, ok := e.X.(*Ident); ok && t.Elem != nil && e.Op == "==" && left.Name == "delimiter" {
			t.Size.Expr = e.Y
		}
	}
	if scale, ok := strings.CutPrefix(n.Scale.Value, "."); ok {
		b.scale(t, n.Scale.Pos, '.', scale)
	} else if scale != "" {
		b.faultf(n.Scale.Pos, `expected "." or "," before the scale`)
	}
	b.options(t, n.Options)
}

func (b *builder) scale(t *Type, pos lexer.Position, point byte, text string) {
	scale, err := strconv.Atoi(text)
	switch {
	case t.Point != 0:
		b.faultf(pos, "the scale is given twice")
	case err != nil:
		b.faultf(pos, "a scale is a small whole number")
	}
	t.Point, t.Scale = point, scale
}

func (b *builder) options(t *Type, nodes []*optionNode) {
	for _, n := range nodes {
		if n.Name == nil {
			b.scale(t, n.Pos, ',', n.Scale)
		} else {
			t.Options = append(t.Options, &Option{b.at(n.Pos), n.Name.Token.Value, b.expr(n.Value)})
		}
	}
}

func (b *builder) items(nodes []*itemNode) []*Item { return slices.Concat(each(nodes, b.item)...) }

func (b *builder) item(n *itemNode) []*Item {
	if n.If == nil {
		t := b.typ(n.Type)
		return each(n.Names, func(d *declaratorNode) *Item { return b.field(t, d) })
	}
	item := &Item{At: b.at(n.Pos), If: b.expr(n.If), Then: b.items(n.Then.Items)}
	if n.Else != nil {
		item.Else = b.items(n.Else.Items)
	}
	return []*Item{item}
}

func (b *builder) field(t *Type, n *declaratorNode) *Item {
	item := &Item{Type: t}
	item.At, item.Name = b.name(n.Name)
	switch value := n.Value.alone(); {
	case n.Params != nil && n.Value == nil:
		b.faults.Addf(item.Pos, "the function field %s needs `= value`", item.Name)
	case n.Params != nil:
		result := &Param{At: item.At, Name: "out", Type: t}
		item.Func = &Function{item.At, item.Name, []*Param{result}, each(n.Params.List, b.param), b.soleRule(result, n.Value)}
	case value != nil && value.Null:
		item.Null, item.Marker = true, b.expr(value.Marker)
	default:
		item.Default = b.expr(n.Value)
	}
	return item
}

func (b *builder) stmt(n *stmtNode) Stmt {
	if n == nil {
		return nil
	}
	switch at := b.at(n.Pos); {
	case n.Let != nil:
		return b.let(n.Let)
	case n.If != nil:
		return &If{at, b.expr(n.If.Cond), b.stmt(n.If.Then), b.stmt(n.If.Else)}
	case n.While != nil:
		return &While{at, b.expr(n.While.Cond), b.stmt(n.While.Body)}
	case n.For != nil:
		if n.For.Yields {
			b.faultf(n.Pos, "the vector that this `for` builds is not used").Hint = "for a loop, leave out the colon"
		}
		return &For{at, b.loop(n.For.Loop), b.stmt(n.For.Body)}
	case n.Block != nil:
		return b.block(n.Block)
	case n.Switch != nil:
		return &Switch{at, b.expr(n.Switch.Subject), b.cases(n.Switch, func(c *Case, n *caseNode) { c.Body = each(n.Body, b.stmt) })}
	case n.Exit != nil:
		return &Exit{at, n.Exit.Token.Value}
	}
	return b.simple(n.Pos, n.Simple)
}

func (b *builder) simple(pos lexer.Position, n *simpleNode) Stmt {
	at, left := b.at(pos), b.expr(n.Left)
	switch n.Operator {
	case "":
		if _, ok := left.(*Call); !ok {
			b.faultf(pos, "this value is not used").Hint = "a rule is `out.field :: value;` and an assignment is `name = value;`"
		}
		return &ExprStmt{at, left}
	case "=":
		return &Assign{at, left, b.expr(n.Right)}
	}
	rule := &Rule{At: at, Target: left, Value: b.expr(n.Right)}
	if text := n.Priority.Value; text != "" {
		var err error
		if rule.Priority, err = strconv.Atoi(text); err != nil || rule.Priority == 0 {
			b.faultf(n.Priority.Pos, "a priority is a whole number from 1")
		}
	}
	return rule
}

func (b *builder) block(n *blockNode) *Block {
	if end := n.EndLabel; end.Value != "" && end.Value != n.Label.Value {
		b.faultf(end.Pos, "this `end` does not close a block named %s", end.Value)
	}
	return &Block{b.at(n.Pos), n.Label.Value, each(n.Body, b.stmt)}
}

func (b *builder) loop(n *loopNode) Loop {
	loop := Loop{Start: b.expr(n.Start), Cond: b.expr(n.Cond), In: b.expr(n.In)}
	name := n.Name
	if n.Declared != nil {
		name, loop.Declares, loop.Type = n.Declared.Name, true, b.typ(n.Declared.Type)
	}
	_, loop.Var = b.name(name)
	return loop
}

func (b *builder) cases(n *switchNode, fill func(*Case, *caseNode)) []*Case {
	hasDefault := false
	return each(n.Cases, func(arm *caseNode) *Case {
		c := &Case{At: b.at(arm.Pos), Values: each(arm.Values, b.expr)}
		switch {
		case len(arm.Values) == 0 && hasDefault:
			b.faultf(arm.Pos, "this switch has a default already")
		case len(arm.Values) > 0 && len(arm.Body) == 0:
			b.faultf(arm.Pos, "this case is empty, and cases do not fall through").Hint =
				"share an arm with `case 1, 2:`, or do nothing with `begin end`"
		default:
			hasDefault = hasDefault || len(arm.Values) == 0
			fill(c, arm)
		}
		return c
	})
}
