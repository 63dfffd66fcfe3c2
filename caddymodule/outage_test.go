package caddymodule_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// outages are the ways in which a server answers everything alike.
func outages() map[string]http.HandlerFunc {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/maintenance")
			w.WriteHeader(code)
		}
	}
	return map[string]http.HandlerFunc{
		"403": status(http.StatusForbidden), "404": status(http.StatusNotFound), "302": status(http.StatusFound), "502": status(http.StatusBadGateway),
		"a challenge": func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `<html><h1>Checking your browser</h1><form action="%s"><input value="%s"></form>`, r.URL.EscapedPath(), rand.Text())
		},
	}
}

// wantNoChange also holds that nothing was deleted and listed again, since that gives a new datestamp.
func (s *site) wantNoChange(since oaipmh.Query) {
	s.t.Helper()
	testkit.AwaitEndpoint(s.t, s.URL)
	s.wantListed(since, "")
	if status := testkit.Get(s.t, s.URL+"/oai/status").Body; strings.Contains(status, "<small>Deleted") || strings.Contains(status, "<small>Changed") {
		s.t.Errorf("the status page has a change:\n%s", status)
	}
}

func TestABackendThatAnswersEverythingAlikeDeletesAndChangesNothing(t *testing.T) {
	testkit.Slow(t)
	for name, outage := range outages() {
		t.Run(name, func(t *testing.T) {
			bodies, _ := withPages(6)
			bodies["/"] = `<p><img src="a.png">`
			c := newCMS(t, testkit.Files{"a.png": "png"}, bodies)
			c.load("")
			since := sinceNow()
			c.change(func() { c.instead = outage })
			c.wantUnavailable()
			if testkit.Get(t, c.URL+"/a.png").Status != http.StatusOK || strings.Count(c.Log(), `"level":"error"`) != 1 {
				t.Error("want the website up, and one error in the log")
			}
			c.change(func() { c.instead = nil })
			c.wantNoChange(since)
		})
	}
}

// startOrigin serves a site's root, with a canary, until a handler is put in its place.
func startOrigin(s *site, keepsCanary bool) (url string, instead *atomic.Pointer[http.HandlerFunc]) {
	instead = new(atomic.Pointer[http.HandlerFunc])
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		outage := instead.Load()
		switch {
		case outage != nil && (r.URL.Path != "/sheaf-canary" || !keepsCanary):
			(*outage)(w, r)
		case r.URL.Path == "/sheaf-canary" && r.Header.Get("X-Forwarded-For") != "":
			w.WriteHeader(http.StatusForbidden)
		default:
			http.FileServer(http.Dir(s.Root)).ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(server.Close)
	return server.URL, instead
}

func TestAnOriginThatAnswersEverythingAlikeDeletesAndChangesNothing(t *testing.T) {
	testkit.Slow(t)
	for name, outage := range outages() {
		for _, keepsCanary := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", keeps its canary: ", keepsCanary), func(t *testing.T) {
				s := newSite(t, numbered(20))
				origin, instead := startOrigin(s, keepsCanary)
				s.LoadFolder("", "origin "+origin)
				instead.Store(&outage)
				s.writeOld(testkit.Files{"3.txt": "file 3"}) // which makes it look
				s.wantUnavailable()
				instead.Store(nil)
				s.wantNoChange(changedSince())
			})
		}
	}
}

func TestARootThatIsEmptyForSecondsDeletesNothing(t *testing.T) {
	testkit.Slow(t)
	files := numbered(30)
	files["deep/a.txt"], files[".git/config"] = "a", "x"
	s := newSite(t, files)
	s.LoadFolder("", "")
	for name := range files {
		if name != ".git/config" {
			testkit.Must(t, os.Remove(s.path(name)))
		}
	}
	for range 3 {
		s.wantUnavailable()
	}
	s.writeOld(testkit.Files{"0.txt": "file 0"})
	s.wantUnavailable()
	s.writeOld(files)
	s.wantNoChange(changedSince())
	s.wantLoggedOnce("is empty")
}

func TestAMassDeletionIsBelievedOnceTheRootIsQuiet(t *testing.T) {
	testkit.Slow(t)
	s := newSite(t, testkit.Files{"kept.txt": "a"})
	var want []string
	for i := range 12 {
		s.writeOld(testkit.Files{fmt.Sprintf("old/%02d", i): "x"})
		want = append(want, fmt.Sprintf("-old/%02d", i))
	}
	s.LoadFolder("", "")
	testkit.Must(t, os.Rename(s.path("old"), t.TempDir()+"/old"))
	s.awaitListed(changedSince(), strings.Join(want, " "))
}

func TestAnOutageThatEndsAfterOneRequestDeletesNothing(t *testing.T) {
	bodies, _ := withPages(2)
	c := newCMS(t, nil, bodies)
	c.load("")
	since := sinceNow()
	c.change(func() { c.hiccup = "/p000" })
	c.wantNoChange(since)
	wantIn(t, c.takePageRequests(), "/p000 404")
}

func TestAPageThatFailsAloneIsPostponedAndComesAgain(t *testing.T) {
	testkit.Slow(t)
	bodies, _ := withPages(2)
	c := newCMS(t, nil, bodies)
	c.load("")
	since := sinceNow()
	c.change(func() { c.statuses["/p000"] = http.StatusInternalServerError })
	c.wantListed(since, "p000")
	replies := c.everything()
	testkit.ValidateXML(t, replies)
	for _, prefix := range allPrefixes() {
		if reply := replies["verb=ListRecords&metadataPrefix="+prefix]; strings.Count(reply, "<postponed ") != 1 {
			t.Errorf("want one postponed record in:\n%s", reply)
		}
	}
	since = sinceNow()
	c.change(func() { clear(c.statuses) })
	c.wantListed(since, "p000")
	c.wantContents(testkit.Files{"": bodies["/"], "p000": bodies["/p000"], "p001": bodies["/p001"]})
}

func TestABackendThatHangsGivesOneMessageAndA503(t *testing.T) {
	testkit.Slow(t)
	bodies, _ := withPages(2)
	c := newCMS(t, testkit.Files{"a.png": "png"}, bodies)
	c.load("")
	since, answer := sinceNow(), make(chan struct{})
	c.change(func() {
		c.instead = func(w http.ResponseWriter, _ *http.Request) {
			select {
			case <-answer:
			case <-time.After(time.Minute):
			}
			w.WriteHeader(http.StatusGatewayTimeout)
		}
	})
	reply := testkit.Get(t, c.URL+"/oai?verb=ListIdentifiers&metadataPrefix=oai_dc")
	if reply.Status != http.StatusServiceUnavailable || testkit.Get(t, c.URL+"/a.png").Status != http.StatusOK {
		t.Errorf("the list answers %d, or the website is down", reply.Status)
	}
	c.change(func() { c.instead = nil })
	close(answer)
	c.wantNoChange(since)
	c.wantLoggedOnce("the backend has not responded")
	c.wantLoggedOnce(`"level":"error"`)
}
