package crawl

import (
	"context"
	"fmt"
	"net/url"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A Letter brings a crawl something about one of its domains: a seed, or what the
// crawl of another batch has found. A cluster stores it as JSON.
type Letter struct {
	// Domain is its address.
	Domain string     `json:"d"`
	Kind   letterKind `json:"k"`
	URL    string     `json:"u,omitempty"`
	// Text is what its kind says.
	Text  string `json:"t,omitempty"`
	Entry entry  `json:"e,omitzero"`

	Rank     frontier.Rank `json:"rank,omitempty"`
	Count    int64         `json:"n,omitempty"`
	Bytes    int64         `json:"bytes,omitempty"`
	NoFollow bool          `json:"nofollow,omitempty"`
	Refused  bool          `json:"refused,omitempty"`
}

type letterKind string

const (
	letterSeed letterKind = "seed"
	// letterRejected is a line of a list that is no URL. Its Text is the reason.
	letterRejected letterKind = "rejected"
	letterOffer    letterKind = "offer"
	letterQueue    letterKind = "queue"
	// letterMoved has as its Text the seed that redirects to the URL.
	letterMoved letterKind = "moved"
	// letterLinks counts those to the URL's host.
	letterLinks letterKind = "links"
	// letterBorrowed charges the URL's domain for an embed on another.
	letterBorrowed letterKind = "borrowed"

	// The rest tell a patch crawl of the harvest before it.

	// letterRoot is a seed, with the digest of its front page as Text if that was captured.
	letterRoot     letterKind = "root"
	letterNational letterKind = "national"
	// letterSpent is for a domain that reached its last limit.
	letterSpent  letterKind = "spent"
	letterMissed letterKind = "missed"
)

func letterAbout(kind letterKind, u *url.URL) Letter {
	return Letter{Domain: weburl.Domain(u.Hostname()), Kind: kind, URL: u.String()}
}

// SeedLetter queues a seed, unless it is known. A rank holds for the seed's whole domain.
func SeedLetter(seed seeds.Seed, rank frontier.Rank, urgent bool) Letter {
	l := letterAbout(letterSeed, seed.URL)
	l.Rank, l.Entry = rank, entry{Bare: seed.Bare, Urgent: urgent}
	return l
}

// AddedSeed returns the letter for the seed of an order, if it has one.
func AddedSeed(o archive.Order) (_ Letter, isSeed bool) {
	seed, err := seeds.Parse(o.Value)
	if err != nil || o.Kind != archive.OrderSeed {
		return Letter{}, false
	}
	return SeedLetter(seed, frontier.Usual, true), true
}

// RejectionLetter logs a line of a list that is no URL.
func RejectionLetter(file string, line seeds.Line) Letter {
	return Letter{Kind: letterRejected, URL: line.Text, Text: fmt.Sprintf("%s:%d: %v", file, line.Number, line.Fault)}
}

func movedLetter(seed string, to *url.URL) Letter {
	l := letterAbout(letterMoved, to)
	l.Text = seed
	return l
}

// IsSeed reports whether it names a site that the harvest begins with.
func (l Letter) IsSeed() bool { return l.Kind == letterSeed || l.Kind == letterRoot }

// Take acts on a letter. One goroutine may call it.
func (c *Crawl) Take(ctx context.Context, l Letter) error {
	if l.Kind == letterMissed {
		if _, captured, err := c.archive.History(ctx, c.Patch, l.URL); captured || err != nil {
			return err
		}
	}
	c.mu.Lock()
	if c.Batch != nil {
		c.frontier.SetMark(ownedKey(l.Domain), markTaken)
	}
	c.open(l)
	err := c.frontier.Err()
	c.mu.Unlock()
	if c.letters++; err != nil {
		return err
	} else if c.letters%lettersInCommit == 0 {
		return c.commit(ctx)
	}
	return c.archive.Checkpoint(ctx)
}

// Letters are committed in batches of so many, which bounds their memory.
const lettersInCommit = 100_000

func (c *Crawl) open(l Letter) {
	u, err := url.Parse(l.URL)
	switch {
	case l.Kind == letterRejected:
		c.rejectSeed(l.URL, l.Text)
	case l.Kind == letterSpent:
		if c.isNews(l.Domain, "spent") {
			c.spendOn(l.Domain, l.Count, l.Bytes)
		}
	case err != nil:
		c.archive.Log(archive.LogEntry{URL: l.URL, Fate: archive.FateFailed, Reason: "its entry in the queue is damaged"})
	default:
		c.openAbout(u, l)
	}
}

func (c *Crawl) openAbout(u *url.URL, l Letter) {
	switch l.Kind {
	case letterSeed:
		c.rankSeed(u, l.Rank)
		seed := seeds.Seed{URL: u, Bare: l.Entry.Bare}
		c.addSeed(seed, entry{Twin: c.hasTwin(seed), Urgent: l.Entry.Urgent})
	case letterOffer:
		via, _ := url.Parse(l.Entry.Via) // nil will do
		c.offer(offer{entry: l.Entry, url: u, from: scope.Source{URL: via}, noFollow: l.NoFollow, refused: l.Refused})
	case letterQueue:
		c.push(u, l.Entry)
	case letterMoved:
		if seed, err := url.Parse(l.Text); err == nil {
			c.Scope.AddRedirect(seed, u)
		}
	case letterLinks:
		c.countLinks(u, l.Count)
	case letterBorrowed:
		c.spendOn(l.Domain, 1, l.Bytes)
	case letterRoot:
		c.addRoot(u, l.Text)
	case letterNational:
		c.Scope.AddHost(u)
	case letterMissed:
		c.addMissed(u, l.Entry)
	default:
	}
}
