package command

import (
	"os"
	"syscall"
)

func processAttributes() *syscall.SysProcAttr {
	const idlePriorityClass = 0x40
	return &syscall.SysProcAttr{CreationFlags: idlePriorityClass}
}

func atLowPriority(fn func() error) error { return fn() }

// It was started at low priority.
func lowerPriority(*os.Process) {}

// Windows has no process groups to kill, so a program's children live on.
func killGroup(p *os.Process) { _ = p.Kill() }
