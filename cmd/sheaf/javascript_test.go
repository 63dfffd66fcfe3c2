//go:build linux

package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest/modernweb"
)

// application shows what a file names that no markup or script spells out.
func application(notice string) testkit.Files {
	return testkit.Files{
		"index.html":   `<!doctype html><title>Harbour</title><div id=app></div><script src=app.js></script>`,
		"app.js":       `fetch(["notices", "json"].join(String.fromCharCode(46))).then(r => r.json()).then(n => app.textContent = n.text)`,
		"notices.json": `{"text": "` + notice + `"}`,
	}
}

func serveApplication(t *testing.T) (address string) {
	t.Helper()
	testkit.Slow(t)
	server := httptest.NewServer(http.FileServer(http.Dir(application("Dredging begins on Monday").Write(t, t.TempDir()))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// To try one site, use -run TestModernSitesAreCaptured/./NAME.
func TestModernSitesAreCapturedByDefault(t *testing.T) {
	testkit.Slow(t)
	sites := modernweb.Sites(t)
	built := modernweb.Build(t, modernweb.CachedPackages)
	archive := t.TempDir()

	// The sites' server stops when this subtest ends.
	t.Run("harvest", func(t *testing.T) {
		address := modernweb.Serve(t, built)
		for _, site := range sites {
			t.Run(site.Name, func(t *testing.T) {
				succeed(t, command(t, "harvest", site.URL, "--archive", archive, "--delay", "0", "--connect-to", "*="+address))
			})
		}
	})
	t.Run("replay", func(t *testing.T) {
		server := browseArchive(t, archive)
		browser := browsertest.Watch(t, server)
		for _, site := range sites {
			t.Run(site.Name, func(t *testing.T) {
				defer browser.NewTabFor(t).WantNoEscape()
				tab := browser.NewTabFor(t)
				tab.Open(server + "/web/2100/" + site.URL)
				tab.AwaitInFrame(modernweb.TextAtTheEnd, site.Text)
				if site.Link != "" {
					tab.ClickText(site.Link)
					tab.AwaitInFrame("document.body.innerText", site.TextAfter)
				}
			})
		}
	})
}

func TestAPulledApplicationIsOpenedFromTheArchiveAndShowsItsNewData(t *testing.T) {
	testkit.Slow(t)
	root := application("Dredging begins on Monday").Write(t, t.TempDir())
	origin := serveFolder(t, root, "--plugins", "none")
	archive := t.TempDir()
	harvestInto(t, origin.url, archive, "--mode", "auto", "--browser", "auto")
	testkit.Files{"notices.json": application("The channel is open again")["notices.json"]}.Write(t, root)
	testkit.Eventually(t, func() string {
		if harvestInto(t, origin.url, archive, "--mode", "auto", "--browser", "auto").Changed == 0 {
			return "the change was not pulled"
		}
		return ""
	})
	origin.stop()

	var texts []string
	for _, record := range testkit.Records(t, archive) {
		if record.Type() == "request" && strings.HasSuffix(record.URL(), "/notices.json") {
			t.Error("the browser's request went to the server, although the file was pulled")
		}
		if record.URL() == "urn:text:"+origin.url+"/index.html" {
			texts = append(texts, strings.TrimSpace(record.Block))
		}
	}
	if want := []string{"Dredging begins on Monday", "The channel is open again"}; !slices.Equal(texts, want) {
		t.Errorf("the rendered texts are %q, want %q", texts, want)
	}
	server := browseArchive(t, archive)
	browser := browsertest.Watch(t, server)
	browser.Open(server + "/web/2100/" + origin.url + "/index.html")
	browser.AwaitInFrame("document.body.innerText", "The channel is open again")
}

func TestWithoutABrowser(t *testing.T) {
	address := serveApplication(t)
	harvest := func(flags ...string) result {
		cmd := command(t, append([]string{"harvest", "http://" + address, "--archive", t.TempDir(), "--delay", "0"}, flags...)...)
		cmd.Env = append(cmd.Env, "PATH="+t.TempDir())
		return finish(t, cmd)
	}
	broken := testkit.Program(t, "false", "coreutils")
	for _, tt := range []struct {
		name   string
		flags  []string
		status int
		want   string
	}{
		{"by default", nil, 0, "a browser appears to be needed for 1 page: install Chromium"},
		{"always", []string{"--browser", "always"}, 1, "no browser was found"},
		{"a wrong path", []string{"--browser-path", "/no/chromium"}, 1, `"/no/chromium" is not a program`},
		{"one that cannot start", []string{"--browser-path", broken}, 0, "the harvest continues without a browser"},
		{"always, with one that cannot start", []string{"--browser", "always", "--browser-path", broken}, 1, "cannot start"},
		{"an unknown choice", []string{"--browser", "yes"}, 2, "use auto, always or never"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got := harvest(tt.flags...); got.status != tt.status || !strings.Contains(got.stdout+got.stderr, tt.want) {
				t.Errorf("%q: %+v\nwant status %d and %q", tt.flags, got, tt.status, tt.want)
			}
		})
	}
}

func TestOnlyASnapshotCampaignGoesWithoutABrowser(t *testing.T) {
	address := serveApplication(t)
	for settings, want := range map[string]int{"strategy: selective": 1, "strategy: snapshot": 0, "strategy: snapshot\nbrowser: auto\nbrowsers: 1": 1} {
		dir := testkit.Files{"campaign.yaml": "name: harbour\nseeds: [http://harbour.test/]\ndelay: 0\n" + settings}.Write(t, t.TempDir())
		summary := summaryOf(t, "campaign", "run", filepath.Join(dir, "campaign.yaml"), "--archive", t.TempDir(), "--connect-to", "*="+address, "--json")
		if summary.Rendered != want {
			t.Errorf("%q: %+v, want %d opened", settings, summary, want)
		}
	}
}

// The page's script and data are on another domain, which another batch may have.
func (r *stage) opensPagesInABrowser(t *testing.T) {
	files := application("Dredging begins on Monday")
	files["index.html"] = `<!doctype html><base href="http://assets.test/">` + files["index.html"]
	server := httptest.NewServer(http.FileServer(http.Dir(files.Write(t, t.TempDir()))))
	defer server.Close()
	archive := t.TempDir()
	c := newCluster(t, r.postgres, "--archive", archive, "--batches", "8")
	c.worker(t)
	output := c.succeed(t, "harvest", "http://harbour.test/", "--delay", "0", "--json", "--connect-to", "*="+server.Listener.Addr().String())
	var summary harvester.Summary
	testkit.Must(t, json.Unmarshal([]byte(output), &summary))

	stored := map[string][]string{}
	for _, record := range testkit.Records(t, archive) {
		if record.Type() != "request" {
			stored[record.URL()] = append(stored[record.URL()], record.Block)
		}
	}
	texts := stored["urn:text:http://harbour.test/"]
	if summary.Rendered != 1 || len(texts) != 1 || !strings.Contains(texts[0], "Dredging") || len(stored["http://assets.test/notices.json"]) != 1 {
		t.Errorf("%+v, with the records %.300q", summary, stored)
	}
}
