//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/caddytest"
	"github.com/sheaf-archive/sheaf/loadtest/simweb"
)

// startWeb also returns the arguments that harvest it.
func startWeb(tb testing.TB, config simweb.Config, archive string) (*simweb.Web, []string) {
	tb.Helper()
	web, err := simweb.Start(tb.Context(), config)
	testkit.Must(tb, err)
	tb.Cleanup(func() { testkit.Must(tb, web.Close()) })
	dir := testkit.Files{"seeds": strings.Join(slices.Collect(web.Seeds()), "\n")}.Write(tb, tb.TempDir())
	return web, []string{"harvest", "--seeds", dir + "/seeds", "--archive", archive, "--dns", web.NameServer(), "--allow-private", "--delay", config.Delay.String(), "--json"}
}

func summaryOf(tb testing.TB, args ...string) (summary harvester.Summary) {
	tb.Helper()
	testkit.Must(tb, json.Unmarshal([]byte(succeed(tb, command(tb, args...))), &summary))
	return summary
}

// capturesIn counts the records that hold or revisit each URL.
func capturesIn(t *testing.T, archive string) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for _, r := range testkit.Records(t, archive) {
		if slices.Contains([]string{"response", "resource", "revisit"}, r.Type()) {
			counts[r.URL()]++
		}
	}
	return counts
}

func TestASimulatedWebIsCrawledWholeAndPolitely(t *testing.T) {
	testkit.Slow(t)
	config, archive := simweb.Config{Seed: 1, Hosts: 40, URLs: 400, Delay: 5 * time.Millisecond, Latency: 3 * time.Millisecond}, t.TempDir()
	web, args := startWeb(t, config, archive)
	// With few places, hosts must take turns and wait for their servers.
	first := summaryOf(t, append(args, "--hosts-at-once", "8")...)
	if tally := web.Tally(); tally.Fetched != config.URLs || tally.Repeats+tally.Breaches+first.Failed > 0 || first.LeftOut == 0 {
		t.Errorf("the web saw %+v and %q, the harvester %+v", tally, web.Breaches(), first)
	}
	bodies := testkit.CountTypes(t, archive)["response"]
	if second := summaryOf(t, args...); second.Unchanged != first.New || web.Tally().Unmodified < config.URLs*9/10 || web.Tally().Breaches > 0 {
		t.Errorf("the second time, the web saw %+v and %q, the harvester %+v", web.Tally(), web.Breaches(), second)
	}
	if after := testkit.CountTypes(t, archive)["response"]; after != bodies {
		t.Errorf("the second harvest stored %d bodies", after-bodies)
	}
	succeed(t, command(t, "verify", "--archive", archive))

	summaryOf(t, append(args, "--delay", "0", "--connections", "4", "--robots", "ignore")...)
	if web.Tally().Breaches == 0 {
		t.Error("the web did not notice a rude crawler")
	}
}

func TestTwentyKillsAndOneCrawl(t *testing.T) {
	testkit.Slow(t)
	config, archive := simweb.Config{Seed: 2, Hosts: 30, URLs: 12_000, Latency: time.Millisecond}, t.TempDir()
	web, args := startWeb(t, config, archive)
	args = append(args, "--max-warc-size", "300kB")
	random := rand.New(rand.NewPCG(2, 2))
	for kill := range 20 {
		cmd := command(t, args...)
		testkit.Must(t, cmd.Start())
		// Most kills wait for progress. The others may strike during start-up and recovery.
		if target := web.Tally().Fetched + 1 + random.IntN(500); kill%4 == 3 {
			time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
		} else {
			for deadline := time.Now().Add(time.Minute); web.Tally().Fetched < target && time.Now().Before(deadline); {
				time.Sleep(time.Millisecond)
			}
		}
		testkit.Must(t, cmd.Process.Kill())
		if _ = cmd.Wait(); cmd.ProcessState.Exited() {
			t.Fatalf("run %d ended before its kill: %v", kill, cmd.ProcessState)
		}
	}
	if last := finish(t, command(t, args...)); last.status != 0 || !strings.Contains(last.stderr, "resuming harvest 1 of ") || !strings.Contains(last.stderr, " are queued, from http://") {
		t.Errorf("the last run: %+v", last)
	}
	succeed(t, command(t, "verify", "--archive", archive))

	var log []struct{ URL, Fate string }
	testkit.Must(t, json.Unmarshal([]byte(succeed(t, command(t, "report", "log", "--format", "json", "--archive", archive))), &log))
	fates, stored := map[string]string{}, capturesIn(t, archive)
	for _, line := range log {
		fates[line.URL] += line.Fate
	}
	for u := range web.URLs() {
		if stored[u] != 1 || fates[u] != "new" {
			t.Fatalf("%s is stored %d times, and logged as %q", u, stored[u], fates[u])
		}
	}
	if left, _ := filepath.Glob(archive + "/queues/*.sqlite*[^k]"); len(left) > 0 {
		t.Errorf("the finished crawl has left %q", left)
	}
}

func wgetArgs(site string, flags ...string) []string {
	return append(flags, "--no-config", "--no-proxy", "--quiet", "--recursive", "--level=inf", "--page-requisites", "--no-host-directories", site+"/")
}

// runWget takes status 8, a link to a missing page, for success.
func runWget(tb testing.TB, dir string, args []string) {
	tb.Helper()
	wget := exec.CommandContext(tb.Context(), testkit.Program(tb, "wget", "Debian's wget"), args...)
	wget.Dir = dir
	if r := finish(tb, wget); r.status != 0 && r.status != 8 {
		tb.Fatalf("wget: %+v", r)
	}
}

func TestARealSiteIsCrawledAsWholeAsByWget(t *testing.T) {
	testkit.Slow(t)
	caddy := caddytest.New(t)
	caddy.Root = testkit.PythonDocs(t)
	caddy.LoadFolder("", "")
	mirror := t.TempDir()
	runWget(t, mirror, wgetArgs(caddy.URL))

	for _, mode := range []string{"crawl", "auto"} {
		t.Run(mode, func(t *testing.T) {
			archive := t.TempDir()
			first := harvestInto(t, caddy.URL, archive, "--mode", mode, "--connections", "4")
			held, count := testkit.Archived(t, archive, caddy.URL), 0
			testkit.Must(t, fs.WalkDir(os.DirFS(mirror), ".", func(name string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					if count++; held[name] != testkit.ReadFile(t, mirror, name) {
						t.Errorf("wget has %s, and the archive has not, or other bytes", name)
					}
				}
				return err
			}))
			if count < 500 || first.Failed > 0 || mode == "auto" && first.Requests > 100 {
				t.Errorf("wget got %d files, and the harvest says %+v", count, first)
			}
			before := testkit.CountTypes(t, archive)
			second := harvestInto(t, caddy.URL, archive, "--mode", mode, "--connections", "4")
			if after := testkit.CountTypes(t, archive); after["response"] != before["response"] || after["resource"] != before["resource"] || second.Unchanged != first.New {
				t.Errorf("records went from %v to %v, with %+v and then %+v", before, after, first, second)
			}
			if mode == "auto" && second.Requests > 25 {
				t.Errorf("a repeat harvest made %d requests, want at most 25", second.Requests)
			}
			succeed(t, command(t, "verify", "--archive", archive))
			index := succeed(t, exec.CommandContext(t.Context(), testkit.Program(t, "warcio", "the npm package warcio"), append([]string{"cdx-index"}, testkit.WARCFiles(t, archive)...)...))
			if front := fmt.Sprintf(`"url":%q`, caddy.URL+"/"); strings.Count(index, front) != 2 || !strings.Contains(index, "warc/revisit") {
				t.Errorf("warcio did not index the front page and its revisit:\n%.500s", index)
			}
		})
	}
}
