package raw

import "golang.org/x/sys/unix"

func adviseHuge(from, to uintptr) {
	_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, from, to-from, unix.MADV_HUGEPAGE) // only a hint
}
