package caddymodule_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

const exportName = "wp-personal-data-file-Qw3rTy7uIo9pAs2dFg5hJk8lZx1cVb4n.zip"

func TestOnlyWhatTheSiteHasPublishedIsListed(t *testing.T) {
	s := newSite(t, testkit.Files{
		"index.html": `<link rel=stylesheet href="style.css?ver=2"><script src="/js/app.js"></script><link rel=alternate href="feed.xml">
			<a href="/docs/">docs</a> <a href="guide">guide</a> <a href="/about">about</a> <a href="/debug.log">log</a>
			<a href="http://other.test/elsewhere.pdf">elsewhere</a> <!-- <a href="commented.pdf"> -->`,
		"style.css": `body { background: url(img/bg.png) }`, "img/bg.png": "png",
		"js/app.js": `import "./chunk.js"`, "js/chunk.js": "", "js/unused.js": `load("/unused.json")`, "unused.json": "{}",
		"feed.xml": `<rss><channel><item><enclosure url="/talk.mp3"/></item></channel></rss>`, "talk.mp3": "mp3",
		"docs/index.html": `<a href="../deep.pdf">`, "deep.pdf": "pdf", "guide/index.html": "guide", "about.html": "about",
		"orphan.html": `<img src="orphan.png">`, "orphan.png": "png",

		"debug.log": "x", "elsewhere.pdf": "x", "commented.pdf": "x", "draft.png": "x", "uploads/" + exportName: "x",
	})
	s.writeOld(testkit.Files{"robots.txt": "Sitemap: " + s.URL + "/map.txt", "map.txt": s.URL + "/orphan.html"})
	s.LoadSite("handle {\ntry_files {path} {path}.html\nfile_server\n}", "")
	s.wantListed(oaipmh.Query{}, "about.html deep.pdf docs/index.html feed.xml guide/index.html img/bg.png index.html js/app.js js/chunk.js orphan.html orphan.png style.css talk.mp3")

	testkit.Files{"uploads/wp-personal-data-exports/" + exportName: "x", "later.zip": "x"}.Write(t, s.Root)
	s.wantNowhere("personal-data", "later.zip", "draft.png")
}

func TestLinksAddOnlyTheFilesThatAreReallyBehindThem(t *testing.T) {
	c := newCMS(t, testkit.Files{"about.html": "an old draft", "news/index.html": "a placeholder"}, testkit.Files{
		"/": `<a href="/about">a</a> <a href="/news/">n</a> <a href="/calendar?day=1">c</a> <a href="/search">s</a>`, "/about": "about us", "/news/": "news", "/calendar?day=1": "day", "/search": "search",
	})
	c.load("")
	c.wantListed(oaipmh.Query{}, "")
	c.wantContents(testkit.Files{"": c.bodies["/"]})
	if requests := c.takePageRequests(); strings.Contains(requests, "/calendar") || strings.Contains(requests, "/search") {
		t.Errorf("the server has crawled its own backend: %s", requests)
	}
}

func TestAFileThatIsServedOnlyWithoutItsExtensionIsListedSo(t *testing.T) {
	s := newSite(t, testkit.Files{"index.html": `<a href="/about">`, "about.html": `<img src="/a.png">`, "a.png": "png"})
	s.LoadSite("redir /about.html /about\nhandle {\ntry_files {path} {path}.html\nfile_server\n}", "")
	s.wantListed(oaipmh.Query{}, "a.png about index.html")
}

func TestAPublishedFileStaysListedAndADeadLinkPublishesOnlyWhileItLasts(t *testing.T) {
	s := newSite(t, testkit.Files{"index.html": `<img src="a.png"><img src="soon.png"><a href="later/"></a><a href="never.pdf"></a>`, "a.png": "png"})
	s.LoadSite("", "")
	s.writeOld(testkit.Files{"soon.png": "png", "later/index.html": "later"})
	s.awaitListed(oaipmh.Query{}, "a.png index.html later/index.html soon.png")

	s.writeOld(testkit.Files{"index.html": "no links"})
	s.awaitListed(changedSince(), "index.html later/index.html soon.png")
	s.Stop()
	s.writeOld(testkit.Files{"never.pdf": "x", "a.png": "edited"})
	testkit.Must(t, os.Remove(s.path("soon.png")))
	s.LoadSite("", "")
	s.wantListed(oaipmh.Query{}, "-soon.png a.png index.html later/index.html")
}

func TestOneChangedPageCostsNoWalkOfTheSite(t *testing.T) {
	files := testkit.Files{"index.html": `<a href="a.html"></a><a href="b.html"></a>`, "a.html": `<a href="b.html">`, "b.html": `<img src="b.png">`, "b.png": "png", "new.png": "png"}
	c := newCMS(t, files, testkit.Files{})
	spy := "@probe {\nremote_ip 192.0.2.1\nnot path /robots.txt /sitemap.xml\n}\nforward_auth @probe " + c.address + " {\nuri {path}\n}"
	for name := range files {
		c.bodies["/"+name] = ""
	}
	c.bodies["/"] = ""
	c.LoadSite(spy, "")
	c.takeRequests()
	c.writeOld(testkit.Files{"a.html": `<a href="b.html"></a><img src="new.png">`})
	c.awaitListed(changedSince(), "a.html new.png")
	if requests := c.takePageRequests(); strings.Contains(requests, "/b.html") || strings.Contains(requests, "/index.html") {
		t.Errorf("the other pages were read again: %s", requests)
	}
}

func TestPublishAddsUnlinkedFilesAndIncludeOnlyLiftsAnExclusion(t *testing.T) {
	s := newSite(t, testkit.Files{"index.html": `<a href="schema.sql">`, "schema.sql": "x", "dump.sql": "x", "tiles/1/2.png": "x", "tiles/build.log": "x"})
	s.LoadSite("", "publish /tiles/**\ninclude *.sql")
	s.wantListed(oaipmh.Query{}, "index.html schema.sql tiles/1/2.png")
	s.LoadSite("", "")
	s.wantListed(oaipmh.Query{}, "index.html")
}

func TestListAllStillLeavesOutLogsBackupsAndClosedFolders(t *testing.T) {
	s := newSite(t, testkit.Files{
		"a.txt": "a", "wp-config.php.txt": "x", "wp-config.php_bak": "x", "debug.log": "x", "error_log": "x",
		"backup_2026-01-01-0000_Town_0123456789ab-db.gz": "x", "closed/.htaccess": "Deny from all", "closed/deep/b.txt": "x", "open/c.txt": "c",
	})
	s.LoadFolder("", "")
	s.wantListed(oaipmh.Query{}, "a.txt open/c.txt")
	s.LoadFolder("", "include debug.log /closed")
	s.wantListed(oaipmh.Query{}, "a.txt closed/deep/b.txt debug.log open/c.txt")

	s.writeOld(testkit.Files{"open/.htaccess": "Require all denied"})
	s.awaitListed(oaipmh.Query{}, "a.txt closed/deep/b.txt debug.log")
	s.wantNowhere("c.txt")
}

func TestExcludingWithdrawsANameFromEveryListAndTheStatusPage(t *testing.T) {
	c := newCMS(t, testkit.Files{"staff/salaries.pdf": "x", "staff/removed.pdf": "x", "a.txt": "a"}, testkit.Files{
		"/": `<a href="a.txt"></a><a href="staff/salaries.pdf"></a><a href="staff/removed.pdf"></a>`, "/sitemap.xml": urlset("/staff/rota"), "/staff/rota": "rota",
	})
	c.load("")
	testkit.Must(t, os.Remove(c.path("staff/removed.pdf")))
	c.awaitListed(oaipmh.Query{}, " -staff/removed.pdf a.txt staff/rota staff/salaries.pdf")
	c.Load("$URL {\nroot * $ROOT\nfile_server\n" + c.directives() + "\noai_pmh {\nstate $STATE\nexclude /staff/**\n}\n}")
	for _, path := range documents() { // at once, before any scan may have ended
		if reply := testkit.Get(t, c.URL+path); strings.Contains(reply.Body, "/staff") {
			t.Errorf("%s still has the name:\n%s", path, reply.Body)
		}
	}
	c.wantListed(oaipmh.Query{}, " a.txt")
	c.load("")
	c.wantListed(oaipmh.Query{}, " a.txt staff/rota staff/salaries.pdf")
}

func TestAnExcludedFileIsNotListedUnderAnotherURL(t *testing.T) {
	s := newSite(t, testkit.Files{"index.html": `<a href="a.png">`, "a.png": "x", "staff/index.html": "rota", "about.html": "about", "b.txt": "b"})
	s.writeOld(testkit.Files{"sitemap.xml": "/staff/\n/about\n/b.txt"})
	s.LoadSite("handle {\ntry_files {path} {path}/ {path}.html\nfile_server\n}", "exclude *.html")
	s.wantListed(oaipmh.Query{}, "b.txt")
}

func TestLeavingListAllWithdrawsNamesAndGoingBackRestoresThem(t *testing.T) {
	c := newCMS(t, testkit.Files{"linked.png": "x", "unlinked.html": `<img src="its.png">`, "its.png": "x", "removed.zip": "x"}, testkit.Files{
		"/": `<p><img src="linked.png">`, "/robots.txt": "Sitemap: $URL/oai/sitemap.xml",
	})
	c.load("list all")
	testkit.Must(t, os.Remove(c.path("removed.zip")))
	c.awaitListed(changedSince(), "-removed.zip")
	c.load("")
	c.wantListed(oaipmh.Query{}, " linked.png")
	c.wantListed(changedSince(), "")
	c.wantNowhere("unlinked", "its.png", "removed")
	c.load("list all")
	c.wantListed(changedSince(), " -removed.zip its.png unlinked.html")
}

func TestASiteWithNoHomePageAndNoSitemapIsToldWhatToWrite(t *testing.T) {
	s := newSite(t, testkit.Files{"report.pdf": "x"})
	s.LoadSite("", "")
	s.wantListed(oaipmh.Query{}, "")
	s.wantLoggedOnce("publish GLOB for some files, or list all")
}

func TestForgettingAGlob(t *testing.T) {
	testkit.Slow(t)
	s := newSite(t, testkit.Files{"kept.txt": "a", "staff/a.pdf": "x", "staff/deep/b.pdf": "x", "staff/gone.pdf": "x", "c.zip": "x"})
	s.LoadFolder("", "")
	testkit.Must(t, os.Remove(s.path("staff/gone.pdf")))
	s.awaitListed(changedSince(), "-staff/gone.pdf")
	forget := func(glob string, undo bool, want caddymodule.Forgotten) {
		t.Helper()
		got, err := caddymodule.Forgetting{URL: glob, States: []string{s.State}, Undo: undo}.Apply(t.Context())
		if got != want || errors.Is(err, caddymodule.ErrNoRecord) != (want == caddymodule.Forgotten{}) {
			t.Fatalf("%s: %+v and %v, want %+v", glob, got, err, want)
		}
	}
	forget(s.URL+"/staff/**", false, caddymodule.Forgotten{Deletions: 1, Withheld: 2})
	forget("*.zip", false, caddymodule.Forgotten{Withheld: 1})
	forget("*.doc", false, caddymodule.Forgotten{})
	s.LoadFolder("", "")
	s.wantListed(oaipmh.Query{}, "kept.txt")
	s.wantNowhere("staff", "c.zip")
	forget("/staff/**", true, caddymodule.Forgotten{Withheld: 2})
	s.wantListed(oaipmh.Query{}, "kept.txt staff/a.pdf staff/deep/b.pdf")
}
