package pull

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// ErrNoEndpoint means that a site answers, but offers neither OAI-PMH nor ResourceSync.
var ErrNoEndpoint = errors.New("no OAI-PMH endpoint or ResourceSync source was found")

// Endpoint is a repository that has answered Identify, or a ResourceSync source.
type Endpoint struct {
	client           *oaipmh.Client
	identity         oaipmh.Identity
	header           http.Header // of the reply to Identify
	authority        authority
	site, answeredBy *url.URL
	collections      []collection
	wasAnnounced     bool
}

func (e *Endpoint) isSync() bool { return len(e.collections) > 0 }

// URL returns where the endpoint is asked.
func (e *Endpoint) URL() string { return e.client.BaseURL }

// Site returns the page that announced the endpoint, or else where it answered.
func (e *Endpoint) Site() *url.URL { return e.site }

// AnsweredBy returns where Identify's redirects ended, or nil for a ResourceSync source.
func (e *Endpoint) AnsweredBy() *url.URL { return e.answeredBy }

// Folder returns the top of the part of Site for which the endpoint speaks.
func (e *Endpoint) Folder() *url.URL {
	top := &url.URL{Scheme: e.site.Scheme, Host: e.site.Host, Path: "/"}
	if own, err := url.Parse(e.authority[0]); err == nil && own.Host == top.Host {
		return own
	}
	return top
}

// Discover finds the endpoint that seed is, or that the site at seed has.
func Discover(ctx context.Context, f *fetch.Fetcher, seed *url.URL) (*Endpoint, error) {
	direct := withoutArguments(seed)
	if !strings.HasSuffix(seed.Path, "/") && !strings.HasPrefix(path.Ext(seed.Path), ".htm") {
		if e, err := identifyEither(ctx, f, direct); !isNotAnEndpoint(err) {
			return e, err
		}
	}
	page, linked, err := readLink(ctx, f, seed)
	if err != nil {
		return nil, err
	}
	if linked != nil {
		return Linked(ctx, f, page, linked)
	}
	// A site with no front page has nowhere to put the link.
	guesses := []*url.URL{direct, UsualPlace(page)}
	if seed.Path == "/" {
		slices.Reverse(guesses)
	}
	var reasons []string
	for _, guess := range append(guesses, WellKnownPlace(page)) {
		e, err := identify(ctx, f, guess, isNotAnEndpoint)
		if !isNotAnEndpoint(err) {
			return e, err
		}
		reasons = append(reasons, err.Error())
	}
	return nil, fmt.Errorf("%w: %s links to none (%s); if the site has one elsewhere, give its URL",
		ErrNoEndpoint, page, strings.Join(slices.Compact(reasons), "; "))
}

// UsualPlace is where a site that announces no endpoint may yet have one.
func UsualPlace(site *url.URL) *url.URL {
	return &url.URL{Scheme: site.Scheme, Host: site.Host, Path: "/oai"}
}

var endpointName = regexp.MustCompile(`(?i)(?:^|/)oai(?:[-_]?pmh|-?provider|handler)?[\d.]*(?:[a-z]{2,4})?(?:/|$)`)

// LooksLikeEndpoint judges a URL by its spelling alone.
func LooksLikeEndpoint(u *url.URL) bool {
	return endpointName.MatchString(u.Path) || syncName.MatchString(u.Path) || u.Query().Has("verb")
}

// Direct returns the endpoint that u itself is.
func Direct(ctx context.Context, f *fetch.Fetcher, u *url.URL) (*Endpoint, error) {
	e, err := identifyEither(ctx, f, withoutArguments(u))
	if isNotAnEndpoint(err) {
		return nil, fmt.Errorf("%w: %w", ErrNoEndpoint, err)
	}
	return e, err
}

// Guess asks once whether u is an endpoint. It returns nil whatever goes wrong.
func Guess(ctx context.Context, f *fetch.Fetcher, u *url.URL) *Endpoint {
	e, _ := identify(ctx, f, u, func(error) bool { return true })
	return e
}

// Linked returns the endpoint that a page announces, which speaks for that page's site.
func Linked(ctx context.Context, f *fetch.Fetcher, page, announced *url.URL) (*Endpoint, error) {
	e, err := identify(ctx, f, announced, func(error) bool { return false })
	if err == nil {
		e.speakFor(page)
	}
	return e, err
}

// Again returns an endpoint that was found before, from what its Site and its URL were.
func Again(ctx context.Context, f *fetch.Fetcher, site, endpoint string) (*Endpoint, error) {
	page, pageErr := url.Parse(site)
	at, err := url.Parse(endpoint)
	if err := errors.Join(pageErr, err); err != nil {
		return nil, err
	}
	e, err := identifyEither(ctx, f, at)
	if err == nil {
		e.speakFor(page)
	}
	return e, err
}

// Recall asks once for an endpoint that was announced before. It returns nil whatever goes wrong.
func Recall(ctx context.Context, f *fetch.Fetcher, known pulls.Announcement) *Endpoint {
	page, pageErr := url.Parse(known.Page)
	at, err := url.Parse(known.Endpoint)
	if pageErr != nil || err != nil {
		return nil
	}
	e := Guess(ctx, f, at)
	if e != nil {
		e.speakFor(page)
	}
	return e
}

// WasAnnounced reports whether a page has led to the endpoint.
func (e *Endpoint) WasAnnounced() bool { return e.wasAnnounced }

func (e *Endpoint) speakFor(page *url.URL) {
	e.wasAnnounced = true
	e.authority = append(e.authority, folderOf(page))
	e.site = page
}

// withoutArguments lets users paste a request that they have tried in a browser.
func withoutArguments(u *url.URL) *url.URL {
	query := u.Query()
	if !query.Has("verb") {
		return u
	}
	for _, name := range []string{"verb", "identifier", "metadataPrefix", "from", "From", "until", "set", "resumptionToken"} {
		query.Del(name)
	}
	bare := *u
	bare.RawQuery = query.Encode()
	return &bare
}

func isNotAnEndpoint(err error) bool {
	status, refused := errors.AsType[*oaipmh.StatusError](err)
	return errors.Is(err, oaipmh.ErrNotOAI) || errors.Is(err, errNotSync) || refused && status.Status < http.StatusInternalServerError
}

// identifyEither is for a URL that the user has given, which may speak either protocol.
func identifyEither(ctx context.Context, f *fetch.Fetcher, at *url.URL) (*Endpoint, error) {
	e, err := identify(ctx, f, at, isNotAnEndpoint)
	if errors.Is(err, oaipmh.ErrNotOAI) {
		if source, syncErr := identifySync(ctx, f, at, isNotAnEndpoint); !isNotAnEndpoint(syncErr) {
			return source, syncErr
		}
	}
	return e, err
}

// identify does not retry after an error for which isFinal is true.
func identify(ctx context.Context, f *fetch.Fetcher, at *url.URL, isFinal func(error) bool) (*Endpoint, error) {
	if syncName.MatchString(at.Path) {
		return identifySync(ctx, f, at, isFinal)
	}
	tracker := &redirectTracker{fetcher: f}
	e := &Endpoint{client: &oaipmh.Client{BaseURL: at.String(), HTTP: tracker, Patience: -1}}
	err := f.Retry(ctx, e.URL(), func() (err error) {
		e.identity, err = e.client.Identify(ctx)
		if err != nil && isFinal(err) {
			return fetch.Permanent(err)
		}
		return classify(err)
	})
	if err != nil {
		return nil, err
	}
	e.header = tracker.header
	e.client.HTTP = f // a list has no time limit
	e.authority = authority{folderOf(at), folderOf(tracker.answeredBy)}
	e.site = tracker.answeredBy
	e.answeredBy = tracker.answeredBy
	return e, nil
}

// redirectTracker notes where the last request ended up, and the header that it got there.
type redirectTracker struct {
	fetcher    *fetch.Fetcher
	answeredBy *url.URL
	header     http.Header
}

func (t *redirectTracker) Do(req *http.Request) (*http.Response, error) {
	resp, err := t.fetcher.DoInTime(req)
	if err == nil {
		t.answeredBy = resp.Request.URL
		t.header = resp.Header
	}
	return resp, err
}

// readLink returns the page that seed leads to, and the endpoint, if any, that
// its Link header announces.
func readLink(ctx context.Context, f *fetch.Fetcher, seed *url.URL) (page, endpoint *url.URL, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, seed.String(), nil)
	if err != nil {
		return nil, nil, err
	}
	err = f.Retry(ctx, seed.String(), func() error {
		resp, err := f.DoInTime(req)
		if err != nil {
			return fmt.Errorf("%s: %w", seed, err)
		}
		_, _ = io.CopyN(io.Discard, resp.Body, 256<<10) // only so that the connection can be used again
		page = resp.Request.URL
		endpoint = Announced(page, resp.Header)
		return resp.Body.Close()
	})
	return page, endpoint, err
}

// Announced returns the endpoint in a page's Link header, or nil.
func Announced(page *url.URL, header http.Header) *url.URL {
	for _, link := range links.InHeader(header) {
		if endpoint, err := weburl.Resolve(page, link.Target); err == nil && link.IsEndpoint() {
			return endpoint
		}
	}
	return nil
}
