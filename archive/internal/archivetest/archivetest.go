// Package archivetest fills archives for tests, from WARC files that it writes
// as another program would.
package archivetest

import (
	"cmp"
	"compress/gzip"
	"crypto/sha1"
	"encoding/base32"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// A Page is one response. All but its URL have defaults.
type Page struct {
	URL string
	// At is the beginning of a timestamp of 14 digits.
	At     string
	Status int
	Type   string
	// Header has more lines, each ended by CRLF.
	Header string
	Body   string
	// Revisit leaves the Body out, and gives only its digest.
	Revisit bool
	// Request, if it has a Method, is written before the response.
	Request Request
}

// A Request is what was sent for a Page.
type Request struct{ Method, Type, Body string }

func (r Request) record(address string, at time.Time, response string) string {
	if r.Method == "" {
		return ""
	}
	block := fmt.Sprintf("%s %s HTTP/1.1\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s", r.Method, address, r.Type, len(r.Body), r.Body)
	return fmt.Sprintf("WARC/1.0\r\nWARC-Type: request\r\nWARC-Record-ID: <%s-request>\r\nWARC-Concurrent-To: <%[1]s>\r\nWARC-Date: %s\r\nWARC-Target-URI: %s\r\n"+
		"Content-Type: application/http; msgtype=request\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", response, at.Format(time.RFC3339), address, len(block), block)
}

// Record returns the page as WARC 1.0.
func (p Page) Record() string {
	const fallback = "20050101000000"
	at, _ := time.Parse("20060102150405", p.At+fallback[len(p.At):]) // a slip shows in the test
	status, kind, sum := cmp.Or(p.Status, http.StatusOK), "response", sha1.Sum([]byte(p.Body))
	block := fmt.Sprintf("HTTP/1.1 %d %s\r\nContent-Type: %s\r\n%s\r\n", status, http.StatusText(status), cmp.Or(p.Type, "text/html"), p.Header)
	if p.Revisit {
		kind = "revisit\r\nWARC-Profile: http://netpreserve.org/warc/1.0/revisit/identical-payload-digest"
	} else {
		block += p.Body
	}
	id := fmt.Sprintf("urn:test:%x", sha1.Sum([]byte(p.URL+p.At+p.Request.Method+p.Request.Body)))
	return p.Request.record(p.URL, at, id) + fmt.Sprintf("WARC/1.0\r\nWARC-Type: %s\r\nWARC-Record-ID: <%s>\r\nWARC-Date: %s\r\nWARC-Target-URI: %s\r\nWARC-Payload-Digest: sha1:%s\r\n"+
		"Content-Type: application/http; msgtype=response\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n",
		kind, id, at.Format(time.RFC3339), p.URL, base32.StdEncoding.EncodeToString(sum[:]), len(block), block)
}

// WARC returns the pages as one file, not compressed.
func WARC(pages ...Page) string {
	var out strings.Builder
	for _, p := range pages {
		out.WriteString(p.Record())
	}
	return out.String()
}

// Gzip returns text as one member.
func Gzip(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text) // a Builder cannot fail
	_ = w.Close()
	return out.String()
}

// New returns an archive with the pages in its default collection.
func New(tb testing.TB, pages ...Page) *archive.Archive {
	tb.Helper()
	a, err := archive.Open(tb.Context(), tb.TempDir())
	testkit.Must(tb, err)
	tb.Cleanup(func() { testkit.Must(tb, a.Close()) })
	if len(pages) > 0 {
		Add(tb, a, "", pages...)
	}
	return a
}

// Add imports the pages as one file.
func Add(tb testing.TB, a *archive.Archive, collection string, pages ...Page) {
	tb.Helper()
	dir := testkit.Files{"pages.warc": WARC(pages...)}.Write(tb, tb.TempDir())
	found, err := a.Import(tb.Context(), dir+"/pages.warc", archive.ImportOptions{Collection: collection})
	if err != nil || found.Captures != len(pages) {
		tb.Fatalf("importing %d pages: %+v, %v", len(pages), found, err)
	}
}

// Contents returns each capture's content by timestamp and URL, or else why it cannot be read.
func Contents(tb testing.TB, a *archive.Archive) testkit.Files {
	tb.Helper()
	contents := testkit.Files{}
	for e, err := range a.Entries(tb.Context(), archive.Selection{}) {
		if testkit.Must(tb, err); !e.Kind.HasPayload() {
			continue
		}
		name := e.Time.Format("20060102150405 ") + e.URL
		response, err := a.Response(tb.Context(), e)
		if err != nil {
			contents[name] = "error: " + err.Error()
			continue
		}
		content, err := response.Content()
		testkit.Must(tb, err)
		text, err := io.ReadAll(content)
		testkit.Must(tb, cmp.Or(err, response.Close()))
		contents[name] = string(text)
	}
	return contents
}
