package browse_test

import (
	"net/url"
	"testing"

	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/collection"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestACollectionsPageDescribesItAndNarrowsSearch(t *testing.T) {
	const name = "élections & more/.."
	a, discard := archivetest.Sample()
	t.Cleanup(discard)
	archivetest.Add(t, a, name, archivetest.Page{URL: "http://a.test/", Body: "a bridge"}, archivetest.Page{URL: "http://a.test/b", At: "2006"})
	s := serve(t, a, browse.Options{})
	edit := collection.Edit{Name: name, Title: new("<b>Votes</b>"), Description: new("Why"), Curator: new("Ada"), Rights: new("CC0")}
	testkit.Must(t, collection.Describe(t.Context(), a, edit))
	escaped := url.QueryEscape(name)
	s.check(t,
		get("/", 200, `href="/collection?name=crawled"`, "&lt;b&gt;Votes"),
		get("/collection?name="+escaped, 200, "&lt;b&gt;Votes&lt;/b&gt;</h1>", ">Why<", ">Ada<", ">CC0<", "1 Jan 2005 to 1 Jan 2006", "in 1 WARC file", `name="collection"`, "!town.example"),
		get("/collection?name=crawled", 200, "<h2>Seeds", ">http://town.example/</a>"),
		get("/collection?name=none", 404, "no such collection"),
		get("/search?q=bridge", 200, "town.example/minutes.txt"),
		get("/search?q=bridge+OR+ferry&collection="+escaped, 200, "http://a.test/", "!town.example"),
		get("/search?q=&collection=pulled", 200, "town.example/map.txt"),
	)
}
