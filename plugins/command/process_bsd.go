//go:build unix && !linux

package command

import "syscall"

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func atLowPriority(fn func() error) error { return fn() }
