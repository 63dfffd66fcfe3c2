package engine

import (
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/config"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/blocking"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/capture"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/facet"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/guess"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/orphan"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/alias"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/candidate"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/patch"
)

// plugInCandidates always handles the jobs that it may have queued in an earlier run.
func plugInCandidates(w *wiring) {
	c := w.crawl
	round := w.options.Round
	locator := &candidate.Locator{Country: strings.ToUpper(round.Country), Scope: w.scope, Seen: c.frontier.Seen, Router: w.router, Log: c.archive.Log}
	if w.harvest.countries != nil {
		locator.Countries = w.harvest.countries
	}
	w.filter.MayBeInside = locator.MayBeInside
	w.scopeRules = append(w.scopeRules, locator.RejectForeign)
	w.dispatcher.Handlers[job.Probe] = candidate.NewProber(c.fetcher, c.archive.Log, c.scheduler, w.dispatcher.Outcomes)
	if !round.Broad {
		return
	}
	counter := &candidate.LinkCounter{Scope: w.scope, Router: w.router, Counters: c.frontier.Counters, Log: c.archive.Log}
	w.follower.Observers = append(w.follower.Observers, counter.Observe)
	w.intake.Extensions = append(w.intake.Extensions, counter)
	c.flushers = append(c.flushers, counter.Flush)
}

// plugInAliases always keeps to the aliases that an earlier run has found.
func plugInAliases(w *wiring) {
	c := w.crawl
	detector := &alias.Detector{
		Log:         c.archive.Log,
		Commit:      c.archive.Commit,
		Delay:       w.options.Delay,
		Updater:     c.scheduler,
		Hosts:       w.hosts,
		Notes:       c.frontier.Notes,
		Scope:       w.scope,
		Router:      w.router,
		EntryPoints: w.entryPoints,
	}
	w.scopeRules = append(w.scopeRules, detector.RejectAlias)
	w.dispatcher.BeforeJob = detector.AwaitOriginal
	if !w.options.Round.Broad {
		return
	}
	w.pages.Inspectors = append(w.pages.Inspectors, detector)
	w.endpoints.Twins = detector
	w.intake.Extensions = append(w.intake.Extensions, detector)
}

func plugInPatch(w *wiring) {
	if w.options.Patch == 0 {
		return
	}
	c := w.crawl
	c.patch = &patch.Patch{Harvest: w.options.Patch, History: c.archive.Log, Scope: w.scope, Quotas: w.quotas, Seen: c.frontier.Seen, Router: w.router}
	c.patch.MayRender = w.options.Browser != config.BrowserNever
	w.filter.Ignores = c.patch.Ignores
	w.intake.Extensions = append(w.intake.Extensions, c.patch)
}

func plugInBlocking(w *wiring) {
	c := w.crawl
	detector := &blocking.Detector{Client: c.fetcher, Updater: c.scheduler, Outcomes: w.dispatcher.Outcomes, Hosts: w.hosts, Notice: w.remark}
	w.pages.Screens = append(w.pages.Screens, detector)
	w.robotsHandler.Blocking = detector
}

func plugInGuesses(w *wiring) {
	c := w.crawl
	budget := &guess.Budget{Counters: c.frontier.Counters, Marks: c.frontier.Seen, Updater: c.scheduler, Outcomes: w.dispatcher.Outcomes}
	w.scopeRules = append(w.scopeRules, budget.RejectOverBudget)
	w.pages.Screens = append(w.pages.Screens, budget)
}

func plugInFacets(w *wiring) {
	detector := &facet.Detector{Facts: w.crawl.frontier.Seen}
	w.follower.Observers = append(w.follower.Observers, detector.Observe)
	w.filter.Objections = append(w.filter.Objections, detector.Object)
}

// So many dead links of a site with an endpoint are retried in one harvest.
const deadLinkRetries = 10

func plugInDeadLinks(w *wiring) {
	c := w.crawl
	if w.options.Full {
		return
	}
	mayRetry := func(j *job.Job) (mayRetry bool) {
		origin := weburl.Origin(j.Target)
		c.scheduler.Update(func() { mayRetry = c.frontier.Counters.DeadLinkRetries(origin).Add(1) <= deadLinkRetries })
		return mayRetry
	}
	w.plain.DeadLinks = &capture.DeadLinks{Log: c.archive.Log, Harvest: w.store.Harvest, MayRetry: mayRetry}
}

// plugInOrphans sweeps only in a harvest that is meant to be whole, and is not its collection's first.
func plugInOrphans(w *wiring) {
	c := w.crawl
	sweeper := &orphan.Sweeper{
		Captures: w.harvest.archive.Published().Captures,
		Log:      c.archive.Log,
		Harvest:  w.store.Harvest,
		Updater:  c.scheduler,
		Outcomes: w.dispatcher.Outcomes,
		Scope:    w.scope,
		Quotas:   w.quotas,
		Seen:     c.frontier.Seen,
		Router:   w.router,
	}
	w.dispatcher.Handlers[job.Sweep] = sweeper
	o := w.options
	isWhole := !pullsOnly(w.harvest.plan) && o.Patch == 0 && !o.DryRun && *o.MaxHops >= config.DefaultMaxHops
	if isWhole && w.harvest.hasCapturesBefore(w.store.Harvest.Began) {
		w.robotsHandler.HostReady = sweeper.Schedule
	}
}
