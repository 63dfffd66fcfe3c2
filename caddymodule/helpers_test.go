package caddymodule_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/caddytest"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// site is a real Caddy with some files, and a harvester's view of it.
type site struct {
	*caddytest.Server
	t      *testing.T
	client *oaipmh.Client
}

var longAgo = time.Date(2008, 3, 13, 12, 0, 0, 0, time.UTC)

// newSite writes files that were last modified long ago. It loads nothing.
func newSite(t *testing.T, files testkit.Files) *site {
	t.Helper()
	s := &site{Server: caddytest.New(t), t: t}
	s.client = &oaipmh.Client{BaseURL: s.URL + "/oai", HTTP: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	s.writeOld(files)
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.Root, name) }

func (s *site) writeOld(files testkit.Files) {
	s.t.Helper()
	// Elsewhere first, so that no scan can see it with today's date or half written.
	staging := files.Write(s.t, s.t.TempDir())
	for name := range files {
		testkit.Must(s.t, os.Chtimes(filepath.Join(staging, name), longAgo, longAgo))
		testkit.Must(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
		testkit.Must(s.t, os.Rename(filepath.Join(staging, name), s.path(name)))
	}
}

func (s *site) get(query string) string {
	s.t.Helper()
	return testkit.Get(s.t, s.URL+"/oai?"+query).Body
}

func (s *site) nameOf(h oaipmh.Header) string {
	s.t.Helper()
	name, err := url.PathUnescape(strings.TrimPrefix(h.Identifier, s.URL+"/"))
	testkit.Must(s.t, err)
	if h.Deleted {
		return "-" + name
	}
	return name
}

// listed returns the sorted names that ListIdentifiers gives, deleted ones
// after a minus.
func (s *site) listed(q oaipmh.Query) string {
	s.t.Helper()
	var names []string
	q.Prefix = crate.PrefixDC
	testkit.Must(s.t, s.client.ListIdentifiers(q).Each(s.t.Context(), func(r *oaipmh.Received) error {
		names = append(names, s.nameOf(r.Header))
		return nil
	}))
	slices.Sort(names)
	return strings.Join(names, " ")
}

// changedSince lists what has a newer datestamp than the files of newSite.
func changedSince() oaipmh.Query {
	return oaipmh.Query{From: oaipmh.NewDatestamp(longAgo.Add(time.Second), oaipmh.Seconds)}
}

// wantListed asks once, so the very next list must be right.
func (s *site) wantListed(q oaipmh.Query, want string) {
	s.t.Helper()
	if got := s.listed(q); got != want {
		s.t.Fatalf("listed: %s\n  want: %s", got, want)
	}
}

// wantUnavailable asks for every kind of list.
func (s *site) wantUnavailable() {
	s.t.Helper()
	for _, path := range []string{"/oai?verb=ListRecords&metadataPrefix=oai_crate", "/oai/changelist.xml"} {
		if reply := testkit.Get(s.t, s.URL+path); reply.Status != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "" {
			s.t.Fatalf("%s answers %d, want 503 with Retry-After:\n%.1000s", path, reply.Status, reply.Body)
		}
	}
}

// wantLoggedOnce counts the lines of the log that have some text.
func (s *site) wantLoggedOnce(text string) {
	s.t.Helper()
	if n := strings.Count(s.Log(), text); n != 1 {
		s.t.Errorf("the log says %q %d times, want once", text, n)
	}
}

// sinceNow returns a query for what is stamped from here on.
func sinceNow() oaipmh.Query {
	next := time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(next))
	return oaipmh.Query{From: oaipmh.NewDatestamp(next, oaipmh.Seconds)}
}

func (s *site) awaitListed(q oaipmh.Query, want string) {
	s.t.Helper()
	testkit.Eventually(s.t, func() string {
		if got := s.listed(q); got != want {
			return "listed: " + got + "\n  want: " + want
		}
		return ""
	})
}

// crates returns the live CRATEs and their bytes, each checked against its fixity.
func (s *site) crates(prefix string) (map[string]*crate.Record, testkit.Files) {
	s.t.Helper()
	records, contents := map[string]*crate.Record{}, testkit.Files{}
	testkit.Must(s.t, s.client.ListRecords(oaipmh.Query{Prefix: prefix}).Each(s.t.Context(), func(r *oaipmh.Received) error {
		if r.Deleted {
			return nil
		}
		var content strings.Builder
		record, err := crate.Read(r.Metadata, &content)
		if records[s.nameOf(r.Header)] = record; err != nil || !record.Inline {
			return err
		}
		contents[s.nameOf(r.Header)] = content.String()
		return record.Fixity.Check(crate.Fixity{Length: int64(content.Len()), SHA256: sha256.Sum256([]byte(content.String()))})
	}))
	return records, contents
}

func (s *site) wantContents(want testkit.Files) {
	s.t.Helper()
	if _, got := s.crates(crate.PrefixCrate); got.Diff(want) != nil {
		s.t.Errorf("by value: %q", got.Diff(want))
	}
}

func allPrefixes() []string {
	return []string{crate.PrefixDC, crate.PrefixHeaders, crate.PrefixDIDL, crate.PrefixCrate, crate.PrefixCrateRef, crate.PrefixPREMIS}
}

// everything returns all that the endpoint will say without being given a name.
func (s *site) everything() testkit.Files {
	s.t.Helper()
	replies := testkit.Files{}
	queries := []string{"verb=Identify", "verb=ListSets", "verb=ListMetadataFormats", "verb=ListIdentifiers&metadataPrefix=oai_dc"}
	for _, prefix := range allPrefixes() {
		queries = append(queries, "verb=ListRecords&metadataPrefix="+prefix)
	}
	for _, query := range queries {
		replies[query] = s.get(query)
	}
	return replies
}

// documents are the paths of all else that the handler answers.
func documents() []string {
	return []string{"/oai/status", "/oai/sitemap.xml", "/.well-known/resourcesync", "/oai/capabilitylist.xml", "/oai/resourcelist.xml", "/oai/changelist.xml"}
}

// wantNowhere asks for every output, as someone whom the site trusts.
func (s *site) wantNowhere(secrets ...string) {
	s.t.Helper()
	paths := documents()
	for query := range s.everything() {
		paths = append(paths, "/oai?"+query)
	}
	for _, path := range paths {
		reply := testkit.Get(s.t, s.URL+path, "Authorization", credentials(), "X-Key", "open", "X-Forwarded-For", "127.0.0.1")
		for _, secret := range secrets {
			if reply.Status != http.StatusOK || strings.Contains(fmt.Sprint(reply.Header, reply.Body), secret) {
				s.t.Errorf("%s answers %d, or gives away %q:\n%.300s", path, reply.Status, secret, reply.Body)
			}
		}
	}
}

func wantIn(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%.3000s", want, text)
		}
	}
}
