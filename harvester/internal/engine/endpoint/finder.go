package endpoint

import (
	"bytes"
	"context"
	"io"
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/pipeline"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
)

// Announcements remember which endpoint each seed has announced.
type Announcements interface {
	Announcement(ctx context.Context, seed string) (pulls.Announcement, error)
	SaveAnnouncement(seed string, a pulls.Announcement)
}

// A Finder looks for endpoints.
type Finder struct {
	Fetcher       *fetch.Fetcher
	Announcements Announcements
	// SearchesSites says that a seed to be pulled may be a site, and not the endpoint itself.
	SearchesSites bool

	Updater    pipeline.Updater
	Seen       *frontier.Seen
	Exclusions admission.Exclusions
	Robots     admission.Robots
}

// OfSeed returns the endpoint of a seed that is to be pulled. It tries the one that
// the seed has announced before, which spares a CMS a request for its home page.
func (f *Finder) OfSeed(ctx context.Context, j *job.Job) (*pull.Endpoint, error) {
	if !f.SearchesSites {
		return pull.Direct(ctx, f.Fetcher, j.Target)
	}
	known, err := f.Announcements.Announcement(ctx, j.URL)
	if err != nil {
		return nil, err
	}
	if known.Endpoint != "" {
		if endpoint := pull.Recall(ctx, f.Fetcher, known); endpoint != nil {
			return endpoint, nil
		}
	}
	endpoint, err := pull.Discover(ctx, f.Fetcher, j.Target)
	if err == nil && endpoint.WasAnnounced() {
		f.Announcements.SaveAnnouncement(j.URL, pulls.Announcement{Endpoint: endpoint.URL(), Page: endpoint.Site().String()})
	}
	return endpoint, err
}

// OfPage returns the endpoint that a page has announced or, with none, one at a
// usual place. It returns nil if there is none that has yet to be pulled.
func (f *Finder) OfPage(ctx context.Context, page, announced *url.URL, site *host.State) (*pull.Endpoint, error) {
	if announced == nil {
		return f.guess(ctx, page, site), nil
	}
	if f.isDone(announced) {
		return nil, nil
	}
	return pull.Linked(ctx, f.Fetcher, page, announced)
}

// guess tries the usual places, once for a site.
func (f *Finder) guess(ctx context.Context, page *url.URL, site *host.State) *pull.Endpoint {
	usual := pull.UsualPlace(page)
	if f.isDone(usual) {
		return nil
	}
	for _, u := range []*url.URL{usual, pull.WellKnownPlace(page)} {
		if !f.mayGuess(u, site) {
			continue
		}
		// One that is found is recorded when it has been pulled, so that a crash cannot lose it.
		if endpoint := pull.Guess(ctx, f.Fetcher, u); endpoint != nil {
			return endpoint
		}
	}
	if ctx.Err() == nil {
		f.Updater.Update(func() { f.Seen.Record(frontier.EndpointDone(usual.String())) })
	}
	return nil
}

// mayGuess applies the rules for any request. Only an announced endpoint is an invitation.
func (f *Finder) mayGuess(u *url.URL, site *host.State) bool {
	if f.isDone(u) || f.Exclusions.Excludes(u).Cause != "" {
		return false
	}
	return f.Robots.PolicyFor(u).JudgeURL(crawllog.Entry{}, site, u, false).Fate == ""
}

func (f *Finder) isDone(endpoint *url.URL) (isDone bool) {
	f.Updater.Update(func() { isDone = f.Seen.Knows(frontier.EndpointDone(endpoint.String())) })
	return isDone
}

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
