//go:build !linux

package chromium

import "syscall"

// dieWithParent has nothing to set: the browser ends by itself when its pipe closes.
func dieWithParent(*syscall.SysProcAttr) {}
