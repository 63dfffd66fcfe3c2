package crawl

import (
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Seed calls add, unless an earlier run has queued the seeds with that fingerprint.
// Call it before Run.
func (c *Crawl) Seed(fingerprint string, add func() error) error {
	key := frontier.KeyOf("seeds", fingerprint)
	if c.frontier.Mark(key) != 0 {
		return nil
	}
	err := add()
	if err == nil {
		c.frontier.SetMark(key, markTaken)
	}
	return err
}

func (c *Crawl) rankSeed(u *url.URL, rank frontier.Rank) {
	if name := rankCounter(u); rank != frontier.Usual && c.frontier.Count(name, 0) == 0 {
		c.frontier.Count(name, int64(rank))
		c.frontier.Count(countRanks, 1)
	}
}

func rankCounter(u *url.URL) string { return "rank of " + weburl.Domain(u.Hostname()) }

func (c *Crawl) rankOf(u *url.URL) frontier.Rank {
	if c.frontier.Count(countRanks, 0) == 0 {
		return frontier.Usual
	}
	return frontier.Rank(c.frontier.Count(rankCounter(u), 0))
}

// addSeed takes Twin and Urgent from e. It needs mu held.
func (c *Crawl) addSeed(seed seeds.Seed, e entry) {
	c.Scope.AddSeed(seed.URL)
	e.Trail, e.Bare = scope.Trail{Seed: true}, seed.Bare
	e.Endpoint = c.MayPull && (!c.MayCrawl || c.Selection.IsPartial() || pull.LooksLikeEndpoint(seed.URL))
	if !c.offer(offer{entry: e, url: seed.URL}) && e.Twin && c.Scope.Excludes(seed.URL).Cause == "" {
		c.addTwin(seed.URL, false)
	}
}

// hasTwin reports whether a seed is a name as a registry lists it, which may
// answer with www, without it, or both.
func (c *Crawl) hasTwin(seed seeds.Seed) bool {
	name := seed.URL.Hostname()
	return c.Broad && seed.Bare && isFront(seed.URL) && !weburl.IsAddress(name) && strings.TrimPrefix(name, "www.") == weburl.Domain(name)
}

// addTwin comes after the first name has been tried, so that it knows the scheme
// and is the one to be found an alias.
func (c *Crawl) addTwin(first *url.URL, answered bool) {
	twin := seeds.Seed{URL: &url.URL{Scheme: "https", Host: "www." + first.Host, Path: "/"}}
	if bare, found := strings.CutPrefix(first.Host, "www."); found {
		twin.URL.Host = bare
	}
	if answered {
		twin.URL.Scheme = first.Scheme
	}
	twin.Bare = twin.URL.Scheme == "https"
	c.addSeed(twin, entry{Urgent: true})
}

// addOrdered queues the seed of an order, if it is this crawl's and new to it.
func (c *Crawl) addOrdered(o archive.Order) {
	through := c.frontier.Count(countSeedsThrough, 0)
	if l, isSeed := AddedSeed(o); isSeed && !c.ended && c.AddedAfter != nil && o.ID > max(*c.AddedAfter, through) {
		c.frontier.Count(countSeedsThrough, o.ID-through)
		c.open(l)
	}
}

func (c *Crawl) rejectSeed(line, reason string) {
	if c.observer.Notice(reason); c.isNews("seeds", reason) {
		c.archive.Log(archive.LogEntry{URL: line, Fate: archive.FateFailed, Rule: archive.RuleSeed, Reason: reason})
		c.observer.Settled(archive.FateFailed, 0)
	}
}

// fallBack replaces a bare seed that could not be reached over HTTPS.
func (c *Crawl) fallBack(t *task, cause error) {
	t.line.Fate, t.line.Reason = archive.FateRetried, cause.Error()+"; trying HTTP"
	c.archive.Log(t.line)
	plain := *t.url
	plain.Scheme = "http"
	c.addSeed(seeds.Seed{URL: &plain}, entry{Twin: t.Twin, Urgent: true})
	c.frontier.SetMark(t.key, 0) // a link may yet lead there
	c.remove(t)
}
