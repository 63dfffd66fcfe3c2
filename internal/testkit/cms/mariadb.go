//go:build linux

package cms

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// startMariaDB starts a server with one empty database, and returns its socket
// without waiting for it. The server has no grant tables, which saves running
// mariadb-install-db; only the owner of dir can reach the socket.
func startMariaDB(tb testing.TB, dir, database string) (socket string) {
	tb.Helper()
	program := testkit.Program(tb, "/usr/sbin/mariadbd", "Debian's mariadb-server-core")
	data := filepath.Join(dir, "mariadb")
	socket = filepath.Join(dir, "mariadb.sock")
	// To MariaDB, a folder is a database.
	testkit.Must(tb, os.MkdirAll(filepath.Join(data, database), 0o700))

	args := []string{
		"--no-defaults", "--skip-networking", "--skip-grant-tables",
		"--datadir=" + data, "--tmpdir=" + dir, "--socket=" + socket,
		"--innodb-buffer-pool-size=32M", "--innodb-log-file-size=8M",
		// The data need not survive a crash.
		"--innodb-flush-log-at-trx-commit=0", "--skip-innodb-doublewrite", "--debug-no-sync",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--user=root")
	}
	startDaemon(tb, dir, syscall.SIGKILL, program, args...)
	return socket
}
