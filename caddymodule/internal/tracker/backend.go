package tracker

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// observedSite notes whether the server behind a site is answering.
type observedSite struct {
	site probe.Site
	// unanswered counts the probes that are waiting for a head.
	unanswered atomic.Int64
	// When a probe last began, and when another server last answered one, in Unix nanoseconds.
	lastBegun, lastProxied atomic.Int64
}

func (s *observedSite) Ask(ctx context.Context, path string, conditions http.Header, body func(probe.Head) io.Writer) (probe.Head, error) {
	s.unanswered.Add(1)
	s.lastBegun.Store(time.Now().UnixNano())
	var hasHead atomic.Bool
	noteHead := func() {
		if !hasHead.Swap(true) {
			s.unanswered.Add(-1)
		}
	}
	defer noteHead()
	head, err := s.site.Ask(ctx, path, conditions, func(head probe.Head) io.Writer {
		noteHead()
		return body(head)
	})
	if head.Proxied && head.Status != 0 {
		s.lastProxied.Store(time.Now().UnixNano())
	}
	return head, err
}

// hangsSince reports whether a probe has long been waiting, and no backend has answered since some time.
func (s *observedSite) hangsSince(t time.Time) bool {
	isSilent := time.Since(time.Unix(0, s.lastBegun.Load())) > hangPatience/2
	return s.unanswered.Load() > 0 && isSilent && s.lastProxied.Load() < t.UnixNano()
}

// A backend is a site that is asked for one thing at a time, at a limited rate,
// and left alone for as long as it has worked. It implements probe.Site.
type backend struct {
	site      probe.Site
	interval  time.Duration
	allowance *allowance
	// requests counts those that were charged.
	requests atomic.Int64

	turn      chan struct{}
	notBefore time.Time // guarded by turn
}

const longestRest = 10 * time.Second

func newBackend(site probe.Site, rate int, a *allowance) *backend {
	return &backend{site: site, interval: time.Second / time.Duration(rate), allowance: a, turn: make(chan struct{}, 1)}
}

func (b *backend) Ask(ctx context.Context, path string, conditions http.Header, body func(probe.Head) io.Writer) (probe.Head, error) {
	return b.ask(ctx, isComputed, func() (probe.Head, error) { return b.site.Ask(ctx, path, conditions, body) })
}

// isComputed reports whether an answer took more than a look at the disk. It
// need not be proxied for that, since PHP can run inside Caddy.
func isComputed(head probe.Head) bool {
	return head.Proxied || head.Status == http.StatusOK && head.Validator() == 0
}

func (b *backend) ask(ctx context.Context, isCostly func(probe.Head) bool, send func() (probe.Head, error)) (probe.Head, error) {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return probe.Head{}, ctx.Err()
	}
	if err := wait.For(ctx, time.Until(b.notBefore)); err != nil {
		return probe.Head{}, err
	}
	began := time.Now()
	head, err := send()
	if isCostly(head) || err != nil {
		took := time.Since(began)
		b.notBefore = time.Now().Add(max(b.interval-took, min(took, longestRest)))
		b.requests.Add(1)
		b.allowance.spend()
	}
	return head, err
}

// renderedFiles is a backend for files, of which those that Caddy renders itself are free.
type renderedFiles struct{ backend *backend }

func (r renderedFiles) Ask(ctx context.Context, path string, conditions http.Header, body func(probe.Head) io.Writer) (probe.Head, error) {
	isProxied := func(head probe.Head) bool { return head.Proxied }
	return r.backend.ask(ctx, isProxied, func() (probe.Head, error) { return r.backend.site.Ask(ctx, path, conditions, body) })
}
