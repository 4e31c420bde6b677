package vfs

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// Alignment suits direct reads and writes on any common disk.
const Alignment = 4096

// ReadDirect has a file read past the page cache, where it can be. Only ReadAligned may read it then.
func ReadDirect(f File) {
	if real, ok := f.(*os.File); ok {
		_ = setDirect(real, true) // without it, the same bytes come through the cache
	}
}

// ReadAligned reads at least so many bytes. The buffer's address and length, and the offset, are multiples of Alignment.
func ReadAligned(f File, buffer []byte, offset int64, least int) error {
	n, err := f.ReadAt(buffer, offset)
	if real, ok := f.(*os.File); ok && n < least && errors.Is(err, syscall.EINVAL) && setDirect(real, false) == nil {
		// The file system took the flag but refuses the read.
		n, err = f.ReadAt(buffer, offset)
	}
	if n < least {
		return fmt.Errorf("cannot read %s at byte %d: %w", f.Name(), offset+int64(n), err)
	}
	return nil
}
