package archive

import (
	"context"
	"net/netip"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// Fate is what became of a URL in a harvest.
type Fate string

// The fates. New, changed and unchanged compare with the URL's latest capture.
const (
	FateNew       Fate = "new"
	FateChanged   Fate = "changed"
	FateUnchanged Fate = "unchanged"
	FateDeleted   Fate = "deleted"
	// FateMissing is a 404 or 410 for a URL of which no live capture is held.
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

// IsCaptured reports whether the URL's content or redirect is held, or in a dry run would be.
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
	// CauseBlocked is an OrderBlock.
	CauseBlocked Cause = "blocked"
	// CauseAlias is a URL that is harvested under the one in Redirect.
	CauseAlias Cause = "alias"
)

// The Rule of a URL that the user gave, and of a robots.txt.
const (
	RuleSeed         = "seed"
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

// LogEntry is a line of the harvest log. Only URL and Fate are always set.
type LogEntry struct {
	Time  time.Time
	URL   string
	Fate  Fate
	Cause Cause
	// Reason explains the fate, or notes something odd about a capture.
	Reason string
	Status int
	MIME   string
	Size   int64
	Digest string

	// Via is the URL that led here. Hops has a letter for each step from a seed.
	Via, Hops string
	// Rule is the rule of scope that decided.
	Rule string
	// Robots is RobotsAllowed, or else what would have kept out a strictly
	// obedient robot. It is empty if the question did not arise.
	Robots string
	// Pattern is the shape of the URLs of a suspected trap.
	Pattern string
	// Redirect is where the response pointed.
	Redirect string
	// Original is the URL whose record holds the bytes of a revisit.
	Original string
	// Server is the address that answered. Each answered request has one line with it.
	Server string
	// Step is set by the Writer.
	Step int
}

// BeginStep numbers the lines from here on. The first step is 1.
func (w *Writer) BeginStep(step int) { w.step.Store(int64(step)) }

// Log adds a line, which is kept by the next commit. Add logs by itself.
func (w *Writer) Log(e LogEntry) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	harvest, step := w.HarvestID(), max(1, w.step.Load())
	// Tens of thousands may wait for a commit, and an entry is half the size of its arguments.
	w.queue(func(ctx context.Context, t *database.Transaction) {
		var host string
		if u, err := url.Parse(e.URL); err == nil {
			host = u.Host
		}
		t.Exec(ctx, "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			harvest, host, e.Time.UnixMicro(), e.URL, string(e.Fate), string(e.Cause), e.Reason, e.Status, e.MIME, e.Size, e.Digest,
			e.Via, e.Hops, e.Rule, e.Robots, e.Pattern, e.Redirect, e.Original, e.Server, step)
	})
}

// Retract removes this harvest's lines which say that a URL was not captured,
// so that a URL which gets another chance keeps one fate. A dry run captures none.
func (w *Writer) Retract(url string) {
	w.queue(statement("DELETE FROM log INDEXED BY log_by_url WHERE url = ? AND harvest = ? AND "+database.Retractable("?"), url, w.HarvestID(), w.harvest.DryRun))
	if w.archive.draft != nil {
		w.queue(statement("INSERT OR IGNORE INTO retractions VALUES (?, ?, ?)", url, w.HarvestID(), w.harvest.DryRun))
	}
}

// LoggedCapture reports whether a committed line of this harvest gives a URL as held.
func (w *Writer) LoggedCapture(ctx context.Context, url string) (bool, error) {
	return valueOf[bool](ctx, w.lookups.logged, url, w.HarvestID())
}

// LoggedDigest returns that of this harvest's committed capture of a URL, or "".
func (w *Writer) LoggedDigest(ctx context.Context, url string) (string, error) {
	return valueOf[string](ctx, w.lookups.loggedDigest, url, w.HarvestID())
}

// LoggedSize returns that of a URL's latest content, or 0 if the log has none.
func (w *Writer) LoggedSize(ctx context.Context, url string) (int64, error) {
	return valueOf[int64](ctx, w.lookups.loggedSize, url, w.HarvestID())
}

// History reports whether a harvest gave a URL a fate, and whether that harvest
// or a later one captured it whole.
func (w *Writer) History(ctx context.Context, harvest int64, url string) (met, captured bool, err error) {
	add := func(scan func(...any) error) error {
		var alsoMet, alsoCaptured bool
		err := scan(&alsoMet, &alsoCaptured)
		met, captured = met || alsoMet, captured || alsoCaptured
		return err
	}
	if _, err = w.lookups.history.find(ctx, add, url, harvest); err == nil {
		_, err = w.lookups.history.findPublished(add, url, harvest)
	}
	return met, captured, err
}
