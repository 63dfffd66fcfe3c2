package engine

import (
	"strings"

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
	w.follower.Observe = counter.Observe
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
	w.filter.Ignores = c.patch.Ignores
	w.intake.Extensions = append(w.intake.Extensions, c.patch)
}
