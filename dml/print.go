package dml

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/syntax"
)

// String returns the type as one line of DML.
func (t *Type) String() string {
	if t == nil {
		return "no type"
	}
	return (&printer{}).file(t, " ")
}

// Print returns the type as a DML file, a field to a line.
func Print(t *Type) string { return (&printer{indent: "  "}).file(t, "\n") + ";\n" }

type printer struct {
	strings.Builder
	indent string // or "" for one line
	depth  int
	// charset is the one that the outermost record declares for all its fields.
	charset *charset.Set
	// declarations holds what the type's expressions use, so that the text stands alone.
	declarations []string
	declared     map[string]bool
}

func (p *printer) file(t *Type, separator string) string {
	p.charset, p.declared = charset.UTF8, map[string]bool{}
	if set := firstCharset(t); t.Kind == Record && set != nil {
		p.WriteString(p.charsetPrefix(set))
		p.charset = set
	}
	p.typ(t)
	return strings.Join(append(p.declarations, p.String()), separator)
}

func (p *printer) line(text string) {
	if p.indent == "" {
		p.WriteString(" " + text)
	} else {
		p.WriteString("\n" + strings.Repeat(p.indent, p.depth) + text)
	}
}

func (p *printer) code(node any, scope *Scope) string {
	p.declarations = append(p.declarations, scope.declarations(node, p.declared)...)
	return syntax.Format(node)
}

func (p *printer) expr(e *Expr) string { return p.code(e.Syntax, e.Scope) }

func (p *printer) typ(t *Type) {
	switch t.Kind {
	case Vector:
		p.typ(t.Elem)
		size := p.extent(t.Extent)
		if t.Extent.Delimiter != "" {
			size = "delimiter==" + size
		}
		p.WriteString("[" + size + numberOption("max", t.Extent.Max) + word(t.Extent.Reserved, ", reserved") + "]")
	case Record:
		p.WriteString(word(t.Union, "union") + word(!t.Union, "record") + word(t.PadTo > 0, fmt.Sprintf("(pad_to=%d)", t.PadTo)))
		p.depth++
		p.fields(t.Fields, 0)
		for _, f := range t.Functions {
			p.line("")
			p.typ(f.Type)
			params := make([]string, len(f.Params))
			for i, param := range f.Params {
				params[i] = p.code(param, f.Scope)
			}
			fmt.Fprintf(p, " %s(%s) = %s;", f.Name, strings.Join(params, ", "), p.code(f.Body[0].(*syntax.Rule).Value, f.Scope))
		}
		p.depth--
		p.line("end")
	default:
		p.WriteString(p.scalar(t))
	}
}

// fields prints fields that share their first few conditions, which are printed already.
func (p *printer) fields(fields []*Field, shared int) {
	for len(fields) > 0 {
		if len(fields[0].When) == shared {
			p.field(fields[0])
			fields = fields[1:]
			continue
		}
		p.line("")
		fields = p.conditional(fields, shared)
	}
}

// conditional prints the `if` that the first field stands under, and returns the fields after it.
func (p *printer) conditional(fields []*Field, shared int) []*Field {
	under := func(fields []*Field, level int, holds func(Condition) bool) int {
		n := slices.IndexFunc(fields, func(f *Field) bool { return len(f.When) <= level || !holds(f.When[level]) })
		if n < 0 {
			return len(fields)
		}
		return n
	}
	test := fields[0].When[shared].Test
	all := under(fields, shared, func(c Condition) bool { return c.Test == test })
	then := under(fields[:all], shared, func(c Condition) bool { return !c.Else })
	p.WriteString("if (" + p.expr(test) + ") ")
	p.block(fields[:then], shared+1)
	if rest := fields[then:all]; len(rest) > 0 {
		p.WriteString(" else ")
		if under(rest, shared+1, func(c Condition) bool { return c.Test == rest[0].When[shared+1].Test }) == len(rest) {
			p.conditional(rest, shared+1)
		} else {
			p.block(rest, shared+1)
		}
	}
	return fields[all:]
}

func (p *printer) block(fields []*Field, shared int) {
	p.WriteString("begin")
	p.depth++
	p.fields(fields, shared)
	p.depth--
	p.line("end")
}

func (p *printer) field(f *Field) {
	p.line("")
	p.typ(f.Type)
	p.WriteString(" " + f.Name)
	switch {
	case f.Flagged:
		p.WriteString(" = NULL")
	case f.Marker != nil && f.Marker.IsNumber:
		p.WriteString(" = NULL(" + f.Marker.Text + ")")
	case f.Marker != nil:
		p.WriteString(" = NULL(" + syntax.Quote(f.Marker.Text) + ")")
	case f.Default != nil:
		p.WriteString(" = " + p.expr(f.Default))
	}
	p.WriteString(";")
}

func (p *printer) extent(e Extent) string {
	switch {
	case e.Delimiter == "\x00":
		return `""`
	case e.Delimiter != "":
		return syntax.Quote(e.Delimiter)
	case e.Prefix != nil:
		return p.scalar(e.Prefix)
	case e.Expr != nil:
		return p.expr(e.Expr)
	case e.Characters > 0:
		return strconv.Itoa(e.Characters) + ", characters"
	}
	return strconv.Itoa(e.Fixed)
}

func (p *printer) charsetPrefix(set *charset.Set) string {
	return word(set != p.charset, strings.ReplaceAll(set.Name(), "-", "_")+" ")
}

func word(present bool, text string) string {
	if present {
		return text
	}
	return ""
}

func numberOption(name string, n int) string { return word(n != 0, ", "+name+"="+strconv.Itoa(n)) }

func textOption(name, text string) string { return word(text != "", ", "+name+"="+syntax.Quote(text)) }

func (p *printer) scalar(t *Type) string {
	prefix, size := p.charsetPrefix(t.Charset), p.extent(t.Extent)
	order := word(t.BigEndian, "big endian ")
	switch t.Kind {
	case String:
		return prefix + "string(" + size + numberOption("maximum_length", t.MaxLength) + ")"
	case Void:
		return prefix + "void(" + size + numberOption("maximum_length", t.MaxLength) + ")"
	case Integer:
		return prefix + order + word(t.Unsigned, "unsigned ") + "integer(" + size + ")"
	case Real:
		if t.Storage == IBMFloat {
			order = word(!t.BigEndian, "little endian ") + "ibm "
		}
		return prefix + order + "real(" + size + ")"
	case Decimal:
		return prefix + decimalText(t, size)
	}
	text := prefix + word(t.Kind == Date, "date(") + word(t.Kind == Datetime, "datetime(") +
		syntax.Quote(t.Pattern.String()) + numberOption("century", t.Pattern.Century()) + ")"
	switch {
	case t.Storage != Text:
		holder := *t
		holder.Digits = min(digitsHeld(t), MaxDigits)
		return text + "(" + decimalText(&holder, size) + ")"
	case t.Extent.Fixed > 0 && t.Extent.Fixed == patternWidth(t):
		return text
	}
	return text + "(" + size + ")"
}

func decimalText(t *Type, size string) string {
	if t.Storage == Packed || t.Storage == Binary {
		size = strconv.Itoa(t.Digits)
	}
	if t.HasScale && (t.Scale != 0 || t.Storage == Text) {
		size += word(t.ImpliedPoint, ",") + word(!t.ImpliedPoint, ".") + strconv.Itoa(t.Scale)
	}
	separate := t.Sign == SignLeadingSeparate || t.Sign == SignTrailingSeparate
	return word(t.BigEndian, "big endian ") + word(t.Unsigned && t.Sign != SignStripped, "unsigned ") +
		word(t.Storage == Packed, "packed ") + "decimal(" + size +
		word(t.Storage == Zoned, ", zoned") + word(t.Storage == Binary, ", binary") +
		word(t.Storage == Binary && t.Extent.Fixed != BinarySize(t.Digits), numberOption("bytes", t.Extent.Fixed)) +
		word(t.Sign == SignLeading || t.Sign == SignLeadingSeparate, ", sign_leading") +
		word(t.Sign == SignTrailingSeparate, ", sign_trailing") + word(separate && t.Storage == Zoned, ", sign_separate") +
		word(t.Sign == SignStripped, ", stripped") + numberOption("maximum_length", t.MaxLength) +
		word(t.ZeroFill, ", zerofill") + word(t.SignReserved, ", sign_reserved") + word(t.AllowExponent, ", allow_exponent") +
		word(t.Edited, ", edited") + word(t.LenientSign, ", lenient_sign") + word(t.ASCIISigns, ", ascii_signs") +
		textOption("decimal_point", t.DecimalPoint) + textOption("thousands", t.Thousands) +
		textOption("picture", strings.NewReplacer("$", "L", " ", "B").Replace(t.Picture)) + word(t.BlankWhenZero, ", blank_when_zero") + ")"
}
