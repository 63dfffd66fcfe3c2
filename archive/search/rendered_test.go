package search_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const shell = "<title>Harbour</title><p>Static words<div id=app></div>"

func rendering(address string, year int, text string, sources ...captures.Source) captures.Rendering {
	return captures.Rendering{URL: address, Time: time.Date(year, 6, 1, 0, 0, 0, 0, time.UTC), Text: "Static words\n" + text, Sources: sources}
}

func addRenderings(t *testing.T, a *archive.Archive, renderings ...captures.Rendering) {
	t.Helper()
	w, err := archivestore.Of(a).Begin(t.Context(), archivestore.RunOptions{})
	testkit.Must(t, err)
	for _, r := range renderings {
		testkit.Must(t, w.Captures.AddRendering(t.Context(), r))
	}
	testkit.Must(t, w.Close(t.Context(), "done"))
}

// versions lists every capture that is found, with its year and route.
func versions(t *testing.T, x engine, query string) string {
	t.Helper()
	var all []string
	for _, h := range find(t, x, search.Request{Query: query + " sort:date", Count: 100}).Hits {
		all = append(all, fmt.Sprint(strings.TrimPrefix(h.URL, "http://a.test/"), h.Route, "@", h.Time.Year()))
	}
	return strings.Join(all, " ")
}

func renderedTextIsFound(t *testing.T, o opener) {
	t.Helper()
	a := archivetest.New(t,
		page{URL: "http://a.test/a", At: "20050101", Body: shell},
		page{URL: "http://a.test/b", At: "20050102", Body: shell, Revisit: true},
		page{URL: "http://a.test/c", At: "20050103", Body: shell, Revisit: true})
	addRenderings(t, a, rendering("http://a.test/a", 2005, "Pilots board at the buoy"))
	x := o.indexed(t, a)
	want := map[string]string{"pilots": "a@2005", "static": "a@2005 b@2005 c@2005", "harbour -pilots": "b@2005 c@2005"}
	check := func(x engine, when string) {
		t.Helper()
		for query, captures := range want {
			if got := versions(t, x, query); got != captures {
				t.Errorf("%s: %s is found in %q, want %q", when, query, got, captures)
			}
		}
	}
	check(x, "at first")

	addRenderings(t, a, rendering("http://a.test/b", 2005, "Cranes lift"), rendering("http://a.test/a#/tides", 2005, "Spring tides reach four metres"))
	update(t, x)
	want["cranes"] = "b@2005"
	want["tides"] = "a#/tides@2005"
	want["harbour -pilots -cranes"] = "c@2005"
	check(x, "with texts that came later")

	// This text comes before its capture does.
	addRenderings(t, a, rendering("http://a.test/d", 2007, "Dredgers work"))
	update(t, x)
	archivetest.Add(t, a, "", page{URL: "http://a.test/a", At: "2006", Body: shell, Revisit: true}, page{URL: "http://a.test/d", At: "2007", Body: shell, Revisit: true})
	addRenderings(t, a, rendering("http://a.test/a", 2006, "Ferries are cancelled"))
	update(t, x)
	want["ferries"] = "a@2006"
	want["dredgers"] = "d@2007"
	want["static"] += " a@2006 d@2007"
	want["harbour -pilots"] += " a@2006 d@2007"
	want["harbour -pilots -cranes"] += " a@2006 d@2007"
	check(x, "with new text behind an unchanged shell")
	check(o.rebuilt(t, a), "rebuilt")

	hit := find(t, x, search.Request{Query: `"four metres" static`}).Hits[0]
	if hit.Title != "Harbour" || !strings.Contains(hit.Snippet, "Spring tides reach four metres") || strings.Count(hit.Snippet, "Static") != 1 || hit.OtherVersions != 0 {
		t.Errorf("the hit is %+v, want the page's title, and each line once in the snippet", hit)
	}
}

// rebuilt returns an index that has read the archive in one go.
func (o opener) rebuilt(t *testing.T, a *archive.Archive) engine {
	t.Helper()
	emptied, err := search.Rebuild(t.Context(), a)
	testkit.Must(t, err)
	testkit.Must(t, emptied.Close())
	return o.indexed(t, a)
}

func renderedTextIsClosedWithItsSources(t *testing.T, o opener) {
	t.Helper()
	a := archivetest.New(t, page{URL: "http://a.test/a", Body: shell}, page{URL: "http://a.test/b", Body: shell})
	photo := captures.Source{URL: "http://a.test/gossip.png", MIME: "image/png"}
	addRenderings(t, a,
		rendering("http://a.test/a", 2005, "A swindler", captures.Source{URL: "http://a.test/gossip.json", MIME: "application/json"}),
		rendering("http://a.test/b", 2005, "Elected", photo, captures.Source{URL: "http://a.test/news.json", MIME: "application/json"}))
	x := o.indexed(t, a)
	wantFound(t, x, "while it is open", map[string]string{"swindler": "a"})

	closeGossip(t, a)
	wantFound(t, x, "once it is closed", map[string]string{"swindler": "", "static -swindler": "a b", "elected": "b"})
	results := find(t, x, search.Request{Query: "static"})
	if results.Captures != 2 || strings.Contains(fmt.Sprint(results.Hits), "swindler") {
		t.Errorf("%+v, want each page once and no closed word", results)
	}

	target, err := access.ParseTarget("a.test/gossip")
	testkit.Must(t, err)
	_, err = access.Reopen(t.Context(), a, access.Decision{Target: target, Reason: "it was true"})
	testkit.Must(t, err)
	wantFound(t, x, "reopened", map[string]string{"swindler": "a"})
}
