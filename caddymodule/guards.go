package caddymodule

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/lists"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
)

// A trial is a probe of the handler's own paths, which the handler lets pass.
type trial struct{ reached atomic.Bool }

type trialKey struct{}

func (p *prober) try(ctx context.Context, path string) (reached bool, status int) {
	var t trial
	request := p.request(strings.TrimPrefix(path, "/"), nil)
	answer, _ := p.send(ctx, request.WithContext(context.WithValue(request.Context(), trialKey{}, &t)), probe.NoBody) //nolint:contextcheck // a probe has its own
	return t.reached.Load(), answer.head.Status
}

// checkGuards finds an endpoint that nobody can reach, and one that is only
// meant to be guarded.
func (s *site) checkGuards(ctx context.Context, probes *prober, survey *Survey) error {
	path := s.config.Path
	refuses := func(status int) bool {
		return status == 0 || status == http.StatusUnauthorized || status == http.StatusForbidden
	}
	reached, status := probes.try(ctx, path)
	switch _, otherStatus := probes.try(ctx, "/sheaf-probe-"+path[1:]); {
	case reached && refuses(status) && status != otherStatus:
		return fmt.Errorf("the guard of %s comes after oai_pmh, so anyone can harvest; put both inside: route %[1]s* { ... }", path)
	case reached:
		return nil
	case status == http.StatusNotFound:
		s.log.Warn("strangers get 404 at " + path + "; unless that is meant, look for a matcher, rewrite or handle that keeps them from oai_pmh")
	case !refuses(status):
		return fmt.Errorf("requests for %s get %d without reaching oai_pmh; put any try_files, rewrite or redir that takes them inside a handle block", path, status)
	}
	survey.Guarded = true
	for _, below := range []string{statusPath, lists.Sitemap, lists.Resources, lists.Changes} {
		if open, _ := probes.try(ctx, path+below); open {
			return fmt.Errorf("%s is guarded, but %s is open to anyone; write the guard for %[1]s*", path, path+below)
		}
	}
	return nil
}
