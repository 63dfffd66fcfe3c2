package admission

import (
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const reasonNoFollow = "nofollow, on the page that links to it"

// Marks hold what a crawl knows of each URL.
type Marks interface {
	Mark(frontier.Key) frontier.Mark
	SetMark(frontier.Key, frontier.Mark)
}

// Facts remember what has happened once.
type Facts interface {
	Record(frontier.Fact) (isNew bool)
}

// Scope judges a URL by where it is, and by how it was found.
type Scope interface {
	Decide(scope.Candidate) scope.Decision
}

// A LinkFilter judges the links that are found.
type LinkFilter struct {
	Scope  Scope
	Marks  Marks
	Facts  Facts
	Robots Robots
	// Ignores, if not nil, drops a new link without a line in the crawl log.
	Ignores func(*route.Link) bool
	// Objections are asked about a new link that the scope has accepted.
	Objections []Objection
	// MayBeInside, if not nil, lets a link outside the scope wait in the queue until
	// its host's address is known.
	MayBeInside func(*route.Link) bool
}

// An Objection abstains by returning the zero Decision.
type Objection func(*route.Link) scope.Decision

// A LinkVerdict is zero for a link that needs nothing done.
type LinkVerdict struct {
	// Accepted, if not nil, is the job to queue.
	Accepted *job.Entry
	// WasLeftOut says that the crawl log has an earlier rejection of it, to be retracted.
	WasLeftOut bool
	// Rejection, if not nil, is the line for the crawl log.
	Rejection *crawllog.Entry
}

// Judge accepts or rejects a URL once. One that was left out is judged again,
// since it may now come as an embed, or by fewer hops.
func (f *LinkFilter) Judge(link *route.Link) LinkVerdict {
	identity, sessionName := scope.Identity(link.URL)
	key := frontier.KeyOf(weburl.Origin(link.URL), identity)
	mark := f.Marks.Mark(key)
	if mark.Has(frontier.Taken) && !f.isNowAllowed(link, mark) {
		f.Marks.SetMark(key, mark|link.Marks())
		return f.judgeRepeat(link, sessionName)
	}
	if f.Ignores != nil && f.Ignores(link) {
		return LinkVerdict{}
	}

	decision := f.decide(link)
	isProvisional := decision.Rule == scope.RuleOutside && f.MayBeInside != nil && f.MayBeInside(link)
	if decision.Cause != "" && !isProvisional {
		if mark != 0 {
			return LinkVerdict{}
		}
		f.Marks.SetMark(key, frontier.LeftOut)
		return rejection(link, decision)
	}

	if sessionName != "" {
		f.Facts.Record(spellingOf(link.URL))
	}
	f.Marks.SetMark(key, frontier.Taken|link.Marks())
	entry := link.Entry
	entry.URL = link.URL.String()
	entry.Rule = decision.Rule
	entry.IsProvisional = isProvisional
	if decision.Inside {
		entry.Outside = 0
	}
	return LinkVerdict{Accepted: &entry, WasLeftOut: mark != 0}
}

// isNowAllowed reports whether a failed guess now comes as a real link, or a URL
// that robots.txt kept out as an embed.
func (f *LinkFilter) isNowAllowed(link *route.Link, mark frontier.Mark) bool {
	if mark.Has(frontier.FailedGuess) && !link.Entry.IsSpeculative {
		return true
	}
	return mark.Has(frontier.Disallowed) && link.Entry.Part && f.Robots.PolicyFor(link.URL) == ObeyExceptEmbeds
}

// judgeRepeat gives a fate to each spelling of a URL that has a new session id.
func (f *LinkFilter) judgeRepeat(link *route.Link, sessionName string) LinkVerdict {
	if sessionName == "" || !f.Facts.Record(spellingOf(link.URL)) {
		return LinkVerdict{}
	}
	pattern := weburl.Origin(link.URL) + "/…" + sessionName + "=…"
	return rejection(link, scope.Trap("it differs from another URL only in its session id", pattern))
}

func (f *LinkFilter) decide(link *route.Link) scope.Decision {
	decision := f.Scope.Decide(scope.Candidate{URL: link.URL, Trail: link.Entry.Trail, Kind: link.Entry.LastHop(), From: link.From})
	if decision.Cause == "" && link.ObeysNoFollow {
		decision.Cause = crawllog.CauseRobots
		decision.Reason = reasonNoFollow
	}
	if decision.Cause != "" {
		return decision
	}
	for _, object := range f.Objections {
		if objection := object(link); objection.Cause != "" {
			return objection
		}
	}
	return decision
}

func spellingOf(u *url.URL) frontier.Fact { return frontier.SpellingSeen(weburl.Origin(u), u.String()) }

func rejection(link *route.Link, d scope.Decision) LinkVerdict {
	entry := job.Rejected(link.Entry.LogEntry(), d)
	entry.URL = link.URL.String()
	return LinkVerdict{Rejection: &entry}
}
