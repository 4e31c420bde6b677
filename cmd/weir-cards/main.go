// Command weir-cards shows how to extend Weir: it is the whole weir command, with
// one more component and one more function for card numbers. See docs/extending.md.
package main

import (
	"os"

	"github.com/weir/weir/cmd/app"
	"github.com/weir/weir/components"
	"github.com/weir/weir/xfr/builtin"
)

func main() {
	os.Exit(app.Main(os.Args, app.Extension{
		Components: []*components.Descriptor{checkCard},
		Functions:  []*builtin.Function{maskCard},
	}))
}
