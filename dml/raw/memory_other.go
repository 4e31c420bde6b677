//go:build !linux

package raw

func adviseHuge([]byte) {}
