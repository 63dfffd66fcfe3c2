package harvester_test

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

var facetNames = []string{"colour", "size", "brand", "price", "stock"}

// eachUnusedFacet returns a page with a link for each of three values of each facet that its URL lacks.
func eachUnusedFacet(link func(r *http.Request, name, value string) string) http.HandlerFunc {
	return dynamic(func(r *http.Request) string {
		var links []string
		for _, name := range facetNames {
			for _, value := range []string{"x", "y", "z"} {
				if !strings.Contains(r.RequestURI, name) {
					links = append(links, link(r, name, value))
				}
			}
		}
		return r.RequestURI + linksTo(links...)
	})
}

func returning(encode func(string) string) http.HandlerFunc {
	return dynamic(func(r *http.Request) string {
		return linksTo("/t/login?next="+encode(r.RequestURI), "/t/register?next="+encode(r.RequestURI))
	})
}

func TestSitesThatMultiplyTheirURLsEndAndAreNamed(t *testing.T) {
	for _, tt := range []struct {
		name    string
		handler http.HandlerFunc
		// The requests must include reached, and be no more than most.
		reached string
		most    int
		reason  string
	}{
		{"escaped return URLs", returning(url.QueryEscape), "/t/login?next=%2Ft%2F", 3, "nests a URL"},
		{"plain return URLs", returning(strings.Clone), "/t/register?next=/t/", 3, "nests a URL"},
		{"return URLs in base64", returning(func(s string) string { return base64.URLEncoding.EncodeToString([]byte(s)) }), "/t/", 3, "nests a URL"},
		{"a soft 404", dynamic(func(r *http.Request) string {
			return "No page at " + r.URL.Path + linksTo("news/", "about/", "help/faq.html", "shop/", "team/") + "<img src=img/a.png><img src=css/b.png>"
		}), "/t/help/faq.html", 70, "soft 404"},
		{"facets in the order of choice", eachUnusedFacet(func(r *http.Request, name, value string) string {
			return "?" + strings.TrimPrefix(r.URL.RawQuery+"&"+name+"="+value, "&")
		}), "/t/?colour=x&size=z", 125, "facets"},
		{"facets in a fixed order", eachUnusedFacet(func(r *http.Request, name, value string) string {
			query := r.URL.Query()
			query.Set(name, value)
			return "?" + query.Encode()
		}), "/t/?price=z&stock=z", 125, "facets"},
		{"facets in one parameter", eachUnusedFacet(func(r *http.Request, name, value string) string {
			return "?" + strings.TrimPrefix(r.URL.RawQuery+"&f="+name+":"+value, "&")
		}), "/t/?f=colour:x&f=size:z", 125, "facets"},
		{"facets in the path", eachUnusedFacet(func(r *http.Request, name, value string) string {
			return r.URL.Path + name + "-" + value + "/"
		}), "/t/size-z/colour-x/", 200, "facets"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newWeb(t, pages{"/t/*": tt.handler})
			w.crawl(harvester.Options{URLs: []string{base + "/t/"}})
			if asked := w.asked(); len(asked) > tt.most || !slices.Contains(asked, tt.reached) {
				t.Errorf("%d requests, want at most %d with %s", len(asked), tt.most, tt.reached)
			}
			isNamed := func(e crawllog.Entry) bool {
				return e.Cause == crawllog.CauseTrap && strings.Contains(e.Reason, tt.reason) && e.Pattern != ""
			}
			if !slices.ContainsFunc(w.log(crawllog.ViewFates), isNamed) {
				t.Errorf("the log names no trap with %q", tt.reason)
			}
		})
	}
}

func TestRealTreesAndQueriesAreNotTakenForExplosions(t *testing.T) {
	// Each page has the links that follow it.
	site := [][]string{
		{"/", "/repo/", "/hash/", "/list?topic=a", "/login?next=" + url.QueryEscape("/search?q=a&page=2"), "/flights/oslo/", "/flights/rome/"},
		{"/repo/", "junit/"}, {"/repo/junit/", "junit/"}, {"/repo/junit/junit/", "latest/"},
		{"/hash/", "0a/", "1b/"}, {"/hash/0a/", "0a/", "1b/"}, {"/hash/1b/", "0a/", "1b/"}, {"/hash/1b/0a/", "1b/"},
		{"/list?topic=a", "?topic=a&year=1"}, {"/list?topic=a&year=1", "?topic=a&year=1&month=2"},
		{"/list?topic=a&year=1&month=2", "?topic=a&year=1&month=2&page=3"},
		{"/flights/oslo/", "rome/"}, {"/flights/rome/", "oslo/"}, {"/flights/rome/oslo/", "times/"},
	}
	p := pages{"/*": echo}
	for _, page := range site {
		p[page[0]] = html(page[0] + linksTo(page[1:]...))
	}
	w := newWeb(t, p)
	if w.crawl(harvester.Options{}); w.summary.LeftOut != 0 {
		t.Errorf("left out: %+v", slices.DeleteFunc(w.log(crawllog.ViewFates), func(e crawllog.Entry) bool { return e.Fate != crawllog.FateLeftOut }))
	}
}
