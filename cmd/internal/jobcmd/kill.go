package jobcmd

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/weir/weir/graph/journal"
	"github.com/weir/weir/mfs/vfs"
)

const killPatience = time.Minute

func kill(c *cli.Context, path string) error {
	status, err := journal.Inspect(vfs.OS, path)
	host, _ := os.Hostname()
	switch owner := status.Owner; {
	case err != nil:
		return err
	case !status.Live:
		return cli.Exit(path+": the job is not running", 2)
	case owner.PID > 0 && owner.Host != host:
		return cli.Exit(fmt.Sprintf("%s: the job is running on %s: use m_kill there", path, owner.Host), 2)
	case owner.PID <= 0 || !mayHold(owner.PID, path):
		return cli.Exit(path+": the job is only just starting, or is running in another container", 2)
	}
	signal := syscall.SIGTERM
	if c.Bool("KILL") {
		signal = syscall.SIGKILL
	}
	if err := syscall.Kill(status.Owner.PID, signal); err != nil && err != syscall.ESRCH {
		return fmt.Errorf("%s: signalling process %d: %w", path, status.Owner.PID, err)
	}
	for deadline := time.Now().Add(killPatience); time.Now().Before(deadline) && c.Context.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if now, _ := journal.Inspect(vfs.OS, path); !now.Live || now.Owner != status.Owner {
			return nil
		}
	}
	return fmt.Errorf("%s: process %d has not stopped yet: m_kill -KILL ends it at once", path, status.Owner.PID)
}

// mayHold keeps a stranger that has the job's process number from being
// signalled, on systems that list a process's open files.
func mayHold(pid int, path string) bool {
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		return true
	}
	wanted, err := os.Stat(path)
	open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return err == nil && slices.ContainsFunc(open, func(link string) bool {
		info, err := os.Stat(link)
		return err == nil && os.SameFile(info, wanted)
	})
}
