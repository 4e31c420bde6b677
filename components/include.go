package components

import (
	"embed"
	"sync"

	"github.com/weir/weir/dml"
	"github.com/weir/weir/dml/diag"
)

// Home is the value of $AB_HOME when nothing sets it. It need not exist.
const Home = "/weir"

//go:embed include/*.dml
var includes embed.FS

// Included returns Weir's own copy of a file under $AB_HOME, such as include/log-info.dml, or nil.
func Included(path string) *diag.Source {
	text, err := includes.ReadFile(path)
	if err != nil {
		return nil
	}
	return &diag.Source{Name: "$AB_HOME/" + path, Text: string(text)}
}

func includedType(path, name string) func() *dml.Type {
	return sync.OnceValue(func() *dml.Type {
		scope, err := dml.Load(Included(path), nil)
		if err != nil {
			panic(err)
		}
		return scope.Types[name]
	})
}

var (
	// LogFormat returns the format of the log port.
	LogFormat       = includedType("include/log-info.dml", "log_info_t")
	logEventFormat  = includedType("include/log-info.dml", "log_event_t")
	errorInfoFormat = includedType("include/error-info.dml", "error_info_t")
)
