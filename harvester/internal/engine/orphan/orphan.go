// Package orphan finds the pages that a collection holds and that a harvest has not
// reached, because no link leads to them any more. Each is requested once, so that
// the archive learns which are gone.
package orphan

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/pipeline"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A site may put a new token into its links each day. Such URLs stay alive, and
// would otherwise make each harvest longer than the last.
const queryRecheckPause = 30 * 24 * time.Hour

// Captures are those of the whole archive.
type Captures interface {
	Entries(context.Context, captures.Selection) iter.Seq2[captures.Entry, error]
}

// Log tells how a URL was found when it was last captured.
type Log interface {
	LatestHops(ctx context.Context, url string) (hops string, found bool, err error)
}

// A Sweeper is the pipeline.Handler for job.Sweep.
type Sweeper struct {
	Captures Captures
	Log      Log
	Harvest  job.Harvest

	Updater  pipeline.Updater
	Outcomes *pipeline.Outcomes
	Scope    *scope.Scope
	Quotas   *admission.Quotas
	Seen     *frontier.Seen
	Router   route.Router
}

// Schedule queues a host's sweep, behind all its other jobs. Call it inside an update.
func (s *Sweeper) Schedule(h *host.Host) {
	if s.Scope.Touches(h.URL) && s.Seen.Record(frontier.SweepQueued(h.Origin)) {
		s.Outcomes.Queue.Push(h.URL, job.Entry{Kind: job.Sweep, URL: h.URL.String()})
	}
}

// Handle implements pipeline.Handler.
func (s *Sweeper) Handle(ctx context.Context, j *job.Job, h *host.Host) error {
	// A host that has blocked the crawler has kept it from many pages, and wants no more requests.
	if !h.State.HasBlocked {
		if err := s.sweep(ctx, h); err != nil {
			return err
		}
	}
	s.Updater.Update(func() { s.Outcomes.Queue.Remove(j) })
	return nil
}

func (s *Sweeper) sweep(ctx context.Context, h *host.Host) error {
	selection := captures.Selection{URL: h.URL.String(), Match: captures.MatchHost, Collection: s.Harvest.Collection, Reverse: true}
	// Several URLs may share a key. The latest capture of each comes first.
	var key string
	met := map[string]bool{}
	for capture, err := range s.Captures.Entries(ctx, selection) {
		if err != nil {
			return err
		}
		if capture.Key != key {
			key = capture.Key
			clear(met)
		}
		if met[capture.URL] || capture.Method != http.MethodGet || capture.Kind == captures.KindMetadata {
			continue
		}
		met[capture.URL] = true
		if err := s.recheck(ctx, h, capture); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sweeper) recheck(ctx context.Context, h *host.Host, latest captures.Entry) error {
	isRedirect := latest.Status/100 == 3 && latest.Status != http.StatusNotModified
	if !latest.Kind.HasPayload() || latest.Status >= http.StatusBadRequest || isRedirect || latest.Time.After(s.Harvest.Began) {
		return nil
	}
	u, err := weburl.Parse(latest.URL)
	if err != nil || weburl.Origin(u) != h.Origin || !s.isUnreached(u) {
		return nil //nolint:nilerr // another program's capture may have any URL
	}
	hops, found, err := s.Log.LatestHops(ctx, latest.URL)
	if !found || !isDuePage(u, latest, hops) {
		return err
	}
	trail := scope.Trail{}.Follow(links.Link{URL: u, Kind: scope.Orphan})
	s.Updater.Update(func() { s.Router.Route(&route.Link{URL: u, Entry: job.Entry{Trail: trail}}) })
	return nil
}

// isUnreached is false for a URL that the user's rules or limits have kept the harvest from.
func (s *Sweeper) isUnreached(u *url.URL) (isUnreached bool) {
	key := job.KeyOf(u)
	s.Updater.Update(func() {
		if s.Seen.Mark(key) != 0 || !s.Scope.Contains(u) || s.Scope.Excludes(u).Cause != "" {
			return
		}
		isUnreached = s.Quotas.Exhausted(u) == "" && s.Quotas.StopAt(u) == nil
	})
	return isUnreached
}

// isDuePage leaves out embeds, whose URLs often change with each version, and what
// an endpoint listed, since that reports its own deletions.
func isDuePage(u *url.URL, latest captures.Entry, hops string) bool {
	hops = strings.TrimRight(hops, string(links.Redirect))
	if hops == "" {
		return true // it was a seed
	}
	switch links.Kind(hops[len(hops)-1]) {
	case links.Navigation:
		return true
	case links.Guess:
		return format.IsHTML(latest.MIME)
	case scope.Orphan:
		return u.RawQuery == "" || time.Since(latest.Time) > queryRecheckPause
	default:
		return false
	}
}
