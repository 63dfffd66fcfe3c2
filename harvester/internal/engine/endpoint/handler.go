// Package endpoint joins pulls to a crawl. It finds the OAI-PMH or ResourceSync
// endpoint of a seed, has package pull read its lists under the crawl's admission
// rules, and then routes the listed resources, so that their links are followed.
package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/pipeline"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
)

// ListSuffix ends the URL under which the rest of a list is logged that was not read.
const ListSuffix = "?verb=ListRecords"

// Failures collect the pulls that broke off, and that no crawl replaces.
type Failures interface{ PullFailed(error) }

// Twins may make a host an alias of the name by which its endpoint goes.
type Twins interface {
	// YieldsTo takes the announced URL, and the endpoint if that answered. Either may be nil.
	YieldsTo(j *job.Job, h *host.Host, announced *url.URL, endpoint *pull.Endpoint) bool
}

// Handler implements pipeline.Endpoints, and handles the jobs whose kind is a pull.
type Handler struct {
	Finder *Finder
	Puller *Puller
	// MayCrawl says that a site without an endpoint is crawled.
	MayCrawl bool
	// Twins may be nil.
	Twins    Twins
	Updater  pipeline.Updater
	Outcomes *pipeline.Outcomes
	Failures Failures
	Notice   func(text string)
}

// IsEndpoint implements pipeline.Endpoints.
func (*Handler) IsEndpoint(response *fetch.Recording) bool { return isEndpointReply(response) }

// Handle implements pipeline.Handler.
func (e *Handler) Handle(ctx context.Context, j *job.Job, h *host.Host) error {
	if j.Kind == job.ResumePull {
		return e.resume(ctx, j, h)
	}
	return e.pullSeed(ctx, j, h)
}

// endsCrawl reports whether an error of a pull concerns more than its site.
func endsCrawl(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, filestore.ErrStorage))
}

// pullSeed does a seed of which only the endpoint is wanted.
func (e *Handler) pullSeed(ctx context.Context, j *job.Job, h *host.Host) error {
	endpoint, err := e.Finder.OfSeed(ctx, j)
	if err == nil {
		e.Updater.Update(func() {
			e.Puller.Scope.AddEndpoint(j.Target, endpoint.Site(), strings.HasPrefix(j.URL, endpoint.URL()))
		})
		err = e.Puller.Pull(ctx, Request{Job: j, Host: h, Endpoint: endpoint})
	}
	if endsCrawl(ctx, err) {
		return err
	}
	e.Updater.Update(func() { e.endSeed(j, endpoint, err) })
	return nil
}

func (e *Handler) endSeed(j *job.Job, endpoint *pull.Endpoint, err error) {
	switch {
	case err == nil:
		j.Log.Fate = crawllog.FateConsulted
		j.Log.Status = http.StatusOK
		j.Log.Reason = "pulled from " + endpoint.URL()
		e.Outcomes.Log.Note(j.Log)
		e.Outcomes.Finish(j)
	case endpoint != nil:
		e.Failures.PullFailed(err)
		j.Fail(err.Error())
		e.Outcomes.Settle(j)
	case j.MayTryHTTP && errors.Is(err, fetch.ErrUnreachable):
		e.Outcomes.RetryOverHTTP(j, err)
	case errors.Is(err, pull.ErrNoEndpoint) && e.MayCrawl && j.Kind == job.Pull:
		if e.Puller.Selection.IsPartial() {
			e.Notice(j.URL + " has no endpoint, so the whole site is crawled: --from, --until and --set do not apply")
		}
		j.Kind = job.Fetch
		e.Outcomes.Queue.Requeue(j)
	default:
		j.Fail(err.Error())
		e.Outcomes.Settle(j)
	}
}

// PullSite implements pipeline.Endpoints.
func (e *Handler) PullSite(ctx context.Context, j *job.Job, h *host.Host, header http.Header) error {
	if j.Depth >= e.Puller.Scope.MaxHops || j.Outside > 0 {
		return nil
	}
	announced := pull.Announced(j.Target, header)
	endpoint, err := e.Finder.OfPage(ctx, j.Target, announced, &h.State)
	if err == nil && e.Twins != nil && e.Twins.YieldsTo(j, h, announced, endpoint) {
		return nil
	}
	if endpoint != nil {
		err = e.Puller.Pull(ctx, Request{Job: j, Host: h, Endpoint: endpoint, ThenCrawl: true})
	}
	return e.fallBackToCrawl(ctx, j, err)
}

// resume continues with a list that was left at a limit.
func (e *Handler) resume(ctx context.Context, j *job.Job, h *host.Host) error {
	endpoint, err := pull.Again(ctx, e.Finder.Fetcher, cmp.Or(j.EndpointSite, j.URL), j.Endpoint)
	if err == nil {
		e.Updater.Update(func() { e.Puller.Seen.Forget(frontier.EndpointDone(j.Endpoint)) })
		err = e.Puller.Pull(ctx, Request{Job: j, Host: h, Endpoint: endpoint, ThenCrawl: !j.IsPullOnly})
	}
	if !j.IsPullOnly {
		err = e.fallBackToCrawl(ctx, j, err)
	}
	if endsCrawl(ctx, err) {
		return err
	}
	e.Updater.Update(func() {
		e.Outcomes.Queue.Remove(j)
		if err != nil {
			e.Failures.PullFailed(err)
			e.Outcomes.Log.Settle(crawllog.Entry{URL: j.Endpoint + ListSuffix, Fate: crawllog.FateFailed, Reason: err.Error()})
		}
	})
	return nil
}

// fallBackToCrawl logs the failure of a pull, and returns it only if it ends the crawl.
func (e *Handler) fallBackToCrawl(ctx context.Context, j *job.Job, err error) error {
	if err == nil || endsCrawl(ctx, err) {
		return errors.Join(err, ctx.Err())
	}
	e.Notice(fmt.Sprintf("the endpoint of %s has failed, so the site is crawled: %v", j.URL, err))
	e.Outcomes.Log.Note(crawllog.Entry{URL: j.URL, Fate: crawllog.FateRetried, Reason: "its endpoint has failed, so the site is crawled: " + err.Error()})
	return nil
}
