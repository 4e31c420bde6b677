//go:build !unix

package main

import "os"

// peakMemory is not known here, and the report leaves it out.
func peakMemory(*os.ProcessState) int64 { return 0 }

// syncDisks has no system call here.
func syncDisks() {}
