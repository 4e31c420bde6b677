package run

import (
	"os"
	"path"
	"strconv"
	"strings"
)

// DefaultMemory returns half of the machine's memory or, if it is less, of the container's limit.
func DefaultMemory() int64 { return containerLimit(os.ReadFile, machineMemory()) / 2 }

// WorkersWithin returns how many of the wanted workers fit in a budget, where 0 is the default.
// Each has batches, blocks and mapped pages of its own, which cannot spill.
func WorkersWithin(memory int64, wanted int) int {
	const budgetPerWorker, least = 24 << 20, 2
	if memory == 0 {
		memory = DefaultMemory()
	}
	return int(min(int64(wanted), max(least, memory/budgetPerWorker)))
}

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
