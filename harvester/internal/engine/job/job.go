package job

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A Job is an entry that has reached the head of its queue.
type Job struct {
	Entry
	Item frontier.Item
	// Target is the parsed URL. It is nil if the entry is damaged.
	Target *url.URL
	Key    frontier.Key
	// Mark is what the crawl knew of the URL when the job was planned.
	Mark frontier.Mark
	// Log is its line in the crawl log. The stages fill it in.
	Log crawllog.Entry

	// MayFindEndpoint says that its page may lead to a pull, so it runs alone on its host.
	MayFindEndpoint bool
	// FollowsFailure says that the last attempt to connect to its host failed.
	FollowsFailure bool
	// HostHasEndpoint says that this harvest has pulled its host's whole list.
	HostHasEndpoint bool
	// IsOutOfTurn says that a page in the browser is waiting for it. It then has no Item,
	// and Header has what that page asks to be sent.
	IsOutOfTurn bool
	Header      http.Header
	// IsRemoved says that it has left the queue.
	IsRemoved bool
	// Process, if not nil, is the work that its handler has left for after the request.
	Process func(context.Context) error
}

// Marks tell what a crawl knows of a URL.
type Marks interface {
	Mark(frontier.Key) frontier.Mark
}

// New returns the job of a queued item.
func New(item frontier.Item, marks Marks) *Job {
	j := fromEntry(Decode(item.Entry), marks)
	j.Item = item
	return j
}

// OutOfTurn returns a job that does not come from the queue.
func OutOfTurn(entry Entry, header http.Header, marks Marks) *Job {
	j := fromEntry(entry, marks)
	j.IsOutOfTurn = true
	j.Header = header
	return j
}

func fromEntry(entry Entry, marks Marks) *Job {
	j := &Job{Entry: entry}
	j.Log = j.LogEntry()
	target, err := url.Parse(j.URL)
	if err != nil || target.Host == "" {
		return j
	}
	j.Target = target
	j.Key = KeyOf(target)
	j.Mark = marks.Mark(j.Key)
	return j
}

// IsListed reports whether an endpoint has delivered the URL's current version.
func (j *Job) IsListed() bool { return j.Mark.Has(frontier.Listed) }

// IsEmbedded reports whether any page needs the URL, whichever link queued it.
func (j *Job) IsEmbedded() bool { return j.Mark.Has(frontier.Embedded) }

// IsOnlyGuessed reports whether no real link has named the URL.
func (j *Job) IsOnlyGuessed() bool { return j.IsSpeculative && !j.Mark.Has(frontier.Confirmed) }

// IsRepeat reports whether the URL has had a job already, which ran out of turn.
func (j *Job) IsRepeat() bool { return j.Kind == Fetch && !j.IsRefetch && j.Mark.Has(frontier.Settled) }

// CountsTowardsQuota is false for retries, and for what needs no request of its own.
func (j *Job) CountsTowardsQuota() bool {
	return j.Attempts == 0 && !j.IsListed() && !j.IsRepeat() && !j.Kind.IsPull() && !j.Kind.IsOffline() && j.Kind != Probe
}

// HasFate reports whether a stage has decided what becomes of the URL.
func (j *Job) HasFate() bool { return j.Log.Fate != "" }

// Reject leaves the URL out.
func (j *Job) Reject(d scope.Decision) { j.Log = Rejected(j.Log, d) }

// Fail gives the URL up.
func (j *Job) Fail(reason string) {
	j.Log.Fate = crawllog.FateFailed
	j.Log.Reason = reason
}

// Rejected completes the log entry of a URL that a rule has rejected.
func Rejected(entry crawllog.Entry, d scope.Decision) crawllog.Entry {
	entry.Fate = crawllog.FateLeftOut
	entry.Cause = d.Cause
	entry.Reason = d.Reason
	entry.Pattern = d.Pattern
	if entry.Hops != "" {
		entry.Rule = d.Rule
	} else if entry.Rule != crawllog.RuleVariant {
		entry.Rule = crawllog.RuleSeed
	}
	if d.Cause == crawllog.CauseRobots {
		entry.Robots = d.Reason
	}
	return entry
}

// JoinReasons joins two reasons for the crawl log. Either may be "".
func JoinReasons(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}

// KeyOf is the same for URLs that differ only in a session id or in what they escape.
func KeyOf(u *url.URL) frontier.Key {
	identity, _ := scope.Identity(u)
	return frontier.KeyOf(weburl.Origin(u), identity)
}

// IsFrontPage reports whether a URL is the top of its host.
func IsFrontPage(u *url.URL) bool { return u.Path == "/" && u.RawQuery == "" }

// Harvest describes the harvest to which jobs belong.
type Harvest struct {
	Began      time.Time
	Collection string
	// IsResumed says that an earlier run was interrupted, so the archive may be ahead of the frontier.
	IsResumed bool
}

// Made reports whether a capture, which may be nil, is one of this harvest.
func (h Harvest) Made(capture *captures.LatestCapture) bool {
	return capture != nil && capture.Time.After(h.Began) && capture.Collection == h.Collection
}
