package caddymodule_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

func TestSitemapsAddPagesWithoutFiles(t *testing.T) {
	pages := testkit.Files{"/": "home", "/?p=1&q=a%20b": "one", "/news/": "news", "/caf%C3%A9": "coffee", "/a%2Fb": "slash", "/drafts/x": "draft", "/.env": "secret"}
	c := newCMS(t, testkit.Files{"logo.png": "png", "both.txt": "file", "docs/index.html": "docs", "source.php": "<?php secret"}, pages)
	pages["/docs/"], pages["/sitemap.xml"] = "docs", "<sitemapindex><sitemap><loc>$URL/a.xml</loc></sitemap><sitemap><loc>$URL/b.txt</loc></sitemap><sitemap><loc>http://other.test/c.xml</loc></sitemap></sitemapindex>"
	pages["/a.xml"] = urlset("/ 2008-03-13", "/?p=1&q=a%20b", "/news/", "http://other.test/news/", "/café", "/a%2Fb", "/missing", "/drafts/x", "/.env", "/.env?x", "/oai?verb=Identify")
	pages["/b.txt"] = "$URL/both.txt\n$URL/docs/\n$URL/source.php\n$URL/source.php?x\n$URL/news/#again"
	c.load("list all\nexclude /drafts/**")
	c.wantContents(testkit.Files{"": "home", "?p=1&q=a b": "one", "news/": "news", "café": "coffee", "a/b": "slash", "logo.png": "png", "both.txt": "file", "docs/index.html": "docs"})
	wantIn(t, c.get("verb=GetRecord&metadataPrefix=oai_dc&identifier="+url.QueryEscape(c.URL+"/?p=1&q=a%20b")), "/?p=1&amp;q=a%20b</dc:identifier>")
	wantIn(t, c.get("verb=ListIdentifiers&metadataPrefix=oai_dc&until=2008-03-13"), c.URL+"/</identifier><datestamp>2008-03-13T00:00:00Z")
	wantIn(t, testkit.Get(t, c.URL+"/news/").Header.Get("Link"), "verb=GetRecord")
	c.wantLoggedOnce(`"first":"line 5: http://other.test/news/"`)
	c.wantLoggedOnce("http://other.test/c.xml")
	if requests := c.takePageRequests(); strings.Contains(requests, "/drafts") || strings.Contains(requests, "/.env") {
		t.Errorf("what is left out was asked for: %s", requests)
	}
	testkit.ValidateXML(t, c.everything())

	c.load("exclude /drafts/**\nwalk off")
	c.wantListed(oaipmh.Query{}, " ?p=1&q=a b a/b both.txt café docs/ docs/index.html news/")
}

func TestSitemapsAreFoundWithoutBeingNamed(t *testing.T) {
	testkit.Slow(t)
	for name, tt := range map[string]struct{ files, bodies testkit.Files }{
		"in robots.txt":              {nil, testkit.Files{"/robots.txt": "User-agent: *\nDisallow: /private.pdf\nSitemap: $URL/map.xml", "/map.xml": urlset("/a")}},
		"at /sitemap.xml":            {nil, testkit.Files{"/sitemap.xml": urlset("/a")}},
		"WordPress with plain links": {testkit.Files{"wp-login.php": "<?php"}, testkit.Files{"/?sitemap=index": urlset("/a"), "/sitemap.xml": "<html>Not found"}},
	} {
		t.Run(name, func(t *testing.T) {
			tt.bodies["/a"] = "a"
			c := newCMS(t, tt.files, tt.bodies)
			c.writeOld(testkit.Files{"private.pdf": "x"})
			c.load("")
			c.wantListed(oaipmh.Query{}, "a")
			if strings.Contains(c.Log(), `"level":"error"`) {
				t.Error("an error was logged")
			}
		})
	}
}

func TestABackendWithNoRootNeedsNoOption(t *testing.T) {
	bodies, _ := withPages(1)
	c := newCMS(t, nil, bodies)
	c.Load("$URL {\nreverse_proxy " + c.address + "\noai_pmh\n}")
	c.wantListed(oaipmh.Query{}, " p000")
}

func TestAnIdleBackendIsAskedOnlyForRobotsAndSitemaps(t *testing.T) {
	bodies, paths := withPages(5)
	bodies["/"] = `<p><img src="a.png">`
	c := newCMS(t, testkit.Files{"a.png": "png"}, bodies)
	bodies["/a.png"] = "png"
	awaitIdleRounds := func() {
		t.Helper()
		sitemaps := 0
		testkit.Eventually(t, func() string {
			for _, request := range c.takeRequests() {
				if strings.HasPrefix(request, "/sitemap.xml ") {
					sitemaps++
				} else if !strings.HasPrefix(request, "/robots.txt ") {
					t.Fatalf("the idle backend was asked for %s", request)
				}
			}
			if sitemaps < 5 {
				return "the sitemap is not read"
			}
			return ""
		})
	}
	// The backend answers for the files too.
	site := "$URL {\nroot * $ROOT\nreverse_proxy " + c.address + "\noai_pmh {\nstate $STATE\nrescan 20ms\n}\n}"
	c.Load(site)
	awaitIdleRounds()
	c.wantListed(oaipmh.Query{}, " a.png p000 p001 p002 p003 p004")
	c.change(func() { c.bodies["/sitemap.xml"] = urlset(append(paths, "/new")...) })
	awaitIdleRounds()
}

func TestTheVeryNextListHasEveryChangeWhateverLastmodSays(t *testing.T) {
	testkit.Slow(t)
	paths := []string{"/dated 2008-03-13", "/tagged", "/plain 2008-03-13", "/dropped", "/gone", "/same"}
	c := newCMS(t, testkit.Files{"new.png": "png"}, testkit.Files{"/sitemap.xml": urlset(paths...), "/dated": "1", "/tagged": "2", "/plain": "3", "/dropped": "4", "/gone": "5", "/same": "6"})
	c.etags["/tagged"], c.etags["/dated"] = `"1"`, `"never changes"`
	c.load("")
	since := sinceNow()
	c.change(func() {
		c.bodies["/sitemap.xml"] = urlset("/dated 2008-03-14", "/tagged", "/plain 2008-03-13", "/same 2008-03-14", "/new")
		c.bodies["/dated"], c.bodies["/tagged"], c.etags["/tagged"], c.bodies["/plain"] = "a", "b", `"2"`, "c"
		c.bodies["/new"] = `<p><img src="/new.png">`
		delete(c.bodies, "/gone")
	})
	// A page that has only left the sitemap is still there, and so is no deletion.
	c.wantListed(since, "-gone dated new new.png plain tagged")

	c.change(func() { c.bodies["/dropped"] = "edited" })
	wantIn(t, testkit.Get(t, c.URL+"/oai/changelist.xml").Body, "/dropped</loc><lastmod>", `change="updated"`)
	c.change(func() { delete(c.bodies, "/dropped") })
	if list := testkit.Get(t, c.URL+"/oai/resourcelist.xml").Body; strings.Contains(list, "dropped") {
		t.Errorf("the resource list has a page that is gone:\n%s", list)
	}
}

func TestAHarvestCostsOneRequestForAnUnchangedPageAndTwoForAChangedOne(t *testing.T) {
	c := newCMS(t, nil, testkit.Files{"/sitemap.xml": urlset("/", "/a", "/b", "/tagged"), "/": "home", "/a": "a $TOKEN", "/b": "b", "/tagged": "t"})
	c.etags["/tagged"] = `"1"`
	c.load("page_size 1")
	c.change(func() { c.bodies["/b"] = "edited" })
	_, contents := c.crates(crate.PrefixCrate)
	const want = "/ 200, /a 200, /b 200, /b 200, /tagged 304"
	if got := c.takePageRequests(); got != want || contents["b"] != "edited" || len(contents) != 4 {
		t.Errorf("a whole harvest got %q\n with %s\nwant %s", contents, got, want)
	}
}

func TestACheckAsksOnceForASitemapThatHasChanged(t *testing.T) {
	c := newCMS(t, nil, testkit.Files{"/sitemap.xml": urlset("/a"), "/a": "a", "/b": "b"})
	c.etags["/sitemap.xml"] = `"1"`
	c.load("")
	c.change(func() {
		c.bodies["/sitemap.xml"] = urlset("/a", "/b")
		c.etags["/sitemap.xml"] = `"2"`
	})
	wantIn(t, c.get("verb=ListIdentifiers&metadataPrefix=oai_dc"), c.URL+"/b</identifier>")

	requests := slices.DeleteFunc(c.takeRequests(), func(request string) bool {
		return !strings.HasPrefix(request, "/robots.txt ") && !strings.HasPrefix(request, "/sitemap.xml ")
	})
	want := []string{"/robots.txt 404", "/sitemap.xml 200"}
	if !slices.Equal(requests, want) {
		t.Errorf("the check asked for %q, want %q", requests, want)
	}
}

func TestHarvestersThatArriveTogetherShareACheck(t *testing.T) {
	testkit.Slow(t)
	bodies, paths := withPages(40)
	c := newCMS(t, nil, bodies)
	c.LoadSite(c.directives(), "page_rate 100")
	since := sinceNow()
	c.change(func() { c.bodies["/p039"] = "edited" })
	var harvesters sync.WaitGroup
	for range 6 {
		harvesters.Go(func() {
			if got := c.listed(since); got != "p039" {
				t.Errorf("a harvester got %q", got)
			}
		})
	}
	harvesters.Wait()
	if got := strings.Count(c.takePageRequests(), " 200"); got >= 2*len(paths) {
		t.Errorf("six harvesters caused %d requests for %d pages", got, len(paths))
	}
}

func TestAListThatJoinsACheckGetsTheChangesBehindIt(t *testing.T) {
	testkit.Slow(t)
	bodies, _ := withPages(3)
	c := newCMS(t, nil, bodies)
	c.load("")
	since := sinceNow()
	reached, goOn := make(chan struct{}), make(chan struct{})
	c.change(func() {
		c.instead = func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/p001" {
				c.change(func() { c.instead = nil })
				close(reached)
				<-goOn
			}
			(&cms{site: c.site, bodies: bodies}).ServeHTTP(w, r)
		}
	})
	var harvesters sync.WaitGroup
	harvesters.Go(func() { c.listed(since) })
	<-reached
	c.change(func() { c.bodies["/p000"] = "edited behind the check" })
	harvesters.Go(func() {
		if got := c.listed(since); got != "p000" {
			t.Errorf("the later harvester got %q", got)
		}
	})
	sinceNow() // lets it arrive
	close(goOn)
	harvesters.Wait()
}

func TestAFloodOfListsIsAnsweredFromTheLastCheck(t *testing.T) {
	testkit.Slow(t)
	bodies, _ := withPages(97)
	c := newCMS(t, nil, bodies)
	c.LoadSite(c.directives(), "page_rate 100000")
	c.takeRequests()
	for range 40 {
		c.listed(oaipmh.Query{})
		c.get("verb=GetRecord&metadataPrefix=oai_dc&identifier=" + c.URL + "/p000")
	}
	if got := len(c.takeRequests()); got < 1900 || got > 2010 {
		t.Errorf("40 lists caused %d requests, want the 2,000 of the allowance", got)
	}
	c.wantLoggedOnce("the daily limit on page checks is reached")

	since := sinceNow()
	c.change(func() { c.bodies["/p000"] = "edited" })
	c.wantListed(since, "")
	c.Stop()
	c.load("")
	c.wantListed(since, "p000")
}

func TestAnEditToAPageThatChangesByItselfComesInTheNextList(t *testing.T) {
	page := func(text string) string {
		return `<h1>Bridge</h1><p>` + text + `</p><input value="$TOKEN"><aside>$TIP</aside><footer>$CLOCK</footer>`
	}
	c := newCMS(t, nil, testkit.Files{"/sitemap.xml": urlset("/a 2008-03-13", "/token"), "/a": page("It is open."), "/token": "$TOKEN"})
	c.load("")
	since := sinceNow()
	c.takeRequests()
	for range 3 {
		c.wantListed(since, "")
	}
	if got := c.takePageRequests(); strings.Count(got, "/a 200") != 3 || strings.Count(got, "/token 200") != 3 {
		t.Errorf("three lists asked for %s", got)
	}
	if records, _ := c.crates(crate.PrefixCrate); !records["a"].Volatile {
		t.Error("the record does not say that no fetch will match it")
	}
	testkit.ValidateXML(t, c.everything())
	if list := testkit.Get(t, c.URL+"/oai/resourcelist.xml").Body; strings.Contains(list, "hash=") {
		t.Errorf("a digest is promised that no fetch will match:\n%s", list)
	}
	c.change(func() { c.bodies["/a"] = page("It is shut.") })
	c.wantListed(since, "a")
	_, contents := c.crates(crate.PrefixCrate)
	wantIn(t, contents["a"], "It is shut.")
}

func TestAChangeMarkerSparesTheBackendEveryRequest(t *testing.T) {
	testkit.Slow(t)
	bodies, _ := withPages(2)
	c := newCMS(t, nil, bodies)
	markers := testkit.Files{"file": "1", "folder/deep/log": "1"}.Write(t, t.TempDir())
	c.load("change_marker " + markers + "/file " + markers + "/folder")
	for _, marker := range []string{"file", "folder/deep/log"} {
		since := sinceNow()
		c.takeRequests()
		c.crates(crate.PrefixCrate)
		c.get("verb=GetRecord&metadataPrefix=oai_crate&identifier=" + c.URL + "/p000")
		if got := c.takeRequests(); len(got) > 0 {
			t.Errorf("an unchanged site was asked for %q", got)
		}
		c.change(func() { c.bodies["/p001"] = "edited with " + marker })
		testkit.Files{marker: "2"}.Write(t, markers)
		c.wantListed(since, "p001")
	}

	testkit.Must(t, os.Remove(markers+"/file"))
	for _, edit := range []string{"once", "twice"} {
		since := sinceNow()
		c.change(func() { c.bodies["/p000"] = edit })
		c.wantListed(since, "p000")
	}
	c.wantLoggedOnce("change_marker " + markers + "/file: ")
}

func TestABrokenSitemapIsLoggedOnceAndItsPagesAreStillChecked(t *testing.T) {
	testkit.Slow(t)
	bodies, paths := withPages(2)
	c := newCMS(t, nil, bodies)
	c.load("")
	for i, sitemap := range []string{strings.Replace(urlset(paths...), "p000", "&", 1), urlset(), "", "<html>Sorry"} {
		since := sinceNow()
		c.change(func() { c.bodies["/sitemap.xml"], c.bodies["/p001"] = sitemap, fmt.Sprint("edit ", i) })
		c.wantListed(since, "p001")
		c.wantListed(oaipmh.Query{}, " p000 p001")
	}
	c.wantLoggedOnce("line 3: invalid character entity")
}

func TestASitemapFileIsReadWithItsPartsAndSurvivesDamage(t *testing.T) {
	testkit.Slow(t)
	c := newCMS(t, nil, testkit.Files{"/a": "a", "/b": "b", "/c": "c"})
	dir := testkit.Files{"index.xml": "<sitemapindex><sitemap><loc>/1.txt</loc></sitemap><sitemap><loc>/2.txt</loc></sitemap></sitemapindex>", "1.txt": "/a", "2.txt": "/b"}.Write(t, t.TempDir())
	site := "$URL {\nreverse_proxy " + c.address + "\noai_pmh {\nstate $STATE\nsitemap_file " + dir + "/index.xml\n}\n}"
	c.Load(site)
	c.wantListed(oaipmh.Query{}, "a b")
	testkit.Files{"1.txt": "", "2.txt": "/b\n/c"}.Write(t, dir)
	c.wantListed(oaipmh.Query{}, "a b c")

	c.Stop()
	testkit.Files{"index.xml": "<sitemapindex>"}.Write(t, dir)
	testkit.Must(t, os.RemoveAll(c.State+"/pages")) // which a backup need not have
	c.Load(site)
	c.wantContents(testkit.Files{"a": "a", "b": "b", "c": "c"})
}

func TestAPageThatTurnsPrivateIsNotSentFromTheLastCheck(t *testing.T) {
	bodies, _ := withPages(2)
	c := newCMS(t, nil, bodies)
	c.load("")
	c.change(func() { c.statuses["/p000"] = http.StatusForbidden })
	wantIn(t, c.get("verb=GetRecord&metadataPrefix=oai_crate&identifier="+c.URL+"/p000"), `status="deleted"`)
	kept := fmt.Sprint(testkit.ReadFiles(t, c.State+"/pages"))
	if strings.Contains(kept, "The page /p000") || !strings.Contains(kept, "The page /p001") {
		t.Error("its bytes are still in the state folder")
	}
}

func TestAHomePageIsFollowedThroughItsRedirects(t *testing.T) {
	c := newCMS(t, testkit.Files{"logo.png": "png"}, testkit.Files{"/": "/go", "/go": "/start?id=1", "/start?id=1": `<p><img src="logo.png">`})
	c.statuses["/"], c.statuses["/go"] = http.StatusFound, http.StatusFound
	c.load("")
	c.wantListed(oaipmh.Query{}, "logo.png start?id=1")
}
