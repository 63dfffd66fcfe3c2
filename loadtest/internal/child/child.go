// Package child starts programs that cannot outlive the load test.
package child

import (
	"context"
	"os"
	"os/exec"
	"time"
)

// How long a program has to end by itself.
const gracePeriod = 5 * time.Second

// Command is like exec.CommandContext, but interrupts before it kills. Ctrl-C
// does not reach the program, so its end is never taken for a crash.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = gracePeriod
	detach(cmd)
	return cmd
}
