//go:build unix

package command

import (
	"os"
	"syscall"
)

const lowestPriority = 19

// Both fail only if the group has ended already.

func lowerPriority(p *os.Process) { _ = syscall.Setpriority(syscall.PRIO_PGRP, p.Pid, lowestPriority) }

func killGroup(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
