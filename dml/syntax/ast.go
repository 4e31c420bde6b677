// Package syntax parses DML and XFR. One grammar serves both, since record
// formats hold expressions and transforms hold types.
package syntax

import "github.com/weir/weir/dml/diag"

// At is embedded in every node, and holds the place that messages point to.
type At struct{ Pos diag.Pos }

// Place returns the node's place.
func (a At) Place() diag.Pos { return a.Pos }

// File is a parsed .dml or .xfr text.
type File struct {
	Decls []Decl
}

// Decl is one of *Include, *TypeDef, *Let and *Function.
type Decl interface{ Place() diag.Pos }

// Include is `include "path";`.
type Include struct {
	At
	Path string
}

// TypeDef is `type name = T;`. A bare type and `metadata type = T;` have no name.
type TypeDef struct {
	At
	Name string
	Type *Type
}

// Function is `[T] out :: name(params) = begin ... end;`. A body of the form
// `= expr;` is held as the one rule `out :: expr`.
type Function struct {
	At
	Name    string
	Results []*Param // empty for `:: name(...)`
	Params  []*Param
	Body    []Stmt
}

// Param is a function's argument or result. Type and Default may be nil.
type Param struct {
	At
	Name    string
	Type    *Type
	Default Expr
}

// Type is a type as written.
type Type struct {
	At
	// Prefixes are words such as "ebcdic", "unsigned" and "big endian".
	Prefixes []string
	// Base is a keyword such as "string" or "record", a type's name, or "vector".
	Base string
	// Size is the width, delimiter or prefix in parentheses, or a vector's length.
	Size *Size
	// Point is '.' or ',' where a decimal declares Scale, else 0.
	Point   byte
	Scale   int
	Pattern string // of a date or datetime
	Options []*Option
	Items   []*Item // of a record or union
	Elem    *Type   // of a vector
}

// Size holds one of: a length prefix; an expression, which is a delimiter if
// it is a string and may turn out to be a type's name if it is an *Ident; or
// neither, for `[]`.
type Size struct {
	At
	Prefix *Type
	Expr   Expr
}

// Option is `name` or `name = value` inside a type's parentheses.
type Option struct {
	At
	Name  string
	Value Expr
}

// Item is a field, a function field (Func is set) or a conditional (If is set).
// `T a, b;` gives two items that share their Type.
type Item struct {
	At
	Name    string
	Type    *Type
	Default Expr
	// Null is set by `= NULL` and by `= NULL(Marker)`.
	Null   bool
	Marker Expr

	Func *Function

	If         Expr
	Then, Else []*Item
}

// Key is `{a; b.c descending}`.
type Key struct {
	At
	Parts []*KeyPart
}

// KeyPart is one field of a key.
type KeyPart struct {
	At
	Path      []string
	Modifiers []string
}

// Stmt is a statement or a rule.
type Stmt interface{ Place() diag.Pos }

type (
	// Let is `let [T] name [= value];` or `constant T name = value;`.
	Let struct {
		At
		Name     string
		Type     *Type
		Value    Expr
		Constant bool
	}
	// Assign is `target = value;`.
	Assign struct {
		At
		Target, Value Expr
	}
	// Rule is `target :priority: value;`. Priority is 0 for `::`. In a
	// wildcard rule Target is a *Wildcard.
	Rule struct {
		At
		Target   Expr
		Priority int
		Value    Expr
	}
	// If is a statement. Else may be nil.
	If struct {
		At
		Cond       Expr
		Then, Else Stmt
	}
	// While is `while (cond) body`.
	While struct {
		At
		Cond Expr
		Body Stmt
	}
	// For is `for (header) body`.
	For struct {
		At
		Loop
		Body Stmt
	}
	// Block is `begin ... end` or `begin block Label ... end block Label`.
	Block struct {
		At
		Label string
		Body  []Stmt
	}
	// Exit is `exit Label;`.
	Exit struct {
		At
		Label string
	}
	// Switch is the statement form; its cases hold Body.
	Switch struct {
		At
		Subject Expr
		Cases   []*Case
	}
	// ExprStmt is a bare call.
	ExprStmt struct {
		At
		X Expr
	}
)

// Loop is the header `i, cond`, `let [T] i = start, cond` or `let [T] x in vector`.
type Loop struct {
	Var      string
	Declares bool
	Type     *Type
	Start    Expr
	Cond     Expr
	In       Expr
}

// Case is one arm of a switch. The default arm has no Values.
type Case struct {
	At
	Values []Expr
	Body   []Stmt
	Result Expr
}

// Expr is an expression. A *Key is one too.
type Expr interface{ Place() diag.Pos }

type (
	// Number is a literal. Hexadecimal is held in decimal digits; an exponent makes it real.
	Number struct {
		At
		Text string
		Real bool
	}
	// String is a literal with its escapes undone.
	String struct {
		At
		Value string
	}
	// Null is NULL.
	Null struct{ At }
	// Ident is a name.
	Ident struct {
		At
		Name string
	}
	// Field is `x.name`; its place is the name's.
	Field struct {
		At
		X    Expr
		Name string
	}
	// Wildcard is `x.*` or `x.(*, filter)`.
	Wildcard struct {
		At
		X, Filter Expr
	}
	// Index is `x[index]`.
	Index struct {
		At
		X, Index Expr
	}
	// Call is `name(args)`, or `receiver.name(args)` for a function field.
	Call struct {
		At
		Receiver Expr
		Name     string
		Args     []*Arg
	}
	// Unary has Op "-", "+", "!" or "~". `not` is held as "!".
	Unary struct {
		At
		Op string
		X  Expr
	}
	// Binary holds `and` as "&&" and `or` as "||". `member` is an Op too.
	Binary struct {
		At
		Op   string
		X, Y Expr
	}
	// Cond is `if (c) a [else b]` or `c ? a : b`.
	Cond struct {
		At
		Cond, Then, Else Expr
	}
	// Cast is `(T) x`.
	Cast struct {
		At
		Type *Type
		X    Expr
	}
	// TypeExpr is a type given as an argument. A type's bare name parses as an *Ident.
	TypeExpr struct {
		At
		Type *Type
	}
	// VectorLit is `[vector a, b]`.
	VectorLit struct {
		At
		Elems []Expr
	}
	// RecordLit is `[record name value ...]` or `[union name value]`.
	RecordLit struct {
		At
		Union  bool
		Fields []*Arg
	}
	// ForExpr is `for (header) : body`.
	ForExpr struct {
		At
		Loop
		Body Expr
	}
	// SwitchExpr is the expression form; its cases hold Result.
	SwitchExpr struct {
		At
		Subject Expr
		Cases   []*Case
	}
	// BlockExpr is `begin statements; value; end`.
	BlockExpr struct {
		At
		Body  []Stmt
		Value Expr
	}
)

// Arg is an argument, named or not, or a field of a record literal.
type Arg struct {
	At
	Name  string
	Value Expr
}
