//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// peakMemory is the most that a process had resident, mapped files included. Linux starts the count
// from the parent's own peak, which is why this program streams everything through small buffers.
func peakMemory(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}

// syncDisks keeps one program from paying for the writes of the one before.
func syncDisks() { syscall.Sync() }
