package crawl

import (
	"fmt"
	"net/url"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/bytesize"
	"github.com/sheaf-archive/sheaf/internal/weburl"
)

// The methods in this file need mu held.

func (c *Crawl) newTask(item frontier.Item) *task {
	t := &task{entry: decode(item.Entry), item: item}
	if t.line = t.logEntry(); c.resumed && !t.Again {
		c.archive.Retract(t.URL) // an earlier run may have logged it as outstanding
	}
	if u, err := url.Parse(t.URL); err == nil && u.Host != "" {
		t.url = u
		t.key, _ = keyOf(u)
		t.mark = c.frontier.Mark(t.key)
	}
	return t
}

// screen gives a task its fate, if it is not to be requested after all.
func (v *visit) screen(t *task) {
	if t.url == nil {
		t.line.Fate, t.line.Reason = archive.FateFailed, "its entry in the queue is damaged"
		return
	}
	held := t.mark&markHeld != 0
	if d := v.Scope.Excludes(t.url); d.Cause != "" {
		t.line = refusal(t.line, d)
		return
	}
	if reason := v.overQuota(t.url); reason != "" && t.Attempts == 0 && !held && !t.Endpoint {
		t.line = refusal(t.line, scope.Decision{Rule: t.Rule, Cause: archive.CauseQuota, Reason: reason})
		return
	}
	if v.site.Abandoned != "" && !held {
		t.line.Fate, t.line.Cause, t.line.Reason = archive.FateFailed, v.site.Cause, v.site.Abandoned
		if v.site.Cause == archive.CauseGuard {
			t.line.Fate = archive.FateLeftOut
		}
		return
	}
	if t.Endpoint || v.site.needsRobots() {
		return
	}
	if t.line = v.Robots.judge(t.line, v.site, t.url, t.mark&markPart != 0); t.line.Fate != "" {
		v.frontier.SetMark(t.key, t.mark|markDisallowed)
	} else if t.line.Robots == archive.RobotsAllowed && t.mark&markEndorsed == 0 {
		t.line.Robots = reasonNoFollow
	}
}

func hostCounter(u *url.URL) string   { return "URLs of " + u.Host }
func domainCounter(u *url.URL) string { return "bytes of " + weburl.Domain(u.Hostname()) }

// spend counts even without a limit, since a later run may set one.
func (c *Crawl) spend(u *url.URL, urls, bytes int64) {
	if urls != 0 {
		c.frontier.Count(hostCounter(u), urls)
	}
	if bytes != 0 {
		c.frontier.Count(domainCounter(u), bytes)
	}
}

func (c *Crawl) overQuota(u *url.URL) (reason string) {
	switch {
	case c.MaxURLsPerHost > 0 && c.frontier.Count(hostCounter(u), 0) >= c.MaxURLsPerHost:
		return fmt.Sprintf("its host has had the %d URLs of --max-urls-per-host", c.MaxURLsPerHost)
	case c.MaxBytesPerDomain > 0 && c.frontier.Count(domainCounter(u), 0) >= c.MaxBytesPerDomain:
		return fmt.Sprintf("its domain has had the %s of --max-bytes-per-domain", bytesize.Format(c.MaxBytesPerDomain))
	}
	return ""
}
