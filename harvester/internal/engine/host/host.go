// Package host is what a crawl knows of one origin: its robots.txt, its failures,
// and whether it is an alias of another.
package host

import (
	"net/netip"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
)

// RFC 9309 sets this.
const robotsLifetime = 24 * time.Hour

// A Host is an origin while it is in use.
type Host struct {
	Origin string
	// URL is its front page.
	URL *url.URL
	// Address is not valid if the host has none.
	Address netip.Addr
	// ReleaseServer is as in scheduler.Origin.
	ReleaseServer func()
	// HasForcedCommit lets a visit commit the archive early, but only once.
	HasForcedCommit atomic.Bool

	// State may be used inside an update, and read at any time by a job that runs alone.
	State State
}

// State is what is kept of an origin between visits.
type State struct {
	RobotsText []byte    `json:"robots,omitempty"`
	RobotsTime time.Time `json:"robotsTime,omitzero"`
	// RobotsFault is why robots.txt could not be read, which forbids everything.
	RobotsFault    string `json:"robotsFault,omitempty"`
	RobotsAttempts int    `json:"attempts,omitempty"`
	// Robots is RobotsText, parsed.
	Robots *robots.File `json:"-"`

	// RetryAt is the earliest time for another request.
	RetryAt time.Time `json:"retryAt,omitzero"`
	// ConnectFailures counts those in a row.
	ConnectFailures int `json:"unreached,omitempty"`
	// GivenUp is why nothing more is requested from the host.
	GivenUp      string         `json:"abandoned,omitempty"`
	GivenUpCause crawllog.Cause `json:"cause,omitempty"`

	// Witness is a URL that the host has given in this harvest, and a page if there is one.
	Witness string `json:"witness,omitempty"`
	// Refusals counts the 403s and challenges since then, and BlockedRequests those that were meant for the crawler.
	Refusals        int `json:"refusals,omitempty"`
	BlockedRequests int `json:"blockedRequests,omitempty"`
	// HasBlocked says that the host has blocked the crawler at some time.
	HasBlocked bool `json:"hasBlocked,omitempty"`

	// HasEndpoint says that this harvest has pulled the host's whole list.
	HasEndpoint bool `json:"hasEndpoint,omitempty"`

	// AliasOf is the origin under which the same site is harvested.
	AliasOf   string     `json:"aliasOf,omitempty"`
	Suspected *Suspicion `json:"suspected,omitempty"`
	// Awaited is its original in an earlier harvest, whose front page has yet to arrive.
	Awaited *Suspicion `json:"awaited,omitempty"`

	// These are only for display, and are saved at the end of a visit.
	Bytes     int64         `json:"bytes,omitempty"`
	Responses int           `json:"answers,omitempty"`
	Waited    time.Duration `json:"waited,omitempty"`
}

// NeedsRobots reports whether robots.txt must be fetched before anything else.
func (s *State) NeedsRobots() bool { return time.Since(s.RobotsTime) > robotsLifetime }

// NoteSuccess takes a URL that the host has given. A bot filter may let images through
// while it blocks pages, so a page counts for more.
func (s *State) NoteSuccess(url string, isPage bool) {
	if isPage || s.Witness == "" {
		s.Witness = url
	}
	s.Refusals = 0
	s.BlockedRequests = 0
}

// Figures returns how large and how slow the host has been.
func (h *Host) Figures() control.HostStats {
	meanWait := h.State.Waited.Seconds() / float64(max(1, h.State.Responses))
	return control.HostStats{Host: h.URL.Host, Bytes: h.State.Bytes, Seconds: meanWait}
}

// A Suspicion is that an origin serves the same site as another.
type Suspicion struct {
	Of string `json:"of"`
	// FrontDigest is that of the front page which they share.
	FrontDigest string `json:"front"`
	// Proofs counts the further pages that were equal.
	Proofs int `json:"proofs,omitempty"`
	// Polls counts the times that an awaited original was looked for.
	Polls int `json:"looks,omitempty"`
	// Pending has pages that the other origin has yet to show. Without them, an
	// alias that is crawled ahead of its original would never be compared.
	Pending []Sample `json:"ahead,omitempty"`
}

// A Sample is one page of a suspected alias.
type Sample struct {
	Target string `json:"target"`
	Digest string `json:"digest"`
}
