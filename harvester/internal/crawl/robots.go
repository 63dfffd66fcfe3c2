package crawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	robotsPath = "/robots.txt"
	// RFC 9309 sets both.
	robotsLifetime  = 24 * time.Hour
	robotsRedirects = 5
)

// learnRobots makes one attempt. The task that needs the answer stays queued.
func (v *visit) learnRobots(ctx context.Context, t *task) error {
	line := archive.LogEntry{Via: t.URL, Hops: t.Follow(links.Link{Kind: scope.Prerequisite}).Hops, Rule: archive.RulePrerequisite}
	isLast := v.site.Attempts+1 >= fetch.Attempts
	text, err := v.fetchRobots(ctx, v.url, func(u *url.URL, r *fetch.Recording) error {
		if u.Path != robotsPath || t.Probe != "" || !isLast && cmp.Or(r.Fault(), r.Cut) != nil && !fetch.IsPermanent(r.Cut) {
			return v.consult(u, r)
		}
		return v.keepRobots(ctx, u, r, line)
	})
	if ctx.Err() != nil || errors.Is(err, archive.ErrStorage) {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	s := &v.site
	_, answered := errors.AsType[answeredError](err)
	switch s.Attempts++; {
	case err == nil:
		s.RobotsText, s.RobotsFault = text, ""
	case errors.Is(err, fetch.ErrBlocked) && !answered:
		s.Attempts, s.RetryAt = 0, time.Now().Add(tickInterval)
		return nil // the next visit screens its task out
	case t.Bare && !answered && !errors.Is(err, fetch.ErrPrivateAddress) && !errors.Is(err, fetch.ErrNoSuchName):
		s.Attempts = 0
		v.fallBack(t, err)
		return nil
	case !isLast && !fetch.IsPermanent(err):
		s.RetryAt = time.Now().Add(v.fetcher.Backoff(s.Attempts))
		line.URL, line.Fate, line.Reason = v.origin+robotsPath, archive.FateRetried, err.Error()
		v.archive.Log(line)
		v.saveSite()
		return nil
	case !s.RobotsTime.IsZero() && s.RobotsFault == "":
		// The old copy holds while no new one can be had.
	case !answered && (errors.Is(err, fetch.ErrUnreachable) || errors.Is(err, fetch.ErrPrivateAddress)):
		s.Abandoned, s.Cause = err.Error(), fetch.CauseOf(err)
	default:
		s.RobotsFault = robotsFault(err)
	}
	s.RobotsTime, s.Attempts = time.Now(), 0
	v.applyRobots(v.url, s)
	v.saveSite()
	if t.Outside == 0 && s.Abandoned == "" && s.RobotsFault == "" {
		v.offerFront(t, v.url)
		v.offerSitemaps(t)
	}
	return nil
}

func robotsFault(err error) string { return "robots.txt could not be read (" + err.Error() + ")" }

// answeredError is a failure that came after the origin had answered.
type answeredError struct{ error }

func (e answeredError) Unwrap() error { return e.error }

// fetchRobots returns no text if the site has no rules. dispose is given each
// response, and closes it.
func (c *Crawl) fetchRobots(ctx context.Context, site *url.URL, dispose func(*url.URL, *fetch.Recording) error) ([]byte, error) {
	u := &url.URL{Scheme: site.Scheme, Host: site.Host, Path: robotsPath}
	for redirects := 0; u != nil && redirects <= robotsRedirects; redirects++ {
		r, err := c.fetcher.Try(ctx, fetch.Request{URL: u, Header: http.Header{"Accept-Encoding": {contentcoding.Accepted}}, CutAt: 2 * robots.MaxSize})
		if err != nil && redirects > 0 {
			err = answeredError{fmt.Errorf("it redirects to %s: %w", u, err)}
		}
		if err != nil {
			return nil, err
		}
		text, fault := readRobots(r)
		next := links.Location(u, r.Status, r.Header)
		if err := dispose(u, r); err != nil {
			return nil, err
		} else if fault != nil {
			return nil, answeredError{fault}
		} else if u = next; u == nil {
			return text, nil
		}
	}
	return nil, nil
}

func readRobots(r *fetch.Recording) ([]byte, error) {
	switch {
	case r.RetryAfter > fetch.Patience:
		return nil, fetch.Permanent(tooBusy(r))
	case r.Fault() != nil || r.Status/100 != 2 || r.Payload.Size == 0:
		return nil, r.Fault()
	case r.Cut != nil && !errors.Is(r.Cut, fetch.ErrTooLarge):
		return nil, r.Cut
	}
	body, err := contentcoding.Decode(r.Body(), r.Header.Values("Content-Encoding"))
	if err != nil {
		return nil, fetch.Permanent(err)
	}
	text, _ := io.ReadAll(io.LimitReader(body, robots.MaxSize+1)) // what can be read of it holds
	return text, nil
}

func (c *Crawl) consult(u *url.URL, r *fetch.Recording) error {
	c.archive.Log(r.Discard(archive.LogEntry{URL: u.String(), Fate: archive.FateConsulted}))
	return nil
}

// keepRobots stores a robots.txt once, however many origins redirect to it, and
// again whenever its own origin renews it.
func (v *visit) keepRobots(ctx context.Context, u *url.URL, r *fetch.Recording, line archive.LogEntry) (err error) {
	key, _ := keyOf(u)
	v.mu.Lock()
	if v.isForeign(u) {
		v.mu.Unlock()
		return v.consult(u, r) // only its own batch knows whether it is kept
	}
	mark := v.frontier.Mark(key)
	v.frontier.SetMark(key, mark&^markLeftOut|markTaken)
	v.mu.Unlock()
	if mark&markLeftOut != 0 {
		v.archive.Retract(u.String())
		v.observer.Reconsidered()
	}
	kept := mark&markTaken != 0
	if v.resumed && !kept {
		kept, err = v.archive.LoggedCapture(ctx, u.String())
	}
	if err != nil || kept && v.site.RobotsTime.IsZero() {
		return errors.Join(err, v.consult(u, r))
	}
	held, _ := v.archive.Latest(ctx, u.String()) // it is only to compare with
	_, err = v.store(ctx, u, r, held, line)
	return err
}

// offerFront begins a host of a broad crawl at its front page, wherever a link has
// led. It needs mu held, as does offerSitemaps.
func (v *visit) offerFront(t *task, front *url.URL) {
	if v.Broad && v.Patch == 0 && v.Scope.Contains(front) {
		trail := t.Follow(links.Link{URL: front, Kind: links.Guess})
		trail.Depth = t.Depth
		v.offer(offer{entry: entry{Via: t.URL, Trail: trail, Urgent: true}, url: front})
	}
}

func (v *visit) offerSitemaps(t *task) {
	named := v.site.robots.Sitemaps
	guessed := len(named) == 0 && (t.Seed || v.Broad && v.Patch == 0) && v.Scope.MaxHops > 1 && v.site.robots.Forbids(Agent, "/sitemap.xml") == ""
	if guessed {
		named = []string{"/sitemap.xml"}
	}
	for _, text := range named {
		if u, err := weburl.Resolve(v.url, text); err == nil {
			trail := t.Follow(links.Link{Kind: scope.Prerequisite}).Follow(links.Link{URL: u, Kind: links.Sitemap})
			trail.Depth, trail.Outside = t.Depth+1, 1
			v.offer(offer{entry: entry{Via: v.origin + robotsPath, Trail: trail, Guessed: guessed}, url: u})
		}
	}
}
