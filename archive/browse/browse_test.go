package browse_test

import (
	"html"
	"log/slog"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

type page = archivetest.Page

// served is the URL of a server.
type served string

func serve(t *testing.T, a *archive.Archive, options browse.Options) served {
	t.Helper()
	x, err := search.Open(t.Context(), a)
	testkit.Must(t, err)
	_, err = x.Update(t.Context(), search.UpdateOptions{})
	testkit.Must(t, err)
	options.Search, options.Log = x, slog.New(slog.NewTextHandler(t.Output(), nil))
	handler, err := browse.New(a, options)
	testkit.Must(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.Close()
		testkit.Must(t, handler.Close())
		testkit.Must(t, x.Close())
	})
	return served(server.URL)
}

// An exchange wants each of some texts in the headers or body of the reply, or
// nowhere if it begins with an exclamation mark. The server's origin is left out.
type exchange struct {
	path    string
	headers []string
	status  int
	want    []string
}

func get(path string, status int, want ...string) exchange { return exchange{path, nil, status, want} }

func (e exchange) with(headers ...string) exchange {
	e.headers = append(e.headers, headers...)
	return e
}

func (e exchange) asBrowser() exchange {
	return e.with("Sec-Fetch-Dest", "document", "Accept", "text/html")
}

func (s served) check(t *testing.T, exchanges ...exchange) {
	t.Helper()
	for _, e := range exchanges {
		reply := testkit.Get(t, string(s)+e.path, e.headers...)
		var head strings.Builder
		testkit.Must(t, reply.Header.Write(&head))
		whole := strings.ReplaceAll("\n"+head.String()+"\n"+reply.Body, string(s), "")
		if reply.Status != e.status {
			t.Errorf("%s %q: status %d, want %d: %.300s", e.path, e.headers, reply.Status, e.status, reply.Body)
			continue
		}
		for _, want := range e.want {
			if text, isBanned := strings.CutPrefix(want, "!"); strings.Contains(whole, text) == isBanned {
				t.Errorf("%s %q: want %q in\n%.4000s", e.path, e.headers, want, whole)
			}
		}
	}
}

var frameSource = regexp.MustCompile(`<iframe src="([^"]*)"`)

// frameOf returns the URL in the frame of a page under /web/.
func (s served) frameOf(t *testing.T, path string, headers ...string) string {
	t.Helper()
	reply := testkit.Get(t, string(s)+path, append(headers, "Sec-Fetch-Dest", "document")...)
	match := frameSource.FindStringSubmatch(reply.Body)
	if match == nil {
		t.Fatalf("%s has no frame: %d, %.300s", path, reply.Status, reply.Body)
	}
	return html.UnescapeString(match[1])
}

// bannerOf asks for the banner that a page under /web/ gets once its frame has loaded.
func (s served) bannerOf(t *testing.T, path string, want ...string) exchange {
	t.Helper()
	inFrame := s.frameOf(t, path)
	return get("/banner?"+url.Values{"at": {inFrame}, "loaded": {inFrame}}.Encode(), 200, want...)
}

// at is get for a whole URL, whose host the server is to take for its own.
func at(address string, status int, want ...string) exchange {
	host, path, _ := strings.Cut(strings.TrimPrefix(address, "http://"), "/")
	return get("/"+path, status, want...).with("Host", host)
}

func (e exchange) as(destination string) exchange { return e.with("Sec-Fetch-Dest", destination) }

const binary = "0123456789\x00\xFF"

func history(t *testing.T) *archive.Archive {
	t.Helper()
	const first, second = `<title>Town</title><p>The levee is low.<img src="/logo"><img src="/lost.png"><a href="http://b.test/">B</a>`, "<title>Town</title><p>The levee is high."
	a := archivetest.New(t,
		page{URL: "http://a.test/", At: "20050301", Body: first, Header: "Set-Cookie: id=1\r\nStrict-Transport-Security: max-age=1\r\n"},
		page{URL: "http://a.test/", At: "20050601", Body: first, Revisit: true},
		page{URL: "http://a.test/", At: "20070101", Body: second},
		page{URL: "http://a.test/logo", Type: "image/png", Body: binary},
		page{URL: "http://a.test/style.css", Type: "text/css", Header: "Content-Encoding: gzip\r\n", Body: archivetest.Gzip("p{background:url(/logo)}")},
		page{URL: "http://a.test/dir/index.html", Body: "the index"},
		page{URL: "http://a.test/moved", Status: 301, Header: "Location: /dir/#a%20b\r\n"},
		page{URL: "http://a.test/old", At: "2005", Body: "old levee"},
		page{URL: "http://a.test/old", At: "2006", Status: 404, Body: "no more"},
		page{URL: "http://a.test/find?q=a%20b&p=1", Body: "a query"},
	)
	archivetest.Add(t, a, "others",
		page{URL: "http://sub.a.test/", At: "2004", Body: "a subdomain"},
		page{URL: "http://c.test/", At: "20050101", Status: 301, Header: "Location: https://c.test/\r\n"},
		page{URL: "https://c.test/", At: "20050102", Body: "secure"},
	)
	return a
}
