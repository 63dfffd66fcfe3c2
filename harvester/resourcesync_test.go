package harvester_test

import (
	"crypto/md5"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// syncList is a ResourceSync document as other programs write it, of any type.
func syncList(root, head string, entries ...string) http.HandlerFunc {
	return serve(http.StatusOK, fmt.Sprintf(`<%s xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:rs="http://www.openarchives.org/rs/terms/"><rs:md %s/>%s</%[1]s>`,
		root, head, strings.Join(entries, "")), "Content-Type", "application/xml")
}

func syncEntry(element, url, lastmod, attributes string) string {
	if url[0] == '/' {
		url = base + url
	}
	return fmt.Sprintf("<%s><loc>%s</loc><lastmod>%s</lastmod><rs:md %s/></%[1]s>", element, url, lastmod, attributes)
}

func change(path, day, content, kind string) string {
	return syncEntry("url", path, "2020-01-"+day+"T00:00:00Z", fmt.Sprintf(`hash="md5:%x" change="%s"`, md5.Sum([]byte(content)), kind))
}

func text(body string) http.HandlerFunc { return serve(http.StatusOK, body) }

func syncSource(t *testing.T) *web {
	t.Helper()
	return newWeb(t, pages{
		"/.well-known/resourcesync": syncList("urlset", `capability="description"`, syncEntry("url", "/rs/caps", "", `capability="capabilitylist"`)),
		"/rs/caps": syncList("urlset", `capability="capabilitylist"`,
			syncEntry("url", "/rs/all", "", `capability="resourcelist"`), syncEntry("url", "/rs/changes", "", `capability="changelist"`), syncEntry("url", "/rs/dump", "", `capability="resourcedump"`)),
		"/rs/caps?verb=Identify": text("<urlset/>"),
		"/rs/all":                syncList("sitemapindex", `capability="resourcelist" at="2020-01-02T00:00:00Z"`, syncEntry("sitemap", "/rs/all1", "", "")),
		"/rs/all1": syncList("urlset", `capability="resourcelist"`,
			change("/a", "01", "a", ""), change("/b", "01", "b", ""), change("/c", "01", "c", ""), change("http://other.test/x", "01", "x", "")),
		"/rs/changes": syncList("urlset", `capability="changelist" from="2020-01-01T00:00:00Z"`),
		"/":           html(linksTo("/a", "/unlisted")), "/unlisted": echo, "/a": text("a"), "/b": text("b"), "/c": text("c"),
	})
}

func (w *web) wantPulled(want string, archived testkit.Files) {
	w.t.Helper()
	s := w.summary
	if got := fmt.Sprintf("%d new, %d changed, %d deleted, %d failed", s.New, s.Changed, s.Deleted, s.Failed); got != want {
		w.t.Errorf("%s, want %s; asked for %q", got, want, w.asked())
	}
	if differences := testkit.Archived(w.t, w.archive, base).Diff(archived); differences != nil {
		w.t.Errorf("the archive: %q", differences)
	}
}

func TestAResourceSyncSourceIsPulledInFullAndThenByItsChanges(t *testing.T) {
	w, options := syncSource(t), harvester.Options{Mode: harvester.ModeOAI, URLs: []string{base + "/.well-known/resourcesync"}}
	w.crawl(options)
	w.wantPulled("3 new, 0 changed, 0 deleted, 0 failed", testkit.Files{"a": "a", "b": "b", "c": "c"})
	w.wantFate("http://other.test/x", crawllog.FateLeftOut, "not on the site")
	w.crawl(options)
	w.wantAsked("/.well-known/resourcesync /rs/caps /rs/changes")

	w.set(pages{
		"/rs/changes": syncList("sitemapindex", `capability="changelist" from="2020-01-01T00:00:00Z"`,
			syncEntry("sitemap", "/rs/old", "", `until="2020-01-01T12:00:00Z"`), syncEntry("sitemap", "/rs/new", "", "")),
		"/rs/new": syncList("urlset", `capability="changelist"`, change("/c", "01", "c", "created"),
			change("/a", "03", "a2", "updated"), change("/b", "04", "", "deleted"), change("/a", "05", "a3", "updated"), change("/d", "06", "d", "created")),
		"/a": text("a3"), "/b": http.NotFound, "/d": text("d"),
	})
	w.crawl(options)
	w.wantPulled("1 new, 1 changed, 1 deleted, 0 failed", testkit.Files{"a": "a3", "c": "c", "d": "d"})
	w.wantAsked("/.well-known/resourcesync /rs/caps /rs/changes /rs/new /a /d")

	// The changes no longer reach back to the last harvest.
	w.set(pages{
		"/rs/changes": syncList("urlset", `capability="changelist" from="2020-01-20T00:00:00Z"`),
		"/rs/all":     syncList("urlset", `capability="resourcelist" at="2020-01-21T00:00:00Z"`, change("/a", "05", "a3", ""), change("/d", "10", "stale", ""), change("/e", "10", "e", "")),
		"/c":          http.NotFound, "/d": text("d2"), "/e": serve(http.StatusForbidden, ""),
	})
	w.crawl(options)
	w.wantPulled("0 new, 1 changed, 1 deleted, 1 failed", testkit.Files{"a": "a3", "d": "d2"})
	if log := fmt.Sprint(w.log(crawllog.ViewAll)); !strings.Contains(log, "but the list says") {
		t.Errorf("the wrong digest is not in the log: %s", log)
	}
	w.set(pages{"/e": text("e")})
	w.crawl(options)
	w.wantPulled("1 new, 0 changed, 0 deleted, 0 failed", testkit.Files{"a": "a3", "d": "d2", "e": "e"})
}

func TestAResourceSyncSourceIsFoundFromAnyOfItsURLs(t *testing.T) {
	for _, mode := range []harvester.Mode{harvester.ModeAuto, harvester.ModeOAI} {
		for _, seed := range []string{"/", "/.well-known/resourcesync", "/rs/caps"} {
			w := syncSource(t)
			w.crawl(harvester.Options{Mode: mode, URLs: []string{base + seed}})
			if w.wantFate("/c", crawllog.FateNew, "Hops:O"); mode == harvester.ModeAuto && seed == "/" {
				w.wantFate("/unlisted", crawllog.FateNew)
				w.wantFate("/a", crawllog.FateNew)
			}
		}
	}
}

func TestABrokenResourceSyncListMovesNoMark(t *testing.T) {
	w, options := syncSource(t), harvester.Options{Mode: harvester.ModeOAI}
	good := w.pages["/rs/all1"]
	w.set(pages{"/rs/all1": text("<urlset>\n<url><loc>/a</loc></url>\n<url>")})
	if err := w.try(t.Context(), options); !strings.Contains(fmt.Sprint(err), "/rs/all1: line 3: it breaks off") {
		t.Errorf("a list that is cut off: %v", err)
	}
	w.set(pages{"/rs/all1": good})
	w.crawl(options)
	w.wantPulled("3 new, 0 changed, 0 deleted, 0 failed", testkit.Files{"a": "a", "b": "b", "c": "c"})
}

// ResourceSync 1.1 lets a lastmod lie before its change, and a change have no datetime.
func TestAChangeWithAnOldLastmodIsNotMissed(t *testing.T) {
	w, options := syncSource(t), harvester.Options{Mode: harvester.ModeOAI, URLs: []string{base + "/.well-known/resourcesync"}}
	w.crawl(options)
	w.set(pages{"/rs/changes": syncList("urlset", `capability="changelist" from="2020-01-01T00:00:00Z"`,
		syncEntry("url", "/old", "2000-01-01", `change="created"`), syncEntry("url", "/b", "2000-01-01", `change="deleted"`)), "/old": text("old")})
	w.crawl(options)
	w.wantPulled("1 new, 0 changed, 1 deleted, 0 failed", testkit.Files{"a": "a", "c": "c", "old": "old"})
	w.crawl(options)
	w.wantPulled("0 new, 0 changed, 0 deleted, 0 failed", testkit.Files{"a": "a", "c": "c", "old": "old"})
	w.wantAsked("/.well-known/resourcesync /rs/caps /rs/changes")
}
