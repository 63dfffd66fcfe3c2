// Package render opens captured pages in a browser, to capture what their scripts load.
//
// A page is always fetched plainly first. The [Renderer] then queues a second job for it,
// asks package sampling whether to open it, and stores its screenshot and text. The
// browser reaches the network only through the [Proxy], which answers from the archive
// and has the pipeline capture whatever that still lacks.
package render

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/sampling"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/chromium"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// A page is opened again if the browser was killed, or if its scripts gave up on a
// request that was waiting for the pace. By then the archive has the answer.
const maxOpenings = 3

// A Browser opens pages.
type Browser interface {
	Open(context.Context, chromium.Visit) (chromium.Result, error)
}

// History tells which way a page went in an earlier harvest.
type History interface {
	FormerBrowserRule(ctx context.Context, url string) (string, error)
}

// A Tally counts for the harvest's summary, and talks to the user.
type Tally interface {
	Rendered()
	NeedsBrowser()
	Notice(text string)
}

// A Renderer is a pipeline.Renderer, and the Handler for the jobs of kind Render.
type Renderer struct {
	// Browser is nil if there is none.
	Browser Browser
	// Always opens every page, and makes it an error if the browser cannot start.
	Always  bool
	Sampler *sampling.Sampler
	Proxy   *Proxy
	History History

	Seen     *frontier.Seen
	Counters *frontier.Counters
	Robots   admission.Robots
	Router   route.Router
	Tally    Tally

	cannotStart atomic.Bool
}

func (r *Renderer) hasBrowser() bool { return r.Browser != nil && !r.cannotStart.Load() }

// Handle implements pipeline.Handler.
func (r *Renderer) Handle(ctx context.Context, j *job.Job, _ *host.Host) error {
	if !r.hasBrowser() {
		r.update(func() { r.endWithoutBrowser(j) })
		return nil
	}
	formerRule, err := r.History.FormerBrowserRule(ctx, j.URL)
	if err != nil {
		return err
	}
	decision, err := r.decide(ctx, j, formerRule)
	if err != nil || !decision.Opens {
		return err
	}

	v, err := r.open(ctx, j)
	if err == nil {
		err = r.store(ctx, v, formerRule)
	}
	if err == nil {
		r.update(func() { r.conclude(v, decision) })
		return nil
	}
	r.update(func() { r.Sampler.Abandon(decision) })
	if !errors.Is(err, chromium.ErrCannotStart) || r.Always {
		return err
	}
	if !r.cannotStart.Swap(true) {
		r.Tally.Notice(fmt.Sprintf("the harvest continues without a browser: %v", err))
	}
	return nil // the job is planned again
}

func (r *Renderer) update(change func()) { r.Proxy.Updater.Update(change) }

// decide ends the job of a page that is skipped.
func (r *Renderer) decide(ctx context.Context, j *job.Job, formerRule string) (decision sampling.Decision, _ error) {
	if r.Always {
		return sampling.Decision{Opens: true, Reason: "--browser always is set"}, nil
	}
	for {
		r.update(func() {
			j.Mark = r.Seen.Mark(j.Key) // a sample may have linked to it meanwhile
			decision = r.Sampler.Decide(j, formerRule)
			if !decision.Opens && decision.Pending == nil {
				r.endSkipped(j, decision.Reason)
			}
		})
		if decision.Pending == nil {
			return decision, nil
		}
		select {
		case <-decision.Pending:
		case <-ctx.Done():
			return decision, ctx.Err()
		}
	}
}

// open returns an error only if the harvest has been stopped, its storage has failed or
// the browser cannot start.
func (r *Renderer) open(ctx context.Context, j *job.Job) (*visit, error) {
	v, err := r.Proxy.newVisit(ctx, j)
	if err != nil || v.page == nil {
		return v, err
	}
	for range maxOpenings {
		o := v.newOpening(ctx)
		v.result, err = r.Browser.Open(ctx, chromium.Visit{
			URL:        j.URL,
			Handler:    o,
			TimeLimit:  r.Proxy.PageTime,
			IsWaiting:  o.clock.isWaiting,
			WantsRoute: func(address string) bool { return r.wantsRoute(v, address) },
		})
		gaveUp, storageErr := o.end()
		if err := errors.Join(err, storageErr, ctx.Err()); err != nil {
			return nil, err
		}
		mayDoBetter := v.result.BrowserDied || gaveUp && v.result.Problem == ""
		if !mayDoBetter {
			break
		}
	}
	v.compareText(ctx)
	return v, nil
}

// store keeps the screenshot and the text, unless the archive has them from the same data.
func (r *Renderer) store(ctx context.Context, v *visit, formerRule string) error {
	if v.page == nil {
		return nil
	}
	archive := r.Proxy.Captures
	if !r.Proxy.Store.Harvest.Made(v.page) {
		wasOpened := formerRule != "" && formerRule != crawllog.RuleBrowserSkipped && formerRule != crawllog.RuleBrowserFailed
		if !v.findings.hasNewData && wasOpened {
			return nil
		}
		if v.findings.hasNewData {
			if err := archive.Reconfirm(v.page, v.began); err != nil {
				return err
			}
		}
	}
	rendering := captures.Rendering{URL: v.job.URL, Time: time.Now(), Screenshot: v.result.Screenshot, Text: v.result.Text}
	for _, loaded := range v.result.Loaded {
		rendering.Sources = append(rendering.Sources, captures.Source{URL: loaded.URL, Status: loaded.Status, MIME: format.Essence(loaded.ContentType)})
	}
	return archive.AddRendering(ctx, rendering)
}

// conclude follows the page's links, and ends its job.
func (r *Renderer) conclude(v *visit, decision sampling.Decision) {
	r.follow(v)
	v.findings.sortOut(r.Seen, v.job.Target)
	if !r.Always {
		r.Sampler.Learn(v.job, decision, v.findings.hasMore())
	}
	if v.page != nil {
		r.Tally.Rendered()
	}
	rule, outcome := v.findings.describe(v.result.Problem)
	r.end(v.job, rule, fmt.Sprintf("opened in a browser because %s: %s", decision.Reason, outcome))
}

func (r *Renderer) endSkipped(j *job.Job, reason string) {
	if j.Page.WasSkipped {
		r.Proxy.Outcomes.Queue.Remove(j)
		return
	}
	r.end(j, crawllog.RuleBrowserSkipped, "not opened in a browser: "+reason)
}

func (r *Renderer) endWithoutBrowser(j *job.Job) {
	r.noteWithoutBrowser(j.Entry)
	r.Proxy.Outcomes.Queue.Remove(j)
}

func (r *Renderer) noteWithoutBrowser(page job.Entry) {
	reason := "not opened in a browser: no browser is available"
	if page.Page.IsShell {
		r.Tally.NeedsBrowser()
		reason += ", although the page appears to need one"
	}
	r.note(page, crawllog.RuleBrowserFailed, reason)
}

func (r *Renderer) end(j *job.Job, rule, reason string) {
	r.note(j.Entry, rule, reason)
	r.Proxy.Outcomes.Queue.Remove(j)
}

func (r *Renderer) note(page job.Entry, rule, reason string) {
	r.Proxy.Store.Log.Note(crawllog.Entry{
		URL: page.URL, Via: page.Via, Hops: page.Hops, Fate: crawllog.FateConsulted, Cause: crawllog.CauseBrowser, Rule: rule, Reason: reason,
	})
}
