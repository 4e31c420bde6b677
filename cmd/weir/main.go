// Command weir runs graphs and handles their data. See `weir help`.
package main

import (
	"os"

	"github.com/weir/weir/cmd/app"
)

func main() { os.Exit(app.Main(os.Args)) }
