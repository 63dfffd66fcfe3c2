package browse_test

import (
	"flag"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest/modernweb"
)

var fetchPackages = flag.Bool("fetch-packages", false, "let npm use its registry to build the modern sites")

const visibleText = "document.body.innerText"

// A recordedSite is a site, and what a visit to it left.
type recordedSite struct {
	modernweb.Site
	warc          string
	timestamp     string
	urlAfterClick string
}

// This is a step of preparation, since tests stay on loopback and npm does not.
func TestModernSitesBuild(t *testing.T) {
	if !*fetchPackages {
		t.Skip("runs only with -fetch-packages")
	}
	modernweb.Build(t, modernweb.FetchedPackages)
}

// To try one site, use -run TestModernSitesReplay/./NAME. With -artifacts, the WARC files are kept.
func TestModernSitesReplay(t *testing.T) {
	testkit.Slow(t)
	sites := modernweb.Sites(t)
	built := modernweb.Build(t, modernweb.CachedPackages)
	warcs := t.ArtifactDir()

	// The sites' server stops when this subtest ends.
	var recordings []recordedSite
	t.Run("live", func(t *testing.T) {
		recorder := browsertest.Record(t, modernweb.Serve(t, built))
		for _, site := range sites {
			t.Run(site.Name, func(t *testing.T) {
				recordings = append(recordings, recordSite(t, recorder, site, warcs))
			})
		}
	})

	a := archivetest.New(t)
	for _, recording := range recordings {
		found, err := a.Import(t.Context(), recording.warc, archive.ImportOptions{})
		if err != nil || found.Captures == 0 || found.Damaged > 0 {
			t.Fatalf("importing %s: %+v, %v", recording.Name, found, err)
		}
	}

	t.Run("archived", func(t *testing.T) {
		server := httptest.NewServer(defaultHandler(t, a))
		t.Cleanup(server.Close)
		browser := browsertest.Watch(t, server.URL)
		for _, recording := range recordings {
			t.Run(recording.Name, func(t *testing.T) {
				replaySite(t, browser, server.URL, recording)
			})
		}
	})
}

func recordSite(t *testing.T, recorder *browsertest.Recorder, site modernweb.Site, dir string) recordedSite {
	t.Helper()
	recording := recordedSite{Site: site, timestamp: time.Now().UTC().Format("20060102150405")}
	tab := recorder.Browser.NewTabFor(t)
	tab.Open(site.URL)
	tab.Await(modernweb.TextAtTheEnd, site.Text)
	if site.Link != "" {
		before := tab.Text("location.href")
		tab.ClickText(site.Link)
		tab.Await("location.href != "+strconv.Quote(before), "true")
		tab.Await(visibleText, site.TextAfter)
		recording.urlAfterClick = tab.Text("location.href")
	}
	name := site.Name + ".warc.gz"
	testkit.Files{name: recorder.TakeWARC(t)}.Write(t, dir)
	recording.warc = filepath.Join(dir, name)
	return recording
}

func replaySite(t *testing.T, browser *browsertest.Watched, origin string, site recordedSite) {
	t.Helper()
	// Checked after a failure too, escapes are not blamed on the next site.
	defer browser.NewTabFor(t).WantNoEscape()
	tab := browser.NewTabFor(t)
	tab.Open(origin + "/web/" + site.timestamp + "/" + site.URL)
	tab.AwaitInFrame(modernweb.TextAtTheEnd, site.Text)
	if site.Link == "" {
		return
	}
	tab.ClickText(site.Link)
	tab.AwaitInFrame(visibleText, site.TextAfter)
	tab.Await("location.href", "/"+site.urlAfterClick)
	t.Log("the click works; reloading", tab.Text("location.href"))
	tab.Reload()
	tab.AwaitInFrame(visibleText, site.TextAfter)
}

// defaultHandler serves an archive with the default options, apart from the log.
func defaultHandler(tb testing.TB, a *archive.Archive) http.Handler {
	tb.Helper()
	handler, err := browse.New(a, browse.Options{Log: slog.New(slog.NewTextHandler(tb.Output(), nil))})
	testkit.Must(tb, err)
	tb.Cleanup(func() { testkit.Must(tb, handler.Close()) })
	return handler
}
