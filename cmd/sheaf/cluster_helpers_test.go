//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/cluster"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/services"
	"github.com/sheaf-archive/sheaf/loadtest/simweb"
)

// The trial PostgreSQL takes any password. This one must be written nowhere.
const databasePassword = "hunter2-of-postgres"

// A testCluster is one database, and the processes that use it.
type testCluster struct {
	// bare is url without the password.
	url, bare string
	logs      []string
}

func newCluster(tb testing.TB, postgres *services.Service, settings ...string) *testCluster {
	tb.Helper()
	c := &testCluster{bare: postgres.Database(tb)}
	c.url = strings.Replace(c.bare, "@", ":"+databasePassword+"@", 1)
	c.succeed(tb, append([]string{"cluster", "setup"}, settings...)...)
	return c
}

func (c *testCluster) command(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	cmd := command(tb, append(slices.Clone(args), "--cluster", c.url)...)
	cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+tb.TempDir())
	return cmd
}

func (c *testCluster) succeed(tb testing.TB, args ...string) string {
	tb.Helper()
	return succeed(tb, c.command(tb, args...))
}

// A member is a planner or a worker.
type member struct {
	*exec.Cmd
	log   string
	ended chan struct{}
}

func (c *testCluster) start(tb testing.TB, args ...string) *member {
	tb.Helper()
	m := &member{c.command(tb, args...), filepath.Join(tb.TempDir(), "log"), make(chan struct{})}
	log, err := os.Create(m.log)
	testkit.Must(tb, err)
	defer log.Close()
	m.Stdout, m.Stderr, c.logs = log, log, append(c.logs, m.log)
	testkit.Must(tb, m.Start())
	go func() {
		_ = m.Wait() // succeeds reads its state
		close(m.ended)
	}()
	tb.Cleanup(func() {
		if <-m.ended; tb.Failed() {
			tb.Logf("sheaf %s said:\n%.4000s", args[0], m.said())
		}
	})
	return m
}

func (m *member) said() string {
	text, _ := os.ReadFile(m.log)
	return string(text)
}

func (m *member) signal(tb testing.TB, signal syscall.Signal) {
	tb.Helper()
	testkit.Must(tb, m.Process.Signal(signal))
}

func (m *member) succeeds(tb testing.TB) {
	tb.Helper()
	select {
	case <-m.ended:
	case <-time.After(5 * time.Minute):
		tb.Fatalf("sheaf %s does not end", m.Args[1])
	}
	if !m.ProcessState.Success() {
		tb.Fatalf("sheaf %s: %s", m.Args[1], m.ProcessState)
	}
}

func (c *testCluster) worker(tb testing.TB, flags ...string) *member {
	tb.Helper()
	return c.start(tb, append([]string{"worker", "--jobs", "3", "--lease", "3s", "--turn", "1s"}, flags...)...)
}

func (c *testCluster) status(tb testing.TB) (s cluster.Status) {
	tb.Helper()
	testkit.Must(tb, json.Unmarshal([]byte(c.succeed(tb, "cluster", "status", "--json")), &s))
	return s
}

// await waits for a condition in SQL.
func (c *testCluster) await(tb testing.TB, condition string) {
	tb.Helper()
	testkit.Eventually(tb, func() string {
		if !services.Query[bool](tb, c.bare, "SELECT "+condition)[0] {
			return "the cluster never has " + condition
		}
		return ""
	})
}

// startClusterNation is startNation without --archive.
func startClusterNation(tb testing.TB, config simweb.Config, campaign string) (*simweb.Web, []string) {
	tb.Helper()
	web, args := startNation(tb, config, campaign, "")
	at := slices.Index(args, "--archive")
	return web, slices.Delete(args, at, at+2)
}

// outcome is what must not depend on where a campaign ran: the fate of each URL, and the reports that add them up.
func outcome(tb testing.TB, run func(args ...string) string) (lines []string) {
	tb.Helper()
	var log []struct {
		URL, Fate, Cause, Digest string
		Status                   int
	}
	testkit.Must(tb, json.Unmarshal([]byte(run("report", "log", "--format", "json")), &log))
	for _, l := range log {
		line := byChance.ReplaceAllString(fmt.Sprint(l), "")
		// It depends on the order of a crawl which dead names are tried, and how much of an alias is seen.
		isChance := (l.Fate == "failed" || l.Cause == "guess") && l.Status == 0 || l.Cause == "alias" || l.Fate == "left-out" && slices.Contains(lines, line)
		if !isChance && l.Fate != "consulted" && l.Fate != "retried" && l.Fate != "outstanding" {
			lines = append(lines, line)
		}
	}
	for _, name := range []string{"mime", "status", "aliases", "geoip", "passwords", "invalid-hosts"} {
		for line := range strings.Lines(run("report", name, "--format", "csv")) {
			lines = append(lines, name+": "+byChance.ReplaceAllString(strings.TrimSpace(line), ""))
		}
	}
	return lines
}

// On one machine too, it is chance under which of its names a site is harvested.
var byChance = regexp.MustCompile(`www\.|127\.[\d.]+:\d+`)

func wantSameLines(tb testing.TB, got, want []string) {
	tb.Helper()
	surplus := map[string]int{}
	for _, line := range got {
		surplus[line]++
	}
	for _, line := range want {
		surplus[line]--
	}
	var differences []string
	for line, times := range surplus {
		if times != 0 {
			differences = append(differences, fmt.Sprintf("%s %+d", line, times))
		}
	}
	if slices.Sort(differences); len(differences) > 0 || len(want) == 0 {
		tb.Errorf("%d of %d lines differ from one machine's:\n%.4000s", len(differences), len(want), strings.Join(differences, "\n"))
	}
}
