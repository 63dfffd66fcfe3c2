//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/services"
)

// filesWithRepeats writes WARC files of which each has every one of the payloads.
func filesWithRepeats(t *testing.T, files, payloads int) (names []string) {
	t.Helper()
	dir := t.TempDir()
	for file := range files {
		var records strings.Builder
		for i := range payloads {
			body := fmt.Sprintf("<!DOCTYPE html><title>Page %d</title>", (i+file*payloads/files)%payloads)
			fmt.Fprintf(&records, "WARC/1.1\r\nWARC-Type: resource\r\nWARC-Record-ID: <urn:test:%d-%d>\r\nWARC-Date: 2020-01-01T00:00:00Z\r\n"+
				"WARC-Target-URI: http://a.test/%[1]d/%[2]d\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", file, i, len(body), body)
		}
		name := fmt.Sprintf("%d.warc", file)
		testkit.Files{name: records.String()}.Write(t, dir)
		names = append(names, filepath.Join(dir, name))
	}
	return names
}

func TestAClustersWorkersShareDescribing(t *testing.T) {
	const files, payloads = 3, 1200
	shared := t.TempDir()
	c := newCluster(t, services.Postgres(t), "--archive", shared)
	c.succeed(t, append([]string{"import"}, filesWithRepeats(t, files, payloads)...)...)
	describing := c.start(t, "describe", "--plugins", "default")

	killed := c.worker(t)
	c.await(t, "EXISTS (TABLE describing_claims)")
	killed.signal(t, syscall.SIGKILL)
	c.worker(t)
	c.worker(t)
	describing.succeeds(t)
	if want := fmt.Sprintf("%d captures checked, %d payloads described", files*payloads, payloads); !strings.Contains(describing.said(), want) {
		t.Errorf("it said %q, want %q", describing.said(), want)
	}
	if got := services.Query[int](t, c.bare, "SELECT count(*) FROM descriptions")[0]; got != payloads {
		t.Errorf("%d descriptions of %d payloads", got, payloads)
	}
	if again := describeWith(t, func(args ...string) string { return c.succeed(t, args...) }, "--plugins", "dc"); again.Described != 0 {
		t.Errorf("a second run: %+v", again)
	}
	c.succeed(t, "verify")
}
