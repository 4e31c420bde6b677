package syntax

import (
	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar, for participle. No production goes back once it has taken a
// token. Operators are read as a flat list, and a statement and a value share
// their productions; builder sorts both out as it makes the tree in ast.go.

// nouns say what each production is called in a message.
var nouns = map[string]string{
	"exprnode": "a value", "operandnode": "a value", "primarynode": "a value", "argnode": "a value",
	"wordnode": "a name", "name": "a name", "declaratornode": "a name", "optionnode": "an option",
	"string": "a quoted string", "number": "a number", "type": "a type", "typenode": "a type", "prefix": "a type",
	"stmtnode": "a statement", "itemnode": "a field", "branchnode": "a field", "sizenode": "a size or delimiter",
	"paramnode": "a name", "selectornode": "a field's name", "loopnode": "a loop variable", "variablenode": "a name",
	"paramsnode": `"("`, "functionnode": "a function's name", "literalnode": `"vector" or "record"`,
}

type fileNode struct {
	Decls []*declNode `parser:"( @@ | ';' )*"`
}

type declNode struct {
	Pos     lexer.Position
	Include lexer.Token  `parser:"(?= 'include' String) 'include' @String"`
	TypeDef *typeDefNode `parser:"| (?= 'metadata' 'type' | 'type' (Name | '=')) 'metadata'? 'type' @@"`
	Let     *letNode     `parser:"| @@"`
	// A format is one result with no name and no function.
	Results  []*paramNode  `parser:"| ( ( @@ ( ',' @@ )* )?"`
	Function *functionNode `parser:"    ( '::' @@ )? )!"`
}

type typeDefNode struct {
	Name lexer.Token `parser:"@Name? '='"`
	Type *typeNode   `parser:"@@"`
}

type functionNode struct {
	Name   *wordNode   `parser:"@@"`
	Params *paramsNode `parser:"@@ '='"`
	Body   *exprNode   `parser:"@@"`
}

type paramsNode struct {
	List []*paramNode `parser:"'(' ( @@ ( ',' @@ )* )? ')'"`
}

type paramNode struct {
	Pos     lexer.Position
	Type    *typeNode `parser:"( ( (?! Name ('::' | ',' | ')' | '=')) @@ )?"`
	Name    *wordNode `parser:"  @@? )!"`
	Default *exprNode `parser:"( '=' @@ )?"`
}

// wordNode is a name where nothing else can stand, so that a field may be called date or long.
type wordNode struct {
	Token lexer.Token `parser:"@(Name | Prefix | Type)"`
}

type typeNode struct {
	Pos      lexer.Position
	Prefixes []string      `parser:"@Prefix*"`
	Record   *recordNode   `parser:"( @@"`
	Base     lexer.Token   `parser:"| @(Type | Name)"`
	Sizes    []*sizeNode   `parser:"  ( '(' @@ ')' )* )"`
	Lengths  []*lengthNode `parser:"@@*"`
}

type recordNode struct {
	Kind    lexer.Token   `parser:"@('record' | 'union')"`
	Options []*optionNode `parser:"( '(' @@ ( ',' @@ )* ')' )?"`
	Items   []*itemNode   `parser:"( @@ | ';' )* 'end'"`
}

type lengthNode struct {
	Pos  lexer.Position
	Size *sizeNode `parser:"'[' @@? ']'"`
}

type sizeNode struct {
	Pos     lexer.Position
	Prefix  *typeNode     `parser:"( (?= Type | Prefix) @@"`
	Expr    *exprNode     `parser:"| @@ )"`
	Scale   lexer.Token   `parser:"@Number?"`
	Options []*optionNode `parser:"( ',' @@ )*"`
}

type optionNode struct {
	Pos   lexer.Position
	Scale string    `parser:"@('-' Number | Number)"`
	Name  *wordNode `parser:"| @@"`
	Value *exprNode `parser:"  ( '=' @@ )?"`
}

type itemNode struct {
	Pos   lexer.Position
	If    *exprNode         `parser:"'if' '(' @@ ')'"`
	Then  *branchNode       `parser:"@@"`
	Else  *branchNode       `parser:"( 'else' @@ )?"`
	Type  *typeNode         `parser:"| (?= Type | Prefix | Name) @@"`
	Names []*declaratorNode `parser:"@@ ( ',' @@ )* ';'"`
}

type branchNode struct {
	Items []*itemNode `parser:"'begin' ( @@ | ';' )* 'end' ';'? | @@"`
}

type declaratorNode struct {
	Name   *wordNode   `parser:"@@"`
	Params *paramsNode `parser:"@@?"`
	Value  *exprNode   `parser:"( '=' @@ )?"`
}

type letNode struct {
	Keyword  string        `parser:"@('let' | 'constant')"`
	Variable *variableNode `parser:"@@"`
	Value    *exprNode     `parser:"( '=' @@ )?"`
	End      *Terminator   `parser:"@@"`
}

type variableNode struct {
	Type *typeNode `parser:"( (?! (Name | Prefix) ('=' | ';' | ',' | 'in' (?! '=' | ';'))) @@ )?"`
	Name *wordNode `parser:"@@"`
}

type stmtNode struct {
	Pos    lexer.Position
	Let    *letNode    `parser:"@@"`
	If     *ifNode     `parser:"| @@"`
	While  *whileNode  `parser:"| @@"`
	For    *forNode    `parser:"| @@"`
	Block  *blockNode  `parser:"| @@ ';'?"`
	Switch *switchNode `parser:"| @@ ';'?"`
	Exit   *wordNode   `parser:"| (?= 'exit' Name) 'exit' @@ ';'?"`
	Simple *simpleNode `parser:"| @@"`
}

type ifNode struct {
	Cond *exprNode `parser:"'if' '(' @@ ')'"`
	Then *stmtNode `parser:"@@"`
	Else *stmtNode `parser:"( 'else' @@ )?"`
}

type whileNode struct {
	Cond *exprNode `parser:"'while' '(' @@ ')'"`
	Body *stmtNode `parser:"@@"`
}

type forNode struct {
	Loop   *loopNode `parser:"'for' '(' @@ ')'"`
	Yields bool      `parser:"@':'?"`
	Body   *stmtNode `parser:"@@"`
}

type loopNode struct {
	Declared *variableNode `parser:"( 'let' @@"`
	Name     *wordNode     `parser:"| @@ )"`
	In       *exprNode     `parser:"( 'in' @@"`
	Start    *exprNode     `parser:"| ( '=' @@ )? ','"`
	Cond     *exprNode     `parser:"  @@ )"`
}

type blockNode struct {
	Pos      lexer.Position
	Label    lexer.Token `parser:"'begin' ( (?= 'block' Name) 'block' @Name )?"`
	Body     []*stmtNode `parser:"( @@ | ';' )* 'end'"`
	EndLabel lexer.Token `parser:"( (?= 'block' Name) 'block' @Name )?"`
}

type switchNode struct {
	Pos     lexer.Position
	Subject *exprNode   `parser:"'switch' '(' @@ ')'"`
	Cases   []*caseNode `parser:"@@* 'end'"`
}

type caseNode struct {
	Pos    lexer.Position
	Values []*exprNode `parser:"( 'case' @@ ( ',' @@ )* | 'default' ) ':'"`
	Body   []*stmtNode `parser:"( @@ | ';' )*"`
}

// simpleNode is an assignment, a rule, a call, or the value of a block.
type simpleNode struct {
	Left     *exprNode   `parser:"@@"`
	Operator string      `parser:"( ( @('=' | '::') | @':'"`
	Priority lexer.Token `parser:"    @Number? ':' )"`
	Right    *exprNode   `parser:"  @@ )?"`
	End      *Terminator `parser:"@@"`
}

// Terminator is the production for the ; after a statement, which `else`, `end` and } make needless.
type Terminator struct{}

// Parse implements participle.Parseable.
func (*Terminator) Parse(tokens *lexer.PeekingLexer) error {
	switch next := tokens.Peek(); next.Value {
	case ";":
		tokens.Next()
	case "else", "end", "}":
	default:
		return &participle.UnexpectedTokenError{Unexpected: *next, Expect: `";"`}
	}
	return nil
}

type exprNode struct {
	Pos   lexer.Position
	First *operandNode     `parser:"@@"`
	Rest  []*operationNode `parser:"@@*"`
	Then  *exprNode        `parser:"( '?' @@ ':'"`
	Else  *exprNode        `parser:"  @@ )?"`
}

type operationNode struct {
	Operator operator     `parser:"@@"`
	Operand  *operandNode `parser:"@@"`
}

// operator is any token that has a precedence.
type operator struct{ lexer.Token }

func (o *operator) Parse(tokens *lexer.PeekingLexer) error {
	if precedence(tokens.Peek().Value) == 0 {
		return participle.NextMatch
	}
	o.Token = *tokens.Next()
	return nil
}

type operandNode struct {
	Pos      lexer.Position
	Primary  *primaryNode  `parser:"@@"`
	Suffixes []*suffixNode `parser:"@@*"`
	Cast     *typeNode     `parser:"| ( Cast @@ ')'"`
	Operator string        `parser:"  | @('-' | '+' | '!' | '~' | 'not') )"`
	Operand  *operandNode  `parser:"  @@"`
}

type primaryNode struct {
	Pos      lexer.Position
	Name     string       `parser:"@(Name | Prefix)"`
	Args     *argsNode    `parser:"@@?"`
	Constant lexer.Token  `parser:"| @(Number | String)"`
	Inner    *exprNode    `parser:"| '(':Sign @@ ')'"`
	Null     bool         `parser:"| @'NULL'"`
	Marker   *exprNode    `parser:"  ( '(' @@ ')' )?"`
	If       *exprNode    `parser:"| 'if' '(' @@ ')'"`
	Then     *exprNode    `parser:"  @@"`
	Else     *exprNode    `parser:"  ( 'else' @@ )?"`
	Loop     *loopNode    `parser:"| 'for' '(' @@ ')' ':'"`
	Element  *exprNode    `parser:"  @@"`
	Literal  *literalNode `parser:"| '[' @@ ']'"`
	Block    *blockNode   `parser:"| @@"`
	Switch   *switchNode  `parser:"| @@"`
	Key      *keyNode     `parser:"| @@"`
}

type literalNode struct {
	Kind   string            `parser:"@('record' | 'union')"`
	Fields []*fieldValueNode `parser:"( @@ ','? )*"`
	Elems  []*exprNode       `parser:"| 'vector' ( @@ ( ',' @@ )* )?"`
}

type fieldValueNode struct {
	Name  *wordNode `parser:"@@"`
	Value *exprNode `parser:"@@"`
}

type suffixNode struct {
	Pos      lexer.Position
	Selector *selectorNode `parser:"'.' @@"`
	Index    *exprNode     `parser:"| '[' @@ ']'"`
}

type selectorNode struct {
	Pos    lexer.Position
	Name   string    `parser:"@Name"`
	Args   *argsNode `parser:"@@?"`
	Filter *exprNode `parser:"| '*' | '(' '*' ',' @@ ')'"`
}

type argsNode struct {
	List []*argNode `parser:"'(' ( @@ ( ',' @@ )* )? ')'"`
}

type argNode struct {
	Pos   lexer.Position
	Name  string    `parser:"( (?= Name '=') @Name '=' )?"`
	Type  *typeNode `parser:"( (?= Type | Prefix | Name '[' (']' | Type)) @@"`
	Value *exprNode `parser:"| @@ )"`
}

type keyNode struct {
	Pos   lexer.Position
	Parts []*keyPartNode `parser:"'{' ( @@ | ';' | ',' )* '}'"`
}

type keyPartNode struct {
	Pos       lexer.Position
	Path      []string `parser:"@(Name | Prefix | Type) ( '.' @Name )* ( '(' ')' )?"`
	Modifiers []string `parser:"@(Name | Prefix)*"`
}
