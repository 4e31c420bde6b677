//go:build !linux

package raw

func adviseHuge(_, _ uintptr) {}
