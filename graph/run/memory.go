package run

import (
	"os"
	"path"
	"strconv"
	"strings"
)

// DefaultMemory returns half of the machine's memory or, if it is less, of the container's limit.
func DefaultMemory() int64 { return containerLimit(os.ReadFile, machineMemory()) / 2 }

// containerLimit returns the least memory limit of the process's control groups
// and their parents, in either version, or else the machine's.
func containerLimit(read func(string) ([]byte, error), machine int64) int64 {
	groups, _ := read("/proc/self/cgroup") // absent where there are none
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		root, file := "/sys/fs/cgroup", "memory.max"
		if strings.Contains(controllers, "memory") {
			root, file = "/sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		for group = path.Join("/", group); ; group = path.Dir(group) {
			text, _ := read(path.Join(root, group, file))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && limit > 0 {
				machine = min(machine, limit)
			}
			if group == "/" {
				break
			}
		}
	}
	return machine
}

// assumedMemory serves where the system does not say.
const assumedMemory = 4 << 30
