//go:build linux

package main

import (
	"archive/zip"
	"compress/gzip"
	"html"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const (
	complainedOf = "http://example.org/staff/quillfeather.html"
	// These are all that open pages have of the closed ones.
	linkingPage = `<title>Team</title><a href="/staff/quillfeather.html">A colleague</a><img src="/staff/quillfeather.png">`
	redirection = "Location: /staff/quillfeather.html\r\n"
)

// traces are in the closed URLs, the page's words, its link's text and the reason.
var traces = regexp.MustCompile(`(?i).{0,80}(quillfeather|zanzibar|marmalade|lawsuit).{0,40}`)

// complainedOfArchive has a closed page as a seed, a link's and a redirect's target, the
// only way to other pages, the source of link text and the original of a revisit.
func complainedOfArchive(t *testing.T) (dir string) {
	t.Helper()
	picture := strings.Repeat("a picture", 500)
	root := testkit.Files{
		"index.html": `<title>Town</title>The ferry runs. <a href="team.html">Team</a> <a href="moved">Moved</a>`, "team.html": linkingPage,
		"staff/quillfeather.html": `<title>Zanzibar</title>The ferry to Zanzibar. <img src="quillfeather.png">` +
			`<a href="/garden.html">marmalade</a> <a href="/lost.html">lost</a> <a href="/private/a">private</a>`,
		"staff/quillfeather.png": picture, "garden.html": `<title>Garden</title>By the ferry. <a href="shed.html">Shed</a>`,
		"shed.html": `<img src="copy.png">`, "robots.txt": "User-agent: *\nDisallow: /private/",
	}.Write(t, t.TempDir())
	site := http.NewServeMux()
	site.Handle("/", http.FileServer(http.Dir(root)))
	site.HandleFunc("/moved", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/staff/quillfeather.html")
		w.WriteHeader(http.StatusMovedPermanently)
	})
	origin := httptest.NewServer(site)
	defer origin.Close()
	dir = t.TempDir()
	for range 2 {
		onDisk(t, dir)("harvest", "http://example.org/", complainedOf, "--collection", "town", "--browser", "never", "--delay", "0", "--connect-to", "*="+origin.Listener.Addr().String())
	}
	addRenderings(t, dir, "town",
		captures.Rendering{URL: complainedOf, Text: "Zanzibar"},
		captures.Rendering{URL: "http://example.org/team.html", Text: "the picture of Zanzibar", Sources: []captures.Source{{URL: "http://example.org/staff/quillfeather.png"}}},
		captures.Rendering{URL: "http://example.org/garden.html", Text: "roses"})
	endpoint := testkit.FreeAddress(t)
	background(t, command(t, "serve", root, "--base-url", "http://example.org", "--listen", endpoint), "tcp", endpoint)
	testkit.AwaitEndpoint(t, "http://"+endpoint)
	onDisk(t, dir)("harvest", "http://example.org/", "--mode", "oai", "--collection", "pulled", "--browser", "never", "--delay", "0", "--connect-to", "*="+endpoint)
	testkit.Files{"copy.png": picture}.Write(t, root) // the campaign stores it as a revisit
	const campaign = "name: survey\nstrategy: snapshot\nseeds: [http://example.org/, " + complainedOf + "]\n" +
		"contact: https://library.example/harvest\norganisation: A library\nemail: web@library.example\n"
	file := testkit.Files{"survey.yaml": campaign}.Write(t, t.TempDir()) + "/survey.yaml"
	onDisk(t, dir)("campaign", "run", file, "--delay", "0", "--connect-to", "*="+origin.Listener.Addr().String())
	onDisk(t, dir)("campaign", "trap", complainedOf, "--reason", "asked")
	return dir
}

// addRenderings stores what a browser would have made of some pages.
func addRenderings(t *testing.T, dir, collection string, renderings ...captures.Rendering) {
	t.Helper()
	store, err := archivestore.Open(t.Context(), dir)
	testkit.Must(t, err)
	defer store.Close()
	w, err := store.Begin(t.Context(), archivestore.RunOptions{Collection: collection})
	testkit.Must(t, err)
	for _, r := range renderings {
		r.Time = time.Now()
		r.Screenshot = []byte("PNG of " + r.Text)
		testkit.Must(t, w.Captures.AddRendering(t.Context(), r))
	}
	testkit.Must(t, w.Close(t.Context(), "done"))
}

// unpacked returns the names and contents of the files in a folder, within gzip and ZIP too.
func unpacked(t *testing.T, folder fs.FS) string {
	t.Helper()
	var all strings.Builder
	testkit.Must(t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		testkit.Must(t, err)
		packed := strings.NewReader(string(content))
		switch filepath.Ext(name) {
		case ".wacz":
			members, err := zip.NewReader(packed, packed.Size())
			testkit.Must(t, err)
			content = []byte(unpacked(t, members))
		case ".gz":
			members, err := gzip.NewReader(packed)
			testkit.Must(t, err)
			content, err = io.ReadAll(members)
			testkit.Must(t, err)
		}
		all.WriteString(name + "\n" + string(content) + "\n")
		return nil
	}))
	return all.String()
}

// exportOutputs has every format, without the unchanged bytes of the open pages that name the closed one.
func exportOutputs(t *testing.T, sheaf func(...string) string, flags ...string) map[string]string {
	t.Helper()
	outputs := map[string]string{}
	for format, name := range map[string]string{"warc": "a.warc.gz", "wacz": "a.wacz", "cdxj": "a.cdxj", "bagit": "bag", "files": "files"} {
		out := t.TempDir()
		said := sheaf(append([]string{"export", filepath.Join(out, name), "--format", format}, flags...)...)
		outputs["export "+format] = strings.NewReplacer(linkingPage, "", redirection, "").Replace(said + unpacked(t, os.DirFS(out)))
	}
	return outputs
}

func commandOutputs(t *testing.T, sheaf func(...string) string) map[string]string {
	t.Helper()
	commands := []string{
		"search ferry --json --explain", "search url:example sort:date --count 100", "index --skipped", "collection", "collection town",
		"why http://example.org/garden.html --harvest 1", "why http://example.org/moved", "why http://example.org/lost.html", "why http://example.org/copy.png",
		"why http://example.org/private/a", "report all --harvest 1 --format html", "report all --harvest 2", "report all --format json",
		"report log --harvest 1 --format csv", "report log", "report compare --harvest 2", "campaign status", "campaign status --json", "review --collection town --json",
	}
	outputs := exportOutputs(t, sheaf)
	for _, line := range commands {
		outputs[line] = sheaf(strings.Fields(line)...)
	}
	return outputs
}

var linkInPage = regexp.MustCompile(`(?:href|img src)="(/[^"#]*)`)

// webOutputs follows the links of the archive's own pages, as a browser and as a program.
func webOutputs(t *testing.T, server string) map[string]string {
	t.Helper()
	queue := []string{
		"/", "/reviews", "/search?q=ferry", "/search?q=url:example&output=json", "/opensearch?query=ferry", "/web/*/example.org/*",
		"/cdx?url=example.org&matchType=domain&output=json", "/cdx?url=example.org/staff/*",
	}
	for _, path := range []string{"team.html", "moved", "garden.html", "lost.html", "copy.png", "private/a"} {
		for _, view := range []string{"/web/2999/", "/capture/2999/", "/web/timemap/link/", "/web/"} {
			queue = append(queue, view+"http://example.org/"+path)
		}
	}
	outputs := map[string]string{}
	for ; len(queue) > 0 && len(outputs) < 300; queue = queue[1:] {
		path := queue[0]
		isOriginal := strings.Contains(path, "id_/") && (strings.HasSuffix(path, "/team.html") || strings.HasSuffix(path, "/moved"))
		if _, isSeen := outputs[path]; isSeen || isOriginal || strings.HasPrefix(path, "/assets/") {
			continue
		}
		reply := testkit.Get(t, server+path, "Sec-Fetch-Dest", "document", "Sec-Fetch-Mode", "navigate", "Accept", "text/html")
		var header strings.Builder
		testkit.Must(t, reply.Header.Write(&header))
		outputs[path] = header.String() + reply.Body
		if reply.Status >= http.StatusInternalServerError {
			t.Errorf("%s: status %d", path, reply.Status)
		}
		for _, link := range linkInPage.FindAllStringSubmatch(reply.Body, -1) {
			// Searches can be narrowed without end.
			if target := html.UnescapeString(link[1]); !strings.Contains(target, "search?") {
				queue = append(queue, target)
			}
		}
	}
	return outputs
}

func wantNoTrace(t *testing.T, when string, outputs map[string]string) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if found := traces.FindAllString(outputs[name], 3); found != nil {
			t.Errorf("%s, %s has %q", when, name, found)
		}
	}
}

func wantTakenDown(t *testing.T, when string, sheaf func(...string) string, server string) {
	t.Helper()
	outputs := commandOutputs(t, sheaf)
	wantNoTrace(t, when, outputs)
	wantNoTrace(t, when, webOutputs(t, server))
	for _, format := range []string{"warc", "wacz", "bagit", "files"} {
		for _, want := range []string{"8 closed captures left out", "By the ferry.", "a picture", "PNG of roses", "The town's site"} {
			if !strings.Contains(outputs["export "+format], want) {
				t.Errorf("%s, the export as %s lacks %q", when, format, want)
			}
		}
	}
	for _, word := range []string{"zanzibar", "marmalade", "quillfeather"} {
		wantPage(t, server+"/search?output=json&q="+word, 200, `"total":0,`)
	}
	for _, view := range []string{"/web/2999/", "/web/2999id_/", "/capture/2999/", "/web/timemap/link/", "/web/", "/web/*/"} {
		if reply := testkit.Get(t, server+view+complainedOf); reply.Status != http.StatusUnavailableForLegalReasons || strings.Contains(reply.Body, "Zanzibar") {
			t.Errorf("%s, %s of the page: %d %.500s", when, view, reply.Status, reply.Body)
		}
	}
	if closures := sheaf("report", "closures"); !strings.Contains(closures, "/staff/quillfeather") || !strings.Contains(closures, "a lawsuit") {
		t.Errorf("%s, the closures are:\n%s", when, closures)
	}
}

func TestAClosedPageIsInNoOutputBeforeOrAfterARebuild(t *testing.T) {
	testkit.Slow(t)
	testkit.Program(t, "chromium", "Debian's chromium")
	dir := complainedOfArchive(t)
	sheaf := onDisk(t, dir)
	sheaf("collection", "town", "--title", "The town's site")
	sheaf("index")
	server := browseArchive(t, dir)

	// What is searched for is there while the page is open.
	open := commandOutputs(t, sheaf)
	maps.Copy(open, webOutputs(t, server))
	for _, name := range []string{
		"export warc", "export wacz", "export cdxj", "export bagit", "export files", "search ferry --json --explain", "why http://example.org/garden.html --harvest 1",
		"review --collection town --json", "/reviews", "report all --harvest 2", "/", "/collection?name=town", "/web/2999/http://example.org/moved", "/capture/2999/http://example.org/copy.png",
	} {
		if !traces.MatchString(open[name]) {
			t.Errorf("%s does not show the open page: %.300s", name, open[name])
		}
	}
	wantPage(t, server+"/search?output=json&q=marmalade", 200, `"total":2,`)

	said := sheaf("close", server+"/web/2999/http://example.org/staff/quillfeather", "--reason", "a lawsuit")
	if !strings.HasPrefix(said, "8 captures match http://example.org/staff/quillfeather") {
		t.Errorf("close said:\n%s", said)
	}
	wantTakenDown(t, "once it is closed", sheaf, server)

	rebuilt := t.TempDir()
	testkit.Must(t, os.CopyFS(rebuilt+"/warcs", os.DirFS(dir+"/warcs")))
	onDisk(t, rebuilt)("index", "--rebuild")
	wantTakenDown(t, "after a rebuild", onDisk(t, rebuilt), browseArchive(t, rebuilt))

	for name, deposit := range exportOutputs(t, sheaf, "--include-closed") {
		for _, want := range []string{"Zanzibar", "a lawsuit", `"kind":"trap"`, `"url":"` + complainedOf + `","fate":"new"`} {
			if name != "export cdxj" && !strings.Contains(deposit, want) {
				t.Errorf("a deposit by %s lacks %s", name, want)
			}
		}
	}

	sheaf("reopen", "example.org/staff/quillfeather", "--reason", "it is settled")
	wantPage(t, server+"/web/2999id_/"+complainedOf, 200, "Zanzibar")
	wantPage(t, server+"/search?output=json&q=marmalade", 200, `"total":2,`)
}
