package caddymodule

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/caddyauth"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/lists"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
)

// A trial is a probe of the handler's own paths, which the handler lets pass.
type trial struct {
	reached atomic.Bool
	// returned stays false if a later route aborts the request.
	returned atomic.Bool
}

type trialKey struct{}

func (t *trial) pass(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	t.reached.Store(true)
	err := next.ServeHTTP(w, r)
	t.returned.Store(true)
	return err
}

type trialResult struct {
	// reached says that the request came to the handler, and refused that a route before or after it denied access.
	reached, refused bool
	status           int
}

func (p *prober) try(ctx context.Context, path string) trialResult {
	var t trial
	request := p.request(strings.TrimPrefix(path, "/"), nil)
	answer, err := p.send(ctx, request.WithContext(context.WithValue(request.Context(), trialKey{}, &t)), probe.NoBody) //nolint:contextcheck // a probe has its own
	result := trialResult{reached: t.reached.Load(), status: answer.head.Status}
	switch result.status {
	case 0:
		result.refused = err == nil && !t.returned.Load()
	case http.StatusUnauthorized, http.StatusForbidden:
		// What a backend says of a path that it never gets is no rule of the site's.
		result.refused = !result.reached || !answer.head.Proxied
	}
	return result
}

// isAccessRule reports whether a handler may deny a request.
func isAccessRule(handler caddyhttp.MiddlewareHandler) bool {
	switch h := handler.(type) {
	case *caddyauth.Authentication, *caddyhttp.StaticError:
		return true
	case *caddyhttp.StaticResponse:
		return h.Abort || strings.HasPrefix(h.StatusCode.String(), "4")
	case *reverseproxy.Handler:
		return len(h.HandleResponse) > 0 // as in forward_auth
	}
	return false
}

// checkAccessRules fails if the site means to restrict the endpoint, but leaves some or all of it open.
func (s *site) checkAccessRules(ctx context.Context, probes *prober) error {
	if !probes.address.hasAccessRules { // which spares a backend the requests
		return nil
	}
	path := s.config.Path
	endpoint := probes.try(ctx, path)
	if endpoint.reached {
		if !endpoint.refused {
			return nil
		}
		// A rule for every unknown path is not about the endpoint.
		if other := probes.try(ctx, "/sheaf-probe-"+path[1:]); other.refused && other.status == endpoint.status {
			return nil
		}
		return fmt.Errorf("the access rule for %s runs after oai_pmh, so it would keep nobody out; put both inside: route %[1]s* { ... }", path)
	}
	for _, below := range []string{statusPath, lists.Sitemap, lists.Resources, lists.Changes} {
		if part := probes.try(ctx, path+below); part.reached {
			return fmt.Errorf("%s is restricted, but %s would be open to anyone; write the access rule for %[1]s*", path, path+below)
		}
	}
	return nil
}

// checkReachable finds an endpoint that the site's routes keep requests from.
func (s *site) checkReachable(ctx context.Context, probes *prober, survey *Survey) error {
	path := s.config.Path
	endpoint := probes.try(ctx, path)
	switch {
	case endpoint.reached:
		return nil
	case endpoint.status == http.StatusNotFound:
		s.log.Warn("anonymous visitors get 404 at " + path + "; if that is not intended, look for a matcher, rewrite or handle that keeps requests from oai_pmh")
	case !endpoint.refused:
		return fmt.Errorf("requests for %s get %d without reaching oai_pmh; move the try_files, rewrite or redir that catches them into a handle block", path, endpoint.status)
	}
	survey.Guarded = true
	return nil
}
