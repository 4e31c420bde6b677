package builtin

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/xfr/vm"
)

// family is a group of functions, and a section of the reference page.
type family struct {
	name, title string
	functions   []*Function
}

// The descriptors are built on first use, so that start-up does not pay for them.
var families = sync.OnceValue(func() []family {
	all := []family{
		{"string", "Strings", slices.Concat(stringFunctions(), searchFunctions())},
		{"regexp", "Regular expressions", regexpFunctions()},
		{"text", "Formatting and cleaning text", slices.Concat(formatFunctions(), cleanFunctions())},
		{"bytes", "Bytes, encodings and hashes", bytesFunctions()},
		{"json", "JSON", jsonFunctions()},
		{"decimal", "Decimals", decimalFunctions()},
		{"math", "Mathematics", mathFunctions()},
		{"date", "Dates and times", dateFunctions()},
		{"vector", "Vectors", slices.Concat(vectorFunctions(), orderFunctions(), totalFunctions())},
		{"null", "NULLs and errors", nullFunctions()},
		{"lookup", "Lookups", lookupFunctions()},
		{"value", "Any value", slices.Concat(valueFunctions(), expandedValueFunctions())},
		{"job", "The job and its files", slices.Concat(expandedJobFunctions(), jobFunctions())},
		{"aggregate", "Aggregates", aggregateFunctions()},
	}
	for _, group := range all {
		for _, f := range group.functions {
			f.Family = group.name
		}
	}
	return all
})

var byName = sync.OnceValue(func() map[string]*Function {
	index := map[string]*Function{}
	for _, group := range families() {
		for _, f := range group.functions {
			if index[f.Name] != nil {
				panic("builtin: two functions named " + f.Name)
			}
			index[f.Name] = f
		}
	}
	return index
})

// Find returns the function with the given name.
func Find(name string) (*Function, bool) {
	f, ok := byName()[name]
	return f, ok
}

// All returns every function, sorted by name.
func All() []*Function {
	return slices.SortedFunc(maps.Values(byName()), func(a, b *Function) int { return strings.Compare(a.Name, b.Name) })
}

// binder is the type of Function.Bind.
type binder = func(args []Arg) (*dml.Type, func() vm.Kernel, error)

// classWords spells each class in a signature.
var classWords = [...]string{
	Any: "any", Text: "string", Bytes: "bytes", Int: "int", Number: "decimal", Numeric: "number", Real: "real",
	Date: "date", Datetime: "datetime", Moment: "moment", Vector: "vector", Texts: "string[]",
	Element: "element", Same: "same", KeySpec: "key",
}

// define makes a descriptor from a signature as Signature prints it. Examples
// come in pairs: an expression, then its value.
func define(signature, help string, bind binder, examples ...string) *Function {
	head, params, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	f := &Function{Help: help, Bind: bind}
	f.Returns, f.Name, _ = strings.Cut(head, " ")
	params, f.Variadic = strings.CutSuffix(params, "...")
	if params != "" {
		for text := range strings.SplitSeq(params, ", ") {
			f.Params = append(f.Params, parseParam(text))
		}
	}
	for pair := range slices.Chunk(examples, 2) {
		f.Examples = append(f.Examples, Example{Expr: pair[0], Want: pair[1]})
	}
	return f
}

func parseParam(text string) Param {
	var p Param
	if text[0] == '[' {
		text, p.Optional = text[1:len(text)-1], true
	}
	text, p.Default, _ = strings.Cut(text, " = ")
	word, name, _ := strings.Cut(text, " ")
	class := slices.Index(classWords[:], word)
	if class < 0 {
		panic("builtin: no class for the parameter " + text)
	}
	p.Name, p.Class, p.Optional = name, Class(class), p.Optional || p.Default != ""
	return p
}

func (f *Function) fallible() *Function { f.Fallible = true; return f }
func (f *Function) nullable() *Function { f.Nullable = true; return f }
func (f *Function) volatile() *Function { f.Volatile = true; return f }
func (f *Function) lenient() *Function  { f.Lenient = true; return f }

// alias returns the same function under another name.
func (f *Function) alias(name string) *Function {
	twin := *f
	twin.Name, twin.Help, twin.Examples = name, "The same as `"+f.Name+"`.", nil
	if len(f.Examples) > 0 {
		first := f.Examples[0]
		twin.Examples = []Example{{strings.Replace(first.Expr, f.Name, name, 1), first.Want}}
	}
	return &twin
}
