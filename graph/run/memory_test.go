package run

import (
	"os"
	"testing"
)

func TestContainerLimit(t *testing.T) {
	for want, files := range map[int64]map[string]string{
		1000: {},
		300:  {"/proc/self/cgroup": "0::/a/b\n", "/sys/fs/cgroup/a/b/memory.max": "max\n", "/sys/fs/cgroup/a/memory.max": "300\n"},
		200:  {"/proc/self/cgroup": "2:cpu:/\n1:memory:/docker/x\n", "/sys/fs/cgroup/memory/memory.limit_in_bytes": "200\n"},
	} {
		read := func(path string) ([]byte, error) {
			if text, ok := files[path]; ok {
				return []byte(text), nil
			}
			return nil, os.ErrNotExist
		}
		if got := containerLimit(read, 1000); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestASmallBudgetLimitsTheWorkers(t *testing.T) {
	for _, c := range []struct{ megabytes, wanted, want int }{{1, 1, 1}, {1, 8, 2}, {64, 16, 2}, {256, 7, 7}, {256, 64, 10}} {
		if got := WorkersWithin(int64(c.megabytes)<<20, c.wanted); got != c.want {
			t.Errorf("%d MB and %d workers: got %d, want %d", c.megabytes, c.wanted, got, c.want)
		}
	}
}
