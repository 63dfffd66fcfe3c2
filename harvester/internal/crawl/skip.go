package crawl

import (
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// An image of so few bytes is a single pixel.
const maxBeaconSize = 100

// A Unix time or a long random number makes a URL that only one page view uses.
var cacheBuster = regexp.MustCompile(`\d{10}`)

// reasonToSkip returns why a URL that no endpoint lists need not be requested
// again, or "". A CMS has such a URL for every page.
func (c *Crawl) reasonToSkip(t *task, held *archive.Held) string {
	if held == nil || t.Again || c.Selection.Full || held.Collection != c.Collection {
		return ""
	}
	if c.isStandingRedirect(t, held) {
		return "it is a permanent redirect to a page that the site's endpoint lists"
	}
	if t.ViaUnchanged && isBeacon(t, held) {
		return "it is a tracking pixel of a page that the site's endpoint reports as unchanged"
	}
	return ""
}

// isStandingRedirect reports whether a URL has moved for good to a page that an
// endpoint still lists. Since a redirect can be pointed elsewhere, the page that
// links to it must be unchanged, unless it is only another spelling of its target.
func (c *Crawl) isStandingRedirect(t *task, held *archive.Held) bool {
	if held.Status != http.StatusMovedPermanently && held.Status != http.StatusPermanentRedirect {
		return false
	}
	target := links.Location(t.url, held.Status, held.Header)
	if target == nil {
		return false
	}
	if !t.ViaUnchanged && !isOtherSpelling(t.url, target) {
		return false
	}
	key, _ := keyOf(target)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.frontier.Mark(key)&markHeld != 0
}

// isOtherSpelling reports whether two URLs differ only in separators at their ends.
func isOtherSpelling(a, b *url.URL) bool {
	const separators = "/?&"
	return strings.TrimRight(a.String(), separators) == strings.TrimRight(b.String(), separators)
}

// isBeacon reports whether a URL is a pixel that signals one page view to the
// server. Another request would repeat the signal, and bring no content.
func isBeacon(t *task, held *archive.Held) bool {
	if t.kind() != links.Embed || !cacheBuster.MatchString(t.url.RawQuery) {
		return false
	}
	if held.Status != http.StatusOK || !strings.HasPrefix(held.Header.Get("Content-Type"), "image/") {
		return false
	}
	size, err := strconv.Atoi(held.Header.Get("Content-Length"))
	return err == nil && size <= maxBeaconSize
}
