package capture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
)

// RobotsPath is where a site has its robots.txt.
const RobotsPath = "/robots.txt"

// RFC 9309 sets this.
const maxRobotsRedirects = 5

// Robots makes one attempt at a site's robots.txt. It returns no text if the site
// has no rules. dispose is given each response, and must close it.
func Robots(ctx context.Context, client Client, site *url.URL, dispose func(*url.URL, *fetch.Recording) error) ([]byte, error) {
	u := &url.URL{Scheme: site.Scheme, Host: site.Host, Path: RobotsPath}
	for redirects := 0; redirects <= maxRobotsRedirects; redirects++ {
		response, err := client.Try(ctx, fetch.Request{URL: u, Header: NewHeader(), CutAt: 2 * robots.MaxSize})
		if err != nil && redirects > 0 {
			return nil, answeredError{fmt.Errorf("it redirects to %s: %w", u, err)}
		}
		if err != nil {
			return nil, err
		}
		text, fault := readRobots(response)
		next := links.Location(u, response.Status, response.Header)
		if err := dispose(u, response); err != nil {
			return nil, err
		}
		if fault != nil {
			return nil, answeredError{fault}
		}
		if next == nil {
			return text, nil
		}
		u = next
	}
	return nil, nil
}

func readRobots(r *fetch.Recording) ([]byte, error) {
	switch {
	case asksForLongPause(r):
		return nil, fetch.Permanent(tooBusy(r))
	case r.Fault() != nil:
		return nil, r.Fault()
	case r.Status/100 != 2 || r.Payload.Size == 0:
		return nil, nil
	case r.Cut != nil && !errors.Is(r.Cut, fetch.ErrTooLarge):
		return nil, r.Cut
	}
	body, err := contentcoding.Decode(r.Body(), r.Header.Values("Content-Encoding"))
	if err != nil {
		return nil, fetch.Permanent(err)
	}
	text, _ := io.ReadAll(io.LimitReader(body, robots.MaxSize+1)) // the rules that can be read apply
	return text, nil
}

// DescribeRobotsFault words an error of Robots for the crawl log.
func DescribeRobotsFault(err error) string {
	return "robots.txt could not be read (" + err.Error() + ")"
}

type answeredError struct{ error }

func (e answeredError) Unwrap() error { return e.error }

// SiteAnswered reports whether an error of Robots came after the site itself had answered.
func SiteAnswered(err error) bool {
	_, answered := errors.AsType[answeredError](err)
	return answered
}
