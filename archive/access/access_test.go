package access_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive/access"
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
