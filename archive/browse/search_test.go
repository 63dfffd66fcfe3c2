package browse_test

import (
	"encoding/xml"
	"net/url"
	"testing"

	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestSearchAsAPageAsJSONAndAsRSS(t *testing.T) {
	serve(t, history(t), browse.Options{}).check(t,
		get("/search?q=levee", 200, "2 hits <small>among 4 captures", "<mark>levee</mark>", "2 other versions", "q=levee&#43;date%3A2007", "q=levee&#43;site%3Aa.test", "q=levee&#43;type%3Atext%2Fhtml",
			"q=levee&#43;collection%3Adefault", `aria-label="Mar 2005: 1 capture"`, "pages.warc.gz</code> at offset"),
		get("/search?q=levee+OR+subdomain", 200, "1 more from this site"),
		get("/search?query=levee&hitsPerDup=0&hitsPerPage=1&start=1", 200, "2 to 2 of 4", `rel="prev"`, `rel="next"`),
		get("/search?q=levee&output=json&sort=date&reverse=true&count=1", 200, `{"total":4,`, `"url":"http://a.test/","timestamp":"20070101000000"`),
		get("/search?q=levee+date:20x5", 400, "levee <mark>date:20x5</mark>"),
		get("/search", 200, "How to search"),
		get("/opensearch?q=levee&dedupField=site", 200, "application/rss+xml", "<opensearch:totalResults>1<", "&lt;b&gt;levee&lt;/b&gt;", "<sheaf:offset>"),
		get("/opensearch?q=%22levee", 400, "at character 1"),
		get("/opensearch.xml", 200, `template="/opensearch?q={searchTerms}`),
	)
}

func TestArchivedTextStaysText(t *testing.T) {
	const markup, escaped = `"'><svg/onload=alert(1)>`, `"'&gt;&lt;svg/onload=alert(1)&gt;`
	const address = "http://a.test/" + markup
	a := archivetest.New(t)
	archivetest.Add(t, a, markup,
		page{URL: address, At: "2005", Header: "X: " + markup + "\r\n", Body: "<title>" + escaped + "]]&gt;&#1;</title>needle " + escaped + `<img src="/` + escaped[1:] + `">`},
		page{URL: address, At: "2006", Type: "text/" + markup, Body: "needle"})
	s := serve(t, a, browse.Options{})
	for _, path := range []string{
		"/", "/search?q=needle&hitsPerDup=0", "/search?q=" + url.QueryEscape(markup+`"`), "/web/*/a.test/*", "/web/*/" + address, "/web/2005/" + address,
		s.bannerOf(t, "/web/2005/"+address).path, "/capture/2005/" + address, "/compare?from=2005&to=2006&url=" + url.QueryEscape(address),
	} {
		s.check(t, get(path, 200, "onload", "!<svg/").asBrowser())
	}
	var feed struct {
		Titles []string `xml:"channel>item>title"`
	}
	testkit.Must(t, xml.Unmarshal([]byte(testkit.Get(t, string(s)+"/opensearch?q=needle+date:2005").Body), &feed))
	if len(feed.Titles) != 1 || feed.Titles[0][:len(markup)] != markup {
		t.Errorf("the feed's titles are %q", feed.Titles)
	}
}
