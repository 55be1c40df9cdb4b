package pool

import "syscall"

// yieldThread lets another thread of this core run. On a busy machine two workers may share a core,
// and one that only polled would hold up the other, for which it waits.
func yieldThread() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
