package builtin

import (
	"fmt"

	"github.com/weir/weir/dml/syntax"
)

// Register adds a program's own function, for the life of the process. Call it before anything is compiled.
func Register(f *Function) error {
	why := ""
	switch {
	case f.Name == "" || syntax.NameLength(f.Name) != len(f.Name):
		why = "its Name must be a name, of letters, digits and underscores"
	case byName()[f.Name] != nil:
		why = "that function already exists"
	case f.Bind == nil:
		why = "it has no Bind"
	case f.Variadic && len(f.Params) == 0:
		why = "it is Variadic, but has no parameter to repeat"
	}
	if why != "" {
		return fmt.Errorf("cannot add the function %q: %s", f.Name, why)
	}
	own := *f
	own.Family = "" // the compiler treats some of Weir's families specially
	byName()[f.Name] = &own
	return nil
}
