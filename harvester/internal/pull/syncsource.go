package pull

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

var errNotSync = errors.New("it is not a ResourceSync document")

// A source description names at most this many capability lists.
const maxCollections = 1000

// A collection is what one ResourceSync capability list covers. Either list may be nil.
type collection struct {
	name               string
	resources, changes *url.URL
}

// WellKnownPlace is where a site describes its ResourceSync lists.
func WellKnownPlace(site *url.URL) *url.URL {
	return &url.URL{Scheme: site.Scheme, Host: site.Host, Path: sitemap.WellKnown}
}

var syncName = regexp.MustCompile(`(?i)/\.well-known/resourcesync$|(?:capability|resource|change)[-_]?list[^/]*\.xml$`)

func readDocument(ctx context.Context, f *fetch.Fetcher, u *url.URL) (_ *sitemap.Document, answeredBy *url.URL, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, nil, err
	}
	response, err := f.DoInTime(request)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", u, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, nil, fmt.Errorf("%s: %w", u, &oaipmh.StatusError{Status: response.StatusCode})
	}
	document, err := readLeniently(f.Spools, response.Body)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", u, err)
	}
	return document, response.Request.URL, nil
}

// identifySync reads a source description, a capability list, or one of its lists.
func identifySync(ctx context.Context, f *fetch.Fetcher, at *url.URL, isFinal func(error) bool) (*Endpoint, error) {
	e := &Endpoint{client: &oaipmh.Client{BaseURL: at.String()}}
	err := f.Retry(ctx, e.URL(), func() error {
		document, answeredBy, err := readDocument(ctx, f, at)
		if _, malformed := errors.AsType[*sitemap.SyntaxError](err); malformed {
			err = fmt.Errorf("%w: %w", errNotSync, err)
		}
		if err == nil {
			// Resources are fetched from their own URLs, so the whole site can be its source's.
			e.site = &url.URL{Scheme: answeredBy.Scheme, Host: answeredBy.Host, Path: "/"}
			e.authority = authority{folderOf(e.site), weburl.Origin(at) + "/"}
			e.collections, err = collectionsOf(ctx, f, at, document)
		}
		if err != nil && isFinal(err) {
			return fetch.Permanent(err)
		}
		return classify(err)
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

func collectionsOf(ctx context.Context, f *fetch.Fetcher, at *url.URL, document *sitemap.Document) (found []collection, _ error) {
	if document.Meta.Capability != sitemap.Description {
		found = appendCollection(nil, at, document)
	} else {
		for _, e := range document.Entries[:min(len(document.Entries), maxCollections)] {
			list, err := weburl.Resolve(at, e.URL)
			if err != nil || list.Host != at.Host {
				continue
			}
			capabilities, _, err := readDocument(ctx, f, list)
			if err != nil {
				return nil, err
			}
			found = appendCollection(found, list, capabilities)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s: %w with a resource list or a change list", at, errNotSync)
	}
	return found, nil
}

func appendCollection(all []collection, at *url.URL, document *sitemap.Document) []collection {
	c := collection{name: at.String()}
	lists := document.Entries
	if document.Meta.Capability != sitemap.CapabilityList {
		lists = []sitemap.Entry{{URL: at.String(), Meta: &document.Meta}}
	}
	for _, list := range lists {
		u, _ := weburl.Resolve(at, list.URL) // nil leaves the list out
		switch list.MetaOrEmpty().Capability {
		case sitemap.ResourceList:
			c.resources = u
		case sitemap.ChangeList:
			c.changes = u
		}
	}
	if c.resources == nil && c.changes == nil {
		return all
	}
	return append(all, c)
}
