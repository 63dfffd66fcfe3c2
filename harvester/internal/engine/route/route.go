// Package route carries what one part of a crawl has found to the frontier that
// must act on it. Whoever sends a message does not know where that is.
package route

import (
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A Router delivers messages. Call it inside an update.
type Router interface {
	// Route does not keep a *Link, so the caller may reuse it.
	Route(Message)
	// IsLocal reports whether this process has the frontier of a URL's domain.
	IsLocal(*url.URL) bool
}

// A Message is one of the types below.
type Message interface {
	// Domain returns the registered domain whose frontier gets the message.
	Domain() string
}

// Seed is a URL with which a harvest begins.
type Seed struct {
	URL *url.URL
	// IsBare says that it was given without a scheme.
	IsBare   bool
	IsUrgent bool
	// Rank holds for the seed's whole domain.
	Rank frontier.Rank
}

// InvalidSeed is a line of a seed list that is no URL.
type InvalidSeed struct{ Line, Reason string }

// SeedMoved says that a seed redirects to another URL.
type SeedMoved struct{ From, To *url.URL }

// Link is a URL that was found, and has yet to be judged.
type Link struct {
	URL *url.URL
	// Entry needs no URL or Rule yet.
	Entry job.Entry
	From  scope.Source
	// NoFollow says that its page has that tag, and ObeysNoFollow that the policy respects it.
	NoFollow, ObeysNoFollow bool
}

// Marks returns what the link adds to the knowledge of its URL.
func (l *Link) Marks() frontier.Mark {
	var marks frontier.Mark
	if l.Entry.Part {
		marks |= frontier.Embedded
	}
	if !l.Entry.IsSpeculative {
		marks |= frontier.Confirmed
	}
	if !l.NoFollow {
		marks |= frontier.Endorsed
	}
	if l.Entry.LastHop() == 0 {
		marks |= frontier.Seeded
	}
	if l.Entry.LastHop() == scope.Listed {
		marks |= frontier.Listed
	}
	return marks
}

// Enqueue is a job that is queued without being judged, such as a retry.
type Enqueue struct {
	URL   *url.URL
	Entry job.Entry
}

// InboundLinks counts links to a URL's host.
type InboundLinks struct {
	URL   *url.URL
	Count int64
}

// EmbedCharge charges a page's domain for an embed from another.
type EmbedCharge struct {
	Page  *url.URL
	Bytes int64
}

// The messages below tell a patch crawl about the harvest that it patches.

// FormerSeed has the digest of its front page, if that was captured.
type FormerSeed struct {
	URL         *url.URL
	FrontDigest string
}

// NationalHost was taken into the scope for its address.
type NationalHost struct{ URL *url.URL }

// FormerUsage is that of a domain which reached its last limit.
type FormerUsage struct {
	Name        string
	URLs, Bytes int64
}

// Missed is a URL that was not captured.
type Missed struct {
	URL   *url.URL
	Entry job.Entry
}

func domainOf(u *url.URL) string { return weburl.Domain(u.Hostname()) }

// Domain implements Message.
func (m Seed) Domain() string { return domainOf(m.URL) }

// Domain implements Message. Any frontier will do, so long as it is always the same.
func (InvalidSeed) Domain() string { return "" }

// Domain implements Message.
func (m SeedMoved) Domain() string { return domainOf(m.To) }

// Domain implements Message.
func (l *Link) Domain() string { return domainOf(l.URL) }

// Domain implements Message.
func (m Enqueue) Domain() string { return domainOf(m.URL) }

// Domain implements Message.
func (m InboundLinks) Domain() string { return domainOf(m.URL) }

// Domain implements Message.
func (m EmbedCharge) Domain() string { return domainOf(m.Page) }

// Domain implements Message.
func (m FormerSeed) Domain() string { return domainOf(m.URL) }

// Domain implements Message.
func (m NationalHost) Domain() string { return domainOf(m.URL) }

// Domain implements Message.
func (m FormerUsage) Domain() string { return m.Name }

// Domain implements Message.
func (m Missed) Domain() string { return domainOf(m.URL) }
