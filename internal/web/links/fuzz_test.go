package links_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/web/links"
)

func FuzzExtract(f *testing.F) {
	f.Add("text/html", `</a>; rel="next"`, `<base href=//b.test><img srcset="a,b 2x, c" style="x:url(\64)"><iframe srcdoc="<a href=e#f>"></iframe><script>f("g.png")</script>`)
	f.Add("text/css; charset=utf-16", `<mailto:a>; rel=x, <`, `@import "a"; b{c:image-set("d" 1x)}`)
	f.Add("text/javascript", "0; url='/r'", "import('./a.js'); `/b/${c}.json`; /[/]/")
	f.Add("application/rss+xml", "", `<?xml-stylesheet href="s.xsl"?><rss><link>http://a.test:80/%</link></rss>`)
	f.Fuzz(func(t *testing.T, contentType, header, body string) {
		page := &url.URL{Scheme: "https", Host: "a.test", Path: "/"}
		fields := http.Header{"Content-Type": {contentType}, "Link": {header}, "Refresh": {header}, "X-Robots-Tag": {header}}
		found := links.Extract(links.Document{URL: page, Status: http.StatusOK, Header: fields, Body: strings.NewReader(body), Agent: "sheaf"})
		if found.Incomplete != nil && strings.Contains(found.Incomplete.Error(), "crashed") {
			t.Error(found.Incomplete)
		}
		for _, link := range found.Links {
			// Each goes into a request line and a WARC header.
			if u := link.URL; u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(u.String(), " \t\r\n#") {
				t.Errorf("found %q", u)
			}
		}
	})
}
