package discovery_test

import (
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/discovery"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/enginetest"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
)

type rejections []string

func (r *rejections) Replace(entry crawllog.Entry) { *r = append(*r, "rejected "+entry.URL) }

func describe(messages []route.Message) (texts []string) {
	for _, m := range messages {
		switch m := m.(type) {
		case *route.Link:
			text := m.Entry.Hops + " " + m.URL.Path
			if m.ObeysNoFollow {
				text += " nofollow"
			}
			if m.Entry.IsGuess {
				text += " guessed"
			}
			texts = append(texts, text)
		case route.SeedMoved:
			texts = append(texts, "seed moved")
		case route.Enqueue:
			texts = append(texts, "again "+m.URL.Path)
		}
	}
	return texts
}

func TestWhatAResponseLeadsTo(t *testing.T) {
	const page = "http://site.test/page"
	const html = "\r\nContent-Type: text/html\r\n\r\n<a href=a></a><img src=b>"
	linked := job.Entry{URL: page, Trail: scope.Trail{Hops: "L"}}
	returned := linked
	returned.Redirects = []frontier.Key{job.KeyOf(enginetest.URL(t, page))}
	tests := []struct {
		name     string
		entry    job.Entry
		response string
		want     string
	}{
		{"a page", linked, "200 OK" + html, "LL /a, LE /b"},
		{"nofollow", linked, "200 OK\r\nX-Robots-Tag: nofollow" + html, "LL /a nofollow, LE /b"},
		{"an error page", linked, "404 Not Found" + html, "LE /b"},
		{"a redirect", linked, "302 Found\r\nLocation: /c" + html, "LR /c"},
		{"a seed's redirect", job.Entry{URL: page, Trail: scope.Trail{Seed: true}}, "302 Found\r\nLocation: /c" + html, "seed moved, R /c"},
		{"a loop", linked, "302 Found\r\nLocation: /page" + html, "rejected " + page},
		{"a loop that sets a cookie", linked, "302 Found\r\nSet-Cookie: a=b\r\nLocation: /page" + html, "again /page"},
		{"the same a second time", returned, "302 Found\r\nSet-Cookie: a=b\r\nLocation: /page" + html, "rejected " + page},
	}
	f := enginetest.Frontier(t)
	for _, tt := range tests {
		j := enginetest.Job(tt.entry, 0)
		parsed := discovery.NewParser().ParseResponse(t.Context(), j, enginetest.Response(t, "HTTP/1.0 "+tt.response), nil)
		router := &enginetest.Router{}
		var rejected rejections
		follower := discovery.Follower{Router: router, Facts: f.Seen, Counters: f.Counters, Policy: admission.Robots{Policy: admission.Obey}, Log: &rejected}
		follower.Follow(j, parsed)
		if got := strings.Join(append(describe(router.Messages), rejected...), ", "); got != tt.want {
			t.Errorf("%s: %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestTheEntryPointsOfAHost(t *testing.T) {
	tests := []struct {
		name, robots  string
		isSeed, whole bool
		want          string
	}{
		{name: "a named sitemap", robots: "Sitemap: /named.xml", want: "PM /named.xml"},
		{name: "a seed", isSeed: true, want: "PM /sitemap.xml guessed"},
		{name: "a forbidden guess", robots: "User-agent: *\nDisallow: /sitemap", isSeed: true},
		{name: "a link"},
		{name: "a link in a broad crawl", whole: true, want: "X /, PM /sitemap.xml guessed"},
	}
	front := enginetest.URL(t, "http://site.test/")
	inScope := enginetest.HostScope(t, enginetest.Frontier(t), front.String())
	for _, tt := range tests {
		router := &enginetest.Router{}
		points := discovery.EntryPoints{Router: router, Scope: inScope, MaxHops: 5, TakesWholeHosts: tt.whole}
		j := enginetest.Job(job.Entry{URL: "http://site.test/page", Trail: scope.Trail{Seed: tt.isSeed}}, 0)
		points.Follow(j, &host.Host{URL: front, State: host.State{Robots: robots.Parse([]byte(tt.robots))}})
		if got := strings.Join(describe(router.Messages), ", "); got != tt.want {
			t.Errorf("%s: %s, want %s", tt.name, got, tt.want)
		}
	}
}
