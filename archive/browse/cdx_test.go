package browse_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestTheCDXAPI(t *testing.T) {
	s := serve(t, history(t), browse.Options{})
	for query, want := range map[string]string{
		"url=a.test": "200503 200506 200701", "url=https://WWW.a.test/&limit=2": "200503 200506", "url=a.test&from=200506&to=2006": "200506", "url=a.test&to=200506": "200503 200506",
		"url=a.test&sort=reverse&limit=1": "200701", "url=a.test&sort=closest&closest=200507": "200506 200503 200701", "url=a.test&filter=!mime:revisit": "200503 200701",
		"url=a.test/o*": "200501 200601", "url=a.test/o&matchType=prefix&filter==status:404": "200601", "url=a.test/x&matchType=host&from=2006": "200701 200601",
		"url=*.a.test&to=2004": "200401", "url=a.test&matchType=host&to=2004": "", "url=a.test&matchType=domain&filter=~url:.*sub": "200401", "url=never.test": "",
	} {
		reply := testkit.Get(t, string(s)+"/cdx?output=json&"+query)
		var months []string
		for text := range strings.Lines(reply.Body) {
			var line struct{ Timestamp string }
			testkit.Must(t, json.Unmarshal([]byte(text), &line))
			months = append(months, line.Timestamp[:6])
		}
		if got := strings.Join(months, " "); got != want || reply.Status != 200 {
			t.Errorf("%s: %d with %q, want %q", query, reply.Status, got, want)
		}
	}
	s.check(t,
		get("/cdx?url=a.test/logo", 200, "\n\ntest,a)/logo 20050101000000 {\"url\":\"http://a.test/logo\",\"mime\":\"image/png\",\"status\":\"200\",\"digest\":"),
		get("/cdx?url=a.test/logo&fl=original,status&output=text", 200, "\n\nhttp://a.test/logo 200\n"),
		get("/cdx", 400, "url parameter"), get("/cdx?url=a&matchType=all", 400, "exact, prefix"), get("/cdx?url=a&limit=x", 400, "limit=x"), get("/cdx?url=a&from=x", 400, "from:"),
	)
}

func TestManyCapturesOfOneURLAreAllListed(t *testing.T) {
	var pages []page
	for i := range 120 {
		pages = append(pages, page{URL: "http://a.test/", At: fmt.Sprintf("2005%02d01%d", 1+i/10, 10+i%10)})
	}
	s := serve(t, archivetest.New(t, pages...), browse.Options{})
	for _, order := range []string{"", "&sort=reverse"} {
		if got := strings.Count(testkit.Get(t, string(s)+"/cdx?url=a.test"+order).Body, "\n"); got != len(pages) {
			t.Errorf("%q: %d lines, want %d", order, got, len(pages))
		}
	}
	s.check(t, get("/web/20050501142900/a.test", 200, "Memento-Datetime: Sun, 01 May 2005 14:00:00 GMT"))
}
