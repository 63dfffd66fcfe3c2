package intake

import (
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// A Filter is the admission of links.
type Filter interface {
	Judge(*route.Link) admission.LinkVerdict
}

// Log takes the fates of what is not queued.
type Log interface {
	Note(crawllog.Entry)
	Settle(crawllog.Entry)
	Replace(crawllog.Entry)
	Reconsider(url string)
}

// Links queues the links that are admitted, and logs the others.
type Links struct {
	Filter Filter
	Queue  *Queue
	Log    Log
	// SeedLeftOut, if not nil, is told of each seed that is rejected.
	SeedLeftOut func(text string)
}

// Offer reports whether the link was queued.
func (l *Links) Offer(link *route.Link) (isQueued bool) { return l.offer(link).Accepted != nil }

func (l *Links) offer(link *route.Link) admission.LinkVerdict {
	verdict := l.Filter.Judge(link)
	if rejection := verdict.Rejection; rejection != nil {
		l.Log.Replace(*rejection)
		if link.Entry.LastHop() == 0 && !link.Entry.IsVariant && l.SeedLeftOut != nil {
			l.SeedLeftOut("left out: " + rejection.URL + ": " + rejection.Reason)
		}
	}
	if verdict.Accepted == nil {
		return verdict
	}
	if verdict.WasLeftOut {
		l.Log.Reconsider(verdict.Accepted.URL)
	}
	l.Queue.Push(link.URL, *verdict.Accepted)
	return verdict
}
