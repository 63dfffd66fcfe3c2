package engine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sheaf-archive/sheaf/harvester/internal/config"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/pipeline"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/render"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/sampling"
	"github.com/sheaf-archive/sheaf/internal/chromium"
)

// A browser is that of a harvest. It is zero if there is none.
type browser struct {
	pool *chromium.Pool
	// pages is how many may be open at once.
	pages   int
	release func() error
}

// findBrowser starts nothing. That none is installed is an error only if the user has asked for one.
func findBrowser(plan *config.Plan) (browser, error) {
	o := plan.Options
	if o.Browser == config.BrowserNever {
		return browser{}, nil
	}
	path, err := chromium.Find(o.BrowserPath)
	switch {
	case err != nil && o.BrowserPath != "":
		return browser{}, fmt.Errorf("--browser-path: %w", err)
	case errors.Is(err, chromium.ErrNotInstalled) && o.Browser == config.BrowserAuto:
		return browser{}, nil
	case err != nil:
		return browser{}, fmt.Errorf("--browser %s: %w", o.Browser, err)
	}
	b := browser{pages: cmp.Or(o.Browsers, chromium.DefaultPages())}
	b.pool, b.release = plan.Browsers.Acquire(chromium.Options{Path: path, Pages: b.pages, UserAgent: plan.Fetch.UserAgent})
	return b, nil
}

func (b browser) close() error {
	if b.pool == nil {
		return nil
	}
	return b.release()
}

// plugInBrowser always handles the jobs that it may have queued in an earlier run.
func plugInBrowser(w *wiring) {
	c := w.crawl
	o := w.options
	outcomes := w.dispatcher.Outcomes
	renderer := &render.Renderer{
		Always:  o.Browser == config.BrowserAlways,
		Sampler: &sampling.Sampler{Notes: c.frontier.Notes, Counters: c.frontier.Counters, Facts: c.frontier.Seen, Router: w.router},
		Proxy: &render.Proxy{
			OutOfTurn: &pipeline.OutOfTurn{Dispatcher: w.dispatcher, Updater: c.scheduler, Links: w.intake.Links, Commit: c.archive.Commit},
			Fetcher:   c.fetcher,
			Captures:  c.archive.Captures,
			Commit:    c.archive.Commit,
			Store:     w.store,
			Scope:     w.scope,
			Updater:   c.scheduler,
			Outcomes:  outcomes,
			PageTime:  o.MaxPageTime,
			LoginPOST: o.LoginPOST,
		},
		History:  c.archive.Log,
		Seen:     c.frontier.Seen,
		Counters: c.frontier.Counters,
		Robots:   w.robots,
		Router:   w.router,
		Tally:    w.harvest.tally,
	}
	w.dispatcher.Handlers[job.Render] = renderer
	w.plain.PageTime = o.MaxPageTime
	if o.Browser == config.BrowserNever {
		return
	}
	w.pages.Renderer = renderer
	w.pages.Parser.WantsTemplates = true
	if w.harvest.browser.pool == nil {
		return
	}
	renderer.Browser = w.harvest.browser.pool
	w.dispatcher.InFlight = pipeline.InFlight{}
	outcomes.MarksSettled = true
	w.plain.OthersMayCapture = !c.role.hasEveryDomain()
}
