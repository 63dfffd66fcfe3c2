package command

import (
	"os"
	"runtime"
	"syscall"
)

func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// atLowPriority runs fn on a thread that is lowered and then thrown away. A
// program inherits its priority from the thread that starts it, so it is low
// from its first instruction. Pdeathsig needs that thread to outlive it.
func atLowPriority(fn func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if syscall.Gettid() == os.Getpid() {
			// The main thread cannot be thrown away. Holding it makes the next try get another.
			defer runtime.UnlockOSThread()
			result <- atLowPriority(fn)
			return
		}
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), lowestPriority) // lowerPriority tries again
		result <- fn()
	}()
	return <-result
}
