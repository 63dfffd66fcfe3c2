//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
)

func browseArchive(t *testing.T, dir string, flags ...string) (url string) {
	t.Helper()
	address := testkit.FreeAddress(t)
	background(t, command(t, append([]string{"browse", "--archive", dir, "--listen", address}, flags...)...), "tcp", address)
	return "http://" + address
}

func searchArchive(t *testing.T, dir, query string) (results search.Results) {
	t.Helper()
	testkit.Must(t, json.Unmarshal([]byte(succeed(t, command(t, "search", query, "--archive", dir, "--json"))), &results))
	return results
}

func wantPage(t *testing.T, url string, status int, texts ...string) {
	t.Helper()
	reply := testkit.Get(t, url)
	for _, text := range texts {
		if reply.Status != status || !strings.Contains(fmt.Sprint(reply.Header)+reply.Body, text) {
			t.Errorf("%s: want %d with %q, got %d %v\n%.3000s", url, status, text, reply.Status, reply.Header, reply.Body)
		}
	}
}

func TestARealSiteReplaysInChromiumWithItsOriginStopped(t *testing.T) {
	testkit.Slow(t)
	docs := testkit.PythonDocs(t)
	site := testkit.ReadFiles(t, docs)
	for _, linked := range []string{"_static/jquery.js", "_static/underscore.js"} {
		site[linked] = testkit.ReadFile(t, docs, linked)
	}
	origin, archives := serveFolder(t, site.Write(t, t.TempDir()), "--plugins", "none"), map[string]string{"crawl": t.TempDir(), "oai": t.TempDir()}
	for mode, dir := range archives {
		harvestInto(t, origin.url, dir, "--mode", mode)
	}
	origin.stop()
	for mode, dir := range archives {
		t.Run(mode, func(t *testing.T) {
			server := browseArchive(t, dir)
			w := browsertest.Watch(t, server)
			w.Open(server + "/web/2030/" + origin.url + "/")
			// A pull knows the style sheet only without its version.
			embeds := map[string]string{"crawl": "No embed missing", "oai": "[1 embed approximate]"}[mode]
			w.Await(`document.querySelector(".whole")?.textContent ?? "[" + document.querySelector(".flaws summary").textContent + "]"`, embeds)
			w.AwaitInFrame(`getComputedStyle(document.querySelector(".sphinxsidebar")).backgroundColor`, "rgb(238, 238, 238)")
			w.AwaitInFrame(`document.images.length > 0 && [...document.images].every((image) => image.naturalWidth > 0)`, "true")

			w.AwaitInFrame(`(box => { box.value = "hashlib blake2b"; box.form.requestSubmit() })(document.querySelector(".inline-search [name=q]"))`, "")
			w.AwaitInFrame(`document.querySelector("#search-results").textContent`, "Search finished, found")
			w.AwaitInFrame(`document.querySelector("#search-results .context .highlighted") != null`, "true")
			w.AwaitInFrame(`document.querySelector("#search-results a[href*='hashlib.html']").click()`, "")
			w.Await("location.pathname", "/library/hashlib.html")
			w.AwaitInFrame(`document.querySelector("img[src*=blake2]").naturalWidth > 100`, "true")
			w.WantNoEscape()
		})
	}
}

func TestBrowsingFollowsTheHarvestsBesideIt(t *testing.T) {
	root := testkit.Files{
		"index.html": `<title>Town</title>The ferry runs. <a href="notice.txt">Notice</a> <a href="private/a">A</a>`, "notice.txt": "The ferry is late.",
		"robots.txt": "User-agent: *\nDisallow: /private/",
	}.Write(t, t.TempDir())
	origin, dir := serveFolder(t, root, "--rescan", "100ms"), t.TempDir()
	harvestInto(t, origin.url, dir, "--collection", "pulled")
	server := browseArchive(t, dir)
	replay := server + "/web/2999/" + origin.url
	wantPage(t, replay+"/", 200, "The ferry runs.", "X-Archive-Orig-Etag:", "X-Archive-Orig-Server:[Caddy]")
	wantPage(t, server+"/capture/2999/"+origin.url+"/index.html", 200, "CRATE metadata", "SHA-256", "<dd dir=\"auto\">Town</dd>")

	// The second crawl is answered with 304.
	for range 2 {
		harvestInto(t, origin.url, dir, "--mode", "crawl", "--collection", "crawled")
	}
	wantPage(t, replay+"/notice.txt", 200, "The ferry is late.", "Content-Type:[text/plain")
	wantPage(t, replay+"/private/a", 404, "It was left out", "robots.txt", "/reports/3")
	wantPage(t, server+"/search?output=json&q=late", 200, `"total":1,"captures":3,`)

	testkit.Must(t, os.Remove(root+"/notice.txt"))
	testkit.Eventually(t, func() string {
		if harvestInto(t, origin.url, dir, "--collection", "pulled").Deleted == 0 {
			return "the deletion was not harvested"
		}
		return ""
	})
	wantPage(t, replay+"/notice.txt", 410, "The site deleted this page on", "See its last capture")
	wantPage(t, server+"/", 200, "Harvest 3", "finished", ">crawled<", ">pulled<")
	wantPage(t, server+"/reports/3", 200, origin.url+"/private/a")
	closed := testkit.Files{"closed": origin.url + "/private/"}.Write(t, t.TempDir()) + "/closed"
	if report := testkit.Get(t, browseArchive(t, dir, "--blocklist", closed)+"/reports/3"); report.Status != 200 || strings.Contains(report.Body, "/private/a") {
		t.Errorf("a report names a closed URL, or has status %d", report.Status)
	}

	out, other := t.TempDir(), t.TempDir()
	succeed(t, command(t, "export", out+"/files", "--archive", dir, "--collection", "pulled"))
	exported, host := testkit.ReadFiles(t, out+"/files"), strings.NewReplacer("http://", "", ":", "_").Replace(origin.url)
	if exported["files/"+host+"/notice.txt"] != "The ferry is late." || !strings.Contains(exported["metadata/"+host+"/index.html.xml"], "crateplugin") {
		t.Errorf("exported %.60q", exported)
	}
	succeed(t, command(t, "export", out+"/a.wacz", "--archive", dir, "--collection", "crawled"))
	succeed(t, command(t, "import", out+"/a.wacz", "--archive", other))
	succeed(t, command(t, "index", "--rebuild", "--archive", other))
	wantPage(t, browseArchive(t, other)+"/web/2999/"+origin.url+"/notice.txt", 200, "The ferry is late.", "Content-Type:[text/plain")
	if got := succeed(t, command(t, "search", "ferry", "runs", "--archive", other, "--explain")); !strings.Contains(got, "The *ferry* *runs*.") || !strings.Contains(got, "for ferry, 1 in body") {
		t.Errorf("search printed:\n%s", got)
	}
}

func TestIndexingGoesOnAfterAKill(t *testing.T) {
	testkit.Slow(t)
	const pages = 20_000
	var warc strings.Builder
	for i := range pages {
		text := fmt.Sprint("page ", i)
		fmt.Fprintf(&warc, "WARC/1.1\r\nWARC-Type: resource\r\nWARC-Record-ID: <urn:test:%d>\r\nWARC-Date: 2005-01-01T00:00:00Z\r\nWARC-Target-URI: http://a.test/%[1]d\r\n"+
			"Content-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", i, len(text), text)
	}
	dir := t.TempDir()
	succeed(t, command(t, "import", testkit.Files{"a.warc": warc.String()}.Write(t, t.TempDir())+"/a.warc", "--archive", dir))
	a, err := archive.OpenToRead(t.Context(), dir)
	testkit.Must(t, err)
	defer a.Close()
	x, err := search.Open(t.Context(), a)
	testkit.Must(t, err)
	defer x.Close()
	found := func() int {
		results, err := x.Search(t.Context(), search.Request{Query: "page"})
		testkit.Must(t, err)
		return results.Captures
	}
	indexer := command(t, "index", "--archive", dir)
	testkit.Must(t, indexer.Start())
	testkit.Eventually(t, func() string {
		if found() == 0 {
			return "nothing is searchable"
		}
		return ""
	})
	testkit.Must(t, indexer.Process.Kill())
	_ = indexer.Wait() // it was killed
	want := fmt.Sprintf(`{"captures":%d,`, pages-found())
	if got := succeed(t, command(t, "index", "--archive", dir, "--json")); !strings.HasPrefix(got, want) || searchArchive(t, dir, "page").Captures != pages {
		t.Errorf("the second run: %s, want %s", got, want)
	}
}
