package pipeline

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/capture"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/discovery"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/storage"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// After the fetcher has refused a blocked host, admission gets this long to hear of the order.
const pauseAfterBlock = time.Second

// Blocking recognises a host that refuses the crawler.
type Blocking interface {
	// SignOf describes a response that may be such a refusal, or returns "".
	SignOf(*fetch.Recording) string
	// GiveUp is called inside an update.
	GiveUp(h *host.Host, sign string)
}

// Robots is the Handler that fetches a host's robots.txt. The job that needs it stays queued.
type Robots struct {
	Client      capture.Client
	Store       *storage.Store
	EntryPoints *discovery.EntryPoints
	Blocking    Blocking
	// HostReady, if not nil, is told inside an update of each host in scope that may be crawled.
	HostReady func(*host.Host)

	Updater  Updater
	Outcomes *Outcomes
	Hosts    *host.Store
	Marks    admission.Marks
	Router   route.Router
}

// Handle implements Handler.
func (r *Robots) Handle(ctx context.Context, j *job.Job, h *host.Host) error {
	var refusal string
	text, err := capture.Robots(ctx, r.Client, h.URL, func(u *url.URL, response *fetch.Recording) error {
		refusal = r.Blocking.SignOf(response)
		if u.Path != capture.RobotsPath || j.Kind == job.Probe || willBeRetried(h, response) || refusal != "" {
			r.Store.Log.Discard(u, response)
			return nil
		}
		return r.store(ctx, j, h, u, response)
	})
	if ctx.Err() != nil || errors.Is(err, filestore.ErrStorage) {
		return err
	}
	r.Updater.Update(func() {
		if err != nil && r.retry(j, h, err) {
			return
		}
		if err != nil && refusal != "" {
			r.Blocking.GiveUp(h, refusal)
		}
		r.apply(j, h, text, err)
	})
	return nil
}

func hasAttemptsLeft(h *host.Host) bool { return h.State.RobotsAttempts+1 < fetch.Attempts }

func willBeRetried(h *host.Host, response *fetch.Recording) bool {
	hasFailed := cmp.Or(response.Fault(), response.Cut) != nil
	return hasFailed && hasAttemptsLeft(h) && !fetch.IsPermanent(response.Cut)
}

func robotsLogEntry(j *job.Job) crawllog.Entry {
	trail := j.Follow(links.Link{Kind: scope.Prerequisite})
	return crawllog.Entry{Via: j.URL, Hops: trail.Hops, Rule: crawllog.RulePrerequisite}
}

// retry arranges another attempt after a failure, if there is to be one.
func (r *Robots) retry(j *job.Job, h *host.Host, err error) (willRetry bool) {
	state := &h.State
	answered := capture.SiteAnswered(err)
	mayAnswerOverHTTP := j.MayTryHTTP && !answered && !errors.Is(err, fetch.ErrPrivateAddress) && !errors.Is(err, fetch.ErrNoSuchName)
	switch {
	case errors.Is(err, fetch.ErrBlocked) && !answered:
		state.RobotsAttempts = 0
		state.RetryAt = time.Now().Add(pauseAfterBlock)
	case mayAnswerOverHTTP:
		state.RobotsAttempts = 0
		r.Outcomes.RetryOverHTTP(j, err)
	case hasAttemptsLeft(h) && !fetch.IsPermanent(err):
		state.RobotsAttempts++
		state.RetryAt = time.Now().Add(r.Outcomes.Backoff(state.RobotsAttempts))
		r.Hosts.Save(h)
		entry := robotsLogEntry(j)
		entry.URL = h.Origin + capture.RobotsPath
		entry.Fate = crawllog.FateRetried
		entry.Reason = err.Error()
		r.Store.Log.Note(entry)
	default:
		return false
	}
	return true
}

// apply puts the result of the last attempt into force.
func (r *Robots) apply(j *job.Job, h *host.Host, text []byte, err error) {
	state := &h.State
	isUnreachable := errors.Is(err, fetch.ErrUnreachable) || errors.Is(err, fetch.ErrPrivateAddress)
	switch {
	case err == nil:
		state.RobotsText = text
		state.RobotsFault = ""
	case !state.RobotsTime.IsZero() && state.RobotsFault == "":
		// The old copy applies while no new one can be fetched.
	case isUnreachable && !capture.SiteAnswered(err):
		state.GivenUp = err.Error()
		state.GivenUpCause = fetch.CauseOf(err)
	default:
		state.RobotsFault = capture.DescribeRobotsFault(err)
	}
	state.RobotsTime = time.Now()
	state.RobotsAttempts = 0
	r.Hosts.ApplyRobots(h.URL, state)
	r.Hosts.Save(h)
	if j.Outside == 0 && !j.IsOfRecord() && state.GivenUp == "" && state.RobotsFault == "" {
		r.EntryPoints.Follow(j, h)
		if r.HostReady != nil {
			r.HostReady(h)
		}
	}
}

// store archives a robots.txt once, however many origins redirect to it, and again
// whenever it is renewed.
func (r *Robots) store(ctx context.Context, j *job.Job, h *host.Host, u *url.URL, response *fetch.Recording) (err error) {
	mark, isLocal := r.take(u)
	if mark.Has(frontier.LeftOut) {
		r.Store.Log.Reconsider(u.String())
	}
	isStored := mark.Has(frontier.Taken)
	if isLocal && !isStored && r.Store.Harvest.IsResumed {
		isStored, err = r.Store.Logged.HasCapture(ctx, u.String())
	}
	isRenewal := !h.State.RobotsTime.IsZero()
	// Only a URL's own frontier knows whether it is stored.
	if err != nil || !isLocal || isStored && !isRenewal {
		r.Store.Log.Discard(u, response)
		return err
	}
	latest, _ := r.Store.Captures.LatestCapture(ctx, u.String()) // it is only to compare with
	_, err = r.Store.Add(ctx, u, response, latest, robotsLogEntry(j))
	return err
}

// take marks a URL as taken if it is this frontier's, and returns the mark that it had.
func (r *Robots) take(u *url.URL) (before frontier.Mark, isLocal bool) {
	key := job.KeyOf(u)
	r.Updater.Update(func() {
		isLocal = r.Router.IsLocal(u)
		if isLocal {
			before = r.Marks.Mark(key)
			r.Marks.SetMark(key, before&^frontier.LeftOut|frontier.Taken)
		}
	})
	return before, isLocal
}
