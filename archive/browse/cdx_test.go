package browse_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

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

// cdxLines returns the URL and the timestamp of each capture.
func cdxLines(t *testing.T, s served, query string) []string {
	t.Helper()
	reply := testkit.Get(t, string(s)+"/cdx?output=text&fl=url,timestamp&"+query)
	if reply.Status != 200 {
		t.Fatalf("%s: status %d: %s", query, reply.Status, reply.Body)
	}
	return strings.FieldsFunc(reply.Body, func(c rune) bool { return c == '\n' })
}

func TestCDXPagesHaveEveryLineOnce(t *testing.T) {
	// The host and its subdomain are apart in the index, and the second page begins in one and ends in the other.
	s := serveLists(t, filled(t,
		series{host: "a", pages: 5, captures: 700, start: newYear(2010), interval: time.Hour},
		series{host: "sub.a", pages: 2, captures: 1300, start: newYear(2010), interval: time.Hour},
		series{host: "b", pages: 1, captures: 10, start: newYear(2010), interval: time.Hour},
	), "")
	whole := cdxLines(t, s, "url=*.a.test&pageSize=1")
	if len(whole) != 6100 {
		t.Fatalf("with no page: %d lines, want 6100", len(whole))
	}
	for number, want := range slices.Collect(slices.Chunk(whole, 3000)) {
		query := fmt.Sprintf("url=*.a.test&pageSize=1&page=%d", number)
		if got := cdxLines(t, s, query); !slices.Equal(got, want) {
			t.Errorf("%s: %d lines, want the %d from %s", query, len(got), len(want), want[0])
		}
		if got := cdxLines(t, s, query+"&sort=reverse&limit=1"); !slices.Equal(got, want[len(want)-1:]) {
			t.Errorf("%s reversed: %q, want %q", query, got, want[len(want)-1])
		}
	}
	if got := cdxLines(t, s, "url=*.a.test&pageSize=1&page=1&to=2010010100"); len(got) != 2 {
		t.Errorf("the first hour within the second page: %q, want those of the subdomain's two pages", got)
	}
	s.check(t,
		get("/cdx?url=*.a.test&showNumPages=true", 200, "Content-Type: application/json", `{"pages": 1, "pageSize": 10, "blocks": 3}`),
		get("/cdx?url=*.a.test&showNumPages=True&pageSize=2&from=2020", 200, `{"pages": 2, "pageSize": 2, "blocks": 3}`),
		get("/cdx?url=b.test/*&showNumPages=false", 200, "test,b)/", "!pages"),
		get("/cdx?url=never.test&showNumPages=true", 200, `{"pages": 0, "pageSize": 10, "blocks": 0}`),
		get("/cdx?url=never.test&page=0", 200, "Content-Length: 0"),
		get("/cdx?url=*.a.test&pageSize=1&page=3", 400, "Page 3 invalid: First Page is 0, Last Page is 2"),
		get("/cdx?url=*.a.test&pageSize=2147483647&page=2147483647", 400, "Last Page is 0"),
		get("/cdx?url=a.test&page=-1", 400, "page=-1"),
		get("/cdx?url=a.test&pageSize=0", 400, "pageSize=0"),
	)
}

func TestCDXSortsByCloseness(t *testing.T) {
	var pages []page
	for _, at := range []string{"2001", "2004", "200503", "200511", "200603", "2010"} {
		pages = append(pages, page{URL: "http://a.test/", At: at})
	}
	s := serveLists(t, archivetest.New(t, pages...), "")
	for query, want := range map[string]string{
		"closest=2005":                     "200503 200511 200603 200401 200101 201001",
		"closest=20051001&limit=3":         "200511 200603 200503",
		"closest=1990&limit=2":             "200101 200401",
		"closest=2020&to=2005":             "200511 200503 200401 200101",
		"closest=2001&from=2006":           "200603 201001",
		"closest=200511&from=2004&to=2005": "200511 200503 200401",
	} {
		var months []string
		for _, line := range cdxLines(t, s, "url=a.test&"+query) {
			months = append(months, strings.Fields(line)[1][:6])
		}
		if got := strings.Join(months, " "); got != want {
			t.Errorf("%s: %q, want %q", query, got, want)
		}
	}
}

func TestAnExplicitMatchTypeMakesAStarLiteral(t *testing.T) {
	s := serveLists(t, archivetest.New(t,
		page{URL: "http://a.test/x"}, page{URL: "http://a.test/x*"}, page{URL: "http://a.test/x*y"}, page{URL: "http://sub.a.test/"},
	), "")
	for query, want := range map[string]string{
		"url=a.test/x*":                  "http://a.test/x http://a.test/x* http://a.test/x*y",
		"url=a.test/x*&matchType=exact":  "http://a.test/x*",
		"url=a.test/x*&matchType=prefix": "http://a.test/x* http://a.test/x*y",
		"url=*.a.test&matchType=host":    "",
	} {
		var addresses []string
		for _, line := range cdxLines(t, s, query) {
			addresses = append(addresses, strings.Fields(line)[0])
		}
		if got := strings.Join(addresses, " "); got != want {
			t.Errorf("%s: %q, want %q", query, got, want)
		}
	}
}

func TestRevisitsHaveTheirStatusInCDX(t *testing.T) {
	serveLists(t, archivetest.New(t,
		page{URL: "http://a.test/", At: "2001", Body: "page"},
		page{URL: "http://a.test/", At: "2002", Body: "page", Revisit: true},
		page{URL: "http://a.test/", At: "2003", Body: "page", Revisit: true, Status: 304},
		page{URL: "http://a.test/", At: "2004", Body: "gone", Status: 404},
		page{URL: "http://a.test/", At: "2005", Body: "gone", Revisit: true, Status: 404},
	), "").check(t,
		get("/cdx?url=a.test&filter=status:200&output=text&fl=mime,status", 200, "\n\ntext/html 200\nwarc/revisit 200\nwarc/revisit 200\n", "!404"),
		get("/cdx?url=a.test&filter=!status:200&output=text&fl=mime,status", 200, "\n\ntext/html 404\nwarc/revisit 404\n"),
	)
}
