package caddymodule_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// cms is a site whose backend answers from a table. In its bodies, $URL is the
// site's, and $TOKEN, $CLOCK and $TIP differ by themselves.
type cms struct {
	*site
	address string

	mu       sync.Mutex
	bodies   testkit.Files
	etags    testkit.Files
	statuses map[string]int
	// instead, if not nil, answers every request.
	instead  http.HandlerFunc
	hiccup   string // a page that answers 404 once
	requests []string
	tips     int
}

func newCMS(t *testing.T, files, bodies testkit.Files) *cms {
	t.Helper()
	c := &cms{site: newSite(t, files), bodies: bodies, etags: testkit.Files{}, statuses: map[string]int{}}
	backend := httptest.NewServer(c)
	t.Cleanup(backend.Close)
	c.address = backend.Listener.Addr().String()
	return c
}

func (c *cms) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	if instead := c.instead; instead != nil {
		c.requests = append(c.requests, r.RequestURI+" instead")
		c.mu.Unlock()
		instead(w, r)
		return
	}
	defer c.mu.Unlock()
	body, found := c.bodies[r.RequestURI]
	status := http.StatusOK
	switch etag := c.etags[r.RequestURI]; {
	case c.statuses[r.RequestURI] != 0:
		status = c.statuses[r.RequestURI]
		w.Header().Set("Location", body)
	case r.RequestURI == c.hiccup:
		status, c.hiccup = http.StatusNotFound, ""
	case !found:
		status = http.StatusNotFound
	case etag != "" && r.Header.Get("If-None-Match") == etag:
		status = http.StatusNotModified
	case etag != "":
		w.Header().Set("Etag", etag)
	}
	c.requests = append(c.requests, fmt.Sprint(r.RequestURI, " ", status))
	if strings.Contains(body, "$TIP") {
		c.tips++
	}
	tip := []string{"Lock your bicycle.", "Mind the gap!", "The library opens late on some days.", "Visit the museum.", "Feed no ducks."}[c.tips%5]
	w.WriteHeader(status)
	_, _ = io.WriteString(w, strings.NewReplacer("$URL", c.URL, "$TOKEN", rand.Text(), "$CLOCK", time.Now().Format(time.RFC1123), "$TIP", tip).Replace(body))
}

// change also forgets the requests so far.
func (c *cms) change(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
	c.requests = nil
}

// takeRequests returns those since the last call, sorted.
func (c *cms) takeRequests() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	requests := c.requests
	c.requests = nil
	slices.Sort(requests)
	return requests
}

// takePageRequests leaves out robots.txt, the sitemap and made-up names.
func (c *cms) takePageRequests() string {
	return strings.Join(slices.DeleteFunc(c.takeRequests(), func(request string) bool {
		return strings.HasPrefix(request, "/robots.txt") || strings.HasPrefix(request, "/sitemap.xml") || strings.Contains(request, "sheaf-probe-")
	}), ", ")
}

func (c *cms) directives() string { return "@backend not file\nreverse_proxy @backend " + c.address }

// load waits for the first check.
func (c *cms) load(options string) {
	c.t.Helper()
	c.LoadSite(c.directives(), "page_rate 1000\n"+options)
}

// withPages returns the bodies of a site with so many pages beside its home page, and their paths.
func withPages(n int) (testkit.Files, []string) {
	bodies, paths := testkit.Files{"/": "<p>Home"}, []string{"/"}
	for i := range n {
		path := fmt.Sprintf("/p%03d", i)
		bodies[path], paths = "<p>The page "+path, append(paths, path)
	}
	bodies["/sitemap.xml"] = urlset(paths...)
	return bodies, paths
}

// urlset takes paths, each with any lastmod after a space.
func urlset(entries ...string) string {
	document := "<urlset>\n"
	for _, entry := range entries {
		path, lastmod, _ := strings.Cut(entry, " ")
		if strings.HasPrefix(path, "/") {
			path = "$URL" + path
		}
		document += "<url><loc>" + strings.ReplaceAll(path, "&", "&amp;") + "</loc><lastmod>" + lastmod + "</lastmod></url>\n"
	}
	return document + "</urlset>"
}
