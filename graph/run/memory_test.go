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
