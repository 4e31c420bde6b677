package glue

import "syscall"

// processAttributes give a program a process group of its own, and end it if Weir is killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
