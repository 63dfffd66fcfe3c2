package tracker

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker/marker"
)

// A check brings the whole inventory up to date. It is for one goroutine.
type check struct {
	f        *follower
	relister *relister
	// checkedAt is the markers' state before the last whole check.
	checkedAt *atomic.Pointer[marker.State]
}

func newCheck(f *follower) check {
	c := check{f: f, relister: newRelister(f), checkedAt: new(atomic.Pointer[marker.State])}
	c.checkedAt.Store(&marker.State{})
	return c
}

type checkResult struct {
	// askedAll says that no page was spared because of the markers or the allowance.
	askedAll bool
	stalled  bool
}

// run calls comesTo for each page in order, which says whether to ask for it.
func (c check) run(ctx context.Context, comesTo func(path string) bool) (result checkResult, err error) {
	f := c.f
	if err := c.refreshFiles(ctx); err != nil {
		return result, err
	}
	markers := c.readMarkers(ctx)
	result.askedAll = !markers.Unchanged(*c.checkedAt.Load())
	if f.inventory.Obeys(f.policy) && !f.tracker.allowance.coversACheck() {
		if result.askedAll {
			f.notices.say(topicAllowance, slog.LevelWarn, "the daily limit on page checks is reached, so lists show the result of the last check "+
				"and newer changes to pages arrive in a later harvest; add a change_marker, or raise checks_per_day")
		}
		return checkResult{}, nil
	}
	f.notices.end(topicAllowance)

	began, requests := time.Now(), f.backend.requests.Load()
	sitemapsAreSound := true
	if result.askedAll || f.Sitemaps.FilesChanged() {
		if sitemapsAreSound, err = c.relister.run(ctx, f.backend); err != nil {
			return result, err
		}
	}
	sitemapCost := f.backend.requests.Load() - requests
	pass := &pagePass{f: f, batch: batch{f: f}, redirected: c.relister.followHome}
	isWhole := result.askedAll
	err = c.askForPages(ctx, pass, func(d inventory.Dynamic) bool {
		isWanted := comesTo(d.Path) && result.askedAll || d.Due != inventory.NotDue
		isWhole = isWhole && isWanted
		return isWanted
	})
	if pass.asked > 0 {
		f.Observer.Scanned("pages", time.Since(began), err)
	}
	if err != nil {
		return result, err
	}
	if isWhole {
		f.tracker.allowance.resize(sitemapCost+pass.cost, f.ChecksPerDay)
	}
	if result.askedAll {
		c.trustMarkers(markers, isWhole && sitemapsAreSound)
	}
	result.stalled = pass.stalled
	pass.reportFailures()
	return result, c.finish(ctx, sitemapsAreSound)
}

func (c check) refreshFiles(ctx context.Context) error {
	if _, err := c.f.Root.Admit(wholeRoot); endsScan(err) {
		return asOutage(err)
	}
	if err := c.f.files.refresh(ctx); err != nil {
		return err
	}
	return c.f.witnesses.confirmFiles(ctx, nil)
}

// readMarkers returns an unknown state if one cannot be read.
func (c check) readMarkers(ctx context.Context) marker.State {
	state, err := marker.Read(ctx, c.f.Markers)
	switch {
	case err == nil:
		c.f.notices.end(topicMarker)
	case ctx.Err() == nil:
		c.f.notices.say(topicMarker, slog.LevelError, "a change marker cannot be read, so every list checks all pages; "+
			"create it and let the server's user read it, or correct its path", "error", err)
	}
	return state
}

// trustMarkers lets later checks spare the pages, if this one has seen them all
// since the markers were read.
func (c check) trustMarkers(markers marker.State, sawAll bool) {
	if !sawAll {
		markers = marker.State{}
	}
	c.checkedAt.Store(&markers)
}

// pagesAreVouchedFor reports whether the markers say that no page has changed since the last check.
func (c check) pagesAreVouchedFor(ctx context.Context) bool {
	markers, _ := marker.Read(ctx, c.f.Markers) // a check reports the error
	return markers.Unchanged(*c.checkedAt.Load())
}

// askForPages goes on until the pages and the files lead to nothing new.
func (c check) askForPages(ctx context.Context, pass *pagePass, wanted func(inventory.Dynamic) bool) error {
	for isFirst := true; ; isFirst = false {
		if err := c.resolveLinks(ctx); err != nil {
			return err
		}
		asked := pass.asked
		if err := pass.run(ctx, wanted); err != nil {
			return err
		}
		if pass.asked == asked && (!isFirst || pass.asked == 0) {
			return nil
		}
		wanted = func(d inventory.Dynamic) bool { return d.Due == inventory.DueAsNew }
	}
}

// resolveLinks has the file worker list what is pending, if anything is.
func (c check) resolveLinks(ctx context.Context) error {
	pending, err := c.f.inventory.Pending()
	if err != nil || len(pending) == 0 && c.f.inventory.Obeys(c.f.policy) {
		return err
	}
	return c.f.files.settle(ctx)
}

func (c check) finish(ctx context.Context, sitemapsAreSound bool) error {
	f := c.f
	live, err := f.inventory.CountLive()
	if err != nil {
		return err
	}
	if !f.inventory.Whole() {
		if live == 0 && f.files.someFailed() {
			return outagef("the requests for all files failed")
		}
		f.tracker.allowance.forgive()
	}
	if !f.inventory.Obeys(f.policy) {
		if err := reconcile(ctx, f); err != nil {
			return err
		}
	}
	f.notices.end(topicState)
	if sitemapsAreSound && f.notices.end(topicOutage) {
		f.Log.Info("the site is back")
	}
	return c.explainEmptyList()
}

const nothingPublished = "nothing is listed, because listing starts from the home page and the sitemaps, and the site serves neither; " +
	"add an index.html or a sitemap, or write in oai_pmh: publish GLOB for some files, or list all for the whole folder"

func (c check) explainEmptyList() error {
	live, err := c.f.inventory.CountLive()
	if err == nil && live == 0 && c.f.Listing == Linked {
		c.f.notices.say(topicEmpty, slog.LevelError, nothingPublished)
	}
	return err
}

// runWithoutPages reads the sitemaps, and applies new rules if the links of all
// pages are known. It reports whether a check is needed that would reach no backend.
func (c check) runWithoutPages(ctx context.Context) (isFree bool, err error) {
	f := c.f
	c.readMarkers(ctx)
	if _, err := c.relister.run(ctx, f.site); err != nil {
		return false, err
	}
	if f.inventory.Obeys(f.policy) {
		f.files.backlog.flush()
		return false, nil
	}
	if err := f.files.settle(ctx); err != nil {
		return false, err
	}
	pages, err := c.surveyPages()
	if err != nil {
		return false, err
	}
	if f.inventory.Whole() && pages.unread == 0 {
		return false, reconcile(ctx, f)
	}
	return pages.count == 0 || pages.count == 1 && pages.hasHome && f.site.lastProxied.Load() == 0, nil
}

type pageSurvey struct {
	// unread counts the pages that may link to files which are not known to be published.
	count, unread int
	hasHome       bool
}

func (c check) surveyPages() (s pageSurvey, _ error) {
	err := c.f.inventory.EachDynamic(func(d inventory.Dynamic) error {
		known, err := c.f.inventory.Get(d.Path)
		if known.Live() && !known.Page {
			return err
		}
		s.count++
		s.hasHome = s.hasHome || d.Path == sitepath.Home
		if c.f.Listing == Linked && !known.LinksKept && (known.Live() || d.Due != inventory.NotDue) {
			s.unread++
		}
		return err
	})
	return s, err
}
