package journal

import (
	"os"

	"github.com/weir/weir/mfs/vfs"
)

// StandardOutput returns standard output as a file that can be synced and closed, to no effect.
func StandardOutput() vfs.File { return stream{os.Stdout, true} }
