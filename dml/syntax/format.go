package syntax

import (
	"fmt"
	"strings"
)

// FormatExpr returns an expression as one line that parses back to the same tree.
func FormatExpr(e Expr) string { return Format(e) }

// Format returns an expression, statement, function, type or record item as one line.
func Format(node any) string {
	var p printer
	p.print(node)
	return p.String()
}

type printer struct{ strings.Builder }

// tight is an expression that needs parentheses unless it binds at least as tightly as level.
type tight struct {
	Expr
	level int
}

// How tightly the forms that are not binary operators bind.
const (
	openLevel    = 0
	unaryLevel   = 11
	postfixLevel = 12
)

func level(e Expr) int {
	switch e := e.(type) {
	case *Binary:
		return precedence(e.Op)
	case *Unary, *Cast:
		return unaryLevel
	case *Cond, *ForExpr, *BlockExpr, *SwitchExpr:
		return openLevel
	}
	return postfixLevel
}

// joined lays out nodes for print with a separator between them.
func joined[T any](nodes []T, separator string) []any {
	var parts []any
	for i, node := range nodes {
		if i > 0 {
			parts = append(parts, separator)
		}
		parts = append(parts, node)
	}
	return parts
}

// when lays out parts for print only if they are present.
func when(present bool, parts ...any) []any {
	if present {
		return parts
	}
	return nil
}

func (p *printer) print(parts ...any) {
	for _, part := range parts {
		switch n := part.(type) {
		case string:
			p.WriteString(n)
		case int:
			fmt.Fprint(p, n)
		case []any:
			p.print(n...)
		case tight:
			if level(n.Expr) < n.level {
				p.print("(", n.Expr, ")")
			} else {
				p.print(n.Expr)
			}
		default:
			if !p.expr(n) && !p.stmt(n) {
				p.declaration(n)
			}
		}
	}
}

func (p *printer) expr(node any) bool {
	switch n := node.(type) {
	case *Number:
		p.print(n.Text)
	case *String:
		p.print(Quote(n.Value))
	case *Null:
		p.print("NULL")
	case *Ident:
		p.print(n.Name)
	case *Field:
		p.print(tight{n.X, postfixLevel}, ".", n.Name)
	case *Wildcard:
		p.print(tight{n.X, postfixLevel}, when(n.Filter == nil, ".*"), when(n.Filter != nil, ".(*, ", n.Filter, ")"))
	case *Index:
		p.print(tight{n.X, postfixLevel}, "[", n.Index, "]")
	case *Call:
		p.print(when(n.Receiver != nil, tight{n.Receiver, postfixLevel}, "."), n.Name, "(", joined(n.Args, ", "), ")")
	case *Arg:
		p.print(when(n.Name != "", n.Name, "="), n.Value)
	case *Unary:
		p.print(n.Op, tight{n.X, unaryLevel})
	case *Binary:
		p.print(tight{n.X, level(n)}, " ", n.Op, " ", tight{n.Y, level(n) + 1})
	case *Cond:
		p.print("if (", n.Cond, ") ", tight{n.Then, openLevel + 1}, when(n.Else != nil, " else ", n.Else))
	case *Cast:
		p.print("(", n.Type, ") ", tight{n.X, postfixLevel})
	case *TypeExpr:
		p.print(n.Type)
	case *VectorLit:
		p.print("[vector", when(len(n.Elems) > 0, " "), joined(n.Elems, ", "), "]")
	case *RecordLit:
		p.print(when(n.Union, "[union"), when(!n.Union, "[record"))
		for _, field := range n.Fields {
			p.print(" ", field.Name, " ", field.Value)
		}
		p.print("]")
	case *ForExpr:
		p.print(n.Loop, " : ", n.Body)
	case *SwitchExpr:
		p.print("switch (", n.Subject, ") ", joined(n.Cases, " "), " end")
	case *BlockExpr:
		p.print("begin ", joined(n.Body, " "), " ", tight{n.Value, openLevel + 1}, "; end")
	case *Key:
		p.print("{", joined(n.Parts, "; "), "}")
	case *KeyPart:
		p.print(joined(n.Path, "."), when(len(n.Modifiers) > 0, " "), joined(n.Modifiers, " "))
	default:
		return false
	}
	return true
}

func (p *printer) stmt(node any) bool {
	switch n := node.(type) {
	case *Let:
		p.print(when(n.Constant, "constant "), when(!n.Constant, "let "), when(n.Type != nil, n.Type, " "),
			n.Name, when(n.Value != nil, " = ", n.Value), ";")
	case *Assign:
		p.print(tight{n.Target, openLevel + 1}, " = ", n.Value, ";")
	case *Rule:
		p.print(tight{n.Target, openLevel + 1}, " :", when(n.Priority != 0, n.Priority), ": ", n.Value, ";")
	case *If:
		p.print("if (", n.Cond, ") ", n.Then, when(n.Else != nil, " else ", n.Else))
	case *While:
		p.print("while (", n.Cond, ") ", n.Body)
	case *For:
		p.print(n.Loop, " ", n.Body)
	case Loop:
		p.print("for (", when(n.Declares, "let "), when(n.Type != nil, n.Type, " "), n.Var,
			when(n.Start != nil, " = ", n.Start), when(n.Cond != nil, ", ", n.Cond), when(n.In != nil, " in ", n.In), ")")
	case *Block:
		p.print("begin ", when(n.Label != "", "block ", n.Label, " "), joined(n.Body, " "), " end")
	case *Exit:
		p.print("exit ", n.Label, ";")
	case *Switch:
		p.print("switch (", n.Subject, ") ", joined(n.Cases, " "), " end")
	case *Case:
		p.print(when(len(n.Values) == 0, "default"), when(len(n.Values) > 0, "case ", joined(n.Values, ", ")), ": ",
			joined(n.Body, " "), when(n.Result != nil, tight{n.Result, openLevel + 1}, ";"))
	case *ExprStmt:
		p.print(n.X, ";")
	default:
		return false
	}
	return true
}

func (p *printer) declaration(node any) {
	switch n := node.(type) {
	case *File:
		p.print(joined(n.Decls, " "))
	case *Include:
		p.print("include ", Quote(n.Path), ";")
	case *TypeDef:
		p.print(when(n.Name != "", "type ", n.Name, " = "), n.Type, ";")
	case *Function:
		p.print(joined(n.Results, ", "), " :: ", n.Name, "(", joined(n.Params, ", "), ") = begin ", joined(n.Body, " "), " end;")
	case *Param:
		p.print(when(n.Type != nil, n.Type, " "), n.Name, when(n.Default != nil, " = ", n.Default))
	case *Type:
		p.typ(n)
	case *Option:
		p.print(n.Name, when(n.Value != nil, "=", n.Value))
	case *Item:
		p.items([]*Item{n})
	}
}

func (p *printer) typ(t *Type) {
	p.print(joined(t.Prefixes, " "), when(len(t.Prefixes) > 0, " "))
	scale := when(t.Point != 0, string(t.Point), t.Scale)
	options := when(len(t.Options) > 0, ", ", joined(t.Options, ", "))
	var size []any
	if t.Size != nil {
		size = []any{when(t.Size.Prefix != nil, t.Size.Prefix), when(t.Size.Expr != nil, t.Size.Expr)}
	}
	switch {
	case t.Elem != nil:
		p.print(t.Elem, "[", size, scale, options, "]")
	case t.Base == "record" || t.Base == "union":
		p.print(t.Base, when(len(t.Options) > 0, "(", joined(t.Options, ", "), ")"), " ")
		p.items(t.Items)
		p.print(" end")
	case t.Pattern != "":
		p.print(t.Base, "(", Quote(t.Pattern), options, ")", when(size != nil, "(", size, scale, ")"))
	default:
		p.print(t.Base, when(size != nil, "(", size, scale, options, ")"))
	}
}

func (p *printer) items(items []*Item) {
	for i, item := range items {
		p.print(when(i > 0, " "))
		if item.If != nil {
			p.print("if (", item.If, ") begin ")
			p.items(item.Then)
			if len(item.Else) > 0 {
				p.print(" end else begin ")
				p.items(item.Else)
			}
			p.print(" end")
			continue
		}
		p.print(when(i == 0 || items[i-1].Type != item.Type, item.Type, " "), item.Name)
		if f := item.Func; f != nil {
			p.print("(", joined(f.Params, ", "), ") = ", f.Body[0].(*Rule).Value)
		}
		p.print(when(item.Default != nil, " = ", item.Default), when(item.Null, " = NULL"), when(item.Marker != nil, "(", item.Marker, ")"))
		shares := i+1 < len(items) && items[i+1].Type == item.Type
		p.print(when(shares, ","), when(!shares, ";"))
	}
}
