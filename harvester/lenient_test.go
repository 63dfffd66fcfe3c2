package harvester_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// oddForms maps what the log says to a response, with a place for its body's size and for the body.
var oddForms = map[string]string{
	"no colon":                   "HTTP/1.1 200 OK\r\nnonsense\r\nX-Size: %x\r\n\r\n%s",
	"unusual Transfer-Encoding":  "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n",
	"invalid Content-Length":     "HTTP/1.1 200 OK\r\nContent-Length: abc%x\r\n\r\n%s",
	"no status line":             "%[2]s",
	"before the status line":     "\uFEFFHTTP/1.1 200 OK\r\nX-Size: %x\r\n\r\n%s",
	"malformed status code":      "HTTP/1.1 OK\r\nX-Size: %x\r\n\r\n%s",
	"sloppy chunk framing":       "HTTP/1.1 200 OK\nTransfer-Encoding : chunked\n\n%x \n%s\n0\n\n",
	"control character":          "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nX-Size: \x00%x\r\n\r\n%s",
	"more than one Content-Type": "HTTP/1.1 200 OK\r\nContent-Type: image/x-%x\r\nContent-Type: text/html\r\n\r\n%s",
}

func TestOddResponsesAreStoredFollowedAndReadBack(t *testing.T) {
	const rules = "User-agent: *\nDisallow: /private\n"
	page := "<html>" + linksTo("/next", "/private")
	site := pages{}
	var options harvester.Options
	hosts := map[string]string{}
	for oddity, form := range oddForms {
		host := fmt.Sprintf("http://site%d.test", len(hosts))
		hosts[oddity] = host
		options.URLs = append(options.URLs, host+"/")
		site[host+"/robots.txt"] = raw(fmt.Sprintf(form, len(rules), rules))
		site[host+"/"] = raw(fmt.Sprintf(form, len(page+host), page+host))
		site[host+"/next"] = echo
	}
	w := newWeb(t, site)
	w.crawl(options)
	want := map[string]string{}
	for oddity, host := range hosts {
		w.wantFate(host+"/", crawllog.FateNew, "odd response: ", oddity)
		w.wantFate(host+"/next", crawllog.FateNew)
		w.wantFate(host+"/private", crawllog.FateLeftOut, "robots.txt")
		sent := fmt.Sprintf(oddForms[oddity], len(page+host), page+host)
		sent = strings.TrimPrefix(sent, "HTTP/1.1 100 Continue\r\n\r\n")
		if stored := w.record("response", host+"/").Block; stored != sent {
			t.Errorf("%s: stored %q, want %q", oddity, stored, sent)
		}
		want[host+"/"] = page + host
	}

	w.crawl(options)
	for _, host := range hosts {
		w.wantFate(host+"/", crawllog.FateUnchanged)
	}

	imported, err := archive.Open(t.Context(), t.TempDir())
	testkit.Must(t, err)
	defer imported.Close()
	for _, file := range testkit.WARCFiles(t, w.archive) {
		_, err := imported.Import(t.Context(), file, archive.ImportOptions{Damaged: func(d archive.Damage) { t.Errorf("import: %+v", d) }})
		testkit.Must(t, err)
	}
	wantTwoCapturesOfEach(t, imported, want)
}

func wantTwoCapturesOfEach(t *testing.T, a *archive.Archive, bodies map[string]string) {
	t.Helper()
	found := 0
	for entry, err := range a.Entries(t.Context(), archive.Selection{}) {
		testkit.Must(t, err)
		want, isWanted := bodies[entry.URL]
		if !isWanted {
			continue
		}
		found++
		response, err := a.Response(t.Context(), entry)
		testkit.Must(t, err)
		content, err := response.Content()
		testkit.Must(t, err)
		body, err := io.ReadAll(content)
		if err != nil || response.Status != http.StatusOK || string(body) != want {
			t.Errorf("%s reads as %d, %q, %v; want %q", entry.URL, response.Status, body, err, want)
		}
		testkit.Must(t, response.Close())
	}
	if found != 2*len(bodies) {
		t.Errorf("found %d captures of %d URLs", found, len(bodies))
	}
}

func TestZstdIsNotAskedForButIsDecoded(t *testing.T) {
	var packed bytes.Buffer
	packer, err := zstd.NewWriter(&packed)
	testkit.Must(t, err)
	_, err = io.WriteString(packer, linksTo("/next"))
	testkit.Must(t, err)
	testkit.Must(t, packer.Close())

	w := newWeb(t, pages{"/": html(packed.String(), "Content-Encoding", "zstd"), "/next": echo})
	w.crawl(harvester.Options{})
	w.wantFate("/next", crawllog.FateNew)
	if accepted := w.request("/").Header.Get("Accept-Encoding"); accepted != "gzip, br" {
		t.Errorf("asked for %q", accepted)
	}
}
