package chromium

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
)

// lastLook is how long a page that has used up its time may take to show what it has.
const lastLook = 2 * time.Second

var (
	errTimeLimit = errors.New("the page reached its time limit")
	errTooMany   = fmt.Errorf("the page made more than %d requests", maxRequests)
	// errNoDocument means that the findings say why there is nothing to look at.
	errNoDocument = errors.New("no document")
)

// A visitor takes one page through the steps of a visit.
type visitor struct {
	visit    Visit
	tab      *tab
	guard    *guard
	clock    *clock
	traffic  *traffic
	findings *findings
	// activity is the top frame's, at the last look.
	activity    activity
	screenshot  []byte
	loaded      []Resource
	routesTried []string
}

// visit fails only if the page was never asked for.
func visit(ctx context.Context, b *browser, v Visit) (Result, error) {
	if v.TimeLimit <= 0 {
		v.TimeLimit = DefaultTimeLimit
	}
	if !isWebURL(v.URL) {
		return Result{Problem: "only http and https URLs are opened", IsCutShort: true}, nil
	}
	s := &visitor{visit: v, clock: &clock{}, findings: &findings{}}
	s.traffic = newTraffic(s.clock, v.TimeLimit/3)
	proxy, err := startProxy(ctx, v.Handler, s.traffic, b.certificate)
	if err != nil {
		return Result{}, err
	}
	defer proxy.close()
	s.tab, err = openTab(b, proxy.address, v.AddedScript)
	if err != nil {
		return Result{}, err
	}
	defer s.tab.close()
	// What a page sends as it is closed is not part of it.
	defer proxy.refuseRequests()

	steps, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	defer context.AfterFunc(b.ctx, func() { abort(nil) })()
	s.guard = &guard{tab: s.tab, proxyPassword: proxy.password, mayFollow: v.MayFollow, findings: s.findings, abort: abort}
	if err := s.guard.start(); err != nil {
		return Result{}, err
	}
	defer s.guard.pin()

	var timing sync.WaitGroup
	timing.Go(func() {
		if s.clock.runUntil(steps, v.TimeLimit, s.isWaiting) {
			abort(errTimeLimit)
		}
	})
	err = s.takeSteps(steps)
	if err != nil && steps.Err() != nil {
		err = context.Cause(steps)
	}
	abort(nil)
	timing.Wait()

	if err != nil && b.isDead() {
		return Result{Problem: "the browser died", IsCutShort: true, BrowserDied: true}, nil
	}
	if err != nil {
		s.cutShort(ctx, err)
	}
	result := s.findings.result()
	result.RoutesTried = s.routesTried
	result.Screenshot = s.screenshot
	result.Loaded = s.loaded
	result.IsCutShort = err != nil && result.Problem != "" && !s.guard.isPinnedNow()
	return result, nil
}

func (s *visitor) isWaiting() bool {
	return s.visit.IsWaiting != nil && !s.traffic.isOnlyPolling() && s.visit.IsWaiting()
}

func (s *visitor) takeSteps(ctx context.Context) error {
	if err := s.navigate(ctx); err != nil {
		return err
	}
	// A page that reloads, or is followed to another, starts again.
	for {
		err := s.explore(ctx)
		if err == nil || ctx.Err() != nil {
			return err
		}
		before := s.activity.Document
		if s.look(ctx) != nil || s.activity.Document == before {
			return err
		}
	}
}

func (s *visitor) navigate(ctx context.Context) error {
	navigated, err := cdp.Call(ctx, s.tab.session, page.Navigate, page.NavigateParams{URL: s.visit.URL})
	switch {
	case err != nil:
		return err
	case navigated.IsDownload:
		s.findings.addProblem(problemDownload)
		return errNoDocument
	case s.findings.result().MovedTo != "" && navigated.ErrorText != "":
		return errNoDocument
	case navigated.ErrorText != "":
		return errors.New("the page did not load: " + navigated.ErrorText)
	}
	return nil
}

func (s *visitor) explore(ctx context.Context) error {
	if err := s.settle(ctx, afterLoad); err != nil {
		return err
	}
	if err := s.read(ctx); err != nil {
		return err
	}
	if err := s.photograph(ctx); err != nil {
		return err
	}
	if err := s.scroll(ctx); err != nil {
		return err
	}
	frames := s.tab.foreignFrames(ctx)
	if err := s.playMedia(ctx, frames); err != nil {
		return err
	}
	if err := s.read(ctx); err != nil {
		return err
	}
	s.readFrames(ctx, frames)
	if !s.activity.IsLoaded {
		s.findings.addProblem("the page never finished loading")
	}
	if !s.activity.HasRouter {
		return nil
	}
	return s.provokeRoutes(ctx)
}

func (s *visitor) read(ctx context.Context) error {
	r, err := call[reading](ctx, s.tab.top, "readPage()")
	if err != nil {
		return err
	}
	s.findings.addPage(r)
	if s.activity.HasRouter {
		s.findings.addRoutes(r.WithoutTarget)
	}
	s.loaded = s.traffic.loadedSoFar()
	return nil
}

func (s *visitor) readFrames(ctx context.Context, frames []*frame) {
	ctx, cancel := context.WithTimeout(ctx, framePatience)
	defer cancel()
	for _, f := range frames {
		if r, err := call[reading](ctx, f, "readPage()"); err == nil {
			s.findings.addFrame(r)
		}
	}
}

func (s *visitor) photograph(ctx context.Context) error {
	isDrawn, err := call[bool](ctx, s.tab.top, "pose()")
	if err != nil || !isDrawn {
		return err
	}
	s.screenshot, err = s.tab.screenshot(ctx)
	s.loaded = s.traffic.loadedSoFar()
	return err
}

// cutShort notes why the steps ended, and keeps what a page that still answers has to show.
func (s *visitor) cutShort(ctx context.Context, reason error) {
	if errors.Is(reason, errNoDocument) {
		return
	}
	if errors.Is(reason, errMovedOut) && (s.findings.result().MovedTo != "" || s.guard.isPinnedNow()) {
		return
	}
	s.findings.addProblem(reason.Error())
	mayAnswer := errors.Is(reason, errTimeLimit) || errors.Is(reason, errTooMany)
	if !mayAnswer || s.guard.isPinnedNow() || s.activity.Document == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lastLook)
	defer cancel()
	if s.read(ctx) == nil && s.screenshot == nil {
		_ = s.photograph(ctx) // the page has its problem already
	}
}
