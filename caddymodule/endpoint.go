package caddymodule

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

const (
	// Below the endpoint.
	schemaPath = "/crate.xsd"
	// How long a request waits for changes that have been noticed, or for a
	// scan, before it is answered without them.
	catchUpTime = 2 * time.Second
)

func serveSchema(w http.ResponseWriter, r *http.Request) error {
	if isProbe(r) {
		return caddyhttp.Error(http.StatusNotFound, nil)
	}
	w.Header().Set("Content-Type", "text/xml; charset=utf-8")
	_, err := io.WriteString(w, crate.Schema())
	return err
}

func (s *site) serveEndpoint(w http.ResponseWriter, r *http.Request) error {
	// A file or template must not lead a probe back in. The sub-requests of
	// templates drop the context, but carry this header.
	if isProbe(r) || r.Header.Get("Caddy-Templates-Include") != "" {
		return caddyhttp.Error(http.StatusNotFound, nil)
	}
	patience, cancel := context.WithTimeout(r.Context(), catchUpTime)
	defer cancel()
	held, err := s.holdForRequest(patience)
	if err != nil {
		s.sayNotRunning(w)
		return nil
	}
	defer func() {
		if err := held.release(); err != nil {
			s.log.Error("closing the state", "error", err)
		}
	}()
	held.CatchUp(patience)

	a := s.address.Load()
	repo := &repository{site: s, address: a, inventory: held.Inventory, runner: s.runner.Share()}
	if !s.config.CacheOff {
		repo.runner.Cache = held.cache.Load()
	}
	defer repo.leave()
	(&oaipmh.Handler{Repository: repo, BaseURL: a.endpoint, Now: held.Now, Logger: s.log}).ServeHTTP(w, r)
	return nil
}

func (s *site) sayNotRunning(w http.ResponseWriter) {
	if s.misconfigured.Load() {
		http.Error(w, "This OAI-PMH endpoint is misconfigured. The server's log says how to mend it.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Retry-After", "5")
	http.Error(w, "This OAI-PMH endpoint is not running. If that lasts, the server's log says why.", http.StatusServiceUnavailable)
}

var errNotRunning = errors.New("the site has not come up")

// holdForRequest keeps the state open through any reload until it is released.
func (s *site) holdForRequest(ctx context.Context) (*state, error) {
	select {
	case <-s.tried:
	case <-ctx.Done():
		return nil, errNotRunning
	}
	own := s.state.Load()
	if own == nil {
		return nil, errNotRunning
	}
	held, err := holdState(own.key.dir)
	if err == nil && held != own { // it was closed meanwhile
		return nil, errors.Join(errNotRunning, held.release())
	}
	return held, err
}
