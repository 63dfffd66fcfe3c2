//go:build linux

package cms

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// startDaemon runs a server until the test ends, and then sends it stop. Its
// output goes to a file in dir, whose end is shown if the test fails.
func startDaemon(tb testing.TB, dir string, stop syscall.Signal, program string, args ...string) {
	tb.Helper()
	log, err := os.Create(filepath.Join(dir, filepath.Base(program)+".log"))
	testkit.Must(tb, err)
	defer log.Close()

	cmd := exec.CommandContext(tb.Context(), program, args...)
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.Cancel = func() error { return cmd.Process.Signal(stop) }
	// A test that times out runs no cleanup.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: stop}
	testkit.Must(tb, cmd.Start())
	tb.Cleanup(func() {
		_ = cmd.Wait() // the end of the test's context has stopped it
		showLogIfFailed(tb, log.Name())
	})
}

func showLogIfFailed(tb testing.TB, path string) {
	tb.Helper()
	if !tb.Failed() {
		return
	}
	const shown = 1000
	log := testkit.ReadFile(tb, path)
	if log != "" {
		tb.Logf("%s ends with:\n%s", filepath.Base(path), log[max(0, len(log)-shown):])
	}
}

func awaitSocket(tb testing.TB, socket string) {
	tb.Helper()
	testkit.Eventually(tb, func() string {
		connection, err := new(net.Dialer).DialContext(tb.Context(), "unix", socket)
		if err != nil {
			return err.Error()
		}
		testkit.Must(tb, connection.Close())
		return ""
	})
}
