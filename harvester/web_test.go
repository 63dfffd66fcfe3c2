package harvester_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// pages maps a URL, or for site.test a path, to its handler. A key that ends in *
// takes all URLs that begin so.
type pages map[string]http.HandlerFunc

// web is a server for any host, and an archive to crawl it into.
type web struct {
	t       *testing.T
	server  *httptest.Server
	archive string
	notices []string
	summary harvester.Summary

	mu       sync.Mutex
	pages    pages
	requests []*http.Request
}

func newWeb(t *testing.T, p pages) *web {
	t.Helper()
	w := &web{t: t, pages: p, archive: t.TempDir()}
	w.server = httptest.NewUnstartedServer(w)
	w.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	w.server.Start()
	t.Cleanup(w.server.Close)
	return w
}

func short(url string) string { return strings.TrimPrefix(url, base) }

func addressOf(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host + r.URL.RequestURI()
	}
	return short("http://" + r.Host + r.URL.RequestURI())
}

func (w *web) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	w.requests = append(w.requests, r)
	handler := w.pages[addressOf(r)]
	for pattern, candidate := range w.pages {
		if prefix, wild := strings.CutSuffix(pattern, "*"); handler == nil && wild && strings.HasPrefix(addressOf(r), prefix) {
			handler = candidate
		}
	}
	tooMany := len(w.requests) > 5000
	w.mu.Unlock()
	if handler == nil || tooMany {
		handler = http.NotFound
	}
	handler(reply, r)
}

func (w *web) set(p pages) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.Copy(w.pages, p)
}

// serve answers with a body. headers are names and values in turn.
func serve(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Add(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func html(body string, headers ...string) http.HandlerFunc {
	return serve(http.StatusOK, body, append(headers, "Content-Type", "text/html")...)
}

func redirect(to string, headers ...string) http.HandlerFunc {
	return serve(http.StatusFound, "", append(headers, "Location", to)...)
}

// echo is a page that is unlike any other.
func echo(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "this is "+addressOf(r)) }

func linksTo(urls ...string) string {
	return `<a href="` + strings.Join(urls, `"></a><a href="`) + `"></a>`
}

// raw writes bytes in place of a response, and hangs up.
func raw(wire string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, wire)
			_ = conn.Close()
		}
	}
}

// try crawls site.test, unless told otherwise. Every host leads to the server.
func (w *web) try(ctx context.Context, o harvester.Options) (err error) {
	w.mu.Lock()
	w.requests, w.notices = nil, nil
	w.mu.Unlock()
	if o.URLs == nil && o.SeedFiles == nil {
		o.URLs = []string{base + "/"}
	}
	if o.Proxy == "" {
		o.ConnectTo = append(o.ConnectTo, "*="+w.server.Listener.Addr().String())
	}
	o.Archive, o.Mode = w.archive, cmp.Or(o.Mode, harvester.ModeCrawl)
	o.Notice = func(text string) { w.notices = append(w.notices, text) }
	w.summary, err = harvester.Run(ctx, o)
	_, verifyErr := archive.Verify(w.t.Context(), w.archive, func(d archive.Damage) { w.t.Errorf("verify: %+v", d) })
	testkit.Must(w.t, verifyErr)
	return err
}

func (w *web) crawl(o harvester.Options) {
	w.t.Helper()
	testkit.Must(w.t, w.try(w.t.Context(), o))
}

// asked lists the last harvest's requests in order, but for robots.txt and the guessed sitemap.
func (w *web) asked() (urls []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.requests {
		if r.URL.Path != "/robots.txt" && r.URL.Path != "/sitemap.xml" {
			urls = append(urls, addressOf(r))
		}
	}
	return urls
}

func (w *web) wantAsked(want string) {
	w.t.Helper()
	got, wanted := slices.Sorted(slices.Values(w.asked())), slices.Sorted(strings.FieldsSeq(want))
	if !slices.Equal(got, wanted) {
		w.t.Errorf("asked for %q\n     want %q", got, wanted)
	}
}

func (w *web) request(url string) *http.Request {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(w.requests, func(r *http.Request) bool { return addressOf(r) == url })
	if i < 0 {
		w.t.Fatalf("%s was not asked for", url)
	}
	return w.requests[i]
}

func logOf(t *testing.T, dir string, harvest int64, view crawllog.View) (lines []crawllog.Entry) {
	t.Helper()
	a, err := archivestore.OpenToRead(t.Context(), dir)
	testkit.Must(t, err)
	defer a.Close()
	for line, err := range a.Log.Entries(t.Context(), harvest, view) {
		testkit.Must(t, err)
		lines = append(lines, line)
	}
	return lines
}

func (w *web) log(view crawllog.View) []crawllog.Entry {
	w.t.Helper()
	return logOf(w.t, w.archive, w.summary.Harvest, view)
}

// wantFate checks that a URL has one fate, whose line holds each of some texts.
func (w *web) wantFate(url string, fate crawllog.Fate, texts ...string) {
	w.t.Helper()
	lines := slices.DeleteFunc(w.log(crawllog.ViewFates), func(e crawllog.Entry) bool { return short(e.URL) != url })
	if len(lines) != 1 || lines[0].Fate != fate || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(fmt.Sprintf("%+v", lines[0]), text) }) {
		w.t.Errorf("the log of %s: %+v\nwant one line, %s, with %q", url, lines, fate, texts)
	}
}

func (w *web) wantNotice(text string) {
	w.t.Helper()
	if !strings.Contains(strings.Join(w.notices, "\n"), text) {
		w.t.Errorf("no notice with %q among %q", text, w.notices)
	}
}

// record returns the latest of a type for a URL.
func (w *web) record(kind, url string) testkit.Record {
	w.t.Helper()
	for _, r := range slices.Backward(testkit.Records(w.t, w.archive)) {
		if r.Type() == kind && short(r.URL()) == url {
			return r
		}
	}
	w.t.Fatalf("there is no %s record of %s", kind, url)
	return testkit.Record{}
}
