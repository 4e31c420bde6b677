package syntax

import (
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// precedence is higher for operators that bind more tightly, and 0 for what is no operator.
func precedence(operator string) int {
	switch operator {
	case "||", "or":
		return 1
	case "&&", "and":
		return 2
	case "|":
		return 3
	case "^":
		return 4
	case "&":
		return 5
	case "==", "!=":
		return 6
	case "<", "<=", ">", ">=", "member":
		return 7
	case "<<", ">>":
		return 8
	case "+", "-":
		return 9
	case "*", "/", "%":
		return 10
	}
	return 0
}

// asSign gives the one spelling that the tree holds for an operator.
func asSign(operator string) string {
	switch operator {
	case "and":
		return "&&"
	case "or":
		return "||"
	case "not":
		return "!"
	}
	return operator
}

// alone returns the one primary that an expression consists of, or nil.
func (n *exprNode) alone() *primaryNode {
	if n == nil || len(n.Rest) > 0 || n.Then != nil || len(n.First.Suffixes) > 0 {
		return nil
	}
	return n.First.Primary
}

func (b *builder) expr(n *exprNode) Expr {
	if n == nil {
		return nil
	}
	e, _ := b.climb(b.operand(n.First), n.Rest, 1)
	if n.Then != nil {
		return &Cond{b.at(n.Pos), e, b.expr(n.Then), b.expr(n.Else)}
	}
	return e
}

// climb joins to left the operations of at least the given precedence, and returns those after them.
func (b *builder) climb(left Expr, rest []*operationNode, least int) (Expr, []*operationNode) {
	for len(rest) > 0 && precedence(rest[0].Operator.Value) >= least {
		operator := rest[0].Operator
		var right Expr
		right, rest = b.climb(b.operand(rest[0].Operand), rest[1:], precedence(operator.Value)+1)
		left = &Binary{b.at(operator.Pos), asSign(operator.Value), left, right}
	}
	return left, rest
}

func (b *builder) operand(n *operandNode) Expr {
	switch {
	case n.Cast != nil:
		return &Cast{b.at(n.Pos), b.typ(n.Cast), b.operand(n.Operand)}
	case n.Operand != nil:
		return &Unary{b.at(n.Pos), asSign(n.Operator), b.operand(n.Operand)}
	}
	e := b.primary(n.Primary)
	for _, suffix := range n.Suffixes {
		switch s := suffix.Selector; {
		case s == nil:
			e = &Index{b.at(suffix.Pos), e, b.expr(suffix.Index)}
		case s.Args != nil:
			e = &Call{b.at(s.Pos), e, s.Name, each(s.Args.List, b.arg)}
		case s.Name != "":
			e = &Field{b.at(s.Pos), e, s.Name}
		default:
			e = &Wildcard{b.at(s.Pos), e, b.expr(s.Filter)}
		}
	}
	return e
}

func (b *builder) primary(n *primaryNode) Expr {
	switch at := b.at(n.Pos); {
	case n.Args != nil:
		return &Call{at, nil, n.Name, each(n.Args.List, b.arg)}
	case n.Name != "":
		return &Ident{at, n.Name}
	case n.Constant.Type == stringToken:
		return &String{at, b.text(n.Constant)}
	case n.Constant.Type == numberToken:
		return b.number(n.Constant)
	case n.Null:
		if n.Marker != nil {
			b.faultf(n.Pos, "NULL(marker) belongs after a field's name in a record format")
		}
		return &Null{at}
	case n.If != nil:
		return &Cond{at, b.expr(n.If), b.expr(n.Then), b.expr(n.Else)}
	case n.Loop != nil:
		return &ForExpr{at, b.loop(n.Loop), b.expr(n.Element)}
	case n.Literal != nil && n.Literal.Kind == "":
		return &VectorLit{at, each(n.Literal.Elems, b.expr)}
	case n.Literal != nil:
		return &RecordLit{at, n.Literal.Kind == "union", each(n.Literal.Fields, b.fieldValue)}
	case n.Block != nil:
		return b.blockValue(n.Pos, n.Block.Body)
	case n.Switch != nil:
		return b.switchValue(n.Switch)
	case n.Key != nil:
		return b.key(n.Key)
	}
	return b.expr(n.Inner)
}

func (b *builder) arg(n *argNode) *Arg {
	if n.Type != nil {
		return &Arg{b.at(n.Pos), n.Name, &TypeExpr{b.at(n.Type.Pos), b.typ(n.Type)}}
	}
	return &Arg{b.at(n.Pos), n.Name, b.expr(n.Value)}
}

func (b *builder) fieldValue(n *fieldValueNode) *Arg {
	at, name := b.name(n.Name)
	return &Arg{at, name, b.expr(n.Value)}
}

func (b *builder) key(n *keyNode) *Key {
	return &Key{b.at(n.Pos), each(n.Parts, func(p *keyPartNode) *KeyPart { return &KeyPart{b.at(p.Pos), p.Path, p.Modifiers} })}
}

func (b *builder) number(token lexer.Token) *Number {
	text := strings.ToLower(token.Value)
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		value, err := strconv.ParseUint(digits, 16, 64)
		if err != nil {
			b.faultf(token.Pos, "a hexadecimal number has at most 16 digits")
		}
		text = strconv.FormatUint(value, 10)
	}
	if text[0] == '.' {
		text = "0" + text
	}
	return &Number{b.at(token.Pos), text, strings.Contains(text, "e")}
}

func (b *builder) text(token lexer.Token) string {
	text, err := Unquote(strings.TrimPrefix(token.Value, "U"))
	b.faults.Add(b.at(token.Pos).Pos, err)
	return text
}

// blockValue reads statements as a value, which the last of them gives.
func (b *builder) blockValue(pos lexer.Position, body []*stmtNode) Expr {
	if len(body) == 0 {
		b.faultf(pos, "expected a value here")
		return &Null{b.at(pos)}
	}
	last := len(body) - 1
	if last == 0 {
		return b.stmtValue(body[0])
	}
	return &BlockExpr{b.at(pos), each(body[:last], b.stmt), b.stmtValue(body[last])}
}

func (b *builder) switchValue(n *switchNode) Expr {
	return &SwitchExpr{b.at(n.Pos), b.expr(n.Subject), b.cases(n, func(c *Case, n *caseNode) { c.Result = b.blockValue(n.Pos, n.Body) })}
}

func (b *builder) stmtValue(n *stmtNode) Expr {
	switch {
	case n == nil:
		return nil
	case n.If != nil:
		return &Cond{b.at(n.Pos), b.expr(n.If.Cond), b.stmtValue(n.If.Then), b.stmtValue(n.If.Else)}
	case n.For != nil && n.For.Yields:
		return &ForExpr{b.at(n.Pos), b.loop(n.For.Loop), b.stmtValue(n.For.Body)}
	case n.Block != nil:
		return b.blockValue(n.Pos, n.Block.Body)
	case n.Switch != nil:
		return b.switchValue(n.Switch)
	case n.Simple != nil && n.Simple.Operator == "":
		return b.expr(n.Simple.Left)
	}
	b.faultf(n.Pos, "expected a value here, but found a statement").Hint = "a block that is used as a value ends with that value"
	return &Null{b.at(n.Pos)}
}
