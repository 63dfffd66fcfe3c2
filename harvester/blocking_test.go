package harvester_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

var refusals = map[string]http.HandlerFunc{
	"403":                  serve(http.StatusForbidden, "Forbidden"),
	"a marked 403":         serve(http.StatusForbidden, "Just a moment", "Cf-Mitigated", "challenge"),
	"a marked 503":         serve(http.StatusServiceUnavailable, "<script>window._cf_chl_opt={}</script>"),
	"a marked 404":         serve(http.StatusNotFound, "Just a moment", "Cf-Mitigated", "challenge"),
	"a marked 202":         serve(http.StatusAccepted, "", "X-Amzn-Waf-Action", "challenge"),
	"a challenge with 200": html(`<script id="anubis_challenge" type="application/json">{}</script>`),
}

func numberedPages(format string, count int) (urls []string) {
	for i := range count {
		urls = append(urls, fmt.Sprintf(format, i))
	}
	return urls
}

func TestAHostThatBlocksTheCrawlerChangesNothingInTheArchive(t *testing.T) {
	for name, refuse := range refusals {
		t.Run(name, func(t *testing.T) {
			var allowed atomic.Int64
			w := newWeb(t, pages{"/*": func(reply http.ResponseWriter, r *http.Request) {
				switch {
				case allowed.Add(-1) < 0:
					refuse(reply, r)
				case r.URL.Path == "/":
					html(linksTo(numberedPages("/p%d", 60)...))(reply, r)
				default:
					echo(reply, r)
				}
			}})
			allowed.Store(1000)
			w.crawl(harvester.Options{})

			allowed.Store(0)
			if err := w.try(t.Context(), harvester.Options{}); err == nil || !strings.Contains(err.Error(), "blocking the crawler") {
				t.Errorf("blocked from the start, the error is %v, want one that names the block", err)
			}
			if asked := w.asked(); len(asked) > 4 {
				t.Errorf("blocked from the start, it asked for %q, want no more than the seed's 4 attempts", asked)
			}

			allowed.Store(12)
			w.crawl(harvester.Options{})
			w.wantNotice("site.test is blocking the crawler")
			w.wantFate("/p59", crawllog.FateFailed, "Cause:blocking")
			if s := w.summary; s.Changed+s.Deleted+s.New != 0 || s.Unchanged < 10 || s.Requests > 30 {
				t.Errorf("blocked in mid-crawl: %+v, want only the first pages as unchanged, and few more requests", s)
			}

			allowed.Store(1000)
			if w.crawl(harvester.Options{}); w.summary.Changed+w.summary.New+w.summary.Failed != 0 {
				t.Errorf("after the block: %+v, want every page unchanged", w.summary)
			}
		})
	}
}

func TestClosedPagesShellsAndSoft404sAreNoBlock(t *testing.T) {
	links := append(numberedPages("/private/%d", 30), numberedPages("/app/%d", 30)...)
	w := newWeb(t, pages{
		"/":          html(linksTo(append(links, "/login", "/article", "/last")...)),
		"/private/*": refusals["403"],
		"/app/*":     html(`<div id=root></div><noscript>Enable JavaScript and cookies to continue</noscript>`),
		"/login":     refusals["a marked 403"],
		"/article":   html(`<p>Cloudflare's page sets window._cf_chl_opt`),
		"/last":      echo,
	})
	w.crawl(harvester.Options{})
	w.wantFate("/private/29", crawllog.FateFailed, "HTTP 403", "Digest:sha256")
	w.wantFate("/login", crawllog.FateFailed, "Cause:blocking", "Cloudflare", "Digest: ")
	for _, url := range []string{"/app/29", "/article", "/last"} {
		w.wantFate(url, crawllog.FateNew)
	}
	if notices := strings.Join(w.notices, "\n"); strings.Contains(notices, "is blocking the crawler") {
		t.Errorf("the host was reported: %s", notices)
	}
}
