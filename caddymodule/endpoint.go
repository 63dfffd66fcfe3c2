package caddymodule

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/lists"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/store/boltfile"
	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
	"github.com/sheaf-archive/sheaf/internal/web/stateheader"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

const (
	// Below the endpoint.
	schemaPath = "/crate.xsd"
	statusPath = "/status"
	// How long a request waits for changes that have been noticed, or for a
	// scan, before it is answered without them.
	catchUpTime = 2 * time.Second
)

// A door answers one of the handler's own paths. Its error is for the log.
type door func(*repository, http.ResponseWriter, *http.Request) error

// doorOf returns nil for a path that is the site's.
func (s *site) doorOf(path string) door {
	rest, below := strings.CutPrefix(path, s.config.Path)
	switch {
	case path == sitemap.WellKnown:
		return func(r *repository, w http.ResponseWriter, _ *http.Request) error {
			return r.lists().WriteDescription(asXML(w))
		}
	case !below:
		return nil
	}
	switch rest {
	case "":
		return (*repository).serveOAI
	case statusPath:
		return (*repository).serveStatus
	case schemaPath:
		return func(_ *repository, w http.ResponseWriter, _ *http.Request) error {
			_, err := io.WriteString(asXML(w), crate.Schema())
			return err
		}
	case lists.Capabilities:
		return func(r *repository, w http.ResponseWriter, _ *http.Request) error {
			return r.lists().WriteCapabilities(asXML(w))
		}
	case lists.Sitemap, lists.Resources, lists.Changes:
		return func(r *repository, w http.ResponseWriter, request *http.Request) error {
			return r.serveList(w, request, rest)
		}
	}
	return nil
}

func asXML(w http.ResponseWriter) http.ResponseWriter {
	w.Header().Set("Content-Type", "text/xml; charset=utf-8")
	return w
}

func (s *site) serveOwn(open door, w http.ResponseWriter, r *http.Request) error {
	patience, cancel := context.WithTimeout(r.Context(), catchUpTime)
	defer cancel()
	out := s.meter(w, r)
	defer out.finish()
	forbidCaching(w)
	held, err := s.holdForRequest(patience)
	if err != nil {
		s.sayNotRunning(out)
		return nil
	}
	defer func() {
		if err := held.release(); err != nil {
			s.log.Error("closing the state folder failed", "error", err)
		}
	}()
	held.tracker.CatchUp(patience)

	repo := s.repositoryOf(r.Context(), held)
	defer repo.leave()
	repo.outcome, repo.patience = out, patience
	if err := open(repo, out, r); err != nil && r.Context().Err() == nil {
		s.log.Error("a request failed", "path", r.URL.Path, "error", advised(err))
		out.exchange.Broken = true
		if out.status != 0 {
			panic(http.ErrAbortHandler) // so that no part passes for the whole
		}
		s.sayNotRunning(out)
	}
	return nil
}

func advised(err error) error {
	if errors.Is(err, boltfile.ErrDamaged) {
		return errors.Join(err, errors.New(tracker.FixDamage))
	}
	return err
}

func (r *repository) serveOAI(w http.ResponseWriter, request *http.Request) error {
	handler := &oaipmh.Handler{Repository: r, BaseURL: r.address.endpoint, Now: r.now, Logger: r.site.log, Observer: r.outcome}
	w.Header().Add("Vary", "Accept")
	r.describeState(w.Header())
	// Some programs also accept HTML, but only browsers XHTML.
	if accept := request.Header.Get("Accept"); strings.Contains(accept, "text/html") && strings.Contains(accept, "application/xhtml+xml") {
		if request.Method == http.MethodGet && request.URL.RawQuery == "" {
			http.Redirect(w, request, r.address.endpoint+statusPath, http.StatusSeeOther)
			return nil
		}
		handler.Comment = "The status page is at " + r.address.endpoint + statusPath
	}
	handler.ServeHTTP(w, request)
	return nil
}

func (r *repository) lists() lists.Site {
	return lists.Site{BaseURL: r.address.baseURL, Endpoint: r.address.endpoint, URLOf: r.address.urlOf, GiveWay: r.giveWay}
}

// serveList brings the inventory up to date first, unless it is asked for a part of an index.
func (r *repository) serveList(w http.ResponseWriter, request *http.Request, name string) error {
	part := request.URL.Query().Get(lists.PartArgument)
	out := lists.NewReply(asXML(w))
	defer out.Close()
	var list *lists.List
	var err error
	out.Waiting(func() {
		if err = r.refresh(request.Context(), part != ""); err == nil {
			list, err = r.lists().Open(r.inventory, name, part)
		}
	})
	busy, isBusy := errors.AsType[*oaipmh.UnavailableError](err)
	switch {
	case err == nil:
		return list.Write(out)
	case out.Begun():
		return err
	case isBusy:
		w.Header().Set("Retry-After", strconv.Itoa(int(busy.RetryAfter.Seconds())))
		http.Error(w, busy.Reason, http.StatusServiceUnavailable)
	case errors.Is(err, inventory.ErrBadPosition):
		http.Error(w, "This list has no such part. Its parts are named in "+r.address.endpoint+name, http.StatusNotFound)
	default:
		return err
	}
	return nil
}

// describeState tells a harvester what the protocol cannot: that its last visit
// lies in a time which the state has lost, or that names have been withdrawn since.
func (r *repository) describeState(header http.Header) {
	stateheader.SetGaps(header, r.inventory.Gaps())
	if name, _ := r.inventory.Withdrawals(); name != "" { // the reply meets the same error
		header.Set(stateheader.Withdrawals, name)
	}
}

func (s *site) sayNotRunning(w http.ResponseWriter) {
	if s.misconfigured.Load() {
		http.Error(w, "This OAI-PMH endpoint is misconfigured. The server's log says how to fix it.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Retry-After", "5")
	http.Error(w, notRunningNotice, http.StatusServiceUnavailable)
}

const notRunningNotice = "This OAI-PMH endpoint is not running. If this continues, see the server's log."

var errNotRunning = errors.New("the endpoint has not started")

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

// refuseProbe keeps a file or template from leading a probe back in.
func refuseProbe(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	if trial, ok := r.Context().Value(trialKey{}).(*trial); ok {
		return trial.pass(w, r, next)
	}
	return caddyhttp.Error(http.StatusNotFound, nil)
}
