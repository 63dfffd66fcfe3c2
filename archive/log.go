package archive

import (
	"context"
	"net/url"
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
	// FateMissing is a 404 or 410 for a URL of which no live capture is held.
	FateMissing Fate = "missing"
	// FateTruncated is a capture that lacks its end.
	FateTruncated Fate = "truncated"
	FateFailed    Fate = "failed"
	FateLeftOut   Fate = "left-out"
	// FateOutstanding is a URL that was still queued when the harvest stopped.
	FateOutstanding Fate = "outstanding"
	// FateConsulted is a request whose reply was used but not stored.
	FateConsulted Fate = "consulted"
	// FateRetried is an attempt that failed and was made again.
	FateRetried Fate = "retried"
)

// IsFinal reports whether f is what became of a URL, rather than of one request.
func (f Fate) IsFinal() bool { return f != "" && f != FateConsulted && f != FateRetried }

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
	// CauseQuota is the limit on a host's URLs or a domain's bytes.
	CauseQuota Cause = "quota"
)

// RuleSeed is the Rule of a URL that the user gave.
const RuleSeed = "seed"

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
}

// Log adds a line, which is kept by the next commit. Add logs by itself.
func (w *Writer) Log(e LogEntry) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	var host string
	if u, err := url.Parse(e.URL); err == nil {
		host = u.Host
	}
	w.queue(statement("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		w.HarvestID(), host, e.Time.UnixMicro(), e.URL, string(e.Fate), string(e.Cause), e.Reason, e.Status, e.MIME, e.Size, e.Digest,
		e.Via, e.Hops, e.Rule, e.Robots, e.Pattern, e.Redirect, e.Original))
}

// Retract removes this harvest's lines which say that a URL was not captured,
// so that a URL which gets another chance keeps one fate.
func (w *Writer) Retract(url string) {
	w.queue(statement(`DELETE FROM log INDEXED BY log_by_url WHERE url = ? AND harvest = ? AND digest = ''
		AND fate IN ('left-out', 'failed', 'outstanding')`, url, w.HarvestID()))
}

// LoggedCapture reports whether a committed line of this harvest gives a URL as held.
func (w *Writer) LoggedCapture(ctx context.Context, url string) (logged bool, err error) {
	err = w.lookups.logged.QueryRowContext(ctx, url, w.HarvestID()).Scan(&logged)
	return logged, unlessNoRows(err)
}
