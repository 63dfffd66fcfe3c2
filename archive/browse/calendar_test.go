package browse_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestACalendarTellsThatAPageWentAndCameBack(t *testing.T) {
	const address = "http://a.test/"
	tests := []struct {
		name     string
		statuses []int
		want     string
	}{
		{"gone and back", []int{200, 404, 200}, "first gone back"},
		{"gone for a while", []int{200, 410, 404, 200, 200}, "first gone gone back unchanged"},
		{"confirmed by a 304", []int{200, 404, 304, 200}, "first gone back unchanged"},
		{"an error is no return", []int{200, 404, 503, 200}, "first gone changed back"},
		{"missing before it was made", []int{404, 200}, "gone first"},
		{"twice", []int{200, 404, 200, 404, 200}, "first gone back gone back"},
	}
	marks := regexp.MustCompile(`<td class="date"><span class="day \w+">([\w ]+)<`)
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var pages []page
			for i, status := range tt.statuses {
				at := newYear(2005).Add(time.Duration(i) * time.Hour).Format("2006010215")
				pages = append(pages, page{URL: address, At: at, Status: status, Body: "same", Revisit: status == 304})
			}
			s := serveLists(t, archivetest.New(t, pages...), "")
			body := testkit.Get(t, string(s)+"/web/*/"+address).Body
			var got []string
			for _, match := range marks.FindAllStringSubmatch(body, -1) {
				got = append(got, match[1])
			}
			if strings.Join(got, " ") != tt.want {
				t.Errorf("statuses %v are listed as %q, want %q", tt.statuses, got, tt.want)
			}
			returns := strings.Count(tt.want, "back")
			if strings.Count(body, "<li>Gone by") != returns || strings.Count(body, "<li>Back by") != returns {
				t.Errorf("statuses %v: want %d departures and returns in\n%s", tt.statuses, returns, body)
			}
		})
	}
}

func TestAPeriodIsComparedWithWhatCameBeforeIt(t *testing.T) {
	const address = "http://a.test/"
	serveLists(t, archivetest.New(t,
		page{URL: address, At: "20050101", Body: "one"},
		page{URL: address, At: "20050201", Body: "one", Status: 304, Revisit: true},
		page{URL: address, At: "20050301", Body: "one"},
		page{URL: address, At: "20060101", Status: 404},
		page{URL: address, At: "20070101", Body: "two"},
	), "").check(t,
		get("/web/200503*/"+address, 200, `"1 Mar 2005, unchanged"`, "1 capture <small>", "!1 Feb", `href="/web/2005*/`+address),
		get("/web/200601*/"+address, 200, "<li>Gone by", "!<li>Back by"),
		get("/web/20070101*/"+address, 200, "<li>Back by", "from=20050301000000&amp;to=20070101000000"),
		get("/web/2007*/"+address, 200, `"1 Jan 2007, back"`, "<li>First captured on", "<li>Gone by", "<li>Back by"),
		get("/web/200504*/"+address, 200, "There is none in April 2005"),
		get("/web/200513*/"+address, 400, "no such month"),
		get("/web/2005031*/"+address, 400, "not a whole month"),
	)
}

func TestACrowdedCalendarOffersShorterPeriods(t *testing.T) {
	const hourly, busy, burst = "http://hourly.test/1000000", "http://busy.test/1000000", "http://burst.test/1000000"
	const row = `<td class="date">`
	s := serveLists(t, filled(t,
		series{host: "hourly", pages: 1, captures: 1000, start: newYear(2010).AddDate(0, 0, -1), interval: time.Hour},
		series{host: "busy", pages: 1, captures: 1000, start: newYear(2010), interval: time.Second},
		series{host: "burst", pages: 1, captures: 600, start: newYear(2010), interval: time.Millisecond},
	), "")
	s.check(t,
		get("/web/*/"+hourly, 200, "1,000 captures <small>with 99 changes", "976 captures are too many", "!"+row,
			`href="/web/2009*/`+hourly, `href="/web/201002*/`+hourly, `href="/web/20100131*/`+hourly),
		get("/web/2009*/"+hourly, 200, row, "/capture/20091231230000/", "!too many"),
		get("/web/201001*/"+hourly, 200, "744 captures are too many", "!"+row, `href="/web/20100131*/`+hourly),
		get("/web/201002*/"+hourly, 200, "232 captures <small>", "/capture/20100201000000/", "!/capture/20100131"),
		get("/web/20100101*/"+busy, 200, "!"+row, `href="/web/2010010100*/`+busy+`">1 Jan 2010, hour 00</a>: 1,000 captures`),
		get("/web/2010010100*/"+busy, 200, "!"+row, `href="/web/201001010016*/`+busy+`">1 Jan 2010, 00:16</a>: 40 captures`),
		get("/web/201001010016*/"+busy, 200, "/capture/20100101001639/"),
		get("/web/20100101000000*/"+burst, 200, "the first 500", "/capture/20100101000000499000/", "!/capture/20100101000000500000/"),
	)
}

func TestATimelineHasAPageUnderAllItsAddressesInOrder(t *testing.T) {
	s := serveLists(t, archivetest.New(t,
		page{URL: "http://a.test/dir/index.html", At: "2001"},
		page{URL: "https://www.a.test/dir/", At: "2002"},
		page{URL: "http://a.test/DIR/", At: "2003"},
		page{URL: "http://a.test/dir/index.htm", At: "2004"},
		page{URL: "http://a.test/dir/", At: "2005"},
		page{URL: "http://a.test/dir/index.html", At: "2006"},
		page{URL: "http://a.test/Only", At: "2007"},
	), "")
	years := regexp.MustCompile(`/web/(\d{4})\d+/`)
	for address, want := range map[string]string{"http://a.test/dir/": "2001 2002 2004 2005 2006", "http://a.test/only": "2007"} {
		var got []string
		for _, match := range years.FindAllStringSubmatch(testkit.Get(t, string(s)+"/web/timemap/link/"+address).Body, -1) {
			got = append(got, match[1])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("the TimeMap of %s has %q, want %q", address, got, want)
		}
	}
	s.check(t, get("/web/timemap/link/http://a.test/only", 200, `rel="first last memento"`))
}

func TestAURLListSumsUpEachURL(t *testing.T) {
	serveLists(t, archivetest.New(t,
		page{URL: "http://a.test/f", At: "2004", Status: 404},
		page{URL: "http://a.test/f", At: "2005", Type: "application/pdf"},
		page{URL: "http://a.test/f", At: "2006", Status: 304, Revisit: true},
	), "").check(t, get("/web/*/a.test/*", 200, `<td>pdf</td><td class="number">3</td><td class="date">1 Jan 2004</td><td class="date">1 Jan 2006<`))

	serveLists(t, filled(t, series{host: "a", pages: 1001, captures: 1, start: newYear(2010)}), "").check(t,
		get("/web/*/a.test/*", 200, "The first 1,000 URLs", "/1000999<", "!/1001000<"),
		get("/web/*/a.test/1000*", 200, ">1,000 URLs"),
	)
}

func TestClosedCapturesAreInNoCount(t *testing.T) {
	// Each page has captures from 99.5 days ago to half a day ago.
	start := time.Now().Add(-(99*24 + 12) * time.Hour)
	a := filled(t, series{host: "a", pages: 40, captures: 100, start: start, interval: 24 * time.Hour})
	s := serveLists(t, a, `a.test/100000
a.test/100001 for 30d
a.test/1000011 for 60d
a.test/1000012 for 365d
a.test/1000020 until 2999-01-01
a.test/100003 until 2001-01-01`)
	const open = 8*70 + 40 + 19*100
	if got := len(cdxLines(t, s, "url=a.test/*&page=0&pageSize=1")); got != open {
		t.Errorf("the first page has %d lines, want %d", got, open)
	}
	if got := strings.Count(testkit.Get(t, string(s)+"/web/timemap/link/a.test/1000011").Body, "memento"); got != 40 {
		t.Errorf("the TimeMap has %d mementos, want 40", got)
	}
	s.check(t,
		get("/cdx?url=a.test/*&showNumPages=true&pageSize=1", 200, `{"pages": 1, "pageSize": 1, "blocks": 1}`),
		get("/cdx?url=a.test/*&page=1&pageSize=1", 400, "Last Page is 0"),
		get("/cdx?url=a.test/1000012&showNumPages=true", 200, `"pages": 0`),
		get("/web/*/a.test/*", 200, "28 URLs", "!/1000000", "!/1000012", "!/1000020", `/1000011</a></td><td>html</td><td class="number">40<`),
		get("/web/*/a.test/1000010", 200, "70 captures <small>"),
		get("/web/*/a.test/1000012", 451),
		get("/web/timemap/link/a.test/1000012", 451),
	)
}

func TestListsOfAPageHaveOnlyItsAnswersToGET(t *testing.T) {
	const address = "http://www123.a.test/"
	post := archivetest.Request{Method: "POST", Type: "application/x-www-form-urlencoded", Body: "q=1"}
	serveLists(t, archivetest.New(t,
		page{URL: address, At: "2001", Body: "whole"},
		page{URL: address, At: "2002", Body: "result", Request: post},
		page{URL: address, At: "2003", Body: "wh", Status: 206, Header: "Content-Range: bytes 0-1/5\r\n"},
		page{URL: "http://www789.a.test/", At: "2004"},
		page{URL: address + "form", At: "2005", Request: post},
		page{URL: address + "video", At: "2005", Body: "vi", Status: 206, Header: "Content-Range: bytes 0-1/5\r\n"},
	), "").check(t,
		get("/web/*/"+address, 200, "1 capture <small>", "1 Jan 2001"),
		get("/web/timemap/link/"+address, 200, "/web/20010101000000/"+address+`>; rel="first last memento"`),
		get("/web/*/http://www456.a.test/", 404),
		get("/web/timemap/link/http://www456.a.test/", 404),
		get("/web/*/"+address+"form", 404),
		get("/web/*/"+address+"*", 200, "!a.test/form", "!a.test/video"),
		get("/cdx?url="+address+"form", 200, "/form?__wb_method=post&q=1 2005", `"method":"POST"`, `"requestBody":"q=1"`),
	)
}
