package caddymodule_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// list returns a valid document, and its text.
func (s *site) list(url string) (*sitemap.Document, string) {
	s.t.Helper()
	text := testkit.Get(s.t, url).Body
	document, err := sitemap.Read(strings.NewReader(text))
	testkit.Must(s.t, err)
	testkit.ValidateXML(s.t, testkit.Files{url: text})
	return document, text
}

func TestTheSitemapAndResourceSyncTellTheInventory(t *testing.T) {
	s := newSite(t, testkit.Files{"a&b.txt": "same", "edited.svg": "<svg/>", "gone.txt": "x", "word.docx": "x"})
	s.LoadFolder("", "")
	testkit.Files{"edited.svg": "<svg></svg>", "a&b.txt": "same"}.Write(t, s.Root)
	testkit.Must(t, os.Remove(s.path("gone.txt")))
	s.awaitListed(changedSince(), "-gone.txt edited.svg")
	// Other plugins change every record, but no resource.
	s.LoadFolder("", "plugin md5")
	s.awaitListed(changedSince(), "-gone.txt a&b.txt edited.svg word.docx")

	_, plain := s.list(s.URL + "/oai/sitemap.xml")
	if wantIn(t, plain, "/a&amp;b.txt</loc><lastmod>2008-03-13T12:00:00Z<"); strings.Contains(plain, "gone") || strings.Contains(plain, "svg</loc><lastmod>2008") {
		t.Errorf("the sitemap is out of date:\n%s", plain)
	}
	description, _ := s.list(s.URL + sitemap.WellKnown)
	capabilities, _ := s.list(description.Entries[0].URL)
	resources, text := s.list(capabilities.Entries[0].URL)
	if wantIn(t, text, fmt.Sprintf(`hash="sha-256:%x" length="11" type="image/svg+xml"`, sha256.Sum256([]byte("<svg></svg>")))); len(resources.Entries) != 3 || resources.Meta.At.IsZero() {
		t.Errorf("the resource list:\n%s", text)
	}
	testkit.Files{"new.txt": ""}.Write(t, s.Root)
	s.awaitListed(changedSince(), "-gone.txt a&b.txt edited.svg new.txt word.docx")
	changes, text := s.list(capabilities.Entries[1].URL)
	var got []string
	for _, e := range changes.Entries {
		got = append(got, strings.TrimPrefix(e.URL, s.URL)+" "+string(e.Meta.Change))
	}
	if want := "/gone.txt deleted, /a&b.txt updated, /edited.svg updated, /word.docx updated, /new.txt created"; strings.Join(got, ", ") != want || !changes.Meta.From.Equal(longAgo) {
		t.Errorf("the change list is not %s:\n%s", want, text)
	}
}

func TestListsAreOneDocumentUpTo50000EntriesAndClosedPartsNeverChange(t *testing.T) {
	testkit.Slow(t)
	s := newSite(t, testkit.Files{"0": "x", "secret": "y"})
	for i := range sitemap.MaxEntries - 2 {
		testkit.Must(t, os.Link(s.path("0"), s.path(fmt.Sprint(i+1))))
	}
	s.LoadFolder("", "plugin none")
	names := []string{"sitemap", "resourcelist", "changelist"}
	for _, name := range names {
		if list, _ := s.list(s.URL + "/oai/" + name + ".xml"); list.IsIndex || len(list.Entries) != sitemap.MaxEntries {
			t.Errorf("%s has %d entries, and is an index: %t", name, len(list.Entries), list.IsIndex)
		}
	}
	s.writeOld(testkit.Files{"one more": "z"})
	var closed string
	for _, name := range names {
		index, text := s.list(s.URL + "/oai/" + name + ".xml")
		urls := map[string]bool{}
		for _, part := range index.Entries {
			list, _ := s.list(part.URL)
			for _, e := range list.Entries {
				urls[e.URL] = true
			}
		}
		if len(index.Entries) != 2 || len(urls) != sitemap.MaxEntries+1 {
			t.Fatalf("%s: %d URLs in the parts of\n%.1000s", name, len(urls), text)
		}
		closed = index.Entries[0].URL
	}

	before := testkit.Get(t, closed).Body
	s.writeOld(testkit.Files{"1": "edited"})
	testkit.Must(t, os.Remove(s.path("2")))
	index, _ := s.list(s.URL + "/oai/changelist.xml")
	open, _ := s.list(index.Entries[1].URL)
	if index.Entries[0].URL != closed || testkit.Get(t, closed).Body != before || len(open.Entries) != 3 {
		t.Errorf("the closed part has changed, or the open one has %d entries and not 3", len(open.Entries))
	}
	_, err := caddymodule.Forgetting{URL: s.URL + "/secret", States: []string{s.State}}.Apply(t.Context())
	testkit.Must(t, err)
	if !strings.Contains(before, "secret") || strings.Contains(testkit.Get(t, closed).Body, "secret") {
		t.Error("a name that was forgotten is still in a closed part, or never was")
	}
	for _, madeUp := range []string{"sitemap.xml?part=x", "changelist.xml?part=0.0-5.5"} {
		if reply := testkit.Get(t, s.URL+"/oai/"+madeUp); reply.Status != http.StatusNotFound {
			t.Errorf("%s: %d, want 404", madeUp, reply.Status)
		}
	}
}

func TestStatementsReachIdentifyAndDublinCore(t *testing.T) {
	s := newSite(t, testkit.Files{"a.txt": "a", "own.html": `<meta name="DC.rights" content="The author's">`})
	s.LoadFolder("", "")
	s.LoadFolder("", "publisher \"Town <council>\"\nrights Ours\nlicense https://example.org/terms")
	s.awaitListed(changedSince(), "a.txt own.html")
	const publisher, rights = "<dc:publisher>Town &lt;council&gt;</dc:publisher>", "<dc:rights>Ours</dc:rights><dc:rights>https://example.org/terms</dc:rights>"
	wantIn(t, s.get("verb=Identify"), publisher, rights)
	wantIn(t, s.get("verb=GetRecord&metadataPrefix=oai_dc&identifier="+s.URL+"/a.txt"), publisher, rights)
	if own := s.get("verb=GetRecord&metadataPrefix=oai_dc&identifier=" + s.URL + "/own.html"); !strings.Contains(own, publisher) || strings.Contains(own, "Ours") {
		t.Errorf("a page's own rights did not hold:\n%s", own)
	}
	testkit.ValidateXML(t, s.everything())
}

func TestAPersonFindsTheStatusPageAndARecordInABrowser(t *testing.T) {
	const hostile = "<img src=x onerror=alert(1)>"
	long := strings.Repeat("long", 50) + ".txt"
	s := newSite(t, testkit.Files{"docs/index.html": "<title>&lt;script>x&lt;/script></title>", hostile + ".txt": "a", long: "b", "gone.png": "c"})
	s.LoadFolder("", `name "`+hostile+`"`)
	testkit.Must(t, os.Remove(s.path("gone.png")))
	s.awaitListed(changedSince(), "-gone.png")
	tab := browsertest.OnAPhone(t, s.URL+"/oai")
	wantSeen := func(wanted ...string) {
		t.Helper()
		type sight struct {
			Text              string
			Injected, Overrun int
		}
		got := browsertest.Evaluate[sight](tab, t, `({Text: document.body.innerText.replace(/\s+/g, " "), Injected: document.querySelectorAll("script, img").length,
			Overrun: Math.max(0, document.documentElement.scrollWidth - innerWidth)})`)
		if wantIn(t, got.Text, wanted...); got.Injected+got.Overrun > 0 {
			t.Errorf("the browser saw %+v", got)
		}
	}
	wantSeen(hostile, "3 public resources text/plain 2 text/html 1 Recent changes /gone.png Deleted", "pronom describes 3", "sheaf harvest "+s.URL)
	testkit.Must(t, chromedp.Do(tab, chromedp.SendKeys(chromedp.CSS("#url"), "docs/"), chromedp.Click(chromedp.CSS("button")), chromedp.WaitVisible(chromedp.CSS("#record"))))
	wantSeen("/docs/index.html", "Added 2008-03-13 12:00 UTC", "Content-Type: text/html", "<dc:title>&lt;script&gt;x")
	browsertest.Open(tab, t, browsertest.Evaluate[string](tab, t, `document.querySelectorAll("#record a")[1].href`))
	wantIn(t, browsertest.Evaluate[string](tab, t, "document.documentElement.innerText"), "The status page is at "+s.URL+"/oai/status", "GetRecord")

	if forPrograms := s.get("verb=Identify"); strings.Contains(forPrograms, "<!--") || s.listed(oaipmh.Query{}) == "" {
		t.Errorf("a program got the comment:\n%s", forPrograms)
	}
}
