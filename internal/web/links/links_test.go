package links_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const site = "http://site.test"

func document(t *testing.T, path, contentType, body string) links.Document {
	t.Helper()
	u, err := weburl.Parse(site + path)
	testkit.Must(t, err)
	return links.Document{URL: u, Status: http.StatusOK, Header: http.Header{"Content-Type": {contentType}}, Body: strings.NewReader(body), Agent: "sheaf"}
}

func spell(found links.Found) string {
	var all []string
	for _, link := range found.Links {
		all = append(all, string(link.Kind)+strings.TrimPrefix(link.URL.String(), site))
	}
	return strings.Join(all, " ")
}

func TestHTML(t *testing.T) {
	for body, want := range map[string]string{
		`<img srcset="/f(100,100)/a.jpg 97w,/b.jpg 225w">`:                                                                                        "E/f(100,100)/a.jpg E/b.jpg",
		`<source srcset="/a,b.png, /c.png 2x (x,y), data:image/png;base64,AA== 3x,/d">`:                                                           "E/a,b.png E/c.png E/d",
		`<a href=w></a><base target=_top><base href="/forum/"><base href="/no/"><a href="x">`:                                                     "L/forum/w L/forum/x",
		`<meta property="og:site_name" content="Example.com">`:                                                                                    "",
		`<meta property=og:image content=/o.png><meta property=og:image:type content=image/png><meta property=og:url content=http://site.test/u>`: "E/o.png L/u",
		`<META HTTP-EQUIV=Refresh CONTENT="0; URL='/new?a=1'"><meta http-equiv=refresh content=30>`:                                               "R/new?a=1",
		`<a href=" /a?x=1&amp;y=2&copy=3#top "><a href="/a?x=1&y=2&copy=3"><a href=#top><a href="mailto:a@b.test"><a href="">`:                    "L/a?x=1&y=2&copy=3",
		`<link rel="alternate stylesheet" href=/s><link rel=next href=/n><link rel=preconnect href=//x.test><link rel=sitemap href=/m>`:           "E/s L/n M/m",
		`<body background=/b><video src=/v poster=/p><track src=/t></video><q cite=/c><area href=/a><input type=image src=/i>`:                    "E/b E/v E/p E/t L/c L/a E/i",
		`<frame src=/f longdesc=/l><iframe src=/i srcdoc="<img src=/d>"><a href=/old></iframe><noscript><img src=/n></noscript>`:                  "E/f L/l E/i E/d L/old E/n",
		`<object data=/o.swf><param name=movie value=/m><embed src=/e></object><applet code=a.B codebase=/j archive="x.jar,y.jar">`:               "E/o.swf E/m E/e E/j/a/B.class E/j/x.jar E/j/y.jar",
		`<img data-src=/1 data-lazy-srcset="/2 2x" data-original=/3 data-bg="url(/4)" data-href=/5.pdf data-id=a.b data-x='{"a":"\/6.png"}'>`:     "E/1 E/2 E/3 E/4 X/5.pdf X/6.png",
		`<p style="background:url(&quot;/a&quot;)"><style>@import "/b";</style><svg><use xlink:href="/c#i"/><a href="/d"/></svg>`:                 "E/a E/b E/c L/d",
		`<form action=/get></form><form method=POST action=/post></form><option value=/page.html><option value=1>`:                                "L/get X/page.html",
		`<a href="javascript:open('/w.html')" onclick="go('/c.html')"><script>x="/s.png"; "<a href=/no>"</script>`:                                "X/w.html X/c.html X/s.png",
		`<!-- <a href=/no> --><!--[if IE]><script src=/ie></script><![endif]--><textarea><a href=/no></textarea>`:                                 "E/ie",
	} {
		if got := spell(links.Extract(document(t, "/forum/m/1/", "text/html", body))); got != want {
			t.Errorf("%s\n got %s\nwant %s", body, got, want)
		}
	}
}

func TestOtherSyntaxesAndCharsets(t *testing.T) {
	for _, tt := range []struct{ path, contentType, body, want string }{
		{"/", "text/html; charset=windows-1252", "<a href='/\xE9?q=\xE9'><a href='?&#20013;'>", "L/%C3%A9?q=%E9 L/?%26%2320013%3B"},
		{"/", "text/html", "<meta charset=shift_jis><a href='/\x93\xFA?\x93\xFA'>", "L/%E6%97%A5?%93%FA"},
		{"/", "text/html", "\xFF\xFE<\x00a\x00 \x00h\x00r\x00e\x00f\x00=\x00?\x00\xE9\x00>\x00", "L/?%C3%A9"},
		{"/", "", "<!doctype html><a href=/a>", "L/a"},
		{"/a.txt", "text/plain", "<html><a href=/a> http://site.test/b", ""},
		{"/a.png", "image/png", "<html><a href=/a>", ""},
		{"/s/", "text/css", `#a{background:url()}#b{background:url("z.jpg")}`, "E/s/z.jpg"},
		{"/", "text/css", `@import 'i' supports(x:"no"); @namespace url(/no); /* url(/no) */ a{content:"url(/no)"; b:URL( a\29 \ b ); c:image-set("1" type("no") 1x, url(2) 2x)}`, "E/i E/a)%20b E/1 E/2"},
		{"/a.css", "text/plain", `a{b:url(c)}`, "E/c"},
		{"/js/a.js", "text/javascript", `import "./m.js"; x = /["']/.test(a / b); f("img/a.png", '/api/items', ` + "`/t.json`" + `, "text/html", "a.b", ".png", "/", "and/or", "http://www.w3.org/2000/svg", "//cdn.test/x") // "/no.js"`,
			"X/js/m.js X/js/img/a.png X/page/img/a.png X/api/items X/t.json Xhttp://cdn.test/x"},
		{"/a.js", "application/x-javascript", `document.write('<img alt="a b" src="/w.gif">')`, "X/w.gif"},
		{"/a", "application/ld+json", `{"a": ["http:\/\/site.test\/a?b\u0026c", 1.5, "2020/01/02"]}`, "X/a?b&c"},
		{"/", "image/svg+xml", `<?xml-stylesheet href="/s"?><svg xmlns:x="http://www.w3.org/1999/xlink"><image x:href="/i"/><a href="/a"/><style>a{b:url(/c)}</style><g fill="url(#own)"/></svg>`, "E/s E/i L/a E/c"},
		{"/", "application/xml", `<sitemapindex><sitemap><loc> /1.xml.gz </loc></sitemap></sitemapindex>`, "M/1.xml.gz"},
		{"/", "text/html", `<?xml version="1.0"?><urlset><url><loc>/a?b&amp;c&d</loc><i:image><i:loc>/i</i:loc></i:image></url></urlset>`, "L/a?b&c&d L/i"},
		{"/sitemap.txt", "text/plain", "\uFEFFhttp://site.test/a\r\nnot one\nhttp://site.test/b", "L/a L/b"},
		{"/sitemap.xml.gz", "application/x-gzip", compress("gzip", "<urlset><url><loc>/z</loc></url></urlset>"), "L/z"},
		{"/", "application/rss+xml", `<rss><channel><image><url>/i</url></image><item><link>/l</link><guid isPermaLink="false">http://no.test/</guid><enclosure url="/e"/><description><![CDATA[<img src=/d>]]></description></item></channel></rss>`, "E/i L/l E/e E/d"},
		{"/", "application/atom+xml", `<feed xml:base="/b/"><id>http://no.test/</id><entry><link href="l"/><link rel="enclosure" href="e"/><content type="html">&lt;a href="/c"></content></entry></feed>`, "L/b/l E/b/e L/c"},
	} {
		d := document(t, tt.path, tt.contentType, tt.body)
		d.Page = document(t, "/page/", "", "").URL
		if found := links.Extract(d); spell(found) != tt.want || found.Incomplete != nil {
			t.Errorf("%s %q\n got %s (%v)\nwant %s", tt.contentType, tt.body, spell(found), found.Incomplete, tt.want)
		}
	}
}

func TestHeadersAndTags(t *testing.T) {
	d := document(t, "/", "text/html", `<base href="/no/"><meta name=ROBOTS content=nofollow><meta name=otherbot content=noindex>`)
	d.Status = http.StatusFound
	d.Header["Location"], d.Header["Refresh"], d.Header["X-Robots-Tag"] = []string{"caf\xE9#x"}, []string{"5;url=r"}, []string{"sheaf: noarchive"}
	d.Header["Link"] = []string{`<a,b>; title="x, <y>; rel=icon"; rel=next, <s>; REL="preload"`, `</oai>; profile="` + links.OAIProfile + `"`, `</oai?verb=GetRecord&identifier=a>; rel="describedby"`}
	found := links.Extract(d)
	if got := fmt.Sprint(spell(found), found.Tags); got != "R/caf%E9 R/r L/a,b E/s{sheaf {true false false} {false true false}}" {
		t.Errorf("got %s", got)
	}
}

func compress(coding, text string) string {
	var out bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		w, _ = gzip.NewWriterLevel(&out, gzip.BestSpeed)
	case "br":
		w = brotli.NewWriterLevel(&out, 1)
	case "zstd":
		w, _ = zstd.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	default:
		w, _ = flate.NewWriter(&out, flate.BestSpeed)
	}
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func TestContentEncodingsAndLimits(t *testing.T) {
	const page = "<a href=/a>"
	var many strings.Builder
	for i := range links.MaxLinks + 1 {
		fmt.Fprintf(&many, "<a href=/%d>", i)
	}
	for _, tt := range []struct {
		coding, body string
		links        int
		incomplete   string
	}{
		{"gzip", compress("gzip", page), 1, "<nil>"},
		{"br", compress("br", page), 1, "<nil>"},
		{"zstd", compress("zstd", page), 1, "<nil>"},
		{"deflate", compress("deflate", page), 1, "<nil>"},
		{"deflate", compress("bare", page), 1, "<nil>"},
		{"GZIP, br", compress("br", compress("gzip", page)), 1, "<nil>"},
		{"utf-8", page, 1, "<nil>"},
		{"gzip", "", 0, "<nil>"},
		{"gzip", page, 0, "not valid gzip"},
		{"gzip,gzip,gzip,gzip", page, 0, "more than 3"},
		{"zstd", compress("zstd", page+strings.Repeat(" ", links.MaxSize)+"<a href=/late>"), 1, "only its first 17 MB"},
		{"", many.String(), links.MaxLinks, "over 100000 links"},
	} {
		d := document(t, "/", "text/html", tt.body)
		d.Header.Set("Content-Encoding", tt.coding)
		if found := links.Extract(d); len(found.Links) != tt.links || !strings.Contains(fmt.Sprint(found.Incomplete), tt.incomplete) {
			t.Errorf("%s %.20q: %d links and %v, want %d and %s", tt.coding, tt.body, len(found.Links), found.Incomplete, tt.links, tt.incomplete)
		}
	}
}
