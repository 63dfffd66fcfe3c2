package pipeline

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/capture"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/discovery"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/storage"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// A Capturer makes the requests for a job.
type Capturer interface {
	Capture(context.Context, *job.Job) (capture.Result, error)
}

// A Screen may end a job, or queue it again, before its result is stored. It is called
// outside any update, and then owns any response.
type Screen interface {
	Screen(context.Context, *job.Job, *host.Host, capture.Result) (isHandled bool)
}

// An Inspector looks at each page after it is stored, outside any update.
type Inspector interface {
	Inspect(context.Context, *job.Job, *host.Host, *discovery.Page) error
}

// Endpoints are the way from a page to a pull.
type Endpoints interface {
	// IsEndpoint reports whether a response is an endpoint's own.
	IsEndpoint(*fetch.Recording) bool
	// Handler pulls the endpoint that a job's URL is.
	Handler
	// PullSite pulls from the endpoint of a page's site, if it has one.
	PullSite(context.Context, *job.Job, *host.Host, http.Header) error
}

// A Renderer arranges for pages to be opened in a browser.
type Renderer interface {
	// Remark returns what a page's own line of the log should say about that, or "".
	Remark(*job.Job, *discovery.Page) string
	// Consider is called inside an update, after the page's links have been routed.
	Consider(*job.Job, *discovery.Page)
}

// Sizes tell how large a URL's content was when it was last stored.
type Sizes interface {
	LatestSize(ctx context.Context, url string) (int64, error)
}

// A Monitor ranks the hosts by size and speed.
type Monitor interface{ Measured(control.HostStats) }

// Pages is the Handler for a URL that is captured, stored, and searched for links.
type Pages struct {
	Capturer   Capturer
	Screens    []Screen
	Robots     admission.Robots
	Store      *storage.Store
	Parser     *discovery.Parser
	Follower   *discovery.Follower
	Inspectors []Inspector
	Endpoints  Endpoints
	// Renderer may be nil.
	Renderer Renderer

	Updater  Updater
	Outcomes *Outcomes
	Quotas   *admission.Quotas
	Hosts    *host.Store
	Router   route.Router
	Sizes    Sizes
	Monitor  Monitor
	Slots    WorkSlots
}

// stored is a page on its way from storage to discovery.
type stored struct {
	page *discovery.Page
	// bytes is what it adds to its domain's quota.
	bytes int64
	// waited is how long its response took, or 0 if there was no request.
	waited time.Duration
}

// Handle implements Handler.
func (p *Pages) Handle(ctx context.Context, j *job.Job, h *host.Host) error {
	result, err := p.Capturer.Capture(ctx, j)
	if err != nil {
		return err
	}
	for _, screen := range p.Screens {
		if result.Err == nil && screen.Screen(ctx, j, h, result) {
			return nil
		}
	}
	// A failure or a quota may hold back the host's next request, which must then wait for this.
	isFailure := !result.IsReused && !capture.IsRoutine(j, result)
	if isFailure || p.Quotas.Limits.MayDependOnBytes() {
		return p.process(ctx, j, h, result)
	}
	j.Process = func(ctx context.Context) error { return p.process(ctx, j, h, result) }
	return nil
}

// process parses and stores a response, if it is to be kept, and follows its links.
func (p *Pages) process(ctx context.Context, j *job.Job, h *host.Host, result capture.Result) error {
	if result.IsReused {
		return p.reuse(ctx, j, h, result)
	}
	releaseSlot := p.Slots.acquire()
	defer releaseSlot()
	if !capture.IsRoutine(j, result) && !p.assess(j, h, result) {
		return nil
	}
	if j.Seed && j.MayFindEndpoint && p.Endpoints.IsEndpoint(result.Response) {
		releaseSlot()
		p.Store.Log.Discard(j.Target, result.Response)
		return p.Endpoints.Handle(ctx, j, h)
	}

	page := p.Parser.ParseResponse(ctx, j, result.Response, result.Latest)
	defer page.Release()
	s, err := p.store(ctx, j, page, result)
	if err != nil {
		return err
	}
	if j.MayFindEndpoint {
		releaseSlot() // a pull may take hours
	}
	return p.discover(ctx, j, h, s)
}

// assess ends the job, or queues it again, unless its response is to be kept.
func (p *Pages) assess(j *job.Job, h *host.Host, result capture.Result) (isKept bool) {
	p.Updater.Update(func() {
		failuresBefore := h.State.ConnectFailures
		outcome, cause := capture.Assess(j, &h.State, result)
		if h.State.ConnectFailures != failuresBefore || h.State.GivenUp != "" {
			p.Hosts.Save(h)
		}
		switch outcome {
		case capture.Keep:
			isKept = true
		case capture.Retry:
			p.Outcomes.Retry(j, result.Response, cause)
		case capture.Fail:
			p.Outcomes.Fail(j, cause)
		case capture.Drop:
			p.Outcomes.DropGuess(j, result.Response)
		}
	})
	return isKept
}

// store archives a response, unless the page forbids that.
func (p *Pages) store(ctx context.Context, j *job.Job, page *discovery.Page, result capture.Result) (_ stored, err error) {
	response := result.Response
	s := stored{page: page, waited: response.Waited}
	// An unchanged page counts against a step's limit, so that two snapshots go equally far.
	if response.Status == http.StatusNotModified && p.Quotas.Limits.HasSteps() {
		s.bytes, _ = p.Sizes.LatestSize(context.WithoutCancel(ctx), j.URL) // without it the domain only gets further
	}
	p.Robots.JudgeTags(j, page.Tags)
	if j.HasFate() {
		j.Log = response.Discard(j.Log)
		p.Store.Log.Replace(j.Log)
	} else {
		j.Log.Reason = job.JoinReasons(j.Log.Reason, page.Remarks())
		if p.Renderer != nil {
			j.Log.Reason = job.JoinReasons(j.Log.Reason, p.Renderer.Remark(j, page))
		}
		j.Log, err = p.Store.Add(ctx, j.Target, response, result.Latest, j.Log)
	}
	s.bytes += j.Log.Size
	return s, err
}

// reuse reads the links of a capture that is current.
func (p *Pages) reuse(ctx context.Context, j *job.Job, h *host.Host, result capture.Result) (err error) {
	page := p.Parser.ParseCapture(ctx, j, result.Latest)
	defer page.Release()
	page.IsUnchanged = result.IsUnchanged
	if j.Log, err = p.Store.Reuse(ctx, j.Target, result.Latest, j.Log); err != nil {
		return err
	}
	j.Log.Status = result.Latest.Status
	return p.discover(ctx, j, h, stored{page: page, bytes: j.Log.Size})
}

// discover follows a page's links and its endpoint, and ends its job.
func (p *Pages) discover(ctx context.Context, j *job.Job, h *host.Host, s stored) error {
	for _, inspector := range p.Inspectors {
		if err := inspector.Inspect(ctx, j, h, s.page); err != nil {
			return err
		}
	}
	// Such a job runs alone, so it may read the host's state here.
	if j.MayFindEndpoint && h.State.AliasOf == "" && links.Location(j.Target, s.page.Status, s.page.Header) == nil {
		if err := p.Endpoints.PullSite(ctx, j, h, s.page.Header); err != nil {
			return err
		}
	}
	p.Updater.Update(func() {
		p.account(j, h, s)
		if h.State.AliasOf == "" {
			p.Follower.Follow(j, s.page)
		}
		if h.State.AliasOf == "" && p.Renderer != nil {
			p.Renderer.Consider(j, s.page)
		}
		p.Outcomes.Finish(j)
	})
	return nil
}

// account adds a page to the quotas and to its host's figures.
func (p *Pages) account(j *job.Job, h *host.Host, s stored) {
	p.Quotas.Charge(j.Target, 0, s.bytes)
	if j.IsForeignEmbed() && p.Quotas.Limits.HasSteps() {
		if page, err := url.Parse(j.Via); err == nil {
			p.Router.Route(route.EmbedCharge{Page: page, Bytes: s.bytes})
		}
	}
	if s.waited > 0 {
		if s.page.Status/100 == 2 {
			h.State.NoteSuccess(j.URL, !j.Part)
		}
		h.State.Responses++
		h.State.Waited += s.waited
		h.State.Bytes += j.Log.Size
		p.Monitor.Measured(h.Figures())
	}
}
