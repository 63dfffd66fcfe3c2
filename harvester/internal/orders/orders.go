// Package orders applies operators' orders to a harvest: traps to avoid, sites to block
// or slow, and pauses.
package orders

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/cli/duration"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A Book has the orders that are in force for one harvest. It may be shared
// between goroutines.
type Book struct {
	archive  *archivestore.Archive
	campaign string

	mu sync.RWMutex
	// lastID is that of the last order that was read.
	lastID int64
	// bySite has the orders for every site under "".
	bySite   map[string][]rule
	excluded map[string]bool
	// resumed is nil unless the campaign is paused.
	resumed chan struct{}
}

type rule struct {
	control.Order
	pattern *regexp.Regexp
	pause   time.Duration
}

// New returns an empty Book. campaign may be "". Excluded sites are as weburl.ParseSite gives them.
func New(a *archivestore.Archive, campaign string, excluded []string) *Book {
	b := &Book{archive: a, campaign: campaign, bySite: map[string][]rule{}, excluded: map[string]bool{}}
	for _, site := range excluded {
		b.excluded[site] = true
	}
	return b
}

// Update reads the new orders, and passes each on to seen. One goroutine may call it.
func (b *Book) Update(ctx context.Context, seen func(control.Order)) error {
	for o, err := range b.archive.Orders.After(ctx, b.Edition()) {
		if err != nil {
			return err
		}
		if err := b.apply(o); err != nil {
			return fmt.Errorf("order %d of this archive cannot be followed: %w", o.ID, err)
		}
		if o.Campaign == "" || o.Campaign == b.campaign {
			seen(o)
		}
	}
	return nil
}

func (b *Book) apply(o control.Order) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastID = o.ID
	r := rule{Order: o}
	isOurs := o.Campaign == b.campaign
	switch o.Kind {
	case control.OrderPause:
		if isOurs && b.resumed == nil {
			b.resumed = make(chan struct{})
		}
	case control.OrderResume:
		if isOurs && b.resumed != nil {
			close(b.resumed)
			b.resumed = nil
		}
	case control.OrderUndo:
		b.bySite[o.Site] = slices.DeleteFunc(b.bySite[o.Site], func(r rule) bool { return strconv.FormatInt(r.ID, 10) == o.Value })
	case control.OrderTrap:
		r.pattern, err = regexp.Compile(o.Value)
	case control.OrderSlow:
		r.pause, err = duration.Parse(o.Value)
	default:
	}
	if o.Campaign == "" && o.Kind != control.OrderUndo && err == nil {
		b.bySite[o.Site] = append(b.bySite[o.Site], r)
	}
	return err
}

// Edition is the ID of the last order that was read, so it changes with every order.
func (b *Book) Edition() int64 {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.lastID
}

// find returns the latest rule that matches, of the narrowest site that has one.
func (b *Book) find(host string, matches func(rule) bool) (rule, bool) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if len(b.bySite) == 0 {
		return rule{}, false
	}
	for site := range weburl.Suffixes(host) {
		for _, r := range slices.Backward(b.bySite[site]) {
			if matches(r) {
				return r, true
			}
		}
	}
	return rule{}, false
}

func (b *Book) ofKind(host string, kind control.OrderKind) (rule, bool) {
	return b.find(host, func(r rule) bool { return r.Kind == kind })
}

// Refusal has a Cause if a URL is not to be fetched.
func (b *Book) Refusal(u *url.URL) scope.Decision {
	host := u.Hostname()
	for site := range weburl.Suffixes(host) {
		if b.excluded[site] {
			return scope.Decision{Rule: "exclude-sites", Cause: crawllog.CauseScope, Reason: site + " is an excluded site"}
		}
	}
	r, found := b.find(host, func(r rule) bool {
		return r.Kind == control.OrderBlock || r.pattern != nil && r.pattern.MatchString(u.String())
	})
	switch {
	case !found:
		return scope.Decision{}
	case r.pattern != nil:
		return scope.Trap(fmt.Sprintf("it matches the trap pattern of order %d", r.ID), r.Value)
	}
	// Its reason may name a person, and the log is shown to readers.
	return scope.Decision{Rule: "block", Cause: crawllog.CauseBlocked, Reason: fmt.Sprintf("%s is blocked by order %d", r.Site, r.ID)}
}

// MustObey reports whether a host's robots rules apply in full, whatever the harvest's policy.
func (b *Book) MustObey(host string) bool {
	_, found := b.ofKind(host, control.OrderObey)
	return found
}

// Blocks implements fetch.Policy.
func (b *Book) Blocks(host string) bool {
	_, found := b.ofKind(host, control.OrderBlock)
	return found
}

// Slows implements fetch.Policy.
func (b *Book) Slows(host string) (site string, pause time.Duration) {
	r, _ := b.ofKind(host, control.OrderSlow)
	return r.Site, r.pause
}

// Paused implements fetch.Policy.
func (b *Book) Paused() <-chan struct{} {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.resumed
}
