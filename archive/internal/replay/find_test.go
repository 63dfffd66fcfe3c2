package replay_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/internal/replay"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

type (
	page    = archivetest.Page
	request = archivetest.Request
)

const site = "http://a.test"

// wishFor takes a path on the site or a whole URL, and the beginning of a timestamp.
func wishFor(tb testing.TB, address, at string) replay.Wish {
	tb.Helper()
	if strings.HasPrefix(address, "/") {
		address = site + address
	}
	u, err := replay.ParseURL(address)
	testkit.Must(tb, err)
	when, err := timestamp.Parse(at)
	testkit.Must(tb, err)
	return replay.Wish{URL: u, When: when}
}

// answer describes what Nearest finds: the body and any approximation, or why there is none.
func answer(t *testing.T, f replay.Finder, w replay.Wish) string {
	t.Helper()
	found, err := f.Nearest(t.Context(), w)
	if absence, isAbsent := errors.AsType[*replay.Absence](err); isAbsent {
		switch {
		case absence.Closed:
			return "closed"
		case absence.Gone != nil:
			return "gone"
		case absence.Damaged != nil:
			return "damaged"
		}
		return "none"
	}
	testkit.Must(t, err)
	defer found.Close()
	content, err := found.Content()
	testkit.Must(t, err)
	body, err := io.ReadAll(content)
	testkit.Must(t, err)
	if found.Response.Status != 200 {
		body = fmt.Appendf(nil, "%d %s%s", found.Response.Status, found.Header.Get("Location"), body)
	}
	return approximate(string(body), found.Approximation)
}

func approximate(body string, approximation replay.Approximation) string {
	return strings.TrimSuffix(body+", "+string(approximation), ", ")
}

func closing(t *testing.T, a *archive.Archive, lines string) replay.Finder {
	t.Helper()
	rules, err := access.Read(strings.NewReader(lines), "rules")
	testkit.Must(t, err)
	return replay.Finder{Archive: a, Closed: rules}
}

func TestWhichURLsStandInForEachOther(t *testing.T) {
	const (
		id      = "0123456789abcdef0123456789abcdef"
		otherID = "ffff456789abcdef0123456789abcdef"
		none    = "none"
	)
	tests := []struct {
		held, asked string
		want        replay.Approximation
	}{
		{"/a?x=1&y=2", "/a?y=2&x=1", ""},
		{"/a", "https://www.a.test/a", ""},
		{"/a", "/A", replay.OtherSpelling},
		{"/watch?v=abc", "/watch?v=ABC", none},
		{"http://www123.test/", "http://www456.test/", none},
		{"http://www1.a.test/", "http://www2.a.test/", none},

		{"/a;jsessionid=ONE", "/a;jsessionid=OTHER", replay.OtherSession},
		{"/a;jsessionid=ONE", "/a", replay.OtherSession},
		{"/a", "/a;jsessionid=OTHER", replay.OtherSession},
		{"/a?x=1&PHPSESSID=" + id, "/a?x=1&PHPSESSID=" + otherID, replay.OtherSession},
		{"/a?x=1&PHPSESSID=" + id, "/a?x=1&PHPSESSID=short", replay.OtherSession},
		{"/a?CFID=1&CFTOKEN=2", "/a?CFID=3&CFTOKEN=4", replay.OtherSession},
		{"/(S(abcdefghijklmnopqrstuvwx))/a", "/(S(xwvutsrqponmlkjihgfedcba))/a", replay.OtherSession},
		{"/a;jsessionid=ONE?id=1", "/a;jsessionid=ONE?id=2", none},
		{"/a?sid=1", "/a?sid=2", none},

		{"/part?_=1600000000000", "/part?_=1700000000000", replay.OtherCacheBuster},
		{"/part", "/part?_=1700000000000", replay.WithoutQuery},
		{"/part?id=1&t=1600000000", "/part?t=1700000000&id=1", replay.OtherCacheBuster},
		{"/part?cb=123", "/part?cb=456", replay.OtherCacheBuster},
		{"/part?rand=0.123456789", "/part?rand=0.987654321", replay.OtherCacheBuster},
		{"/part?1600000000", "/part?1700000000", replay.OtherCacheBuster},
		{"/a.css?ver=5.1", "/a.css?ver=6.2", replay.OtherCacheBuster},
		{"/part?id=1&_=1600000000000", "/part?id=2&_=1600000000000", none},
		{"/part?id=1600000000000", "/part?id=1700000000000", none},
		{"/part?page=1&_=1", "/part?page=2&_=2", none},
		{"/part?date=1600000000", "/part?date=1700000000", none},
		{"/topic?t=1234", "/topic?t=5678", none},
		{"/watch?v=abc", "/watch?v=def", none},

		{"/feed?callback=jQuery1_2&_=1", "/feed?callback=jQuery3_4&_=2", replay.OtherCallback},
		{"/feed", "/feed?callback=show", none},
		{"/feed?callback=show", "/feed?callback=alert(1)", none},

		{"/search.html", "/search.html?q=levee", replay.WithoutQuery},
		{"/app.js", "/app.js?id=2c1f", replay.WithoutQuery},
		{"/items.json", "/items.json?page=2", none},
		{"/", "/?p=5", none},
	}
	for _, tt := range tests {
		held := wishFor(t, tt.held, "2005").URL.String()
		f := replay.Finder{Archive: archivetest.New(t, page{URL: held, Body: "held"})}
		want := approximate("held", tt.want)
		if tt.want == none {
			want = none
		}
		if got := answer(t, f, wishFor(t, tt.asked, "2005")); got != want {
			t.Errorf("%s, where %s is held: %q, want %q", tt.asked, tt.held, got, want)
		}
	}
}

func TestAnExactMatchComesBeforeANearerApproximateOne(t *testing.T) {
	f := replay.Finder{Archive: archivetest.New(t,
		page{URL: site + "/a.js?v=1", At: "2001", Body: "one"},
		page{URL: site + "/a.js?v=2", At: "2005", Body: "two"})}
	if got := answer(t, f, wishFor(t, "/a.js?v=1", "2005")); got != "one" {
		t.Errorf("got %q, want the version that was asked for", got)
	}
}

func TestACacheBusterIsFoundAmongManyOtherQueries(t *testing.T) {
	var pages []page
	for i := range 1500 {
		pages = append(pages, page{URL: fmt.Sprintf("%s/item?_=%d&id=%d", site, 1600000000000+i, i), Body: fmt.Sprint(i)})
	}
	f := replay.Finder{Archive: archivetest.New(t, pages...)}
	if got, want := answer(t, f, wishFor(t, "/item?_=1&id=1400", "2005")), approximate("1400", replay.OtherCacheBuster); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBothCallbacksAreNamed(t *testing.T) {
	f := replay.Finder{Archive: archivetest.New(t, page{URL: site + "/feed?jsonp=app.old_1"})}
	found, err := f.Nearest(t.Context(), wishFor(t, "/feed?jsonp=%24new", "2005"))
	testkit.Must(t, err)
	defer found.Close()
	if want := (replay.Callback{Captured: "app.old_1", Wanted: "$new"}); found.Callback != want {
		t.Errorf("got %+v, want %+v", found.Callback, want)
	}
}

func TestAGETGetsOnlyAWholeAnswerToAGET(t *testing.T) {
	ranged := func(bytes string) page { return page{Status: 206, Header: "Content-Range: bytes " + bytes + "\r\n"} }
	for name, other := range map[string]page{
		"a POST":            {Request: request{Method: "POST", Body: "q=1"}},
		"a POST that fails": {Request: request{Method: "POST"}, Status: 404},
		"a HEAD":            {Request: request{Method: "HEAD"}},
		"an OPTIONS":        {Request: request{Method: "OPTIONS"}},
		"a beginning":       ranged("0-4/10"),
		"an end":            ranged("5-9/10"),
		"a bare 304":        {Status: 304},
	} {
		pages := []page{{URL: site + "/both", At: "2001", Body: "whole"}}
		for second := range 40 { // more than are considered on one side
			other.At = fmt.Sprintf("200501010000%02d", second)
			other.Body = "other"
			other.URL = site + "/both"
			pages = append(pages, other)
		}
		other.URL = site + "/only"
		f := replay.Finder{Archive: archivetest.New(t, append(pages, other)...)}
		both, only := answer(t, f, wishFor(t, "/both", "2005")), answer(t, f, wishFor(t, "/only", "2005"))
		if both != "whole" || only != "none" {
			t.Errorf("%s: %q beside a whole GET, and %q alone", name, both, only)
			continue
		}
		found, err := f.Nearest(t.Context(), wishFor(t, "/both", "2001"))
		testkit.Must(t, err)
		if found.Next != nil {
			t.Errorf("%s is the GET's neighbour", name)
		}
		testkit.Must(t, found.Close())
	}

	whole := ranged("0-4/5")
	whole.URL, whole.Body = site+"/film", "whole"
	if got := answer(t, replay.Finder{Archive: archivetest.New(t, whole)}, wishFor(t, "/film", "2005")); got != "whole" {
		t.Errorf("a 206 that covers the whole: %q, want it as a 200", got)
	}
}

func TestACycleOfRedirectsEndsAtThePage(t *testing.T) {
	redirect := func(from, to, at string) page {
		return page{URL: site + from, At: at, Status: 302, Header: "Location: " + to + "\r\n"}
	}
	thePage := page{URL: site + "/d", At: "20050101000002", Body: "the page"}
	there, back := redirect("/d", "/set", "2005"), redirect("/set", "/d", "2005")
	tests := []struct {
		name        string
		pages       []page
		asked, want string
	}{
		{"two hops", []page{there, back, thePage}, "/d", "the page"},
		{"from the other end", []page{there, back, thePage, {URL: site + "/set", At: "2009"}}, "/set", "302 /d"},
		{"three hops", []page{there, redirect("/set", "/check", "2005"), redirect("/check", "/d", "2005"), thePage}, "/d", "the page"},
		{"on to another page", []page{there, back, redirect("/d", "/e", "20050101000002")}, "/d", "302 /e"},
		{"no cycle", []page{there, {URL: site + "/set"}, thePage}, "/d", "302 /set"},
		{"to itself", []page{redirect("/d", "/d", "2005"), thePage}, "/d", "the page"},
	}
	for _, tt := range tests {
		f := replay.Finder{Archive: archivetest.New(t, tt.pages...)}
		for _, isEmbed := range []bool{false, true} {
			w := wishFor(t, tt.asked, "20050101000000000000")
			w.Embed = isEmbed
			if got := answer(t, f, w); got != tt.want {
				t.Errorf("%s, as an embed %t: %q, want %q", tt.name, isEmbed, got, tt.want)
			}
		}
	}
}

func TestDamageIsReportedAndNoOtherDateIsShown(t *testing.T) {
	flip := func(fromEnd int) func(string) {
		return func(file string) {
			content := []byte(testkit.ReadFile(t, file))
			content[len(content)-fromEnd] ^= 0xFF
			testkit.Must(t, os.WriteFile(file, content, 0o644))
		}
	}
	for name, damage := range map[string]func(file string){
		"a lost file":     func(file string) { testkit.Must(t, os.Remove(file)) },
		"a cut-off file":  func(file string) { testkit.Must(t, os.Truncate(file, 20)) },
		"a changed start": flip(200),
		"a changed end":   flip(10),
	} {
		a := archivetest.New(t, page{URL: site + "/", At: "2001", Body: "sound"})
		archivetest.Add(t, a, "hit", page{URL: site + "/", At: "2005", Body: strings.Repeat("long ", 20_000)})
		damage(filepath.Join(a.Dir(), "warcs/hit/imported/pages-2.warc.gz"))
		if got := answer(t, replay.Finder{Archive: a}, wishFor(t, "/", "2005")); got != "damaged" {
			t.Errorf("%s: %.20q, want damaged", name, got)
		}
	}
}

func TestAFaultOfTheIndexIsNoAbsence(t *testing.T) {
	a, err := archive.Open(t.Context(), t.TempDir())
	testkit.Must(t, err)
	testkit.Must(t, a.Close())
	_, err = replay.Finder{Archive: a}.Nearest(t.Context(), wishFor(t, "/", "2005"))
	if _, isAbsent := errors.AsType[*replay.Absence](err); isAbsent || err == nil {
		t.Errorf("got %v, want the database's error", err)
	}
}

func TestClosuresHoldForEveryMatch(t *testing.T) {
	post := request{Method: "POST", Type: "application/x-www-form-urlencoded", Body: "a=1"}
	now := time.Now()
	pages := []page{
		{URL: site + "/api?id=1", Request: post},
		{URL: site + "/private/a.js?v=1"},
		{URL: site + "/staff"},
		{URL: site + "/news", At: "2001", Body: "old"},
	}
	for i := range 1100 {
		pages = append(pages, page{URL: site + "/news", At: timestamp.Format(now.Add(-time.Duration(i) * time.Second))})
	}
	f := closing(t, archivetest.New(t, pages...), "a.test/api?id=1\na.test/private/\na.test/staff/\na.test/news for 30d")
	for address, want := range map[string]string{"/private/a.js?v=2": "closed", "/staff;jsessionid=1": "none", "/news": "old"} {
		if got := answer(t, f, wishFor(t, address, timestamp.Format(now))); got != want {
			t.Errorf("%s: %q, want %q", address, got, want)
		}
	}
	for address, want := range map[string]string{"/api?id=1": "closed", "/api?_=5&id=1": "none"} {
		if got := answer(t, f, with(wishFor(t, address, "2005"), post)); got != want {
			t.Errorf("POST %s: %q, want %q", address, got, want)
		}
	}
}
