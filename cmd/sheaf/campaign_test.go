//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
	"github.com/sheaf-archive/sheaf/loadtest/simweb"
)

// startNation also returns the arguments that run a campaign against it.
func startNation(tb testing.TB, config simweb.Config, campaign, archive string) (web *simweb.Web, args []string) {
	tb.Helper()
	web, err := simweb.Start(tb.Context(), config)
	testkit.Must(tb, err)
	tb.Cleanup(func() { testkit.Must(tb, web.Close()) })
	dir := testkit.Files{"campaign.yaml": campaign}.Write(tb, tb.TempDir())
	testkit.Must(tb, web.WriteFiles(dir))
	return web, []string{
		"campaign", "run", filepath.Join(dir, "campaign.yaml"), "--archive", archive, "--dns", web.NameServer(), "--connect-to", fmt.Sprint("*=:", web.Port()),
		"--allow-private", "--delay", config.Delay.String(), "--min-free-space", "1MB", "--json",
	}
}

// awaitCampaign waits until the archive's only campaign is as wanted.
func awaitCampaign(t *testing.T, dir, wish string, fits func(control.Campaign) bool) (c control.Campaign) {
	t.Helper()
	testkit.Eventually(t, func() string {
		got := finish(t, command(t, "campaign", "status", "--archive", dir, "--json"))
		if c = (control.Campaign{}); json.Unmarshal([]byte(got.stdout), &c) != nil || !fits(c) {
			return fmt.Sprintf("want a campaign %s, got %+v", wish, got)
		}
		return ""
	})
	return c
}

func TestAKilledCampaignGoesOnInTheSameStep(t *testing.T) {
	testkit.Slow(t)
	dir := t.TempDir()
	config := simweb.Config{Seed: 3, Hosts: 30, Nation: &simweb.Nation{TLD: "dk", Largest: 300, Cooperating: 0.2}, Record: true, Delay: 10 * time.Millisecond}
	web, args := startNation(t, config, "name: dk\nstrategy: snapshot\nscope: tld:dk\ngeoip: countries.mmdb\nseeds: dk.zone\nsteps: [10, 250, unlimited]\nexclude-regex: /shop/", dir)
	killed := command(t, args...)
	testkit.Must(t, killed.Start())
	awaitCampaign(t, dir, "in step 2", func(c control.Campaign) bool { return c.Rounds[0].Step >= 2 && c.Rounds[0].Steps[1].Captured > 0 })
	testkit.Must(t, killed.Process.Kill())
	_ = killed.Wait() // it was killed
	step := awaitCampaign(t, dir, "that was killed", func(c control.Campaign) bool { return c.State == control.CampaignKilled }).Rounds[0].Step
	web.Requests()
	var logged []struct{ URL, Digest string }
	testkit.Must(t, json.Unmarshal([]byte(succeed(t, command(t, "report", "log", "--archive", dir, "--format", "json"))), &logged))
	done := map[string]bool{}
	for _, line := range logged {
		done[line.URL] = done[line.URL] || line.Digest != "" && !strings.HasSuffix(line.URL, "/robots.txt")
	}

	got := finish(t, command(t, args...))
	if got.status != 0 || !strings.Contains(got.stderr, "dk: resuming harvest 1") || !strings.Contains(got.stderr, fmt.Sprintf("step %d of 3", step)) || strings.Contains(got.stderr, "step 1 of") {
		t.Fatalf("the second run: %+v", got)
	}
	for _, r := range web.Requests() {
		if done["http://"+r.Host+r.Target] {
			t.Errorf("%s%s, which was stored before the kill, was asked for again", r.Host, r.Target)
		}
	}
	held := capturesIn(t, dir)
	for s := range web.Sites() {
		for _, r := range s.Resources {
			if s.Standing != simweb.Foreign && !s.Locked && !slices.ContainsFunc(s.Names, func(name string) bool { return held["http://"+name+r.Path] > 0 }) {
				t.Errorf("%s%s is not held", s.Home, r.Path)
			}
		}
	}
	if web.Tally().Breaches > 0 {
		t.Errorf("breaches of politeness: %q", web.Breaches())
	}
	succeed(t, command(t, "verify", "--archive", dir))
	if status := succeed(t, command(t, "campaign", "status", "dk", "--archive", dir)); !strings.Contains(status, "dk (snapshot): finished") || !strings.Contains(status, "step 3 of 3, unlimited") {
		t.Errorf("its status:\n%s", status)
	}
}

func TestACampaignIsSteeredFromTheCommandLineAndWatchedInABrowser(t *testing.T) {
	testkit.Slow(t)
	dir := t.TempDir()
	config := simweb.Config{Seed: 1, Hosts: 30, Nation: &simweb.Nation{TLD: "nz", Largest: 30}, Delay: 10 * time.Millisecond, Latency: 5 * time.Millisecond}
	_, args := startNation(t, config, "name: nz <i>\nstrategy: snapshot\nscope: tld:nz\nseeds: nz.zone\nsteps: [10, unlimited]", dir)
	running := command(t, args...)
	testkit.Must(t, running.Start())
	awaitCampaign(t, dir, "that runs", func(c control.Campaign) bool { return c.State == control.CampaignRunning })
	order := func(want string, args ...string) {
		t.Helper()
		if got := succeed(t, command(t, append([]string{"campaign", args[0], "--archive", dir}, args[1:]...)...)); !strings.Contains(got, want) {
			t.Errorf("%q printed %q, want %q", args, got, want)
		}
	}
	server := browseArchive(t, dir)
	w := browsertest.Watch(t, server)
	w.Open(server + "/campaigns")
	const page = `document.querySelector("#live").textContent`
	w.Await(`(window.stays = true) && document.querySelector("h2").textContent`, "nz <i> snapshot running")
	for _, shown := range []string{"URLs a second", "Queued", "2, now", "Slowest hosts", "Largest hosts", "sheaf-sim-8.", "does not exist"} {
		w.Await(page, shown)
	}

	order("order 1: pause nz <i>", "pause")
	w.Await(`document.querySelector(".state").textContent`, "paused")
	order("wait 30s between requests to example.org", "slow", "https://www.example.org/", "30s", "--reason", "<script>their mail</script>")
	order("add a.example to nz <i>", "add", "nz <i>", "a.example")
	order(`leave out /print\b on every site`, "trap", `/print\b`, "--reason", "copies")
	order("undo order 2", "undo", "2")
	order("resume", "resume")
	w.Await(page, "<script>their mail</script>")
	order("stop", "stop", "--reason", "the night")
	if err := running.Wait(); err != nil {
		t.Errorf("a campaign that was told to stop: %v", err)
	}
	w.Await(`window.stays + document.querySelector(".state").textContent + document.querySelectorAll("main form, main button, main i").length`, "truestopped0")
	w.WantNoEscape()

	closed := testkit.Files{"closed": "*.nz"}.Write(t, t.TempDir()) + "/closed"
	if shown := testkit.Get(t, browseArchive(t, dir, "--blocklist", closed)+"/campaigns"); shown.Status != 200 || strings.Contains(shown.Body, "sheaf-sim") {
		t.Errorf("the page names a closed host, or has status %d", shown.Status)
	}
	if got := finish(t, command(t, "campaign", "block", "example.org", "--archive", dir)); got.status != exitUsage || !strings.Contains(got.stderr, "say why with --reason") {
		t.Errorf("an order with no reason: %+v", got)
	}
}

func TestAFaultyCampaignFileFetchesNothing(t *testing.T) {
	dir := t.TempDir() + "/archive"
	web, args := startNation(t, simweb.Config{Hosts: 10, Nation: &simweb.Nation{TLD: "nz", Largest: 10}}, "name: nz\nstrategy: snapshot\nseeds: nz.zone\nstep: [10MB]", dir)
	for _, args := range [][]string{args, {"campaign", "check", args[2]}} {
		if got := finish(t, command(t, args...)); got.status != exitUsage || !strings.Contains(got.stderr, `campaign.yaml:4: there is no key "step"; did you mean "steps"?`) || web.Tally().Requests > 0 {
			t.Errorf("%s: %+v", args[1], got)
		}
	}
}
