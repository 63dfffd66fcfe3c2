package crawl

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// restOfList ends the URL under which a list is logged that a limit has cut short.
const restOfList = "?verb=ListRecords"

// isEndpointReply knows OAI-PMH by its complaint about a request with no verb,
// and ResourceSync by its namespace.
func isEndpointReply(r *fetch.Recording) bool {
	if !format.IsXML(format.Canonical(format.Essence(r.Payload.ContentType))) {
		return false
	}
	body, err := contentcoding.Decode(r.Body(), r.Header.Values("Content-Encoding"))
	if err != nil {
		return false
	}
	head, _ := io.ReadAll(io.LimitReader(body, 4096)) // any beginning will do
	has := func(text string) bool { return bytes.Contains(head, []byte(text)) }
	return has("OAI-PMH") && has("badVerb") || has("openarchives.org/rs/terms") && has("capability=")
}

// endsCrawl reports whether an error of a pull is more than that site's.
func endsCrawl(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, archive.ErrStorage))
}

// pullSeed does a seed of which only the endpoint is wanted.
func (v *visit) pullSeed(ctx context.Context, t *task) error {
	endpoint, err := v.findEndpoint(ctx, t)
	if err == nil {
		v.mu.Lock()
		v.Scope.AddEndpoint(t.url, endpoint.Site(), strings.HasPrefix(t.URL, endpoint.URL()))
		v.mu.Unlock()
		err = v.pullOnce(ctx, t, endpoint, false)
	}
	if endsCrawl(ctx, err) {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case err == nil:
		t.line.Fate, t.line.Status, t.line.Reason = archive.FateConsulted, http.StatusOK, "pulled from "+endpoint.URL()
		v.archive.Log(t.line)
		v.done(t)
		return nil
	case endpoint != nil:
		v.failPull(err)
	case t.Bare && errors.Is(err, fetch.ErrUnreachable):
		v.fallBack(t, err)
		return nil
	case errors.Is(err, pull.ErrNoEndpoint) && v.MayCrawl && t.Endpoint:
		if v.Selection.IsPartial() {
			v.observer.Notice(t.URL + " has no endpoint, so it is crawled whole: --from, --until and --set do not apply")
		}
		t.Endpoint = false
		v.remove(t)
		v.push(t.url, t.entry)
		return nil
	}
	t.line.Fate, t.line.Reason = archive.FateFailed, err.Error()
	v.settle(t)
	return nil
}

// findEndpoint tries the one that the seed has announced before, which spares a CMS its home page.
func (v *visit) findEndpoint(ctx context.Context, t *task) (*pull.Endpoint, error) {
	if v.MayCrawl && !v.Selection.IsPartial() {
		return pull.Direct(ctx, v.fetcher, t.url)
	}
	known, err := v.archive.Announcement(ctx, t.URL)
	if err != nil {
		return nil, err
	}
	if known.Endpoint != "" {
		if endpoint := pull.Recall(ctx, v.fetcher, known); endpoint != nil {
			return endpoint, nil
		}
	}
	endpoint, err := pull.Discover(ctx, v.fetcher, t.url)
	if err == nil && endpoint.WasAnnounced() {
		v.archive.SaveAnnouncement(t.URL, archive.Announcement{Endpoint: endpoint.URL(), Page: endpoint.Site().String()})
	}
	return endpoint, err
}

// cooperate pulls from the endpoint of a seed's site, if it has one.
func (v *visit) cooperate(ctx context.Context, t *task, header http.Header) (err error) {
	if t.Depth >= v.Scope.MaxHops || t.Outside > 0 {
		return nil
	}
	var endpoint *pull.Endpoint
	announced := pull.Announced(t.url, header)
	if announced != nil && !v.wasPulled(announced.String()) {
		endpoint, err = pull.Linked(ctx, v.fetcher, t.url, announced)
	} else if announced == nil {
		endpoint = v.guess(ctx, t.url)
	}
	twinAnswers := v.Broad && v.isTwin(announced) && err == nil && (endpoint == nil || v.isTwin(endpoint.AnsweredBy()))
	if twinAnswers && v.yieldTo(t, announced) {
		return nil
	} else if endpoint != nil {
		err = v.pullOnce(ctx, t, endpoint, true)
	}
	return v.crawlAfter(ctx, t, err)
}

// pullAgain goes on with a list in a later step or turn.
func (v *visit) pullAgain(ctx context.Context, t *task) error {
	endpoint, err := pull.Again(ctx, v.fetcher, cmp.Or(t.PullSite, t.URL), t.Pull)
	if err == nil {
		v.mu.Lock()
		v.frontier.SetMark(pulledKey(t.Pull), 0)
		v.mu.Unlock()
		err = v.pullOnce(ctx, t, endpoint, !t.Endpoint)
	}
	if !t.Endpoint {
		err = v.crawlAfter(ctx, t, err)
	}
	if endsCrawl(ctx, err) {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.remove(t); err != nil {
		v.failPull(err)
		v.archive.Log(archive.LogEntry{URL: t.Pull + restOfList, Fate: archive.FateFailed, Reason: err.Error()})
		v.observer.Settled(archive.FateFailed, 0)
	}
	return nil
}

// failPull needs mu held.
func (v *visit) failPull(err error) {
	v.failures.pull = append(v.failures.pull, fmt.Errorf("%w; what arrived is kept, and the same command goes on", err))
}

// crawlAfter logs the failure of a pull, and returns it only if it ends the crawl.
func (v *visit) crawlAfter(ctx context.Context, t *task, err error) error {
	if err == nil || endsCrawl(ctx, err) {
		return errors.Join(err, ctx.Err())
	}
	v.observer.Notice(fmt.Sprintf("the endpoint of %s has failed, so the site is crawled: %v", t.URL, err))
	v.archive.Log(archive.LogEntry{URL: t.URL, Fate: archive.FateRetried, Reason: "its endpoint has failed, so the site is crawled: " + err.Error()})
	return nil
}

func pulledKey(endpoint string) frontier.Key { return frontier.KeyOf("endpoints", endpoint) }

func (c *Crawl) wasPulled(endpoint string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.frontier.Mark(pulledKey(endpoint)) != 0
}

// guess tries the usual places, once for a site. Unlike an announced endpoint,
// which is an invitation, they are held to the rules for any request.
func (v *visit) guess(ctx context.Context, site *url.URL) *pull.Endpoint {
	usual := pull.UsualPlace(site)
	if v.wasPulled(usual.String()) {
		return nil
	}
	try := func(u *url.URL) *pull.Endpoint {
		if v.wasPulled(u.String()) || v.Scope.Excludes(u).Cause != "" || v.policyFor(u).judge(archive.LogEntry{}, v.site, u, false).Fate != "" {
			return nil
		}
		return pull.Guess(ctx, v.fetcher, u)
	}
	if endpoint := try(usual); endpoint != nil {
		return endpoint
	}
	endpoint := try(pull.WellKnownPlace(site))
	// One that is found is marked when it has been pulled, so that a kill cannot lose it.
	if endpoint == nil && ctx.Err() == nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.frontier.SetMark(pulledKey(usual.String()), markTaken)
	}
	return endpoint
}

// pullOnce does nothing for an endpoint that another seed has led to. With
// thenCrawl it queues the endpoint's resources, for the sake of their links.
func (v *visit) pullOnce(ctx context.Context, t *task, endpoint *pull.Endpoint, thenCrawl bool) error {
	v.mu.Lock()
	taken := v.pulling[endpoint.URL()] || v.frontier.Mark(pulledKey(endpoint.URL())) != 0
	// By value, much would come only to be dropped.
	selection := v.Selection
	selection.ByReference = selection.ByReference || !v.Scope.Contains(endpoint.Folder()) || v.Limits.areTight(endpoint.Site())
	if !taken {
		v.pulling[endpoint.URL()] = true
		v.leaveServer() // a pull may take hours, and the fetcher keeps the pace
	}
	v.mu.Unlock()
	if taken {
		return nil
	}
	g := &gate{visit: v, continues: t.Pull != "", via: endpoint.URL(), home: endpoint.Site(), trail: t.Follow(links.Link{URL: t.url, Kind: scope.Listed}), sites: map[string]site{}}
	progress := &pullProgress{Observer: v.observer, quiet: v.Broad}
	p := &pull.Pull{Endpoint: endpoint, Selection: selection, Fetcher: v.fetcher, Archive: v.archive, Observer: progress, Gate: g}
	if thenCrawl {
		p.Fetched = t.URL
	}
	err := p.Run(ctx)
	complete := err == nil
	if errors.Is(err, pull.ErrSpent) && g.waits {
		err = nil
	} else if errors.Is(err, pull.ErrSpent) {
		progress.Notice(endpoint.URL() + ": " + err.Error())
		g.LeaveOut(archive.LogEntry{URL: endpoint.URL() + restOfList, Fate: archive.FateLeftOut, Cause: archive.CauseQuota, Reason: err.Error()})
		err = nil
	}
	if progress.Advanced(progress.done, progress.done); thenCrawl && !endsCrawl(ctx, err) {
		progress.Advanced(0, 0) // they are counted again as they are queued
		if !complete {
			err = errors.Join(err, v.archive.AwaitCommit(ctx))
		}
		err = errors.Join(err, p.Holdings(ctx, complete, func(u *url.URL) error {
			v.mu.Lock()
			defer v.mu.Unlock()
			v.offer(offer{entry: entry{Via: g.via, Trail: g.trail}, url: u})
			return ctx.Err()
		}))
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if delete(v.pulling, endpoint.URL()); !endsCrawl(ctx, err) {
		v.frontier.SetMark(pulledKey(endpoint.URL()), markTaken)
	}
	if v.hasPulled = true; g.waits && err == nil {
		v.push(t.url, entry{URL: t.URL, Via: t.Via, Rule: t.Rule, Trail: t.Trail, Endpoint: !thenCrawl, Pull: endpoint.URL(), PullSite: endpoint.Site().String()})
	}
	return err
}

// pullProgress adds one pull's progress to the whole.
type pullProgress struct {
	Observer
	done, total int
	// quiet is for one of thousands. The log has its failures.
	quiet bool
}

func (p *pullProgress) Notice(text string) {
	if !p.quiet {
		p.Observer.Notice(text)
	}
}

func (p *pullProgress) Advanced(records, total int) {
	total = max(total, records)
	p.Observer.Advanced(records-p.done, total-p.total)
	p.done, p.total = records, total
}
