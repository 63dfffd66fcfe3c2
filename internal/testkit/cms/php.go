//go:build linux

package cms

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// PHP is one site's php-fpm. It is for use by one goroutine at a time.
type PHP struct {
	// Socket is the Unix socket to name in php_fastcgi.
	Socket string

	dir      string
	cli      string
	reported int // bytes of the request log that Requests has returned
}

// startPHP keeps its files in dir. api names the script that loads the CMS for call.
func startPHP(tb testing.TB, dir, api string) *PHP {
	tb.Helper()
	fpm := testkit.Program(tb, "/usr/sbin/php-fpm8.2", "Debian's php-fpm")
	php := &PHP{
		Socket: filepath.Join(dir, "fpm.sock"),
		dir:    dir,
		cli:    testkit.Program(tb, "php8.2", "Debian's php-cli"),
	}
	testkit.Files{
		"php.ini":         strings.ReplaceAll(script(tb, "php.ini"), "{dir}", dir),
		"fpm.conf":        strings.ReplaceAll(script(tb, "fpm.conf"), "{dir}", dir),
		"log-request.php": script(tb, "log-request.php"),
		"call.php":        script(tb, "call.php"),
		"image.php":       script(tb, "image.php"),
		"api.php":         script(tb, api),
		"requests.log":    "",
		"errors.log":      "",
	}.Write(tb, dir)
	tb.Cleanup(func() { showLogIfFailed(tb, filepath.Join(dir, "errors.log")) })

	// SIGTERM takes the workers along.
	startDaemon(tb, dir, syscall.SIGTERM, fpm, "--nodaemonize", "--force-stderr", "--allow-to-run-as-root",
		"--php-ini", filepath.Join(dir, "php.ini"), "--fpm-config", filepath.Join(dir, "fpm.conf"))
	awaitSocket(tb, php.Socket)
	return php
}

// Requests returns the URIs of the requests that PHP has begun since the last
// call, in order, such as "/doku.php?id=start".
func (p *PHP) Requests(tb testing.TB) []string {
	tb.Helper()
	unreported := testkit.ReadFile(tb, p.dir, "requests.log")[p.reported:]
	wholeLines := unreported[:strings.LastIndexByte(unreported, '\n')+1]
	p.reported += len(wholeLines)
	return strings.Fields(wholeLines)
}

// call runs a PHP function in a process of its own with the CMS loaded, and
// decodes what it returns into result, unless that is nil.
func (p *PHP) call(tb testing.TB, result any, function string, args ...any) {
	tb.Helper()
	encoded, err := json.Marshal(args)
	testkit.Must(tb, err)
	cmd := exec.CommandContext(tb.Context(), p.cli, "--php-ini", filepath.Join(p.dir, "php.ini"),
		filepath.Join(p.dir, "call.php"), function, string(encoded))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	// A CMS that gives up prints a page and exits with status 0.
	if err != nil || !json.Valid(output) {
		tb.Fatalf("PHP's %s(%s): %v\n%.2000s\n%.2000s", function, encoded, err, output, &stderr)
	}
	if result != nil {
		testkit.Must(tb, json.Unmarshal(output, result))
	}
}
