package harvester_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// dynamic is a page that is made from its request.
func dynamic(page func(*http.Request) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { html(page(r))(w, r) }
}

// word spells a number in letters, so that pages differ in more than digits.
func word(n int) string {
	return strings.Map(func(digit rune) rune { return 'a' + digit - '0' }, strconv.Itoa(n))
}

func TestTrapsEndAndAreNamed(t *testing.T) {
	var serial atomic.Int64
	fresh := func() string { return fmt.Sprintf("%032x", serial.Add(1)) }
	number := func(r *http.Request) int { n, _ := strconv.Atoi(r.FormValue("n")); return n }
	date := func(r *http.Request) time.Time { d, _ := time.Parse(time.DateOnly, r.FormValue("d")); return d }
	to := func(d time.Time, months, days int) string {
		return "?d=" + d.AddDate(0, months, days).Format(time.DateOnly)
	}
	today := time.Now().Format(time.DateOnly)
	for _, tt := range []struct {
		name, entry string
		handler     http.HandlerFunc
		most        int
		pattern     string
	}{
		{"a session id", "/t?id=1&PHPSESSID=0", dynamic(func(*http.Request) string { return linksTo("/t?id=1&PHPSESSID=" + fresh()) }), 1, "/…PHPSESSID=…"},
		{"a session id in the path", "/t", dynamic(func(*http.Request) string { return linksTo("/t;jsessionid=" + fresh()) }), 1, "/…jsessionid=…"},
		{"a repeated segment", "/t/", dynamic(func(r *http.Request) string { return r.URL.Path + linksTo("a/b/") }), 3, "/…/a/b/…/a/b/…"},
		{"the same page everywhere", "/t/", html(linksTo("a/", "b/", "c/", "d/")), 21, "/t…"},
		{"a growing query", "/t?", dynamic(func(r *http.Request) string { return linksTo(r.RequestURI + "&p=1") }), 3, "/t?…p=1&…p=1"},
		{"a growing URL", "/t", dynamic(func(r *http.Request) string { return linksTo(r.RequestURI + strings.Repeat("x", 500)) }), 5, "/txxx"},
		{"a calendar", "/t?d=" + today, dynamic(func(r *http.Request) string {
			d := date(r)
			return d.Format("Monday 2 January 2006") + linksTo(to(d, 0, 1), to(d, 0, -1), to(d, 1, 0), to(d, -1, 0), to(d, 12, 0), to(d, -12, 0))
		}), 500, "/t?d={n}-{n}-{n}"},
		{"a calendar that counts", "/t/calendar?n=0", dynamic(func(r *http.Request) string {
			return linksTo(fmt.Sprint("?n=", number(r)+1), fmt.Sprint("?n=", number(r)-1))
		}), 110, "/t/calendar?n={n}"},
		{"a calendar with ever new words", "/t?d=" + today, dynamic(func(r *http.Request) string { return word(int(serial.Add(1))) + linksTo(to(date(r), 1, 0)) }), 75, "/t?d={n}-{n}-{n}"},
		{"endless pages", "/t?n=0", dynamic(func(r *http.Request) string { return linksTo(fmt.Sprint("?n=", number(r)+1)) }), 1000, "/t?n={n}"},
		{"a redirect loop", "/t?n=0", func(w http.ResponseWriter, r *http.Request) { redirect(fmt.Sprint("?n=", (number(r)+1)%3))(w, r) }, 3, "/t?n={n}"},
		{"a loop that sets cookies", "/t", redirect("/t", "Set-Cookie", "a=b"), 2, "/t"},
		{"endless redirects", "/t?n=0", func(w http.ResponseWriter, r *http.Request) { redirect(fmt.Sprint("?n=", number(r)+1))(w, r) }, 21, "/t?n={n}"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newWeb(t, pages{"/": html(linksTo(tt.entry)), "/t*": tt.handler})
			w.crawl(harvester.Options{})
			traps := w.log(crawllog.ViewTraps)
			if got := len(w.asked()) - 1; got > tt.most || !slices.ContainsFunc(traps, func(e crawllog.Entry) bool { return strings.HasPrefix(short(e.Pattern), tt.pattern) }) {
				t.Errorf("%d requests, want at most %d; want the pattern %s among %.600s", got, tt.most, tt.pattern, fmt.Sprintf("%+v", traps))
			}
		})
	}
}

func TestWhatOnlyLooksLikeATrapIsCaptured(t *testing.T) {
	innocent := strings.Fields("/x/2011/11/11/11 /x/tiles/0/0/0/0.png /x/docs/docs/a /x?sid=1 /x?sid=2 /x?a=1&a=2&a=3&a=4 /x/a,b /x/a%2Fb /x/a/b /x/plan/2050-01")
	w := newWeb(t, pages{
		"/": html(linksTo(append(innocent, "/diary/2001/01/01", "/order/20990100", "/gate", "/old")...)), "/x*": echo,
		"/diary/*": dynamic(func(r *http.Request) string {
			d, _ := time.Parse("/diary/2006/01/02", r.URL.Path)
			return word(d.YearDay()) + linksTo(d.AddDate(0, 0, min(1, 300-d.YearDay())).Format("/diary/2006/01/02"))
		}),
		"/order/20990100": html(linksTo("/x/21000101")),
		"/gate": func(w http.ResponseWriter, r *http.Request) {
			if _, err := r.Cookie("seen"); err != nil {
				redirect("/gate", "Set-Cookie", "seen=1")(w, r)
			} else {
				html(linksTo("/x/inside"))(w, r)
			}
		},
		"/old": redirect("/old;jsessionid=1"), "/old;jsessionid=1": html(`<meta http-equiv=refresh content="60; url=/old">`),
	})
	w.crawl(harvester.Options{})
	for _, url := range append(innocent, "/diary/2001/10/27", "/x/21000101", "/x/inside", "/old;jsessionid=1") {
		w.wantFate(url, crawllog.FateNew)
	}
	if traps := w.log(crawllog.ViewTraps); traps != nil {
		t.Errorf("suspected: %+v", traps)
	}
}
