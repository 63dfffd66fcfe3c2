package caddymodule_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

func mixedFiles() testkit.Files {
	return testkit.Files{
		"docs/index.html": "<!doctype html><title>x</title>", "a.jpg": "\xff\xd8\xff\xe0\x00\x10JFIF\x00", "b.svg": "<svg/>",
		"c.png": "<html>not a picture", "no-extension": "\x00\x01", "empty.txt": "",
	}
}

func TestEveryVerbAndFormatValidates(t *testing.T) {
	s := newSite(t, mixedFiles())
	s.LoadFolder("", "page_size 5\nmax_inline_size 20\nplugin all")
	testkit.Must(t, os.Remove(s.path("empty.txt")))
	s.awaitListed(changedSince(), "-empty.txt")
	replies := s.everything()
	for _, prefix := range allPrefixes() {
		for _, name := range []string{"c.png", "docs/index.html", "empty.txt"} {
			replies[prefix+" "+name] = testkit.Get(t, s.client.RecordURL(s.URL+"/"+name, prefix)).Body
			wantIn(t, replies[prefix+" "+name], "<GetRecord>")
		}
	}
	if got := testkit.Get(t, s.URL+"/oai/crate.xsd").Body; got != crate.Schema() {
		t.Errorf("the endpoint serves %.100q as its schema", got)
	}
	testkit.ValidateXML(t, replies)
}

func TestSetsFollowServedTypes(t *testing.T) {
	s := newSite(t, mixedFiles())
	s.LoadFolder("", "page_size 2")
	got := strings.Join(regexp.MustCompile(`mime[^<]*`).FindAllString(s.get("verb=ListSets"), -1), " ")
	if want := "mime mime:application mime:application:octet-stream mime:image mime:image:jpeg mime:image:png mime:image:svg_xml mime:text mime:text:html mime:text:plain"; got != want {
		t.Errorf("sets: %s\nwant: %s", got, want)
	}
	s.awaitListed(oaipmh.Query{Set: "mime:image"}, "a.jpg b.svg c.png")
	s.awaitListed(oaipmh.Query{Set: "mime:ima"}, "")
	day := oaipmh.NewDatestamp(longAgo, oaipmh.Days)
	s.awaitListed(oaipmh.Query{Set: "mime:text", From: day, Until: day}, "docs/index.html empty.txt")

	papers := s.get("verb=ListRecords&From=2008-03-13&set=mime:image:jpeg&metadataPrefix=oai_didl")
	if wantIn(t, papers, ` from="2008-03-13"`, "/a.jpg</identifier>", ">/9j/4AAQSkZJRgA=<"); strings.Count(papers, "<record>") != 1 {
		t.Errorf("the paper's request should give one record:\n%s", papers)
	}
}

func TestFormatsCarryWhatTheyPromise(t *testing.T) {
	testkit.Slow(t)
	files := testkit.Files{"small.png": "<html>", "large.bin": testkit.Noise(3, 7<<20+1), "huge.bin": testkit.Noise(4, 8<<20+1)}
	s := newSite(t, files)
	s.LoadFolder("encode gzip\nheader Set-Cookie id=1\nheader X-Own yes", "max_inline_size 8MiB\nplugin sha256\nplugin file")
	for prefix, want := range map[string]string{crate.PrefixDIDL: "true false 0", crate.PrefixCrate: "true false 2", crate.PrefixCrateRef: "false false 2"} {
		records, _ := s.crates(prefix)
		if got := fmt.Sprint(records["large.bin"].Inline, records["huge.bin"].Inline, len(records["huge.bin"].Plugins)); got != want {
			t.Errorf("%s: inline large, inline huge, plugins: %s, want %s", prefix, got, want)
		}
		huge, sum := records["huge.bin"], sha256.Sum256([]byte(files["huge.bin"]))
		if huge.Ref != s.URL+"/huge.bin" || huge.Fixity.SHA256 != sum || len(huge.Plugins) > 0 && huge.Plugins[0].Text != fmt.Sprintf("%x", sum) {
			t.Errorf("%s: huge.bin is %+v", prefix, huge.Item)
		}
		if fields := huge.Headers.Fields; fields.Get("X-Own") != "yes" || fields.Get("Set-Cookie") != "" {
			t.Errorf("%s: headers %v, want the site's without its cookie", prefix, fields)
		}
	}
	wantIn(t, s.get("verb=ListRecords&metadataPrefix=oai_crate_ref&set=mime:image"), "<mimeType>text/html<", `<servedType mismatch="true">image/png<`)
	wantIn(t, s.get("verb=ListRecords&metadataPrefix=http_header&set=mime:image"), `<field name="Content-Length">6<`)
}

func TestLinksLeadToTheEndpointAndToEachListedResourcesRecord(t *testing.T) {
	s := newSite(t, testkit.Files{"docs/index.html": "<p>", "a b.jpg": "x", "unlisted.log": "x"})
	s.Load(":$PORT {\nroot * $ROOT\nfile_server\nrewrite /alias /unlisted.log\nheader +Link \"</x>; rel=own\"\noai_pmh {\nlist all\npath /harvest\nbase_url https://example.org/\nexclude *.log\n}\n}")
	const (
		own      = "</x>; rel=own"
		endpoint = `|<https://example.org/harvest>; rel="describedby"; type="text/xml"; profile="http://www.openarchives.org/OAI/2.0/"`
		record   = `|<https://example.org/harvest?verb=GetRecord&metadataPrefix=oai_dc&identifier=https%%3A%%2F%%2Fexample.org%%2F%s>; rel="describedby"; type="text/xml"`
	)
	linksOf := func(path string) string {
		return strings.Join(testkit.Get(t, s.URL+path, "Host", "evil.test").Header.Values("Link"), "|")
	}
	wantIn(t, testkit.Get(t, s.URL+"/harvest?verb=ListIdentifiers&metadataPrefix=oai_dc", "Host", "evil.test").Body, "<identifier>https://example.org/a%20b.jpg<")
	for path, want := range map[string]string{
		"/docs/": own + endpoint + fmt.Sprintf(record, "docs%2Findex.html"), "/%61%20b.jpg": own + fmt.Sprintf(record, "a%2520b.jpg"), "/unlisted.log": own, "/alias": own, "/none": own,
	} {
		if got := linksOf(path); got != want {
			t.Errorf("%s: Link %s, want %s", path, got, want)
		}
	}
	_, target, _ := strings.Cut(linksOf("/a%20b.jpg"), "<https://example.org")
	wantIn(t, testkit.Get(t, s.URL+target[:strings.IndexByte(target, '>')]).Body, "<dc:title>a b.jpg<")

	s.writeOld(testkit.Files{"none": "now there is"})
	testkit.Eventually(t, func() string {
		if got := linksOf("/none"); got != own+fmt.Sprintf(record, "none") {
			return "a new file has the links " + got
		}
		return ""
	})
}

func TestSitesInOneCaddyStayApart(t *testing.T) {
	s := newSite(t, testkit.Files{"a/only-a.txt": "a", "b/only-b.txt": "b", "c/only-c.txt": "c", "d/only-d.txt": "d"})
	s.Load(`http://a.test:$PORT {
		root * $ROOT/a
		file_server
		oai_pmh {
			list all
		}
	}
	http://b.test:$PORT, http://www.b.test:$PORT {
		root * $ROOT/b
		file_server
		route {
			oai_pmh {
				list all
				base_url https://cdn.test
			}
		}
	}
	http://*.c.test:$PORT {
		root * $ROOT/c
		file_server
		oai_pmh {
			list all
			base_url https://c.test
		}
	}
	http://:$PORT {
		root * $ROOT/d
		file_server
		oai_pmh {
			list all
			base_url http://a.test
		}
	}`)
	ids := map[string]bool{}
	for host, want := range map[string]string{
		"a.test": "http://a.test:" + s.Port() + "/only-a.txt", "www.b.test": "https://cdn.test/only-b.txt",
		"x.c.test": "https://c.test/only-c.txt", "other.test": "http://a.test/only-d.txt",
	} {
		list := testkit.Get(t, s.URL+"/oai?verb=ListIdentifiers&metadataPrefix=oai_dc", "Host", host).Body
		if wantIn(t, list, want); strings.Count(list, "<header>") != 1 {
			t.Errorf("%s lists:\n%s", host, list)
		}
		ids[regexp.MustCompile(`\w+</stateId>`).FindString(testkit.Get(t, s.URL+"/oai?verb=Identify", "Host", host).Body)] = true
	}
	if len(ids) != 4 {
		t.Errorf("state ids %v, want four", ids)
	}
}

func TestOneBlockOnTwoPortsSharesItsState(t *testing.T) {
	s, other := newSite(t, numbered(1)), "http://"+testkit.FreeAddress(t)
	s.Load("$URL, " + other + " {\nroot * $ROOT\nfile_server\noai_pmh {\nlist all\nbase_url https://example.org\n}\n}")
	for _, url := range []string{s.URL, other} {
		wantIn(t, testkit.Get(t, url+"/oai?verb=ListIdentifiers&metadataPrefix=oai_dc").Body, "https://example.org/0.txt")
	}
}

func TestMistakesDisableTheEndpointNotTheSite(t *testing.T) {
	const served = "respond /up 200\nfile_server\n"
	for name, tt := range map[string]struct {
		sites, log string
		status     int
	}{
		"no root":             {"$URL {\n" + served + "oai_pmh {\nlist all\n}\n}", "has no root directive", 500},
		"root by host":        {"$URL {\nroot * $ROOT/{host}\n" + served + "oai_pmh {\nlist all\n}\n}", "depends on the request", 500},
		"root by header":      {"$URL {\nroot * $ROOT/{header.X-Site}\n" + served + "oai_pmh {\nlist all\n}\n}", "depends on the request", 500},
		"no host":             {":$PORT {\nroot * $ROOT\n" + served + "oai_pmh {\nlist all\n}\n}", "base_url https://example.org", 500},
		"state in the root":   {"$URL {\nroot * $ROOT\n" + served + "oai_pmh {\nlist all\nstate $ROOT\n}\n}", "cannot be the root", 500},
		"state is not usable": {"$URL {\nroot * $ROOT\n" + served + "oai_pmh {\nlist all\nstate $ROOT/0.txt/state\n}\n}", "choose another with the state option", 503},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, numbered(1))
			s.Load(tt.sites)
			if endpoint, site := testkit.Get(t, s.URL+"/oai?verb=Identify"), testkit.Get(t, s.URL+"/up"); endpoint.Status != tt.status || site.Status != http.StatusOK {
				t.Errorf("the endpoint answers %d and the site %d, want %d and 200", endpoint.Status, site.Status, tt.status)
			}
			wantIn(t, s.Log(), tt.log)
		})
	}
}

func TestTwoSitesCannotShareAState(t *testing.T) {
	s := newSite(t, testkit.Files{"a/a.txt": "a", "b/b.txt": "b"})
	block := "http://%s.test:$PORT {\nroot * $ROOT/%[1]s\nfile_server\noai_pmh {\nlist all\nstate $STATE\n}\n}\n"
	s.Load(fmt.Sprintf(block, "a") + fmt.Sprintf(block, "b"))
	statuses := 0
	for _, host := range []string{"a.test", "b.test"} {
		statuses += testkit.Get(t, s.URL+"/oai?verb=Identify", "Host", host).Status
	}
	if wantIn(t, s.Log(), "give each site its own state folder"); statuses != 200+500 {
		t.Errorf("want one endpoint to work and the other to refuse; their statuses add up to %d", statuses)
	}
}

func TestTooManyHarvestsAreToldToWaitAndAReloadBreaksNone(t *testing.T) {
	files := testkit.Files{}
	for i := range 8 {
		files[fmt.Sprint(i)] = strings.Repeat("x", 2<<20)
	}
	s := newSite(t, files)
	s.LoadFolder("", "")
	const list = "/oai?verb=ListRecords&metadataPrefix=oai_didl"
	var stalled []io.ReadCloser
	for range 8 {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+list, nil)
		testkit.Must(t, err)
		resp, err := (&http.Transport{DisableCompression: true}).RoundTrip(req)
		testkit.Must(t, err)
		defer resp.Body.Close()
		stalled = append(stalled, resp.Body)
	}
	s.LoadFolder("", "name reloaded")
	if reply := testkit.Get(t, s.URL+list); reply.Status != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "" {
		t.Errorf("a ninth harvest: status %d, want 503 with Retry-After", reply.Status)
	}
	body, err := io.ReadAll(stalled[0])
	if got := strings.Count(string(body), "<record>"); err != nil || got != len(files) {
		t.Errorf("a harvest that began before the reload got %d records and %v", got, err)
	}
}

func TestRepliesKeepNoStoreUnderAHeaderBlock(t *testing.T) {
	s := newSite(t, testkit.Files{"index.html": "home"})
	s.LoadSite("encode gzip\nheader {\n-Server\nCache-Control \"public, max-age=86400\"\nX-Own yes\n}\nheader >CDN-Cache-Control max-age=60", "")
	for _, path := range append(documents(), "/oai?verb=Identify", "/oai?verb=ListRecords&metadataPrefix=oai_dc", "/oai/sitemap.xml?part=x") {
		header := testkit.Get(t, s.URL+path, "Accept-Encoding", "gzip").Header
		if got := fmt.Sprint(header["Cache-Control"], header["Cdn-Cache-Control"], header["Server"], header["X-Own"]); got != "[no-store] [] [] [yes]" {
			t.Errorf("%s has the headers %s", path, got)
		}
	}
	if got := testkit.Get(t, s.URL+"/").Header.Get("Cache-Control"); got != "public, max-age=86400" {
		t.Errorf("a visitor gets Cache-Control %q", got)
	}
}
