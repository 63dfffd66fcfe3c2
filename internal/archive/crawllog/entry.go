// Package crawllog records what became of every URL in a harvest, with the
// harvest's runs and what it learnt about hosts and domains.
//
// A [Writer] adds to the log, and its additions count once the run commits. A
// [Reader] lists what is committed, [Stats] sums it up, and [Runs] keeps the runs.
package crawllog

import (
	"net/netip"
	"strings"
	"time"
)

// Fate is what became of a URL in a harvest.
type Fate string

// The fates. New, changed and unchanged compare with the URL's latest capture.
const (
	FateNew       Fate = "new"
	FateChanged   Fate = "changed"
	FateUnchanged Fate = "unchanged"
	FateDeleted   Fate = "deleted"
	// FateMissing is a 404 or 410 for a URL of which no live capture is stored.
	FateMissing Fate = "missing"
	// FateTruncated is a capture that lacks its end.
	FateTruncated Fate = "truncated"
	// FateCounted is what a dry run would have captured.
	FateCounted Fate = "counted"
	FateFailed  Fate = "failed"
	FateLeftOut Fate = "left-out"
	// FateOutstanding is a URL that was still queued when the harvest stopped.
	FateOutstanding Fate = "outstanding"
	// FateConsulted is a request whose reply was used but not stored.
	FateConsulted Fate = "consulted"
	// FateRetried is an attempt that failed and was made again.
	FateRetried Fate = "retried"
)

// IsFinal reports whether f is what became of a URL, rather than of one request.
func (f Fate) IsFinal() bool { return f != "" && f != FateConsulted && f != FateRetried }

// IsCaptured reports whether the URL's content or redirect is stored, or in a dry run would be.
func (f Fate) IsCaptured() bool {
	return f == FateNew || f == FateChanged || f == FateUnchanged || f == FateTruncated || f == FateCounted
}

// Cause is the kind of reason for which a URL was left out or cut off.
type Cause string

// The causes.
const (
	CauseScope    Cause = "scope"
	CauseRobots   Cause = "robots"
	CauseTrap     Cause = "trap"
	CauseGuard    Cause = "guard"
	CauseTooLarge Cause = "too-large"
	CauseTooSlow  Cause = "too-slow"
	CauseHops     Cause = "hops"
	// CauseQuota is the limit on a host's or a domain's URLs or bytes.
	CauseQuota Cause = "quota"
	// CauseBlocked is an operator's order to block a site.
	CauseBlocked Cause = "blocked"
	// CauseBlocking is a host that refuses the crawler. Its URLs have failed.
	CauseBlocking Cause = "blocking"
	// CauseGuess is a URL that was only guessed, and was wrong or beyond the budget.
	CauseGuess Cause = "guess"
	// CauseAlias is a URL that is harvested under the one in Redirect.
	CauseAlias Cause = "alias"
	// CauseBrowser marks a note about a page and the browser, or about a request
	// that a page made there. Such a line has FateConsulted.
	CauseBrowser Cause = "browser"
)

// The Rule of a note with CauseBrowser that says which way a page went.
const (
	// RuleBrowserNeeded is a page in which the browser found more than plain extraction.
	RuleBrowserNeeded = "browser found more"
	// RuleBrowserShared is one in which it found only what it had found in other pages.
	RuleBrowserShared = "browser found the same"
	// RuleBrowserNotNeeded is one in which it found nothing more.
	RuleBrowserNotNeeded = "browser found no more"
	// RuleBrowserFailed is one that the browser could not finish, or for which there was none.
	RuleBrowserFailed = "browser failed"
	// RuleBrowserSkipped is one that was not opened.
	RuleBrowserSkipped = "no browser"
)

// The Rule of a URL that the user gave, of such a name with or without www, and of a robots.txt.
const (
	RuleSeed         = "seed"
	RuleVariant      = "variant of a seed"
	RulePrerequisite = "prerequisite"
)

// ServerUnknown is the Server of a request that went through a proxy.
const ServerUnknown = "unknown"

// ServerAt returns the Server of a request to an address, which may be zero.
func ServerAt(address netip.Addr) string {
	if !address.IsValid() {
		return ServerUnknown
	}
	return address.String()
}

// RobotsAllowed is the Robots of a URL that strict obedience would have taken.
const RobotsAllowed = "allowed"

// An Entry is a line of the crawl log. Only URL and Fate are always set.
type Entry struct {
	Time  time.Time `json:"time"`
	URL   string    `json:"url"`
	Fate  Fate      `json:"fate"`
	Cause Cause     `json:"cause,omitzero"`
	// Reason explains the fate, or notes something odd about a capture.
	Reason string `json:"reason,omitzero"`
	Status int    `json:"status,omitzero"`
	MIME   string `json:"mime,omitzero"`
	Size   int64  `json:"size,omitzero"`
	Digest string `json:"digest,omitzero"`

	// Via is the URL that led here. Hops has a letter for each step from a seed.
	Via  string `json:"via,omitzero"`
	Hops string `json:"hops,omitzero"`
	// Rule is the rule of scope that decided.
	Rule string `json:"rule,omitzero"`
	// Robots is RobotsAllowed, or else what would have kept out a strictly
	// obedient robot. It is empty if the question did not arise.
	Robots string `json:"robots,omitzero"`
	// Pattern is the shape of the URLs of a suspected trap.
	Pattern string `json:"pattern,omitzero"`
	// Redirect is where the response pointed.
	Redirect string `json:"redirect,omitzero"`
	// Original is the URL whose record holds the bytes of a revisit.
	Original string `json:"original,omitzero"`
	// Server is the address that answered. Each answered request has one line with it.
	Server string `json:"server,omitzero"`
	// Step is set by the Writer.
	Step int `json:"step,omitzero"`
}

// IsPost reports whether the line is about a POST that a page made, and not about the URL's own content.
func (e Entry) IsPost() bool { return strings.HasPrefix(e.Reason, "POST") }

// Decisive returns the line that says what became of a URL: its last fate, or else its last request.
func Decisive(lines []Entry) (chosen Entry) {
	weight := func(e Entry) int {
		switch {
		case e.Fate == "":
			return 0
		case e.Fate.IsFinal() && !e.IsPost():
			return 3
		case e.Fate.IsFinal():
			return 2
		}
		return 1
	}
	for _, line := range lines {
		if weight(line) >= weight(chosen) {
			chosen = line
		}
	}
	return chosen
}
