package crawl

import (
	"cmp"
	"context"
	"fmt"
	"net/url"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// One page of a Sheaf endpoint's list may hold this much by value.
const usualPageSize, usualPageRecords = 256 << 20, 1000

// A Limit is what one domain may give. A field of 0 is no limit.
type Limit struct{ URLs, Bytes int64 }

func (l Limit) String() string {
	switch {
	case l.URLs > 0 && l.Bytes > 0:
		return fmt.Sprintf("%d URLs or %s", l.URLs, bytesize.Format(l.Bytes))
	case l.URLs > 0:
		return fmt.Sprintf("%d URLs", l.URLs)
	case l.Bytes > 0:
		return bytesize.Format(l.Bytes)
	}
	return "unlimited"
}

// Limits may be zero.
type Limits struct {
	URLsPerHost, BytesPerDomain int64
	// Steps are gone through in turn, each with the domains that reached the one before.
	Steps []Limit
	// BySuffix replaces the last step's limit, and also caps the earlier ones.
	BySuffix map[string]Limit
}

func (l Limits) hasSteps() bool { return len(l.Steps)+len(l.BySuffix) > 0 }

// Announce describes a step. The first is 1.
func (l Limits) Announce(step int) string {
	return fmt.Sprintf("step %d of %d: %s for each domain", step, len(l.Steps), l.Steps[step-1])
}

// of returns the limit at which a domain ends, and the one at which it waits for the next step.
func (l Limits) of(domain string, step int) (final, interim Limit) {
	if len(l.Steps) > 0 {
		final = l.Steps[len(l.Steps)-1]
	}
	if step < len(l.Steps) {
		interim = l.Steps[step-1]
	}
	for suffix := range weburl.Suffixes(domain) {
		if own, found := l.BySuffix[suffix]; found {
			return own, interim
		}
	}
	return final, interim
}

// areTight reports whether a list by value would bring much that is dropped, or
// brought again in a later step.
func (l Limits) areTight(site *url.URL) bool {
	final, _ := l.of(weburl.Domain(site.Hostname()), 1)
	return len(l.Steps) > 1 || min(cmp.Or(l.BytesPerDomain, usualPageSize), cmp.Or(final.Bytes, usualPageSize)) < usualPageSize ||
		cmp.Or(final.URLs, usualPageRecords) < usualPageRecords
}

// The methods below need mu held.

func hostCounter(u *url.URL) string    { return "URLs of " + u.Host }
func urlCounter(domain string) string  { return "URLs in " + domain }
func byteCounter(domain string) string { return "bytes of " + domain }

// spend counts even without a limit, since a later run may set one.
func (c *Crawl) spend(u *url.URL, urls, bytes int64) {
	if urls != 0 {
		c.frontier.Count(hostCounter(u), urls)
	}
	c.spendOn(weburl.Domain(u.Hostname()), urls, bytes)
}

func (c *Crawl) spendOn(domain string, urls, bytes int64) {
	c.frontier.Count(urlCounter(domain), urls)
	c.frontier.Count(byteCounter(domain), bytes)
}

// isBorrowed reports whether a task is for a page on another site. A step's limit
// is then that site's, or one content network would stop the embeds of a nation.
func (t *task) isBorrowed() bool { return t.Part && t.Outside > 0 }

func (c *Crawl) chargeBorrower(t *task, bytes int64) {
	if via, err := url.Parse(t.Via); err == nil && t.isBorrowed() && c.Limits.hasSteps() {
		l := letterAbout(letterBorrowed, via)
		l.Bytes = bytes
		c.deliver(via, l)
	}
}

func (c *Crawl) hasReached(domain string, l Limit) bool {
	return l.URLs > 0 && c.frontier.Count(urlCounter(domain), 0) >= l.URLs || l.Bytes > 0 && c.frontier.Count(byteCounter(domain), 0) >= l.Bytes
}

// overQuota applies the limits that hold for every URL.
func (c *Crawl) overQuota(u *url.URL) (reason string) {
	switch l := c.Limits; {
	case l.URLsPerHost > 0 && c.frontier.Count(hostCounter(u), 0) >= l.URLsPerHost:
		return fmt.Sprintf("its host has had the %d URLs of --max-urls-per-host", l.URLsPerHost)
	case l.BytesPerDomain > 0 && c.hasReached(weburl.Domain(u.Hostname()), Limit{Bytes: l.BytesPerDomain}):
		return fmt.Sprintf("its domain has had the %s of --max-bytes-per-domain", bytesize.Format(l.BytesPerDomain))
	}
	return ""
}

// stopAt returns the stop at which a URL's domain stands, if it has reached a step's limit.
func (c *Crawl) stopAt(u *url.URL) *archive.Stop {
	if !c.Limits.hasSteps() {
		return nil
	}
	domain := weburl.Domain(u.Hostname())
	limit, interim := c.Limits.of(domain, c.step)
	isFinal := c.hasReached(domain, limit)
	if !isFinal {
		if limit = interim; !c.hasReached(domain, limit) {
			return nil
		}
	}
	return &archive.Stop{
		Domain: domain, Step: c.step, Limit: limit.String(), Final: isFinal,
		URLs: c.frontier.Count(urlCounter(domain), 0), Bytes: c.frontier.Count(byteCounter(domain), 0),
	}
}

// noteStop returns the reason for the log.
func (c *Crawl) noteStop(s *archive.Stop) string {
	if c.isNews(s.Domain, fmt.Sprint("stop ", s.Step, s.Limit)) {
		c.archive.NoteStop(*s)
		c.observer.stopped()
	}
	return "its domain has reached its limit of " + s.Limit
}

// beginNextStep takes mu. It reports whether there is more to do: a domain that
// has waited for the next step, or a seed that was added just now.
func (c *Crawl) beginNextStep(ctx context.Context) (bool, error) {
	c.mu.Lock()
	if _, _, isAdded := c.frontier.Next(); !isAdded && c.Batch == nil && c.frontier.Readmit() {
		c.frontier.Count(countSteps, 1)
		c.enterStep()
	}
	_, _, goesOn := c.frontier.Next()
	goesOn = goesOn && !c.isOver()
	c.ended = !goesOn
	c.mu.Unlock()
	return goesOn, c.commit(ctx)
}

// enterStep allows for a campaign whose steps were cut down between runs.
func (c *Crawl) enterStep() {
	steps := c.Limits.Steps
	c.step = max(1, min(1+int(c.frontier.Count(countSteps, 0)), len(steps)))
	c.archive.BeginStep(c.step)
	if c.observer.enterStep(c.step, steps); len(steps) > 1 && c.Batch == nil {
		c.observer.Notice(c.Limits.Announce(c.step))
	}
}
