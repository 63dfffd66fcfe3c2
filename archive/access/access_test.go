package access_test

import (
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestNoSpellingGetsRoundARule(t *testing.T) {
	rules, err := access.Read(strings.NewReader("\uFEFF# closed\r\nhttps://a.test/staff/ # by court order\r\n\r\n*.b.test UNTIL 2999-01-01\nc.test until 2001-01-01\nd.test for 30d\ne.test/café\n"), "list")
	testkit.Must(t, err)
	for address, want := range map[string]bool{
		"http://a.test/staff/ada": true, "https://WWW.A.test:443/Staff/x": true, "http://a.test/%73taff/x": true, "http://a.test/x/../staff/x": true,
		"http://a.test//staff/x": true, "http://me@a.test./staff/x": true, "http://a.test/staff": true, "http://a.test/staff/?a": true,
		"http://a.test/staffing": false, "http://a.test/": false, "http://sub.a.test/staff/": false,
		"http://b.test/": true, "http://x.y.b.test:8080/": true, "http://ab.test/": false, "http://b.test.org/": false,
		"http://c.test/": false, "http://d.test/new": true, "http://d.tested/": false, "http://e.test/caf%C3%A9/menu": true,
	} {
		if got, _ := rules.Closed(surt.Key(address), time.Now()); got != want {
			t.Errorf("%s: closed is %t, want %t", address, got, want)
		}
	}
	if closed, _ := rules.Closed(surt.Key("http://d.test/old"), time.Now().AddDate(0, 0, -31)); closed {
		t.Error("a capture is closed after its embargo")
	}
}

func TestABadLineFailsTheList(t *testing.T) {
	for line, want := range map[string]string{
		"a.test until 1/2/2030": "write it like 2030-01-31", "a.test for 6m": "365d or 48h", "a.test/my file": "%20", "a.test/*.pdf": "not a URL prefix",
		"*.a.test/x": "a line of its own", "a.test,2030-01-01": "not a URL prefix",
	} {
		if _, err := access.Read(strings.NewReader("ok.test\n"+line), "list"); err == nil || !strings.HasPrefix(err.Error(), "list:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", line, err, want)
		}
	}
}

func TestAPastedLineClosesItsPageOrIsRefused(t *testing.T) {
	const page = "https://www.a.test/staff/ada"
	site, err := url.Parse(page)
	testkit.Must(t, err)
	inFrame := "http://" + replayhost.Label(replayhost.View{Asked: "2026"}, site) + ".localhost:8081/staff/ada"
	for line, refusal := range map[string]string{
		"http://127.0.0.1:8081/web/20260101000000/" + page: "", "https://archive.example/web/2026id_/https:/www.a.test/staff/ada": "",
		"archive.example/capture/20260101000000/a.test/staff/ada": "", "https://archive.example/web/*/" + page: "", "/web/2026/" + page: "",
		"https://web.archive.org/web/2026/a.test/staff/ada": "", "https://pywb.example/news/20260101mp_/" + page: "", inFrame: "",
		page + "\u200b": "", "\u2060" + page + "\u00a0": "", page + "\u200b until 31 Jan 2999": "", "<" + page + ">": "", "“" + page + "”": "",
		page + ".": "", page + "#contact": "", "a.test:443/staff/ada": "", `a.test\staff\ada`: "", page + "/index.html": "",

		page + ";2026-01-01": "another column", page + ",2026-01-01": "another column", page + ";court order": "another column", page + "|1/2/2026": "another column",
		"a.test/staff\u200b/ada": "U+200B", "a.test/sta…": "U+2026", "/staff/ada": "not a URL prefix", "staff/ada": "does not begin with a host", ".a.test": "not a URL prefix",
		"htps://a.test/staff/ada": "correct the scheme", "https//a.test/staff/ada": "correct the scheme", "https:/a.test/staff/ada": "correct the scheme",
		"urn:view:" + page: "correct the scheme", page + "?a=1&amp;b=2": "&amp;",
	} {
		rules, err := access.Read(strings.NewReader(line), "list")
		switch {
		case refusal != "":
			if err == nil || !strings.Contains(err.Error(), refusal) {
				t.Errorf("%q: %v, want %q", line, err, refusal)
			}
		case err != nil || !rules.ClosesURL(page, time.Now()) || rules.ClosesURL("https://a.test/staff/bob", time.Now()):
			t.Errorf("%q: %v, and %+v; want it to close %s", line, err, rules.Closures(), page)
		}
	}
}

func TestAURLThatOnlyLooksLikeSomethingElseIsClosedAsItIs(t *testing.T) {
	for _, address := range []string{
		"http://a.test/web/2020/report.pdf", "http://a.test/0,1518,123,00.html", "http://a.test/page;jsessionid=1", "http://a.test/go?to=/2020/http://b.test/",
		"https://web.archive.org/web/2020/http://b.test/", "http://intranet/staff", "http://a.test/Inc.", "localhost:8080/a", "http://[::1]:8080/a",
	} {
		rules, err := access.Read(strings.NewReader(address), "list")
		if err != nil || !rules.ClosesURL(address, time.Now()) {
			t.Errorf("%s is not closed: %v", address, err)
		}
	}
	rules, err := access.Read(strings.NewReader("a.test/cafe\u0301"), "list")
	if err != nil || !rules.ClosesURL("http://a.test/caf%C3%A9", time.Now()) {
		t.Errorf("an accent that is not composed closes nothing: %v", err)
	}
}

func TestAHeaderLosesTheFieldsThatNameAClosedURL(t *testing.T) {
	rules, err := access.Read(strings.NewReader("a.test/staff/"), "list")
	testkit.Must(t, err)
	header := http.Header{
		"Location": {"../staff/ada"}, "Refresh": {"0; URL='/staff/ada'"}, "X-Source": {"from=http://a.test/staff/ada"},
		"Link": {"</staff/ada>; rel=canonical", "</news>; rel=up"}, "Content-Type": {"text/html"},
	}
	want := http.Header{"Link": {"</news>; rel=up"}, "Content-Type": {"text/html"}}
	if got := rules.OpenHeader(header, "http://a.test/old/page", time.Now()); !reflect.DeepEqual(got, want) {
		t.Errorf("%v, want %v", got, want)
	}
}
