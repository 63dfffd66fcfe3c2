package browse_test

import (
	"testing"

	"github.com/sheaf-archive/sheaf/archive/browse"
)

func TestReplay(t *testing.T) {
	s := serve(t, history(t), browse.Options{})
	s.check(t,
		get("/web/20050302/http://a.test/", 200, "is low", `<a href="/web/20050302/http://b.test/">`, "Archived on", "1 Mar 2005", "Next: 1 Jun 2005", "1 embed missing",
			"X-Archive-Orig-Set-Cookie: id=1", "!\nSet-Cookie", "!\nStrict-Transport", "Content-Security-Policy: default-src /web/ /_sheaf/page.js ", "; sandbox allow-scripts", "!allow-same-origin"),
		get("/web/20060101000000/a.test", 200, "is low", "Memento-Datetime: Wed, 01 Jun 2005 00:00:00 GMT"),
		get("/web/20061201/https:/www.a.test/", 200, "is high"),
		get("/web/1990/http%3A%2F%2Fa.test%2F", 200, "is low"),
		get("/web/20050601id_/http://a.test/", 200, "\n\n<title>Town</title><p>The levee is low.<img src=\"/logo\">", "sandbox allow-downloads"),
		get("/web/2005/http://a.test/", 200, "<iframe", `rel="prev"`, `rel="next"`, "/capture/20050601000000/", "!is low").asBrowser(),
		s.bannerOf(t, "/web/2005/http://a.test/", "20050601000000/http://a.test/lost.png", "1 of 2 embeds missing"),
		get("/web/2005/http://a.test/style.css", 200, "url(/web/2005/http://a.test/logo)", "!\nContent-Encoding"),
		get("/web/2005id_/http://a.test/style.css", 200, "url(/logo)"),
		get("/web/2005id_/http://a.test/style.css", 200, "\nContent-Encoding: gzip", "\n\n\x1F\x8B").with("Accept-Encoding", "br, gzip"),
		get("/web/2005/http://a.test/style.css?v=2", 200, "background"),
		get("/web/2005/http://a.test/logo", 206, "Content-Range: bytes 2-4/12", "\n\n234", "!2345").with("Range", "bytes=2-4"),
		get("/web/2005id_/http://a.test/logo", 206, "\n\n\x00\xFF").with("Range", "bytes=-2"),
		get("/web/2005id_/http://a.test/style.css", 206, "Content-Range: bytes 2-11/24", "\n\nbackground").with("Range", "bytes=2-11"),
		get("/web/2005/http://a.test/logo", 416).with("Range", "bytes=99-"),
		get("/web/2005/http://a.test/dir/", 200, "the index"),
		get("/web/2005/http://a.test/dir", 302, "Location: /web/2005/http://a.test/dir/index.html"),
		get("/web/2005/http://a.test/moved", 301, "Location: /web/2005/http://a.test/dir/#a%20b"),
		get("/web/20050101/http://c.test/", 200, "secure"),
		get("/web/2005/http://a.test/find?p=1&q=a%20b", 200, "a query"),
		get("/web/2005/http://a.test/find?q=other", 404, "The crawl log does not have this address"),
		get("/web/2005/http://a.test/old", 200, "old levee", "This page was gone by"),
		get("/web/2008/http://a.test/old", 404, "This page has gone", "1 Jan 2006", "/web/20050101000000/http://a.test/old"),
		get("/web/200513/http://a.test/", 400, "200513"),
		get("/web/2005/javascript:alert(1)", 400, "not a web address"),
	)
}

func TestThePagesAboutCaptures(t *testing.T) {
	serve(t, history(t), browse.Options{}).check(t,
		get("/", 200, "13 captures from 1 Jan 2004 to 1 Jan 2007", "/collection?name=others"),
		get("/web/*/http://a.test/", 200, "3 captures <small>with 1 change", `"1 Mar 2005, first"`, `"1 Jun 2005, unchanged"`, `"1 Jan 2007, changed"`, "from=20050601000000&amp;to=20070101000000"),
		get("/web/2007*/http://a.test/", 200, `id="y2007"`, `!id="y2005"`),
		get("/web/*/http://a.test/old", 200, `"1 Jan 2006, gone"`),
		get("/web/*/a.test/*", 200, "7 URLs", "!sub.a.test"),
		get("/go?url=a.test/dir/*", 302, "Location: /web/*/http://a.test/dir/*"),
		get("/capture/20050601/http://a.test/", 200, "default/imported/pages.warc.gz", "sha1:", "the capture of 1 Mar 2005", "WARC-Record-ID"),
		get("/compare?url=a.test&from=2005&to=2007", 200, "The levee is <del>low. </del>", "<ins>high. </ins>", "2 words removed, 1 added"),
		get("/compare?url=a.test&from=200503&to=200506", 200, "byte for byte"),
		get("/reports/1", 404, "no such harvest"),
	)
}

func TestMemento(t *testing.T) {
	const original, timeMap = `<http://a.test/>; rel="original"`, `</web/timemap/link/http://a.test/>; rel="timemap"; type="application/link-format"`
	serve(t, history(t), browse.Options{}).check(t,
		get("/web/http://a.test/", 302, "Location: /web/20070101000000/http://a.test/", "Vary: accept-datetime", original, timeMap, "!Memento-Datetime"),
		get("/web/http://a.test/", 302, "Location: /web/20050601000000/http://a.test/").with("Accept-Datetime", "Mon, 29 Aug 2005 11:10:00 GMT"),
		get("/web/http://a.test/", 400, "Vary: accept-datetime").with("Accept-Datetime", "2005-08-29"),
		get("/web/http://a.test/old", 302, "Location: /web/20050101000000/http://a.test/old"),
		get("/web/http://never.test/", 404),
		get("/web/20050601000000/http://a.test/", 200, "Memento-Datetime: Wed, 01 Jun 2005 00:00:00 GMT", original, timeMap, `</web/http://a.test/>; rel="timegate"`,
			`</web/20050301000000/http://a.test/>; rel="prev memento"`, "!accept-datetime"),
		get("/web/timemap/link/http://a.test/", 200, "Content-Type: application/link-format", "\n\n"+original+`,
</web/timemap/link/http://a.test/>; rel="self"; type="application/link-format"; from="Tue, 01 Mar 2005 00:00:00 GMT"; until="Mon, 01 Jan 2007 00:00:00 GMT",
</web/http://a.test/>; rel="timegate",
</web/20050301000000/http://a.test/>; rel="first memento"; datetime="Tue, 01 Mar 2005 00:00:00 GMT",
</web/20050601000000/http://a.test/>; rel="memento"; datetime="Wed, 01 Jun 2005 00:00:00 GMT",
</web/20070101000000/http://a.test/>; rel="last memento"; datetime="Mon, 01 Jan 2007 00:00:00 GMT"
`),
		get("/web/timemap/link/http://never.test/", 404),
	)
}
