package dml

import (
	"slices"
	"strings"

	"github.com/weir/weir/dml/charset"
	"github.com/weir/weir/dml/diag"
	"github.com/weir/weir/dml/syntax"
)

// written is one type being resolved. It notes which prefixes and options
// were asked for, so that the rest can be reported with what would have done.
type written struct {
	*syntax.Type
	r        *resolver
	defaults defaults
	// words holds the prefixes that are not defaults, and the options.
	words      []*syntax.Option
	asked      []string
	takesScale bool
}

var prefixWords = []string{"big endian", "little endian", "signed", "unsigned", "packed", "zoned", "ieee", "ibm"}

func (r *resolver) newWritten(t *syntax.Type, inherited defaults) *written {
	w := &written{Type: t, r: r, defaults: inherited, words: slices.Clone(t.Options)}
	for _, prefix := range t.Prefixes {
		if strings.HasSuffix(prefix, " endian") && slices.Contains(prefixWords, prefix) {
			w.defaults.order = prefix
		} else if slices.Contains(prefixWords, prefix) {
			w.words = append(w.words, &syntax.Option{At: t.At, Name: prefix})
		} else if set, ok := charset.Find(prefix); ok {
			w.defaults.charset = set
		} else {
			r.faults.Addf(t.Pos, "unknown character set or prefix %s", prefix).Hint = diag.Suggest(prefix, append(charset.Names(), prefixWords...))
		}
	}
	if name := w.text("charset"); name != "" {
		set, ok := charset.Find(name)
		if w.defaults.charset = set; !ok {
			r.faults.Addf(w.option("charset").Pos, "unknown character set %q", name).Hint = diag.Suggest(name, charset.Names())
		}
	}
	return w
}

func (w *written) option(name string) *syntax.Option {
	w.asked = append(w.asked, name)
	if i := slices.IndexFunc(w.words, func(o *syntax.Option) bool { return o.Name == name }); i >= 0 {
		return w.words[i]
	}
	return nil
}

func (w *written) flag(name string) bool {
	o := w.option(name)
	if o != nil && o.Value != nil {
		w.r.faults.Addf(o.Pos, "%s takes no value", name)
	}
	return o != nil
}

// oneOf returns the flag that is set, of several that exclude each other, or "".
func (w *written) oneOf(names ...string) (chosen string) {
	for _, name := range names {
		if w.flag(name) {
			if chosen != "" {
				w.r.faults.Addf(w.Pos, "a type cannot be both %s and %s", chosen, name)
			}
			chosen = name
		}
	}
	return chosen
}

// number returns an option's value, or 0 if it is absent or wrong.
func (w *written) number(name string, least, most int) int {
	o := w.option(name)
	if o == nil {
		return 0
	}
	value, _ := w.r.fold(o.Value)
	n, ok := value.whole()
	if !ok || n < least || n > most {
		w.r.faults.Addf(o.Pos, "%s takes a whole number from %d to %d", name, least, most)
		return 0
	}
	return n
}

// text returns an option's value, or "" if it is absent or wrong.
func (w *written) text(name string) string {
	o := w.option(name)
	if o == nil {
		return ""
	}
	value, _ := w.r.fold(o.Value)
	if value.IsNumber || value.Text == "" {
		w.r.faults.Addf(o.Pos, `%s takes a string: %s="..."`, name, name)
		return ""
	}
	return value.Text
}

func (w *written) reportUnused() {
	if w.Point != 0 && !w.takesScale {
		w.r.faults.Addf(w.Pos, "only a decimal has a scale")
	}
	seen := map[string]bool{}
	for _, o := range w.words {
		switch {
		case seen[o.Name]:
			w.r.faults.Addf(o.Pos, "%s is given twice", o.Name)
		case !slices.Contains(w.asked, o.Name):
			w.r.faults.Addf(o.Pos, "%s is not an option of this %s", o.Name, w.Base).Hint =
				diag.Suggest(o.Name, slices.Compact(slices.Sorted(slices.Values(w.asked))))
		}
		seen[o.Name] = true
	}
}

// extent resolves what stands in a type's parentheses or brackets.
func (w *written) extent(most int) Extent {
	if w.Size == nil {
		w.r.faults.Addf(w.Pos, "%s needs a width or a delimiter", w.Base).Hint = "for example: " + w.Base + `(10) or ` + w.Base + `(",")`
		return AnyString.Extent
	}
	if prefix := w.prefix(); prefix != nil {
		if prefix.Kind != Integer && (prefix.Kind != Decimal || prefix.Scale != 0) || prefix.Extent.Prefix != nil || prefix.Extent.Expr != nil {
			w.r.faults.Addf(w.Size.Pos, "a length prefix is an integer, or a decimal with a width or a delimiter and no places")
			return AnyString.Extent
		}
		return Extent{Prefix: prefix}
	}
	value, constant := w.r.fold(w.Size.Expr)
	switch n, whole := value.whole(); {
	case !constant:
		return Extent{Expr: &Expr{w.Size.Expr, w.r.scope}}
	case !value.IsNumber && value.Text == "":
		return AnyString.Extent
	case !value.IsNumber:
		return Extent{Delimiter: value.Text}
	case !whole || n < 0 || n > most:
		w.r.faults.Addf(w.Size.Pos, "this size must be a whole number of at most %d, which is the limit", most)
		return Extent{Fixed: 1}
	default:
		return Extent{Fixed: n}
	}
}

// prefix returns the type that stands as the size, or nil.
func (w *written) prefix() *Type {
	t := w.Size.Prefix
	if name, ok := w.Size.Expr.(*syntax.Ident); ok && w.r.scope.Types[name.Name] != nil && !w.r.fields[name.Name] {
		t = &syntax.Type{At: name.At, Base: name.Name}
	}
	if t == nil {
		return nil
	}
	return w.r.resolve(t, w.defaults).Type
}
