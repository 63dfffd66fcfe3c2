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
	"github.com/sheaf-archive/sheaf/internal/weburl"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// ErrNoEndpoint means that a site answers, but offers no OAI-PMH.
var ErrNoEndpoint = errors.New("no OAI-PMH endpoint was found")

// Endpoint is a repository that has answered Identify.
type Endpoint struct {
	client    *oaipmh.Client
	identity  oaipmh.Identity
	authority authority
}

// URL returns where the endpoint is asked.
func (e *Endpoint) URL() string { return e.client.BaseURL }

// Discover finds the endpoint that seed is, or that the site at seed has.
func Discover(ctx context.Context, f *fetch.Fetcher, seed *url.URL) (*Endpoint, error) {
	direct := withoutArguments(seed)
	if !strings.HasSuffix(seed.Path, "/") && !strings.HasPrefix(path.Ext(seed.Path), ".htm") {
		if e, err := identify(ctx, f, direct, true); !isSomethingElse(err) {
			return e, err
		}
	}
	page, linked, err := readLink(ctx, f, seed)
	if err != nil {
		return nil, err
	}
	if linked != nil {
		e, err := identify(ctx, f, linked, false)
		if err == nil {
			e.authority = append(e.authority, folderOf(page))
		}
		return e, err
	}
	// A site with no HTML at its front door has nowhere to put the link.
	guesses := []*url.URL{direct, {Scheme: page.Scheme, Host: page.Host, Path: "/oai"}}
	if seed.Path == "/" {
		slices.Reverse(guesses)
	}
	var reasons []string
	for _, guess := range guesses {
		e, err := identify(ctx, f, guess, true)
		if !isSomethingElse(err) {
			return e, err
		}
		reasons = append(reasons, err.Error())
	}
	return nil, fmt.Errorf("%w: %s links to none (%s); if the site has one elsewhere, give its URL",
		ErrNoEndpoint, page, strings.Join(slices.Compact(reasons), "; "))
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

func isSomethingElse(err error) bool {
	status, refused := errors.AsType[*oaipmh.StatusError](err)
	return errors.Is(err, oaipmh.ErrNotOAI) || refused && status.Status < http.StatusInternalServerError
}

// identify does not ask again if it is guessing and finds something else.
func identify(ctx context.Context, f *fetch.Fetcher, at *url.URL, guessing bool) (*Endpoint, error) {
	tracker := &redirectTracker{fetcher: f}
	e := &Endpoint{client: &oaipmh.Client{BaseURL: at.String(), HTTP: tracker, Patience: -1}}
	err := f.Retry(ctx, e.URL(), func() (err error) {
		if e.identity, err = e.client.Identify(ctx); guessing && isSomethingElse(err) {
			return fetch.Permanent(err)
		}
		return classify(err)
	})
	if err != nil {
		return nil, err
	}
	e.authority = authority{folderOf(at), folderOf(tracker.answeredBy)}
	return e, nil
}

// redirectTracker notes where the last request ended up.
type redirectTracker struct {
	fetcher    *fetch.Fetcher
	answeredBy *url.URL
}

func (t *redirectTracker) Do(req *http.Request) (*http.Response, error) {
	resp, err := t.fetcher.Do(req)
	if err == nil {
		t.answeredBy = resp.Request.URL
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
		resp, err := f.Do(req)
		if err != nil {
			return fmt.Errorf("%s: %w", seed, err)
		}
		_, _ = io.CopyN(io.Discard, resp.Body, 256<<10) // only so that the connection can be used again
		page, endpoint = resp.Request.URL, linkedEndpoint(resp)
		return resp.Body.Close()
	})
	return page, endpoint, err
}

var (
	linkValue   = regexp.MustCompile(`<([^>]*)>((?:"[^"]*"|[^,"])*)`)
	linkProfile = regexp.MustCompile(`(?i);\s*profile\s*=\s*(?:"([^"]*)"|([^\s;]+))`)
)

func linkedEndpoint(resp *http.Response) *url.URL {
	for _, link := range linkValue.FindAllStringSubmatch(strings.Join(resp.Header.Values("Link"), ","), -1) {
		profile := linkProfile.FindStringSubmatch(link[2])
		if profile == nil || !slices.Contains(strings.Fields(profile[1]+profile[2]), oaipmh.Namespace) {
			continue
		}
		if endpoint, err := weburl.Resolve(resp.Request.URL, link[1]); err == nil {
			return endpoint
		}
	}
	return nil
}
