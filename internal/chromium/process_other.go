//go:build !linux

package chromium

import "syscall"

// dieWithParent has nothing to set: the browser ends by itself when its pipe closes.
func dieWithParent(*syscall.SysProcAttr) {}

// Only on Linux is the memory of processes watched.

func privateMemory(int) int64 { return 0 }

func isInGroup(int, int) bool { return false }
