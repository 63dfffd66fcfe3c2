package chromium

import (
	"context"
	"fmt"
	"time"
)

const (
	// maxGrowths is how often a page may grow when its end is reached.
	maxGrowths = 25
	maxHovers  = 50
	maxRoutes  = 25
)

// share returns the moment on the page's clock by which a step has used a share of the time that is left.
func (s *visitor) share(fraction float64) time.Duration {
	now := s.clock.now()
	return now + time.Duration(fraction*float64(s.visit.TimeLimit-now))
}

// A scrolled is the outcome of one step of scrolling.
type scrolled struct {
	HasMoved bool `json:"hasMoved"`
	// Growths counts the times that something grew while it was scrolled near its end.
	Growths int `json:"growths"`
}

// scroll takes the page and its scrolling boxes to their ends.
func (s *visitor) scroll(ctx context.Context) error {
	deadline := s.share(0.5)
	// Waiting at each step is given up while it brings no requests.
	const mostIdleSteps = 15
	idleSteps := 0
	isSettled := true
	growths := 0
	for {
		_, before := s.traffic.state()
		step, err := call[scrolled](ctx, s.tab.top, fmt.Sprintf("scrollOn(%t)", s.activity.WatchesScroll))
		if err != nil {
			return err
		}
		if !step.HasMoved && isSettled {
			return nil
		}
		if step.Growths > maxGrowths || s.clock.now() > deadline {
			s.findings.addProblem("the page did not stop scrolling")
			return s.settle(ctx, afterProd)
		}
		if step.Growths > growths {
			growths = step.Growths
			s.traffic.prodded()
			err = s.read(ctx)
		}
		isSettled = !step.HasMoved
		switch {
		case err != nil:
		case isSettled:
			err = s.settle(ctx, afterProd)
		case idleSteps < mostIdleSteps:
			err = s.settle(ctx, afterStep)
		}
		if err != nil {
			return err
		}
		idleSteps++
		if _, after := s.traffic.state(); after != before {
			idleSteps = 0
		}
	}
}

// A playback is the state of a frame's video and audio.
type playback struct {
	Elements   int `json:"elements"`
	Unfinished int `json:"unfinished"`
	// Progress rises as they load and play.
	Progress float64 `json:"progress"`
}

// playMedia plays media until players have loaded all their segments, or make no progress.
func (s *visitor) playMedia(ctx context.Context, frames []*frame) error {
	const longestStall = 3 * time.Second
	deadline := s.share(0.6)
	lastProgress := s.clock.now()
	var last playback
	for {
		now, err := call[playback](ctx, s.tab.top, "playOn()")
		if err != nil {
			return err
		}
		frames = playInFrames(ctx, frames, &now)
		if now.Elements == 0 {
			return nil
		}
		if now.Progress != last.Progress {
			lastProgress = s.clock.now()
			s.traffic.prodded()
		}
		last = now
		isBusy, _ := s.traffic.state()
		if now.Unfinished == 0 || !isBusy && s.clock.now()-lastProgress > longestStall {
			return s.settle(ctx, afterProd)
		}
		if s.clock.now() > deadline {
			s.findings.addProblem("the page's media did not load to the end in time")
			return nil
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

// playInFrames adds the frames' playback to a sum, and returns those that have media.
func playInFrames(ctx context.Context, frames []*frame, sum *playback) []*frame {
	var playing []*frame
	for _, f := range frames {
		ctx, cancel := context.WithTimeout(ctx, framePatience)
		state, err := call[playback](ctx, f, "playOn()")
		cancel()
		if err != nil || state.Elements == 0 {
			continue
		}
		playing = append(playing, f)
		sum.Elements += state.Elements
		sum.Unfinished += state.Unfinished
		sum.Progress += state.Progress
	}
	return playing
}

// provokeRoutes has a single-page application load what it would if a reader
// followed its links. That differs from what a direct load of each route asks for.
func (s *visitor) provokeRoutes(ctx context.Context) error {
	s.guard.pin()
	deadline := s.share(0.7)
	addresses, err := call[[]string](ctx, s.tab.top, "listRoutes()")
	if err != nil {
		return err
	}
	var wanted []int
	for i, address := range addresses {
		if len(wanted) < maxHovers && (s.visit.WantsRoute == nil || s.visit.WantsRoute(address)) {
			wanted = append(wanted, i)
		}
	}
	if _, err := s.provoke(ctx, "hoverOver", wanted, afterStep, s.share(0.2)); err != nil {
		return err
	}
	tried, err := s.provoke(ctx, "goToRoute", wanted[:min(len(wanted), maxRoutes)], afterProd, deadline)
	for _, i := range wanted[:tried] {
		s.routesTried = append(s.routesTried, addresses[i])
	}
	return err
}

// provoke calls a function of scripts/prod.js for some routes, by their numbers. Many
// pages listen to the history only to count visitors, so it stops if nothing comes of it.
func (s *visitor) provoke(ctx context.Context, function string, routes []int, wait lull, deadline time.Duration) (tried int, _ error) {
	const trials = 4
	_, changesBefore := s.traffic.state()
	mutationsBefore := s.activity.Mutations
	for tried < len(routes) && s.clock.now() < deadline {
		s.traffic.prodded()
		if _, err := call[bool](ctx, s.tab.top, fmt.Sprintf("%s(%d)", function, routes[tried])); err != nil {
			return tried, err
		}
		if err := s.settle(ctx, wait); err != nil {
			return tried, err
		}
		tried++
		_, changes := s.traffic.state()
		if tried >= trials && changes == changesBefore && s.activity.Mutations == mutationsBefore {
			break
		}
	}
	return tried, nil
}
