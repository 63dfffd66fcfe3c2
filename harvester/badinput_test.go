package harvester_test

import (
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// pour sends a text again and again, until the client leaves.
func pour(text string, pause time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, err := io.WriteString(w, "<html>"+linksTo("/ok/early")); err == nil && r.Context().Err() == nil; _, err = io.WriteString(w, text) {
			_ = http.NewResponseController(w).Flush()
			time.Sleep(pause)
		}
	}
}

func reset(w http.ResponseWriter, _ *http.Request) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.(*net.TCPConn).SetLinger(0)
		_ = conn.Close()
	}
}

func TestBadResponsesCostOnlyTheirURL(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\nConnection: close\r\n"
	for name, tt := range map[string]struct {
		handler           http.HandlerFunc
		fate              crawllog.Fate
		reason, truncated string
	}{
		"endless":           {pour(strings.Repeat("x", 9999), 0), crawllog.FateTruncated, "Cause:too-large", "length"},
		"dripping":          {pour("x", 20*time.Millisecond), crawllog.FateTruncated, "Cause:too-slow", "time"},
		"silent":            {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, crawllog.FateLeftOut, "Cause:too-slow", ""},
		"announced as huge": {raw(ok + "Content-Length: 5000000000\r\n\r\n"), crawllog.FateLeftOut, "its 5.0 GB are over the limit of 1.0 MB", ""},
		"a bomb":            {html(gzipped(strings.Repeat(" ", 2*links.MaxSize)), "Content-Encoding", "gzip"), crawllog.FateNew, "only its first 17 MB", ""},
		"not gzip":          {html("<p>plain text, whatever it says", "Content-Encoding", "gzip"), crawllog.FateNew, "not valid gzip", ""},
		"shorter than said": {raw(ok + "Content-Length: 99\r\n\r\nshort"), crawllog.FateTruncated, "was cut off after 5 bytes", "disconnect"},
		"longer than said":  {raw("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nlonger"), crawllog.FateNew, "Size:2", ""},
		"a bad chunk":       {raw(ok + "Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\nzz\r\n"), crawllog.FateTruncated, "was cut off after 2 bytes", "disconnect"},
		"two lengths":       {raw(ok + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nok"), crawllog.FateNew, "conflicting values of Content-Length", ""},
		"not HTTP":          {raw("\x1b[2J\x00hello\r\n\r\n"), crawllog.FateNew, "no status line", ""},
		"endless headers":   {raw(ok + strings.Repeat("A: b\r\n", 100_000)), crawllog.FateFailed, "longer than 256 KiB", ""},
		"a reset":           {reset, crawllog.FateFailed, "(tried 4 times)", ""},
		"a server error":    {serve(http.StatusInternalServerError, "sorry"), crawllog.FateFailed, "Status:500", ""},
		"a 304 unasked":     {serve(http.StatusNotModified, ""), crawllog.FateFailed, "that was not conditional", ""},
		"a bad Location":    {redirect("http://[bad"), crawllog.FateNew, "Status:302", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWeb(t, pages{"/": html(linksTo("/bad", "/ok/after")), "/bad": tt.handler, "/ok/*": echo})
			options := harvester.Options{MaxFileSize: 1_000_000}
			if tt.reason == "Cause:too-slow" {
				options.MaxFetchTime = 2 * time.Second
			}
			w.crawl(options)
			w.wantFate("/bad", tt.fate, tt.reason)
			w.wantFate("/ok/after", crawllog.FateNew)
			if tt.truncated != "" && w.record("response", "/bad").Get("WARC-Truncated") != tt.truncated {
				t.Errorf("the record is not marked %q: %v", tt.truncated, w.record("response", "/bad").MIMEHeader)
			}
			if tt.truncated == "length" || tt.truncated == "time" {
				w.wantFate("/ok/early", crawllog.FateNew)
			}
		})
	}
}

func TestAFailedURLIsRetriedAfterTheOthers(t *testing.T) {
	var failed time.Time
	w := newWeb(t, pages{"/": html(linksTo("/busy", "/next")), "/next": echo, "/busy": func(w http.ResponseWriter, r *http.Request) {
		if failed.IsZero() {
			failed = time.Now()
			serve(http.StatusTooManyRequests, "", "Retry-After", "1")(w, r)
		} else if time.Since(failed) < time.Second {
			t.Error("Retry-After was not kept to")
		}
	}})
	w.crawl(harvester.Options{})
	if w.wantFate("/busy", crawllog.FateNew, "Status:200"); !slices.Equal(w.asked(), []string{"/", "/busy", "/next", "/busy"}) {
		t.Errorf("asked for %q", w.asked())
	}
}

func TestAHostIsGivenUpIfItAsksOrGoesAway(t *testing.T) {
	w := newWeb(t, pages{"/": html(linksTo("/1", "/2")), "/1": serve(http.StatusServiceUnavailable, "", "Retry-After", "86400")})
	w.crawl(harvester.Options{})
	w.wantAsked("/ /1")
	w.wantFate("/2", crawllog.FateFailed, "with a Retry-After of 24h")

	w.set(pages{"/": func(reply http.ResponseWriter, r *http.Request) {
		_ = w.server.Listener.Close()
		html(linksTo(strings.Split("abcdefghijklmnop", "")...), "Connection", "close")(reply, r)
	}})
	w.crawl(harvester.Options{})
	w.wantFate("/p", crawllog.FateFailed, "abandoned after 12 failures to connect")
}
