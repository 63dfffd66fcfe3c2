//go:build !linux

package child

import "os/exec"

// Without a signal at the parent's death, staying in its group is the better guard.
func detach(*exec.Cmd) {}
