package capture

import (
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// An image of so few bytes is a single pixel.
const maxBeaconSize = 100

// A Unix time or a long random number makes a URL that only one page view uses.
var cacheBuster = regexp.MustCompile(`\d{10}`)

// reasonToSkip returns why a URL that no endpoint lists need not be requested
// again, or "". A CMS has such a URL for every page.
func (p *Plain) reasonToSkip(j *job.Job, latest *captures.LatestCapture) string {
	if latest == nil || j.IsRefetch || p.Full || latest.Collection != p.Harvest.Collection {
		return ""
	}
	if p.isStandingRedirect(j, latest) {
		return "it is a permanent redirect to a page that the site's endpoint lists"
	}
	if j.ViaUnchanged && isBeacon(j, latest) {
		return "it is a tracking pixel of a page that the site's endpoint reports as unchanged"
	}
	return ""
}

// isStandingRedirect reports whether a URL has moved for good to a page that an
// endpoint still lists. Since a redirect can be pointed elsewhere, the page that
// links to it must be unchanged, unless it is only another spelling of its target.
func (p *Plain) isStandingRedirect(j *job.Job, latest *captures.LatestCapture) bool {
	if latest.Status != http.StatusMovedPermanently && latest.Status != http.StatusPermanentRedirect {
		return false
	}
	target := links.Location(j.Target, latest.Status, latest.Header)
	if target == nil {
		return false
	}
	if !j.ViaUnchanged && !isOtherSpelling(j.Target, target) {
		return false
	}
	return p.IsListed(target)
}

// isOtherSpelling reports whether two URLs differ only in separators at their ends.
func isOtherSpelling(a, b *url.URL) bool {
	const separators = "/?&"
	return strings.TrimRight(a.String(), separators) == strings.TrimRight(b.String(), separators)
}

// isBeacon reports whether a URL is a pixel that signals one page view to the
// server. Another request would repeat the signal, and bring no content.
func isBeacon(j *job.Job, latest *captures.LatestCapture) bool {
	if j.LastHop() != links.Embed || !cacheBuster.MatchString(j.Target.RawQuery) {
		return false
	}
	if latest.Status != http.StatusOK || !strings.HasPrefix(latest.Header.Get("Content-Type"), "image/") {
		return false
	}
	size, err := strconv.Atoi(latest.Header.Get("Content-Length"))
	return err == nil && size <= maxBeaconSize
}
