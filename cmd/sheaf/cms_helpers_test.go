//go:build linux

package main

import (
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/cms"
)

// A cmsSite is a CMS that outlives the servers which subtests put before it.
// They take turns at one address, because a CMS writes its URL into its pages.
type cmsSite struct {
	address, url, root string
	php                *cms.PHP
	// knownPage is a path that every list must have, so that an empty one passes no test.
	knownPage string
}

func newCMSSite(t *testing.T) *cmsSite {
	t.Helper()
	address := testkit.FreeAddress(t)
	return &cmsSite{address: address, url: "http://" + strings.Replace(address, "127.0.0.1", "example.org", 1)}
}

// A cmsClient visits and harvests the server that is running before a cmsSite.
type cmsClient struct {
	t    *testing.T
	site *cmsSite
	// usesBrowser leaves the harvests at their default, which takes longer.
	usesBrowser bool
}

// Parts of a recipe that a subtest replaces.
var (
	oaiPMHBlock      = regexp.MustCompile(`(?s)\toai_pmh \{.*\n\t\}`)
	changeMarkerLine = regexp.MustCompile(`\t\tchange_marker .*`)
)

// serve follows a recipe until the subtest ends, with a new state folder.
// places are as for kitchen.follow.
func (s *cmsSite) serve(t *testing.T, name string, places ...string) cmsClient {
	t.Helper()
	k := &kitchen{t: t, root: s.root, address: s.address, url: s.url, program: command}
	k.follow(name, append(places, "/run/php/php-fpm.sock", s.php.Socket)...)
	return s.client(t)
}

func (s *cmsSite) client(t *testing.T) cmsClient {
	t.Helper()
	return cmsClient{t: t, site: s}
}

// serveWith follows a recipe with one part of it replaced.
func (s *cmsSite) serveWith(t *testing.T, name string, part *regexp.Regexp, replacement string) cmsClient {
	t.Helper()
	found := part.FindString(recipe(t, name+".Caddyfile"))
	if found == "" {
		t.Fatalf("the recipe %s has no match for %s", name, part)
	}
	return s.serve(t, name, found, replacement)
}

// harvest returns a harvest's summary and the PHP requests made while it ran.
func (c cmsClient) harvest(archive string, flags ...string) (summary harvester.Summary, requests []string) {
	c.t.Helper()
	// With the port, links to other hosts lead to this server too.
	args := []string{"harvest", c.site.url, "--archive", archive, "--delay", "0", "--json", "--connect-to", "*=" + c.site.address}
	if !c.usesBrowser {
		args = append(args, "--browser", "never")
	}
	c.site.php.Requests(c.t)
	output := succeed(c.t, command(c.t, append(args, flags...)...))
	testkit.Must(c.t, json.Unmarshal([]byte(output), &summary))
	return summary, c.site.php.Requests(c.t)
}

// pull harvests the endpoint alone, and returns the site as the archive then has it.
func (c cmsClient) pull(archive string) testkit.Files {
	c.t.Helper()
	summary, _ := c.harvest(archive, "--mode", "oai")
	if summary.Failed > 0 {
		c.t.Errorf("the harvest had failures: %+v", summary)
	}
	return testkit.Archived(c.t, archive, c.site.url)
}

func (c cmsClient) get(path string) testkit.Reply {
	c.t.Helper()
	return testkit.Get(c.t, "http://"+c.site.address+"/"+path, "Host", strings.TrimPrefix(c.site.url, "http://"))
}

// elementTexts returns the text of each element of that name that has any.
func elementTexts(document, name string) (texts []string) {
	element := regexp.MustCompile(`<` + name + `(?: [^>]*)?>([^<]+)</` + name + `>`)
	for _, match := range element.FindAllStringSubmatch(document, -1) {
		texts = append(texts, html.UnescapeString(match[1]))
	}
	return texts
}

// list returns one of the endpoint's documents, followed by its further pages
// or by the parts of which it is the index.
func (c cmsClient) list(path string) string {
	c.t.Helper()
	var reply testkit.Reply
	testkit.Eventually(c.t, func() string {
		reply = c.get(path)
		if reply.Status == http.StatusServiceUnavailable {
			return "the endpoint is not ready: " + reply.Body
		}
		return ""
	})
	if reply.Status != http.StatusOK {
		c.t.Fatalf("/%s: status %d, want 200", path, reply.Status)
	}

	document := reply.Body
	for _, token := range elementTexts(reply.Body, "resumptionToken") {
		verb, _, _ := strings.Cut(path, "&")
		document += c.list(verb + "&resumptionToken=" + url.QueryEscape(token))
	}
	if strings.Contains(reply.Body, "<sitemapindex") {
		for _, part := range elementTexts(reply.Body, "loc") {
			document += c.list(strings.TrimPrefix(part, c.site.url+"/"))
		}
	}
	return document
}

const listIdentifiers = "oai?verb=ListIdentifiers&metadataPrefix=oai_dc"

// everythingOffered returns all that the endpoint tells a stranger, by path.
func (c cmsClient) everythingOffered() testkit.Files {
	c.t.Helper()
	offered := testkit.Files{}
	for _, path := range []string{"oai?verb=Identify", "oai?verb=ListSets", "oai/changelist.xml", "oai/status"} {
		offered[path] = c.list(path)
	}

	lists := []string{listIdentifiers, "oai/sitemap.xml", "oai/resourcelist.xml"}
	for _, prefix := range elementTexts(c.list("oai?verb=ListMetadataFormats"), "metadataPrefix") {
		lists = append(lists, "oai?verb=ListRecords&metadataPrefix="+prefix)
	}
	for _, path := range lists {
		offered[path] = c.list(path)
		if !strings.Contains(offered[path], c.site.knownPage) {
			c.t.Errorf("/%s does not list %s", path, c.site.knownPage)
		}
	}
	return offered
}

// everythingArchived returns the header and block of each WARC record, by its type, URL and ID.
func everythingArchived(t *testing.T, archive string) testkit.Files {
	t.Helper()
	records := testkit.Files{}
	for _, record := range testkit.Records(t, archive) {
		name := "the " + record.Type() + " record of " + record.URL() + " " + record.Get("WARC-Record-ID")
		var text strings.Builder
		testkit.Must(t, http.Header(record.MIMEHeader).Write(&text))
		records[name] = text.String() + record.Block
	}
	return records
}

// wantNoSecrets reports each secret that any of the documents contains.
func wantNoSecrets(t *testing.T, documents testkit.Files, secrets []string) {
	t.Helper()
	for _, secret := range secrets {
		var places []string
		for name, document := range documents {
			if strings.Contains(document, secret) {
				places = append(places, name)
			}
		}
		if len(places) > 0 {
			t.Errorf("%.60q is in %d documents, such as %s", secret, len(places), places[0])
		}
	}
}

func wantText(t *testing.T, archived testkit.Files, path, text string) {
	t.Helper()
	page, found := archived[path]
	if !found {
		t.Errorf("/%s is not in the archive", path)
		return
	}
	if !strings.Contains(page, text) {
		t.Errorf("the latest capture of /%s lacks %q", path, text)
	}
}

func wantDeleted(t *testing.T, archived testkit.Files, path string) {
	t.Helper()
	if _, found := archived[path]; found {
		t.Errorf("/%s is not recorded as deleted", path)
	}
}

// wantNothingNew repeats a harvest of the endpoint, and returns its PHP requests.
func (c cmsClient) wantNothingNew(archive string) []string {
	c.t.Helper()
	summary, requests := c.harvest(archive, "--mode", "oai")
	if summary.New+summary.Changed+summary.Deleted+summary.Failed > 0 {
		c.t.Errorf("a repeat harvest of the unchanged site: %+v", summary)
	}
	c.t.Logf("a repeat harvest with --mode oai caused %d PHP requests", len(requests))
	return requests
}

// wantNoPageRequests repeats a harvest of the endpoint, which must ask PHP for
// nothing that is listed.
func (c cmsClient) wantNoPageRequests(archive string) {
	c.t.Helper()
	requests := c.wantNothingNew(archive)
	listed := map[string]bool{}
	for _, identifier := range elementTexts(c.list(listIdentifiers), "identifier") {
		listed[identifier] = true
	}
	if !listed[c.site.url+"/"+c.site.knownPage] {
		c.t.Fatalf("/%s is not listed", c.site.knownPage)
	}
	for _, uri := range requests {
		if listed[c.site.url+uri] {
			c.t.Errorf("the repeat harvest asked PHP for %s", uri)
		}
	}
}

// wantNoMoreRequestsThanACrawl repeats a default harvest and a crawl, each into its own archive.
func (c cmsClient) wantNoMoreRequestsThanACrawl(harvested, crawled string) {
	c.t.Helper()
	_, harvest := c.harvest(harvested)
	_, crawl := c.harvest(crawled, "--mode", "crawl")
	c.t.Logf("PHP requests: %d for a repeat harvest, %d for a repeat crawl", len(harvest), len(crawl))
	if len(harvest) > len(crawl) {
		c.t.Errorf("the harvest cost more than the crawl. Its extra requests: %.3000s", strings.Join(surplus(harvest, crawl), " "))
	}
}

// surplus returns what is left of requests when each of others has cancelled one equal to it.
func surplus(requests, others []string) (left []string) {
	counts := map[string]int{}
	for _, uri := range others {
		counts[uri]++
	}
	for _, uri := range requests {
		counts[uri]--
		if counts[uri] < 0 {
			left = append(left, uri)
		}
	}
	return left
}
