package harvester_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

func TestTheFiveRobotsPolicies(t *testing.T) {
	const general = "\uFEFFUser-agent: *\nDisallow: /no\nUser-agent: friend\nDisallow: /no/one\n"
	const named = general + "User-agent: Sheaf\nDisallow: /no/one\n"
	const all = "/no/one /no/friends /no/i.png"
	for _, tt := range []struct{ policy, file, want string }{
		{"obey", general, ""},
		{"obey", named, "/no/friends /no/i.png"},
		{"obey-except-embeds", general, "/no/i.png"},
		{"most-generous", general, "/no/friends /no/i.png"},
		{"named-only", general, all},
		{"named-only", named, "/no/friends /no/i.png"},
		{"ignore", named, all},
	} {
		t.Run(tt.policy, func(t *testing.T) {
			// The image is first met as a link, and dealt with before the page that embeds it.
			w := newWeb(t, pages{"/robots.txt": serve(http.StatusOK, tt.file), "/": html(linksTo(append(strings.Fields(all), "/page")...)), "/page": html("<img src=/no/i.png>"), "/*": echo})
			w.crawl(harvester.Options{Robots: tt.policy})
			w.wantAsked("/ /page " + tt.want)
			for url := range strings.FieldsSeq(all) {
				fate, strictly := crawllog.FateLeftOut, "Robots:Disallow: /no"
				if strings.Contains(tt.want, url) {
					fate = crawllog.FateNew
				}
				if tt.file == named && url != "/no/one" {
					strictly = "Robots:allowed"
				}
				w.wantFate(url, fate, strictly)
			}
		})
	}
}

func TestRobotsTagsAndHeaders(t *testing.T) {
	site := pages{
		"/":       html(linksTo("/meta", "/header", "/secret", "/open")),
		"/meta":   html(`<meta name=robots content="noindex, nofollow"><img src=/i.png>` + linksTo("/m", "/also")),
		"/header": html(linksTo("/h"), "X-Robots-Tag", "sheaf: nofollow"),
		"/secret": html(`<meta name=robots content=noarchive>`),
		"/open":   html(linksTo("/also"), "X-Robots-Tag", "otherbot: nofollow"),
		"/*":      echo,
	}
	for policy, want := range map[string]string{"obey": "", "obey-except-embeds": "", "most-generous": "/h", "named-only": "/m", "ignore": "/m /h"} {
		w := newWeb(t, site)
		w.crawl(harvester.Options{Robots: policy})
		w.wantAsked("/ /meta /header /secret /open /i.png /also " + want)
		w.wantFate("/meta", crawllog.FateNew, "it says noindex")
		w.wantFate("/also", crawllog.FateNew, "Robots:allowed")
		fate := map[bool]crawllog.Fate{true: crawllog.FateNew, false: crawllog.FateLeftOut}[strings.Contains(want, "/m")]
		w.wantFate("/m", fate, "Robots:nofollow")
		w.wantFate("/secret", fate, "Robots:noarchive")
	}
}

func TestARobotsFileThatCannotBeRead(t *testing.T) {
	for reason, fault := range map[string]http.HandlerFunc{
		"HTTP 503": serve(http.StatusServiceUnavailable, ""), "HTTP 429": serve(http.StatusTooManyRequests, ""),
		"no complete response": raw(""), "was cut off": raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nUser-agent: *\n"),
	} {
		w := newWeb(t, pages{"/robots.txt": fault, "/": echo})
		if err := w.try(t.Context(), harvester.Options{}); err == nil || !strings.Contains(err.Error(), reason) || len(w.requests) != 4 {
			t.Errorf("%s: got %v after %d requests, want 4 attempts", reason, err, len(w.requests))
		}
		w.wantAsked("")
		if report := w.log(crawllog.ViewDisallowed); len(report) != 1 || !strings.Contains(report[0].Reason, "not crawled") {
			t.Errorf("%s: the robots report has %+v", reason, report)
		}
		w.crawl(harvester.Options{Robots: "ignore"})
		w.wantFate("/", crawllog.FateNew, "Robots:robots.txt could not be read")
	}
}

func TestARobotsFileThatRecoversMovesOrIsForbidden(t *testing.T) {
	rules, attempts := serve(http.StatusOK, gzipped("User-agent: *\nDisallow: /no"), "Content-Encoding", "gzip"), 0
	for want, handlers := range map[string][]http.HandlerFunc{
		"/": {redirect("http://other.test/rules"), func(w http.ResponseWriter, r *http.Request) {
			if attempts++; attempts < 4 {
				w.WriteHeader(http.StatusInternalServerError)
			} else {
				rules(w, r)
			}
		}},
		"/ /no": {serve(http.StatusForbidden, "User-agent: *\nDisallow: /"), redirect("/robots.txt")},
	} {
		for _, handler := range handlers {
			w := newWeb(t, pages{"/robots.txt": handler, "http://other.test/rules": rules, "/": html(linksTo("/no", "/robots.txt")), "/no": echo})
			w.crawl(harvester.Options{})
			if got := strings.TrimPrefix(strings.Join(w.asked(), " "), "http://other.test/rules "); got != want {
				t.Errorf("asked for %q, want %q", got, want)
			}
		}
	}
}
